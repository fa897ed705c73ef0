"""The test of a proportion, with a logistic prior on its log odds, as two ordinary models."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq

from symbayes.data.columns import is_collection
from symbayes.data.labels import by_row, entries
from symbayes.data.reading import place, read_count, read_scalar, shown
from symbayes.distributions.families.counts import Binomial
from symbayes.distributions.families.finite import PointMass
from symbayes.distributions.families.log_odds import LogitLogistic
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, symbols_of, to_sympy, variable
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.options import read_scale, read_side
from symbayes.inference.standard_tests.reports import EffectTest
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests import proportion
else:
    proportion = DeferredModule("symbayes.explanation.lessons.standard_tests.proportion")

_THETA = sympy.Symbol("theta")
_SCALES = HALF, real_power(HALF, HALF), fmpq(1)


class ProportionTest(EffectTest):
    """The result of a test of a proportion, whose logistic prior has the `scale`."""

    parameter = _THETA

    def __init__(self, counts: tuple[int, int, int], null: Scalar, scale: Any, side: int) -> None:
        self._counts, self.null, self._side = counts, null, side
        self.scale = width = read_scale(scale, _SCALES)
        successes, trials, _ = counts
        likelihood = Binomial(trials, variable(_THETA)).likelihood(successes)
        prior = Prior((LogitLogistic(null, width).bound([_THETA], "prior"),))
        if side:
            prior = prior.restricted((sympy.Gt if side > 0 else sympy.Lt)(_THETA, to_sympy(null)))
        point = Prior((PointMass(null).bound([_THETA], "prior"),))
        models = Model(likelihood, prior, name="H1"), Model(likelihood, point, name="H0")
        stated = _THETA, counts, null, width, side
        super().__init__(
            models, partial(proportion.factor_steps, *stated), partial(proportion.wording, *stated)
        )

    def at_scale(self, scale: Any) -> ProportionTest:
        """The same test under a logistic prior of another scale."""
        return ProportionTest(self._counts, self.null, scale, self._side)


@watched
def proportion_test(
    successes: Any,
    trials: Any,
    *,
    p: Any = HALF,
    scale: Any = HALF,
    alternative: str = "two-sided",
) -> ProportionTest:
    """The Bayes factor of a proportion θ that differs from `p`, against θ = p.

    Under the alternative, logit θ is logistic with location logit p and this `scale`, and the
    posterior of θ is the result's `.effect`. Lists of successes and trials share one θ, so they
    are pooled. `alternative` is "two-sided", "greater" or "less". For y successes in n trials,

        B₁₀ = E[(θ/p)^y ((1 − θ)/(1 − p))^(n − y)], under the prior.

    >>> proportion_test(3, 4, scale=1).value
    4/5
    """
    null = read_scalar(p, "p")
    if symbols_of(null) or balls.sign(null * (1 - null)) <= 0:
        raise InputError(f"p is {shown(p)}. Give the null proportion, above 0 and below 1.")
    return ProportionTest(_pooled(successes, trials), null, scale, read_side(alternative))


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
        hits, sizes = [*entries(successes, "successes")], [*by_row(successes, trials, "trials")]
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
