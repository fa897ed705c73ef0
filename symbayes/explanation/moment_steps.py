"""The steps that explain a probability or a moment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import Base, Kernel, Total, as_kernel, power
from symbayes.algebra.regions import Axis, Integers, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import filled, in_fractions, reduced
from symbayes.derivation.display import quoted, show, show_named, show_value
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.integral_display import posed_as, show_integral, show_over
from symbayes.derivation.tree import (
    Call,
    Explanation,
    Fraction,
    Group,
    Label,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Step,
    Sum,
    Table,
    equation,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import factor, real_power, tidy
from symbayes.exact.scalars import HALF, Symbol, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.integral_steps import added, assuming, divided, working
from symbayes.explanation.naming import Form, names, show_density
from symbayes.explanation.tabulating import telling_rows
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.univariate import Univariate

_TABULATED = {
    "beta_cdf": "I, the regularised incomplete beta function",
    "gamma_cdf": "P, the regularised lower incomplete gamma function",
    "gamma_tail": "Q, the regularised upper incomplete gamma function",
    "normal_cdf": "Φ, the standard normal distribution function",
}


class Answer(Protocol):
    """An earlier result, as a later one's steps use it."""

    kernel: Kernel
    label: Node | None
    explanation: Explanation


def value_steps(reason: str, label: Label, value: Kernel, *written: Node) -> Iterator[Step]:
    """The one step of a value that is read off a formula."""
    yield closing(reason, label, *written, value=value)


def integral_steps(worked: Worked, label: Label, what: str) -> Iterator[Step]:
    terms = [reduced(part.term) for part in worked.parts]
    axes = [axis for term in terms for axis in term.region.axes.values()]
    if not axes:
        reason = (
            "Put the value into the formula."
            if terms
            else "No part of the distribution lies there."
        )
        yield from assuming([closing(reason, label, value=worked.kernel)], worked)
        return
    if len(terms) == len(axes) == 1 and what == "probability":
        dist = Univariate(min(terms[0].region.axes), tuple(terms))
        if points := dist.points():
            yield from _finite_steps(worked, label, dist, points, None)
            return
    verb = "sum" if all(axis.discrete for axis in axes) else "integral"
    reason = {
        "probability": f"The probability is the {verb} of the distribution over the event.",
        "expectation": f"An expectation is the {verb} of the quantity times the distribution.",
        "density": "Put the value in, and integrate out the other parameters.",
    }[what]
    yield from assuming(
        [step(reason, label, show_integral(terms, worked.value), detail="brief")], worked
    )
    yield from working(worked, label, "the normalising constant")


def event_steps(
    explanation: Explanation, terms: Sequence[Term], event: Boolean, value: Kernel
) -> Iterator[Step]:
    """The steps of a probability, held to the event as it was written, and not as it was cut."""
    *steps, last = explanation()
    yield from steps
    # Of several relations, one with a root or a logarithm need not be defined everywhere.
    gaps = (r.lhs - r.rhs for r in event.atoms(sympy.Rel))
    defined = event.is_Relational or all(gap.is_rational_function() for gap in gaps)
    if defined and all(len(term.region.axes) == 1 for term in terms):
        inside = as_kernel(variable(sympy.Piecewise((1, event), (0, True))))
        sides = posed_as([term * inside for term in terms]), show_value(value)
        last = replace(last, claims=(*last.claims, equation(*sides)))
    yield last


def probability_steps(
    worked: Worked, label: Label, x: Symbol, find_form: Callable[[], Form | None]
) -> Iterator[Step]:
    """One step, where the probability is just a tabulated distribution function."""
    flat = worked.value.flat
    tabulated = {b: e for b, e in flat.powers.items() if _function_names(b) and e == 1}
    share = Kernel(fmpq(1), tabulated)
    form = find_form() if len(tabulated) == len(worked.parts) == 1 else None
    usual = form.usual([x]) if form and not flat.symbols else None
    if not form or not usual or short_value(flat / share) != 1 or len(usual) > 1:
        yield from integral_steps(worked, label, "probability")
        return
    axis = worked.parts[0].term.region.axes[x]
    if form.named.family == "Normal":
        yield from _standardising(form, axis)
    meanings = " and ".join(_TABULATED[name] for name in sorted(_function_names(*tabulated)))
    reason = (
        *("The probability is a share of the ", *form.description()),
        f" distribution, which is given by {meanings}.",
    )
    posed = show_over(show_density(usual[0]), x, axis)
    yield closing(reason, label, posed, show(share), value=worked.kernel)


def _function_names(base: Base) -> set[str]:
    """The distribution functions that a factor is, or is a sum of."""
    if isinstance(base, Total):
        return {n for part in base.parts for inner in part.powers for n in _function_names(inner)}
    return {base.name} if isinstance(base, Function) and base.name in _TABULATED else set()


def _standardising(form: Form, axis: Axis) -> Iterator[Step]:
    given = {k: v for k, v in form.named.arguments.items() if not isinstance(v, str | tuple)}
    mean, sd = given["mean"], given.get("sd") or real_power(given["variance"], HALF)
    spread = show(sd) if "sd" in given else Call("sqrt", (show(given["variance"]),))
    chains = (
        evaluation(
            Fraction(Sum((show(end), Negative(show(mean)))), spread),
            value=as_kernel((end - mean) / sd),
        )
        for end in (axis.lower, axis.upper)
        if end is not None
    )
    if (mean, sd) != (fmpq(0), fmpq(1)):
        yield Step(
            ("Standardise: subtract the mean, and divide by the standard deviation.",),
            tuple(chains),
        )


