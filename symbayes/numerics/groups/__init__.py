"""A likelihood averaged over a density whose parameters vary, for one group of a hierarchy."""
