"""The hypergeometric function ₚF_q, as a factor."""

from __future__ import annotations

from collections.abc import Sequence

import sympy
from flint import arb, fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import (
    ONE,
    Kernel,
    Values,
    as_kernel,
    exponential,
    gamma,
    power,
    product,
)
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.functions import FUNCTIONS
from symbayes.exact.hypergeometric import is_quick
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import (
    HALF,
    Scalar,
    evaluated,
    from_sympy,
    symbols_of,
    to_sympy,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record


@record
class Hypergeometric(Function):
    """Σ Π(aᵢ)ₖ/Π(bᵢ)ₖ zᵏ/k!, for the `upper` a and the `lower` b. Build it with `pfq`.

    With symbols it unfolds to SymPy's function, which every evaluator knows from the table.
    """

    upper: tuple[Scalar, ...]
    lower: tuple[Scalar, ...]
    z: Scalar

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Hypergeometric) and (
            self.lower == other.lower and self.arguments == other.arguments
        )

    def __hash__(self) -> int:
        return self._hash

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"hyp{len(self.upper)}f{len(self.lower)}"

    @cached_property
    def arguments(self) -> tuple[Scalar, ...]:
        return *self.upper, *self.lower, self.z

    @cached_property
    def positive(self) -> bool:
        """By its series, or wherever it is real by Euler's integral."""
        if not self.above_zero(*self.upper, *self.lower):
            return False
        if len(self.lower) == 1 and any(self.above_zero(self.lower[0] - a) for a in self.upper):
            return True
        return self.above_zero(self.z)

    def subs(self, values: Values) -> Kernel:
        *parameters, z = (substitute(a, values) for a in self.arguments)
        return pfq(parameters[: len(self.upper)], parameters[len(self.upper) :], z)

    def unfold(self) -> Kernel | None:
        if self.name != "hyp2f1":
            return as_kernel(self.exact()) if self.symbols else None
        a, b, c, z = self.arguments
        if not self.symbols:
            return _special_value(a, b, c, z) if z in (HALF, 1) else None
        # Euler's transformation takes the pole out, as a power that the rules can read.
        if self.above_zero(a + b - c, c - a, c - b) and all(linear(z, x) for x in self.symbols):
            return power(1 - z, c - a - b) * pfq((c - a, c - b), (c,), z)
        return as_kernel(self.exact())

    def ball(self, at: Point) -> Ball:
        given = (a if isinstance(a, fmpq) else balls.ball(a, at) for a in self.arguments)
        return FUNCTIONS[self.name].ball(*given)

    def exact(self) -> Scalar:
        upper, lower = ([*map(to_sympy, row)] for row in (self.upper, self.lower))
        return from_sympy(evaluated(sympy.hyper, upper, lower, to_sympy(self.z)))

    def digits(self) -> float:
        return 10

    def is_quick(self, bits: int | None) -> bool:
        """Whether its digits cost far less than a quadrature, and no term has more `bits`."""
        if self.name not in FUNCTIONS or self.symbols:
            return self.name in FUNCTIONS
        with balls.working(64):
            *given, z = (a if isinstance(a, fmpq) else balls.ball(a) for a in self.arguments)
            return is_quick(given[: len(self.upper)], given[len(self.upper) :], arb(z), bits)


def pfq(upper: Sequence[Scalar], lower: Sequence[Scalar], z: Scalar) -> Kernel:
    """ₚF_q, without the parameters that its two rows share."""
    above, below = list(upper), list(lower)
    for b in lower:
        if b in above and (symbols_of(b) or balls.sign(b) > 0):
            above.remove(b)
            below.remove(b)
    if not below and len(above) < 2:
        return power(1 - z, -above[0]) if above else exponential(z)
    return power(Hypergeometric(tuple(above), tuple(below), z), 1) if z else ONE


def _special_value(a: Scalar, b: Scalar, c: Scalar, z: Scalar) -> Kernel | None:
    """Gauss's sum at 1, and his and Bailey's at 1/2 (DLMF 15.4.20, 15.4.28, 15.4.30)."""
    scale = ONE
    if z == 1:
        above, below = (c, c - a - b), (c - a, c - b)
    elif 2 * c == a + b + 1:
        above, below = (HALF, c), ((a + 1) / 2, (b + 1) / 2)
    elif a + b == 1:
        scale, above, below = power(2, 1 - c), (HALF, c), ((a + c) / 2, (b + c) / 2)
    else:
        return None
    if not Function.above_zero(*above, *below):
        return None
    return product((scale, *map(gamma, above), *(gamma(s, -1) for s in below)))
