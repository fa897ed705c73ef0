"""A question on variables that are not all finite, asked again at each value of one that is."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, product, total
from symbayes.algebra.regions import Integers, Points
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.formulas import less
from symbayes.derivation.identities import stated_once
from symbayes.derivation.integral_display import posed_as
from symbayes.derivation.tree import Equation, Fraction, Label, Leaf, Node, Prose, Step, Table, step
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row, entries, entries_added
from symbayes.explanation.in_numbers.integral_steps import show_cells, working
from symbayes.explanation.lessons.networks.network import Network, said
from symbayes.explanation.lessons.networks.statement import names
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.events import within
from symbayes.integration.rules.wording import MOST_ROWS

_MOST_VARIABLES = 5  # that a question rests on
_MOST_WORKED = 2  # values, each with its own integral


def answer_steps(
    network: Network, query: str, asked: Sequence[Expr], label: Label, value: Kernel
) -> Iterator[Step]:
    """By Bayes' theorem, or by the law of total probability or of total expectation."""
    above = network.ancestry(x for e in asked for x in e.free_symbols)
    if network.observed or network.data or len(above) > _MOST_VARIABLES:
        raise UnsolvedError("The cases would not be simple.")
    if len(asked) == 1 and query != "odds" and not network.readable(above):
        yield from _without_cases(network, above, asked[0], label, value)
        return
    split = _Split(network, above, asked[0])
    if query == "expectation":
        yield from split.averaged(asked[0], label, value)
        return
    event, given = asked[0], sympy.And(*asked[1:])
    if given is not sympy.true and event.free_symbols == {split.x}:
        yield from split.inverted(event, given, query == "odds", label, value)
        return
    if given.free_symbols == {split.x} and query != "odds":
        left = split.values_in(given)
        if len(left) == 1 and (own := [*split.integrals(event, left)]):
            yield from own
            yield closing("The condition leaves no other case.", label, value=value)
            return
    if given is sympy.true and query != "odds":
        yield from split.averaged(event, label, value)
        return
    masses = []
    for part in (sympy.And(event, given), given):
        if part is sympy.true:
            masses.append(ONE)
            continue
        masses.append(total(row.product for row in split.rows(part)))
        yield from split.averaged(part, _named(part), masses[-1])
    top, whole = entries(masses)
    if query == "odds":
        words = "The odds are the weight of the event over that of its complement."
        yield closing(words, label, Fraction(top, less(whole, top)), value=value)
    else:
        words = "Divide the probability of both events by that of the condition."
        yield closing(words, label, Fraction(top, whole), value=value)


def _without_cases(
    network: Network, above: Sequence[Symbol], asked: Expr, label: Label, value: Kernel
) -> Iterator[Step]:
    """A question that rests on no finite variable."""
    terms = times([_weight(asked)], reduce(times, (network.parts[x].terms for x in above)))
    worked = integrate(within(terms, asked) if _is_event(asked) else terms)
    others = [x for x in network.parts if x not in above]
    if not others or worked.conditions:
        raise UnsolvedError("Nothing drops out.")
    words = ("Nothing that is asked depends on ", *names(others, " or "), ", so")
    first = step(words, label, _posed(worked), detail="brief")
    yield replace(first, claims=(Equation((_posed(worked), *entries([value]))),))
    yield from working(worked, label, "the constant in front")


def _weight(asked: Expr) -> Term:
    return Term(ONE if _is_event(asked) else as_kernel(from_sympy(asked)))


def _posed(worked: Worked) -> Node:
    return show_cells(worked)


def _is_event(asked: Expr) -> bool:
    return isinstance(asked, Boolean) and not asked.is_Symbol


def _named(asked: Expr, given: Prose = ()) -> Label:
    after = (" | ", *given) if given else ()
    if _is_event(asked):
        return Label("P", arguments=(Leaf(asked), *after))
    return Label("E", arguments=(quoted_expression(asked), *after), brackets="[]")


