"""Polynomials, integrated term by term."""

import operator
from collections.abc import Iterator
from typing import Self

from flint import fmpq, fmpq_poly

from symbayes.algebra.kernel import Factor, Kernel, as_kernel, power, product
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import add_fractions, put_in
from symbayes.derivation.display import show, show_value
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Evaluated,
    Fraction,
    Group,
    Negative,
    Node,
    Power,
    Product,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    digits_of,
    raised,
    univariate,
    variable,
)
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Named, UnivariateRule
from symbayes.integration.rules.continuous.power_law import power_antiderivative
from symbayes.integration.rules.wording import unwritten_polynomial
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_BOARD_SIZE = 6, 20  # the terms and the degree that a reader can follow on a board
_SPARSE_SIZE = 6, 20  # so small a polynomial is quicker to expand than to treat as a beta kernel
_MAX_SYMBOLIC_EXPANSION = 300  # the degree; with symbols it is not FLINT that expands
_MAX_EXPANDED_DIGITS = 3 * 10**8  # in all the coefficients; FLINT aborts if memory runs out


@record
class PolynomialIntegral(UnivariateRule):
    """∫ x^k dx = x^(k+1)/(k + 1), term by term."""

    integrand: Integrand
    lower: Scalar
    upper: Scalar
    degree: int

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis, kernel = integrand.axis, integrand.kernel
        if not isinstance(axis, Interval) or kernel.exponent != 0 or not integrand.polynomial():
            return None
        if axis.lower is None or axis.upper is None:
            raise DivergenceError(f"the integral over {integrand.x} diverges at infinity")
        found = cls(integrand, axis.lower, axis.upper, integrand.degree(kernel))
        return found if found.is_affordable() else None

    def is_affordable(self) -> bool:
        if self._area is None:
            return self.degree <= _MAX_SYMBOLIC_EXPANSION
        return self.degree * self._area.digits() <= _MAX_EXPANDED_DIGITS

    def is_within(self, terms: int, degree: int) -> bool:
        """Whether, multiplied out, it has at most so many terms and this degree."""
        lowest = as_integer(self.integrand.kernel.powers.get(variable(self.integrand.x))) or 0
        return self.degree <= degree and self.degree - lowest < terms

    @property
    def named(self) -> Named | None:
        return None if self.degree else Named("Uniform", {"lower": self.lower, "upper": self.upper})

    @property
    def antiderivative(self) -> Antiderivative | None:
        return power_antiderivative(self.integrand)

    @cached_property
    def coefficients(self) -> list[tuple[int, Scalar]]:
        return sorted(self.integrand.expanded(self.integrand.kernel).items())

    def antiderivative_terms(self, at: Scalar) -> list[Scalar]:
        return [c * raised(at, k + 1) / (k + 1) for k, c in self.coefficients]

    @cached_property
    def _area(self) -> "_Area | None":
        factors = []
        for base, e in self.integrand.kernel.powers.items():
            if not isinstance(base, Poly) or base.generators != (self.integrand.x,):
                return None
            factors.append((base, as_integer(e) or 0))
        if isinstance(self.lower, fmpq) and isinstance(self.upper, fmpq):
            return _Area(tuple(factors), self.integrand.x, self.degree, self.lower, self.upper)
        return None

    @property
    def value(self) -> Kernel:
        if self._area is not None:  # a long one waits until its digits are wanted
            sparse = self.is_within(*_SPARSE_SIZE)
            return as_kernel(self._area.exact()) if sparse else power(self._area, 1)
        upper, lower = (add(self.antiderivative_terms(end)) for end in (self.upper, self.lower))
        return as_kernel(upper - lower)

    def steps(self) -> Iterator[Step]:
        if self.is_within(*_BOARD_SIZE):
            yield from self._written_out()
            return
        reason = unwritten_polynomial(self.integrand.x, self.degree)
        yield step(reason, self.integrand.posed(), show_value(self.value))

    def _written_out(self) -> Iterator[Step]:
        integrand = self.integrand
        x, lower, upper = integrand.x, show(self.lower), show(self.upper)
        if not self.degree:
            length = () if self.lower == 0 else (Sum((upper, Negative(lower))),)
            reason = "The integral of 1 is the length of the interval."
            yield step(reason, integrand.posed(), *length, show_value(self.value))
            return
        letter = show(variable(x))
        expanded = sum_of([_monomial(c, letter, k, 1) for k, c in self.coefficients])
        if list(integrand.kernel.powers.values()) != [1] and len(self.coefficients) > 1:
            yield step("Expand the product.", show(integrand.kernel), expanded)
        antiderivative = sum_of([_monomial(c, letter, k + 1, k + 1) for k, c in self.coefficients])
        bracket = Evaluated(antiderivative, x, lower, upper)
        several = len(self.coefficients) > 1
        yield step(
            ("Integrate each term" if several else "Integrate")
            + ": raise the power by one, and divide by the new power.",
            show_over(expanded, x, integrand.axis),
            bracket,
        )
        ends = [end for end in (self.upper, self.lower) if end != 0]
        written = [self._at(antiderivative, end) for end in ends]
        difference = self._difference([Group(w) if several and ends[1:] else w for w in written])
        reason = "Put in the limits, upper minus lower."
        reason += "" if ends[1:] else " Every term vanishes at 0."
        terms = [self.antiderivative_terms(end) for end in ends]
        fractions = [[t for t in row if isinstance(t, fmpq)] for row in terms]
        if fractions != terms:
            yield step(reason, bracket, difference, show_value(self.value))
        else:
            yield from self._arithmetic(step(reason, bracket, difference), written, fractions)

    def _arithmetic(
        self, limits: Step, written: list[Node], terms: list[list[fmpq]]
    ) -> Iterator[Step]:
        totals = [sum(row, fmpq()) for row in terms]
        signed = [-totals[0]] if self.upper == 0 else [totals[0], *(-t for t in totals[1:])]
        if len(terms[0]) == 1:
            (bracket, difference) = limits.equations[0].sides
            yield step(limits.reason, bracket, difference, *add_fractions(signed))
            return
        yield limits
        chains = (equation(w, *add_fractions(row)) for w, row in zip(written, terms, strict=True))
        each = "each bracket" if written[1:] else "the sum"
        yield Step((f"Work out {each}.",), tuple(chains))
        if written[1:]:
            yield step("Subtract.", *add_fractions(signed))
        elif self.upper == 0:
            yield step("Change the sign.", Negative(show(totals[0])), show(signed[0]))

    def _at(self, antiderivative: Node, end: Scalar) -> Node:
        if end == 1:  # powers of 1 are not worth writing
            return sum_of([show(term) for term in self.antiderivative_terms(end)])
        return put_in(antiderivative, {self.integrand.x: show(end)})

    def _difference(self, written: list[Node]) -> Node:
        if self.upper == 0:
            return Negative(written[0])
        return sum_of([written[0], *map(Negative, written[1:])])


