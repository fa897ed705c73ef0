"""The digits of whole numbers and decimals, at any size and in no particular notation."""

import math
from typing import NamedTuple

from flint import fmpq, fmpz

from symbayes.exact.rounding import Digits

_KEPT = 6  # digits at each end of a long number
_LEADING = 7  # digits of a long fraction
_SMALLEST = -5  # the power of ten below which a decimal is written in scientific notation
_LARGEST = 15  # and the one from which an exact whole number is


class Abbreviated(NamedTuple):
    head: str
    tail: str
    length: int


def whole(n: fmpz, longest: int) -> str | Abbreviated:
    """The digits of n ≥ 0, or only its ends and its length, found without converting the rest."""
    if n < 10**longest:
        return str(n)
    dropped = max(0, int(n.bit_length() * math.log10(2)) - longest - 2)
    head = str((n >> dropped) // fmpz(5) ** dropped)
    return Abbreviated(head[:_KEPT], str(n % 10**_KEPT).zfill(_KEPT), len(head) + dropped)


def leading(value: fmpq) -> Digits:
    """The first digits of a fraction that is not zero: cut off, and not rounded."""
    places = _LEADING + len(str(value.q))
    scaled = abs(value) * 10**places
    dropped = len(str(scaled.floor())) - _LEADING
    kept = scaled / fmpq(10) ** dropped
    return Digits(kept.floor() if value > 0 else -kept.floor(), dropped - places, kept.q == 1)


def unsigned(digits: Digits) -> tuple[str, int | None]:
    """The size of a decimal as positional digits, with a power of ten if it needs one.

    Trailing zeros of a rounded value are significant, so they stay, and none is ever added.
    """
    if not digits.mantissa:
        places = 0 if digits.exact else max(0, -digits.exponent)
        return f"{0:.{places}f}", None
    shown = str(abs(digits.mantissa))
    lead = digits.exponent + len(shown) - 1
    if digits.exact:
        shown = shown.rstrip("0")
    if _SMALLEST <= lead < 0:
        return "0." + "0" * (-lead - 1) + shown, None
    if 0 <= lead < max(len(shown), _LARGEST if digits.exact else 0):
        return _pointed(shown.ljust(lead + 1, "0"), lead + 1), None
    return _pointed(shown, 1), lead


def _pointed(digits: str, before: int) -> str:
    return f"{digits[:before]}.{digits[before:]}".rstrip(".")
