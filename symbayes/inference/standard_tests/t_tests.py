"""The JZS t-tests of Rouder et al. (2009), each as two ordinary models.

Under both, the variance v has Jeffreys' prior 1/v. Under the alternative the mean, or the
difference of two, exceeds its null value by δ√v. The standardised effect δ is normal with variance
g, and g is inverse gamma, so that δ is Cauchy with the given scale.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.data.labels import by_row, entries, read_sequence
from symbayes.data.reading import read_count, read_scalar
from symbayes.data.samples import Tally, read_sample
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import Cauchy, InverseGamma, Normal
from symbayes.distributions.families.densities import Improper
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, Symbol, add, as_integer, variable
from symbayes.explanation.lessons.standard_tests.t_summary import (
    EFFECT,
    MEAN,
    VARIANCE,
    G,
    TSummary,
)
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.options import read_scale, read_side
from symbayes.inference.standard_tests.reports import EffectTest
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests.effect_size import EffectSizeLesson
    from symbayes.explanation.lessons.standard_tests.wording import Wording

_MEDIUM = real_power(HALF, HALF)
_SCALES = _MEDIUM, fmpq(1), 2 * _MEDIUM
_JEFFREYS = Improper(1 / VARIANCE, (VARIANCE, 0, None))
_FLAT = Improper(1, (MEAN, None, None))
_NORMAL = Normal(0, variance=variable(G))
_SHIFT = variable(EFFECT) * real_power(variable(VARIANCE), HALF)


class TStatistic(NamedTuple):
    """The summary of data that are known only by their t statistic."""

    t: Scalar
    sizes: tuple[int, ...]


class _Effect(Model):
    """The alternative, whose lesson is in terms of t."""

    def __init__(self, likelihood: Likelihood, summary: TSummary, scale: Any, side: int) -> None:
        width = read_scale(scale, _SCALES)
        self.summary, self.scale, self.side = summary, width, side
        priors = {EFFECT: _NORMAL, G: InverseGamma(HALF, scale=width * width / 2)}
        prior = Prior.read(priors | _nuisance(summary), likelihood)
        if side:
            prior = prior.restricted(EFFECT > 0 if side > 0 else EFFECT < 0)
        super().__init__(likelihood, prior, name="H1")

    @cached_property
    def lesson(self) -> EffectSizeLesson:
        from symbayes.explanation.lessons.standard_tests.effect_size import EffectSizeLesson

        return EffectSizeLesson(self.structure, self.summary, self.scale, self.side)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        return self.lesson.factor_steps(label, value)

    def wording(self) -> Wording:
        return self.lesson.wording()


class TTest(EffectTest):
    """The result of a t-test, whose Cauchy prior has the `scale`."""

    parameter, null = EFFECT, fmpq()

    def __init__(self, effect: _Effect, null: Model) -> None:
        super().__init__((effect, null), effect.factor_steps, effect.wording)
        self._effect, self.scale, self.side = effect, effect.scale, effect.side

    @property
    def effect_prior(self) -> Distribution:
        posterior = self.effect.univariate
        return Cauchy(0, self.scale).bound([EFFECT]).truncate(posterior.end(-1), posterior.end(1))

    def at_scale(self, scale: Any) -> TTest:
        """The same test under a Cauchy prior of another scale."""
        own = self._effect
        return TTest(_Effect(own.likelihood, own.summary, scale, own.side), self.models[1])


@watched
def t_test(
    x: Any,
    y: Any = None,
    *,
    paired: bool = False,
    mu: Any = 0,
    scale: Any = _MEDIUM,
    alternative: str = "two-sided",
) -> TTest:
    """The Bayes factor of an effect against none, for one sample, pairs, or two samples.

    The null says that the mean of x, or of x − y, is `mu`. The standardised effect δ, which is the
    excess over `mu` in standard deviations, has a Cauchy prior of this `scale`; its posterior is
    the result's `.effect`. `alternative` is "two-sided", "greater" or "less", as
    in SciPy. Two samples share one variance. Two-sided, with g ~ InverseGamma(1/2, scale²/2),

        B₁₀ = E[(1 + Ng)^(−1/2) (1 + t²/((1 + Ng) ν))^(−(ν + 1)/2)] / (1 + t²/ν)^(−(ν + 1)/2),

    where ν is the degrees of freedom, and N is n, or n₁n₂/(n₁ + n₂) for two samples.
    """
    if paired:
        x, y = _differences(x, y), None
    samples = [read_sample(data) for data in ([x] if y is None else [x, y])]
    _require_spread(samples)

    def likelihood(means: list[Scalar]) -> list[Likelihood]:
        pairs = zip(means, samples, strict=True)
        groups = (Normal(mean, variance=VARIANCE).likelihood(sample) for mean, sample in pairs)
        return [replace(g, sources=(replace(g.sources[0], paired=paired),)) for g in groups]

    sizes = tuple(as_integer(sample.size) or 0 for sample in samples)
    means = tuple(sample.total / sample.size for sample in samples)
    squares = add(s.squares - s.total * mean for s, mean in zip(samples, means, strict=True))
    variance = squares / (sum(sizes) - len(sizes))
    summary = TSummary(sizes, means, variance, read_scalar(mu, "mu"), paired=bool(paired))
    return _jzs(likelihood, summary, scale, alternative)


@watched
def t_test_from_statistic(
    t: Any, n1: Any, n2: Any = None, *, scale: Any = _MEDIUM, alternative: str = "two-sided"
) -> TTest:
    """The same Bayes factor from a t statistic: one sample or pairs of size n1, or two samples of
    sizes n1 and n2 with a pooled variance. The models' unit is the standard error."""
    sizes = [read_count(n, "the sample size") for n in ([n1] if n2 is None else [n1, n2])]
    if min(sizes) < 1 or sum(sizes) <= len(sizes):
        raise InputError(f"Samples of size {sizes} leave no degree of freedom. Give larger sizes.")
    # Any data with this statistic give the same answer; these have a standard error of 1.
    sd = real_power(1 / sum((fmpq(1, n) for n in sizes), fmpq()), HALF)
    observed = [read_scalar(t, "t"), fmpq()]

    def likelihood(means: list[Scalar]) -> list[Likelihood]:
        groups = (
            Normal(mean, variance=VARIANCE).likelihood_from_summary(n=n, mean=seen, sample_sd=sd)
            for mean, n, seen in zip(means, sizes, observed, strict=False)
        )
        statistic = TStatistic(observed[0], tuple(sizes))
        return [replace(g, sources=(replace(g.sources[0], summary=statistic),)) for g in groups]

    summary = TSummary(tuple(sizes), tuple(observed[: len(sizes)]), sd * sd, fmpq(), observed=False)
    return _jzs(likelihood, summary, scale, alternative)


