"""Series whose terms hold logarithms, roots and the like, and so have no simple ratio.

An `envelope` of those factors bounds the remainder. Where the terms fall only as a power, that
needs far too many of them, so a long block is summed through a polynomial: if |f| ≤ M inside the
Bernstein ellipse of parameter ρ, its interpolant of degree n in Chebyshev points is within
4M/((ρ − 1)ρⁿ) of it (Trefethen, Approximation Theory and Approximation Practice, theorem 8.2), and
Faulhaber's formula sums the interpolant.
"""

from __future__ import annotations

from functools import lru_cache

from flint import arb, arb_mat, fmpq, fmpq_poly

from symbayes import limits
from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.regions import Integers, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Symbol, variable
from symbayes.numerics.series.decay import Decay
from symbayes.numerics.series.envelopes import LEAST_START, Envelope, envelope
from symbayes.numerics.series.infinite import CertifiedSeries
from symbayes.numerics.series.terms import height, summed
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_FAR = 2**40  # a start from which an envelope has settled
_BOUND_BITS = 96
_FEASIBLE_BITS, _FEASIBLE_TERMS = 100, 2**15  # that so many must give, if each is to be added
_FORGONE_BITS = 12  # of the working precision
_RHO = 4  # the ellipse around the block from a to 2a then lies in Re z ≥ 0.43a and |z| ≤ 2.6a
_LEAST_BLOCK = 64
_MOST_BLOCKS = 4000  # each twice as long as the last
_REMEDY = "Give the count an upper limit, or a prior whose tail falls faster."


