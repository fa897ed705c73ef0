"""The incomplete beta function at real points, by a series that is quick at any shapes."""

from flint import arb, arb_poly

from symbayes.exact import balls

_MOST_TERMS = 4000
_MOST_CANCELLED = 600  # the natural logarithm of what a complement may lose


class LowerTail:
    """I_x(a, b) below the mean, at one working precision.

    It is x^a (1 − x)^(b − 1) / (a B(a, b)) times F(1 − b, 1; a + 1; −w), in the odds w. The
    coefficients of that series are the same at every x, so they are kept.
    """

    def __init__(self, a: arb, b: arb) -> None:
        self.a, self.b = a, b
        self._scale = (a + b).gamma() * a.rgamma() * b.rgamma()
        self._coefficients = [arb(1)]
        self._polynomials: dict[int, arb_poly] = {}

    def __call__(self, x: arb, y: arb) -> arb | None:
        """The value at x, where y = 1 − x; None if no quick way is known."""
        a, b = self.a, self.b
        if not (x > 0 and y > 0):
            return None
        height = self._scale * x**a * y ** (b - 1)
        if (series := self._series(x / y)) is not None:
            return height * series / a
        if not (a * y + b < _MOST_CANCELLED and y < 0.75):
            return None
        # The centre of y is exact, so only the arithmetic needs the bits that cancel.
        with balls.working(balls.precision() + 16 + int(6 * float(a * y + b))):
            centre = 1 - y.mid().beta_lower(b, a, regularized=True)
        if centre.rel_accuracy_bits() < balls.precision():
            return None
        return centre + height / x * arb(0, y.rad())

    def _series(self, w: arb) -> arb | None:
        """Its terms fall faster and faster until they alternate, and from then on, by Euler's
        integral, the remainder is less than the first term left out."""
        a, b, known = self.a, self.b, self._coefficients
        odds, above, below = float(w), float(b) - 1, float(a) + 1  # floats only guide the length
        small, count = arb(2) ** -balls.precision(), 0
        while not abs(term := known[count] * w**count) < small:
            if count > _MOST_TERMS or not odds * abs(above - count) < below + count:
                return None
            count += 4 + count // 6
            for k in range(len(known), count + 1):
                known.append(known[-1] * (b - k) / (a + k))
        if count not in self._polynomials:
            self._polynomials[count] = arb_poly(known[:count])
        gap = 1 - (w * (b - count - 1) / (a + count + 1)).max(arb())
        return self._polynomials[count](w) + term * arb(0, 1) / gap if gap > 0 else None
