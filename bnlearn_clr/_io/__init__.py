"""Files in and out. This layer sees frames and plain records, never a model."""
