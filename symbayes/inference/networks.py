"""A prior of several finite variables, and any data, as the network that a lesson works on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import sympy

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show_named
from symbayes.derivation.formulas import between, clauses
from symbayes.derivation.tree import Prose
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import SymbayesError
from symbayes.inference.priors import Prior

if TYPE_CHECKING:
    from symbayes.explanation.lessons.lesson import Lesson

_MOST_LISTED = 6  # observations


def network_lesson(
    prior: Prior, likelihood: Likelihood | None = None, evidence: Kernel = ONE
) -> Lesson | None:
    """None unless several discrete variables vary, or one chooses among distributions. With data,
    no variable may be continuous."""
    variables = frozenset(prior.variables)
    discrete = [p for p in prior.parts if _is_discrete(p.terms)]
    if len(prior.variables) != len(prior.parts) or not all(p.proper for p in prior.parts):
        return None
    varying = [p for p in discrete if not _is_point(p.terms) or p.parameters & variables]
    tabled = any(isinstance(p, Conditional) for p in varying)
    mixed = likelihood is None and any(isinstance(p, Conditional) for p in prior.parts)
    if len(varying if likelihood and not tabled else discrete) < 2 - mixed or not prior.parts[1:]:
        return None
    if likelihood and len(discrete) < len(prior.parts):
        return None
    from symbayes.explanation.lessons.networks.counts import is_cut
    from symbayes.explanation.lessons.networks.elimination import FEW_CASES
    from symbayes.explanation.lessons.networks.lesson import NetworkLesson
    from symbayes.explanation.lessons.networks.network import Network, Part
    from symbayes.explanation.lessons.networks.potentials import size
    from symbayes.explanation.lessons.networks.totals import with_totals

    parts = {
        p.variables[0]: Part(
            p.terms,
            p.parameters & variables,
            p.description,
            (),
            p.table if isinstance(p, Conditional) else None,
        )
        for p in prior.parts
    }
    factors = (likelihood.factors or (likelihood,)) if likelihood else ()
    data = [
        Part(f.terms_given(variables), f.symbols & variables, partial(_law, f), _observed(f))
        for f in factors
        if f.symbols or f.kernel != ONE
    ]
    symbols = chain(*(p.parameters for p in prior.parts), *(f.symbols for f in factors))
    network = Network(parts, data, symbols, sympy.true if prior.event is None else prior.event)
    lesson = NetworkLesson(network, evidence)
    if likelihood is None or (len(parts) > 2 and is_cut(evidence)):
        return lesson
    try:
        whole = with_totals(network, [])[1]
        levels = whole.levels_of(whole.ancestry(whole.observed) if data else ())
        whole.likelihoods  # noqa: B018 (so that another lesson is taken if they are too large)
        if data and len(varying) == 2 and not any(p.parameters & variables for p in varying):
            # For a grid of two, the likelihood in letters is the better lesson.
            return lesson if size(levels) <= FEW_CASES else None
    except SymbayesError:
        return None
    return lesson


def _is_discrete(terms: Iterable[Term]) -> bool:
    return all(axis.discrete for term in terms for axis in term.region.axes.values())


def _is_point(terms: Iterable[Term]) -> bool:
    axes = [axis for term in terms for axis in term.region.axes.values()]
    return len(axes) == 1 and isinstance(axes[0], Points) and len(axes[0].values) == 1


def _observed(factor: Likelihood) -> Prose:
    source, *others = factor.sources
    if others or not source.sample or source.frame or not (source.named or source.law):
        return ()
    sample = source.sample
    if sample.size == 1:
        return (quoted(sample.items[0][0]),)
    if sample.ordered and sample.observations and len(sample.observations) <= _MOST_LISTED:
        return between(", ", map(quoted, sample.observations))
    return (quoted(sample.size), " values")


def _law(factor: Likelihood) -> Prose:
    """What the observations follow, or else the formula of their likelihood."""
    source = factor.sources[0]
    if _observed(factor) and source.named:
        return (show_named(source.named.family, source.named.arguments),)
    if _observed(factor) and source.law:
        return (
            _rows(source.law) if isinstance(source.law, Conditional) else source.law.description()
        )
    return (quoted(factor.kernel, factor.statement().sides[-1]),)


def _rows(law: Conditional) -> Prose:
    """Poisson(3) for rain or Poisson(1) for dry. A table of probabilities is not put in words."""
    rows = law.rows.items()
    if (
        law.parents[1:]
        or len(rows) > _MOST_LISTED
        or not all(isinstance(r, Family) for _, r in rows)
    ):
        return ()
    return clauses(((*row.description(), " for ", quoted(v)) for (v,), row in rows), " or ")
