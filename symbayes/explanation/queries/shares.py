"""The share of a family that lies in a range, through its distribution function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import Axis, Condition, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.arranging import abbreviated, arranged, length, show_arranged
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import number, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Negative,
    Node,
    Step,
    Sum,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import real_power
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import HALF, Scalar, Symbol, symbols_of, unused_symbols, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.lesson import Lettered
from symbayes.explanation.queries.density import Formula, LetteredDensity, figure, parts_of
from symbayes.integration.engine import integrate
from symbayes.integration.rule import Named
from symbayes.integration.univariate import Piece
from symbayes.numerics.curves import centre as centre_of
from symbayes.runtime.records import record

Ends: TypeAlias = tuple[Scalar | None, Scalar | None]
"""Of a range, where None is the end of the support. A range of counts leaves its lower end out."""

# The functions that tables and software give. A standard form's takes its other arguments too.
_STANDARD = {"Normal": "normal_cdf", "StudentT": "student_cdf"}
_TABULATED = {
    "beta_cdf": "I is the regularised incomplete beta function",
    "lowergamma": "γ is the lower incomplete gamma function",
    "uppergamma": "Γ with two arguments is the upper incomplete gamma function",
}
_INCOMPLETE = {"gamma_cdf": "lowergamma", "gamma_tail": "uppergamma"}


@record
class StandardForm:
    """x = location + scale × z, where the `density` of z is free of both."""

    location: Scalar
    scale: Scalar
    scale_shown: Node
    density: LetteredDensity

    @property
    def z(self) -> Symbol:
        return self.density.x

    @classmethod
    def of(cls, d: LetteredDensity) -> StandardForm | None:
        assert d.lettered.named is not None
        family, arguments = d.lettered.named
        centre = next((name for name in ("mean", "location") if name in arguments), None)
        spread = next((name for name in ("sd", "variance", "scale") if name in arguments), None)
        if centre is None or spread is None or d.support is None or d.support.discrete:
            return None
        if (d.support.lower, d.support.upper) != (None, None):
            return None
        location, scale = arguments[centre], arguments[spread]
        assert not isinstance(location, str | tuple) and not isinstance(scale, str | tuple)
        shown = arranged(scale)
        if spread == "variance":
            scale, shown = real_power(scale, HALF), Call("sqrt", (shown,))
        z, unit = d.spare("z", "u"), "sd" if spread == "variance" else spread
        others = {name: value for name, value in arguments.items() if name != spread}
        named = Named(family, others | {centre: fmpq(0), unit: fmpq(1)})
        if not _is_location_and_scale(named, centre, unit):
            return None
        legend = d.legend.copy()
        legend.reserve(z.name)
        (term, *_) = Catalogued.of(named).terms_for((z,))
        return cls(location, scale, shown, LetteredDensity(Lettered((z,), term, legend, named)))

    @property
    def is_symmetric(self) -> bool:
        return centre_of([Piece(None, None, (self.density.kernel,))], self.z) == 0

    def score(self, point: Scalar) -> Scalar:
        return (point - self.location) / self.scale

    def written_score(self, point: Scalar) -> Node:
        """(point − location)/scale."""
        centre = arranged(self.location)
        gap = Negative(centre) if point == 0 else Sum((show(point), Negative(centre)))
        gap = show(point) if self.location == 0 else gap
        return gap if self.scale == 1 else Fraction(gap, self.scale_shown)

    def scores(self, d: LetteredDensity) -> list[Callable[[Scalar], Node]]:
        """How a point's score is written in letters, and once it is worked out."""
        return [
            lambda point: quoted(self.score(point), self.written_score(point)),
            lambda point: figure(d.legend.kernel_value(as_kernel(self.score(point)))),
        ]

    def frame(self, d: LetteredDensity, numbers: bool) -> tuple[Node, Node]:
        """The location and the scale."""
        if numbers:
            return figure(d.legend.value(self.location)), figure(d.legend.value(self.scale))
        return arranged(self.location), self.scale_shown

    def mass_below(self) -> Node:
        """∫ f(u) du up to z."""
        u = self.density.spare("u", "v")
        body = show(self.density.kernel.subs({self.z: variable(u)}))
        return show_over(body, u, Interval(None, variable(self.z)))

    def first_moment(self) -> Formula | None:
        """∫ u f(u) du from z up."""
        standard = self.density
        u = standard.spare("u", "v")
        above = [Condition(variable(u) - variable(self.z))]
        terms = (term.renamed({self.z: u}) * variable(u) for term in standard.terms)
        return standard.solved([Term(t.kernel, t.region.where(above)) for t in terms])


