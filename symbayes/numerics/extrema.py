"""A density cut into stretches, on each of which it only rises, only falls, or is flat."""

import math
from collections.abc import Iterator, Sequence
from functools import cmp_to_key
from itertools import pairwise

import sympy
from flint import arb, fmpq

from symbayes.algebra.cuts import roots_within
from symbayes.algebra.evaluation import compare, short_value
from symbayes.algebra.kernel import ZERO, Kernel, exponential, power, product, total
from symbayes.algebra.regions import Interval
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer
from symbayes.integration.marginals import sorted_values
from symbayes.integration.univariate import Univariate
from symbayes.numerics.asymptotics.expansions import limit
from symbayes.numerics.curves import Curve
from symbayes.numerics.quadrature.certified import Certified
from symbayes.numerics.quadrature.symmetry import are_mirror_images
from symbayes.numerics.roots import BITS, Chart, rationals
from symbayes.numerics.slope_samples import Low
from symbayes.numerics.turning_points import MOST_DEGREE, is_short, turns
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_DIGITS = 200  # of the weights in such an equation


@record
class Knot:
    """An end of a stretch. `side` is that of the end of a piece, or 0 at a turn inside one.

    If an end is `low`, its stretch falls towards it only as far as any higher level can tell.
    One that `fades` is infinite, and its stretch falls towards it: a density falls to 0 there.
    """

    curve: Curve
    place: Scalar | None
    side: int = 0
    low: Low | None = None
    fades: bool = False

    @cached_property
    def height(self) -> Kernel | None:
        """The limit of the density from within the stretch; None if it is infinite."""
        if self.fades:
            return ZERO
        if not self.side and isinstance(self.place, Poly):
            return self.curve.at(self.place)
        limits = [limit(k, self.curve.x, self.place, self.side or 1) for k in self.curve.kernels]
        return None if None in limits else total(k for k in limits if k is not None)


@record
class MonotoneInterval:
    """`way` is 1 if the density rises from `left` to `right`, −1 if it falls, and 0 if flat."""

    left: Knot
    right: Knot
    way: int

    @property
    def top(self) -> Knot:
        finite_right = not self.way and self.left.place is None
        return self.right if self.way > 0 or finite_right else self.left

    @property
    def bottom(self) -> Knot:
        return self.left if self.way > 0 else self.right

    @cached_property
    def chart(self) -> Chart:
        """The range. At an irrational turn it stops just short, at a rational."""
        inner = rationals(self.left.place, self.right.place, 2 * BITS)
        pairs = zip((self.left, self.right), inner, strict=True)
        return Chart(*(knot.place if knot.side else near for knot, near in pairs))

    @property
    def curve(self) -> Curve:
        return self.left.curve


def ranks(heights: Sequence[Kernel | None]) -> list[int]:
    """For each height, the number of different ones below it. None is infinite.

    Heights that no precision tells apart share a rank; `are_equal` says whether that is proved.
    """
    with balls.working(BITS + 48):  # as a region will need of any integral in them
        rough = [arb("inf") if height is None else height.ball() for height in heights]

    negligible = max((h.lower() for h in rough if h.is_finite()), default=arb()) * 2**-64

    def order(i: int, j: int) -> int:
        side = int(rough[i] > rough[j]) - int(rough[i] < rough[j])
        return side or _higher(heights[i], heights[j], (rough[i] - rough[j]).rad() < negligible)

    found, rising = [0] * len(heights), sorted(range(len(heights)), key=cmp_to_key(order))
    for i, j in pairwise(rising):
        found[j] = found[i] + bool(order(i, j))
    return found


def are_equal(heights: Sequence[Kernel | None]) -> bool:
    """Whether they are proved to be."""
    try:
        return not any(_higher(a, b, may_tie=False) for a, b in pairwise(heights))
    except UnsolvedError:
        return False


def _higher(a: Kernel | None, b: Kernel | None, may_tie: bool = True) -> int:
    """The sign of a − b; with `may_tie`, 0 also if no precision tells them apart."""
    if a is None or b is None:
        return (a is None) - (b is None)
    try:
        return compare(*_without_mirror_images(a, b))
    except UnsolvedError:
        if may_tie:
            return 0
        raise


