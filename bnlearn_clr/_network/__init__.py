"""The fitted, immutable network, and what can be asked of it."""
