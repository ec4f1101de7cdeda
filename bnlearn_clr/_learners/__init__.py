"""Fits of a whole network: local tables, EM and tables tuned for classification."""
