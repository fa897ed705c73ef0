"""A power times a Gaussian on the half line, in the variable or in any power of it."""

from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, power
from symbayes.algebra.regions import HALF_LINE, Condition
from symbayes.derivation.display import quoted, show
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Call, Label, Product, Prose, Step, equation, step
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, symbols_of, terms_of, variable
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.integration.rules.wording import above_zero, identity, over, scaled, substitution
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

_0 = fmpq(0)


def standard_kernel(u: Poly, p: Scalar, z: Scalar) -> Kernel:
    return power(u, p) * exponential(-u * u / 2 + z * u)


def standard_letters() -> tuple[Poly, ...]:
    return local("parabolic cylinder", "u", "k", "z")


def definition() -> Step:
    """What the letter G stands for."""
    u, p, z = standard_letters()
    named = Call(ParabolicCylinder.name, (show(p), show(z)))
    words = (
        *("Write ", Label("G"), " for the integral of a power times a Gaussian over a half line. "),
        "It is a parabolic cylinder function, up to elementary factors.",
    )
    chain = equation(named, over(standard_kernel(u, p, z), u, _0, None))
    return identity(words, chain, assuming=above_zero(p + 1))


@record
class PowerGaussian(UnivariateRule):
    """∫₀^∞ sᵖ exp(−cs²/2 + bs) ds = c^(−(p+1)/2) G(p, b/√c), where s = x^q.

    A standard deviation has q = −1, and a variance q = −1/2.
    """

    integrand: Integrand
    q: fmpq
    p: Scalar
    c: Scalar
    b: Scalar
    outside: Kernel
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        kernel, x = integrand.kernel, integrand.x
        if integrand.axis != HALF_LINE or (powers := _by_powers(kernel.exponent, x)) is None:
            return None
        outside = exponential(powers.pop(_0, _0))
        q = min(powers, key=abs, default=_0)
        if powers.keys() != {q, 2 * q}:
            return None
        e: Scalar = _0
        for base, k in kernel.powers.items():
            own = _by_powers(base, x) if isinstance(base, Poly) else None
            if own is None or [*own.values()] != [1] or x in symbols_of(k):
                return None
            e += k * min(own)
        p, c = (e + 1) / q - 1, cancel(-2 * powers[2 * q])
        # Only a rational power has digits, so quadrature could go no further with any other.
        held = symbols_of(p)
        if not isinstance(p, fmpq) and (not held or held & integrand.region.variables):
            return None
        if (assumed := integrand.assume_positive(c)) is None:
            return None
        assumed += integrand.require_positive(p + 1, "at 0" if q > 0 else "at infinity")
        return cls(integrand, q, p, c, cancel(powers[q]), outside, assumed)

    @property
    def _z(self) -> Scalar:
        return self.b * real_power(self.c, -HALF)

    @property
    def _scale(self) -> Kernel:
        return self.outside * power(self.c, -(self.p + 1) / 2) / abs(self.q)

    @property
    def value(self) -> Kernel:
        return self._scale * ParabolicCylinder(self.p, self._z)

    def steps(self) -> Iterator[Step]:
        yield definition()
        u, x = standard_letters()[0], variable(self.integrand.x)
        body, image = standard_kernel(u, self.p, self._z), power(self.c, HALF) * power(x, self.q)
        reason: Prose = ("The integral has that form.",)
        sides = [self.integrand.posed()]
        if self.q != 1 or self.c != 1 or self.outside != ONE:
            changed = Product((show(body), show(self._scale * image / x * abs(self.q))))
            change = substitution(self.integrand, u, quoted(image), changed)
            reason = ("Substitute ", *change, ", to bring the integral to that form.")
            sides.append(scaled(self._scale, over(body, u, _0, None)))
        yield step(reason, *sides, show(self.value))


def _by_powers(s: Scalar, x: Symbol) -> dict[fmpq, Scalar] | None:
    """The coefficient of each rational power of x; None if x also enters otherwise."""
    found: dict[fmpq, Scalar] = {}
    for monomial, c in terms_of(s).items():
        degree, rest = _0, []
        for g, k in monomial:
            if x not in g.free_symbols:
                rest.append((g, k))
            elif g == x:
                degree += k
            elif isinstance(g, sympy.Pow) and g.base == x and g.exp.is_Rational:
                degree += fmpq(g.exp.p, g.exp.q) * k
            else:
                return None
        found[degree] = found.get(degree, _0) + (Poly({frozenset(rest): c}) if rest else c)
    return {degree: c for degree, c in found.items() if c != 0}
