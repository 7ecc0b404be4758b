"""Test cases for a desk: reading them, running them, and scoring the runs."""
