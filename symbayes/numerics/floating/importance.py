"""Terms of several variables in floating point, and rough draws from them, for figures only."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Symbol
from symbayes.numerics.floating.logarithms import Array, Columns, holds, log_kernel
from symbayes.numerics.floating.peaks import float_range

_PROPOSALS, _ELITE, _ROUNDS = 10_000, 100, 40
_DEGREES = 5  # of the Student t that proposes, whose tails must cover the target's
_GRID_POINTS, _GRID_REACH = 20_000, 3.8  # in all; and in normal scores along each axis
_USEFUL = 0.25  # the effective share of the proposals at which they are trusted


def log_terms(terms: Sequence[Term], at: Columns) -> Array | None:
    """The logarithm of a sum of terms at values that broadcast; None if an axis lists points."""
    total = np.full(np.broadcast_shapes(*(column.shape for column in at.values())), -np.inf)
    for term in terms:
        inside = np.ones(total.shape, bool)
        for x, axis in term.region.axes.items():
            if isinstance(axis, Points) or x not in at:
                return None
            lower, upper = float_range(axis)
            inside &= (at[x] >= lower) & (at[x] <= upper)
        with np.errstate(all="ignore"):
            for condition in term.region.conditions:
                inside &= holds(condition, at)
            log = log_kernel(term.kernel, frozenset(at))(at).log
            total = np.logaddexp(total, np.where(inside & ~np.isnan(log), log, -np.inf))
    return total


def _from_line(z: Array, lower: float, upper: float) -> tuple[Array, Array]:
    """The real line mapped onto a range, and the logarithm of the map's slope."""
    if math.isfinite(upper - lower):
        share = 1 / (1 + np.exp(-z))
        return lower + (upper - lower) * share, -np.logaddexp(0, z) - np.logaddexp(0, -z)
    if math.isfinite(lower) or math.isfinite(upper):
        return (lower + np.exp(z) if math.isfinite(lower) else upper - np.exp(z)), z
    return z, np.zeros(len(z))


def resampled(terms: Sequence[Term], size: int) -> Columns | None:
    """Draws by adaptive importance sampling, with each range mapped onto the line.

    The proposal climbs by the cross-entropy method, and then takes the weighted moments. None
    unless the weights end nearly even, as they do for one smooth hill.
    """
    if any(axis.discrete for term in terms for axis in term.region.axes.values()):
        return None
    ends = {x: [float_range(t.region.axes[x]) for t in terms] for x in terms[0].region.axes}
    ranges = [(np.min(own), np.max(own)) for own in ends.values()]
    rng, centre, root = np.random.default_rng(0), np.zeros(len(ends)), np.eye(len(ends))
    for _ in range(_ROUNDS):
        t = rng.standard_normal((_PROPOSALS, len(ends)))
        t *= np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (_PROPOSALS, 1)))
        z = centre + t @ root.T
        with np.errstate(all="ignore"):
            mapped = [_from_line(own, *limits) for own, limits in zip(z.T, ranges, strict=True)]
            points = {x: column for x, (column, _) in zip(ends, mapped, strict=True)}
            logs = log_terms(terms, points)
        if logs is None or not np.isfinite(logs.max()):
            return None
        logs += sum(slope for _, slope in mapped)
        ratios = logs + (_DEGREES + len(ends)) / 2 * np.log1p((t**2).sum(axis=1) / _DEGREES)
        weights = np.exp(ratios - ratios.max())
        weights /= weights.sum()
        effective = 1 / (weights**2).sum()
        if effective > _USEFUL * _PROPOSALS:
            # Systematic resampling adds the least noise.
            chosen = np.searchsorted(weights.cumsum(), (np.arange(size) + 0.5) / size)
            return {x: column[chosen] for x, column in points.items()}
        if effective < _ELITE:
            weights = (logs >= np.sort(logs)[-_ELITE]) & np.isfinite(logs)
            weights = weights / weights.sum()
        # About the old centre, so that the proposal widens while it has far to go.
        spread = ((z - centre).T * weights) @ (z - centre)
        centre, root = weights @ z, np.linalg.cholesky(spread + 1e-4 * root @ root.T)
    return None


def log_section(x: Symbol, terms: Sequence[Term], source: Term) -> Callable[[float], float] | None:
    """The logarithm of the terms' integral over all but x, by the midpoint rule on a grid at the
    quantiles of those other variables under their own distribution, the `source`."""
    draws = resampled([source], _PROPOSALS)
    others = {tuple(u for u in term.region.axes if u != x) for term in terms}
    if draws is None or len(others) > 1:
        return None
    (variables,) = others
    scores = np.linspace(-_GRID_REACH, _GRID_REACH, round(_GRID_POINTS ** (1 / len(variables))))
    edges = [np.unique(np.quantile(draws[u], [*map(NormalDist().cdf, scores)])) for u in variables]
    grid = dict(zip(variables, np.ix_(*((e[1:] + e[:-1]) / 2 for e in edges)), strict=True))
    volumes = sum(np.ix_(*(np.log(np.diff(e)) for e in edges)))

    def at(place: float) -> float:
        logs = log_terms(terms, grid | {x: np.array(place)})
        return -math.inf if logs is None else float(np.logaddexp.reduce(logs + volumes, axis=None))

    return at
