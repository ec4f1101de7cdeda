"""What the user said: about columns, the class, signs and arcs."""
