"""Certified decimal digits: a value correctly rounded, however large or small it is."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import arb, fmpq, fmpz

from symbayes.exact import balls

_BITS_A_DIGIT = 3.33


@dataclass(frozen=True)
class Digits:
    """The decimal mantissa × 10^exponent; `exact` if that is the value itself."""

    mantissa: fmpz
    exponent: int
    exact: bool

    @property
    def magnitude(self) -> int:
        """The power of ten of the leading digit."""
        return self.exponent + len(str(abs(self.mantissa))) - 1


def bits_for(digits: int) -> int:
    return int(digits * _BITS_A_DIGIT) + 10


def magnitude(x: arb) -> int:
    """floor(log10 |x|) at the lower end of a ball that excludes zero."""
    exponent = x.mid().man_exp()[1]
    with balls.working(64 + exponent.bit_length()):
        return int(balls.midpoint(abs(x).log_base(10).lower()).floor())


def rounded(
    enclose: Callable[[int], arb], rational: Callable[[], fmpq | None], digits: int
) -> Digits:
    """Round to `digits` significant digits, with ties to even.

    `enclose(bits)` gives a ball of that accuracy. `rational()` gives the value if it is a short
    fraction, and is asked only where a ball cannot decide between two answers.
    """
    x = enclose(bits_for(digits + 1))  # as `rounded_at` will ask, so that a costly ball is reused
    if x.is_zero():
        return Digits(fmpz(0), 0, True)
    exponent = magnitude(x) - digits + 1
    while True:
        found = rounded_at(enclose, rational, exponent, digits + 1)
        if abs(found.mantissa) < 10**digits:
            return found
        exponent += 1


def rounded_at(
    enclose: Callable[[int], arb], rational: Callable[[], fmpq | None], exponent: int, digits: int
) -> Digits:
    """Round to a multiple of 10^exponent a value that has at most `digits` digits above it."""
    for extra in (0, 40, 160):
        bits = bits_for(digits) + extra
        x = enclose(bits)
        with balls.working(bits + 32 + abs(exponent).bit_length()):
            scaled = x * arb(10) ** -exponent
            nearest = (scaled + 0.5).floor().unique_fmpz()
            plain = not (2 * scaled).contains_integer()
        if not plain and (value := rational()) is not None:
            multiple = value / fmpq(10) ** exponent
            return Digits(fmpz(round(multiple)), exponent, multiple.q == 1)
        if nearest is not None:
            return Digits(nearest, exponent, False)
    # Within 2^-160 of halfway, where either neighbour is right to half a unit.
    return Digits(fmpz(round(balls.midpoint(scaled))), exponent, False)
