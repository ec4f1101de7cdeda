"""Filling tables: the CPD protocol, the table models by name, and the factory."""
