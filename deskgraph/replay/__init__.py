"""Stored threads: read, run again, carried elsewhere, and opened in Studio. None of it runs a write."""
