"""A root as a factor of a result: in closed form, or known by its equation and its digits."""

from __future__ import annotations

import uuid
from collections.abc import Callable
from typing import Any, Protocol, Self, TypeAlias

import sympy
from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.factors import Root
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Expr, Poly, Scalar, variable
from symbayes.integration.univariate import Univariate
from symbayes.numerics.roots import BITS, Bracket, Start, algebraic_guess
from symbayes.printing import latex
from symbayes.runtime.records import record

Residuals: TypeAlias = tuple[tuple[Kernel, Kernel], ...]

_LEAST_BITS = 52  # so that one search serves all that is printed by default


class Problem(Protocol):
    """Equations with one solution. It must pickle, and equal any problem that is posed alike."""

    @property
    def name(self) -> str:
        """What the solution is, such as "the median of theta"."""

    def solved(self, bits: int, start: Start) -> Bracket: ...

    def residuals(self, near: fmpq) -> Residuals:
        """Both sides of each equation, at a rational that is close to the solution."""

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb] | None:
        """For one equation f = 0: the value f(near), and a ball around f′ on the box."""


@record
class Closed(Root):
    """A root in closed form. Its equations stay with it, for the floating-point check."""

    value: Scalar
    equations: Callable[[], Residuals]

    def unfold(self) -> Kernel:
        return as_kernel(self.value)

    def residuals(self) -> Residuals:
        return self.equations()


def answer(dist: Univariate, value: Scalar, equations: Callable[[], Residuals]) -> Kernel:
    """A value as a result's kernel, with its equations if they hold no symbols."""
    lone = value.lone_generator if isinstance(value, Poly) else None
    if isinstance(lone, CertifiedRoot):
        return as_kernel(lone.root)
    return as_kernel(value if dist.symbols else Closed(value, equations))


def spoken(value: Scalar | None, side: int = 0) -> str:
    """A number, or an infinite end, for a message."""
    if value is None:
        return "infinity" if side > 0 else "minus infinity"
    if isinstance(value, fmpq) and value.height_bits() < 60:
        return str(value)
    return f"about {balls.enclosure(value, 30).str(6, radius=False)}"


def as_certified(*kernels: Kernel) -> Residuals:
    """For an answer that rests on comparisons: each number compared, against its digits."""
    return tuple((kernel, _digits(enclosure(kernel, BITS))) for kernel in kernels)


def _digits(x: arb) -> Kernel:
    mantissa, exponent = x.mid().man_exp()
    return as_kernel(2) ** int(exponent) * int(mantissa)


class Open(Root):
    """A root with no closed form. Its copies, and the roots of equal problems, are equal.

    `known` is the closest bracket so far, or where to start if the search has not begun.
    """

    def __init__(self, problem: Problem, known: Bracket | Start, token: int | None = None) -> None:
        self.problem, self.known, self.token = problem, known, token or uuid.uuid4().int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Open):
            return False
        return self.token == other.token or self.problem == other.problem

    def __hash__(self) -> int:
        return hash(self.problem.name)

    def __reduce__(self) -> tuple[Any, ...]:
        # Its cached exact value refers back to it.
        return Open, (self.problem, self.known, self.token)

    @property
    def closed(self) -> bool:
        return False

    @property
    def remark(self) -> str:
        return "No closed form was found: this is the root of an equation, to certified digits."

    def ball(self, at: Point) -> Ball:
        return self._bracket(balls.precision() - 16).ball()

    def _bracket(self, bits: int) -> Bracket:
        known = self.known
        if isinstance(known, Start) or known.ball().rel_accuracy_bits() < bits:
            start = known if isinstance(known, Start) else known.start
            self.known = known = self.problem.solved(max(bits + 4, _LEAST_BITS), start)
        return known

    def near_exact(self) -> tuple[Scalar, arb] | None:
        """One step of the interval Newton method, from a guess."""
        with balls.working(BITS):
            box = self._bracket(BITS - 16).ball()
            low, high = balls.midpoint(box.lower()), balls.midpoint(box.upper())
        guess = algebraic_guess(Bracket(low, high, Start()))
        found = None if guess is None else self.problem.linearised(guess, box)
        if guess is None or found is None:
            return None
        return guess, -enclosure(found[0], BITS) / found[1]

    def exact(self) -> Scalar:
        return variable(CertifiedRoot(self))

    def residuals(self) -> Residuals:
        with balls.working(BITS):
            near = self._bracket(BITS - 16).middle
        return self.problem.residuals(near)


class CertifiedRoot(sympy.AtomicExpr):  # type: ignore[misc]
    """An exact real number in SymPy, such as a quantile, whose `evalf` gives certified digits."""

    __slots__ = ("name", "root")
    is_number = is_real = is_finite = is_commutative = True

    def __new__(cls, root: Open) -> Self:
        self: Self = super().__new__(cls)
        self.root, self.name = root, root.problem.name
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return CertifiedRoot, (self.root,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CertifiedRoot) and self.root == other.root

    def __hash__(self) -> int:
        return hash(self.name)

    def _hashable_content(self) -> tuple[str]:
        return (self.name,)

    def enclose(self) -> Ball:
        return self.root.ball_once()

    def _eval_evalf(self, bits: int) -> Expr:
        mantissa, exponent = enclosure(as_kernel(self.root), bits + 4).mid().man_exp()
        size = abs(int(mantissa))
        parts = int(mantissa < 0), size, int(exponent), size.bit_length()
        return sympy.Float(parts, precision=bits)

    def _sympystr(self, printer: Any) -> str:
        return f"Root({self.name})"

    _sympyrepr = _sympystr

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{Root}}\left(\text{{{latex.prose((self.name,))}}}\right)"
