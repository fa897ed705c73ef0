"""Long rational functions of one variable, each as one node.

A normal hierarchy leaves a ratio of polynomials whose degree grows with the number of groups. Ball
arithmetic on a box loses a factor for each degree, so these are bounded through their poles.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from operator import mul, sub, truediv
from typing import Any, NamedTuple

from flint import acb, acb_poly, arb, arb_poly, fmpq, fmpq_poly

from symbayes.exact import balls
from symbayes.exact.complex_boxes import NAN, disc
from symbayes.exact.factoring import as_fraction
from symbayes.exact.polynomials import collect_by
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, from_terms, univariate, variable
from symbayes.numerics.quadrature.functions import AnalyticFunction
from symbayes.numerics.quadrature.nodes import CallNode, ProductNode, alone, exponential, times
from symbayes.numerics.range_map import HalfRange

_LEAST_DEGREE = 6  # below it, plain ball arithmetic is close enough and quicker to set up
_BITS_A_DEGREE = 3  # that a polynomial may lose to cancellation among its roots


class Ratio(NamedTuple):
    """A polynomial over a product of others, in lowest terms."""

    above: fmpq_poly
    below: tuple[Poly, ...]
    x: Symbol

    @property
    def denominator(self) -> fmpq_poly:
        return math.prod((_dense(f, self.x) for f in self.below), start=fmpq_poly([1]))

    def apart(self) -> tuple["Ratio", Scalar]:
        """A ratio that stays bounded at infinity, and a polynomial. Under a growing power, a large
        constant would widen every ball."""
        quotient, remainder = divmod(self.above, self.denominator)
        if quotient.degree() < 1 or not remainder:
            return self, fmpq()
        whole = add(c * variable(self.x) ** k for k, c in enumerate(quotient.coeffs()))
        return self._replace(above=remainder), whole


def long_ratios(s: Scalar) -> tuple[list[tuple[Ratio, Scalar, Scalar]], Scalar]:
    """The long rational functions of one symbol in a scalar, each also as it is written and with
    the monomial that it multiplies; and the rest of the scalar."""
    if not isinstance(s, Poly):
        return [], s
    inner = [g for g in s.generators if isinstance(g, Poly)]
    for x in {x: None for g in inner if len(g.free_symbols) == 1 for x in g.free_symbols}:
        degrees = {g: p.degree() for g in inner if (p := univariate(g, x)) is not None}
        if sum(degrees.values()) < _LEAST_DEGREE:
            continue
        found, rest = [], []
        others = {g for g in s.generators if g != x and g not in degrees}
        for monomial, c in collect_by(s, others.__contains__).items():
            beside = from_terms({monomial: fmpq(1)})
            held = c.generators if isinstance(c, Poly) else ()
            if sum(k for g, k in degrees.items() if g in held) >= _LEAST_DEGREE and (
                ratio := _ratio(c, x)
            ):
                found.append((ratio, c, beside))
            else:
                rest.append(c * beside)
        return found, add(rest)
    return [], s


@lru_cache(maxsize=32)  # each half range asks
def _ratio(s: Poly, x: Symbol) -> Ratio | None:
    scale, powers = as_fraction(s)
    above = math.prod(
        (_dense(f, x) ** k for f, k in powers.items() if k > 0), start=fmpq_poly([scale])
    )
    below = []
    for f in (f for f, k in powers.items() for _ in range(-k)):
        quotient, remainder = divmod(above, _dense(f, x))
        if remainder:
            below.append(f)
        else:
            above = quotient
    return Ratio(above, tuple(below), x) if above else None


def _dense(p: Poly, x: Symbol) -> fmpq_poly:
    found = univariate(p, x)
    assert found is not None
    return found


def _root_bits(degree: int) -> int:
    return 64 * (2 + degree * _BITS_A_DEGREE // 64)


@lru_cache(maxsize=512)
def _roots(p: Poly, x: Symbol, bits: int) -> list[acb]:
    """With their multiplicities, on the real line or above it: the others mirror them."""
    with balls.working(bits):
        roots: Any = _dense(p, x).complex_roots()  # the type stubs leave out the multiplicities
    return [z for z, k in roots if not z.imag < 0 for _ in range(k)]


class _Chart(NamedTuple):
    """z = start + width·s, in which polynomials are evaluated. At a finite end it is x itself,
    as a shift would make their coefficients cancel."""

    half: HalfRange
    origin: fmpq
    step: fmpq

    @classmethod
    def of(cls, half: HalfRange) -> "_Chart | None":
        origin, step = half.origin, half.step
        return (
            cls(half, origin, step) if isinstance(origin, fmpq) and isinstance(step, fmpq) else None
        )

    @property
    def shifted(self) -> bool:
        return self.half.rate > 0 and self.origin != 0

    def z(self, s: Any) -> Any:
        return s * self.step + self.origin if self.shifted else s

    def polynomial(self, p: fmpq_poly) -> tuple[fmpq_poly, int]:
        """q and k with p(x) = sᵏ q(z)."""
        if self.shifted:
            return p, 0
        found = p(fmpq_poly([self.origin, self.step])).coeffs()
        if self.half.rate < 0:
            return fmpq_poly(found[::-1]), -p.degree()
        k = next(k for k, c in enumerate(found) if c)
        return fmpq_poly(found[k:]), k

    def poles(self, roots: Sequence[acb]) -> list[acb] | None:
        """The roots in z, without any at the origin; None if one may lie on the half range."""
        moved = [(root - self.origin) / self.step for root in roots]
        moved = [s**self.half.rate for s in moved if self.shifted or not s.is_zero()]
        if any(s.imag.contains(0) and not (s.real < 0 or s.real > 1) for s in moved):
            return None
        return [*map(self.z, moved)]


class _Smooth:
    """p/q, or log q if p is None. `poles` are the roots of q, and `residues` the sizes of the
    coefficients of their partial fractions; mirror images are counted in these."""

    def __init__(
        self, p: fmpq_poly | None, q: fmpq_poly, chart: _Chart, poles: list[acb], bits: int
    ) -> None:
        self.chart, self.logarithmic = chart, p is None
        p = q.derivative() if p is None else p
        with balls.working(bits):
            above, slope = acb_poly(p), acb_poly(q.derivative())
            sizes = [acb(1) if self.logarithmic else above(z) / slope(z) for z in poles]
            pairs = zip(sizes, poles, strict=True)
            self.residues = [r.abs_upper() * (1 if z.imag == 0 else 2) for r, z in pairs]
        self.poles = [+z for z in poles]
        self.p, self.q = (
            [*map(arb_poly, (f, f.derivative(), f.derivative().derivative()))] for f in (p, q)
        )
        self.whole_part = acb_poly((p // q).derivative().derivative().derivative())

    def at(self, s: arb) -> arb:
        z = self.chart.z(s)
        below: arb = self.q[0](z)
        return below.log() if self.logarithmic else self.p[0](z) / below

    def slope(self, box: acb) -> acb:
        """Taylor's formula about the centre. The kth derivative of r/(z − pole) is at most
        k!·|r|/dᵏ⁺¹, where d is the least distance to the pole."""
        box = self.chart.z(box)
        z = box.real.mid()
        step = box - z
        radius = step.abs_upper()
        gaps = [*map(sub, map(abs, map(sub, self.poles, repeat(z))), repeat(radius))]
        if not all(map(arb().__lt__, gaps)):
            return NAN
        (p, dp, d2p), (q, dq, d2q) = ([f(z) for f in row] for row in (self.p, self.q))
        value = p / q
        first = (dp - value * dq) / q
        squares = [*map(mul, gaps, gaps)]
        if self.logarithmic:
            rest = sum(map(truediv, self.residues, map(mul, squares, gaps)), arb())
            found: acb = value + first * step + disc(rest * radius * radius)
        else:
            rest = 3 * sum(map(truediv, self.residues, map(mul, squares, squares)), arb())
            rest += self.whole_part(box).abs_upper() / 2
            second = (d2p - 2 * first * dq - value * d2q) / q
            found = first + second * step + disc(rest * radius * radius)
        return found * self.chart.step if self.chart.shifted else found

    def node(self, along: tuple[int, int]) -> ProductNode | None:
        if not all(r.is_finite() for r in self.residues):  # a multiple pole
            return None
        function = AnalyticFunction(self.at, self.slope, cost=8 + len(self.poles))
        return alone(CallNode(function, (ProductNode(1, along),)))


def ratio_node(ratio: Ratio, half: HalfRange, along: tuple[int, int]) -> ProductNode | None:
    """The ratio on a half range, unless it has a pole inside or a multiple one."""
    above, below, x = ratio
    if (chart := _Chart.of(half)) is None:
        return None
    denominator = ratio.denominator
    bits = _root_bits(denominator.degree())
    with balls.working(bits):
        poles = chart.poles([z for f in below for z in _roots(f, x, bits)])
    (p, j), (q, k) = chart.polynomial(above), chart.polynomial(denominator)
    node = None if poles is None else _Smooth(p, q, chart, poles, bits).node(along)
    return node and times((node, _power_of_s(j - k, along)))


def polynomial_node(p: Poly, half: HalfRange, along: tuple[int, int]) -> ProductNode | None:
    """A long polynomial of one symbol, as exp(log), if it has no zero inside the half range."""
    (x,) = p.free_symbols
    dense, chart = univariate(p, x), _Chart.of(half)
    if dense is None or chart is None or dense.degree() < _LEAST_DEGREE:
        return None
    if min(dense.coeffs()) < 0 or chart.origin < 0:  # its roots may be slow to find, and of no use
        return None
    bits = _root_bits(2 * dense.degree())
    with balls.working(bits):
        poles = chart.poles(_roots(p, x, bits))
    q, k = chart.polynomial(dense)
    if poles is None or not q(chart.z(fmpq(1))) > 0:
        return None
    node = _Smooth(None, q, chart, poles, bits).node(along)
    return node and times((exponential((node,)), _power_of_s(k, along)))


def _power_of_s(k: int, along: tuple[int, int]) -> ProductNode:
    return ProductNode(1, (k * along[0], k * along[1]))
