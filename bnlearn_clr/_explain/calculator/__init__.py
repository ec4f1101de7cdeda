"""A calculator in one web page."""
