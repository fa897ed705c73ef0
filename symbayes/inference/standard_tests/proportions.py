"""The test of a proportion, with a logistic prior on its log odds, as two ordinary models."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.data.columns import is_collection
from symbayes.data.labels import by_row, entries
from symbayes.data.reading import place, read_count, read_scalar, shown
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.families.counts import Binomial
from symbayes.distributions.families.finite import PointMass
from symbayes.distributions.families.log_odds import LogitLogistic
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, symbols_of, variable
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.options import Tested, read_cut, read_scale
from symbayes.inference.standard_tests.reports import EffectTest
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests.proportion import ProportionLesson
    from symbayes.explanation.lessons.standard_tests.wording import Wording

_THETA = sympy.Symbol("theta")
_SCALES = HALF, real_power(HALF, HALF), fmpq(1)


@lru_cache(maxsize=32)  # a series of tests shares its prior, and the mass of its cut
def _logistic(null: Scalar, scale: Scalar, cut: Boolean | None) -> Prior:
    prior = Prior((LogitLogistic(null, scale).bound([_THETA], "prior"),))
    return prior if cut is None else prior.restricted(cut)


class _Differing(Model):
    """The alternative, whose lesson states the prior on the log odds."""

    def __init__(
        self, counts: tuple[int, int, int], null: Scalar, scale: Scalar, cut: Boolean | None
    ) -> None:
        self.counts, self.null, self.scale, self.cut = counts, null, scale, cut
        likelihood = Binomial(counts[1], variable(_THETA)).likelihood(counts[0])
        super().__init__(likelihood, _logistic(null, scale, cut), name="H1")

    @cached_property
    def lesson(self) -> ProportionLesson:
        from symbayes.explanation.lessons.standard_tests.proportion import ProportionLesson

        return ProportionLesson(self.structure, self.counts, self.null, self.scale)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        return self.lesson.factor_steps(label, value)

    def wording(self) -> Wording:
        return self.lesson.wording()


class ProportionTest(EffectTest):
    """The result of a test of a proportion, whose logistic prior has the `scale`."""

    parameter = _THETA

    def __init__(self, effect: _Differing) -> None:
        point = Prior((PointMass(effect.null).bound([_THETA], "prior"),))
        null = Model(effect.likelihood, point, name="H0")
        super().__init__((effect, null), effect.factor_steps, effect.wording)
        self._effect, self.null, self.scale = effect, effect.null, effect.scale

    def at_scale(self, scale: Any) -> ProportionTest:
        """The same test under a logistic prior of another scale."""
        own = self._effect
        return ProportionTest(_Differing(own.counts, own.null, read_scale(scale, _SCALES), own.cut))


@watched
def proportion_test(
    successes: Any,
    trials: Any,
    *,
    p: Any = HALF,
    scale: Any = HALF,
    alternative: str = "two-sided",
    interval: Any = None,
    outside: bool = False,
) -> ProportionTest:
    """The Bayes factor of a proportion θ that differs from `p`, against θ = p.

    Under the alternative, logit θ is logistic with location logit p and this `scale`, and the
    posterior of θ is the result's `.effect`. Lists of successes and trials share one θ, so they
    are pooled. `alternative` is "two-sided", "greater" or "less". `interval=(lower, upper)` cuts
    the prior of θ to that range, or with `outside=True` to the rest. For y successes in n trials,

        B₁₀ = E[(θ/p)^y ((1 − θ)/(1 − p))^(n − y)], under the prior.

    >>> proportion_test(3, 4, scale=1).value
    4/5
    """
    null = read_scalar(p, "p")
    if symbols_of(null) or balls.sign(null * (1 - null)) <= 0:
        raise InputError(f"p is {shown(p)}. Give the null proportion, above 0 and below 1.")
    tested = Tested(_THETA, "proportion", null, Interval(fmpq(0), fmpq(1)))
    _, cut = read_cut(tested, alternative, interval, outside)
    counts, width = _pooled(successes, trials), read_scale(scale, _SCALES)
    return ProportionTest(_Differing(counts, null, width, cut))


def _pooled(successes: Any, trials: Any) -> tuple[int, int, int]:
    """All the successes, all the trials, and how many sets of trials there are."""
    several = is_collection(successes)
    if is_collection(trials) != several:
        raise InputError(
            "One of successes and trials is a list, and the other one number. Give two numbers, or "
            "two lists with an entry for each set of trials. For outcomes of 0 and 1, give their "
            "sum and their number."
        )
    hits, sizes = [successes], [trials]
    if several:
        hits, sizes = (
            [*entries(successes, "successes")],
            [*entries(by_row(successes, trials, "trials"), "trials")],
        )
    if len(hits) != len(sizes):
        raise InputError(
            f"There are {len(hits)} counts of successes and {len(sizes)} of trials. Give one of "
            "each for every set of trials."
        )
    y = n = 0
    for i, (hit, size) in enumerate(zip(hits, sizes, strict=True)):
        if not (type(hit) is type(size) is int and 0 <= hit <= size):
            where = f" in set {place(i)}" * several
            hit = read_count(hit, f"the number of successes{where}")
            size = read_count(size, f"the number of trials{where}")
            if hit > size:
                raise InputError(
                    f"There are {hit} successes in {size} trials{where}. Give the successes "
                    "first, and then all the trials, failures and successes together."
                )
        y, n = y + hit, n + size
    if not n:
        raise InputError("There are no trials, so there is nothing to test. Give at least one.")
    return y, n, len(hits)
