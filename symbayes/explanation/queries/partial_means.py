"""The expectation of a broken line, such as a loss that is linear on each side of a threshold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.regions import Axis, Interval
from symbayes.algebra.sorting import left_to_right
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
)
from symbayes.exact import balls
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Scalar, symbols_of, variable
from symbayes.explanation.letters.formulas import figure
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.shares import Shares
from symbayes.explanation.queries.standard_form import StandardForm
from symbayes.explanation.queries.truncated_mean import size_biased
from symbayes.integration.engine import integrate
from symbayes.printing.letters import GREEK

_MOST_RANGES = 3


class _Segment(NamedTuple):
    """The quantity is level + slope·x on a range, and its integral there is `value`."""

    axis: Axis
    level: Scalar
    slope: Scalar
    value: Kernel

    def line(self, x: Scalar) -> Scalar:
        return self.level + self.slope * x


class _Working(NamedTuple):
    """The idea, and the expectation in letters and then with its numbers."""

    words: Prose
    sides: list[Node]
    claims: Sequence[Equation] = ()


def by_partial_means(
    d: LetteredDensity, answer: Answer, quantity: Sequence[Term]
) -> list[Step] | None:
    """Under a whole continuous family, with numbers for all its arguments."""
    plain = d.is_family and not (d.terms[1:] or d.variables[1:] or answer.kernel.flat.symbols)
    if not plain or not isinstance(d.support, Interval) or not (parts := _segments(d, quantity)):
        return None
    if (shares := Shares.of(d)) is None or any(shares.ends(p.axis) == (None, None) for p in parts):
        return None
    own = shares.standard
    working = _by_score(shares, own, parts) if own else _by_size_bias(shares, parts)
    if working is None:
        return None
    posed = []
    for part in parts:
        line = part.line(variable(d.x))
        shown = [Quantity(arranged(line), as_kernel(line)), Quantity(d.label, d.kernel)]
        posed.append(show_over(product_of(shown[line == 1 :]), d.x, part.axis))
    values = [sum_of([figure(part.value) for part in parts])] * (len(parts) > 1)
    sides = sum_of(posed), *working.sides, *values
    return [*shares.definitions(), d.closing(working.words, answer, *sides, claims=working.claims)]


def _segments(d: LetteredDensity, quantity: Sequence[Term]) -> list[_Segment]:
    """From left to right, where it is not 0. None unless each is a line, and one has a slope."""
    law = d.terms[0].subs(d.legend.values)
    assert law is not None
    found: dict[Axis, list[Kernel]] = {}
    for cell in (c for t in quantity for c in cells(Term(t.kernel, t.region & law.region))):
        if cell.region.conditions or cell.kernel.symbols - {d.x}:
            return []
        found.setdefault(cell.region.axes[d.x], []).append(cell.kernel)
    parts = []
    for axis in sorted(found, key=left_to_right):
        formula = total(found[axis])
        line = linear(formula.exact, d.x) if formula.symbols else (formula.exact, fmpq())
        if line is None or any(map(symbols_of, line)) or len(found) > _MOST_RANGES:
            return []
        value = integrate([Term(formula * law.kernel, law.region.along(d.x, axis))]).kernel
        parts.append(_Segment(axis, *line, value))
    return parts if any(part.slope != 0 for part in parts) else []


def _times(c: Scalar, *factors: Node) -> list[Node]:
    """A term of a sum, or none if it is 0."""
    if c == 0:
        return []
    body = product_of(factors, dotted=True)
    size = c * (side := balls.sign(c))
    term = body if size == 1 else Product((figure(as_kernel(size)), body), dotted=True)
    return [term if side > 0 else Negative(term)]


def _by_size_bias(shares: Shares, parts: Sequence[_Segment]) -> _Working | None:
    """Where x p(x) is the mean times another member of the family, as for a beta or a gamma."""
    if (biased := size_biased(shares.d)) is None:
        return None
    d, (mean, other), sides = shares.d, biased, []
    for worked in (False, True):
        centre, terms = figure(d.legend.kernel_value(mean.kernel)) if worked else mean.node, []
        for part in parts:
            ends = [shares.ends(part.axis)]
            level = _times(part.level, shares.within(ends, worked))
            own = [*level, *_times(part.slope, centre, other.within(ends, worked))]
            terms += own[:: -1 if isinstance(own[0], Negative) else 1]
        sides.append(sum_of(terms))
    words = (
        *("The mean is ", quoted(mean.kernel, mean.node), ", and ", Leaf(d.x), " times the "),
        *("density is that mean times the density of ", *other.d.name, ". So over any range, "),
        *("each term integrates to a multiple of a probability.",),
    )
    claim = d.identity(
        Product((Leaf(d.x), d.formula)),
        Product((mean.node, other.d.formula)),
        (*mean.conditions, *shares.inside(d.x)),
    )
    return _Working(words, sides, [claim])


def _by_score(shares: Shares, standard: StandardForm, parts: Sequence[_Segment]) -> _Working | None:
    """Where z f(z) has a short antiderivative in the standard score z, as for a normal."""
    if (tail := standard.moment_above()) is None:
        return None
    d, z, sides = shares.d, Leaf(standard.z), []
    normal = d.lettered.named is not None and d.lettered.named.family == "Normal"
    head = d.spare(*["phi"] * normal, "g", "h").name
    head = GREEK.get(head, head)

    def above(end: Scalar, worked: bool) -> Node:
        label = Label(head, arguments=(standard.quoted_score(end, worked),))
        return Quantity(label, tail.kernel.subs({standard.z: standard.score(end)}))

    for worked in (False, True):
        scale = figure(d.legend.value(standard.scale)) if worked else standard.written_scale
        terms = []
        for part in parts:
            lower, upper = ends = shares.ends(part.axis)
            share, height = shares.within([ends], worked), part.line(standard.location)
            if worked or not symbols_of(height):
                terms += _times(d.legend.value(height), share)
            else:
                terms.append(product_of([arranged(height), share]))
            if lower is not None and upper is not None:
                between = sum_of([above(lower, worked), Negative(above(upper, worked))])
                terms += _times(part.slope, scale, between)
            elif lower is not None:
                terms += _times(part.slope, scale, above(lower, worked))
            elif upper is not None:
                terms += _times(-part.slope, scale, above(upper, worked))
        sides.append(sum_of(terms))
    shown: Node
    shown, gloss = tail.node, [", the density itself"] * normal
    if d.lettered.named and d.lettered.named.family == "StudentT":
        (df,), f = standard.shapes, d.spare("f", "q").name
        ratio = Fraction(arranged(df + variable(standard.z) ** 2), arranged(df - 1))
        density = Quantity(Label(f, arguments=(z,)), standard.density.kernel)
        shown, gloss = Product((ratio, density), dotted=True), [f", where {f} is that density"]
    words: Prose = (
        *("A line in ", Leaf(d.x), " is its value at the centre plus a multiple of the score. "),
        *("Above any ", z, ", the score times its density integrates to "),
        *(Label(head, arguments=(z,)), " = ", quoted(tail.kernel, shown)),
        *gloss,
        ". Below, it integrates to minus that.",
    )
    return _Working(words, sides)
