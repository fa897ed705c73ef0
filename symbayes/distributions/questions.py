"""Probabilities and moments, each posed as an integral and explained."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.evaluation import short_value, sign
from symbayes.algebra.expressions import cases
from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import ONE, Base, Kernel, Total, as_kernel, power, value_power
from symbayes.algebra.regions import Axis, Condition, Integers, Points, Region, whole_number
from symbayes.algebra.terms import Term, possible, times
from symbayes.distributions.catalogue import Catalogued
from symbayes.distributions.line import Line
from symbayes.distributions.naming import Form, names, show_density, telling_rows
from symbayes.errors import DivergenceError, DivisionError, InputError, SymbayesError
from symbayes.exact.factoring import factor, real_power, tidy
from symbayes.exact.reading import shown
from symbayes.exact.scalars import HALF, Expr, Scalar, Symbol, add, symbols_of, variable
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.working import added, assuming, divided, working
from symbayes.results.result import Explanation, Result
from symbayes.steps.arithmetic import put_in
from symbayes.steps.compact import filled, in_fractions, reduced
from symbayes.steps.display import settled, show, show_integral, show_named, show_over, show_value
from symbayes.steps.formulas import between, show_expression
from symbayes.steps.tree import (
    FUNCTIONS,
    Call,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    step,
)


@dataclass(frozen=True)
class Question:
    """A distribution that is being asked something, with the steps that lead up to it."""

    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    origin: Explanation
    given_data: bool
    form: Callable[[], Form | None]
    """Finds the named family, which only a derivation needs."""

    def _label(self, head: str, *subject: str | Node, given: Prose = ()) -> Label:
        given += ((", " if given else "") + "data",) * self.given_data
        words = (*subject, " | ", *given) if given else subject
        return Label(head, arguments=words, brackets="[]" if head == "E" else "()")

    def after_origin(self, result: Result) -> Result:
        """The result, with a derivation that starts from the distribution."""
        steps = partial(_one_after_another, self.origin, result.explanation)
        return Result(result.kernel, result.label, steps, result.assumed)

    def _integral(self, worked: Worked, label: Label, reason: str) -> Result:
        steps = partial(_integral_steps, worked, label, reason)
        if reason == "probability" and len(self.variables) == 1:
            steps = partial(_probability_steps, worked, label, self.variables[0], self.form)
        return Result(worked.kernel, label, steps, worked.conditions)

    def _event(self, event: Boolean) -> Result:
        regions = [Term(ONE, Region(conditions=case)) for case in cases(event)]
        worked = integrate(times(self.terms, regions))
        result = self._integral(worked, self._label("P", Leaf(event)), "probability")
        axes = [item for term in self.terms for item in term.region.axes.items()]
        if any(isinstance(axis, Integers) and x in event.free_symbols for x, axis in axes):
            ends = sorted(event.free_symbols.difference(x for x, _ in axes), key=str)
            result.assumed += tuple(whole_number(variable(x)) for x in ends)
        return result

    def probability(self, event: Boolean, given: Boolean | None = None) -> Result:
        if given is None:
            return self.after_origin(self._event(event))
        condition, both = self._event(given), self._event(sympy.And(event, given))
        if not condition.symbolic and not condition:
            raise InputError(
                f"The condition {given} has probability zero, so nothing follows from it. "
                "Condition on an event that can happen."
            )
        label, value = (
            self._label("P", Leaf(event), given=(Leaf(given),)),
            both.kernel / condition.kernel,
        )
        steps = partial(_conditional_steps, both, condition, label, value)
        return self.after_origin(Result(value, label, steps, both.assumed + condition.assumed))

    def point(self, line: Line, value: Scalar) -> Result:
        line = line.apart_from(value)
        label = self._label("P", *names([line.x]), " = ", show(value))
        return self._at_whole(line, value, self._integral(line.at(value), label, "probability"))

    def below(self, line: Line, value: Scalar) -> Result:
        line = line.apart_from(value)
        label = self._label("P", *names([line.x]), " ≤ ", show(value))
        return self._at_whole(line, value, self._integral(line.below(value), label, "probability"))

    def _at_whole(self, line: Line, value: Scalar, result: Result) -> Result:
        """A formula for a count holds at whole numbers, and says so."""
        if symbols_of(value) and any(
            isinstance(t.region.axes[line.x], Integers) for t in line.terms
        ):
            whole = whole_number(value)
            result = Result(
                result.kernel, result.label, result.explanation, (*result.assumed, whole)
            )
        return self.after_origin(result)

    def density(self, line: Line, value: Scalar) -> Result:
        try:
            worked = line.density(value)
        except DivisionError:
            raise DivergenceError(
                f"The density is infinite at {value}. Ask for the probability of an interval."
            ) from None
        return self.after_origin(
            self._integral(
                worked, self._label("f" if symbols_of(value) else "p", show(value)), "density"
            )
        )

    def joint(self, row: Sequence[Scalar], *, discrete: bool) -> Result:
        """The probability, or the density, of several variables at one point."""
        axes = (term.region.axes[x] for term in self.terms for x in self.variables)
        if len(row) != len(self.variables) or any(axis.discrete != discrete for axis in axes):
            raise InputError(
                f"Give one value for each of {', '.join(map(str, self.variables))}: to .pmf if "
                "all are discrete, and to .pdf if all are continuous."
            )
        values, terms = dict(zip(self.variables, row, strict=True)), []
        for term in self.terms:
            region = term.region
            if discrete and any(isinstance(region.axes[x], Points) for x in values):
                equal = (Condition(variable(x) - v, "==") for x, v in values.items())
                terms.append(Term(term.kernel, region.where(equal)))
                continue
            if discrete and any(isinstance(v, fmpq) and v.q != 1 for v in row):
                continue
            simplices = [s for s in region.simplices if s[0] in values]
            sums = (Condition(add(map(variable, s)) - 1, "==") for s in simplices)
            inside = (*Region({x: region.axes[x] for x in values}).facts(), *sums)
            others = tuple(s for s in region.simplices if s not in simplices)
            plain = replace(region.where(inside), simplices=others)
            terms += filter(None, [Term(term.kernel, plain).subs(values)])
        label = self._label("P" if discrete else "p", *between(", ", map(show, row)))
        what = "probability" if discrete else "density"
        return self.after_origin(self._integral(integrate(terms), label, what))

    def _expected(self, subject: Node, terms: Sequence[Term], what: str) -> Result:
        weights = self.terms if what in ("mean", "variance") else possible(self.terms)
        with _existence(what):
            worked = integrate(times(terms, weights))
        label = self._label("E", subject)
        if len(self.variables) == len(terms) == 1 and not terms[0].region.conditions:
            line = Line(self.variables[0], weights)
            steps = partial(_expectation_steps, worked, label, line, terms[0].kernel)
            return Result(worked.kernel, label, steps, worked.conditions)
        return self._integral(worked, label, "expectation")

    def expectation(self, expr: Expr, terms: Sequence[Term]) -> Result:
        return self.after_origin(
            self._expected(show_expression(expr), terms, f"expectation of {shown(expr)}")
        )

    def _moment(self, line: Line, k: int, what: str) -> Result:
        kernel = power(variable(line.x), k)
        return self._expected(show(kernel), [Term(kernel)], what)

    def mean(self, line: Line, form: Form | None) -> Result:
        return self.after_origin(_by_formula(self._moment(line, 1, "mean"), "mean", line, form))

    def variance(self, line: Line, form: Form | None) -> Result:
        second, first = (self._moment(line, k, "variance") for k in (2, 1))
        value, label = second.kernel - first.kernel**2, self._label("Var", *names([line.x]))
        steps = partial(_variance_steps, first, second, label, value)
        result = Result(value, label, steps, first.assumed + second.assumed)
        return self.after_origin(_by_formula(result, "variance", line, form))

    def std(self, variance: Result) -> Result:
        zero = not variance.symbolic and sign(variance.kernel) == 0
        value = as_kernel(0) if zero else value_power(variance.kernel, HALF)
        label = self._label("SD", *names(self.variables))
        return Result(value, label, partial(_root_steps, variance, label, value), variance.assumed)


@contextmanager
def _existence(what: str) -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        raise DivergenceError(
            f"The {what} does not exist: {error}. Use quantiles, which always do."
        ) from None


def _one_after_another(*explanations: Explanation) -> Iterator[Step]:
    for explanation in explanations:
        yield from explanation()


def _integral_steps(worked: Worked, label: Label, what: str) -> Iterator[Step]:
    terms = [reduced(part.term) for part in worked.parts]
    axes = [axis for term in terms for axis in term.region.axes.values()]
    if not axes:
        reason = (
            "Put the value into the formula."
            if terms
            else "No part of the distribution lies there."
        )
        yield from assuming([step(reason, label, *settled(worked.kernel), detail="brief")], worked)
        return
    if len(terms) == len(axes) == 1 and what == "probability":
        line = Line(min(terms[0].region.axes), tuple(terms))
        if points := line.points():
            yield from _finite_steps(worked, label, line, points, None)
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


def _probability_steps(
    worked: Worked, label: Label, x: Symbol, find_form: Callable[[], Form | None]
) -> Iterator[Step]:
    """One step, where the probability is just a tabulated distribution function."""
    flat = worked.value.flat
    tabulated = {b: e for b, e in flat.powers.items() if _function_names(b) and e == 1}
    share = Kernel(fmpq(1), tabulated)
    form = find_form() if len(tabulated) == len(worked.parts) == 1 else None
    usual = form.usual([x]) if form and not flat.symbols else None
    if not form or not usual or short_value(flat / share) != 1 or len(usual) > 1:
        yield from _integral_steps(worked, label, "probability")
        return
    axis = worked.parts[0].term.region.axes[x]
    if form.named.family == "Normal":
        yield from _standardising(form, axis)
    meanings = " and ".join(FUNCTIONS[name] for name in sorted(_function_names(*tabulated)))
    reason = (
        *("The probability is a share of the ", *form.description()),
        f" distribution, which is given by {meanings}.",
    )
    posed = show_over(show_density(usual[0]), x, axis)
    yield step(reason, label, posed, show(share), *settled(worked.kernel), detail="brief")


def _function_names(base: Base) -> set[str]:
    """The distribution functions that a factor is, or is a sum of."""
    if isinstance(base, Total):
        return {n for part in base.parts for inner in part.powers for n in _function_names(inner)}
    return {base.name} if isinstance(base, Function) and base.name in FUNCTIONS else set()


def _standardising(form: Form, axis: Axis) -> Iterator[Step]:
    given = {k: v for k, v in form.named.arguments.items() if not isinstance(v, str | tuple)}
    mean, sd = given["mean"], given.get("sd") or real_power(given["variance"], HALF)
    spread = show(sd) if "sd" in given else Call("sqrt", (show(given["variance"]),))
    chains = (
        equation(
            Fraction(Sum((show(end), Negative(show(mean)))), spread),
            *settled(as_kernel((end - mean) / sd)),
        )
        for end in (axis.lower, axis.upper)
        if end is not None
    )
    if (mean, sd) != (fmpq(0), fmpq(1)):
        yield Step(
            ("Standardise: subtract the mean, and divide by the standard deviation.",),
            tuple(chains),
        )


def _expectation_steps(
    worked: Worked, label: Label, line: Line, quantity: Kernel
) -> Iterator[Step]:
    points = line.points()
    if points is None:
        return _integral_steps(worked, label, "expectation")
    return _finite_steps(worked, label, line, points, quantity)


def _finite_steps(
    worked: Worked, label: Label, line: Line, points: Points, quantity: Kernel | None
) -> Iterator[Step]:
    """A table of the values with their probabilities, and its total."""
    rows: list[list[Kernel] | None] = []
    claims, terms = [], []
    for i in telling_rows(line, points):
        if i is None:
            rows.append(None)
            continue
        value, chance = points.values[i], line.probability_of(points, i)
        terms.append(chance if quantity is None else chance * quantity.subs({line.x: value}))
        rows.append([as_kernel(value), chance, *terms[-1:] * (quantity is not None)])
        if quantity is not None:
            written = Product((put_in(show(quantity), {line.x: show(value)}), show_value(chance)))
            claims.append(equation(written, show_value(terms[-1])))
    if len(rows) == 1 and quantity is None and _has_formula(line):
        at = {line.x: show(points.values[0])}
        words = ("Put ", *names([line.x]), " = ", *at.values(), " into the formula.")
        formula = put_in(show_density(line.terms[0]), at)
        closing = step(words, label, formula, *settled(worked.kernel), detail="brief")
        yield from assuming([closing], worked)
        return
    if len(rows) == 1 and quantity is None:
        reason = (
            "The only value in the event is ",
            show(points.values[0]),
            ": read off its probability.",
        )
        yield step(reason, label, *settled(worked.kernel), detail="brief")
        return
    header: list[Prose] = [names([line.x]), ("probability",)]
    header += [] if quantity is None else [(show(quantity), " × probability")]
    reason_text = (
        "List the values in the event."
        if quantity is None
        else "Weight each value by its probability."
    )
    claims.append(equation(Quantity(label, worked.kernel), *settled(worked.kernel)))
    yield Step((reason_text,), table=Table(tuple(header), filled(rows), claims=tuple(claims)))
    short = len(rows) <= 4 and (bool(worked.symbols) or in_fractions(terms))
    sides = added([t if t.flat.symbols else as_kernel(t.exact) for t in terms]) if short else ()
    closing = step("Add the last column.", label, *sides, *settled(worked.kernel), detail="brief")
    yield from assuming([closing], worked)


def _has_formula(line: Line) -> bool:
    (term, *others) = line.terms
    counted = isinstance(term.region.axes[line.x], Integers)
    return counted and not others and line.x in term.kernel.symbols


def _conditional_steps(
    both: Result, condition: Result, label: Label, value: Kernel
) -> Iterator[Step]:
    yield from condition.explanation()
    yield from both.explanation()
    reason = "Divide the probability of both events by that of the condition."
    yield step(
        reason, label, *divided(both.kernel, condition.kernel), *settled(value), detail="brief"
    )


def _variance_steps(first: Result, second: Result, label: Label, value: Kernel) -> Iterator[Step]:
    steps = list(first.explanation())
    yield from steps
    yield from (s for s in second.explanation() if s not in steps)
    written = Sum((show_value(second.kernel), Negative(Power(show_value(first.kernel), show(2)))))
    reason = "The variance is the mean of the square less the square of the mean."
    yield step(reason, label, written, *settled(value), detail="brief")


def _root_steps(variance: Result, label: Label, value: Kernel) -> Iterator[Step]:
    yield from variance.explanation()
    root = Call("sqrt", (show_value(variance.kernel),))
    reason = "The standard deviation is the square root of the variance."
    yield step(reason, label, root, *settled(value), detail="brief")


def _by_formula(result: Result, what: str, line: Line, form: Form | None) -> Result:
    """The result, explained by its family's formula if that is a short one."""
    if form is None or form.cut is not None:
        return result
    return Result(
        result.kernel,
        result.label,
        partial(_formula_steps, result, what, line.x, form),
        result.assumed,
    )


def _formula_steps(result: Result, what: str, x: Symbol, form: Form) -> Iterator[Step]:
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
    yield step("Put in the values.", result.label, numbers, *settled(result.kernel), detail="brief")
