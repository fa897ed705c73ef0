"""Scales that do not separate, but enter as those of a covariance V = I + Σ gₖZₖ, with Zₖ ≥ 0.

The integrand is det(V)^(−1/2) (yᵀV⁻¹y)^(−A) times a prior for each g. In any one g the determinant
is a product of factors 1 + λg, and the quadratic form a sum of terms s/(1 + λg), with s, λ ≥ 0. So
the bound on a strip of `scales` holds whatever A is, and the lattice is a full grid.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from flint import arb, arb_poly, fmpq, fmpq_mpoly_ctx

from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Symbol
from symbayes.numerics.nested.lattice import Axis, Lattice, Place
from symbayes.numerics.nested.scales import Level
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Coefficients: TypeAlias = Mapping[tuple[int, ...], fmpq]

_ROW_BITS = 1  # for the tails of many rows together
_MOST_NODES, _SPACING = 10, 0.35  # from which a tail is extrapolated, and their gaps in log g
_LONGEST_RUN = 1000  # nodes, after which no extrapolation is tried
_ROUGHEST = 2.0**-6  # the share of its own peak at which even a negligible row is cut


class Form(NamedTuple):
    """yᵀV⁻¹y = above/below, where `below` divides det V, by the powers of each variable."""

    above: Coefficients
    below: Coefficients
    exponent: fmpq
    """A."""


class _FarField(NamedTuple):
    """f = φ(1/g)/g^`fall`, where |log φ(w)/φ(0)| ≤ `speed`·|w|/(1 − `reach`·|w|) for complex w,
    whatever the other variables are. So a tail is summed from a polynomial through a few nodes."""

    fall: arb
    speed: arb
    reach: arb

    def weights(self, step: arb, ratios: Sequence[arb]) -> list[arb]:
        """Of the terms at which w is these `ratios` times that of the last."""
        found = []
        for i, t in enumerate(ratios):
            basis = arb_poly.from_roots([*ratios[:i], *ratios[i + 1 :]])
            sums = (c / (step * (self.fall + m)).expm1() for m, c in enumerate(basis.coeffs()))
            found.append(sum(sums, arb()) / basis(t) / t**self.fall)
        return found

    def error(self, step: arb, ws: Sequence[arb]) -> arb:
        """Over the last term, by Hermite's formula on a circle around the rising `ws`."""
        radius = (1 / (2 * self.reach + self.speed / len(ws))).mid()
        if not 2 * ws[-1] < radius:
            return arb.pos_inf()
        outer, last = (self.speed * w / (1 - self.reach * w) for w in (radius, ws[0]))
        height = (outer + last).exp()
        found = math.prod((w / (radius - w) for w in ws), start=height * radius / (radius - ws[0]))
        return (found / (step * self.fall).expm1()).upper()


@record
class _GridLevel(Level):
    """Its `sums` and `decays` are those of its own variable alone."""

    roots: int
    """The degree of `below`."""
    pull: fmpq
    """The slope of the form's power is at most this over g."""
    lag: fmpq | None
    """The slope of log `below` falls short of `roots` by at most this over g, if that is known."""

    def log_growth(self, angle: arb) -> arb:
        return super().log_growth(angle) - (angle.cos() * (angle / 2).cos()).log() * self.roots / 2

    def slope(self, at: Mapping[Symbol, arb], side: int) -> arb:
        more = self.pull / at[self.x] if side > 0 else fmpq(self.roots, 2)
        if side > 0 and self.lag is not None:
            more -= (self.roots - self.lag / at[self.x]).max(0) / 2
        return (super().slope(at, side) + more).upper()

    def far_field(self, exponent: fmpq) -> _FarField | None:
        """For large g, `lag` bounds Σ 1/λ, and `pull` A times the form's relative slope in 1/g."""
        x, one = self.x, {self.x: arb(1)}
        if self.lag is None or self.degree > 1 or any(t.below for t in self.decays):
            return None
        fall = fmpq(self.roots, 2) - self.power - sum(e for _, e in self.sums)
        speed = sum((t.value(one) for t in self.decays), arb(self.lag / 2 + self.pull))
        reach = arb(self.lag + self.pull / exponent)
        for b, e in self.sums:
            own = b.value({}) / b.value(one, x)
            speed, reach = speed + abs(e) * own, reach.max(own)
        return _FarField(arb(fall), speed.upper(), reach.upper())


def grid(priors: Sequence[Level], form: Form) -> Level | None:
    """One level inside another, from the first prior in; None if the tails have no bound.

    The slope of −log(q/p) is g(qp′ − pq′)/(pq), and a ratio of polynomials with positive values is
    at most the greatest ratio of their coefficients.
    """
    ring = fmpq_mpoly_ctx.get(("g", len(priors)))
    q, p = ring.from_dict(form.above), ring.from_dict(form.below)
    inside: tuple[Level, ...] = ()
    for k, prior in reversed([*enumerate(priors)]):
        g, roots = ring.gen(k), int(p.degrees()[k])
        slope = (q * p.derivative(k) - p * q.derivative(k)) * g
        pull = greatest_ratio((slope * g).to_dict(), (p * q).to_dict())
        if pull is None or {t.degree(prior.x) for t in prior.decays} != {-1}:
            return None
        lag = greatest_ratio(((roots * p - g * p.derivative(k)) * g).to_dict(), form.below)
        own = prior.x, prior.power, prior.sums, prior.decays
        inside = (_GridLevel(*own, inside, roots, form.exponent * pull, lag),)
    return inside[0]


