"""Families on the positive numbers with a long right tail: lifetimes, sizes and odds."""

from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame, powers_of
from symbayes.data.samples import Tally
from symbayes.distributions.families.continuous import Gaussian, KnownByMoments, refuse_end
from symbayes.distributions.families.family import Family
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    apply,
    as_constant,
    from_sympy,
    symbols_of,
    variable,
)
from symbayes.integration.rules.continuous.logarithms import logarithm

_0, _1 = fmpq(0), fmpq(1)
_DATUM = Entry("datum")
_Y = variable(_DATUM)
_SEPARATE_VALUES = 8  # whose logarithms an answer still writes out


def _total(data: Tally, formula: Scalar) -> Scalar:
    """Its sum over the observations. A long sum of logarithms or roots is one constant."""
    if not data:
        return _0
    found = Frame({_DATUM: data.columns[0]}, data.columns[1]).total(formula)
    return as_constant(found) if data.distinct > _SEPARATE_VALUES else found


def _as_power(scale: Scalar) -> tuple[Scalar, Scalar]:
    """θ and −1/k for the scale θ^(−1/k), so that its kth power is one of θ again."""
    g = scale.lone_generator if isinstance(scale, Poly) else None
    if isinstance(g, sympy.Pow) and g.exp.free_symbols:
        return from_sympy(g.base), from_sympy(g.exp)
    return scale, _1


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
        total, squares = (_total(data, logarithm(_Y) ** k) for k in (1, 2))
        return self._bell(data.size, total, squares) * powers_of(data.factors, -_1)

    def mode_formula(self) -> tuple[Scalar, tuple[()]]:
        return apply(sympy.exp, self.location - self._spread**self._degree), ()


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
        base, e = _as_power(self.scale)
        decay = exponential(-_total(data, real_power(_Y, k)) * real_power(base, cancel(-e * k)))
        constant = power(k, n) * power(base, cancel(-e * k) * n)
        return product((constant, powers_of(data.factors, k - 1), decay))

    def mode_formula(self) -> tuple[Scalar, tuple[Condition]] | None:
        k, rising = self.shape, Condition(self.shape - 1, ">")
        if not symbols_of(k) and not rising.holds():
            return None
        return self.scale * real_power(cancel(1 - 1 / k), cancel(1 / k)), (rising,)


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
        return product((constant, powers_of(data.factors, a - 1), fall))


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
