"""Floating-point estimates by mpmath, which share no code with the rules."""
