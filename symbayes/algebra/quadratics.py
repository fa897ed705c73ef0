"""Symmetric matrices of scalars, and the quadratic forms that they make."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from flint import fmpq

from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of

Vector: TypeAlias = tuple[Scalar, ...]
Square: TypeAlias = tuple[Vector, ...]


def dot(first: Sequence[Scalar], second: Sequence[Scalar]) -> Scalar:
    return add(a * b for a, b in zip(first, second, strict=True))


def square(entries: Sequence[Scalar]) -> Square:
    """The matrix with these entries, row by row."""
    k = round(len(entries) ** 0.5)
    return tuple(tuple(entries[i * k : (i + 1) * k]) for i in range(k))


def pivots(matrix: Square) -> Iterator[Scalar]:
    """Those of elimination with no exchange of rows, as far as the first 0. All are positive
    exactly if the matrix is positive definite; of a covariance, they are the variance of each
    entry given those before it."""
    while matrix:
        (pivot, *top), *below = matrix
        yield pivot
        if pivot == 0:
            return
        matrix = tuple(
            tuple(cancel(a - first * b / pivot) for a, b in zip(row, top, strict=True))
            for first, *row in below
        )


def quadratic_form(exponent: Scalar, variables: Sequence[Symbol]) -> tuple[Square, Vector] | None:
    """A and h, if the exponent is −xᵀAx/2 + hᵀx and a constant."""
    if not isinstance(exponent, Poly):
        return None
    held = (g for g in exponent.generators if not g.free_symbols.isdisjoint(variables))
    if not all(g in variables for g in held):
        return None
    slopes = [derivative(exponent, x) for x in variables]
    matrix = tuple(tuple(-derivative(slope, x) for x in variables) for slope in slopes)
    if any(not symbols_of(s).isdisjoint(variables) for row in matrix for s in row):
        return None
    origin = dict.fromkeys(variables, fmpq())
    return matrix, tuple(substitute(slope, origin) for slope in slopes)
