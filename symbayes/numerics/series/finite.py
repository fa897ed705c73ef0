"""The value of a kernel's sum over finitely many constants."""

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from itertools import repeat
from typing import Self, TypeAlias

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from symbayes import limits
from symbayes.algebra.factors import LongSum
from symbayes.algebra.kernel import GammaFunction, Kernel
from symbayes.algebra.regions import Axis, Integers, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivisionError
from symbayes.exact.balls import Ball, Point
from symbayes.exact.binary_splitting import balanced, ratio_series
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
    symbols_of,
    univariate,
    variable,
)
from symbayes.numerics.series.terms import height, summed
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

Factors: TypeAlias = list[tuple[list[fmpq], int]]
"""Polynomials by their coefficients, as FLINT's own do not pickle, each with its exponent."""

_SAMPLED = 16  # terms whose size stands for that of all
_QUICK_DIGITS = 10**6  # of a sum in integers that is quicker whole than part by part
_QUICK_TERMS = 1000  # past so many terms, each costs time even where the sum gets no longer


def finite_range(axis: Axis) -> range | None:
    """The whole numbers of an axis; None if it is not that, or has too many."""
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
    if not isinstance(axis, Integers) or lower is None or upper is None:
        return None
    return range(lower, upper + 1) if upper - lower <= limits.POINTS else None


def finite_sizes(axes: Mapping[Symbol, Axis]) -> dict[Symbol, int]:
    """The number of values of each finite variable. One that is a function of those counts as 1."""
    found: dict[Symbol, int] = {}
    functions = {}
    for x, axis in axes.items():
        if not isinstance(axis, Points):
            found |= {x: len(values)} if (values := finite_range(axis)) else {}
        elif not (axis.symbols and any(map(symbols_of, axis.values))):
            found[x] = len(axis.values)
        elif len(axis.values) == 1:
            functions[x] = symbols_of(axis.values[0])
    while ready := [x for x, held in functions.items() if x not in found and held <= found.keys()]:
        found |= dict.fromkeys(ready, 1)
    return found


