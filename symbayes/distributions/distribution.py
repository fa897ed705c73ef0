"""`Distribution`, and those that are made from one: marginals, predictives and truncations."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeVar

import sympy

from symbayes import limits
from symbayes.algebra.cells import cells
from symbayes.algebra.evaluation import AccuracyError, short_fraction, sign
from symbayes.algebra.kernel import ONE, Kernel, value_power
from symbayes.algebra.masses import as_mass, has_masses
from symbayes.algebra.regions import Integers, Points, Region, bounds
from symbayes.algebra.signs import essential
from symbayes.algebra.statistics import in_power_sums
from symbayes.algebra.terms import Term, in_order_of_cases, possible, times
from symbayes.data.assignments import Assignment, require_mapping
from symbayes.data.categorical import read_labelled_sample
from symbayes.data.grids import snapped
from symbayes.data.reading import (
    read_end,
    read_formula,
    require_distinct_names,
    shown,
)
from symbayes.data.samples import Tally, read_sample
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.tree import Explanation, Label, Prose, Step, Table
from symbayes.distributions.equality import fingerprint, same_form, same_terms
from symbayes.distributions.label_uses import require_in_expression
from symbayes.distributions.lettered_samples import entries_given, likelihood_of_sample
from symbayes.distributions.likelihood import Likelihood, ambiguous_sharing
from symbayes.distributions.observing import likelihood_of_terms, tied_to
from symbayes.distributions.queries.summaries import summarised
from symbayes.distributions.queryable import EXTREME_LETTER, Queryable, read_share
from symbayes.distributions.requirements import (
    Requirement,
    finite_total,
    over,
    require_on,
    whole_numbers,
)
from symbayes.distributions.rowwise import likelihood_given
from symbayes.distributions.sources import Source
from symbayes.distributions.substituting import requirements_at, terms_at
from symbayes.distributions.table_rows import levels_in, read_level, require_fit
from symbayes.errors import (
    DivergenceError,
    InputError,
    InputTypeError,
    SymbayesError,
    UnsolvedError,
)
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Scalar,
    Symbol,
    from_sympy,
    symbols_of,
    to_sympy,
    unused_symbols,
)
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.explanation.queries.continuation import Continuation, Narrowed
from symbayes.integration.engine import Worked, integrate, listing, marginalise
from symbayes.integration.events import quantity_terms
from symbayes.integration.extremes import Extreme, ExtremeUnivariate
from symbayes.integration.pushforward import sources
from symbayes.integration.univariate import Univariate
from symbayes.printing import text
from symbayes.results.result import Bounds, Result
from symbayes.results.substitution import given_with, remaining, symbols_in
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.distributions import givens, images
    from symbayes.distributions.queries import covariances, entropies
    from symbayes.explanation.in_numbers import quantile_steps
    from symbayes.explanation.in_numbers.bayes_table import BayesTable
    from symbayes.explanation.lessons import substitution_lesson
    from symbayes.explanation.lessons.lesson import Lesson
    from symbayes.explanation.letters.lettered import Lettered, Sequel
    from symbayes.explanation.queries import conditioning as conditioning_steps
    from symbayes.explanation.queries import extremes as extreme_steps
    from symbayes.explanation.queries import families, functions
    from symbayes.explanation.queries.density import LetteredDensity
    from symbayes.explanation.queries.functions import Transformation
    from symbayes.explanation.queries.mixtures import Components
    from symbayes.explanation.queries.predictive import Prediction
    from symbayes.integration import conditioning
    from symbayes.results.decision import Decision
else:
    extreme_steps = DeferredModule("symbayes.explanation.queries.extremes")
    substitution_lesson = DeferredModule("symbayes.explanation.lessons.substitution_lesson")
    givens = DeferredModule("symbayes.distributions.givens")
    conditioning = DeferredModule("symbayes.integration.conditioning")
    conditioning_steps = DeferredModule("symbayes.explanation.queries.conditioning")
    covariances = DeferredModule("symbayes.distributions.queries.covariances")
    entropies = DeferredModule("symbayes.distributions.queries.entropies")
    images = DeferredModule("symbayes.distributions.images")
    quantile_steps = DeferredModule("symbayes.explanation.in_numbers.quantile_steps")
    functions = DeferredModule("symbayes.explanation.queries.functions")
    families = DeferredModule("symbayes.explanation.queries.families")

_THAT_OF = "the distribution of "
_DATUM, _NEW_DATUM = sympy.symbols("y ytilde")

_T = TypeVar("_T")


class Distribution(Queryable):
    """A probability distribution: a prior, a sampling model, a posterior or a predictive.

    A subclass gives `terms_for` and `parameters`; every query follows from those.
    """

    averaged: frozenset[Symbol] = NO_SYMBOLS
    """The unknowns that it is averaged over, which several observations may or may not share."""
    generation = 0
    """How many distributions, each made from the last, lead to it."""

    def rebased(self) -> Distribution:
        """What to build on: itself, or after many generations the same without its ancestry,
        which would make each further step slower and deeper."""
        if self.generation < limits.GENERATIONS:
            return self
        kept = ("anonymous", "letters", "proper", "grids", "averaged", "labels")
        terms = tuple(map(_settled, self.terms))
        fresh = Derived(self.variables, terms, None, self.role, self.requirements)
        return replaced(fresh, **{name: getattr(self, name) for name in kept})

    def subs(self, values: Mapping[Any, Any]) -> Distribution:
        """The distribution with values for some of its letters, or data for a `Sample`, which also
        set its size. Values that break the `conditions` are refused."""
        require_mapping(values)
        levels = levels_in(self.terms)
        values = {x: read_level(x, v, levels[x]) if x in levels else v for x, v in values.items()}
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
        kept = ("anonymous", "letters", "proper", "grids", "averaged", "generation", "labels")
        return replaced(
            Derived(self.variables, terms, None, self.role, needs),
            lesson=partial(substitution_lesson.SubstitutionLesson, self, assignment),
            givens=tuple(given_with(g, assignment.letters) for g in self.givens),
            **{name: getattr(self, name) for name in kept},
        )

    def summary(self) -> Summary:
        """A table of the mean, standard deviation, median, mode and 95% equal-tailed interval."""
        if len(self.variables) < 2:
            return summarised([self])
        return summarised([self.marginal(x) for x in progress(self.variables, "marginals")])

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of independent observations. `counts` gives each value's frequency, and
        `given` a column of values for some symbols, with one entry for each observation."""
        self.require_proper()
        if given is not None:
            return likelihood_given(self.subs, self.parameters, data, counts, given)
        sample = data if isinstance(data, Sample) else self.read_data(data, counts)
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

    def read_data(self, data: Any, counts: Any) -> Tally:
        """Observations of this distribution: numbers, or some of its labels."""
        if self.labels and self.dimension == 1:
            return read_labelled_sample(data, counts, self.labels[0])
        return read_sample(data, counts)

    def independent(self) -> Self:
        """The same distribution, for observations that share nothing: each of a predictive's has
        its own draw of the parameter, as in a hierarchical model."""
        return replaced(self, averaged=NO_SYMBOLS)

    def _by_cases(self) -> Table | None:
        """The table that its description leaves unsaid, if it was stated as one."""
        return None

    def marginal(self, symbol: Any, given: Any = None) -> Distribution:
        """The distribution of one of the variables, which may be given by its name, or of any
        function of them, such as b - a. `given` is an event; the values of some keys, as in
        {x + y: 0}; variables that stay as letters; or a list of those."""
        subject, expr = self._quantity(symbol)
        if given is not None:
            subject, known = subject._given_as(given, expr)
            if expr.is_Add and givens.tied_count(known, subject.terms, expr.free_symbols):
                left = expr.xreplace({key: value for key, value in known.values if key.is_Symbol})
                expr = expr if left.free_symbols.isdisjoint(subject.variables) else left
            found = subject._given_that(known, expr)
            if found.dimension > 1 and (pair := subject._normal_pair(known, expr)):
                found = pair._given_that(known, expr)
            return found._of_given(expr)
        if expr in subject.variables:
            return subject._margin(expr)
        taken = expr.free_symbols | {*subject.variables, *subject.parameters, *subject.reserved}
        letter = images.letter_for(expr, frozenset(subject.variables), taken)
        if extreme := Extreme.of(expr, subject._question.terms, letter):
            return BestOrWorst(subject, expr, extreme)
        return Function(subject, expr, letter)

    def _given_as(self, given: Any, *asked: Expr) -> tuple[Self, conditioning.Given]:
        """A user's condition, and the distribution in its symbols and those of a question."""
        subject = self._about(*asked)
        letters, items = givens.letters_and_events(given, subject.variables, bool(self.labels))
        events = []
        for item in items:
            subject, (event,) = subject._events(item, any_key=True)
            events.append(event)
        return subject, givens.read_given(letters, sympy.And(*events), subject.terms)

    def _conditional(self, given: Any, *asked: Expr) -> Distribution:
        """The distribution of the rest, or of as much of it as a question needs."""
        subject, known = self._given_as(given, *asked)
        return subject._given_that(known, *asked)

    def _given_that(self, known: conditioning.Given, *asked: Expr) -> Distribution:
        if not known.parts:
            return self
        about = NO_SYMBOLS.union(*(e.free_symbols for e in asked)).intersection(self.variables)
        source = self._as_stated() if known.singular else self
        found = source._from(conditioning.conditioned(self.variables, source.terms, known, about))
        return self._tied_count(found, known, about) or found

    def _tied_count(
        self, found: Distribution, known: conditioning.Given, about: frozenset[Symbol]
    ) -> Distribution | None:
        """One of two counts given an equation, if that leaves a family or a short table."""
        if self.dimension != 2 or not (tied := givens.tied_count(known, self.terms, about)):
            return None
        x, u, image = tied
        if u in about:
            return None
        own = found._margin(x)
        if len([cell for term in own.terms for cell in cells(term)]) != 1 or not (
            own.form or distribution_steps.shifted_count([x], own.terms)
        ):
            if (terms := givens.along_line(self.terms[0], x, u, image)) is None:
                return None
            table = Derived((x,), terms, None, self.role, own.requirements)
            own = replaced(table, givens=own.givens)
        stated = self.origin, found.givens[-1], self.terms[0], (u, image), x, own.terms, self.role
        return replaced(own, _origin=partial(conditioning_steps.count_steps, *stated))

    def _normal_pair(self, known: conditioning.Given, x: Expr) -> Distribution | None:
        """A variable and the one whose value is given, if the two are normal together."""
        if len(known.parts) != 1 or not known.fixed or x not in self.variables or self.parameters:
            return None
        both = (*known.fixed, x)
        if x in known.fixed or not (self.form and self.form.named.family == "MultivariateNormal"):
            return None
        terms = marginalise(self.terms, frozenset(both))[0]
        if (form := naming.recognise(both, terms)) is None:
            return None
        origin = partial(conditioning_steps.pair_steps, self.origin, both, form)
        pair = Derived(both, terms, origin, self.role, self.requirements)
        return replaced(pair, givens=self.givens)

    def _of_given(self, expr: Expr) -> Distribution:
        if expr.free_symbols.isdisjoint(self.variables):
            raise InputError(
                f"{shown(expr)} is given, so it has no distribution. Leave it out of given=."
            )
        return self.marginal(expr)

    def _as_stated(self) -> Distribution:
        """What a conditional density is worked from: the factors of its model, if it has one."""
        return self

    @property
    def _factors(self) -> list[Kernel]:
        return []

    def _from(self, found: conditioning.Conditioned) -> Distribution:
        source = self.avoiding(frozenset(found.given.letters))
        stated = self.role, self._factors, self.variables, self.terms
        origin = partial(conditioning_steps.steps, source.origin, found, *stated)
        needs = self.requirements + givens.requirements_of(found)
        labels = {i: self.labelled[x] for i, x in enumerate(found.variables) if x in self.labelled}
        made = Derived(found.variables, found.normalised, origin, self.role, needs)
        if self.dimension == 1 and not found.given.singular:
            made = Cut(source, found, made)
        return replaced(
            made,
            givens=(*self.givens, conditioning_steps.condition(found)),
            parameters=made.parameters.union(found.given.letters),
            labels=labels,
            grids=self.grids,
            averaged=self.averaged,
        )

    def _beyond_events(self, event: Any, given: Any) -> tuple[Distribution, Any, Any]:
        """A question with its condition, which moves to the distribution if it is no event."""
        if given is not None:
            subject, (asked,) = self._events(event, any_key=True)
            subject, known = subject._given_as(given, asked)
            if known.singular:
                return subject._given_that(known, asked), event, None
            about = frozenset(asked.free_symbols)
            if subject.dimension == 2 and givens.tied_count(known, subject.terms, about):
                with suppress(SymbayesError):
                    if (own := subject._given_that(known, asked)).dimension == 1:
                        return own, event, None
            if isinstance(given, list | tuple) and self.dimension > 1:
                return subject, event, sympy.And(*known.parts)
        return self, event, given

    def probability(self, event: Any, given: Any = None) -> Result:
        """P(event), or P(event | given). An event is a SymPy relation, or several joined by &, |
        and ~; a mapping from variables to a value or a list of values; or one variable's label.
        `given` is as for `marginal`."""
        return Queryable.probability(*self._beyond_events(event, given))

    def odds(self, event: Any, given: Any = None) -> Result:
        """P(event) / P(not event), both under the condition if there is one."""
        return Queryable.odds(*self._beyond_events(event, given))

    def expectation(self, expression: Any, given: Any = None) -> Result:
        """E[expression], for a SymPy expression in the variables. `given` is as for `marginal`."""
        if given is None:
            return super().expectation(expression)
        expr = self._in_own_letters(read_formula(snapped(expression, self.grids), "the expression"))
        subject, known = self._given_as(given, expr)
        found = subject._given_that(known, expr).expectation(expr)
        return subject._by_combination(found, expr, known)

    def _by_combination(self, found: Result, expr: Expr, known: conditioning.Given) -> Result:
        """An expectation given an event, worked in the one sum that both are about, if any."""
        single = givens.one_combination(expr, known, self.variables)
        if single is None:
            return found
        narrower = partial(self._of_combination, *single)
        return replaced(found, explanation=Narrowed(**vars(_as_a_whole(found)), narrower=narrower))

    def _of_combination(self, sum_: Expr, t: Symbol, *asked: Expr) -> Continuation | None:
        own = self.marginal(sum_)
        if not own.form:
            return None
        expr, event = (part.xreplace({t: own.variables[0]}) for part in asked)
        return _as_a_whole(own.expectation(expr, event))

    def covariance(self, a: Any, b: Any) -> Result:
        """E[ab] − E[a] E[b], for variables, their names or any functions of them."""
        return self._of_two("covariance", a, b)

    def correlation(self, a: Any, b: Any) -> Result:
        """The covariance over the product of the standard deviations."""
        return self._of_two("correlation", a, b)

    def _of_two(self, query: str, a: Any, b: Any) -> Result:
        subject, first = self._quantity(a)
        subject, second = subject._quantity(b)
        return subject._second_moment(query, first, second)

    def _second_moment(self, query: str, *asked: Any) -> Result:
        moments = covariances.SecondMoments(self._question, self._plain_expectation)
        return self._question.after_origin(getattr(moments, query)(*asked))

    def _plain_expectation(self, expr: Expr) -> Result:
        """Its steps go on from this distribution's own."""
        require_in_expression(expr, self.labelled)
        return self._question.expectation(expr, quantity_terms(self.terms, expr))

    def entropy(self) -> Result:
        """−E[log p], in nats. For a density it is the differential entropy."""
        return entropies.entropy(self._law)

    def kl_divergence(self, other: Any) -> Result:
        """The Kullback–Leibler divergence KL(self ‖ other) = E[log(p/q)] under this one, in nats.
        Several variables are matched by name if they have the same names, and else by place."""
        if not isinstance(other, Distribution):
            raise InputTypeError(
                f"A divergence is from another distribution, and {shown(other)} is none of ours. "
                "Give a family, or for SciPy's or a mapping of weights, Model(1, that).prior()."
            )
        own, places = entropies.matched(self, other)
        subject = self if own == self.variables else self.bound(own)
        return entropies.divergence(subject._law, other._law_in(places))

    @property
    def _law(self) -> entropies.Law:
        return self._law_in(self.variables)

    def _law_in(self, variables: Sequence[Symbol]) -> entropies.Law:
        terms = self._usual_terms(variables)
        return entropies.Law(self._question, tuple(variables), terms, self.form, self.description)

    def _quantity(self, value: Any) -> tuple[Self, Expr]:
        """A user's variable or function of variables, and the distribution in its symbols."""
        if isinstance(value, str):
            value = next((x for x in self.variables if x.name == value), value)
        if isinstance(value, sympy.Symbol) and value in self.variables:
            return self, value
        held = value.free_symbols if isinstance(value, sympy.Basic) else NO_SYMBOLS
        require_distinct_names([*self.variables, *held])
        unnamed = self.anonymous and self.dimension == 1 and held - self.parameters
        if not unnamed and held.isdisjoint(self.variables):
            names = ", ".join(map(str, self.variables)) or "none"
            hint = " Write a formula in SymPy symbols, not in a string." * isinstance(value, str)
            raise InputError(
                f"{shown(value)} is not a parameter here, nor a function of any. The parameters "
                f"are: {names}.{hint}"
            )
        expr = self._in_own_letters(read_formula(snapped(value, self.grids), "the quantity"))
        subject = self._about(expr)
        if subject.labels:
            require_in_expression(expr, subject.labelled)
        return subject, expr

    def _margin(self, symbol: Symbol) -> Distribution:
        if len(self.variables) == 1:
            return self
        joint, role = in_order_of_cases(self._question.terms, symbol), self.role
        terms, moves = marginalise(joint, frozenset({symbol}))
        if _has_latent_counts(terms) and (marked := self._marked_terms()):
            terms, moves = marked, ()
        if self.givens and any(sources(symbol, term) for term in terms):
            terms = images.pushed(symbol, terms)
        origin = partial(
            distribution_steps.marginal_steps, self.origin, joint, (symbol,), terms, moves, role
        )
        others = (
            NO_SYMBOLS
            if self.anonymous
            else tied_to({symbol}, self.variables, self.terms) - {symbol}
        )
        marginal = Derived((symbol,), terms, origin, self.role, self.requirements)
        marginal = replaced(marginal, givens=self.givens)
        labels = {0: self.labelled[symbol]} if symbol in self.labelled else {}
        return replaced(marginal, grids=self.grids, averaged=self.averaged | others, labels=labels)

    def decide(self, losses: Any) -> Decision:
        """The expected loss of each action in a dict, and the best. A loss is a number, an
        expression in the variables, or a dict from each state of a finite variable to a loss."""
        from symbayes.distributions.queries import decisions

        return decisions.decide(self._with_losses, self.grids, losses)

    def bayes_estimate(self, loss: Any, d: Any) -> Any:
        """The value of the symbol d that minimises the expectation of a loss, such as
        (d − θ)²: a `Result`, or a label. It is refused unless it is proved to be the only one."""
        from symbayes.distributions.queries import bayes_estimates

        return bayes_estimates.bayes_estimate(self._with_losses, self.grids, loss, d)

    def _with_losses(
        self, losses: Sequence[Expr], estimate: frozenset[Symbol] = NO_SYMBOLS
    ) -> tuple[Distribution, list[Expr]]:
        """The distribution in the one set of symbols that all the losses share, and the losses."""
        self.require_proper()
        own = [*map(self._in_own_letters, losses)]
        held = NO_SYMBOLS.union(*(loss.free_symbols for loss in own))
        subject = self._about(*(held - estimate)).avoiding(estimate)
        return subject.bound(subject.variables) if subject.anonymous else subject, own

    def predictive(self, sampling_model: Distribution) -> Distribution:
        """The distribution of new data from a sampling model, such as Binomial(10, theta), with
        its parameter averaged over this distribution."""
        if not isinstance(sampling_model, Distribution):
            raise InputTypeError(
                "A predictive distribution needs a sampling model without data, such as "
                "Binomial(10, theta)."
            )
        source = self.rebased()._about(sympy.Tuple(*sampling_model.parameters))
        value = _certain_formula(sampling_model)
        if value is not None and not value.free_symbols.isdisjoint(source.variables):
            return source.marginal(value)
        owners = dict.fromkeys(source.variables, source._question.terms)
        own = sampling_model.terms_for([sympy.Dummy() for _ in sampling_model.variables])
        require_fit(own, "the sampling model", source.labelled, owners, owners.__getitem__)
        require_on(
            sampling_model.requirements,
            possible(source._question.terms),
            f"the {self.role or 'distribution'}",
        )
        taken = {
            x.name for x in (*source.variables, *source.parameters, *sampling_model.parameters)
        }
        count = len(sampling_model.variables)
        role = _predictive_role(self.role)
        name = _NEW_DATUM.name if "posterior" in role else "y"
        new = unused_symbols([name] if count == 1 else [f"y{i + 1}" for i in range(count)], taken)
        needs = source.requirements + over(sampling_model.requirements, source.terms)
        unknown = tied_to(sampling_model.parameters, source.variables, source.terms)
        return replaced(
            Predictive(source, sampling_model, new, role, needs),
            generation=source.generation + 1,
            labels=sampling_model.labels,
            givens=source.givens,
            grids=source.grids + sampling_model.grids,
            averaged=sampling_model.averaged.union(unknown, source.averaged if unknown else ()),
        )

    def fisher_information(self, *symbols: Any, at: Mapping[Any, Any] | None = None) -> Any:
        """That of one observation: a `Result` for one parameter, and a matrix of them for several.
        `at` gives values to put in after differentiating."""
        from symbayes.distributions.queries.information import fisher_information

        return fisher_information(self, symbols, at)

    def truncate(self, lower: Any = None, upper: Any = None) -> Distribution:
        """The distribution cut to lower ≤ x ≤ upper and rescaled to total 1."""
        self._require_numbers("range to cut")
        lower, upper = snapped(lower, self.grids), snapped(upper, self.grids)
        return Truncated(
            self.rebased(),
            read_end(lower, "the lower end", -1),
            read_end(upper, "the upper end", 1),
        )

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
    _joint_terms: tuple[Term, ...] = ()
    """The terms of the joint posterior that it is then a marginal of."""
    _prior_terms: tuple[Term, ...] | None = None
    """Those of that model's prior, if it is proper."""
    _stated: Callable[[], Distribution] | None = None
    """For a model's joint posterior: finds likelihood × prior."""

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
            if self.margin is None:
                return steps
            if marginal := lesson.posterior(self.margin):
                return marginal.held_to(self._terms, steps)
            terms = self._joint_terms, self._terms
            claims = lesson.marginal_claims(self.margin, self._terms)
            return distribution_steps.held_to_joint(steps, *terms, self.margin, claims)
        return super().origin() if self._origin is None else iter(self._origin())

    @property
    def lettered(self) -> Lettered | None:
        lesson = self._lesson
        return lesson.posterior(self.margin) if lesson else None

    @property
    def _before(self) -> tuple[Term, ...] | None:
        updated = self.role == "posterior" and self.variables == self._own
        return self._prior_terms if updated else super()._before

    def _remarks(self) -> list[Step]:
        lesson = self._lesson
        return [*super()._remarks(), *(lesson.remarks() if lesson and not self.margin else ())]

    def _as_stated(self) -> Distribution:
        whole = self.role == "posterior" and self.variables == self._own
        return self._stated() if self._stated and whole else self

    def _bayes_table(self) -> BayesTable | None:
        lesson = self._lesson
        return lesson.table(self.margin) if lesson else None

    def _margin(self, symbol: Symbol) -> Distribution:
        found = super()._margin(symbol)
        if found is self:
            return self
        source = {"_joint_terms": self._terms, "_prior_terms": self._before}
        return replaced(found, lesson=self.lesson, margin=symbol, **source)

    def _narrowed(self, result: Result, query: str, asked: Sequence[Expr]) -> Result:
        steps = result.explanation
        if self.lesson is None or self.dimension == 1 or type(steps) is not Continuation:
            return result
        narrower = partial(self._narrower, query, asked, steps)
        return replaced(result, explanation=Narrowed(**vars(steps), narrower=narrower))

    def _narrower(
        self, query: str, asked: Sequence[Expr], whole: Continuation
    ) -> Continuation | None:
        """The same query to the one number that it is about, if a lesson leads to that."""
        from symbayes.explanation.lessons.combination_lesson import Combination

        lesson, held = self._lesson, NO_SYMBOLS.union(*(part.free_symbols for part in asked))
        if lesson is None or not (held := held.intersection(self.variables)):
            return None
        assert isinstance(whole.label, Label)
        answer = self.variables == self._own and lesson.answer(
            query, asked, whole.label, whole.kernel
        )
        if answer:
            return replaced(whole, origin=tuple, in_letters=None, in_numbers=partial(iter, answer))
        if len(held) == 1:
            found = lesson.posterior(*held)
            unnamed = found is None or (found.named is None and self.lettered is not None)
            if unnamed and lesson.table(*held) is None:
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
            return replaced(
                clone,
                _terms=kept,
                _origin=None,
                lesson=None,
                _prior_terms=None,
                _stated=None,
                givens=(),
            )
        return clone


