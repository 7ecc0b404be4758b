"""A loaded desk at work: its version and graph, the runner of its turns, and its timers."""
