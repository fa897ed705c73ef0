"""A question to a conditional distribution, whose labels say what is given."""

from __future__ import annotations

from symbayes.derivation.tree import Label
from symbayes.distributions.queries.moments import Question
from symbayes.explanation.queries.continuation import InLetters
from symbayes.explanation.queries.givens import Conditional
from symbayes.results.result import Result
from symbayes.runtime.records import record, replaced


@record
class ConditionalQuestion(Question):
    givens: tuple[Label, ...] = ()

    def after_origin(self, result: Result, in_letters: InLetters | None = None) -> Result:
        steps = Conditional.of(self._continuation(result, in_letters), self.givens)
        found = Result(result.kernel, steps.final_label, steps, result.assumed + self.premises)
        return replaced(found, approximate=True) if self.approximate else found
