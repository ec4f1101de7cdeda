"""The two optimisers that every fit shares, and the report of how a fit ended."""
