"""The router, which picks the team for a message without a chat model."""
