"""Curves, bars and shading from plain values, in one style."""
