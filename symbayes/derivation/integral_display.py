"""Sums and integrals written out, with conditions as limits where possible."""

from collections.abc import Sequence

from flint import fmpq

from symbayes.algebra import factors
from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import (
    Axis,
    Condition,
    Integers,
    Interval,
    Points,
    Region,
    whole_number,
)
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import MOST_PARTS, quoted, show, show_end
from symbayes.derivation.formulas import elided, scaled, show_scalar, sum_of
from symbayes.derivation.tree import Integral, Label, Leaf, Node, Over, Quantity, Summation
from symbayes.exact import polynomials, scalars
from symbayes.exact.scalars import Scalar, Symbol

_MOST_SIGNS = 4  # integral signs in a row


def show_over(body: Node, x: Symbol, axis: Axis) -> Node:
    """The integral or sum of `body` as x runs over an axis; points carry their weights."""
    if isinstance(axis, Points):
        return sum_of(elided(range(len(axis.values)), lambda i: _at_point(body, x, axis, i)))
    sign = Summation if isinstance(axis, Integers) else Integral
    return sign(body, x, show_end(axis.lower, -1), show_end(axis.upper, 1))


def _at_point(body: Node, x: Symbol, axis: Points, i: int) -> Node:
    value = put_in(body, {x: show_scalar(axis.values[i])})
    return scaled(fmpq(1), [show_scalar(axis.weights[i]), value])


def show_integral(terms: Sequence[Term], value: Kernel = ONE) -> Node:
    """A sum of integrals as posed. One too large to write out is a `Quantity`, whose meaning is
    the `Integral` factor of the terms and `value`."""
    node = sum_of(elided(terms, _posed if len(terms) <= MOST_PARTS else _quoted_term, MOST_PARTS))
    # Written as nested integrals, an event on shares hides the form that lets it be estimated.
    cut_simplex = any(term.region.simplices and term.region.conditions for term in terms)
    if len(terms) <= MOST_PARTS and all(_writable(t.region) for t in terms) and not cut_simplex:
        return node
    return Quantity(node, power(factors.SolvedIntegral(tuple(terms), value), 1))


def posed_as(terms: Sequence[Term]) -> Node:
    """The same for a claim, which is never printed."""
    return Quantity(Label("the integral"), power(factors.SolvedIntegral(tuple(terms), ONE), 1))


def throughout(region: Region) -> tuple[Condition, ...]:
    """Where a formula on a region must hold: two for a count may differ between its values."""
    counts = (x for x, axis in region.axes.items() if isinstance(axis, Integers))
    return (*region.facts(), *(whole_number(scalars.variable(x)) for x in counts))


def _quoted_term(term: Term) -> Node:
    return quoted(power(factors.SolvedIntegral((term,), ONE), 1), _posed(term))


def _writable(region: Region) -> bool:
    sizes = [len(axis.values) for axis in region.axes.values() if isinstance(axis, Points)]
    signs = len(region.axes) - len(sizes) - len(region.simplices)
    return signs <= _MOST_SIGNS and sum(n - 1 for n in sizes) < _MOST_SIGNS


def _posed(term: Term) -> Node:
    body, region = show(term.kernel), term.region
    if _writable(region):
        return _nested(body, region)
    listed = {x: axis for x, axis in region.axes.items() if isinstance(axis, Points)}
    weights = [
        quoted(axis.weights[0])
        if all(weight == axis.weights[0] for weight in axis.weights)
        else Label("p", arguments=(Leaf(x),))
        for x, axis in listed.items()
        if any(weight != 1 for weight in axis.weights)
    ]
    inner = term.kernel * factors.indicator(region.conditions)
    body = _where(body, region.conditions)
    body = scaled(fmpq(1), [*weights, quoted(inner, body) if inner != ONE else body])
    dependent = {shares[-1] for shares in region.simplices}
    summed = tuple(x for x, axis in region.axes.items() if not isinstance(axis, Interval))
    smooth = tuple(x for x in region.axes if x not in summed and x not in dependent)
    body = Over(body, smooth) if smooth else body
    return Over(body, summed, discrete=True) if summed else body


def _where(body: Node, conditions: Sequence[Condition]) -> Node:
    if not conditions:
        return body
    return scaled(fmpq(1), [body, show(factors.indicator(tuple(conditions)))])


def _nested(body: Node, region: Region) -> Node:
    """Points outermost, then a sign for each axis, with conditions as limits where possible."""
    for x, axis in region.axes.items():
        if isinstance(axis, Points):
            cases = (Term(ONE, region).subs({x: value}) for value in axis.values)
            return sum_of(
                [
                    _nested(_at_point(body, x, axis, i), case.region)
                    for i, case in enumerate(cases)
                    if case is not None
                ]
            )
    axes, conditions = dict(region.axes), list(region.conditions)
    if not conditions:  # sums go outside, as the integrals may then separate
        axes = dict(sorted(axes.items(), key=lambda item: not item[1].discrete))
    for *shares, last in region.simplices:
        left: Scalar = fmpq(1)
        for share in shares:
            axes.pop(share)
            axes[share] = Interval(fmpq(0), left)
            left = left - scalars.variable(share)
        del axes[last]
        body = put_in(body, {last: show_scalar(left)})
        conditions = [condition.subs({last: left}) for condition in conditions]
    outer = region
    for x, axis in reversed(axes.items()):
        outer = outer.without(frozenset({x}))
        for condition in [c for c in conditions if x in c.symbols]:
            later = [y for y in condition.symbols if y in axes and y != x and y not in outer.axes]
            if not later and (cut := _cut(axis, x, condition, outer)) is not None:
                axes[x] = axis = cut
                conditions.remove(condition)
    body = _where(body, conditions)
    for x, axis in reversed(axes.items()):
        body = show_over(body, x, axis)
    return body


def _cut(axis: Axis, x: Symbol, condition: Condition, outer: Region) -> Axis | None:
    """The axis cut by a condition, if that gives one new end that is known to lie inside."""
    line = polynomials.linear(condition.scalar, x)
    if isinstance(axis, Points) or condition.relation == "==" or line is None:
        return None
    intercept, slope = line
    if not isinstance(slope, fmpq) or not slope:
        return None
    end = -intercept / slope
    whole = condition.relation == ">=" and all(c.q == 1 for c in scalars.terms_of(end).values())
    if axis.discrete and not (whole and scalars.symbols_of(end).isdisjoint(outer.axes)):
        return None
    gaps = [side * (end - e) for side, e in ((1, axis.lower), (-1, axis.upper)) if e is not None]
    if any(sign_on(gap, outer) not in (0, 1) for gap in gaps):
        return None
    return type(axis)(end, axis.upper) if slope > 0 else type(axis)(axis.lower, end)
