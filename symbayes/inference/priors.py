"""A model's joint prior: a distribution for each parameter, perhaps cut to an event."""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cuts import fold
from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.masses import as_mass
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term, bound_in, free_in, product_of_sums, times
from symbayes.data.categorical import Labels
from symbayes.data.grids import Grid
from symbayes.data.reading import require_distinct_names, shown
from symbayes.derivation.display import quoted
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Label, Leaf, Node, Prose, Step, step
from symbayes.distributions.distribution import Distribution, Truncated
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.densities import separated
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.jeffreys import Jeffreys
from symbayes.distributions.families.joint_table import chain_rule, is_joint_table
from symbayes.distributions.families.mixtures import Mixture, read_distribution
from symbayes.distributions.label_uses import LabelsOf, require_in_expression
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import (
    Requirement,
    over,
    require_not_negative,
    require_on,
    unproved,
)
from symbayes.distributions.table_rows import require_fit
from symbayes.errors import DivergenceError, InputError, InputTypeError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol, symbols_of, unused_symbols
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.integral_steps import working
from symbayes.explanation.structure import StatedPart
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.events import within
from symbayes.runtime.graphs import postorder
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record


@record
class Prior:
    """Distributions bound to their parameters, and the event that they are cut to, if any."""

    parts: tuple[Distribution, ...]
    event: Boolean | None = None

    @classmethod
    def read(cls, prior: Any, likelihood: Likelihood | None) -> Prior:
        """A user's prior: one distribution, or a dict of them. Only a dict needs no likelihood."""
        if likelihood and not is_by_symbol(prior):
            distribution = read_distribution(prior)
            prior = {_parameters_for(distribution, likelihood): distribution}
        parts = tuple(part for key, value in prior.items() for part in _parts(key, value))
        found = cls(parts)
        found._require_consistent(likelihood)
        apart = tuple(own for part in parts for own in separated(part))
        return found if len(apart) == len(parts) else cls(apart)

    def _require_consistent(self, likelihood: Likelihood | None) -> None:
        variables = frozenset(self.variables)
        observed = likelihood.symbols if likelihood else NO_SYMBOLS
        mentioned = NO_SYMBOLS.union(*(part.parameters for part in self.parts))
        require_distinct_names(observed | variables | mentioned)
        if len(variables) < len(self.variables):
            twice = next(x for x in variables if self.variables.count(x) > 1)
            raise InputError(f"{twice} has two priors. Give it one.")
        known = observed | mentioned
        for part in self.parts:
            used = not known.isdisjoint(part.variables)
            if observed and not used and not part.parameters & variables:
                bare = observed - variables
                raise InputError(
                    f"There is a prior for {_written(part.variables)}, which is not in the model: "
                    f"the likelihood has {_written(observed)}. Leave that prior out"
                    + (f", or key it by {' or '.join(sorted(map(str, bare)))}." if bare else ".")
                )
        children = [part for part in self.parts if part.parameters & variables]
        if any(not mentioned.isdisjoint(part.variables) for part in children):
            self._require_no_circle()
        for part in (part for part in self.parts if part.parameters):
            name = f"the distribution of {_written(part.variables)}"
            self.require_fit(part.terms, name, closed=likelihood is None)
        for part, doubts in self._doubts:
            if part.parameters & variables:
                _require_where_reached(doubts, self._above(part.parameters))
        if not all(map(_is_never_negative, children)):
            require_not_negative(self.terms, "prior", "Check its formula and its range.")

    def _require_no_circle(self) -> None:
        graph = {x: part.parameters for part in self.parts for x in part.variables}
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            circle = " → ".join(map(str, error.args[1]))
            raise InputError(
                f"The prior of {_written(set(error.args[1]))} depends on itself, through the "
                f"circle of parents {circle}. Give one of them a distribution that is free of the "
                "others."
            ) from None

    def require_fit(self, terms: Sequence[Term], what: str, *, closed: bool = False) -> None:
        """Refuse terms, those of `what`, that lack a row or take a label for a number."""
        require_fit(terms, what, self.labelled, self._own_terms, self._ranges, closed=closed)

    @cached_property
    def _own_terms(self) -> dict[Symbol, tuple[Term, ...]]:
        return {x: part.terms for part in self.parts for x in part.variables}

    def _ranges(self, x: Symbol) -> tuple[Term, ...]:
        part = self.parts[self._owners[x]]
        return times(part.terms, self._above(part.parameters))

    @cached_property
    def labelled(self) -> LabelsOf:
        return {x: labels for part in self.parts for x, labels in part.labelled.items()}

    @property
    def labels(self) -> dict[int, Labels]:
        """The same, by the variable's place."""
        return {i: self.labelled[x] for i, x in enumerate(self.variables) if x in self.labelled}

    @cached_property
    def variables(self) -> tuple[Symbol, ...]:
        return tuple(x for part in self.parts for x in part.variables)

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        """What the symbols with no prior must satisfy."""
        doubts = self._doubts
        if all(x in self._owners for part in self.parts for x in part.parameters):
            doubts = [(part, own) for part, own in doubts if not part.parameters]
        return tuple(r for part, own in doubts for r in over(own, self._above(part.parameters)))

    @cached_property
    def _doubts(self) -> list[tuple[Distribution, list[Requirement]]]:
        """Each part with the requirements that its parents do not settle without their own."""
        asking = (part for part in self.parts if part.requirements)
        found = (
            (part, unproved(part.requirements, _supports(self._reached(part.parameters))))
            for part in asking
        )
        return [(part, own) for part, own in found if own]

    @cached_property
    def _owners(self) -> dict[Symbol, int]:
        """The place of each variable's part."""
        return {x: i for i, part in enumerate(self.parts) for x in part.variables}

    def _reached(
        self,
        symbols: Iterable[Symbol],
        parents: Callable[[Distribution], Iterable[Symbol]] = lambda _: (),
    ) -> tuple[Distribution, ...]:
        """The parts of some symbols, of their parents and so on, in the order stated."""

        def before(place: int) -> Iterator[int]:
            held = symbols if place < 0 else parents(self.parts[place])
            return (self._owners[x] for x in held if x in self._owners)

        return tuple(self.parts[i] for i in sorted(postorder(-1, before))[1:])

    def _above(self, parents: Iterable[Symbol]) -> list[Term]:
        """Where a part's parents have weight, without the part: Uniform(0, u) rules out u < 0.

        An ancestor matters only if it moves their ranges.
        """
        above = self._reached(parents, lambda p: (x for t in p.terms for x in t.region.symbols))
        return _supports(above)

    @property
    def grids(self) -> tuple[Grid, ...]:
        return tuple(dict.fromkeys(grid for part in self.parts for grid in part.grids))

    @property
    def averaged(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(part.averaged for part in self.parts))

    @cached_property
    def improper(self) -> tuple[Distribution, ...]:
        """The parts that still have no finite total."""
        return (
            ()
            if self._mass and self._rescales_all
            else tuple(p for p in self.parts if not p.proper)
        )

    @property
    def unscaled_event(self) -> Boolean | None:
        """The event, if it leaves an improper prior improper and so gives it no scale."""
        return self.event if self._mass is None else None

    def _cut(self, parts: tuple[Distribution, ...]) -> tuple[Term, ...]:
        return within(product_of_sums(part.terms for part in parts), self.event)

    @property
    def _rescales_all(self) -> bool:
        return self._mass is not None and all(
            t.region.variables >= set(self.variables) for t in self._mass.terms
        )

    @cached_property
    def _mass(self) -> Worked | None:
        """The prior probability of the event; None where it leaves an improper prior improper."""
        if self.event is None:
            return None
        improper = {x for part in self.parts if not part.proper for x in part.variables}
        if improper & self.event.free_symbols:
            try:
                return integrate(self._cut(self.parts))
            except DivergenceError:
                if self.event.free_symbols <= improper:
                    return None
        ranges = tuple(
            c
            for p in self.parts
            if not p.proper
            for t in p.terms
            for cell in fold(t.region)
            for c in cell.facts()
        )
        proper = self._cut(tuple(part for part in self.parts if part.proper))
        mass = integrate(times(proper, [Term(ONE, Region(given=ranges))]))
        if depends := mass.value.flat.symbols & improper:
            raise InputError(
                f"The prior probability of {self.event} depends on {_written(depends)}, whose "
                f"prior is improper, so it has no value. Give {_written(depends)} a proper prior."
            )
        return mass

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        if self.event is None:
            return product_of_sums(part.terms for part in self.parts)
        if self._mass is None:
            return self._cut(self.parts)
        given = tuple(c for c in self._mass.conditions if c.symbols.isdisjoint(self.variables))
        return times(
            self._cut(self.parts), [Term(_constant(self._mass) ** -1, Region(given=given))]
        )

    @cached_property
    def marked_terms(self) -> tuple[Term, ...]:
        """The terms with each part as a `Mass`; none unless each is one formula in one count."""
        laws = [term for part in self.parts for term in part.terms]
        axes = [axis for law in laws for axis in law.region.axes.values()]
        plain = len(axes) == len(laws) == len(self.parts) and all(p.proper for p in self.parts)
        if not plain or not all(axis.discrete for axis in axes):
            return ()
        whole = product_of_sums((as_mass(law),) for law in laws)
        if self.event is None or self._mass is None:
            return whole
        return tuple(term * _constant(self._mass) ** -1 for term in within(whole, self.event))

    def restricted(self, event: Boolean) -> Prior:
        require_distinct_names(event.free_symbols | set(self.variables))
        require_in_expression(event, self.labelled)
        if event.free_symbols and event.free_symbols.isdisjoint(self.variables):
            raise InputError(
                f"The event {event} is not about this model's parameters, which are "
                f"{_written(self.variables)}. Write it in terms of those."
            )
        found = Prior(self.parts, event if self.event is None else sympy.And(self.event, event))
        mass = found._mass
        if mass is not None and not mass.value.flat.symbols and sign(_constant(mass)) == 0:
            raise InputError(
                f"The prior gives {event} probability zero, so it cannot be cut to that event. "
                "For a point hypothesis, use a model with a PointMass prior."
            )
        return found

    def has_marginal(self, x: Symbol) -> bool:
        """Whether the marginal prior of x is proper: no improper prior is on it or above it."""
        improper = set(map(id, self.improper))
        return improper.isdisjoint(map(id, self._ancestry(x)))

    def _ancestry(self, x: Symbol) -> tuple[Distribution, ...]:
        """The part of x, and those on which it depends, directly or through the event."""
        event = () if self.event is None else self.event.free_symbols
        return self._reached((x, *event), attrgetter("parameters"))

    def ancestral(self, x: Symbol) -> Prior:
        """As much of the prior as the marginal of x depends on."""
        return Prior(self._ancestry(x), self.event)

    def description(self) -> Prose:
        """θ ~ Uniform(1/2, 1), and the like."""
        words: list[str | Node] = []
        listed: Prose = ()
        for part in self.parts[: naming.MOST_NAMED_FACTORS]:
            words += (("; " if listed else ", ") if words else "", *naming.names(part.variables))
            hidden = isinstance(part, Discrete) and not part.form and len(self.parts) > 1
            listed = naming.few_values(part.univariate) if hidden else ()
            if isinstance(part, Discrete) and len(part.points.values) == 1:
                words += (" = ", quoted(part.points.values[0]))
            else:
                verb, *law = listed or naming.distributed(part.description())
                words += (" have " if verb == " has " and part.dimension > 1 else verb, *law)
        words += [f", and {len(self.parts) - naming.MOST_NAMED_FACTORS} more"] * (
            len(self.parts) > naming.MOST_NAMED_FACTORS
        )
        words += () if self.event is None else (", restricted to ", Leaf(self.event))
        return tuple(words) or ("no free parameter",)

    def stated(self) -> tuple[StatedPart, ...]:
        """Each part as a lesson takes it."""
        return tuple(map(_stated, self.parts))

    def restriction_steps(self) -> Iterator[Step]:
        if self._mass is not None:
            label, mass = Label("c"), self._mass
            reason = (
                *("The restricted prior is the whole prior divided by ", label),
                *(", the probability that the whole prior gives to ", Leaf(self.event), "."),
            )
            yield step(reason, label, show_integral([p.term for p in mass.parts], mass.value))
            yield from working(mass, label)

    def steps(self, opening: str = "Before the data, ") -> Iterator[Step]:
        own = frozenset(self.variables)
        apart = self.parts[1:] and all(own.isdisjoint(part.parameters) for part in self.parts)
        said = apart and self.event is None and all(part.form for part in self.parts)
        yield step(
            (opening, *self.description(), ", independently." if said else "."), detail="brief"
        )
        yield from self.restriction_steps()


