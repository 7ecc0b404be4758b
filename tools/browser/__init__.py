"""Tools that work a web page in Chromium, for systems with no API."""
