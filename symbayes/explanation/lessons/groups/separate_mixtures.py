"""Parameters that each have data of their own, of which some have a mixture for a prior."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, Self

from symbayes.algebra.kernel import Kernel, as_kernel, product, total
from symbayes.algebra.terms import Term
from symbayes.derivation.compact import compact, filled
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Label, Leaf, Prose, Step, Table, step
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact.scalars import Symbol
from symbayes.explanation import naming
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.lessons.general.update_lesson import UpdateLesson
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.letters.lettered import Lettered, agreement
from symbayes.explanation.structure import StatedPart, Structure
from symbayes.integration.engine import integrate
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_MOST_ROWS = 24  # one for each component of each parameter
_MOST_SAID = 2  # parameters whose posteriors a sentence repeats


class _Component(NamedTuple):
    """The `evidence` for it leaves out a factor that the other components share."""

    weight: Kernel
    prior: Prose
    posterior: naming.Form
    joint: Term
    evidence: Kernel


class SeparateMixturesLesson(Lesson):
    """It suits priors whose every component the likelihood keeps in a family."""

    def __init__(self, structure: Structure, suffix: str, stated: list[Step]) -> None:
        self.structure, self.suffix, self.stated = structure, suffix, stated
        self.components = {p.variables[0]: self._updated(p) for p in structure.priors}

    @classmethod
    def plan(cls, structure: Structure, suffix: str = "") -> Self | None:
        priors = structure.priors
        rows = sum(len(part.components) or 1 for part in priors)
        if not 1 < len(priors) < rows <= _MOST_ROWS or any(p.variables[1:] for p in priors):
            return None
        if structure.event is not None or structure.evidence.symbols or structure.improper:
            return None
        if structure.likelihood[1:] or structure.likelihood[0].region.conditions:
            return None
        stated = _sampling_steps(structure, suffix)
        try:
            return cls(structure, suffix, stated) if stated else None
        except SymbayesError:
            return None

    def _updated(self, part: StatedPart) -> list[_Component]:
        (x,), found = part.variables, []
        own = self.structure.likelihood[0].kernel.split(frozenset({x}))[0]
        for weight, component in part.components or [(1, part)]:
            joint = component.terms[0] * own
            form = naming.recognise([x], [joint]) if joint.symbols == {x} else None
            if form is None or component.terms[1:]:
                raise UnsolvedError("A component is not kept in a family.")
            evidence = integrate([joint]).kernel
            found.append(
                _Component(as_kernel(weight), component.description, form, joint, evidence)
            )
        return found

    def model_steps(self) -> list[Step]:
        return self.stated

    def prior_steps(self) -> list[Step]:
        before = ("Before the data, ", *self.structure.description, ".")
        return [*self.structure.provenance(), step(before, detail="brief")]

    @cached_property
    def _unmixed(self) -> UpdateLesson | None:
        priors = tuple(map(_first_component, self.structure.priors))
        return UpdateLesson.plan(replaced(self.structure, priors=priors), self.suffix)

    def _in_letters(self, x: Symbol | None) -> UpdateLesson | None:
        """A parameter whose prior is no mixture is updated alike, whatever the others' are."""
        return None if x is None or self.components[x][1:] else self._unmixed

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        general = UpdateLesson.plan(self.structure, self.suffix)
        return general.evidence_steps(label) if general else None

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        return lesson.posterior(x) if (lesson := self._in_letters(x)) else None

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        return lesson.posterior_steps(x) if (lesson := self._in_letters(x)) else self._by_table(x)

    def _by_table(self, x: Symbol | None) -> Iterator[Step]:
        yield from (*self.stated, *self.structure.provenance())
        wanted = self.components if x is None else {x: self.components[x]}
        lines = [(u, c, own) for u, own in wanted.items() for c in own]
        numbers = filled(
            [(c.weight, c.evidence / own[0].evidence, _share(c, own)) for _, c, own in lines]
        )
        rows = []
        for (u, c, own), cells in zip(lines, numbers, strict=True):
            weight, ratio, new = cells if cells and own[1:] else ((), (), ())
            name = (Leaf(u),) * (c is own[0])
            rows.append((name, c.prior, weight, c.posterior.description(), ratio, new))
        header = "", "prior", "weight", "updated", "ratio", "new weight"
        words = (
            "The priors are independent, and each parameter has data of its own, so each is "
            "updated alone. Each component of a prior, times the likelihood, is the kernel of the "
            "updated one. Multiply each weight by the ratio of its component's marginal likelihood "
            "to the first's, and rescale the products to total 1."
        )
        claims = [claim for _, c, _ in lines for claim in c.posterior.claims()]
        every = (total(c.joint.kernel * c.weight for c in own) for own in self.components.values())
        actual = [part.term for part in self.structure.evidence.parts]
        claims.append(agreement(show(product(every)), actual, self.structure.variables))
        table = Table(tuple((word,) for word in header), tuple(rows))
        yield Step((words,), table=table, detail="brief", claims=tuple(claims))
        if len(wanted) <= _MOST_SAID:
            clauses = (_said(*pair) for pair in sorted(wanted.items(), key=lambda p: len(p[1])))
            said = [w for clause in clauses for w in (" and, independently of that, ", *clause)]
            yield step(("So, given the data, ", *said[1:], "."), detail="brief")


def _first_component(part: StatedPart) -> StatedPart:
    return part.components[0][1] if part.components else part


def _share(c: _Component, among: list[_Component]) -> Kernel:
    return c.weight * c.evidence / total(other.weight * other.evidence for other in among)


def _said(x: Symbol, components: list[_Component]) -> Prose:
    laws = [c.posterior.description() for c in components]
    weights = [quoted(w := _share(c, components), compact(w)) for c in components]
    return (Leaf(x), *naming.distributed(naming.mixture(laws, weights) if laws[1:] else laws[0]))


def _sampling_steps(structure: Structure, suffix: str) -> list[Step]:
    """The likelihood and the data. Groups are stated as if they all had one plain prior, so that
    no column of their table holds a prior's numbers."""
    plain, u = _first_component(structure.priors[0]), structure.variables[0]
    shared = tuple(
        replaced(plain, variables=(x,), terms=tuple(t.renamed({u: x}) for t in plain.terms))
        for x in structure.variables
    )
    many = len(shared) > _MOST_SAID
    if many and (groups := GroupLesson.plan(replaced(structure, priors=shared), suffix)):
        return groups.model_steps()
    lesson = StatedLesson.plan(structure, suffix)
    return [*lesson.model_steps(), *lesson.values_steps()] if lesson else []
