"""Incomplete beta and gamma, zeta and hypergeometric functions, as factors."""