def expectation_steps(
    worked: Worked, label: Label, dist: Univariate, quantity: Kernel
) -> Iterator[Step]:
    points = dist.points()
    if points is None:
        return integral_steps(worked, label, "expectation")
    return _finite_steps(worked, label, dist, points, quantity)


def _finite_steps(
    worked: Worked, label: Label, dist: Univariate, points: Points, quantity: Kernel | None
) -> Iterator[Step]:
    """A table of the values with their probabilities, and its total."""
    rows: list[list[Kernel] | None] = []
    claims, terms = [], []
    for i in telling_rows(dist, points):
        if i is None:
            rows.append(None)
            continue
        value, chance = points.values[i], dist.probability_of(points, i)
        terms.append(chance if quantity is None else chance * quantity.subs({dist.x: value}))
        rows.append([as_kernel(value), chance, *terms[-1:] * (quantity is not None)])
        if quantity is not None:
            written = Product((put_in(show(quantity), {dist.x: show(value)}), show_value(chance)))
            claims.append(equation(written, show_value(terms[-1])))
    if len(rows) == 1 and quantity is None and _has_formula(dist):
        at = {dist.x: show(points.values[0])}
        words = ("Put ", *names([dist.x]), " = ", quoted(points.values[0]), " into the formula.")
        formula = put_in(show_density(dist.terms[0]), at)
        yield from assuming([closing(words, label, formula, value=worked.kernel)], worked)
        return
    if len(rows) == 1 and quantity is None:
        reason = (
            "The only value in the event is ",
            quoted(points.values[0]),
            ": read off its probability.",
        )
        yield closing(reason, label, value=worked.kernel)
        return
    header: list[Prose] = [names([dist.x]), ("probability",)]
    if quantity is not None:
        shown = show(quantity)
        bracketed = Group(shown) if isinstance(shown, Sum) else shown
        header.append((quoted(quantity, bracketed), " × probability"))
    reason_text = (
        "List the values in the event."
        if quantity is None
        else "Weight each value by its probability."
    )
    table = Step((reason_text,), table=Table(tuple(header), filled(rows)), claims=tuple(claims))
    short = len(rows) <= 4 and (bool(worked.symbols) or in_fractions(terms))
    sides = added([t if t.flat.symbols else as_kernel(t.exact) for t in terms]) if short else ()
    last = closing("Add the last column.", label, *sides, value=worked.kernel)
    yield from assuming([table, last], worked)


def _has_formula(dist: Univariate) -> bool:
    (term, *others) = dist.terms
    counted = isinstance(term.region.axes[dist.x], Integers)
    return counted and not others and dist.x in term.kernel.symbols


def conditional_steps(
    both: Answer, condition: Answer, label: Label, value: Kernel
) -> Iterator[Step]:
    yield from condition.explanation()
    yield from both.explanation()
    reason = "Divide the probability of both events by that of the condition."
    yield closing(reason, label, *divided(both.kernel, condition.kernel), value=value)


def variance_steps(first: Answer, second: Answer, label: Label, value: Kernel) -> Iterator[Step]:
    steps = list(first.explanation())
    yield from steps
    yield from (s for s in second.explanation() if s not in steps)
    written = Sum((show_value(second.kernel), Negative(Power(show_value(first.kernel), show(2)))))
    reason = "The variance is the mean of the square less the square of the mean."
    yield closing(reason, label, written, value=value)


def root_steps(variance: Answer, label: Label, value: Kernel) -> Iterator[Step]:
    yield from variance.explanation()
    root = Call("sqrt", (show_value(variance.kernel),))
    reason = "The standard deviation is the square root of the variance."
    yield closing(reason, label, root, value=value)


def formula_steps(result: Answer, what: str, x: Symbol, form: Form) -> Iterator[Step]:
    """The formula in letters, which the engine derives like any other, and then the numbers."""
    try:
        family, values = Catalogued.of(form.named).in_letters({x.name})
        terms = family.terms_for((x,))
        moments = [
            integrate(term * power(variable(x), k) for term in terms)
            for k in (1, 2)[: 1 + (what != "mean")]
        ]
        mean = moments[0].kernel.exact
        formula = mean if what == "mean" else moments[1].kernel.exact - mean * mean
    except SymbayesError:
        formula = fmpq()
    powers = factor(formula)[1]
    if not powers or not all(isinstance(g, sympy.Symbol) for f in powers for g in f.generators):
        yield from result.explanation()
        return
    shown = show_expression(tidy(formula))
    quantity = as_kernel(variable(x)) if what == "mean" else power(variable(x) - mean, 2)
    parts = [part.term for part in integrate(terms).parts]
    posed = show_integral([term * quantity for term in parts])
    general = step(
        (f"The {what} of ", show_named(*family.named), " has a general formula."), posed, shown
    )
    yield from assuming([general], moments[-1])
    numbers = put_in(shown, {letter: show(value) for letter, value in values.items()})
    assert result.label is not None
    yield closing("Put in the values.", result.label, numbers, value=result.kernel)
