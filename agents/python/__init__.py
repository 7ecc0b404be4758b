"""Agents that are written in Python, as a compiled LangGraph graph or a node function."""
