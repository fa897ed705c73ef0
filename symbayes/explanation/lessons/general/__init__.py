"""Likelihood × prior for a few parameters, conjugate or not."""
