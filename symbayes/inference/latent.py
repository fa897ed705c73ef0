"""A model of counts, with its factors marked as the probabilities that they are.

Multiplied out, they would not show it. The marks let the engine bound what it cuts off a count.
"""

from symbayes.algebra.masses import as_mass
from symbayes.algebra.terms import Term, times
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.inference.priors import Prior


def marked_joint(likelihood: Likelihood, terms: tuple[Term, ...], prior: Prior) -> tuple[Term, ...]:
    """Likelihood × prior; no terms unless the data and the parameters are discrete."""
    marked = all(map(_is_probability, likelihood.sources)) and prior.marked_terms
    return times(map(as_mass, terms), marked or ())


def _is_probability(source: Source) -> bool:
    if source.bare is not None:
        return bool(source.bare.is_Rational and source.bare <= 1)
    if source.law is not None:
        return not source.law.univariate.continuous
    family = Family.of(source.named) if source.named else None
    return bool(getattr(family, "discrete", False))
