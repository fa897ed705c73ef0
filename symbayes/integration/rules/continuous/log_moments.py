"""A polynomial in logarithms, under a whole beta, beta-prime or gamma kernel."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Self, TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.compact import compact
from symbayes.derivation.display import show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Call, Fraction, Product, Prose, Step, equation, step
from symbayes.errors import DivergenceError
from symbayes.exact.polynomials import collect, multiplied_out
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    add,
    as_integer,
    raised,
    terms_of,
    variable,
)
from symbayes.integration.rule import Integrand, Linear, UnivariateRule
from symbayes.integration.rules.continuous.beta import BetaKernel, StandardBeta
from symbayes.integration.rules.continuous.beta_prime import BetaPrimeKernel
from symbayes.integration.rules.continuous.gamma import GammaKernel, StandardGamma
from symbayes.integration.rules.continuous.inverse_gamma import InverseGammaKernel
from symbayes.integration.rules.continuous.logarithms import held, logarithm, logarithm_of, replaced
from symbayes.integration.rules.wording import above_zero, identity, introduced, over
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.zeta import Polygamma

Whole: TypeAlias = BetaKernel | BetaPrimeKernel | GammaKernel

_0, _1 = fmpq(0), fmpq(1)
_MAX_LOGARITHMS = 6  # the moments have as many terms as their order has partitions
_FIRST, _SECOND = sympy.Dummy("log_t"), sympy.Dummy("log_1_minus_t")


@record
class LogMoment(UnivariateRule):
    """Differentiating with respect to a shape brings down a logarithm. So under Gamma(a, 1) the
    cumulants of log t are ψ(a), ψ′(a), …, and under Beta(a, b) E[log t] = ψ(a) − ψ(a + b).

    `polynomial` is in log t and log(1 − t), where t is the variable of the standard kernel.
    """

    integrand: Integrand
    whole: Whole
    polynomial: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        kernel, x = integrand.kernel, integrand.x
        if not isinstance(integrand.axis, Interval):
            return None
        logs = {b: as_integer(e) or 0 for b, e in kernel.powers.items() if held(b, x, sympy.log)}
        if not logs or min(logs.values()) < 1 or sum(logs.values()) > _MAX_LOGARITHMS:
            return None
        rest = Kernel(_1, integrand.others(*logs), kernel.exponent)
        if (whole := _whole(replace(integrand, kernel=rest))) is None:
            return None
        generators = (g for base in logs for g in held(base, x, sympy.log))
        images = {g: logarithm_of(integrand, g, _distances(whole)) for g in generators}
        factors = [replaced(base, images, x) for base in logs]
        polynomial: Scalar = _1
        for factor, n in zip(factors, logs.values(), strict=True):
            if factor is None or not _is_polynomial(factor):
                return None
            polynomial *= multiplied_out(raised(factor, n), frozenset((_FIRST, _SECOND)))
        short = _degree(polynomial) <= _MAX_LOGARITHMS
        return cls(integrand, whole, polynomial, whole.conditions) if short else None

    @cached_property
    def _mean(self) -> Kernel:
        """That of the polynomial, with a letter for each polygamma value until the end."""
        stand_ins: dict[Polygamma, Generator] = {}

        def psi(order: int, shape: Scalar) -> Scalar:
            letter = sympy.Dummy(f"psi{len(stand_ins):02}")  # sorts in the order of first use
            return variable(stand_ins.setdefault(Polygamma(fmpq(order), shape), letter))

        def cumulant(i: int, j: int) -> Scalar:
            if isinstance(self.whole, GammaKernel):
                return psi(i - 1, self.whole.standard.shape)
            a, b = self.whole.standard.a, self.whole.standard.b
            return (_0 if i and j else psi(i + j - 1, a if i else b)) - psi(i + j - 1, a + b)

        def moment(i: int, j: int) -> Scalar:
            if i == j == 0:
                return _1
            di, dj = (1, 0) if i else (0, 1)
            return add(
                cumulant(i - r, j - s) * moment(r, s) * math.comb(i - di, r) * math.comb(j - dj, s)
                for r in range(i - di + 1)
                for s in range(j - dj + 1)
            )

        mean = add(
            c * moment(i, j)
            for i, row in sorted(collect(self.polynomial, _FIRST).items(), reverse=True)
            for j, c in sorted(collect(row, _SECOND).items(), reverse=True)
        )
        bases = {g: factor for factor, g in stand_ins.items()}
        terms = ((sorted(monomial, key=str), c) for monomial, c in terms_of(mean).items())
        return total(
            product((as_kernel(c), *(power(bases.get(g) or variable(g), k) for g, k in monomial)))
            for monomial, c in terms
        )

    @property
    def value(self) -> Kernel:
        return self.whole.value * self._mean

    def steps(self) -> Iterator[Step]:
        yield from introduced(("First leave out the logarithms.",), self.whole.steps())
        yield self._identity()
        yield step(
            "So the logarithms multiply the kernel's integral by their mean.",
            self.integrand.posed(),
            Product((compact(self.whole.value), show(self._mean)), dotted=True),
            show_value(self.value),
        )

    def _identity(self) -> Step:
        a, b = local("gamma" if isinstance(self.whole, GammaKernel) else "beta", "a", "b")
        t = variable(self.integrand.x)
        digamma = as_kernel(Polygamma(_0, a))
        if isinstance(self.whole, GammaKernel):
            kernel, upper = StandardGamma(a, b).at(t), None
            means: dict[Scalar, Kernel] = {t: digamma - logarithm(b)}
        else:
            kernel, upper = StandardBeta(a, b).at(t), _1
            both = Polygamma(_0, a + b)
            means = {t: digamma - both, 1 - t: as_kernel(Polygamma(_0, b)) - both}
        whole = over(kernel, t, _0, upper)
        rows = tuple(
            equation(Fraction(over(kernel * logarithm(u), t, _0, upper), whole), show(mean))
            for u, mean in means.items()
        )
        reason: Prose = (
            "Differentiating such an integral with respect to a shape brings down a logarithm. "
            "This gives the mean of the logarithm, where the digamma function ",
            *(show(digamma), " is the derivative of ", Call("log", (Call("gamma", (show(a),)),))),
            ".",
        )
        if _degree(self.polynomial) > 1:
            reason += (" Each further derivative gives the next power.",)
        return identity(reason, *rows, assuming=above_zero(a, b))


def _whole(integrand: Integrand) -> Whole | None:
    """The rule for a kernel on the whole of its range, with no polynomial beside it."""
    try:
        found = _recognised(integrand)
    except DivergenceError:  # a logarithm that vanishes at the end may still save the integral
        return None
    if found is None or not found.limits.whole:
        return None
    if isinstance(found, BetaKernel):
        return found if found.polynomial == ONE else None
    terms = found.terms if isinstance(found, GammaKernel) else found.powers
    return found if len(terms) == 1 else None


def _recognised(integrand: Integrand) -> Whole | None:
    """As the rules' own `match`, but an end at which no factor vanishes counts as a shape of 1."""
    kernel, lower, upper = integrand.kernel, integrand.axis.lower, integrand.axis.upper
    if lower is not None and upper is not None:
        width = upper - lower
        if kernel != ONE:
            return BetaKernel.match(integrand)
        flat = StandardBeta(_1, _1)
        return BetaKernel(integrand, flat, as_kernel(width), {0: _1}, _0, _1, lower, width, ONE, ())
    end = upper if lower is None else lower
    if end is None:
        return None
    distance = variable(integrand.x) - end
    assert isinstance(distance, Poly)
    near = integrand.vanishing_at(end) or Linear(distance, -end, _1, _0)
    if kernel.exponent != 0:
        return InverseGammaKernel.match(integrand) or GammaKernel.about(integrand, near)
    far = next((f for f in integrand.linears if f != near), None)
    return None if far is None else BetaPrimeKernel.between(integrand, near, far)


def _distances(whole: Whole) -> dict[Scalar, tuple[int, Scalar]]:
    """For each root of the kernel, the side on which x lies and the logarithm of its distance."""
    first, second = variable(_FIRST), variable(_SECOND)
    if isinstance(whole, BetaKernel):
        unit = logarithm(whole.width)
        return {whole.origin: (1, unit + first), whole.origin + whole.width: (-1, unit + second)}
    root, side = whole.ray.root, whole.ray.side
    if isinstance(whole, GammaKernel):
        return {root: (side, (first - logarithm(whole.standard.rate)) / whole.q)}
    far = logarithm(whole.standard.d) - second
    return {root: (side, far + first), root - whole.standard.d * side: (side, far)}


def _is_polynomial(s: Scalar) -> bool:
    return all(
        k > 0 and g in (_FIRST, _SECOND)
        for monomial in terms_of(s)
        for g, k in monomial
        if not g.free_symbols.isdisjoint((_FIRST, _SECOND))
    )


def _degree(s: Scalar) -> int:
    degrees = (sum(k for g, k in monomial if g in (_FIRST, _SECOND)) for monomial in terms_of(s))
    return max(degrees, default=0)
