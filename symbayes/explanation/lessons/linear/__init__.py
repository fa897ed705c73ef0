"""The normal linear model, in matrices."""
