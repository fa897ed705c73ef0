"""Terms given an event, given the values of some keys, or given variables that stay as letters.

To condition on a continuous key, it takes the place of one variable, with the Jacobian of that
change, and then gets its value. So the answer depends on the key, and not only on the curve.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells, independent_groups
from symbayes.algebra.cuts import fold
from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product
from symbayes.algebra.regions import Condition, Interval, Points, Region, whole_number
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, bound_in
from symbayes.data.events import written_event
from symbayes.data.reading import shown
from symbayes.errors import DivergenceError, DivisionError, InputError, UnsolvedError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.integration.engine import Worked, integrate, listing
from symbayes.integration.events import within
from symbayes.integration.inversion import from_the_right, inverted
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_FEW_TERMS = 8


@record
class Given:
    """What is known. The `values` are those of keys, and the `event` has probability."""

    letters: tuple[Symbol, ...] = ()
    values: tuple[tuple[Expr, Expr], ...] = ()
    event: Boolean = sympy.true
    singular: bool = False
    """Whether it is more than an event with probability."""

    @property
    def equations(self) -> list[Boolean]:
        return [sympy.Eq(key, value, evaluate=False) for key, value in self.values]

    @property
    def parts(self) -> tuple[Expr, ...]:
        """As they stand behind the bar of a label."""
        return (*self.letters, *self.equations, *[self.event] * (self.event is not sympy.true))

    @property
    def fixed(self) -> dict[Symbol, Scalar]:
        """The values of those keys that are variables."""
        return {key: from_sympy(value) for key, value in self.values if key.is_Symbol}


class Solved(NamedTuple):
    """Where `key` has its value, u is the `image`, with this Jacobian."""

    key: Expr
    u: Symbol
    image: Scalar
    jacobian: Scalar


class _Slice(NamedTuple):
    """A term, with a formula for each variable that it has lost."""

    term: Term
    images: Mapping[Symbol, Scalar]
    solved: tuple[Solved, ...] = ()

    def where(self, term: Term, values: Mapping[Symbol, Scalar], *solved: Solved) -> _Slice:
        images = {x: cancel(substitute(s, values)) for x, s in self.images.items()}
        return _Slice(term, {**images, **values}, self.solved + solved)


@record
class Conditioned:
    """Terms that are proportional to the conditional distribution of some variables."""

    given: Given
    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    solved: tuple[Solved, ...]
    shares: tuple[tuple[Symbol, Scalar], ...]
    """Each that is written as 1 less the others."""
    ranges: Region
    """Where the letters lie."""

    @cached_property
    def total(self) -> Worked:
        known = " and ".join(map(written_event, self.given.parts))
        try:
            total = integrate(self.terms)
        except DivergenceError as error:
            raise DivergenceError(
                f"Given {known}, the density of {listing(self.variables)} cannot be normalised: "
                f"{error}. Use a proper prior, or condition on a range of values."
            ) from None
        if total.value.coefficient and (total.value.flat.symbols or sign(total.kernel)):
            return total
        raise _impossible(self.given)

    @cached_property
    def normalised(self) -> tuple[Term, ...]:
        total = self.total.kernel
        if self.given.letters and len(self.total.parts) == 1 and total.flat.symbols:
            total = total.flat  # so that a long sum of squares cancels in each moment
        scale = Term(total**-1, Region(given=self.total.conditions))
        if not self.by_cases:
            return tuple(part.term * scale for part in self.total.parts)
        found = []
        for part in self.total.parts:
            varying = part.term.kernel.split(part.term.region.variables)[0]
            own = product(stage.value for stage in part.stages)
            found.append(Term(varying / own, part.term.region & scale.region))
        return tuple(found)

    @cached_property
    def by_cases(self) -> bool:
        """Whether the letters pick one part, as a change point does, which has its own total."""
        regions = (part.term.region for part in self.total.parts)
        cases = [[c for c in r.conditions if c.symbols.isdisjoint(r.axes)] for r in regions]
        if not self.ranges.axes or len(cases) < 2 or not all(cases):
            return False
        return not any(fold(self.ranges.where(a + b)) for a, b in combinations(cases, 2))


def _impossible(given: Given) -> InputError:
    known = " and ".join(map(written_event, given.parts))
    if not given.singular:
        return InputError(
            f"The condition {known} has probability zero, so nothing follows from it. Condition "
            "on an event that can happen."
        )
    return InputError(
        f"The density is 0 where {known}, so nothing follows from it. Condition on a value that "
        "can occur, inside the support."
    )


def conditioned(
    variables: Sequence[Symbol], terms: Sequence[Term], given: Given, about: frozenset[Symbol]
) -> Conditioned:
    """The rest of the variables, or as many as it takes to answer a question `about` some."""
    for x in given.letters:
        if len({term.region.axes[x].discrete for term in terms}) > 1:
            raise InputError(
                f"{x} has both point masses and a density, so no one formula holds for all its "
                f"values. Give it a value, as in given={{{x}: 0}}."
            )
    event = _at_values(given)
    terms = terms if event is sympy.true else within(terms, event)
    found = [_off_simplices(term, given, about) for term in terms]
    shares = tuple(found[0].images.items()) if found else ()
    try:
        for key, value in given.values:
            found = _at_key(found, key, from_sympy(value), about, given.letters)
    except DivisionError:
        raise InputError(
            f"The density has no finite value where {written_event(sympy.And(*given.equations))}. "
            "Condition on a value inside the support, or on a range."
        ) from None
    if not (found := [s for s in found if s.term.kernel.flat.coefficient]):
        raise _impossible(given)
    gone = {*given.letters, *(x for x in given.fixed if x not in about)}
    if about:
        gone |= set(found[0].images).intersection(*(s.images for s in found)) - about
    rest = [x for x in variables if x not in gone]
    if not rest:
        raise InputError(
            "Every variable is given, so none is left to have a distribution. Leave one out."
        )
    whole = _collected([_with_images(s, rest) for s in found])
    ranges = [Region({x: t.region.axes[x] for x in given.letters}) for t in whole]
    alone = len(whole) == 1
    terms = [_in_letters(term, given.letters, alone) for term in whole]
    if given.singular:
        terms = [_bare(terms[0], about)] if alone else _without_shared(terms)
    rest = [x for x in rest if x in terms[0].region.axes]
    solved = tuple(dict.fromkeys(each for s in found for each in s.solved))
    shared = ranges[0] if all(own == ranges[0] for own in ranges) else Region()
    return Conditioned(given, tuple(rest), tuple(terms), solved, shares, shared)


def _at_values(given: Given) -> Boolean:
    """The event with the numbers put in, as the ends of a range forget whether they are open."""
    numbers = {key: value for key, value in given.values if value.is_Rational}
    try:
        return given.event.xreplace(numbers) if given.singular else given.event
    except TypeError:  # a side is not real there
        raise _impossible(given) from None


def _collected(terms: Sequence[Term]) -> list[Term]:
    """Like terms as one, as those of the two halves of a circle are."""
    found: list[Term] = []
    for term in terms if len(terms) <= _FEW_TERMS else ():
        found += [term] * (term not in found)
    return [term * terms.count(term) for term in found] or list(terms)


def _with_images(s: _Slice, variables: Sequence[Symbol]) -> Term:
    region = s.term.region
    for x in (x for x in variables if x in s.images):
        region = region.along(x, Points((s.images[x],), (fmpq(1),)))
    return Term(s.term.kernel, region)


def _off_simplices(term: Term, given: Given, about: frozenset[Symbol]) -> _Slice:
    """Where a share is given, another is written as 1 less the rest."""
    held = NO_SYMBOLS.union(given.letters, *(key.free_symbols for key, _ in given.values))
    found = _Slice(term, {})
    for shares in (s for s in term.region.simplices if not held.isdisjoint(s)):
        region = found.term.region
        region = replace(region, simplices=tuple(s for s in region.simplices if s != shares))
        free = [x for x in reversed(shares) if x not in given.letters]
        last = min(free, key=lambda x: (x in given.fixed, x in about, x in held), default=None)
        image = 1 - add(variable(x) for x in shares if x != last)
        values = {} if last is None else {last: image}
        inside = Condition(image, "==" if last is None else ">")
        moved = Term(found.term.kernel, region.where([inside])).subs(values)
        assert moved is not None
        found = found.where(moved, values)
    return found


def _at_key(
    found: Sequence[_Slice],
    key: Expr,
    value: Scalar,
    about: frozenset[Symbol],
    letters: Sequence[Symbol],
) -> list[_Slice]:
    done: list[_Slice] = []
    smooth: list[tuple[_Slice, Symbol, Symbol, Scalar]] = []
    w = sympy.Dummy("w", real=True)
    for s, formula in (pair for whole in found for pair in _by_branch(whole, key)):
        region, own = s.term.region, cancel(substitute(formula, s.images))
        while formulas := _formulas(own, region):
            own = substitute(own, formulas)
        if not any(isinstance(region.axes.get(x), Interval) for x in symbols_of(own)):
            if key in region.axes:
                done += (s.where(term, {key: value}) for term in at_value(s.term, key, value))
            elif term := Term(s.term.kernel, region.where([Condition(own - value, "==")])).subs({}):
                done.append(s.where(term, {}))
        elif key in region.axes and isinstance(region.axes[key], Interval):
            smooth += ((s._replace(term=t), key, key, own) for t in _folded(s.term, key))
        else:
            for cell in cells(s.term):
                if (inverse := inverted(w, own, cell, about, letters)) is None:
                    raise UnsolvedError(
                        f"{shown(key)} cannot be solved for one of its variables, which "
                        "conditioning on its value needs. Condition on a range of it instead."
                    )
                u, branches = inverse
                smooth += ((s._replace(term=b.term), w, u, b.image) for b in branches)
    starts = {s.term.region.axes[x].lower for s, x, _, _ in smooth}
    if not symbols_of(value):
        terms = _at_jumps([s.term for s, *_ in smooth], w, value)
        smooth = [
            (s._replace(term=t), x, u, image)
            for (s, x, u, image), t in zip(smooth, terms, strict=True)
        ]
    for s, x, u, image in smooth:
        if s.term.region.axes[x].upper in starts:  # as in a density, the right piece counts
            end = s.term.region.axes[x].upper
            short = [] if end is None else [Condition(end - variable(x), ">")]
            s = s._replace(term=Term(s.term.kernel, s.term.region.where(short)))
        for term in at_value(s.term, x, value):
            there, slope = (
                cancel(substitute(e, {x: value})) for e in (image, derivative(image, x))
            )
            side = sign_on(slope, term.region)
            size = slope * side if side else apply(sympy.Abs, slope)
            solved = [] if u == key else [Solved(key, u, there, size)]
            values = {u: there} | ({key: value} if key.is_Symbol else {})
            if rest := term.subs(values):  # which drops a key that is a function of the others
                done.append(s.where(rest, values, *solved))
    return done


def _at_jumps(terms: Sequence[Term], w: Symbol, value: Scalar) -> list[Term]:
    """For the limit from the right in w; or from the left where nothing lies to the right, as at
    the top of a bounded sum."""
    sided = [from_the_right(t, w) if w in t.region.axes else t for t in terms]
    if sided == [*terms] or any(w not in t.region.axes for t in sided):
        return sided
    if any([*cells(t)] for term in sided for t in at_value(term, w, value)):
        return sided
    return [from_the_right(term, w, direction=-1) for term in terms]


def _by_branch(s: _Slice, key: Expr) -> Iterator[tuple[_Slice, Scalar]]:
    """A key such as max(x, y) has one formula on each of some regions."""
    formula = from_sympy(key)
    while formulas := _formulas(formula, s.term.region):
        formula = substitute(formula, formulas)
    if not to_sympy(formula).has(sympy.Max, sympy.Min, sympy.Piecewise):
        yield s, from_sympy(key)
        return
    for branch in terms_of_expression(to_sympy(formula)):
        if inside := Term(ONE, branch.region).subs(s.images):
            yield s._replace(term=s.term * inside), branch.kernel.exact


def _formulas(s: Scalar, region: Region) -> dict[Symbol, Scalar]:
    """Of the variables in a scalar that are functions of others."""
    axes = ((x, region.axes.get(x)) for x in symbols_of(s))
    lone = ((x, a.values[0]) for x, a in axes if isinstance(a, Points) and len(a.values) == 1)
    return {x: value for x, value in lone if symbols_of(value) & region.variables}


def _folded(term: Term, x: Symbol) -> list[Term]:
    """With the ends of x in its axis, if conditions move them."""
    moved = any(c.symbols == {x} for c in term.region.conditions)
    return [Term(term.kernel, cell) for cell in fold(term.region)] if moved else [term]


def at_value(term: Term, x: Symbol, value: Scalar) -> Iterator[Term]:
    """The probability or the density at x = value, as terms in the other variables."""
    axis, cases = term.region.axes[x], []
    if isinstance(axis, Points):
        for point, weight in zip(axis.values, axis.weights, strict=True):
            if point == value or symbols_of(point - value):
                cases.append((weight, [Condition(point - value, "==")] * (point != value)))
    else:
        ends = (Condition(c.scalar) for c in Region({x: axis}).facts())
        cases.append((fmpq(1), [*ends, *[whole_number(value)] * axis.discrete]))
    for weight, conditions in cases:
        found = Term(term.kernel * weight, term.region.where(conditions)).subs({x: value})
        yield from [found] if found and found.kernel.coefficient else ()


def _in_letters(term: Term, letters: Sequence[Symbol], alone: bool) -> Term:
    """The term without the axes of some variables. If it is not `alone`, their ranges say where
    it counts; and otherwise they are taken for granted."""
    kernel, region, facts = term.kernel, term.region, list[Condition]()
    for x in letters:
        axis = region.axes[x]
        if not isinstance(axis, Points):
            facts += Region({x: axis}).facts()
        elif axis.labelled:
            raise InputError(
                f"{x} takes labels, and no formula is written in those. Give it one of them, as in "
                f"given={{{x}: {shown(to_sympy(axis.values[0]))}}}."
            )
        elif any(symbols_of(value) & region.variables for value in axis.values):
            raise InputError(
                f"{x} is a function of other variables, so it cannot stay as a letter. Give it a "
                f"value, which may be a new symbol, as in given={{{x}: value}}."
            )
        elif not alone or axis.symbols:
            kernel *= _weight(x, axis)
    axes = {x: axis for x, axis in region.axes.items() if x not in letters}
    conditions = (*region.conditions, *facts)
    granted = tuple(c for c in conditions if alone and c.symbols.isdisjoint(axes))
    left = tuple(c for c in conditions if c not in granted)
    return Term(kernel, Region(axes, left, region.simplices, region.given + granted))


def _weight(x: Symbol, axis: Points) -> Kernel:
    """That of a finite axis, as a function of its variable."""
    if axis.values == (fmpq(0), fmpq(1)):
        return power(axis.weights[0], 1 - variable(x)) * power(axis.weights[1], variable(x))
    pairs = zip(axis.values, axis.weights, strict=True)
    cases = ((to_sympy(w), sympy.Eq(x, to_sympy(value), evaluate=False)) for value, w in pairs)
    return as_kernel(from_sympy(sympy.Piecewise(*cases, (0, True))))


def _bare(term: Term, about: frozenset[Symbol]) -> Term:
    """Without its constant, and without independent variables that nothing is asked about."""
    region = term.region
    if about & region.variables and len(region.axes) > 1:
        groups = (group.region for group in independent_groups(term)[1])
        idle = (g.variables for g in groups if about.isdisjoint(g.axes) and _is_never_zero(g))
        region = region.without(NO_SYMBOLS.union(*idle))
    return Term(term.kernel.split(region.variables)[0], region)


def _is_never_zero(region: Region) -> bool:
    return not region.conditions and not any(isinstance(a, Points) for a in region.axes.values())


def _without_shared(terms: Sequence[Term]) -> list[Term]:
    """Without the constants that all have, such as a marginal likelihood."""
    first = terms[0].kernel.split(terms[0].region.variables)[1]
    held = bound_in(terms)
    shared = product(
        power(base, e)
        for base, e in first.powers.items()
        if all(term.kernel.powers.get(base) == e for term in terms)
        if not isinstance(base, fmpq) and held.isdisjoint(power(base, e).symbols)
    )
    return [term * (ONE / shared) for term in terms]
