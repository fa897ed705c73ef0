"""Gamma functions that cancel, read as linear factors: far out, their logarithms cancel past all
digits. The engine's own reduction is not used, so that a fault in it cannot confirm itself."""

from flint import fmpq

from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import GammaFunction, Kernel
from symbayes.derivation.indexed import RowProduct
from symbayes.exact.scalars import Scalar, as_integer, constant_term

_OF_GAMMAS = (GammaFunction, BetaFunction, Choose, Factorial)
_FEW_GAMMAS = 2  # so few are read as they stand, and an identity between them is tested
_LONGEST_RISE = 100


def linear_factors(kernel: Kernel) -> tuple[Kernel, list[tuple[Scalar, int]]]:
    """The rest of a kernel, and each factor with its power; none unless all the gammas cancel."""
    count = _count(kernel)
    if count and any(isinstance(base, RowProduct) for base in kernel.powers):
        count = _count(kernel.flat)
    if count <= _FEW_GAMMAS:
        return kernel, []
    flat, rest = kernel.flat, {}
    ladders: dict[Scalar, dict[int, int]] = {}  # the power of Γ(foot + rung), by foot and rung
    for base, e in flat.powers.items():
        if not (isinstance(base, GammaFunction) and base.symbols):
            rest[base] = e
        elif (whole := as_integer(e)) is None:
            return kernel, []
        else:
            rung = int(fmpq(constant_term(base.argument)).floor())
            ladders.setdefault(base.argument - rung, {})[rung] = whole
    found = []
    for foot, powers in ladders.items():
        if sum(powers.values()) or max(powers) - min(powers) > _LONGEST_RISE:
            return kernel, []
        for i in range(min(powers), max(powers)):  # foot + i is a factor of every Γ above it
            if above := sum(e for rung, e in powers.items() if rung > i):
                found.append((foot + i, above))
    return Kernel(flat.coefficient, rest, flat.exponent), found


def _count(kernel: Kernel) -> int:
    return sum(isinstance(base, _OF_GAMMAS) and bool(base.symbols) for base in kernel.powers)
