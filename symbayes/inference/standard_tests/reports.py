"""What a standard test returns: a Bayes factor with a derivation and a sentence of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.tree import Label, Step, step
from symbayes.distributions.distribution import Distribution
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.inference.comparison import (
    BayesFactor,
    factor_label,
    names_of,
    reading,
    reciprocal_step,
)
from symbayes.inference.model import Model
from symbayes.results.result import Result
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests.wording import Wording

Working: TypeAlias = Callable[[Label, Kernel], Iterable[Step]]

_TESTED = "H1", "H0"


class StandardTest(BayesFactor):
    """The Bayes factor of an effect, H₁, against none, H₀.

    `working` derives that from its label and its value. It and `wording` are called only when
    they are needed, and must pickle.
    """

    def __init__(
        self, models: tuple[Model, Model], working: Working, wording: Callable[[], Wording]
    ) -> None:
        super().__init__(models, names_of(models))
        self.label, self._working, self._wording = factor_label(_TESTED), working, wording
        self.explanation = partial(_test_steps, working, self.kernel, self.names, False)

    def __rtruediv__(self, other: Any) -> Result:
        found = super().__rtruediv__(other)
        if not isinstance(found, BayesFactor):
            return found
        steps = partial(_test_steps, self._working, self.kernel, self.names, True)
        return replaced(found, label=factor_label(_TESTED[::-1]), explanation=steps)


class EffectTest(StandardTest):
    """A test of whether one `parameter` has its `null` value.

    A subclass sets those, and the `scale` of the prior, which is None for a prior of the user's.
    """

    parameter: Symbol
    null: Scalar
    scale: Scalar | None

    @property
    def effect(self) -> Distribution:
        """The posterior of the parameter under H₁."""
        return self.models[0].posterior(self.parameter)

    @property
    def effect_prior(self) -> Distribution:
        """Its prior under H₁."""
        return self.models[0].prior(self.parameter)

    def at_scale(self, scale: Any) -> Self:
        """The same test under a prior of another scale."""
        raise NotImplementedError


def _test_steps(
    working: Working, factor: Kernel, names: Sequence[str], reverse: bool
) -> Iterator[Step]:
    yield from working(factor_label(_TESTED), factor)
    yield from [replace(reciprocal_step(factor, _TESTED), detail="brief")] * reverse
    yield step(reading(factor, names), detail="brief")
