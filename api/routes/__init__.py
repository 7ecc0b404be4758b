"""The desk's own routes. Each checks its caller, calls the service, and has no logic of its own."""
