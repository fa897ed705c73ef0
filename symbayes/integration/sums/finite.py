"""Point masses and finite sums."""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Self, TypeVar

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import Factor, Gamma, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivisionError
from symbayes.exact import limits
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import record
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, digits_of, univariate, variable
from symbayes.exact.sums import balanced, ratio_series
from symbayes.integration.rule import Integrand, LineRule, Named
from symbayes.integration.sums.heights import height, refuse_poles, summed
from symbayes.steps.arithmetic import put_in
from symbayes.steps.display import show, show_named, show_value
from symbayes.steps.tree import Equation, Minor, Node, Product, Prose, Step, Table, equation, step

T = TypeVar("T")
_MOST_ROWS = 12
_SAMPLED = 16  # terms whose size stands for that of all
_SHORT_SUM = 1000  # past so many terms, each costs time even where the sum gets no longer


def finite_points(axis: Axis) -> Points | None:
    """A finite axis as weighted points; None if it is not finite, or has too many."""
    if isinstance(axis, Points):
        return axis
    lower, upper = as_integer(axis.lower), as_integer(axis.upper)
    if not axis.discrete or lower is None or upper is None or upper - lower > limits.POINTS:
        return None
    return Points(tuple(map(fmpq, range(lower, upper + 1))), (fmpq(1),) * (upper - lower + 1))


def elided(rows: Sequence[T]) -> list[T | None]:
    """The rows that a table shows: all of a few, else the first and last with None between."""
    return list(rows) if len(rows) <= _MOST_ROWS else [*rows[:4], None, *rows[-3:]]


@record
class PointValue(LineRule):
    """A point mass needs no integral: it puts its one value in."""

    integrand: Integrand
    point: Scalar
    weight: Scalar
    height: Kernel

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        if isinstance(axis, Points) and len(axis.values) == 1:
            point, weight = axis.values[0], axis.weights[0]
        elif axis.discrete and axis.lower is not None and axis.lower == axis.upper:
            point, weight = axis.lower, fmpq(1)
        else:
            return None
        return cls(integrand, point, weight, height(integrand.kernel, integrand.x, point))

    @property
    def value(self) -> Kernel:
        return self.height * self.weight

    @property
    def named(self) -> Named:
        return Named("PointMass", {"value": self.point})

    def steps(self) -> Iterator[Step]:
        kernel, x = self.integrand.kernel, self.integrand.x
        weight = () if self.weight == 1 else (show(self.weight),)
        factors = [Kernel(fmpq(1), {base: e}) for base, e in kernel.powers.items()]
        factors += [Kernel(fmpq(1), {}, kernel.exponent)] if kernel.exponent != 0 else []
        written = put_in(show(kernel), {x: show(self.point)})
        sides = [Product((*weight, written), dotted=True) if weight else written]
        if 1 < len(factors) <= 4:
            values = [height(factor, x, self.point) for factor in factors]
            sides.append(Minor(Product((*weight, *map(show, values)), dotted=True)))
            sides.append(Product((*weight, *map(show_value, values)), dotted=True))
        reason = (
            "All the weight is on the one value ",
            show(variable(x)),
            " = ",
            show(self.point),
            ", so there is nothing to integrate: put that value in.",
        )
        yield step(reason, *sides, show_value(self.value))


@record
class FiniteSum(LineRule):
    """Σ weight(x) f(x), over finitely many values."""

    integrand: Integrand
    points: Points
    total: Kernel

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        points = finite_points(integrand.axis)
        if points is None:
            return None
        terms = WeightedSum(integrand.kernel, integrand.x, points, points is not integrand.axis)
        if points.symbols or integrand.kernel.symbols - {integrand.x}:
            if len(points.values) > limits.PIECES:
                return None
            return cls(integrand, points, total(map(terms.term, range(len(points.values)))))
        refuse_poles(integrand.kernel, integrand.x, points.values)
        return cls(integrand, points, power(terms, 1))

    @property
    def value(self) -> Kernel:
        return self.total

    @property
    def named(self) -> Named | None:
        if self.points.values != (fmpq(0), fmpq(1)) or isinstance(self.integrand.axis, Points):
            return None
        no, yes = (height(self.integrand.kernel, self.integrand.x, k) for k in self.points.values)
        odds = short_value(yes / no) if no.flat.coefficient else None
        return None if odds is None else Named("Bernoulli", {"p": cancel(odds / (1 + odds))})

    def recognition(self) -> Iterator[Step]:
        if (named := self.named) is not None:
            yield step(("The only values are 0 and 1, so this is ", show_named(*named), "."))

    def steps(self) -> Iterator[Step]:
        kernel, x, points = self.integrand.kernel, self.integrand.x, self.points
        weighted = any(weight != 1 for weight in points.weights)
        rows: list[tuple[tuple[Node], ...] | None] = []
        claims: list[Equation] = []
        for i in elided(range(len(points.values))):
            if i is None:
                rows.append(None)
                continue
            value, weight = show(points.values[i]), show(points.weights[i])
            found = height(kernel, x, points.values[i])
            shown, term = show_value(found), show_value(found * points.weights[i])
            rows.append(
                ((value,), (weight,), (shown,), (term,)) if weighted else ((value,), (shown,))
            )
            claims.append(equation(Product((weight, put_in(show(kernel), {x: value}))), term))
        header: list[Prose] = [(show(variable(x)),), ("weight",), (show(kernel),), ("product",)]
        table = Table(tuple(header if weighted else header[::2]), tuple(rows), claims=tuple(claims))
        yield Step(("Work out the term for each value of ", show(variable(x)), "."), table=table)
        yield step("Add the terms.", self.integrand.posed(), show_value(self.value))


