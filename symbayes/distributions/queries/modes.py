"""Modes and maximum likelihood: the one point at which a curve is highest."""

from collections.abc import Iterable, Sequence
from functools import partial

from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.kernel import as_kernel, exponential
from symbayes.algebra.regions import HALF_LINE, Condition, Interval, Points
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.terms import Term
from symbayes.distributions.queries.answers import answer, as_certified, spoken
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.in_numbers import mode_steps
from symbayes.explanation.in_numbers.mode_steps import DENSITY, LIKELIHOOD, Objective
from symbayes.integration import atoms
from symbayes.integration.univariate import Univariate
from symbayes.numerics.curves import Curve, centre, smooth_pieces
from symbayes.numerics.derivatives import elementary_log_slope, plain_log_slope, rational_log_slope
from symbayes.numerics.extrema import (
    Knot,
    MonotoneInterval,
    highest,
    monotone_intervals,
    peak_residuals,
)
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.ranking import RANKING_BITS, are_equal
from symbayes.numerics.roots import Residuals, nearby
from symbayes.numerics.sign_changes import positive_on
from symbayes.results.result import Result

_MOST_TIES = 6  # that a message names
_MOST_RIVALS = 10**4  # values that balls cannot rank, and that are compared exactly
_TAIL_SHARE = fmpq(9, 10)  # of the peak; a likelihood may level off not far below it


def mode(dist: Univariate) -> Result:
    """The most probable value, if any value has probability; else the peak of the density."""
    found = _of_family(dist)
    return maximum(dist, DENSITY) if found is None else found


def _of_family(dist: Univariate) -> Result | None:
    """The peak that a whole family on the positive numbers states for itself."""
    regions = [part.region for part in dist.parts] if dist.named else []
    if len(regions) != 1 or regions[0].axes != {dist.x: HALF_LINE} or regions[0].conditions:
        return None
    if dist.named is None or (peak := Catalogued.of(dist.named).mode_formula()) is None:
        return None
    value, given = as_kernel(peak[0]), (*regions[0].given, *peak[1])
    given = tuple(c for c in given if c.symbols and c.symbols <= dist.symbols)
    steps = partial(mode_steps.formula, DENSITY, dist.parts[0].kernel, dist.x, value, given)
    return Result(value, DENSITY.label, steps, given)


def maximum_likelihood(x: Symbol, terms: Sequence[Term]) -> Result:
    """The value of x at which the likelihood is greatest."""
    return maximum(Univariate(x, tuple(terms)), LIKELIHOOD)


def maximum(dist: Univariate, objective: Objective) -> Result:
    if dist.symbols and (found := _symbolic(dist, objective)) is not None:
        return found
    dist.require_numbers(f"the {objective.summit}")
    if dist.discrete and (best := _most_probable(dist, objective)):
        if len(best) > 1:
            proved = are_equal([atoms.probability(dist, v) for v in best[: _MOST_TIES + 1]])
            raise _tie(dist.x, objective, best, proved)
        value = answer(dist, best[0], partial(_probabilities, dist, best[0]))
        return Result(
            value, objective.label, partial(mode_steps.most_probable, dist, objective, best[0])
        )
    if (end := _only_pole(dist)) is not None:
        steps = partial(mode_steps.unbounded, objective, dist.x, end)
        return Result(answer(dist, end, tuple), objective.label, steps)
    try:
        intervals = monotone_intervals(dist.shape_pieces, dist.x, _TAIL_SHARE)
    except UnsolvedError:
        if not (intervals := _by_sign_of_slope(dist)):
            raise
    if not intervals:
        raise InputError(
            f"The {objective.name} is zero for every {dist.x}, so it has no maximum. Check that "
            "the sampling model can give these data."
        )
    top = _summit(dist, objective, intervals)
    assert top.place is not None
    around = [s for s in intervals if top in (s.left, s.right)]
    within = RangeMap(around[0].left.place, around[-1].right.place)
    value = answer(dist, top.place, partial(_residuals, top, within))
    return Result(
        value, objective.label, partial(mode_steps.peak, objective, intervals, top, value)
    )


def _only_pole(dist: Univariate) -> Scalar | None:
    """The one end at which a mixture is infinite, whatever its shape may be elsewhere."""
    if len(dist.pieces) != 1:
        return None
    ((lower, upper, kernels),) = dist.pieces
    if not (marginal := Curve(kernels, dist.x).marginal):
        return None
    ends = ((lower, -1), (upper, 1))
    bounded = {end: marginal.is_bounded_at(end, side) for end, side in ends if end is not None}
    poles = [end for end, finite in bounded.items() if not finite]
    return poles[0] if len(poles) == 1 and None not in bounded.values() else None


def _by_sign_of_slope(dist: Univariate) -> list[MonotoneInterval]:
    """For a curve that levels off, as the profile of a negative binomial's size does. Its slope
    tends to 0, which no ball can settle; but the slope's own turns may be isolated exactly."""
    (curve, domain), *others = smooth_pieces(dist.pieces, dist.x)
    if others or dist.discrete or curve.marginal or curve.kernels[1:]:
        return []
    slope = elementary_log_slope(curve.kernel, dist.x)
    if not slope or rational_log_slope(exponential(slope), dist.x) is None:
        return []
    rising = positive_on(slope, dist.x, Interval(domain.lower, domain.upper))
    if len(rising) != 1 or rising[0].lower != domain.lower:
        return []
    first, last = Knot(curve, domain.lower, -1), Knot(curve, domain.upper, 1)
    if rising[0].upper == domain.upper:
        return [MonotoneInterval(first, last, 1)]
    top = Knot(curve, rising[0].upper)
    return [MonotoneInterval(first, top, 1), MonotoneInterval(top, last, -1)]


