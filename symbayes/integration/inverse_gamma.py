"""Kernels x^p exp(−b x^q): inverse gamma for q = −1, and Weibull, Rayleigh or a prior on a standard
deviation for other q. Each is a gamma kernel in x^q."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, gamma, power
from symbayes.algebra.regions import Interval
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Poly, Scalar, variable
from symbayes.integration.gamma import GammaKernel
from symbayes.integration.incomplete_gamma import GammaCdf, GammaTail
from symbayes.integration.rule import Integrand, Named, letters
from symbayes.integration.standard import (
    above_zero,
    linear_factors,
    over,
    ray,
    recognised,
    strength,
)
from symbayes.steps.display import show
from symbayes.steps.tree import Product, Step, equation

_0 = fmpq(0)


class InverseGammaKernel(GammaKernel):
    """∫₀^∞ x^p exp(−b x^q) dx = Γ(a) / (|q| b^a), where a = (p + 1)/q."""

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if not isinstance(integrand.axis, Interval) or integrand.kernel.exponent == 0:
            return None
        single = _single_power(integrand)
        if single is None:
            return None
        coefficient, root, slope, q = single
        along = ray(integrand, root) if q != 1 and integrand.sign(q) else None
        if along is None or (integrand.sign(slope) != along.side and not _is_whole(q)):
            return None
        rate = cancel(-coefficient * power(slope * along.side, q).exact)
        factor = max((f for f in integrand.linears if f.root == root), key=strength, default=None)
        return cls.along(along, factor, q, rate, ONE)

    @property
    def direct(self) -> bool:
        return self.ray.plain and self.q == -1

    @property
    def named(self) -> Named | None:
        plain = self.direct and len(self.terms) == 1
        return Named("InverseGamma", {"shape": self.shape, "scale": self.rate}) if plain else None

    def recognition(self) -> Iterator[Step]:
        a, b = letters(self.ray.integrand, "a", "b")
        kernel = show(_kernel(variable(self.ray.integrand.x), a, b))
        yield recognised("InverseGamma", kernel, (a, b), (self.shape, self.rate), "shape and scale")

    def identity(self, t: Poly) -> Step:
        if not self.direct:
            return super().identity(t)
        a, b, c, u = letters(self.ray.integrand, "a", "b", "c", "t")
        kernel, whole = _kernel(t, a, b), show(gamma(a) * power(b, -a))
        area = equation(over(kernel, t, _0, None), over(self.kernel(u, a, b), u, _0, None), whole)
        reason = (
            *("An inverse gamma kernel is a gamma kernel in ", show(u), " = ", show(1 / t)),
            ", so its whole integral is given by the gamma function.",
        )
        if self.whole:
            return Step(reason, (area,), assuming=above_zero(a, b))
        ends, words = ((_0, c), "below ") if self.upper_tails else ((c, None), "above ")
        tail = show(as_kernel((GammaTail if self.upper_tails else GammaCdf)(a, b / c)))
        part = equation(over(kernel, t, *ends), Product((whole, tail)))
        more = (
            *(" The share of it that lies ", words, show(c)),
            *(" is the regularised incomplete gamma function ", tail, "."),
        )
        return Step((*reason, *more), (area, part), assuming=above_zero(a, b, c))


def _kernel(x: Poly, a: Scalar, b: Scalar) -> Kernel:
    return power(x, -a - 1) * exponential(-b / x)


def _is_whole(q: Scalar) -> bool:
    return isinstance(q, fmpq) and q.q == 1


def _single_power(integrand: Integrand) -> tuple[Scalar, Scalar, Scalar, Scalar] | None:
    """(c, root, slope, q), if the exponent is c · (slope · (x − root))^q."""
    if (powers := integrand.exponent) is not None:
        if len(powers) != 1:
            return None
        ((q, c),) = powers.items()
        return c, _0, fmpq(1), fmpq(q)
    found = linear_factors(integrand, integrand.kernel.exponent)
    if found is None or len(found[1]) != 1:
        return None
    constant, (factor,) = found
    return constant.exact, factor.root, factor.slope, factor.exponent
