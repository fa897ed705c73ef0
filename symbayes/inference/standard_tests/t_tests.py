"""The t-tests of Rouder et al. (2009), for one study or several, each as two ordinary models.

Under both, a study's variance v has Jeffreys' prior 1/v. Under the alternative the mean, or the
difference of two, exceeds its null value by δ√v. By default the standardised effect δ is normal
with variance g, and g is inverse gamma, so that δ is Cauchy with the given scale.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.rows import Entry, Frame
from symbayes.data.columns import is_collection
from symbayes.data.labels import by_row, entries
from symbayes.data.reading import is_missing, read_count, read_scalar, shown
from symbayes.data.samples import Tally, read_sample
from symbayes.data.vectors import read_vector
from symbayes.derivation.tree import Label, Leaf, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import InverseGamma, Normal
from symbayes.distributions.families.densities import Improper
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, Symbol, add, as_integer, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.standard_tests.t_summary import (
    EFFECT,
    MEAN,
    VARIANCE,
    G,
    TSummary,
)
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.effect_priors import MEDIUM, SCALES, Alternative
from symbayes.inference.standard_tests.g_prior import averaged, factor_given_g, jzs_prior
from symbayes.inference.standard_tests.options import read_flag, read_scale
from symbayes.inference.standard_tests.reports import EffectTest
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress, watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests.effect_lesson import EffectLesson
    from symbayes.explanation.lessons.standard_tests.wording import Wording

Groups: TypeAlias = Callable[[list[Scalar], Symbol], list[Likelihood]]
"""The likelihood of each sample of a study, given their means and their variance."""

_NORMAL = Normal(0, variance=variable(G))
_ELEMENTARY = (), (Interval(fmpq(), None),), (Interval(None, fmpq()),)  # cuts that g makes quicker


class TStatistic(NamedTuple):
    """The summary of data that are known only by their t statistic."""

    t: Scalar
    sizes: tuple[int, ...]
    study: int = 0
    """Its number in a meta-analysis."""


class _Nuisance(NamedTuple):
    """A study's variance and the mean of its second sample, their priors, and δ√v."""

    variance: Symbol
    mean: Symbol
    priors: tuple[Distribution, Distribution]
    shift: Scalar


@cache
def _nuisance(study: int) -> _Nuisance:
    v, mean = (sympy.Symbol(f"{x}{study}") if study else x for x in (VARIANCE, MEAN))
    jeffreys, flat = Improper(1 / v, (v, 0, None)), Improper(1, (mean, None, None))
    priors = jeffreys.bound([v], "prior"), flat.bound([mean], "prior")
    return _Nuisance(v, mean, priors, variable(EFFECT) * real_power(variable(v), HALF))


class _Effect(Model):
    """The alternative, whose lesson is in terms of t."""

    def __init__(
        self, likelihood: Likelihood, null: Model, studies: Sequence[TSummary], stated: Alternative
    ) -> None:
        self.studies, self.stated = studies, stated
        own: list[Distribution]
        if stated.scale is not None and not studies[1:] and stated.ranges in _ELEMENTARY:
            mixing = InverseGamma(HALF, scale=stated.scale**2 / 2)
            own = [_NORMAL.bound([EFFECT], "prior"), mixing.bound([G], "prior")]
        else:
            own = [stated.uncut]
        super().__init__(likelihood, stated.cut(Prior((*own, *null.joint_prior.parts))), name="H1")

    @cached_property
    def lesson(self) -> EffectLesson:
        from symbayes.explanation.lessons.standard_tests.effect_priors import EffectPrior
        from symbayes.explanation.lessons.standard_tests.effect_size import EffectSizeLesson
        from symbayes.explanation.lessons.standard_tests.meta_analysis import MetaLesson

        stated = self.stated
        few = naming.few_values(stated.uncut.univariate)
        words = (Leaf(EFFECT), *few) if few else Prior((stated.uncut,)).description()
        prior = EffectPrior(
            stated.prior.terms, stated.scale, words, stated.ranges, stated.kept_ends
        )
        if self.studies[1:]:
            return MetaLesson(self.structure, self.studies, prior)
        return EffectSizeLesson(self.structure, self.studies[0], prior)


class _Studies:
    """The data of one study or several. Their models are built when they are first needed."""

    def __init__(self, studies: Sequence[tuple[TSummary, Groups]]) -> None:
        self.summaries, self._groups = [s for s, _ in studies], [g for _, g in studies]
        self._nuisances = [_nuisance(i + bool(studies[1:])) for i in range(len(studies))]

    def _likelihood(self, shifted: bool) -> Likelihood:
        parts: list[Likelihood] = []
        studies = zip(self.summaries, self._groups, self._nuisances, strict=True)
        for summary, groups, own in progress([*studies], "studies"):
            base = variable(own.mean) if summary.sizes[1:] else fmpq()
            means = base + summary.null + own.shift * shifted, base
            parts += groups([*means[: len(summary.sizes)]], own.variance)
        return balanced(operator.mul, parts, parts[0])

    @cached_property
    def likelihood(self) -> Likelihood:
        return self._likelihood(shifted=True)

    @cached_property
    def null(self) -> Model:
        pairs = zip(self.summaries, self._nuisances, strict=True)
        priors = (prior for summary, own in pairs for prior in own.priors[: len(summary.sizes)])
        return Model(self._likelihood(shifted=False), Prior(tuple(priors)), name="H0")


