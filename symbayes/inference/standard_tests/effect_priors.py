"""The options of a t-test that say what H₁ believes of the standardised effect δ."""

from __future__ import annotations

from typing import Any, Self

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.regions import Interval
from symbayes.data.columns import is_collection
from symbayes.data.labels import entries
from symbayes.data.reading import read_end, shown
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import Cauchy
from symbayes.distributions.families.mixtures import read_distribution
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, symbols_of, to_sympy
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT
from symbayes.inference.joint import distribution_of
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.options import read_scale, read_side
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

MEDIUM = real_power(HALF, HALF)
SCALES = MEDIUM, fmpq(1), 2 * MEDIUM
_0 = fmpq()


@record
class Alternative:
    """A Cauchy prior of this `scale`, or else the user's `own`, cut to an `event` if there is one.

    That event is the union of some `ranges`, give or take their ends.
    """

    scale: Scalar | None
    own: Distribution | None
    ranges: tuple[Interval, ...] = ()
    event: Boolean | None = None

    @classmethod
    def read(cls, scale: Any, alternative: Any, prior: Any, interval: Any, outside: Any) -> Self:
        if prior is not None and scale is not MEDIUM:
            raise InputError(
                "The scale is that of the default Cauchy prior, which your prior replaces. Give "
                "either scale or prior."
            )
        own = None if prior is None else _read_prior(prior)
        width = None if prior is not None else read_scale(scale, SCALES)
        return cls(width, own, *_read_cut(read_side(alternative), interval, outside))

    @cached_property
    def uncut(self) -> Distribution:
        return (Cauchy(0, self.scale) if self.own is None else self.own).bound([EFFECT], "prior")

    @cached_property
    def prior(self) -> Prior:
        """That of δ alone."""
        return self.cut(Prior((self.uncut,)))

    def cut(self, prior: Prior) -> Prior:
        return prior if self.event is None else prior.restricted(self.event)

    @cached_property
    def distribution(self) -> Distribution:
        if self.event is None:
            return self.uncut
        if self.ranges[1:] or self.uncut.univariate.discrete:
            return distribution_of(self.prior)
        return self.uncut.truncate(self.ranges[0].lower, self.ranges[0].upper)


def _read_prior(prior: Any) -> Distribution:
    found = read_distribution(prior)
    if found.dimension != 1 or found.labels:
        raise InputError(
            "The prior must be a distribution of one number, the effect in standard deviations, "
            "such as StudentT(3, 0.35, 0.102)."
        )
    if found.parameters:
        names = ", ".join(sorted(x.name for x in found.parameters))
        raise InputError(f"The prior of the effect holds {names}. Put a number in its place.")
    if not found.proper:
        raise InputError(
            "The prior of the effect is improper, so its arbitrary constant would stay in the "
            "Bayes factor. Give a proper prior."
        )
    return found


def _read_interval(interval: Any) -> Interval:
    given = entries(interval, "the interval") if is_collection(interval) else ()
    if len(given) != 2:
        raise InputError(
            f"The interval is {shown(interval)}. Give its two ends, as in (-0.2, 0.2), with None "
            "for one that is infinite."
        )
    lower = read_end(given[0], "the lower end of the interval", -1)
    upper = read_end(given[1], "the upper end of the interval", 1)
    if symbols_of(lower) or symbols_of(upper) or not _is_ordered(lower, upper):
        raise InputError(
            f"The interval is {shown(interval)}. Give two numbers, the lower first. For one "
            "value of the effect, use prior=PointMass(value)."
        )
    return Interval(lower, upper)


def _is_ordered(lower: Scalar | None, upper: Scalar | None) -> bool:
    return lower is None or upper is None or balls.sign(upper - lower) > 0


def _read_cut(
    side: int, interval: Any, outside: Any
) -> tuple[tuple[Interval, ...], Boolean | None]:
    """An interval holds its ends, and a side does not hold 0."""
    if outside not in (False, True) or (outside and interval is None):
        raise InputError(
            f"outside is {shown(outside)}. It is True or False, and says whether the effect is "
            "outside the interval: write interval=(-0.2, 0.2), outside=True."
        )
    whole = Interval() if interval is None else _read_interval(interval)
    if whole == Interval() and not (side or outside):
        return (), None
    ranges, ends = [whole], []
    if whole.lower is not None:
        ends.append((Interval(None, whole.lower), to_sympy(whole.lower) <= EFFECT))
    if whole.upper is not None:
        ends.append((Interval(whole.upper, None), to_sympy(whole.upper) >= EFFECT))
    event = sympy.And(*(inside for _, inside in ends))
    if outside:
        ranges, event = [beyond for beyond, _ in ends], sympy.Or(*(~inside for _, inside in ends))
    if side:
        ranges = [part for axis in ranges if (part := _on_side(axis, side))]
        event &= EFFECT > 0 if side > 0 else EFFECT < 0
    if not ranges:
        sign = ("", "positive ", "negative ")[side]
        raise InputError(
            f"No {sign}effect lies {'outside' if outside else 'in'} the interval "
            f"{shown(interval)}. Change the interval"
            + ", or leave out alternative" * abs(side)
            + "."
        )
    return tuple(ranges), event


def _on_side(axis: Interval, side: int) -> Interval | None:
    near, far = (axis.lower, axis.upper)[::side]
    if far is not None and balls.sign(far) != side:
        return None
    return Interval(*(_0 if near is None or balls.sign(near) != side else near, far)[::side])
