"""The options that the standard tests share."""

from collections.abc import Sequence
from typing import Any

from symbayes.data.categorical import as_label
from symbayes.data.reading import read_scalar, shown
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, symbols_of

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
