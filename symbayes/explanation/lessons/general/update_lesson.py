"""The general lesson: likelihood and prior in letters, their product, and then the numbers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations

from flint import fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.regions import Points, Region
from symbayes.derivation.display import show, show_arranged
from symbayes.derivation.formulas import joined
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import Equation, Label, Leaf, Prose, Step, step
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Symbol, digits_of, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.in_numbers import model_steps
from symbayes.explanation.lessons.general import update_steps
from symbayes.explanation.lessons.general.counted import Counted
from symbayes.explanation.lessons.general.evidence_steps import LetteredEvidence
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.lessons.general.update import Marginal, Update
from symbayes.explanation.lessons.statement_steps import likelihood_step, prior_step
from symbayes.explanation.letters.lettered import Lettered, agreement
from symbayes.explanation.letters.lettering import (
    joint_prior,
    lettered_expression,
    lettered_prior,
    prior_stems,
    tags,
)
from symbayes.explanation.structure import Structure
from symbayes.integration.rules.continuous.polynomial import PolynomialIntegral
from symbayes.runtime.lazy import cached_property

_BOARD_LENGTH = 14  # of a formula in numbers that is integrated on the board, in letters' worth
_BOARD_DIGITS = 12  # of its integral


class UpdateLesson(StatedLesson):
    """It suits any model of a few parameters whose likelihood and priors each have one formula."""

    weighs = True

    def __init__(self, structure: Structure, suffix: str) -> None:
        super().__init__(structure, suffix)
        free = frozenset(structure.variables) - self.fixed.keys()
        parts = [part for part in structure.priors if free.issuperset(part.variables)]
        alike = any(first & second for first, second in combinations(map(prior_stems, parts), 2))
        own = (
            tags([frozenset(p.variables) for p in parts], by_name=True)
            if alike
            else [""] * len(parts)
        )
        priors = [
            joint_prior(part, tag + suffix)
            if part.variables[1:]
            else lettered_prior(part, free, self.legend, tag + suffix)
            for part, tag in zip(parts, own, strict=True)
        ]
        if any(part.variables[1:] for part in parts) and structure.evidence.kernel.closed:
            raise UnsolvedError("The integrals under this joint prior are worked in numbers.")
        for x, value in self.fixed.items():
            self.legend.set(x, value)
        self._marginals: dict[Symbol, Marginal] = {}
        self._steps: dict[Symbol | None, list[Step]] = {}  # each query's derivation opens on them
        if self.rest is not None and priors:
            legend = self.legend.copy()
            region = Region({x: a for p in priors for x, a in p.term.region.axes.items()})
            counts = structure.counts
            counted = Counted.of(counts, self.rest, region, legend) if counts else None
            rest = counted.term if counted else lettered_expression(self.rest, free, legend)
            self.update = Update.of(self.blocks, rest, priors, structure.event, legend)
            if self.update.factors:  # or else its letters would lead nowhere
                self.legend, self.rest, self.counted = legend, rest, counted
                return
        self.update = Update.of(self.blocks, self.rest, priors, structure.event, self.legend)
        # The data have cut a short formula, which is a family only by a stretch: 1/θ³ on (1/2, 1).
        cuts = (f.cut for f in self.update.factors or () if f.cut)
        if any(symbols_of(cut.lower) or symbols_of(cut.upper) for cut in cuts) and self._by_hand:
            self.update = replace(self.update, factors=None)

    def prior_steps(self) -> list[Step]:
        return [*self.structure.provenance(), *self._prior_steps]

    @cached_property
    def _prior_steps(self) -> list[Step]:
        update = self.update
        steps = [prior_step(update.priors, update.variables, update.known)] if update.priors else []
        if len(update.variables) == 1 and self.structure.improper and self.structure.provenance():
            place = naming.where(update.priors[0].term)  # its formula has just been derived
            said = ("Taken", *place, ", this" if place else " as it is, this")
            reason = (*said, " has an infinite integral, so the prior is improper.")
            steps = [replace(steps[0], reason=reason, equations=(), claims=steps[0].equations)]
        if self.fixed:
            words = ("This model fixes ", *self.legend.listing(list(self.fixed)), ".")
            steps.append(step(words, detail="brief"))
        if (event := self.structure.event) is not None:
            words = ("The prior is then restricted to ", Leaf(event), ", and rescaled.")
            steps.append(step(words, detail="brief"))
        return steps

    @cached_property
    def _by_hand(self) -> bool:
        """Whether the numbers are the lesson: they make a formula that is short enough to
        integrate on the board, or one that is a family by a chance of their own."""
        evidence, variables = self.structure.evidence, self.update.variables
        if evidence.symbols:
            return True
        if len(variables) > 1:
            return False
        if not self.update.factors and naming.recognise(variables, evidence.terms):
            return True
        value = short_value(evidence.kernel, 400) if self._is_short else None
        plain = isinstance(value, fmpq) or len(evidence.parts) == 1
        return value is not None and plain and digits_of(value) <= _BOARD_DIGITS

    @property
    def _is_short(self) -> bool:
        parts = self.structure.evidence.parts
        return sum(length(show(part.term.kernel)) for part in parts) <= _BOARD_LENGTH

    def _has_no_posterior(self, x: Symbol | None) -> bool:
        return x in self.fixed or not self.update.priors

    def _marginal(self, x: Symbol) -> Marginal:
        if x not in self._marginals:
            self._marginals[x] = self.update.about(x).marginal(x)
        return self._marginals[x]

    def posterior(self, x: Symbol | None = None) -> Lettered | None:
        update = self.update
        if self._has_no_posterior(x) or (update.factors is None and self._by_hand):
            return None
        if x is None and self.fixed:
            return None
        if x is None and len(update.variables) > 1:
            return Lettered(update.variables, update.posterior, self.legend)
        x = x or update.variables[0]
        found = self._marginal(x)
        if (family := found.family) is None or family.subject != x:
            return Lettered((x,), found.term, found.legend)
        prior = next((p.named for p in update.priors if p.stated.variables == (x,)), None)
        return Lettered((x,), found.term, found.legend, family.named, family.cut, prior)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step] | None:
        if self._has_no_posterior(x):
            return super().posterior_steps(x)
        if x is not None and self.update.factors is None and self._by_hand:
            return None
        return self._posterior_steps(x)

    def _posterior_steps(self, x: Symbol | None) -> Iterator[Step]:
        if x not in self._steps:
            update = self.update if x is None else self.update.about(x)
            working = self._named if update.factors else self._unnamed
            own = working(update, x if update.variables[1:] else None)
            self._steps[x] = [*self._opening(update), *own]
        yield from self._steps[x]

    def _opening(self, update: Update) -> Iterator[Step]:
        if update is self.update:
            yield from self.model_steps()
            yield from self.prior_steps()
        else:
            own = naming.names(update.variables)
            yield step(
                (
                    *("Likelihood and prior both split into a factor in ", *own),
                    " and a factor in the other parameters, which can be left aside.",
                ),
                detail="brief",
            )
            yield from (likelihood_step(b, update.variables, self.legend) for b in update.blocks)
            yield prior_step(update.priors, update.variables, update.known)
        yield update_steps.product_step(update)

    def _named(self, update: Update, x: Symbol | None) -> Iterator[Step]:
        yield from update_steps.family_steps(update)
        legend, wanted = self.legend, update.factors or ()
        needed, steps = update.posterior.symbols, list[Step]()
        if x is not None:
            marginal = self._marginal(x)
            if marginal.family not in wanted:
                steps += update_steps.marginal_steps(update, x, marginal)
            legend, wanted = marginal.legend, (marginal.family,) if marginal.family else ()
            needed = wanted[0].term.symbols if wanted else needed
        numbers = list(update_steps.substitution_steps(update, legend, needed))
        steps += numbers
        if wanted and (numbers or (x is not None and not steps)):
            words = update_steps.conclusion(wanted, legend)
            if steps and not steps[-1].equations:
                steps[-1] = _joined(steps[-1], step(words))
            else:
                steps.append(step(words, detail="brief"))
        yield from steps[:-1]
        yield from (replace(s, claims=(*s.claims, *self._agreement(update))) for s in steps[-1:])

    def _unnamed(self, update: Update, x: Symbol | None) -> Iterator[Step]:
        held = self._agreement(update)
        if x is not None:
            yield from update_steps.marginal_steps(update, x, self._marginal(x))
        numbers = update_steps.substitution_steps(update, self.legend, update.posterior.symbols)
        if self._by_hand:
            yield from numbers
            first, *others = model_steps.normalising(update.variables, self.structure.evidence)
            again = "Put the numbers in." if first.equations[0].up_to_constant_in else None
            reason = again or "The constant to divide by is the marginal likelihood."
            yield replace(first, reason=(reason,), claims=(*first.claims, *held))
            yield from others
        elif x is None and (mixed := self._mixed_factors(update)):
            yield from numbers
            several = sum(bool(p.stated.components) for p in update.priors) > 1
            kind = "a product of kernels of standard families"
            said = (
                f"Multiply out {'each' if several else 'the'} mixture. Each term is "
                f"{kind if update.variables[1:] else 'the kernel of a standard family'}, and its "
                "weight is its share of the whole integral. So, given the data, "
            )
            claims = (*held, *(claim for form in mixed[1] for claim in form.claims()))
            yield Step((said, *mixed[0], "."), detail="brief", claims=claims)
        elif x is None or self._marginal(x).family is None:
            counted = all(axis.discrete for axis in update.joint.region.axes.values())
            total = "sum" if counted else "integral"
            words = (
                "This is not the kernel of one of the usual families. The posterior is the kernel "
                f"divided by its {total}, so each probability or moment is a ratio of two {total}s."
            )
            verdict, values = Step((words,), detail="brief", claims=held), list(numbers)
            if len(values) == 1 and not values[0].equations and not values[0].table:
                yield _joined(verdict, values[0])
            else:
                yield from (verdict, *values)
        else:
            yield from numbers
            family, legend = self._marginal(x).family, self._marginal(x).legend
            assert family is not None
            chains = tuple(map(legend.evaluation, family.letters))
            yield Step(
                update_steps.conclusion([family], legend),
                chains,
                detail="brief",
                claims=held,
            )

    def _mixed_factors(self, update: Update) -> tuple[Prose, list[naming.Form]] | None:
        evidence = self.structure.evidence
        if (update is not self.update and update.variables[1:]) or not evidence.kernel.closed:
            return None
        only = None if update is self.update else update.variables[0]
        return naming.mixed_factors([part.term for part in evidence.parts], only)

    def _agreement(self, update: Update) -> tuple[Equation, ...]:
        """For the verifier: with its numbers put in, the lesson's posterior is the model's, and
        has the same range."""
        actual = [part.term for part in self.structure.evidence.parts]
        formula = show_arranged(update.posterior.kernel)
        claims = [self.legend.in_numbers(agreement(formula, actual, update.variables))]
        ours, theirs = update.posterior.region, actual[0].region
        for x in () if actual[1:] or ours.conditions or theirs.conditions else update.variables:
            a, b = ours.axes.get(x), theirs.axes.get(x)
            if a and b and type(a) is type(b) is not Points:
                ends = ((a.lower, b.lower), (a.upper, b.upper))
                claims += (
                    self.legend.in_numbers(Equation((show(own), show(true))))
                    for own, true in ends
                    if own is not None and true is not None and own != true
                )
        return tuple(claims)

    @cached_property
    def evidence(self) -> LetteredEvidence | None:
        """The marginal likelihood in letters, unless its numbers are the lesson."""
        worked, update = self.structure.evidence, self.update
        stages = (stage for part in worked.parts for stage in part.stages)
        solutions = (solution for stage in stages for solution in stage.move.solutions)
        expanded = any(isinstance(solution, PolynomialIntegral) for solution in solutions)
        if not update.priors:
            value = short_value(worked.kernel, 400)
            if self.rest or (isinstance(value, fmpq) and digits_of(value) <= _BOARD_DIGITS):
                return None
        elif self._by_hand and (expanded or not update.factors):
            return None
        elif not update.factors and not update.blocks:
            return None  # no letter would stand for anything
        if update.event is not None and self.structure.improper:
            return None
        found = LetteredEvidence.of(update)
        known = self.structure.symbols.union(self.legend.values)
        return found if found and found.symbols <= known else None

    def evidence_steps(self, label: Label) -> Iterator[Step] | None:
        if self.evidence is None:
            return None
        working = self.evidence.steps(label, self.structure.evidence.kernel)
        return chain(self.model_steps(), self.prior_steps(), working)


def _joined(first: Step, second: Step) -> Step:
    """Two steps of words alone, as one."""
    short = (s.reason if s.abridged is None else s.abridged for s in (first, second))
    return replace(
        first,
        reason=(*first.reason, " ", *second.reason),
        abridged=joined(filter(None, short), " "),
        claims=first.claims + second.claims,
        from_decimals=first.from_decimals or second.from_decimals,
    )
