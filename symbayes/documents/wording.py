"""Numbers as they stand in a sentence."""

from flint import fmpq

from symbayes.algebra.evaluation import short_fraction, sign, significant
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation.display import decimal, show, show_value
from symbayes.derivation.tree import Node, Number, Prose
from symbayes.exact.scalars import Scalar
from symbayes.printing.number_style import Numbers

LISTED_DATA = 40
"""Observations that are listed one by one: about two lines."""

_SPOKEN = 10**5  # a fraction with longer parts says less than its decimal
_SHORT_DECIMAL = 7  # digits of a decimal that is given in full
_DATUM_DIGITS = 17  # as many as a datum that came as a float may have


def figure_of(value: Scalar) -> Node:
    """A datum as it would have been written down: 0.35 and not 7/20, but 1/3."""
    if isinstance(value, fmpq) and value.q != 1:
        written = decimal(as_kernel(value), _DATUM_DIGITS)
        if written.digits.exact:
            return written
    return show(value)


def valued(kernel: Kernel, digits: int = 3, *, exact: bool = True) -> Prose:
    """5/6 ≈ 0.833, or 1.825; or "about 0.833", if the exact value is long or not wanted."""
    if kernel.flat.symbols:
        return (show_value(kernel),)
    # A product over mixture data is slow to multiply out, only to find that it is not whole.
    value = short_fraction(kernel) if exact or decimal(kernel, 15).digits.exact else None
    if value is not None and value.q == 1 and abs(value) < 10**15:
        return (show(value),)
    rounded = decimal(kernel, digits)
    if exact and value is not None and (whole := decimal(kernel, _SHORT_DECIMAL)).digits.exact:
        return (show(value), " = ", whole) if value.q <= 10 else (whole,)
    if exact and value is not None and max(abs(value.p), value.q) < _SPOKEN:
        return (show(value), " ≈ ", rounded)
    return (rounded,) if rounded.digits.exact else ("about ", rounded)


def probability(kernel: Kernel) -> Prose:
    """As `valued`, but one that is short of 1 is not rounded up to it."""
    if not kernel.flat.symbols and significant(kernel, 4).face_value == 1:
        exact = short_fraction(kernel)
        if exact is None or exact.q > 10**_SHORT_DECIMAL:
            return ("above 0.9999",)
        return valued(kernel, _SHORT_DECIMAL)
    return valued(kernel, 4)


def answer(kernel: Kernel, numbers: Numbers) -> Prose:
    """A probability that notes end on. Its fraction is text, which stays even among decimals."""
    first, *rest = probability(kernel)
    if isinstance(first, Number) and rest and numbers == "auto":
        return (str(first.value), *rest)
    return (first, *rest)


def digits_for(kernel: Kernel, least: int = 3) -> int:
    """Enough digits to reach the first decimal place, so that 1003.27 is not 1.00 × 10³."""
    if kernel.flat.symbols or not sign(kernel):
        return least
    whole = significant(kernel, 1).magnitude + 2
    return max(least, whole) if whole < _DATUM_DIGITS else least


def equal_to(kernel: Kernel, digits: int = 3) -> Prose:
    """What follows a letter: "= 5/6 ≈ 0.833", or "≈ 0.833"."""
    words = valued(kernel, digits_for(kernel, digits))
    return (" ≈ ", *words[1:]) if words[0] == "about " else (" = ", *words)


def counted(number: Scalar, one: str, many: str = "") -> Prose:
    figure = f"{int(number.p):,}" if isinstance(number, fmpq) and 10**4 <= number < 10**15 else None
    return (figure or show(number), f" {one}" if number == 1 else f" {many or one + 's'}")
