"""Gamma or inverse-gamma kernels that are tied only through their ratios, as by λ₁ > cλ₂."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, base_symbols, gamma, power, product
from symbayes.algebra.regions import HALF_LINE, Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Prose
from symbayes.exact.polynomials import coefficients, split
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.integration.rule import fresh
from symbayes.integration.rules.multivariate.change_of_variables import JointChange
from symbayes.integration.rules.multivariate.polynomials import homogeneous_degree, polynomial_base
from symbayes.integration.rules.multivariate.simplices import (
    onto_simplex,
    positivity,
    share_names,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq(0)


@record
class GammaRatios(JointChange):
    """With rᵢxᵢ = t·uᵢ for shares uᵢ, and f of degree k,

    ∫ Π xᵢ^(aᵢ − 1) e^(−rᵢxᵢ) f(x) dx = Γ(Σ aᵢ + k) / Π rᵢ^aᵢ × ∫ Π uᵢ^(aᵢ − 1) f(u/r) du.

    More generally xᵢ to the power `direction` takes the place of xᵢ: −1 for variances, and −2 for
    standard deviations.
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
        region = term.region
        loose = [x for x, axis in region.axes.items() if axis == HALF_LINE and x not in keep]
        if len(loose) < 2:
            return None
        if not (tied := _tied(term, frozenset(loose))):
            return None
        rates, direction = {}, 0
        for x in filter(tied.__contains__, loose):
            powers = coefficients(split(term.kernel.exponent, frozenset({x}))[0], x)
            direction = direction or max(powers or [0])
            if not powers or powers.keys() != {direction} or symbols_of(powers[direction]) & tied:
                return None
            rates[x] = -powers[direction]
        if len(rates) < 2 or _has_own_mean(term, rates.values(), keep):
            return None
        powers_left = dict(term.kernel.split(tied)[0].powers)
        shapes = tuple((powers_left.pop(variable(x), _0) + 1) / direction for x in rates)
        others = Kernel(fmpq(1), powers_left)
        degree = homogeneous_degree(others, region.conditions, tied)
        if degree is None or any(symbols_of(shape) & tied for shape in shapes):
            return None
        cuts = [_in_powers(c, abs(direction)) for c in region.conditions if c.symbols & tied]
        if abs(direction) > 1 and (powers_left or None in cuts):
            return None
        whole = add(shapes) + degree / direction
        assumed = positivity((*rates.values(), whole), region)
        if assumed is None:
            return None
        return cls(term, rates, direction, shapes, others, whole, assumed)

    @cached_property
    def _letters(self) -> tuple[Symbol, ...]:
        """t, then the shares."""
        return fresh(self.term, "t", *share_names(len(self.rates)))

    @cached_property
    def before(self) -> Term:
        tied = frozenset(self.rates)
        conditions = tuple(c for c in self.term.region.conditions if c.symbols & tied)
        axes = dict.fromkeys(self.rates, HALF_LINE)
        return Term(self.term.kernel.split(tied)[0], Region(axes, conditions))

    @property
    def outside(self) -> Term:
        tied = frozenset(self.rates)
        return Term(self.term.kernel.split(tied)[1], self.term.region.without(tied))

    def changed(self) -> Iterator[Term | None]:
        us, rates, q = self._letters[1:], self.rates.values(), abs(self.direction)
        images = {
            x: (variable(u) / rate) ** (self.direction // q)
            for (x, rate), u in zip(self.rates.items(), us, strict=True)
        }
        scale = product((gamma(self.whole_shape), *map(power, rates, (-a for a in self.shapes))))
        cuts = tuple(filter(None, (_in_powers(c, q) for c in self.before.region.conditions)))
        others = Term(self.others / q ** len(us), Region(conditions=cuts))
        alphas = dict(zip(us, self.shapes, strict=True))
        yield onto_simplex(others, images, scale, alphas, opened=len(us) == 2)

    @property
    def reason(self) -> Prose:
        t, u = map(variable, self._letters[:2])
        parts = [rate * variable(x) ** self.direction for x, rate in self.rates.items()]
        kind = "a beta kernel" if len(parts) == 2 else "a Dirichlet kernel"
        return (
            *("Only ratios tie the variables together. Change to the total ", show(t), " = "),
            *(quoted(add(parts)), " and the share of each in it, such as ", show(u), " = "),
            *(quoted(parts[0] / t), f". The total integrates to a gamma function, leaving {kind}."),
        )


def _tied(term: Term, loose: frozenset[Symbol]) -> frozenset[Symbol]:
    """The variables that a condition joins, or a factor that cannot be multiplied out."""
    links = [c.symbols & loose for c in term.region.conditions]
    links += [
        power(base, 1).symbols & loose
        for base, e in term.kernel.powers.items()
        if len(base_symbols(base) & loose) > 1 and polynomial_base(base, e, loose) is None
    ]
    return frozenset[Symbol]().union(*(link for link in links if len(link) > 1))


def _has_own_mean(term: Term, rates: Iterable[Scalar], keep: frozenset[Symbol]) -> bool:
    """Whether a rate holds a normal mean that no other does. That goes first, or the beta tail
    that is left would tie all the means together."""
    region, counts = term.region, Counter(y for rate in rates for y in symbols_of(rate))
    elsewhere = Kernel(fmpq(1), term.kernel.powers).symbols
    tied = keep.union(elsewhere, *(c.symbols for c in region.conditions))
    return any(
        region.axes.get(y) == Interval() and max(coefficients(term.kernel.exponent, y) or [0]) == 2
        for y, count in counts.items()
        if count == 1 and y not in tied
    )


def _in_powers(condition: Condition, q: int) -> Condition | None:
    """ax > by as a^q x > b^q y, where x and y then stand for their powers q."""
    s = condition.scalar
    if q == 1:
        return condition
    if not (isinstance(s, Poly) and s.slopes and len(s.slopes) == len(s.terms) == 2):
        return None
    raised = add(variable(x) * a * abs(a) ** (q - 1) for x, a in s.slopes.items())
    return Condition(raised, condition.relation)
