"""The lesson for like parameters θ₁ … θ_J, which are integrated once, for θⱼ."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Self

from symbayes.algebra.rows import Statistic
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import between, elided
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Equation, Label, Leaf, Over, Product, Step, equation
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, variable
from symbayes.explanation.lessons.general.update_steps import conclusion
from symbayes.explanation.lessons.groups import group_steps, shared_steps
from symbayes.explanation.lessons.groups.group_steps import density, letters, weighted
from symbayes.explanation.lessons.groups.legend import shown_rows
from symbayes.explanation.lessons.groups.reading import is_letter
from symbayes.explanation.lessons.groups.update import GroupUpdate
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.statement_steps import ordered
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import argument_stems, subscripted
from symbayes.explanation.letters.recognition import Updated
from symbayes.explanation.structure import Structure
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property


class GroupLesson(Lesson):
    """It suits groups that each have one parameter, if a rule integrates that in letters.

    The `parameters` are those of the groups, in order, and the others that they have are `shared`.
    """

    def __init__(self, structure: Structure, suffix: str) -> None:
        self.structure, self.update = structure, GroupUpdate(structure, suffix)
        self.parameters, self.shared = self.update.groups.parameters, self.update.shared

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        if len(structure.priors) < 2 or not structure.rows:
            return None
        try:
            return cls(structure, suffix)
        except SymbayesError:
            return None

    def estimates(self) -> list[Scalar] | None:
        """What each group's own data make of its parameter, by maximum likelihood."""
        return self.update.estimates

    def model_steps(self) -> list[Step]:
        return self._model_steps

    @cached_property
    def _model_steps(self) -> list[Step]:
        return list(group_steps.model_steps(self.update, self.structure))

    def prior_steps(self) -> list[Step]:
        return self._prior_steps

    @cached_property
    def _prior_steps(self) -> list[Step]:
        return list(group_steps.prior_steps(self.update, self.structure))

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        return None if x in self.update.legend.values else self._posterior_steps(x)

    def _posterior_steps(self, x: Symbol | None) -> Iterator[Step]:
        update = self.update
        if self.shared or not update.legend.unlisted:
            yield from self.model_steps()
        else:
            yield from group_steps.model_steps(update, self.structure, constant=False)
        yield from self.prior_steps()
        if self.shared:
            yield from self._shared_steps(x)
        if x is None or x in self.parameters:
            yield from group_steps.conditional_steps(update)
            yield from group_steps.shrinkage_steps(update) if x or self.shared else ()
        if x is None:
            yield from self._table_steps() if not self.shared else ()
        elif x in update.left.variables:
            yield from shared_steps.margin_steps(update, x)
        elif start := self._conditional(x):
            yield from self._marginal_steps(x, start)
        else:
            words = ("No data bear on ", Leaf(x), " but through what its prior is given. So its ")
            yield Step((*words, "posterior is that prior, averaged over the posterior above."))

    def _shared_steps(self, x: Symbol | None) -> Iterator[Step]:
        update = self.update
        yield group_steps.integral_step(update)
        yield shared_steps.joint_step(update)
        for stage in update.stages:
            yield shared_steps.conditional_step(update, stage)
            if stage.after.priors:
                yield shared_steps.elimination_step(update, stage)
        if update.left.priors:
            yield shared_steps.left_step(update, self.structure.evidence)
        elif x is None:
            last = update.stages[-1].posterior
            yield from self._number_steps(last.x, last)

    def _conditional(self, x: Symbol) -> Updated | None:
        own = (stage.posterior for stage in self.update.stages if stage.posterior.x == x)
        return self.update.posterior if x in self.parameters else next(own, None)

    def _row(self, x: Symbol) -> int:
        return self.parameters.index(x) if x in self.parameters else 0

    def _marginal_steps(self, x: Symbol, f: Updated) -> Iterator[Step]:
        update = self.update
        for over, after in update.averages(f):
            yield shared_steps.average_step(update, f, over, after)
            f = after
        above = update.given(f.named.symbols)
        if not above:
            yield from self._number_steps(x, f)
            return
        entries = update.legend.entries(f.named)
        values = update.legend.listing_in(self._row(x), entries)
        conditional = density([x], above, data=True)
        mixture = Product((conditional, density(above, (), data=True)))
        formula = (density([x], (), data=True), " = ", Over(mixture, tuple(above)))
        words = (
            *("For ", Leaf(x), *((", put ", *values, ", and") if entries else (" alone,",))),
            *(" average ", conditional),
            *(" over the posterior of ", *letters(above), "."),
        )
        yield Step(words, (Equation((Label("", arguments=formula),)),), detail="brief")

    def _in_numbers(self, x: Symbol, f: Updated) -> tuple[Updated, Legend]:
        """The posterior of x, with a letter for each argument, and the numbers of the letters."""
        legend = self.update.legend.at(self._row(x), f.named.symbols)
        subject = x if x in self.parameters else f.subject
        stem, _, below = parts(x.name)
        tag = self.update.legend.tags[self._row(x)] if x in self.parameters else below
        arguments, before = dict(f.named.arguments), len(legend.formulas)
        for name, value in arguments.items():
            if isinstance(value, Poly) and not is_letter(value):
                kind = "sd" if name == "scale" and "location" in arguments else name
                own = subscripted(legend.stem(*argument_stems(kind, x), own=False), tag) + "'"
                centre = subscripted(f"{stem}hat" if len(stem) == 1 else "M", tag)
                usual = {"mean": centre, "location": centre, "variance": subscripted("V", tag)}
                arguments[name] = legend.define(value, usual.get(name, own))
        new = tuple(legend.formulas)[before:]
        return Updated(x, subject, Named(f.named.family, arguments), f.cut, new), legend

    def _number_steps(self, x: Symbol, f: Updated) -> Iterator[Step]:
        found, legend = self._in_numbers(x, f)
        update, held = self.update, found.named.symbols
        needed = legend.behind(held) - symbols_of(update.weight)
        entries = update.legend.entries(f.named)
        sums = [y for y in ordered(needed) if isinstance(y, Statistic)]
        totals = (Equation((Leaf(y), show(legend.values[y]))) for y in sums)
        chains = []
        for y in (y for y in legend.formulas if y in needed and legend.has_numbers(variable(y))):
            if y in found.letters:
                formula = weighted(update, legend.formulas[y])
                sides = Leaf(y), formula, legend.with_numbers(formula), arranged(legend.values[y])
                chains.append(legend.in_numbers(equation(*sides)))
            else:
                chains.append(legend.evaluation(y))
        values = update.legend.listing_in(self._row(x), entries)
        sentences = (
            *(("For ", Leaf(x), ", put ", *values, ". ") if entries else ()),
            *(("Over the groups, ", *legend.listing(sums), ". ") if sums else ()),
            *("The posterior of ", Leaf(found.subject), " is ", *found.form().description()),
            ", where" if chains else ".",
        )
        claims = tuple(map(update.legend.over_groups, totals))
        yield Step(sentences, tuple(chains), detail="brief", claims=claims)
        yield Step(conclusion([found], legend), detail="brief")

    def _table_steps(self) -> Iterator[Step]:
        """Every group's posterior, where the groups share nothing."""
        update, legend = self.update, self.update.legend
        arguments = update.posterior.named.arguments
        columns = [
            ((quoted(s, arranged(s)),) if name in "ab" else (name,), legend.down(s))
            for name, s in arguments.items()
            if isinstance(s, Poly)
        ]
        if (moved := update.shrinkage) and self._share_is_argument:
            columns.insert(0, ((show(moved.share),), legend.down(moved.share)))
        if update.groups.own.column not in {parts(x.name).stem for x in self.parameters}:
            rows = (j for j in shown_rows(len(self.parameters))[0] if j is not None)
            columns.insert(0, (("parameter",), (variable(self.parameters[j]) for j in rows)))
        table, hidden = legend.table(columns)
        words = "The posteriors are independent, and the table gives their numbers." + hidden
        yield Step((words,), table=table, detail="brief")

    @property
    def _share_is_argument(self) -> bool:
        moved = self.update.shrinkage
        return bool(moved and moved.share.free_symbols <= self.update.posterior.named.symbols)

    def remarks(self) -> list[Step]:
        update, legend = self.update, self.update.legend
        if self.shared or (moved := update.shrinkage) is None:
            return []
        steps = [*group_steps.shrinkage_steps(update)]
        if not self._share_is_argument:
            pairs = (show(moved.share), moved.share), ("mean", moved.posterior)
            table, hidden = legend.table([((name,), legend.down(s)) for name, s in pairs])
            words = "The table gives each group's share and mean." + hidden
            steps.append(Step((words,), table=table, detail="brief"))
        return steps

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        update = self.update
        if x is None:
            return self._joint()
        if (f := self._conditional(x)) is None:
            left = x in update.left.variables
            return shared_steps.mixture(update, x, None, 0, self.structure) if left else None
        f = [f, *(after for _, after in update.averages(f))][-1]
        if update.given(f.named.symbols):
            return (
                None if f.cut else shared_steps.mixture(update, x, f, self._row(x), self.structure)
            )
        found, legend = self._in_numbers(x, f)
        named = found.named if found.subject == x else None
        return Lettered((x,), found.term, legend, named, found.cut)

    def _joint(self) -> Lettered | None:
        evidence, variables = self.structure.evidence, self.structure.variables
        if len(evidence.terms) > 1 or not self.shared:
            return None  # of independent families, the rules' own steps say more
        shown = Label("p", arguments=(*between(", ", elided(variables, Leaf, 4)), " | data"))
        term = evidence.terms[0] * evidence.kernel**-1
        return Lettered(variables, term, self.update.legend.at(0, ()), written=shown)

    def evidence_steps(self, label: Label) -> Iterator[Step]:
        update = self.update
        yield from self.model_steps()
        yield from self.prior_steps()
        yield group_steps.integral_step(update)
        yield from shared_steps.evidence_steps(update, label, self.structure.evidence)
