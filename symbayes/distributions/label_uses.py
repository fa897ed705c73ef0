"""Labels are only equal or unequal. This refuses any other use of a variable that takes them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.factors import Function, Indicator
from symbayes.algebra.kernel import Base, Factor, Kernel, Total, base_symbols
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition, Points
from symbayes.algebra.terms import Term
from symbayes.data.categorical import Labels, unknown_label
from symbayes.data.labels import listed
from symbayes.data.reading import read_scalar, resembles_number, shown
from symbayes.errors import InputError
from symbayes.exact.categories import Category
from symbayes.exact.scalars import Expr, Poly, Symbol, to_sympy
from symbayes.explanation.tabulating import piecewise_in

LabelsOf: TypeAlias = Mapping[Symbol, Labels]
"""The labels of each variable that takes labels."""


def no_numbers(x: Symbol | None, labels: Labels, fault: str) -> InputError:
    """`fault` says what needs numbers."""
    name, first = x or "x", shown(labels[0])
    return InputError(
        f"{'This distribution' if x is None else x} takes the labels {listed(labels)}, which are "
        f"no numbers, {fault}. Ask for a label's probability, as in .probability({{{name}: "
        f"{first}}}), or give each label a number or a distribution, as in "
        f"Conditional({name}, {{{first}: PointMass(1), ...}})."
    )


def require_in_expression(expr: Expr, labels: LabelsOf, whole: Expr | None = None) -> None:
    """Refuse an unknown label, and a labelled variable anywhere but in Eq or Ne with its like."""
    if isinstance(expr, sympy.Eq | sympy.Ne):
        x, other = expr.args if expr.lhs in labels else expr.args[::-1]
        if x in labels and other in labels:
            return
        if x in labels and (other.is_number or other.is_Symbol):
            text = other.text if isinstance(other, Category) else None
            if other.is_Symbol and other.name in labels[x]:
                raise InputError(
                    f"{other} is a symbol here, and a label is a string. Write the event as "
                    f"event({{{x}: {other.name!r}}})."
                )
            if text not in labels[x] and other.is_number:
                raise unknown_label(f"The value of {x} is", text or other, labels[x])
            if text:
                return
        elif isinstance(expr.rhs, Category):
            require_in_expression(expr.lhs, labels)
            if resembles_number(expr.rhs.text):
                read_scalar(expr.rhs.text, f"the value of {shown(expr.lhs)}")
            raise InputError(
                f"{shown(expr.lhs)} takes numbers, and the event gives it the label "
                f"{shown(expr.rhs.text)}. Give it a number."
            )
    elif expr in labels:
        fault = "has no mean" if whole is None else f"cannot stand in {shown(whole)}"
        raise no_numbers(expr, labels[expr], f"so it {fault}")
    for argument in expr.args:
        plain = whole is None and not isinstance(expr, sympy.And | sympy.Or)
        require_in_expression(argument, labels, expr if plain else whole)


def _pieces(kernel: Kernel) -> Iterator[Base | Condition]:
    """A kernel's tables, conditions and formulas, however deep they lie."""
    yield kernel.exponent
    for base, e in kernel.powers.items():
        if isinstance(e, Poly):
            yield e
        if not base_symbols(base):
            continue
        if isinstance(base, Factor) and base.unfolded is not None:
            yield from _pieces(base.unfolded)
            continue
        if isinstance(base, Indicator):
            yield from base.conditions
        elif isinstance(base, Total):
            yield from (piece for part in base.parts for piece in _pieces(part))
        else:
            yield base
        if isinstance(base, Lookup) and base.inner_symbols:
            yield from (p for cell in base.cells if isinstance(cell, Kernel) for p in _pieces(cell))


def is_plain_formula(term: Term) -> bool:
    """Whether it is plain at a glance that it holds no table, no condition and no branches."""
    kernel = term.kernel
    for s in (kernel.exponent, *kernel.powers, *kernel.powers.values()):
        if type(s) is fmpq or (type(s) is Poly and s.slopes):  # nearly all
            continue
        for part in s.arguments if isinstance(s, Function) and s.symbols else (s,):
            if isinstance(part, Factor) and part.symbols:
                return False
            if isinstance(part, Poly) and not part.slopes and piecewise_in(part):
                return False
    return not term.region.conditions


def lookups_in(terms: Iterable[Term]) -> Iterator[Lookup]:
    return (p for term in terms for p in _pieces(term.kernel) if isinstance(p, Lookup))


def compared_with_labels(terms: Iterable[Term]) -> Iterator[tuple[Symbol, str]]:
    """Each symbol that a condition or a Piecewise compares with a label, and that label."""
    for term in terms:
        for piece in (*_pieces(term.kernel), *term.region.conditions):
            pairs: list[Iterable[object]] = []
            if isinstance(piece, Condition):
                pairs = [[s.lone_generator for s in piece.compared or () if isinstance(s, Poly)]]
            elif isinstance(piece, Poly) and not piece.slopes:
                pairs = [r.args for p in piecewise_in(piece) for r in p.atoms(sympy.Eq, sympy.Ne)]
            for pair in pairs:
                texts = [side.text for side in pair if isinstance(side, Category)]
                yield from ((x, t) for t in texts for x in pair if isinstance(x, sympy.Symbol))


def require_in_terms(terms: Iterable[Term], labels: LabelsOf, what: str) -> None:
    """The same for a likelihood or a prior, which is `what`."""
    for term in terms:
        axes = (a for a in term.region.axes.values() if isinstance(a, Points) and a.symbols)
        points = (s for axis in axes for s in (*axis.values, *axis.weights))
        for piece in (*_pieces(term.kernel), *term.region.conditions, *points):
            if isinstance(piece, Condition):
                if _compares(piece, labels):
                    continue
                piece = piece.scalar
            if isinstance(piece, Poly) and any(x in labels for x in piece.free_symbols):
                formula = to_sympy(piece)
            elif isinstance(piece, Lookup) or not isinstance(piece, Factor):
                continue
            elif any(x in labels for x in piece.symbols):
                formula = to_sympy(piece.exact())
            else:
                continue
            if (x := _as_number(formula, labels)) is not None:
                raise no_numbers(x, labels[x], f"and {what} uses it as one")
            require_in_expression(formula, labels)


def _as_number(expr: Expr, labels: LabelsOf) -> Symbol | None:
    """A labelled variable that stands outside every Eq and Ne."""
    if expr in labels:
        return expr
    parts = () if isinstance(expr, sympy.Eq | sympy.Ne) else expr.args
    return next((x for part in parts if (x := _as_number(part, labels)) is not None), None)


def _compares(condition: Condition, labels: LabelsOf) -> bool:
    """Whether it says that two labels are equal, or that they are not."""
    lone = [s.lone_generator if isinstance(s, Poly) else None for s in condition.compared or ()]
    if not lone or not all(isinstance(g, Category) or g in labels for g in lone):
        return False
    if any(g in labels for g in lone):
        require_in_expression(sympy.Eq(*lone, evaluate=False), labels)
    return True
