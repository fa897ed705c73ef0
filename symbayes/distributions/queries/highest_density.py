"""Highest-density regions: the values whose density, or probability, reaches some level.

Of a discrete distribution, values that tie at the boundary are all included, so the region may
hold more than the mass asked for. A value with probability of its own outranks any density.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import field
from functools import cache, partial
from typing import NamedTuple

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.cuts import in_order
from symbayes.algebra.evaluation import compare, enclosure, short_fraction, short_value
from symbayes.algebra.kernel import ZERO, Kernel, as_kernel, total
from symbayes.algebra.sorting import position, sorted_values
from symbayes.derivation.tree import Label
from symbayes.distributions.queries.answers import answer, as_certified, spoken
from symbayes.distributions.queries.incremental_cdf import IncrementalCdf
from symbayes.distributions.queries.quantiles import quantile
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, Scalar, as_integer
from symbayes.explanation.in_numbers import region_steps
from symbayes.integration import atoms, mixed_counts
from symbayes.integration.mesh_areas import MeshCdf
from symbayes.integration.univariate import Univariate
from symbayes.numerics import level_sets
from symbayes.numerics.curves import centre
from symbayes.numerics.extrema import MonotoneInterval, monotone_intervals, tail_bounds
from symbayes.numerics.level_sets import Crossings, Spans
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.ranking import RANKING_BITS, Ranked, are_equal, ranks
from symbayes.numerics.roots import (
    ROOT_BITS,
    Bracket,
    CostlyRoot,
    IsolatedRoot,
    Residuals,
    algebraic_guess,
    nearby,
    side_of,
    solve,
)
from symbayes.results.result import Bounds, Result
from symbayes.runtime.records import compared

Intervals = list[tuple[Scalar, Scalar]]

_DEPTHS = (2, 6, 18)  # powers of the mass left out, to bound a tail by; 2 serves up to Cauchy's


class _Superlevel(NamedTuple):
    """Intervals of a density, with a place for each crossing, and the level that cuts them out."""

    spans: Spans
    places: dict[MonotoneInterval, Scalar]
    level: Kernel


def region(dist: Univariate, mass: fmpq) -> tuple[Bounds, ...]:
    """The region as intervals from left to right; for a discrete one, as runs of values."""
    dist.require_numbers("the highest-density region")
    if not mass:
        raise InputError("A region of mass 0 is empty. Give a mass such as 0.95, or use .mode.")
    if mass == 1 and None in (dist.end(-1), dist.end(1)):
        raise InputError("The region of mass 1 has an infinite end. Give a mass such as 0.95.")
    run = mixed_counts.highest_run(dist, mass) if mass < 1 else None
    values, enough = _most_probable(dist, mass) if dist.discrete and not run else ([], False)
    if enough or not dist.continuous:
        intervals = [run] if run else _runs(dist, values)
        steps = partial(region_steps.runs, dist, mass, intervals)
        equations = partial(_held, dist, intervals)
    else:
        smooth_terms = (t for t in dist.terms if not t.region.axes[dist.x].discrete)
        slab = Univariate(dist.x, tuple(smooth_terms)) if dist.discrete else dist
        target = as_kernel(mass) - total(atoms.probability(dist, v) for v in values)
        monotone, (spans, places, _) = _deep_enough(slab, mass, target, not dist.discrete)
        ends = level_sets.placed(spans, places)
        smooth = [(a, b) for a, b in ends if a is not None and b is not None]
        intervals = _with_spikes(smooth, values)
        equations = partial(_balanced, slab, target, spans, places)
        steps = partial(region_steps.level, slab, mass, target, monotone, spans, places, intervals)

    def result(end: Scalar, name: str) -> Result:
        value = answer(dist, end, equations)
        return Result(value, Label(name), partial(region_steps.end, steps, Label(name), value))

    return tuple(Bounds(result(a, "lower end"), result(b, "upper end")) for a, b in intervals)


def _most_probable(dist: Univariate, mass: fmpq) -> tuple[list[Scalar], bool]:
    """The most probable values in order of size, and whether they reach the mass."""
    with balls.working(RANKING_BITS):
        taken: list[Ranked] = []
        running, last = arb(0), None
        for found in atoms.by_probability(dist):
            taken.append(found)
            # No later value is more probable than the first, though a density may hold the rest.
            first = len(taken) == 1 and not dist.continuous
            needed = float(mass / found.ball) if first else len(taken)
            limits.require(needed, limits.REGION_VALUES, "values", "Use .interval instead.")
            running += found.ball
            if last is None and running >= mass:
                last = found.ball
            if last is not None and found.ceiling < last:
                break
        # Only values whose balls cannot be told from those at the boundary need exact work.
        running, boundary = arb(0), None
        for found in taken:
            if not (running := running + found.ball) < mass:
                boundary = found.ball
                break
        if boundary is None:
            return sorted_values(found.value for found in taken), False
        values = [found.value for found in taken if found.ball > boundary]
        doubtful = [found for found in taken if not found.ball > boundary]
        running = sum((found.ball for found in taken if found.ball > boundary), arb(0))
        sizes = {id(found.value): found.ball for found in doubtful}
        for group in atoms.in_exact_order(dist, [found.value for found in doubtful]):
            values += group
            running += sum(sizes[id(value)] for value in group)
            if running >= mass or (not running < mass and _reach(dist, values, mass)):
                needed = not group[1:] or running - sizes[id(group[0])] < mass
                if not (needed or are_equal([atoms.probability(dist, v) for v in group])):
                    raise UnsolvedError(
                        f"The region needs only some of {dist.x} = {spoken(group[0])} and the "
                        "values that are as probable as far as certified digits can tell, and "
                        "they could not be ranked. Use .interval."
                    )
                return sorted_values(values), True
    return sorted_values(values), False


def _reach(dist: Univariate, values: list[Scalar], mass: fmpq) -> bool:
    if mass == 1:
        return False  # every value is wanted, however little it adds
    return compare(total(atoms.probability(dist, value) for value in values), mass) >= 0


def _runs(dist: Univariate, values: list[Scalar]) -> Intervals:
    """Values that follow one another in the support, joined."""
    listed, whole = atoms.listed(dist), atoms.counted(dist)
    runs: Intervals = []
    for value in values:
        joins = bool(runs) and not dist.continuous
        if joins and listed:
            i = position(listed, value)
            joins = not i or balls.sign(listed[i - 1] - runs[-1][1]) <= 0
        if joins and whole is not None:
            joins = balls.floor(value) - (as_integer(value) is not None) <= balls.floor(runs[-1][1])
        runs.append((runs.pop()[0] if joins else value, value))
    return runs


def _held(dist: Univariate, intervals: Intervals) -> Residuals:
    return as_certified(dist.within(intervals))


def _with_spikes(intervals: Intervals, spikes: list[Scalar]) -> Intervals:
    outside = (
        (v, v)
        for v in spikes
        if not any(balls.sign(v - a) >= 0 >= balls.sign(v - b) for a, b in intervals)
    )
    return sorted([*intervals, *outside], key=lambda pair: in_order(pair[0]))


def _balanced(
    dist: Univariate, target: Kernel, spans: Spans, places: dict[MonotoneInterval, Scalar]
) -> Residuals:
    close = {
        s: nearby(t, s.curve.bits if s.curve.marginal else 2 * ROOT_BITS) for s, t in places.items()
    }
    return _residuals(dist, target, spans, close)


def _deep_enough(
    dist: Univariate, mass: fmpq, target: Kernel, alone: bool
) -> tuple[list[MonotoneInterval], _Superlevel]:
    """The monotone intervals, and the set at a level that is above the bound on either tail."""
    if mass == 1:
        monotone = monotone_intervals(dist.shape_pieces, dist.x, HALF)
        return monotone, _of_density(dist, monotone, None, alone)
    for depth in _DEPTHS:
        monotone = monotone_intervals(dist.shape_pieces, dist.x, ((1 - mass) / 8) ** depth)
        found = _of_density(dist, monotone, target, alone)
        if all(enclosure(found.level / bound.ceiling, 8) > 2 for bound in tail_bounds(monotone)):
            return monotone, found
    raise UnsolvedError(
        "The region reaches too far into a tail whose shape could not be certified. "
        "Ask for a smaller mass, or use .interval."
    )


def _of_density(
    dist: Univariate, monotone: list[MonotoneInterval], target: Kernel | None, alone: bool
) -> _Superlevel:
    """Find between which two of the heights at the knots the level lies, and then the level.

    A `target` of None takes all the mass. `alone` says that there are no spikes beside the density.
    """
    knots = list(dict.fromkeys(knot for s in monotone for knot in (s.left, s.right)))
    rank = dict(zip(knots, ranks([ZERO, *(knot.height for knot in knots)])[1:], strict=True))
    if target is None:
        return _Superlevel(level_sets.above(monotone, rank, 0), {}, ZERO)
    by_rank = {r: knot.height for knot, r in rank.items()} | {0: ZERO}
    heights = [height for _, height in sorted(by_rank.items()) if height is not None]

    @cache
    def outcome(i: int, flats: bool) -> tuple[int, _Superlevel]:
        return _compared(dist, level_sets.above(monotone, rank, i, flats), heights[i], target)

    # The first height above which there is no more than the mass.
    i = bisect_left(range(len(heights)), True, 1, key=lambda i: outcome(i, False)[0] <= 0)
    if i < len(heights):
        flat = [s for s in monotone if not s.sign and rank[s.top] == i]
        for side, found in (outcome(i, False), outcome(i, bool(flat))):
            if not side:
                return found
        if outcome(i, bool(flat))[0] > 0:
            raise InputError(
                "The highest-density region is not unique: it needs only part of a range on which "
                f"the density is flat, such as from {spoken(flat[0].left.place, -1)} to "
                f"{spoken(flat[0].right.place, 1)}, and any part would do. Use .interval."
            )
    spans = level_sets.above(monotone, rank, i - 0.5)
    places = _by_quantiles(dist, spans, target) if alone else None
    if places is None:
        curve = monotone[0].curve
        level = Level(dist, target, spans, RangeMap(*_inner(heights[i - 1 : i + 1], curve.bits)))
        known, root = level.solved(curve.bits), CostlyRoot if curve.marginal else IsolatedRoot
        places = _proved(dist, spans, known.ends, target) or {
            s: root(RegionEnd(level, j, known), end).exact()
            for j, (s, end) in enumerate(known.ends.items())
        }
    crossings = (s.curve.at(place) for s, place in places.items())
    return _Superlevel(spans, places, next(crossings, heights[i - 1]))


def _inner(heights: list[Kernel], bits: int) -> Iterator[fmpq]:
    """Rationals just inside one or two heights; one too small to matter is taken as a bound."""
    for height, side in zip(heights, (1, -1), strict=False):
        ball = enclosure(height, bits + 24 if bits == ROOT_BITS else bits // 2)
        with balls.working(2 * ROOT_BITS):
            floor = arb(2) ** -(2**16)
            edge = ball.upper() if side > 0 else ball.lower()
            yield balls.midpoint(floor if side > 0 and 0 < edge < floor else edge)


def _compared(
    dist: Univariate, spans: Spans, level: Kernel, target: Kernel
) -> tuple[int, _Superlevel]:
    """The sign of the intervals' mass less the target."""
    if not (crossed := level_sets.crossed(spans)):
        return compare(dist.within(level_sets.placed(spans, {})), target), _Superlevel(
            spans, {}, level
        )
    bits = crossed[0].curve.bits
    height = enclosure(level, bits + 16)
    brackets = {s: level_sets.crossing(s, height, bits) for s in crossed}
    with balls.working(bits):
        inside = _area(dist.mesh_cdf or IncrementalCdf(dist), spans, brackets, bits * 3 // 4)
        side = side_of(inside - enclosure(target, ROOT_BITS))
    if side:
        return side, _Superlevel(spans, {}, level)
    if (places := _proved(dist, spans, brackets, target)) is not None:
        return 0, _Superlevel(spans, places, level)
    raise UnsolvedError(
        "The region changes its form at just this mass, or too near it to tell. "
        "Ask for a slightly different mass."
    )


def _proved(
    dist: Univariate, spans: Spans, brackets: dict[MonotoneInterval, Bracket], target: Kernel
) -> dict[MonotoneInterval, Scalar] | None:
    """Rational or quadratic ends, if there are such, at equal heights and with the exact mass."""
    if any(s.curve.marginal for s in brackets):
        return None
    places = {
        s: t for s, bracket in brackets.items() if (t := algebraic_guess(bracket)) is not None
    }
    if len(places) < len(brackets):
        return None
    gaps = (short_value(a - b) for a, b in _residuals(dist, target, spans, places))
    return places if all(gap is not None and cancel(gap) == 0 for gap in gaps) else None


def _by_quantiles(
    dist: Univariate, spans: Spans, target: Kernel
) -> dict[MonotoneInterval, Scalar] | None:
    """One unknown end is a quantile, and so are two that mirror each other."""
    crossed, rest = level_sets.crossed(spans), short_fraction(target)
    if rest is None or len(crossed) > 2:
        return None
    if len(crossed) == 2 and centre(dist.pieces, dist.x) is None:
        return None
    for span in spans:  # the mass is a sum of values of the cdf, with signs
        for end, side in zip(span, (-1, 1), strict=True):
            if not isinstance(end, MonotoneInterval):
                below: fmpq | None = fmpq(side > 0)
                if end is not None and end != dist.end(side):
                    below = short_fraction(dist.below(end).kernel)
                if below is None:
                    return None
                rest -= side * below
    side = -crossed[0].sign
    q = rest * side if len(crossed) == 1 else (rest * side + 1) / 2
    return {s: quantile(dist, p).kernel.exact for s, p in zip(crossed, (q, 1 - q), strict=False)}


def _area(cdf: IncrementalCdf | MeshCdf, spans: Spans, found: Crossings, bits: int) -> arb:
    """The probability of the intervals, wherever in its bracket each crossing lies."""
    ball = cdf.at(
        level_sets.placed(spans, {s: bracket.middle for s, bracket in found.items()}), bits
    )
    for s, bracket in found.items():
        highest = s.curve.height(bracket.high if s.sign > 0 else bracket.low)
        ball += arb(0, (highest * arb(bracket.high - bracket.low)).abs_upper())
    return ball


class _LevelBrackets(NamedTuple):
    level: Bracket
    ends: Crossings


@compared
class Level:
    """Equal heights at the crossed ends of some intervals, whose probability is `target`.

    The level lies in the `domain`, between two heights at which the intervals change in kind.
    Their probability falls as it rises, and each crossing moves one way, so the crossings at the
    two ends of the level's bracket enclose the true ones.
    """

    univariate: Univariate
    target: Kernel
    spans: Spans = field(compare=False)
    domain: RangeMap = field(compare=False)

    def solved(self, bits: int, known: _LevelBrackets | None = None) -> _LevelBrackets:
        crossed, dist = level_sets.crossed(self.spans), self.univariate
        cdf = dist.mesh_cdf or IncrementalCdf(dist)
        target = enclosure(self.target, bits + 8)
        tried = {known.level.middle: known.ends} if known else {}

        def start(s: MonotoneInterval, level: fmpq) -> arb | None:
            """The crossing at the nearest level tried, give or take how far off that level is."""
            if not tried:
                return None
            nearest = min(tried, key=lambda other: abs(level - other))
            error = min(abs(level / nearest - 1), fmpq(1))
            return tried[nearest][s].coordinates(s.domain) + arb(0, error)

        def excess(level: fmpq) -> arb:
            tried[level] = {
                s: level_sets.crossing(s, arb(level), bits + 8, start(s, level)) for s in crossed
            }
            inside = _area(cdf, self.spans, tried[level], bits + 8)
            if not (inside > 0 and inside < 1 and target < 1):
                return target - inside
            return (target * (1 - inside) / (inside * (1 - target))).log()

        near = known.level.coordinates(self.domain) if known else self._guess(target)
        level = solve(excess, self.domain, bits, near)
        low, high = tried[level.low], tried[level.high]
        return _LevelBrackets(level, {s: low[s].joined(high[s]) for s in crossed})

    @staticmethod
    def _guess(target: arb) -> arb:
        """About a normal density's level, as a share of its peak, in the coordinate of (0, 1)."""
        with balls.working(64):
            share = (1 - target) / (1 - target * 0.7)
            return RangeMap(fmpq(), fmpq(1)).coordinate(share) + arb(0, 1 / 4)


def _residuals(
    dist: Univariate, target: Kernel, spans: Spans, places: Mapping[MonotoneInterval, Scalar]
) -> Residuals:
    """The mass against its target, and the height at each crossing against that at the first."""
    heights = [s.curve.kernel.subs({dist.x: t}) for s, t in places.items()]
    intervals = level_sets.placed(spans, places)
    if any(s.curve.marginal for s in places):  # what the rules leave, which floats can afford
        mass, heights = (
            total(dist.between(*ends) for ends in intervals).flat,
            [h.flat for h in heights],
        )
    else:
        mass = dist.within(intervals)
    return (
        (mass, target),
        *((h, heights[0]) for h in heights[1:]),
    )


@compared
class RegionEnd:
    """One of the crossed ends, counted from the left. All the ends are solved for together."""

    level: Level
    index: int
    known: _LevelBrackets = field(compare=False)

    @property
    def name(self) -> str:
        return f"end {self.index + 1} of the highest-density region of {self.level.univariate.x}"

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        return list(self.level.solved(bits, self.known).ends.values())[self.index]

    def residuals(self, near: fmpq) -> Residuals:
        places = {s: end.middle for s, end in self.known.ends.items()}
        return _residuals(self.level.univariate, self.level.target, self.level.spans, places)

    def linearised(self, near: Scalar, box: arb) -> None:
        """The ends depend on one another."""
