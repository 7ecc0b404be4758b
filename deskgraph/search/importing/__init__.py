"""Copies a published help centre into a desk's help folder."""
