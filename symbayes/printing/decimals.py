"""Which constants of a formula become decimals."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import significant
from symbayes.algebra.kernel import Kernel, as_kernel, product
from symbayes.derivation import tree
from symbayes.derivation.formulas import is_indicator, product_of
from symbayes.derivation.parts import figures, walk
from symbayes.derivation.tree import Decimal, Node, Number, rebuilt
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import HALF, Expr
from symbayes.printing import constants
from symbayes.printing.constants import (
    bare,
    ends,
    has_letters,
    is_long,
    is_simple,
    whole,
)
from symbayes.printing.leaves import opened
from symbayes.printing.precision import Rounded, place, rough
from symbayes.runtime.records import record, replaced

DIGITS = 4
"""Significant digits, unless others are asked for."""

LONG_WHOLE = 10**6
"""From here on a whole number is long, unless it may be a count of the data."""

_LONG_ROOT = 1000
_USUAL_DIGITS = 7  # with which steps make their decimals
_GLANCE_FIGURES = 14
_MOST_CANCELLED = 3  # digits; the terms of a sum that loses more say nothing of its value


@record
class Decimals:
    """Rewrites what is long as a decimal, and if `throughout` what is short too.

    Fractions that are known at sight, such as 1/3, stay unless it is `strict`. A decimal that was
    made with few or many digits on purpose keeps them, unless the `digits` were `asked` for. A
    whole number that is no factor of a product stays if it is below `longest`. Values that a table
    has `cut` short are rounded, though their decimals end.
    """

    digits: int
    throughout: bool = False
    strict: bool = False
    asked: bool = False
    longest: int = LONG_WHOLE
    cut: frozenset[fmpq] = frozenset()

    def everywhere(self, strict: bool = False) -> Decimals:
        return replaced(self, throughout=True, strict=self.strict or strict)

    def of(self, node: Node) -> Node:
        match node:
            case Number(value):
                return self._number(value)
            case Decimal(digits, of) if of is not None and not digits.exact:
                usual = DIGITS <= len(str(abs(digits.mantissa))) <= _USUAL_DIGITS
                return node if not (usual or self.asked) else Rounded.of(of, self.digits, digits)
            case Decimal(digits) if self.cut and digits.exact:
                value = digits.face_value
                return self._number(value) if value in self.cut else node
            case tree.Annotated(shown) | tree.Minor(shown):
                return self.of(shown)
            case tree.Leaf(expr):
                return self._leaf(node, expr)
            case tree.Power(base, exponent):
                return tree.Power(self.of(base), self._exponent(exponent))
            case tree.Sum():
                return self._sum(node)
            case tree.Product() | tree.Fraction():
                return self._gathered(node, self._monomial(node))
            case tree.Call("sqrt", (Number(value),)) if value.q == 1 and value >= _LONG_ROOT:
                return self.value(node) or node
            case tree.Call("exp", (exponent,)):
                sharper = replaced(self, digits=self.digits + _whole_digits(exponent))
                return rebuilt(node, sharper.of)
            case tree.Call() if has_letters(node):
                return rebuilt(node, lambda argument: self._term(argument, node))
            case tree.Label(head, _, arguments) if len(head) > 1 and arguments:
                return self._name(node)
            case tree.Matrix(entries):  # one style for all its entries
                mixed = self.throughout or any(map(self.has_long, entries))
                return rebuilt(node, (self.everywhere(strict=True) if mixed else self).of)
        return rebuilt(node, self.of)

    def value(self, node: Node) -> Node | None:
        """A constant as one number."""
        if isinstance(shown := bare(node), Number | Decimal):
            return self.of(shown)
        return self.rounded(constants.worth(node))

    def rounded(self, kernel: Kernel | None) -> Node | None:
        """The decimal of a closed form."""
        with suppress(UnsolvedError):  # a zero that cannot be certified stays as it is written
            return None if kernel is None or not kernel.closed else self._kernel(kernel)
        return None

    def _kernel(self, kernel: Kernel) -> Node:
        if kernel.digits < 40 and isinstance(value := kernel.exact, fmpq):
            return self.everywhere(strict=True)._number(value, LONG_WHOLE)
        return Rounded.of(kernel, self.digits)

    def _number(self, value: fmpq, longest: int = 0) -> Node:
        if value in self.cut:
            return Rounded.of(as_kernel(value), self.digits)
        if value.q == 1 and abs(value) < (longest or self.longest):
            return Number(value)
        if value.q != 1 and not (self.throughout or is_long(value)):
            return Number(value)
        if ends(value):
            return Decimal(significant(as_kernel(value), 15))
        if is_simple(value) and not self.strict:
            return Number(value)
        return Rounded.of(as_kernel(value), self.digits)

    def _exponent(self, node: Node) -> Node:
        """Whole powers and halves stay, as do the constants of an exponent in letters."""
        inner = node.operand if isinstance(node, tree.Negative) else node
        if isinstance(inner, Number) and (inner.value.q <= 2 or is_simple(inner.value)):
            return node if inner.value.q % 5 else self.of(node)
        if isinstance(inner, tree.Sum) and has_letters(inner):
            return rebuilt(node, self._exponent)
        return replaced(self, digits=self.digits + _whole_digits(inner)).of(node)

    def _leaf(self, node: Node, expr: Expr) -> Node:
        if expr.is_Atom and not isinstance(expr, sympy.CRootOf):
            return node
        values = [fmpq(x.p, x.q) for x in expr.atoms(sympy.Rational)]
        if isinstance(expr, sympy.CRootOf):  # to round its polynomial would move it
            long = any(abs(int(c)) >= LONG_WHOLE for c in expr.poly.all_coeffs())
            return self.value(node) or node if long or self.strict else node
        cases = isinstance(expr, sympy.Piecewise) and not is_indicator(expr)
        # Cases are set one to a row only while they are SymPy's.
        judge = replaced(self, throughout=False) if cases else self
        if all(isinstance(judge._number(v, LONG_WHOLE), Number) for v in values):
            return node
        return self.of(opened(expr))

    def _name(self, node: tree.Label) -> Node:
        """The arguments of a distribution are values, all in one style."""
        values = [w for w in node.arguments if isinstance(w, Node) and not has_letters(w)]
        long = any(self.has_long(w) or _is_unfamiliar(w) for w in values)
        style = self.everywhere() if long else self
        return rebuilt(node, style.quantity)

    def quantity(self, node: Node) -> Node:
        """A value that stands on its own, where its form is no part of the working."""
        written = self.of(node)
        plain = isinstance(written, Number | Decimal | Rounded)
        if plain or has_letters(node) or isinstance(bare(node), tree.Label):
            return written
        telling = not (self.strict or self.has_long(node) or figures(node) > _GLANCE_FIGURES)
        if telling and not (self.throughout and (_is_unfamiliar(node) or _has_decimals(written))):
            return written
        return self.value(node) or written

    def has_long(self, node: Node) -> bool:
        """Whether something in it is too long to print, even among fractions."""
        if isinstance(shown := bare(node), Number) and not is_long(shown.value):
            return shown.value.q == 1 and abs(shown.value) >= self.longest
        if not any(isinstance(n, Number | tree.Leaf) for n in walk(node)):
            return False
        short = replaced(self, throughout=False, strict=False).of(_without_decimals(node))
        return _has_decimals(short)

    def _sum(self, node: tree.Sum) -> Node:
        plain = [term.value for term in node.terms if isinstance(term, Number)]
        if (
            len(plain) == len(node.terms)
            and all(map(is_simple, plain))
            and not (self.strict or all(map(ends, plain)))
        ):
            return node  # 1/9 − 1/5 + 1/11
        if sum(map(_is_logarithm, node.terms)) > 2 and (value := self.value(node)) is not None:
            return value  # a sum over the data, which nobody wants term by term
        terms = [self._term(term, node) for term in node.terms]
        if not self.throughout and any(map(_is_rounded_term, terms)):
            return self.everywhere()._sum(node)
        rounded = any(isinstance(n, Rounded) for term in terms for n in walk(term))
        if rounded and _cancelled(node) > _MOST_CANCELLED and (value := self.value(node)):
            return value
        return tree.Sum(tuple(terms))

    def _term(self, term: Node, of: Node) -> Node:
        half = isinstance(term, Number) and abs(term.value) == HALF
        return term if half and has_letters(of) and not self.strict else self.of(term)

    def _monomial(self, node: tree.Product | tree.Fraction) -> Node:
        """A coefficient that is spread over a fraction, as in 907μ/50 or 33√105/700, is one
        number. Numbers that were put in for letters stay apart."""
        above, below = _tiers(node)
        numbers = [[f for f in tier if isinstance(bare(f), Number)] for tier in (above, below)]
        wholes = [whole(bare(tier[0])) if tier else fmpq(1) for tier in numbers]
        p, q = wholes
        if max(map(len, numbers)) > 1 or p is None or q is None or not q:
            return self._factors(node)
        irrational = [[f for f in tier if _is_surd(f)] for tier in (above, below)]
        roots = [n.value for f in irrational[0] for n in walk(f) if isinstance(n, Number)]
        rest = [
            [f for f in tier if f not in (*taken, *more)]
            for tier, taken, more in zip((above, below), numbers, irrational, strict=True)
        ]
        ratio, alone = p / q, not (any(rest) or any(irrational))
        long = is_long(ratio) or max(abs(p), q) >= LONG_WHOLE
        long |= any(abs(root) >= _LONG_ROOT for root in roots)
        if alone:  # 22/6, which may be a count over a count
            long = max(abs(p), q) >= self.longest
        familiar = is_simple(ratio) and (abs(p) <= 3 or not ends(ratio)) and q.p % 5 != 0
        familiar &= all(root <= 12 for root in roots)
        spread = bool(roots and any(numbers)) or (p != 1 and q != 1 and ratio.q == q)
        if (
            (p == 1 or (abs(p) < 100 and q >= LONG_WHOLE)) and not any(irrational) and not alone
        ):  # a long divisor stays below the line
            return self._factors(node)
        if alone and not long:
            return node
        if not long and (not self.throughout or familiar or not spread):
            return self._factors(node)
        top, bottom = (product(filter(None, map(constants.worth, tier))) for tier in irrational)
        coefficient = self._kernel(top / bottom * ratio)
        return _quotient([coefficient, *map(self.of, rest[0])], [*map(self.of, rest[1])])

    def _gathered(self, node: Node, written: Node) -> Node:
        """Once they are rounded, the constants before a formula in letters are one number."""
        if not has_letters(node) or not any(isinstance(n, Rounded) for n in walk(written)):
            return written
        tiers = _tiers(node)
        fixed = [[f for f in tier if not has_letters(f)] for tier in tiers]
        front = tree.Fraction(*map(product_of, fixed))
        calls = any(isinstance(n, tree.Call) for n in walk(front))
        if not calls or not any(isinstance(n, Rounded) for n in walk(self.of(front))):
            return written
        if (coefficient := self.value(front)) is None:
            return written
        above, below = ([self.of(f) for f in tier if has_letters(f)] for tier in tiers)
        return _quotient([coefficient, *above], below)

    def _factors(self, node: Node) -> Node:
        def factor(f: Node) -> Node:
            if isinstance(f, tree.Product):
                return self._factors(f)
            half = bare(f) == Number(HALF) and has_letters(node) and not self.strict
            return f if half else self.factor(f)

        return rebuilt(node, factor)

    def factor(self, node: Node) -> Node:
        """A node that cannot be a count, so that a whole number is long the sooner."""
        shown = bare(node)
        return self._number(shown.value, LONG_WHOLE) if isinstance(shown, Number) else self.of(node)


def _quotient(above: Sequence[Node], below: Sequence[Node]) -> Node:
    return tree.Fraction(product_of(above), product_of(below)) if below else product_of(above)


def _tiers(node: Node) -> tuple[Sequence[Node], Sequence[Node]]:
    """The factors above the line and those below it."""
    match node:
        case tree.Fraction(top, bottom):
            return _factors_of(top), _factors_of(bottom)
    return _factors_of(node), ()


def _factors_of(node: Node) -> Sequence[Node]:
    return node.factors if isinstance(node, tree.Product) else (node,)


def _is_surd(node: Node) -> bool:
    """Whether it is π, or the root of a whole number, of π or of their product."""
    match node:
        case tree.Call("sqrt", (inner,)):
            return all(whole(f) is not None or _is_surd(f) for f in _factors_of(inner))
        case tree.Power(base, Number()):
            return base == tree.Leaf(sympy.pi)
    return node == tree.Leaf(sympy.pi)


def _is_logarithm(term: Node) -> bool:
    last = _tiers(term.operand if isinstance(term, tree.Negative) else term)[0][-1]
    return isinstance(last, tree.Call) and last.name == "log"


def _is_unfamiliar(node: Node) -> bool:
    """Whether a value is more than a short fraction or the like of √2/2."""
    shown = bare(node)
    if isinstance(shown, Number):
        return bool(min(abs(shown.value.p), shown.value.q) >= 100)
    return any(isinstance(n, Number) and not is_simple(n.value) for n in walk(shown))


def _has_decimals(node: Node) -> bool:
    return any(isinstance(n, Decimal | Rounded) for n in walk(node))


def _without_decimals(node: Node) -> Node:
    return tree.Label("") if isinstance(node, Decimal) else rebuilt(node, _without_decimals)


def _is_rounded_term(term: Node) -> bool:
    """Whether a term is a decimal, or has one as its coefficient."""
    if isinstance(term, tree.Negative):
        return _is_rounded_term(term.operand)
    return isinstance(_tiers(term)[0][0], Rounded)


def _whole_digits(node: Node) -> int:
    """The digits before the point of an exponent, which cost as many in the power."""
    large = isinstance(node, Number) and 10 <= abs(node.value) < 10**6
    return len(str(abs(node.value).floor())) - 1 if large and isinstance(node, Number) else 0


def _cancelled(node: tree.Sum) -> int:
    """How many leading digits the terms of a constant sum lose to each other."""
    parts = [constants.worth(part) for part in (node, *node.terms)]
    if not all(part is not None and part.closed for part in parts):
        return 0
    try:
        result, *terms = (rough(significant(part, 2)) for part in parts if part is not None)
    except UnsolvedError:
        return 0
    sizes = [place(x) for x in terms if x is not None]
    return max(0, max(sizes) - place(result)) if result is not None and sizes else 0
