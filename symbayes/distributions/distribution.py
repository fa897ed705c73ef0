"""`Distribution`: the queries, written once for every prior, posterior and predictive."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean, BooleanAtom

from symbayes import limits
from symbayes.algebra.evaluation import enclosure, short_fraction, sign
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.indexing import to_indexed
from symbayes.algebra.kernel import ONE, Kernel, value_power
from symbayes.algebra.regions import Integers, Region, bounds
from symbayes.algebra.signs import essential
from symbayes.algebra.statistics import in_power_sums
from symbayes.algebra.terms import Term, possible, times
from symbayes.data.assignments import Assignment
from symbayes.data.columns import is_collection, items_of, read_column
from symbayes.data.grids import Grid, snapped
from symbayes.data.labels import read_sequence
from symbayes.data.reading import (
    capital,
    read_count,
    read_end,
    read_event,
    read_formula,
    read_scalar,
    require_distinct_names,
    shown,
)
from symbayes.data.samples import read_sample
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Explanation, Prose, Step, Table
from symbayes.distributions.equality import fingerprint, same_form, same_terms
from symbayes.distributions.lettered_samples import entries_given, likelihood_of_sample
from symbayes.distributions.likelihood import Likelihood, Source, ambiguous_sharing
from symbayes.distributions.observing import likelihood_of_terms, tied_to
from symbayes.distributions.queries.moments import Question
from symbayes.distributions.queries.summaries import summarised
from symbayes.distributions.requirements import (
    Requirement,
    finite_total,
    over,
    premises,
    require_assumptions,
    require_on,
    require_undecided,
    whole_numbers,
)
from symbayes.distributions.rowwise import likelihood_given
from symbayes.distributions.substituting import requirements_at, terms_at
from symbayes.errors import (
    DivergenceError,
    InputError,
    InputTypeError,
    SymbayesError,
    UnsolvedError,
)
from symbayes.exact import balls
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Scalar,
    Symbol,
    symbols_of,
    to_sympy,
    unused_symbols,
)
from symbayes.explanation import distribution_steps, naming, tabulating
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.queries.continuation import Continuation, Narrowed
from symbayes.integration.engine import Worked, integrate, listing, marginalise
from symbayes.integration.events import within
from symbayes.integration.univariate import Univariate
from symbayes.printing import text
from symbayes.results.derivation import Derivation
from symbayes.results.printable import Passage
from symbayes.results.provisos import Provisos, Under
from symbayes.results.result import Bounds, Result
from symbayes.results.substitution import remaining, symbols_in
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    import numpy
    from matplotlib.axes import Axes

    from symbayes.explanation import substitution_lesson
    from symbayes.explanation.lesson import Lesson, Lettered, Sequel
    from symbayes.explanation.queries import families, peaks, quantiles
    from symbayes.explanation.queries.density import LetteredDensity
    from symbayes.explanation.queries.mixtures import Components
    from symbayes.explanation.queries.predictive import Prediction
else:
    substitution_lesson = DeferredModule("symbayes.explanation.substitution_lesson")
    families = DeferredModule("symbayes.explanation.queries.families")
    peaks = DeferredModule("symbayes.explanation.queries.peaks")
    quantiles = DeferredModule("symbayes.explanation.queries.quantiles")


_DATUM, _NEW_DATUM = sympy.symbols("y ytilde")


class Distribution(Passage):
    """A probability distribution: a prior, a sampling model, a posterior or a predictive.

    A subclass gives `terms_for` and `parameters`; every query follows from those.
    """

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
    averaged: frozenset[Symbol] = NO_SYMBOLS
    """The unknowns that it is averaged over, which several observations may or may not share."""

    reserved: frozenset[Symbol] = NO_SYMBOLS
    """The symbols of a question, which the letters of its derivation must avoid."""

    generation = 0
    """How many distributions, each made from the last, lead to it."""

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

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The density or probabilities, in its own variables."""
        return self.terms_for(self.variables)

    def bound(self, variables: Sequence[Symbol], role: str | None = None) -> Self:
        """The same distribution, as that of these symbols."""
        role = self.role if role is None else role
        stale = "terms", "univariate", "derivation"
        return replaced(self, *stale, variables=tuple(variables), anonymous=False, role=role)

    def rebased(self) -> Distribution:
        """What to build on: itself, or after many generations the same without its ancestry,
        which would make each further step slower and deeper."""
        if self.generation < limits.GENERATIONS:
            return self
        kept = ("anonymous", "letters", "proper", "grids", "averaged")
        terms = tuple(map(_settled, self.terms))
        fresh = Derived(self.variables, terms, None, self.role, self.requirements)
        return replaced(fresh, **{name: getattr(self, name) for name in kept})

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

    @property
    def lettered(self) -> Lettered | None:
        """The distribution in the letters that `origin` has introduced, if it has."""
        return None

    def _density(self) -> LetteredDensity | None:
        """What a query goes on from: those letters, or new ones if it is a family all the same."""
        from symbayes.explanation.queries.density import LetteredDensity

        if (lettered := self.lettered) and lettered.variables == self.variables:
            return LetteredDensity(lettered, self.role)
        if self.form is None or self.dimension > 1:
            return None
        taken = self.reserved | families.letters_in(self.origin())
        lettered = families.lettered_family(self.variables[0], self.form, taken)
        if lettered is None:
            return None
        return LetteredDensity(lettered, self.role, families.renaming(lettered))

    def _components(self) -> Components | None:
        from symbayes.explanation.queries.mixtures import Components

        return Components.of_mixture(self.variables[0], self.terms) if self.dimension == 1 else None

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        """The same distribution, whose derivations leave these symbols to a question."""
        new = symbols and symbols.difference(self.variables, self.parameters)
        return replaced(self, "derivation", reserved=self.reserved | new) if new else self

    @cached_property
    def derivation(self) -> Derivation:
        """How the distribution itself arises."""
        return Derivation(self.origin())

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

    def subs(self, values: Mapping[Any, Any]) -> Distribution:
        """The distribution with values for some of its letters, or data for a `Sample`, which also
        set its size. Values that break the `conditions` are refused."""
        assignment = Assignment.read(values, self.parameters | symbols_in(self._provisos))
        axes = NO_SYMBOLS.union(*(term.region.variables for term in self.terms))
        assignment.require_apart(axes.difference(self.variables) if self.anonymous else axes)
        remaining(self._provisos, assignment)
        clash = self.anonymous and not assignment.brought.isdisjoint(self.variables)
        general = self.bound([sympy.Dummy(x.name) for x in self.variables]) if clash else self
        return replaced(general.assigned(assignment), anonymous=self.anonymous)

    def assigned(self, assignment: Assignment) -> Distribution:
        """The same, for values that have been read and checked."""
        terms = tuple(terms_at(self.terms, assignment, self._provisos))
        if any(len(term.region.axes) > self.dimension for term in terms):
            terms = marginalise(terms, frozenset(self.variables))[0]  # numbers may allow more
        needs = tuple(requirements_at(self.requirements, assignment))
        kept = ("anonymous", "letters", "proper", "grids", "averaged", "generation")
        return replaced(
            Derived(self.variables, terms, None, self.role, needs),
            lesson=partial(substitution_lesson.SubstitutionLesson, self, assignment),
            **{name: getattr(self, name) for name in kept},
        )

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
        return Question(
            self.variables,
            self.terms,
            self.origin,
            given_data,
            self._density,
            self._components,
            needs,
        )

    def _about(self, *expressions: Expr) -> Distribution:
        """The distribution, with its variable named as it is in a user's event or expression."""
        symbols = NO_SYMBOLS.union(*(expr.free_symbols for expr in expressions))
        own = NO_SYMBOLS if self.anonymous and len(self.variables) == 1 else set(self.variables)
        require_distinct_names(symbols | self.parameters | own)
        strangers = symbols - self.parameters
        if not strangers or not strangers.isdisjoint(self.variables):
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
        """P(event), or P(event | given). An event is a SymPy relation, or several joined by
        &, | and ~; write equality as Eq(x, 1)."""
        events = [self._event(e) for e in ((event,) if given is None else (event, given))]
        subject = self._about(*events)
        return subject._narrowed(subject._question.probability(*events), "probability", events)

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        """The answer to a query, which may have a shorter derivation."""
        return result

    def _event(self, event: Any) -> Boolean:
        exact = self._in_own_letters(read_event(snapped(event, self.grids)))
        if self.anonymous and isinstance(event, BooleanAtom):
            require_undecided(self.variables, self.terms, event)
        return exact

    def _in_own_letters(self, expr: Expr) -> Expr:
        return expr

    def expectation(self, expression: Any) -> Result:
        """E[expression], for a SymPy expression in the variables."""
        expr = self._in_own_letters(read_formula(snapped(expression, self.grids), "the expression"))
        subject = self._about(expr)
        result = subject._question.expectation(expr, terms_of_expression(expr))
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
            return self._question.joint(self._row(x), discrete=True)
        if not self.univariate.discrete:
            raise InputError(
                "This distribution is continuous, so no one value has probability. Use .pdf."
            )
        point = self._point(x)
        return self.avoiding(symbols_of(point))._question.point(self.univariate, point)

    def cdf(self, x: Any) -> Result:
        """P(X ≤ x)."""
        if isinstance(x, float | sympy.Basic) and x in (math.inf, -math.inf, sympy.oo, -sympy.oo):
            return self.probability(sympy.Le(self.univariate.x, x, evaluate=False))
        point = self._point(x)
        return self.avoiding(symbols_of(point))._question.below(self.univariate, point)

    def _point(self, x: Any) -> Scalar:
        return read_scalar(snapped(x, self.grids), "the point")

    def _row(self, x: Any) -> tuple[Scalar, ...]:
        if self.grids:
            x = [snapped(item, self.grids) for item in items_of(read_column(x, "the point"))]
        return read_sequence(x, "the point")

    def mean(self) -> Result:
        """E[X]."""
        return self._question.mean(self.univariate)

    def variance(self) -> Result:
        """E[X²] − E[X]²."""
        return self._question.variance(self.univariate)

    def std(self) -> Result:
        """The standard deviation: the square root of the variance."""
        return self._question.std(self.univariate)

    def quantile(self, q: Any) -> Result:
        """The least x at which the cdf reaches q."""
        from symbayes.distributions.queries.quantiles import quantile

        question, share = self._question, _share(q, "q")
        in_letters = partial(quantiles.quantile, dist=self.univariate, q=share)
        return question.after_origin(quantile(self.univariate, share), in_letters)

    def median(self) -> Result:
        """The quantile at 1/2."""
        return self.quantile(fmpq(1, 2))

    def mode(self) -> Result:
        """The most probable value, or the peak of the density, which may be an end where the
        density is infinite. A tie is refused."""
        from symbayes.distributions.queries.modes import mode

        return self._question.after_origin(
            mode(self.univariate), partial(peaks.mode, dist=self.univariate)
        )

    def interval(self, mass: Any = "0.95") -> Bounds:
        """The equal-tailed interval: the quantiles at (1 − mass)/2 and (1 + mass)/2."""
        share = _share(mass, "the mass")
        return Bounds(self.quantile((1 - share) / 2), self.quantile((1 + share) / 2))

    def hdi(self, mass: Any = "0.95") -> tuple[Bounds, ...]:
        """The highest-density region of this mass, as one or more intervals from left to right."""
        from symbayes.distributions.queries import highest_density

        question, share = self._question, _share(mass, "the mass")
        region = highest_density.region(self.univariate, share)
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

    def summary(self) -> Summary:
        """A table of the mean, standard deviation, median, mode and 95% equal-tailed interval."""
        if len(self.variables) < 2:
            return summarised([self])
        return summarised([self.marginal(x) for x in progress(self.variables, "marginals")])

    def plot(self, ax: Axes | None = None, *, event: Any = None) -> Axes:
        """Spikes, bars or a shaded density. `event` picks out an event, or the result of
        `interval` or `hdi`, with its probability."""
        from symbayes.plotting import distribution_plots

        ends: list[tuple[fmpq, fmpq]] = []
        region = (event,) if isinstance(event, Bounds) else event
        if isinstance(region, tuple) and all(isinstance(pair, Bounds) for pair in region):
            self.require_proper()
            ends = [(_close_to(a.kernel), _close_to(b.kernel)) for a, b in region]
            event = _between(self.univariate.x, ends)
        subject, part = self, None
        if event is not None:
            subject = self._about(event := self._event(event))
            apart = ends and all(b < c for (_, b), (c, _) in pairwise(ends))
            mass = self.univariate.within(ends) if apart else subject.probability(event).kernel
            chance = text.inline(decimal(mass, 3))
            part = (
                Univariate(subject.univariate.x, within(subject.terms, event)),
                f"probability {chance}",
            )
        return distribution_plots.distribution(subject.univariate, self.role, self.proper, part, ax)

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of independent observations. `counts` gives each value's frequency, and
        `given` a column of values for some symbols, with one entry for each observation."""
        self.require_proper()
        if given is not None:
            return likelihood_given(self.subs, self.parameters, data, counts, given)
        sample = data if isinstance(data, Sample) else read_sample(data, counts)
        if self.averaged and sample.size not in (0, 1):
            raise ambiguous_sharing(self.averaged)
        if isinstance(sample, Sample):
            entries_given(sample, counts, None, self.parameters)
            parts = [t.renamed({self.univariate.x: sample.entry}) for t in self.univariate.parts]
            return likelihood_of_sample(parts, sample, Source(self.parameters), self.requirements)
        try:
            source = Source(self.parameters, sample=sample, law=self)
            found = likelihood_of_terms(self.univariate, source, self.requirements, self.grids)
        except UnsolvedError:
            if not (self.averaged and self.parameters):
                raise
            names = listing(self.averaged)
            raise UnsolvedError(
                f"The average over {names} has no formula in {listing(self.parameters)}. Use the "
                f"sampling model's own likelihood, and put {names} among the Model's priors."
            ) from None
        return replace(found, averaged=self.averaged) if sample and self.averaged else found

    def independent(self) -> Self:
        """The same distribution, for observations that share nothing: each of a predictive's has
        its own draw of the parameter, as in a hierarchical model."""
        return replaced(self, averaged=NO_SYMBOLS)

    def marginal(self, symbol: Symbol) -> Distribution:
        """The distribution of one of the variables."""
        if not isinstance(symbol, sympy.Symbol) or symbol not in self.variables:
            require_distinct_names([*self.variables, *[symbol] * isinstance(symbol, sympy.Symbol)])
            names = ", ".join(map(str, self.variables)) or "none"
            hint = " Give the SymPy symbol itself, not its name." * isinstance(symbol, str)
            raise InputError(
                f"{shown(symbol)} is not a parameter here. The parameters are: {names}.{hint}"
            )
        if len(self.variables) == 1:
            return self
        joint, role = self._question.terms, self.role
        terms, moves = marginalise(joint, frozenset({symbol}))
        origin = partial(
            distribution_steps.marginal_steps, self.origin, joint, (symbol,), terms, moves, role
        )
        others = (
            NO_SYMBOLS
            if self.anonymous
            else tied_to({symbol}, self.variables, self.terms) - {symbol}
        )
        marginal = Derived((symbol,), terms, origin, self.role, self.requirements)
        return replaced(marginal, grids=self.grids, averaged=self.averaged | others)

    def predictive(self, sampling_model: Distribution) -> Distribution:
        """The distribution of new data from a sampling model, such as Binomial(10, theta), with
        its parameter averaged over this distribution."""
        if not isinstance(sampling_model, Distribution):
            raise InputTypeError(
                "A predictive distribution needs a sampling model without data, such as "
                "Binomial(10, theta)."
            )
        source = self.rebased()._about(sympy.Tuple(*sampling_model.parameters))
        require_on(
            sampling_model.requirements,
            possible(source._question.terms),
            f"the {self.role or 'distribution'}",
        )
        taken = {
            x.name for x in (*source.variables, *source.parameters, *sampling_model.parameters)
        }
        count = len(sampling_model.variables)
        role = "posterior predictive" if self.role.startswith("posterior") else "prior predictive"
        name = _NEW_DATUM.name if role.startswith("posterior") else "y"
        new = unused_symbols([name] if count == 1 else [f"y{i + 1}" for i in range(count)], taken)
        needs = source.requirements + over(sampling_model.requirements, source.terms)
        unknown = tied_to(sampling_model.parameters, source.variables, source.terms)
        return replaced(
            Predictive(source, sampling_model, new, role, needs),
            generation=source.generation + 1,
            grids=source.grids + sampling_model.grids,
            averaged=sampling_model.averaged.union(unknown, source.averaged if unknown else ()),
        )

    def truncate(self, lower: Any = None, upper: Any = None) -> Distribution:
        """The distribution cut to lower ≤ x ≤ upper and rescaled to total 1."""
        lower, upper = snapped(lower, self.grids), snapped(upper, self.grids)
        return Truncated(
            self.rebased(),
            read_end(lower, "the lower end", -1),
            read_end(upper, "the upper end", 1),
        )

    def description(self) -> Prose:
        """Its name, such as Beta(6, 2) truncated to (1/2, 1), or else its formula."""
        return self.form.description() if self.form else naming.formula(self.variables, self.terms)

    def table(self) -> Table | None:
        """Its values and their probabilities, if it is finite and no named family."""
        return (
            None
            if self.form or len(self.variables) != 1
            else tabulating.mass_table(self.univariate)
        )

    def _caption(self) -> Prose:
        return naming.caption(
            self.role, None if self.anonymous else self.variables, self.description()
        )

    def _blocks(self) -> tuple[Prose, Table | None]:
        """Its name or its formula; a finite distribution shows as a table."""
        return self._caption(), self.table()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution):
            return NotImplemented
        if self is other or self.dimension != other.dimension:
            return self is other
        variables = self.variables
        if not other.parameters.isdisjoint(variables):
            variables = tuple(sympy.Dummy() for _ in variables)
        # Several variables are matched by name if they have the same names, and else by place.
        places = dict(zip(self.variables, variables, strict=True))
        same_names = places.keys() == set(other.variables)
        theirs = tuple(places[x] for x in other.variables) if same_names else variables
        sides = self._usual_terms(variables), other._usual_terms(theirs)
        both_proper = self.proper and other.proper
        if both_proper and self.dimension == 1 and same_form(self.form, other.form):
            return True
        sides = _in_power_sums(sides[0]), _in_power_sums(sides[1])
        return same_terms(variables, *sides, proper=both_proper)

    def _usual_terms(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        return self.terms_for(variables)

    def __hash__(self) -> int:
        return hash(self._fingerprint)

    @cached_property
    def _fingerprint(self) -> Hashable:
        return fingerprint(self.variables, _in_power_sums(self._usual_terms(self.variables)))


class _Latent(sympy.Dummy):  # type: ignore[misc]
    """What was integrated out, which messages still call by the user's name."""

    def __str__(self) -> str:
        return str(self.name)


