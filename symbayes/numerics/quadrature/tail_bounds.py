"""An integrand on a cell that runs to infinity: a bound for its integral, or its divergence.

Each node becomes a sum of known monomials, which may cancel exactly, and of remainders that are
known only by their size. That gives a plane h + g·(t − corner) above log |f| on a cone. If g falls
along each ray, the integral is at most eʰ / Π (−g·ray), since the rays, as Farey neighbours, have
determinant 1. A plane below log |f| that does not fall proves divergence.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from flint import acb, arb, fmpq

from symbayes.exact import balls, parabolic_cylinder
from symbayes.numerics.quadrature import functions
from symbayes.numerics.quadrature.functions import AnalyticFunction
from symbayes.numerics.quadrature.growth import (
    ONE,
    TIMES,
    UNBOUNDED,
    Cone,
    Growth,
    Ray,
    Size,
    constant,
    plus,
    size_product,
)
from symbayes.numerics.quadrature.nodes import (
    NO_RATES,
    Base,
    CallNode,
    CdfNode,
    LocationScaleNode,
    LogCoordinate,
    Number,
    OpaqueNode,
    ProductNode,
    Rational,
    SumNode,
    Terms,
    as_multiple,
    collected,
    plain,
    scaled,
    times,
)
from symbayes.numerics.quadrature.posynomials import is_posynomial

Span = tuple[arb, arb | None]
"""The exact ends of a cell on one axis, of which None is infinity."""

_FINEST_RAY = 3  # cones are halved until their rays are about as steep as (1, 3)
_LONG_SUM = 6  # terms; a shorter sum keeps its monomials, which may cancel
_STEEPER = 4  # than the terms that it must outweigh, for a line under an exponential
_FAR_TILT = 2**20  # past this z, the rounding of z²/2 would swamp the rest of log G
_PROBABILITY = Size(1, None, {})


class TailForm(NamedTuple):
    """A value on a cone, as known monomials plus remainders that have only a size."""

    known: Growth
    rest: tuple[Size, ...] = ()

    def plus(self, other: "TailForm", weight: Number = 1) -> "TailForm":
        rest = other.rest if weight == 1 else (_times(r, constant(weight)) for r in other.rest)
        return TailForm(plus(self.known, other.known, weight), (*self.rest, *rest))


_ZERO = TailForm({})


def _times(a: Size, b: Size) -> Size:
    return size_product(((a, 1), (b, 1)))


def _only(size: Size) -> TailForm:
    return TailForm({}, (size,))


def _between(low: Number, high: Number) -> TailForm:
    return TailForm({ONE: arb(low).union(high)})


def _rays(spans: Sequence[Span]) -> list[Ray]:
    return [ray for ray, (_, b) in zip(((1, 0), (0, 1)), spans, strict=False) if b is None]


def tail_bound(p: ProductNode, spans: Sequence[Span], rays: Sequence[Ray] = ()) -> arb:
    """An upper bound for ∫ |p| over a cell whose unbounded spans start at whole numbers, or NaN."""
    if not rays and (rays := _rays(spans)):
        flat = _linearised(p) if len(rays) == 2 else None
        if flat and (bound := tail_bound(flat, spans, rays)).is_finite():
            return bound
        if (bound := tail_bound(p, spans, rays)).is_finite() or len(spans) < 2:
            return bound
        return tail_bound(flat, spans, rays) if (flat := _by_tangents(p)) else bound
    tail = _TailArithmetic(spans, rays)
    plane = tail.ceiling(tail.size(p).high)
    if plane is not None and all(slope < 0 for slope in tail.slopes(plane.gradient)):
        widths = (b - a for a, b in spans if b is not None)
        bound = math.prod(widths, start=plane.value.upper().exp())
        return (bound / math.prod(-arb(slope) for slope in tail.slopes(plane.gradient))).upper()
    if len(rays) == 2:  # which term leads may depend on the direction
        middle = rays[0][0] + rays[1][0], rays[0][1] + rays[1][1]
        if max(middle) < _FINEST_RAY and (
            (first := tail_bound(p, spans, (rays[0], middle))).is_finite()
        ):
            return (first + tail_bound(p, spans, (middle, rays[1]))).upper()
    return arb.nan()


def _linearised(p: ProductNode) -> ProductNode | None:
    """A majorant in which each concave term of the exponent gives way to a line above it.

    A term at most c − w·max(u, 0) is at most c − λwu for every λ in [0, 1]. This serves where u
    mixes the two axes, so that no cone shows its sign. Floats bisect for the direction in which
    the exponent falls most slowly, and its λ make the majorant fall along both axes.
    """
    found = [_hinge(q, p.exponent) for q in p.exponent]
    hinges = [hinge for hinge in found if hinge]
    rest = tuple(q for q, hinge in zip(p.exponent, found, strict=True) if not hinge)
    if not hinges:
        return None

    def slopes(terms: Terms) -> list[float]:
        axes = (-1, 0), (0, -1)
        return [sum(float(q.coefficient) for q in terms if q.rates == axis) for axis in axes]

    lines = [(float(weight), *slopes(u)) for _, weight, u in hinges]
    first, second = slopes(rest)
    mix = 0.5
    for k in range(2, 50):
        shares = [(1 + math.tanh(2**20 * (mix * a + (1 - mix) * b))) / 2 for _, a, b in lines]
        tilt = sum(share * w * (a - b) for share, (w, a, b) in zip(shares, lines, strict=True))
        mix += math.copysign(2**-k, first - second - tilt)
    majorants = (
        (ProductNode(c), *scaled(u, -weight * fmpq(round(share * 2**30), 2**30)))
        for (c, weight, u), share in zip(hinges, shares, strict=True)
    )
    return p._replace(exponent=collected([*rest, *(q for terms in majorants for q in terms)]))


def uncorrelated(p: ProductNode) -> ProductNode | None:
    """A majorant without the cross term of a correlated normal density.

    cxy ≤ r(ax² + by²), where r = c/(2√(ab)) is the correlation.
    """
    terms = {q.rates: q for q in p.exponent if q.is_monomial}
    form = [terms.get(rates) for rates in ((-2, 0), (-1, -1), (0, -2))]
    first, cross, second = form
    if not (first and cross and second and first.coefficient < 0 and second.coefficient < 0):
        return None
    r = arb(cross.coefficient) / (2 * arb(first.coefficient * second.coefficient).sqrt())
    if not 0 < r < 1:
        return None
    rest = (q for q in p.exponent if not any(q is term for term in form))
    return p._replace(exponent=(*scaled((first, second), 1 - r), *rest))


def _by_tangents(p: ProductNode) -> ProductNode | None:
    """A majorant without the terms −c·eᵘ of the exponent, nor a product of the axes that they hold.

    For every λ > 0, eᵘ ≥ λ(1 − log λ + u). The λ is that which cancels the product, as it does
    k·log s in a Weibull likelihood.
    """
    falling = [q for q in p.exponent if q.exponent and not q.powers and q.rates == NO_RATES]
    if not falling or not all(isinstance(q.coefficient, int | fmpq) for q in falling):
        return None
    rest = _multiplied_out(tuple(q for q in p.exponent if not any(q is f for f in falling)))
    lines = _multiplied_out(tuple(r for q in falling for r in scaled(q.exponent, q.coefficient)))
    shares = (
        -fmpq(q.coefficient) / r.coefficient
        for r in lines
        for q in rest
        if r.powers and q[1:] == r[1:]
        if isinstance(q.coefficient, int | fmpq) and isinstance(r.coefficient, int | fmpq)
    )
    share = next(shares, 0)
    if share <= 0 or any(q.coefficient > 0 for q in falling):
        return None
    height = sum(q.coefficient for q in falling) * share * (1 - arb(share).log())
    return p._replace(exponent=_multiplied_out((ProductNode(height), *rest, *scaled(lines, share))))


def _multiplied_out(terms: Terms) -> Terms:
    """With each sum that is a factor opened, and like terms added."""
    found: list[ProductNode] = []
    waiting = list(terms)
    while waiting:
        q = waiting.pop()
        for i, (base, e) in enumerate(q.powers):
            if isinstance(base, SumNode) and e == 1:
                others = q._replace(powers=q.powers[:i] + q.powers[i + 1 :])
                waiting += (times((others, r)) for r in base.terms)
                break
        else:
            like = next((i for i, r in enumerate(found) if r[1:] == q[1:]), None)
            before = 0 if like is None else found.pop(like).coefficient
            found.append(q._replace(coefficient=q.coefficient + before))
    return tuple(q for q in found if not arb(q.coefficient).is_zero())


def _hinge(q: ProductNode, terms: Terms) -> tuple[Number, Number, Terms] | None:
    """c, w > 0 and u such that the term is at most c − w·max(u, 0)."""
    if (found := as_multiple(q, functions.SOFTPLUS)) and found[0] < 0:
        return 0, -found[0], found[1]
    if (found := as_multiple(q, functions.LOG_ERFC)) and found[0] > 0:
        return found[0] * arb.const_log2(), *found  # erfc u ≤ 2, and erfc u ≤ e^(−u) for u ≥ 0
    if q.exponent and not q.powers and q.rates == NO_RATES and q.coefficient < 0:
        # k·eᵘ lies above its tangent of slope w, which is chosen to outweigh the linear terms.
        pull, push = (
            sum(abs(arb(r.coefficient)) for r in part if r.is_monomial and sum(r.rates) == -1)
            for part in (terms, q.exponent)
        )
        if pull > 0 and push > 0:
            w = arb(_STEEPER * pull / push).mid()
            return (w * ((w / -q.coefficient).log() - 1)).max(0), w, q.exponent
    return None


def converges(p: ProductNode, spans: Sequence[Span]) -> bool | None:
    """Whether ∫ |p| over an unbounded cell is finite; None if the bounds do not tell."""
    tail = _TailArithmetic(spans, _rays(spans))
    size = tail.size(p)
    above = tail.ceiling(size.high)
    if above is not None and all(slope < 0 for slope in tail.slopes(above.gradient)):
        return True
    below = tail.floor(size.low)
    return False if below and any(slope >= 0 for slope in tail.slopes(below.gradient)) else None


def sign(p: ProductNode, start: arb) -> int:
    """The sign of p on one axis from a whole number on; 0 if it is unknown or p may have a pole."""
    size = _TailArithmetic([(start, None)], [(1, 0)]).size(p)
    return 0 if size.high is None else size.sign


def greatest(p: ProductNode, start: arb) -> arb:
    """An upper bound for |p| on one axis from a whole number on, or NaN."""
    tail = _TailArithmetic([(start, None)], [(1, 0)])
    found = tail.greatest(tail.size(p).high)
    return arb.nan() if found is None else found


class _TailArithmetic(Cone):
    """The arithmetic of tail forms on a cone. A bounded t enters the coefficients, as a ball."""

    def __init__(self, spans: Sequence[Span], rays: Sequence[Ray]) -> None:
        self.bounded = {i: (a, b) for i, (a, b) in enumerate(spans) if b is not None}
        corner = [1 if i in self.bounded else int(float(a)) for i, (a, _) in enumerate(spans)]
        self.ranges = [(-a).exp().union(0 if b is None else (-b).exp()) for a, b in spans]
        super().__init__([*corner, 1][:2], rays)

    def size(self, p: ProductNode) -> Size:
        ((key, c),) = self._monomial(p).known.items()
        factors: list[tuple[Size, Rational]] = [(self.size_of(key), 1), (constant(c), 1)]
        for base, e in p.powers:
            ball = self._ball(base)
            narrow = ball.rel_accuracy_bits() > 0
            factors.append((constant(ball) if narrow else self._collapsed(self._base(base)), e))
        if p.exponent:
            factors.append((self._exp(self._total(p.exponent)), 1))
        return size_product(factors)

    def _ball(self, base: Base) -> arb:
        """A ball around an algebraic function that has a limit, or NaN."""
        total = arb()
        for p in base.terms if isinstance(base, SumNode) else ():
            if p.exponent or min(p.rates) < 0:
                return arb.nan()
            term = arb(p.coefficient)
            for s, rate in zip(self.ranges, p.rates, strict=False):
                term *= s if rate == 1 else balls.power(s, arb(rate)) if rate else 1
            for inner, e in p.powers:
                term *= self._ball(inner) ** e
            total += term
        return total if isinstance(base, SumNode) else arb.nan()

    def _collapsed(self, form: TailForm) -> Size:
        return self.added([*self.sizes(form.known), *form.rest])

    def _monomial(self, p: ProductNode) -> TailForm:
        c, rates = p.coefficient, [-rate for rate in p.rates]
        for axis, (a, b) in self.bounded.items():
            if rates[axis]:
                c *= (a * rates[axis]).exp().union((b * rates[axis]).exp())
                rates[axis] = 0
        return TailForm({(rates[0], rates[1], 0, 0): c})

    def _total(self, terms: Terms) -> TailForm:
        known: Growth = {}
        rest: list[Size] = []
        for form in map(self._product, terms):
            known = plus(known, form.known)
            rest += form.rest
        return TailForm(known, tuple(rest))

    def _product(self, p: ProductNode) -> TailForm:
        if p.is_monomial:
            return self._monomial(p)
        factors = [self._monomial(p)]
        for base, e in p.powers:
            form = self._base(base)
            # A size would forget that the square of a line in t outgrows t.
            is_line = len(self.ranges) == 1 and form.known.keys() - {ONE} == {TIMES[0]}
            if e == 1 or (e == 2 and (is_line or isinstance(base, LogCoordinate))):
                factors += [form] * int(e)
            else:
                factors.append(_only(size_product([(self._collapsed(form), e)])))
        if p.exponent:
            u = self._total(p.exponent)
            small = self._collapsed(u)
            if abs(hull := self.hull(small)) < 0.5:  # 1 − e^u must be seen to vanish with u
                factors.append(TailForm({ONE: 1}, (_times(small, constant(hull.union(0).exp())),)))
            else:
                factors.append(_only(self._exp(u)))
        return reduce(self._multiplied, factors)

    def _multiplied(self, a: TailForm, b: TailForm) -> TailForm:
        known: Growth = {}
        for j, c in a.known.items():
            for k, d in b.known.items():
                key = plain(j[0] + k[0]), plain(j[1] + k[1]), j[2] + k[2], j[3] + k[3]
                known[key] = known.get(key, 0) + c * d
        rest = [_times(r, self._collapsed(b)) for r in a.rest]
        if b.rest:
            rest += (_times(r, size) for size in self.sizes(a.known) for r in b.rest)
        return TailForm(known, tuple(rest))

    def _exp(self, u: TailForm) -> Size:
        low: Growth | None = u.known
        high: Growth | None = u.known
        for r in u.rest:
            most = self.monomial(r.high, 1)
            least = (self.monomial(r.low, -1) if r.sign else None) or {}
            if high is not None:
                high = plus(high, least, -1) if r.sign < 0 else most and plus(high, most)
            if low is not None:
                low = plus(low, least) if r.sign > 0 else most and plus(low, most, -1)
        return Size(1, low, high)

    def _base(self, base: Base) -> TailForm:
        if isinstance(base, SumNode):
            return self._long_sum(base.terms) or self._total(base.terms)
        if isinstance(base, LogCoordinate):
            span = self.bounded.get(base.axis)
            return _between(*span) if span else TailForm({TIMES[base.axis]: 1})
        if isinstance(base, CdfNode):
            return _only(self._cdf(base))
        if isinstance(base, LocationScaleNode):
            return _only(self._location_scale(base))
        if isinstance(base, OpaqueNode):
            hulls = (self.hull(self._collapsed(self._total(a))) for a in base.arguments)
            value = base.real(*hulls)
            if value.is_finite():
                return TailForm({ONE: value})
            if base.ceiling is None:
                return _only(UNBOUNDED)
            return _only(Size(int(base.is_nonnegative), None, self.size(base.ceiling).high))
        u = self._total(base.argument)
        return self._near_constant(base.function, u) or self._far(base, u)

    def _long_sum(self, terms: Terms) -> TailForm | None:
        """Many positive monomials in two variables, by their logarithms. As balls, they would
        span so many orders of magnitude that rounding would take them across 0."""
        if len(self.ranges) < 2 or len(terms) <= _LONG_SUM or not is_posynomial(terms):
            return None
        sizes = []
        for p in sorted(terms, key=lambda p: self.slopes(p.rates)):
            log, rates = arb(p.coefficient).log(), [-rate for rate in p.rates]
            for axis, (a, b) in self.bounded.items():
                log, rates[axis] = log + a.union(b) * rates[axis], 0
            growth = self.size_of((rates[0], rates[1], 0, 0))
            sizes.append(_times(growth, Size(1, {ONE: log.lower()}, {ONE: log.upper()})))
        return _only(self.added(sizes))

    def _near_constant(self, function: AnalyticFunction, u: TailForm) -> TailForm | None:
        """f(c + ε) = f(c) + ε f′(between), where ε stays small."""
        c = arb(u.known.get(ONE, 0))
        if not c.rad() < 2**-20:
            return None
        small = self._collapsed(TailForm({**u.known, ONE: 0}, u.rest))
        hull = self.hull(small)
        if not abs(hull) < 0.5:
            return None
        slope = function.slope(acb(c + hull.union(0)))
        if not slope.is_finite():
            return None
        return TailForm({ONE: function.at(c)}, (_times(small, constant(slope.real)),))

    def _far(self, call: CallNode, u: TailForm) -> TailForm:
        """A function from what is known of it on the whole line."""
        size = self._collapsed(u)
        side = size.sign
        low, high = self.extent(size)
        modulus = _ZERO.plus(u, side) if side else _only(Size(1, size.low, size.high))
        match call.function:
            case functions.LOG if side > 0 and (log := self._log(size)):
                return log
            case functions.LOG_GAMMA if side > 0 and low > 0:  # Stirling's formula
                log = self._total(call.logarithm)
                main = self._multiplied(u.plus(TailForm({ONE: fmpq(-1, 2)})), log)
                start = (2 * arb.pi()).log() / 2
                return main.plus(u, -1).plus(_between(start, start + 1 / (12 * low)))
            case functions.TRIGAMMA if side > 0 and low > 0:  # 1/u < ψ′(u) < 1/u + 1/u²
                share = constant(arb(1).union(1 + 1 / low))
                return _only(size_product(((size, -1), (share, 1))))
            case functions.TRIGAMMA if side > 0 and high is not None:  # and ψ′(u) > 1/u²
                return _only(size_product(((size, -2), (constant(arb(1).union(1 + high)), 1))))
            case AnalyticFunction(softplus=(k, shift)):
                if k > 1 and high is not None:  # it rises, so its ends are closer than the means
                    hull = self.hull(size)
                    return _between(call.function.at(hull.lower()), call.function.at(hull.upper()))
                return _ZERO.plus(self._softplus(u.plus(TailForm({ONE: shift}))), k)
            case AnalyticFunction(asymptote=asymptote) if asymptote and side and high is None:
                slope, level = asymptote(side)
                return TailForm({ONE: level}).plus(_ZERO if slope == 0 else u, slope)
            case AnalyticFunction(growth=(rate, level)) if high is None:
                most = self._exp(TailForm({ONE: level}).plus(modulus, rate)).high
                return _only(Size(1, {}, most) if side > 0 else Size(0, None, most))
            case AnalyticFunction(cylinder=(p, is_scaled)):
                if (level := call.function.at(self.hull(size))).is_finite():
                    return TailForm({ONE: level})
                form, halves = self._log_cylinder(p, modulus, side, low), (side >= 0) - is_scaled
                square = self._multiplied(modulus, modulus)
                return form.plus(square, fmpq(halves, 2)) if halves else form
            case functions.EXPM1:
                return TailForm({ONE: -1}, (self._exp(u),))
            case functions.LOG_ERFC:
                return self._log_erfc(modulus, side)
            case functions.ERF if side:
                tail = _only(self._exp(self._log_erfc(modulus, 1)))
                return TailForm({ONE: side}).plus(tail, -side)
            case functions.ATAN if side:
                return _ZERO.plus(_between(low.atan(), arb.pi() / 2), side)
            case functions.SIN | functions.COS | functions.ERF | functions.ATAN if high is None:
                return _between(-2, 2) if call.function == functions.ATAN else _between(-1, 1)
        return TailForm({ONE: call.function.at(self.hull(size))})

    def _log(self, size: Size) -> TailForm | None:
        """The logarithm of a modulus, if that is bounded on both sides."""
        if size.low is None or size.high is None:
            return None
        gap = self._collapsed(TailForm(plus(size.high, size.low, -1)))
        return TailForm(size.low, (Size(1, None, gap.high),))

    def _softplus(self, u: TailForm) -> TailForm:
        """log(1 + eᵘ) is u + log(1 + e^(−u)), and x/(1 + x) ≤ log(1 + x) ≤ x."""
        ways = []
        for line, v in ((_ZERO, u), (u, _ZERO.plus(u, -1))):
            small = self._exp(v)
            if (most := self.greatest(small.high)) is not None:
                ways.append((most, line, small))
        if not ways:
            return _only(Size(1, None, self._collapsed(u).high)).plus(_between(0, 1))
        most, line, small = min(ways, key=lambda way: way[0])
        if most > 1:
            return line.plus(_between(0, most.log1p()))
        return line.plus(_only(_times(small, constant(arb(1).union(1 / (1 + most))))))

    def _log_erfc(self, modulus: TailForm, side: int) -> TailForm:
        """For u ≥ 0, −u² − 2√u ≤ log erfc u ≤ −u²; for u ≤ 0, 1 ≤ erfc u ≤ 2."""
        if side < 0:
            return _between(0, arb.const_log2())
        root = size_product(((self._collapsed(modulus), fmpq(1, 2)), (Size(-1, None, {ONE: 1}), 1)))
        squared = self._multiplied(modulus, modulus)
        if side:
            return _only(root).plus(squared, -1)
        return TailForm({ONE: arb(0.5, 0.5)}, (root, Size(-1, None, self._collapsed(squared).high)))

    def _log_cylinder(self, p: fmpq, modulus: TailForm, side: int, low: arb) -> TailForm:
        """log G(p, z) for |z| ≥ low, less z²/2 unless z is negative.

        Far out it is a power. For z < 0, G |z|ᵖ⁺¹/Γ(p + 1) is the mean of exp(−u²/2) under a gamma
        density, which Jensen's inequality bounds. For z > 0, G e^(−z²/2)/(zᵖ √(2π)) is the mean of
        (1 + X/z)₊ᵖ for a standard normal X.

        Nearer in, log G − z²/2 has a slope below peak(−z) for z > 0, and above 0 if p ≥ 0. For
        z < 0 the slope of log G is between 0 and peak(z).
        """
        if side and low > p + 2 and (log := self._log(self._collapsed(modulus))):
            if side < 0:
                top = arb(p + 1).lgamma()
                return _between(top - 0.5, top).plus(log, -p - 1)
            front = (2 * arb.pi()).log() / 2
            return _between(front - 1.1, front + 0.5 + arb(2 + 1 / (p + 1)).log()).plus(log, p)
        low = arb(_FAR_TILT) if low > _FAR_TILT else low
        slope = parabolic_cylinder.peak(p + 1, -low).upper()
        known_below = side < 0 or (side > 0 and p >= 0)
        most = _times(self._collapsed(modulus), constant(slope)).high if known_below else None
        lack = _only(Size(-1, None, most))
        if side < 0:
            return TailForm({ONE: parabolic_cylinder.log_value(p, -low)}).plus(lack)
        start = parabolic_cylinder.log_value(p, low) - low * (low / 2 + slope)
        return TailForm({ONE: start}).plus(modulus, slope).plus(lack)

    def _location_scale(self, base: LocationScaleNode) -> Size:
        """Each factor (x − y)² + w² is compared with 1, with w² or with x² + w²."""
        x, w = (self._collapsed(self._total(terms)) for terms in (base.location, base.scale))
        (near, far), (narrow, wide) = self.extent(x), self.extent(w)
        count, square = len(base.table.data), size_product(((w, 2),))
        if far is None:
            if not (near > 0 and x.sign):
                return Size(1, size_product(((square, count),)).low, None)
            # Beyond y, |x − y| / |x| lies between 1 and its value at the nearest x.
            ratios = [1 - y * x.sign / near for y in base.table.data]
            lows = [ratio.min(1) for ratio in ratios if ratio > 0]
            both = self.added([size_product(((x, 2),)), square])
            below = [(constant(math.prod(lows)), 2), (both, len(lows)), (square, count - len(lows))]
            above = [(constant(math.prod(abs(r).max(1) for r in ratios)), 2), (both, count)]
        else:
            least, most = base.table.distances(self.hull(x))
            if wide is not None:
                lows = [d * d + narrow * narrow for d in least if d > 0]
                below = [(constant(math.prod(lows)), 1), (square, count - len(lows))]
                above = [(constant(math.prod(d * d + wide * wide for d in most)), 1)]
            else:
                below = [(square, count)]
                above = [(constant(math.prod(1 + (d / narrow) ** 2 for d in most)), 1), *below]
        low, high = (size_product(item for item in side if item[1]) for side in (below, above))
        return Size(1, low.low, high.high)

    def _cdf(self, base: CdfNode) -> Size:
        low, high = self.extent(self._collapsed(self._total(base.argument)))
        small = (high if low == 0 else None) if base.rises else 1 / low if high is None else None
        if small is not None and small < 0.25 and (fix := base.correction(small.union(0))) > 0:
            return _times(self.size(base.leading), constant(fix))
        if high is None:
            ends = [base.at(low, 1 - low), arb(base.rises)]
        else:
            ends = [base.at(x, 1 - x) for x in (low, high.min(1) if base.complement else high)]
        least, most = ends if base.rises else ends[::-1]
        if not (least.is_finite() and most.is_finite()):
            return _PROBABILITY
        return Size(1, constant(least).low, constant(most).high)
