"""From the name that a rule gives to a kernel, to the family of that name."""

from collections.abc import Sequence
from typing import Any, Self

from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Reduction
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.integration.rule import Named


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

    def summary_model(self, size: Scalar) -> tuple[Reduction, Named] | None:
        """The distribution of the total or the mean of a sample, if a summary's likelihood is that
        of this one number, and not of the observations."""
        return None

    def mode_formula(self) -> tuple[Scalar, tuple[Condition, ...]] | None:
        """The mode and what it assumes, if it has a formula though the slope is not rational."""
        return None

    @classmethod
    def of(cls, named: Named) -> Self:
        """The member of a family that has this name and these arguments."""
        family, arguments = named
        kind = family.kind if isinstance(family, _ForeignName) else _built_in(Catalogued, family)
        member: Self = kind(**arguments)
        return member


class _ForeignName(str):
    """The name of a user's own family. It brings the class along, which may be defined again or
    share the name of another; so it equals only the name of that very class."""

    kind: type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ForeignName) and self.kind is other.kind

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def family_name(kind: type) -> str:
    """The name by which `Catalogued.of` finds a class again."""
    if is_built_in(kind):
        return kind.__name__
    name = _ForeignName(kind.__name__)
    name.kind = kind
    return name


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("symbayes.")


def _built_in(kind: type, name: str) -> Any:
    if kind.__name__ == name:
        return kind
    below: list[type] = kind.__subclasses__()
    return next(filter(None, (_built_in(sub, name) for sub in below if is_built_in(sub))), None)
