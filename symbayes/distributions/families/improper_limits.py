"""A family at the edge of its arguments, such as Beta(0, 0), as the `Improper` that was meant."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import sympy

from symbayes.errors import InputError

P = ParamSpec("P")

_X, _OO = sympy.Symbol("x"), sympy.oo
_POSITIVE, _LINE = (0, _OO), (-_OO, _OO)


def _or_reciprocal(own: Any, other: Any) -> Any:
    return own if own is not None else _OO if other == 0 else 1 / other


def _gamma(shape: Any = 1, rate: Any = None, scale: Any = None) -> tuple[Any, ...]:
    rate = _or_reciprocal(rate, scale)
    return _X ** (shape - 1) * sympy.exp(-rate * _X), _POSITIVE, shape, rate


def _normal(mean: Any, sd: Any = None, variance: Any = None, precision: Any = None) -> Any:
    return 1, _LINE, _or_reciprocal(precision, variance if sd is None else sd)


# The kernel, its range, and numbers that are positive in the family and may be 0 in the limit.
_KERNELS: dict[str, Callable[..., tuple[Any, ...]]] = {
    "Uniform": lambda lower, upper: (1, (lower, upper), 0 if upper - lower == _OO else 1),
    "Beta": lambda a, b: (_X ** (a - 1) * (1 - _X) ** (b - 1), (0, 1), a, b),
    "Gamma": _gamma,
    "Exponential": _gamma,
    "InverseGamma": lambda shape, scale: (
        *(_X ** (-shape - 1) * sympy.exp(-scale / _X), _POSITIVE, shape, scale),
    ),
    "Pareto": lambda shape, minimum: (_X ** (-shape - 1), (minimum, _OO), shape, minimum),
    "Normal": _normal,
    "LogNormal": lambda **arguments: (1 / _X, _POSITIVE, _normal(**arguments)[2]),
}


def pointing_to_improper(initialise: Callable[P, None]) -> Callable[P, None]:
    """A constructor whose refusal of such arguments gives the call that works."""

    @wraps(initialise)
    def construct(*arguments: P.args, **keywords: P.kwargs) -> None:
        try:
            initialise(*arguments, **keywords)
        except InputError:
            given = inspect.signature(initialise).bind(*arguments, **keywords).arguments
            family = type(given.pop("self")).__name__
            if (call := _improper_call(family, given)) is None:
                raise
            raise InputError(
                f"With these arguments {family} has no finite total, so it is not a distribution. "
                f"For the improper prior of that shape, write {call}, with your parameter for x."
            ) from None

    return construct


def _improper_call(family: str, given: dict[str, Any]) -> str | None:
    try:
        numbers = {k: _number(v) for k, v in given.items() if v is not None}
        kernel, (lower, upper), *margins = _KERNELS[family](**numbers)
        if min(margins) != 0 or max(margins) == _OO:
            return None
    except (KeyError, TypeError, ValueError, ZeroDivisionError):  # some other fault in them
        return None
    return "Improper" + str(sympy.sstr((kernel, (_X, lower, upper)), full_prec=False))


def _number(value: Any) -> Any:
    number = float(value)
    return sympy.Integer(number) if number.is_integer() else sympy.Float(number)
