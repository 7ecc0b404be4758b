"""Chat models: shaping a request, sending it, reading the reply, and trying again when it fails."""
