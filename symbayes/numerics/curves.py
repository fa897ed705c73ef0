"""Positive functions of one variable, piece by piece: their values, slopes and areas in balls."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

import sympy
from flint import arb, fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.evaluation import compare, enclosure, short_value
from symbayes.algebra.kernel import Factor, Kernel, exponential, power, product, total
from symbayes.algebra.regions import Interval, Points, Region
from symbayes.algebra.sorting import sorted_values
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, variable
from symbayes.numerics.derivatives import log_slope, rational_log_slope, slope
from symbayes.numerics.marginals.marginal import Marginal, marginal_in
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import COSTLY_BITS, ROOT_BITS
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import spend
from symbayes.runtime.records import compared, record

Piece: TypeAlias = tuple[Scalar | None, Scalar | None, tuple[Kernel, ...]]
"""The ends of a range, None if infinite, and the kernels whose sum is the function on it."""

Pieces: TypeAlias = Sequence[Piece]
"""A piecewise function, from left to right."""

SHORT_DEGREE = 12  # of a polynomial whose roots are worth writing down
_WEIGHT_DIGITS = 2000  # of a coefficient in such a polynomial, past which balls are quicker
_PLANAR_BITS = 22  # of a root on a mesh in two dimensions; it serves for four digits
_FORGONE_BITS = 10  # of the working precision, that a marginal need not have
_FACTOR_COST = 25  # operations, at a complex point


class BallFunction:
    """A kernel in x, for its balls at rationals. Its constant, which may be a costly integral, is
    enclosed apart and only once."""

    def __init__(self, kernel: Kernel, x: Symbol) -> None:
        self.x = x
        self.varying, self.constant = kernel.flat.split(frozenset({x}))
        self._scale = arb("nan")

    def scale(self, bits: int) -> arb:
        if self._scale.rel_accuracy_bits() < bits:
            self._scale = enclosure(self.constant, bits)
        return self._scale

    def __call__(self, t: fmpq) -> arb:
        """The point may be closer to an end than the working precision tells."""
        bits = balls.precision()
        for extra in (32, 256, 2048):
            with balls.working(max(bits, t.p.bit_length()) + extra):
                found: arb = self.varying.ball({self.x: arb(t)})
            if found.is_zero() or found.rel_accuracy_bits() > bits // 2:
                break
        return found * self.scale(bits)


@record
class KernelAtPoint(Factor):
    """A kernel at an irrational point, which is wanted only for its digits."""

    kernel: Kernel
    x: Symbol
    place: Scalar

    @property
    def closed(self) -> bool:
        return False

    @property
    def costly(self) -> bool:
        return self.kernel.costly

    @property
    def terms(self) -> tuple[Term, ...]:
        """The same as a sum over one point, for the floating-point check."""
        return (Term(self.kernel, Region({self.x: Points((self.place,), (fmpq(1),))})),)

    def ball(self, at: Point) -> Ball:
        with balls.working(balls.precision() + (0 if self.kernel.costly else 64)):
            found: arb = self.kernel.ball({self.x: balls.ball(self.place)})
        return found


@compared
class Curve:
    """The sum of some kernels in x, each of which is above zero."""

    kernels: tuple[Kernel, ...]
    x: Symbol

    def __reduce__(self) -> tuple[object, ...]:
        return Curve, (self.kernels, self.x)  # balls do not pickle

    @cached_property
    def marginal(self) -> Marginal | None:
        """The integral over other variables that it is a multiple of, if it is that."""
        return None if self.kernels[1:] else marginal_in(self.kernels[0], self.x)

    @property
    def bits(self) -> int:
        """The precision at which its roots are first found."""
        if self.marginal:
            on_plane = self.marginal.is_planar and not self.marginal.log_concave
            return _PLANAR_BITS if on_plane else COSTLY_BITS
        return ROOT_BITS

    @cached_property
    def kernel(self) -> Kernel:
        return total(self.kernels)

    @cached_property
    def size(self) -> int:
        """The number of factors, as a measure of work."""
        return sum(1 + len(f.varying.powers) for f in self._heights)

    @cached_property
    def dlog(self) -> list[Kernel]:
        """The derivative of the logarithm of each kernel."""
        return [log_slope(kernel, self.x) for kernel in self.kernels]

    @cached_property
    def d2log(self) -> list[Kernel]:
        """The second derivative of the logarithm of each kernel."""
        return [slope(dlog, self.x) for dlog in self.dlog]

    @cached_property
    def derivative(self) -> Kernel:
        """Unlike `dlog`, it is finite where a kernel is zero."""
        return total(slope(kernel, self.x) for kernel in self.kernels)

    @cached_property
    def scaled_derivative(self) -> Kernel:
        """The derivative over the first kernel, which has its sign and is shorter."""
        pairs = zip(self.kernels, self.dlog, strict=True)
        return total(kernel / self.kernels[0] * dlog for kernel, dlog in pairs)

    @cached_property
    def second_derivative(self) -> Kernel:
        return slope(self.derivative, self.x)

    @cached_property
    def _heights(self) -> list[BallFunction]:
        return [BallFunction(kernel, self.x) for kernel in self.kernels]

    @cached_property
    def _dlogs(self) -> list[BallFunction]:
        return [BallFunction(dlog, self.x) for dlog in self.dlog]

    @cached_property
    def unscaled(self) -> "Curve":
        """A multiple without the first kernel's constant, which may be a costly integral."""
        return Curve(tuple((k / self._heights[0].constant).flat for k in self.kernels), self.x)

    def at(self, place: Scalar) -> Kernel:
        """The height at any point, for its digits."""
        return total(f.constant * KernelAtPoint(f.varying, self.x, place) for f in self._heights)

    def height(self, t: fmpq) -> arb:
        if self.marginal:
            return self._derivatives(t, 0)[0] * self._heights[0].scale(balls.precision() - 16)
        return sum((f(t) for f in self._heights), arb(0))

    def _derivatives(self, t: fmpq, order: int) -> list[arb]:
        assert self.marginal
        return self.marginal.density(t, balls.precision() - _FORGONE_BITS, order)

    def slope_at(self, t: fmpq) -> arb:
        """A positive multiple of the derivative, which is finite where the curve is zero."""
        if self.marginal:
            return self.marginal.slope(t, balls.precision() - _FORGONE_BITS)
        return self._derivative(t)

    @cached_property
    def _derivative(self) -> BallFunction:
        return BallFunction(self.derivative, self.x)

    def weights(self, t: fmpq) -> list[arb]:
        """Numbers in the ratio of the kernels at t."""
        return [f(t) for f in self._heights] if self.kernels[1:] else [arb(1)]

    def dlog_at(self, t: fmpq) -> arb:
        """The derivative of the logarithm of the sum."""
        if self.marginal:
            height, slope = self._derivatives(t, 1)
            return slope / height
        weights = self.weights(t)
        return self.weighted_dlog(t, weights) / sum(weights, arb(0))

    def weighted_dlog(self, t: fmpq, weights: list[arb]) -> arb:
        return sum((w * dlog(t) for w, dlog in zip(weights, self._dlogs, strict=True)), arb(0))

    def is_stationary_at(self, value: Scalar) -> bool:
        """Whether the slope is proved to be exactly zero."""
        for whole in (False, True):
            try:
                found = short_value(
                    (self.derivative if whole else self.scaled_derivative).subs({self.x: value})
                )
            except SymbayesError:
                continue
            return found is not None and cancel(found) == 0
        return False

    def area(self, start: fmpq, stop: fmpq, error: arb, effort: int) -> arb:
        """Arb's integral to about this error, or a wider ball after `effort` evaluations."""
        bits = balls.precision()
        scaled = [(f.varying, f.scale(bits)) for f in self._heights]
        options = {"abs_tol": error, "eval_limit": effort, "deg_limit": effort}
        with balls.working(max(bits, start.p.bit_length(), stop.p.bit_length()) + 32):
            known = arb(0)
            if scaled[1:]:  # for the slight components of a mixture, height × width is enough
                box, share = arb(start).union(arb(stop)), error / len(scaled)
                areas = [k.ball({self.x: box}) * scale * (stop - start) for k, scale in scaled]
                known = sum((area for area in areas if area.rad() < share), known)
                scaled = [f for f, a in zip(scaled, areas, strict=True) if not a.rad() < share]

            def height(t: Ball) -> Ball:
                spend(_FACTOR_COST * self.size * len(scaled) // len(self.kernels))
                return sum((varying.ball({self.x: t}) * scale for varying, scale in scaled), arb(0))

            return known + balls.integral(height, arb(start), arb(stop), **options)


def smooth_pieces(pieces: Pieces, x: Symbol) -> Iterator[tuple[Curve, RangeMap]]:
    """The pieces as curves, cut where a short polynomial factor vanishes, as at a kink."""
    for lower, upper, written in pieces:
        kernels = _collected([part for kernel in written for part in _components(kernel, x)], x)
        bases = {
            b
            for k in kernels
            for b in k.powers
            if isinstance(b, Poly) and is_short_polynomial(b, x)
        }
        zeros = (r for base in bases for r in roots_within(base, x, Interval(lower, upper)) or ())
        for a, b in pairwise([lower, *sorted_values(zeros), upper]):
            yield Curve(kernels, x), RangeMap(a, b)


def is_short_polynomial(p: Poly, x: Symbol) -> bool:
    """Whether it is a polynomial whose roots are worth writing down."""
    powers = coefficients(p, x)
    return powers is not None and max(powers) <= SHORT_DEGREE


def _components(kernel: Kernel, x: Symbol) -> list[Kernel]:
    """A mixture that was written as one sum of exponentials, as its components."""
    sums = [b for b in kernel.powers if isinstance(b, Poly) and not is_short_polynomial(b, x)]
    if len(sums) != 1 or kernel.powers[base := sums[0]] != 1:
        return [kernel]
    if min(base.terms.values()) < 0 or not all(isinstance(g, sympy.exp) for g in base.generators):
        return [kernel]
    return [kernel / base * Poly({monomial: c}) for monomial, c in base.terms.items()]


def _collected(kernels: Sequence[Kernel], x: Symbol) -> tuple[Kernel, ...]:
    """Like terms collected, and all as one kernel times a polynomial where that is short."""
    weights: dict[Kernel, list[Kernel]] = {}
    for kernel in kernels:
        varying, constant = kernel.split(frozenset({x}))
        weights.setdefault(varying, []).append(constant)
    like = tuple(varying * total(constants) for varying, constants in weights.items())
    exponents = [{b: e for b, e in k.powers.items() if isinstance(e, fmpq)} for k in weights]
    if len(like) == 1 or exponents != [k.powers for k in weights]:
        return like
    bases = {base: None for kernel in weights for base in kernel.powers}
    least = (power(b, min(e.get(b, fmpq()) for e in exponents)) for b in bases)
    first = next(iter(weights))
    common = product((*least, exponential(first.exponent), total(weights[first])))
    parts = []
    for kernel in like:
        varying, constant = (kernel / common).flat.split(frozenset({x}))
        weight = short_value(constant, _WEIGHT_DIGITS)
        if _degree(varying, x) > SHORT_DEGREE or not isinstance(weight, fmpq):
            return like
        parts.append(varying.exact * weight)
    return (common * add(parts),)


def _degree(kernel: Kernel, x: Symbol) -> float:
    """Infinite for anything but a polynomial."""
    degree = 0 if kernel.exponent == 0 else math.inf
    for base, e in kernel.powers.items():
        powers = coefficients(base, x) if isinstance(base, Poly) else None
        degree += math.inf if powers is None else max(powers) * (as_integer(e) or math.inf)
    return degree


def centre(pieces: Pieces, x: Symbol) -> Scalar | None:
    """The point about which a function is symmetric: guessed, and proved by reflecting it."""
    if not all(k.split(frozenset({x}))[0].closed for _, _, kernels in pieces for k in kernels):
        marginal = None if pieces[1:] else Curve(pieces[0][2], x).marginal
        return marginal.centre if marginal else None
    ends = [end for piece in pieces for end in piece[:2] if end is not None]
    if ends:
        middle = (ends[0] + ends[-1]) / 2
    else:
        peaks = [_only_turn(kernel, x) for kernel in pieces[0][2]]
        middle = add(peaks) / len(peaks)
    mirrored = (_mirrors(a, b, x, 2 * middle) for a, b in zip(pieces, pieces[::-1], strict=True))
    return middle if all(mirrored) else None


def _only_turn(kernel: Kernel, x: Symbol) -> Scalar:
    """Where a linear factor of the slope vanishes, as a guess at the centre."""
    rate = rational_log_slope(kernel, x)
    factors = factor(rate)[1] if rate is not None else {}
    lines = (linear(f, x) for f, k in factors.items() if k > 0 and x in f.free_symbols)
    return next((cancel(-line[0] / line[1]) for line in lines if line), fmpq())


def _mirrors(piece: Piece, other: Piece, x: Symbol, twice: Scalar) -> bool:
    (lower, upper, kernels), (start, stop, others) = piece, other
    images = [None if end is None else twice - end for end in (stop, start)]
    if images != [lower, upper] or len(kernels) != len(others):
        return False
    region, left = Region({x: Interval(lower, upper)}), list(kernels)
    for kernel in others:
        image = factorised(kernel.subs({x: twice - variable(x)}).flat, region)
        match = next((i for i, k in enumerate(left) if _is_one((k / image).flat)), None)
        if match is None:
            return False
        del left[match]
    return True


def _is_one(kernel: Kernel) -> bool:
    try:
        return not kernel.symbols and compare(kernel, 1) == 0
    except UnsolvedError:
        return False
