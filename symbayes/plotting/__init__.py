"""Curves, bars and shading from plain values. It imports matplotlib, so it is imported on use."""
