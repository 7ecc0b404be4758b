"""What to say: prompts and history, the chat models, routing, the check on figures, and the built-in engine."""
