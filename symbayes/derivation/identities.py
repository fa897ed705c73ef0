"""General statements inside a derivation: their own letters, and that each is made once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import get_args

from symbayes.algebra.rows import Described
from symbayes.derivation.tree import Detail, Step
from symbayes.exact.scalars import Poly, variable
from symbayes.runtime.records import replaced


class Local(Described):
    """A letter of one identity or substitution, its `scope`. It is no other symbol of that name,
    and is printed under another name if this one has a second meaning."""

    def __new__(cls, name: str, scope: str) -> Local:
        local: Local = cls._named(name, name, scope)
        return local

    @property
    def scope(self) -> str:
        return str(self.description[1])


def local(scope: str, *names: str) -> tuple[Poly, ...]:
    return tuple(variable(Local(name, scope)) for name in names)


def stated_once(steps: Iterable[Step]) -> list[Step]:
    """The steps, less each identity that an earlier one states, in whatever variable."""
    found: list[Step] = []
    places: dict[object, int] = {}
    for step in steps:
        words = tuple(word for word in step.reason if isinstance(word, str))
        key = (words, len(step.equations)) if step.identity and not step.heading else object()
        if (i := places.setdefault(key, len(found))) == len(found):
            found.append(step)
        else:  # the first must be printed wherever this one would have been
            detail = min(step.detail, found[i].detail, key=get_args(Detail).index)
            found[i] = replaced(found[i], detail=detail)
    return found
