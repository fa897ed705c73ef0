"""Sums over one discrete variable."""
