"""Certified quadrature, for the one or two dimensions that no rule integrates exactly.

`integral` is the entry. It cuts each range in two by its `RangeMap`, and on each half `compiler`
turns the kernel into `nodes`, where a singular or infinite end has become exponential decay. Three
evaluators read the nodes: `points` at real points, `boxes` for a bound on a complex box, and
`tail_bounds` for one on an unbounded cell. `gauss_legendre` adds them up to a ball.
An `atlas` keeps its cells, for all the integrals that have one weight.
"""
