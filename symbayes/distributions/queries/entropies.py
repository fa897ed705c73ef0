"""Entropy and the Kullback–Leibler divergence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from symbayes.algebra.terms import Term
from symbayes.derivation.tree import Prose
from symbayes.distributions.queries.moments import Question
from symbayes.errors import InputError
from symbayes.exact.scalars import Symbol, unused_symbols
from symbayes.explanation import naming
from symbayes.explanation.queries import entropies
from symbayes.integration.log_densities import log_average
from symbayes.results.result import Result
from symbayes.runtime.records import record


@record
class Law:
    """A proper distribution, with its terms in some variables."""

    question: Question
    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    form: naming.Form | None
    description: Callable[[], Prose]


class _Symbols(Protocol):
    parameters: frozenset[Symbol]
    anonymous: bool

    @property
    def variables(self) -> tuple[Symbol, ...]: ...


def matched(p: _Symbols, q: _Symbols) -> tuple[tuple[Symbol, ...], Sequence[Symbol]]:
    """The variables for each of two distributions, so that like ones have one symbol."""
    own = p.variables
    if len(own) != len(q.variables):
        raise InputError(
            f"One distribution has {len(own)} variable{'s' * (len(own) > 1)} and the other has "
            f"{len(q.variables)}. Compare distributions of the same variables; .marginal gives one."
        )
    moved = [x for x, y in zip(own, q.variables, strict=True) if x != y and x in q.variables]
    if moved and set(own) != set(q.variables) and not (p.anonymous or q.anonymous):
        raise InputError(
            f"The variables {', '.join(map(str, own))} and {', '.join(map(str, q.variables))} "
            f"match neither by name nor by place, as both have {moved[0]} in different places. "
            "Give both distributions the same variables."
        )
    if not q.parameters.isdisjoint(own):
        own = unused_symbols([x.name for x in own], {x.name for x in p.parameters | q.parameters})
    places = dict(zip(p.variables, own, strict=True))
    return own, [places[x] for x in q.variables] if places.keys() == set(q.variables) else own


def entropy(p: Law) -> Result:
    found, names = log_average(p.variables, p.terms), entropies.Names.of_one(p.variables)
    label, value = p.question._label("H", *naming.names(p.variables)), -found.value
    steps = partial(entropies.entropy, found, names, label, value)
    in_letters = partial(entropies.entropy_in_letters, names=names)
    return p.question.after_origin(Result(value, label, steps, found.conditions), in_letters)


def divergence(p: Law, q: Law) -> Result:
    found = log_average(p.variables, p.terms, q.terms)
    names = entropies.Names.of_two(p.variables, (x for t in p.terms + q.terms for x in t.symbols))
    steps = partial(entropies.divergence, found, names, q.description)
    result = Result(found.value, names.divergence, steps, found.conditions + q.question.premises)
    in_letters = partial(entropies.divergence_in_letters, form=q.form, names=names)
    return p.question.after_origin(result, in_letters)
