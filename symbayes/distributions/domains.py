"""The range of the one parameter of a bare expression, which states none."""

from collections.abc import Sequence

from symbayes.algebra.regions import EVERYWHERE
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.distributions.requirements import Requirement
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, symbols_of, variable
from symbayes.integration.univariate import Univariate

_DEMAND = "The parameter must be in the range of the likelihood"


def natural_domain(x: Symbol, terms: Sequence[Term]) -> tuple[Requirement, ...]:
    """Where none of a formula's factors is negative; for xᵏ (1 − x)ᵐ, from 0 to 1.

    A formula in pieces states its own range, but its outer pieces stop where they turn negative.
    """
    t, limits = variable(x), []
    for term in terms:
        varying = term.kernel.flat.split(frozenset({x}))[0]
        powers, others = varying.powers, [other.region for other in terms if other is not term]
        bases: list[Scalar] = [b for b in powers if isinstance(b, Poly) and x in b.free_symbols]
        if term.region.conditions:
            odd = (b for b in bases if others and as_integer(powers[b] / 2) is None)
            bases = [b for b in odd if all(sign_on(b, region) == 1 for region in others)]
        elif bases and varying.exponent == 0 and set(powers) <= {t, 1 - t, t - 1}:
            growing = all(sign_on(e, EVERYWHERE) != -1 for e in powers.values())
            bases = [t, 1 - t] if growing else bases
        limits += [b for b in bases if sign_on(b, term.region) is None]
    return tuple(Requirement(b, ">=", _DEMAND) for b in limits)


def span(priors: Univariate) -> tuple[Requirement, ...]:
    """From the least value that the priors allow to the greatest, unless that is one point."""
    ends = {side: priors.end(side) for side in (-1, 1)}
    return tuple(
        Requirement((end - variable(priors.x)) * side, ">=", _DEMAND)
        for side, end in ends.items()
        if end is not None and not symbols_of(end) and end != ends[-side]
    )
