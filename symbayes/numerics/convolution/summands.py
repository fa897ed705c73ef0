"""Standard variables with a known characteristic function φ, and bounds on φ and the tails."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from flint import acb, acb_poly, arb, arb_poly, fmpq

from symbayes.exact import balls
from symbayes.exact.scalars import HALF
from symbayes.runtime.records import compared

_STRIDE = 1.1  # by which a search for a tail moves out
_FEW_MOMENTS, _MOST_MOMENTS = 600, 4000
_SMALL_SHAPE = 200
_SPARE_BITS = 32  # of the working precision, that a value need not have
_GAMMA_TERMS = (16, 32, 64, 96, 160)


class Envelope(NamedTuple):
    """|φ(v)| ≤ height·(u/v)^power for every v ≥ u, where u is the point that it was made at."""

    height: arb
    power: arb


class Summand:
    log_concave = True
    """Whether its density is."""
    symmetric = False
    """Whether its density falls away from its centre alike on both sides."""
    is_heavy = False
    """Whether its tails fall as a power, which is slow work for quadrature too."""

    def at(self, u: arb) -> acb:
        """φ(u), for u > 0."""
        raise NotImplementedError

    def transform(self, us: Sequence[arb], effort: int) -> list[acb] | None:
        """φ at rising points; None if that would take more than about so many operations."""
        return [*map(self.at, us)] if len(us) * 200 < effort else None

    def envelope(self, u: arb) -> Envelope:
        """Where log |φ| is concave in log u, it stays under the line of an earlier chord."""
        before, height = abs(self.at(u * 0.875)), abs(self.at(u))
        return Envelope(height, (height / before).log() / arb(0.875).log())

    def end(self, side: int, depth: arb) -> arb:
        """A point beyond which, on this side, the probability is at most exp(−depth)."""
        raise NotImplementedError


def _log_gamma(s: fmpq | int) -> arb:
    return arb(s).lgamma()


def _outwards(log_tail: Callable[[arb], arb], width: arb, side: int, depth: arb) -> arb:
    step = (width * depth.sqrt() * side / 2).mid()
    while not log_tail(step) < -depth:
        step = (step * _STRIDE).mid()
    return step


def _log_gamma_end(a: fmpq, side: int, depth: arb) -> arb:
    """Of log G. By Chernoff's bound, the tail beyond a·eʸ is at most exp(a (y + 1 − eʸ))."""
    width = arb(a).rsqrt().min(arb(1))
    return arb(a).log() + _outwards(lambda y: (y - y.expm1()) * a, width, side, depth)


def _log_odds_end(a: fmpq, b: fmpq, side: int, depth: arb) -> arb:
    """Of the log odds of a beta, by Chernoff's bound for a difference of two gammas."""

    def log_tail(y: arb) -> arb:
        return y * a - (y.expm1() * a / (a + b)).log1p() * (a + b)

    return arb(a / b).log() + _outwards(log_tail, arb(a + b).rsqrt().min(arb(1)), side, depth)


@compared
class Gaussian(Summand):
    symmetric = True

    def at(self, u: arb) -> acb:
        return acb((-u * u / 2).exp())

    def end(self, side: int, depth: arb) -> arb:
        return (2 * depth).sqrt() * side


