"""The peak of a log-concave kernel in several variables, by Newton's and Krawczyk's methods.

Let g be the gradient of the logarithm, H its Hessian, X a box with centre m, and Y any matrix. If
m − Y g(m) + (I − Y H(X))(X − m) lies strictly inside X, then g has one zero in X and H is regular
there (Krawczyk, 1969). A concave function has no other maximum. A variable may rest on an end of
its range, if the slope is proved to point outwards throughout X.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product

import sympy
from flint import arb, arb_mat, fmpq

from symbayes.algebra.cuts import point_between
from symbayes.algebra.feasibility import witness
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Scalar,
    Symbol,
    add,
    apply,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.numerics.curves import Curve
from symbayes.numerics.derivatives import log_slope_terms
from symbayes.numerics.extrema import peak_residuals
from symbayes.numerics.jets import Jet, log_jet
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import (
    ROOT_BITS,
    Bracket,
    IsolatedRoot,
    Residuals,
    algebraic_guess,
    nearby,
)
from symbayes.runtime.records import compared

_MOST_STEPS, _MOST_HALVINGS = 60, 40
_MOST_EXACT_FACTORS = 60  # of a kernel whose slope is tried for an exact zero
_HIGHEST_POWER = 200

Point = dict[Symbol, arb]


class NoPeak(UnsolvedError):
    """Newton's method did not settle."""


class ConcavePeak:
    """The highest point of a term that is log-concave, in these variables or in others."""

    def __init__(self, term: Term, noun: str) -> None:
        self.term, self.noun, self.bits = term, noun, 0
        self.box: dict[Symbol, Bracket] = {}
        self.ends: dict[Symbol, Scalar] = {}
        self.refine(ROOT_BITS + 16)

    def values(self) -> dict[Symbol, Scalar]:
        """Short algebraic numbers where exact arithmetic proves them, and else certified roots."""
        guesses = {x: g for x, b in self.box.items() if (g := algebraic_guess(b)) is not None}
        zeros = {x: g for x, g in guesses.items() if g == 0}
        exact = next((v for v in (guesses, zeros) if v and self._is_level(v)), {})
        roots = {x: IsolatedRoot(_Coordinate(self, x), b).exact() for x, b in self.box.items()}
        return roots | exact | self.ends

    def _is_level(self, values: Mapping[Symbol, Scalar]) -> bool:
        """Whether, at these values, each of their slopes is a constant multiple of the slope in
        another variable, or is 0. It then vanishes where those others do."""
        kernel, at = self.term.kernel, {**values, **self.ends}
        if len(kernel.powers) > _MOST_EXACT_FACTORS:
            return False
        with suppress(SymbayesError):
            slopes = {
                x: add(substitute(t.exact, at) for t in log_slope_terms(kernel, x))
                for x in self.box
            }
            slopes = dict(zip(slopes, map(cancel, _in_powers([*slopes.values()])), strict=True))
            others = [s for x, s in slopes.items() if x not in values and s]
            return all(
                not slopes[x] or any(not symbols_of(cancel(slopes[x] / s)) for s in others)
                for x in values
            )
        return False

    def refine(self, bits: int) -> None:
        if bits <= self.bits:
            return
        with balls.working(2 * bits + 64):
            if not self._certify(*self._climb(bits + 8), bits):
                raise NoPeak
        self.bits = bits

    def _is_inside(self, at: Point) -> bool:
        facts = self.term.region.facts()
        resting = (c for c in facts if not (c.bound and c.bound[0] in self.ends))
        return all(balls.ball(c.scalar, at) > 0 for c in resting)

    def _starts(self) -> Iterator[Mapping[Symbol, Scalar]]:
        region = self.term.region
        if self.box:
            yield {x: self.ends[x] if x in self.ends else self.box[x].middle for x in region.axes}
        yield {x: point_between(a.lower, a.upper) for x, a in region.axes.items()}
        yield dict.fromkeys(region.axes, fmpq(1, len(region.axes) + 1))
        if found := witness(region):
            yield {x: found.get(x, point_between(a.lower, a.upper)) for x, a in region.axes.items()}

    def _climb(self, bits: int) -> tuple[Point, Jet]:
        """Newton's method, with steps halved until they rise."""
        starts = ({x: balls.ball(v) for x, v in start.items()} for start in self._starts())
        if (at := next(filter(self._is_inside, starts), None)) is None:
            raise NoPeak
        jet = log_jet(self.term.kernel, at)
        for _ in range(_MOST_STEPS):
            for i, x in enumerate(at):
                if x in self.ends and jet.gradient[i, 0] * self._side(x) < 0:
                    del self.ends[x]
            step = self._step(at, jet)
            if all(abs(s) < _size(at[x]) * arb(2) ** -bits for x, s in step.items()):
                return at, jet
            at, jet = self._advance(at, jet, step)
        raise NoPeak

    def _side(self, x: Symbol) -> int:
        return 1 if self.ends[x] == self.term.region.axes[x].upper else -1

    def _free(self, at: Point, jet: Jet) -> tuple[list[Symbol], arb_mat, arb_mat]:
        places = {x: i for i, x in enumerate(at) if x not in self.ends}
        rows, n = places.values(), len(places)
        gradient = arb_mat(n, 1, [jet.gradient[i, 0] for i in rows])
        return [*places], gradient, arb_mat(n, n, [jet.hessian[ij] for ij in product(rows, rows)])

    def _step(self, at: Point, jet: Jet) -> Point:
        """Where the Hessian is not negative definite, its diagonal is lowered until it is."""
        free, gradient, hessian = self._free(at, jet)
        matrix, size = hessian.mid(), range(len(free))
        for damping in range(-6, 30):
            if all(_minor(-matrix, k + 1) > 0 for k in size):
                step = matrix.solve(-gradient, nonstop=True)
                return {x: step[i, 0].mid() for i, x in enumerate(free)}
            for i in size:
                matrix[i, i] -= ((abs(hessian[i, i]) or arb(1)) * arb(4) ** damping).mid()
        raise NoPeak

    def _advance(self, at: Point, jet: Jet, step: Point) -> tuple[Point, Jet]:
        before = self.ends
        for k in range(_MOST_HALVINGS):
            trial = at | {x: (at[x] + s / 2**k).mid() for x, s in step.items()}
            self.ends = dict(before)
            for x, side in product(step, (-1, 1)):
                axis = self.term.region.axes[x]
                end = axis.upper if side > 0 else axis.lower
                if end is not None and (trial[x] - balls.ball(end)) * side >= 0:
                    trial[x], self.ends[x] = balls.ball(end), end
            if self._is_inside(trial):
                found = log_jet(self.term.kernel, trial)
                if found.value.is_finite() and not found.value < jet.value:
                    return trial, found
        raise NoPeak

    def _certify(self, at: Point, jet: Jet, bits: int) -> bool:
        free, gradient, hessian = self._free(at, jet)
        radii = {x: (_size(at[x]) * arb(2) ** -bits).upper() for x in free}
        box = at | {x: at[x] + arb(0, r) for x, r in radii.items()}
        around = log_jet(self.term.kernel, box)
        inverse = hessian.mid().inv(nonstop=True).mid()
        offsets = arb_mat(len(free), 1, [arb(0, r) for r in radii.values()])
        identity = arb_mat(len(free), len(free), [int(x == y) for x, y in product(free, free)])
        image = (identity - inverse * self._free(box, around)[2]) * offsets - inverse * gradient
        slopes = {x: around.gradient[i, 0] for i, x in enumerate(at)}
        proved = (
            self._is_inside(box)
            and all(abs(image[i, 0]) < radii[x] for i, x in enumerate(free))
            and all(slopes[x] * self._side(x) > 0 for x in self.ends)
        )
        if proved:
            middles = {x: (balls.midpoint(at[x]), balls.midpoint(r)) for x, r in radii.items()}
            self.box = {x: Bracket(m - r, m + r) for x, (m, r) in middles.items()}
        return proved


