"""Upper bounds for an integrand on a complex box, which also prove it analytic there.

Plain ball arithmetic overestimates log |f| by n·r on a box of radius r with n observations, which
is useless at a sharp peak. The mean value form, log f(centre) + (log f)′(box)·r, is out by n·r².
"""

from collections.abc import Sequence

from flint import acb, arb

from symbayes.exact.complex_boxes import NAN, disc, exp, reciprocal, square
from symbayes.numerics.quadrature.functions import LOG
from symbayes.numerics.quadrature.nodes import (
    NO_RATES,
    Base,
    CallNode,
    CdfNode,
    LogCoordinate,
    ProductNode,
    Rates,
    Rational,
    SumNode,
    Terms,
)
from symbayes.runtime.lazy import cached_property

Jet = tuple[acb, acb, acb]
"""A value, and its derivatives along the two axes."""

Samples = tuple[Sequence[arb], Sequence[arb]]
"""Steps h that stay inside a box, and upper bounds for log |f| on the grid centre + {−h, 0, h}."""

_0, _1 = acb(0), acb(1)
_UNDEFINED = NAN, NAN, NAN


class ComplexBox:
    """A real centre on each axis, and a box of offsets from it that is symmetric about zero.

    The coordinates are the t, or with a `root` q the u for which s = u^q.
    """

    def __init__(self, centre: Sequence[arb], offsets: Sequence[acb] = (), root: int = 0) -> None:
        self.centre, self.offsets, self.root = centre, offsets, root
        self.coordinates = [d + c for c, d in zip(centre, offsets or (_0, _0), strict=False)]
        self._monomials: dict[Rates, Jet] = {NO_RATES: (_1, _0, _0)}
        self._cdfs: dict[int, acb] = {}

    @cached_property
    def _middle(self) -> "ComplexBox":
        return ComplexBox(self.centre, root=self.root)

    def log_bound(self, p: ProductNode, samples: Samples | None = None) -> arb:
        """An exact upper bound for log |p|, or NaN."""
        value, first, second = self._total(p.exponent)
        powers = p.powers
        if self.root:
            powers += tuple(
                (LogCoordinate(i), int(r * self.root)) for i, r in enumerate(p.rates) if r
            )
        else:
            value -= self._decay(p.rates)
            first, second = first - p.rates[0], second - p.rates[1]
        plain = (value.real + abs(arb(p.coefficient)).log()).upper()
        apart, rough = arb(), []  # factors that may vanish have no logarithmic derivative
        for base, e in powers:
            value, d1, d2 = self._base(base)
            inverse = reciprocal(value)
            analytic = (e > 0 or inverse.is_finite()) if isinstance(e, int) else value.real > 0
            if not (analytic and value.is_finite()):
                return arb.nan()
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
        if not plain.is_finite():
            return arb.nan()
        if self.offsets:
            halves, logs = samples or ([], [self._middle.log_bound(p)])
            rise, index = arb(), len(logs) // 2
            for axis, offset in enumerate(self.offsets):
                slope = second if axis else first
                steep, reach = slope.real, offset.real.abs_upper()
                if halves and not rough and (side := (steep > 0) - (steep < 0)):
                    index += side * 3 ** (len(halves) - 1 - axis)  # start from the higher end
                    reach -= halves[axis]
                rise += steep.abs_upper() * reach + (slope.imag * offset.imag).abs_upper()
            for base, e in rough:
                rise -= abs(self._middle._base(base)[0]).log() * e
            plain = _least(plain, logs[index] + rise)
        return (plain + apart).upper()

    def value(self, p: ProductNode) -> acb:
        """An enclosure of p: plainly, or by the mean value form if that is the narrower."""
        plain, *slopes = self._product(p)
        steps = (slope * offset for slope, offset in zip(slopes, self.offsets, strict=False))
        near = sum(steps, self._middle._product(p)[0])
        if not (plain.is_finite() and near.is_finite()):
            return plain
        return acb(plain.real.intersection(near.real), plain.imag.intersection(near.imag))

    def _total(self, terms: Terms) -> Jet:
        value = first = second = _0
        for p in terms:
            v, d1, d2 = self._product(p)
            value, first, second = value + v, first + d1, second + d2
        return value, first, second

    def _product(self, p: ProductNode) -> Jet:
        c, rates, powers, exponent = p
        value, first, second = self._monomials.get(rates) or self._monomial(rates)
        jet = value * c, first * c, second * c
        for base, e in powers:
            jet = _times(jet, _raised(self._base(base), e))
        if exponent:
            u, first, second = self._total(exponent)
            value = exp(u)
            jet = _times(jet, (value, value * first, value * second))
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
        if isinstance(base, CdfNode):
            if id(base) not in self._cdfs:
                self._cdfs[id(base)] = self._cdf(base)
            return self._cdfs[id(base)], NAN, NAN
        return acb(base.at(*(self._total(terms)[0] for terms in base.arguments))), NAN, NAN

    def _cdf(self, base: CdfNode) -> acb:
        """Its value at the centre, give or take the most that its density can add."""
        x, *slopes = self._total(base.argument)
        if not self.offsets:
            return acb(base.at(x.real, self._total(base.complement)[0].real))
        reach = sum((d * r).abs_upper() for d, r in zip(slopes, self.offsets, strict=False))
        return self._middle._base(base)[0] + disc(reach * self.log_bound(base.density).exp())


def _times(a: Jet, b: Jet) -> Jet:
    u, v = a[0], b[0]
    return u * v, a[1] * v + u * b[1], a[2] * v + u * b[2]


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