def _is_never_negative(part: Distribution) -> bool:
    """Whether its requirements alone see to that."""
    if isinstance(part, Conditional):
        return all(not row.parameters or _is_never_negative(row) for row in part.rows.values())
    return isinstance(part, Family | Discrete)


def _supports(parts: Iterable[Distribution]) -> list[Term]:
    """Where some parts all have weight."""
    bare = (tuple(Term(ONE, replace(t.region, given=())) for t in p.terms) for p in parts)
    return list(product_of_sums(bare))


def _stated(part: Distribution) -> StatedPart:
    form = part.form if part.proper else None
    named, cut = (form.named, form.cut) if form else (None, None)
    if (
        named
        and cut
        and isinstance(part, Truncated)
        and part.whole.form
        and not part.whole.form.cut
    ):
        whole = part.whole.form.named  # with the arguments that the user gave
        named = whole if whole.family == named.family else named
    weighted = zip(part.weights, part.components, strict=True) if isinstance(part, Mixture) else ()
    components = tuple((w, _stated(c.bound(part.variables))) for w, c in weighted if w != 0)
    made = part.provenance if isinstance(part, Jeffreys | Family) else tuple
    return StatedPart(
        part.variables, part.terms, part.description(), named, cut, part.proper, components, made
    )


def _constant(mass: Worked) -> Kernel:
    """The mass, with no trace of the improper parameters that cancelled out of it."""
    posed = free_in(mass.terms)
    return mass.kernel if posed <= mass.value.flat.symbols else mass.value.flat


