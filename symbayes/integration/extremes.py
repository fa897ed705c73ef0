"""Events and expressions read as questions about the largest or the least of independent arms."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sympy
from flint import arb, fmpq, fmpq_poly
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import roots_within
from symbayes.algebra.expressions import cases
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import (
    ONE,
    ZERO,
    Factor,
    Kernel,
    Total,
    Values,
    as_kernel,
    total,
)
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import outermost
from symbayes.algebra.terms import Term, times
from symbayes.derivation.formulas import symbol_order
from symbayes.errors import DivergenceError, DivisionError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    unused_symbols,
    variable,
)
from symbayes.integration.arms import (
    Affine,
    Arm,
    CdfProduct,
    Factors,
    Side,
    independent_laws,
    spans,
)
from symbayes.integration.convergence import expectation
from symbayes.integration.engine import Dimensions, integrate
from symbayes.integration.marginals import marginal_cells
from symbayes.integration.rules.multivariate.orderings import Ordering
from symbayes.integration.univariate import Univariate
from symbayes.numerics.derivatives import rational_log_slope
from symbayes.numerics.marginals.order_statistics import Component, ExtremeMarginal
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

FAILURES = (UnsolvedError, DivergenceError, LimitError)
"""After any of these the question is left to the general rules."""

_FEW_ARMS, _LOW_DEGREE = 4, 30  # for which the general rules are quick to find any closed form
_RANKING_BITS = 96
LINE = Interval()


def _affine(value: Scalar) -> Affine | None:
    if not (held := symbols_of(value)):
        return Affine(None, fmpq(), value)
    u, *others = held
    line = None if others else linear(value, u)
    return Affine(u, line[1], line[0]) if line and isinstance(line[1], fmpq) else None


def _arms(
    lines: Sequence[Affine | None], terms: Sequence[Term], t: Symbol | None = None
) -> list[Arm]:
    """`UnsolvedError` unless each is in a variable of its own, and those are independent."""
    held = [line.u for line in lines if line and line.u is not None]
    if None in lines or len(set(held)) < max(len(held), 2):
        raise UnsolvedError("These are not functions of separate parameters.")
    laws = independent_laws(terms, held)
    if t is None:
        (t,) = unused_symbols(["t"], {x.name for x in terms[0].symbols})
    return [Arm(line, laws.get(line.u, ()), t) for line in lines if line]


def _in_order(line: Affine | None) -> object:
    return (1,) if line is None or line.u is None else (0, symbol_order(line.u))


def closed_form(posed: Sequence[Term], arms: Sequence[Arm]) -> Kernel | None:
    """What the general rules make of a question, where they are quick to find it or to fail."""
    varying = [arm for arm in arms if arm.quantity.u is not None]
    if len(varying) > 2 and all(arm.degree < float("inf") for arm in varying):
        return None  # the one integral is of a polynomial
    powers = (e for arm in varying for cell in arm.law for e in _exponents(cell))
    low = sum(powers, fmpq()) <= _LOW_DEGREE and len(varying) <= _FEW_ARMS
    with suppress(*FAILURES):
        if low or (len(varying) == 2 and _is_known_pair(varying)) or _is_ordering(posed):
            found = integrate(posed, Dimensions.NONE).kernel
            return found if found.closed else None
    return None


def _exponents(cell: Term) -> Iterator[fmpq]:
    own = cell.kernel.split(cell.region.variables)[0]
    return (abs(e) for e in own.powers.values() if isinstance(e, fmpq))


def _is_known_pair(arms: Sequence[Arm]) -> bool:
    """Whether they may be two betas as they are, two gammas on any scale, or two normals."""
    lines = [arm.quantity for arm in arms]
    if all(line.shift == 0 for line in lines):
        return all(a.quantity.slope == 1 for a in arms) or all(
            a.support.upper is None for a in arms
        )
    return not any(any(_exponents(cell)) for arm in arms for cell in arm.law)


def _is_ordering(posed: Sequence[Term]) -> bool:
    first = next(cells(posed[0]), None) if posed else None
    if first is None:
        return False
    own = first.kernel.split(first.region.variables)[0]
    alone = {
        b: e for b, e in own.powers.items() if not isinstance(b, Poly) or len(b.free_symbols) < 2
    }
    return bool(
        Ordering.match(Term(Kernel(fmpq(1), alone, own.exponent), first.region), frozenset())
    )


@record
class Contest:
    """The event that each rival lies on its side of a `leader`, or of a number; or its opposite."""

    leader: Arm | Scalar
    rivals: Factors
    opposite: bool

    @classmethod
    def of(cls, event: Boolean, terms: Sequence[Term]) -> Contest | None:
        event = _without_ties(event)
        if not all(isinstance(terms[0].region.axes.get(x), Interval) for x in event.free_symbols):
            return None
        parts = event.args if isinstance(event, sympy.And | sympy.Or) else [event]
        if not all(part.is_Relational and part.rel_op not in ("==", "!=") for part in parts):
            return None
        if event.atoms(sympy.Function) or any(p.exp != -1 for p in event.atoms(sympy.Pow)):
            return None  # a logarithm or a root may leave the event without a truth value
        for opposite in (False, True):
            if isinstance(event, sympy.And if opposite else sympy.Or):
                continue
            with suppress(*FAILURES):
                if len(found := cases(event, not opposite)) == 1 and found[0]:
                    extreme = event.has(sympy.Max, sympy.Min)
                    contest = cls._of_case(found[0], terms, opposite, extreme)
                    return contest if contest and not contest.value.symbols else None
        return None

    @classmethod
    def _of_case(
        cls, case: Sequence[Condition], terms: Sequence[Term], opposite: bool, extreme: bool
    ) -> Contest | None:
        if all(c.bound for c in case):
            ends = {c.bound[1] for c in case if c.bound}
            if not extreme or len(ends) > 1:
                return None
            bounds = sorted((c.bound for c in case if c.bound), key=lambda b: symbol_order(b[0]))
            arms = _arms([Affine(u, fmpq(1), fmpq()) for u, _, _ in bounds], terms)
            pairs = zip(arms, bounds, strict=True)
            return cls(ends.pop(), tuple((a, _side(b[2])) for a, b in pairs), opposite)
        case = [_cleared(c, terms[0].region) for c in case]
        shared = frozenset.intersection(*(c.symbols for c in case))
        if len(case) == 1 and isinstance(gap := case[0].scalar, Poly) and gap.slopes:
            shared = frozenset(x for x, slope in gap.slopes.items() if slope > 0)
        if len(shared) != 1:
            return None
        (hub,), rivals = shared, []
        for c in case:
            line = linear(c.scalar, hub)
            if line is None or not isinstance(line[1], fmpq):
                return None
            rivals.append((_affine(-line[0] / line[1]), _side(-line[1])))
        lines = [line for line, _ in rivals if line and line.u is not None]
        # Two arms have rules and lessons of their own, but not for a margin, ratio or mixture.
        pair = len(lines) < 2 and not terms[1:]
        if pair and all(a.slope == 1 and a.shift == 0 for a in lines):
            return None
        rivals.sort(key=lambda pair: _in_order(pair[0]))  # type: ignore[arg-type, return-value]
        leader, *arms = _arms([Affine(hub, fmpq(1), fmpq()), *(a for a, _ in rivals)], terms)
        found = cls(leader, tuple(zip(arms, (side for _, side in rivals), strict=True)), opposite)
        return None if pair and closed_form(found.posed(), found.arms) is not None else found

    @property
    def arms(self) -> list[Arm]:
        return [self.leader] * isinstance(self.leader, Arm) + [arm for arm, _ in self.rivals]  # type: ignore[return-value]

    @property
    def integrand(self) -> CdfProduct:
        own: Factors = ((self.leader, 0),) if isinstance(self.leader, Arm) else ()
        return CdfProduct(own, self.rivals) if self.opposite else CdfProduct(own + self.rivals)

    def posed(self) -> tuple[Term, ...]:
        """The integral over all the arms, for the event and not its opposite."""
        level = self.leader.quantity.value if isinstance(self.leader, Arm) else self.leader
        cuts = (Condition((arm.quantity.value - level) * side) for arm, side in self.rivals)
        return times(joint_law(self.arms), [Term(ONE, Region(conditions=tuple(cuts)))])

    @cached_property
    def value(self) -> Kernel:
        if not isinstance(self.leader, Arm):
            return self.integrand.at(self.leader)
        posed = self.posed()
        if (found := closed_form(posed, self.arms)) is not None:
            return ONE - found if self.opposite else found
        found = self.integrand.integral(LINE)
        return found if self.opposite else as_kernel(SolvedIntegral(posed, found))


def _cleared(c: Condition, region: Region) -> Condition:
    """b/a > k as b > ka, where a is positive."""
    terms = c.scalar.terms if isinstance(c.scalar, Poly) else ()
    below = {g for monomial in terms for g, k in monomial if k == -1 and g in region.axes}
    positive = len(below) == 1 and sign_on(x := variable(below.pop()), region) == 1
    return Condition(c.scalar * x, c.relation) if positive else c


def _side(direction: fmpq | int) -> Side:
    return 1 if direction > 0 else -1


def _without_ties(event: Boolean) -> Boolean:
    """x = max(x, y, …) as x ≥ max(x, y, …)."""
    if isinstance(event, sympy.Eq):
        for x, best in (event.args, event.args[::-1]):
            if isinstance(best, sympy.Max | sympy.Min) and x in best.args:
                order = sympy.Ge if isinstance(best, sympy.Max) else sympy.Le
                return sympy.And(*(order(x, y) for y in best.args if y != x))
    return event


def joint_law(arms: Sequence[Arm]) -> tuple[Term, ...]:
    found: tuple[Term, ...] = (Term(ONE),)
    for arm in arms:
        found = times(found, arm.law) if arm.law else found
    return found


def _arguments(node: Expr) -> Iterator[Expr]:
    """Those of a maximum, with any in the form c·max(…) + d opened; likewise for a minimum."""
    for argument in node.args:
        inner = argument.atoms(node.func)
        c = argument.coeff(*inner) if len(inner) == 1 else sympy.S.Zero
        if c.is_Rational and c > 0 and not (rest := argument - c * (m := inner.pop())).has(m):
            yield from (c * a + rest for a in _arguments(m))
        else:
            yield argument


@record
class Extreme:
    """The largest (1) or the least (−1) of some arms."""

    direction: int
    arms: tuple[Arm, ...]

    @classmethod
    def of(cls, expr: Expr, terms: Sequence[Term], t: Symbol) -> Extreme | None:
        """For the distribution of a maximum or a minimum, as a density in t."""
        if isinstance(expr, sympy.Max | sympy.Min):
            with suppress(*FAILURES):
                found, shift = cls.shifted(expr, terms, t)
                if shift == 0 and all(arm.law for arm in found.arms) and found.density:
                    return found
        return None

    @classmethod
    def shifted(
        cls, node: Expr, terms: Sequence[Term], t: Symbol | None = None
    ) -> tuple[Extreme, Scalar]:
        """An extreme and what is added to it: max(b − a, 0) is max(b, a) − a."""
        values = [*map(from_sympy, _arguments(node))]
        mixed = next((v for v in values if len(symbols_of(v)) > 1), None)
        slopes = mixed.slopes if isinstance(mixed, Poly) else None
        shifts = [c * variable(u) for u, c in (slopes or {}).items()] or [fmpq()]
        # Taking away the term that is subtracted leaves the parameters with their own signs.
        for shift in sorted(shifts, key=lambda s: (_affine(s) or Affine(None, fmpq(), s)).slope):
            lines = sorted((_affine(v - shift) for v in values), key=_in_order)  # type: ignore[arg-type]
            with suppress(UnsolvedError):
                arms = tuple(_arms(lines, terms, t))
                return cls(1 if isinstance(node, sympy.Max) else -1, arms), shift
        raise UnsolvedError("These are not functions of independent parameters.")

    @property
    def t(self) -> Symbol:
        return self.arms[0].t

    @property
    def inward(self) -> Factors:
        """The tails whose product is P(max ≤ t), or P(min > t)."""
        return tuple((arm, _side(-self.direction)) for arm in self.arms)

    def end(self, side: int) -> Scalar | None:
        ends = [arm.support.upper if side > 0 else arm.support.lower for arm in self.arms]
        known = [end for end in ends if end is not None]
        if side == self.direction:
            return outermost(ends, side)
        return outermost(known, -side) if known else None

    def of_draws(self, draws: Mapping[Symbol, Any]) -> Any:
        """From a column of draws for each variable."""
        import numpy

        lines = (arm.quantity for arm in self.arms)
        columns = [draws[u] * float(a) + float(balls.enclosure(b, 53)) for u, a, b in lines]
        return (numpy.max if self.direction > 0 else numpy.min)(columns, axis=0).astype(float)

    def summand(self, i: int) -> CdfProduct:
        """The density at t, jointly with the event that arm i is the extreme."""
        return CdfProduct(((self.arms[i], 0), *self.inward[:i], *self.inward[i + 1 :]))

    @cached_property
    def density(self) -> tuple[Term, ...]:
        """A term for each arm on each range; or one, where they add up to a short formula."""
        found: list[Term] = []
        for span in spans(self.arms):
            like: dict[Kernel, Kernel] = {}
            for kernel in (self.summand(i).on(span) for i in range(len(self.arms))):
                if kernel.coefficient:
                    shape, scale = kernel.flat.split(frozenset({self.t}))
                    like[shape] = like.get(shape, ZERO) + scale
            kernels = [shape * scale for shape, scale in like.items()]
            if kernels[1:] and (short := self._multiplied_out(span)) is not None:
                kernels = [short]
            found += (Term(kernel, Region({self.t: span})) for kernel in kernels)
        return tuple(found)

    def _multiplied_out(self, span: Interval) -> Kernel | None:
        if sum(arm.degree for arm in self.arms) > _LOW_DEGREE:
            return None
        tails = CdfProduct(self.inward).fold(lambda a, s: a.polynomial_on(span, s), fmpq_poly([1]))
        slope = tails.derivative() * self.direction
        t = variable(self.t)
        return as_kernel(sum((c * t**k for k, c in enumerate(slope.coeffs())), fmpq()))


@record
class _ExtremeDensity(Factor):
    """The sum of an extreme's terms on its one range, which the queries take as a marginal."""

    extreme: Extreme
    formula: Kernel
    components: tuple[Component, ...]

    @classmethod
    def of(cls, extreme: Extreme) -> _ExtremeDensity | None:
        """None unless each arm has one bounded density on that range, with a rational slope."""
        t, whole, found = extreme.t, Interval(extreme.end(-1), extreme.end(1)), []
        for arm, side in extreme.inward:
            (piece, *others), ends = arm.pieces[0], (arm.support.lower, arm.support.upper)
            density = total(piece.kernels).flat
            dlog = None if others or arm.support != whole else rational_log_slope(density, t)
            if dlog is None or (turns := roots_within(dlog, t, whole) if dlog else []) is None:
                return None
            try:
                for place in (turns := [*turns, *(end for end in ends if end is not None)]):
                    density.subs({t: place})
            except DivisionError:
                return None
            found.append(Component(density, dlog, turns, arm.pieces[side]))
        summands = (extreme.summand(i).fold(Arm.inside, ONE) for i in range(len(extreme.arms)))
        return cls(extreme, total(summands), tuple(found))

    @property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset({self.extreme.t})

    @property
    def closed(self) -> bool:
        return False

    @property
    def costly(self) -> bool:
        return True

    @property
    def terms(self) -> tuple[Term, ...]:
        """For the floating-point check."""
        return (Term(self.formula),)

    def subs(self, values: Values) -> Kernel:
        return self.formula.subs(values)

    def ball(self, at: Point) -> Ball:
        where = at[self.extreme.t]
        if not isinstance(where, arb):
            return where * arb("nan")
        return self.marginal.density(where, balls.precision())[0]

    def __getstate__(self) -> dict[str, object]:
        return {name: x for name, x in super().__getstate__().items() if name != "marginal"}

    @cached_property
    def marginal(self) -> ExtremeMarginal:
        extreme = self.extreme
        hills = [arm.hill for arm in extreme.arms]
        hill = max(hills, key=lambda h: h.centre * extreme.direction + h.width)
        return ExtremeMarginal(extreme.t, extreme.direction, self.components, hill)


