"""Point masses and finite sums."""

import math
import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar

from flint import fmpq, fmpz, fmpz_poly

from symbayes.algebra.kernel import Factor, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Axis, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError
from symbayes.exact import balls, limits
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, univariate, variable
from symbayes.exact.sums import balanced
from symbayes.integration.rule import Integrand, LineRule, Named
from symbayes.steps.arithmetic import put_in
from symbayes.steps.display import show, show_value
from symbayes.steps.tree import Equation, Minor, Node, Product, Step, Table, equation, step

T = TypeVar("T")
_MOST_ROWS = 12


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


@contextmanager
def pole_is_divergence(x: Symbol, value: Scalar) -> Iterator[None]:
    try:
        yield
    except DivisionError:
        raise DivergenceError(f"the term at {x} = {value} is infinite") from None


def _at(kernel: Kernel, x: Symbol, value: Scalar) -> Kernel:
    with pole_is_divergence(x, value):
        found = kernel.subs({x: value})
        return found if found.flat.coefficient else found.flat


@dataclass(frozen=True)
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
        return cls(integrand, point, weight, _at(integrand.kernel, integrand.x, point))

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
            values = [_at(factor, x, self.point) for factor in factors]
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


@dataclass(frozen=True)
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
        terms = WeightedSum(integrand.kernel, integrand.x, points)
        if points.symbols or integrand.kernel.symbols - {integrand.x}:
            return cls(integrand, points, total(map(terms.term, range(len(points.values)))))
        if terms.polynomials is None:  # a pole is refused now, not when digits are asked for
            with balls.working(96):
                terms.ball_once()
        return cls(integrand, points, power(terms, 1))

    @property
    def value(self) -> Kernel:
        return self.total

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
            height = _at(kernel, x, points.values[i])
            shown, term = show_value(height), show_value(height * points.weights[i])
            rows.append(
                ((value,), (weight,), (shown,), (term,)) if weighted else ((value,), (shown,))
            )
            claims.append(equation(Product((weight, put_in(show(kernel), {x: value}))), term))
        header = [(show(variable(x)),), ("weight",), (show(kernel),), ("product",)]
        table = Table(tuple(header if weighted else header[::2]), tuple(rows), claims=tuple(claims))
        yield Step(("Work out the term for each value of ", show(variable(x)), "."), table=table)
        yield step("Add the terms.", self.integrand.posed(), show_value(self.value))


@dataclass(frozen=True, eq=False)
class WeightedSum(Factor):
    """Σ weight × kernel over points; `polynomials` lets it be summed in integers."""

    kernel: Kernel
    x: Symbol
    points: Points

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining sum, for the floating-point check."""
        return (Term(self.kernel, Region({self.x: self.points})),)

    def term(self, i: int) -> Kernel:
        return _at(self.kernel, self.x, self.points.values[i]) * as_kernel(self.points.weights[i])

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
        result = balls.ball(fmpq())
        for i, value in enumerate(self.points.values):
            height = self.kernel.ball({self.x: balls.ball(value)})
            if height.is_finite():
                result += height * balls.ball(self.points.weights[i])
            else:  # a zero or a pole that only exact arithmetic can tell
                result += self.term(i).ball()
        return result

    def exact(self) -> Scalar:
        if self.polynomials is None:
            terms = (self.term(i).exact for i in range(len(self.points.values)))
            return balanced(operator.add, terms, fmpq())
        values, scale = _over_one_denominator(self.points.values)
        terms, denominator = _over_one_denominator(self.points.weights)
        for coefficients, n in self.polynomials:
            degree = len(coefficients) - 1
            whole, under = _over_one_denominator(
                [c * scale ** (degree - k) for k, c in enumerate(coefficients)]
            )
            p = fmpz_poly(whole)
            terms = [term * p(value) ** n for term, value in zip(terms, values, strict=True)]
            denominator *= (under * scale**degree) ** n
        return fmpq(sum(terms, fmpz()), denominator)

    def digits(self) -> float:
        count = len(self.points.values)
        longest = max(self.term(i).digits for i in {0, count // 3, count // 2, count - 1})
        # Polynomial terms share a denominator, but all of them are held at once.
        return longest * (count if self.polynomials is None else 1 + count / 1000)


def _over_one_denominator(numbers: Sequence[Scalar]) -> tuple[list[fmpz], fmpz]:
    fractions = [s for s in numbers if isinstance(s, fmpq)]
    denominator = fmpz(math.lcm(*{int(s.q) for s in fractions}))
    return [s.p * (denominator // s.q) for s in fractions], denominator