def _jzs(
    likelihood: Callable[[list[Scalar]], list[Likelihood]],
    summary: TSummary,
    scale: Any,
    alternative: str,
) -> TTest:
    side = read_side(alternative)

    def data(difference: Scalar) -> Likelihood:
        if len(summary.sizes) == 1:
            return likelihood([difference])[0]
        first, second = likelihood([variable(MEAN) + difference, variable(MEAN)])
        return first * second

    null = Model(data(summary.null), _nuisance(summary), name="H0")
    return TTest(_Effect(data(summary.null + _SHIFT), summary, scale, side), null)


def _nuisance(summary: TSummary) -> dict[Symbol, Distribution]:
    return {VARIANCE: _JEFFREYS} | ({MEAN: _FLAT} if summary.sizes[1:] else {})


def _differences(x: Any, y: Any) -> list[Scalar]:
    if y is None:
        raise InputError("A paired test needs both x and y. For differences, leave out paired.")
    first, second = read_sequence(entries(x, "x"), "x"), read_sequence(by_row(x, y, "y"), "y")
    if len(first) != len(second):
        raise InputError(
            f"x has {len(first)} values and y has {len(second)}, so they are not pairs. "
            "Give equally many, or use paired=False."
        )
    return [a - b for a, b in zip(first, second, strict=True)]


def _require_spread(samples: list[Tally]) -> None:
    if not all(samples) or all(sample.distinct == 1 for sample in samples):
        raise InputError(
            "A t-test needs observations in each sample, and values that differ within a sample. "
            "These data give no estimate of the variance."
        )
