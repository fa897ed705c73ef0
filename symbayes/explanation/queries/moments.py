"""Means, variances and other expectations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symbayes.algebra.kernel import Kernel, as_kernel, power
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term, times
from symbayes.derivation.arranging import arranged
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import number, show_expression
from symbayes.derivation.tree import (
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
    equation,
)
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import Expr, Scalar, from_sympy, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.lesson import Lettered
from symbayes.explanation.lettering import parameters_of, subscripted
from symbayes.explanation.queries.density import (
    Answer,
    Formula,
    LetteredDensity,
    figure,
)
from symbayes.explanation.queries.shares import Shares
from symbayes.printing.letters import parts


def mean(d: LetteredDensity, answer: Answer) -> Iterator[Step]:
    yield from _mean(d, answer)
    if d.is_family and (found := _moment(d, 1)):
        yield from _weighted_average(d, answer, cancel(found.kernel.exact))


def _moment(d: LetteredDensity, k: int) -> Formula | None:
    """E[xᵏ] of a family before any cut, or of a formula."""
    return _expected(d, [Term(power(variable(d.x), k))])


def _expected(d: LetteredDensity, quantity: Sequence[Term]) -> Formula | None:
    return d.solved(times(quantity, d.terms), () if d.family else d.terms)


def _mean(d: LetteredDensity, answer: Answer) -> Iterator[Step]:
    x = variable(d.x)
    if d.lettered.cut and (steps := _truncated_mean(d, answer)):
        return iter(steps)
    found = _moment(d, 1) if answer.kernel.closed and not d.lettered.cut else None
    return _average(d, answer, "mean", Quantity(Leaf(d.x), as_kernel(x)), found)


def _average(
    d: LetteredDensity, answer: Answer, what: str, quantity: Quantity, found: Formula | None
) -> Iterator[Step]:
    """The average of a quantity: by its formula if it has one, or else as it is posed."""
    if found and d.is_family and d.support:
        posed = d.over_support(quantity.shown)
        claim = d.identity(posed, found.node, found.conditions)
        words: Prose = (f"The {what} under ", *d.name, " has a formula in its arguments.")
        if what != "expectation":
            words = (f"Use the formula for the {what} of ", *d.name, ".")
        yield d.by_formula(words, answer, posed, found.node, claims=[claim])
        return
    yield from d.definitions()
    if found:
        words = (f"The {what} has a formula in these letters.",)
        yield d.by_formula(words, answer, d.normalised(d.integral(quantity)), found.node)
    else:
        yield d.ratio(f"The {what}", answer, d.integral(quantity))


def expectation(
    d: LetteredDensity, answer: Answer, expr: Expr, terms: Sequence[Term]
) -> Iterator[Step]:
    if expr == d.x and len(d.variables) == 1:
        return mean(d, answer)
    found = _expected(d, terms) if answer.kernel.closed and not d.lettered.cut else None
    quantity = Quantity(show_expression(expr), as_kernel(from_sympy(expr)))
    return _average(d, answer, "expectation", quantity, found)


def variance(d: LetteredDensity, answer: Answer, first: Answer) -> Iterator[Step]:
    moments = [_moment(d, k) for k in (1, 2)] if answer.kernel.closed else [None]
    m1, m2 = (moments * 2)[:2]
    if m1 and m2 and not d.lettered.cut:
        value = as_kernel(cancel(m2.kernel.exact - m1.kernel.exact**2))
        if found := d.formula(value, m1.conditions + m2.conditions):
            square = _squared_gap(d, m1.node, m1.kernel)
            yield from _average(d, answer, "variance", square, found)
            return
    assert first.label is not None
    before = list(_mean(d, first))
    square = _squared_gap(d, Quantity(first.label, first.kernel), first.kernel)
    yield from before
    yield from (s for s in _average(d, answer, "variance", square, None) if s not in before)


def _squared_gap(d: LetteredDensity, centre: Node, value: Kernel) -> Quantity:
    gap = as_kernel(variable(d.x)) - d.legend.kernel_value(value)
    return Quantity(Power(Sum((Leaf(d.x), Negative(centre))), number(2)), gap**2)


# A mean as a compromise between the data and the prior


def _weighted_average(d: LetteredDensity, answer: Answer, formula: Scalar) -> Iterator[Step]:
    """The mean as w × a ratio of statistics + (1 − w) × the prior mean, where it is that."""
    legend, prior = d.legend, d.lettered.prior
    if prior is None:
        return
    before = LetteredDensity(Lettered(d.variables, d.lettered.term, legend, prior))
    if (found := _moment(before, 1)) is None:
        return
    start, opened = cancel(found.kernel.exact), cancel(legend.opened(Condition(formula)).scalar)
    estimate = _estimate(opened, start, parameters_of(prior))
    if estimate is None:
        return
    weight = cancel((opened - start) / (estimate - start))
    try:
        share, *ends = (legend.value(s) for s in (weight, estimate, start))
    except SymbayesError:  # the estimate has no value, as with no trials
        return
    if not symbols_of(share) and balls.sign(share * (1 - share)) <= 0:
        return
    own = legend.copy()
    below = parts(d.x.name).subscript
    w = Leaf(own.letter(subscripted(own.stem("w", "v", "u"), below)))
    own.formulas[w.expr] = weight
    own.set(w.expr, share)
    definition = own.definition(w.expr).sides
    numbers = [] if symbols_of(share) else [own.with_numbers(definition[1]), show(share)]
    shown = [arranged(estimate), found.node]
    rest = Sum((number(1), Negative(w)))
    sides: list[Node] = [_mixed([w, rest], shown)]
    if not answer.kernel.flat.symbols:
        sides.append(_mixed([figure(share), figure(1 - share)], [figure(s) for s in ends]))
    words = (
        *("That is a weighted average of the data's own estimate, ", quoted(estimate, shown[0])),
        *(", and the prior mean, ", quoted(start, shown[1]), ". The data have the weight ", w, "."),
    )
    chains = (
        own.in_numbers(equation(*definition, *numbers)),
        replace(d.chain(answer, *sides), where=own.in_numbers(equation(w)).where),
    )
    claim = own.in_letters(equation(arranged(formula), sides[0]))
    yield Step(words, chains, claims=(claim,))


def _mixed(weights: Sequence[Node], values: Sequence[Node]) -> Node:
    return Sum(tuple(Product(pair, dotted=True) for pair in zip(weights, values, strict=True)))


def _estimate(after: Scalar, before: Scalar, prior: frozenset[object]) -> Scalar | None:
    """The prior mean that the data would leave unchanged, if that is a formula in the data alone.

    A mean w·R + (1 − w)·m equals the prior mean m just where m = R.
    """
    for f, k in factor(cancel(after - before))[1].items():
        for x in sorted(symbols_of(before) & f.free_symbols, key=str) if k > 0 else ():
            if not (line := linear(f, x)) or line[0] == 0:
                continue
            try:
                found = cancel(substitute(before, {x: -line[0] / line[1]}))
            except SymbayesError:
                continue
            if symbols_of(found) and symbols_of(found).isdisjoint(prior):
                return found
    return None


# A family cut to a range


def _truncated_mean(d: LetteredDensity, answer: Answer) -> list[Step] | None:
    shares = Shares.of(d)
    if shares is None or d.lettered.cut is None or answer.kernel.flat.symbols:
        return None
    return _by_shifted_family(d, answer, shares) or _by_standard_form(d, answer, shares)


def _by_shifted_family(d: LetteredDensity, answer: Answer, shares: Shares) -> list[Step] | None:
    """Where x p(x) is a multiple of another member of the family, as for a beta or a gamma."""
    whole, cut = _moment(d, 1), d.lettered.cut
    assert cut is not None and d.lettered.named is not None
    form = whole and naming.recognise([d.x], [term * variable(d.x) for term in d.terms])
    if not whole or not form or form.cut or form.named.family != d.lettered.named.family:
        return None
    shifted = LetteredDensity(replace(d.lettered, named=form.named))
    if (other := Shares.of(shifted)) is None:
        return None
    ends = [shares.ends(cut)]
    stages = zip(other.stages(ends), shares.stages(ends), strict=True)
    means = whole.node, *[d.legend.with_numbers(whole.node)] * 3
    sides = [
        Product((m, Fraction(*pair)), dotted=True) for m, pair in zip(means, stages, strict=False)
    ]
    words = (
        *("Before the cut the mean is ", quoted(whole.kernel, whole.node), ". The density times "),
        *(Leaf(d.x), " is that mean times the density of ", *shifted.name),
        ", so the mean after the cut holds a ratio of the shares that the two keep.",
    )
    claim = d.identity(
        Product((Leaf(d.x), show(d.kernel))),
        Product((whole.node, show(shifted.kernel))),
        (*whole.conditions, *shares.inside(d.x)),
    )
    return [*shares.definitions(), d.closing(words, answer, *sides, claims=[claim])]


def _by_standard_form(d: LetteredDensity, answer: Answer, shares: Shares) -> list[Step] | None:
    """Where z f(z) has a short antiderivative in the standard score z, as for a normal."""
    standard, cut = shares.standard, d.lettered.cut
    if standard is None or cut is None or (tail := standard.first_moment()) is None:
        return None
    ends = shares.ends(cut)
    stages = shares.stages([ends])
    if not all(end is None or not symbols_of(d.legend.value(end)) for end in ends):
        return None
    scores = [[None if e is None else score(e) for e in ends] for score in standard.scores(d)]
    head = d.spare("g", "h").name
    sides = []
    for i in (0, -1):
        terms = [
            Quantity(
                Label(head, arguments=(z,)), tail.kernel.subs({standard.z: standard.score(end)})
            )
            for z, end in zip(scores[i], ends, strict=True)
            if z is not None and end is not None
        ]
        gap: Node = terms[0] if ends[0] is not None else Negative(terms[0])
        gap = Sum((terms[0], Negative(terms[1]))) if terms[1:] else gap
        m, s = standard.frame(d, numbers=bool(i))
        sides.append(Sum((m, Product((s, Fraction(gap, stages[i])), dotted=True))))
    z = Leaf(standard.z)
    words = (
        "The mean is the centre, plus the scale times the mean of the standard score ",
        z,
        *(" within the cut. Above any ", z, ", the score times its density integrates to "),
        *(Label(head, arguments=(z,)), " = ", quoted(tail.kernel, tail.node), "."),
    )
    return [*shares.definitions(), d.closing(words, answer, *sides)]
