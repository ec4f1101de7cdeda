"""The part of a page that a run's report shares with that of `validate`."""
