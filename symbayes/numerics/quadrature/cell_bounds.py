"""Bounds on a cell of the mesh of f, for the integral of f times another function."""

from collections.abc import Sequence
from itertools import product

from flint import acb, arb, fmpq

from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.numerics.quadrature import nodes
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.gauss_legendre import Cell
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, ProductNode
from symbayes.numerics.quadrature.tail_bounds import Span, tail_bound

_MOST_CUTS = 4  # of a cell on which a bound fails


def beside(h: ProductNode, cell: Cell, mass: arb) -> arb:
    """A bound for ∫ |f h| over a cell on which ∫ |f| is at most `mass`, or NaN."""
    root = cell.integrand.root
    if not root or is_power_series(h, root):
        if len(cell.halves) < len(cell.spans):
            return cell.tail_bound(h)
        if (most := _greatest(h, cell.spans, root)).is_finite():
            return mass * most
    found, whole = arb(), nodes.times((in_time(cell.integrand), h))
    for spans in product(*(_times(span, root) for span in cell.spans)):
        bounded = all(b is not None for _, b in spans)
        found += mass * _greatest(h, spans, 0) if bounded else tail_bound(whole, spans)
    return found


def _times(span: Span, root: int) -> list[Span]:
    """Spans in t that cover one in u. A tail starts at a whole number."""
    a, b = span
    if not root or b is None:
        return [span]
    start = (b.log() * -root).lower().max(0)
    if a.is_zero():
        return [(start, start.floor() + 1), (start.floor() + 1, None)]
    return [(start, (a.log() * -root).upper())]


def _greatest(h: ProductNode, spans: Sequence[Span], root: int, cuts: int = _MOST_CUTS) -> arb:
    """A bound for |h| on a bounded cell, or NaN."""
    ends = [(a, b) for a, b in spans if b is not None]
    centre = [((a + b) / 2).mid() for a, b in ends]
    reach = [(b - c).max(c - a).upper() for (a, b), c in zip(ends, centre, strict=True)]
    most = (
        ComplexBox(centre, [acb(PLUS_MINUS_ONE * r) for r in reach], root)
        .log_bound(h)
        .exp()
        .upper()
    )
    if most.is_finite() or not cuts:
        return most
    most = arb()
    for part in product(*(((a, c), (c, b)) for (a, b), c in zip(ends, centre, strict=True))):
        if not (most := most.max(_greatest(h, part, root, cuts - 1))).is_finite():
            break
    return most


def is_power_series(p: ProductNode, root: int) -> bool:
    """Whether it can be written in u, where s = u^root, with no fractional power or logarithm."""
    products = list(nodes.walk(p))
    whole = all(fmpq(rate * root).q == 1 for q in products for rate in q.rates)
    return whole and not any(
        isinstance(b, nodes.LogCoordinate) for q in products for b, _ in q.powers
    )


def in_time(weight: HalfRangeIntegrand) -> ProductNode:
    """The integrand in t: |du/dt| = u/root."""
    if not weight.root:
        return weight.f
    rate, dimension = nodes.plain(fmpq(1, weight.root)), len(weight.halves)
    change = ProductNode(fmpq(1, weight.root**dimension), (rate, rate if dimension == 2 else 0))
    return nodes.times((weight.f, change))