@record
class ExtremeUnivariate(Univariate):
    """Its areas come from the arms' cdfs."""

    extreme: Extreme | None = None

    def between(self, lower: Scalar | None, upper: Scalar | None, *, short: bool = False) -> Kernel:
        assert self.extreme is not None
        inward = self.extreme.inward
        near, far = (lower, upper)[:: self.extreme.direction]
        if far is None and near is not None:
            return CdfProduct((), inward).at(near)
        whole = ONE if far is None else CdfProduct(inward).at(far)
        return whole if near is None else whole - CdfProduct(inward).at(near)

    @cached_property
    def parts(self) -> tuple[Term, ...]:
        assert self.extreme is not None
        plain = self.is_one_kernel or all(is_elementary(term.kernel) for term in self.posed)
        if plain or (density := _ExtremeDensity.of(self.extreme)) is None:
            return tuple(marginal_cells(self.x, self.terms))
        whole = Interval(self.extreme.end(-1), self.extreme.end(1))
        return (Term(as_kernel(density), Region({self.x: whole})),)


def is_elementary(kernel: Kernel) -> bool:
    bases = (b for b in kernel.flat.powers if isinstance(b, Factor) and b.symbols)
    return all(isinstance(b, Total) and all(map(is_elementary, b.parts)) for b in bases)


