"""Expectations, which exist only if the integral of the absolute value is finite.

The engine integrates one variable at a time. By Tonelli's theorem that is sound for a quantity of
one sign, and a rule for one variable tests the absolute value itself. In every other case parts may
cancel that are each infinite, so E|g| is bounded here by integrals of one sign.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells, factorised, independent_groups
from symbayes.algebra.kernel import (
    ONE,
    Base,
    GammaFunction,
    Kernel,
    Total,
    base_symbols,
    power,
    product,
)
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.signs import essential, sign_on
from symbayes.algebra.terms import Term, possible, times
from symbayes.errors import DivergenceError, LimitError, UnsolvedError
from symbayes.exact.factoring import cancel
from symbayes.exact.functions import record_of
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import HALF, Poly, Scalar, as_integer, symbols_of, to_sympy, variable
from symbayes.integration.engine import (
    ENGINE,
    Dimensions,
    Move,
    Stage,
    Worked,
    integrate,
    marginalise,
)
from symbayes.integration.rule import Integrand
from symbayes.integration.rules.continuous.gaussian import GaussianKernel
from symbayes.integration.rules.continuous.matching import polynomial_about
from symbayes.integration.rules.continuous.student import StudentKernel
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.expansion import is_polynomial, summands_of
from symbayes.integration.rules.quadrature import Quadrature
from symbayes.runtime.records import record

Conditions: TypeAlias = tuple[Condition, ...]
Bound: TypeAlias = list[tuple[Kernel, Term]]
"""Pairs of a quantity g and a weight p, which stand for the sum of the integrals of |g| p."""

_FAILURES = (DivergenceError, UnsolvedError, LimitError)  # of an upper bound, which prove nothing
_LONG_SUM = 4  # terms, which are quicker to take one by one than to square
_MOST_SPLIT = 3  # factors, each of which doubles the cases


class UndecidedError(UnsolvedError):
    """An iterated integral that has a value, but is not known to converge absolutely."""


def expectation(quantity: Sequence[Term], weights: Sequence[Term]) -> Worked:
    """The integral of a quantity times a proper distribution, if it converges absolutely."""
    try:
        worked = integrate(times(quantity, weights))
    except DivergenceError:  # perhaps only where the weight is 0
        pairs = itertools.product(quantity, possible(weights))
        worked = integrate(term for g, p in pairs for term in _off_zeros(g, p))
    stages = (stage for part in worked.parts for stage in part.stages)
    iterated = {x for s in stages if _is_iterated(s) for x in s.move.term.region.axes}
    if not iterated:
        return worked
    known = Region(given=worked.conditions)
    doubtful = [
        (g, p * Term(ONE, known))
        for g, p in itertools.product(quantity, possible(weights))
        if any(
            _signed(g.kernel, c.region).symbols & iterated for c in cells(Term(ONE, g.region) * p)
        )
    ]
    # A branch, as of max(x, y), is at most its polynomial everywhere, which has no slanting edge.
    if doubtful and all(g.region.conditions and _is_polynomial(g.kernel) for g, _ in doubtful):
        with suppress(*_FAILURES):
            proof = _Proof(known.given, Dimensions.ONE)
            if proof.follows(proof.total([(g.kernel, p) for g, p in doubtful])):
                return worked
    pieces = [(g.kernel, Term(ONE, g.region) * p) for g, p in doubtful]
    # Quadrature in two dimensions is slow to fail, so every other way is tried before it.
    for most in (Dimensions.ONE, Dimensions.TWO):
        try:
            needs = _Proof(known.given, most).total(pieces)
        except DivergenceError as error:
            raise DivergenceError(f"in absolute value, {error}") from None
        except (UnsolvedError, LimitError):
            continue
        return replace(worked, assumed=needs) if needs else worked
    raise UndecidedError("the integral of the absolute value could not be bounded")


def _off_zeros(g: Term, p: Term) -> list[Term]:
    """Their product, with 0 log 0 = 0. No other pole is excused by a factor that vanishes."""
    plain: dict[Base, Scalar] = {}
    for base, e in g.kernel.powers.items():
        if e == 1 and (parts := _by_logarithms(base)):
            rest = g.kernel / power(base, 1)
            return [t for part in parts for t in _off_zeros(Term(rest * part, g.region), p)]
    for base, e in g.kernel.powers.items():
        if not (isinstance(base, Poly) and isinstance(e, fmpq) and e > 0):
            if not base_symbols(base).isdisjoint(p.region.variables):
                return [g * p]
        elif to_sympy(base).is_polynomial():
            plain[base] = e
        elif not isinstance(base.lone_generator, sympy.log):
            return [g * p]
    if not to_sympy(g.kernel.exponent).is_polynomial():
        return [g * p]
    (inside,) = possible([Term(Kernel(fmpq(1), plain), p.region)])
    return [g * Term(p.kernel, inside.region)]


def _by_logarithms(base: Base) -> Sequence[Kernel]:
    """A sum as parts that may each have their own 0 log 0."""
    if isinstance(base, Total):
        return base.parts
    if not isinstance(base, Poly) or base.lone_generator is not None:
        return ()
    for h in base.generators:
        if isinstance(h, sympy.log) and h.free_symbols and (line := linear(base, h)):
            rest, weight = (power(s, 1) for s in line)
            return [weight * power(variable(h), 1), *[rest] * (line[0] != 0)]
    return ()


def _integral(terms: Sequence[Term], most: Dimensions = Dimensions.TWO) -> Worked:
    try:
        return integrate(terms, most)
    except DivergenceError:  # perhaps only where a discrete factor is 0
        return integrate(possible(terms), most)


def _is_iterated(stage: Stage) -> bool:
    axes = stage.move.term.region.axes.values()
    if len(axes) < 2 or any(isinstance(s, Quadrature) for s in stage.move.solutions):
        return False
    return any(isinstance(axis, Interval) or finite_points(axis) is None for axis in axes)


@record
class _Proof:
    """A search for a proof that ∫ |g| p is finite, where p ≥ 0 has a finite integral."""

    known: Conditions
    most: Dimensions

    def finite(self, g: Kernel, p: Term) -> Conditions:
        """What it assumes of free symbols; `DivergenceError` only if the integral is infinite."""
        p = _relevant(p, g)
        g = factorised(g.flat, p.region)
        negative = [b for b in g.powers if isinstance(b, fmpq) and b < 0]
        g = g.rewritten((b, power(-b, g.powers[b])) for b in negative)
        if _is_direct(g, p):
            return _integral([p * g], self.most).conditions
        if not (majorant := _without_bounded(g, p.region)).symbols & p.region.variables:
            return ()
        enough: Conditions = ()
        with suppress(*_FAILURES):
            if self.follows(enough := self._roughly(majorant, p)):
                return ()
        with suppress(*_tolerated(enough)):
            marginals = marginalise([p], g.symbols & p.region.variables)[0]
            return tuple(c for marginal in marginals for c in self._closely(g, marginal))
        return enough

    def _roughly(self, g: Kernel, p: Term) -> Conditions:
        """By |g| ≤ 1 + g², which is quick and settles most cases."""
        for bound in _triangle(g, p, _LONG_SUM):
            return self.total(bound)
        e = 2 if _signed(g, p.region).powers else 1
        return _integral([p * g**e], self.most).conditions

    def _closely(self, g: Kernel, p: Term) -> Conditions:
        """By bounds that lose little or nothing, and so can prove divergence too."""
        if _is_direct(g, p):
            return self.finite(g, p)
        held = [x for x in p.region.axes if x in g.symbols]
        moves = [
            move for x in held if (move := ENGINE.line_move(p, x)) and len(move.solutions) == 1
        ]
        for move in moves:
            if (equivalent := _standardised(g, move)) is not None:
                return self.total(equivalent)
        enough: Conditions = ()
        for summands in _triangle(g, p):
            with suppress(UnsolvedError, LimitError):
                if self.follows(enough := self._of_sum(summands)):
                    return ()
        for bound in (b for move in moves for b in _by_variance(g, move)):
            with suppress(*_FAILURES):
                if self.follows(enough := self.total(bound)):
                    return ()
        with suppress(*_tolerated(enough)):
            return self._by_sign(g, p)
        return enough

    def _of_sum(self, summands: Bound) -> Conditions:
        """A sum diverges if just one summand does. Two that diverge may cancel."""
        needs: Conditions = ()
        infinite = None
        for summand in summands:
            try:
                needs += self.total([summand])
            except DivergenceError as error:
                if infinite:
                    raise UnsolvedError from None
                infinite = error
        if infinite is None:
            return needs
        # A free symbol could make the summand that diverges 0.
        free = any(g.symbols - p.region.variables for g, p in summands)
        raise UnsolvedError if free or not self.follows(needs) else infinite

    def _by_sign(self, g: Kernel, p: Term) -> Conditions:
        """Integrate |g| p itself, with a term for each sign of each factor."""
        signed = _signed(g, p.region)
        bases = [(b, e) for b, e in signed.powers.items() if isinstance(b, fmpq | Poly)]
        if len(bases) < len(signed.powers) or len(bases) > _MOST_SPLIT:
            raise UnsolvedError
        terms: tuple[Term, ...] = (p * (g / signed),)
        for base, e in bases:
            sides = [Term(power(s, e), Region(conditions=(Condition(s),))) for s in (base, -base)]
            terms = times(terms, sides)
        try:
            return _integral(terms, self.most).conditions
        except DivergenceError:
            if signed.symbols <= p.region.variables:
                raise
            raise UnsolvedError from None  # that sign may occur only for some values of a symbol

    def total(self, bound: Bound) -> Conditions:
        return tuple(c for g, p in bound for cell in cells(p) for c in self.finite(g, cell))

    def follows(self, needs: Conditions) -> bool:
        return not needs or set(essential(self.known + needs)) <= set(self.known)


def _is_direct(g: Kernel, p: Term) -> bool:
    """Whether the integral of g p itself settles it: in one variable, or by Tonelli's theorem."""
    return len(p.region.axes) < 2 or not _signed(g, p.region).powers


