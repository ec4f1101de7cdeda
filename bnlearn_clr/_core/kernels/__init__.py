"""Compiled loops over plain arrays. Nothing else imports numba."""
