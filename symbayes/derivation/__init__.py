"""The display tree of a derivation, and values, sums and integrals as its nodes."""
