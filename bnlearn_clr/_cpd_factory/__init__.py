"""One node's table: frequencies, the constrained logistic models and their solver."""
