"""One agent's work: asking the model, checking its reply, and running its calls. Start reading at agent.py."""
