"""The values of a parameter that are worth pointing out: the maximum, and round ones near it."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.evaluation import enclosure, short_value, sign, significant
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.sorting import sorted_values
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, as_integer
from symbayes.integration.univariate import Univariate
from symbayes.numerics.series.finite import finite_range

_FEWEST_TABLED, _MOST_TABLED = 4, 6  # rows of the table
_VALUES_AS_BARS = 60  # more are drawn as a curve
_NEGLIGIBLE = 100  # times below the maximum
_DECADES = 14  # of steps that are tried


class LikelihoodMaximum(NamedTuple):
    place: Kernel
    height: Kernel


class PriorSupport(NamedTuple):
    """The values of a likelihood's one parameter under the priors that it is given."""

    priors: Sequence[Univariate]

    @property
    def verb(self) -> str:
        return "the prior allows" if len(self.priors) == 1 else "the priors allow"

    @property
    def _axes(self) -> list[Axis]:
        return [part.region.axes[prior.x] for prior in self.priors for part in prior.parts]

    @property
    def values(self) -> Sequence[Scalar]:
        """All of them in order, if they are few."""
        listed = [a.values if isinstance(a, Points) else finite_range(a) for a in self._axes]
        if not all(own and len(own) <= _VALUES_AS_BARS for own in listed):
            return ()
        values = sorted_values(fmpq() + value for own in listed for value in own or ())
        return values if len(values) <= _VALUES_AS_BARS else ()

    @property
    def points(self) -> list[Scalar]:
        """The values of the point hypotheses."""
        found = (prior.points() for prior in self.priors)
        return [own.values[0] for own in found if own and len(own.values) == 1]

    @property
    def null(self) -> Scalar | None:
        """The value of the one point hypothesis among several."""
        return self.points[0] if len(self.points) == 1 < len(self.priors) else None

    def holds(self, place: Kernel) -> bool:
        """Whether a value is among them, or nothing is known of them."""
        value = short_value(place)
        value = _near(place) if value is None else value
        return not self.priors or any(_on(axis, value) for axis in self._axes)


def _on(axis: Axis, value: Scalar) -> bool:
    if isinstance(axis, Points):
        return value in axis.values
    ends = ((axis.lower, 1), (axis.upper, -1))
    inside = all(end is None or balls.sign(value - end) * side >= 0 for end, side in ends)
    return inside and not (axis.discrete and as_integer(value) is None)


def heights(likelihood: Likelihood, values: Sequence[Scalar]) -> list[Kernel]:
    """The likelihood at each value; empty if the sampling model does not allow one of them."""
    try:
        return [likelihood.at(value).kernel for value in values]
    except SymbayesError:
        return []


def maximum_of(likelihood: Likelihood) -> LikelihoodMaximum | None:
    """The maximum, if there is one parameter, no other symbol, and just one maximum."""
    if len(likelihood.symbols) != 1 or likelihood.levels:
        return None
    try:
        place = likelihood.mle().kernel
    except SymbayesError:
        return None
    value = short_value(place)
    # The likelihood is flat at its maximum, so 30 digits of the place give far more than we print.
    found = heights(likelihood, [_near(place) if value is None else value])
    return LikelihoodMaximum(place, found[0]) if found and sign(found[0]) > 0 else None


def _near(place: Kernel) -> fmpq:
    return significant(place, 30).face_value


def round_values(
    likelihood: Likelihood, peak: LikelihoodMaximum, nulls: Sequence[Scalar]
) -> list[fmpq]:
    """Equally spaced values at which the likelihood is not negligible, and the null values.

    The step is the largest of …, 0.5, 0.2, 0.1, … that gives four of them, with one at half the
    maximum or more. They pass through a decimal null value if that matters, or else through zero.
    """

    def matters(value: fmpq, times: int = _NEGLIGIBLE) -> bool:
        found = heights(likelihood, [value])
        return bool(found) and enclosure(found[0] * times / peak.height, 20) > 1

    centre = _near(peak.place)
    marked = [v for v in nulls[:2] if isinstance(v, fmpq) and heights(likelihood, [v])]
    anchor = next((v for v in marked if matters(v) and 10**_DECADES % v.q == 0), fmpq(0))
    best: list[fmpq] = []
    for step in _steps(significant(peak.place, 1).magnitude + 1):
        below = anchor + step * ((centre - anchor) / step).floor()
        sides = (
            (below - k * step for k in range(_MOST_TABLED)),
            (below + k * step for k in range(1, _MOST_TABLED)),
        )
        found = [v for side in sides for v in itertools.takewhile(matters, side)]
        best = max(found, best, key=len)
        if len(best) >= _FEWEST_TABLED and any(matters(value, 2) for value in best):
            break
    nearest = sorted(best, key=lambda value: abs(value - centre))[:_MOST_TABLED]
    return sorted({*nearest, *marked})


def _steps(start: int) -> Iterator[fmpq]:
    decades = (fmpq(10) ** (start - k) for k in range(_DECADES))
    return (decade * multiple for decade in decades for multiple in (5, 2, 1))