@record
class WeightedSum(Factor):
    """Σ weight × kernel over points; it is summed in integers if it has `polynomials` or a `ratio`.

    Points that are `consecutive` are whole numbers in a row, each of weight 1.
    """

    kernel: Kernel
    x: Symbol
    points: Points
    consecutive: bool = False

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (Term(self.kernel, Region({self.x: self.points})),)

    def term(self, i: int) -> Kernel:
        return height(self.kernel, self.x, self.points.values[i]) * as_kernel(
            self.points.weights[i]
        )

    @property
    def closed(self) -> bool:
        return self.kernel.closed

    @cached_property
    def polynomials(self) -> list[tuple[list[fmpq], int]] | None:
        """The coefficients and exponent of each factor, if all is rational and polynomial."""
        numbers = self.points.values + self.points.weights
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
        return summed(self.kernel, self.x, self.points.values, self.points.weights)

    @cached_property
    def ratio(self) -> list[tuple[fmpq_poly, int]] | None:
        """Powers whose product is the ratio of each term to the one before, if that is rational."""
        flat, x, (first, *others) = self.kernel.flat, self.x, self.points.values
        if self.polynomials is not None or not others or not self.consecutive:
            return None
        try:
            ratio = flat.subs({x: variable(x) + 1}) / flat
        except DivisionError:  # every term is zero, or all but one
            return None
        plain = all(isinstance(base, fmpq | Poly | Gamma) for base in ratio.powers)
        if not plain or ratio.exponent != 0 or ratio.digits > limits.PIECES:
            return None
        found = [(univariate(base, x), as_integer(e)) for base, e in ratio.exact_powers()]
        rational = [(p(fmpq_poly([first, 1])), n) for p, n in found if p and n is not None]
        return rational if len(rational) == len(found) else None

    def exact(self) -> Scalar:
        if self.ratio is not None and (series := _series(self.ratio, len(self.points.values))):
            return self.term(0).exact * series
        if self.polynomials is None:
            terms = (self.term(i).exact for i in range(len(self.points.values)))
            return balanced(operator.add, terms, fmpq())
        values, scale = _over_one_denominator(self.points.values)
        weights, denominator = _over_one_denominator(self.points.weights)
        products: Iterable[fmpz] = weights  # lazy, so that only one long term is held at a time
        for coefficients, n in self.polynomials:
            degree = len(coefficients) - 1
            whole, under = _over_one_denominator(
                [c * scale ** (degree - k) for k, c in enumerate(coefficients)]
            )
            powers = map(operator.pow, map(fmpz_poly(whole), values), repeat(n))
            products = map(operator.mul, products, powers)
            denominator *= (under * scale**degree) ** n
        return self.kernel.coefficient * fmpq(sum(products, fmpz()), denominator)

    def digits(self) -> float:
        return self._digits

    @cached_property
    def _digits(self) -> float:
        values, count = self.points.values, len(self.points.values)
        if self.ratio is not None:
            each = sum(abs(n) * digits_of(abs(p(count)) + abs(p(0))) for p, n in self.ratio)
            return self.term(0).digits + count * each / 2
        if self.polynomials is None:  # at worst, no two terms share any of their denominators
            tried = {*range(0, count, 1 + count // _SAMPLED), count - 1}
            return count * max(self.term(i).digits for i in tried)
        each = _common_digits(values)
        longest = _common_digits(self.points.weights) + math.log10(count)
        for coefficients, n in self.polynomials:
            own = sum(map(digits_of, coefficients)) + math.log10(len(coefficients))
            longest += min(n, 10**18) * (own + (len(coefficients) - 1) * each)
        return longest * (1 + count / _SHORT_SUM)


def _series(ratio: list[tuple[fmpq_poly, int]], count: int) -> fmpq | None:
    """The sum over its first term; None if the ratio has a pole, as after a term that is zero."""

    def at(j: int) -> tuple[int, int]:
        top = bottom = 1
        for p, under, n in whole:
            above, below = (int(p(j)), under) if n > 0 else (under, int(p(j)))
            top, bottom = top * above ** abs(n), bottom * below ** abs(n)
        return top, bottom

    whole = [(p.numer(), int(p.denom()), n) for p, n in ratio]
    total, under = ratio_series(at, count)
    return fmpq(total, under) if under else None


def _common_digits(numbers: Sequence[Scalar]) -> float:
    """A bound on the digits of each over their common denominator, which is not computed."""
    fractions = [s for s in numbers if isinstance(s, fmpq)]
    denominators = {int(s.q) for s in fractions}
    top = max(denominators)
    extra = {q // math.gcd(q, top) for q in denominators}
    bound = math.log10(top) + sum(map(math.log10, extra))
    under = min(bound, 0.46 * min(top, 10**18))  # Chebyshev's bound on lcm(1, …, top)
    return 2 * under + math.log10(int(max(map(abs, fractions)).ceil()) or 1)


def _over_one_denominator(numbers: Sequence[Scalar]) -> tuple[list[fmpz], fmpz]:
    fractions = [s for s in numbers if isinstance(s, fmpq)]
    denominator = fmpz(math.lcm(*{int(s.q) for s in fractions}))
    return [s.p * (denominator // s.q) for s in fractions], denominator
