"""The built-in engine, which answers when no chat model is set."""