def greatest_ratio(above: Coefficients, below: Coefficients) -> fmpq | None:
    """A bound for a ratio of polynomials where every variable is positive."""
    rising = {powers: c for powers, c in above.items() if c > 0}
    if not rising.keys() <= below.keys() or min(below.values()) < 0:
        return None
    return max((c / below[powers] for powers, c in rising.items()), default=fmpq())


class _GridAxis(Axis):
    """Its terms hold the outer priors too, so a low row is known as such, and is cut short."""

    lattice: Grid
    level: _GridLevel
    _top = arb()

    @cached_property
    def _tails(self) -> dict[tuple[int, int], tuple[arb, arb]]:
        return {}

    def tail(self, outer: Mapping[Symbol, arb], j: int, side: int) -> tuple[arb, arb]:
        """Its bounds hold whatever the outer variables are."""
        if (j, side) not in self._tails:
            self._tails[j, side] = super().tail({}, j, side)
        return self._tails[j, side]

    @cached_property
    def _far(self) -> _FarField | None:
        return self.level.far_field(self.lattice.form.exponent) if self.lattice.whole else None

    @cached_property
    def _rules(self) -> dict[int, tuple[arb, list[tuple[int, arb]]]]:
        return {}

    def _rule(self, far: _FarField, j: int) -> tuple[arb, list[tuple[int, arb]]]:
        """The error of the best extrapolation beyond a node, and its nodes with their weights."""
        if j not in self._rules:
            stride = math.ceil(_SPACING / float(self.step))
            nodes = range(j, j - stride * _MOST_NODES, -stride)
            ws = [self.node(-i) for i in nodes]
            errors = [far.error(self.step, ws[: k + 1]) for k in range(_MOST_NODES)]
            used = ws[: errors.index(error := min(errors)) + 1]
            weights = far.weights(self.step, [w / ws[0] for w in used])
            self._rules[j] = error, [*zip(nodes, weights, strict=False)]
        return self._rules[j]

    def march(
        self,
        term: Callable[[int], arb],
        outer: Mapping[Symbol, arb],
        values: dict[int, arb],
        j: int,
        side: int,
    ) -> Iterator[arb]:
        """Upwards, a term of few degrees of freedom falls slowly, but smoothly in 1/g."""
        if side > 0 and (far := self._far):
            allowed = self.allowance(values[j]).upper()
            for _ in range(_LONGEST_RUN):
                j += 1
                value = values[j] = term(j)
                error, rule = self._rule(far, j)
                if (error := error * value) < allowed:
                    known = (w * (values[i] if i in values else term(i)) for i, w in rule)
                    yield sum(known, PLUS_MINUS_ONE * error)
                    return
                if value < allowed:
                    break
        yield from super().march(term, outer, values, j, side)

    def allowance(self, height: arb) -> arb:
        self._top = self._top.max(height.mid())
        return (self._top * self.lattice.tolerance).min(height.upper() * _ROUGHEST)

    def terms(self, place: Place, outer: Mapping[Symbol, arb]) -> Callable[[int], arb]:
        x, lattice = self.level.x, self.lattice
        if self.children:
            return lambda j: self.children[0].row({**place, x: j}).total
        weight = math.prod((lattice.axes[y].prior(j) for y, j in place.items()), start=arb(1))
        above, below = (arb_poly([*side.values()]) for side in lattice.sides(place))
        a = arb(lattice.form.exponent)
        b, node, prior = a - 0.5, self.node, self.prior

        def term(j: int) -> arb:
            g = node(j)
            return weight * prior(j) * (b * below(g).log() - a * above(g).log()).exp()

        return term


class Grid(Lattice):
    """The lattice of a `grid`."""

    axis_type = _GridAxis

    def __init__(self, root: Level, form: Form, bits: int, *, whole: bool = True) -> None:
        """Unless only the `whole` integral is wanted, every node that counts is visited."""
        self.whole = whole
        super().__init__(root, bits + _ROW_BITS * len(root.inner))
        self.form = form
        degrees = [range(max(column) + 1) for column in zip(*form.above, *form.below, strict=True)]
        dense = [
            {powers: balls.ball(side.get(powers, fmpq())) for powers in product(*degrees)}
            for side in form[:2]
        ]
        self._sides: dict[tuple[int, ...], list[dict[tuple[int, ...], arb]]] = {(): dense}

    def sides(self, place: Place) -> list[dict[tuple[int, ...], arb]]:
        """`above` and `below` in the inner variables, with their powers in rising order."""
        key = tuple(place.values())
        if key in self._sides:
            return self._sides[key]
        *outer, (x, j) = place.items()
        g, found = self.axes[x].node(j), []
        for side in self.sides(dict(outer)):
            columns: dict[tuple[int, ...], list[arb]] = {}
            for powers, c in side.items():
                columns.setdefault(powers[1:], []).append(c)
            found.append({powers: arb_poly(column)(g) for powers, column in columns.items()})
        if self.axes[x].children[0].children:
            self._sides[key] = found
        return found
