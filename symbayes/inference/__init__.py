"""Models, Bayes factors and the standard tests."""
