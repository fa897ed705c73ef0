"""Two beta kernels, where one variable is below the other."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, as_kernel, power, product, total
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import aside
from symbayes.derivation.display import settled, show, show_value
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import (
    Fraction,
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
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, content, variable
from symbayes.integration.rule import JointRule
from symbayes.integration.rules.multivariate.monomials import Monomials, monomials
from symbayes.integration.rules.multivariate.simplices import UNIT_INTERVAL, fresh
from symbayes.integration.rules.wording import MOST_SHOWN, above_zero
from symbayes.runtime.records import record
from symbayes.special.beta_inequality import BetaBelow, Route, Run, Shapes

_0 = fmpq(0)
_MOST_TERMS = 32  # of the polynomial beside the kernels
_BOARD_SHAPES = 7  # up to this total, integrating the polynomial directly is the better lesson


@record
class BetaOrder(JointRule):
    """∫∫ x^(a−1) (1 − x)^(b−1) y^(c−1) (1 − y)^(d−1) over x < y is B(a, b) B(c, d) P(x < y)."""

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
            Kernel(kernel.coefficient, rest, kernel.exponent), (x, y), _MOST_TERMS
        )
        if polynomial is None or len(exponents) < len(bases):
            return None
        shapes = Shapes(*(e + 1 for e in exponents))
        if not rest and min(shapes.a, shapes.d) <= 0:
            raise DivergenceError(f"the integral over {x} and {y} diverges at 0 or at 1")
        small = all(s.q == 1 for s in shapes) and sum(shapes, _0) <= _BOARD_SHAPES
        return None if small or min(shapes) <= 0 else cls(term, x, y, shapes, polynomial)

    def _area(self, i: int, j: int) -> Kernel:
        """The integral, with x^i y^j beside the kernels."""
        a, b, c, d = s = self.shapes._replace(a=self.shapes.a + i, c=self.shapes.c + j)
        factors = (BetaFunction(a, b), BetaFunction(c, d), BetaBelow(self.x, self.y, s))
        return product(map(as_kernel, factors))

    @property
    def value(self) -> Kernel:
        return total(self._area(*powers) * c for powers, c in self.polynomial.items())

    def steps(self) -> Iterator[Step]:
        x, y = show(variable(self.x)), show(variable(self.y))
        i, j = next(iter(self.polynomial))
        first = self.shapes._replace(a=self.shapes.a + i, c=self.shapes.c + j)
        chance, several = BetaBelow(self.x, self.y, first), len(self.polynomial) > 1
        reason: Prose | str = (
            "Multiply out the polynomial. In each term, the" if several else "The",
            " two beta kernels, each divided by its beta function, are the densities of "
            "independent ",
            *(x, " ~ Beta(a, b) and ", y, " ~ Beta(c, d). So the integral is the two beta "),
            *("functions times the probability P(", x, " < ", y, " | a, b, c, d)."),
        )
        shown = [show(self.value)] * (len(self.polynomial) <= MOST_SHOWN)
        yield step(reason, show_integral([self.term]), *shown)
        if chance.route is None:
            reason = (
                "With these fractional shapes the probability is an endless series of positive "
                "terms. Sum it until a bound on the rest is too small to matter."
            )
            yield aside(step(reason, chance.node(), *settled(as_kernel(chance))))
        else:
            yield from map(aside, self._finite_sum(chance, chance.route))
        reason = "The other terms go the same way; add them." if several else "Multiply."
        yield step(reason, *shown, show_value(self.value))

    def _finite_sum(self, chance: BetaBelow, route: Route) -> Iterator[Step]:
        if not route.runs:
            yield step("By symmetry, either order is as likely.", chance.node(), show(HALF))
            return
        *names, index = fresh(self.term, "a", "b", "c", "d", "j")
        a, b, c, d, j = map(variable, (*names, index))
        yield Step(
            (
                "Integrating by parts shows how much the probability rises when c goes up by 1. "
                "For a whole number c, the rises add up to a finite sum.",
            ),
            (equation(self._in_letters(a, b, c, d), _rises(a, b, d, j, _0, c - 1)),),
            assuming=above_zero(a, b, c, d),
        )
        sums = [_written(run, j) for run in route.runs]
        sides = sum_of([show(route.known)] * (route.known != 0) + sums)
        yield step(self._how(chance, route), chance.node(), sides, *settled(as_kernel(chance)))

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
                "rises, one shape at a time. The other shapes behave as c does, but a and d lower "
                "the probability."
            )
        opposite = shapes.swapped if route.known else shapes
        changes = ["take the opposite order away from 1"] * (route.known == 1)
        changes += ["count failures for successes"] * (run.start != opposite._replace(c=_0))
        shorter = f"For the shortest sum, {' and '.join(changes)}. " if changes else ""
        return shorter + "Put the numbers in."


def _rises(a: Scalar, b: Scalar, d: Scalar, j: Poly, first: Scalar, last: Scalar) -> Node:
    """The sum of the rises from c = first + j, for j from 0 to last."""
    under = (
        show(d + first + j),
        *(show(as_kernel(BetaFunction(*s))) for s in ((first + j + 1, d), (a, b))),
    )
    body = Fraction(show(as_kernel(BetaFunction(a + first + j, b + d))), Product(under))
    return Summation(body, j.lone_generator, show(0), show(last))


def _written(run: Run, j: Poly) -> Node:
    a, b, c, d = run.start
    node = _rises(a, b, d, j, c, fmpq(run.length - 1))
    return node if run.sign > 0 else Negative(node)
