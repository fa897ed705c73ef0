"""Behaviour at an end of a range. `ends` is the entry: exact limits, and explicit bounds."""
