"""Quantiles, modes and highest-density regions: answers that are roots, not integrals."""
