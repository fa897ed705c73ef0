"""Digits of a kernel's sum over very many points: a factor at a time, and only where it matters."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise

from flint import arb, fmpq

from symbayes.algebra.cells import branching
from symbayes.algebra.kernel import Base, Factor, GammaFunction, Kernel, as_kernel, base_symbols
from symbayes.algebra.lookups import Lookup
from symbayes.errors import DivergenceError, DivisionError
from symbayes.exact import balls
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import Scalar, Symbol, as_integer, symbols_of
from symbayes.runtime.progress import progress

_TERMS_PER_BLOCK = 512  # that share one bound, so that a negligible block costs one evaluation
_LONGEST_STRIDE = 20  # between arguments of Γ, past which their product is the slower way
_MOST_HORNER_DEGREE = 16  # a polynomial of higher degree is likely to be sparse


@contextmanager
def pole_is_divergence(x: Symbol, value: Scalar) -> Iterator[None]:
    try:
        yield
    except DivisionError:
        raise DivergenceError(f"the term at {x} = {value} is infinite") from None


def height(kernel: Kernel, x: Symbol, value: Scalar) -> Kernel:
    """The kernel at one point."""
    with pole_is_divergence(x, value):
        found = kernel.subs({x: value})
        return found if found.flat.coefficient else found.flat


def refuse_poles(kernel: Kernel, x: Symbol, values: Sequence[Scalar] | range) -> None:
    """Raise now if a term is infinite, and not when digits are asked for."""
    ends = [fmpq() + v for v in (*values[:1], *values[-1:])]
    if not all(_is_finite(base, e, x, ends) for base, e in kernel.flat.powers.items()):
        with balls.working(64):
            summed(kernel, x, values, None)


def _is_finite(base: Base, e: Scalar, x: Symbol, ends: list[Scalar]) -> bool:
    """Whether a factor plainly has no pole between two ends."""
    if x not in base_symbols(base):
        return base != 0
    inner = base.argument if isinstance(base, GammaFunction) else base
    powers = None if isinstance(inner, Factor) else coefficients(inner, x)
    if powers is None or min(powers) < 0:
        return False
    n = as_integer(e) or 0
    if n < 0 if isinstance(base, GammaFunction) else n > 0:
        return True
    return max(powers) == 1 and all(balls.sign(powers.get(0, 0) + powers[1] * v) > 0 for v in ends)


def summed(
    kernel: Kernel, x: Symbol, values: Sequence[Scalar] | range, weights: Sequence[Scalar] | None
) -> arb:
    """An enclosure of Σ weight × kernel over constants in order. No weights means all are 1.

    Each block of points is bounded by the kernel's ball on its hull. The blocks are summed largest
    first, and one that is below the rounding of the sum so far enters only as a radius.
    """
    if _has_cases(kernel, x):
        scales = _balls(weights or [fmpq(1)] * len(values))
        return sum(map(operator.mul, heights(kernel, x, values), scales), arb())
    blocks = [slice(i, i + _TERMS_PER_BLOCK) for i in range(0, len(values), _TERMS_PER_BLOCK)]
    bounds = [_bound(kernel, x, values[b]) if blocks[1:] else arb("inf") for b in blocks]
    found, tiny = arb(), arb(2) ** -balls.precision() / (1 + len(blocks))
    order = sorted(range(len(blocks)), key=bounds.__getitem__, reverse=True)
    for i in progress(order, "blocks of terms"):
        points, own = values[blocks[i]], None if weights is None else weights[blocks[i]]
        most = bounds[i] * (len(points) if own is None else sum(_balls(own), arb()))
        if most < abs(found) * tiny:
            found += most.union(-most)
            continue
        column = _heights(kernel, x, points)
        found += sum(column if own is None else map(operator.mul, column, _balls(own)))
    return found


def _has_cases(kernel: Kernel, x: Symbol) -> bool:
    """Whether x chooses a branch or a cell, which a ball around it cannot do."""
    tabulated = any(isinstance(base, Lookup) for base in kernel.flat.powers)
    return tabulated or any(branching([kernel.flat], frozenset({x})))


def heights(kernel: Kernel, x: Symbol, points: Sequence[Scalar] | range) -> list[arb]:
    """The kernel's ball at each of some constants."""
    if _has_cases(kernel, x):
        return [height(kernel, x, fmpq() + v).ball() for v in progress(points, "terms")]
    return _heights(kernel, x, points)


