"""What a distribution is hashed by: rounded values that do not depend on how it is written."""

from collections.abc import Hashable, Iterable, Sequence

from flint import fmpq

from symbayes.algebra.evaluation import significant
from symbayes.algebra.kernel import ZERO, Kernel, as_kernel, total
from symbayes.algebra.regions import Axis, Interval, Points
from symbayes.algebra.sorting import outermost, position
from symbayes.algebra.terms import Term, possible
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol
from symbayes.integration.marginals import is_costly
from symbayes.integration.pushforward import sources
from symbayes.integration.univariate import Univariate

SHARES = tuple(fmpq(k, 10007) for k in (3821, 1009, 8713, 11))
"""Parts of a range at which no density is likely to jump."""
_MOST_MARGINALS = 4
_DIGITS = 12


def free_symbols(terms: Iterable[Term]) -> frozenset[Symbol]:
    return NO_SYMBOLS.union(*(term.symbols - term.region.variables for term in terms))


def marginal_cells(x: Symbol, terms: Sequence[Term]) -> tuple[Term, ...]:
    """The density or probabilities of x, as cells whose only axis is its own."""
    dist = Univariate(x, tuple(terms))
    if any(sources(x, term) for term in dist.terms):
        raise UnsolvedError(f"{x} is a function of other variables that could not be inverted.")
    return dist.parts


def point_inside(axis: Axis, share: fmpq) -> Scalar:
    if axis.lower is None:
        return share if axis.upper is None else axis.upper - 1 / share
    return axis.lower + share * (1 if axis.upper is None else axis.upper - axis.lower)


def fingerprint(variables: Sequence[Symbol], terms: Sequence[Term]) -> Hashable:
    """Landmarks of each marginal, in no order, at fixed values of any symbols."""
    if len(variables) > _MOST_MARGINALS:
        return len(variables)
    values = {x: _stand_in(x) for x in free_symbols(terms)}
    try:
        numeric = possible(filter(None, (term.subs(values) for term in terms)) if values else terms)
        return len(variables), frozenset(_landmarks(x, numeric) for x in variables)
    except SymbayesError:
        return len(variables)


def _stand_in(x: Symbol) -> fmpq:
    """A number between 0 and 1, which rises with the name, as the ends a and b of a range do."""
    return SHARES[0] + fmpq(int.from_bytes(x.name.encode()[:4].ljust(4)), 2**33)


def _landmarks(x: Symbol, terms: Sequence[Term]) -> Hashable:
    """For the continuous part and for the discrete part, its ends and its height at one point."""
    parts = marginal_cells(x, terms)
    if any(is_costly(part.kernel) or part.region.conditions for part in parts):
        return None
    found: list[Kernel | None] = []
    for discrete in (False, True):
        if own := [part for part in parts if part.region.axes[x].discrete == discrete]:
            lower = outermost((part.region.axes[x].lower for part in own), -1)
            upper = outermost((part.region.axes[x].upper for part in own), 1)
            ends = [end for end in (lower, upper) if end is not None] or [fmpq()]
            at = ends[0] if discrete else point_inside(Interval(lower, upper), SHARES[0])
            found += (None if end is None else as_kernel(end) for end in (lower, upper))
            found.append(total(_height(part, x, at) for part in own))
    rounded = (kernel and significant(kernel, _DIGITS) for kernel in found)
    return tuple(digits and (int(digits.mantissa), digits.exponent) for digits in rounded)


def _height(part: Term, x: Symbol, at: Scalar) -> Kernel:
    axis = part.region.axes[x]
    ends = ((axis.lower, -1), (axis.upper, 1))
    if any(end is not None and balls.sign(at - end) == side for end, side in ends):
        return ZERO
    if not isinstance(axis, Points):
        return part.kernel.subs({x: at})
    i = position(axis.values, at)
    return part.kernel.subs({x: at}) * axis.weights[i] if axis.values[i] == at else ZERO
