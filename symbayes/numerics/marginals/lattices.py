"""Marginals of an integral over many scale parameters, from the nodes of its nested quadrature."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Symbol
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.numerics.nested.lattice import Lattice
from symbayes.numerics.nested.scales import Level, Scales
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend

_FEWEST_BITS = 24  # enough for four digits
_STEP_BITS = 4  # by which a lattice is made finer, so that the next request may not need another
_COMPONENT_COST = 10  # multiplications, for the probability or the density of one
_FLOAT_TAIL, _MOST_STEPS = fmpq(1, 10**6), 20  # of a quantile that is first sought in floats
_HIGHEST_STEP = 1.1  # above 1/2 + Si(x)/π


class _Components(NamedTuple):
    """Each mass with two numbers that place it. A sum over them, with `lost`, times `scale`."""

    rows: list[tuple[arb, arb, arb]]
    lost: arb
    scale: arb


class _OnLattice(Marginal):
    is_planar = True

    def __init__(self) -> None:
        self._made: dict[tuple[bool, int], _Components] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_made": {}}  # balls do not pickle

    def _make(self, bits: int, heights: bool) -> _Components:
        raise NotImplementedError

    def _at(self, bits: int, heights: bool = False) -> tuple[_Components, int]:
        """The components for an area or for a height, and the precision to work them at.

        A finer lattice serves, if one has been made.
        """
        steps = math.ceil(max(bits - _FEWEST_BITS, 0) / _STEP_BITS)
        made = (own for kind, own in self._made if kind == heights and own >= bits)
        bits = min(made, default=_FEWEST_BITS + steps * _STEP_BITS)
        if (heights, bits) not in self._made:
            with balls.working(bits + GUARD_BITS):
                self._made[heights, bits] = self._make(bits, heights)
        found = self._made[heights, bits]
        spend(_COMPONENT_COST * len(found.rows))
        return found, bits + GUARD_BITS

    def _height(self, x: arb, bits: int) -> arb:
        raise NotImplementedError

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        """Its derivatives have no bound."""
        return [self._height(arb(x), bits), *[arb.nan()] * order]

    def estimate(self, x: float) -> arb:
        """What cannot be told from zero is zero, so that the tails have no floor."""
        height = self._height(arb(x), 0)
        return height.mid() if height > 0 else arb()


class ScaleMarginal(_OnLattice):
    """One of the scales themselves, by Whittaker's cardinal series in u = log x.

    With ∫ |g| ≤ M on a strip of half-width θ, the Fourier transform of g is below M·exp(−θ|ω|). So
    the series of step h is out by at most 2ε/(πθ), and its integral by at most ε = M·exp(−πθ/h).
    """

    def __init__(self, tree: Scales, x: Symbol) -> None:
        super().__init__()
        self.tree, self.x = tree, x

    def _make(self, bits: int, heights: bool) -> _Components:
        lattice = Lattice(self.tree.root, bits, doubled=self.x)
        found, axis = lattice.masses(frozenset({self.x})), lattice.axes[self.x]
        masses: dict[int, arb] = {}
        for place, mass in found[0]:
            masses[place[self.x]] = masses.get(place[self.x], arb()) + mass
        whole = sum(masses.values(), found[1]) * lattice.error**2
        miss = whole * (axis.growth - arb.pi() * axis.angle / axis.step).exp()
        lost = found[1] / axis.step + miss / axis.angle
        lost = lost if heights else _HIGHEST_STEP * found[1] + miss
        rows = [(mass, arb(j), axis.step) for j, mass in masses.items()]
        return _Components(rows, PLUS_MINUS_ONE * lost, self.tree.constant.ball() / lattice.error)

    def below(self, x: arb | None, bits: int) -> arb:
        (rows, lost, scale), precision = self._at(bits)
        with balls.working(precision):
            if x is None:
                return sum((mass for mass, _, _ in rows), lost) * scale
            t, pi = x.log() / rows[0][2], arb.pi()
            return sum((m * (0.5 + (pi * (t - j)).si() / pi) for m, j, _ in rows), lost) * scale

    def _height(self, x: arb, bits: int) -> arb:
        (rows, lost, scale), precision = self._at(bits, heights=True)
        with balls.working(precision):
            t = x.log() / rows[0][2]
            return sum((m * (t - j).sinc_pi() / h for m, j, h in rows), lost) * scale / x

    @cached_property
    def hill(self) -> Hill:
        (rows, _, _), precision = self._at(0)
        with balls.working(precision):
            _, j, step = max(rows, key=lambda row: row[0].mid())
            centre = (j * step).exp()
            return Hill(balls.midpoint(centre), balls.midpoint(centre * step))


class _Tangent(NamedTuple):
    """To the distribution function of some normal components, as a root's last probes are close."""

    x: arb
    area: arb
    height: arb
    bend: arb
    """At least half the size of the second derivative, anywhere."""
    whole: arb

    @classmethod
    def of(cls, rows: list[tuple[arb, arb, arb]], x: arb) -> Self:
        twice = height = bend = whole = arb()
        for mass, mean, k in rows:
            z, peak = (mean - x) * k, mass * k
            twice += mass * z.erfc()
            height += peak * (-z * z).exp()
            bend += peak * k
            whole += mass
        return cls(x, twice / 2, height / arb.pi().sqrt(), bend / 4, whole)  # 1/√(2πe) < 1/4

    def error(self, x: arb) -> arb:
        return self.bend * abs(x - self.x).upper() ** 2

    def area_to(self, x: arb) -> arb:
        return self.area + self.height * (x - self.x) + PLUS_MINUS_ONE * self.error(x)


