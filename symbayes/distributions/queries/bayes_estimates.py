"""The estimate that minimises an expected loss, with a proof that no other does as well."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra import losses as shapes
from symbayes.algebra.cuts import fold, point_between
from symbayes.algebra.evaluation import compare, sign
from symbayes.algebra.expressions import BRANCHING, pieces
from symbayes.algebra.kernel import Kernel, as_kernel, exponential
from symbayes.algebra.losses import ERROR, Branch
from symbayes.algebra.regions import Condition, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, free_in
from symbayes.data.grids import Grid, snapped
from symbayes.data.reading import read_formula, require_distinct_names, shown
from symbayes.derivation.tree import Explanation, Label, Leaf, Prose
from symbayes.distributions.queries import decisions, modes
from symbayes.distributions.queries.answers import InKernels, spoken
from symbayes.distributions.queries.decisions import Beliefs, Binder
from symbayes.distributions.queries.expected_slopes import (
    LevelEnds,
    LevelSlope,
    many_minima,
    no_minimum,
)
from symbayes.errors import (
    DivergenceError,
    InputError,
    InputTypeError,
    SymbayesError,
    UnsolvedError,
)
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel, factor, tidy
from symbayes.exact.polynomials import collect, derivative, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    unused_symbols,
    variable,
)
from symbayes.explanation.in_numbers.mode_steps import Objective
from symbayes.explanation.queries import losses
from symbayes.explanation.queries.losses import ESTIMATE, Aim, Risk
from symbayes.integration.engine import listing
from symbayes.integration.univariate import Univariate
from symbayes.numerics.extrema import monotone_intervals, tail_bounds
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import (
    nearby,
)
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.provisos import Premise
from symbayes.results.result import Result

_GAIN = Objective("expected gain", "Bayes estimate", Label("Bayes estimate"), "")
_MOST_CANDIDATES = 200


def bayes_estimate(bind: Binder, grids: tuple[Grid, ...], loss: Any, d: Any) -> Any:
    if not isinstance(d, sympy.Symbol):
        raise InputTypeError(
            f"The estimate is {shown(d)}. Give the loss, and then the SymPy symbol that stands "
            "for the estimate in it, as in .bayes_estimate((d - theta)**2, d)."
        )
    expr = read_formula(snapped(loss, grids), "the loss")
    require_distinct_names({d, *expr.free_symbols})
    if not expr.has(d):
        raise InputError(
            f"The loss {shown(expr)} does not depend on {d}. Write it in terms of {d}."
        )
    beliefs, (expr,) = bind([expr], frozenset({d}))
    if d in beliefs.variables or any(d in term.symbols for term in beliefs.terms):
        raise InputError(f"{d} belongs to the distribution. Give the estimate a symbol of its own.")
    if not expr.has(*beliefs.variables):
        raise InputError(
            f"The loss {shown(expr)} does not depend on {listing(beliefs.variables)}. Write it in "
            "terms of both what is estimated and the estimate."
        )
    expr = expr.replace(
        sympy.KroneckerDelta, lambda a, b: sympy.Piecewise((1, sympy.Eq(a, b)), (0, True))
    )
    if any(r.has(d) for r in expr.atoms(sympy.Eq, sympy.Ne)):
        return _of_guess(beliefs, Aim(expr, d))
    if d.is_nonpositive or d.is_odd or d.is_even or d.is_prime or d.is_noninteger:
        raise InputError(
            f"The estimate {d} may be declared positive, nonnegative or integer, and nothing else "
            "narrows its range. Write the loss in such a symbol, or list its values for .decide."
        )
    try:
        return (
            _whole(beliefs, Aim(expr, d)) if d.is_integer else _Problem(beliefs, expr, d).solved()
        )
    except InputError:
        if (found := _least_allowed(beliefs, Aim(expr, d))) is None:
            raise
        return found


def _least_allowed(beliefs: Beliefs, aim: Aim) -> Any:
    """The first value that d can take, if the expected loss rises from there on."""
    d = aim.d
    if not d.is_nonnegative or (d.is_positive and not d.is_integer):
        return None
    first, real = fmpq(bool(d.is_positive)), sympy.Symbol(d.name)
    with suppress(SymbayesError):
        problem = _Problem(beliefs, aim.loss.xreplace({d: real}), real)
        best = problem.solved(unimodal=True)
        if not (problem.aim.limits or best.symbolic) and compare(best.kernel, first) <= 0:
            return _among(beliefs, aim, [first], _valley(best, "the least value that is allowed"))
    return None


def _valley(best: Result, candidates: str) -> Prose:
    return (
        *("Over all real numbers the expected loss falls until ", losses.cell(best.kernel)),
        f", and then rises. So try {candidates}.",
    )


def _of_guess(beliefs: Beliefs, aim: Aim) -> Any:
    """Under a loss that asks whether d is exactly right."""
    d, tests = aim.d, [r for r in aim.loss.atoms(sympy.Eq, sympy.Ne) if r.has(aim.d)]
    targets = {
        side for r in tests if d in r.args for side in r.args if side.has(*beliefs.variables)
    }
    if len(targets) != 1 or (g := min(targets)).has(d):
        raise UnsolvedError(
            f"An equation in this loss must compare {d} with one quantity, as Eq({d}, theta) does. "
            "Otherwise list the actions, and use .decide."
        )
    law = beliefs.marginal(g)
    if law.univariate.continuous and not law.univariate.discrete:
        raise InputError(
            f"{shown(g)} is continuous, so every {d} is wrong with probability 1, and none is "
            f"best. Allow a margin, as in Abs({d} - {shown(g)}) < 0.1, or use .mode(), which is "
            "the limit as the margin shrinks."
        )
    right, wrong = (
        aim.loss.xreplace({r: sympy.S(isinstance(r, sympy.Eq) == hit) for r in tests if r.has(g)})
        for hit in (True, False)
    )
    if right.is_number and wrong.is_number and wrong > right:
        found = law.mode()
        mode = found._result if isinstance(found, NamedAnswer) else found
        steps = partial(losses.by_mode, beliefs.origin, aim, g, mode)
        return _answer(Result(mode.kernel, ESTIMATE, steps, mode.assumed))
    states = decisions.states_of(law, law.variables[0])
    if not 0 < len(states) <= _MOST_CANDIDATES:
        raise UnsolvedError(
            f"{shown(g)} has too many values to try each as {d}. List the likely ones as actions, "
            "and use .decide."
        )
    return _among(beliefs, aim, states, ("Try each value that ", Leaf(g), " can take."))


def _answer(result: Result) -> Any:
    labelled = result.kernel.closed and label_of(result.kernel.exact)
    return NamedAnswer(result) if labelled else result


def _among(beliefs: Beliefs, aim: Aim, values: Sequence[Scalar], why: Prose) -> Any:
    names = {label_of(v) or f"{aim.d} = {v}": v for v in values}
    stated: dict[Hashable, Expr] = {
        name: aim.loss.xreplace({aim.d: to_sympy(v)}) for name, v in names.items()
    }
    decision = decisions.decision(beliefs, stated)
    best, *others = (names[name] for name in decision.optimal)
    if others:
        raise many_minima(aim.d, f"among {', '.join(map(spoken, (best, *others)))}")
    steps = partial(
        losses.by_comparison, beliefs.origin, aim, why, decision._explanation, as_kernel(best)
    )
    return _answer(Result(as_kernel(best), ESTIMATE, steps))


def _whole(beliefs: Beliefs, aim: Aim) -> Any:
    """An expected loss that falls and then rises is least at a neighbour of its real minimum."""
    real = (
        sympy.Symbol(aim.d.name, positive=True)
        if aim.d.is_nonnegative
        else sympy.Symbol(aim.d.name)
    )
    problem = _Problem(beliefs, aim.loss.xreplace({aim.d: real}), real)
    best = problem.solved(unimodal=True)
    below, above = math.floor(best), math.ceil(best)
    if below == above:
        return best
    limits = shapes.apart(
        aim.loss.xreplace({aim.d: (any_sign := sympy.Dummy())}), any_sign, problem.region
    )[1]
    limits += (Condition(variable(any_sign), ">"),) * bool(aim.d.is_positive)
    inside = (
        k for k in map(fmpq, (below, above)) if all(c.subs({any_sign: k}).holds() for c in limits)
    )
    return _among(beliefs, aim, [*inside], _valley(best, "the whole numbers beside that"))


class _Problem:
    """The least expected loss over a range of real numbers d."""

    def __init__(self, beliefs: Beliefs, loss: Expr, d: Symbol) -> None:
        self.beliefs, self.d = beliefs, d
        self.region = _hull(beliefs)
        self.loss, limits = shapes.apart(loss, d, self.region)
        self.aim = Aim(loss, d, limits)
        ranges = fold(Region({d: Interval()}, limits))
        if len(ranges) != 1 or ranges[0].conditions:
            raise UnsolvedError(
                f"The values of {d} at which this loss is defined are not one interval with "
                "numbers for ends. Write it in a function of the estimate that has such a range."
            )
        axis = ranges[0].axes[d]
        self.axis = Interval(axis.lower, axis.upper)

    def solved(self, *, unimodal: bool = False) -> Result:
        """By the first method that applies; if `unimodal`, by one that proves a single valley."""
        terms = shapes.separated(self.loss, self.d, frozenset(self.beliefs.variables))
        if terms is not None:
            risk, assumed = self._risk(terms)
            if (found := self._by_moments(risk, assumed)) is not None:
                return found
        for scale in (self.d, sympy.log(self.d)):
            if not self.loss.xreplace({scale: ERROR}).has(self.d):
                shape = shapes.in_error(self.loss.xreplace({scale: self.d}), self.d, self.region)
                if shape and (found := self._by_quantile(*shape, scale)) is not None:
                    return found
        shape = shapes.in_error(self.loss, self.d, self.region)
        region = self.region.along(self.d, self.axis)
        if shape and not shape[0]:  # the error is then d itself
            region = region.where(c.subs({self.d: variable(ERROR)}) for c in self.aim.limits)
        convex = shape and shapes.is_convex(shape[1], region)
        if terms is not None and not unimodal:
            with suppress(*[UnsolvedError] * bool(convex)):
                values = {m: result.kernel.exact for m, (_, result) in risk.moments.items()}
                return self._by_search(risk, [(substitute(from_sympy(risk.formula), values), ())])
        atoms = any(axis.discrete for t in self.beliefs.terms for axis in t.region.axes.values())
        if shape and convex:
            return self._by_convexity(*shape)
        if unimodal or (atoms and not (shape and shapes.is_continuous(shape[1]))):
            raise UnsolvedError(
                f"No {self.d} could be proved best, as this loss is not known to be convex in it. "
                "List the values that it may take as actions, and use .decide."
            )
        if shape and not atoms and (found := self._by_window(*shape)) is not None:
            return found
        try:
            whole = self._expectation(self.aim.loss)
        except UnsolvedError:
            raise _unproved(self.d) from None
        if not {*whole.conditions} <= {c.expression() for c in self.aim.limits}:
            letters = whole.kernel.symbols - {self.d}
            raise _in_letters(letters) if letters else _unproved(self.d)
        return self._by_search(whole, [(from_sympy(e), case) for e, case in pieces(whole.value)])

    def _expectation(self, expr: Expr) -> Result:
        try:
            return self.beliefs.expectation(expr)
        except DivergenceError:
            raise DivergenceError(
                f"The expected loss has no minimum, as it is not finite: {shown(expr)} has no "
                "expectation under this distribution. Use a loss that grows more slowly, or a "
                "distribution with lighter tails."
            ) from None

    def _no_minimum(self, why: str) -> InputError:
        limits = " and ".join(shown(c.expression()) for c in self.aim.limits)
        return no_minimum(self.d, f"where {limits}, {why}" if limits else why)

    def _result(self, value: Kernel, steps: Explanation, assumed: Sequence[Premise] = ()) -> Result:
        return Result(value, ESTIMATE, steps, tuple(assumed))

    def _risk(self, terms: dict[Expr, Expr]) -> tuple[Risk, tuple[Premise, ...]]:
        """The terms that are free of d do not move the minimum, but must be finite."""
        d, variables = self.d, self.beliefs.variables
        moving = {g: a.as_independent(d, as_Add=True)[1] for g, a in terms.items() if a.has(d)}
        fixed = sympy.Add(*(g * (a - moving.get(g, 0)) for g, a in terms.items()))
        results = {
            g: self._expectation(g)
            for g in sorted(moving, key=lambda g: (g.count_ops(), str(g)))
            if g != 1
        }
        others = [self._expectation(fixed)] if fixed.has(*variables) else []
        taken = {x.name for x in self.aim.loss.free_symbols}
        taken |= {x.name for term in self.beliefs.terms for x in term.symbols}
        names = [f"M{i + 1}" for i in range(len(results))] if len(results) > 1 else ["M"]
        letters = dict(zip(results, unused_symbols(names, taken), strict=False))
        formula = sympy.Add(*(a * letters.get(g, 1) for g, a in moving.items()))
        moments = {letters[g]: (g, result) for g, result in results.items()}
        assumed = tuple(c for r in (*results.values(), *others) for c in r.assumed)
        return Risk(formula, moments, fixed != 0), assumed

    def _sign(self, g: Expr, mean: Kernel) -> int | None:
        """That of an expectation, where its integrand has only one."""
        side = None if g.has(*BRANCHING) else sign_on(from_sympy(g), self.region)
        return side if side and (mean.flat.symbols or sign(mean)) else None

    def _by_moments(self, risk: Risk, assumed: tuple[Premise, ...]) -> Result | None:
        """Where the slope has the sign of c + b·h(d), for a monotone h that can be undone."""
        d, values = self.d, InKernels({m: r.kernel for m, (_, r) in risk.moments.items()})
        signs = {m: self._sign(g, result.kernel) for m, (g, result) in risk.moments.items()}
        known = [Condition(variable(m) * side, ">") for m, side in signs.items() if side]
        region = Region({d: self.axis}, given=(*known, *self.region.given))
        if not (slope := cancel(derivative(from_sympy(risk.formula), d))):
            raise many_minima(d, "in its range")
        scale, powers = factor(slope)
        outer: Scalar = scale
        inner = []
        for f, k in powers.items():
            side = sign_on(f, region)
            if d not in f.free_symbols:
                outer *= side**k if side and symbols_of(f) <= signs.keys() else f ** abs(k)
            elif k % 2 and side:
                outer *= side
            elif k % 2 or not (side or k > 0):
                inner.append((f, k))
        if not inner and isinstance(outer, fmpq):
            raise self._no_minimum(
                f"it keeps falling as {d} {'decreases' if outer > 0 else 'increases'}"
            )
        if len(inner) != 1 or inner[0][1] < 0 or not (found := _undone(inner[0][0], d, self.axis)):
            return None
        best, rise, demands = found
        ends = ((self.axis.lower, 1), (self.axis.upper, -1))
        inside = [(best - to_sympy(end)) * side for end, side in ends if end is not None]
        checks = (*demands, *inside, to_sympy(rise * outer))
        for i, demand in enumerate(checks, 1):
            number = values.generator(demand)
            if number.flat.symbols and sign_on(number.exact, self.region) not in (0, -1):
                plain = (
                    not demand.free_symbols.isdisjoint(signs)
                    and sign_on(from_sympy(demand), region) == 1
                    and demand.free_symbols <= signs.keys()
                )
                assumed += () if plain else (Condition(number.exact, ">"),)
            elif number.flat.symbols or sign(number) <= 0:
                why = (
                    "it keeps falling towards an end of the range"
                    if i < len(checks)
                    else "its one turning point is a maximum"
                )
                raise self._no_minimum(why)
        known += (Condition(from_sympy(demand), ">") for demand in demands)
        value = values.generator(best)
        given = self.beliefs.origin, self.aim, risk, known, tidy(slope), best, value
        return self._result(value, partial(losses.by_moments, *given), assumed)

    def _by_search(
        self, risk: Risk | Result, formulas: Sequence[tuple[Scalar, Sequence[Condition]]]
    ) -> Result:
        """The expected loss R is least where exp(−R) is highest, and no peak of that is missed."""
        d = self.d
        if letters := frozenset().union(*(symbols_of(s) for s, _ in formulas)) - {d}:
            raise _in_letters(letters)
        regions = (Region({d: self.axis}, tuple(case)) for _, case in formulas)
        terms = tuple(Term(exponential(-s), r) for (s, _), r in zip(formulas, regions, strict=True))
        try:
            value = modes.maximum(Univariate(d, terms), _GAIN).kernel
        except InputError as error:
            said = str(error).replace("expected gain", "expected loss").replace("highest", "least")
            if "not unique" in said:
                raise InputError(f"{said}Take any of them, or use another loss.") from None
            raise self._no_minimum("it keeps falling towards a pole or an infinite end") from None
        except UnsolvedError:
            raise _unproved(d) from None
        if value.closed and value.exact in (self.axis.lower, self.axis.upper):
            raise no_minimum(d, f"it keeps falling as {d} goes to {spoken(value.exact)}")
        steps = partial(losses.by_search, self.beliefs.origin, self.aim, risk, value)
        return self._result(value, steps)

    def _by_window(self, g: Scalar, branches: list[Branch]) -> Result | None:
        """Under a loss that forgives errors within a margin, for a density with one hill."""
        heights, d = [branch.loss for branch in branches], self.d
        if len(heights) != 3 or any(map(symbols_of, heights)) or not g or self.aim.limits:
            return None
        if heights[0] != heights[2] or compare(heights[0], heights[1]) < 0:
            return None
        law, margin = self.beliefs.marginal(to_sympy(g)), branches[1].axis
        assert margin.lower is not None and margin.upper is not None
        dist, top = law.univariate, None
        with suppress(SymbayesError):
            hill = monotone_intervals(dist.shape_pieces, dist.x, fmpq(1, 2))
            if [side.sign for side in hill] == [1, -1] and not tail_bounds(hill):
                top = hill[0].right.place if len(dist.pieces) == 1 else None
        if top is None:
            return None
        ends = d - to_sympy(margin.upper), d - to_sympy(margin.lower)
        domain = RangeMap(nearby(top + margin.lower), nearby(top + margin.upper))
        value = LevelEnds(law, sympy.Tuple(*ends), d, domain).place()
        return self._result(
            value, partial(losses.by_window, self.beliefs.origin, self.aim, ends, value)
        )

    def _by_quantile(self, g: Scalar, branches: list[Branch], scale: Expr) -> Result | None:
        """Under a loss that is linear on each side of the truth."""
        slopes, d = [branch.slope for branch in branches], self.d
        if len(branches) != 2 or not g or not shapes.is_continuous(branches):
            return None
        if any(symbols_of(s) & {ERROR, *self.beliefs.variables} for s in slopes):
            return None
        under, over = -slopes[0], slopes[1]
        for cost, way in ((under, "decreases"), (over, "increases")):
            if not cost or sign_on(cost, self.region) == -1:
                raise no_minimum(d, f"nothing is lost as {d} {way}", or_many=True)
        if not isinstance(share := cancel(under / (under + over)), fmpq):
            raise UnsolvedError(
                f"The Bayes estimate is the quantile at {tidy(share)}, which must be a fraction. "
                "Give the two costs as whole numbers or decimals."
            )
        kink = branches[1].axis.lower
        assert kink is not None
        target = to_sympy(g + kink)
        finite = self._expectation(target).assumed
        least = to_sympy(substitute(branches[1].loss, {ERROR: kink}))
        if least.has(*self.beliefs.variables):
            finite += self._expectation(least).assumed
        target = target if scale == d else sympy.exp(target)
        law = self.beliefs.marginal(target)
        quantile = law.quantile(share)
        assumed = (
            *quantile.assumed,
            *finite,
            *[Condition(over, ">")] * bool(symbols_of(over)),
        )
        if not quantile.symbolic:
            _require_one_quantile(d, law, quantile, share)
            ends = ((self.axis.lower, 1), (self.axis.upper, -1))
            if any(e is not None and compare(quantile.kernel, e) != side for e, side in ends):
                raise self._no_minimum("it keeps falling towards an end of the range")
        given = self.aim, target, (under, over), share, quantile, scale
        steps = partial(losses.by_quantile, self.beliefs.origin, *given)
        return self._result(quantile.kernel, steps, assumed)

    def _by_convexity(self, g: Scalar, branches: list[Branch]) -> Result:
        d, error = self.d, {ERROR: variable(self.d) - g}
        held = self.aim.loss.free_symbols.union(free_in(self.beliefs.terms))
        if letters := held - {d, *self.beliefs.variables}:
            raise _in_letters(frozenset(letters))
        slope = sympy.Piecewise(
            *(
                (
                    tidy(substitute(b.slope, error)),
                    b.axis.upper is None or d < to_sympy(g + b.axis.upper),
                )
                for b in branches
            )
        )
        start = point_between(self.axis.lower, self.axis.upper)
        self._expectation(self.aim.loss.xreplace({d: to_sympy(start)}))
        value = LevelSlope.of(self.beliefs, slope, d, self.axis).place()
        steps = partial(losses.by_convexity, self.beliefs.origin, self.aim, slope, value)
        return self._result(value, steps)


def _unproved(d: Symbol) -> UnsolvedError:
    return UnsolvedError(
        f"No {d} could be proved best: the loss is not known to be convex, and the turns of its "
        "expectation could not all be found. List some values as actions, and use .decide."
    )


def _in_letters(letters: frozenset[Symbol]) -> UnsolvedError:
    return UnsolvedError(
        f"Under this loss the Bayes estimate has no formula in {listing(letters)}. Put numbers "
        "in their place."
    )


def _hull(beliefs: Beliefs) -> Region:
    """A region that holds the support, with what is assumed of its letters."""
    axes = {}
    for x in beliefs.variables:
        if x not in beliefs.labelled:
            ends = map(Univariate(x, beliefs.terms).end, (-1, 1))
            axes[x] = Interval(*(None if symbols_of(end) else end for end in ends))
    first, *others = (term.region for term in beliefs.terms)
    if others:
        return Region(axes)
    return Region({**first.axes, **axes}, first.conditions, first.simplices, first.given)


def _undone(f: Poly, d: Symbol, axis: Interval) -> tuple[Expr, Scalar, list[Expr]] | None:
    """The zero of f = c + b·h(d), a scalar with the sign of f′, and what must be positive."""
    g, *others = (g for g in f.generators if d in g.free_symbols)
    by_power = collect(f, g)
    if others or isinstance(g, Poly) or len(by_power.keys() - {0}) != 1:
        return None
    k = max(by_power, key=abs)
    b = by_power[k]
    level, h = tidy(cancel(-by_power.get(0, fmpq()) / b)), sympy.S(g) ** k
    base, exponent = h.as_base_exp()
    if h == d:
        return level, b, []
    if h == sympy.log(d):
        return sympy.exp(level), b, []
    if (
        base == d
        and not exponent.has(d)
        and axis.lower is not None
        and sign_on(axis.lower, Region()) in (0, 1)
    ):
        return level ** (1 / exponent), b * from_sympy(exponent), [level]
    if base == sympy.E and not (rate := sympy.expand(exponent / d)).has(d):
        top, bottom = sympy.fraction(level)
        log = -sympy.log(bottom) if top == 1 else sympy.log(level)
        return log / rate, b * from_sympy(rate), [level]
    return None


def _require_one_quantile(d: Symbol, law: Beliefs, quantile: Result, share: fmpq) -> None:
    """Refuse a quantile past which the cdf stays level."""
    dist = law.univariate
    if not quantile.kernel.closed or not (
        dist.discrete or len(dist.terms) > 1 or len(dist.parts) > 1
    ):
        return
    value = quantile.kernel.exact
    if dist.continuous and any(
        (p.lower is None or compare(p.lower, value) <= 0)
        and (p.upper is None or compare(value, p.upper) < 0)
        for p in dist.pieces
    ):
        return
    if compare(law.cdf(quantile.value).kernel, share) == 0:
        raise many_minima(d, f"from {spoken(value)} up to the next value that can occur")
