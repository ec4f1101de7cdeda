"""From terms to a joint distribution that has exactly their posterior, and fits the columns."""