def _balls(values: Sequence[Scalar] | range) -> list[arb]:
    return [arb(v) if isinstance(v, int | fmpq) else balls.ball(v) for v in values]


def _bound(kernel: Kernel, x: Symbol, points: Sequence[Scalar] | range) -> arb:
    """A log-concave part that falls away from one end is bounded there. On the hull, its factors
    would each take their own worst value."""
    first, last = _balls(points[:1]) + _balls(points[-1:])
    hull, flat = first.union(last), kernel.flat
    concave = {b: e for b, e in flat.powers.items() if _is_log_concave(b, e, x, hull)}
    found = kernel.ball({x: hull})
    if len(concave) > 1 and len(points) > 1:
        hill = Kernel(fmpq(1), concave)
        for ends in (points[:2], points[:-3:-1]):
            top, beside = (hill.ball({x: v}) for v in _balls(ends))
            if beside < top:
                found = top * (flat / hill).ball({x: hull})
    return found.abs_upper() if found.is_finite() else arb("inf")


def _is_log_concave(base: Base, e: Scalar, x: Symbol, hull: arb) -> bool:
    """Whether a factor is cᵘ, or a negative power of Γ(u) with u > 0, for a linear u."""
    if not isinstance(base, GammaFunction):
        return isinstance(base, fmpq) and base > 0 and linear(e, x) is not None
    line = isinstance(e, fmpq) and e < 0 and linear(base.argument, x)
    return bool(line) and balls.ball(base.argument, {x: hull}) > 0


def _heights(kernel: Kernel, x: Symbol, points: Sequence[Scalar] | range) -> list[arb]:
    flat, xs = kernel.flat, _balls(points)
    consecutive = isinstance(points, range) or all(b - a == 1 for a, b in pairwise(points))
    found = [arb(flat.coefficient)] * len(xs)
    if flat.exponent != 0:
        found = [h * e.exp() for h, e in zip(found, _column(flat.exponent, x, xs), strict=True)]
    for base, e in flat.powers.items():
        column, n = _base_column(base, x, xs, consecutive), as_integer(e)
        if n is None:
            column = list(map(balls.power, column, _column(e, x, xs)))
        elif abs(n) != 1:
            column, n = [b**n for b in column], 1
        found = list(map(operator.truediv if n == -1 else operator.mul, found, column))
    # What is not finite is a zero or a pole that only exact arithmetic can tell.
    return [
        h if h.is_finite() else height(kernel, x, fmpq() + point).ball()
        for h, point in zip(found, points, strict=True)
    ]


def _column(s: Scalar, x: Symbol, xs: list[arb]) -> list[arb]:
    powers = coefficients(s, x)
    if not powers or min(powers) < 0 or max(powers) > _MOST_HORNER_DEGREE:
        return [balls.ball(s, {x: v}) for v in xs]
    if powers.keys() <= {0, 1} and powers.get(1) == 1:
        return xs if 0 not in powers else list(map(balls.ball(powers[0]).__add__, xs))
    found = [balls.ball(powers[max(powers)])] * len(xs)
    for k in reversed(range(max(powers))):
        c = balls.ball(powers.get(k, fmpq()))
        found = [h * v + c for h, v in zip(found, xs, strict=True)]
    return found


def _base_column(base: Base, x: Symbol, xs: list[arb], consecutive: bool) -> list[arb]:
    if not isinstance(base, Factor):
        return _column(base, x, xs)
    if not isinstance(base, GammaFunction) or x not in symbols_of(base.argument):
        alone = as_kernel(base)
        return [alone.ball({x: v}) for v in xs] if base.symbols else [alone.ball()] * len(xs)
    arguments, line = _column(base.argument, x, xs), linear(base.argument, x)
    stride = as_integer(line[1]) if line and consecutive else None
    if not stride or abs(stride) > _LONGEST_STRIDE:
        return [a.gamma() for a in arguments]
    order, m = stride // abs(stride), abs(stride)
    upward = arguments[::order]  # Γ(a + m) = a(a + 1)⋯(a + m − 1) Γ(a)
    ratios = upward[:-1] if m == 1 else [a.rising(m) for a in upward[:-1]]
    return list(accumulate(ratios, operator.mul, initial=upward[0].gamma()))[::order]
