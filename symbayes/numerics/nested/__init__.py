"""Certified quadrature over many scale parameters, which separate once a few of them are fixed.

`scales` reads the integrand as a tree of variables, and proves the bounds that hold along each.
`lattice` adds it up by the trapezoidal rule, a level of the tree at a time.
"""
