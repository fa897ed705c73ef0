"""The classical series. Each is, divided by its total, a distribution on j = 0, 1, 2, …"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import ClassVar, Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import Kernel, as_kernel, exponential, gamma, power, product
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, raised, terms_of
from symbayes.integration.rule import Named
from symbayes.integration.rules.discrete.hypergeometric import Summand
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail

_1 = fmpq(1)


def rising(a: Scalar, m: int, e: int = 1) -> Scalar:
    """(a(a + 1)···(a + m − 1))^e. Factors below the line stay apart, for sums to share them."""
    return math.prod((raised(a + i, e) for i in range(m)), start=_1)


def falling(a: Scalar, m: int, e: int = 1) -> Scalar:
    """(a(a − 1)···(a − m + 1))^e."""
    return rising(a - m + 1, m, e)


@record
class Identity:
    """Σ term(j) = whole. The fields are its parameters, under their usual letters."""

    title: ClassVar[str]

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        """The ways in which the summand's core is in proportion to term(k − start)."""
        raise NotImplementedError

    def term(self, j: Scalar) -> Kernel:
        raise NotImplementedError

    @property
    def whole(self) -> Kernel:
        raise NotImplementedError

    @property
    def last(self) -> Scalar | None:
        """The j past which every term is zero."""
        return None

    def positives(self, m: int) -> tuple[Scalar, ...]:
        """What must be above zero, for the sum and its first m moments."""
        return ()

    def moment(self, m: int) -> Scalar:
        """The mean of j(j − 1)···(j − m + 1)."""
        raise NotImplementedError

    def named(self, start: Scalar) -> Named | None:
        """The family of start + j."""
        return None


@record
class WithTails(Identity):
    """A series whose partial sums are known too, if z is not negative."""

    tail_kind: ClassVar[str] = "beta"
    """The regularised incomplete function that gives its tails."""

    z: Scalar

    def shifted(self, m: int) -> Self:
        """The series whose term at j − m is in proportion to j(j − 1)···(j − m + 1) term(j)."""
        raise NotImplementedError

    def below(self, j: Scalar) -> Kernel:
        """The share of the terms before j."""
        raise NotImplementedError

    def onward(self, j: Scalar) -> Kernel:
        """The share of the terms from j on."""
        raise NotImplementedError


@record
class ExponentialSeries(WithTails):
    title = "the exponential series"
    tail_kind = "gamma"

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (0, 1, 0, 0):
            yield cls(summand.z)

    def term(self, j: Scalar) -> Kernel:
        return power(self.z, j) / Factorial(j)

    @property
    def whole(self) -> Kernel:
        return exponential(self.z)

    def moment(self, m: int) -> Scalar:
        return self.z**m

    def shifted(self, m: int) -> Self:
        return self

    def below(self, j: Scalar) -> Kernel:
        return as_kernel(GammaTail(j, self.z))

    def onward(self, j: Scalar) -> Kernel:
        return as_kernel(GammaCdf(j, self.z))

    def named(self, start: Scalar) -> Named | None:
        return Named("Poisson", {"rate": self.z}) if start == 0 else None


@record
class GeometricSeries(Identity):
    title = "the geometric series"
    z: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (0, 0, 0, 0):
            yield cls(summand.z)

    def term(self, j: Scalar) -> Kernel:
        return power(self.z, j)

    @property
    def whole(self) -> Kernel:
        return power(cancel(1 - self.z), -1)

    def positives(self, m: int) -> tuple[Scalar, ...]:
        return cancel(1 - self.z), cancel(1 + self.z)

    def moment(self, m: int) -> Scalar:
        return NegativeBinomialSeries(self.z, _1).moment(m)

    def named(self, start: Scalar) -> Named | None:
        counted = "trials" if start == 1 else "failures"
        whole = isinstance(start, fmpq) and start >= 0
        return Named("Geometric", {"p": cancel(1 - self.z), "of": counted}) if whole else None


@record
class NegativeBinomialSeries(WithTails):
    title = "the negative binomial series"
    r: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (1, 1, 0, 0):
            yield cls(summand.z, summand.rising[0][0] + start)

    def term(self, j: Scalar) -> Kernel:
        return product((gamma(self.r + j), gamma(self.r, -1), ExponentialSeries(self.z).term(j)))

    @property
    def whole(self) -> Kernel:
        return power(cancel(1 - self.z), -self.r)

    def positives(self, m: int) -> tuple[Scalar, ...]:
        return self.r, cancel(1 - self.z), cancel(1 + self.z)

    def moment(self, m: int) -> Scalar:
        return rising(self.r, m) * cancel(self.z / (1 - self.z)) ** m

    def shifted(self, m: int) -> Self:
        return type(self)(self.z, self.r + m)

    def below(self, j: Scalar) -> Kernel:
        return as_kernel(BetaCdf(cancel(1 - self.z), self.r, j))

    def onward(self, j: Scalar) -> Kernel:
        return as_kernel(BetaCdf(self.z, j, self.r))

    def named(self, start: Scalar) -> Named | None:
        if start not in (0, self.r):
            return None
        counted = "failures" if start == 0 else "trials"
        p = cancel(1 - self.z)
        return Named("NegativeBinomial", {"successes": self.r, "p": p, "of": counted})


