"""An integrand in the variables t ≥ 0 of its arms, where s = e^(−t) runs to 0 at the far end.

Powers of s are kept apart from everything else, so that a singularity at an end of the range is
only an exponential in t. Irrational constants are balls, so nodes last for one precision.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.integration.quadrature.functions import FUNCTIONS

Number: TypeAlias = Any
"""An `int` or `fmpq` where it is known exactly, else an `arb`."""

Rates: TypeAlias = tuple[Number, Number]
LEVEL: Rates = (0, 0)


class Product(NamedTuple):
    """coefficient × s₁^rate₁ s₂^rate₂ × Π base^power × exp(Σ exponent); powers are rational."""

    coefficient: Number
    rates: Rates = LEVEL
    powers: tuple[tuple[Base, Number], ...] = ()
    exponent: Terms = ()

    @property
    def is_monomial(self) -> bool:
        return not self.powers and not self.exponent


Terms: TypeAlias = tuple[Product, ...]


class Sum(NamedTuple):
    terms: Terms


class Time(NamedTuple):
    """The variable t of an axis."""

    axis: int


class Call(NamedTuple):
    """One of `FUNCTIONS`. Beside the argument of log Γ stands its logarithm."""

    name: str
    argument: Terms
    logarithm: Terms = ()


class Cdf(NamedTuple):
    """A monotone function of `argument`, from 0 to 1, whose derivative is ± `density`.

    `at(x, y)` is its value, where y is `complement`: 1 − x without cancellation, if it is needed.
    Near its end at 0 it is `leading` times `correction(ε)`, where ε is x if it rises, else 1/x.
    """

    at: Callable[[arb, arb], arb]
    argument: Terms
    complement: Terms
    density: Product
    leading: Product
    correction: Callable[[arb], arb]
    rises: bool = True


class Opaque(NamedTuple):
    """A function known only by its balls, which are NaN wherever it may not be analytic."""

    at: Callable[..., Any]
    arguments: tuple[Terms, ...]
    is_probability: bool = False


Base: TypeAlias = Sum | Time | Call | Cdf | Opaque

UNIT = Product(1)
_RATES = operator.attrgetter("rates")


def plain(number: Number) -> Number:
    """A whole `fmpq` as an `int`, which is far quicker to hash."""
    return int(number) if isinstance(number, fmpq) and number.q == 1 else number


def alone(base: Base, coefficient: Number = 1) -> Product:
    return Product(coefficient, LEVEL, ((base, 1),))


def scaled(terms: Terms, by: Number) -> Terms:
    return tuple(Product(c * by, *rest) for c, *rest in terms)  # type: ignore[arg-type]


def exponential(terms: Terms) -> Product:
    return Product(1, exponent=terms)


def times(products: Iterable[Product]) -> Product:
    coefficient, first, second = 1, 0, 0
    powers: list[tuple[Base, Number]] = []
    exponent: list[Product] = []
    for p in products:
        coefficient *= p.coefficient
        first, second = first + p.rates[0], second + p.rates[1]
        powers += p.powers
        exponent += p.exponent
    return Product(coefficient, (plain(first), plain(second)), tuple(powers), collected(exponent))


def collected(terms: Sequence[Product]) -> Terms:
    """A sum with its like monomials added, so that they cancel exactly."""
    if len(terms) < 2:
        return tuple(terms)
    like: dict[Rates, Number] = {}
    for p in terms:
        if p.is_monomial:
            like[p.rates] = like.get(p.rates, 0) + p.coefficient
    monomials = (Product(c, rates) for rates, c in like.items() if not arb(c).is_zero())
    return (*monomials, *(p for p in terms if not p.is_monomial))


def gathered(terms: Terms) -> Product:
    """A sum as a product, with its lowest powers of s taken outside."""
    if len(terms) < 2:
        return terms[0] if terms else Product(0)
    if len(terms) == 2 and (pair := _exponential_pair(*terms)):
        return pair
    first, second = min(p.rates[0] for p in terms), min(p.rates[1] for p in terms)
    if first or second:
        terms = tuple(
            Product(c, (plain(rates[0] - first), plain(rates[1] - second)), powers, exponent)
            for c, rates, powers, exponent in terms
        )
    return Product(1, (first, second), ((Sum(terms), 1),))


def _exponential_pair(a: Product, b: Product) -> Product | None:
    """a + b through 1 + eᵘ = exp(softplus u), which is nearly linear, or eᵘ − 1, which cancels."""
    if a.powers or b.powers or a.rates != b.rates or not (a.exponent or b.exponent):
        return None
    u = collected((*b.exponent, *scaled(a.exponent, -1)))
    if u and sign(min(u, key=_RATES)) > 0:  # eᵘ should vanish at the far end
        b, a, u = a, b, scaled(u, -1)
    if a.coefficient == -b.coefficient:
        return times((a, alone(Sum((alone(Call("expm1", u), -1),)))))
    ratio = arb(b.coefficient) / a.coefficient
    if not ratio > 0:
        return None
    call = Call("softplus", u if ratio == 1 else (*u, Product(ratio.log())))
    return times((a, exponential((alone(call),))))


def softplus_argument(p: Product) -> Terms | None:
    """u, if this is a rational multiple of softplus u."""
    match p:
        case Product(int() | fmpq(), (0, 0), ((Call("softplus", u), 1),), ()):
            return u
    return None


def raised(p: Product, e: Number) -> Product:
    """A rational power; unless it is whole, the product is taken to be non-negative."""
    if e == 1:
        return p
    if not isinstance(e, int):
        p = _in_positive_factors(p)
    c = p.coefficient
    exact = isinstance(e, int) and abs(e) < 8 and not isinstance(c, arb) and c != 0
    return Product(
        1 if c == 1 else fmpq(c) ** e if exact else arb(c) ** e,
        (plain(p.rates[0] * e), plain(p.rates[1] * e)),
        tuple((base, plain(k * e)) for base, k in p.powers),
        scaled(p.exponent, e),
    )


def logarithm(p: Product) -> Terms:
    p = _in_positive_factors(p)
    constant = [] if p.coefficient == 1 else [Product(arb(p.coefficient).log())]
    linear = [alone(Time(axis), -rate) for axis, rate in enumerate(p.rates) if rate]
    logs = [
        alone(Call("log", base.terms if isinstance(base, Sum) else (alone(base),)), k)
        for base, k in p.powers
    ]
    return (*constant, *linear, *logs, *p.exponent)


def _in_positive_factors(p: Product) -> Product:
    """A non-negative product in factors that are each non-negative."""
    if p.coefficient > 0:
        if len(p.powers) == 1 and p.powers[0][1] == 1:
            return p
        if all(_base_sign(base) == POSITIVE for base, _ in p.powers):
            return p
    return Product(1, p.rates, ((Sum((Product(p.coefficient, LEVEL, p.powers),)), 1),), p.exponent)


def cost(p: Product) -> int:
    """About how many multiplications it takes to evaluate."""
    inner = list(p.exponent)
    own = 2 + 4 * bool(p.exponent)
    for base, _ in p.powers:
        match base:
            case Sum(terms):
                inner += terms
            case Call(name, argument):
                inner += argument
                own += 40 if "erf" in name or "gamma" in name else 8
            case Cdf() | Opaque():
                own += 400
    return own + sum(map(cost, inner))


POSITIVE = 2
"""`sign` is ±2 for what is never zero, ±1 for what keeps one side of zero, and otherwise 0."""


def sign(p: Product) -> int:
    """The sign for all t ≥ 0, as far as the form shows it."""
    side, strict = int(p.coefficient > 0) - int(p.coefficient < 0), True
    for base, e in p.powers:
        found = _base_sign(base)
        strict = strict and abs(found) == POSITIVE
        if isinstance(e, int) and e % 2:
            side *= (found > 0) - (found < 0)
    return side * (POSITIVE if strict else 1)


def sum_sign(terms: Terms) -> int:
    signs = [sign(p) for p in terms]
    if not signs or min(signs) > 0 or max(signs) < 0:
        return max(signs, key=abs, default=0)
    if all(p.is_monomial for p in terms):  # the lowest power may outweigh all that oppose it
        lead = min(terms, key=_RATES)
        side = sign(lead)
        against = sum(p.coefficient for p in terms if sign(p) != side)
        lowest = all(p.rates[1] >= lead.rates[1] for p in terms)
        if lowest and (left := (lead.coefficient + against) * side) >= 0:
            return side if left > 0 else side // POSITIVE
    return 0


def _base_sign(base: Base) -> int:
    match base:
        case Sum(terms):
            return sum_sign(terms)
        case Time():
            return 1
        case Call(name, argument):
            return sum_sign(argument) if FUNCTIONS[name].keeps_sign else 0
        case Cdf():
            return POSITIVE if is_regular(base.density) else 1
    return int(base.is_probability)


def is_regular(p: Product) -> bool:
    """Whether the form shows a real and finite value for all t ≥ 0."""
    for base, e in p.powers:
        if not isinstance(e, int):
            defined = _base_sign(base) == POSITIVE
        else:
            defined = e > 0 or abs(_base_sign(base)) == POSITIVE
        if not (defined and _base_is_regular(base)):
            return False
    return all(map(is_regular, p.exponent))


def _base_is_regular(base: Base) -> bool:
    match base:
        case Sum(terms):
            return all(map(is_regular, terms))
        case Call(name, argument):
            domain = FUNCTIONS[name].domain
            inside = domain == "real" or (domain == "positive" and sum_sign(argument) == POSITIVE)
            return inside and all(map(is_regular, argument))
        case Cdf():
            return is_regular(base.density) and all(map(is_regular, base.argument))
    return isinstance(base, Time)
