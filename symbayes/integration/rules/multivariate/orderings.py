"""Beta, gamma or Dirichlet variables under conditions x < y."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self, TypeAlias

from flint import fmpq, fmpq_poly, fmpz

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Factor, Kernel, as_kernel, gamma, power, product, total
from symbayes.algebra.regions import HALF_LINE, UNIT_INTERVAL, Axis, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import aside
from symbayes.derivation.compact import compact
from symbayes.derivation.display import show, show_value
from symbayes.derivation.formulas import between, sum_of
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import (
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Step,
    Summation,
    equation,
    step,
)
from symbayes.errors import DivergenceError
from symbayes.exact import balls, factoring
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import (
    HALF,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    content,
    univariate,
    variable,
)
from symbayes.integration.rule import Factored, MultivariateRule
from symbayes.integration.rules.multivariate.polynomials import Monomials, monomials
from symbayes.integration.rules.wording import MOST_SHOWN, above_zero, identity, introduced
from symbayes.runtime.records import record
from symbayes.special.beta_inequality import BetaBelow, Route, Shapes, ShapeWalk

ExponentialPolynomial: TypeAlias = dict[fmpq, fmpq_poly]
"""Σ p(x) exp(−rx): the polynomial p for each rate r."""

_0, _1 = fmpq(0), fmpq(1)
_MOST_INEQUALITIES = 32  # one for each term of the polynomial beside two beta kernels
_MOST_ORDERING_WORK = 10**8  # the square of the degree, times the number of rates
_LETTERS = local("two betas", "g", "h", "r", "s")
_BOARD_SHAPES = 7  # the total of four whole shapes whose double integral fits on a board
_BOARD_DEGREE = 12  # the same, of the polynomial in three or more ordered variables


@record
class BetaOrder(MultivariateRule):
    """∫∫ x^(a−1) (1 − x)^(b−1) y^(c−1) (1 − y)^(d−1) over x < y is B(a, b) B(c, d) P(x < y)."""

    only_for = "conditions"

    term: Term
    x: Symbol
    y: Symbol
    shapes: Shapes
    polynomial: Monomials

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region, kernel = term.region, term.kernel
        if list(region.axes.values()) != [UNIT_INTERVAL] * 2 or len(region.conditions) != 1:
            return None
        (order,) = region.conditions
        if region.simplices or keep & region.variables or not isinstance(order.scalar, Poly):
            return None
        gap, (x, y) = order.scalar / content(order.scalar), region.axes
        x, y = (y, x) if gap == variable(x) - variable(y) else (x, y)
        if gap != variable(y) - variable(x) or order.relation == "==":
            return None
        bases = (variable(x), 1 - variable(x), variable(y), 1 - variable(y))
        exponents = [e for base in bases if isinstance(e := kernel.powers.get(base, _0), fmpq)]
        rest = {base: e for base, e in kernel.powers.items() if base not in bases}
        polynomial = monomials(
            Kernel(kernel.coefficient, rest, kernel.exponent), (x, y), _MOST_INEQUALITIES
        )
        if polynomial is None or len(exponents) < len(bases):
            return None
        shapes = Shapes(*(e + 1 for e in exponents))
        if not rest and min(shapes.a, shapes.d) <= 0:
            raise DivergenceError(f"the integral over {x} and {y} diverges at 0 or at 1")
        return None if min(shapes) <= 0 else cls(term, x, y, shapes, polynomial)

    @property
    def is_small(self) -> bool:
        return all(s.q == 1 for s in self.shapes) and sum(self.shapes, _0) <= _BOARD_SHAPES

    def _chance(self, i: int, j: int) -> BetaBelow:
        """P(x < y), with x^i y^j taken into the kernels."""
        a, b, c, d = self.shapes
        return BetaBelow(self.x, self.y, Shapes(a + i, b, c + j, d))

    def _integral(self, i: int, j: int) -> Kernel:
        chance = self._chance(i, j)
        a, b, c, d = chance.shapes
        return product(map(as_kernel, (BetaFunction(a, b), BetaFunction(c, d), chance)))

    @property
    def value(self) -> Kernel:
        found = total(self._integral(*powers) * c for powers, c in self.polynomial.items())
        return as_kernel(found.exact) if self.is_small else found  # its steps name no factors

    def _notation(self) -> Prose:
        x, y = Leaf(self.x), Leaf(self.y)
        a, b, c, d = map(show, _LETTERS)
        first, second = (Label("Beta", arguments=between(", ", pair)) for pair in ((a, b), (c, d)))
        chance = Label("P", arguments=(x, " < ", y, "; ", *between(", ", (a, b, c, d))))
        return (
            *("Write ", chance, " for the probability of this order when ", x, " ~ ", first),
            *(" and ", y, " ~ ", second, ", independently."),
        )

    def factored(self) -> Factored | None:
        (powers, c), *others = self.polynomial.items()
        if others:
            return None
        chance = self._chance(*powers)
        words = ("The integrand is a product of two beta kernels. ", *self._notation())
        value = as_kernel(chance)
        outside = self._integral(*powers) * c / value
        return Factored(outside, show(value), value, introduced(words, self._chance_steps(chance)))

    def steps(self) -> Iterator[Step]:
        chance, several = self._chance(*next(iter(self.polynomial))), len(self.polynomial) > 1
        reason = (
            *self._notation(),
            " Multiply out the polynomial. In each term, the" if several else " The",
            " integral of the two beta kernels is their beta functions times such a probability.",
        )
        shown = [show(self.value)] * (len(self.polynomial) <= MOST_SHOWN)
        yield step(reason, show_integral([self.term]), *shown)
        yield from map(aside, self._chance_steps(chance))
        reason = ("The other terms go the same way; add them." if several else "Multiply.",)
        yield step(reason, *shown, show_value(self.value))

    def _chance_steps(self, chance: BetaBelow) -> Iterator[Step]:
        posed, value, route = show(as_kernel(chance)), compact(as_kernel(chance)), chance.route
        if route is None:
            reason = (
                "With these fractional shapes the probability is an endless series of positive "
                "terms. Sum it until a bound on the rest is too small to matter."
            )
            yield step(reason, posed, value)
            return
        if not route.runs:
            yield step("By symmetry, either order is as likely.", posed, show(HALF))
            return
        (a, b, c, d), (j,) = _LETTERS, local("series", "j")
        yield identity(
            (
                *("Integrating by parts shows how much the probability rises when ", show(c)),
                *(
                    " goes up by 1. If ",
                    show(c),
                    " is a whole number, the rises make a finite sum.",
                ),
            ),
            equation(self._in_letters(a, b, c, d), _rises(a, b, d, j, _0, c - 1)),
            assuming=above_zero(a, b, c, d),
        )
        sums = [_written(run, j) for run in route.runs]
        sides = sum_of([show(route.known)] * (route.known != 0) + sums)
        yield step(self._how(chance, route), posed, sides, value)

    def _in_letters(self, a: Scalar, b: Scalar, c: Scalar, d: Scalar) -> Node:
        x, y = variable(self.x), variable(self.y)
        kernel = product(map(power, (x, 1 - x, y, 1 - y), (a - 1, b - 1, c - 1, d - 1)))
        betas = as_kernel(BetaFunction(a, b)) * BetaFunction(c, d)
        return Fraction(show_integral([Term(kernel, self.term.region)]), show(betas))

    def _how(self, chance: BetaBelow, route: Route) -> str:
        run, shapes = route.runs[0], chance.shapes
        if route.known == HALF:
            return (
                "Start from shapes for which either order is as likely, by symmetry, and add such "
                "rises, one shape at a time. The two middle shapes raise the probability, and the "
                "first and last lower it."
            )
        opposite = shapes.swapped if route.known else shapes
        changes = ["find the probability of the opposite order, and subtract it from 1"] * (
            route.known == 1
        )
        changes += ["replace each variable by 1 minus itself"] * (
            run.start != opposite._replace(c=_0)
        )
        shorter = f"For the shortest sum, {'; also '.join(changes)}. " if changes else ""
        return shorter + "Put the numbers in."


def _rises(a: Scalar, b: Scalar, d: Scalar, j: Poly, first: Scalar, last: Scalar) -> Node:
    """The sum of the rises from c = first + j, for j from 0 to last."""
    c = first if last == 0 else first + j
    under = (show(d + c), *(show(as_kernel(BetaFunction(*s))) for s in ((c + 1, d), (a, b))))
    body = Fraction(show(as_kernel(BetaFunction(a + c, b + d))), Product(under))
    return body if last == 0 else Summation(body, j.lone_generator, show(0), show(last))


def _written(run: ShapeWalk, j: Poly) -> Node:
    a, b, c, d = run.start
    node = _rises(a, b, d, j, c, fmpq(run.length - 1))
    return node if run.sign > 0 else Negative(node)


class _OwnFactors(NamedTuple):
    """Π p(x)^n exp(−rate·x), for one variable."""

    powers: list[tuple[Poly, int]]
    rate: fmpq

    def expanded(self) -> ExponentialPolynomial:
        factors = ((univariate(p, *p.generators) or fmpq_poly()) ** n for p, n in self.powers)
        return {self.rate: math.prod(factors, start=fmpq_poly([1]))}


@record
class Ordering(MultivariateRule):
    """Three or more variables of whole shapes, in a given order.

    Where conditions x < y join the variables as a tree, a leaf integrates to a function of its
    one neighbour, which becomes a leaf in turn. So only functions of one variable ever appear.

    Shares of a simplex are in the order of gamma variables that are divided by their total.
    """

    only_for = "conditions"

    term: Term
    integral: "_TreeIntegral"

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        if len(region.axes) < 3 or keep & region.variables or not (leaves := _leaves(region)):
            return None
        shares = [len(s) for s in region.simplices] == [len(region.axes)]
        axis, *others = {HALF_LINE} if shares else set(region.axes.values())
        factors = _own_factors(term, _1 if shares else _0)
        if others or factors is None or (region.simplices and not shares):
            return None
        rates = [own.rate for own in factors.values()]
        bounded = isinstance(axis.lower, fmpq) and isinstance(axis.upper, fmpq)
        converges = min(rates) > 0 if axis == HALF_LINE else bounded and not any(rates)
        if axis.discrete or not converges:
            return None
        powers = [power for own in factors.values() for power in own.powers]
        if shares and (term.kernel.exponent != 0 or any(len(p.terms) > 1 for p, _ in powers)):
            return None
        degree = sum(n * factoring.degree(p) for p, n in powers)
        sums = math.prod([n + 1 for rate, n in Counter(rates).items() if rate], start=1.0)
        if degree**2 * sums > _MOST_ORDERING_WORK:
            return None
        return cls(term, _TreeIntegral(term, factors, leaves, axis, degree))

    @property
    def is_small(self) -> bool:
        return self.integral.degree <= _BOARD_DEGREE

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral.exact_once if self.is_small else self.integral)

    def steps(self) -> Iterator[Step]:
        region = self.term.region
        if region.simplices:
            yield step(
                "Dirichlet shares are independent gamma variables, each divided by their total. "
                "So they come in the same order as those do."
            )
        kind = "a polynomial"
        if region.simplices or self.term.kernel.exponent != 0:
            kind = "a sum of polynomials times exponentials"
        reason = (
            "Take a variable that is compared with only one other, and integrate it as far as "
            f"that one. This gives {kind} in the other, which joins its kernel. Go on in the "
            "same way until one variable is left, and integrate that over its whole range."
        )
        yield step(reason, show_integral([self.term]), show_value(self.value))


def _leaves(region: Region) -> list[tuple[Symbol, Symbol, bool]] | None:
    """Each leaf in turn, its neighbour, and whether it is the lower; None if there is no tree."""
    sides: dict[Symbol, dict[Symbol, bool]] = {x: {} for x in region.axes}
    for c in region.conditions:
        slopes = c.scalar.slopes if isinstance(c.scalar, Poly) and c.relation != "==" else None
        if not slopes or len(slopes) != 2 or sum(slopes.values(), _0) or constant_term(c.scalar):
            return None
        x, y = sorted(slopes, key=slopes.__getitem__)
        if not c.symbols <= region.variables or y in sides[x]:
            return None
        sides[x][y], sides[y][x] = True, False
    leaves = []
    while leaf := next((x for x, met in sides.items() if len(met) == 1), None):
        ((neighbour, lower),) = sides.pop(leaf).items()
        del sides[neighbour][leaf]
        leaves.append((leaf, neighbour, lower))
    return None if any(sides.values()) else leaves


def _own_factors(term: Term, rate: fmpq) -> dict[Symbol, _OwnFactors] | None:
    """The factors of each variable, with `rate` added to its own, if they are of that form."""
    exponent = term.kernel.exponent
    slopes = exponent.slopes if isinstance(exponent, Poly) else {}
    if slopes is None or not term.kernel.symbols <= term.region.variables:
        return None
    factors = {x: _OwnFactors([], rate - slopes.get(x, _0)) for x in term.region.axes}
    for base, e in term.kernel.powers.items():
        n = as_integer(e) or 0
        x = base.generators[0] if isinstance(base, Poly) else None
        if n < 1 or not isinstance(base, Poly) or x not in factors or univariate(base, x) is None:
            return None
        factors[x].powers.append((base, n))
    return factors


@record
class _TreeIntegral(Factor):
    term: Term
    factors: Mapping[Symbol, _OwnFactors]
    leaves: list[tuple[Symbol, Symbol, bool]]
    axis: Axis
    degree: int

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, for the floating-point check."""
        return (self.term,)

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.exact_once)

    def digits(self) -> float:
        return self.degree * len(self.factors)

    def exact(self) -> Scalar:
        functions = {x: own.expanded() for x, own in self.factors.items()}
        for leaf, neighbour, lower in self.leaves:
            rising = _antiderivative(functions.pop(leaf))
            end = _at(rising, self.axis.lower if lower else self.axis.upper)
            rising[_0] = rising.get(_0, fmpq_poly()) - end
            functions[neighbour] = _times(functions[neighbour], rising, 1 if lower else -1)
        roots = map(_antiderivative, functions.values())
        integral = math.prod(_at(r, self.axis.upper) - _at(r, self.axis.lower) for r in roots)
        totals = gamma(fmpq(self.degree + len(self.factors)), -len(self.term.region.simplices))
        return totals.exact * integral


def _times(
    left: ExponentialPolynomial, right: ExponentialPolynomial, sign: int
) -> ExponentialPolynomial:
    found: ExponentialPolynomial = {}
    for r, p in left.items():
        for s, q in right.items():
            if q:
                found[r + s] = p * q * sign + found.get(r + s, 0)
    return found


def _antiderivative(f: ExponentialPolynomial) -> ExponentialPolynomial:
    return {r: _by_parts(p, r.p, r.q) if r else p.integral() for r, p in f.items()}


def _by_parts(p: fmpq_poly, a: fmpz, b: fmpz) -> fmpq_poly:
    """q with q′ − (a/b) q = p, from the top down, over one denominator."""
    scale, last, found = a ** (p.degree() + 1), fmpz(), []
    for j, c in reversed(list(enumerate(p.numer().coeffs()))):
        last = (last * (j + 1) - c * scale) * b // a
        found.append(last)
    return fmpq_poly(found[::-1]) / (scale * p.denom())


def _at(f: ExponentialPolynomial, x: Scalar | None) -> fmpq:
    """The value at an end of the axis, where each exponential is 1 or else 0."""
    return sum((p(x) for p in f.values() if isinstance(x, fmpq)), _0)
