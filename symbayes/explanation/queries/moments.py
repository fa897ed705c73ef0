"""Means, variances and other expectations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from flint import fmpq

from symbayes.algebra.expressions import BRANCHING, terms_of_expression
from symbayes.algebra.kernel import Kernel, as_kernel, power
from symbayes.algebra.regions import Region
from symbayes.algebra.terms import Term, times
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import less, number, scaled, show_expression, sum_of
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import (
    Abbreviation,
    Fraction,
    Label,
    Leaf,
    Node,
    Power,
    Prose,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, from_sympy, variable
from symbayes.explanation import naming
from symbayes.explanation.letters.formulas import Formula, figure, how_integrated
from symbayes.explanation.queries.by_ranges import by_ranges
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.partial_means import by_partial_means
from symbayes.explanation.queries.probabilities import restated
from symbayes.explanation.queries.truncated_mean import truncated_mean
from symbayes.explanation.queries.weighted_average import weighted_average
from symbayes.runtime.records import replaced

_MOST_APART = 4  # terms of a sum, that each keep their own formula


def mean(d: LetteredDensity, answer: Answer) -> list[Step] | None:
    if _is_by_hand(d):
        return None
    found = _moment(d, 1) if d.is_family else None
    return [*(weighted_average(d, answer, found) if found else ())] or [*_mean(d, answer)]


def _is_by_hand(d: LetteredDensity) -> bool:
    """A whole family has its formulas, however short its polynomial is."""
    return d.lettered.cut is not None and d.is_by_hand


def _moment(d: LetteredDensity, k: int) -> Formula | None:
    return _expected(d, [Term(power(variable(d.x), k))])


def _expected(d: LetteredDensity, quantity: Sequence[Term]) -> Formula | None:
    if d.is_family:
        return d.solved(times(quantity, d.terms))
    return d.solved(times(quantity, [d.lettered.term]), [d.lettered.term])


def _mean(d: LetteredDensity, answer: Answer) -> Iterator[Step]:
    if d.source and (inner := _given_parameters(d, d.source)):
        words = (
            *_under_sampling(d, "mean", inner[0]),
            ". Average that over the ",
            f"{d.source.role}",
        )
        return _over_source(d.source, answer, words, inner[0].node, inner[0].kernel)
    found = _moment(d, 1) if answer.kernel.closed else None
    if found is None and d.lettered.cut and (steps := truncated_mean(d, answer)):
        return iter(steps)
    return _average(d, answer, "mean", Quantity(Leaf(d.x), as_kernel(variable(d.x))), found)


def _average(
    d: LetteredDensity, answer: Answer, what: str, quantity: Quantity, found: Formula | None
) -> Iterator[Step]:
    """The average of a quantity: by its formula if it has one, or else as it is posed."""
    if found and d.is_family and d.support:
        posed = d.over_support(quantity.shown)
        claim = d.identity(posed, found.node, found.conditions)
        words: Prose = (f"Use the formula for the {what} of ", *d.name, ".")
        if what == "expectation":
            words = ("Under ", *d.name, " this expectation has a formula.")
        elif isinstance(found.node, Leaf):
            words = (f"The {what} of ", *d.name, " is its parameter ", found.node, ".")
            yield d.by_formula(words, answer, found.node, claims=[claim])
            return
        yield d.by_formula(words, answer, posed, found.node, claims=[claim])
        return
    yield from d.definitions()
    if found:
        posed = d.normalised(d.integral(quantity))
        kind = f"a ratio of two {d.noun}s" if isinstance(posed, Fraction) else f"this {d.noun}"
        yield d.by_formula(
            (f"The {what} is {kind}, which has a formula.",), answer, posed, found.node
        )
    else:
        yield d.ratio(f"The {what}", answer, d.integral(quantity))


def expectation(
    d: LetteredDensity, answer: Answer, expr: Expr, terms: Sequence[Term]
) -> Iterable[Step] | None:
    if _is_by_hand(d):
        return None
    if expr == d.x and len(d.variables) == 1:
        return mean(d, answer)
    found = _expected(d, terms) if answer.kernel.closed else None
    series = d.noun == "sum" and not expr.has(*BRANCHING)
    if found is None and answer.kernel.closed and (len(d.variables) > 1 or series):
        return None  # the rules show how it is found
    if expr.has(*BRANCHING) and (
        parts := by_partial_means(d, answer, terms) or by_ranges(d, answer, terms)
    ):
        return restated(d, expr, parts)
    if found and (short := _at_mean(d, answer, expr) or _about_mean(d, answer, expr)):
        return [short]
    quantity = Quantity(show_expression(expr), as_kernel(from_sympy(expr)))
    if found and (apart := _term_by_term(d, expr)) and length(apart) < length(found.node):
        found = replaced(found, node=apart)
    return _average(d, answer, "expectation", quantity, found)


def _at_mean(d: LetteredDensity, answer: Answer, expr: Expr) -> Step | None:
    """A straight line, with the family's mean put in."""
    level, rest = expr.as_independent(d.x, as_Add=True)
    slope, x = rest.as_coeff_Mul(rational=True)
    if not d.is_family or d.variables[1:] or x != d.x or (centre := _moment(d, 1)) is None:
        return None

    def line(mean: Node) -> Node:
        terms = [scaled(fmpq(slope.p, slope.q), [mean]), *[show_expression(level)] * (level != 0)]
        return sum_of(terms[:: 1 if slope > 0 else -1])

    label = Label("E", arguments=(Leaf(x), *[" | data"] * d.given_data), brackets="[]")
    words = ("Expectation is linear, so only the mean of ", *d.name, " is needed.")
    return d.by_formula(words, answer, line(Quantity(label, centre.kernel)), line(centre.node))


