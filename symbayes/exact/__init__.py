"""Exact numbers: reading them, arithmetic on FLINT, Arb balls and certified digits."""
