"""Objects that do not change: mypy holds the package's own records to that, and a user is handed
an `Immutable` or a frozen dataclass proper.

Each generated method is compiled at import, and `frozen=True` also slows every construction, so
the records generate only what is needed.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

from symbayes.runtime.progress import watch_methods

_Object = TypeVar("_Object")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def record(cls: type[_Object]) -> type[_Object]:
    """A record that is compared as its base class is: by identity, unless that says otherwise."""
    return dataclass(eq=False, repr=False)(cls)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def compared(cls: type[_Object]) -> type[_Object]:
    """A record that is compared and hashed by its fields."""
    return dataclass(unsafe_hash=True, repr=False)(cls)


class Immutable:
    """Takes assignments only while its `__init__` runs. Caches, copies and pickles write to the
    instance's dictionary, and so pass by."""

    _under_construction = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls):
            cls.__init__ = _constructor(cls.__init__)  # type: ignore[method-assign]
        watch_methods(cls)

    if not TYPE_CHECKING:  # or mypy would let any misspelt attribute be assigned

        def __setattr__(self, name: str, value: Any) -> None:
            if not self._under_construction:
                raise _refusal(self, name, "assigned")
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        raise _refusal(self, name, "deleted")


def _constructor(initialise: Callable[..., None]) -> Any:
    @wraps(initialise)
    def construct(self: Immutable, /, *args: Any, **keywords: Any) -> None:
        if self._under_construction:  # called by the `__init__` of a subclass
            return initialise(self, *args, **keywords)
        state = self.__dict__
        state["_under_construction"] = True
        try:
            return initialise(self, *args, **keywords)
        finally:
            del state["_under_construction"]

    return construct


def _refusal(target: Immutable, name: str, action: str) -> AttributeError:
    kind = type(target).__name__
    return AttributeError(
        f"This {kind} is immutable, so its {name} cannot be {action}. Make a new one instead."
    )


def replaced(original: _Object, /, *stale: str, **changes: Any) -> _Object:
    """A copy with some attributes changed, and without the cached ones that this makes `stale`."""
    clone = object.__new__(type(original))
    state = clone.__dict__
    state.update(original.__dict__)
    for name in stale:
        state.pop(name, None)
    state.update(changes)
    return clone
