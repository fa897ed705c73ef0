"""Letters for a model's numbers, and distributions and formulas in them."""
