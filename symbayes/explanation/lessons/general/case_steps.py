"""The statement of a sampling model that a finite parameter chooses by cases, and of its data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy

from symbayes.algebra.kernel import Kernel, as_kernel, power, product
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.rows import Entry, Frame
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted, show_named
from symbayes.derivation.formulas import between, clauses, joined, listed, product_of, raised
from symbayes.derivation.tree import Label, Leaf, Node, Prose, Step, Table, step
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Expr, Scalar, Symbol, as_integer, from_sympy, to_sympy
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.in_numbers.hypotheses import Hypotheses
from symbayes.explanation.in_numbers.integral_steps import board_fractions
from symbayes.explanation.lessons.statement_steps import data_table, in_decimals, listed_data
from symbayes.explanation.letters.legend import is_decimal
from symbayes.explanation.letters.lettering import apart
from symbayes.explanation.structure import Observed, Rows, Structure
from symbayes.explanation.tabulating import is_by_cases, piecewise_in
from symbayes.integration.rule import Named
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property

_MOST_FACTORS = 3  # that a cell of the Bayes table holds beside their product
_MOST_OUTCOMES = 6  # each takes a column
_MOST_LAWS = 3  # each takes a column, or a table
_LONGEST_HEADING = 14  # characters of the data that the heading of a column holds


class _Outcome(NamedTuple):
    """A value that was seen so many `times` from one of the sampling models."""

    source: Observed | Rows
    value: Scalar
    times: int


class Cases:
    """What was observed, and its distribution at each row of a Bayes table."""

    def __init__(self, structure: Structure, table: Hypotheses) -> None:
        self.table, self.x = table, table.x
        self.sources: list[Observed | Rows] = [*structure.rows, *filter(None, structure.observed)]
        self.variables = frozenset(structure.variables)
        self.partial = None in structure.observed
        self.values = [row.value for row in table.shown if row.value is not None]

    def _law(self, source: Observed | Rows, value: Scalar) -> Univariate:
        if isinstance(source, Observed):
            return Univariate(source.law.x, self.table.at(source.law.posed, value))
        named, y = source.named.subs({self.x: value}), sympy.Dummy()
        return Univariate(y, Catalogued.of(named).terms_for((y,)), named)

    def _described(self, source: Observed | Rows, value: Scalar) -> Prose:
        if isinstance(source, Rows):
            return (show_named(*source.named.subs({self.x: value})),)
        law = self._law(source, value)
        if stated := source.cases.get((self.x, value)):
            return _spelt_out(stated(), law)
        form = naming.recognise([law.x], law.posed)
        return _spelt_out(form.description() if form else naming.formula([law.x], law.posed), law)

    def _is_table(self, source: Observed | Rows) -> bool:
        """Whether the probabilities of its values say more than the name of a family would."""
        if isinstance(source, Rows):
            return source.named.family == "Bernoulli"
        stated = (source.cases.get((self.x, v)) for v in self.values)
        names = (describe()[0] for describe in stated if describe)
        if any(isinstance(n, Label) and n.head not in ("Bernoulli", "PointMass") for n in names):
            return False
        return all(self._law(source, v).points() for v in self.values)

    def _chance(self, outcome: _Outcome, value: Scalar) -> Kernel:
        law = self._law(outcome.source, value)
        return (law.at if law.discrete else law.density)(outcome.value).kernel

    @cached_property
    def outcomes(self) -> list[_Outcome]:
        """The distinct observations, if they are few and each has a table of probabilities."""
        return self._seen if self._seen and all(map(self._is_table, self.sources)) else []

    @cached_property
    def _seen(self) -> list[_Outcome]:
        found: list[_Outcome] = []
        for source in self.sources:
            frame = source.frame
            if frame is None or len(frame.columns) > 1 or len(self.sources) > _MOST_OUTCOMES:
                return []
            counts: dict[Scalar, int] = {}
            for row, count in frame.rows():
                (y,), times = row.values(), as_integer(count)
                if times is None or as_kernel(y).symbols:
                    return []
                counts[y] = counts.get(y, 0) + times
            found += (_Outcome(source, y, times) for y, times in counts.items())
        return found if len(found) <= _MOST_OUTCOMES else []

    @cached_property
    def chances(self) -> dict[Scalar, list[Kernel]]:
        """For each row, the probability of each of the outcomes."""
        return {v: [self._chance(o, v) for o in self.outcomes] for v in self.values}

    @property
    def _size(self) -> int:
        return sum(outcome.times for outcome in self.outcomes)

    @cached_property
    def in_cells(self) -> bool:
        """Whether the Bayes table can show each likelihood as a product of probabilities."""
        count = len(self.outcomes)
        few = count == 1 or (0 < count <= _MOST_FACTORS and self._size <= 2 * _MOST_FACTORS)
        plain = not (self.table.others or self.partial)
        return few and plain and (self._size == 1 or not self.table.total.symbols)

    def heading(self) -> Prose | None:
        """Of the column of likelihoods, if the data are few enough to name there."""
        seen = [o.value for o in self.outcomes for _ in range(o.times)] if self._size < 4 else []
        texts = [*filter(None, map(label_of, seen))]
        if not (self.in_cells and texts) or len(texts) < len(seen):
            return None
        short = len(", ".join(texts)) <= _LONGEST_HEADING
        return ("likelihood of ", *between(", ", map(quoted, seen))) if short else None

    def _powers(self, value: Scalar) -> list[tuple[Kernel, int]]:
        """The probabilities that multiply to the likelihood of a row, each with its power."""
        if self.in_cells:
            return [(p, o.times) for p, o in zip(self.chances[value], self.outcomes, strict=True)]
        whole = not (self.outcomes or self.table.others or self.partial)
        if whole and 1 < sum(o.times for o in self._seen) <= _MOST_FACTORS and self._is_of_one_kind:
            return [(self._chance(o, value), o.times) for o in self._seen]
        if self.sources or self.table.others or len(self.table.terms) != 1:
            return []
        kernel = self.table.terms[0].kernel  # a product of tables, one for each update
        found = [(b, as_integer(e) or 0) for b, e in kernel.powers.items() if isinstance(b, Lookup)]
        if len(found) > _MOST_FACTORS or kernel != product(power(b, k) for b, k in found):
            return []
        return [(table.subs({self.x: value}), k) for table, k in found]

    def factors(self, value: Scalar) -> Node | None:
        """The likelihood of a row as a product of powers, where that says more than its value."""
        found = self._powers(value)
        if sum(k for _, k in found) < 2 or any(
            p.symbols or not p.flat.coefficient for p, _ in found
        ):
            return None
        chances, times = zip(*found, strict=True)
        powers = tuple(map(raised, entries(chances), times))
        return product_of(powers, dotted=True)

    @property
    def typed(self) -> bool:
        """Whether the priors or the probabilities seem to have been typed as decimals."""
        rows = self.table.shown
        priors = [row.prior for row in rows if any(row.prior != r.prior for r in rows)]
        shares = board_fractions(p for p in priors if not p.flat.symbols)
        if shares is None or any(v.q > 100 and not is_decimal(v / 5) for v in shares):
            priors = []  # an earlier posterior, which nobody typed
        chances = [p for some in self.chances.values() for p in some]
        given = [*priors, *(chances or (row.likelihood for row in rows if not self.sources))]
        values = board_fractions(k for k in given if not k.flat.symbols) or []
        ending = all(v.q == 1 or is_decimal(v / 5) for v in values)
        return ending and any(v.q % 5 == 0 and v.q > 5 for v in values)

    def steps(self) -> Iterator[Step]:
        if not self.sources:
            return
        if self.outcomes and self.sources[1:] and not self.in_cells:
            yield from self._listed_steps()  # a column for each value would not say whose it is
        elif self.outcomes:
            yield from self._data_steps()
            yield from [] if self.in_cells else [self._chances_step()]
        elif (switch := _switch(self.sources, self.x)) is not None:
            yield from switch
        elif len(self.sources) <= _MOST_LAWS and all(map(_is_one_column, self.sources)):
            yield self._laws_step()
            yield from self._data_steps()
        else:
            yield from self._listed_steps()
        if self.partial:
            yield step("The likelihood has a further factor, which was given as a formula.")

    def _data_steps(self) -> Iterator[Step]:
        frames = [source.frame for source in self.sources if source.frame]
        said = [listed_data(frame) or _counted(frame) for frame in frames]
        several = sum(as_integer(frame.size) or 2 for frame in frames) > 1
        for frame, words in zip(frames, said, strict=True):
            yield from () if words else data_table(frame)
        opening: Prose = ()
        if all(said):
            subject = "The data are " if several else "The observation is "
            opening = (subject, *_in_turn(said), ". ")
        if several:
            others = (y for part in self.table.others for y in part.variables)
            given = listed(map(Leaf, [self.x, *others]))
            noun = "probabilities" if self._is_discrete else "densities"
            opening += ("Given ", *given, ", the observations are independent, so the likelihood ")
            opening += (f"is the product of their {noun}.",)
        typed = any(map(in_decimals, frames))
        if opening:
            words = (*opening[:-1], str(opening[-1]).rstrip())
            yield Step(words, detail="brief", from_decimals=typed)

    @property
    def _is_discrete(self) -> bool:
        laws = (self._law(source, self.values[0]) for source in self.sources)
        return all(law.discrete for law in laws)

    @cached_property
    def _is_of_one_kind(self) -> bool:
        """Whether the observations have all probabilities or all densities, in every row."""
        laws = [self._law(source, v) for source in self.sources for v in self.values]
        return not (any(law.discrete for law in laws) and any(law.continuous for law in laws))

    def _chances_step(self) -> Step:
        names = [
            Label("P", arguments=(quoted(o.value), " | ", Leaf(self.x))) for o in self.outcomes
        ]
        rows = [
            None if row is None or row.value is None
            else [as_kernel(row.value), *self.chances[row.value]]
            for row in self.table.rows
        ]  # fmt: skip
        words = "These are the probabilities of what was seen" + (
            ", each of which is raised to its count." if self._size > len(names) else "."
        )
        table = Table(((Leaf(self.x),), *((name,) for name in names)), filled(rows))
        return Step((words + not_shown(rows, self.table.count),), table=table, detail="brief")

    def _laws_step(self) -> Step:
        rows = tuple(
            None if row is None or row.value is None
            else (row.name, *(self._described(source, row.value) for source in self.sources))
            for row in self.table.rows
        )  # fmt: skip
        places = ("first", "second", "third")[: len(self.sources)]
        header = [(f"{place} sample",) for place in places] if places[1:] else [("distribution",)]
        words = ("The distribution of an observation depends on ", Leaf(self.x), ".")
        table = Table(((Leaf(self.x),), *header), rows)
        return Step((*words, not_shown(rows, self.table.count)), table=table, detail="brief")

    def _listed_steps(self) -> Iterator[Step]:
        """Unlike observations, each beside its sampling model."""
        sources: list[Observed | Rows] = []
        for source in self.sources:
            groups = apart(source, self.variables) if isinstance(source, Rows) else []
            sources += groups if 0 < len(groups) <= _MOST_OUTCOMES else [source]
        shown = table_rows(sources)
        rows = tuple(
            row for source in shown for row in ([None] if source is None else self._lines(source))
        )
        words = "Given the parameters, the observations are independent."
        table = Table((("data",), ("distribution",)), rows)
        yield Step((words, not_shown(shown, len(sources))), table=table, detail="brief")

    def _lines(self, source: Observed | Rows) -> list[tuple[Prose, Prose]]:
        """One for each hypothesis, if they are few and choose the distribution."""
        frame = source.frame
        seen = (listed_data(frame) or _counted(frame)) if frame else ()
        if isinstance(source, Rows):
            return [(seen or (quoted(source.size), " values"), (show_named(*source.named),))]
        seen = seen or (quoted(source.frame.size), " values")
        chosen = any(self.x in term.symbols for term in source.law.posed)
        if not chosen or not self.table.complete or len(self.values) > _MOST_OUTCOMES:
            return [(seen, _spelt_out(source.description, source.law))]
        return [
            (seen * (i == 0), (*self._described(source, v), " if ", Leaf(self.x), " = ", quoted(v)))
            for i, v in enumerate(self.values)
        ]


def _spelt_out(description: Prose, law: Univariate) -> Prose:
    """The probability of each of a few values, where the distribution has no name."""
    points = law.points() if isinstance(description[0], str) else None
    if points is None or len(points.values) > _MOST_OUTCOMES:
        return description
    chances = [*law.probabilities(points)]
    if any(map(is_by_cases, chances)):
        return description
    named = (Label("P", arguments=(quoted(v),)) for v in points.values)
    return clauses(((n, " = ", p) for n, p in zip(named, entries(chances), strict=True)), ", ")


def _in_turn(parts: Sequence[Prose]) -> Prose:
    """The data of each sampling model in turn."""
    single = all(len(part) == 1 for part in parts)
    return clauses(parts) if single else joined(parts, "; then ")


def _is_one_column(source: Observed | Rows) -> bool:
    return source.frame is not None and len(source.frame.columns) == 1


def _counted(frame: Frame) -> Prose:
    """ "+ (7 times) and − (once)", if there are few distinct values."""
    if len(frame.columns) > 1 or len(frame) > _MOST_OUTCOMES:
        return ()
    return clauses(
        (*map(quoted, row.values()), *((" (once)",) if n == 1 else (" (", quoted(n), " times)")))
        for row, n in frame.rows()
    )


def _branches(named: Named) -> tuple[Named, Expr, Named] | None:
    """A family as one member under a condition and another otherwise."""
    scalars = (s for s in named.arguments.values() if not isinstance(s, str | tuple))
    found = {g for s in scalars for g in piecewise_in(s)}
    if len(found) != 1 or len((choice := found.pop()).args) != 2:
        return None
    (first, condition), (second, otherwise) = choice.args
    if otherwise != sympy.true:
        return None

    def taking(value: Expr) -> Named:
        return named.mapped(lambda s: from_sympy(to_sympy(s).xreplace({choice: value})))

    return taking(first), condition, taking(second)


def _switch(sources: Sequence[Observed | Rows], x: Symbol) -> list[Step] | None:
    """A change point: each observation has one of two distributions, by how x compares with a
    number of its own."""
    blocks = [source for source in sources if isinstance(source, Rows) and source.frame]
    found = [branches for rows in blocks if (branches := _branches(rows.named))]
    if len(found) < len(sources) or (len(sources) == 1 and _is_one_column(sources[0])):
        return None
    (first, condition, second), datum, frame = found[0], blocks[0].datum, blocks[0].frame
    if blocks[1:]:
        tests = [c.reversed if c.is_Relational and c.lhs != x else c for _, c, _ in found]
        alike = all(type(c) is type(tests[0]) and c.is_Relational for c in tests)
        alike = alike and all(c.lhs == x and c.rhs.is_number for c in tests)
        if not alike or any((a, b) != (first, second) for a, _, b in found):
            return None
        if not all(
            _is_one_column(rows) and rows.frame and not rows.frame.counts for rows in blocks
        ):
            return None
        taken = {y.name for y in first.symbols | second.symbols | {x}}
        time = Entry(next(name for name in ("t", "u", "v", "w") if name not in taken))
        pairs = [
            (from_sympy(test.rhs), y)
            for test, rows in zip(tests, blocks, strict=True)
            for y in (rows.frame.columns[rows.datum] if rows.frame else ())
        ]
        times, values = zip(*pairs, strict=True)
        condition, frame = type(tests[0])(x, time), Frame({time: times, datum: values})
    words = (
        *("Given the parameters, the observations are independent, with ", Leaf(datum)),
        *(" ~ ", show_named(*first)),
        *(" where ", Leaf(condition), " and ", Leaf(datum), " ~ ", show_named(*second)),
        " elsewhere.",
    )
    return [step(words, detail="brief"), *data_table(frame)]
