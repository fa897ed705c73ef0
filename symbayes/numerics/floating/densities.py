"""A sum of terms of one variable in floating point: its heights, peaks, quantiles and hills."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Symbol
from symbayes.numerics.floating.logarithms import (
    Array,
    Signed,
    log_formula,
    log_sum,
    log_weight,
    to_float,
)
from symbayes.numerics.floating.meshes import Discretisation, PointMasses, discretise
from symbayes.numerics.floating.peaks import float_range, peaks
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_CDF_TOLERANCE = 1e-5  # the share of the mass that a cell may misplace: enough for a first guess
_WAYS = 64  # into which a search for a quantile cuts its range at each step
_BISECTIONS = 12  # of a tail, which leave about the error of the cells
_CUTS = np.linspace(0, 1, _WAYS + 1)


class Hill(NamedTuple):
    """An atom, or the part of a term between two local minima."""

    quantiles: list[float]
    mass: float
    log_height: float
    """At its median, which is finite even beside a pole."""
    atom: bool


class _Cumulative(NamedTuple):
    """Some cells, the running total of their masses, and their range."""

    cells: Discretisation
    running: Array
    lower: float
    upper: float


@record
class FloatDensity:
    """Terms whose only axis is x, and which hold no other symbol. They need not total 1."""

    x: Symbol
    terms: tuple[Term, ...]

    @property
    def axes(self) -> list[Axis]:
        return [term.region.axes[self.x] for term in self.terms]

    def peaks(self, i: int) -> Array:
        """Places at or near the local maxima of the i-th term."""
        return peaks(self.terms[i].kernel, self.x, self.terms[i].region.axes[self.x])

    def log(self, points: Array, *, discrete: bool = False) -> Array:
        """The logarithm of the density at each point, or of the probability if `discrete`.

        It is −∞ outside the support, and finite inside it at any sample size. Where two pieces of
        a density meet, the right one gives it.
        """
        starts = {axis.lower for axis in self.axes if not axis.discrete}
        log, sign = np.full(points.shape, -np.inf), np.ones(points.shape)
        for term, axis in zip(self.terms, self.axes, strict=True):
            if axis.discrete != discrete:
                continue
            lower, upper = float_range(axis)
            within = np.less if axis.upper in starts and not discrete else np.less_equal
            inside = np.isfinite(points) & (points >= lower) & within(points, upper)
            weights = np.zeros(points.shape)
            if isinstance(axis, Points):
                places = np.array([to_float(value) for value in axis.values])
                index = np.minimum(np.searchsorted(places, points), len(places) - 1)
                inside &= places[index] == points
                weights[inside] = [log_weight(axis.weights[i]) for i in index[inside]]
            elif discrete:
                inside &= points == np.floor(points)
            if not inside.any():
                continue
            own = log_formula(term.kernel, self.x)(points[inside])
            own = own._replace(log=np.where(np.isnan(own.log), -np.inf, own.log + weights[inside]))
            with np.errstate(all="ignore"):
                log[inside], sign[inside] = log_sum([Signed(log[inside], sign[inside]), own])
        return log

    @cached_property
    def _by_term(self) -> list[list[Discretisation]]:
        # The normalising constant may cost a quadrature, and changes nothing.
        constant = self.terms[0].kernel.flat.split(frozenset({self.x}))[1]
        costly = {b: -e for b, e in constant.powers.items() if not as_kernel(b).closed}
        scaled = (Term(t.kernel.flat * Kernel(fmpq(1), costly), t.region) for t in self.terms)
        return [discretise(self.x, term, _CDF_TOLERANCE) for term in scaled]

    @cached_property
    def _cdf(self) -> tuple[list[_Cumulative], Array]:
        """Its summands, and all their nodes in order."""
        found = [cells for own in self._by_term for cells in own]
        top = max(cells.log_masses.max() for cells in found)
        places = [np.nan_to_num(cells.places) for cells in found]
        summands = [
            _Cumulative(c, np.append(0, np.exp(c.log_masses - top).cumsum()), own.min(), own.max())
            for c, own in zip(found, places, strict=True)
        ]
        return summands, np.unique(np.concatenate(places))

    def quantile(self, share: float) -> float:
        """About the least value with this share of the mass at or below it, by a 64-way search
        among the nodes and then within a cell."""
        summands, values = self._cdf
        target = share * sum(summand.running[-1] for summand in summands)

        def count_below(rising: Array) -> int:
            mass = np.zeros(len(rising))
            for cells, running, lower, upper in summands:
                if rising[-1] >= lower:
                    mass += running[-1] if rising[0] >= upper else cells.cdf(rising, running)
            return int(np.sum(mass[:-1] < target))

        while len(values) > _WAYS:
            stride = len(values) // _WAYS + 1
            i = stride * count_below(np.append(values[::stride], values[-1]))
            values = values[max(i - stride, 0) : i + 1]
        for _ in range(6):
            i = count_below(values)
            left, right = values[max(i - 1, 0)], values[i]
            values = left * _CUTS[::-1] + right * _CUTS
        return float(right)

    def start_of_run(self, mass: float) -> float:
        """About the first of the most probable counts that hold this mass, if there is one peak."""
        low, high = 0.0, 1 - mass
        for _ in range(_BISECTIONS):
            below = (low + high) / 2
            ends = np.array([self.quantile(below), self.quantile(below + mass)]).round()
            left, right = self.log(ends, discrete=True)
            low, high = (below, high) if left < right else (low, below)
        return float(ends[0])

    def hills(self, shares: Sequence[float], least_mass: float, least_height: float) -> list[Hill]:
        """The hills that have this share of the total mass or of the greatest height."""
        terms = [np.concatenate([part.cells for part in own], axis=1) for own in self._by_term]
        whole = np.logaddexp.reduce(np.concatenate([masses for _, _, masses, _ in terms]))
        top = max(heights.max() for *_, heights in terms)
        found = []
        for cells, own in zip(terms, self._by_term, strict=True):
            left, right, masses, heights = cells[:, np.lexsort(cells[1::-1])]
            masses, rises = np.exp(masses - whole), np.diff(heights.round(3))
            (turns,) = np.nonzero(rises)
            valleys = turns[1:][(rises[turns[:-1]] < 0) & (rises[turns[1:]] > 0)]
            atoms = isinstance(own[0], PointMasses)
            starts = np.arange(len(left)) if atoms else np.append(0, valleys)
            heavy = np.add.reduceat(masses, starts) >= least_mass
            shown = heavy | (np.maximum.reduceat(heights, starts) >= top + np.log(least_height))
            for a, b in zip(starts[shown], np.append(starts[1:], len(left))[shown], strict=True):
                running = masses[a:b].cumsum()
                *i, median = a + np.searchsorted(running, np.append(shares, 0.5) * running[-1])
                quantiles = np.where(np.less(shares, 0.5), left[i], right[i]).tolist()
                found.append(Hill(quantiles, running[-1], heights[median] - whole, atoms))
        return found
