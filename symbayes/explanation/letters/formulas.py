"""A value in letters as a book prints it, and the numbers that follow it in a chain."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import Facts, Sign
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.statistics import Inseparable
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, quoted, settled, show_value
from symbayes.derivation.formulas import less, number, product_of, show_expression
from symbayes.derivation.parts import functions_in, walk
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Call,
    Decimal,
    Fraction,
    Leaf,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Quantity,
    Step,
    rebuilt,
)
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Expr, Scalar, digits_of, from_sympy
from symbayes.explanation.letters.legend import is_decimal
from symbayes.runtime.records import record

CERTIFIED = "numerically, to certified digits"

TABULATED = {
    "beta_cdf": "I, the regularised incomplete beta function",
    "gamma_tail": "Q, the regularised upper incomplete gamma function",
    "normal_cdf": "Φ, the standard normal distribution function",
}
"""The distribution functions that are looked up. The lower gamma function is written 1 − Q, since
its own letter P would be read as a probability."""

_LONGEST_FORMULA, _FORMULA_DIGITS = 24, 150  # a longer one says less than its integral
_LONGEST_CONSTANT, _CONSTANT_DIGITS = 3.5, 8  # of an exact value that is worth its place
_ELEMENTARY = {"sqrt", "exp", "log", "atan"}


def introduced_once(steps: Iterable[Step]) -> Iterator[Step]:
    """The steps, with only the letter of a tabulated function after the first has named it."""
    known: list[str] = []
    for s in steps:
        words = s.reason
        for name in known:
            words = tuple(w.replace(name, name[0]) if isinstance(w, str) else w for w in words)
        said = "".join(w for w in words if isinstance(w, str))
        known += (name for name in TABULATED.values() if name in said)
        yield s if words == s.reason else replace(s, reason=words)


@record
class Formula:
    """A value in letters, and what it assumes of them. It is an `expr` unless it is tabulated."""

    kernel: Kernel
    node: Node
    conditions: tuple[Condition, ...] = ()
    expr: Expr | None = None

    @classmethod
    def of(cls, value: Kernel, known: Sequence[Condition] = ()) -> Formula | None:
        """None unless it is short, and free of cases."""
        value = value.flat if value.flat.symbols else value
        if not value.symbols or not value.closed or value.digits > _FORMULA_DIGITS:
            return None
        facts = Facts().given(*map(Sign.of, known))
        names = (*TABULATED, "gamma_cdf")
        function = next(
            (b for b in value.powers if isinstance(b, Function) and b.name in names), None
        )
        try:
            if function and expression(value / function, facts) == 1:
                return cls(as_kernel(function), looked_up(function, facts), tuple(known))
            expr = expression(value, facts)
        except SymbayesError:
            return None
        node = _shortest(expr)
        readable = length(node) <= _LONGEST_FORMULA and not is_opaque(node)
        return cls(value, node, tuple(known), expr) if readable else None

    @property
    def scalar(self) -> Scalar:
        return self.kernel.exact if self.expr is None else from_sympy(self.expr)


def looked_up(function: Function, facts: Facts | None = None) -> Node:
    """A function of the tables, with each argument at its shortest."""
    arguments = tuple(
        _shortest(expression(as_kernel(s), facts)) if as_kernel(s).symbols else figure(s)
        for s in function.arguments
    )
    if function.name == "gamma_cdf":
        return less(number(1), Call("gamma_tail", arguments))
    return Call(function.name, arguments)


def _shortest(expr: Expr) -> Node:
    forms = [_with_shared_powers(show_expression(expr))]
    forms += [arranged(from_sympy(expr))] if expr.is_rational_function() else []
    return min(forms, key=lambda form: round(length(form), 6))


def _with_shared_powers(node: Node) -> Node:
    """cᵃ t⁻ᵃ as (c/t)ᵃ."""
    node = rebuilt(node, _with_shared_powers)
    factors = list(node.factors) if isinstance(node, Product) else []
    powers = [f for f in factors if isinstance(f, Power)]
    for top in powers:
        bottom = next((f for f in powers if f.exponent == Negative(top.exponent)), None)
        if bottom in factors and top in factors:
            assert bottom is not None
            factors[factors.index(top)] = Power(Fraction(top.base, bottom.base), top.exponent)
            factors.remove(bottom)
    return product_of(factors) if factors else node


def is_opaque(node: Node) -> bool:
    """Whether it holds a case, or a function that has no place in a formula for students."""
    leaves = (part.expr for part in walk(node) if isinstance(part, Leaf))
    foreign = any(not (x.is_Atom or isinstance(x, Inseparable)) for x in leaves)
    return foreign or any(f.startswith(("hyp", "erf", "bessel")) for f in functions_in(node))


def figure(value: Kernel | Scalar) -> Node:
    """A number on the way: a short fraction, or else its digits. A formula stays one."""
    kernel = as_kernel(value)
    if kernel.flat.symbols or in_fractions([kernel]):
        return quoted(kernel, show_value(kernel))
    return Quantity(decimal(kernel), kernel)


def chance(q: fmpq) -> Node:
    """A probability that a question names: 0.975 as it was typed, but 1/2 and 1/3 as they are."""
    return quoted(q, decimal(as_kernel(q), 15) if is_decimal(q) else None)


def ending(value: Kernel) -> tuple[Node, ...]:
    """The exact value where it says something at a glance, and its decimal.

    A formula that holds more than arithmetic is left to the sides before it.
    """
    exact, *rounded = settled(value)
    if value.flat.symbols:
        return () if functions_in(exact) or is_opaque(exact) else (exact,)
    digits = sum(digits_of(part.value) for part in walk(exact) if isinstance(part, Number))
    short = length(exact) <= _LONGEST_CONSTANT and digits <= _CONSTANT_DIGITS
    plain = short and functions_in(exact) <= _ELEMENTARY and not is_opaque(exact)
    return (exact, *rounded) if plain or not rounded else tuple(rounded)


def solving_words(root: Kernel, several: bool = False) -> str:
    """The sentence that leads from one equation, or two, to the root."""
    subject = "the two equations" if several else "that equation"
    rounded = any(isinstance(side, Decimal) for side in ending(root)[:1])
    return f"Solve {subject}{f' {CERTIFIED}' * rounded}."


def how_integrated(value: Kernel) -> str:
    return "exactly" if value.closed else CERTIFIED
