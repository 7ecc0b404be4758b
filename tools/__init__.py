"""Doing things: what a tool is, where tools come from, and how one is run safely."""
