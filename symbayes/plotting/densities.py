from symbayes.integration.univariate import Univariate
from symbayes.numerics.floating.logarithms import Array


def log_density(dist: Univariate, points: Array) -> Array:
    return dist.floating.log(points)
