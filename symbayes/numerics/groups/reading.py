"""A kernel read as a weight on one shared variable, times an `Average` for each of the others.

Which factors are taken for the density and which for the likelihood changes no value. It only
decides whether the likelihood is bounded, which is then proved.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, gamma, power
from symbayes.algebra.regions import HALF_LINE, Interval, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import coefficients, collect, split
from symbayes.exact.scalars import (
    HALF,
    PI,
    Poly,
    Scalar,
    Symbol,
    apply,
    symbols_of,
    variable,
)
from symbayes.numerics.groups.averages import Average, Chart, log_peak
from symbayes.numerics.groups.densities import Density, GammaDensity, NormalDensity, StudentDensity

_X = sympy.Dummy("x", real=True)  # for every group's variable, so that like groups are equal
_0 = fmpq()


class _Reading(NamedTuple):
    """A density in u, and its `kernel` as one in x. The `variance` is None if it is not used."""

    kind: type[Density]
    shape: fmpq
    location: Scalar
    spread: Scalar
    kernel: Kernel
    variance: Scalar | None = None
    sign: int = 0


def averages(
    weight: Kernel, groups: Mapping[Symbol, Kernel], shared: Symbol, region: Region
) -> dict[Symbol, Kernel] | None:
    """The integral of each group's kernel over its own variable."""
    outer, found = Region({shared: region.axes[shared]}), {}
    known: dict[tuple[Kernel, bool], Kernel | None] = {}
    for x, kernel in groups.items():
        axis = region.axes[x]
        if axis not in (Interval(), HALF_LINE):
            return None
        own, on_line = key = kernel.subs({x: variable(_X)}), axis != HALF_LINE
        if key not in known:
            if on_line:
                readings = (_students if _tied(own, shared) else _normals)(own, shared)
            else:
                gammas = _gammas(own, shared, weight, len(groups))
                readings = chain(gammas, _normals(own, shared, 1))
            proper = (r for r in readings if _is_positive(r.spread, outer))
            known[key] = next(filter(None, (_average(own, r) for r in proper)), None)
        if (value := known[key]) is None:
            return None
        found[x] = value
    return found


def _is_positive(s: Scalar, region: Region) -> bool:
    return sign_on(s, region) == 1 and not may_vanish(s, region)


def _tied(kernel: Kernel, shared: Symbol) -> Kernel | None:
    """The powers that hold the shared variable, if there are any."""
    powers = kernel.split(frozenset({shared}))[0].powers
    return Kernel(fmpq(1), powers) if powers else None


def _normals(kernel: Kernel, shared: Symbol, sign: int = 0) -> Iterator[_Reading]:
    """The terms in u and u² that hold the shared variable, with or without those that do not.

    With a `sign`, u is log x, and a power of x is a term in u.
    """
    x = variable(_X)
    u, degree = (apply(sympy.log, x), kernel.powers.get(x, _0)) if sign else (x, _0)
    assert isinstance(u, Poly)
    (g,) = u.generators
    tied, own = split(kernel.exponent + (degree + sign) * u, frozenset({shared}))
    held, fixed = collect(tied, g), collect(own, g)
    if not held or held.keys() - {1, 2} or any(_X in symbols_of(c) for c in held.values()):
        return
    precision = -2 * held.get(2, fixed.get(2, _0))
    slopes = held.get(1, _0), held.get(1, _0) + fixed.get(1, _0)
    for slope in slopes if precision != 0 else ():
        mean = cancel(slope / precision)
        bell = exponential(slope * u - (precision * u * u + cancel(slope * mean)) / 2)
        density = bell * power(x, -sign) * power(precision, HALF) * power(2 * PI, -HALF)
        yield _Reading(NormalDensity, _0, mean, precision, density, cancel(1 / precision), sign)


def _students(kernel: Kernel, shared: Symbol) -> Iterator[_Reading]:
    (base, e), *others = (_tied(kernel, shared) or ONE).powers.items()
    c = coefficients(base, _X) if isinstance(base, Poly) else None
    if others or not c or max(c) != 2 or min(c) < 0 or not isinstance(c[2], fmpq) or c[2] < 0:
        return
    if isinstance(e, fmpq) and (df := -2 * e - 1) > 0:
        mean = -c.get(1, _0) / c[2] / 2
        w = cancel(c.get(0, _0) / c[2] - mean * mean)
        scale = gamma(-e) / gamma(df / 2) * power(PI, -HALF) * power(w, df / 2)
        density = scale * power(base, e) * power(c[2], -e)
        yield _Reading(StudentDensity, df, mean, w, density, w / (df - 2) if df > 2 else None)


def _gammas(kernel: Kernel, shared: Symbol, weight: Kernel, count: int) -> Iterator[_Reading]:
    """exp(−bx) or exp(−b/x). The shape is the largest that the weight's power of b pays for; or
    else that which leaves the likelihood no power of x."""
    held = coefficients(split(kernel.exponent, frozenset({shared}))[0], _X) or {}
    own = kernel.powers.get(variable(_X), _0)
    if len(held) != 1 or not held.keys() < {1, -1} or not isinstance(own, fmpq):
        return
    ((sign, slope),) = held.items()
    degrees = [*(coefficients(slope, shared) or ())]
    paid = weight.powers.get(variable(shared), _0)
    shapes = [(own + 1) * sign, fmpq(1)]
    if len(degrees) == 1 and isinstance(paid, fmpq):
        shapes.insert(0, fmpq((2 * (paid + 1) / (degrees[0] * count)).ceil() - 1, 2))
    for a in (a for a in shapes if a > 0):
        x = variable(_X)
        scale = power(-slope, a) / gamma(a)
        density = scale * power(x, sign * a - 1) * exponential(slope * x**sign)
        yield _Reading(GammaDensity, a, _0, -slope, density, sign=sign)


def _average(kernel: Kernel, reading: _Reading) -> Kernel | None:
    """If |L| ≤ B(1 + u²)ᵏ for k = ±1, Peetre's inequality bounds its average by
    2B(1 + m²)ᵏ(1 + variance). With k = −1, that lets the prior of a location be flat."""
    likelihood, outside = (kernel / reading.kernel).split(frozenset({_X}))
    if likelihood.symbols - {_X} or _X in symbols_of(reading.location) | symbols_of(reading.spread):
        return None
    location, variance = reading.location, reading.variance
    moves = bool(symbols_of(location))
    centre = _0 if moves or reading.sign else location
    chart, location = Chart(centre, reading.sign), location - centre
    falls = moves and variance is not None and not symbols_of(variance)
    for order in (-1,) * falls + (0,) + (1,) * (reading.kind is NormalDensity):
        if math.isfinite(peak := log_peak(likelihood, _X, chart, order)):
            ceiling = exponential(fmpq(math.ceil(8 * peak), 8))
            if order and variance is not None:
                ceiling *= power(1 + location * location, order) * (2 + 2 * variance)
            family = reading.kind, reading.shape, (location, reading.spread)
            return outside * Average(likelihood, _X, chart, *family, ceiling, order > 0)
    return None
