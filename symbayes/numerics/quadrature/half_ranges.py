"""The arms of a range, each from a middle point to one end, and a kernel on each of them."""

import itertools
import math
from collections.abc import Mapping
from functools import cache, partial

from flint import arb, fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.kernel import Kernel, as_kernel, base_symbols
from symbayes.algebra.regions import Interval, Region
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, terms_of, variable
from symbayes.numerics.quadrature import functions, nodes
from symbayes.numerics.quadrature.boxes import Box
from symbayes.numerics.quadrature.compiler import Writer
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, LogCoordinate, Product, times
from symbayes.numerics.range_map import RangeMap

_HIGHEST_ROOT = 4
_NEAR_BITS = 6
_SPECK = functions.disc(arb(2.0**-20))


def arms(kernel: Kernel, axes: Mapping[Symbol, Interval]) -> list[HalfRangeIntegrand]:
    """Integrands whose integrals add up to that of the kernel."""
    found = []
    factored = cache(partial(in_factors, Region(axes)))
    maps = (RangeMap(a.lower, a.upper, _unit(kernel, x, a)) for x, a in axes.items())
    for halves in itertools.product(*(m.halves for m in maps)):
        f = Writer(dict(zip(axes, halves, strict=True)), factored).integrand(kernel)
        found.append(
            HalfRangeIntegrand(*_without_tail(f, len(axes)) or (f, 0), nodes.is_regular(f))
        )
    return found


def in_factors(region: Region, s: Scalar) -> Kernel:
    return factorised(as_kernel(cancel(s)), region)


def _unit(kernel: Kernel, x: Symbol, axis: Interval) -> fmpq:
    """Where to cut a half-line: at 1, or near the peak b/a of a variance's x^(−a) exp(−b/x), if
    the units of the data put that far from 1."""
    b = -terms_of(kernel.exponent).get(frozenset({(x, -1)}), fmpq())
    a = -kernel.powers.get(variable(x), fmpq())
    alone = sum(x in base_symbols(base) for base in kernel.powers) == 1
    if not alone or axis != Interval(fmpq()) or not isinstance(a, fmpq) or a <= 0 or b <= 0:
        return fmpq(1)
    bits = int((b / a).p.bit_length() - (b / a).q.bit_length())
    return fmpq(4) ** (bits // 2 if abs(bits) > _NEAR_BITS else 0)


def _without_tail(f: Product, dimension: int) -> tuple[Product, int] | None:
    """The integrand in a root u of s, if it is analytic at u = 0 and so has no tail to follow."""
    root = 1
    for p in nodes.walk(f):
        if min(p.rates) < 0 or any(isinstance(base, LogCoordinate) for base, _ in p.powers):
            return None
        root = math.lcm(root, p.rates[0].denominator, p.rates[1].denominator)
    if root > _HIGHEST_ROOT or not all(f.rates[:dimension]):
        return None
    rate = nodes.plain(fmpq(-1, root))  # |dt/du| = root / u
    g = times((f, Product(root**dimension, (rate, rate if dimension == 2 else 0))))
    corner = Box([arb()] * dimension, [_SPECK] * dimension, root)
    return (g, root) if corner.log_bound(g, ([], [arb.nan()])).is_finite() else None
