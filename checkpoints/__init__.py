"""What the desk remembers. All of its SQL is in this folder."""
