"""A regression as it was stated: its parameters, and all that it needs of the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import sympy
from flint import fmpq, fmpq_mat

from symbayes.exact.scalars import HALF, Scalar, Symbol, add, variable
from symbayes.integration.rule import Named
from symbayes.runtime.records import record

INTERCEPT = sympy.Symbol("alpha")


def slope(j: int) -> Symbol:
    """That of the predictor in place j, which it keeps in every submodel."""
    return sympy.Symbol(f"beta_{j + 1}")


def predictor(j: int) -> Symbol:
    return sympy.Symbol(f"x_{j + 1}")


def fitted_mean(row: Mapping[int, Scalar]) -> Scalar:
    """The mean of the response, where the predictors in these places have these values."""
    return variable(INTERCEPT) + add(variable(slope(j)) * x for j, x in row.items())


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

    def combination(self, places: Sequence[int], weights: Sequence[fmpq]) -> tuple[fmpq, fmpq]:
        """The least-squares estimate of wᵀβ, and wᵀ(XᵀX)⁻¹w."""
        w = fmpq_mat(len(places), 1, weights)
        row = self.block(places, places).solve(w).transpose()
        return (row * self.block(places, [-1]))[0, 0], (row * w)[0, 0]


def mixing(size: Scalar, scale: Scalar) -> Named:
    """The JZS prior of g."""
    return Named("InverseGamma", {"shape": HALF, "scale": size * scale * scale / 2})