class _Split:
    """The network at each value of `x`, a finite variable with no parents."""

    def __init__(self, network: Network, above: Sequence[Symbol], asked: Expr) -> None:
        finite = network.readable(above)
        roots = [
            x
            for x in finite
            if not network.parts[x].parents and 1 < len(network.levels[x]) <= MOST_ROWS
        ]
        if not roots or len(finite) == len(above):
            raise UnsolvedError("No variable gives the cases.")
        self.network = network
        self.x = x = next((x for x in roots if x in asked.free_symbols), roots[0])
        self.prior = {v: as_kernel(finite[x].at({x: v})) for v in network.levels[x]}
        self._worked: dict[tuple[Expr, Scalar], Worked] = {}

    def _terms(self, asked: Expr, value: Scalar) -> list[Term]:
        """The integrand, in only the variables that matter at this value."""
        parts, case = self.network.parts, {self.x: value}
        terms: Sequence[Term] = [_weight(asked)]
        taken, waiting = {self.x}, self.network.ordered(asked.free_symbols)
        while waiting:
            if (y := waiting.pop()) not in taken:
                taken.add(y)
                there = (term.subs(case) for term in parts[y].terms)
                own = [term for term in there if term and term.kernel.flat.coefficient]
                terms = times(terms, own)
                waiting += self.network.ordered(z for term in own for z in term.symbols)
        terms = within(terms, asked) if _is_event(asked) else terms
        return [*filter(None, (term.subs(case) for term in terms))]

    def given(self, asked: Expr, value: Scalar) -> Worked:
        if (asked, value) not in self._worked:
            worked = integrate(self._terms(asked, value))
            cut = [part.term for part in worked.parts]
            if any(map(_points, cut)):  # the event has left a variable one value
                worked = integrate(filter(None, map(_at_points, cut)))
            if worked.conditions:
                raise UnsolvedError("A case depends on a letter.")
            self._worked[asked, value] = worked
        return self._worked[asked, value]

    def rows(self, asked: Expr) -> list[Row]:
        return [Row.of(v, p, self.given(asked, v).kernel) for v, p in self.prior.items()]

    def _claims(self, asked: Expr) -> tuple[Equation, ...]:
        """That each row has the value of its own integral."""
        found = (self.given(asked, v) for v in self.prior)
        return tuple(
            Equation((posed_as([part.term for part in worked.parts]), *entries([worked.kernel])))
            for worked in found
            if worked.parts
        )

    def values_in(self, event: Boolean) -> list[Scalar]:
        holds = self.network.indicator(event)
        return [v for v in self.prior if holds.at({self.x: v}) != 0]

    def integrals(self, asked: Expr, among: Iterable[Scalar]) -> Iterator[Step]:
        """None for the mean of a variable whose distribution the value settles."""
        if asked in self.network.parts and self.network.parts[asked].parents <= {self.x}:
            return
        values = [
            v for v in among if any(part.term.region.axes for part in self.given(asked, v).parts)
        ]
        many = len(values) > _MOST_WORKED
        steps: list[Step] = []
        for v in values[:1] if many else values:
            worked, case = self.given(asked, v), said(self.x, {self.x: v})
            label = _named(asked, case)
            words = ("For example, take " if many else "Take ", *case, ".")
            steps += [step(words, label, _posed(worked), detail="brief")]
            steps += working(worked, label, "the constant in front")
        yield from stated_once(steps)

    def averaged(self, asked: Expr, label: Label, value: Kernel) -> Iterator[Step]:
        yield from self.integrals(asked, self.prior)
        rows, x = self.rows(asked), Leaf(self.x)
        numbers = [
            [as_kernel(v), r.prior, r.likelihood, r.product]
            for v, r in zip(self.prior, rows, strict=True)
        ]
        *cells, totals = filled([*numbers, [numbers[0][0], ONE, numbers[0][2], value]])
        assert totals is not None
        noun = "probability" if _is_event(asked) else "expectation"
        words = (f"By the law of total {noun}, weight the {noun} at each value of ", x, ".")
        header = ((x,), (Label("P", arguments=(x,)),), (_named(asked, (x,)),), ("product",))
        table = Table(header, tuple(cells), (("total",), totals[1], (), totals[3]))
        yield Step(words, table=table, detail="brief", claims=self._claims(asked))
        products = entries_added([row.product for row in rows])
        yield closing("Add the products.", label, products, value=value)

    def inverted(
        self, event: Boolean, given: Boolean, odds: bool, label: Label, value: Kernel
    ) -> Iterator[Step]:
        yield from self.integrals(given, self.prior)
        rows, x = self.rows(given), self.x
        table = BayesTable(x, rows, total(r.product for r in rows), (_named(given, (Leaf(x),)),))
        words = (
            *("For each value of ", Leaf(x), ", multiply the prior by the probability of the "),
            "condition. The posterior is each product over their total.",
        )
        first = table.step(words)
        yield replace(first, claims=(*first.claims, *self._claims(given)))
        inside = self.values_in(event)
        if not inside:
            yield closing("No case that can occur is in the event.", label, value=value)
        elif odds:
            sides = (
                [r.product for r in rows if (r.value in inside) == own] for own in (True, False)
            )
            reason = "The odds are the weight of the event over that of the other rows."
            yield closing(reason, label, Fraction(*map(entries_added, sides)), value=value)
        else:
            yield from filter(None, [table.share(label, inside, value)])


def _points(term: Term) -> dict[Symbol, Points]:
    found = {}
    for y, axis in term.region.axes.items():
        if isinstance(axis, Points) and not axis.values[1:]:
            found[y] = axis
        elif isinstance(axis, Integers) and axis.lower is not None and axis.lower == axis.upper:
            found[y] = Points((axis.lower,), (fmpq(1),))
    return found


def _at_points(term: Term) -> Term | None:
    """With the value put in for each variable that has only one."""
    points = _points(term)
    axes = {y: axis for y, axis in term.region.axes.items() if y not in points}
    kernel = term.kernel * product(as_kernel(axis.weights[0]) for axis in points.values())
    values = {y: axis.values[0] for y, axis in points.items()}
    return Term(kernel, replace(term.region, axes=axes)).subs(values)