class Cut(Derived):
    """One variable given an event. A family given a range is worked in the family's letters."""

    def __init__(self, whole: Distribution, found: conditioning.Conditioned, made: Derived) -> None:
        super().__init__(made.variables, made.terms, made._origin, made.role, made.requirements)
        self._whole, self._found = whole, found

    @property
    def _source(self) -> Distribution:
        return self._whole.avoiding(self.reserved)

    @property
    def lettered(self) -> Lettered | None:
        from symbayes.explanation.queries.density import is_short_polynomial

        found = [cell.region for term in self._terms for cell in cells(term)]
        if self._origin is None or self.variables != self._own or len(found) != 1:
            return None
        cut = found[0].axes[self._own[0]]
        if found[0].conditions or isinstance(cut, Points) or (self.form and not self.form.cut):
            return None
        whole = self._source.lettered
        if not (whole and whole.named) or any(map(is_short_polynomial, self._whole.terms)):
            return None
        return families.truncated(whole, cut.lower, cut.upper)

    def origin(self) -> Iterator[Step]:
        named = self._origin and self.form and self.form.cut and self._whole.form
        if not (named or self.lettered):
            return super().origin()
        return conditioning_steps.cut_steps(self._source.origin, self._found)


def _as_a_whole(result: Result) -> Continuation:
    """Its steps under its final label, with none set apart as those of its distribution."""
    return Continuation(result.kernel, result.label, tuple, type(None), None, result.explanation)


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
        if _has_latent_counts(terms):
            marked = source.terms if any(map(has_masses, source.terms)) else source._marked_terms()
            law, *others = sampling.terms_for(variables)
            if marked and not others and len(law.region.axes) == 1:
                terms = times([as_mass(law)], marked)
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
        source = self._source.avoiding(self.reserved.union(self.variables) - {_NEW_DATUM})
        unknown = self._sampling.parameters.intersection(source.variables)
        if source.dimension > 1 and len(unknown) == 1:
            (x,) = unknown
            if Univariate(x, source.terms).points():  # then only its own table matters
                return source.marginal(x)
        return source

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

    def _by_values(self) -> Components | None:
        """The sampling model at each value of its one unknown, if that has finitely many."""
        from symbayes.explanation.queries.mixtures import Components

        given = self._given
        if given.dimension > 1 or self.dimension > 1 or self._shown != self.variables:
            return None
        return Components.of_values(given.univariate, self._sampling.terms_for(self.variables))

    def _components(self) -> Components | None:
        """A small table of its probabilities leaves no need for the parts of a mixture."""
        points = self.univariate.points() if self.dimension == 1 else None
        tabulated = points and len(points.values) <= naming.MOST_TABULATED
        return self._by_values() or (None if tabulated else super()._components())

    def _density(self) -> LetteredDensity | None:
        return None if self._prediction() is None and self._by_values() else super()._density()

    @property
    def _kind(self) -> str:
        return _predictive_role(self._source.role)

    def _by_lesson(self) -> list[Step] | None:
        given, (new, *others) = self._given, self._shown
        if others or not isinstance(given, Derived) or given.margin is not None:
            return None
        lesson = given._lesson if given.variables == given._own else None
        terms, words = self._sampling.terms_for(self._shown), self._sampling.description()
        return lesson.predictive_steps(new, terms, words) if lesson else None

    def _grounds(self) -> Iterator[Step]:
        """A weighted sum needs the weights and the sampling model, and not the whole predictive."""
        if self._prediction() or not self._by_values():
            yield from self.origin()
            return
        yield from self._given.origin()
        sampling = self._sampling
        yield distribution_steps.new_observation(
            self._shown, sampling.description(), sampling._by_cases()
        )

    def origin(self) -> Iterator[Step]:
        if not self._prediction() and (components := self._by_values()):
            yield from self._grounds()
            yield from components.averaged(self.univariate, self._kind)
            return
        if steps := self._by_lesson():
            yield from steps
            return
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


