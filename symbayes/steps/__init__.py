"""The display tree of a derivation, and its verifier."""