@record
class WeightedSum(LongSum):
    """Σ weight × kernel over `values`, those of the axis; with no `weights`, each is 1.

    It is summed in integers if it has `polynomials` or a `ratio`.
    """

    kernel: Kernel
    x: Symbol
    axis: Axis
    values: Sequence[Scalar] | range
    weights: Sequence[Scalar] | None

    @classmethod
    def of(cls, kernel: Kernel, x: Symbol, axis: Axis) -> Self | None:
        if isinstance(axis, Points):
            return cls(kernel, x, axis, axis.values, axis.weights)
        values = finite_range(axis)
        return None if values is None else cls(kernel, x, axis, values, None)

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (Term(self.kernel, Region({self.x: self.axis})),)

    def point(self, i: int) -> tuple[Scalar, Scalar]:
        """A value and its weight."""
        return fmpq() + self.values[i], fmpq(1) if self.weights is None else self.weights[i]

    def term(self, i: int) -> Kernel:
        value, weight = self.point(i)
        return height(self.kernel, self.x, value) * weight

    @property
    def parts(self) -> Iterable[Kernel] | None:
        quick = (self.polynomials or self.ratio) is not None and self.digits() < _QUICK_DIGITS
        count = len(self.values)
        return None if quick or count > _QUICK_TERMS else map(self.term, range(count))

    @property
    def closed(self) -> bool:
        return self.kernel.closed

    @cached_property
    def polynomials(self) -> Factors | None:
        """The kernel's factors, if all is rational and polynomial."""
        numbers = () if self.weights is None else (*self.values, *self.weights)
        if self.kernel.exponent != 0 or not all(isinstance(s, fmpq) for s in numbers):
            return None
        found = []
        for base, e in self.kernel.powers.items():
            p, n = univariate(base, self.x) if isinstance(base, Poly) else None, as_integer(e)
            if p is None or n is None or n < 0:
                return None
            found.append((p.coeffs(), n))
        return found

    def ball(self, at: Point) -> Ball:
        return summed(self.kernel, self.x, self.values, self.weights)

    @cached_property
    def ratio(self) -> Factors | None:
        """Those of term j + 1 over term j, if that is a rational function of j."""
        flat, x, values = self.kernel.flat, self.x, self.values
        if self.polynomials is not None or not isinstance(values, range):
            return None
        try:
            ratio = flat.subs({x: variable(x) + 1}) / flat
        except DivisionError:  # every term is zero, or all but one
            return None
        plain = all(isinstance(base, fmpq | Poly | GammaFunction) for base in ratio.powers)
        if not plain or ratio.exponent != 0 or ratio.digits > limits.PIECES:
            return None
        shift = fmpq_poly([values[0], 1])
        found = [(univariate(base, x), as_integer(e)) for base, e in ratio.exact_powers()]
        rational = [(p(shift).coeffs(), n) for p, n in found if p and n is not None]
        return rational if len(rational) == len(found) else None

    def exact(self) -> Scalar:
        if self.ratio is not None and (series := _series(self.ratio, len(self.values))):
            return self.term(0).exact * series
        if self.polynomials is None:
            terms = (self.term(i).exact for i in progress(range(len(self.values)), "terms"))
            return balanced(operator.add, terms, fmpq())
        values, scale = over_one_denominator(self.values)
        weights, denominator = over_one_denominator(self.weights or [1] * len(values))
        products: Iterable[fmpz] = weights  # lazy, so that only one long term is held at a time
        for coefficients, n in self.polynomials:
            degree = len(coefficients) - 1
            whole, under = over_one_denominator(
                [c * scale ** (degree - k) for k, c in enumerate(coefficients)]
            )
            powers = map(operator.pow, map(fmpz_poly(whole), progress(values, "terms")), repeat(n))
            products = map(operator.mul, products, powers)
            denominator *= (under * scale**degree) ** n
        return self.kernel.coefficient * fmpq(sum(products, fmpz()), denominator)

    def digits(self) -> float:
        return self._digits

    @cached_property
    def _digits(self) -> float:
        values, count = self.values, len(self.values)
        if self.ratio is not None:
            each = math.fsum(
                abs(n) * digits_of(fmpq_poly([*map(abs, p)])(count)) for p, n in self.ratio
            )
            return self.term(0).digits + count * each / 2
        if self.polynomials is None:  # at worst, no two terms share any of their denominators
            tried = {*range(0, count, 1 + count // _SAMPLED), count - 1}
            return count * max(self.term(i).digits for i in tried)
        each = _common_digits(values)
        longest = _common_digits(self.weights or [1]) + math.log10(count)
        for coefficients, n in self.polynomials:
            own = sum(map(digits_of, coefficients)) + math.log10(len(coefficients))
            longest += min(n, 10**18) * (own + (len(coefficients) - 1) * each)
        return longest * (1 + count / _QUICK_TERMS)


def _series(ratio: Factors, count: int) -> fmpq | None:
    """The sum over its first term; None if the ratio has a pole, as after a term that is zero."""

    def at(j: int) -> tuple[int, int]:
        top = bottom = 1
        for p, under, n in whole:
            above, below = (int(p(j)), under) if n > 0 else (under, int(p(j)))
            top, bottom = top * above ** abs(n), bottom * below ** abs(n)
        return top, bottom

    whole = [(fmpq_poly(c).numer(), int(fmpq_poly(c).denom()), n) for c, n in ratio]
    total, under = ratio_series(at, count)
    return fmpq(total, under) if under else None


def _common_digits(numbers: Sequence[Scalar | int]) -> float:
    """A bound on the digits of each over their common denominator, which is not computed."""
    fractions = [s for s in numbers if not isinstance(s, Poly)]
    denominators = {int(s.denominator) for s in fractions}
    top = max(denominators)
    extra = {q // math.gcd(q, top) for q in denominators}
    bound = math.log10(top) + sum(map(math.log10, extra))
    under = min(bound, 0.46 * min(top, 10**18))  # Chebyshev's bound on lcm(1, …, top)
    return 2 * under + math.log10(max(abs(int(s)) for s in fractions) + 1)


def over_one_denominator(numbers: Sequence[Scalar | int]) -> tuple[list[fmpz], fmpz]:
    fractions = [s for s in numbers if not isinstance(s, Poly)]
    denominator = fmpz(math.lcm(*{int(s.denominator) for s in fractions}))
    return [s.numerator * (denominator // s.denominator) for s in fractions], denominator
