"""The lesson on a finite parameter, whose Bayes table leaves no formula to derive."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from symbayes.algebra.kernel import ONE
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import listed
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import Equation, Label, Leaf, Product, Prose, Step, step
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.hypotheses import Hypotheses
from symbayes.explanation.in_numbers.integral_steps import show_cells, working
from symbayes.explanation.in_numbers.model_steps import posterior_terms
from symbayes.explanation.lessons.general.case_steps import Cases
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.letters.rows import LetteredRows
from symbayes.explanation.structure import StatedPart, Structure
from symbayes.explanation.tabulating import is_by_cases, piecewise_in
from symbayes.integration.univariate import Univariate
from symbayes.runtime.lazy import cached_property

_MOST_CONDITIONALS = 4  # that one sentence each still suits


class TableLesson(StatedLesson):
    """It suits a model with a finite parameter whose prior depends on no other."""

    weighs = True

    def __init__(self, structure: Structure, suffix: str) -> None:
        self._finite = [
            part.variables[0] for part in structure.priors if _is_finite(part, structure)
        ]
        if not self._finite:
            raise UnsolvedError("No parameter is finite.")
        super().__init__(structure, suffix)
        self._tables: dict[Symbol, Hypotheses | None] = {}
        if self._table(self._finite[0]) is None:
            raise UnsolvedError("The model has no Bayes table.")

    def _lettered(self) -> tuple[tuple[LetteredRows, ...], Term | None]:
        """No observation is put in letters where the model goes by cases, or has many formulas."""
        structure = self.structure
        arguments = (s for rows in structure.rows for s in rows.named.arguments.values())
        by_cases = any(piecewise_in(s) for s in arguments if isinstance(s, Poly))
        if by_cases or any(is_by_cases(term.kernel) for term in structure.rest or ()):
            return (), None
        try:
            return super()._lettered()
        except SymbayesError:
            return (), None

    @cached_property
    def _cases(self) -> Cases | None:
        """The model and its data, where no formula in letters states them."""
        table = self._table(self._finite[0])
        assert table is not None
        formula = self.rest is not None and not any(self.structure.observed)
        return None if self.blocks or formula else Cases(self.structure, table)

    def model_steps(self) -> list[Step]:
        return [*self._cases.steps()] if self._cases else super().model_steps()

    def _table(self, x: Symbol) -> Hypotheses | None:
        if x not in self._tables:
            self._tables[x] = self._tabulate(x) if x in self._finite else None
        return self._tables[x]

    def _tabulate(self, x: Symbol) -> Hypotheses | None:
        structure = self.structure
        if not structure.priors[1:]:
            return Hypotheses.of(structure.likelihood, [x], structure.terms, structure.evidence)
        if any(map(symbols_of, self.fixed.values())) or structure.event is not None:
            return None
        free = [part for part in structure.priors if part.variables[0] not in self.fixed]
        likelihood = [*filter(None, (term.subs(self.fixed) for term in structure.likelihood))]
        (own,) = (part for part in free if part.variables == (x,))
        others = [part for part in free if part is not own]
        return Hypotheses.of(likelihood, [x], own.terms, structure.evidence, others)

    def table(self, x: Symbol | None = None) -> Hypotheses | None:
        if x is None:
            return None if self.structure.priors[1:] else self._table(self._finite[0])
        return self._table(x)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        table = self._table(x or self._finite[0])
        if table is None:
            return None
        return chain(self._to_table(table), _conditional_steps(table) if x is None else ())

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        table = self._table(self._finite[0])
        if table is None or not (self._cases or self.structure.priors[1:]):
            return None
        return chain(self._to_table(table), [table.total_step(label)])

    def _to_table(self, table: Hypotheses) -> Iterator[Step]:
        cases = self._cases
        yield from self.model_steps() if cases or self.blocks or self.structure.raised else ()
        structure = self.structure
        if structure.priors[1:] or structure.priors[0].named or structure.event is not None:
            yield from self.prior_steps()  # or else the table says all
        yield from self.values_steps()
        yield from _averaging_steps(table)
        if cases is None or table is not cases.table:
            yield table.tabulated()
        else:
            yield table.with_factors(cases.heading(), cases.factors).tabulated(cases.typed)


def _is_finite(part: StatedPart, structure: Structure) -> bool:
    """Whether it has several values and finitely many, whatever the other parameters are."""
    others = set(structure.variables).difference(part.variables)
    if part.variables[1:] or any(term.symbols & others for term in part.terms):
        return False
    points = Univariate(part.variables[0], part.terms if others else structure.terms).points()
    return points is not None and len(points.values) > 1


def _at(table: Hypotheses, value: Scalar) -> Prose:
    return (Leaf(table.x), " = ", quoted(value))


def _other_names(table: Hypotheses) -> Prose:
    return listed(Leaf(x) for part in table.others for x in part.variables)


def _telling(table: Hypotheses) -> list[Scalar]:
    """The values shown at which the data are possible, or else the first."""
    values = [row.value for row in table.shown if row.value is not None]
    return [v for v in values if table.given(v).value.flat.coefficient] or values[:1]


def _averaging_steps(table: Hypotheses) -> Iterator[Step]:
    """How the likelihood of one value arises, where the model has other parameters."""
    if not table.others:
        return
    others = frozenset(y for part in table.others for y in part.variables)
    telling = _telling(table)
    varied = [v for v in telling if any(t.symbols & others for t in table.at(table.terms, v))]
    value = (varied or telling)[len(varied) // 2]
    alone = len(varied) == 1 and table.complete
    lead = ". That changes it only for " if alone else ". For example, take "
    worked, label = table.given(value), Label("p", arguments=("data | ", *_at(table, value)))
    words = (
        *("Given ", Leaf(table.x), ", average the likelihood over the prior of "),
        *(*_other_names(table), lead, *_at(table, value), "."),
    )
    likelihood, (inner, *more) = table.at(table.terms, value), table.priors_at(value)
    if not more and (nested := Hypotheses.of(likelihood, inner.variables, inner.terms, worked)):
        yield step(words, detail="brief")
        yield nested.tabulated()
        yield nested.total_step(label, "average likelihood")
        return
    posed = show_cells(worked)
    factors = (*likelihood, *inner.terms)
    if len(factors) == 2 and not more and ONE not in (t.kernel for t in factors):
        data, prior = factors
        if len(prior.region.axes) == 1 and not (data * prior).region.conditions:
            body = Product((show(data.kernel), naming.show_density(prior)), dotted=True)
            posed = show_over(body, *next(iter(prior.region.axes.items())))
    yield step(words, label, posed, detail="brief")
    yield from working(worked, label, "the constant in front")


def _conditional_steps(table: Hypotheses) -> Iterator[Step]:
    """The posterior of the other parameters at each value, or at one of many."""
    if not table.others:
        return
    values = _telling(table)
    few = len(values) <= _MOST_CONDITIONALS and table.complete
    words: Prose = (
        *("Given ", Leaf(table.x), ", the posterior of ", *_other_names(table)),
        " is proportional to the likelihood times the prior.",
    )
    claims: list[Equation] = []
    for value in values if few else [values[len(values) // 2]]:
        if factors := naming.factorise(posterior_terms(table.given(value))):
            words += (
                " At ",
                *_at(table, value),
                " it has ",
                *naming.factors_in_words(factors),
                ".",
            )
            claims += (claim for _, form in factors for claim in form.claims())
    words += (" The whole posterior is the mixture over the rows, weighted by the last column.",)
    yield Step(words, detail="brief", claims=tuple(claims))
