"""Upper bounds for an integrand on a complex box, which also prove it analytic there.

Plain ball arithmetic overestimates log |f| by n·r on a box of radius r with n observations, which
is useless at a sharp peak. The mean value form, log f(centre) + (log f)′(box)·r, is out by n·r².
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from flint import acb, arb, fmpq

from symbayes.exact.complex_boxes import NAN, disc, exp, reciprocal, square
from symbayes.numerics.quadrature.functions import LOG
from symbayes.numerics.quadrature.nodes import (
    NO_RATES,
    STRICT,
    Base,
    CallNode,
    CdfNode,
    LocationScaleNode,
    LogCoordinate,
    Number,
    ProductNode,
    Rates,
    Rational,
    SumNode,
    Terms,
    raised,
    sign,
)
from symbayes.numerics.quadrature.posynomials import is_posynomial, log_sum
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

Jet = tuple[acb, acb, acb]
"""A value, and its derivatives along the two axes."""

Powers = tuple[tuple[Base, Rational], ...]

Samples = tuple[Sequence[arb], Sequence[arb]]
"""Steps h that stay inside a box, and upper bounds for log |f| on the grid centre + {−h, 0, h}."""

_0, _1 = acb(0), acb(1)
_UNDEFINED = NAN, NAN, NAN
_HIGH_POWER = 64  # of a sum, from which a bound needs its growth to cancel, whatever its signs
_SHARED_MONOMIALS = 16


class _Logarithm(NamedTuple):
    """Bounds for log |p| in two parts: one with its `slopes`, and one for the `rough` factors."""

    plain: arb
    slopes: tuple[acb, acb]
    apart: arb
    rough: list[tuple[Base, Rational]]


class ComplexBox:
    """A real centre on each axis, and a box of offsets from it that is symmetric about zero.

    The coordinates are the t, or with a `root` q the u for which s = u^q.
    """

    _last: tuple[ProductNode | None, _Logarithm | None] = None, None
    _beside_cdf = False

    def __init__(self, centre: Sequence[arb], offsets: Sequence[acb] = (), root: int = 0) -> None:
        self.centre, self.offsets, self.root = centre, offsets, root
        self.coordinates = [d + c for c, d in zip(centre, offsets or (_0, _0), strict=False)]
        self._monomials: dict[Rates, Jet] = {NO_RATES: (_1, _0, _0)}

    @cached_property
    def _cdfs(self) -> dict[int, acb]:
        return {}

    def copy(self) -> "ComplexBox":
        """The same box for another integrand, with which it shares its few commonest monomials."""
        many = len(self._monomials) > _SHARED_MONOMIALS
        return replaced(self, _monomials=dict(self._monomials)) if many else replaced(self)

    @cached_property
    def _middle(self) -> "ComplexBox":
        return ComplexBox(self.centre, root=self.root)

    def log_bound(self, p: ProductNode, samples: Samples | None = None) -> arb:
        """An exact upper bound for log |p|, or NaN."""
        if (found := self._logarithm(p)) is None:
            return arb.nan()
        plain, slopes, apart, rough = found
        if self.offsets:
            halves, logs = samples or ([], [self._middle.log_bound(p)])
            if rough:
                halves, logs = [], [logs[len(logs) // 2]]
            rise = arb()
            for axis, (slope, offset) in enumerate(zip(slopes, self.offsets, strict=False)):
                steep, reach = slope.real, offset.real.abs_upper()
                if halves:  # start from the nearest sample; or from the higher end, if there is one
                    reach -= halves[axis]
                    reach = reach.max(halves[axis] / 2) if steep.contains(0) else reach
                rise += steep.abs_upper() * reach + (slope.imag * offset.imag).abs_upper()
            for base, e in rough:
                rise -= abs(self._middle._base(base)[0]).log() * e
            plain = _least(plain, reduce(arb.max, logs) + rise)
        return (plain + apart).upper()

    def slope_spread(self, p: ProductNode, axis: int) -> arb:
        """How far the slope of log p along an axis may be from one number; NaN if p may vanish."""
        found = self._logarithm(p)
        if found is None or found.rough:
            return arb.nan()
        slope = found.slopes[axis]
        return (slope - slope.mid()).abs_upper()

    def _logarithm(self, p: ProductNode) -> _Logarithm | None:
        if self._last[0] is not p:
            self._last = p, self._new_logarithm(p)
        return self._last[1]

    def _new_logarithm(self, p: ProductNode) -> _Logarithm | None:
        value = first = second = _0
        for q in p.exponent:
            v, d1, d2 = self._product(q)
            value, first, second = value + self._ceiling(q, v), first + d1, second + d2
        rates, powers = p.rates, p.powers
        if self.root:
            powers += tuple(
                (LogCoordinate(i), int(r * self.root)) for i, r in enumerate(rates) if r
            )
        elif self._repays_posynomials(p) and (found := self._posynomials(p)):
            (v, d1, d2), powers = found
            value, first, second = value + v, first + d1, second + d2
        else:
            value -= self._decay(rates)
            first, second = first - rates[0], second - rates[1]
        plain = (value.real + abs(arb(p.coefficient)).log()).upper()
        apart = arb()
        rough: list[tuple[Base, Rational]] = []  # factors that may vanish, and so have no slope
        for base, e in powers:
            if isinstance(base, LocationScaleNode):
                value, d1, d2 = self._location_scale(base)
                plain, first, second = plain + value.real * e, first + d1 * e, second + d2 * e
                continue
            value, d1, d2 = self._base(base)
            inverse = reciprocal(value)
            analytic = (e > 0 or inverse.is_finite()) if isinstance(e, int) else value.real > 0
            if not (analytic and value.is_finite()):
                return None
            size = _log_modulus(value, e)
            if inverse.is_finite() and d1.is_finite():
                inverse *= e
                plain, first, second = plain + size, first + d1 * inverse, second + d2 * inverse
                continue
            if isinstance(base, SumNode) and e > 0 and not all(q.is_monomial for q in base.terms):
                parts = sum((self.log_bound(q).exp().upper() for q in base.terms), arb())
                size = _least(size, parts.log() * e)
            apart += size
            rough.append((base, e))
        return _Logarithm(plain, (first, second), apart, rough) if plain.is_finite() else None

    def _ceiling(self, q: ProductNode, value: acb) -> arb:
        """An upper bound for the real part of a term. The ball of one such as −eᵘ may be so wide
        that its rounding hides how far below 0 it stays, which a bound for 1/|q| shows."""
        top = value.real.upper()
        if not (top >= 0 and self._is_real and sign(q) == -STRICT):
            return top
        inverse = self._new_logarithm(raised(q, -1))
        return top if inverse is None else -(-inverse.plain - inverse.apart).exp().lower()

    @cached_property
    def _is_real(self) -> bool:
        return not self.root and all(offset.imag.is_zero() for offset in self.offsets)

    def value(self, p: ProductNode) -> acb:
        """An enclosure of p: plainly, or by the mean value form if that is the narrower."""
        plain, *slopes = self._product(p)
        steps = (slope * offset for slope, offset in zip(slopes, self.offsets, strict=False))
        near = sum(steps, self._middle._product(p)[0])
        if not (plain.is_finite() and near.is_finite()):
            return plain
        return acb(plain.real.intersection(near.real), plain.imag.intersection(near.imag))

    def _repays_posynomials(self, p: ProductNode) -> bool:
        """On a line, only beside a cdf, whose every value is costly, and in that cdf's density."""
        if len(self.offsets) != 1:
            return bool(self.offsets)
        if not any(e > _HIGH_POWER for _, e in p.powers):
            return False
        return self._beside_cdf or any(isinstance(base, CdfNode) for base, _ in p.powers)

    def _posynomials(self, p: ProductNode) -> tuple[Jet, Powers] | None:
        """The logarithm of a product's monomial times its sums of positive monomials, and the other
        powers. Their growth is added up before it meets the box, so that it cancels exactly."""
        if self.root:
            return None
        value, first, second = _0, _0, _0
        centre, offsets = [*self.centre, arb()][:2], [*self.offsets, _0][:2]
        rates: list[Number] = [*p.rates]
        others = []
        for base, e in p.powers:
            terms = base.terms if isinstance(base, SumNode) else ()
            plain = is_posynomial(terms, signed=e > _HIGH_POWER)
            if plain and (found := log_sum(terms, centre, offsets)):
                rates = [rate + m * e for rate, m in zip(rates, found.rates, strict=True)]
                value += found.value * e
                first, second = first + found.slopes[0] * e, second + found.slopes[1] * e
            else:
                others.append((base, e))
        if len(others) == len(p.powers):
            return None
        for t, d, own, rate in zip(centre, offsets, p.rates, rates, strict=True):
            value -= t * own + d * rate
        return (value, first - rates[0], second - rates[1]), tuple(others)

    def _total(self, terms: Terms) -> Jet:
        value = first = second = _0
        for p in terms:
            c, rates, powers, exponent = p
            if rates == NO_RATES and not (powers or exponent):
                value += c
                continue
            v, d1, d2 = self._product(p)
            value, first, second = value + v, first + d1, second + d2
        return value, first, second

    def _product(self, p: ProductNode) -> Jet:
        c, rates, powers, exponent = p
        c = arb(c) if type(c) is fmpq else c
        if powers and len(self.offsets) > 1 and (found := self._posynomials(p)):
            (value, first, second), powers = _exponential(found[0]), found[1]
        else:
            value, first, second = self._monomials.get(rates) or self._monomial(rates)
        jet = value * c, first * c, second * c
        for base, e in powers:
            jet = _times(jet, _raised(self._base(base), e))
        if exponent:
            jet = _times(jet, _exponential(self._total(exponent)))
        return jet

    def _decay(self, rates: Rates) -> acb:
        exponent: acb = self.coordinates[0] * rates[0] + self.coordinates[-1] * rates[1]
        return exponent

    def _monomial(self, rates: Rates) -> Jet:
        if self.root:
            jet = self._monomials[NO_RATES]
            for axis, rate in enumerate(rates):
                if rate:
                    jet = _times(
                        jet, _raised(self._base(LogCoordinate(axis)), int(rate * self.root))
                    )
        else:
            value = exp(-self._decay(rates))
            jet = value, value * -rates[0], value * -rates[1]
        self._monomials[rates] = jet
        return jet

    def _base(self, base: Base) -> Jet:
        if isinstance(base, SumNode):
            return self._total(base.terms)
        if isinstance(base, CallNode):
            function = base.function
            u, first, second = self._total(base.argument)
            if not (u.is_finite() and (slope := function.slope(u)).is_finite()):
                return _UNDEFINED
            centre = u.real.mid()
            value = u.log() if function == LOG else function.at(centre) + slope * (u - centre)
            return value, slope * first, slope * second
        if isinstance(base, LogCoordinate):
            return (self.coordinates[1], _0, _1) if base.axis else (self.coordinates[0], _1, _0)
        if isinstance(base, LocationScaleNode):
            return _exponential(self._location_scale(base))
        if isinstance(base, CdfNode):
            if id(base) not in self._cdfs:
                self._cdfs[id(base)] = self._cdf(base)
            return self._cdfs[id(base)], NAN, NAN
        return acb(base.at(*(self._total(terms)[0] for terms in base.arguments))), NAN, NAN

    def _location_scale(self, base: LocationScaleNode) -> Jet:
        """Its logarithm."""
        (x, x1, x2), (w, w1, w2) = self._total(base.location), self._total(base.scale)
        value, along, across = base.table.logarithm(x, w)
        return value, along * x1 + across * w1, along * x2 + across * w2

    def _cdf(self, base: CdfNode) -> acb:
        """Its value at the centre, give or take the most that its density can add."""
        x, *slopes = self._total(base.argument)
        if not self.offsets:
            return acb(base.at(x.real, self._total(base.complement)[0].real))
        self._beside_cdf = True
        reach = sum((d * r).abs_upper() for d, r in zip(slopes, self.offsets, strict=False))
        return self._middle._base(base)[0] + disc(reach * self.log_bound(base.density).exp())


