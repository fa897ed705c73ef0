"""What a document has derived, so that later working builds on it and does not repeat it."""

from collections.abc import Iterable
from dataclasses import replace

from symbayes.derivation.tree import Prose, Step
from symbayes.printing import text


class Ledger:
    """Steps are compared as they print: two lessons may hold unlike nodes for the same words."""

    def __init__(self, printed: Iterable[str] = (), after_data: bool = True) -> None:
        self.printed, self.after_data = set(printed), after_data
        self.steps: list[Step] = []
        """Those that have been entered here."""
        self.told: list[Prose] = []
        """Sentences that have been said ahead of the steps that end on them."""

    def copy(self) -> "Ledger":
        return Ledger(self.printed, self.after_data)

    def mentions(self, words: Prose) -> bool:
        said = text.prose(words)
        return any(said in printed for printed in self.printed)

    def enter(self, steps: Iterable[Step]) -> list[Step]:
        """The steps of a derivation that are new, which count from then on as printed."""
        found, before = [], frozenset(self.printed)
        heading: Prose = ()
        for step in steps:
            reason = text.prose(step.reason)
            chains = [*map(text.inline, step.equations)]
            table = [text.table(step.table)] if step.table else []
            if step.identity:  # it says the same in whatever variable
                reason, chains = "".join(w for w in step.reason if isinstance(w, str)), []
            self.printed.update((reason, *chains, *table))
            heading = step.heading or heading
            repeated = step.abridged and chains and before.issuperset(chains)
            if step.cites and not (chains or step.claims):  # it only states a table
                repeated = bool(table) and before.issuperset(table)
            if repeated or before.issuperset((reason, *chains, *table)):
                continue
            if self.after_data and step.abridged is not None:
                step = replace(step, reason=step.abridged, table=None)
            if told := next((t for t in self.told if step.reason[-len(t) :] == t), None):
                rest = step.reason[: -len(told)]
                rest = rest[:-1] if rest[-1:] == (" ",) else rest
                step = replace(step, reason=rest or ("Put in the numbers.",))
            if step.abridged and chains and before.issuperset(chains):
                continue  # these letters have had their numbers
            if step.abridged and step.equations and reason in before:  # a second substitution
                new = (c for c, s in zip(step.equations, chains, strict=True) if s not in before)
                step = replace(step, reason=("With the same numbers,",), equations=tuple(new))
            self.steps.append(step)
            if not (self.after_data and step.abridged == ()):
                found.append(replace(step, heading=heading))
                heading = ()
        return found
