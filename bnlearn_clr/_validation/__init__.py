"""How good predictions for unseen rows are. Nothing here knows of a config, a run or a model."""