def _monomial(c: Scalar, x: Node, k: int, under: int) -> Node:
    """c x^k / under, as it is first written down."""
    if isinstance(c, fmpq) and c < 0:
        return Negative(_monomial(-c, x, k, under))
    raised_x = x if k == 1 else Power(x, show(k))
    top = show(c) if k == 0 else raised_x if c == 1 else Product((show(c), raised_x))
    return top if under == 1 else Fraction(top, show(under))


class SparsePolynomial(PolynomialIntegral):
    """The same rule, tried before the beta kernel where it is the quicker. A whole beta integral
    is one beta function, however short."""

    def is_affordable(self) -> bool:
        x, kernel = variable(self.integrand.x), self.integrand.kernel
        whole_beta = self.lower == 0 and self.upper == 1 and kernel.powers.keys() <= {x, 1 - x}
        return self.is_within(*_SPARSE_SIZE) and not (whole_beta and self.degree)


@record
class _Area(Factor):
    """The integral of a product of powers of rational polynomials in one variable."""

    factors: tuple[tuple[Poly, int], ...]
    x: Symbol
    degree: int
    lower: fmpq
    upper: fmpq

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, for the floating-point check."""
        kernel = product(power(p, n) for p, n in self.factors)
        return (Term(kernel, Region({self.x: Interval(self.lower, self.upper)})),)

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.exact_once)

    def exact(self) -> Scalar:
        powers = ((univariate(p, *p.generators) or fmpq_poly()) ** n for p, n in self.factors)
        antiderivative = balanced(operator.mul, powers, fmpq_poly([1])).integral()
        return antiderivative(self.upper) - antiderivative(self.lower)

    def digits(self) -> float:
        heights = sum(min(digits_of(p) / 2, _height(p)) * n for p, n in self.factors)
        return heights + self.degree * (1 + digits_of(self.lower) + digits_of(self.upper))


def _height(p: Poly) -> float:
    """The digits of the largest coefficient over the common denominator, and of that."""
    dense = univariate(p, *p.generators) or fmpq_poly()
    return 0.3 * (dense.numer().height_bits() + dense.denom().bit_length()) + 1
