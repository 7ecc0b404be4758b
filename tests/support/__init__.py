"""What the tests share: a scripted model, a small desk, and ways to run the service."""