def _in_powers(slopes: list[Scalar]) -> list[Scalar]:
    """With exp(kx) as a power of one symbol, so that exp(x) and exp(2x) are seen to be related."""
    calls = {g for s in slopes for g in to_sympy(s).atoms(sympy.exp)}
    rates = [c for g in calls for c in g.args[0].as_coefficients_dict().values()]
    unit = math.lcm(*(c.q for c in rates))
    if not rates or unit * max(map(abs, rates)) > _HIGHEST_POWER:
        return slopes
    held = NO_SYMBOLS.union(*(g.free_symbols for g in calls))
    logs = {x: unit * apply(sympy.log, variable(sympy.Dummy(positive=True))) for x in held}
    return [substitute(s, logs) for s in slopes]


def _size(x: arb) -> arb:
    return max(abs(x).mid(), arb(2) ** -16)


def _minor(matrix: arb_mat, k: int) -> arb:
    return arb_mat(k, k, [matrix[ij] for ij in product(range(k), range(k))]).det()


def level_residuals(term: Term, values: Mapping[Symbol, Scalar], x: Symbol) -> Residuals:
    """That a point is a smooth peak along x, for the floating-point check."""
    near = {y: nearby(v) for y, v in values.items()}
    t, axis = near.pop(x), term.region.axes[x]
    assert isinstance(axis, Interval)
    along = term.kernel.flat.split(frozenset({x}))[0].subs(near)
    return peak_residuals(Curve((along,), x), t, RangeMap(axis.lower, axis.upper))


@compared
class _Coordinate:
    """One coordinate of the peak, as a `RootProblem`."""

    peak: ConcavePeak
    x: Symbol

    @property
    def name(self) -> str:
        return f"the {self.peak.noun} of {self.x}"

    def solved(self, bits: int, known: Bracket | None = None) -> Bracket:
        self.peak.refine(bits + 16)
        return self.peak.box[self.x]

    def residuals(self, near: fmpq) -> Residuals:
        others = {x: b.middle for x, b in self.peak.box.items()}
        return level_residuals(self.peak.term, {**others, **self.peak.ends, self.x: near}, self.x)

    def linearised(self, near: Scalar, box: arb) -> tuple[Kernel, arb] | None:
        return None
