"""Exact sums and integrals of kernels: one file a rule."""
