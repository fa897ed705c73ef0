"""Steps are compared as they print: two lessons may hold unlike nodes for the same words."""

from typing import NamedTuple

from symbayes.derivation.tree import Step
from symbayes.printing import text


class Printed(NamedTuple):
    """A step as text."""

    reason: str
    chains: tuple[str, ...]
    table: tuple[str, ...]

    @classmethod
    def of(cls, step: Step) -> "Printed":
        table = (text.table(step.table),) if step.table else ()
        return cls(text.prose(step.reason), tuple(map(text.inline, step.equations)), table)

    def only(self, *chains: str) -> "Printed":
        return self._replace(chains=chains)
