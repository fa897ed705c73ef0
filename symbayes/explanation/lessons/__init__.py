"""A model worked in letters, from its statement to its posterior or marginal likelihood."""
