"""The share of a distribution that lies in a range, through its distribution function."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Axis, Condition, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import show
from symbayes.derivation.formulas import less, number, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.parts import functions_in
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
)
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable
from symbayes.explanation.letters.formulas import TABULATED, Formula, looked_up
from symbayes.explanation.queries.density import LetteredDensity, like
from symbayes.explanation.queries.standard_form import StandardForm
from symbayes.runtime.records import record

Ends: TypeAlias = tuple[Scalar | None, Scalar | None]
"""Of a range, where None is the end of the support. A range of counts leaves its lower end out."""

_REMOTE, _REMOTE_SCORE = fmpq(1, 10**6), 5  # a tail beyond these is not written as a difference
_NAMED = {"Normal": "normal_cdf", "StudentT": "student_cdf"}  # functions of a standard score


@record
class Shares:
    """`below` is the distribution function before any cut, at the letter t or at a `standard`
    score. `above` is 1 less that."""

    d: LetteredDensity
    support: Axis
    t: Symbol
    below: Formula
    above: Formula | None = None
    standard: StandardForm | None = None

    @classmethod
    def of(cls, d: LetteredDensity) -> Shares | None:
        """None unless the distribution function is tabulated or short."""
        if d.support is None or len(d.terms) > 1:
            return None
        t, standard = d.unknown, StandardForm.of(d)
        if standard is None or d.lettered.named is None:
            below, above = (_tail(d, d.support, t, side) for side in (1, -1))
            if below is None or (d.support.discrete and below.expr is None):
                return None
            return cls(d, d.support, t, below, above)
        if name := _NAMED.get(d.lettered.named.family):
            node = Call(name, (Leaf(t), *map(arranged, standard.shapes)))
            return cls(d, d.support, t, Formula(d.kernel, node), None, standard)
        below = _tail(standard.density, d.support, t, 1)
        return cls(d, d.support, t, below, None, standard) if below else None

    def inside(self, x: Symbol) -> tuple[Condition, ...]:
        return Region({x: self.support}).facts()

    def of_score(self, score: Node) -> Node:
        """The standard form's own distribution function."""
        return put_in(self.below.node, {self.t: score})

    def definitions(self) -> Iterator[Step]:
        """The steps that give the distribution function. Every query says them alike."""
        d, standard, t = self.d, self.standard, self.t
        body = d.formula if d.family else Quantity(d.label, d.kernel)
        posed = show_over(body, d.x, like(self.support, self.support.lower, variable(t)))
        posed = posed if d.family else Fraction(posed, show_over(body, d.x, self.support))
        identity = d.identity(
            posed, self.at(variable(t)), (*self.inside(t), *self.below.conditions)
        )
        if standard:
            z = Leaf(standard.z)
            function = Claimed(self.of_score(z), Equation((Leaf(IT), standard.mass_below())))
            words: Prose = (
                *(
                    "Standardise: ",
                    "before the cut, " * bool(d.lettered.cut),
                    "the score ",
                    z,
                    " = ",
                ),
                *(standard.quoted_score(variable(d.x)), " follows ", *standard.density.name),
                *(", whose distribution function is ", function, "."),
            )
            yield Step(tuple(filter(None, words)), detail="brief", claims=(identity,))
            return
        yield from () if d.family else d.definitions()
        whose = (" of ", *d.name) if d.family else ()
        if tabulated := functions_in(self.below.node) & TABULATED.keys():
            words = (
                *("The distribution function", *whose, " is the probability that ", Leaf(d.x)),
                *(" is at most a given value ", Leaf(t), ". It is written with "),
                f"{TABULATED[min(tabulated)]}.",
            )
        else:
            verb = "Add up" if self.support.discrete else "Integrate"
            words = (
                f"{verb} as far as any value ",
                Leaf(t),
                ", for the distribution function",
                *whose,
                ".",
            )
        yield Step(words, (identity,), detail="brief")

    def ends(self, axis: Axis) -> Ends:
        """The ends of a range, with None for those that are the support's own."""
        value = self.d.value
        lower = None if value(axis.lower) == value(self.support.lower) else axis.lower
        upper = None if value(axis.upper) == value(self.support.upper) else axis.upper
        return (lower - 1 if axis.discrete and lower is not None else lower), upper

    def at(self, point: Scalar, worked: bool = False, upper: bool = False) -> Node:
        """The share below a point, or above it; in letters, or with its arguments `worked` out."""
        own = self.above if upper and self._from_above(point) else None
        tail, legend = own or self.below, self.d.legend
        if self.standard and upper and self._from_above(point):
            return self._mirrored(self.standard, point, worked)
        if self.standard:
            node = self.of_score(self.standard.written_score(point, worked))
        elif tail.expr is None:
            there = tail.kernel.subs({self.t: point})
            (function,) = (legend.kernel_value(there) if worked else there).powers
            assert isinstance(function, Function)
            node = looked_up(function, self.d.facts)
        else:
            short = Formula.of(tail.kernel.subs({self.t: point}), tail.conditions)
            node = short.node if short else put_in(tail.node, {self.t: show(point)})
        node = legend.with_numbers(node) if worked else node
        return less(number(1), node) if upper and own is None else node

    def _from_above(self, point: Scalar) -> bool:
        """Whether the upper tail is the shorter, or so small that a difference would hide it."""
        legend = self.d.legend
        if self.standard:
            score = legend.value(self.standard.score(point))
            far = not symbols_of(score) and balls.sign(score - _REMOTE_SCORE) > 0
            return far and self.standard.is_symmetric
        if self.above is None or length(self.above.node) < length(self.below.node):
            return self.above is not None
        tail = legend.kernel_value(self.above.kernel.subs({self.t: point}))
        return not tail.symbols and is_remote(tail)

    def _mirrored(self, standard: StandardForm, point: Scalar, worked: bool) -> Node:
        node = self.of_score(Negative(standard.written_score(point, worked)))
        return self.d.legend.with_numbers(node) if worked else node

    def within(self, ranges: Sequence[Ends], worked: bool = False) -> Node:
        return sum_of([self._between(*ends, worked) for ends in ranges])

    def _between(self, lower: Scalar | None, upper: Scalar | None, worked: bool) -> Node:
        if lower is None:
            return number(1) if upper is None else self.at(upper, worked)
        if upper is None:
            return self.at(lower, worked, upper=True)
        if self._from_above(lower):
            return less(self.at(lower, worked, upper=True), self.at(upper, worked, upper=True))
        return less(self.at(upper, worked), self.at(lower, worked))

    def stages(self, ranges: Sequence[Ends]) -> list[Node]:
        """The share of some ranges in letters, and then as the numbers are put in."""
        letters = self.within(ranges)
        between = [self.standard.with_numbers(letters)] if self.standard else []
        return [letters, *between, self.within(ranges, worked=True)]


def is_remote(share: Kernel) -> bool:
    return compare(share, _REMOTE) < 0


def _tail(d: LetteredDensity, support: Axis, t: Symbol, side: int) -> Formula | None:
    """The share up to t (side 1), or beyond it (side −1)."""
    (term,), gap = d.terms, (variable(t) - variable(d.x)) * side
    known = Region(given=Region({t: support}).facts())
    part = term.region.where([Condition(gap, ">=" if side > 0 else ">")]) & known
    return d.solved([Term(term.kernel, part)], () if d.family else d.terms)
