"""A classifier as a sum of terms: the model, its fitter, and the tables that follow from it."""
