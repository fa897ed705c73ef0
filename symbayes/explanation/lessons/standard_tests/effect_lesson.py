"""What the lessons of one t-test and of several share: the way from Λ(δ) to each answer."""

from collections.abc import Iterator

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.tree import Label, Leaf, Node, Step
from symbayes.exact.scalars import Symbol
from symbayes.explanation.lessons.standard_tests.effect_priors import EffectPrior
from symbayes.explanation.lessons.standard_tests.own_lesson import OwnLesson
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT
from symbayes.explanation.lessons.standard_tests.wording import H1, Wording
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.runtime.lazy import cached_property


class EffectLesson(OwnLesson):
    """The posterior of δ and the Bayes factor. Other questions have the `usual` lesson."""

    prior: EffectPrior
    legend: Legend
    ratio: Node
    """How the likelihood ratio of all the data is written."""

    @cached_property
    def meaning(self) -> Kernel:
        """That ratio in numbers."""
        raise NotImplementedError

    @cached_property
    def ratio_steps(self) -> list[Step]:
        """From the data to that ratio."""
        raise NotImplementedError

    def wording(self) -> Wording:
        raise NotImplementedError

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if x != EFFECT:
            return super().posterior_steps(x)
        return iter([*self.ratio_steps, self.prior.posterior_step(self.ratio, self.meaning)])

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        if x != EFFECT:
            return super().posterior(x)
        return self.prior.posterior(self.meaning, self.legend)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        """The whole derivation of the Bayes factor of H₁ against H₀, which has this value."""
        yield from self.ratio_steps
        words = (
            *("The Bayes factor ", label, " is the mean of that ratio under the prior that ", H1),
            *(" gives ", Leaf(EFFECT), "."),
            " It is found numerically, to certified digits." * (not value.closed),
        )
        chain = self.prior.factor(label, self.ratio, self.meaning, value)
        yield Step(words, (chain,), detail="brief")
