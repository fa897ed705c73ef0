"""Draws from a bounded density on a box, by rejection under a step function that balls prove."""

import itertools
import math

import numpy as np
from flint import arb
from numpy.random import Generator

from symbayes import limits
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.scalars import Symbol
from symbayes.numerics.floating.logarithms import Array, log_kernel, to_float
from symbayes.runtime.progress import progress

_CELLS = 1024
_BATCH = 10**6  # proposals that are held at once


def next_batch(size: int, found: int, tried: int) -> int | None:
    """How many more to propose, at the rate of acceptance so far; None if that is too low."""
    if tried >= _BATCH and size * tried / (found + 1) > limits.PROPOSALS:
        return None
    return min(int((size - found) * 1.1 * (tried + 1) / (found + 1)) + 100, _BATCH)


def draws(term: Term, size: int, rng: Generator) -> dict[Symbol, Array] | None:
    """None if an axis has no end, if the density has no bound, or if too few draws are kept."""
    axes = term.region.axes
    ends = [to_float(e) for a in axes.values() for e in (a.lower, a.upper) if e is not None]
    if len(ends) < 2 * len(axes) or any(axis.discrete for axis in axes.values()):
        return None
    count, lower = max(int(_CELLS ** (1 / len(axes))), 1), np.array(ends[::2])
    widths = (np.array(ends[1::2]) - lower) / count
    corners = lower + widths * np.array(list(itertools.product(range(count), repeat=len(axes))))
    boxes = (dict(zip(axes, zip(c, c + widths, strict=True), strict=True)) for c in corners)
    tops = np.array(
        [_log_bound(term.kernel, box) for box in progress(boxes, "cells", len(corners))]
    )
    if not np.isfinite(tops).all():
        return None
    shares, height = (
        np.exp(tops - np.logaddexp.reduce(tops)),
        log_kernel(term.kernel, frozenset(axes)),
    )
    kept: list[Array] = []
    tried = found = 0
    while found < size or not kept:
        if (batch := next_batch(size, found, tried)) is None:
            return None
        chosen = rng.choice(len(corners), batch, p=shares)
        points = corners[chosen] + widths * rng.random((batch, len(axes)))
        with np.errstate(all="ignore"):
            gap = tops[chosen] - height(dict(zip(axes, points.T, strict=True))).log
        kept.append(points[rng.standard_exponential(batch) > gap])
        tried, found = tried + batch, found + len(kept[-1])
    return dict(zip(axes, np.concatenate(kept)[:size].T, strict=True))


def _log_bound(kernel: Kernel, box: dict[Symbol, tuple[float, float]]) -> float:
    with balls.working(64):
        value = kernel.ball({x: arb(a).union(arb(b)) for x, (a, b) in box.items()})
        return float(abs(value).upper().log()) if value.is_finite() else math.inf
