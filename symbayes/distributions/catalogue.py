"""From the name that a rule gives to a kernel, to the family of that name."""

from collections.abc import Container, Sequence
from typing import Any, Self

from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, unused_symbols, variable
from symbayes.integration.rule import Named

_LETTERS = {
    "shape": "a",
    "rate": "b",
    "scale": "s",
    "lower": "a",
    "upper": "b",
    "mean": "m",
    "location": "m",
    "minimum": "m",
    "sd": "s",
    "variance": "w",
    "df": "nu",
    "successes": "r",
    "mode": "c",
    "population": "N",
    "draws": "n",
}


class Catalogued:
    """A distribution that its class name and keyword arguments rebuild."""

    @property
    def named(self) -> Named:
        raise NotImplementedError

    def support(self) -> tuple[Scalar | None, Scalar | None]:
        """The least and the greatest value; None is an infinite end."""
        raise NotImplementedError

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        raise NotImplementedError

    @classmethod
    def of(cls, named: Named) -> Self:
        """The member of a family that has this name and these arguments."""
        member: Self = _subclass(cls, named.family)(**named.arguments)
        return member

    def in_letters(self, taken: Container[str]) -> tuple[Self, dict[Symbol, Scalar]]:
        """The family with a letter for each argument, and the value of each letter."""
        family, arguments = self.named
        numbers = {k: v for k, v in arguments.items() if not isinstance(v, str | tuple)}
        used = {x.name for value in numbers.values() for x in symbols_of(value)}
        wanted = [_LETTERS.get(name, name) for name in numbers]
        letters = unused_symbols(wanted, used | {name for name in wanted if name in taken})
        general = arguments | dict(zip(numbers, map(variable, letters), strict=True))
        return self.of(Named(family, general)), dict(zip(letters, numbers.values(), strict=True))


def _subclass(cls: type, name: str) -> Any:
    if cls.__name__ == name:
        return cls
    below: list[type] = cls.__subclasses__()
    return next(filter(None, (_subclass(sub, name) for sub in below)), None)
