"""A regression as it was stated: its parameters, and all that it needs of the data."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import fmpq, fmpq_mat

from symbayes.exact.scalars import HALF, Scalar, Symbol
from symbayes.integration.rule import Named
from symbayes.runtime.records import record

INTERCEPT = sympy.Symbol("alpha")


def slope(j: int) -> Symbol:
    """That of the predictor in place j, which it keeps in every submodel."""
    return sympy.Symbol(f"beta_{j + 1}")


def predictor(j: int) -> Symbol:
    return sympy.Symbol(f"x_{j + 1}")


@record
class Design:
    """The `means` of the predictors and, last, of the response, and the sums of `products` of
    their deviations. A submodel is given by the `places` of its predictors.

    The prior has a fixed `g`, or else the `scale` of the JZS prior.
    """

    names: tuple[str, ...]
    response: str
    size: int
    means: tuple[fmpq, ...]
    products: tuple[tuple[fmpq, ...], ...]
    scale: Scalar | None
    g: Scalar | None

    def places(self, terms: Sequence[str]) -> tuple[int, ...]:
        return tuple(map(self.names.index, terms))

    def block(self, rows: Sequence[int], columns: Sequence[int]) -> fmpq_mat:
        entries = [self.products[i][j] for i in rows for j in columns]
        return fmpq_mat(len(rows), len(columns), entries)

    def least_squares(self, places: Sequence[int], target: int = -1) -> list[fmpq]:
        """The slopes of one column on some others, beside an intercept."""
        return self.block(places, places).solve(self.block(places, [target])).entries()

    def r_squared(self, places: Sequence[int], target: int = -1) -> fmpq:
        own = self.products[target]
        fitted = zip(self.least_squares(places, target), places, strict=True)
        return sum((b * own[j] for b, j in fitted), fmpq()) / own[target]


def mixing(size: Scalar, scale: Scalar) -> Named:
    """The JZS prior of g."""
    return Named("InverseGamma", {"shape": HALF, "scale": size * scale * scale / 2})
