"""Moments, quantiles, modes and regions, each written once for all distributions."""