def is_by_symbol(prior: Any) -> bool:
    """Whether it is a dict of distributions, and not one distribution or its weights by value."""
    if not isinstance(prior, Mapping):
        return False
    keys = (x for key in prior for x in (key if isinstance(key, tuple) else (key,)))
    nested = any(isinstance(value, Distribution | Mapping) for value in prior.values())
    return not prior or nested or any(isinstance(x, sympy.Symbol) for x in keys)


def _require_where_reached(doubts: Sequence[Requirement], above: Sequence[Term]) -> None:
    """What is asked of one place of a walk is held to the values that the walk can reach."""
    axes = (a for term in above for a in term.region.axes.values() if isinstance(a, Points))
    steps = [held for a in axes if a.symbols and (held := set().union(*map(symbols_of, a.values)))]
    variables = bound_in(above)
    asked = (r.symbols & variables for r in doubts)
    if steps and all(len(held) == 1 for held in (*steps, *asked)):
        from symbayes.numerics.elimination.moving_points import with_fixed_points

        above = [term if term.region.conditions else with_fixed_points(term, 0) for term in above]
    require_on(doubts, above)


def _written(symbols: Any) -> str:
    return ", ".join(sorted(x.name for x in symbols)) or "none"


def _parameters_for(prior: Distribution, likelihood: Likelihood) -> tuple[Symbol, ...]:
    """Which of the likelihood's symbols a lone prior is for."""
    candidates = likelihood.parameters - prior.parameters
    require_distinct_names(candidates | (NO_SYMBOLS if prior.anonymous else set(prior.variables)))
    if not prior.anonymous and not candidates.isdisjoint(prior.variables):
        return prior.variables
    if prior.dimension == 1 and len(candidates) == 1:
        return tuple(candidates)
    for source in likelihood.sources:  # in the order of the sampling model's shares or means
        stated = source.named.arguments if source.named else {}
        shares = stated.get("probabilities", stated.get("mean"))
        if isinstance(shares, tuple) and len(shares) == prior.dimension == len(candidates):
            listed = tuple(getattr(share, "lone_generator", None) for share in shares)
            if set(listed) == candidates:
                return listed
    if not candidates and not likelihood.parameters:
        return unused_symbols(
            [x.name for x in prior.variables], {x.name for x in likelihood.symbols}
        )
    if not candidates:
        raise InputError(
            f"The prior of {_written(likelihood.parameters)} depends on itself. Use another symbol "
            "in it."
        )
    if len(candidates) < prior.dimension:
        raise InputError(
            f"The prior is a distribution of {prior.dimension} variables, and the likelihood has "
            f"only {_written(candidates)}. Give a dict, with a tuple of {prior.dimension} symbols "
            "as this prior's key."
        )
    first = sorted(map(str, candidates))[: prior.dimension]
    key = first[0] if prior.dimension == 1 else f"({', '.join(first)})"
    raise InputError(
        f"The likelihood has the symbols {_written(likelihood.parameters)}, so one prior does not "
        f"say which is meant. Give a dict, such as {{{key}: prior}}, with each parameter."
    )


