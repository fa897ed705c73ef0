"""Terms of several variables in floating point, and rough draws from them, for figures only."""

from collections.abc import Sequence

import numpy as np

from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Symbol
from symbayes.numerics.floating.logarithms import Array, Columns, formula, log_kernel
from symbayes.numerics.floating.peaks import float_range

_PROPOSALS, _ROUNDS = 20_000, 8
_DEGREES = 5  # of the Student t that proposes, whose tails must cover the target's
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
                signs = np.sign(formula(condition.scalar)(at))
                inside &= np.isin(signs, [s for s in (-1, 0, 1) if condition.accepts(s)])
            log = log_kernel(term.kernel, frozenset(at))(at).log
            total = np.logaddexp(total, np.where(inside & ~np.isnan(log), log, -np.inf))
    return total


def resampled(
    terms: Sequence[Term], start: dict[Symbol, tuple[float, float]], size: int
) -> Columns | None:
    """Draws by adaptive importance sampling, from a centre and a width for each variable.

    None unless the weights end nearly even, as they do for one smooth hill.
    """
    rng = np.random.default_rng(0)
    centre, widths = np.array(list(start.values())).T
    root = np.diag(widths)
    for _ in range(_ROUNDS):
        z = rng.standard_normal((_PROPOSALS, len(start)))
        z *= np.sqrt(_DEGREES / rng.chisquare(_DEGREES, (_PROPOSALS, 1)))
        points = centre + z @ root.T
        logs = log_terms(terms, dict(zip(start, points.T, strict=True)))
        if logs is None or not np.isfinite(logs.max()):
            return None
        logs += (_DEGREES + len(start)) / 2 * np.log1p((z**2).sum(axis=1) / _DEGREES)
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        if 1 / (weights**2).sum() > _USEFUL * _PROPOSALS:
            return dict(zip(start, rng.choice(points, size, p=weights).T, strict=True))
        centre = weights @ points
        spread = ((points - centre).T * weights) @ (points - centre)
        root = np.linalg.cholesky(spread + 1e-4 * root @ root.T)
    return None
