"""Other products' protocols, each a thin file over the service."""
