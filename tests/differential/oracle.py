"""The oracle: SciPy's densities, integrated in floating point by a double-exponential rule.

It shares no code with the package, and gives NaN where it doubts itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np
from scipy import special

from symbayes.errors import DivergenceError, InputError

INF, TOLERANCE = math.inf, 2e-6


@dataclass(frozen=True)
class Piece:
    """Part of a measure: a log density between two ends, or log masses at some points."""

    log: Callable
    lower: float = -INF
    upper: float = INF
    points: np.ndarray | None = None
    kinks: tuple = ()

    def times(self, log, kinks=()):
        def product(x):
            a, b = self.log(x), log(x)
            return np.where((a == -INF) | (b == -INF), -INF, a + b)

        return replace(self, log=product, kinks=(*self.kinks, *map(float, kinks)))

    def nodes(self, density=64, reach=1e60):
        """Points and log weights, with a rule between the kinks."""
        if self.points is not None:
            return self.points, np.zeros(len(self.points))
        x, w = map(
            np.concatenate, zip(*(rule(*ends, density, reach) for ends in self.ranges), strict=True)
        )
        return x[w > -INF], w[w > -INF]

    @property
    def ranges(self):
        inner = {k for k in (0.0, *self.kinks) if self.lower < k < self.upper}
        return pairwise([self.lower, *sorted(inner), self.upper])

    def peaked(self):
        """The same, with kinks at the two highest peaks, where the rule then gathers its points."""
        found = self
        for _ in range(3 * (self.points is None)):
            x = np.unique(found.nodes()[0])
            h = self.log(x)
            best = x[np.argmax(h)]
            rivals = 1 + np.flatnonzero((h[1:-1] > h[:-2] + 1e-6) & (h[1:-1] >= h[2:]))
            rivals = rivals[abs(x[rivals] - best) > 0.1]
            peaks = [best, *x[rivals[np.argsort(h[rivals])[-1:]]]]
            inner = [
                k for k in peaks if min(k - self.lower, self.upper - k) > 1e-9 and abs(k) < 1e9
            ]
            found = replace(self, kinks=(*self.kinks, *inner)) if inner else found
        return found


def rule(a, b, density, reach):
    """Double-exponential points and log weights from a to b, either of which may be a column."""
    s = np.arange(-5 * density, 5 * density + 1) / density
    e, slope = np.exp(np.pi / 2 * np.sinh(s)), np.pi / 2 * np.cosh(s) / density
    if np.all(b - a == INF):
        x, w = (a + e**2 if np.all(b == INF) else b - e**2), 2 * e**2 * slope
    else:
        near = (b - a) / (1 + np.maximum(e, 1 / e) ** 2)
        x, w = np.where(s < 0, a + near, b - near), (b - a) * 2 * slope / (e + 1 / e) ** 2
    # Floats cannot come close to an end. A short reach stops further off, which shows what is lost.
    gap = 2e-15 * abs(x) * (reach < 1e60)
    inside = (a < x - gap) & (x + gap < b)
    return x, np.log(w * (inside & (abs(x) < reach) & (abs(x) > 1 / reach)))


def log_total(pieces, density=64):
    """The logarithm of the whole mass: infinite if it grows with the range, NaN if unsure."""
    coarse, fine = (
        special.logsumexp([-INF, *(y for p in pieces for y in _heights(p, *rule))])
        for rule in ((density * 2 // 3, 1e30), (density, 1e60))
    )
    if coarse == fine or abs(coarse - fine) < TOLERANCE / 4:
        return fine
    return INF if fine - coarse > 0.3 else math.nan


def _heights(piece, density, reach):
    x, w = piece.nodes(density, reach)
    logs = piece.log(x) + w
    logs[logs == INF] = -INF  # SciPy has rounded a point beside a pole onto it
    return [special.logsumexp(logs)] if len(x) else []


@dataclass(frozen=True)
class Law:
    """A distribution of one variable: its source, and its pieces."""

    source: str
    pieces: tuple

    def weighed(self, log, kinks=()):
        return tuple(p.times(log, kinks).peaked() for p in self.pieces)

    def log_mean(self, log, kinks=()):
        return log_total(self.weighed(log, kinks))

    def given(self, source, log, kinks=()):
        pieces = self.weighed(log, kinks)
        total = log_total(pieces)
        if abs(total) == INF:
            raise Impossible(source, InputError if total < 0 else DivergenceError)
        return Law(source, tuple(p.times(lambda x: 0 * x - total) for p in pieces))

    def chance(self, holds, kinks):
        return np.exp(self.log_mean(lambda x: np.log(1.0 * holds(x)), kinks))

    def moment(self, g, kinks=(0,)):
        """The mean of g, and of its size."""
        up, down = (
            np.exp(self.log_mean(lambda x, s=s: np.log(np.maximum(s * g(x), 0)), kinks))
            for s in (1, -1)
        )
        return up - down, up + down

    def height(self, x):
        """The log density, or the log probability."""
        logs = [
            np.where(
                (p.lower <= x) & (x <= p.upper) if p.points is None else np.isin(x, p.points),
                p.log(x),
                -INF,
            )
            for p in self.pieces
        ]
        return reduce(np.logaddexp, logs)

    @property
    def kinds(self):
        live = (p for p in self.pieces if log_total([p]) != -INF)
        return {"smooth" if p.points is None else "atoms" for p in live}

    def profile(self):
        x = np.unique(np.concatenate([p.nodes(32)[0] for p in self.pieces]))
        h = self.height(x)
        return x[h > -INF], h[h > -INF]


class Impossible(Exception):
    """The source has a total of zero or infinity, and must be refused with this kind of error."""