def _without_mirror_images(a: Kernel, b: Kernel) -> tuple[Kernel, Kernel]:
    """Less a positive integral in each, if reflecting its variable turns one into the other."""
    first, second = (
        [f for f, e in k.flat.powers.items() if isinstance(f, Certified) and e == 1] for k in (a, b)
    )
    for f, g in zip(first, second, strict=False):
        if f.axes == g.axes and f.positive and are_mirror_images(f.kernel, g.kernel, f.axes):
            return a / f, b / g
    return a, b


def stretches(dist: Univariate, share: fmpq) -> list[MonotoneInterval]:
    """From left to right. Neighbours may go the same way, where two pieces meet.

    The ceiling of a low end is at most this share of the greatest height.
    """
    x = dist.x
    found: list[MonotoneInterval] = []
    for lower, upper, written in dist.pieces:
        kernels = gathered([part for kernel in written for part in _opened(kernel, x)], x)
        for a, b in pairwise([lower, *_zeros(kernels, x, Interval(lower, upper)), upper]):
            found += _of_piece(Curve(kernels, x), a, b, share)
    return found


def limit_at(dist: Univariate, value: Scalar) -> Kernel | None:
    """The density's limit; None if it is infinite. Where pieces meet, the right one gives it."""
    dist.require_numbers("the limit of the density")
    started = [p for p in dist.pieces if p.lower is None or balls.sign(value - p.lower) >= 0]
    lower, upper, kernels = started[-1]
    sides = [s for s, end in ((-1, upper), (1, lower)) if end is None or balls.sign(value - end)]
    first, *others = (Knot(Curve(kernels, dist.x), value, side).height for side in sides)
    if any(_higher(first, other, may_tie=False) for other in others):
        raise InputError(
            f"The density jumps at {dist.x} = {value}, where its formula has no value. Ask for it "
            "a little to one side, or truncate the range there."
        )
    return first


def lows(course: Sequence[MonotoneInterval]) -> list[Low]:
    return [knot.low for s in course for knot in (s.left, s.right) if knot.low]


def _opened(kernel: Kernel, x: Symbol) -> list[Kernel]:
    """A mixture that was written as one sum of exponentials, as its components."""
    sums = [b for b in kernel.powers if isinstance(b, Poly) and not is_short(b, x)]
    if len(sums) != 1 or kernel.powers[base := sums[0]] != 1:
        return [kernel]
    if min(base.terms.values()) < 0 or not all(isinstance(g, sympy.exp) for g in base.generators):
        return [kernel]
    return [kernel / base * Poly({monomial: c}) for monomial, c in base.terms.items()]


def _zeros(kernels: Sequence[Kernel], x: Symbol, axis: Interval) -> list[Scalar]:
    bases = {b for k in kernels for b in k.powers if isinstance(b, Poly) and is_short(b, x)}
    return sorted_values(r for base in bases for r in roots_within(base, x, axis) or ())


def _of_piece(
    curve: Curve, lower: Scalar | None, upper: Scalar | None, share: fmpq
) -> Iterator[MonotoneInterval]:
    way, places, low = turns(curve, lower, upper, share)
    ends = (lower, -1, way), (upper, 1, way * (-1) ** len(places))
    first, last = (Knot(curve, t, s, low.get(s), t is None and w == -s) for t, s, w in ends)
    knots = [first, *(Knot(curve, t) for t in places), last]
    return (MonotoneInterval(a, b, way * (-1) ** i) for i, (a, b) in enumerate(pairwise(knots)))


def gathered(kernels: Sequence[Kernel], x: Symbol) -> tuple[Kernel, ...]:
    """Like terms collected, and all as one kernel times a polynomial where that is short."""
    weights: dict[Kernel, list[Kernel]] = {}
    for kernel in kernels:
        varying, constant = kernel.split(frozenset({x}))
        weights.setdefault(varying, []).append(constant)
    like = tuple(varying * total(constants) for varying, constants in weights.items())
    if len(like) == 1 or not all(isinstance(e, fmpq) for k in weights for e in k.powers.values()):
        return like
    bases = {base: None for kernel in weights for base in kernel.powers}
    least = (power(b, min(k.powers.get(b, fmpq()) for k in weights)) for b in bases)  # type: ignore[type-var]
    first = next(iter(weights))
    common = product((*least, exponential(first.exponent), total(weights[first])))
    parts = []
    for kernel in like:
        varying, constant = (kernel / common).flat.split(frozenset({x}))
        weight = short_value(constant, 10 * _MOST_DIGITS)
        if _degree(varying, x) > MOST_DEGREE or not isinstance(weight, fmpq):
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