@record
class EnvelopedSeries(CertifiedSeries):
    """Σ w(k) g(k), where the ratio of the `regular` factors w has a bound, and g an envelope."""

    regular: Kernel

    @classmethod
    def of(cls, kernel: Kernel, k: Symbol, lower: int) -> EnvelopedSeries | None:
        """None if its remainder cannot be bounded; `DivergenceError` if it is shown to diverge."""
        flat = kernel.flat
        factors = exponential(flat.exponent), *(power(*p) for p in flat.powers.items())
        regular = product(f for f in factors if k in f.symbols and Decay.of(f, k))
        series = cls(Term(kernel, Region({k: Integers(fmpq(lower))})), k, lower, regular)
        with balls.working(_BOUND_BITS):
            if series._diverges():
                raise DivergenceError(f"the sum over {k} diverges at infinity")
            if envelope(series._rest, k, _FAR) is None or not series._is_feasible():
                return None
        return series

    @cached_property
    def _rest(self) -> Kernel:
        return self.term.kernel.flat / self.regular

    def _majorant(self, rest: Envelope) -> Kernel:
        """Apart from a constant and the logarithms."""
        x = variable(self.k)
        return self.regular * power(x, rest.order.degree) * exponential(rest.order.rate * x)

    @cached_property
    def geometric(self) -> bool:
        rest = envelope(self._rest, self.k, _FAR)
        decay = rest and Decay.of(self._majorant(rest), self.k)
        return bool(decay and decay.geometric)

    def _diverges(self) -> bool:
        rest, whole = (envelope(f, self.k, _FAR) for f in (self._rest, self.term.kernel))
        if whole and not whole.ball.contains(0):
            return not whole.order.is_summable
        if rest is None or rest.ball.contains(0) or balls.sign(rest.order.logs) < 0:
            return False
        decay = Decay.of(self._majorant(rest), self.k)
        return bool(decay and decay.diverges)

    def _is_feasible(self) -> bool:
        start = max(self.lower, 0)
        first = summed(self.term.kernel, self.k, range(self.lower, start + _LEAST_BLOCK), None)
        if not first.is_finite() or self.geometric:
            return bool(first.is_finite())
        if envelope(self.term.kernel, self.k, _FAR, real=False):
            return self._remainder(_FAR).is_finite()
        return self._remainder(start + _FEASIBLE_TERMS) < abs(first) * 2.0**-_FEASIBLE_BITS

    def _remainder(self, stop: int) -> arb:
        """A bound on Σ |t(k)| from `stop` on, or NaN."""
        with balls.working(_BOUND_BITS):
            found = envelope(self._rest if self.geometric else self.term.kernel, self.k, stop)
            if found is None:
                return arb.nan()
            # (log x)^q lies below its tangent in log x, which is a power of x.
            log, logs = arb(stop).log(), balls.ball(found.order.logs)
            extra = (logs.max(arb()) / log).upper()
            scale = found.ball.abs_upper() * log**logs
            if not self.geometric:
                degree = balls.ball(found.order.degree)
                if found.order.rate != 0 or not (fall := -1 - degree - extra) > 0:
                    return arb.nan()
                return (scale * (degree * log).exp() * (1 + stop / fall)).upper()
            decay = Decay.of(majorant := self._majorant(found), self.k)
            if decay is None or stop < decay.regular:
                return arb.nan()
            ratio = decay.most_ratio(stop) * (extra / stop).exp()
            first = height(majorant, self.k, fmpq(stop)).ball().abs_upper()
            return (scale * first / (1 - ratio)).upper() if ratio < 1 else arb.nan()

    def ball(self, at: Point) -> arb:
        found, size, stop, added = arb(), arb(), self.lower, 0
        tiny = arb(2) ** (_FORGONE_BITS - balls.precision())
        for _ in progress(range(_MOST_BLOCKS), "blocks of terms"):
            start, length = stop, max(stop // 4 if self.geometric else stop, _LEAST_BLOCK)
            stop = start + length
            part = None if self.geometric else self._interpolated(start, size * tiny / 64)
            if part is None:
                added += length
                limits.require(added, limits.SERIES_TERMS, "terms of a series", _REMEDY)
                part = summed(self.term.kernel, self.k, range(start, stop), None)
            if not part.is_finite():
                return part
            found, size = found + part, size + part.abs_lower()
            if (rest := self._remainder(stop)) <= (size * tiny).max(found.rad()):
                break
        return found + arb(0, rest) if rest.is_finite() else arb.nan()

    def _interpolated(self, start: int, tolerance: arb) -> arb | None:
        """The sum of the terms from `start` to just short of twice that, if this way is quicker."""
        if start < _LEAST_BLOCK or not tolerance > 0:
            return None
        with balls.working(_BOUND_BITS):
            near = max(2 * start // 5, LEAST_START)
            found = envelope(self.term.kernel, self.k, near, real=False)
            if found is None or found.order.rate != 0:
                return None
            _, degree, logs = map(balls.ball, found.order)
            low, high = arb(near).log(), arb(3 * start).log()
            most = (degree * low).exp().max((degree * high).exp()) * found.ball.abs_upper()
            error = most * (low**logs).max((high + 2) ** logs) * start * 4 / (_RHO - 1)
            needed = float((error / tolerance).log() / arb(_RHO).log())
        if not needed < min(start // 2, 2 * balls.precision()):
            return None
        n = 8 * (1 + int(max(needed, 0)) // 8)
        bits = 64 * (2 + (balls.precision() + 3 * n) // 64)
        nodes, inverse = _chebyshev(n, bits)
        with balls.working(bits + 2 * start.bit_length()):  # log Γ of a large count cancels
            half, middle = fmpq(start, 2), fmpq(3 * start - 1, 2)
            values = [self.term.kernel.ball({self.k: middle + half * x}) for x in nodes]
            moments = [arb(_power_sum(d, start)) / arb(half) ** d for d in range(n + 1)]
            total = (arb_mat([moments]) * inverse * arb_mat([[v] for v in values]))[0, 0]
        return total + arb(0, (error / arb(_RHO) ** n).upper())


def _power_sum(d: int, count: int) -> fmpq:
    """Σ xᵈ over so many points, one apart and centred on 0."""
    return fmpq() if d % 2 else _bernoulli(d + 1)(fmpq(count + 1, 2)) * 2 / (d + 1)


_bernoulli = lru_cache(maxsize=256)(fmpq_poly.bernoulli_poly)


@lru_cache(maxsize=32)
def _chebyshev(n: int, bits: int) -> tuple[list[arb], arb_mat]:
    """The points, and the matrix that takes values there to the interpolant's coefficients."""
    with balls.working(bits):
        nodes = [arb.cos_pi_fmpq(fmpq(j, n)) for j in range(n + 1)]
        powers = [[balls.whole_power(x, d) if d else arb(1) for d in range(n + 1)] for x in nodes]
        return nodes, arb_mat(powers).inv()