class TTest(EffectTest):
    """The result of a t-test, or of a meta-analysis of several."""

    parameter, null = EFFECT, fmpq()

    def __init__(self, studies: _Studies, stated: Alternative) -> None:
        self._studies, self._stated, self.scale = studies, stated, stated.scale
        value = self._as_regression()
        super().__init__(self.models if value is None else value, self._steps, self._words)

    def _as_regression(self) -> Kernel | None:
        """One study under the whole Cauchy prior is a regression on one predictor."""
        data, *others = self._studies.summaries
        if others or self.scale is None or self._stated.ranges:
            return None
        given = factor_given_g(int(data.df.p) + 2, 1, data.r_squared)
        return averaged(given, jzs_prior(data.effective_size, self.scale))

    @cached_property
    def _effect(self) -> _Effect:
        studies = self._studies
        return _Effect(studies.likelihood, studies.null, studies.summaries, self._stated)

    @cached_property
    def models(self) -> tuple[Model, Model]:  # type: ignore[override]
        return self._effect, self._studies.null

    def _steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        return self._effect.lesson.factor_steps(label, value)

    def _words(self) -> Wording:
        return self._effect.lesson.wording()

    @property
    def effect_prior(self) -> Distribution:
        return self._stated.distribution

    def at_scale(self, scale: Any) -> TTest:
        """The same test under a Cauchy prior of another scale."""
        if self.scale is None:
            return super().at_scale(scale)
        return TTest(self._studies, replace(self._stated, scale=read_scale(scale, SCALES)))


@watched
def t_test(
    x: Any,
    y: Any = None,
    *,
    paired: bool = False,
    mu: Any = 0,
    scale: Any = MEDIUM,
    alternative: str = "two-sided",
    prior: Any = None,
    interval: Any = None,
    outside: bool = False,
) -> TTest:
    """The Bayes factor of an effect against none, for one sample, pairs, or two samples.

    The null says that the mean of x, or of x − y, is `mu`. The standardised effect δ, which is the
    excess over `mu` in standard deviations, has a Cauchy prior of this `scale`, or else any other
    `prior`; its posterior is the result's `.effect`. The prior is cut to an `interval`, or to what
    is `outside` it, and to the side of 0 that `alternative` names: "two-sided", "greater" or
    "less", as in SciPy. Two samples share one variance. With g ~ InverseGamma(1/2, scale²/2), the
    default is

        B₁₀ = E[(1 + Ng)^(−1/2) (1 + t²/((1 + Ng) ν))^(−(ν + 1)/2)] / (1 + t²/ν)^(−(ν + 1)/2),

    where ν is the degrees of freedom, and N is n, or n₁n₂/(n₁ + n₂) for two samples.
    """
    stated = Alternative.read(scale, alternative, prior, interval, outside)
    if paired := read_flag(paired, "paired"):
        x, y = _differences(x, y), None
    samples = [_read_sample(x, "x"), *([] if y is None else [_read_sample(y, "y")])]
    _require_spread(samples)
    sizes = tuple(as_integer(sample.size) or 0 for sample in samples)
    means = tuple(sample.total / sample.size for sample in samples)
    squares = add(s.squares - s.total * mean for s, mean in zip(samples, means, strict=True))
    variance = squares / (sum(sizes) - len(sizes))
    summary = TSummary(sizes, means, variance, read_scalar(mu, "mu"), paired=bool(paired))
    return TTest(_Studies([(summary, partial(_of_samples, samples, bool(paired)))]), stated)


def _of_samples(
    samples: list[Tally], paired: bool, means: list[Scalar], variance: Symbol
) -> list[Likelihood]:
    pairs = zip(means, samples, strict=True)
    groups = [Normal(mean, variance=variance).likelihood(sample) for mean, sample in pairs]
    return [replace(g, sources=(replace(g.sources[0], paired=paired),)) for g in groups]


@watched
def t_test_from_statistic(
    t: Any,
    n1: Any,
    n2: Any = None,
    *,
    scale: Any = MEDIUM,
    alternative: str = "two-sided",
    prior: Any = None,
    interval: Any = None,
    outside: bool = False,
) -> TTest:
    """The same Bayes factor from a t statistic: one sample or pairs of size n1, or two samples of
    sizes n1 and n2 with a pooled variance. The models' unit is the standard error."""
    stated = Alternative.read(scale, alternative, prior, interval, outside)
    if is_collection(t):
        raise InputError(f"t is {shown(t)}. Give one statistic, or use meta_t_test for several.")
    return TTest(_Studies([_from_statistic(_read_statistic(t, n1, n2))]), stated)


