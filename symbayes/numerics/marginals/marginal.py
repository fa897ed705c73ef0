"""What quantiles, modes and regions need of a function g(x) = ∫ f(x, y) dy."""

from __future__ import annotations

from typing import NamedTuple, Protocol, runtime_checkable

from flint import arb, fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.range_map import RangeMap

GUARD_BITS = 40
"""Beyond those that are wanted, for a logarithm of the order of 10^12 and for cancellation."""


class Hill(NamedTuple):
    """Roughly where much of the mass lies. It only tells a search where to start."""

    centre: fmpq
    width: fmpq


class Marginal:
    """Errors are about 2^−bits of the whole area, or of the greatest height.

    Its mesh is kept, and is made again only for more bits.
    """

    log_concave = False
    """Whether g is proved to be so. Otherwise `density` takes any ball, and `ceiling` is known."""
    is_planar = False
    """Whether its mesh has two dimensions, so that it should have no more bits than are needed."""
    is_mixture = False
    """Whether it is one of known families, whose shape needs no further theory."""
    direction = 0
    """1 or −1, if g is proved only to rise or only to fall."""
    pole = False
    """Whether it then grows without bound."""
    centre: Scalar | None = None
    """A point about which g is proved to be symmetric, and from which it falls."""

    def below(self, x: arb | None, bits: int) -> arb:
        """The area to the left of x; for None, all of it."""
        raise NotImplementedError

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        """g and its derivatives up to this order, which is at most 2."""
        raise NotImplementedError

    def slope(self, x: fmpq, bits: int) -> arb:
        return self.density(x, bits, 1)[1]

    def sign_beside(self, x: fmpq, end: Scalar, bits: int) -> int:
        """That of the slope from x all the way to an end, where `density` cannot tell; or 0."""
        return 0

    def is_bounded_at(self, end: Scalar, side: int) -> bool | None:
        """Whether g stays finite towards the end on this side; None if that is not known."""
        return None

    def near_quantile(self, q: fmpq, domain: RangeMap, bits: int) -> arb | None:
        """A narrow ball that is thought to hold it, if that spares costly values of `below`."""
        return None

    def estimate(self, x: float) -> arb:
        """About g(x), for a plot. The error is not bounded."""
        raise NotImplementedError

    def ceiling(self, x: fmpq, side: int, bits: int) -> arb:
        """An upper bound for g from x to the end on this side, or NaN."""
        return arb.nan()

    @property
    def has_ceiling(self) -> bool:
        return False

    @property
    def hill(self) -> Hill:
        raise NotImplementedError


@runtime_checkable
class Meshed(Protocol):
    """A factor that is an integral over other variables."""

    @property
    def marginal(self) -> Marginal | None: ...


def marginal_in(kernel: Kernel, x: Symbol) -> Marginal | None:
    """The marginal that a kernel is a constant multiple of, if there is one."""
    if not kernel.costly:
        return None
    varying = kernel.split(frozenset({x}))[0]
    match list(varying.powers.items()):
        case [(Meshed() as factor, e)] if e == 1 and not varying.exponent:
            return factor.marginal
    return None
