"""A true value drawn from a prior, and data drawn given it, the same on every machine.

Each draw is a certified quantile at a uniform number from Python's own generator, whose stream
does not change between versions. NumPy's does, and its samplers round differently by platform.
"""

import random
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from flint import fmpq

from symbayes import limits
from symbayes.algebra.evaluation import rounded_at, short_value, sign, significant
from symbayes.algebra.kernel import as_kernel
from symbayes.distributions.distribution import Distribution
from symbayes.errors import InputError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.results.result import Result
from symbayes.runtime.progress import progress

_SHARES = 2**32
_WIDEST = 15  # powers of ten, either side of 1, of a number that a student is to work with
_SPARE_DIGITS = 4  # with which a quantile is enclosed before it is rounded


class Simulation:
    """One stream of observations, however it is divided among calls."""

    def __init__(self, prior: Distribution, sampling: Distribution, x: Symbol, seed: int) -> None:
        if not prior.proper:
            raise InputError(
                "No true value can be drawn from an improper prior. Use a proper prior, or give "
                "each batch as a list of observations."
            )
        if sampling.dimension > 1:
            raise InputError(
                "An observation of several values cannot be simulated for a sheet. Give each batch "
                "as a list of rows."
            )
        self.seed = seed
        self._stream = random.Random(f"sheet {seed}")
        (self.truth,) = _draws(prior, self._shares(1), places=2)
        self._law = sampling.subs({x: label_of(self.truth) if prior.labels else self.truth})

    def _shares(self, count: int) -> list[fmpq]:
        draws = (int(self._stream.random() * _SHARES) for _ in range(count))
        return [fmpq(2 * k + 1, 2 * _SHARES) for k in draws]

    def observe(self, count: int) -> Sequence[object]:
        limits.require(count, limits.SIMULATED, "simulated observations", "Ask for fewer.")
        found = _draws(self._law, self._shares(count), places=1)
        return [*map(label_of, found)] if self._law.labels else found


def _draws(law: Distribution, shares: Sequence[fmpq], places: int) -> list[Scalar]:
    """The quantiles. A continuous one is rounded `places` digits below the leading digit of the
    interquartile range."""
    dist = law.univariate
    if points := dist.points():
        masses = dist.probabilities(points)
        tops = [*accumulate(significant(mass, 15).face_value for mass in masses)]
        return [points.values[bisect_left(tops, share * tops[-1])] for share in shares]
    unit = _spread(law) - places if dist.continuous else 0
    found: dict[fmpq, Scalar] = {}
    value: Scalar = fmpq()
    reach = fmpq()
    for share in progress(sorted(shares), "observations", len(shares)):
        if share > reach:  # else it rounds to the same value as the last
            value, edge = _measured(law, law.quantile(share), unit)
            shared = edge is not None and len(shares) > 1
            reach = significant(law.cdf(edge).kernel, 15).face_value if shared else share
        found[share] = value
    return [found[share] for share in shares]


def _spread(law: Distribution) -> int:
    """The power of ten of the interquartile range, or of a wider one if an atom fills that."""
    for tail in (fmpq(1, 4), fmpq(1, 100), fmpq(1, _SHARES)):
        lower, upper = (significant(law.quantile(q).kernel, 12) for q in (tail, 1 - tail))
        _require_plain(lower.magnitude, upper.magnitude)
        if width := upper.face_value - lower.face_value:
            return significant(as_kernel(width), 3).magnitude
    return 0


def _measured(law: Distribution, quantile: Result, unit: int) -> tuple[Scalar, Scalar | None]:
    """The value as it is recorded, and the greatest that is recorded alike, if that is known.

    It is rounded to 10^unit, or more finely until it lies strictly inside the support.
    """
    dist, exact = law.univariate, quantile.kernel
    if dist.discrete and (value := short_value(exact)) is not None:
        if not dist.continuous:
            return value, value
        if sign(dist.at(value).kernel):
            return value, None
    size = significant(exact, 1).magnitude
    _require_plain(size)
    edges: list[fmpq] = []
    for place in range(unit, min(unit, size) - _WIDEST, -1):
        value = rounded_at(exact, place, max(size - place, 0) + _SPARE_DIGITS).face_value
        edges.append(value + fmpq(10) ** place / 2)
        if _is_inside(law, value):
            return value, None if dist.discrete else min(edges)
    raise UnsolvedError(
        "A simulated value cannot be rounded to a possible one. Give another seed, or give each "
        "batch as a list of observations."
    )


def _is_inside(law: Distribution, value: fmpq) -> bool:
    dist = law.univariate
    ends = [(piece.lower, piece.upper) for piece in dist.pieces]
    return any(
        (a is None or balls.sign(value - a) > 0) and (b is None or balls.sign(b - value) > 0)
        for a, b in ends
    ) and bool(sign(dist.density(value).kernel))


def _require_plain(*magnitudes: int) -> None:
    if abs(size := max(magnitudes, key=abs)) > 2 * _WIDEST:
        raise LimitError(
            f"Simulating gives numbers near 10^{size}, which no student can work with. Use a "
            "narrower prior or other units, or give each batch as a list of observations."
        )
