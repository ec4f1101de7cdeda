"""Posteriors, expected counts and samples from a list of tables."""
