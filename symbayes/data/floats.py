"""What a float's writer meant: a short decimal, a small fraction, or a point of a progression."""

import math
from array import array
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any, TypeAlias

from flint import fmpq
from mpmath import libmp

from symbayes import limits
from symbayes.exact.scalars import DIGITS_PER_BIT
from symbayes.runtime.progress import progress

Ratio: TypeAlias = tuple[int, int]
"""A numerator and a positive denominator, in lowest terms."""

_ULPS = 4  # the rounding error of a few operations
_MEANT_DIGITS = 10  # one random float in 10^5 lies so near a decimal this short
_MEANT_FORMAT = f".{_MEANT_DIGITS}g"
_SHORT = 10.0 ** (_MEANT_DIGITS - 6)  # below this, a number of millionths has so few digits
_MEANT_SINGLE = 5  # the same for a float32
_SMALL_FRACTION = 10**8  # numerator × denominator of a small fraction
_MOST_PLACES = 120  # of a decimal that is found in an array
_CLOSE = 1e-9  # of a last digit; far above the rounding error of a comparison
_BLOCK = 2**14  # floats, whose working arrays stay in the processor's cache
_SPARSE = 1000  # items, at most, that are tried before the rest


def _decimal(text: str) -> Ratio:
    """A float's own text, such as 1.25e-07, as a ratio."""
    return Decimal(text).as_integer_ratio()


def _small_fraction(x: float, tolerance: float) -> Ratio | None:
    # Euclid's algorithm on 1 and p/q ends at 1/q, and float remainders are exact.
    floor = math.sqrt(abs(x) / _SMALL_FRACTION) / 2 + 1e-7
    a, b = 1.0, abs(x) % 1.0
    while b > floor:
        a, b = b, a % b
    if a * b > 2 * tolerance:  # the last remainder is q times the distance from p/q
        return None
    q = round(1 / a)
    p = round(q * x)
    return (p, q) if 0 < abs(p) * q <= _SMALL_FRACTION and abs(p / q - x) <= tolerance else None


def simple(x: float) -> Ratio | None:
    """The whole number, short decimal or small fraction that a finite float stands for, if any."""
    if x.is_integer() and abs(x) < 2**53:
        return int(x), 1
    if abs(x) < _SHORT and (millionths := round(x * 1e6)) / 1e6 == x:  # as most data are
        common = math.gcd(millionths, 10**6)
        return millionths // common, 10**6 // common
    tolerance = _ULPS * math.ulp(x)
    text = format(x, _MEANT_FORMAT)
    gap = abs(float(text) - x)
    if gap <= tolerance:
        return _decimal(text if gap else repr(x))
    # A difference such as 1 − 0.9999 carries the rounding error of its larger operand.
    if gap <= 2**-52 and (millionths := round(x * 1e6)) and abs(millionths / 1e6 - x) <= 2**-52:
        return _decimal(f"{millionths}e-6")
    return _small_fraction(x, tolerance)


def meant(x: float) -> Ratio:
    """A finite float as a simple number if it is near one, and else as its shortest decimal."""
    return simple(x) or _decimal(repr(x))


def decimals(xs: Any) -> tuple[Any, Any, Any]:
    """What is read in each of a flat array of integers or finite floats, as its digits and its
    decimal places; and the mask of those few that must be read one by one."""
    import numpy

    size = abs(xs.astype(float))
    short = 0 if xs.dtype.kind == "i" else _places(size) if xs.itemsize == 8 else None
    if short is not None:
        digits = (xs * 10**short).round().astype(numpy.int64)
        return digits, numpy.full(xs.size, short), numpy.zeros(xs.size, bool)
    found = numpy.empty((3, xs.size), numpy.int64)
    for start in progress(range(0, xs.size, _BLOCK), "blocks of values"):
        rows = slice(start, start + _BLOCK)
        found[:, rows] = _shortest_decimals(size[rows], xs.dtype)
    return numpy.where(xs < 0, -found[0], found[0]), found[1], found[2] > 0


