"""Finds what the desk could not handle, groups it into topics, and drafts an article and cases for a topic."""
