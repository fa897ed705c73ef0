"""The factors that several layers share: named functions, indicators, integrals and roots."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, Protocol, runtime_checkable

import sympy
from flint import arb, fmpq

from symbayes.algebra.kernel import (
    ONE,
    ZERO,
    Factor,
    Kernel,
    Values,
    gamma,
    power,
    product,
    surely_positive,
)
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Scalar,
    Symbol,
    add,
    apply,
    as_integer,
    evaluated,
    from_sympy,
    quick_hash,
    symbols_of,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared, record


@record
class Function(Factor):
    """A named function whose fields are its scalar arguments. `name` is that of its `Call`."""

    name: ClassVar[str]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.arguments == other.arguments

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(map(quick_hash, self.arguments)))

    @cached_property
    def arguments(self) -> tuple[Scalar, ...]:
        names: tuple[str, ...] = self.__match_args__
        return tuple([getattr(self, name) for name in names])

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*map(symbols_of, self.arguments))

    @staticmethod
    def above_zero(*arguments: Scalar) -> bool:
        """Whether these are numbers above zero. A symbol may yet be given a degenerate value."""
        return all(not symbols_of(s) and balls.sign(s) > 0 for s in arguments)

    def subs(self, values: Values) -> Kernel:
        return power(type(self)(*(substitute(a, values) for a in self.arguments)), 1)


class Tail(Function):
    """A tail probability, with what makes it quick at many points."""

    def of_balls(self, *arguments: arb) -> arb:
        """Its value at narrow real balls of its arguments, or NaN."""
        raise NotImplementedError

    def increment(self, x: Symbol) -> tuple[int, Kernel] | None:
        """A step of ±1 in a symbol by which it rises, and by how much, if that has a formula."""
        return None


class GammaRatio(Function):
    """A product of powers of Γ, which is positive if its arguments are."""

    @property
    def positive(self) -> bool:
        return all(map(surely_positive, self.arguments))


@record
class BetaFunction(GammaRatio):
    """B(a, b) = Γ(a) Γ(b) / Γ(a + b)."""

    name = "beta"
    a: Scalar
    b: Scalar

    def unfold(self) -> Kernel:
        if self.symbols and 1 in (self.a, self.b):
            return power(self.a + self.b - 1, -1)
        return product((gamma(self.a), gamma(self.b), gamma(self.a + self.b, -1)))


@record
class Choose(Function):
    """The binomial coefficient n! / (k! (n − k)!), or `reflected` where n! has a pole."""

    name = "binomial"
    n: Scalar
    k: Scalar

    def unfold(self) -> Kernel:
        if (as_integer(self.n) or 0) < 0 and (k := as_integer(self.k)) is not None:
            return ZERO if k < 0 else self.reflected()
        return product((gamma(self.n + 1), gamma(self.k + 1, -1), gamma(self.n - self.k + 1, -1)))

    def reflected(self) -> Kernel:
        """C(n, k) = (−1)^k C(k − n − 1, k), for a whole k ≥ 0."""
        return power(-1, self.k) * Choose(self.k - self.n - 1, self.k)


@record
class Factorial(GammaRatio):
    """n!."""

    name = "factorial"
    n: Scalar

    def unfold(self) -> Kernel:
        return gamma(self.n + 1)


@compared
class Indicator(Factor):
    """1 where all the conditions hold, and 0 elsewhere. Build it with `indicator`."""

    conditions: tuple[Condition, ...]

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(c.symbols for c in self.conditions))

    def subs(self, values: Values) -> Kernel:
        return indicator(tuple(c.subs(values) for c in self.conditions))

    def ball(self, at: Point) -> Ball:
        sides = [balls.ball(c.scalar, at).real for c in self.conditions]
        truths = [
            c.accepts(int(x > 0) - int(x < 0)) if x.is_zero() or not x.contains(0) else None
            for c, x in zip(self.conditions, sides, strict=True)
        ]
        return balls.ball(fmpq(1)) * (0 if False in truths else 1 if all(truths) else float("nan"))

    def exact(self) -> Scalar:
        event = sympy.And(*(c.expression() for c in self.conditions))
        return from_sympy(
            evaluated(sympy.Piecewise, (sympy.S.One, event), (sympy.S.Zero, sympy.true))
        )


def indicator(conditions: tuple[Condition, ...]) -> Kernel:
    if not all(c.symbols or c.holds() for c in conditions):
        return ZERO
    open_ones = tuple(c for c in conditions if c.symbols)
    return power(Indicator(open_ones), 1) if open_ones else ONE


@record
class Logarithm(Factor):
    """The natural logarithm of a kernel whose value is above zero."""

    argument: Kernel

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.argument.symbols

    @property
    def closed(self) -> bool:
        return self.argument.closed

    def subs(self, values: Values) -> Kernel:
        return power(Logarithm(self.argument.subs(values)), 1)

    def ball(self, at: Point) -> Ball:
        return FUNCTIONS["log"].ball(self.argument.ball(at))

    def exact(self) -> Scalar:
        flat = self.argument.flat
        rest = Kernel(flat.coefficient, flat.powers).exact
        return add((flat.exponent, apply(sympy.log, rest)))

    def digits(self) -> float:
        return self.argument.digits


class LongSum(Factor):
    """A sum that is added up in some quicker way than part by part."""

    @property
    def parts(self) -> Iterable[Kernel] | None:
        """None if they are not worth going through."""
        raise NotImplementedError


@runtime_checkable
class Posed(Protocol):
    """A factor that is defined as a sum of integrals, which is all that the checker reads of it."""

    @property
    def terms(self) -> tuple[Term, ...]: ...


@record
class SolvedIntegral(Factor):
    """A sum of integrals as it was posed, beside the value that the rules found for it.

    Arithmetic uses `value`; the floating-point check reads only `terms`.
    """

    terms: tuple[Term, ...]
    value: Kernel

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.value.symbols

    @property
    def positive(self) -> bool:
        return self.value.positive

    def subs(self, values: Values) -> Kernel:
        return self.value.subs(values)

    def unfold(self) -> Kernel:
        return self.value


class Root(Factor):
    """A number defined by equations, such as a quantile; it is checked by their residuals."""

    def residuals(self) -> tuple[tuple[Kernel, Kernel], ...]:
        """Pairs of constants that must agree, with a close rational put in for the root."""
        raise NotImplementedError

    def near_exact(self) -> tuple[Scalar, arb] | None:
        """A short number that agrees with it to many digits, and a ball around what it lacks."""
        return None


@runtime_checkable
class RootAtom(Protocol):
    """The SymPy object that stands for a `Root` in an exact value."""

    root: Root
