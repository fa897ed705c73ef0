"""Orders of growth on an unbounded cell: sums of monomials e^(p·t) t^q, and bounds made of them.

Every bound holds on the whole of a cone, not only far enough out. A ratio of monomials whose
logarithm falls along each ray is greatest at the corner, so a small term can be charged to a larger
one. A monomial that rises along each ray is bounded below by its tangent plane at the corner.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.numerics.quadrature.nodes import Number, Rational, plain
from symbayes.runtime.progress import tick

Key: TypeAlias = tuple[Rational, Rational, int, int]
"""(p₁, p₂, q₁, q₂) for the monomial e^(p₁t₁ + p₂t₂) t₁^q₁ t₂^q₂, with q ≥ 0."""

Growth: TypeAlias = dict[Key, Number]
"""A sum of monomials. A ball as a coefficient stands for anything that stays inside it."""

Ray: TypeAlias = tuple[int, int]

ONE: Key = (0, 0, 0, 0)
TIMES: tuple[Key, Key] = ((0, 0, 1, 0), (0, 0, 0, 1))
_LARGEST_COEFFICIENT = 2**1000  # that is still made a rational
_FASTEST_DECAY = 8  # a faster rate is weakened to this one, so that no coefficient is vast


class Size(NamedTuple):
    """A value v with low ≤ log |v| ≤ high, where None is no bound, and v·sign ≥ 0."""

    sign: int
    low: Growth | None
    high: Growth | None


UNBOUNDED = Size(0, None, None)


class Plane(NamedTuple):
    """value + gradient · (t − corner)."""

    value: arb
    gradient: list[Number]


def plus(a: Mapping[Key, Number], b: Growth, weight: Number = 1) -> Growth:
    """a + weight·b."""
    result = dict(a)
    for key, c in b.items():
        result[key] = result.get(key, 0) + c * weight
    return result


def _bound_plus(a: Growth | None, b: Growth | None, weight: Number = 1) -> Growth | None:
    return None if a is None or b is None else plus(a, b, weight)


def size_product(factors: Iterable[tuple[Size, Rational]]) -> Size:
    """Π size^power; a base under a fractional power is taken to be non-negative."""
    sign = 1
    low: Growth | None = {}
    high: Growth | None = {}
    for size, e in factors:
        sign *= size.sign if isinstance(e, int) and e % 2 else 1
        below, above = (size.low, size.high) if e > 0 else (size.high, size.low)
        low, high = _bound_plus(low, below, e), _bound_plus(high, above, e)
    return Size(sign, low, high)


def constant(c: Number) -> Size:
    """The size of a number, or of anything that stays inside a ball."""
    x = arb(c)
    if not x.is_finite():
        return UNBOUNDED
    low, high = x.abs_lower(), x.abs_upper()
    return Size(
        1 if x >= 0 else -1 if x <= 0 else 0,
        {ONE: low.log().lower()} if low > 0 else None,
        {ONE: high.log().upper() if high > 0 else -(2**62)},
    )


class Cone:
    """The points corner + Σ λ·ray with λ ≥ 0. The corner is at least 1 along every ray."""

    def __init__(self, corner: Sequence[int], rays: Sequence[Ray]) -> None:
        self.corner, self.rays = corner, rays

    def slopes(self, gradient: Sequence[Number]) -> list[Number]:
        return [sum(g * r for g, r in zip(gradient, ray, strict=True) if r) for ray in self.rays]

    def _at_corner(self, key: Key) -> arb:
        t1, t2 = self.corner
        return arb(key[0] * t1 + key[1] * t2).exp() * fmpq(t1) ** key[2] * fmpq(t2) ** key[3]

    def _ratio(self, key: Key, lead: Key) -> arb | None:
        """The greatest ratio of two monomials, if it is at the corner."""
        p1, p2, q1, q2 = gap = (
            key[0] - lead[0],
            key[1] - lead[1],
            key[2] - lead[2],
            key[3] - lead[3],
        )
        t1, t2 = self.corner
        g1, g2 = p1 + fmpq(q1, t1) if q1 > 0 else p1, p2 + fmpq(q2, t2) if q2 > 0 else p2
        if any(g1 * r1 + g2 * r2 > 0 for r1, r2 in self.rays):
            return None
        return self._at_corner(gap)

    def ceiling(self, growth: Growth | None) -> Plane | None:
        """A plane that lies above a sum of monomials throughout the cone."""
        if growth is None:
            return None
        value = arb()
        gradient: list[Number] = [0, 0]
        rising, falling = {}, {}
        for key, c in (_young_majorant(growth) if len(self.rays) > 1 else growth).items():
            top = c.upper() if isinstance(c, arb) else c
            if key == ONE:
                value += top
            elif key in TIMES:
                value += top * self.corner[key[3]]
                gradient[key[3]] += top
            elif top < 0:
                falling[key] = top
            elif not top == 0:  # noqa: SIM201 - a ball may be neither equal to 0 nor unequal
                rising[key] = top
        for key, c in rising.items():
            for lead, d in falling.items():
                ratio = self._ratio(key, lead)
                if ratio is not None and (left := d + c * ratio) < 0:
                    falling[lead] = left
                    break
            else:
                if (ratio := self._ratio(key, ONE)) is None:
                    return None
                value += c * ratio
        for key, c in falling.items():
            if all(slope >= 0 for slope in self.slopes(key[:2])):  # it lies above its tangent
                height = c * self._at_corner(key)
                value += height
                for axis, t in enumerate(self.corner):
                    gradient[axis] += height * (key[axis] + fmpq(key[axis + 2], t))
        return Plane(value, gradient) if value.is_finite() else None

    def floor(self, growth: Growth | None) -> Plane | None:
        above = self.ceiling(_bound_plus({}, growth, -1))
        return above and Plane(-above.value, [-g for g in above.gradient])

    def greatest(self, growth: Growth | None) -> arb | None:
        """An upper bound for exp(growth)."""
        plane = self.ceiling(growth)
        if plane is None or not all(slope <= 0 for slope in self.slopes(plane.gradient)):
            return None
        top = plane.value.upper().exp().upper()
        return top if top.is_finite() else None

    def extent(self, size: Size) -> tuple[arb, arb | None]:
        """The least and the greatest modulus."""
        inverse = self.greatest(_bound_plus({}, size.low, -1))
        return arb() if inverse is None else (1 / inverse).lower(), self.greatest(size.high)

    def hull(self, size: Size) -> arb:
        """A ball around every value, or NaN."""
        low, high = self.extent(size)
        if high is None:
            return arb.nan()
        return low.union(high) * size.sign if size.sign else high.union(-high)

    def monomial(self, growth: Growth | None, side: int) -> Growth | None:
        """One monomial that lies above (1) or below (−1) exp(growth)."""
        plane = self.ceiling(_bound_plus({}, growth, side))
        if plane is None:
            return None
        rates = []
        for g in plane.gradient:
            if g < -_FASTEST_DECAY:
                g = -_FASTEST_DECAY
            elif isinstance(g, arb):
                if not g < 2**20:
                    return None
                g = fmpq((g * 64).upper().ceil().fmpz(), 64)
            rates.append(plain(g * side))
        key = rates[0], rates[1], 0, 0
        return {key: (plane.value * side).exp() / self._at_corner(key)}

    def sizes(self, growth: Growth) -> list[Size]:
        """The sizes of a sum's monomials, with each folded into a greater one where it can be."""
        leads: Growth = {}
        for key in sorted(growth, key=lambda k: (self.slopes(k[:2]), k[2:]), reverse=True):
            c = growth[key]
            if c == 0:
                continue
            for lead, d in leads.items():
                if d != 0 and (ratio := self._ratio(key, lead)) is not None:
                    leads[lead] = arb(d).union(d + c * ratio)
                    break
            else:
                leads[key] = c
        return [size_product(((constant(c), 1), (self.size_of(k), 1))) for k, c in leads.items()]

    def size_of(self, key: Key) -> Size:
        low: Growth = {TIMES[axis]: key[axis] for axis in (0, 1) if key[axis]}
        high = low
        for time, q, t in zip(TIMES, key[2:], self.corner, strict=True):
            if q:  # log t lies between its value and its tangent at the corner
                low = plus(low, {ONE: arb(t).log()}, q)
                high = plus(high, {ONE: arb(t).log() - 1, time: fmpq(1, t)}, q)
        return Size(1, low, high)

    def added(self, sizes: Sequence[Size]) -> Size:
        """The size of a sum."""
        if len(sizes) < 2:
            return sizes[0] if sizes else constant(0)
        for i, lead in enumerate(sizes):
            tick()  # the work grows as the square of the terms
            least = most = arb(1)
            for other in (*sizes[:i], *sizes[i + 1 :]):
                ratio = self.greatest(_bound_plus(other.high, lead.low, -1)) if lead.sign else None
                if ratio is None:
                    break
                if other.sign != lead.sign:
                    least -= ratio
                elif (inverse := self.greatest(_bound_plus(lead.high, other.low, -1))) is not None:
                    least += (1 / inverse).lower() if inverse > 0 else 0
                most += 0 if other.sign == -lead.sign else ratio
            else:
                if least > 0:
                    spread = Size(1, {ONE: least.log().lower()}, {ONE: most.log().upper()})
                    return size_product(((lead, 1), (spread, 1)))
        sign = sizes[0].sign if len({size.sign for size in sizes}) == 1 else 0
        low = next((size.low for size in sizes if size.low is not None), None) if sign else None
        highs = [size.high or {} for size in sizes if _is_finite(size.high)]
        if len(highs) < len(sizes):
            return Size(sign, low, None)
        keys = {key for high in highs for key in high} | {ONE}
        top = {key: max(_upper(high.get(key, 0)) for high in highs) for key in keys}
        return Size(sign, low, plus(top, {ONE: arb(len(sizes)).log()}))


