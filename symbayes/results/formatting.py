"""Certified digits as a Python float, a SymPy Float or a formatted string."""

import decimal
import math
import re
import sys

import sympy
from flint import arb, fmpq, fmpz
from mpmath import libmp

from symbayes.algebra.evaluation import enclosure, rounded, rounded_at, side_of_tie
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.errors import InputError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.rounding import Digits, bits_for, magnitude
from symbayes.exact.scalars import Expr
from symbayes.printing.number_style import require_digits

_SPECIFICATION = re.compile(r"(?P<layout>.*?)(?:\.(?P<precision>\d+))?(?P<kind>[eEfFgG%]?)", re.S)
_FLOAT_DIGITS = 15  # that survive a round trip through a float
_LARGEST_EXPONENT = 10**17  # that the decimal module holds
_ZERO_BITS = 224  # at which such a value has been enclosed already


def to_float(kernel: Kernel, *, underflow: bool = False) -> float:
    """The nearest float, with ties to even. That may be 0 only for 0, or with `underflow`."""
    for bits in (60, 100):
        x = enclosure(kernel, bits)
        with balls.working(2 * bits):
            below, above = nearest_float(x.lower()), nearest_float(x.upper())
        if below == above or math.inf in (-below, above):
            break
    else:
        tie = (fmpq(*below.as_integer_ratio()) + fmpq(*above.as_integer_ratio())) / 2
        side = side_of_tie(kernel, as_kernel(tie))
        below = above = above if side > 0 else below if side else int(tie.p) / int(tie.q)
    if math.inf in (-below, above) or not (below or underflow or x.is_zero()):
        raise LimitError(
            f"This value is of the order of 10^{magnitude(x)}, outside the range of a float. "
            "Use .log() for its logarithm or .evalf() for its digits."
        )
    return below


def nearest_float(x: arb) -> float:
    number = float(x)
    if abs(number) < sys.float_info.min and abs(x) * 2**1100 > 1:  # Arb would round twice
        exact = balls.midpoint(x)
        return int(exact.p) / int(exact.q)
    return number


def floor(kernel: Kernel) -> int:
    """The greatest whole number that is no more than the value."""
    bits = bits_for(_digits_above(kernel, 0))
    x = enclosure(kernel, bits)
    with balls.working(bits):
        if (whole := x.floor().unique_fmpz()) is not None:
            return int(whole)
        nearest = int((x + 0.5).mid().floor().fmpz())
    return nearest - (side_of_tie(kernel, as_kernel(nearest)) < 0)


def to_sympy_float(kernel: Kernel, digits: int) -> Expr:
    require_digits(digits)
    found = rounded(kernel, digits)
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
        found = rounded(kernel, digits)
    # Python's decimals hold no exponent of 19 digits, so a shorter one stands in for it.
    shown = max(-_LARGEST_EXPONENT, min(found.magnitude, _LARGEST_EXPONENT))
    number = decimal.Decimal(f"{found.mantissa}e{found.exponent - found.magnitude + shown}")
    fits = len(str(found.mantissa)) < _FLOAT_DIGITS and abs(found.magnitude) < 300
    exact_in_float = fits and (kind not in ("f", "%") or found.magnitude < _FLOAT_DIGITS)
    try:
        if exact_in_float:
            return format(float(number), f"{parts['layout']}.{precision}{parts['kind']}")
        text = format(number, f"{parts['layout']}.{precision}{parts['kind'] or 'g'}")
        true = fmpz(abs(found.magnitude))
        return (
            text
            if shown == found.magnitude
            else str(true).join(text.rsplit(str(_LARGEST_EXPONENT), 1))
        )
    except ValueError:
        raise InputError(
            f"{specification!r} is not a format for a real number. Use one such as '.4f' or '.3e'."
        ) from None


def fixed(kernel: Kernel, places: int) -> Digits:
    try:
        digits = _digits_above(kernel, places)
    except UnsolvedError:  # what cannot be told from zero may still be known to round to it
        with balls.working(_ZERO_BITS):
            if not abs(kernel.ball()) * arb(10) ** places < 0.5:
                raise
        return Digits(fmpz(0), -places, False)
    return rounded_at(kernel, -places, digits)


def _digits_above(kernel: Kernel, places: int) -> int:
    """At most how many digits it has, down to this decimal place."""
    x = enclosure(kernel, 8)
    digits = 1 if x.is_zero() else max(1, magnitude(x) + places + 2)
    require_digits(max(digits, places))
    return digits
