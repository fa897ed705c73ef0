"""Certified quadrature, for the one or two dimensions that no rule integrates exactly.

`arms` maps each half of a range to t ≥ 0 and writes the integrand there as `nodes`. `panels`
applies Gauss's rule to `points`, with an error bound from `boxes`, and `tails` bounds the rest.
"""
