"""An integral as a factor of a kernel: whether it exists, and a ball that holds its value."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from functools import cache, partial
from itertools import pairwise, product
from typing import Any

from flint import arb, fmpq

from symbayes import limits
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.kernel import Factor, Kernel, exponential
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.complex_boxes import disc
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    as_integer,
    digits_of,
)
from symbayes.numerics.quadrature import gauss_legendre, nodes, tail_bounds
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.compiler import Compiler
from symbayes.numerics.quadrature.forms import (
    along_ridge,
    exponent_peak,
    in_factors,
    peak_scale,
    with_rising_factorials,
)
from symbayes.numerics.quadrature.nodes import HalfRangeIntegrand, LogCoordinate, ProductNode, times
from symbayes.numerics.range_map import RangeMap
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_FORGONE_BITS = 19  # of the working precision, that the result need not have
_LOG_GUARD_BITS = 40  # for a logarithm of the order of 10^12, and for cancellation
_FEWEST_BITS = {1: 87, 2: 0}  # on a line, a sign costs nearly as much as 15 digits
_COMPILED_BITS = 256  # of the constants in nodes, so that they seldom need compiling again
_FAR_OUT = (64, 4096)  # the t from which convergence is tried; the second for slow tails
_FEWEST_EVALUATIONS = 10_000  # that even the costliest integrand is allowed
_HIGHEST_ROOT = 4  # q in s = u^q, which multiplies the degree that Gauss's rule must reach
_SPECK = disc(arb(2.0**-20))  # around u = 0


@compared
class CertifiedIntegral(Factor):
    """The integral of a kernel over one or two intervals, with no other symbol in it."""

    kernel: Kernel
    axes: dict[Symbol, Interval] = field(hash=False)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (Term(self.kernel, Region(self.axes)),)

    @property
    def closed(self) -> bool:
        return False

    @cached_property
    def positive(self) -> bool:
        return all(nodes.sign(part.f) > 0 for part in self._parts)

    def __getstate__(self) -> dict[str, Any]:
        dropped = "_parts", "_offered"
        return {name: x for name, x in super().__getstate__().items() if name not in dropped}

    def offer(self, enclose: Callable[[int], arb]) -> None:
        """Another way to a ball of about so many bits, which is tried first."""
        self.__dict__["_offered"] = enclose

    def exists(self) -> bool:
        """Whether it can be shown to be finite; `DivergenceError` if it is shown not to be."""
        with balls.working(128):
            dimension = len(self.axes)
            ends = [_converges(part, dimension) for part in self._parts]
            if False in ends:
                raise DivergenceError(
                    f"the integral over {' and '.join(map(str, self.axes))} diverges"
                )
            if dimension == 1 and None in ends:
                return False
            if dimension == 1 and all(part.is_regular for part in self._parts):
                return True
            return gauss_legendre.is_finite(self._parts, dimension, budget(self._parts) / 10)

    def ball(self, at: Point) -> arb:
        """Its radius is relative to ∫ |f|, so where f cancels the precision must be raised."""
        bits = max(balls.precision(), _FEWEST_BITS[len(self.axes)])
        with balls.working(bits + _LOG_GUARD_BITS):
            if offered := self.__dict__.get("_offered"):
                found: arb = offered(bits - _FORGONE_BITS)
                if found.is_finite() and found.rel_accuracy_bits() >= bits - _FORGONE_BITS - 3:
                    return found
            made = self._parts if balls.precision() <= _COMPILED_BITS else self._compiled()
            found = gauss_legendre.integrate(
                made, len(self.axes), bits - _FORGONE_BITS, budget(self._parts)
            )
        height = self._peak[1]
        with balls.working(bits + int(4 * digits_of(height))):
            return found * balls.ball(height).exp()

    @cached_property
    def _peak(self) -> tuple[Scalar | None, Scalar]:
        return exponent_peak(self.kernel.flat.exponent, self.axes)

    def ball_once(self) -> arb:
        """The last ball serves again if it happens to be as good as a new one need be."""
        found: arb | None = self.__dict__.get("_ball", (0, None))[1]
        if found is not None and found.rel_accuracy_bits() >= balls.precision() - _FORGONE_BITS - 3:
            return found
        return super().ball_once()

    @cached_property
    def _parts(self) -> list[HalfRangeIntegrand]:
        with balls.working(_COMPILED_BITS):
            return self._compiled()

    def _compiled(self) -> list[HalfRangeIntegrand]:
        peak, height = self._peak
        kernel = self.kernel.flat * exponential(-height)
        if len(self.axes) > 1:
            kernel, axes = along_ridge(kernel, self.axes)
            return half_range_integrands(with_rising_factorials(kernel), axes)
        kernel = with_rising_factorials(kernel)
        ((x, axis),) = self.axes.items()
        pieces = (
            [axis] if peak is None else [Interval(axis.lower, peak), Interval(peak, axis.upper)]
        )
        whole = [part for p in pieces for part in half_range_integrands(kernel, {x: p})]
        if all(part.is_regular for part in whole):
            return whole
        # A singularity inside is made the end of two half ranges.
        singular = (b for b, e in kernel.powers.items() if (as_integer(e) or -1) < 0)
        for base in (b for b in singular if isinstance(b, Poly)):
            ends = ([p.lower, *(roots_within(base, x, p) or ()), p.upper] for p in pieces)
            pieces = [Interval(a, b) for row in ends for a, b in pairwise(row)]
        if not pieces[1:]:
            return whole
        return [part for p in pieces for part in half_range_integrands(kernel, {x: p})]


def budget(parts: Sequence[HalfRangeIntegrand]) -> float:
    """How many times an integrand may be evaluated."""
    slowness = max(1, balls.precision() / _COMPILED_BITS) ** 1.5
    cost = nodes.cost(parts[0].f)
    return float(max(limits.QUADRATURE_OPERATIONS / cost, _FEWEST_EVALUATIONS) / slowness)


def _converges(part: HalfRangeIntegrand, dimension: int) -> bool | None:
    if part.root:
        return True
    verdicts = (tail_bounds.converges(part.f, [(arb(t), None)] * dimension) for t in _FAR_OUT)
    return next((verdict for verdict in verdicts if verdict is not None), None)


def half_range_integrands(
    kernel: Kernel, axes: Mapping[Symbol, Interval]
) -> list[HalfRangeIntegrand]:
    """Integrands whose integrals add up to that of the kernel."""
    found = []
    factored = cache(partial(in_factors, Region(axes)))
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
    corner = ComplexBox([arb()] * dimension, [_SPECK] * dimension, root)
    return (g, root) if corner.log_bound(g, ([], [arb.nan()])).is_finite() else None
