"""What a standard test returns: a Bayes factor with a derivation and a sentence of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.tree import Label, Prose, Step, step
from symbayes.distributions.distribution import Distribution
from symbayes.errors import InputError
from symbayes.exact.scalars import Expr, Scalar
from symbayes.inference.comparison import (
    BayesFactor,
    factor_label,
    names_of,
    reading,
    reciprocal_step,
)
from symbayes.inference.model import Model
from symbayes.results.result import Result
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.standard_tests.wording import Wording
    from symbayes.inference.standard_tests import plots, sentences
else:
    plots = DeferredModule("symbayes.inference.standard_tests.plots")
    sentences = DeferredModule("symbayes.inference.standard_tests.sentences")

Working: TypeAlias = Callable[[Label, Kernel], Iterable[Step]]

_TESTED = "H1", "H0"


class StandardTest(BayesFactor):
    """The Bayes factor of an effect, H₁, against none, H₀.

    `working` derives that from its label and its value. It and `wording` are called only when
    they are needed, and must pickle. A subclass that knows the value may give that in place of
    the `models`, and build those when they are asked for.
    """

    scale: Scalar | None = None
    """That of the prior, unless the prior is the user's own."""
    _scale_name, _least_scale = "scale", fmpq()
    _whole_scales = False
    """Whether to draw the factor only at whole scales."""

    def __init__(
        self, models: tuple[Model, Model] | Kernel, working: Working, wording: Callable[[], Wording]
    ) -> None:
        if isinstance(models, Kernel):
            Result.__init__(self, models, None, list)
            self.names = _TESTED
        else:
            super().__init__(models, names_of(models))
        self.label, self._working, self._wording = factor_label(_TESTED), working, wording
        self.explanation = partial(_test_steps, working, self.kernel, self.names, False)

    def __rtruediv__(self, other: Any) -> Result:
        found = super().__rtruediv__(other)
        if not isinstance(found, BayesFactor):
            return found
        steps = partial(_test_steps, self._working, self.kernel, self.names, True)
        return replaced(found, label=factor_label(_TESTED[::-1]), explanation=steps)

    def at_scale(self, scale: Any) -> Self:
        """The same test under a prior of another scale."""
        raise _no_scale()

    def plot_sensitivity(self, ax: Axes | None = None) -> Axes:
        """The Bayes factor against the scale of the prior, with a dot at the one that was used."""
        if self.scale is None:
            raise _no_scale()
        scales = plots.scales_near(self.scale, self._least_scale, whole=self._whole_scales)
        return plots.sensitivity(self.scale, scales, self.at_scale, self._scale_name, ax)

    def sentence(self) -> sentences.Sentence:
        """The test, its prior and its result in one sentence, for a paper."""
        return sentences.Sentence((*self._findings(self._wording()), "."))

    def _findings(self, wording: Wording) -> Prose:
        return sentences.evidence(wording, self.kernel)


class EffectTest(StandardTest):
    """A test of whether one `parameter` has its `null` value. A subclass sets those."""

    parameter: Expr
    null: Scalar

    @property
    def effect(self) -> Distribution:
        """The posterior of the parameter under H₁."""
        return self.models[0].posterior(self.parameter)

    @property
    def effect_prior(self) -> Distribution:
        """Its prior under H₁."""
        return self.models[0].prior(self.parameter)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The prior and the posterior of the effect, with their heights at the null value."""
        return plots.effect(self.effect_prior, self.effect, self.null, ax)

    def _findings(self, wording: Wording) -> Prose:
        size = sentences.estimate(wording, self.parameter, self.effect)
        return (*super()._findings(wording), *size)


def _no_scale() -> InputError:
    return InputError(
        "This test's prior has no scale to vary. For any series of priors, use "
        "plot_sensitivity(values, lambda value: the test under that prior)."
    )


def _test_steps(
    working: Working, factor: Kernel, names: Sequence[str], reverse: bool
) -> Iterator[Step]:
    yield from working(factor_label(_TESTED), factor)
    yield from [replace(reciprocal_step(factor, _TESTED), detail="brief")] * reverse
    yield step(reading(factor, names), detail="brief")
