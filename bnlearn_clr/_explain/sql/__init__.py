"""A classifier as one SQL query."""