_LONGEST_AXIS_NAME = 50  # characters


class Function(Derived):
    """The distribution of an expression in the variables of another; see `marginal`."""

    anonymous = True

    def __init__(self, source: Distribution, expr: Expr, letter: Symbol) -> None:
        held = expr.free_symbols.intersection(source.variables)
        self._whole, self._expr = source, expr
        self._source = source._margin(*held) if len(held) == 1 else source.rebased()
        self._joint = self._source._question.terms
        if len(held) < self._source.dimension:
            self._joint = marginalise(self._joint, frozenset(held))[0]
        self._posed = images.posed(letter, expr, self._joint)
        super().__init__((letter,), self._pushed(letter), None, source.role, source.requirements)
        self.generation, self.givens = source.generation + 1, source.givens
        tied = NO_SYMBOLS if source.anonymous else tied_to(held, source.variables, source.terms)
        self.averaged = source.averaged | tied

    def _pushed(self, letter: Symbol) -> tuple[Term, ...]:
        return images.pushed(letter, self._posed)

    def _about_source(self, asked: Sequence[Any]) -> bool:
        """Whether a question is written in the variables that this is a function of."""
        items = (
            i for part in asked for i in (part if isinstance(part, Mapping | list) else [part])
        )
        parts = [part for part in items if isinstance(part, sympy.Basic)]
        held = NO_SYMBOLS.union(*(part.free_symbols for part in parts))
        if not self.anonymous or held.isdisjoint(self._whole.variables):
            return False
        if self._whole.role or self._whole.dimension > 1 or any(p.has(self._expr) for p in parts):
            return True
        raise InputError(
            f"{listing(held)} may be the variable in {shown(self._expr)}, or that function itself. "
            f"Write {shown(self._expr)} in the question, or call the function by another letter."
        )

    def probability(self, event: Any, given: Any = None) -> Result:
        """With no formula of its own, it hands the event on to its variables."""
        if self._about_source((event, given)):
            return self._whole.probability(event, given)
        if not self.anonymous and not self._is_implicit:
            return super().probability(event, given)
        subject, events = self._events(event, given)
        if not (self._is_implicit or self._is_unnamed_image):
            own = (each.xreplace({subject.variables[0]: self._own[0]}) for each in events)
            return super().probability(*own)
        names = {subject.variables[0]: images.plainest(self._expr, self._joint)}
        return self._source.probability(*(each.xreplace(names) for each in events))

    def cdf(self, x: Any) -> Result:
        if self._is_implicit and self._monotone and x not in (math.inf, -math.inf):
            point = to_sympy(self._point(x))
            if point.is_number:
                return self.probability(self.variables[0] <= point)
        return super().cdf(x)

    def _with_losses(
        self, losses: Sequence[Expr], estimate: frozenset[Symbol] = NO_SYMBOLS
    ) -> tuple[Distribution, list[Expr]]:
        if self._about_source(losses):
            return self._whole._with_losses(losses, estimate)
        return super()._with_losses(losses, estimate)

    @property
    def _is_unnamed_image(self) -> bool:
        """Whether it is a monotone function of a family, and no family itself."""
        return self._source.dimension == 1 and bool(self._monotone and self._source.form)

    @property
    def _is_implicit(self) -> bool:
        return any(len(term.region.axes) > 1 for term in self._terms)

    def odds(self, event: Any, given: Any = None) -> Result:
        if self._about_source((event, given)):
            return self._whole.odds(event, given)
        return super().odds(event, given)

    def marginal(self, symbol: Any, given: Any = None) -> Distribution:
        if self._about_source((symbol, given)):
            return self._whole.marginal(symbol, given)
        return super().marginal(symbol, given)

    def expectation(self, expression: Any, given: Any = None) -> Result:
        if self._about_source((expression, given)):
            return self._whole.expectation(expression, given)
        if given is not None:
            return super().expectation(expression, given)
        return (super().expectation if self.form else self._unsolved.expectation)(expression)

    @property
    def _unsolved(self) -> Distribution:
        """Its moments need no density of its own: they are averages over its variables."""
        origin = partial(functions.after, self._given.origin, self._own[0], self._expr)
        found = Derived(self._own, self._posed, origin, self.role, self.requirements)
        return replaced(found.bound(self.variables), anonymous=self.anonymous, givens=self.givens)

    def mean(self) -> Result:
        return super().mean() if self.form else self._source.expectation(self._expr)

    def variance(self) -> Result:
        return super().variance() if self.form else self._from_parts("variance")

    def std(self) -> Result:
        return super().std() if self.form else self._from_parts("std")

    def _from_parts(self, query: str) -> Result:
        if self._source.dimension == 1:
            found: Result = getattr(self._unsolved, query)()
            return found
        return self._source._second_moment(query, self._expr, quoted_expression(self._expr))

    @cached_property
    def _monotone(self) -> tuple[Distribution, images.Monotone] | None:
        """A simpler distribution, whose quantiles carry over to this one."""
        if self.form or self.parameters or self.univariate.points():
            return None
        if (found := images.inner_function(self._expr, self._joint)) is None:
            return None
        inner = self._source.avoiding(frozenset(self._own)).marginal(found[0])
        change = images.monotone(found[1], inner.univariate)
        return None if change is None else (inner, change)

    def quantile(self, q: Any) -> Result:
        share = read_share(q, "q")
        if share in (0, 1) or self._monotone is None:
            return super().quantile(q)
        inner, change = self._monotone
        own = inner.quantile(share if change.direction > 0 else 1 - share)
        if change.direction < 0 and images.is_at_a_step(inner.univariate, own.kernel, 1 - share):
            raise UnsolvedError(
                f"The cdf of {change.u} is exactly {1 - share} at {own.value}, so that quantile "
                "does not carry over to a function that falls. Use .cdf on either side of it."
            )
        return self._carried(own, change, quantile_steps.label(share))

    def mode(self) -> Any:
        if self.univariate.continuous or self._monotone is None:
            return self._of_peak(Derived.mode)
        return self._carried(self._monotone[0].mode(), self._monotone[1], Label("mode"))

    def hdi(self, mass: Any = "0.95") -> tuple[Bounds, ...]:
        return self._of_peak(partial(Derived.hdi, mass=mass))

    def _of_peak(self, query: Callable[[Function], _T]) -> _T:
        """From its formula, or else from the integral that the formula came from."""
        try:
            return query(self)
        except UnsolvedError as error:
            dist = images.OnePeak(self._own[0], self._posed)
            if self.variables != self._own or not dist.parts:
                if isinstance(error, AccuracyError) and self._is_implicit:
                    raise UnsolvedError(
                        f"The density of {shown(self._expr)} has no formula, and its peak could "
                        "not be certified. It may be infinite, as that of a product of two normal "
                        "variables is at 0. Use .median() and .interval()."
                    ) from None
                raise
            return query(replaced(self, univariate=dist))

    def sample(self, size: Any, seed: Any = None) -> Any:
        """Draws of its variables, put into the function."""
        if self.form:
            return super().sample(size, seed)
        terms = images.posed(self._own[0], self._expr, self._source.terms)
        return Derived(self._own, terms, None, self.role, self.requirements).sample(size, seed)

    def _carried(self, own: Result, change: images.Monotone, label: Label) -> Result:
        value = change.at(own.kernel)
        assert isinstance(own.label, Label)
        given = own.explanation, own.kernel, (own.label, label), self._own[0], change.u
        steps = partial(functions.carried_over, *given, change.value, change.direction, value)
        return Result(value, label, steps, own.assumed)

    @property
    def _given(self) -> Distribution:
        """The source, in letters that are none of this one's."""
        return self._source.avoiding(self.reserved.union(self.variables, self._own))

    def _in_letters(self) -> Transformation | None:
        source = self._given
        d = source._density() if source.dimension == 1 and self.variables == self._own else None
        if d is None or len(d.terms) > 1 or d.terms[0].region.variables != {d.x}:
            return None
        with suppress(SymbayesError):
            found = functions.Transformation(d, self._expr, self._own[0])
            return found if found.closed else None
        return None

    @property
    def lettered(self) -> Lettered | None:
        return found.lettered if (found := self._in_letters()) else None

    def origin(self) -> Iterator[Step]:
        yield from self._given.origin()
        (x,), own = self._own, Univariate(self._own[0], self._terms)
        if found := self._in_letters():
            steps = found.steps(self._terms)
        else:
            moved = Univariate(x, self._posed).terms
            steps = functions.in_numbers(self._expr, self._joint, moved, own, self.role)
        yield from distribution_steps.held_to_joint(steps, self._posed, own.terms, x)
        if self.variables != self._own:
            yield functions.renaming(x, self.variables[0])

    def subject(self) -> Prose:
        if not self.anonymous:
            return super().subject()
        name = functions.definition(self._own[0], self._expr)
        known = (word for given in self.givens for word in (" given ", given))
        return (f"{self.role or 'distribution'} of ", *name, *known)

    def _axis_name(self) -> str | None:
        name = text.prose(functions.definition(self._own[0], self._expr))
        return name if self.anonymous and len(name) <= _LONGEST_AXIS_NAME else None

    def _caption(self) -> Prose:
        if not self.anonymous:
            return super()._caption()
        joint, words = ": ", self.description()
        if words[0] == _THAT_OF:
            joint, words = ", under ", words[3:]
        return (*self.subject(), joint, *words)

    def description(self) -> Prose:
        if self.form or self.univariate.points() or len(self.terms[0].region.axes) == 1:
            return super().description()
        source = self._source
        where = source.description()
        if source.dimension == 1:
            where = (*naming.names(source.variables), *naming.distributed(where))
        elif self._joint != source.terms:
            where = naming.formula(list(self._joint[0].region.axes), self._joint)
        return (_THAT_OF, quoted_expression(self._expr), " under ", *where)


