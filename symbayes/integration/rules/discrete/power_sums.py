"""p-series, Σ polynomial(k) / (k + c)^s, by the Hurwitz zeta function."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Factor, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Condition, Integers
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Node, Prose, Step, equation, step
from symbayes.errors import DivergenceError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, as_integer, variable
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.integration.rules.discrete.hypergeometric import MAX_SUMMAND_DEGREE
from symbayes.integration.rules.wording import MOST_SHOWN, above_zero, identity
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.zeta import Polygamma, Zeta

_0, _1 = fmpq(0), fmpq(1)
_ZETA_CROSSOVER = 200  # fewer terms are left to `FiniteSum`, which needs no special function
_MAX_SHOWN_AS_ADDED = 10**4  # terms that the steps simply add up, whatever the arithmetic does


@record
class _Added(Factor):
    """A finite sum that is shown as it stands, and computed from a special function."""

    written: Node
    value: Kernel

    def node(self) -> Node:
        return self.written

    def unfold(self) -> Kernel:
        return self.value


@record
class PowerSum(UnivariateRule):
    """Σ u^(−s) from u = a on is ζ(s, a). A term is scale × polynomial × u^(−s), u = k + shift."""

    only_for = "sums"

    integrand: Integrand
    scale: Kernel
    polynomial: Kernel
    s: Scalar
    shift: Scalar
    first: Scalar
    stop: Scalar | None
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        if not isinstance(axis, Integers) or axis.lower is None or integrand.kernel.exponent != 0:
            return None
        count = None if axis.upper is None else as_integer(axis.upper - axis.lower)
        if count is not None and count < _ZETA_CROSSOVER and isinstance(axis.lower, fmpq):
            return None
        for f in integrand.linears:
            polynomial = integrand.polynomial(f.base)
            if polynomial is None or integrand.degree(polynomial) > MAX_SUMMAND_DEGREE:
                continue
            first = axis.lower - f.root
            assumed = integrand.assume_positive(first, f.slope)
            if assumed is None or (as_integer(f.exponent) or -1) >= 0:
                continue
            if axis.upper is None:
                margin = -f.exponent - integrand.degree(polynomial) - 1
                if (converges := integrand.assume_positive(margin)) is None:
                    raise DivergenceError(f"the sum over {integrand.x} diverges at infinity")
                assumed += converges
            stop = None if axis.upper is None else axis.upper + 1 - f.root
            scale = power(f.slope, f.exponent)
            return cls(integrand, scale, polynomial, -f.exponent, -f.root, first, stop, assumed)
        return None

    @cached_property
    def coefficients(self) -> dict[int, Scalar]:
        """Those of the polynomial, in powers of u."""
        x = self.integrand.x
        return self.integrand.expanded(self.polynomial.subs({x: variable(x) - self.shift}))

    @property
    def _added(self) -> bool:
        if self.stop is None or self.integrand.kernel.symbols != {self.integrand.x}:
            return False
        return (
            isinstance(self.first, fmpq)
            and 0 < (as_integer(self.stop - self.first) or 0) <= _MAX_SHOWN_AS_ADDED
        )

    def _sum(self, s: Scalar) -> Kernel:
        value, x = _between(s, self.first, self.stop), self.integrand.x
        if not self._added:
            return value
        written = show_over(show(power(variable(x) + self.shift, -s)), x, self.integrand.axis)
        return as_kernel(_Added(written, value))

    @cached_property
    def value(self) -> Kernel:
        parts = (self._sum(self.s - m) * cancel(c) for m, c in self.coefficients.items())
        return self.scale * total(parts)

    def steps(self) -> Iterator[Step]:
        words: Prose = ("Add the terms." if self._added else "Put the numbers in.",)
        if self.polynomial != ONE:
            base = quoted(variable(self.integrand.x) + self.shift)
            words = ("Write the polynomial in powers of ", base, ", and sum each power.")
        if not self._added:
            yield from self._identities()
        written = [show(self.value)] * (len(self.coefficients) <= MOST_SHOWN)
        yield step(words, self.integrand.posed(), *written, show_value(self.value))

    def _identities(self) -> Iterator[Step]:
        j, s, a, n = local("power sum", "j", "s", "a", "n")
        axis = Integers(_0, None if self.stop is None else n - 1)
        for order in dict.fromkeys(_1 if self.s - m == 1 else s for m in self.coefficients):
            reason = "A sum of powers is given by the Hurwitz zeta function."
            if order == 1:
                reason = "A sum of reciprocals is a rise in the digamma function."
            posed = show_over(show(power(a + j, -order)), j.lone_generator, axis)
            known = show(_between(order, a, None if self.stop is None else a + n))
            yield identity(reason, equation(posed, known), assuming=above_zero(s - 1, a, n))


def _between(s: Scalar, first: Scalar, stop: Scalar | None) -> Kernel:
    """Σ u^(−s) over u = first, first + 1, …, short of `stop`."""
    if stop is None:
        return as_kernel(Zeta(s, first))
    if s == 1:
        return as_kernel(Polygamma(_0, stop)) - Polygamma(_0, first)
    return as_kernel(Zeta(s, first)) - Zeta(s, stop)
