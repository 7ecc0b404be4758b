"""Searches a desk's help articles, by meaning and by words."""
