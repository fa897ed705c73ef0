"""A count whose parameter has a density: its cdf, its one peak and its most probable values.

Each of its probabilities is an integral, so a search must ask for few of them.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache

from flint import fmpq

from symbayes.algebra.continuity import is_continuous
from symbayes.algebra.evaluation import compare, enclosure, short_value
from symbayes.algebra.kernel import Kernel, as_kernel, exponential, power, total
from symbayes.algebra.regions import Integers, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.errors import DivergenceError, SymbayesError, UnsolvedError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Scalar, Symbol, as_integer, symbols_of, variable
from symbayes.integration.univariate import Univariate
from symbayes.numerics.derivatives import elementary_log_slope
from symbayes.numerics.roots import least_integer
from symbayes.numerics.sign_changes import positive_on

_FEW_VALUES = 256  # which the engine may take one by one, even for a moment
_STRIDE = 50  # probabilities that cost about as much as one quadrature
_MOST_ADDED = 1000
_NARROW_VARIANCE = 9
_RATIO_DIGITS = 400


def is_mixed(dist: Univariate) -> bool:
    """Whether it is a count with many values, and some term is an integral over a parameter."""
    regions = [term.region for term in dist.terms]
    latent = any(not axis.discrete for region in regions for axis in region.axes.values())
    axes = [region.axes[dist.x] for region in regions]
    counted = latent and all(isinstance(axis, Integers) for axis in axes)
    return counted and any(
        a.upper is None or (as_integer(a.upper) or 0) > _FEW_VALUES for a in axes
    )


def near_quantile(dist: Univariate, share: float) -> float:
    """A first guess. If the spread is a few counts, the mean spares a mesh of probabilities."""
    with suppress(DivergenceError, UnsolvedError):
        mean, square = (dist.moment(k).kernel for k in (1, 2))
        if mean.closed and square.closed and enclosure(square - mean**2, 8) < _NARROW_VARIANCE:
            return float(enclosure(mean, 50))
    return dist.rough_quantiles([share])[0]


def _probabilities(dist: Univariate) -> Callable[[int], Kernel]:
    """P(x = k), each found once."""
    return cache(lambda k: dist.at(fmpq(k)).kernel)


def cumulative(dist: Univariate) -> Callable[[int], Kernel]:
    """P(x ≤ k). Near a count that it has been asked about, it adds the probabilities between, if
    they have a formula, in place of another quadrature."""
    known: dict[int, Kernel] = {}
    p, stride = _probabilities(dist), _STRIDE * all(part.kernel.closed for part in dist.parts)

    def at(k: int) -> Kernel:
        near = min(known, key=lambda j: abs(j - k), default=None)
        if near is None or abs(k - near) > stride:
            return known.setdefault(k, dist.between(None, fmpq(k)))
        between = total(map(p, range(min(k, near) + 1, max(k, near) + 1)))
        return known[near] + (between if k > near else -between)

    return at


def reaches(dist: Univariate, cdf: Callable[[int], Kernel], k: int, q: fmpq) -> bool:
    """Whether P(x ≤ k) ≥ q. Under a flat prior the two may agree to more digits than quadrature
    gives, and then the probabilities are added up."""
    try:
        return compare(cdf(k), q) >= 0
    except UnsolvedError:
        if k > _MOST_ADDED or not all(part.kernel.closed for part in dist.parts):
            raise
    return compare(Univariate(dist.x, dist.parts).between(None, fmpq(k)), q) >= 0


def summit(dist: Univariate) -> int | None:
    """The first of its most probable values, if the probabilities are proved to rise strictly up to
    it and to fall strictly after the next."""
    if len(dist.terms) > 1 or not is_mixed(dist) or not _has_one_peak(dist):
        return None
    axis, p = dist.terms[0].region.axes[dist.x], _probabilities(dist)
    least, most = as_integer(axis.lower), as_integer(axis.upper)
    start = round(near_quantile(dist, 1 / 2))
    with suppress(UnsolvedError):
        return least_integer(
            lambda k: k == most or compare(p(k + 1), p(k)) <= 0, start, least, most
        )
    return None


def highest_run(dist: Univariate, mass: fmpq) -> tuple[Scalar, Scalar] | None:
    """The most probable values that reach a mass, with any that tie, if there is one peak."""
    if (top := summit(dist)) is None:
        return None
    axis, p = dist.terms[0].region.axes[dist.x], _probabilities(dist)
    least, most = as_integer(axis.lower) or 0, as_integer(axis.upper)
    start = round(dist.floating.start_of_run(float(mass)))
    ends, cdf = {top + 1: top - 1}, cumulative(dist)

    def end(a: int) -> int:
        """The last value that is as probable as a, sought from a mirror image of the nearest."""
        if a not in ends:
            near = min(ends, key=lambda known: abs(known - a))
            guess = ends[near] + near - a
            ends[a] = least_integer(lambda k: compare(p(k), p(a)) < 0, guess, top, most) - 1
        return ends[a]

    def is_enough(a: int, b: int) -> bool:
        return a <= b and compare(cdf(b) - cdf(a - 1), mass) >= 0

    try:
        # The run from a falls short, and the next value on its left, if any, is enough.
        a = least_integer(lambda a: not is_enough(a, end(a)), start, least, top)
        last = most if a == least else end(a - 1)
        b = least_integer(lambda b: is_enough(a, b), end(a) + 1, end(a) + 1, last)
        if a == least or (last is not None and b <= last and compare(p(b), p(a - 1)) > 0):
            return fmpq(a), fmpq(b)
        return fmpq(a - 1), fmpq(end(a - 1))
    except UnsolvedError:  # two probabilities are too close to rank
        return None


def _has_one_peak(dist: Univariate) -> bool:
    """If a Poisson count's rate has the density g, p(k + 1) − p(k) is ∫ Poisson(k + 1 | λ) dg(λ)
    by parts, and a binomial's is alike. Those kernels are strictly totally positive, so the
    differences change sign no more often than g turns."""
    (term,), y = dist.terms, dist.x
    (x, axis), *others = ((x, a) for x, a in term.region.axes.items() if x != y)
    if others or term.region.conditions or not isinstance(axis, Interval):
        return False
    with suppress(SymbayesError):
        kernel = term.kernel.split(frozenset({x, y}))[0].flat
        if (found := _mixing(kernel, x, y, term.region.axes[y].upper)) is None:
            return False
        parameter, weight = found
        speed, region = derivative(parameter, x), Region({x: axis})
        if not speed or not (side := sign_on(cancel(speed), region)):
            return False
        density = weight / as_kernel(speed * side)
        slope = elementary_log_slope(density, x)
        if slope is None or not all(is_continuous(s, x, region) for s in (slope, parameter)):
            return False
        if cancel(slope) == 0:  # a flat density may leave a binomial's probabilities equal
            return term.region.axes[y].upper is None
        # Times a positive factor, the slope may plainly fall, as it does if g is log-concave.
        factors: list[Scalar] = [fmpq(1), *[variable(x)] * (sign_on(variable(x), region) == 1)]
        bends = (cancel(derivative(cancel(slope * w), x)) for w in factors)
        if any(sign_on(bend, region) == -1 for bend in bends):
            return True
        return all(part.lower == axis.lower for part in positive_on(slope, x, axis))
    return False


def _mixing(kernel: Kernel, x: Symbol, y: Symbol, n: Scalar | None) -> tuple[Scalar, Kernel] | None:
    """The rate of a Poisson count or the probability of a binomial one, and its weight along x."""
    k = variable(y)
    ratio = short_value((kernel.subs({y: k + 1}) / kernel).flat * (k + 1), _RATIO_DIGITS)
    if ratio is None:
        return None
    first = kernel.subs({y: fmpq()})
    if y not in symbols_of(rate := cancel(ratio)):
        return rate, first * exponential(rate)
    if n is None or y in symbols_of(odds := cancel(ratio / (n - k))):
        return None
    failure = cancel(1 / (1 + odds))
    return 1 - failure, first * power(failure, -n)
