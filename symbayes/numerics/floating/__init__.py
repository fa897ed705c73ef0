"""Kernels in floating point, for draws, plots and first guesses."""
