"""Learning the graph: its rules, its scores and the climber."""
