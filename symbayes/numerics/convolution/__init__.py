"""Sums of independent variables, with certified digits from their characteristic functions."""
