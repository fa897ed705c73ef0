"""g(x) = ∫ w(y) p(x | y) dy as a finite mixture: one component at each node of a mesh in y.

The error of Gauss's rule needs a bound on the integrand at complex y. There the component is no
longer a distribution, but its family bounds ∫ |p| dx by some K. With K in the bound of each panel,
one error holds for the probability of every event in x, and a second bound gives one for the
density and its derivatives at every x. On a cell that is left out, y is real and K = 1.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, compress, product, starmap
from operator import mul
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from flint import acb, arb, fmpq

from symbayes.algebra.evaluation import AccuracyError
from symbayes.algebra.kernel import Kernel
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.numerics.marginals.thinning import thinned
from symbayes.numerics.quadrature import gauss_legendre, nodes
from symbayes.numerics.quadrature.atlas import Atlas, plane_bits
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.cell_bounds import beside, is_power_series
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.gauss_legendre import Cell
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, ProductNode, SumNode
from symbayes.numerics.quadrature.points import GridEvaluator
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import solve
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress, spend

_LINE_BITS = 44  # enough for a table, so that one mesh serves it
_SPARE_BITS = 8  # in a finer mesh on a line, so that the next request may not need another
_PLANE_BITS = 26  # enough for four digits
_THINNED_BITS = 80  # past which an interpolant has about as many points as Gauss's rule
_SHARE = 1 / 10  # of the work that a quadrature is allowed
_MOST_PIECES, _MOST_GROWTH = 24, 50  # along a side of a panel, to bring log K down so far
_MARGIN_STEP = 4  # log K is rounded up to a multiple, so that like groups have the same rules
_SAMPLE = 48  # components, which stand for all in a first guess
_MOST_STEPS = 3  # from that guess, before a safeguarded search takes over
_COMPONENT_COST = 40  # multiplications, for the probability or the density of one
_MOST_CUTS = 3  # of a panel, to tell on which side of a point its components peak
_ROUGH = arb(2.0**-12)  # the error of a probability in that guess
_NARROW = 2.0**-24  # of a hill's width: a ball that plain arithmetic encloses well


class Component(Protocol):
    """A distribution with one peak, at real balls for its parameters."""

    def cdf(self, x: arb, slack: arb) -> arb:
        """Its radius need be no less than `slack`."""

    def pdf(self, x: arb) -> arb: ...
    def dlog(self, x: arb) -> arb: ...
    def d2log(self, x: arb) -> arb: ...

    def hill(self) -> tuple[arb, arb]:
        """A point near its middle, and a width. If its family has a `peak`, 1/width is one too."""


class Family(Protocol):
    """The distribution of x given y. For k ≤ 2, |p⁽ᵏ⁾(x)| ≤ K·(κ/`room`(x))ᵏ⁺¹."""

    @property
    def parameters(self) -> Sequence[Scalar]:
        """As functions of y. A component takes the first two, and `growth` all."""

    @property
    def steepness(self) -> Kernel:
        """κ, at real y."""

    @property
    def peak(self) -> Kernel | None:
        """A bound for p at every x, if it has one at every real y."""

    @property
    def centre(self) -> Scalar | None:
        """The point about which every component is symmetric, if there is one."""

    @property
    def course(self) -> tuple[int, bool]:
        """The way that every component goes, or 0; and whether they then grow without bound."""

    def component(self, *parameters: arb) -> Component: ...
    def room(self, x: arb) -> arb: ...

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        """log K and κ on boxes of parameters; NaN unless p is analytic there."""


class _Part:
    """The parameters on one half range of each axis, in the coordinates of the weight."""

    def __init__(self, weight: HalfRangeIntegrand, family: Family, compiler: Compiler) -> None:
        self.weight, self.family, self.compiler = weight, family, compiler
        self.parameters = [_compiled(s, compiler) for s in family.parameters]
        self.steepest: dict[Cell, arb] = {}
        """κ on all the ellipses of a cell that have been bounded."""
        self._margins: dict[tuple[Cell, int, int], arb] = {}

    def margin(self, cell: Cell, axis: int, rho: int) -> arb:
        if (key := (cell, axis, rho)) not in self._margins:
            growth, steepness = self.family.growth(*map(cell.box(axis, rho).value, self.parameters))
            if finite := growth.is_finite() and steepness.is_finite():
                self.steepest[cell] = steepness.max(self.steepest.get(cell, arb())).upper()
            self._margins[key] = growth.upper() if finite else arb.nan()
        return self._margins[key]

    @cached_property
    def evaluators(self) -> list[GridEvaluator]:
        dimension = len(self.weight.halves)
        return [GridEvaluator(self.weight._replace(f=p), dimension) for p in self.parameters[:2]]

    def falls_from(
        self, x: arb, side: int, centre: Sequence[arb], halves: Sequence[arb], cuts: int
    ) -> bool:
        """Whether every component of a cell is proved to be past its peak at x."""
        box = ComplexBox(centre, [acb(PLUS_MINUS_ONE * half) for half in halves], self.weight.root)
        components = self.family.component(*(box.value(p).real for p in self.parameters[:2]))
        if components.dlog(x) * side < 0:
            return True
        parts = product(*((c - h / 2, c + h / 2) for c, h in zip(centre, halves, strict=True)))
        smaller = [half / 2 for half in halves]
        return cuts > 0 and all(self.falls_from(x, side, c, smaller, cuts - 1) for c in parts)


def _compiled(s: Scalar, compiler: Compiler) -> ProductNode:
    """On a rectangle, in factors that each keep their sign, so that their growth cancels exactly.
    A numerator in both variables, with terms of both signs, gives a difference of two products."""
    if len(compiler.halves) == 1 or not symbols_of(s):
        return nodes.gathered(compiler.scalar(s))
    factors = compiler.kernel(compiler.factored(s))
    for i, (base, e) in enumerate(factors.powers):
        if isinstance(base, SumNode) and e == 1 and not nodes.sum_sign(base.terms):
            if not all(any(p.rates[axis] for p in base.terms) for axis in (0, 1)):
                continue
            rest = factors._replace(powers=factors.powers[:i] + factors.powers[i + 1 :])
            sides = ([p for p in nodes.scaled(base.terms, k) if nodes.sign(p) > 0] for k in (1, -1))
            plus, minus = map(tuple, sides)
            if len(plus + minus) == len(base.terms):
                first, second = (nodes.times((rest, nodes.gathered(t))) for t in (plus, minus))
                return nodes.alone(SumNode((first, *nodes.scaled((second,), -1))))
    return factors


class _Patch(NamedTuple):
    """A cell, with bounds for its mass and for the error of its rule."""

    part: _Part
    cell: Cell
    mass: arb
    error: arb


class Nodes:
    """The components and their weights, at one accuracy, and the error in any probability."""

    def __init__(
        self, bits: int, scale: arb, weights: list[arb], components: list[Component], error: arb
    ) -> None:
        self.bits, self.precision, self.scale = bits, balls.precision(), scale
        self.weights, self.components, self.error = weights, components, PLUS_MINUS_ONE * error
        self.total = sum(weights, self.error)
        self._last: tuple[arb, arb] | None = None
        self._taylor: tuple[arb, ...] | None = None

    @cached_property
    def density_errors(self) -> list[arb]:
        """For each order k, the error times `room`ᵏ⁺¹."""
        raise NotImplementedError

    @cached_property
    def peaks(self) -> tuple[list[Any], arb]:
        """The most that each part adds to g, and the most that all the rest adds."""
        raise NotImplementedError

    def derivatives(self, x: arb, order: int, *, wide: bool) -> list[arb]:
        """Of the finite mixture. On a wide ball, by the mean value form of each logarithm."""
        each, middle = self.components, x.mid() if wide else x
        heights = [*map(mul, self.weights, (c.pdf(middle) for c in each))]
        slopes = [c.dlog(x) for c in each] if order or wide else []
        if wide:
            step = x - middle
            heights = [h * (slope * step).exp() for h, slope in zip(heights, slopes, strict=True)]
        bends = (slope * slope + c.d2log(x) for slope, c in zip(slopes, each, strict=True))
        rows = iter(heights), map(mul, heights, slopes), map(mul, heights, bends)
        return [sum(row, arb()) for row in rows[: order + 1]]

    def reach(self, width: fmpq) -> arb:
        """How far Taylor's formula is tried."""
        found: arb = arb(width) * 2.0 ** -(self.bits / 4 + 1)
        return found.upper()

    def below(self, x: arb, width: fmpq) -> arb:
        """Of the finite mixture. A search closes in on one point, and a density costs far less than
        an incomplete Γ, so near the last point it is Taylor's formula with its remainder."""
        reach = self.reach(width)
        if self._last and abs(step := x - self._last[0]) < reach:
            centre, area = self._last
            if self._taylor is None:
                around = self.derivatives(centre + PLUS_MINUS_ONE * reach, 2, wide=True)[2]
                self._taylor = *self.derivatives(centre, 1, wide=False), around
            height, slope, bend = self._taylor
            added = step * (height + step * (slope + step * bend / 3) / 2)
            if added.rad() < self.error.rad():
                return area + added
        shares = (c.cdf(x, slack) for c, slack in zip(self.components, self._slacks, strict=True))
        area = sum(map(mul, self.weights, shares), arb())
        self._last, self._taylor = (x, area), None
        return area

    @cached_property
    def _slacks(self) -> list[arb]:
        """Errors in the components that come to less than that of the mesh."""
        each = self.error.rad() / (2 * len(self.weights))
        return [each / weight.abs_upper() for weight in self.weights]