def _about_mean(d: LetteredDensity, answer: Answer, expr: Expr) -> Step | None:
    """A multiple of a squared error, as the variance plus the square of the mean's own error."""
    c, square = expr.as_coeff_Mul(rational=True)
    error, n = square.as_base_exp()
    level, x = error.as_independent(d.x, as_Add=True)
    if not d.is_family or d.variables[1:] or n != 2 or level == 0 or x not in (d.x, -d.x):
        return None
    if not (centre := _moment(d, 1)) or not (spread := _variance(centre, _moment(d, 2))):
        return None

    def whole(variance: Node, mean: Node) -> Node:
        gap = sum_of([mean, show_expression(level if x == d.x else -level)])
        return scaled(fmpq(c.p, c.q), [Sum((variance, Power(gap, number(2))))])

    subject: Prose = Leaf(d.x), *[" | data"] * d.given_data
    named = whole(
        Quantity(Label("Var", arguments=subject), spread.kernel),
        Quantity(Label("E", arguments=subject, brackets="[]"), centre.kernel),
    )
    numbers = whole(*(figure(d.legend.kernel_value(f.kernel)) for f in (spread, centre)))
    words = (
        "A mean squared error is the variance plus the square of the error in the mean. ",
        *("Take both from ", *d.name, "."),
    )
    return d.closing(words, answer, named, whole(spread.node, centre.node), numbers)


def _term_by_term(d: LetteredDensity, expr: Expr) -> Node | None:
    """The expectation of a sum as the sum of its terms' formulas, over no common denominator."""
    if not (d.is_family and expr.is_Add and len(expr.args) <= _MOST_APART):
        return None
    nodes = []
    for term in sorted(expr.args, key=lambda term: term.could_extract_minus_sign()):
        if not term.has(*d.variables):
            nodes.append(show_expression(term))
            continue
        c, rest = term.as_coeff_Mul(rational=True)
        if (own := _expected(d, terms_of_expression(rest))) is None:
            return None
        nodes.append(scaled(fmpq(c.p, c.q), [own.node]))
    return sum_of(nodes)


