"""A kernel as an integrand on each half range, and the work that its quadrature may take."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.exact import balls
from symbayes.exact.complex_boxes import disc
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.numerics.quadrature import nodes
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.forms import in_factors, peak_scale
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, LogCoordinate, ProductNode, times
from symbayes.numerics.range_map import RangeMap

COMPILED_BITS = 256
"""Of the constants in nodes, so that they seldom need compiling again."""

_FEWEST_EVALUATIONS = 10_000  # that even the costliest integrand is allowed
_HIGHEST_ROOT = 4  # q in s = u^q, which multiplies the degree that Gauss's rule must reach
_SPECK = disc(arb(2.0**-20))  # around u = 0
_SPECK_BITS = 64  # far finer than the speck, and cheap for a special function


def budget(parts: Sequence[HalfRangeIntegrand]) -> float:
    """How many times an integrand may be evaluated."""
    slowness = max(1, balls.precision() / COMPILED_BITS) ** 1.5
    cost = nodes.cost(parts[0].f)
    return float(max(limits.QUADRATURE_OPERATIONS / cost, _FEWEST_EVALUATIONS) / slowness)


def factoriser(axes: Mapping[Symbol, Interval]) -> Callable[[Scalar], Kernel]:
    """`in_factors`, found once for all the half ranges. Making a `functools.cache` is slow."""
    known: dict[Scalar, Kernel] = {}
    return lambda s: known.get(s) or known.setdefault(s, in_factors(Region(axes), s))


def half_range_integrands(
    kernel: Kernel, axes: Mapping[Symbol, Interval]
) -> list[HalfRangeIntegrand]:
    """Integrands whose integrals add up to that of the kernel."""
    found = []
    factored = factoriser(axes)
    maps = (RangeMap(a.lower, a.upper, peak_scale(kernel, x, a)) for x, a in axes.items())
    for halves in product(*(m.halves for m in maps)):
        placed = dict(zip(axes, halves, strict=True))
        f = Compiler(placed, factored).integrand(kernel)
        g, root = _without_tail(f, len(axes)) or (f, 0)
        found.append(HalfRangeIntegrand(g, root, nodes.is_regular(f), placed))
    return found


def _without_tail(f: ProductNode, dimension: int) -> tuple[ProductNode, int] | None:
    """The integrand in u, where s = u^q, and q; if it is analytic at u = 0 and so has no tail."""
    root = 1
    for p in nodes.walk(f):
        if min(p.rates) < 0 or any(isinstance(base, LogCoordinate) for base, _ in p.powers):
            return None
        root = math.lcm(root, p.rates[0].denominator, p.rates[1].denominator)
    if root > _HIGHEST_ROOT or not all(f.rates[:dimension]):
        return None
    if dimension > 1 and not all(nodes.is_regular(nodes.at_end(f, axis)) for axis in (0, 1)):
        return None  # as where a scale nears 0 at each observation, which a tail can bound
    rate = nodes.plain(fmpq(-1, root))  # |dt/du| = root / u
    g = times((f, ProductNode(root**dimension, (rate, rate if dimension == 2 else 0))))
    with balls.working(_SPECK_BITS):
        corner = ComplexBox([arb()] * dimension, [_SPECK] * dimension, root)
        return (g, root) if corner.log_bound(g, ([], [arb.nan()])).is_finite() else None
