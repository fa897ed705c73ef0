"""Probability distributions and the queries that they answer."""
