"""Upper bounds for an integrand on a complex box, which also prove it analytic there.

Plain ball arithmetic overestimates log |f| by n·r on a box of radius r with n observations, which
is useless at a sharp peak. The mean value form, log f(centre) + (log f)′(box)·r, is out by n·r².
"""

from collections.abc import Sequence

from flint import acb, arb

from symbayes.integration.quadrature.functions import FUNCTIONS, NAN, disc, exp, reciprocal, square
from symbayes.integration.quadrature.nodes import (
    LEVEL,
    Base,
    Call,
    Cdf,
    Number,
    Product,
    Rates,
    Sum,
    Terms,
    Time,
)
from symbayes.integration.quadrature.points import Compiled

Jet = tuple[acb, acb]
"""A value, and its derivative along one axis."""

_0, _1 = acb(0), acb(1)


class Box:
    """A real centre for each t, and a box of offsets from it that is symmetric about zero."""

    def __init__(self, centre: Sequence[arb], offsets: Sequence[acb]) -> None:
        self.centre, self.offsets = centre, offsets
        self.ts = [c + offset for c, offset in zip(centre, offsets, strict=True)]
        self._monomials: dict[Rates, acb] = {}
        self._cdfs: dict[int, acb] = {}

    def _at_centre(self, terms: Terms) -> arb:
        return Compiled(terms, len(self.centre))([[c] for c in self.centre])[0]

    def log_bound(self, p: Product, middle: arb | None = None) -> arb:
        """An exact upper bound for log |p|, or NaN. `middle` is p at the centre, if it is known."""
        axes = range(len(self.ts))
        exponent = [self._total(p.exponent, axis) for axis in axes]
        plain = exponent[0][0].real + abs(arb(p.coefficient)).log()
        slopes = [exponent[axis][1] - p.rates[axis] for axis in axes]
        for axis in axes:
            plain -= self.ts[axis].real * p.rates[axis]
        plain = plain.upper()
        apart, smooth = arb(), []
        for base, e in p.powers:
            jets = [self._base(base, axis) for axis in axes]
            value = jets[0][0]
            inverse = reciprocal(value)
            analytic = (e > 0 or inverse.is_finite()) if isinstance(e, int) else value.real > 0
            if not (analytic and value.is_finite()):
                return arb.nan()
            size = (value.abs_upper() if e > 0 else value.abs_lower()).log() * e
            if inverse.is_finite() and jets[0][1].is_finite():
                plain += size
                smooth.append((base, e))
                for axis in axes:
                    slopes[axis] += jets[axis][1] * inverse * e
            elif (
                isinstance(base, Sum) and e > 0 and any(q.exponent or q.powers for q in base.terms)
            ):
                parts = sum((self.log_bound(q).exp().upper() for q in base.terms), arb())
                apart += _least(size, parts.log() * e)
            else:
                apart += size
        if not plain.is_finite():
            return arb.nan()
        if middle is None or len(smooth) < len(p.powers):
            middle = self._at_centre((p._replace(powers=tuple(smooth)),))
        centred = middle.abs_upper().log()
        for slope, offset in zip(slopes, self.offsets, strict=True):
            centred += (slope * offset).real
        return (_least(plain, centred) + apart).upper()

    def _total(self, terms: Terms, axis: int) -> Jet:
        value = slope = _0
        for p in terms:
            v, d = self._product(p, axis)
            value, slope = value + v, slope + d
        return value, slope

    def _product(self, p: Product, axis: int) -> Jet:
        coefficient, rates, powers, exponent = p
        if rates == LEVEL:
            value, slope = acb(coefficient), _0
        else:
            value = self._monomial(rates) * coefficient
            slope = value * -rates[axis]
        for base, e in powers:
            v, d = self._base(base, axis)
            if e != 1:
                v, d = _raised(v, d, e)
            value, slope = value * v, slope * v + value * d
        if exponent:
            u, d = self._total(exponent, axis)
            v = exp(u)
            value, slope = value * v, (slope + value * d) * v
        return value, slope

    def _monomial(self, rates: Rates) -> acb:
        if rates not in self._monomials:
            u = sum((t * -rate for t, rate in zip(self.ts, rates, strict=False)), _0)
            self._monomials[rates] = exp(u)
        return self._monomials[rates]

    def _base(self, base: Base, axis: int) -> Jet:
        if isinstance(base, Sum):
            return self._total(base.terms, axis)
        if isinstance(base, Call):
            function = FUNCTIONS[base.name]
            u, d = self._total(base.argument, axis)
            slope, centre = function.slope(u), u.real.mid()
            if not (slope.is_finite() and u.is_finite()):
                return NAN, NAN
            if base.name == "log":
                return u.log(), slope * d
            return function.at(centre) + slope * (u - centre), slope * d
        if isinstance(base, Time):
            return self.ts[base.axis], _1 if base.axis == axis else _0
        if isinstance(base, Cdf):
            if id(base) not in self._cdfs:
                self._cdfs[id(base)] = self._cdf(base)
            return self._cdfs[id(base)], NAN
        return acb(base.at(*(self._total(terms, axis)[0] for terms in base.arguments))), NAN

    def _cdf(self, base: Cdf) -> acb:
        """Its value at the centre, give or take the most that its density can add."""
        reach = arb()
        for axis, offset in enumerate(self.offsets):
            reach += self._total(base.argument, axis)[1].abs_upper() * offset.abs_upper()
        x, y = self._at_centre(base.argument), self._at_centre(base.complement)
        return base.at(x, y) + disc(reach * self.log_bound(base.density).exp())


def _raised(v: acb, d: acb, e: Number) -> Jet:
    if e == 2:
        return square(v), 2 * v * d
    if isinstance(e, int) and e > 0:
        lower = v ** (e - 1)
        return lower * v, lower * d * e
    inverse = reciprocal(v)
    if not (isinstance(e, int) or v.real > 0):
        return NAN, NAN
    value = inverse**-e if isinstance(e, int) else exp(v.log() * e)
    return value, value * inverse * d * e


def _least(sure: arb, other: arb) -> arb:
    """The better of two upper bounds, of which the second may be NaN."""
    sure, other = sure.upper(), other.upper()
    return other if other < sure else sure
