"""A prior of several finite variables, and any data, as the network that a lesson works on."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show_named
from symbayes.derivation.formulas import between
from symbayes.derivation.tree import Prose
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import SymbayesError
from symbayes.inference.priors import Prior

if TYPE_CHECKING:
    from symbayes.explanation.lessons.lesson import Lesson

_MOST_LISTED = 6  # observations


def network_lesson(
    prior: Prior, likelihood: Likelihood | None = None, evidence: Kernel = ONE
) -> Lesson | None:
    """None unless all the variables are finite, and several of them vary."""
    axes = [(p, t.region.axes) for p in prior.parts for t in p.terms]
    if prior.event is not None or len(prior.variables) != len(prior.parts):
        return None
    if not all(a.discrete for _, own in axes for a in own.values()):
        return None
    if sum(bool(p.parameters) or not _is_point(p.terms) for p in prior.parts) < 2:
        return None
    from symbayes.explanation.lessons.networks.elimination import FEW_CASES
    from symbayes.explanation.lessons.networks.lesson import NetworkLesson
    from symbayes.explanation.lessons.networks.network import Network, Part
    from symbayes.explanation.lessons.networks.potentials import size

    variables = frozenset(prior.variables)
    parts = {
        p.variables[0]: Part(p.terms, p.parameters & variables, p.description) for p in prior.parts
    }
    factors = (likelihood.factors or (likelihood,)) if likelihood else ()
    data = [
        Part(f.terms_given(variables), f.symbols & variables, partial(_law, f), _observed(f))
        for f in factors
        if f.symbols or f.kernel != ONE
    ]
    symbols = [x for p in prior.parts for x in p.parameters] + [
        x for f in factors for x in f.symbols
    ]
    network = Network(parts, data, symbols)
    try:
        levels = network.levels_of(variables)
        varying = [x for x, own in levels.items() if own[1:]]
        grid = len(varying) < 3 and not any(parts[x].parents.intersection(varying) for x in varying)
        if data and grid and (size(levels) > FEW_CASES or not varying[1:]):
            return None  # its likelihood in letters is the better lesson
        network.likelihoods  # noqa: B018 (so that another lesson is taken if they are too large)
    except SymbayesError:
        return None
    return NetworkLesson(network, evidence)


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
        return () if isinstance(source.law, Conditional) else source.law.description()
    return (quoted(factor.kernel, factor.statement().sides[-1]),)