N = TypeVar("N", bound=Nodes)


class _MeshNodes(Nodes):
    def __init__(self, atlas: Atlas, owner: dict[int, _Part], bits: int, scale: arb) -> None:
        self.parts = [*owner.values()]
        self.family, plane = self.parts[0].family, len(atlas.axes) == 2

        def margin(cell: Cell, axis: int, rho: int) -> arb:
            found = owner[id(cell.integrand)].margin(cell, axis, rho)
            return (found / _MARGIN_STEP).ceil() * _MARGIN_STEP if plane else found

        mesh = atlas.mesh(bits, margin, _SHARE if plane else 1)
        rules = [gauss_legendre.masses(*rule) for rule in progress(mesh.rules, "panels")]
        sums = [sum(masses, arb()) for _, masses, _ in rules]
        allowed = sum(map(abs, sums), arb()) * arb(2) ** -bits / (2 * len(rules))
        weights: list[arb] = []
        components: list[Component] = []
        self.panels: list[_Patch] = []
        for (panel, _), (places, masses, error), mass in zip(mesh.rules, rules, sums, strict=True):
            cell, part = panel.cell, owner[id(panel.cell.integrand)]
            whole = (abs(mass) + error).upper()
            if plane and bits <= _THINNED_BITS:
                places, masses, more = thinned(cell, places, masses, part.margin, allowed)
                error += more
            slight = error / len(masses)  # such nodes add no more than the rule's own error
            kept = [not abs(mass) < slight for mass in masses]
            rows = zip(*(at(places) for at in part.evaluators), strict=True)
            weights += compress(masses, kept)
            components += starmap(self.family.component, compress(rows, kept))
            error += sum(abs(m) for m, keep in zip(masses, kept, strict=True) if not keep)
            self.panels.append(_Patch(part, cell, whole, error))
        self.left_out = [_Patch(owner[id(c.integrand)], c, m, m) for c, m in mesh.neglected]
        error = sum((p.error for p in self.panels + self.left_out), arb())
        super().__init__(bits, scale, weights, components, error)

    def _left_out(self, h: Kernel) -> arb:
        compiled = {part: part.compiler.kernel(h) for part in self.parts}
        return sum((beside(compiled[p], cell, m) for p, cell, m, _ in self.left_out), arb())

    @cached_property
    def density_errors(self) -> list[arb]:
        steep = [(p.error, p.part.steepest[p.cell]) for p in self.panels]
        return [
            PLUS_MINUS_ONE
            * sum((e * kappa**k for e, kappa in steep), self._left_out(self.family.steepness**k))
            for k in (1, 2, 3)
        ]

    @cached_property
    def peaks(self) -> tuple[list[arb], arb]:
        peak = self.family.peak
        if peak is None or not all(nodes.sign(part.weight.f) > 0 for part in self.parts):
            return [], arb.nan()
        compiled = {part: part.compiler.kernel(peak) for part in self.parts}
        found = [beside(compiled[p], c, m) for p, c, m, _ in self.panels]
        return found, self._left_out(peak)


