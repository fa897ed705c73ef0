"""A double integral that can be done at sight, as one chain: the inner integral, then the outer."""

from __future__ import annotations

from dataclasses import replace

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Axis, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.display import show
from symbayes.derivation.formulas import show_expression, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Label, Leaf, Node, Prose, Step
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import coefficients, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    digits_of,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.integration.engine import Dimensions, Worked, integrate
from symbayes.integration.rules.wording import bracket

_MOST_PIECES = 4
_MOST_TERMS = 6  # of a polynomial that is integrated at sight
_MOST_DIGITS = 40


def by_iteration(opening: Prose, worked: Worked, label: Label) -> Step | None:
    """For a short polynomial, or a line times an exponential; in the order with fewer pieces."""
    terms = [part.term for part in worked.parts]
    if not 0 < len(terms) <= _MOST_PIECES or not all(_is_plain(term, 2) for term in terms):
        return None
    x, y = terms[0].region.axes
    try:
        orders = [(found, u, v) for u, v in ((x, y), (y, x)) if (found := _pieces(terms, u, v))]
    except SymbayesError:
        return None
    if not orders:
        return None
    pieces, outer, inner = min(orders, key=lambda order: len(order[0]))
    doubles, singles, values = zip(*pieces, strict=True)
    words = (*opening, " Integrate over ", Leaf(inner), " with ", Leaf(outer), " fixed, and then ")
    words += ("over ", Leaf(outer), ".")
    if pieces[1:]:
        words += (f" The region falls into {len(pieces)} parts, each with its own limits.",)
    sides = (doubles, singles, values) if pieces[1:] else (doubles, singles)
    found_step = closing(words, label, *map(sum_of, sides), value=worked.kernel)
    return replace(found_step, assuming=tuple(c.expression() for c in worked.conditions))


def by_pieces(opening: Prose, worked: Worked, label: Label) -> Step | None:
    """For a density in a few pieces, each of which is a short polynomial over a finite range."""
    terms = [part.term for part in worked.parts]
    if not 1 < len(terms) <= _MOST_PIECES or worked.kernel.flat.symbols:
        return None
    pieces = []
    for term in terms:
        if not _is_plain(term, 1) or term.region.conditions or term.kernel.flat.exponent != 0:
            return None
        ((x, axis),), height = term.region.axes.items(), cancel(term.kernel.exact)
        powers = coefficients(height, x)
        if powers is None or axis.lower is None or axis.upper is None:
            return None
        raised = add(c * variable(x) ** (k + 1) * fmpq(1, k + 1) for k, c in powers.items())
        value = substitute(raised, {x: axis.upper}) - substitute(raised, {x: axis.lower})
        between = bracket(show(raised), variable(x), axis.lower, axis.upper)
        pieces.append((show_over(show(height), x, axis), between, show(value)))
    words = (*opening, " Integrate each piece over its own range, and add.")
    return closing(words, label, *map(sum_of, zip(*pieces, strict=True)), value=worked.kernel)


def is_at_sight(worked: Worked) -> bool:
    """Whether it is one such integral in one variable."""
    return len(worked.parts) == 1 and _is_plain(worked.parts[0].term, 1)


def _is_plain(term: Term, dimension: int) -> bool:
    region, kernel = term.region, term.kernel.flat
    axes = region.axes.values()
    if len(axes) != dimension or region.simplices or not all(isinstance(a, Interval) for a in axes):
        return False
    low = all(isinstance(e, fmpq) and abs(e) <= _MOST_TERMS for e in kernel.powers.values())
    if not low or not kernel.closed or kernel.digits > 10 * _MOST_DIGITS:
        return False
    front = Kernel(kernel.coefficient, kernel.powers, fmpq()).exact
    if not _is_short(front, region.variables):
        return False
    decays = not symbols_of(kernel.exponent).isdisjoint(region.axes)
    if not decays:
        return True
    height, rate = (to_sympy(s).as_poly(*region.axes) for s in (front, kernel.exponent))
    return rate is not None and bool(rate.total_degree() <= 1 and max(height.degree_list()) <= 1)


def _is_short(s: Scalar, variables: frozenset[Symbol]) -> bool:
    few = len(terms_of(s)) <= _MOST_TERMS and digits_of(s) <= _MOST_DIGITS
    return few and bool(to_sympy(s).is_polynomial(*variables))


def _pieces(terms: list[Term], outer: Symbol, inner: Symbol) -> list[tuple[Node, Node, Node]]:
    """Each piece as a double integral, as a single one, and as its value."""
    found = []
    for cell in (cell for term in terms for cell in cells(term)):
        ranges = [(a, part) for a, rest in slices(cell.region, inner) or () for part in fold(rest)]
        if not ranges or any(r.conditions or not _has_plain_ends(a, outer) for a, r in ranges):
            return []
        varying, constant = cell.kernel.flat.split(cell.region.variables)
        kernel = varying * as_kernel(cancel(constant.exact))
        for axis, rest in ranges:
            along = Region({inner: axis}, given=(*rest.given, *rest.facts()))
            height = integrate([Term(kernel, along)], Dimensions.NONE).kernel
            if len(terms_of(height.exact)) > _MOST_TERMS:
                return []
            value, span = integrate([Term(height.flat, rest)], Dimensions.NONE), rest.axes[outer]
            double = show_over(show_over(show(kernel), inner, axis), outer, span)
            single = show_over(_written(height), outer, span)
            found.append((double, single, arranged(cancel(value.kernel.exact))))
    return found if len(found) <= _MOST_PIECES else []


def _written(kernel: Kernel) -> Node:
    """Multiplied out, with one exponential to a term."""
    whole = kernel.exact
    if isinstance(whole, Poly) and not to_sympy(whole).is_polynomial():
        return show_expression(to_sympy(whole).expand().powsimp())
    return show(whole)


def _has_plain_ends(axis: Axis, outer: Symbol) -> bool:
    ends = (end for end in (axis.lower, axis.upper) if end is not None)
    return isinstance(axis, Interval) and all(
        _is_short(end, frozenset({outer}))
        or _is_short(cancel(end * variable(outer)), frozenset({outer}))
        for end in ends
    )