class NormalMixture(_OnLattice):
    """A variable that is normal given the scales: one component at each of their nodes.

    `steering` bounds the joint density on a strip at every real x, so one relative error holds for
    the density and for every event. `peaks` is the `weight` times each component's greatest height,
    which bounds what the tails add to the density.
    """

    def __init__(
        self,
        weight: Scales,
        peaks: Scales,
        steering: Mapping[Symbol, Level],
        mean: Kernel,
        variance: Kernel,
    ) -> None:
        super().__init__()
        self.weight, self.peaks, self.steering = weight, peaks, steering
        self.mean, self.variance = mean, variance
        self.centre = None if mean.symbols else mean.exact
        self._tangents: dict[int, _Tangent] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_tangents": {}}

    def _make(self, bits: int, heights: bool) -> _Components:
        tree = self.peaks if heights else self.weight
        lattice = Lattice(tree.root, bits, self.steering)
        found = lattice.masses(self.mean.symbols | self.variance.symbols)
        places = [place for place, _ in found[0]]
        means = lattice.values(self.mean, places)
        widths = lattice.values((self.variance * 2) ** fmpq(-1, 2), places)
        rows = [*zip((mass for _, mass in found[0]), means, widths, strict=True)]
        return _Components(rows, arb(0).union(found[1]), tree.constant.ball() / lattice.error)

    def below(self, x: arb | None, bits: int) -> arb:
        (rows, lost, scale), precision = self._at(bits)
        with balls.working(precision):
            known = self._tangents.get(precision)
            if x is None:
                return ((known.whole if known else sum(row[0] for row in rows)) + lost) * scale
            if known and known.error(x) < known.whole * 2.0 ** (GUARD_BITS - precision - 8):
                return (known.area_to(x) + lost) * scale
            known = self._tangents[precision] = _Tangent.of(rows, x)
            return (known.area + lost) * scale

    def _height(self, x: arb, bits: int) -> arb:
        (rows, lost, scale), precision = self._at(bits, heights=True)
        with balls.working(precision):
            scores = ((mass, (mean - x) * k) for mass, mean, k in rows)
            return sum((mass * (-z * z).exp() for mass, z in scores), lost) * scale

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb | None:
        """Newton's method in floats, from the middle."""
        if not _FLOAT_TAIL < q < 1 - _FLOAT_TAIL:
            return None
        ((rows, _, _), precision), (centre, width) = self._at(bits), self.hill
        with balls.working(precision):
            whole, t = sum(mass for mass, _, _ in rows), 0.0
            floats = [
                (float(mass / whole), float((mean - centre) / width), float(k * width))
                for mass, mean, k in rows
            ]
            for _ in range(_MOST_STEPS):
                area = sum(w * math.erfc((m - t) * k) for w, m, k in floats) / 2
                slope = sum(w * k * math.exp(-(((m - t) * k) ** 2)) for w, m, k in floats)
                step = (float(q) - area) * math.sqrt(math.pi) / max(slope, 1e-300)
                t += max(-1, min(step, 1))
                if abs(step) < 2 ** (-bits / 2 - 2):
                    return centre + width * arb(t, 2.0 ** -min(bits - 4, 40))
        return None

    @cached_property
    def hill(self) -> Hill:
        (rows, _, _), precision = self._at(0)
        with balls.working(precision):
            whole = sum((mass for mass, _, _ in rows), arb())
            centre = sum(mass * mean for mass, mean, _ in rows) / whole
            sharpness = sum(mass * k for mass, _, k in rows) / whole
            return Hill(balls.midpoint(centre), balls.midpoint(0.75 / sharpness))