class FiniteMixture(Marginal, Generic[N]):
    """Its queries, from the components that stand for it at each accuracy."""

    is_mixture = True
    guesses = False
    """Whether an area costs so much that a quantile is better first guessed."""

    def __init__(self, x: Symbol, family: Family) -> None:
        self.x, self.family = x, family
        self.centre, (self.direction, self.pole) = family.centre, family.course
        self._meshes: dict[int, N] = {}

    def _made(self, bits: int) -> N:
        raise NotImplementedError

    @property
    def _roughest(self) -> N:
        return self._at(0)

    def _at(self, bits: int) -> N:
        """The coarsest mesh that is fine enough."""
        if self.is_planar:
            new = plane_bits(max(bits, _PLANE_BITS))[0]
        else:
            new = _LINE_BITS if bits <= _LINE_BITS else bits + _SPARE_BITS
        bits = min((b for b in self._meshes if b >= bits), default=new)
        if bits not in self._meshes:
            self._meshes[bits] = self._made(bits)
        found = self._meshes[bits]
        spend(_COMPONENT_COST * len(found.weights))
        return found

    def below(self, x: arb | None, bits: int) -> arb:
        found = self._at(bits)
        with balls.working(found.precision):
            area = found.total if x is None else found.below(x, self.hill.width) + found.error
            return area * found.scale

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        found = self._at(bits)
        with balls.working(found.precision):
            x = arb(x)
            if not (room := self.family.room(x).lower()) > 0:
                return [arb.nan()] * (order + 1)
            sums = found.derivatives(x, order, wide=x.rad() > arb(self.hill.width) * _NARROW)
            errors = (e / room ** (k + 1) for k, e in enumerate(found.density_errors))
            return [(g + e) * found.scale for g, e in zip(sums, errors, strict=False)]

    def estimate(self, x: float) -> arb:
        found, at = self._at(0), arb(x)
        with balls.working(64):
            heights = (component.pdf(at) for component in found.components)
            return (sum(map(mul, found.weights, heights), arb()) * found.scale).mid()

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb | None:
        """That of a sample of the components, and then Halley's method."""
        if not self.guesses or not fmpq(1, _SAMPLE * 4) < q < 1 - fmpq(1, _SAMPLE * 4):
            return None
        found, (centre, width) = self._at(bits), self.hill

        def excess(x: fmpq) -> arb:
            below = sum((c.cdf(arb(x), _ROUGH).mid() for c in self._sample), arb()) / len(
                self._sample
            )
            return (below * (1 - q) / (q * (1 - below))).log() if 0 < below < 1 else below - q

        with balls.working(found.precision):
            start = domain.coordinate(arb(centre)).union(domain.coordinate(arb(centre + width / 2)))
            x = arb(solve(excess, domain, 10, start).middle).mid()
            for _ in range(_MOST_STEPS):
                height, slope = found.derivatives(x, 1, wide=False)
                step = (found.total * q - found.below(x, width)) / height
                step = (step / (1 + step * slope / height / 2)).mid()
                if not self.family.room(x := (x + step).mid()) > 0 or abs(step) < width / 32:
                    break
            return x + PLUS_MINUS_ONE * found.reach(width) / 16

    @cached_property
    def _sample(self) -> list[Component]:
        """At equal steps of the weight, from left to right."""
        found = self._roughest
        rows = sorted(
            zip(found.components, found.weights, strict=True),
            key=lambda row: float(row[0].hill()[0]),
        )
        running = [
            *accumulate((float(s / found.total) for s in accumulate(w for _, w in rows)), max)
        ]
        places = (bisect_left(running, (k + 0.5) / _SAMPLE * running[-1]) for k in range(_SAMPLE))
        return [rows[i][0] for i in places]

    @cached_property
    def has_ceiling(self) -> bool:
        found = self._roughest
        with balls.working(found.precision):
            bounds = found.peaks[1], *found.density_errors
        return all(bound.is_finite() for bound in bounds)


