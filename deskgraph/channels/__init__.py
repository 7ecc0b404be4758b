"""Other services that the desk tells about its threads, or that bring it messages."""
