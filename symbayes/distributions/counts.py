"""Families on the whole numbers."""

from typing import Any

from flint import fmpq

from symbayes.algebra.factors import Choose
from symbayes.algebra.kernel import Kernel, power, product
from symbayes.distributions.family import Family
from symbayes.exact.samples import Sample
from symbayes.exact.scalars import Scalar


class Bernoulli(Family):
    """One trial: P(x) = p^x (1 − p)^(1 − x), for x = 0 or 1."""

    discrete = True

    def __init__(self, p: Any) -> None:
        self.p = self._probability("p", p)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), fmpq(1)

    def kernel(self, data: Sample) -> Kernel:
        return power(self.p, data.total) * power(1 - self.p, data.size - data.total)


class Binomial(Family):
    """Successes in n trials: P(x) = C(n, x) p^x (1 − p)^(n − x)."""

    discrete = True

    def __init__(self, n: Any, p: Any) -> None:
        self.n = self._count("n", n)
        self.p = self._probability("p", p)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), self.n

    def kernel(self, data: Sample) -> Kernel:
        ways = product(power(Choose(self.n, x), count) for x, count in data.items)
        failures = self.n * data.size - data.total
        return ways * power(self.p, data.total) * power(1 - self.p, failures)
