"""Calls other companies' agents over A2A. It needs the extra of that name."""
