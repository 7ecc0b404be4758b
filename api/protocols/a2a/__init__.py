"""Serves the desk over A2A, so that another company's agent can talk to it. It needs the extra of that name."""
