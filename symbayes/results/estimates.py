"""An answer with a value for each of several variables, such as a joint mode."""

from __future__ import annotations

from typing import Any

from symbayes.derivation.tree import Equation
from symbayes.exact.scalars import Symbol
from symbayes.printing import markdown, text
from symbayes.printing.number_style import NumberStyle
from symbayes.results.derivation import Derivation
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.result import Result


class Estimates(dict[Symbol, Any]):
    """A `Result`, or a label, for each symbol. They share one `.derivation`."""

    def results(self) -> list[Result]:
        """Each value as a `Result`, labels too."""
        return [r._result if isinstance(r, NamedAnswer) else r for r in self.values()]

    @property
    def derivation(self) -> Derivation:
        """The steps that lead to all the values."""
        return self.results()[-1].derivation

    def _statements(self) -> list[Equation]:
        return [NumberStyle("auto", None).answer(r.statement()) for r in self.results()]

    def __repr__(self) -> str:
        notes = dict.fromkeys(text.paragraph(r.note()) for r in self.results() if r.note())
        return "\n".join([*map(text.display, self._statements()), *notes])

    def _repr_markdown_(self) -> str:
        notes = dict.fromkeys(markdown.prose(r.note()) for r in self.results() if r.note())
        return "\n\n".join([*map(markdown.display, self._statements()), *notes])
