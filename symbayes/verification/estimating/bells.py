"""A Gaussian integral in several variables, by Bareiss's elimination on polynomials.

Its squares are completed exactly, as their terms may all but cancel. What is left is a power of
∫ exp(−x²) dx, which is found by quadrature.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from symbayes.runtime.progress import tick
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    Constant,
    Formula,
    LinearCombination,
    PowerProduct,
    Powers,
    Variable,
    number,
    plus,
    power,
    powers_of,
    product,
    times,
    whole,
)
from symbayes.verification.estimating.integrals import Axes, AxisIntegral, RangeAxis
from symbayes.verification.estimating.transcendental import Exp

_LINE = RangeAxis(None, None)
_MOST_ATOMS = 6  # other than the variables, past which the minors have too many terms
_MOST_TERMS = 500  # of a minor
_HIGHEST_POWER = 4  # that is multiplied out


class _Ring:
    """Polynomials in some variables and in atoms: whatever else a formula holds, such as 1/v."""

    def __init__(self, xs: Sequence[Variable]) -> None:
        self.xs = frozenset(xs)
        self.context = fmpq_mpoly_ctx.get(("x", len(xs) + _MOST_ATOMS), "lex")
        self.atoms: dict[tuple[Formula, int], fmpq_mpoly] = {}
        self._generators = self.context.gens()
        for x in xs:
            self._atom(x, 1)

    def _atom(self, f: Formula, side: int) -> fmpq_mpoly:
        if (f, side) not in self.atoms:
            if len(self.atoms) == len(self._generators):
                raise ValueError("too many atoms")
            self.atoms[f, side] = self._generators[len(self.atoms)]
        return self.atoms[f, side]

    def read(self, f: Formula, n: int = 1) -> fmpq_mpoly:
        """fⁿ; a `ValueError` unless that is a polynomial in the variables."""
        one = self.context.constant(1)
        if isinstance(f, Constant) and not f.radius and f.value:
            return one * f.value**n
        if isinstance(f, LinearCombination) and 0 < n <= _HIGHEST_POWER:
            return sum((self.read(term) * c for c, term in f.terms), one * 0) ** n
        if isinstance(f, PowerProduct) and all(whole(e) for _, e in f.powers):
            return math.prod((self.read(b, n * (whole(e) or 0)) for b, e in f.powers), start=one)
        if not (f in self.xs and n > 0) and self.xs & f.variables:
            raise ValueError("not a polynomial")
        return self._atom(f, 1 if n > 0 else -1) ** abs(n)

    def written(self, p: fmpq_mpoly) -> Formula:
        def monomial(degrees: Sequence[int]) -> Formula:
            pairs = zip(self.atoms, degrees, strict=False)
            return product([(f, number(side * int(k))) for (f, side), k in pairs if k])

        return LinearCombination((c, monomial(degrees)) for degrees, c in p.terms())

    def raised(self, p: fmpq_mpoly, e: fmpq) -> Formula:
        """In factors, so that a scale such as v stands apart."""
        c, factors = p.factor()
        parts = (power(self.written(f), number(e * k)) for f, k in factors)
        return times(power(Constant(c), number(e)), *parts)


def without_bells(factors: Powers, axes: Axes, held: frozenset[Variable]) -> tuple[Powers, Axes]:
    """The integral over the other variables, once two or more Gaussian ones that are not `held`
    have been integrated out; a `ValueError` if there are none."""
    others = [(f, e) for f, e in factors if type(f) is not Exp]
    ends = (part.variables for axis in axes.values() for part in axis.parts)
    held = held.union(product(others).variables, *ends)
    xs = [x for x, axis in axes.items() if axis == _LINE and x not in held]
    if len(xs) < 2:
        raise ValueError("too few variables")
    ring, k = _Ring(xs), len(xs)
    exponent = ring.read(plus(*(times(e, *f.parts) for f, e in factors if type(f) is Exp)))
    if any(sum(degrees[:k]) > 2 for degrees in exponent.monoms()):
        raise ValueError("not a quadratic")
    # The exponent is −zᵀMz, where z is the variables and then 1.
    origin: dict[str | int, int] = dict.fromkeys(range(k), 0)
    slopes = [exponent.derivative(i) / -2 for i in range(k)]
    rows = [
        [*(slope.derivative(j) for j in range(i, k)), slope.subs(origin)]
        for i, slope in enumerate(slopes)
    ]
    volume, bordered = _minors([*rows, [-exponent.subs(origin)]])
    common = volume.gcd(bordered)
    peak = times(ring.written(-bordered / common), ring.raised(volume / common, fmpq(-1)))
    x = Variable()
    bell = AxisIntegral(x, _LINE, (), Exp(times(MINUS_ONE, power(x, number(2)))))
    left = times(power(bell, number(k)), ring.raised(volume, fmpq(-1, 2)), Exp(peak))
    return [*powers_of(left), *others], {y: axis for y, axis in axes.items() if y not in xs}


def _minors(rows: list[list[fmpq_mpoly]]) -> tuple[fmpq_mpoly, fmpq_mpoly]:
    """The last two leading minors of a symmetric matrix, of which this is the upper triangle.
    Those before the last must have positive terms, so that a divergent integral has no value.

    The least tied variable goes first. A step only rescales the entries that it is not tied to, so
    each keeps the pivot of its last change, and is brought up to date when it is read.
    """
    last, end = rows[0][0].context().constant(1), len(rows) - 1
    entries: list[dict[int, tuple[fmpq_mpoly, fmpq_mpoly]]] = [{} for _ in rows]
    for i, row in enumerate(rows):
        for j, entry in enumerate(row, i):
            if entry:
                entries[i][j] = entries[j][i] = entry, last

    def taken(i: int, j: int) -> fmpq_mpoly:
        entry, then = entries[i].pop(j, (0 * last, last))
        entries[j].pop(i, None)
        return entry if then is last else entry * last / then

    left = list(range(end))
    while left:
        tick()
        left.remove(i := min(left, key=lambda i: len(entries[i])))
        pivot = taken(i, i)
        if not 0 < len(pivot) <= _MOST_TERMS or min(pivot.coeffs()) < 0:
            raise ValueError("not plainly definite")
        ties = [(j, taken(i, j)) for j in list(entries[i])]
        for (j, a), (k, b) in combinations_with_replacement(ties, 2):
            entries[j][k] = entries[k][j] = (pivot * taken(j, k) - a * b) / last, pivot
        last = pivot
    return last, taken(end, end)
