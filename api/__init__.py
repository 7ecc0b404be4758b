"""The HTTP service: keys and guards, the routes, other products' protocols, and the pages."""