def _tolerated(enough: Conditions) -> tuple[type[Exception], ...]:
    """A sharp test may fail to decide, if an upper bound has found conditions that suffice."""
    return (UnsolvedError, LimitError) if enough else ()


def _signed(g: Kernel, region: Region) -> Kernel:
    """The factors that are not known to keep one sign."""
    powers = g.flat.powers.items()
    return Kernel(fmpq(1), {b: e for b, e in powers if not _keeps_sign(b, e, region)})


def _keeps_sign(base: Base, e: Scalar, region: Region) -> bool:
    alternating = not region.variables.isdisjoint(symbols_of(e))
    if not alternating and (
        (as_integer(e) or 0) % 2 == 0 or region.variables.isdisjoint(base_symbols(base))
    ):
        return True
    if isinstance(base, GammaFunction):
        return sign_on(base.argument, region) == 1
    side = sign_on(base, region) if isinstance(base, fmpq | Poly) else None
    return side in (0, 1) or (side == -1 and not alternating)


def _without_bounded(g: Kernel, region: Region) -> Kernel:
    def bounded(s: Base) -> bool:
        if region.variables.isdisjoint(base_symbols(s)):
            return True
        return isinstance(s, Poly) and all(
            region.variables.isdisjoint(h.free_symbols)
            or (k > 0 and record_of(h).is_bounded)
            or (k > 0 and h in region.axes and None not in region.box[h])
            for monomial in s.terms
            for h, k in monomial
        )

    powers = {
        b: e for b, e in g.powers.items() if not (isinstance(e, fmpq) and e > 0 and bounded(b))
    }
    return Kernel(fmpq(1), powers, fmpq() if bounded(g.exponent) else g.exponent)


