"""An answer that is a label, such as the most probable hypothesis."""

from __future__ import annotations

from typing import Self

from symbayes.exact.categories import label_of
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result


class NamedAnswer(str):
    """The label itself, as a string, with the `.value` and the `.derivation` of a `Result`."""

    _result: Result

    def __new__(cls, result: Result) -> Self:
        answer = super().__new__(cls, label_of(result.kernel.exact))
        answer._result = result
        return answer

    def __reduce__(self) -> tuple[type[Self], tuple[Result]]:
        return type(self), (self._result,)

    @property
    def value(self) -> str:
        """The label as a plain string."""
        return str.__str__(self)

    @property
    def derivation(self) -> Derivation:
        """The steps that lead to it."""
        return self._result.derivation