@record
class ExtremeMean:
    """E[maxⁿ], or E[max − x] for an arm x that is `chosen`; likewise E[min] and E[x − min]."""

    extreme: Extreme
    chosen: Arm | None
    power: int = 1

    @property
    def origin(self) -> Scalar:
        """The point from which the tails are measured."""
        lower = self.extreme.end(-1)
        return fmpq() if lower is None or self.chosen else lower

    @cached_property
    def areas(self) -> list[tuple[int, CdfProduct, Interval]]:
        """The integrals that are added to the origin, or taken from it."""
        inward = self.extreme.inward
        if self.chosen:
            own = tuple(pair for pair in inward if pair[0] is self.chosen)
            others = tuple(pair for pair in inward if pair[0] is not self.chosen)
            return [(1, CdfProduct(own, others), LINE)]
        tails = CdfProduct(inward, (), self.power), CdfProduct((), inward, self.power)
        below, above = tails[:: self.extreme.direction]
        found = [(1, above, Interval(self.origin, None)), (-1, below, Interval(None, self.origin))]
        return found[: 2 if self.extreme.end(-1) is None else 1]

    def posed(self) -> tuple[Term, ...]:
        """The integral over all the arms, with a term for each that may be the extreme."""
        values, way = [arm.quantity.value for arm in self.extreme.arms], self.extreme.direction
        found = []
        for value in values:
            cuts = tuple(Condition((value - other) * way) for other in values if other is not value)
            size = (value - self.chosen.quantity.value) * way if self.chosen else value**self.power
            found += [Term(as_kernel(size), Region(conditions=cuts))] * (size != 0)
        return times(found, joint_law(self.extreme.arms))

    @cached_property
    def is_small(self) -> bool:
        """Whether the integral over all the arms can still be estimated in floating point."""
        return len(self.extreme.arms) <= _FEW_ARMS

    def _by_areas(self) -> Kernel:
        """Any arm's shortfall is that of the arm with the best mean, plus the gap between their
        means. So all share one integral, and as neither term is negative, nothing cancels."""
        way, own = self.extreme.direction, self.chosen
        if own and own.mean is not None:
            means = {arm: arm.mean * way for arm in self.extreme.arms if arm.mean is not None}
            with balls.working(_RANKING_BITS):
                best = max(means, key=lambda arm: means[arm].ball().mid())
            if best is not own:
                return ExtremeMean(self.extreme, best)._by_areas() + (means[best] - means[own])
        areas = total(curve.integral(over) * sign for sign, curve, over in self.areas)
        return areas + self.origin**self.power

    @cached_property
    def value(self) -> Kernel:
        posed = self.posed()
        found = closed_form(posed, self.extreme.arms) or self._by_areas()
        if self.is_small:
            return as_kernel(SolvedIntegral(posed, found))
        return found


