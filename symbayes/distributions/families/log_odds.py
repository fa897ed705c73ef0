"""A distribution of a proportion that is stated on the scale of its log odds."""

from typing import Any

from flint import fmpq

from symbayes.algebra.kernel import Kernel, power, product, total
from symbayes.data.samples import Tally
from symbayes.distributions.families.family import Family
from symbayes.exact.scalars import Scalar, as_integer

_MOST_EXPANDED = 4  # a sum of higher powers, multiplied out, loses its digits to cancellation


class LogitLogistic(Family):
    """The distribution of x when logit x is logistic, with location logit m and scale s. Its
    density is uv / (s x (1 − x) (u + v)²), for u = (x/m)^(1/s) and v = ((1 − x)/(1 − m))^(1/s)."""

    def __init__(self, median: Any, scale: Any) -> None:
        self.centre = self.read_positive("median", median)
        self.require(1 - self.centre, ">", "median", "be below 1")
        self.scale = self.read_positive("scale", scale)

    def support(self) -> tuple[Scalar, Scalar]:
        return fmpq(0), fmpq(1)

    def kernel(self, data: Tally) -> Kernel:
        return product(self._height(x) ** count for x, count in data.items)

    def _height(self, x: Scalar) -> Kernel:
        k, m = 1 / self.scale, self.centre
        top = product(power(base, k - 1) for base in (x, 1 - x)) * power(m * (1 - m), -k) * k
        if (n := as_integer(k)) is not None and n <= _MOST_EXPANDED:
            return top * power((x / m) ** n + ((1 - x) / (1 - m)) ** n, fmpq(-2))
        return top / total([power(x, k) * power(m, -k), power(1 - x, k) * power(1 - m, -k)]) ** 2