@compared
class Student(Summand):
    """φ(u) is the chance that a sum of two log-gammas exceeds 2 log u: log-concave in log u."""

    df: fmpq
    log_concave, symmetric, is_heavy = False, True, True

    def at(self, u: arb) -> acb:
        bits = balls.precision()
        z = u * arb(self.df).sqrt()
        for guard in (16, 16 + 3 * int(float(z)) + bits):  # Arb's series cancel
            with balls.working(bits + guard):
                # 2 (z/2)ⁿ Kₙ(z)/Γ(n) through Tricomi's U, as Arb finds Kₙ by a slow quadrature
                found = acb(2 * z.mid()).hypgeom_u(self.df / 2 + HALF, self.df + 1).real
                found *= z.mid() ** self.df * (-z.mid()).exp()
                found *= 2 * arb.pi().sqrt() * arb(self.df / 2).rgamma()
            if found.rel_accuracy_bits() > bits - 32:
                break
        return acb(found + arb(0, z.rad()))  # |dφ/dz| = E|T|/√ν ≤ 1, as ν ≥ 2

    def transform(self, us: Sequence[arb], effort: int) -> list[acb] | None:
        is_odd = self.df.q == 1 and self.df.p % 2 == 1  # which makes U a finite sum
        return super().transform(us, effort // (4 if is_odd else 16))

    def end(self, side: int, depth: arb) -> arb:
        """T²/ν is the odds of a Beta(1/2, ν/2)."""
        return (_log_odds_end(fmpq(1, 2), self.df / 2, 1, depth).exp() * self.df).sqrt() * side


@compared
class GammaVariable(Summand):
    a: fmpq

    @property
    def log_concave(self) -> bool:  # type: ignore[override]
        return self.a >= 1

    def at(self, u: arb) -> acb:
        return (acb(1, -u).log() * -self.a).exp()

    def end(self, side: int, depth: arb) -> arb:
        return _log_gamma_end(self.a, side, depth).exp()


@compared
class LogGamma(Summand):
    """|φ(u)|² = Π 1/(1 + u²/(a + n)²) over n ≥ 0, and each factor is log-concave in log u."""

    a: fmpq

    def at(self, u: arb) -> acb:
        return (acb(self.a, u).lgamma() - arb(self.a).lgamma()).exp()

    def end(self, side: int, depth: arb) -> arb:
        return _log_gamma_end(self.a, side, depth)


@compared
class LogBeta(Summand):
    a: fmpq
    b: fmpq

    @property
    def log_concave(self) -> bool:  # type: ignore[override]
        return self.b >= 1

    def at(self, u: arb) -> acb:
        return LogGamma(self.a).at(u) / LogGamma(self.a + self.b).at(u)

    def envelope(self, u: arb) -> Envelope:
        """The whole part of b leaves that many factors of the product, and the rest is below 1."""
        whole = fmpq(self.b.floor())
        return Summand.envelope(LogBeta(self.a, whole), u) if whole else Envelope(arb(1), arb())

    def end(self, side: int, depth: arb) -> arb:
        return -(-_log_odds_end(self.a, self.b, side, depth)).exp().log1p()


@compared
class BetaVariable(Summand):
    a: fmpq
    b: fmpq

    @property
    def log_concave(self) -> bool:  # type: ignore[override]
        return min(self.a, self.b) >= 1

    def transform(self, us: Sequence[arb], effort: int) -> list[acb] | None:
        """By the series of its central moments, whose remainder is below the next even term."""
        bits, top = balls.precision(), us[-1].upper()
        if (rough := self._moments(top, bits, _FEW_MOMENTS)) is None:
            if (found := self._by_kummer(us, effort)) is not None:
                return found
            most = min(_MOST_MOMENTS, effort // len(us))
            if (rough := self._moments(top, bits, most)) is None:
                return None
        lost = int(float(sum(map(abs, rough), arb()).log()) / math.log(2))
        with balls.working(bits + lost + 8):
            *terms, rest = self._moments(top, bits, len(rough) + 2) or rough
            even, odd, error = arb_poly(terms[::2]), arb_poly(terms[1::2]), arb(0, rest.abs_upper())
            found = []
            for u in us:  # as |φ′| ≤ 1, a radius need not pass through the series
                r, wide = u.mid() / top, error + arb(0, u.rad())
                centred = acb(even(-r * r) + wide, odd(-r * r) * r + wide)
                found.append(centred * acb(0, u * self.a / (self.a + self.b)).exp())
        return found

    def _by_kummer(self, us: Sequence[arb], effort: int) -> list[acb] | None:
        """φ(u) = M(a, a + b, iu), which is quick where one shape is small."""
        small, n = min(self.a, self.b), self.a + self.b
        if small > _SMALL_SHAPE or len(us) * 500 > effort:
            return None
        own = _as_gammas(small, n - small - 1, us) or _kummer(small, n, us)
        if own is None or small == self.a:
            return own
        return [value.conjugate() * acb(0, u).exp() for value, u in zip(own, us, strict=True)]

    def _moments(self, u: arb, bits: int, most: int) -> list[arb] | None:
        """μₖuᵏ/k! up to an even k at which it is negligible, by Pearson's recurrence."""
        n = self.a + self.b
        spread, skew = u * u * (self.a * self.b / n**2), u * ((self.b - self.a) / n)
        terms, small, size = [arb(1), arb()], arb(2) ** -bits, arb(n)
        for k in range(1, most):
            terms.append((spread * terms[-2] + skew * k * terms[-1]) / ((size + k) * (k + 1)))
            if k % 2 and terms[-1] < small:
                return terms
        return None

    def envelope(self, u: arb) -> Envelope:
        """|φ| ≤ ∫|f⁽ᵏ⁾|/uᵏ by parts. By Rodrigues' formula f⁽ᵏ⁾ is a Jacobi polynomial times its
        weight, so the Cauchy–Schwarz inequality bounds that integral."""
        k, p, q, square = 0, float(self.a), float(self.b), float(u) ** 2
        while k + 1 < min(p, q):
            n = p + q - 2 * k
            growth = (k + 1) * (n - 1) * (n - 2) * (n + k - 2) / ((p - k - 1) * (q - k - 1))
            if growth > square or k > _MOST_MOMENTS:
                break
            k += 1
        if not k:
            return Envelope(arb(1), arb())
        a, b, log = self.a, self.b, _log_gamma
        weight = log(a - k) + log(b - k) - log(a + b - 2 * k)
        norm = log(k + 1) + log(a) + log(b) - log(a + b - 1 - k) - arb(a + b - 1).log()
        area = (weight + norm) / 2 - log(a) - log(b) + log(a + b)
        return Envelope((area - u.log() * k).exp(), arb(k))

    def end(self, side: int, depth: arb) -> arb:
        return LogBeta(self.a, self.b).end(side, depth).exp()


def _kummer(a: fmpq, n: fmpq, us: Sequence[arb]) -> list[acb] | None:
    """M(a, n, iu) from Arb, if it has enough bits at each u."""
    found, bits = [], balls.precision()
    for u in us:
        z = acb(0, u.mid())
        for guard in (0, 6 * int(a.ceil()) + 64, 1024):
            with balls.working(bits + guard):
                value = z.hypgeom([a], [n]) if u < 1.1 * arb(n) else z.hypgeom_1f1(a, n)
            if value.rad() < arb(2) ** (_SPARE_BITS - bits):
                break
        else:
            return None
        found.append(value + acb(arb(0, u.rad()), arb(0, u.rad())))
    return found


def _as_gammas(a: fmpq, rate: fmpq, us: Sequence[arb]) -> list[acb] | None:
    """The same for a rare event: (1 − x)^rate is exp(−rate·x) h(x), and h has a short series.

    If |h| ≤ M on the circle of radius R < 1, then n terms are out by at most 3M(2x/R)ⁿ at every
    x > 0, with h taken as 0 beyond 1.
    """
    scale = (_log_gamma(a + rate + 1) - _log_gamma(rate + 1) - _log_gamma(a)).exp()
    for n in (n for n in _GAMMA_TERMS if 4 * n < rate):
        radius = arb(n / rate).sqrt()
        log = (-radius - (-radius).log1p()) * rate + (2 / radius).log() * n
        error = 3 * scale * (log + _log_gamma(a + n) - arb(rate).log() * (a + n)).exp()
        if error < arb(2) ** (_SPARE_BITS - balls.precision()):
            break
    else:
        return None
    h = [fmpq(1), fmpq()]
    for k in range(1, n - 1):
        h.append((k * h[k] - rate * h[k - 1]) / (k + 1))
    series = acb_poly([scale * c * arb(a + k).gamma() for k, c in enumerate(h)])
    wide, points = arb(0, error.upper()), (1 / acb(rate, -u) for u in us)
    return [series(w) * (w.log() * a).exp() + acb(wide, wide) for w in points]
