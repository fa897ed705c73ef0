"""Decimal digits and their size, however large or small the value is."""

from dataclasses import dataclass

from flint import arb, fmpq, fmpz

from symbayes.exact import balls

_BITS_A_DIGIT = 3.33  # just above log₂ 10


@dataclass(frozen=True)
class Digits:
    """The decimal mantissa × 10^exponent; `exact` if that is the value itself."""

    mantissa: fmpz
    exponent: int
    exact: bool

    @property
    def face_value(self) -> fmpq:
        """The decimal as a fraction, whose size grows with the exponent."""
        return self.mantissa * fmpq(10) ** self.exponent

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


def rounded_fraction(value: fmpq, digits: int) -> Digits:
    """A fraction other than 0 to so many significant digits, with ties to even."""
    exponent = len(str(abs(value.p))) - len(str(value.q)) - digits  # or one more, or two
    while abs(mantissa := round(multiple := value / fmpq(10) ** exponent)) >= 10**digits:
        exponent += 1
    return Digits(fmpz(mantissa), exponent, multiple.q == 1)
