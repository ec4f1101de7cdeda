"""A small class for each method, from rows and knowledge to a network."""
