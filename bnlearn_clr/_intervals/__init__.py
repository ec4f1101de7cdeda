"""How far the training rows leave a classifier's probabilities in doubt."""
