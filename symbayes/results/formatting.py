"""Certified digits as a Python float, a SymPy Float or a formatted string."""

import decimal
import math
import re
from functools import partial

import sympy
from flint import arb
from mpmath import libmp

from symbayes.algebra.evaluation import enclosure, short_fraction, significant
from symbayes.algebra.kernel import Kernel
from symbayes.errors import InputError, LimitError
from symbayes.exact import balls, limits
from symbayes.exact.digits import Digits, bits_for, magnitude, rounded_at
from symbayes.exact.scalars import Expr

_SPECIFICATION = re.compile(r"(?P<layout>.*?)(?:\.(?P<precision>\d+))?(?P<kind>[eEfFgG%]?)", re.S)
_FLOAT_DIGITS = 15


def require_digits(digits: int) -> None:
    if digits < 1:
        raise InputError(f"The number of digits is {digits}. Ask for 1 or more.")
    limits.require(digits, limits.PRECISION_DIGITS, "digits", "Ask for fewer, or for .value.")


def to_float(kernel: Kernel) -> float:
    x = enclosure(kernel, 60)
    number = float(x)
    if math.isinf(number) or (number == 0 and not x.is_zero()):
        raise LimitError(
            f"This value is of the order of 10^{magnitude(x)}, outside the range of a float. "
            "Use .log() for its logarithm or .evalf() for its digits."
        )
    return number


def to_sympy_float(kernel: Kernel, digits: int) -> Expr:
    require_digits(digits)
    found = significant(kernel, digits)
    with balls.working(bits_for(digits) + 64 + abs(found.exponent).bit_length()):
        mantissa, exponent = (found.mantissa * arb(10) ** found.exponent).mid().man_exp()
    bits = libmp.dps_to_prec(digits)
    return sympy.Float(libmp.from_man_exp(int(mantissa), int(exponent), bits, "n"), precision=bits)


def formatted(kernel: Kernel, specification: str) -> str:
    """As `format` would give for a float, but with every digit right at any size."""
    parts = _SPECIFICATION.fullmatch(specification)
    assert parts is not None
    kind, precision = parts["kind"].lower(), int(parts["precision"] or 6)
    if kind in ("f", "%"):
        found = fixed(kernel, precision + 2 * (kind == "%"))
    else:
        digits = precision + 1 if kind == "e" else max(precision, 1)
        require_digits(digits)
        found = significant(kernel, digits)
    number = decimal.Decimal(f"{found.mantissa}e{found.exponent}")
    fits = len(str(found.mantissa)) < _FLOAT_DIGITS and abs(found.magnitude) < 300
    exact_in_float = fits and (kind not in ("f", "%") or found.magnitude < _FLOAT_DIGITS)
    try:
        if exact_in_float:
            return format(float(number), f"{parts['layout']}.{precision}{parts['kind']}")
        return format(number, f"{parts['layout']}.{precision}{parts['kind'] or 'g'}")
    except ValueError:
        raise InputError(
            f"{specification!r} is not a format for a real number. Use one such as '.4f' or '.3e'."
        ) from None


def fixed(kernel: Kernel, places: int) -> Digits:
    x = enclosure(kernel, 8)
    digits = 1 if x.is_zero() else max(1, magnitude(x) + places + 2)
    require_digits(max(digits, places))
    return rounded_at(partial(enclosure, kernel), partial(short_fraction, kernel), -places, digits)
