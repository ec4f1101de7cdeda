"""What is read from the terms: effects, reasons, points, SQL and the calculator."""
