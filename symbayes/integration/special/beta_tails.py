"""The incomplete beta function at a real point, by a series that is quick at any shapes."""

import math

from flint import arb

from symbayes.exact import balls

_MOST_TERMS = 4000
_MOST_CANCELLED = 600  # the natural logarithm of what a complement may lose


def lower_tail(x: arb, y: arb, a: arb, b: arb, scale: arb) -> arb | None:
    """I_x(a, b) at an x below the mean, where y = 1 − x and `scale` = 1 / B(a, b)."""
    if not (x > 0 and y > 0):
        return None
    if (series := _series(x / y, a, b)) is not None:
        return scale / a * x**a * y ** (b - 1) * series
    if not (a * y + b < _MOST_CANCELLED and y < 0.75):
        return None
    # The centre of y is exact, so only the arithmetic needs the bits that cancel.
    with balls.working(balls.precision() + 16 + int(6 * float(a * y + b))):
        centre = 1 - y.mid().beta_lower(b, a, regularized=True)
    if centre.rel_accuracy_bits() < balls.precision():
        return None
    return centre + scale * x ** (a - 1) * y ** (b - 1) * arb(0, y.rad())


def _series(w: arb, a: arb, b: arb) -> arb | None:
    """F(1 − b, 1; a + 1; −w). Its terms fall faster and faster until they alternate, and from
    then on, by Euler's integral, the remainder is less than the first term left out."""
    odds, above, below = float(w), float(b) - 1, float(a) + 1
    bits, count = float(balls.precision()), 0
    while bits > 0:  # floats only choose the number of terms
        ratio = abs(odds * (above - count) / (below + count))
        if ratio >= 1 or count > _MOST_TERMS:
            return None
        bits, count = bits + math.log2(ratio or 1e-300), count + 1
    total, term, falling, rising = arb(), arb(1), b * w, a
    for _ in range(count):
        falling, rising = falling - w, rising + 1
        total, term = total + term, term * falling / rising
    gap = 1 - ((falling - w) / (rising + 1)).max(arb())
    return total + term * arb(0, 1) / gap if gap > 0 else None