@watched
def meta_t_test(
    t: Any,
    n1: Any,
    n2: Any = None,
    *,
    scale: Any = MEDIUM,
    alternative: str = "two-sided",
    prior: Any = None,
    interval: Any = None,
    outside: bool = False,
) -> TTest:
    """The Bayes factor of one standardised effect δ that several studies share, against none.

    Each study has its t, its size in n1, and for two samples the other size in n2, where None
    stands for a study of one sample or of pairs. One number serves as the size of every study.
    Each has a variance of its own, so B₁₀ is the prior mean of the product of their likelihood
    ratios. The options are those of `t_test`.
    """
    stated = Alternative.read(scale, alternative, prior, interval, outside)
    statistics = entries(t, "t") if is_collection(t) else (t,)
    if not statistics:
        raise InputError("t is empty. Give the statistic of each study.")
    columns = [statistics]
    for name, sizes in (("n1", n1), ("n2", n2)):
        own = entries(by_row(t, sizes, name), name) if is_collection(sizes) else None
        if own is not None and len(own) != len(statistics):
            raise InputError(
                f"t has {len(statistics)} values and {name} has {len(own)}. Give one of each for "
                "every study."
            )
        columns.append((sizes,) * len(statistics) if own is None else own)
    rows = enumerate(zip(*columns, strict=True), int(len(statistics) > 1))
    return TTest(
        _Studies([_from_statistic(_read_statistic(*row, study=i)) for i, row in rows]), stated
    )


def _read_statistic(t: Any, n1: Any, n2: Any, *, study: int = 0) -> TStatistic:
    where = f" of study {study}" * bool(study)
    if study and n2 is not None and is_missing(n2):
        raise InputError(
            f"The sample size n2{where} is missing. Give it; or, if that study has one sample or "
            "pairs, give n2 as a plain list with None in its place."
        )
    given = {"n1": n1} if n2 is None else {"n1": n1, "n2": n2}
    sizes = [read_count(n, f"the sample size {name}{where}") for name, n in given.items()]
    if min(sizes) < 1 or sum(sizes) <= len(sizes):
        raise InputError(
            f"Samples of size {sizes}{where.replace('of', 'in')} leave no degree of freedom. Give "
            "larger sizes."
        )
    return TStatistic(read_scalar(t, f"t{where}"), tuple(sizes), study)


def _from_statistic(known: TStatistic) -> tuple[TSummary, Groups]:
    """Any data with this statistic give the same answer; these have a standard error of 1."""
    sizes = known.sizes
    sd = real_power(1 / sum((fmpq(1, n) for n in sizes), fmpq()), HALF)
    observed = (known.t, fmpq())[: len(sizes)]
    summary = TSummary(sizes, observed, sd * sd, fmpq(), observed=False)
    return summary, partial(_of_statistic, known, observed, sd)


def _of_statistic(
    known: TStatistic, observed: Sequence[Scalar], sd: Scalar, means: list[Scalar], variance: Symbol
) -> list[Likelihood]:
    groups = (
        Normal(mean, variance=variance).likelihood_from_summary(n=n, mean=seen, sample_sd=sd)
        for mean, n, seen in zip(means, known.sizes, observed, strict=True)
    )
    return [replace(g, sources=(replace(g.sources[0], summary=known),)) for g in groups]


def _called(values: Any, argument: str) -> str:
    name = getattr(values, "name", None)
    return f"{argument} (the column {shown(name)})" if isinstance(name, str) and name else argument


def _read_sample(values: Any, argument: str) -> Tally:
    try:
        return read_sample(values)
    except (InputError, InputTypeError) as error:
        error.args = (f"In {_called(values, argument)}: {error}",)
        raise


def _differences(x: Any, y: Any) -> Tally:
    if y is None:
        raise InputError("A paired test needs both x and y. For differences, leave out paired.")
    first = read_vector(entries(x, "x"), _called(x, "x"))
    second = read_vector(by_row(x, y, "y"), _called(y, "y"))
    if len(first) != len(second):
        raise InputError(
            f"x has {len(first)} values and y has {len(second)}, so they are not pairs. "
            "Give equally many, or use paired=False."
        )
    a, b = Entry("x"), Entry("y")
    return Tally.of_column(Frame({a: first, b: second}).values(variable(a) - variable(b)))


def _require_spread(samples: list[Tally]) -> None:
    if not all(samples) or all(sample.distinct == 1 for sample in samples):
        raise InputError(
            "A t-test needs observations in each sample, and values that differ within a sample. "
            "These data give no estimate of the variance."
        )
