"""What a kernel is worth: certified balls, exact signs, short exact values and digits."""

import math
from contextlib import suppress
from functools import partial

from flint import arb, fmpq, fmpz

from symbayes import limits
from symbayes.algebra.kernel import Base, Kernel, Operand, Total, as_kernel, power, surely_positive
from symbayes.algebra.perturbation import Perturbation
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import is_sharp
from symbayes.exact.rounding import Digits, bits_for, magnitude, rounded_fraction
from symbayes.exact.scalars import HALF, Poly, Scalar

_GUARD_BITS = 24  # enough at the first try for the rounding errors of an ordinary kernel
_SPARE_BITS = 6  # beyond those that a first try is seen to lack
_SHORT_BITS = 512  # of a fraction that is rounded sooner without a ball
_FLOAT_RANGE = fmpq(2) ** 500  # of a coefficient, whose square must fit too
_CHEAP_DIGITS = 20_000  # an exact value this short is quicker than more precision


def enclosure(kernel: Kernel, bits: int, *, perturb: bool = True) -> arb:
    """A ball with `bits` of relative accuracy around a constant kernel, or an exact zero."""
    extra = _GUARD_BITS
    closed = kernel.closed
    while extra <= (2**15 if closed else 2**8):
        with balls.working(bits + extra):
            x: arb = kernel.ball()
            if perturb and (extra == 9 * _GUARD_BITS or not closed) and not is_sharp(x, bits):
                with suppress(UnsolvedError):
                    heads = partial(enclosure, bits=bits + _GUARD_BITS, perturb=False)
                    x = Perturbation(heads).kernel(kernel).ball if x.contains(0) else x
        if is_sharp(x, bits):
            return x
        if closed and extra > 100 and kernel.digits < _CHEAP_DIGITS * (extra / 216) ** 3:
            break
        if not closed and extra == _GUARD_BITS:
            _sharpen(kernel, bits + extra)
            if x.is_finite() and 0 < (lacking := bits - x.rel_accuracy_bits()) < _GUARD_BITS:
                extra += lacking + _SPARE_BITS  # a quadrature's cost grows quickly with its bits
                continue
        extra *= 3
    if closed and kernel.digits <= limits.EXACT_DIGITS:
        return balls.enclosure(kernel.exact, bits)
    raise UnsolvedError(
        "No digits of this value could be certified: it is zero, or too close to zero to tell. "
        "Ask for the quantities that it is made from instead."
    )


def _sharpen(kernel: Kernel, bits: int) -> None:
    """Enclose the closed sums inside a kernel alone, as they may cancel past what a quadrature
    beside them can afford. Each keeps its ball."""
    for base in kernel.flat.powers:
        if isinstance(base, Total) and base.closed:
            balls.sharpened(base.ball_once, bits, base.digits(), extra=2**8)
        elif isinstance(base, Total):
            for part in base.parts:
                _sharpen(part, bits)


def sign(kernel: Kernel) -> int:
    """The exact sign, −1, 0 or 1, of a kernel that has no symbols."""
    if kernel.positive:
        return 1
    flat = kernel.flat
    unknown = {base: e for base, e in flat.powers.items() if not surely_positive(base)}
    if not unknown:
        return balls.sign(flat.coefficient)
    x = enclosure(Kernel(flat.coefficient, unknown), 2)
    return int(x > 0) - int(x < 0)


def compare(a: Operand, b: Operand) -> int:
    """The exact sign of a − b."""
    left, right = as_kernel(a), as_kernel(b)
    if left.flat == right.flat:
        return 0
    # What the two share would only have to be computed to more and more digits, if they are equal.
    shared = {b: e for b, e in left.flat.powers.items() if right.flat.powers.get(b) == e}
    common = Kernel(fmpq(1), shared)
    side = sign(common)
    return side and side * sign(left.flat / common - right.flat / common)


def scaled_for_floats(kernel: Kernel) -> Kernel:
    """The same value, with each base whose whole coefficients would overflow a float divided by
    the largest of them."""
    changes: list[tuple[Base, Kernel]] = []
    for base, e in kernel.powers.items():
        if isinstance(base, Poly) and (scaled := scaled_polynomial(base)) != (fmpq(1), base):
            top, rest = scaled
            changes.append((base, power(top, e) * Kernel(fmpq(1), {rest: e})))
    return kernel.rewritten(changes)


