"""The options of a t-test that say what H₁ believes of the standardised effect δ."""

from __future__ import annotations

from typing import Any, Self

from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.regions import Interval
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import Cauchy
from symbayes.distributions.families.mixtures import read_distribution
from symbayes.errors import InputError
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, to_sympy
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT
from symbayes.inference.joint import distribution_of
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.options import Tested, read_cut, read_scale
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

MEDIUM = real_power(HALF, HALF)
SCALES = MEDIUM, fmpq(1), 2 * MEDIUM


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
        return cls(width, own, *read_cut(Tested(EFFECT, "effect"), alternative, interval, outside))

    @cached_property
    def uncut(self) -> Distribution:
        return (Cauchy(0, self.scale) if self.own is None else self.own).bound([EFFECT], "prior")

    @cached_property
    def prior(self) -> Prior:
        """That of δ alone."""
        return self.cut(Prior((self.uncut,)))

    @property
    def kept_ends(self) -> tuple[Scalar, ...] | None:
        """The ends of the ranges that the event holds; None if no single value has probability."""
        if self.event is None or not self.uncut.univariate.discrete:
            return None
        ends = (end for axis in self.ranges for end in (axis.lower, axis.upper) if end is not None)
        return tuple(end for end in ends if self.event.subs(EFFECT, to_sympy(end)))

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
