"""Floating-point estimates of sums and integrals, each with a bound on its error."""
