"""The derivations of a marginal likelihood and of a posterior."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Protocol

from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import compact, reduced
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral, show_over, throughout
from symbayes.derivation.tree import (
    Equation,
    Fraction,
    Label,
    Leaf,
    Product,
    Prose,
    Quantity,
    Step,
    step,
)
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.in_numbers.hypotheses import Hypotheses
from symbayes.explanation.in_numbers.integral_steps import assuming, show_cells, working
from symbayes.explanation.tabulating import is_by_cases
from symbayes.integration.engine import Worked


class StatedPrior(Protocol):
    """A joint prior, as the steps present it."""

    @property
    def variables(self) -> tuple[Symbol, ...]: ...
    @property
    def terms(self) -> tuple[Term, ...]: ...
    def description(self) -> Prose: ...
    def restriction_steps(self) -> Iterator[Step]: ...


def subscript(name: str | None) -> str:
    """The subscript that stands for a model: 0 for H0, and otherwise its name."""
    numbered = re.fullmatch(r"[HM]_?([0-9]+)", name or "")
    return numbered[1] if numbered else name or ""


def marks(names: Sequence[str]) -> list[str]:
    """What tells the letters of several priors apart. A word is too long to stand on each."""
    found = [*map(subscript, names)]
    short = all(len(mark) <= 1 for mark in found)
    return found if short else [str(number) for number in range(1, len(found) + 1)]


def evidence_steps(
    likelihood: Sequence[Term], prior: StatedPrior, evidence: Worked, label: Label
) -> Iterator[Step]:
    if not prior.variables:
        reason = "With no free parameter, the marginal likelihood is the likelihood itself."
        yield closing(reason, label, show(evidence.value), value=evidence.kernel)
        return
    opening: Prose = (
        "The marginal likelihood averages the likelihood over the prior, under which ",
        *prior.description(),
        ".",
    )
    if restriction := list(prior.restriction_steps()):
        yield step(opening, detail="brief")
        yield from restriction
        opening = ("Now average the likelihood over the restricted prior.",)
    table = Hypotheses.of(likelihood, prior.variables, prior.terms, evidence)
    if table is not None:
        yield from [step(opening, detail="brief")] * (not restriction)
        yield table.tabulated()
        yield from assuming([table.total_step(label)], evidence)
        return
    terms = [reduced(part.term) for part in evidence.parts]
    constant, posed = "the constants outside the integral", [show_integral(terms, evidence.value)]
    if len(terms) == len(likelihood) == len(prior.terms) == len(terms[0].region.axes) == 1:
        ((x, axis),) = terms[0].region.axes.items()
        kernel, density = likelihood[0].kernel, prior.terms[0]
        if isinstance(axis, Points):
            constant, posed = "the constant of the likelihood", []
            if len(axis.values) == 1 and axis.weights[0] == 1 and not restriction:
                yield from _at_one_value(kernel, x, axis.values[0], evidence, label, constant)
                return
            opening += () if is_by_cases(kernel) else (" The likelihood is ", quoted(kernel), ".")
        elif not terms[0].region.conditions and ONE not in (kernel, density.kernel.flat):
            body = Product((show(kernel), naming.show_density(density)), dotted=True)
            posed = [show_over(body, x, axis)]
            if kernel.split(frozenset({x}))[1] == ONE:
                flat = x not in density.kernel.symbols
                constant = "the prior density" if flat else "the prior's normalising constant"
    first = step(opening, *([label, *posed] if posed else []), detail="brief")
    yield from assuming([first], evidence)
    yield from working(evidence, label, constant)


def _at_one_value(
    likelihood: Kernel, x: Symbol, point: Scalar, evidence: Worked, label: Label, constant: str
) -> Iterator[Step]:
    if is_by_cases(likelihood):  # its formula would only list the cases that do not apply
        words = (
            *("All the prior's weight is on ", Leaf(x), " = ", quoted(point)),
            ", so the marginal likelihood is the likelihood there.",
        )
        yield from assuming([closing(words, label, value=evidence.kernel)], evidence)
        return
    averaged = (
        *("The marginal likelihood averages the likelihood, ", quoted(likelihood)),
        ", over the prior. ",
    )
    if likelihood.exponent == 0:
        first, *rest = working(evidence, label, constant)
        yield replace(first, reason=(*averaged, *first.reason), detail="brief")
        yield from rest
        return
    # An exponent is put in whole: apart, its constant would leave exp(0) behind.
    reason = (
        *(*averaged, "All the weight is on the one value ", Leaf(x), " = ", quoted(point)),
        ", so put that value in.",
    )
    written = put_in(show(likelihood), {x: show(point)})
    yield from assuming([closing(reason, label, written, value=evidence.kernel)], evidence)


def posterior_steps(
    likelihood: Sequence[Term], prior: StatedPrior, evidence: Worked
) -> Iterator[Step]:
    """The working in numbers, for a model that has no lesson in letters."""
    opening = step(("Before the data, ", *prior.description(), "."), detail="brief")
    return chain([opening], assuming(normalising(prior.variables, evidence), evidence))


def posterior_terms(evidence: Worked) -> tuple[Term, ...]:
    """Likelihood × prior / m."""
    scale = Term(evidence.kernel**-1, Region(given=evidence.conditions))
    return tuple(part.term * scale for part in evidence.parts)


def normalising(variables: Sequence[Symbol], evidence: Worked) -> Iterator[Step]:
    """From likelihood × prior in numbers to the posterior."""
    posterior = posterior_terms(evidence)
    form = naming.recognise(variables, posterior)
    named = form.cut is None if form else len(variables) > 1 and naming.factorise(posterior)
    if named and len(posterior) == 1:
        region = posterior[0].region
        kernel = posterior[0].kernel.split(region.variables)[0]
        sides = naming.density_label(variables, True), show(kernel)
        posed = Quantity(sides[0], evidence.parts[0].term.kernel)
        # Any two formulas are proportional at a single point, so these are compared elsewhere.
        single = all(isinstance(a, Points) and len(a.values) == 1 for a in region.axes.values())
        shape = Equation(sides, tuple(variables), None, posed, () if single else throughout(region))
        words = "The posterior is proportional to the likelihood times the prior."
        yield Step((words,), (shape,), detail="brief")
    elif not named:
        label = Label("m")
        reason = (
            "The posterior is the likelihood times the prior, divided by the marginal likelihood."
        )
        posed_ = show_cells(evidence)
        yield step(reason, label, posed_)
        yield from working(evidence, label, "the constants outside the integral")
        if 1 < len(evidence.parts) <= 3:
            whole = evidence.kernel
            shares = tuple(
                evaluation(
                    Fraction(compact(p.value), compact(whole)),
                    value=as_kernel(SolvedIntegral((p.term,), p.value)) / whole,
                )
                for p in evidence.parts
            )
            yield Step(("The posterior weight of each piece is its share of ", label, "."), shares)
    yield from distribution_steps.conclusion(
        variables, posterior, "posterior", None if named else Label("m")
    )
