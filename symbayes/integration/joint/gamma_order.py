"""Gamma or inverse-gamma kernels that are tied only through their ratios, as by λ₁ > cλ₂."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, gamma, power, product
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.exact.lazy import cached_property
from symbayes.exact.polynomials import coefficients, split
from symbayes.exact.records import record
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.integration.joint.monomials import polynomial_base
from symbayes.integration.joint.shares import (
    fresh,
    kernel_degree,
    monomial,
    positivity,
    share_names,
    simplex,
    without_last,
)
from symbayes.integration.rule import JointRule
from symbayes.steps.display import show
from symbayes.steps.posing import show_integral
from symbayes.steps.tree import Step, step

_0 = fmpq(0)
_POSITIVE = Interval(_0, None)


@record
class GammaRatios(JointRule):
    """With rᵢxᵢ = t·uᵢ for shares uᵢ, and f of degree k,

    ∫ Π xᵢ^(aᵢ − 1) e^(−rᵢxᵢ) f(x) dx = Γ(Σ aᵢ + k) / Π rᵢ^aᵢ × ∫ Π uᵢ^(aᵢ − 1) f(u/r) du.

    For inverse-gamma kernels `direction` is −1, and 1/xᵢ takes the place of xᵢ.
    """

    term: Term
    rates: dict[Symbol, Scalar]
    direction: int
    shapes: tuple[Scalar, ...]
    others: Kernel
    whole_shape: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        return cls._match(term, keep, 1) or cls._match(term, keep, -1)

    @classmethod
    def _match(cls, term: Term, keep: frozenset[Symbol], direction: int) -> Self | None:
        region = term.region
        loose = [x for x, axis in region.axes.items() if axis == _POSITIVE and x not in keep]
        if len(loose) < 2:
            return None
        tied = _tied(term, frozenset(loose))
        rates = {}
        for x in filter(tied.__contains__, loose):
            powers = coefficients(split(term.kernel.exponent, frozenset({x}))[0], x)
            if not powers or powers.keys() != {direction} or symbols_of(powers[direction]) & tied:
                return None
            rates[x] = -powers[direction]
        if len(rates) < 2 or any(_has_own_mean(term, x, rates[x], keep) for x in rates):
            return None
        powers_left = dict(term.kernel.split(tied)[0].powers)
        shapes = tuple((powers_left.pop(variable(x), _0) + 1) * direction for x in rates)
        others = Kernel(fmpq(1), powers_left)
        degree = kernel_degree(others, region.conditions, tied)
        if degree is None or any(symbols_of(shape) & tied for shape in shapes):
            return None
        whole = add(shapes) + degree * direction
        assumed = positivity((*rates.values(), whole), region)
        if assumed is None:
            return None
        return cls(term, rates, direction, shapes, others, whole, assumed)

    @cached_property
    def _letters(self) -> tuple[Symbol, ...]:
        """t, then the shares."""
        return fresh(self.term, "t", *share_names(len(self.rates)))

    @cached_property
    def _inside(self) -> Term:
        """The integral over the tied variables alone."""
        tied = frozenset(self.rates)
        conditions = tuple(c for c in self.term.region.conditions if c.symbols & tied)
        axes = dict.fromkeys(self.rates, _POSITIVE)
        return Term(self.term.kernel.split(tied)[0], Region(axes, conditions))

    @cached_property
    def _reduced(self) -> tuple[Term, ...]:
        us, rates = self._letters[1:], self.rates.values()
        values = {
            x: (variable(u) / rate) ** self.direction
            for (x, rate), u in zip(self.rates.items(), us, strict=True)
        }
        scale = product((gamma(self.whole_shape), *map(power, rates, (-a for a in self.shapes))))
        others = Term(self.others, Region(conditions=self._inside.region.conditions)).subs(values)
        term = others and Term(scale * monomial(us, self.shapes), simplex(us)) * others
        term = without_last(term, us, us[1]) if term and len(us) == 2 else term
        return () if term is None else (term,)

    @property
    def remainder(self) -> tuple[Term, ...]:
        tied = frozenset(self.rates)
        outside = Term(self.term.kernel.split(tied)[1], self.term.region.without(tied))
        return tuple(term * outside for term in self._reduced)

    def steps(self) -> Iterator[Step]:
        t, u = map(variable, self._letters[:2])
        parts = [rate * variable(x) ** self.direction for x, rate in self.rates.items()]
        kind = "a beta kernel" if len(parts) == 2 else "a Dirichlet kernel"
        reason = (
            *("Only ratios tie the variables together. Change to the total ", show(t), " = "),
            *(show(add(parts)), " and the share of each in it, such as ", show(u), " = "),
            *(show(parts[0] / t), f". The total integrates to a gamma function, leaving {kind}."),
        )
        yield step(reason, show_integral([self._inside]), show_integral(self._reduced))


def _tied(term: Term, loose: frozenset[Symbol]) -> frozenset[Symbol]:
    """The variables that a condition joins, or a factor that cannot be multiplied out."""
    links = [c.symbols & loose for c in term.region.conditions]
    links += (
        power(base, 1).symbols & loose
        for base, e in term.kernel.powers.items()
        if polynomial_base(base, e, loose) is None
    )
    return frozenset[Symbol]().union(*(link for link in links if len(link) > 1))


def _has_own_mean(term: Term, x: Symbol, rate: Scalar, keep: frozenset[Symbol]) -> bool:
    """Whether the rate holds a normal mean that only x governs. That goes first, since it leaves
    a gamma kernel with a simpler rate."""
    region, kernel = term.region, term.kernel
    tied = keep.union(
        Kernel(fmpq(1), kernel.powers).symbols, *(c.symbols for c in region.conditions)
    )
    elsewhere = symbols_of(split(kernel.exponent, frozenset({x}))[1])
    return any(
        region.axes.get(y) == Interval() and max(coefficients(rate, y) or [0]) == 2
        for y in symbols_of(rate) - tied - elsewhere
    )
