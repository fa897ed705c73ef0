"""The regularised incomplete beta function by its continued fraction (DLMF 8.17.22). The general
quadrature is too slow to stand inside another, once for each of many arms."""

from symbayes.verification.estimating.arithmetic import ZERO, Arithmetic, Real, Scaled, negated
from symbayes.verification.estimating.formulas import At, Formula, ScaledFunction

_ONE: Scaled = (0, 1, 0)


class BetaShare(Formula):
    """Iₓ(a, b). The tail that does not hold the mean is found, and the other follows."""

    wide = True

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        arguments = [part.plain(m) for part in self.parts]

        def value(at: At) -> Scaled:
            (x, dx), (a, da), (b, db) = (f(at) for f in arguments)
            if not (a > 0 and b > 0 and -dx <= x <= 1 + dx):
                raise ValueError("an incomplete beta function has no real value")
            y = 1 - x
            if upper := x * (a + b + 2) > a + 1:
                x, y, a, b = y, x, b, a
            if x <= dx:  # which cannot be told from the end
                if not dx:
                    return _ONE if upper else ZERO
                x = 2 * dx
            logs = a * m.log(x), b * m.log(y), m.log_gamma(a + b), -m.log_gamma(a), -m.log_gamma(b)
            fraction, count = _fraction(x, a, b, m)
            error = 4 * m.eps * (sum(map(abs, logs)) + count + b)
            error += dx * a * fraction / (x * y)  # the density over the tail
            error += (da + db) * (abs(m.log(x * y)) + abs(m.log(a + b)) + 1 / a + 1 / b)
            tail = sum(logs) - m.log(a * fraction), 1, error
            return m.add([_ONE, negated(tail)]) if upper else tail

        return value


def _fraction(x: Real, a: Real, b: Real, m: Arithmetic) -> tuple[Real, int]:
    """1 + d₁/(1 + d₂/(1 + ⋯)) by Lentz's method, and the number of its levels."""
    value = c = m.real(1)
    d, k, tiny = m.real(0), 0, m.eps**4
    while True:
        m.spend(2)
        n = a + 2 * k
        odd = -(a + k) * (a + b + k) * x / (n * (n + 1))
        k += 1
        before = value
        for term in odd, k * (b - k) * x / ((n + 1) * (n + 2)):
            d, c = 1 / (1 + term * d or tiny), 1 + term / c or tiny
            value *= c * d
        if abs(value - before) <= 4 * m.eps * abs(value):
            return value, 2 * k