def scaled_polynomial(p: Poly) -> tuple[fmpq, Poly]:
    """c and p/c, whose coefficients fit in floats. Its denominators are scaled first."""
    inner = {g: scaled_polynomial(g) for g in p.generators if isinstance(g, Poly)}
    if any(top != 1 for top, _ in inner.values()):
        terms = {}
        for monomial, c in p.terms.items():
            own = frozenset((inner[g][1] if isinstance(g, Poly) else g, k) for g, k in monomial)
            terms[own] = math.prod(
                (inner[g][0] ** k for g, k in monomial if isinstance(g, Poly)), start=c
            )
        p = Poly(terms) if len(terms) == len(p.terms) else p
    top = max(map(abs, p.terms.values()))
    if 1 / _FLOAT_RANGE < top < _FLOAT_RANGE:
        return fmpq(1), p
    return top, Poly({monomial: c / top for monomial, c in p.terms.items()})


def short_value(kernel: Kernel, digits: int = _CHEAP_DIGITS) -> Scalar | None:
    """The exact value, if it is a closed form that is estimated at no more than `digits`."""
    return kernel.exact if kernel.closed and kernel.digits <= digits else None


def short_fraction(kernel: Kernel) -> fmpq | None:
    """The exact value, if it is a fraction that costs little to compute."""
    value = short_value(kernel)
    return value if isinstance(value, fmpq) else None


def significant(kernel: Kernel, digits: int) -> Digits:
    """For a printout: `rounded`, or to one more digit if it cannot be told from a tie."""
    try:
        return rounded(kernel, digits)
    except TieError:
        return rounded(kernel, digits + 1)


def rounded(kernel: Kernel, digits: int) -> Digits:
    """A constant kernel, correctly rounded to so many significant digits, with ties to even."""
    value = kernel.coefficient
    if not kernel.powers and kernel.exponent == 0 and value and value.height_bits() < _SHORT_BITS:
        return rounded_fraction(value, digits)
    # Each bit of a quadrature costs time, and a few spare ones nearly always settle the rounding.
    asked = digits + 1 if kernel.closed else digits - 1
    x = enclosure(kernel, bits_for(asked))  # as `rounded_at` asks, so a costly ball is reused
    if x.is_zero():
        return Digits(fmpz(0), 0, True)
    exponent = magnitude(x) - digits + 1
    while abs((found := rounded_at(kernel, exponent, asked)).mantissa) >= 10**digits:
        exponent += 1
    return found


def rounded_at(kernel: Kernel, exponent: int, digits: int) -> Digits:
    """Round to a multiple of 10^exponent a value that has at most `digits` digits above it."""
    for extra in (0, 16, 40, 160):
        bits = bits_for(digits) + extra
        x = enclosure(kernel, bits)
        with balls.working(bits + 32 + abs(exponent).bit_length()):
            scaled = x * arb(10) ** -exponent
            nearest = (scaled + 0.5).floor().unique_fmpz()
            plain = not (2 * scaled).contains_integer()
        if not plain and (value := short_fraction(kernel)) is not None:
            multiple = value / fmpq(10) ** exponent
            return Digits(fmpz(round(multiple)), exponent, multiple.q == 1)
        if nearest is not None:
            return Digits(nearest, exponent, False)
    below = balls.midpoint(scaled).floor()
    side = side_of_tie(kernel, power(10, exponent) * (below + HALF))
    return Digits(below + (side > 0 if side else below % 2), exponent, False)


def side_of_tie(kernel: Kernel, tie: Kernel) -> int:
    """The sign of a value less a number at which its rounding changes."""
    try:
        return compare(kernel, tie)
    except UnsolvedError:
        raise TieError(
            "This value lies where its rounding changes, or too close to that point to tell on "
            "which side. Ask .evalf or format for more digits."
        ) from None


class AccuracyError(UnsolvedError):
    """A value whose mesh would be too fine at so many digits, though it may have fewer."""


class TieError(UnsolvedError):
    """A rounding that no certified digits decide."""
