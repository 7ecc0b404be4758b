"""The service that runs turns. The terminal, the HTTP routes and every channel call the one `Service`."""
