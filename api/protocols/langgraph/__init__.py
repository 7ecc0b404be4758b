"""Serves the part of LangGraph's server API that chat clients use. It is a view of the journal, and runs no graph."""
