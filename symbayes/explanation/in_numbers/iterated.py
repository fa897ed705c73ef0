"""A double integral of a short polynomial as one chain: the inner integral, and then the outer."""

from __future__ import annotations

from collections.abc import Iterator

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import fold, slices
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Axis, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import compact
from symbayes.derivation.display import show
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Label, Leaf, Node, Prose, Step
from symbayes.exact.scalars import Scalar, Symbol, digits_of, terms_of, to_sympy
from symbayes.integration.engine import Worked, integrate

_MOST_PIECES = 4
_MOST_TERMS = 6  # of a polynomial that is integrated at sight
_MOST_DIGITS = 40


def by_iteration(opening: Prose, worked: Worked, label: Label) -> Step | None:
    """In the order that cuts the region into fewer pieces; None unless it can be done at sight."""
    terms = [part.term for part in worked.parts]
    if not 0 < len(terms) <= _MOST_PIECES or worked.kernel.flat.symbols:
        return None
    if not all(_is_polynomial(term, 2) for term in terms):
        return None
    x, y = terms[0].region.axes
    orders = [(found, u, v) for u, v in ((x, y), (y, x)) if (found := _pieces(terms, u, v))]
    if not orders:
        return None
    pieces, outer, inner = min(orders, key=lambda order: len(order[0]))
    doubles, singles, values = zip(*pieces, strict=True)
    words = (*opening, " Integrate over ", Leaf(inner), " with ", Leaf(outer), " fixed, and then ")
    words += ("over ", Leaf(outer), ".")
    if pieces[1:]:
        words += (f" The region falls into {len(pieces)} parts, each with its own limits.",)
    sides = (doubles, singles, values) if pieces[1:] else (doubles, singles)
    return closing(words, label, *map(sum_of, sides), value=worked.kernel)


def is_at_sight(worked: Worked) -> bool:
    """Whether it is one integral of a short polynomial."""
    return len(worked.parts) == 1 and _is_polynomial(worked.parts[0].term, 1)


def _is_polynomial(term: Term, dimension: int) -> bool:
    region, kernel = term.region, term.kernel.flat
    axes = region.axes.values()
    if len(axes) != dimension or region.simplices or not all(isinstance(a, Interval) for a in axes):
        return False
    low = all(isinstance(e, fmpq) and abs(e) <= _MOST_TERMS for e in kernel.powers.values())
    return low and kernel.closed and _is_short(kernel.exact)


def _is_short(s: Scalar | None) -> bool:
    if s is None or len(terms_of(s)) > _MOST_TERMS or digits_of(s) > _MOST_DIGITS:
        return False
    return bool(to_sympy(s).is_polynomial())


def _pieces(terms: list[Term], outer: Symbol, inner: Symbol) -> list[tuple[Node, Node, Node]]:
    """Each piece as a double integral, as a single one, and as a number."""
    found = []
    for cell in (cell for term in terms for cell in cells(term)):
        ranges = [*_ranges(cell.region, inner)]
        if not ranges or any(r.conditions or not _is_short_range(a) for a, r in ranges):
            return []
        for axis, rest in ranges:
            along = Region({inner: axis}, given=rest.facts())
            height = integrate([Term(cell.kernel.flat, along)]).kernel
            if not height.closed or not _is_short(height.exact):
                return []
            left, span = as_kernel(height.exact), rest.axes[outer]
            double = show_over(show_over(show(_plain(cell)), inner, axis), outer, span)
            value = integrate([Term(left, rest)]).kernel
            found.append((double, show_over(show(height.exact), outer, span), compact(value)))
    return found if len(found) <= _MOST_PIECES else []


def _plain(term: Term) -> Kernel:
    """Its kernel with the constants multiplied together."""
    varying, constant = term.kernel.flat.split(term.region.variables)
    return varying * as_kernel(constant.exact)


def _ranges(region: Region, inner: Symbol) -> Iterator[tuple[Axis, Region]]:
    for axis, rest in slices(region, inner) or ():
        yield from ((axis, part) for part in fold(rest))


def _is_short_range(axis: Axis) -> bool:
    return isinstance(axis, Interval) and _is_short(axis.lower) and _is_short(axis.upper)
