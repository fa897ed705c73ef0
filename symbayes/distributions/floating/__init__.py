"""Distributions in floating point. These import NumPy, so they are imported on use."""
