"""From a YAML config to a folder of scores, models and a report."""
