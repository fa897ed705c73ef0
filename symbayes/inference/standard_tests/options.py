"""The options that the standard tests share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.regions import Interval
from symbayes.data.categorical import as_label
from symbayes.data.columns import is_collection
from symbayes.data.labels import entries
from symbayes.data.reading import read_end, read_scalar, shown
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, to_sympy

_WIDTHS = ("medium", "wide", "ultrawide")
_SIDES = {"two-sided": 0, "greater": 1, "less": -1}


def read_scale(scale: Any, named: Sequence[Scalar]) -> Scalar:
    """A positive number, or a name for one of a test's three usual scales."""
    if isinstance(scale, str) and scale in _WIDTHS:
        return named[_WIDTHS.index(scale)]
    width = None if as_label(scale) else read_scalar(scale, "the scale")
    if width is None or symbols_of(width) or balls.sign(width) <= 0:
        raise InputError(
            f'The scale is {shown(scale)}. Give a number above 0, or "medium", "wide" or '
            '"ultrawide".'
        )
    return width


def read_side(alternative: Any) -> int:
    """1 if the effect is to be above its null value, −1 if below, and 0 if either."""
    if not isinstance(alternative, str) or alternative not in _SIDES:
        raise InputError(
            f'The alternative is {shown(alternative)}. Use "two-sided", "greater" or "less".'
        )
    return _SIDES[alternative]


def read_flag(value: Any, name: str) -> bool:
    """Python's own truth would take "no" for a yes."""
    if is_collection(value) or value not in (False, True, None):
        raise InputError(f"{name} is {shown(value)}. Give True or False.")
    return bool(value)


def _read_interval(interval: Any) -> Interval:
    given = entries(interval, "the interval") if is_collection(interval) else ()
    if len(given) != 2:
        raise InputError(
            f"The interval is {shown(interval)}. Give its two ends, as in (-0.2, 0.2), with None "
            "for one that is infinite."
        )
    lower = read_end(given[0], "the lower end of the interval", -1)
    upper = read_end(given[1], "the upper end of the interval", 1)
    if symbols_of(lower) or symbols_of(upper) or not _is_ordered(lower, upper):
        raise InputError(f"The interval is {shown(interval)}. Give two numbers, the lower first.")
    return Interval(lower, upper)


def _is_ordered(lower: Scalar | None, upper: Scalar | None) -> bool:
    return lower is None or upper is None or balls.sign(upper - lower) > 0


class Tested(NamedTuple):
    """A parameter, what a message calls it, its null value and its range."""

    symbol: Symbol
    noun: str
    null: Scalar = fmpq()
    range: Interval = Interval()


def read_cut(
    tested: Tested, alternative: Any, interval: Any, outside: Any
) -> tuple[tuple[Interval, ...], Boolean | None]:
    """The ranges that the prior is cut to, and their union as an event; none, if it stays whole.
    An interval holds its ends, and a side does not hold the null value."""
    x, side = tested.symbol, read_side(alternative)
    if read_flag(outside, "outside") and interval is None:
        raise InputError(
            "outside is True, but there is no interval for the effect to be outside of. Write "
            "interval=(lower, upper), outside=True."
        )
    whole = Interval() if interval is None else _read_interval(interval)
    if whole == Interval() and not (side or outside):
        return (), None
    lowest, highest = tested.range.lower, tested.range.upper
    pairs = (p for end in (whole.lower, whole.upper) for p in ((end, lowest), (highest, end)))
    if any(None not in pair and _is_ordered(*pair) for pair in pairs):
        raise InputError(
            f"The interval is {shown(interval)}. Give {tested.noun}s, from {lowest} to {highest}."
        )
    ranges, ends = [whole], []
    if whole.lower is not None:
        ends.append((Interval(None, whole.lower), x >= to_sympy(whole.lower)))
    if whole.upper is not None:
        ends.append((Interval(whole.upper, None), x <= to_sympy(whole.upper)))
    event = sympy.And(*(inside for _, inside in ends))
    if outside:
        ranges, event = [beyond for beyond, _ in ends], sympy.Or(*(~inside for _, inside in ends))
    if side:
        ranges = [part for axis in ranges if (part := _on_side(axis, side, tested.null))]
        event &= (sympy.Gt if side > 0 else sympy.Lt)(x, to_sympy(tested.null))
    if not any(_is_ordered(lowest, a.upper) and _is_ordered(a.lower, highest) for a in ranges):
        which = ("", f" above {shown(tested.null)}", f" below {shown(tested.null)}")[side]
        raise InputError(
            f"No {tested.noun}{which} lies {'outside' if outside else 'in'} the interval "
            f"{shown(interval)}. Change the interval{', or leave out alternative' * abs(side)}."
        )
    return tuple(ranges), event


def _on_side(axis: Interval, side: int, null: Scalar) -> Interval | None:
    near, far = (axis.lower, axis.upper)[::side]
    if far is not None and balls.sign(far - null) != side:
        return None
    beyond = near is not None and balls.sign(near - null) == side
    return Interval(*(near if beyond else null, far)[::side])