def _is_location_and_scale(standard: Named, centre: str, unit: str) -> bool:
    """Whether p(m + sz) is proportional to the standard density at z."""
    held = {
        x.name
        for v in standard.arguments.values()
        if not isinstance(v, str | tuple)
        for x in symbols_of(v)
    }
    z, m, s = unused_symbols(["z", "m", "s"], held)
    moved = Named(standard.family, standard.arguments | {centre: variable(m), unit: variable(s)})
    general, plain = (Catalogued.of(named).terms_for((z,)) for named in (moved, standard))
    if len(general) != 1 or len(plain) != 1:
        return False
    ratio = general[0].kernel.subs({z: variable(m) + variable(s) * variable(z)}) / plain[0].kernel
    return z not in ratio.symbols


@record
class Shares:
    """`below` is the distribution function at the letter t, and `above` is 1 less that, where that
    is shorter. A tabulated function has `arguments`, which are worked out first."""

    d: LetteredDensity
    t: Symbol
    below: Node
    above: Node | None = None
    standard: StandardForm | None = None
    arguments: tuple[Scalar, ...] = ()

    @classmethod
    def of(cls, d: LetteredDensity) -> Shares | None:
        """None unless it is a family whose distribution function is tabulated or short."""
        if d.lettered.named is None or d.support is None or len(d.terms) > 1:
            return None
        if standard := StandardForm.of(d):
            named = standard.density.lettered.named
            assert named is not None
            if name := _STANDARD.get(named.family):
                shapes = (v for v in named.arguments.values() if not isinstance(v, str | tuple))
                rest = map(arranged, [*shapes][:-2])
                return cls(d, standard.z, Call(name, (Leaf(standard.z), *rest)), None, standard)
            found = cls._by_engine(standard.density, standard.density.spare("t", "u"))
            plain = found and put_in(found.below, {found.t: Leaf(standard.z)})
            return plain and cls(d, standard.z, plain, None, standard)
        return cls._by_engine(d, d.spare("t", "c", "u"))

    @classmethod
    def _by_engine(cls, d: LetteredDensity, t: Symbol) -> Shares | None:
        assert d.support is not None
        (term,), gap = d.terms, variable(t) - variable(d.x)
        known = Region(given=Region({t: d.support}).facts())
        try:
            tails = [
                integrate([Term(term.kernel, term.region.where([side]) & known)])
                for side in (Condition(gap), Condition(-gap, ">"))
            ]
        except SymbayesError:
            return None
        if function := _tabulated(tails[0].value.flat):
            found = cls(d, t, _called(function), arguments=function.arguments)
            return None if d.support.discrete else found
        below, above = (d.formula(tail.value, tail.conditions) for tail in tails)
        if below is None:
            return None
        shorter = above and length(above.node) < length(below.node)
        return cls(d, t, below.node, above.node if above and shorter else None)

    def inside(self, x: Symbol) -> tuple[Condition, ...]:
        assert self.d.support is not None
        return Region({x: self.d.support}).facts()

    def definitions(self) -> Iterator[Step]:
        """The step that gives the distribution function. Every query says it alike."""
        d, standard, support = self.d, self.standard, self.d.support
        assert support is not None
        t = d.spare("t", "c", "u")
        reach = replace(support, upper=variable(t))
        posed = show_over(show_arranged(d.kernel), d.x, reach)
        identity = d.identity(posed, self.at(variable(t)), self.inside(t))
        called = {part.name for part in parts_of(self.below) if isinstance(part, Call)}
        whole = "before the cut, " * bool(d.lettered.cut)
        if standard is None:
            meanings = "".join(
                f" Here {_TABULATED[f]}." for f in sorted(called & _TABULATED.keys())
            )
            words = (
                "The distribution function of ",
                *d.name,
                " at any ",
                Leaf(t),
                " is as follows.",
            )
            yield Step((*words, meanings), (identity,), detail="brief")
            return
        score = variable(d.x)
        shown = quoted(standard.score(score), standard.written_score(score))
        function = Claimed(self.below, Equation((Leaf(IT), standard.mass_below())))
        words = (
            *(f"Standardise: {whole}the score ", Leaf(standard.z), " = ", shown, " follows "),
            *(*standard.density.name, ", whose distribution function is ", function, "."),
        )
        yield Step(words, detail="brief", claims=(identity,))

    def ends(self, axis: Axis) -> Ends:
        """The ends of a range, with None for those that are the support's own."""
        support, value = self.d.support, self.d.value
        assert support is not None
        lower = None if value(axis.lower) == value(support.lower) else axis.lower
        upper = None if value(axis.upper) == value(support.upper) else axis.upper
        return (lower - 1 if axis.discrete and lower is not None else lower), upper

    def at(self, point: Scalar, worked: bool = False, upper: bool = False) -> Node:
        """The share below a point, or above it; in letters, or with its arguments `worked` out."""
        node = (self.above if upper else None) or self.below
        legend, standard = self.d.legend, self.standard
        if standard and worked:
            node = legend.with_numbers(put_in(node, {self.t: standard.scores(self.d)[1](point)}))
        elif standard:
            node = put_in(node, {self.t: standard.written_score(point)})
        elif self.arguments:
            values = {self.t: legend.value(point), **legend.values} if worked else {self.t: point}
            there = {arranged(s): arranged(substitute(s, values)) for s in self.arguments}
            node = abbreviated(node, there)
        else:
            node = put_in(node, {self.t: show(point)})
            node = legend.with_numbers(node) if worked else node
        return _less(number(1), node) if upper and not self.above else node

    def within(self, ranges: Sequence[Ends], worked: bool = False) -> Node:
        return sum_of([self._between(*ends, worked) for ends in ranges])

    def _between(self, lower: Scalar | None, upper: Scalar | None, worked: bool) -> Node:
        if lower is None:
            return number(1) if upper is None else self.at(upper, worked)
        if upper is None:
            return self.at(lower, worked, upper=True)
        if self.above:
            return _less(*(self.at(end, worked, upper=True) for end in (lower, upper)))
        return _less(self.at(upper, worked), self.at(lower, worked))

    def stages(self, ranges: Sequence[Ends]) -> list[Node]:
        """The share of some ranges in letters, and then as the numbers are put in."""
        letters = self.within(ranges)
        between = [self.d.legend.with_numbers(letters)] * (self.standard is not None)
        return [letters, *between, self.within(ranges, worked=True)]


def _less(first: Node, second: Node) -> Node:
    return Sum((first, Negative(second)))


def _tabulated(value: Kernel) -> Function | None:
    """The function of the tables that a value is, if it is no more than that."""
    base = next(iter(value.powers), None)
    known = isinstance(base, Function) and base.name in (*_TABULATED, *_INCOMPLETE)
    return base if isinstance(base, Function) and known and value == as_kernel(base) else None


def _called(function: Function) -> Node:
    """The regularised gamma function P is written out, or it would be read as a probability."""
    arguments = tuple(map(arranged, function.arguments))
    if function.name in _INCOMPLETE:
        return Fraction(Call(_INCOMPLETE[function.name], arguments), Call("gamma", arguments[:1]))
    return Call(function.name, arguments)
