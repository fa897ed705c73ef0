"""The one walk of the display tree and of factors, which the exact prover and the estimator share.

A sum or integral is read as it was posed, so no value that a rule found is ever read.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from flint import fmpq

from symbayes.algebra import factors
from symbayes.algebra.kernel import Factor, GammaFunction, KernelFold, Total
from symbayes.algebra.lookups import Lookup
from symbayes.derivation import tree
from symbayes.derivation.arithmetic import written_out
from symbayes.derivation.indexed import Spelt
from symbayes.exact.rounding import Digits

T = TypeVar("T")

_1 = fmpq(1)


class TreeFold(KernelFold[T]):
    """A back end adds the first five methods to those of a `KernelFold`."""

    def decimal(self, digits: Digits) -> T:
        raise NotImplementedError

    def call(self, name: str, *arguments: T) -> T:
        """A function, by its key in the table of functions."""
        raise NotImplementedError

    def bounded(self, node: tree.Integral | tree.Summation | tree.Evaluated) -> T:
        """A node that binds a variable between two limits."""
        raise NotImplementedError

    def posed(self, factor: factors.SolvedIntegral) -> T:
        """The sum of its terms' integrals."""
        raise NotImplementedError

    def valueless(self, part: tree.Node | Factor) -> T:
        """What the walk cannot take apart. A back end that has no value for it either raises."""
        raise NotImplementedError

    def divide(self, top: T, bottom: T) -> T:
        return self.multiply(_1, (top, self.whole_power(bottom, -1)))

    def nodes(self, nodes: Sequence[tree.Node]) -> list[T]:
        return [self.node(node) for node in nodes]

    def node(self, node: tree.Node) -> T:
        match node:
            case tree.Number(value):
                return self.scalar(value)
            case tree.Decimal(digits):
                return self.decimal(digits)
            case tree.Leaf(expr):
                return self.generator(expr)
            case tree.Group(inner) | tree.Minor(inner) | tree.Claimed(inner):
                return self.node(inner)
            case tree.Abbreviation(_, formula):
                return self.node(formula)
            case tree.Quantity(_, meaning):
                return self.kernel(meaning)
            case tree.Negative(operand):
                return self.multiply(-_1, [self.node(operand)])
            case tree.Sum(terms):
                return self.add(self.nodes(terms))
            case tree.Product(parts):
                return self.multiply(_1, self.nodes(parts))
            case tree.Fraction(top, bottom):
                return self.divide(self.node(top), self.node(bottom))
            case tree.Power(base, exponent):
                return self.power(self.node(base), self.node(exponent))
            case tree.Call(name, arguments):
                return self.call(name, *self.nodes(arguments))
            case tree.Integral() | tree.Summation() | tree.Evaluated():
                return self.bounded(node)
            case tree.Indexed():
                return self.node(written_out(node))
        return self.valueless(node)

    def factor(self, factor: Factor) -> T:
        match factor:
            case factors.SolvedIntegral():  # first, since it would unfold to a rule's value
                return self.posed(factor)
            case Spelt():
                return self.node(factor.formula)
            case Lookup():
                return self.kernel(factor.as_sum)
            case Total():
                return self.add([self.kernel(part) for part in factor.parts])
            case GammaFunction():
                return self.call("gamma", self.scalar(factor.argument))
            case factors.Function():
                return self.call(factor.name, *map(self.scalar, factor.arguments))
        if isinstance(factor, factors.Root) or (unfolded := factor.unfold()) is None:
            return self.valueless(factor)
        return self.kernel(unfolded)