def _variance(first: Formula | None, second: Formula | None) -> Formula | None:
    if first is None or second is None:
        return None
    value = as_kernel(cancel(second.scalar - first.scalar**2))
    return Formula.of(value, first.conditions + second.conditions)


def variance(d: LetteredDensity, answer: Answer, first: Answer) -> Iterator[Step] | None:
    return None if _is_by_hand(d) else _variance_steps(d, answer, first)


def _variance_steps(d: LetteredDensity, answer: Answer, first: Answer) -> Iterator[Step]:
    centre = _moment(d, 1) if answer.kernel.closed and not d.source else None
    if centre and (found := _variance(centre, _moment(d, 2))):
        square = _squared_gap(
            Leaf(d.x), as_kernel(variable(d.x)), centre.node, d.legend.kernel_value(centre.kernel)
        )
        yield from _average(d, answer, "variance", square, found)
        return
    assert first.label is not None
    before, named = list(_mean(d, first)), Quantity(first.label, first.kernel)
    inner = d.source and _given_parameters(d, d.source)
    if d.source and inner and (spread := (d.lettered.given or [_variance(*inner)])[-1]):
        spread = _by_letter(d, "variance", spread)
        gap = _squared_gap(inner[0].node, inner[0].kernel, named, first.kernel)
        words = (
            *_under_sampling(d, "variance", spread),
            ". Add the square of the error in its mean, and average",
        )
        after = _over_source(
            d.source, answer, words, Sum((spread.node, gap.shown)), spread.kernel + gap.meaning
        )
    else:
        square = _squared_gap(Leaf(d.x), as_kernel(variable(d.x)), named, first.kernel)
        after = _average(d, answer, "variance", square, None)
    yield from before
    yield from (s for s in after if s not in before)


def _squared_gap(shown: Node, value: Kernel, written_centre: Node, centre: Kernel) -> Quantity:
    return Quantity(Power(less(shown, written_centre), number(2)), (value - centre) ** 2)


# A new observation, whose distribution has no closed form


def _given_parameters(
    d: LetteredDensity, source: LetteredDensity
) -> tuple[Formula, Formula | None] | None:
    """Its first two moments under the sampling model alone."""
    if d.lettered.given:
        return d.lettered.given[0], None
    joint, held = d.lettered.term, source.lettered.term
    own = tuple(c for c in joint.region.conditions if d.x in c.symbols)
    region = Region(
        {d.x: joint.region.axes[d.x]}, own, given=(*joint.region.given, *held.region.facts())
    )
    first, second = (
        d.solved([Term(joint.kernel / held.kernel * power(variable(d.x), k), region)])
        for k in (1, 2)
    )
    return (_by_letter(d, "mean", first), second) if first else None


def _by_letter(d: LetteredDensity, what: str, found: Formula) -> Formula:
    """The formula under the letter that the derivation has for it, if it has one."""
    letter = d.lettered.moments.get(what)
    return found if letter is None else replaced(found, node=Abbreviation(Leaf(letter), found.node))


def _under_sampling(d: LetteredDensity, what: str, found: Formula) -> Prose:
    opening: Prose = ("Under the sampling model",)
    if d.source and (d.lettered.moments or d.lettered.given):
        opening = ("Given ", *naming.names(d.source.variables), " and the data")
    return (
        *opening,
        f", the {what} of ",
        Leaf(d.x),
        " is ",
        quoted(found.kernel, found.node),
    )


def _over_source(
    source: LetteredDensity, answer: Answer, words: Prose, shown: Node, value: Kernel
) -> Iterator[Step]:
    yield from source.definitions()
    posed = source.normalised(source.integral(Quantity(shown, source.legend.kernel_value(value))))
    if answer.kernel.closed and (found := _expected(source, [Term(value)])):
        yield source.by_formula((*words, "."), answer, posed, found.node)
    else:
        how = f". The result is found {how_integrated(answer.kernel)}."
        yield source.closing((*words, how), answer, posed)
