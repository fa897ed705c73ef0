"""`Decision`: the expected loss of each action, and the best."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from symbayes.derivation.tree import Explanation, Prose, Step, Table
from symbayes.errors import InputError, InputTypeError
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result
from symbayes.results.tables import Tabular
from symbayes.runtime.lazy import cached_property


class Decision(Tabular):
    """A table of expected losses, with the `.best` action and a `.derivation`."""

    def __init__(
        self,
        losses: Mapping[Hashable, Result],
        least: tuple[Hashable, ...],
        table: Callable[[], Table],
        verdict: Prose,
        explanation: Explanation,
    ) -> None:
        self._losses, self._least, self._table = losses, least, table
        self._verdict, self._explanation = verdict, explanation

    @property
    def optimal(self) -> tuple[Any, ...]:
        """Every action whose expected loss is least: one, unless there is a tie."""
        if not self._least:
            raise InputTypeError(
                "The expected losses are formulas, so the best action depends on their letters. "
                "Read each with .expected_loss(action), or decide again with numbers."
            )
        return self._least

    @property
    def best(self) -> Any:
        """The action whose expected loss is least, as it was given. A tie is refused."""
        first, *others = self.optimal
        if others:
            raise InputError(
                f"No one action is best: {' and '.join(map(repr, self.optimal))} tie for the "
                "least expected loss. Read them all in .optimal."
            )
        return first

    def expected_loss(self, action: Any) -> Result:
        """Of one action."""
        if not isinstance(action, Hashable) or action not in self._losses:
            raise InputError(
                f"{action!r} is not an action here. The actions are "
                f"{', '.join(map(repr, self._losses))}."
            )
        return self._losses[action]

    @cached_property
    def derivation(self) -> Derivation:
        """The distribution, each expected loss, and their comparison."""
        notes = (Step(note, detail="brief") for note in self._provisos())
        return Derivation([*self._explanation(), *notes])

    def _provisos(self) -> list[Prose]:
        notes = (r.note() for r in self._losses.values() if r.conditions)
        return [("This holds ", *note) for note in dict.fromkeys(notes) if note]

    def _blocks(self) -> tuple[Table | Prose, ...]:
        return self.table, *self.remarks()

    @cached_property
    def table(self) -> Table:
        """The cells, as words and nodes of the display tree."""
        return self._table()

    def remarks(self) -> list[Prose]:
        """What is said in words beneath the table."""
        return [self._verdict, *self._provisos()]