def _is_polynomial(g: Kernel) -> bool:
    return all(is_polynomial(b) and (as_integer(e) or 0) > 0 for b, e in g.powers.items())


def _relevant(p: Term, g: Kernel) -> Term:
    """The weight without the independent variables that g does not hold."""
    held = [t for t in independent_groups(p)[1] if t.region.variables & g.symbols]
    others = p.region.variables.difference(*(t.region.variables for t in held))
    return Term(product(t.kernel for t in held), p.region.without(others))


def _about(g: Kernel, move: Move, centre: Scalar) -> dict[int, Kernel] | None:
    """The coefficients of g in powers of x − centre, if it is a polynomial in the move's x."""
    x, region = move.variable, move.term.region
    assert x is not None
    inner, outer = g.split(frozenset({x}))
    integrand = Integrand(inner, x, region.axes[x], region)
    powers = polynomial_about(integrand, centre, 1) if inner.exponent == 0 else None
    return None if powers is None else {k: outer * c for k, c in powers.items()}


def _marginal(move: Move) -> Term:
    return move.remainder[0] if move.remainder else Term(move.factor)


def _standardised(g: Kernel, move: Move) -> Bound | None:
    """E|Σ cₖ zᵏ| and Σ |cₖ| E|z|ᵏ are within constant factors of each other for a normal or
    Student z, since all norms on the polynomials of one degree are equivalent."""
    (rule,), region = move.solutions, move.term.region
    if not isinstance(rule, GaussianKernel | StudentKernel):
        return None
    if rule.named is None or rule.integrand.axis != Interval():
        return None
    if isinstance(rule, GaussianKernel):
        centre, spread, df = rule.mean, rule.variance, None
    else:
        centre, spread, df = (
            rule.centre,
            cancel(rule.standard.w / rule.standard.df),
            rule.standard.df,
        )
    powers = _about(g, move, centre)
    if powers is None or (df is not None and sign_on(df - max(powers), region) != 1):
        return None
    return [
        (c * power(spread, k * HALF) * (df / (df - k) if df and k else 1), _marginal(move))
        for k, c in powers.items()
    ]


def _by_variance(g: Kernel, move: Move) -> Iterator[Bound]:
    """E|a + b(x − m)| ≤ |a| + |b| σ, for the mean m and the variance σ² of x given the others."""
    x = move.variable
    if x is None or (_about(g, move, fmpq()) or {}).keys() - {0} != {1}:
        return
    moments = []
    for k in (1, 2):
        try:
            found = ENGINE.line_move(move.term * power(variable(x), k), x)
        except DivergenceError:
            return
        if (
            found is None
            or len(found.solutions) != 1
            or set(found.conditions) - set(move.conditions)
        ):
            return
        moments.append((found.solutions[0].value / move.solutions[0].value).exact)
    mean, square = map(cancel, moments)
    spread = cancel(square - mean * mean)
    if (powers := _about(g, move, mean)) is not None:
        yield [(c * power(spread, k * HALF), _marginal(move)) for k, c in powers.items()]


def _triangle(g: Kernel, p: Term, fewest: int = 2) -> Iterator[Bound]:
    """|a + b|ⁿ ≤ 2ⁿ (|a|ⁿ + |b|ⁿ), for the first sum of unknown sign that has so many terms."""
    for base, e in _signed(g, p.region).powers.items():
        if (as_integer(e) or 0) > 0 and len(parts := summands_of(base)) >= fewest:
            yield [(g / power(base, e) * part**e, p) for part in parts]
            return
