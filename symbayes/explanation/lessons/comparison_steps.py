"""The marginal likelihoods of several hypotheses, planned together, and the ratio of two."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import show_arranged
from symbayes.derivation.formulas import clauses, scaled, sum_of
from symbayes.derivation.parts import letters_of
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Minor,
    Negative,
    Node,
    Prose,
    Step,
    Sum,
    equation,
)
from symbayes.exact.scalars import Scalar, Symbol, terms_of
from symbayes.explanation.lessons.general.evidence_steps import SUBSTITUTED_LENGTH, LetteredEvidence
from symbayes.explanation.lessons.general.update_lesson import UpdateLesson
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.statement_steps import values_step
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import subscripted
from symbayes.printing import text
from symbayes.printing.letters import parts
from symbayes.runtime.records import record


@record
class Hypothesis:
    """A model's marginal likelihood: its `label`, its `value`, and the `steps` that derive it
    alone, which begin with those of its `lesson`."""

    name: Prose
    label: Label
    value: Kernel
    lesson: Lesson | None
    steps: Callable[[], Iterable[Step]]

    @property
    def heading(self) -> Prose:
        return ("Marginal likelihood under ", *self.name)


def _headed(heading: Prose, steps: Iterable[Step]) -> Iterator[Step]:
    for i, step in enumerate(steps):
        yield step if i else replace(step, heading=heading)


def evidence_steps(hypotheses: Sequence[Hypothesis]) -> Iterator[Step]:
    """Each marginal likelihood, after the likelihood if they state it alike."""
    working = [list(own.steps()) for own in hypotheses]
    openings = [_opening(own, steps) for own, steps in zip(hypotheses, working, strict=True)]
    stated = [text.steps(opening, "full") for opening in openings if opening]
    shared = len(stated) > 1 and len(set(stated)) == 1
    if shared:
        yield from _headed(("Likelihood",), next(filter(None, openings)))
    seen = False
    for own, steps, opening in zip(hypotheses, working, openings, strict=True):
        rest = steps[len(opening) * shared :]
        yield from _headed(own.heading, filter(None, map(_without_data, rest)) if seen else rest)
        seen |= shared and any(step.abridged is not None for step in rest)


def _opening(own: Hypothesis, steps: list[Step]) -> list[Step]:
    """The steps at the start of a derivation that state the likelihood."""
    stated = own.lesson.model_steps() if own.lesson else []
    return stated if [s.reason for s in steps[: len(stated)]] == [s.reason for s in stated] else []


def _without_data(step: Step) -> Step | None:
    if step.abridged is None:
        return step
    return replace(step, reason=step.abridged, table=None) if step.abridged else None


def ratio_in_letters(first: Hypothesis, second: Hypothesis, label: Label) -> list[Step] | None:
    """The Bayes factor as a formula from which the common factors have cancelled, and then its
    numbers; None unless both marginal likelihoods are formulas of one likelihood."""
    lessons = [own.lesson for own in (first, second) if isinstance(own.lesson, UpdateLesson)]
    found = [own.evidence for own in lessons if own.evidence and own.evidence.formula is not None]
    if len(found) < 2 or len({text.steps(own.model_steps(), "full") for own in lessons}) > 1:
        return None
    if (legend := _merged(lessons)) is None:
        return None
    steps, formulas = list(_headed(("Likelihood",), lessons[0].model_steps())), []
    for own, lesson, evidence in zip((first, second), lessons, found, strict=True):
        working, formula = _in_letters(own, lesson, evidence, legend)
        steps += _headed(own.heading, working)
        formulas.append(formula)
    ratio = formulas[0] / formulas[1]
    shown = legend.shortened(_quotient(*formulas))
    cancelled = bool(formulas[0].powers.keys() & formulas[1].powers.keys() - ratio.powers.keys())
    words = (
        *(
            "The Bayes factor of ",
            *first.name,
            " against ",
            *second.name,
            " is the ratio of their ",
        ),
        "marginal likelihoods" + ", from which their common factors cancel" * cancelled + ".",
    )
    chain = legend.in_numbers(equation(label, Fraction(first.label, second.label), shown))
    steps.append(Step(words, (chain,), detail="brief", heading=("Bayes factor",)))
    letters = legend.behind(letters_of(shown))
    value, held = first.value / second.value, formulas[0].symbols | formulas[1].symbols
    last, each = _evaluated(label, shown, value, legend), []
    if not cancelled and not value.flat.symbols and letters >= legend.behind(held):
        for own, formula in zip((first, second), formulas, strict=True):
            each.append(_evaluated(own.label, show_arranged(formula), own.value, legend))
        last = evaluation(label, Fraction(first.label, second.label), value=value)
    chains = (*legend.evaluations(letters), *each, last)
    free = (x for own in lessons for p in own.update.priors for x in p.letters)
    priors = letters.intersection(free)
    ending = list(
        values_step(lessons[0].blocks, letters, legend, *chains, priors=priors, several=True)
    )
    if not any(step.equations for step in ending):  # there are no numbers to put in
        steps[-1] = replace(steps[-1], equations=(replace(chain, value=last.value),))
    return steps + ending


def _evaluated(label: Label, formula: Node, value: Kernel, legend: Legend) -> Equation:
    numbers = legend.with_numbers(formula)
    sides = [numbers if length(formula) <= SUBSTITUTED_LENGTH else Minor(numbers)]
    return legend.in_numbers(evaluation(label, *sides * (numbers != formula), value=value))


def _merged(lessons: Sequence[UpdateLesson]) -> Legend | None:
    """The letters of all the lessons, without their fixed parameters; None if one has two uses."""
    legend = Legend(())
    for lesson in lessons:
        own = lesson.legend
        values = {x: v for x, v in own.values.items() if x not in lesson.fixed}
        for x, value in values.items():
            if x in legend.values and (legend.values[x], legend.formulas.get(x)) != (
                value,
                own.formulas.get(x),
            ):
                return None
        legend.own |= own.own
        legend.taken |= own.taken
        legend.values |= values
        legend.formulas |= own.formulas
        legend.assume(*own.facts_without(lesson.structure.variables))
    return legend


def _in_letters(
    own: Hypothesis, lesson: UpdateLesson, evidence: LetteredEvidence, legend: Legend
) -> tuple[list[Step], Kernel]:
    """The steps to a marginal likelihood's formula, in which a fixed value has a letter."""
    assert evidence.formula is not None
    values: dict[Symbol, Scalar] = {}
    for x, value in lesson.fixed.items():
        stem, accent, below = parts(x.name)
        mark = own.label.subscript if len(own.label.subscript) == 1 else "0"
        values[x] = legend.given(value, subscripted(stem + accent, below, mark))
    formula = evidence.formula.subs(values)
    steps = []
    if lesson.update.priors:
        steps = [*lesson.prior_steps(), *evidence.steps_in_letters(own.label)]
    if values:
        fixed = clauses([(Leaf(x), " at ", arranged(value)) for x, value in values.items()])
        words: Prose = ("This hypothesis fixes ", *fixed, ". Put that in")
        words += (".",) if steps else (", as there is nothing to integrate.",)
    else:
        words = ("With no free parameter, the marginal likelihood is the whole likelihood.",)
    if values or not steps:
        chain = legend.in_numbers(equation(own.label, show_arranged(formula)))
        steps.append(Step(words, (chain,), detail="brief"))
    *earlier, chain = steps[-1].equations
    steps[-1] = replace(steps[-1], equations=(*earlier, replace(chain, value=own.value)))
    return steps, formula


def _quotient(above: Kernel, below: Kernel) -> Node:
    """A ratio without the common factors, in which each side keeps the form of its own."""
    common = Kernel(fmpq(1), {b: e for b, e in above.powers.items() if below.powers.get(b) == e})
    own = (below / common).powers
    if not (above.exponent or below.exponent) and any(len(terms_of(e)) > 1 for e in own.values()):
        return Fraction(show_arranged(above / common), show_arranged(below / common))
    tops, bottoms = (
        []
        if k.exponent == 0
        else list(n.terms)
        if isinstance(n := arranged(k.exponent), Sum)
        else [n]
        for k in (above, below)
    )
    terms = [
        t.operand if isinstance(t, Negative) else Negative(t) for t in bottoms if t not in tops
    ]
    terms += (t for t in tops if t not in bottoms)
    ratio = above / below
    front = show_arranged(ratio / exponential(ratio.exponent))
    exponent = min(sum_of(terms), arranged(ratio.exponent), key=length)
    return scaled(fmpq(1), [front, *[Call("exp", (exponent,))] * (ratio.exponent != 0)])
