"""Probabilities and moments, each posed as an integral and explained."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, value_power
from symbayes.algebra.regions import Condition, Integers, Interval, Points, Region, whole_number
from symbayes.algebra.terms import Term, possible
from symbayes.data.events import written_event
from symbayes.data.reading import shown
from symbayes.derivation.claims import value_steps
from symbayes.derivation.display import quoted, quoted_expression
from symbayes.derivation.formulas import between
from symbayes.derivation.tree import Explanation, Label, Leaf, Node, Prose, Step, step
from symbayes.errors import DivergenceError, DivisionError, InputError, LimitError, UnsolvedError
from symbayes.exact.scalars import HALF, Expr, Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation.naming import names
from symbayes.explanation.queries.continuation import Continuation, InLetters
from symbayes.integration.convergence import UndecidedError, expectation
from symbayes.integration.engine import Dimensions, Worked, integrate
from symbayes.integration.events import require_denominators, require_settled_branches, within
from symbayes.integration.pushforward import sources
from symbayes.integration.univariate import Univariate
from symbayes.results.provisos import Premise
from symbayes.results.result import Result
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import record, replaced

if TYPE_CHECKING:
    from symbayes.explanation.in_numbers import finite_steps, moment_steps
    from symbayes.explanation.in_numbers.bayes_table import BayesTable
    from symbayes.explanation.queries import extremes as extreme_steps
    from symbayes.explanation.queries import (
        linearity,
        mixtures,
        moments,
        odds,
        pair_events,
        probabilities,
    )
    from symbayes.explanation.queries.density import LetteredDensity
    from symbayes.explanation.queries.mixtures import Components, Query
    from symbayes.explanation.structure import StatedPart
    from symbayes.integration.extremes import LinearInExtremes
else:
    extreme_steps = DeferredModule("symbayes.explanation.queries.extremes")
    finite_steps = DeferredModule("symbayes.explanation.in_numbers.finite_steps")
    moment_steps = DeferredModule("symbayes.explanation.in_numbers.moment_steps")
    linearity = DeferredModule("symbayes.explanation.queries.linearity")
    mixtures = DeferredModule("symbayes.explanation.queries.mixtures")
    moments = DeferredModule("symbayes.explanation.queries.moments")
    odds = DeferredModule("symbayes.explanation.queries.odds")
    pair_events = DeferredModule("symbayes.explanation.queries.pair_events")
    probabilities = DeferredModule("symbayes.explanation.queries.probabilities")

_INVERTED = (
    "The variable is a function of a parameter. Solve for that parameter, put the solution into "
    "its density, and multiply by the size of the solution's slope."
)


@record
class Question:
    """A distribution that is being asked something, with the steps that lead up to it."""

    variables: tuple[Symbol, ...]
    terms: tuple[Term, ...]
    origin: Explanation
    given_data: bool
    lettered: Callable[[], LetteredDensity | None]
    """Finds the distribution in letters, which only a derivation needs."""
    components: Callable[[], Components | None]
    """Finds the parts of which it is a mixture, likewise."""
    table: Callable[[], BayesTable | None]
    """Finds the Bayes table that the origin ends on, likewise."""
    grounds: Explanation
    """As much of the origin as a probability or a moment rests on."""
    premises: tuple[Premise, ...] = ()
    """What makes the distribution valid."""
    marked: Callable[[], tuple[Term, ...]] = tuple
    """Finds the terms as `Mass`es, if it is a chain of counts."""
    approximate: bool = False
    stated: Callable[[], Sequence[StatedPart]] = tuple
    """Finds the distribution of each variable given its parents, if it was stated so."""

    def _label(self, head: str, *subject: str | Node, given: Prose = ()) -> Label:
        given += ((", " if given else "") + "data",) * self.given_data
        words = (*subject, " | ", *given) if given else subject
        return Label(head, arguments=words, brackets="[]" if head == "E" else "()")

    def after_origin(self, result: Result, in_letters: InLetters | None = None) -> Result:
        """The result, with a derivation that starts from the distribution, and goes on in its
        letters if it can."""
        steps = self._continuation(result, in_letters)
        found = Result(result.kernel, result.label, steps, result.assumed + self.premises)
        return replaced(found, approximate=True) if self.approximate else found

    def _after_grounds(self, result: Result, in_letters: InLetters | None = None) -> Result:
        return replaced(self, origin=self.grounds).after_origin(result, in_letters)

    def read_off(self, mode: Result, dist: Univariate) -> Result:
        """A mode, which is read off the table if the origin ends on one."""
        assert mode.label is not None
        given = self.origin, dist, mode.label, mode.kernel, mode.explanation
        return replaced(mode, explanation=partial(finite_steps.mode, *given))

    def _by_table(self, result: Result, query: Callable[..., Any], *asked: Any) -> Result:
        """The result, explained from a table if the distribution has finitely many values."""
        if len(self.variables) != 1:
            return result
        finite = self.variables[0], self.terms, self.table
        return replaced(
            result, explanation=partial(finite_steps.explained, finite, query, asked, result)
        )

    def _continuation(self, result: Result, in_letters: InLetters | None) -> Continuation:
        return Continuation(
            result.kernel, result.label, self.origin, self.lettered, in_letters, result.explanation
        )

    def _integral(self, worked: Worked, label: Label, reason: str) -> Result:
        steps = partial(moment_steps.integral_steps, worked, label, reason)
        found = Result(worked.kernel, label, steps, worked.conditions)
        if reason != "probability":
            return found
        return self._by_table(found, finite_steps.probability, worked)

    def _by_parts(self, result: Result, query: Query, *subject: str | Node) -> Result:
        """The result, explained one component at a time if the distribution has components."""
        assert isinstance(result.label, Label)
        given = self.components, query, result.label, subject, result.kernel
        return replaced(
            result, explanation=partial(mixtures.by_components, *given, result.explanation)
        )

    def _mass(
        self, terms: tuple[Term, ...], label: Label, area: Callable[[], Kernel | None]
    ) -> Result:
        """A probability. Where the rules would leave two dimensions or more, it is the `area`
        under a marginal, if that has a mesh."""
        try:
            worked = integrate(terms, Dimensions.ONE)
        except (UnsolvedError, LimitError):
            if (value := area()) is not None:
                return Result(value, label, partial(moment_steps.area_steps, terms, label, value))
            worked = integrate(terms)
        return self._integral(worked, label, "probability")

    def _event(self, event: Boolean, dist: Univariate | None) -> Result:
        area = partial(_area_of, event, dist, self.terms)
        label = self._label("P", Leaf(event))
        if len(event.free_symbols) > 1:
            from symbayes.integration.extremes import Contest

            if contest := Contest.of(event, self.terms):
                working = partial(extreme_steps.contest_steps, contest, label, self.given_data)
                return Result(contest.value, label, working)
        try:
            found = self._mass(within(self.terms, event), label, area)
        except UnsolvedError:
            if not (marked := self.marked()):
                raise
            found = self._mass(within(marked, event), label, area)
        found = self._by_parts(found, partial(_of_event, event), Leaf(event))
        steps = partial(
            moment_steps.event_steps, found.explanation, self.terms, event, found.kernel
        )
        if len(event.free_symbols) == 2 <= len(self.variables):
            asked = self.terms, event, label, found.kernel, self.given_data
            steps = partial(pair_events.steps, steps, *asked)
        return replaced(found, explanation=steps)

    def probability(
        self, dist: Univariate | None, event: Boolean, given: Boolean | None = None
    ) -> Result:
        """`dist` is the distribution of the variable, if there is only one."""
        if given is None:
            return self._after_grounds(
                self._event(event, dist), partial(probabilities.of_event, event=event)
            )
        condition, both = self._event(given, dist), self._event(sympy.And(event, given), dist)
        if not condition.symbolic and not condition:
            raise InputError(
                f"The condition {written_event(given)} has probability zero, so nothing follows "
                "from it. Condition on an event that can happen."
            )
        label, value = (
            self._label("P", Leaf(event), given=(Leaf(given),)),
            both.kernel / condition.kernel,
        )
        steps = partial(moment_steps.conditional_steps, both, condition, label, value)
        in_letters = partial(probabilities.of_event, event=event, given=given)
        found = Result(value, label, steps, both.assumed + condition.assumed)
        found = self._by_table(found, finite_steps.conditional, event, given)
        return self._after_grounds(found, in_letters)

    def odds(
        self,
        dist: Univariate | None,
        before: tuple[Term, ...] | None,
        event: Boolean,
        given: Boolean | None = None,
    ) -> Result:
        """`before` is the distribution before any data, if it is known and proper."""
        chance = self.probability(dist, event, given)
        against = ONE - chance.kernel
        if not against.flat.symbols and sign(against) == 0:
            condition = "" if given is None else f", given {written_event(given)}"
            raise InputError(
                f"The event {written_event(event)} is certain{condition}, so its odds are "
                "infinite. Ask for its probability, or for the odds of its opposite, which are 0."
            )
        value = chance.kernel / against
        label = self._label("odds", Leaf(event), given=() if given is None else (Leaf(given),))
        asked = label, value, event, given, chance
        steps = partial(odds.steps, *asked, self.given_data, self.table, before)
        return self._after_grounds(Result(value, label, steps, chance.assumed))

    def point(self, dist: Univariate, value: Scalar) -> Result:
        dist = dist.apart_from(value)
        subject = (*names([dist.x]), " = ", quoted(value))
        found = self._integral(dist.at(value), self._label("P", *subject), "probability")
        found = self._by_parts(found, partial(_of_one, Univariate.at, dist.x, value), *subject)
        in_letters = self._at_point(dist, partial(probabilities.height, point=value))
        return self._after_grounds(self._at_whole(dist, value, found), in_letters)

    def below(self, dist: Univariate, value: Scalar) -> Result:
        dist = dist.apart_from(value)
        subject = (*names([dist.x]), " ≤ ", quoted(value))
        cut = (Condition(value - variable(dist.x)),)
        terms = tuple(Term(term.kernel, term.region.where(cut)) for term in dist.posed)
        found = self._mass(terms, self._label("P", *subject), partial(dist.area, [(None, value)]))
        found = self._by_parts(found, partial(_of_one, Univariate.below, dist.x, value), *subject)
        in_letters = self._at_point(dist, partial(probabilities.probability, event=[cut]))
        return self._after_grounds(self._at_whole(dist, value, found), in_letters)

    def _at_point(self, dist: Univariate, in_letters: InLetters) -> InLetters | None:
        """None if the point has taken the letter of a variable."""
        return in_letters if dist.posed == self.terms else None

    def _at_whole(self, dist: Univariate, value: Scalar, result: Result) -> Result:
        """A formula for a count holds at whole numbers, and says so."""
        if symbols_of(value) and any(
            isinstance(t.region.axes[dist.x], Integers) for t in dist.posed
        ):
            result = replaced(result, assumed=(*result.assumed, whole_number(value)))
        return result

    def density(self, dist: Univariate, value: Scalar) -> Result:
        dist = dist if symbols_of(value) <= {dist.x} else dist.apart_from(value)
        label = self._label("f" if symbols_of(value) else "p", quoted(value))
        try:
            found = self._integral(dist.density(value), label, "density")
        except DivisionError:
            found = _limit(dist, value, label)
        if any(not t.region.axes[u].discrete for t in dist.posed for u in sources(dist.x, t)):
            steps = partial(_one_after_another, partial(list, [step(_INVERTED)]), found.explanation)
            found = replaced(found, explanation=steps)
        return self.after_origin(
            found, self._at_point(dist, partial(probabilities.height, point=value))
        )

    def joint(self, row: Sequence[Scalar], *, discrete: bool) -> Result:
        """The probability, or the density, of several variables at one point."""
        axes = (term.region.axes[x] for term in self.terms for x in self.variables)
        if len(row) != len(self.variables) or any(axis.discrete != discrete for axis in axes):
            raise InputError(
                f"Give one value for each of {', '.join(map(str, self.variables))}: to .pmf if "
                "all are discrete, and to .pdf if all are continuous."
            )
        values, terms = dict(zip(self.variables, row, strict=True)), []
        for term in self.terms:
            region = term.region
            if discrete and any(isinstance(region.axes[x], Points) for x in values):
                equal = (Condition(variable(x) - v, "==") for x, v in values.items())
                terms.append(Term(term.kernel, region.where(equal)))
                continue
            if discrete and any(isinstance(v, fmpq) and v.q != 1 for v in row):
                continue
            simplices = [s for s in region.simplices if s[0] in values]
            sums = (Condition(add(map(variable, s)) - 1, "==") for s in simplices)
            inside = (*Region({x: region.axes[x] for x in values}).facts(), *sums)
            others = tuple(s for s in region.simplices if s not in simplices)
            plain = replace(region.where(inside), simplices=others)
            terms += filter(None, [Term(term.kernel, plain).subs(values)])
        label = self._label("P" if discrete else "p", *between(", ", map(quoted, row)))
        what = "probability" if discrete else "density"
        return self.after_origin(self._integral(integrate(terms), label, what))

    def _expected(self, subject: Node, terms: Sequence[Term], worked: Worked) -> Result:
        label = self._label("E", subject)
        given = self.variables, self.terms, terms, worked, label
        steps = partial(moment_steps.expectation_steps, *given)
        found = Result(worked.kernel, label, steps, worked.conditions)
        found = self._by_table(found, finite_steps.expectation, subject, terms)
        return self._by_parts(found, partial(expectation, terms), subject)

    def _in_extremes(self, expr: Expr) -> LinearInExtremes | None:
        from symbayes.integration.extremes import LinearInExtremes

        return LinearInExtremes.of(expr, self.terms)

    def of_extremes(self, expr: Expr) -> Result | None:
        """An expectation that is linear in the largest or the least of independent parameters."""
        branched = len(self.variables) > 1 and expr.has(sympy.Max, sympy.Min)
        if not branched or (mean := self._in_extremes(expr)) is None:
            return None
        labelled = partial(self._label, "E")
        label = labelled(quoted_expression(expr))
        steps = partial(extreme_steps.mean_steps, mean, label, labelled, self.given_data)
        return self._after_grounds(Result(mean.value, label, steps))

    def expectation(self, expr: Expr, terms: Sequence[Term]) -> Result:
        require_settled_branches(self.terms, expr)
        weights = possible(self.terms)
        with _existence(f"expectation of {shown(expr)}", "Ask for the probability of an event"):
            require_denominators(weights, expr)
            worked = expectation(terms, weights)
        found = self._expected(quoted_expression(expr), terms, worked)
        if len(self.variables) > 1:
            given = self.variables, weights, expr, partial(self._label, "E"), worked.kernel
            found = replaced(
                found,
                explanation=partial(linearity.by_linearity, *given, self.stated, found.explanation),
            )
        return self._after_grounds(found, partial(moments.expectation, expr=expr, terms=terms))

    def _moment(self, dist: Univariate, k: int, what: str) -> Result:
        kernel = power(variable(dist.x), k)
        with _existence(what, "Use quantiles"):
            return self._expected(quoted(kernel), [Term(kernel)], dist.moment(k))

    def mean(self, dist: Univariate) -> Result:
        return self._after_grounds(self._moment(dist, 1, "mean"), moments.mean)

    def _variance(self, dist: Univariate) -> tuple[Result, InLetters]:
        second, first = (self._moment(dist, k, "variance") for k in (2, 1))
        value, label = second.kernel - first.kernel**2, self._label("Var", *names([dist.x]))
        steps = partial(moment_steps.variance_steps, first, second, label, value)
        result = Result(value, label, steps, first.assumed + second.assumed)
        return result, partial(moments.variance, first=first)

    def spread_of_extreme(self, expr: Expr, *, root: bool) -> Result | None:
        """The variance of the largest or the least of independent parameters, or its root."""
        if (moments := self._in_extremes(expr + expr**2)) is None:
            return None
        first, second = (mean.value for _, mean in moments.means)
        value, label = second - first**2, self._label("Var", quoted_expression(expr))
        given = moments, label, partial(self._label, "E"), self.given_data, value
        found = Result(value, label, partial(extreme_steps.variance_steps, *given))
        if root:
            value, label = value_power(value, HALF), self._label("SD", quoted_expression(expr))
            steps = partial(moment_steps.root_steps, found.explanation, found, label, value)
            found = Result(value, label, steps)
        return self._after_grounds(found)

    def variance(self, dist: Univariate) -> Result:
        return self._after_grounds(*self._variance(dist))

    def std(self, dist: Univariate) -> Result:
        variance, in_letters = self._variance(dist)
        zero = variance.kernel.closed and not variance.symbolic and sign(variance.kernel) == 0
        value = as_kernel(0) if zero else value_power(variance.kernel, HALF)
        label, before = (
            self._label("SD", *names(self.variables)),
            self._continuation(variance, in_letters),
        )
        steps = partial(moment_steps.root_steps, before.own, variance, label, value)
        return self._after_grounds(Result(value, label, steps, variance.assumed))


def _area_of(event: Boolean, dist: Univariate | None, terms: tuple[Term, ...]) -> Kernel | None:
    """For an event that is some intervals of one variable."""
    x, *others = event.free_symbols or [None]
    if others or not all(isinstance(term.region.axes.get(x), Interval) for term in terms):
        return None
    dist = dist if dist and dist.x == x else Univariate(x, terms)
    if not dist.mesh_cdf:
        return None
    line = Term(ONE, Region({x: Interval(dist.end(-1), dist.end(1))}))
    regions = [cell.region for term in within([line], event) for cell in cells(term)]
    axes = [axis for r in regions if isinstance(axis := r.axes[x], Interval) and not r.conditions]
    return dist.area([(a.lower, a.upper) for a in axes]) if len(axes) == len(regions) else None


def _of_event(event: Boolean, terms: tuple[Term, ...]) -> Worked:
    return integrate(within(terms, event))


def _of_one(
    query: Callable[[Univariate, Scalar], Worked], x: Symbol, value: Scalar, terms: tuple[Term, ...]
) -> Worked:
    return query(Univariate(x, terms), value)


def _limit(dist: Univariate, value: Scalar, label: Label) -> Result:
    """The density where its formula has no value, as that of an inverse gamma has none at 0."""
    from symbayes.numerics.extrema import limit_at

    dist.require_numbers("the limit of the density")
    if (height := limit_at(dist.pieces, dist.x, value)) is None:
        raise DivergenceError(
            f"The density is infinite at {value}. Ask for the probability of an interval."
        )
    reason = "The formula has no value at this point, so take its limit."
    return Result(height, label, partial(value_steps, reason, label, height))


@contextmanager
def _existence(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except DivergenceError as error:
        raise DivergenceError(f"The {what} does not exist: {error}. {remedy} instead.") from None
    except UndecidedError as error:
        raise UnsolvedError(
            f"Whether the {what} exists is undecided: {error}. {remedy}, or truncate the priors "
            "away from infinity and from any pole."
        ) from None


def _one_after_another(*explanations: Explanation) -> Iterator[Step]:
    for explanation in explanations:
        yield from explanation()
