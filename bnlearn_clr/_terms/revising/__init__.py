"""Changing the terms of a fitted classifier, and its network with them."""
