"""A model of counts, with its factors marked as the probabilities that they are.

Multiplied out, they would not show it. The marks let the engine bound what it cuts off a count.
"""

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, product
from symbayes.algebra.masses import as_mass
from symbayes.algebra.terms import Term, times
from symbayes.distributions.families.continuous import LocationScale, Normal
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.sources import Source
from symbayes.explanation.catalogue import is_built_in
from symbayes.inference.priors import Prior
from symbayes.integration.rule import Named


def marked_joint(likelihood: Likelihood, terms: tuple[Term, ...], prior: Prior) -> tuple[Term, ...]:
    """Likelihood × prior; no terms unless the likelihood has a bound and the prior is discrete."""
    peaks = [*map(_peak, likelihood.sources)]
    if None in peaks:
        return ()
    peak = product(filter(None, peaks))
    return times((as_mass(term * peak**-1) * peak for term in terms), prior.marked_terms)


def _peak(source: Source) -> Kernel | None:
    """A number that a factor of the likelihood never exceeds."""
    if source.bare is not None:
        return ONE if source.bare.is_Rational and source.bare <= 1 else None
    if source.law is not None:
        return None if source.law.univariate.continuous else ONE
    if source.named is None:
        return None
    family, arguments = Family.of(source.named), source.named.arguments
    if getattr(family, "discrete", False):
        return ONE
    size = source.frame.size if source.frame else source.sample and source.sample.size
    if not isinstance(family, Normal | LocationScale) or not is_built_in(type(family)) or not size:
        return None
    origin = dict.fromkeys({"mean", "location"} & arguments.keys(), fmpq())
    centred = Named(source.named.family, arguments | origin)
    return None if centred.symbols else Family.of(centred).pdf(0).kernel.flat ** size
