"""Variable elimination: a sum over many finite variables, one small table at a time."""
