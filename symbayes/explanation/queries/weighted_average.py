"""A posterior mean as a compromise between the data and the prior."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import number
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Leaf,
    Negative,
    Node,
    Product,
    Step,
    Sum,
    equation,
)
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import linear, substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable
from symbayes.explanation.letters.formulas import Formula, figure
from symbayes.explanation.letters.lettered import Lettered
from symbayes.explanation.letters.lettering import subscripted
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.printing.letters import parts


def weighted_average(d: LetteredDensity, answer: Answer, mean: Formula) -> Iterator[Step]:
    """The mean as w × a ratio of statistics + (1 − w) × the prior mean, where it is that."""
    legend, prior, formula = d.legend, d.lettered.prior, mean.scalar
    if prior is None or d.support is None:
        return
    before = LetteredDensity(Lettered(d.variables, d.lettered.term, legend, prior))
    if (found := before.solved(term * variable(d.x) for term in before.terms)) is None:
        return
    start, opened = found.scalar, cancel(legend.written_out(formula))
    estimate = _estimate(opened, start, prior.symbols)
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
    if not answer.kernel.flat.symbols and not isinstance(mean.node, Leaf):  # a letter has its value
        sides.append(_mixed([figure(share), figure(1 - share)], [figure(s) for s in ends]))
    words = (
        *("The mean of ", *d.name, " is ", quoted(formula, mean.node), "."),
        *(" That is a weighted average of the data's own estimate, ", quoted(estimate, shown[0])),
        *(", and the prior mean, ", quoted(start, shown[1]), ". The data have the weight ", w, "."),
    )
    chains = (
        own.in_numbers(equation(*definition, *numbers)),
        replace(d.chain(answer, mean.node, *sides), where=own.in_numbers(equation(w)).where),
    )
    claim = own.in_letters(equation(arranged(formula), sides[0]))
    integral = d.identity(d.over_support(Leaf(d.x)), mean.node, mean.conditions)
    yield Step(words, chains, detail="brief", claims=(integral, claim))


def _mixed(weights: Sequence[Node], values: Sequence[Node]) -> Node:
    return Sum(tuple(Product(pair, dotted=True) for pair in zip(weights, values, strict=True)))


def _estimate(after: Scalar, before: Scalar, prior: frozenset[Symbol]) -> Scalar | None:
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