def _most_probable(dist: Univariate, objective: Objective) -> list[Scalar]:
    with balls.working(RANKING_BITS):
        near = []
        for found in atoms.by_probability(dist, peaks=_MOST_TIES):
            near.append(found)
            if found.ceiling < near[0].ball:
                break
            if len(near) > _MOST_RIVALS:
                raise _tie(dist.x, objective, sorted_values(f.value for f in near), proved=False)
    return atoms.in_exact_order(dist, [found.value for found in near])[0] if near else []


def _probabilities(dist: Univariate, value: Scalar) -> Residuals:
    return as_certified(*(dist.at(v).kernel for v in atoms.neighbours(dist, value, 1)))


def _residuals(top: Knot, within: RangeMap) -> Residuals:
    assert top.place is not None
    if not top.side:
        return peak_residuals(top.curve, nearby(top.place), within)
    return () if top.height is None else as_certified(top.height)


def _summit(dist: Univariate, objective: Objective, found: list[MonotoneInterval]) -> Knot:
    x = dist.x
    tops = highest(found)
    # A height that is only approached is no maximum, and no rival to one that is reached.
    reached = [s for s in tops if not s.sign or s.top.place is not None]
    if not reached:
        raise InputError(
            f"The {objective.name} has no maximum to be found: it keeps rising as {x} goes to "
            f"{'minus ' * (tops[0].sign < 0)}infinity. Put a prior on {x}, or limit its range."
        )
    tops = reached
    if flat := [s for s in tops if not s.sign]:
        raise _flat(x, objective, *flat)
    places = dict.fromkeys(s.top.place for s in tops)
    if len(places) > 1:
        # The peaks of a symmetric curve come in pairs, apart from one at its centre.
        mirrored = len(places) == 2 and not dist.discrete and centre(dist.pieces, x) is not None
        proved = mirrored or are_equal([s.top.height for s in tops])
        raise _tie(x, objective, [place for place in places if place is not None], proved)
    return tops[0].top


def _listing(words: Iterable[str]) -> str:
    *first, last = words
    if len(first) >= _MOST_TIES:
        return f"{', '.join(first[:_MOST_TIES])} and others"
    return f"{', '.join(first)} and {last}" if first else last


def _tie(x: Symbol, objective: Objective, values: list[Scalar], proved: bool) -> InputError:
    doubt = "" if proved else ", as far as certified digits can tell"
    named = _listing(map(spoken, values[: _MOST_TIES + 1]))
    remedy = "Compare them with .pmf." if label_of(values[0]) and objective == DENSITY else ""
    return InputError(
        f"The {objective.summit} is not unique{doubt}: {x} = {named} tie for the highest. "
        f"{remedy or objective.remedy}"
    )


def _flat(x: Symbol, objective: Objective, *flat: MonotoneInterval) -> InputError:
    ranges = (f"from {spoken(s.left.place, -1)} to {spoken(s.right.place, 1)}" for s in flat)
    return InputError(
        f"The {objective.summit} is not unique: the {objective.name} is flat at its highest, "
        f"for {x} {_listing(ranges)}. {objective.remedy}"
    )


def _symbolic(dist: Univariate, objective: Objective) -> Result | None:
    """The peak of one kernel whose slope has a linear numerator, or its end if it never turns."""
    x = dist.x
    if len(dist.parts) != 1:
        return None
    (part,) = dist.parts
    given = tuple(c for c in part.region.given if c.symbols <= dist.symbols)
    axis = part.region.axes[x]
    if isinstance(axis, Points) and len(axis.values) == 1:
        if not symbols_of(axis.values[0]) <= dist.symbols:  # a function of other variables
            return None
        steps = partial(mode_steps.only, objective, axis.values[0])
        return Result(as_kernel(axis.values[0]), objective.label, steps, given)
    ranges, dlog = slices(part.region, x), plain_log_slope(part.kernel, x)
    if axis.discrete or ranges is None or len(ranges) != 1 or dlog is None:
        return None
    axis, rest = ranges[0]
    given += rest.conditions
    scale, powers = factor(dlog)
    sides = {f: sign_on(f, part.region) for f in powers}
    unknown = [f for f, k in powers.items() if k % 2 and sides[f] is None]
    top: Scalar = scale
    for f, k in powers.items():
        top *= (sides[f] or f) if k % 2 else 1
    if isinstance(top, fmpq):
        end = axis.upper if top > 0 else axis.lower if top < 0 else None
        if end is None:
            return None
        steps = partial(mode_steps.monotone, objective, part.kernel, x, balls.sign(top), end)
        return Result(as_kernel(end), objective.label, steps, given)
    if any(powers[f] < 0 and x in f.free_symbols for f in unknown) or not (found := linear(top, x)):
        return None
    c, b = found
    demands = [
        -b if end is None else (c + b * end) * side
        for end, side in ((axis.lower, 1), (axis.upper, -1))
    ]
    if b == 0 or any(sign_on(s, rest) in (0, -1) for s in demands):
        return None
    given += tuple(Condition(s, ">") for s in demands if symbols_of(s))
    # Both parts are written as they are positive: (a − 1)/(a + b − 2).
    shared = any(f in factor(b)[1] for f in factor(c)[1])
    value = as_kernel(cancel(-c / b)) if shared else as_kernel(c) / -b
    explanation = partial(mode_steps.formula, objective, part.kernel, x, value, given)
    return Result(value, objective.label, explanation, given)
