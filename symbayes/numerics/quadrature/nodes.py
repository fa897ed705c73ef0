"""An integrand on a half range, in t ≥ 0 on each axis, where s = e^(−t) runs to 0 at the end.

Powers of s are kept apart from everything else, so that a singularity at an end of the range is
only an exponential in t. Irrational constants are balls, so nodes last for one precision.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from flint import acb, arb, fmpq

from symbayes.numerics.quadrature.functions import EXPM1, LOG, SOFTPLUS, AnalyticFunction
from symbayes.numerics.quadrature.location_scale import LocationScale

if TYPE_CHECKING:
    from symbayes.exact.scalars import Symbol
    from symbayes.numerics.range_map import HalfRange

Rational: TypeAlias = int | fmpq
Number: TypeAlias = Rational | arb
"""A rational where it is known exactly, and else a ball."""

Rates: TypeAlias = tuple[Rational, Rational]
NO_RATES: Rates = (0, 0)


class ProductNode(NamedTuple):
    """coefficient × s₁^rate₁ s₂^rate₂ × Π base^power × exp(Σ exponent); powers are rational."""

    coefficient: Number
    rates: Rates = NO_RATES
    powers: tuple[tuple[Base, Rational], ...] = ()
    exponent: Terms = ()

    @property
    def is_monomial(self) -> bool:
        return not self.powers and not self.exponent


Terms: TypeAlias = tuple[ProductNode, ...]


class SumNode(NamedTuple):
    terms: Terms


class LogCoordinate(NamedTuple):
    """The coordinate of an axis."""

    axis: int


class CallNode(NamedTuple):
    """A function of a sum. Beside the argument of log Γ stands its logarithm."""

    function: AnalyticFunction
    argument: Terms
    logarithm: Terms = ()


class CdfNode(NamedTuple):
    """A monotone function of `argument`, from 0 to 1, whose derivative is ± `density`.

    `at(x, y)` is its value, where y is `complement`: 1 − x without cancellation, if it is needed.
    Near its end at 0 it is `leading` times `correction(ε)`, where ε is x if it rises, else 1/x.
    """

    at: Callable[[arb, arb], arb]
    argument: Terms
    complement: Terms
    density: ProductNode
    leading: ProductNode
    correction: Callable[[arb], arb]
    rises: bool = True


class LocationScaleNode(NamedTuple):
    """Π ((location − yᵢ)² + scale²) over a table, for a positive scale."""

    table: LocationScale
    location: Terms
    scale: Terms


class OpaqueNode(NamedTuple):
    """A function known only by its balls, which are NaN wherever it may not be analytic.

    On the real line it is at most its `ceiling` in size. One that `is_regular` is real and finite
    wherever its arguments are.
    """

    at: Callable[..., arb | acb]
    arguments: tuple[Terms, ...]
    is_nonnegative: bool = False
    ceiling: ProductNode | None = None
    is_regular: bool = False

    def real(self, *values: arb) -> arb:
        return self.at(*values).real


Base: TypeAlias = SumNode | LogCoordinate | CallNode | CdfNode | LocationScaleNode | OpaqueNode


class HalfRangeIntegrand(NamedTuple):
    """An integrand over t ≥ 0 on each axis; or, with a `root` q, over 0 ≤ u ≤ 1 where s = u^q.

    `halves` says what each variable is, in the order of the axes.
    """

    f: ProductNode
    root: int
    is_regular: bool
    halves: dict[Symbol, HalfRange]


EMPTY_PRODUCT = ProductNode(1)
_EXACT_POWER = 8  # a higher power of a coefficient is a ball, as its digits grow with the data
_LARGE_POWER = 32  # of a sum, whose bound on a strip then needs its growth to cancel
_RATES = operator.attrgetter("rates")


def plain(number: Rational) -> Rational:
    """A whole `fmpq` as an `int`, which is far quicker to hash."""
    return int(number.p) if type(number) is fmpq and number.q == 1 else number


def alone(base: Base, coefficient: Number = 1) -> ProductNode:
    return ProductNode(coefficient, NO_RATES, ((base, 1),))


def scaled(terms: Terms, by: Number) -> Terms:
    return tuple([ProductNode(c * by, rates, powers, u) for c, rates, powers, u in terms])


def exponential(terms: Terms) -> ProductNode:
    return ProductNode(1, exponent=terms)


def times(products: Iterable[ProductNode]) -> ProductNode:
    coefficient: Number = 1
    first, second = NO_RATES
    powers: list[tuple[Base, Rational]] = []
    exponent: list[ProductNode] = []
    for c, rates, own, terms in products:
        coefficient *= c
        if rates is not NO_RATES:
            first, second = first + rates[0], second + rates[1]
        powers += own
        exponent += terms
    return ProductNode(
        coefficient, (plain(first), plain(second)), tuple(powers), collected(exponent)
    )


def collected(terms: Sequence[ProductNode]) -> Terms:
    """A sum with its like monomials added, so that they cancel exactly."""
    if len(terms) < 2:
        return tuple(terms)
    like: dict[Rates, Number] = {}
    for p in terms:
        if p.is_monomial:
            like[p.rates] = like.get(p.rates, 0) + p.coefficient
    monomials = (ProductNode(c, rates) for rates, c in like.items() if not arb(c).is_zero())
    return (*monomials, *(p for p in terms if not p.is_monomial))


def gathered(terms: Terms, *, poles: bool = True) -> ProductNode:
    """A sum as a product, with its lowest powers of s outside; negative ones only with `poles`,
    or if every term has them."""
    if len(terms) < 2:
        return terms[0] if terms else ProductNode(0)
    if len(terms) == 2 and (pair := _exponential_pair(*terms)):
        return pair
    first, second = map(min, zip(*map(_RATES, terms), strict=True))
    # Outside, a large power would be parted from the exponential that it cancels against.
    tamed = any(p.exponent and min(p.rates) < -_LARGE_POWER for p in terms)
    if tamed or not poles:
        first, second = (
            rate if all(p.rates[axis] == rate for p in terms) else max(rate, 0)
            for axis, rate in enumerate((first, second))
        )
    if first or second:
        terms = tuple(
            ProductNode(c, (plain(rates[0] - first), plain(rates[1] - second)), powers, exponent)
            for c, rates, powers, exponent in terms
        )
    return ProductNode(1, (first, second), ((SumNode(terms), 1),))


def _exponential_pair(a: ProductNode, b: ProductNode) -> ProductNode | None:
    """a + b through 1 + eᵘ = exp(softplus u), which is nearly linear, or eᵘ − 1, which cancels."""
    if a.powers or b.powers or a.rates != b.rates or not (a.exponent or b.exponent):
        return None
    u = collected((*b.exponent, *scaled(a.exponent, -1)))
    if u and sign(min(u, key=_RATES)) > 0:  # eᵘ should vanish at the far end
        b, a, u = a, b, scaled(u, -1)
    if a.coefficient == -b.coefficient:
        return times((a, alone(SumNode((alone(CallNode(EXPM1, u), -1),)))))
    ratio = arb(b.coefficient) / a.coefficient
    if not ratio > 0:
        return None
    call = CallNode(SOFTPLUS, u if ratio == 1 else (*u, ProductNode(ratio.log())))
    return times((a, exponential((alone(call),))))


def as_multiple(p: ProductNode, function: AnalyticFunction) -> tuple[Rational, Terms] | None:
    """k and u, if this is k·function(u) for a rational k."""
    match p:
        case ProductNode(int() | fmpq() as k, (0, 0), ((CallNode(f, u), 1),), ()) if f is function:
            return k, u
    return None


def raised(p: ProductNode, e: Rational) -> ProductNode:
    """A rational power; unless it is whole, the product is taken to be non-negative."""
    if e in (0, 1):
        return p if e else EMPTY_PRODUCT
    if not isinstance(e, int):
        p = _in_positive_factors(p)
    c = p.coefficient
    if isinstance(e, int) and abs(e) < _EXACT_POWER and not isinstance(c, arb) and c != 0:
        c = 1 if c == 1 else fmpq(c) ** e
    else:
        c = 1 if c == 1 else arb(c) ** e
    return ProductNode(
        c,
        (plain(p.rates[0] * e), plain(p.rates[1] * e)),
        tuple([(base, plain(k * e)) for base, k in p.powers]),
        p.exponent and scaled(p.exponent, e),
    )


def logarithm(p: ProductNode) -> Terms:
    p = _in_positive_factors(p)
    constant = [] if p.coefficient == 1 else [ProductNode(arb(p.coefficient).log())]
    linear = [alone(LogCoordinate(axis), -rate) for axis, rate in enumerate(p.rates) if rate]
    logs = [
        alone(CallNode(LOG, base.terms if isinstance(base, SumNode) else (alone(base),)), k)
        for base, k in p.powers
    ]
    return (*constant, *linear, *logs, *p.exponent)


def _in_positive_factors(p: ProductNode) -> ProductNode:
    """A non-negative product in factors that are each non-negative."""
    if p.coefficient > 0:
        if len(p.powers) == 1 and p.powers[0][1] == 1:
            return p
        if all(_base_sign(base) == STRICT for base, _ in p.powers):
            return p
    return ProductNode(
        1, p.rates, ((SumNode((ProductNode(p.coefficient, NO_RATES, p.powers),)), 1),), p.exponent
    )


def with_ratios(p: ProductNode) -> ProductNode:
    """(a + bs)ⁿ / (c + ds)ⁿ as (b/d + k/(c + ds))ⁿ with k > 0, so that nothing large cancels."""
    lines = []
    for i, (base, e) in enumerate(p.powers):
        if isinstance(base, SumNode) and len(base.terms) == 2 and not -2 <= e <= 2:
            level, slope = sorted(base.terms, key=_RATES)
            a, b = level.coefficient, slope.coefficient
            straight = level.rates == NO_RATES and level.is_monomial and slope.is_monomial
            if straight and a > 0 and a + b > 0:
                lines.append((e, i, a, b, slope.rates))
    lines.sort()
    powers = list(p.powers)
    for pair in zip(lines, reversed(lines), strict=True):
        (e, i, a, b, rates), (f, j, c, d, others) = pair
        if not (e < 0 < f and rates == others and b * d > 0):
            break
        if (a * d - b * c) * d < 0:
            (f, j, c, d, _), (e, i, a, b, _) = pair
        n, limit = e if e * e < f * f else -f, b / (fmpq(d) if isinstance(d, int) else d)
        above, below = powers[i][0], powers[j][0]
        powers[i], powers[j] = (above, plain(e - n)), (below, plain(f + n))
        powers.append(
            (SumNode((ProductNode(limit), ProductNode(a - limit * c, NO_RATES, ((below, -1),)))), n)
        )
    return ProductNode(
        p.coefficient, p.rates, tuple(item for item in powers if item[1]), p.exponent
    )


def walk(p: ProductNode) -> Iterator[ProductNode]:
    """A product, and every product inside it."""
    waiting = [p]
    while waiting:
        yield (p := waiting.pop())
        waiting += p.exponent
        for base, _ in p.powers:
            if isinstance(base, SumNode):
                waiting += base.terms
            elif isinstance(base, CallNode):
                waiting += base.argument
            elif isinstance(base, CdfNode):
                waiting += *base.argument, *base.complement, base.density
            elif isinstance(base, LocationScaleNode):
                waiting += *base.location, *base.scale
            elif isinstance(base, OpaqueNode):
                waiting += (q for terms in base.arguments for q in terms)


def at_end(p: ProductNode, axis: int) -> ProductNode:
    """The product with the terms of its sums left out that vanish at the far end of an axis."""

    def kept(terms: Terms) -> Terms:
        return tuple(at_end(q, axis) for q in terms if q.rates[axis] <= 0)

    def left(base: Base) -> Base:
        if isinstance(base, LocationScaleNode):
            return base._replace(scale=kept(base.scale))
        return SumNode(kept(base.terms)) if isinstance(base, SumNode) else base

    return p._replace(powers=tuple((left(base), e) for base, e in p.powers))


def without_zeros(p: ProductNode) -> tuple[ProductNode, ProductNode]:
    """A product as the factors whose logarithm may be taken, and those that may change sign."""
    signed = [
        (b, e) for b, e in p.powers if isinstance(e, int) and e > 0 and abs(_base_sign(b)) != STRICT
    ]
    others = tuple(item for item in p.powers if not any(item[0] is b for b, _ in signed))
    return (p._replace(powers=others) if signed else p), ProductNode(1, powers=tuple(signed))


def separated(p: ProductNode, axis: int) -> tuple[ProductNode, ProductNode]:
    """The factors that vary along this axis alone, and the rest."""
    other = 1 - axis

    def is_own(factor: ProductNode) -> bool:
        return not any(
            q.rates[other]
            or any(isinstance(b, LogCoordinate) and b.axis == other for b, _ in q.powers)
            for q in walk(factor)
        )

    p = times((p._replace(powers=()), *(_over_limit(base, e, other) for base, e in p.powers)))
    first, second = p.rates
    factors = [ProductNode(p.coefficient, (first, 0)), ProductNode(1, (0, second))]
    factors += (ProductNode(1, powers=(item,)) for item in p.powers)
    factors += (exponential((q,)) for q in p.exponent)
    return times(filter(is_own, factors)), times(filterfalse(is_own, factors))


def _over_limit(base: Base, e: Rational, axis: int) -> ProductNode:
    """(b + s)ⁿ as bⁿ (1 + s/b)ⁿ, where only b is left at the far end of an axis. A large power of b
    can then cancel against the other factors in b."""
    terms = base.terms if isinstance(base, SumNode) else ()
    left = tuple(q for q in terms if not q.rates[axis])
    falling = [q for q in terms if q.rates[axis] > 0]
    polynomial = all(q.is_monomial for q in terms) and len(left) + len(falling) == len(terms)
    large = not -_LARGE_POWER <= e <= _LARGE_POWER
    if not (large and polynomial and falling and sum_sign(left) == STRICT):
        return ProductNode(1, powers=((base, e),))
    limit = gathered(left)
    rest = SumNode((EMPTY_PRODUCT, *(times((q, raised(limit, -1))) for q in falling)))
    return times((raised(limit, e), ProductNode(1, powers=((rest, e),))))


BOX_COST, TAIL_COST = 10, 50
"""The work of a bound on a box and of one on a tail, in evaluations at a real point."""


def cost(p: ProductNode) -> int:
    """About how many multiplications it takes to evaluate."""
    total = 0
    for q in walk(p):
        total += 6 if q.exponent else 2
        for base, _ in q.powers:
            if isinstance(base, LocationScaleNode):
                total += 2 * len(base.table.data)
            elif not isinstance(base, SumNode | LogCoordinate):
                total += base.function.cost if isinstance(base, CallNode) else 400
    return total


STRICT = 2
"""`sign` is ±2 for what is never zero, ±1 for what keeps one side of zero, and otherwise 0."""


def sign(p: ProductNode) -> int:
    """The sign for all t ≥ 0, as far as the form shows it."""
    side, strict = 1 if p.coefficient > 0 else -1 if p.coefficient < 0 else 0, True
    for base, e in p.powers:
        found = _base_sign(base)
        strict = strict and abs(found) == STRICT
        if isinstance(e, int) and e % 2:
            side *= (found > 0) - (found < 0)
    return side * (STRICT if strict else 1)


def sum_sign(terms: Terms) -> int:
    signs = [*map(sign, terms)]
    if not signs or min(signs) > 0 or max(signs) < 0:
        return max(signs, key=abs, default=0)
    if all(p.is_monomial for p in terms):  # the lowest power may outweigh all that oppose it
        lead = min(terms, key=_RATES)
        side = sign(lead)
        against = sum(p.coefficient for p in terms if sign(p) != side)
        lowest = all(p.rates[1] >= lead.rates[1] for p in terms)
        if lowest and (left := (lead.coefficient + against) * side) >= 0:
            return side if left > 0 else side // STRICT
    return 0


def _base_sign(base: Base) -> int:
    match base:
        case SumNode(terms):
            return sum_sign(terms)
        case LogCoordinate():
            return 1
        case CallNode(function, argument):
            return sum_sign(argument) if function.keeps_sign else 0
        case LocationScaleNode():
            return STRICT if sum_sign(base.scale) == STRICT else 1
        case CdfNode():
            return STRICT if is_regular(base.density) else 1
    return int(base.is_nonnegative)


def is_regular(p: ProductNode) -> bool:
    """Whether the form shows a real and finite value for all t ≥ 0."""
    for base, e in p.powers:
        if not isinstance(e, int):
            defined = _base_sign(base) == STRICT
        else:
            defined = e > 0 or abs(_base_sign(base)) == STRICT
        if not (defined and _base_is_regular(base)):
            return False
    return all(map(is_regular, p.exponent))


def _base_is_regular(base: Base) -> bool:
    match base:
        case SumNode(terms):
            return all(map(is_regular, terms))
        case CallNode(function, argument):
            domain = function.domain
            inside = domain == "real" or (domain == "positive" and sum_sign(argument) == STRICT)
            return inside and all(map(is_regular, argument))
        case LocationScaleNode(_, location, scale):
            return all(map(is_regular, location + scale))
        case CdfNode():
            return is_regular(base.density) and all(map(is_regular, base.argument))
        case OpaqueNode(_, arguments, is_regular=True):
            return all(is_regular(p) for terms in arguments for p in terms)
    return isinstance(base, LogCoordinate)