@record
class BinomialTheorem(WithTails):
    title = "the binomial theorem"
    n: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (0, 1, 0, 1) and summand.z != -1:
            yield cls(summand.z, summand.falling[1][0] - 1 - start)

    @property
    def p(self) -> Scalar:
        return cancel(self.z / (1 + self.z))

    def term(self, j: Scalar) -> Kernel:
        return power(self.z, j) * Choose(self.n, j)

    @property
    def whole(self) -> Kernel:
        base = cancel(1 + self.z)
        powers = (k for monomial in terms_of(base) for _, k in monomial)
        fraction = base.q != 1 if isinstance(base, fmpq) else any(k < 0 for k in powers)
        # As a power of 1 − p, so that (1 − p)ⁿ outside the sum cancels it.
        return power(cancel(1 / base), -self.n) if fraction else power(base, self.n)

    @property
    def last(self) -> Scalar:
        return self.n

    def moment(self, m: int) -> Scalar:
        return falling(self.n, m) * self.p**m

    def shifted(self, m: int) -> Self:
        return type(self)(self.z, self.n - m)

    def below(self, j: Scalar) -> Kernel:
        return as_kernel(BetaCdf(cancel(1 - self.p), self.n - j + 1, j))

    def onward(self, j: Scalar) -> Kernel:
        return as_kernel(BetaCdf(self.p, j, self.n - j + 1))

    def named(self, start: Scalar) -> Named | None:
        if start != 0:
            return None
        n, p = self.n, self.p
        return Named("Bernoulli", {"p": p}) if n == 1 else Named("Binomial", {"n": n, "p": p})


@record
class BetaBinomialSum(Identity):
    title = "the Chu–Vandermonde identity"
    n: Scalar
    a: Scalar
    b: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        # Where a or b is 1, two of the gamma functions have cancelled.
        full = summand.padded(1 - start, None if summand.upper is None else summand.upper + 1)
        if full.shape == (1, 1, 1, 1) and any(summand.shape) and summand.z == 1:
            ((a,), _), ((c,), (d,)) = full.rising, full.falling
            yield cls(d - 1 - start, a + start, c - d + 1)

    def term(self, j: Scalar) -> Kernel:
        return as_kernel(Choose(self.n, j)) * BetaFunction(self.a + j, self.b + self.n - j)

    @property
    def whole(self) -> Kernel:
        return as_kernel(BetaFunction(self.a, self.b))

    @property
    def last(self) -> Scalar:
        return self.n

    def positives(self, m: int) -> tuple[Scalar, ...]:
        return self.a, self.b

    def moment(self, m: int) -> Scalar:
        return falling(self.n, m) * rising(self.a, m) * rising(self.a + self.b, m, -1)

    def named(self, start: Scalar) -> Named | None:
        arguments = {"n": self.n, "a": self.a, "b": self.b}
        return Named("BetaBinomial", {**arguments}) if start == 0 else None


@record
class Vandermonde(Identity):
    title = "Vandermonde's identity"
    a: Scalar
    b: Scalar
    n: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (0, 2, 0, 2) and summand.z == 1:
            spare = sum(summand.rising[1], fmpq()) + 2 * start - 2
            first, second = (d - 1 - start for d in summand.falling[1])
            yield cls(first, second + spare, second)
            yield cls(second, first + spare, first)

    def term(self, j: Scalar) -> Kernel:
        return as_kernel(Choose(self.a, j)) * Choose(self.b, self.n - j)

    @property
    def whole(self) -> Kernel:
        return as_kernel(Choose(self.a + self.b, self.n))

    @property
    def last(self) -> Scalar:
        return self.n

    def positives(self, m: int) -> tuple[Scalar, ...]:
        return self.a + 1, self.b - self.n + 1, self.a + self.b + 1 - m

    def moment(self, m: int) -> Scalar:
        return falling(self.n, m) * falling(self.a, m) * falling(self.a + self.b, m, -1)

    def named(self, start: Scalar) -> Named | None:
        arguments = {"population": self.a + self.b, "successes": self.a, "draws": self.n}
        whole = all(not isinstance(s, fmpq) or s.q == 1 for s in arguments.values())
        return Named("Hypergeometric", {**arguments}) if whole and start == 0 else None


@record
class GaussSum(Identity):
    title = "Gauss's hypergeometric theorem"
    a: Scalar
    b: Scalar
    c: Scalar

    @classmethod
    def readings(cls, summand: Summand, start: Scalar) -> Iterator[Self]:
        if summand.shape == (2, 2, 0, 0) and summand.z == 1:
            (a, b), below = summand.rising
            yield cls(a + start, b + start, sum(below, fmpq()) + 2 * start - 1)

    def term(self, j: Scalar) -> Kernel:
        gammas = (gamma(self.a + j), gamma(self.b + j), gamma(self.c + j, -1))
        return product(gammas) / Factorial(j)

    @property
    def whole(self) -> Kernel:
        a, b, c = self.a, self.b, self.c
        return product((*map(gamma, (a, b, c - a - b)), gamma(c - a, -1), gamma(c - b, -1)))

    def positives(self, m: int) -> tuple[Scalar, ...]:
        return self.a, self.b, self.c - self.a - self.b - m

    def moment(self, m: int) -> Scalar:
        return rising(self.a, m) * rising(self.b, m) * falling(self.c - self.a - self.b - 1, m, -1)


IDENTITIES: tuple[type[Identity], ...] = (
    ExponentialSeries,
    GeometricSeries,
    NegativeBinomialSeries,
    BinomialTheorem,
    BetaBinomialSum,
    Vandermonde,
    GaussSum,
)
