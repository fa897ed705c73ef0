"""Families with a density."""

from typing import Any

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, power, product
from symbayes.distributions.family import Family
from symbayes.exact.samples import Sample
from symbayes.exact.scalars import Scalar


class Uniform(Family):
    """Density 1/(upper − lower) between the two ends."""

    def __init__(self, lower: Any, upper: Any) -> None:
        self.lower, self.upper = self._argument("lower", lower), self._argument("upper", upper)
        self._require(self.upper - self.lower, ">", "upper", "be above its lower end")

    def support(self) -> tuple[Scalar, Scalar]:
        return self.lower, self.upper

    def kernel(self, data: Sample) -> Kernel:
        return power(self.upper - self.lower, -data.size)


class Beta(Family):
    """Density x^(a − 1) (1 − x)^(b − 1) / B(a, b) on (0, 1)."""

    def __init__(self, a: Any, b: Any) -> None:
        self.a, self.b = self._positive("a", a), self._positive("b", b)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), fmpq(1)

    def kernel(self, data: Sample) -> Kernel:
        heights = (
            power(x, (self.a - 1) * count) * power(1 - x, (self.b - 1) * count)
            for x, count in data.items
        )
        return product(heights) * power(BetaFunction(self.a, self.b), -data.size)
