"""Families on the positive numbers with a long right tail: lifetimes, sizes and odds."""

from typing import Any

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.rows import powers_of
from symbayes.data.samples import Tally
from symbayes.distributions.families.continuous import Gaussian, KnownByMoments, refuse_end
from symbayes.distributions.families.family import Family
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import Scalar, add
from symbayes.integration.rules.continuous.logarithms import logarithm

_0, _1 = fmpq(0), fmpq(1)


class _Positive(Family):
    def support(self) -> tuple[Scalar, None]:
        return _0, None


class LogNormal(_Positive, Gaussian, KnownByMoments):
    """The distribution of x > 0 when log x is normal. The arguments are those of log x.

    >>> LogNormal(0, sd=1).mean().value
    exp(1/2)
    """

    def kernel(self, data: Tally) -> Kernel:
        refuse_end(self, data, _0, None)
        logs = [(logarithm(x), count) for x, count in data.items]
        total, squares = (add(count * u**k for u, count in logs) for k in (1, 2))
        return self._bell(data.size, total, squares) * powers_of(data.items, -_1)


class Weibull(_Positive):
    """Density (k/s) (x/s)^(k − 1) exp(−(x/s)^k) for x ≥ 0, with shape k and scale s.

    >>> Weibull(2, scale=3).median().value
    3*sqrt(log(2))
    """

    def __init__(self, shape: Any, *unnamed: Any, scale: Any = None) -> None:
        self.shape = self.read_positive("shape", shape)
        usage = "Write Weibull(k, scale=s), whose density has the factor exp(−(x/s)^k)."
        self.scale = self.read_positive(*self._by_name(unnamed, usage, scale=scale))

    def kernel(self, data: Tally) -> Kernel:
        k, n = self.shape, data.size
        refuse_end(self, data, _0, k - 1)
        hazard = add(count * real_power(x, k) for x, count in data.items if x != 0)
        decay = exponential(-hazard * real_power(self.scale, -k))
        return product(
            (power(k, n), power(self.scale, -k * n), powers_of(data.items, k - 1), decay)
        )


class BetaPrime(_Positive):
    """Density s^b x^(a − 1) (x + s)^(−a − b) / B(a, b) for x > 0: s times the odds of a Beta(a, b).

    >>> BetaPrime(3, 4).mean().value
    1
    """

    def __init__(self, a: Any, b: Any, *, scale: Any = None) -> None:
        self.a, self.b = self.read_positive("a", a), self.read_positive("b", b)
        self.scale = _1 if scale is None else self.read_positive("scale", scale)

    def kernel(self, data: Tally) -> Kernel:
        a, b, n = self.a, self.b, data.size
        refuse_end(self, data, _0, a - 1)
        fall = powers_of(((x + self.scale, count) for x, count in data.items), -a - b)
        constant = power(self.scale, b * n) * power(BetaFunction(a, b), -n)
        return product((constant, powers_of(data.items, a - 1), fall))


class Lomax(_Positive):
    """Density a s^a / (x + s)^(a + 1) for x ≥ 0, with shape a and scale s: x + s is Pareto.

    >>> Lomax(3, scale=4).mean().value
    2
    """

    def __init__(self, shape: Any, *unnamed: Any, scale: Any = None) -> None:
        self.shape = self.read_positive("shape", shape)
        usage = "Write Lomax(shape, scale=s), whose density falls as (x + s)^(−shape − 1)."
        self.scale = self.read_positive(*self._by_name(unnamed, usage, scale=scale))

    def kernel(self, data: Tally) -> Kernel:
        a, n = self.shape, data.size
        fall = powers_of(((x + self.scale, count) for x, count in data.items), -a - 1)
        return product((power(a, n), power(self.scale, a * n), fall))
