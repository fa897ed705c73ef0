"""A constant as an exact head, plus a ball around a rest that the working precision cannot see.

Where the heads cancel exactly, as in (1/8 + exp(−10⁶)) − 1/8, the rest has the sign and the digits.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from symbayes.algebra.factors import Logarithm, LongSum, Root, RootAtom
from symbayes.algebra.kernel import (
    ONE,
    ZERO,
    Base,
    Factor,
    Kernel,
    Total,
    as_kernel,
    exponential,
    power,
    total,
    value_power,
)
from symbayes.exact import balls
from symbayes.exact.functions import call_of, record_of, sympy_function
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import Expr, Poly, Scalar, apply, as_integer, from_sympy, variable

_MOST_FLAT_ORDER = 4  # derivatives that may vanish at a head; more would only cost time


class Perturbed(NamedTuple):
    """The number head + rest, where `size` is a ball around the head."""

    head: Kernel
    size: arb
    rest: arb

    @property
    def ball(self) -> arb:
        return self.size + self.rest


class Perturbation:
    """`enclose` gives a close ball around a head whose terms cancel, or an exact zero."""

    def __init__(self, enclose: Callable[[Kernel], arb]) -> None:
        self.enclose, self.unseen = enclose, arb(2) ** -balls.precision()

    def kernel(self, kernel: Kernel) -> Perturbed:
        """A product is its head times exp(Σ e·log(1 + rest/size))."""
        flat = kernel.flat
        exponent = self.argument(flat.exponent)
        head, drift = exponential(exponent.head.exact) * flat.coefficient, exponent.rest
        size = exponent.size.exp() * flat.coefficient
        for base, e in flat.powers.items():
            found, n = self.base(base), as_integer(e)
            seen = found.size if found.head.coefficient else found.rest
            size *= balls.power(seen, balls.ball(e)) if n is None else balls.whole_power(seen, n)
            if isinstance(base, fmpq):  # in parts, so that (1/2)ⁿ cancels against 2ⁿ unexpanded
                head *= power(fmpq(base.p), e) * power(fmpq(base.q), -e)
            else:
                head *= value_power(found.head, e) if found.head.coefficient else ZERO
            if found.head.coefficient and not found.rest.is_zero():
                drift += (found.rest / found.size).log1p() * balls.ball(e)
        if not head.coefficient:
            return _small(size * drift.exp())
        return Perturbed(head, size, size * drift.expm1())

    def base(self, base: Base) -> Perturbed:
        if isinstance(base, Poly) and base.lone_generator is not None:
            return self.function(base.lone_generator)
        if isinstance(base, Poly) and len(base.terms) > 1:
            return self.sum(as_kernel(Poly({m: c})) for m, c in base.terms.items())
        if isinstance(base, Total | LongSum) and (parts := base.parts) is not None:
            return self.sum(parts)
        if isinstance(base, Logarithm):
            return self.logarithm(self.kernel(base.argument))
        if isinstance(base, Root) and (near := base.near_exact()) is not None:
            return _exact(as_kernel(near[0]))._replace(rest=near[1])
        found = _exact(as_kernel(base))
        if isinstance(base, Factor) and found.size.contains(1) and (other := base.complement()):
            return Perturbed(ONE, arb(1), -other.ball_once())
        return found

    def sum(self, parts: Iterable[Kernel]) -> Perturbed:
        heads, size, rest = [], arb(), arb()
        found = [self.kernel(part) for part in parts]
        least = max((p.size.abs_upper() for p in found), default=arb()) * self.unseen
        for part in found:
            if abs(part.size) < least:
                rest += part.ball
            else:
                heads.append(part.head)
                size, rest = size + part.size, rest + part.rest
        head = total(heads)
        if size.contains(0) and not rest.is_zero():
            size = self.enclose(head)
        dominant = rest.is_zero() or abs(rest) < abs(size)
        return Perturbed(head, size, rest) if dominant else _small(size + rest)

    def argument(self, s: Scalar) -> Perturbed:
        """That of a function, which cannot tell a tiny number from zero."""
        found = _exact(as_kernel(s)) if isinstance(s, fmpq) else self.kernel(as_kernel(s))
        return _small(found.ball) if abs(found.size) < self.unseen else found

    def logarithm(self, x: Perturbed) -> Perturbed:
        if not x.head.coefficient:
            return _small(x.rest.log())
        if x.size.contains(1) and self.enclose(x.head - 1).is_zero():
            return _small(x.rest.log1p())
        return Perturbed(power(Logarithm(x.head), 1), x.size.log(), (x.rest / x.size).log1p())

    def function(self, g: Expr) -> Perturbed:
        """By Taylor's formula in its last argument, with Lagrange's remainder."""
        whole = _exact(as_kernel(variable(g)))
        if not isinstance(g, sympy.Function):
            return self.base(g.root) if isinstance(g, RootAtom) else whole
        if (complement := record_of(g).complement) and whole.size.contains(1):
            return self.kernel(as_kernel(from_sympy(1 - complement(*g.args))))
        name, arguments = call_of(g)
        *others, last = map(from_sympy, arguments)
        z, t = self.argument(last), sympy.Dummy(real=True)
        if z.rest.is_zero() or not z.head.closed:
            return whole
        formula, at = apply(sympy_function(name), *others, variable(t)), {t: z.head.exact}
        if not balls.ball(derivative(formula, t), {t: z.size.union(z.ball)}).is_finite():
            return whole
        term, order = derivative(formula, t), 1
        while order < _MOST_FLAT_ORDER and substitute(term, at) == 0:
            term, order = derivative(term, t) / (order + 1), order + 1
        rest = balls.ball(term, {t: z.size.union(z.ball)}) * z.rest**order
        return _exact(as_kernel(substitute(formula, at)))._replace(rest=rest)


def _exact(kernel: Kernel) -> Perturbed:
    return Perturbed(kernel, kernel.ball(), arb())


def _small(ball: arb) -> Perturbed:
    return Perturbed(ZERO, arb(), ball)
