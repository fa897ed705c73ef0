"""Certified quadrature, for the one or two dimensions that no rule integrates exactly.

`arms` cuts each range in halves, on which `writer` turns the integrand into `nodes`. `panels`
applies Gauss's rule to `points`, with an error bound from `boxes`, and `tails` bounds the rest.
`ends` lends those bounds to the search for modes.
"""