class BestOrWorst(Function):
    """The largest or the least of independent parameters, whose cdf is a product of theirs."""

    def __init__(self, source: Distribution, expr: Expr, extreme: Extreme) -> None:
        self._extreme = extreme
        super().__init__(source, expr, extreme.t)

    def _pushed(self, letter: Symbol) -> tuple[Term, ...]:
        return self._extreme.density

    @cached_property
    def univariate(self) -> Univariate:
        named = self.form.named if self.form else None
        if named or self.variables != self._own:
            return Univariate(self.variables[0], self.terms, named)
        return ExtremeUnivariate(self.variables[0], self.terms, None, self._extreme)

    @property
    def _is_implicit(self) -> bool:
        return not self.form

    def cdf(self, x: Any) -> Result:
        finite = not self.form and x not in (math.inf, -math.inf)
        if finite and (point := to_sympy(self._point(x))).is_number:
            return self.probability(self.variables[0] <= point)
        return super().cdf(x)

    def sample(self, size: Any, seed: Any = None) -> Any:
        if self.form:
            return super().sample(size, seed)
        draws = dict(zip(self._source.variables, self._source.sample(size, seed).T, strict=True))
        return self._extreme.of_draws(draws)

    def expectation(self, expression: Any, given: Any = None) -> Result:
        if given is not None or self._about_source([expression]):
            return super().expectation(expression, given)
        subject = self._about(expr := read_formula(expression, "the expression"))
        if self.form or not expr.is_polynomial():
            return Derived.expectation(self, expression)
        return self._source.expectation(expr.expand().xreplace({subject.variables[0]: self._expr}))

    def _spread(self, *, root: bool) -> Result | None:
        return (
            None if self.form else self._source._question.spread_of_extreme(self._expr, root=root)
        )

    def variance(self) -> Result:
        return Derived.variance(self) if (found := self._spread(root=False)) is None else found

    def std(self) -> Result:
        return Derived.std(self) if (found := self._spread(root=True)) is None else found

    def origin(self) -> Iterator[Step]:
        yield from self._given.avoiding(EXTREME_LETTER).origin()
        name = functions.definition(self._own[0], self._expr)
        yield from extreme_steps.density_steps(self._extreme, name, self._question.given_data)
        if self.variables != self._own:
            yield functions.renaming(self._own[0], self.variables[0])

    def description(self) -> Prose:
        if self.form or self.univariate.is_one_kernel:
            return super().description()
        return (_THAT_OF, quoted_expression(self._expr), " under ", *self._source.description())


def _predictive_role(role: str) -> str:
    kind = "posterior predictive" if "posterior" in role else "prior predictive"
    return "approximate " * role.startswith("approximate") + kind


def _certain_formula(dist: Distribution) -> Expr | None:
    """The value of a `PointMass`, if it is more than a number or one symbol."""
    named = dist.form.named if isinstance(dist, Catalogued) and dist.form else None
    value = named.arguments["value"] if named and named.family == "PointMass" else None
    expr = to_sympy(value) if isinstance(value, Poly) else None
    if expr is None or not expr.args:
        return None
    typed = getattr(dist, "typed", None) or expr  # (b − a)/a, which the scalar holds as b/a − 1
    plain = typed.is_rational_function() and not typed.has(sympy.Float)
    return typed if plain and from_sympy(typed) == value else expr


def _has_latent_counts(terms: Sequence[Term]) -> bool:
    """Whether a marginal is still a sum over several variables, with no end to some."""
    rows = [term.region.axes.values() for term in terms if len(term.region.axes) > 2]
    endless = any(isinstance(a, Integers) and a.upper is None for row in rows for a in row)
    return endless and all(axis.discrete for row in rows for axis in row)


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
        self.generation, self.givens = whole.generation + 1, whole.givens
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
