"""Immutable objects, caching, progress and the time limit."""
