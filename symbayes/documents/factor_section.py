"""The part of a handout that compares the models, and concludes."""

from collections.abc import Iterator, Sequence
from functools import cmp_to_key

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import total
from symbayes.derivation.tree import Detail, Fraction, Label, Table, equation
from symbayes.documents.blocks import Block, Heading, say, shortened, worked
from symbayes.documents.model_sections import is_possible
from symbayes.documents.wording import valued
from symbayes.inference.comparison import BayesFactor, Comparison, ratio_steps, show_name
from symbayes.inference.model import Model


def bayes_factors(models: Sequence[Model], names: Sequence[str], detail: Detail) -> Iterator[Block]:
    """Two models in the order given; of more, a table and then the best against the next best."""
    if not any(map(is_possible, models)):
        yield say("The data are impossible under every hypothesis, so none can be preferred.")
        return
    evidence = [model.evidence.kernel for model in models]
    numeric = not any(m.flat.symbols for m in evidence)
    order = list(range(len(models)))
    if len(models) > 2 and numeric:
        by_value = cmp_to_key(compare)
        order.sort(key=lambda i: by_value(evidence[i]), reverse=True)
    i, j = order[:2] if is_possible(models[order[1]]) else order[1::-1]
    factor = BayesFactor((models[i], models[j]), (names[i], names[j]))
    if len(models) > 2:
        yield from _ranking(models, names, order, numeric)
    yield from _definition(factor)
    steps = [s for s in ratio_steps(factor.models, factor.names) if s.equations]
    yield from (block for block in worked(steps, detail) if not isinstance(block, Heading))
    if not numeric:
        return
    yield Heading(("Conclusion",), minor=True)
    yield say(*factor.reading())
    best, other = (i, j) if factor >= 1 else (j, i)
    if factor != 1:
        share = evidence[best] / total(evidence)
        nearly_sure = is_possible(models[other]) and compare(share, fmpq(999, 1000)) > 0
        chance = ("above 0.999",) if nearly_sure else valued(share)
        opening = "If the hypotheses were equally probable beforehand, the probability of "
        yield say(opening, *show_name(names[best]), " is now ", *chance, ".")


def _ranking(
    models: Sequence[Model], names: Sequence[str], order: Sequence[int], numeric: bool
) -> Iterator[Block]:
    base = next(i for i in order if is_possible(models[i]))
    yield say(
        *("The table divides each marginal likelihood by that of ", *show_name(names[base])),
        ", which is the greatest" * numeric + ", to give a Bayes factor. With equal prior "
        "probabilities, the posterior probability of a hypothesis is its share of the total of the "
        "marginal likelihoods.",
    )
    equal = [fmpq(1, len(models))] * len(models)
    table = Comparison([models[i] for i in order], [names[i] for i in order], equal).table
    yield Table(table.header, tuple(shortened(table.rows)))
    yield say("The first two are now compared in detail.")


def _definition(factor: BayesFactor) -> Iterator[Block]:
    first, second = map(show_name, factor.names)
    assert factor.label is not None
    yield say("The Bayes factor of ", *first, " against ", *second, " is defined as")
    chances = (Label("p", arguments=("data | ", *name)) for name in (first, second))
    yield equation(factor.label, Fraction(*chances))
    yield say(
        *("It says how many times as probable the data are under ", *first, " as under ", *second),
        *(". A value above 1 favours ", *first, ", and one below 1 favours ", *second),
        ". It is also the factor that turns the prior odds into the posterior odds.",
    )
