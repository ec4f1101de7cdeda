"""Learning a graph: the climber, its legal moves, its starting graphs and its scores."""