class Mixture(FiniteMixture[_MeshNodes]):
    """The family is given in the axes of the weight's atlas. It is refused if it has no mesh."""

    def __init__(self, x: Symbol, atlas: Atlas, scale: Kernel, family: Family) -> None:
        """The weight is the constant `scale` times the kernel of the atlas."""
        super().__init__(x, family)
        self.scale = scale
        self.is_planar = self.guesses = len(atlas.axes) > 1
        self._chart(atlas)
        self._refused = math.inf  # the fewest bits that have had no mesh
        with suppress(AccuracyError):  # no other way would do better, so each query says why
            self._at(0)

    def _chart(self, atlas: Atlas) -> None:
        with balls.working(atlas.precision):
            parts = [_Part(w, self.family, atlas.compilers[id(w)]) for w in atlas.parts]
        self.atlas, self._parts = atlas, {id(part.weight): part for part in parts}
        charted = ((p, part.weight.root) for part in parts for p in part.parameters)
        if not all(is_power_series(p, root) for p, root in charted if root):
            self._chart(atlas.remade(tails=True))

    def _made(self, bits: int) -> _MeshNodes:
        with balls.working(plane_bits(bits)[1] if self.is_planar else bits + GUARD_BITS):
            if self.atlas.precision < balls.precision():
                self._chart(self.atlas.remade())
            if bits < self._refused and not (self.is_planar and self._is_too_narrow(bits)):
                try:
                    return _MeshNodes(self.atlas, self._parts, bits, self.scale.ball())
                except UnsolvedError:
                    if not self._meshes:
                        raise
        self._refused = min(bits, self._refused)
        others = " and ".join(y.name for y in self.atlas.posed)
        remedy = "Ask for four digits, or give" if self._meshes else "Give"
        raise AccuracyError(
            f"These digits of the distribution of {self.x} could not be certified in a reasonable "
            f"time, as it is too narrow at some values of {others}. "
            f"{remedy} those a prior with lighter tails, such as a gamma, or truncate it."
        )

    def _is_too_narrow(self, bits: int) -> bool:
        """Whether a panel that matters would have to be cut into very many. It only spares time."""
        rules = self.atlas.mesh(bits).rules
        least = max(p.cell.top + p.cell.log_volume for p, _ in rules) - bits * math.log(2)
        for cell in (p.cell for p, _ in rules if p.cell.middle + p.cell.log_volume > least):
            offsets = [acb(PLUS_MINUS_ONE, PLUS_MINUS_ONE) * h / _MOST_PIECES for h in cell.halves]
            box, part = (
                ComplexBox(cell.centre, offsets, cell.integrand.root),
                self._parts[id(cell.integrand)],
            )
            if self.family.growth(*map(box.value, part.parameters))[0] > _MOST_GROWTH:
                return True
        return False

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        """A component that peaks before x is lower beyond it than at x; any other is counted at
        its peak."""
        found = self._at(bits)
        with balls.working(found.precision):
            peaks, rest = found.peaks
            height = self.density(x, bits)[0]
            slight = height / found.scale / (16 * len(peaks))  # such a panel is not worth a proof
            for (part, cell, *_), peak in zip(found.panels, peaks, strict=True):
                if peak < slight or not part.falls_from(
                    arb(x), side, cell.centre, cell.halves, _MOST_CUTS
                ):
                    rest += peak
            return (height + rest * found.scale).upper()

    @cached_property
    def hill(self) -> Hill:
        """That of the heaviest component."""
        pairs = zip(self._roughest.weights, self._roughest.components, strict=True)
        heaviest = max(pairs, key=lambda pair: pair[0].mid())[1]
        with balls.working(64):
            return Hill(*map(balls.midpoint, heaviest.hill()))
