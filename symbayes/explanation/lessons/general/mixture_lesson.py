"""A prior that is a mixture: each component is updated alone, and the data then reweigh them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Points
from symbayes.algebra.terms import times
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import compact, filled
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Label, Leaf, Prose, Step, Table, step
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming
from symbayes.explanation.lessons.general.evidence_steps import LetteredEvidence
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.lessons.general.update import Update
from symbayes.explanation.lessons.statement_steps import values_step
from symbayes.explanation.letters.lettering import lettered_expression, lettered_prior
from symbayes.explanation.structure import StatedPart, Structure
from symbayes.integration.engine import integrate
from symbayes.runtime.records import record

_MOST_COMPONENTS = 6  # each takes a step, and a row of the table


@record
class _Component:
    weight: Scalar
    part: StatedPart
    lettered: LetteredEvidence
    label: Label
    value: Kernel
    """The marginal likelihood under it alone."""

    @property
    def posterior(self) -> Prose:
        update = self.lettered.update
        return (
            update.factors[0].form(update.legend).description()
            if update.factors
            else self.part.description
        )


class MixtureLesson(StatedLesson):
    """It suits a mixture of point masses and of priors that the likelihood keeps in a family."""

    def __init__(self, structure: Structure, suffix: str) -> None:
        (mixture, *others) = structure.priors or [None]
        if mixture is None or others or structure.event is not None or structure.evidence.symbols:
            raise UnsolvedError("The prior is no one mixture.")
        if not 1 < len(mixture.components) <= _MOST_COMPONENTS or len(mixture.variables) > 1:
            raise UnsolvedError("The prior is no one mixture.")
        super().__init__(structure, suffix)
        (self.x,) = mixture.variables
        if self.rest is not None:
            self.rest = lettered_expression(self.rest, frozenset({self.x}), self.legend)
        self.components = [
            self._component(weight, part, f"{suffix}{number}")
            for number, (weight, part) in enumerate(mixture.components, 1)
        ]

    def _component(self, weight: Scalar, part: StatedPart, tag: str) -> _Component:
        axis, legend, priors = part.terms[0].region.axes[self.x], self.legend, []
        if isinstance(axis, Points) and len(axis.values) == 1:
            legend = legend.copy()
            legend.set(self.x, axis.values[0])
        else:
            priors.append(lettered_prior(part, frozenset({self.x}), legend, tag))
        lettered = LetteredEvidence.of(Update.of(self.blocks, self.rest, priors, None, legend))
        if lettered is None or lettered.formula is None:
            raise UnsolvedError("A component has no closed form.")
        if not lettered.symbols <= legend.values.keys():
            raise UnsolvedError("A summary of the data leaves a constant unknown.")
        value = integrate(times(self.structure.likelihood, part.terms)).kernel
        return _Component(weight, part, lettered, Label("m", tag), value)

    def _component_steps(self) -> Iterator[Step]:
        yield from self.model_steps()
        yield from self.prior_steps()
        shared = frozenset().union(*(c.lettered.symbols for c in self.components))
        own = {x for c in self.components for p in c.lettered.update.priors for x in p.letters}
        data = self.legend.behind(shared) - own - self.legend.formulas.keys() - {self.x}
        worked: set[str] = set()
        for number, c in enumerate(self.components):
            update, legend = c.lettered.update, c.lettered.update.legend
            if update.priors:
                (prior,) = update.priors
                name = (
                    naming.Form(prior.named, c.part.cut).description()
                    if prior.named
                    else c.part.description
                )
                opening = ("Take the component ", *name, " alone. ")
                kind = prior.named.family if prior.named and not c.part.cut else str(number)
            else:
                opening = (
                    "Take the component ",
                    Leaf(self.x),
                    " = ",
                    quoted(legend.values[self.x]),
                    " alone. ",
                )
                kind = ""
            first, *others = c.lettered.steps_in_letters(c.label)
            if kind in worked and others:
                *definitions, solved = (chain for s in others for chain in s.equations)
                short = replace(solved, sides=(solved.sides[0], solved.sides[-1]))
                yield Step((*opening, "In the same way,"), (*definitions, short), detail="brief")
            else:
                yield replace(first, reason=(*opening, *first.reason))
                yield from others
            worked.add(kind)
        chains = []
        for c in self.components:
            legend = c.lettered.update.legend
            letters = (x for f in c.lettered.update.factors or () for x in f.letters)
            chains += [
                *map(legend.evaluation, (*c.lettered.update.bounds, *letters)),
                c.lettered.last_chain(c.label, c.value),
            ]
        yield from values_step(self.blocks, data | own, self.legend, *chains, priors=frozenset(own))

    def _table(self, reason: str, posterior: bool) -> Step:
        whole = self.structure.evidence.kernel
        rows = [
            [as_kernel(c.weight), c.value, c.value * c.weight, c.value * c.weight / whole]
            for c in self.components
        ]
        *cells, totals = filled([*rows, [ONE, whole, whole, ONE]])
        assert totals is not None
        width = 5 if posterior else 4
        header = ("component", "weight", "likelihood", "product", "new weight")
        body = (
            (naming.in_words(c.part.description), *(row or ()))
            for c, row in zip(self.components, cells, strict=True)
        )
        footer = (("total",), totals[0], (), *totals[2:])
        table = Table(
            tuple((w,) for w in header[:width]), tuple(row[:width] for row in body), footer[:width]
        )
        return Step((reason,), table=table, detail="brief")

    def evidence_steps(self, label: Label) -> Iterator[Step]:
        yield from self._component_steps()
        yield self._table("Multiply each weight by its component's marginal likelihood.", False)
        reason = "The marginal likelihood of the mixture is the total of the products."
        yield closing(reason, label, value=self.structure.evidence.kernel)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self._component_steps()
        reason = (
            "Bayes' theorem updates the weights too: multiply each by its component's marginal "
            "likelihood, and rescale the products to total 1."
        )
        yield self._table(reason, True)
        whole = self.structure.evidence.kernel
        weights = [
            quoted(share := c.value * c.weight / whole, compact(share)) for c in self.components
        ]
        names = naming.mixture([c.posterior for c in self.components], weights)
        yield step(("So the posterior of ", Leaf(self.x), " is ", *names, "."), detail="brief")