def _young_majorant(growth: Growth) -> Growth:
    """A majorant in which a rising product of the two axes is split into a term on each.

    The product is c·X·t with X = e^(pt′), and it is to be outweighed by a term −d·e^(qt). Young's
    inequality gives X·qt ≤ X (log X − log λ − 1) + λ e^(qt) for any λ > 0. Choose λ just below
    dq/c; a negative term in X·t′, such as Stirling's in −log Γ(X), must then cancel X log X.
    """
    for i, j in ((0, 1), (1, 0)):
        own, other = TIMES[i][2:], TIMES[j][2:]
        xs = (k[:2] for k, c in growth.items() if k[i] > 0 == k[j] and k[2:] == other and c > 0)
        x = next((x for x in xs if growth.get((*x, *own), 0) < 0), None)
        falling = [k for k, d in growth.items() if k[j] > 0 == k[i] and k[2:] == (0, 0) and d < 0]
        if x and falling:
            mixed, lead = (*x, *other), falling[0]
            weight = growth[mixed] / fmpq(lead[j])
            share = (-arb(growth[lead]) * (1 - 2**-12) / weight).mid()
            bound = {(*x, *own): x[i], (*x, 0, 0): -share.log() - 1, lead: share}
            growth = plus({**growth, mixed: 0}, bound, weight)
    return growth


def _is_finite(growth: Growth | None) -> bool:
    return growth is not None and all(abs(arb(c)) < _LARGEST_COEFFICIENT for c in growth.values())


def _upper(c: Number) -> fmpq:
    """A rational upper bound, so that any two compare."""
    return fmpq(c) if not isinstance(c, arb) else fmpq((c * 2**20).upper().ceil().fmpz(), 2**20)
