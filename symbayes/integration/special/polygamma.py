"""The digamma function and its derivatives."""

import math
import operator

import sympy
from flint import acb, fmpq

from symbayes.algebra.factors import Function
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import tidy
from symbayes.exact.records import record
from symbayes.exact.scalars import Scalar, as_integer, from_sympy, to_sympy, variable
from symbayes.exact.sums import balanced
from symbayes.steps.display import show
from symbayes.steps.tree import Call, Node


@record
class Polygamma(Function):
    """The derivative of log Γ(a) of one more than this order: ψ(a) for order 0."""

    name = "polygamma"
    order: fmpq
    a: Scalar

    def node(self) -> Node:
        if self.order == 0:
            return Call("digamma", (show(self.a),))
        return Call("polygamma", (show(self.order), show(self.a)))

    def ball(self, at: Point) -> Ball:
        a = balls.ball(self.a, at)
        value = acb(a).polygamma(int(self.order))
        return value if isinstance(a, acb) else value.real

    def _terms(self) -> int | None:
        """How far the argument lies above 1/2 or 1, where the value is known."""
        twice = as_integer(self.a * 2)
        return None if twice is None or twice < 1 else (twice - 1) // 2

    def digits(self) -> float:
        return 1 + 2 * min(self._terms() or 0, 10**18) * (int(self.order) + 1)

    def exact(self) -> Scalar:
        n, count = int(self.order), self._terms()
        if count is None:
            return variable(sympy.polygamma(n, tidy(self.a), evaluate=False))
        start = self.a - count
        harmonic = balanced(operator.add, ((start + j) ** (-n - 1) for j in range(count)), fmpq())
        known = sympy.expand_log(sympy.polygamma(n, to_sympy(start)))
        return from_sympy(known) + harmonic * math.factorial(n) * (-1 if n % 2 else 1)