class Derived(Distribution):
    """A posterior, a marginal or a predictive: terms that total 1, and the steps behind them."""

    anonymous = False
    lesson: Callable[[], Lesson | None] | None = None
    """For a model's posterior, or a marginal of it: finds the model's lesson."""
    margin: Symbol | None = None
    """The parameter of that model that this is the marginal posterior of."""

    def __init__(
        self,
        variables: tuple[Symbol, ...],
        terms: tuple[Term, ...],
        origin: Explanation | None,
        role: str,
        requirements: tuple[Requirement, ...] = (),
    ) -> None:
        self.variables = self._own = variables
        self._terms, self.role = terms, role
        self._origin = origin
        bound = NO_SYMBOLS.union(*(term.region.variables for term in terms))
        self._latent = bound - set(variables)
        self.parameters = NO_SYMBOLS.union(*(term.symbols for term in terms)) - bound
        self.requirements = requirements

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return self._terms if self.variables == self._own else self.terms_for(self.variables)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        # What was integrated over here is not the parameter of that name in another model.
        names = {x: _Latent(x.name) for x in self._latent}
        names |= {old: new for old, new in zip(self._own, variables, strict=True) if old != new}
        return tuple(term.renamed(names) for term in self._terms) if names else self._terms

    def _usual_terms(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        """As the family that it prints as writes them, if there is one."""
        usual = self.form.usual(variables) if self.proper and self.form else None
        return usual or self.terms_for(variables)

    @property
    def _lesson(self) -> Lesson | None:
        lesson = self.lesson and self.lesson()
        return lesson.avoiding(self.reserved) if lesson and self.reserved else lesson

    def origin(self) -> Iterator[Step]:
        lesson = self._lesson
        if lesson and (steps := lesson.posterior_steps(self.margin)) is not None:
            marginal = self.margin and lesson.posterior(self.margin)
            return marginal.held_to(self._terms, steps) if marginal else steps
        return super().origin() if self._origin is None else iter(self._origin())

    @property
    def lettered(self) -> Lettered | None:
        lesson = self._lesson
        return lesson.posterior(self.margin) if lesson else None

    def marginal(self, symbol: Symbol) -> Distribution:
        found = super().marginal(symbol)
        return self if found is self else replaced(found, lesson=self.lesson, margin=symbol)

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        steps = result.explanation
        if self.lesson is None or self.dimension == 1 or type(steps) is not Continuation:
            return result
        narrower = partial(self._narrower, query, asked)
        return replaced(result, explanation=Narrowed(**vars(steps), narrower=narrower))

    def _narrower(self, query: str, asked: Sequence[Expr]) -> Continuation | None:
        """The same query to the one number that it is about, if a lesson leads to that."""
        from symbayes.explanation.combination_lesson import Combination

        lesson, held = self._lesson, NO_SYMBOLS.union(*(part.free_symbols for part in asked))
        if lesson is None or not (held := held.intersection(self.variables)):
            return None
        if len(held) == 1:
            found = lesson.posterior(*held)
            if found is None or (found.named is None and self.lettered is not None):
                return None
            subject = self.marginal(*held)
        elif combination := Combination.of(lesson, self._terms, asked[0]):
            asked = [*map(combination.rewritten, asked)]
            if any(not part.free_symbols.isdisjoint(self.variables) for part in asked):
                return None
            own = Derived(combination.posterior().variables, combination.terms, None, self.role)
            subject = replaced(own, lesson=lambda: combination)
        else:
            return None
        steps = getattr(subject, query)(*asked).explanation
        return steps if isinstance(steps, Continuation) else None

    def bound(self, variables: Sequence[Symbol], role: str | None = None) -> Self:
        clone = super().bound(variables, role)
        if self.role == "posterior" and role == "prior":
            # It leaves its working behind, or each update would carry all the earlier ones.
            terms = tuple(Term(_without_working(t.kernel), t.region) for t in self._terms)
            # A symbolic normaliser stays, as the conditions of later results come from it.
            kept = self._terms if self.parameters else terms
            return replaced(clone, _terms=kept, _origin=None, lesson=None)
        return clone


def _in_power_sums(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    sums = in_power_sums(NO_SYMBOLS.union(*(term.symbols for term in terms)))
    return tuple(filter(None, (term.subs(sums) for term in terms))) if sums else terms


class Predictive(Derived):
    """A sampling model, averaged over the distribution of its parameters; see `predictive`."""

    anonymous = True

    def __init__(
        self,
        source: Distribution,
        sampling: Distribution,
        variables: tuple[Symbol, ...],
        role: str,
        requirements: tuple[Requirement, ...],
    ) -> None:
        self._source, self._sampling = source, sampling
        terms, _ = marginalise(self._joint(variables), frozenset(variables))
        super().__init__(variables, terms, None, role, requirements)

    def _joint(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        return times(self._sampling.terms_for(variables), self._source.terms)

    def _in_own_letters(self, expr: Expr) -> Expr:
        """In a question, y is the new observation. It is printed as ỹ, apart from the data."""
        marked = self.variables == (_NEW_DATUM,) and _DATUM not in self.parameters
        return expr.xreplace({_DATUM: _NEW_DATUM}) if marked and self.anonymous else expr

    @property
    def _given(self) -> Distribution:
        """The source, in letters that are none of the question's."""
        return self._source.avoiding(self.reserved.union(self.variables) - {_NEW_DATUM})

    @property
    def _shown(self) -> tuple[Symbol, ...]:
        """Its variables, unless a question has named one as a parameter is named."""
        return self.variables if self._latent_names.isdisjoint(self.variables) else self._own

    @property
    def _latent_names(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(term.region.variables for term in self._source.terms))

    def _prediction(self) -> Prediction | Sequel | None:
        from symbayes.explanation.queries.predictive import Prediction

        given, form = self._given, self._sampling.form
        plain = isinstance(self._sampling, Catalogued) and self.dimension == 1
        if form is None or not plain or self._shown != self.variables:
            return None
        lesson = given._lesson if isinstance(given, Derived) and given.margin is None else None
        if lesson and (sequel := lesson.prediction(form.named, self.variables[0])):
            return sequel
        if (source := given.lettered) is None:
            return None
        try:
            return Prediction(source, form.named, self.variables[0], self._kind)
        except SymbayesError:
            return None

    def _components(self) -> Components | None:
        from symbayes.explanation.queries.mixtures import Components

        source, found = self._source, None
        if source.dimension == self.dimension == 1 and self._shown == self.variables:
            found = Components.of_values(
                source.univariate, self._sampling.terms_for(self.variables)
            )
        return found or super()._components()

    @property
    def _kind(self) -> str:
        return (
            "posterior predictive"
            if self._source.role.startswith("posterior")
            else "prior predictive"
        )

    def origin(self) -> Iterator[Step]:
        yield from self._given.origin()
        if prediction := self._prediction():
            yield from prediction.steps(self.terms)
            return
        new, model = self._shown, self._sampling.description()
        joint = self._joint(new)
        terms, moves = marginalise(joint, frozenset(new))
        yield from distribution_steps.predictive_steps(joint, model, new, terms, moves, self._kind)

    @property
    def lettered(self) -> Lettered | None:
        prediction = self._prediction()
        return prediction.lettered if prediction else None


def _without_working(kernel: Kernel) -> Kernel:
    return kernel.rewritten(
        (base, value_power(base.value.flat, e))
        for base, e in kernel.powers.items()
        if isinstance(base, Worked)
    )


def _settled(term: Term) -> Term:
    """The term with its constant as a number, and only those conditions that say something."""
    varying, constant = term.kernel.split(term.kernel.symbols)
    number = short_fraction(constant)
    region = replace(term.region, conditions=tuple(essential(term.region.conditions)))
    return Term(_without_working(varying) * (constant.flat if number is None else number), region)


class Truncated(Distribution):
    """A distribution cut to lower ≤ x ≤ upper and rescaled to total 1; see `truncate`."""

    def __init__(self, whole: Distribution, lower: Scalar | None, upper: Scalar | None) -> None:
        self.whole, self.lower, self.upper = whole, lower, upper
        self.parameters = whole.parameters | symbols_of(lower) | symbols_of(upper)
        self.requirements, self.role, self.letters = whole.requirements, whole.role, whole.letters
        self.grids, self.averaged = whole.grids, whole.averaged
        self.generation = whole.generation + 1
        x = whole.univariate.x
        if not whole.anonymous:
            self.variables, self.anonymous = (x,), False
        if lower is not None and upper is not None and symbols_of(upper - lower):
            demand = "The lower end of a truncation must be below the upper end"
            self.requirements += (Requirement(upper - lower, ">", demand),)
        if any(isinstance(term.region.axes[x], Integers) for term in whole.terms):
            self.requirements += whole_numbers("An end of a truncated count", lower, upper)
        try:
            self._mass: Worked | None = integrate(self._cut(self.variables))
        except DivergenceError:
            self._mass, self.proper = None, False
            return
        self.requirements += () if whole.proper else finite_total(self._mass.conditions)
        if not self._mass.symbols and sign(self._mass.kernel) == 0:
            ends = "-oo" if lower is None else lower, "oo" if upper is None else upper
            raise InputError(
                f"The distribution has no probability between {ends[0]} and {ends[1]}. "
                "Truncate to a range that overlaps its support, lower end first."
            )

    def _cut(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        cut = bounds(variables[0], self.lower, self.upper)
        given = tuple(r.condition for r in self.requirements)
        return times(
            self.whole.terms_for(variables), [Term(ONE, Region(conditions=cut, given=given))]
        )

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        scale = ONE if self._mass is None else self._mass.kernel**-1
        return tuple(term * scale for term in self._cut(variables))

    def description(self) -> Prose:
        if self.form:
            return self.form.description()
        return (*self.whole.description(), *naming.truncation(self.lower, self.upper))

    @property
    def _whole(self) -> Distribution:
        return self.whole.bound(self.variables).avoiding(self.reserved | self.parameters)

    @property
    def lettered(self) -> Lettered | None:
        from symbayes.explanation.queries.density import is_short_polynomial

        whole = self._whole.lettered
        if whole is None or self._mass is None or any(map(is_short_polynomial, self.whole.terms)):
            return None
        return families.truncated(whole, self.lower, self.upper)

    def origin(self) -> Iterator[Step]:
        yield from self._whole.origin()
        if self.lettered:
            yield families.truncation(self.variables[0], self.lower, self.upper)
        elif self._mass is not None:
            mass = integrate(self._cut(self.variables))
            yield from distribution_steps.truncation_steps(
                self.variables, self.terms, mass, self.lower, self.upper
            )


def _between(x: Symbol, intervals: Sequence[tuple[fmpq, fmpq]]) -> Any:
    """The event that x lies in one of the intervals."""
    return sympy.Or(*((x >= to_sympy(a)) & (x <= to_sympy(b)) for a, b in intervals))


def _close_to(end: Kernel) -> fmpq:
    """As close as a plot needs."""
    exact = short_fraction(end)
    return balls.midpoint(enclosure(end, 32)) if exact is None else exact


def _share(value: Any, what: str) -> fmpq:
    share = read_scalar(value, what)
    if not isinstance(share, fmpq) or not 0 <= share <= 1:
        raise InputError(
            f"{capital(what)} is {share}. Give a number from 0 to 1, such as 0.95 for 95%."
        )
    return share