def _places(size: Any) -> int | None:
    """The decimal places of an array, if all its items are the floats of short decimals."""
    import numpy

    if not (greatest := size.max(initial=0)) < 2**53:
        return None
    scales, few = 10.0 ** numpy.arange(_MEANT_DIGITS), size[:: 1 + size.size // _SPARSE, None]
    for k in ((few * scales).round() / scales == few).all(axis=0).nonzero()[0].tolist():
        if k and not greatest < 10 ** (_MEANT_DIGITS - k):
            break
        if few.size == size.size or ((size * 10**k).round() / 10**k == size).all():
            return int(k)
    return None


def _shortest_decimals(size: Any, kind: Any) -> tuple[Any, Any, Any]:
    """The nearest of the shortest decimals that round to each float, which is what `repr` gives.

    Each is scaled to 17 digits by Dekker's exact product, to within 10⁻¹³ of a unit. It is in doubt
    if a comparison is close, if its neighbours are unequally far, or if it may be `simple`.
    """
    import numpy

    width = numpy.finfo(kind)
    least = max(10.0 ** (18 - _MOST_PLACES), 2 * float(width.tiny))
    doubtful = (size < least) | (size >= 2.0**width.nmant) | (numpy.frexp(size)[0] == 0.5)
    size = numpy.where(doubtful, 1.5, size)
    places = 16 - numpy.floor(numpy.log10(size)).astype(numpy.int64)
    scale, rest = numpy.array(_powers_of_ten())[places].T
    high = size * scale
    (a, b), (c, d) = _halves(size), _halves(scale)
    low = ((a * c - high) + a * d + b * c) + b * d + size * rest
    doubtful |= (high < 1.0001e16) | (high > 0.9999e17)
    whole, digits = high.astype(numpy.int64), numpy.zeros(size.size, numpy.int64)
    reach = numpy.spacing(size.astype(kind)) * scale / 2
    for unit in (10**k for k in range(18 - width.precision)):
        below = whole // unit * unit
        above = whole - below + low
        steps = (above / unit).round()
        gap = abs(above - steps * unit)
        margin = _CLOSE * unit
        doubtful |= (abs(gap - reach) < margin) | ((unit / 2 - gap < margin) & (gap < reach))
        digits = numpy.where(gap < reach, below + steps.astype(numpy.int64) * unit, digits)
    rows = numpy.flatnonzero(~doubtful)
    while (rows := rows[(digits[rows] % 10 == 0) & (places[rows] > 0)]).size:
        digits[rows] //= 10
        places[rows] -= 1
    return digits, places, doubtful | _may_be_simple(size, high) if width.bits == 64 else doubtful


@cache
def _powers_of_ten() -> list[tuple[float, float]]:
    """Each as the nearest float and the remainder."""
    return [(float(10**k), float(10**k - int(float(10**k)))) for k in range(_MOST_PLACES)]


def _halves(x: Any) -> tuple[Any, Any]:
    """Veltkamp's split into two floats of 26 bits, whose products are exact."""
    spread = x * (2**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _may_be_simple(size: Any, scaled: Any) -> Any:
    """False where a positive float, also given `scaled` to 17 digits, is surely not `simple`.
    Each test is that of `simple`, or a looser one."""
    import numpy

    digits = scaled / 10 ** (17 - _MEANT_DIGITS)
    doubtful = abs(digits - digits.round()) < 1e-4
    millionths = (size * 1e6).round()
    doubtful |= (abs(millionths / 1e6 - size) <= 2**-52) & (millionths > 0) & (size < _SHORT)
    # The remainders are the least in size, and their rounding moves a × b by under 2⁻⁴⁸.
    floor = numpy.sqrt(size / _SMALL_FRACTION) / 2 + 0.9e-7
    a, b = numpy.ones_like(size), abs(size - size.round())
    rows, last = numpy.arange(size.size), b.copy()
    while (going := numpy.flatnonzero(b > floor)).size:
        rows, floor, larger, a = rows[going], floor[going], a[going], b[going]
        b = abs(larger - (larger / a).round() * a)
        last[rows] = a * b
    rounding = 2**-48 * (size > 0.9e-7)
    doubtful |= last <= 2 * _ULPS * numpy.spacing(size) + rounding
    return doubtful


def shortest(x: Any) -> Ratio:
    """A finite NumPy float of any width as its own shortest decimal."""
    import numpy

    return _decimal(numpy.format_float_scientific(x))


def binary(number: tuple[int, int, int, int], bits: int) -> tuple[fmpq, bool]:
    """A finite mpmath float, in raw form, of any precision; and whether it is a simple number."""
    size = number[2] + number[3]
    if bits == 53 and abs(size) < 1000:
        x = libmp.to_float(number)
        found = simple(x)
        return fmpq(*(found or meant(x))), found is not None
    remedy = "Write the number exactly, with Rational."
    decades = min(abs(size), 10**19) * DIGITS_PER_BIT
    limits.require(decades, limits.DECIMAL_EXPONENT, "powers of ten", remedy)
    limits.require(bits * DIGITS_PER_BIT, limits.PRECISION_DIGITS, "digits in a float", remedy)
    value = fmpq(*map(int, libmp.to_rational(number)))
    ulp = fmpq(2) ** int(size - bits)
    digits = libmp.prec_to_dps(bits)
    tolerance = ulp * _ULPS if bits >= 53 else ulp / 2
    fraction = _small_fraction(float(value), 1e-15 * abs(float(value))) if abs(size) < 30 else None
    if abs((short := _rounded(value, 2 * digits // 3 or 1)) - value) <= tolerance:
        return short, True
    if bits >= 53 and fraction and abs(fmpq(*fraction) - value) <= tolerance:
        return fmpq(*fraction), True
    decimals = (_rounded(value, n) for n in range(digits, digits + 5))
    return next(d for d in decimals if abs(d - value) <= ulp / 2), False


def _rounded(value: fmpq, digits: int) -> fmpq:
    """A non-zero value to so many significant digits."""
    magnitude = math.floor(math.log10(abs(int(value.p))) - math.log10(int(value.q)))
    unit = fmpq(10) ** (magnitude + 1 - digits)
    return unit * round(value / unit)


def progression(xs: list[float]) -> list[fmpq] | None:
    """The exact values of finite floats that are evenly spaced up to rounding drift, or None."""
    n = len(xs) - 1
    if n < 2:
        return None
    ulp = math.ulp(max(abs(xs[0]), abs(xs[-1])))
    # Float32 values show as such even after tolist(): they fit, and they use their last bits.
    single = array("f", xs).tolist() == xs and any(x % (ulp * 2**37) for x in xs)
    ulp *= 2**29 if single else 1
    step = (xs[-1] - xs[0]) / n
    drift = (n + _ULPS) * ulp
    bend = min(drift, max(_ULPS * ulp, abs(step) / 1000))
    if not 2 * _ULPS * ulp < abs(step) < math.inf:
        return None
    if any(abs(xs[0] + k * step - x) > bend for k, x in enumerate(xs)):
        return None

    def plain(x: float) -> fmpq | None:
        if single and not x.is_integer():
            text = f"{x:.{_MEANT_SINGLE}g}"
            return fmpq(*_decimal(text)) if array("f", [float(text)])[0] == x else None
        found = simple(x)
        return None if found is None else fmpq(*found)

    values = []
    for x in xs:
        if (value := plain(x)) is None:
            break
        values.append(value)
    else:
        return values  # nothing has drifted, so the first of 1e-20, 0.5, 1 stays apart from 0

    first, last = plain(xs[0]), plain(xs[-1])
    exact_step = _simplest(step, drift / n, single)
    if first is None and last is not None and exact_step is not None:
        first = last - n * exact_step
    if first is None:  # a slice of a longer progression brings its drift with it
        near = _simplest(xs[0], max(drift, min(1000 * ulp, abs(step) / 1000)), single)
        first = fmpq(*meant(xs[0])) if near is None else near
    if last is not None or exact_step is None:
        exact_step = ((fmpq(*meant(xs[-1])) if last is None else last) - first) / n
    return [first + k * exact_step for k in range(n + 1)]


def _simplest(x: float, tolerance: float, single: bool) -> fmpq | None:
    """Zero, or the decimal or fraction of fewest digits, within a tolerance of x."""
    if abs(x) <= tolerance:
        return fmpq()
    for digits in range(1, (_MEANT_SINGLE if single else _MEANT_DIGITS) + 1):
        text = f"{x:.{digits}g}"
        if abs(float(text) - x) <= tolerance:
            return fmpq(*_decimal(text))
        near = Fraction(x).limit_denominator(10 ** ((digits + 1) // 2))
        if abs(near - x) <= tolerance:
            return fmpq(near.numerator, near.denominator)
    return None
