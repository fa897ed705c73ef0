"""What a correlation test and its lesson share."""

from typing import NamedTuple

import sympy

from symbayes.exact.columns import Column
from symbayes.exact.scalars import Scalar

RHO = sympy.Symbol("rho")


class Pairs(NamedTuple):
    """So many pairs, with the sample correlation r."""

    n: int
    r: Scalar
    sums: tuple[Scalar, Scalar, Scalar] | None = None
    """Of the squares of x, those of y, and their products, about the means; if they were seen."""
    columns: tuple[tuple[str, Column], ...] = ()
