"""The correlation test of Ly, Verhagen and Wagenmakers (2016), as two ordinary models.

The likelihood is the exact density of the sample correlation r of bivariate normal pairs. Under
the alternative, (ρ + 1)/2 is Beta(α, α), where α is the reciprocal of the scale.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from operator import mul
from typing import TYPE_CHECKING, Any

from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.hypergeometric import pfq
from symbayes.algebra.kernel import Kernel, gamma, power, product
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.data.reading import read_count, read_scalar, shown
from symbayes.data.variables import read_measurements
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.families.densities import Density
from symbayes.distributions.families.finite import PointMass
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.sources import Source
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.columns import Column
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, add, symbols_of, to_sympy, variable
from symbayes.explanation.lessons.standard_tests.correlation_summary import RHO, Pairs
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.least_squares import ROUNDING
from symbayes.inference.standard_tests.options import Tested, read_cut, read_scale
from symbayes.inference.standard_tests.reports import EffectTest
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests.correlation import CorrelationLesson
    from symbayes.explanation.lessons.standard_tests.wording import Wording

_MEDIUM = fmpq(1, 3)
_SCALES = _MEDIUM, real_power(_MEDIUM, HALF), fmpq(1)
_HALF_RHO, _OVER_ROOT_PI = variable(RHO) / 2, gamma(HALF, -1)
_BOWL = power(1 - variable(RHO), 1) * power(1 + variable(RHO), 1)
_NONE = Prior.read({RHO: PointMass(0)}, None)
_TESTED = Tested(RHO, "correlation", range=Interval(fmpq(-1), fmpq(1)))


class _Correlated(Model):
    """The alternative, whose lesson is in terms of r."""

    def __init__(
        self, likelihood: Likelihood, data: Pairs, scale: Scalar, cut: Boolean | None
    ) -> None:
        self.data, self.scale, self.cut = data, scale, cut
        super().__init__(likelihood, _stretched_beta(scale, cut), name="H1")

    @cached_property
    def lesson(self) -> CorrelationLesson:
        from symbayes.explanation.lessons.standard_tests.correlation import CorrelationLesson

        return CorrelationLesson(self.structure, self.data, self.scale)

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        return self.lesson.factor_steps(label, value)

    def wording(self) -> Wording:
        return self.lesson.wording()


class CorrelationTest(EffectTest):
    """The result of a correlation test, whose stretched beta prior has the `scale`."""

    parameter, null = RHO, fmpq()

    def __init__(self, effect: _Correlated, null: Model) -> None:
        super().__init__((effect, null), effect.factor_steps, effect.wording)
        self._effect, self.scale = effect, effect.scale

    def at_scale(self, scale: Any) -> CorrelationTest:
        """The same test under a stretched beta prior of another scale."""
        own, width = self._effect, read_scale(scale, _SCALES)
        return CorrelationTest(
            _Correlated(own.likelihood, own.data, width, own.cut), self.models[1]
        )


@watched
def correlation_test(
    x: Any,
    y: Any,
    *,
    scale: Any = _MEDIUM,
    alternative: str = "two-sided",
    interval: Any = None,
    outside: bool = False,
) -> CorrelationTest:
    """The Bayes factor of a correlation between two columns against none.

    The pairs are bivariate normal. Their correlation ρ has the prior (ρ + 1)/2 ~ Beta(α, α), with
    α = 1/scale; its posterior is the result's `.effect`. `alternative` is "two-sided", "greater"
    or "less". `interval=(lower, upper)` cuts the prior to that range, or with `outside` to the
    rest. Two-sided, for n pairs with the sample correlation r,

        B₁₀ = B(1/2, α + (n − 1)/2) / B(1/2, α) · ₂F₁((n − 1)/2, (n − 1)/2; n/2 + α; r²).
    """
    names = _name(x, "x"), _name(y, "y")
    first = read_measurements(x, names[0])
    second = read_measurements(y, names[1], x, n := len(first))
    _require_pairs(n)
    sums = xx, yy, xy = _products(first, first), _products(second, second), _products(first, second)
    noise = _rounding_noise(first, xx), _rounding_noise(second, yy)
    for name, squares, floor in zip(names, sums, noise, strict=False):
        if balls.sign(squares - floor) <= 0:
            raise InputError(
                f"The column {name} is constant{' up to rounding' * (squares != 0)}, so it has no "
                "correlation with anything. Give a column whose values differ."
            )
    left = xx * yy - xy * xy
    if balls.sign(left - noise[0] * yy - noise[1] * xx) <= 0:
        raise InputError(
            f"The column {names[1]} is a straight line in {names[0]}"
            f"{' up to rounding' * (left != 0)}, so the "
            "correlation is 1 or −1, which bivariate normal pairs never give. Check that one was "
            "not computed from the other."
        )
    columns = tuple(zip(names, (first, second), strict=True))
    data = Pairs(n, xy * real_power(xx * yy, -HALF), sums, columns)
    return _test(data, scale, read_cut(_TESTED, alternative, interval, outside)[1])


@watched
def correlation_test_from_statistic(
    r: Any,
    n: Any,
    *,
    scale: Any = _MEDIUM,
    alternative: str = "two-sided",
    interval: Any = None,
    outside: bool = False,
) -> CorrelationTest:
    """The same Bayes factor from the sample correlation r of n pairs."""
    seen, size = read_scalar(r, "r"), read_count(n, "the number of pairs")
    if symbols_of(seen) or balls.sign(1 - seen * seen) <= 0:
        raise InputError(
            f"The correlation r is {shown(r)}. Give a number strictly between −1 and 1, with more "
            "digits if it was rounded."
        )
    _require_pairs(size)
    return _test(Pairs(size, seen), scale, read_cut(_TESTED, alternative, interval, outside)[1])


def _test(data: Pairs, scale: Any, cut: Boolean | None) -> CorrelationTest:
    likelihood = _likelihood(data.r, fmpq(data.n))
    effect = _Correlated(likelihood, data, read_scale(scale, _SCALES), cut)
    return CorrelationTest(effect, Model(likelihood, _NONE, name="H0"))


def _likelihood(r: Scalar, n: fmpq) -> Likelihood:
    """The density of r, in Hotelling's form after Euler's transformation."""
    series = pfq((n - 1, n - 1), (n - HALF,), r * _HALF_RHO + HALF)
    data = gamma(n - 1), gamma(n - HALF, -1), power(2, 1 - n), power(1 - r * r, n / 2 - 2)
    kernel = product((power(n - 2, 1), _OVER_ROOT_PI, *data, _BOWL ** ((n - 1) / 2), series))
    return Likelihood((Term(kernel),), (Source(frozenset({RHO}), summary=("correlation", r, n)),))


@lru_cache(maxsize=64)
def _stretched_beta(scale: Scalar, cut: Boolean | None) -> Prior:
    if cut is not None:
        return _stretched_beta(scale, None).restricted(cut)
    density = Density((1 - RHO**2) ** to_sympy(1 / scale - 1), (RHO, -1, 1))
    return Prior.read({RHO: density}, None)


def _products(x: Column, y: Column) -> Scalar:
    """Σ (xᵢ − x̄)(yᵢ − ȳ)."""
    if x.denominator and y.denominator:
        raw: Scalar = fmpq(sum(map(mul, x.keys, y.keys)), x.denominator * y.denominator)
    else:
        raw = add(map(mul, x, y))
    return raw - x.total() * y.total() / len(x)


def _name(column: Any, usual: str) -> str:
    name = getattr(column, "name", None)
    return name if isinstance(name, str) and name else usual


def _rounding_noise(column: Column, squares: Scalar) -> Scalar:
    """The part of its centred sum of `squares` that the last digits of floats could make."""
    return fmpq() if column.whole else ROUNDING * (squares + column.total() ** 2 / len(column))


def _require_pairs(n: int) -> None:
    if n < 3:
        raise InputError(
            f"A correlation test needs at least 3 pairs, and has {n}: a straight line fits any "
            "two exactly. Give more rows."
        )
