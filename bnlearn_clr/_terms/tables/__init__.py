"""From terms to the tables of a network that has exactly their posterior."""
