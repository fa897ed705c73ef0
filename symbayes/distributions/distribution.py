"""`Distribution`, and the making of others from one: marginals, predictives and truncations.

Each is a `Distribution` again, so its own queries are in a base class, which makes none.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cells import cells
from symbayes.algebra.checkpoints import settled
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel, Total
from symbayes.algebra.regions import Integers, Points, Region, bounds
from symbayes.algebra.signs import essential
from symbayes.algebra.statistics import in_power_sums
from symbayes.algebra.terms import Term, in_order_of_cases, possible, times
from symbayes.data.assignments import Assignment, require_mapping
from symbayes.data.categorical import read_labelled_sample
from symbayes.data.grids import snapped
from symbayes.data.reading import read_end, shown
from symbayes.data.samples import Tally, read_sample
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.tree import Explanation, Prose, Step
from symbayes.distributions.conditionable import Conditionable
from symbayes.distributions.equality import fingerprint, same_form, same_terms
from symbayes.distributions.from_terms import FromTerms, without_working
from symbayes.distributions.functions import ExtremeImage, Image
from symbayes.distributions.lettered_samples import entries_given, likelihood_of_sample
from symbayes.distributions.likelihood import Likelihood, ambiguous_sharing
from symbayes.distributions.observing import likelihood_of_terms, tied_to
from symbayes.distributions.predictives import (
    NEW_DATUM,
    Average,
    has_latent_counts,
    predictive_role,
)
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
from symbayes.errors import DivergenceError, InputError, InputTypeError, UnsolvedError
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
from symbayes.integration.engine import Worked, integrate, listing, marginalise
from symbayes.integration.pushforward import sources
from symbayes.results.result import Result
from symbayes.results.substitution import given_with, remaining, symbols_in
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.distributions import givens, images
    from symbayes.distributions.queries import entropies, summaries
    from symbayes.explanation.lessons import substitution_lesson
    from symbayes.explanation.letters.lettered import Lettered
    from symbayes.explanation.queries import conditioning as conditioning_steps
    from symbayes.explanation.queries import families
    from symbayes.integration import conditioning
    from symbayes.results.decision import Decision
else:
    substitution_lesson = DeferredModule("symbayes.explanation.lessons.substitution_lesson")
    givens = DeferredModule("symbayes.distributions.givens")
    conditioning = DeferredModule("symbayes.integration.conditioning")
    conditioning_steps = DeferredModule("symbayes.explanation.queries.conditioning")
    entropies = DeferredModule("symbayes.distributions.queries.entropies")
    images = DeferredModule("symbayes.distributions.images")
    families = DeferredModule("symbayes.explanation.queries.families")
    summaries = DeferredModule("symbayes.distributions.queries.summaries")


class Distribution(Conditionable):
    """A probability distribution: a prior, a sampling model, a posterior or a predictive.

    A subclass gives `terms_for` and `parameters`; every query follows from those.
    """

    if TYPE_CHECKING:  # what these hand back is made by the methods below

        def _given_that(self, known: conditioning.Given, *asked: Expr) -> Distribution: ...
        def _marginal_given(self, expr: Expr, given: Any) -> Distribution: ...
        def _of_given(self, expr: Expr) -> Distribution: ...

    def _derived(
        self,
        variables: tuple[Symbol, ...],
        terms: tuple[Term, ...],
        origin: Explanation | None = None,
        **changes: Any,
    ) -> Derived:
        """One with the same role, requirements and condition, but for any `changes`."""
        made = Derived(variables, terms, origin, self.role, self.requirements)
        return replaced(made, **{"givens": self.givens, **changes})

    def rebased(self) -> Distribution:
        """What to build on: itself, or after many generations the same without its ancestry,
        which would make each further step slower and deeper."""
        if self.generation < limits.GENERATIONS:
            return self
        kept = ("anonymous", "letters", "proper", "grids", "averaged", "labels")
        same = {name: getattr(self, name) for name in kept}
        return self._derived(self.variables, _afresh(self.terms, self.proper), **same)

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
        kept = ("anonymous", "letters", "proper", "grids", "averaged", "generation", "labels")
        return self._derived(
            self.variables,
            terms,
            requirements=tuple(requirements_at(self.requirements, assignment)),
            lesson=partial(substitution_lesson.SubstitutionLesson, self, assignment),
            givens=tuple(given_with(g, assignment.letters) for g in self.givens),
            **{name: getattr(self, name) for name in kept},
        )

    def summary(self, mass: Any = "0.95") -> Summary:
        """A table of the mean, standard deviation, median, mode, and the equal-tailed interval of
        this mass."""
        share = summaries.read_mass(mass)
        if len(self.variables) < 2:
            return summaries.summarised([self], share)
        return summaries.summarised(
            [self.marginal(x) for x in progress(self.variables, "marginals")], share
        )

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

    def marginal(self, symbol: Any, given: Any = None) -> Distribution:
        """The distribution of one of the variables, which may be given by its name, or of any
        function of them, such as b - a. `given` is an event; the values of some keys, as in
        {x + y: 0}; variables that stay as letters; or a list of those."""
        subject, expr = self._quantity(symbol)
        if given is not None:
            return subject._marginal_given(expr, given)
        if expr in subject.variables:
            return subject._margin(expr)
        taken = expr.free_symbols | {*subject.variables, *subject.parameters, *subject.reserved}
        letter = images.letter_for(expr, frozenset(subject.variables), taken)
        if expr.has(sympy.Max, sympy.Min):
            from symbayes.integration.extremes import Extreme

            if extreme := Extreme.of(expr, subject._question.terms, letter):
                return BestOrWorst(subject, expr, extreme)
        return Function(subject, expr, letter)

    def _conditional(self, given: Any, *asked: Expr) -> Distribution:
        """The distribution of the rest, or of as much of it as a question needs."""
        subject, known = self._given_as(given, *asked)
        return subject._given_that(known, *asked)

    @property
    def _factors(self) -> list[Kernel]:
        return []

    def _unscaled_origin(self) -> Iterator[Step]:
        """Its origin, for a question that needs it only up to a constant factor."""
        return self.origin()

    def _from(self, found: conditioning.Conditioned) -> Distribution:
        source = self.avoiding(frozenset(found.given.letters))
        stated = self.role, self._factors, self.variables, self.terms, self.proper
        opening = source._unscaled_origin if found.given.singular else source.origin
        origin = partial(conditioning_steps.steps, opening, found, *stated)
        needs = self.requirements + givens.requirements_of(found)
        labels = {i: self.labelled[x] for i, x in enumerate(found.variables) if x in self.labelled}
        made = Derived(found.variables, found.normalised, origin, self.role, needs)
        if self.dimension == 1 and not found.given.singular:
            made = Cut(source, found, made)
        return replaced(
            made,
            givens=self._and_given(found.given),
            parameters=made.parameters.union(found.given.letters),
            labels=labels,
            grids=self.grids,
            averaged=self.averaged,
        )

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

    def _margin(self, symbol: Symbol) -> Distribution:
        if len(self.variables) == 1:
            return self
        joint, role = in_order_of_cases(self._question.terms, symbol), self.role
        terms, moves = marginalise(joint, frozenset({symbol}))
        if has_latent_counts(terms) and (marked := self._marked_terms()):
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
        labels = {0: self.labelled[symbol]} if symbol in self.labelled else {}
        own = {"grids": self.grids, "averaged": self.averaged | others, "labels": labels}
        return self._derived((symbol,), terms, origin, **own)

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
        role = predictive_role(self.role)
        name = NEW_DATUM.name if "posterior" in role else "y"
        new = unused_symbols([name] if count == 1 else [f"y{i + 1}" for i in range(count)], taken)
        needs = source.requirements + over(sampling_model.requirements, source.terms)
        unknown = tied_to(sampling_model.parameters, source.variables, source.terms)
        return replaced(
            Predictive(source, sampling_model, new, role, needs),
            labels=sampling_model.labels,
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


class Derived(FromTerms, Distribution):
    """A posterior, a marginal or a predictive."""

    def _margin(self, symbol: Symbol) -> Distribution:
        found = super()._margin(symbol)
        if found is self:
            return self
        source = {"_joint_terms": self._terms, "_prior_terms": self._before}
        return replaced(found, lesson=self.lesson, margin=symbol, **source)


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


def _in_power_sums(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    sums = in_power_sums(NO_SYMBOLS.union(*(term.symbols for term in terms)))
    return tuple(filter(None, (term.subs(sums) for term in terms))) if sums else terms


class Predictive(Average, Derived):
    """See `predictive`."""


class Function(Image, Derived):
    """The distribution of an expression in the variables of another; see `marginal`."""

    _whole: Distribution

    def marginal(self, symbol: Any, given: Any = None) -> Distribution:
        if self._about_source((symbol, given)):
            return self._whole.marginal(symbol, given)
        return super().marginal(symbol, given)


class BestOrWorst(ExtremeImage, Function):
    """That of the largest or the least of independent parameters."""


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


def _afresh(terms: tuple[Term, ...], proper: bool) -> tuple[Term, ...]:
    """The terms settled. A mixture gets one normaliser in place of those of all its updates."""
    if proper and len(terms) > 1 and all(t.symbols <= t.region.variables for t in terms):
        first, *others = (term.kernel.flat.powers for term in terms)
        sums = {b: e for b, e in first.items() if isinstance(b, Total) and not b.symbols}
        shared = Kernel(
            fmpq(1), {b: e for b, e in sums.items() if all(p.get(b) == e for p in others)}
        )
        if shared.powers and shared.closed:
            bare = tuple(_settled(Term(t.kernel.flat / shared, t.region)) for t in terms)
            scale = integrate(bare).kernel.flat ** -1
            return tuple(term * scale for term in bare)
    return tuple(map(_settled, terms))


def _settled(term: Term) -> Term:
    """The term with its constant as a number, and only those conditions that say something."""
    region = replace(term.region, conditions=tuple(essential(term.region.conditions)))
    return Term(settled(without_working(term.kernel)), region)


class Truncated(Distribution):
    """A distribution cut to lower ≤ x ≤ upper and rescaled to total 1; see `truncate`."""

    def __init__(self, whole: Distribution, lower: Scalar | None, upper: Scalar | None) -> None:
        self.whole, self.lower, self.upper = whole, lower, upper
        self.parameters = whole.parameters | symbols_of(lower) | symbols_of(upper)
        self.requirements, self.role, self.letters = whole.requirements, whole.role, whole.letters
        self.grids, self.averaged = whole.grids, whole.averaged
        self._descend_from(whole)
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
