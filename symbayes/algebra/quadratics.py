"""Symmetric matrices of scalars, and the quadratic forms that they make."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mat

from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, terms_of

Vector: TypeAlias = tuple[Scalar, ...]
Square: TypeAlias = tuple[Vector, ...]

_FEWEST_SYMBOLS = 5  # below which discriminants settle a sign


def dot(first: Sequence[Scalar], second: Sequence[Scalar]) -> Scalar:
    return add(a * b for a, b in zip(first, second, strict=True))


def square(entries: Sequence[Scalar]) -> Square:
    """The matrix with these entries, row by row."""
    k = round(len(entries) ** 0.5)
    return tuple(tuple(entries[i * k : (i + 1) * k]) for i in range(k))


def _multiple(s: Scalar, unit: Scalar) -> fmpq | None:
    """The rational s/unit, if they have the same terms in proportion. The unit is not 0."""
    monomial, c = next(iter(terms_of(unit).items()))
    ratio = terms_of(s).get(monomial, fmpq()) / c
    return ratio if unit * ratio == s else None


def in_units(matrix: Square, unit: Scalar) -> fmpq_mat | None:
    """The matrix over a scalar, if that is rational."""
    k, ratios = len(matrix), (_multiple(s, unit) for row in matrix for s in row if unit != 0)
    entries = [c for c in ratios if c is not None]
    return fmpq_mat(k, k, entries) if len(entries) == k * k else None


def pivots(matrix: Square) -> Iterator[Scalar]:
    """Those of elimination with no exchange of rows, as far as a 0 whose row is not all 0. A
    semidefinite matrix has one for each row, and they have its sign. Of a covariance, they are the
    variance of each entry given those before it."""
    unit = matrix[0][0] if matrix else fmpq()
    if isinstance(unit, Poly) and (plain := in_units(matrix, unit)) is not None:
        yield from (cancel(unit * pivot) for pivot in pivots(square(plain.entries())))
        return
    while matrix:
        (pivot, *top), *below = matrix
        yield pivot
        if pivot == 0 and any(b != 0 for b in top):
            return
        matrix = tuple(
            tuple(cancel(a - first * b / (pivot or 1)) for a, b in zip(row, top, strict=True))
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


def semidefinite(s: Poly) -> tuple[int, bool] | None:
    """The sign that a quadratic in many symbols has everywhere, as a sum of squares does, and
    whether it is never 0. Squares are completed one at a time, on the terms that are there."""
    if len(s.generators) < _FEWEST_SYMBOLS or not s.free_symbols.issuperset(s.generators):
        return None
    rows: dict[Any, dict[Any, fmpq]] = {None: {}}
    for monomial, c in s.terms.items():
        if any(k not in (1, 2) for _, k in monomial):
            return None
        held: list[Any] = [g for g, k in monomial for _ in range(k)]
        if len(held) > 2:
            return None
        x, y, *_ = *held, None, None
        rows.setdefault(x, {})[y] = rows.setdefault(y, {})[x] = c if x == y else c / 2
    side = 0
    for x in sorted(rows, key=lambda x: (x is None, len(rows[x]))):  # the constant is last
        row = {y: c for y, c in rows.pop(x).items() if c and (y == x or y in rows)}
        pivot = row.pop(x, fmpq())
        if pivot * side < 0 or (row and not pivot):
            return None
        side = side or (pivot > 0) - (pivot < 0)
        for (y, a), (z, b) in product(row.items(), repeat=2):
            rows[y][z] = rows[y].get(z, fmpq()) - a * b / pivot
    return side, pivot != 0
