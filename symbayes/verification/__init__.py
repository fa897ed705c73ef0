"""The check of a value and the verifier of a derivation, which no rule has a part in."""