@record
class LinearInExtremes:
    """Σ c·(an `ExtremeMean`) + E[`rest`]."""

    means: tuple[tuple[fmpq, ExtremeMean], ...]
    rest: Scalar
    rest_value: Kernel

    @classmethod
    def of(cls, expr: Expr, terms: Sequence[Term]) -> LinearInExtremes | None:
        found, rest = [], from_sympy(sympy.S.Zero)
        read = cache(partial(Extreme.shifted, terms=terms))
        with suppress(*FAILURES):
            for part in sorted(sympy.Add.make_args(expr), key=_positive_first):
                c, node = part.as_coeff_Mul()
                node, n = node.as_base_exp()
                if isinstance(node, sympy.Max | sympy.Min) and n.is_Integer and n > 0:
                    extreme, shift = read(node)
                    if shift != 0 and n > 1:
                        return None
                    found.append((from_sympy(c), extreme, int(n)))
                    rest += shift * from_sympy(c)
                elif part.has(sympy.Max, sympy.Min):
                    return None
                else:
                    rest += from_sympy(part)
            means = []
            for c, extreme, n in found:
                assert isinstance(c, fmpq)
                chosen = next((a for a in extreme.arms if n == 1 and _cancels(a, c, rest)), None)
                rest += c * chosen.quantity.value if chosen else 0
                means.append(
                    (c * extreme.direction if chosen else c, ExtremeMean(extreme, chosen, n))
                )
            others = as_kernel(rest)
            if symbols_of(rest):
                others = expectation([Term(others)], terms).kernel
            whole = cls(tuple(means), rest, others)
            return whole if means and not whole.value.symbols else None
        return None

    @cached_property
    def value(self) -> Kernel:
        return total(mean.value * c for c, mean in self.means) + self.rest_value


def _positive_first(part: Expr) -> tuple[bool, int, str]:
    c, rest = part.as_coeff_Mul()
    return bool(c < 0), sympy.count_ops(rest), str(rest)


def _cancels(arm: Arm, c: fmpq, rest: Scalar) -> bool:
    """Whether the rest of an expression takes this arm away from c times the extreme."""
    return symbols_of(rest) == {arm.quantity.u} and not symbols_of(rest + c * arm.quantity.value)
