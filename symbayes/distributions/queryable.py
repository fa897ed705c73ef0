"""The queries, written once for every prior, posterior and predictive."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean, BooleanAtom

from symbayes.algebra.evaluation import enclosure, short_fraction
from symbayes.algebra.indexing import to_indexed
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.terms import Term
from symbayes.data.categorical import Labels, read_value, unknown_label
from symbayes.data.columns import is_collection, items_of, read_column
from symbayes.data.events import in_words, read_any_event
from symbayes.data.grids import Grid, snapped
from symbayes.data.labels import read_sequence
from symbayes.data.reading import (
    capital,
    read_count,
    read_formula,
    read_scalar,
    require_distinct_names,
)
from symbayes.derivation.display import decimal
from symbayes.derivation.formulas import between
from symbayes.derivation.tree import Label, Prose, Step, Table
from symbayes.distributions.label_uses import LabelsOf, no_numbers, require_in_expression
from symbayes.distributions.queries.moments import Question
from symbayes.distributions.requirements import (
    Requirement,
    premises,
    require_assumptions,
    require_discrete_keys,
    require_undecided,
)
from symbayes.errors import InputError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Scalar,
    Symbol,
    symbols_of,
    to_sympy,
    unused_symbols,
)
from symbayes.explanation import naming, tabulating
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.integration.events import on_support, quantity_terms, within
from symbayes.integration.univariate import Univariate
from symbayes.printing import text
from symbayes.results.derivation import Derivation
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.printable import Passage
from symbayes.results.provisos import Provisos, Under
from symbayes.results.result import Bounds, Result
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    import numpy
    from matplotlib.axes import Axes

    from symbayes.explanation.in_numbers.bayes_table import BayesTable
    from symbayes.explanation.letters.lettered import Lettered
    from symbayes.explanation.queries import families, givens, peaks, quantiles
    from symbayes.explanation.queries.density import LetteredDensity
    from symbayes.explanation.queries.mixtures import Components
else:
    families = DeferredModule("symbayes.explanation.queries.families")
    givens = DeferredModule("symbayes.explanation.queries.givens")
    peaks = DeferredModule("symbayes.explanation.queries.peaks")
    quantiles = DeferredModule("symbayes.explanation.queries.quantiles")

EXTREME_LETTER = frozenset({sympy.Symbol("t")})
"""What the working of a maximum integrates over, so that no exposure may have that letter."""


class ReadEvent(NamedTuple):
    """A user's event, with the keys of the mapping that it may have been."""

    relation: Boolean
    keys: tuple[Expr, ...] = ()