def _parts(key: Any, given: Any) -> list[Distribution]:
    """One entry of a prior, bound to its symbols."""
    symbols = key if isinstance(key, tuple) else (key,)
    if not all(isinstance(x, sympy.Symbol) for x in symbols):
        remedy = "For values with weights, put the mapping in Discrete(...)."
        if isinstance(given, Distribution | Mapping):
            remedy = f"Write Symbol({shown(key) if isinstance(key, str) else repr('x')})."
        raise InputTypeError(
            f"The key {shown(key)} of the prior must be a SymPy symbol, or a tuple of them. "
            + remedy
        )
    if len(symbols) > 1 and is_joint_table(given):
        return [law.bound((x,), "prior") for x, law in chain_rule(symbols, given).items()]
    prior = read_distribution(given)
    if len(symbols) != prior.dimension:
        known = f" If the others are known, write Jeffreys(family, {_written(symbols)})."
        raise InputError(
            f"The prior for {_written(symbols)} is a distribution of {prior.dimension} "
            f"variables. Key it by that many symbols.{known * isinstance(prior, Jeffreys)}"
        )
    if not prior.parameters.isdisjoint(symbols):
        raise InputError(
            f"The prior of {_written(symbols)} depends on itself. Use another symbol in it."
        )
    prior = prior.bound(symbols, "prior")
    return prior.separated() if isinstance(prior, Jeffreys) else [prior]
