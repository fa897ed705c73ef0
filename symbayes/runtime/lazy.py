"""What is put off until it is needed: a `cached_property`, and the import of a module.

Python 3.11's own `cached_property` holds one lock for each property across all instances. Two
threads that enter nested properties in different orders would deadlock; here there is no lock, and
they at worst compute a value twice.
"""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

__all__ = ["DeferredModule", "cached_property", "kept_on_argument"]

T = TypeVar("T")
_assign = object.__setattr__

if TYPE_CHECKING:
    from functools import cached_property  # noqa: TID251
else:

    class cached_property:
        def __init__(self, func: Callable[[Any], Any]) -> None:
            self.func, self.name, self.__doc__ = func, func.__name__, func.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            # Not through `__dict__`, which once it is built slows every attribute of the instance.
            _assign(instance, self.name, value := self.func(instance))
            return value


def kept_on_argument(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """A `cached_property` for another library's objects, whose comparison would slow a shared
    cache. One with no dictionary is computed each time."""
    key = f"_{function.__module__}.{function.__name__}"

    @wraps(function)
    def kept(argument: Any) -> T:
        state: dict[str, T] = getattr(argument, "__dict__", {})
        if key not in state:
            state[key] = function(argument)
        return state[key]

    return kept


class DeferredModule:
    """Stands for a module of functions, which is imported when one of them is first called.

    So a result can hold the function that would explain it, and be pickled, at no cost.
    """

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, function: str) -> Callable[..., Any]:
        if function.startswith("_"):
            raise AttributeError(function)
        found = vars(self)[function] = _DeferredFunction(self.__name__, function)
        return found


class _DeferredFunction:
    def __init__(self, module: str, name: str) -> None:
        self.module, self.name = module, name

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return getattr(import_module(self.module), self.name)(*args, **keywords)
