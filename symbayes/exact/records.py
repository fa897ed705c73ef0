"""Dataclasses for the package's own use, which mypy holds to be frozen.

Each generated method is compiled at import, and `frozen=True` also slows every construction, so
these generate only what is needed. What a user is handed is a frozen dataclass proper.
"""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

_Class = TypeVar("_Class", bound=type)


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: _Class) -> _Class:
    """A record that is compared as its base class is: by identity, unless that says otherwise."""
    return dataclass(cls, eq=False, repr=False)  # type: ignore[return-value]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def compared(cls: _Class) -> _Class:
    """A record that is compared and hashed by its fields."""
    return dataclass(cls, unsafe_hash=True, repr=False)  # type: ignore[return-value]
