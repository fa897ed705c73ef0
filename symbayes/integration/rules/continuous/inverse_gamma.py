"""Kernels x^p exp(−b x^q): inverse gamma for q = −1, and Weibull, Rayleigh or a prior on a standard
deviation for other q. Each is a gamma kernel in x^q."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, power
from symbayes.algebra.regions import Interval
from symbayes.derivation.display import quoted, show
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Step, equation
from symbayes.exact.factoring import cancel, factor, real_power
from symbayes.exact.scalars import Poly, Scalar, as_integer, variable
from symbayes.integration.rule import Integrand, Named
from symbayes.integration.rules.continuous.gamma import GammaKernel
from symbayes.integration.rules.continuous.matching import linear_factors, ray, strength
from symbayes.integration.rules.wording import new_variable, over, recognised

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
        if along is None or (integrand.sign(slope) != along.side and as_integer(q) is None):
            return None
        rate = cancel(-coefficient * power(slope * along.side, q).exact)
        own = max((f for f in integrand.linears if f.root == root), key=strength, default=None)
        return cls.along(along, own, q, rate, ONE)

    @property
    def direct(self) -> bool:
        return self.ray.plain and self.q == -1

    @property
    def named(self) -> Named | None:
        plain = self.direct and len(self.terms) == 1
        own = self.standard
        if self._is_weibull:
            return Named("Weibull", {"shape": self.q, "scale": self._weibull_scale})
        return Named("InverseGamma", {"shape": own.shape, "scale": own.rate}) if plain else None

    @property
    def _is_weibull(self) -> bool:
        rising = self.ray.plain and self.direction == 1
        return rising and len(self.terms) == 1 and self.standard.shape == 1

    @property
    def _weibull_scale(self) -> Scalar:
        return real_power(cancel(1 / self.standard.rate), cancel(1 / self.q))

    def recognition(self) -> Iterator[Step]:
        if self._is_weibull:
            (k, s), x = local("Weibull", "k", "s"), variable(self.integrand.x)
            kernel = show(power(x, k - 1) * exponential(-real_power(x / s, k)))
            arguments = ("shape", k, self.q), ("scale", s, self._weibull_scale)
            yield recognised("a Weibull", kernel, self.integrand, *arguments)
            return
        a, b = local("gamma", "a", "b")
        kernel = show(_kernel(variable(self.integrand.x), a, b))
        yield recognised(
            "an inverse gamma",
            kernel,
            self.integrand,
            ("shape", a, self.standard.shape),
            ("scale", b, self.standard.rate),
        )

    def identity(self, t: Poly) -> Step:
        if not self.direct:
            return super().identity(t)
        (a, b), u = local("gamma", "a", "b"), new_variable("t", 1 / t)
        reason = (
            *("An inverse gamma kernel is a gamma kernel in ", show(u), " = ", quoted(1 / t)),
            ", so its whole integral is given by the gamma function.",
        )
        whole = super().identity(u)
        area = equation(over(_kernel(t, a, b), t, _0, None), *whole.equations[0].sides)
        return replace(whole, reason=reason, equations=(area,))


def _kernel(x: Poly, a: Scalar, b: Scalar) -> Kernel:
    return power(x, -a - 1) * exponential(-b / x)


def _single_power(integrand: Integrand) -> tuple[Scalar, Scalar, Scalar, Scalar] | None:
    """(c, root, slope, q), if the exponent is c · (slope · (x − root))^q."""
    if (powers := integrand.exponent) is not None:
        if len(powers) != 1:
            return None
        ((q, c),) = powers.items()
        return c, _0, fmpq(1), fmpq(q)
    exponent = integrand.kernel.exponent
    assert isinstance(exponent, Poly)
    poles = {g for m in exponent.terms for g, k in m if k < 0 and integrand.x in g.free_symbols}
    if len(poles) > 1 or sum(integrand.x in f.generators for f in factor(exponent)[1]) > 1:
        return None
    found = linear_factors(integrand, exponent)
    if found is None or len(found[1]) != 1:
        return None
    constant, (f,) = found
    return constant.exact, f.root, f.slope, f.exponent