def _times(a: Jet, b: Jet) -> Jet:
    u, v = a[0], b[0]
    return u * v, a[1] * v + u * b[1], a[2] * v + u * b[2]


def _exponential(jet: Jet) -> Jet:
    value = exp(jet[0])
    return value, value * jet[1], value * jet[2]


def _raised(jet: Jet, e: Rational) -> Jet:
    if e == 1:
        return jet
    v, first, second = jet
    if e == 2:
        value, slope = square(v), 2 * v
    elif isinstance(e, int) and e > 0:
        lower = v ** (e - 1)
        value, slope = lower * v, lower * e
    elif isinstance(e, int) or v.real > 0:
        inverse = reciprocal(v)
        value = inverse**-e if isinstance(e, int) else exp(v.log() * e)
        slope = value * inverse * e
    else:
        return _UNDEFINED
    return value, slope * first, slope * second


def _log_modulus(value: acb, e: Rational) -> arb:
    """An upper bound for log |value^e|, which is finite even at zero."""
    modulus = value.abs_upper() if e > 0 else value.abs_lower()
    return arb(-(2**62)) if e > 0 and modulus.is_zero() else modulus.log() * e


def _least(sure: arb, other: arb) -> arb:
    """The better of two upper bounds, of which the second may be NaN."""
    sure, other = sure.upper(), other.upper()
    return other if other < sure else sure
