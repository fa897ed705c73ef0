"""The range of the one parameter of a bare expression, which states none."""

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import EVERYWHERE
from symbayes.algebra.signs import sign_on
from symbayes.distributions.line import Line
from symbayes.distributions.requirements import Requirement
from symbayes.exact.scalars import Poly, Scalar, Symbol, symbols_of, variable

_DEMAND = "The parameter must be in the range of the likelihood"


def natural_domain(x: Symbol, kernel: Kernel) -> tuple[Requirement, ...]:
    """Where none of a formula's factors is negative; for xᵏ (1 − x)ᵐ, from 0 to 1."""
    t, varying = variable(x), kernel.flat.split(frozenset({x}))[0]
    bases: list[Scalar] = [b for b in varying.powers if isinstance(b, Poly) and x in b.free_symbols]
    growing = all(sign_on(e, EVERYWHERE) != -1 for e in varying.powers.values())
    if bases and growing and varying.exponent == 0 and set(varying.powers) <= {t, 1 - t, t - 1}:
        bases = [t, 1 - t]
    return tuple(Requirement(b, ">=", _DEMAND) for b in bases if sign_on(b, EVERYWHERE) is None)


def span(priors: Line) -> tuple[Requirement, ...]:
    """From the least value that the priors allow to the greatest, unless that is one point."""
    ends = {side: priors.end(side) for side in (-1, 1)}
    return tuple(
        Requirement((end - variable(priors.x)) * side, ">=", _DEMAND)
        for side, end in ends.items()
        if end is not None and not symbols_of(end) and end != ends[-side]
    )