class Queryable(Passage):
    """The part of a `Distribution` that answers questions about it, and builds no other."""

    parameters: frozenset[Symbol] = NO_SYMBOLS
    """The symbols that its arguments hold."""
    requirements: tuple[Requirement, ...] = ()
    """What those symbols must satisfy."""
    proper = True
    anonymous = True
    """Whether the variable has no name yet, and takes that of whatever event it is asked about."""
    role = ""
    """Prior, posterior, prior predictive or posterior predictive, where it is one of those."""
    letters: Sequence[str] = ("x",)
    """The names of its variables while it is anonymous."""
    grids: tuple[Grid, ...] = ()
    """The grids that it is built on, whose floats mean the same in a question."""
    labels: Mapping[int, Labels] = {}
    """Those of each variable that takes labels, by its place; labels of probability 0 too."""
    reserved: frozenset[Symbol] = NO_SYMBOLS
    """The symbols of a question, which the letters of its derivation must avoid."""
    givens: tuple[Label, ...] = ()
    """What it is conditioned on, as that stands behind the bar of a label."""

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        """The density or probabilities, in these variables."""
        raise NotImplementedError

    @cached_property
    def variables(self) -> tuple[Symbol, ...]:
        """The symbols that it is the distribution of."""
        return unused_symbols(self.letters, {x.name for x in self.parameters})

    @property
    def dimension(self) -> int:
        """How many variables it has."""
        return len(vars(self).get("variables", self.letters))  # naming them costs SymPy's time

    @property
    def labelled(self) -> LabelsOf:
        """The labels of each variable that takes labels."""
        return {self.variables[i]: labels for i, labels in self.labels.items()}

    def _require_numbers(self, what: str) -> None:
        if self.labels and self.dimension == 1:
            x = None if self.anonymous else self.variables[0]
            raise no_numbers(x, self.labels[0], f"so it has no {what}")

    def _numeric(self, what: str) -> Univariate:
        """The one variable, for a query that labels have no answer to."""
        self._require_numbers(what)
        return self.univariate

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The density or probabilities, in its own variables."""
        return self.terms_for(self.variables)

    def bound(self, variables: Sequence[Symbol], role: str | None = None) -> Self:
        """The same distribution, as that of these symbols."""
        role = self.role if role is None else role
        stale = "terms", "univariate", "derivation"
        return replaced(self, *stale, variables=tuple(variables), anonymous=False, role=role)

    @cached_property
    def form(self) -> naming.Form | None:
        """The named family that it is, perhaps truncated; None if it is none."""
        return naming.recognise(self.variables, self.terms)

    @cached_property
    def univariate(self) -> Univariate:
        """The terms as a function of the one variable; a joint distribution is refused."""
        if not self.variables:
            raise InputError("This model has no parameter. Ask for its .marginal_likelihood().")
        if len(self.variables) > 1:
            names = ", ".join(map(str, self.variables))
            first = f'Symbol("{self.variables[0]}")' if self.anonymous else self.variables[0]
            raise InputError(
                f"This is the joint distribution of {names}. Ask for one of them, with "
                f".marginal({first})."
            )
        return Univariate(self.variables[0], self.terms, self.form.named if self.form else None)

    def origin(self) -> Iterator[Step]:
        """The steps that show what this distribution is; a query's derivation starts with them."""
        if lettered := self.lettered:
            return families.introduction(lettered, self.terms)
        return distribution_steps.introduction(self.variables, self.terms, self.description())

    def _grounds(self) -> Iterator[Step]:
        """As much of the origin as a probability or a moment rests on."""
        return self.origin()

    def _bayes_table(self) -> BayesTable | None:
        """The one that the origin ends on, if it does."""
        return None

    @property
    def lettered(self) -> Lettered | None:
        """The distribution in the letters that `origin` has introduced, if it has."""
        return None

    def _density(self) -> LetteredDensity | None:
        """What a query goes on from: those letters, or new ones if it is a family all the same."""
        from symbayes.explanation.queries.density import LetteredDensity

        if (lettered := self.lettered) and lettered.variables == self.variables:
            return LetteredDensity(lettered, self.role)
        if self.form is None or self.dimension > 1 or self._bayes_table():
            return None
        taken = self.reserved | families.letters_in(self.origin())
        lettered = families.lettered_family(self.variables[0], self.form, taken)
        if lettered is None:
            return None
        return LetteredDensity(lettered, self.role, families.renaming(lettered))

    def _components(self) -> Components | None:
        from symbayes.explanation.queries.mixtures import Components

        if self.dimension > 1 or self._bayes_table():
            return None
        return Components.of_mixture(self.variables[0], self.terms)

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        """The same distribution, whose derivations leave these symbols to a question."""
        new = symbols and symbols.difference(self.variables, self.parameters)
        return replaced(self, "derivation", reserved=self.reserved | new) if new else self

    def _remarks(self) -> list[Step]:
        """What ends its own derivation, and would be idle before a query."""
        table = self._bayes_table()
        return [*table.remarks()] if table else []

    @cached_property
    def derivation(self) -> Derivation:
        """How the distribution itself arises."""
        steps = [*self.origin(), *self._remarks()]
        return Derivation(givens.carried(steps, self.givens) if self.givens else steps)

    @cached_property
    def _provisos(self) -> Provisos:
        given = (
            c for t in self.terms for c in t.region.given if c.symbols.isdisjoint(t.region.axes)
        )
        return Provisos(ONE, (*self._unchecked_question.premises, *given))

    @property
    def conditions(self) -> tuple[Expr, ...]:
        """The SymPy relations that it assumes of its letters."""
        return tuple(map(to_indexed, self._provisos.relations))

    def require_proper(self) -> None:
        """Refuse a distribution whose total is infinite."""
        if not self.proper:
            raise InputError(
                "An improper prior is not normalised, so it has no probabilities or moments. "
                "Ask the posterior instead, or use a proper prior."
            )

    @property
    def _question(self) -> Question:
        self.require_proper()
        return self._unchecked_question

    @property
    def _unchecked_question(self) -> Question:
        given_data = self.role.startswith("posterior")
        needs = premises(self.requirements)
        needs += tuple(Under(t.kernel, t.region) for t in self.terms) if self.parameters else ()
        question = Question(
            self.variables,
            self.terms,
            self.origin,
            given_data,
            self._density,
            self._components,
            self._bayes_table,
            self._grounds,
            needs,
            self._marked_terms,
            self.role.startswith("approximate"),
        )
        if not self.givens:
            return question
        from symbayes.distributions.queries.conditional_question import ConditionalQuestion

        return ConditionalQuestion(**vars(question), givens=self.givens)

    def _marked_terms(self) -> tuple[Term, ...]:
        """Its terms with each count's distribution as a `Mass`, if it was stated so."""
        return ()

    def _about(self, *expressions: Expr) -> Self:
        """The distribution, with its variable named as it is in a user's event or expression."""
        symbols = NO_SYMBOLS.union(*(expr.free_symbols for expr in expressions))
        own = NO_SYMBOLS if self.anonymous and len(self.variables) == 1 else set(self.variables)
        require_distinct_names(symbols | self.parameters | own)
        strangers = symbols - self.parameters
        if not strangers or not strangers.isdisjoint(self.variables):
            if self.dimension > 1 and any(e.has(sympy.Max, sympy.Min) for e in expressions):
                strangers |= EXTREME_LETTER
            return self.avoiding(strangers)
        if self.anonymous and len(strangers) == len(self.variables) == 1:
            require_assumptions(strangers, (subject := self.bound(tuple(strangers))).terms)
            return subject
        names, expected = (", ".join(sorted(map(str, s))) for s in (strangers, self.variables))
        if self.anonymous:
            key = max(map(str, strangers)) if self.dimension == 1 else f"({names})"
            raise InputError(
                f"The question is about {names}, and this distribution does not say which symbols "
                f"it is of. Give a symbol to each of its variables, as in "
                f"Model(1, {{{key}: distribution}}).prior(), and ask that."
            )
        raise InputError(
            f"This is a distribution of {expected}, and the question is about {names}. "
            f"Write it in terms of {expected}, or ask a distribution that includes {names}."
        )

    def probability(self, event: Any, given: Any = None) -> Result:
        """P(event), or P(event | given). An event is a SymPy relation, or several joined by &, |
        and ~; a mapping from variables to a value or a list of values; or one variable's label.
        `given` is as for `marginal`."""
        subject, events = self._asked(event, given)
        result = subject._question.probability(subject._alone, *events)
        return subject._narrowed(result, "probability", events)

    def odds(self, event: Any, given: Any = None) -> Result:
        """P(event) / P(not event), both under the condition if there is one."""
        subject, events = self._asked(event, given)
        result = subject._question.odds(subject._alone, subject._before, *events)
        return subject._narrowed(result, "odds", events)

    @property
    def _before(self) -> tuple[Term, ...] | None:
        """Its terms before any data, if those are known and proper."""
        return None if self.role.startswith("posterior") else self.terms

    @property
    def _alone(self) -> Univariate | None:
        return self.univariate if len(self.variables) == 1 else None

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        """The answer to a query, which may have a shorter derivation."""
        return result

    def _events(self, event: Any, given: Any = None) -> tuple[Self, list[Boolean]]:
        """A user's events as relations, and the distribution in their symbols."""
        return self._about_events(*map(self._read, (event,) if given is None else (event, given)))

    def _asked(self, event: Any, given: Any) -> tuple[Queryable, list[Boolean]]:
        """The same, with whichever distribution is to give their probability."""
        return self._events(event, given)

    def _read(self, event: Any) -> ReadEvent:
        said = in_words(event, self.variables, self.grids)
        relation = self._in_own_letters(read_any_event(event, said, self.grids))
        self._require_undecided(event)
        return ReadEvent(relation, tuple(map(self._in_own_letters, said)))

    def _require_undecided(self, event: Any) -> None:
        if self.anonymous and isinstance(event, BooleanAtom):
            require_undecided(self.variables, self.terms, event)

    def _about_events(self, *read: ReadEvent, any_key: bool = False) -> tuple[Self, list[Boolean]]:
        """A continuous key is refused, unless `any_key` may have a value."""
        events, keys = [each.relation for each in read], [key for each in read for key in each.keys]
        subject = self._about(*events)
        require_discrete_keys(() if any_key else keys, subject.terms)
        labels = subject.labelled
        for each in events if keys or labels else ():
            require_in_expression(each, labels)
        return subject, events

    def _in_own_letters(self, expr: Expr) -> Expr:
        return expr

    def expectation(self, expression: Any) -> Result:
        """E[expression], for a SymPy expression in the variables."""
        expr = self._in_own_letters(read_formula(snapped(expression, self.grids), "the expression"))
        subject = self._about(expr)
        if subject.labels:
            require_in_expression(expr, subject.labelled)
        expr = on_support(subject.terms, expr)
        if (result := subject._question.of_extremes(expr)) is not None:
            return result
        result = subject._question.expectation(expr, quantity_terms(subject.terms, expr))
        return subject._narrowed(result, "expectation", [expr])

    def pdf(self, x: Any) -> Result:
        """The density at x. With a symbol for x, `.value` is the formula, support included."""
        if len(self.variables) > 1 and is_collection(x):
            return self._unchecked_question.joint(self._row(x), discrete=False)
        if not self.univariate.continuous:
            raise InputError("This distribution is discrete, so it has no density. Use .pmf.")
        point = self._point(x)
        return self.avoiding(symbols_of(point))._unchecked_question.density(self.univariate, point)

    def pmf(self, x: Any) -> Result:
        """P(X = x); of several variables, x is a list."""
        if len(self.variables) > 1 and is_collection(x):
            result = self._question.joint(row := self._row(x), discrete=True)
            pairs = zip(self.variables, map(to_sympy, row), strict=True)
            event = sympy.And(*(sympy.Eq(y, value, evaluate=False) for y, value in pairs))
            return self._narrowed(result, "probability", [event])
        if not self.univariate.discrete:
            raise InputError(
                "This distribution is continuous, so no one value has probability. Use .pdf."
            )
        point = self._point(x)
        return self.avoiding(symbols_of(point))._question.point(self.univariate, point)

    def cdf(self, x: Any) -> Result:
        """P(X ≤ x)."""
        self._require_numbers("cdf")
        if isinstance(x, float | sympy.Basic) and x in (math.inf, -math.inf, sympy.oo, -sympy.oo):
            return self.probability(sympy.Le(self.univariate.x, x, evaluate=False))
        point = self._point(x)
        return self.avoiding(symbols_of(point))._question.below(self.univariate, point)

    def _point(self, x: Any, i: int = 0) -> Scalar:
        """A value of the variable in this place."""
        if i not in self.labels:
            return read_scalar(snapped(x, self.grids), "the point")
        point = read_value(x, "the point")
        if label_of(point) not in self.labels[i]:
            raise unknown_label("The point is", x, self.labels[i])
        return point

    def _row(self, x: Any) -> tuple[Scalar, ...]:
        if isinstance(x, Mapping) and x.keys() == set(self.variables):
            x = [x[each] for each in self.variables]
        if self.grids or self.labels:
            items = items_of(read_column(x, "the point"))
            x = [self._point(item, i) for i, item in enumerate(items)]
        return read_sequence(x, "the point")

    def mean(self) -> Result:
        """E[X]."""
        return self._question.mean(self._numeric("mean"))

    def variance(self) -> Result:
        """E[X²] − E[X]²."""
        return self._question.variance(self._numeric("variance"))

    def std(self) -> Result:
        """The standard deviation: the square root of the variance."""
        return self._question.std(self._numeric("standard deviation"))

    def quantile(self, q: Any) -> Result:
        """The least x at which the cdf reaches q."""
        from symbayes.distributions.queries.quantiles import quantile

        self._require_numbers("quantiles")
        question, share = self._question, read_share(q, "q")
        in_letters = partial(quantiles.quantile, dist=self.univariate, q=share)
        found = quantile(self.univariate, share)
        if question.given_data:
            found = replaced(found, explanation=partial(quantiles.given_data, found.explanation))
        return question.after_origin(found, in_letters)

    def median(self) -> Result:
        """The quantile at 1/2."""
        return self.quantile(fmpq(1, 2))

    def mode(self) -> Any:
        """The most probable value, or the peak of the density, which may be an end where the
        density is infinite. It is a `Result`, or a label with a `.derivation`. A tie is refused.
        Several variables give a dict of those by symbol."""
        from symbayes.distributions.queries.modes import mode

        if self.dimension > 1:
            from symbayes.distributions.queries import joint_modes

            return joint_modes.mode(self._question)
        question, dist = self._question, self.univariate
        found = question.after_origin(
            question.read_off(mode(dist), dist), partial(peaks.mode, dist=dist)
        )
        return NamedAnswer(found) if self.labels else found

    def interval(self, mass: Any = "0.95") -> Bounds:
        """The equal-tailed interval: the quantiles at (1 − mass)/2 and (1 + mass)/2."""
        share = read_share(mass, "the mass")
        return Bounds(self.quantile((1 - share) / 2), self.quantile((1 + share) / 2))

    def hdi(self, mass: Any = "0.95") -> tuple[Bounds, ...]:
        """The highest-density region of this mass, as one or more intervals from left to right."""
        from symbayes.distributions.queries import highest_density

        question, share = self._question, read_share(mass, "the mass")
        region = highest_density.region(self._numeric("highest-density region"), share)
        ends = [end.kernel for pair in region for end in pair]
        in_letters = partial(peaks.region_end, dist=self.univariate, mass=share, ends=ends)
        return tuple(
            Bounds(*(question.after_origin(e, in_letters) for e in pair)) for pair in region
        )

    def sample(self, size: Any, seed: Any = None) -> numpy.ndarray[Any, Any]:
        """Random draws, with a column for each variable if there are several. `seed` is as for
        `numpy.random.default_rng`."""
        from symbayes.distributions.sampling import sample

        return sample(self.variables, self._question.terms, read_count(size, "the size"), seed)

    def plot(self, ax: Axes | None = None, *, event: Any = None) -> Axes:
        """Spikes, bars or a shaded density. `event` picks out an event, or the result of
        `interval` or `hdi`, with its probability. Two variables give contours, or a heat map."""
        from symbayes.plotting import distribution_plots

        if self.dimension > 1:
            return self._joint_plot(ax, event)
        ends: list[tuple[fmpq, fmpq]] = []
        region = (event,) if isinstance(event, Bounds) else event
        if (
            isinstance(region, tuple)
            and region
            and all(isinstance(pair, Bounds) for pair in region)
        ):
            self.require_proper()
            ends = [(_close_to(a.kernel), _close_to(b.kernel)) for a, b in region]
            event = _between(self.univariate.x, ends)
        subject, part = self, None
        if event is not None:
            subject, (event,) = self._events(event)
            apart = ends and all(b < c for (_, b), (c, _) in pairwise(ends))
            mass = self.univariate.within(ends) if apart else subject.probability(event).kernel
            chance = text.inline(decimal(mass, 3))
            part = (
                Univariate(subject.univariate.x, within(subject.terms, event)),
                f"probability {chance}",
            )
        ax = distribution_plots.distribution(subject.univariate, self.role, self.proper, part, ax)
        if name := self._axis_name():
            ax.set_xlabel(name)
        return ax

    def _joint_plot(self, ax: Axes | None, event: Any) -> Axes:
        from symbayes.distributions.queries import joint_plots
        from symbayes.plotting.joint_plots import Event

        part = None
        if event is not None:
            chance = text.inline(decimal(self.probability(event).kernel, 3))
            part = Event(within(self.terms, self._events(event)[1][0]), f"probability {chance}")
        return joint_plots.plot(self.variables, self._question.terms, self.role, part, ax)

    def description(self) -> Prose:
        """Its name, such as Beta(6, 2) truncated to (1/2, 1), or else its formula."""
        if self.form:
            return self.form.description()
        own = self.variables, self.terms
        return distribution_steps.shifted_name(*own) or naming.formula(*own)

    def table(self) -> Table | None:
        """Its values and their probabilities, if it is finite and no named family."""
        if self.form or not self.proper or not self.variables:
            return None
        try:
            if self.dimension > 1:
                return tabulating.joint_table(self.variables, self.terms)
            return tabulating.mass_table(self.univariate)
        except (UnsolvedError, LimitError):  # its description still prints
            return None

    def _by_cases(self) -> Table | None:
        """The table that its description leaves unsaid, if it was stated as one."""
        return None

    def subject(self) -> Prose:
        """What it is the distribution of, where its role alone would mislead."""
        if not self.givens:
            return ()
        known = (" given ", *between(", ", self.givens))
        return (f"{self.role or 'distribution'} of ", *naming.names(self.variables), *known)

    def _axis_name(self) -> str | None:
        """For a plot, where the variable's letter would say too little."""
        return None

    def _caption(self) -> Prose:
        if subject := self.subject():
            return (*subject, ": ", *self.description())
        return naming.caption(
            self.role, None if self.anonymous else self.variables, self.description()
        )

    def _blocks(self) -> tuple[Prose, Table | None]:
        """Its name or its formula; a finite distribution shows as a table."""
        return self._caption(), self.table()


def _between(x: Symbol, intervals: Sequence[tuple[fmpq, fmpq]]) -> Any:
    """The event that x lies in one of the intervals."""
    return sympy.Or(*((x >= to_sympy(a)) & (x <= to_sympy(b)) for a, b in intervals))


def _close_to(end: Kernel) -> fmpq:
    """As close as a plot needs."""
    exact = short_fraction(end)
    return balls.midpoint(enclosure(end, 32)) if exact is None else exact


def read_share(value: Any, what: str) -> fmpq:
    share = read_scalar(value, what)
    if not isinstance(share, fmpq) or not 0 <= share <= 1:
        raise InputError(
            f"{capital(what)} is {share}. Give a number from 0 to 1, such as 0.95 for 95%."
        )
    return share
