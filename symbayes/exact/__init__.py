"""Rationals, sparse polynomials, balls and rounding."""
