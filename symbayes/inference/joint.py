"""`Joint`: the distribution of several variables, each given its parents."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from symbayes.algebra.terms import Term
from symbayes.data.reading import shown
from symbayes.derivation.tree import Prose
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.queries.moments import Question
from symbayes.errors import InputTypeError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.naming import MOST_NAMED_FACTORS, tabulated_axes
from symbayes.inference.networks import network_lesson
from symbayes.inference.priors import Prior
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.lesson import Lesson
    from symbayes.plotting.diagrams import Graph


class Joint(Derived):
    """The joint distribution of some symbols, each with a distribution that may depend on others.

    >>> from sympy import symbols
    >>> from symbayes import Conditional, Discrete
    >>> sky, road = symbols("sky road")
    >>> given_sky = Conditional(sky, {"rain": {"wet": 1}, "sun": {"wet": 1, "dry": 9}})
    >>> weather = Joint({sky: Discrete({"rain": 1, "sun": 4}), road: given_sky})
    >>> weather.probability({sky: "rain"}, given={road: "wet"}).value
    5/7
    """

    def __init__(self, parts: Any) -> None:
        if not isinstance(parts, Prior | Mapping) or not parts:
            raise InputTypeError(
                f"Joint needs a dict from each symbol to its distribution, not {shown(parts)}."
            )
        self._prior = prior = parts if isinstance(parts, Prior) else Prior.read(parts, None)
        role = "prior" if prior is parts else ""
        steps = prior.steps if role else partial(prior.steps, "Here ")
        super().__init__(prior.variables, prior.terms, steps, role, prior.requirements)
        self.proper, self.labels = not prior.improper, prior.labels
        self.grids, self.averaged = prior.grids, prior.averaged
        self._is_table = isinstance(parts, Mapping) and all(isinstance(k, tuple) for k in parts)
        self.lesson = partial(getattr, self, "_network")

    @cached_property
    def _network(self) -> Lesson | None:
        return network_lesson(self._prior)

    @property
    def stated(self) -> Prior | None:
        """Its parts, unless its variables have since been given other symbols."""
        return self._prior if self.variables == self._prior.variables else None

    @property
    def _unchecked_question(self) -> Question:
        question = super()._unchecked_question
        whole = self.stated and self._prior.event is None
        return replaced(question, stated=self._prior.stated) if whole else question

    def _marked_terms(self) -> tuple[Term, ...]:
        return self._prior.marked_terms if self.stated else ()

    def _as_stated(self) -> Distribution:
        from symbayes.inference.unnormalised import Unnormalised

        return Unnormalised(self._prior, self.role, self.requirements) if self.stated else self

    def _margin(self, symbol: Symbol) -> Distribution:
        if self.stated and symbol in self.variables:
            above = self._prior.ancestral(symbol)
            if len(above.parts) < len(self._prior.parts):
                found = distribution_of(above).marginal(symbol)
                return found if self.role else found.bound((symbol,), "")
        return super()._margin(symbol)

    def description(self) -> Prose:
        """Its parts as they were stated, if one goes by cases and no table holds the whole."""
        by_cases = any(isinstance(part, Conditional) for part in self._prior.parts)
        few = self.dimension <= MOST_NAMED_FACTORS
        if by_cases and few and self.stated and not tabulated_axes(self.variables, self.terms):
            return ("a distribution in which ", *self._prior.description())
        return super().description()

    @property
    def _is_surface(self) -> bool:
        if self.dimension != 2 or self.parameters or not self.proper or self.stated is None:
            return False
        axes = (term.region.axes[x] for term in self.terms for x in self.variables)
        return self._is_table or not any(axis.discrete for axis in axes)

    def plot(self, ax: Axes | None = None, *, event: Any = None) -> Axes:
        """The graph: an arrow from each variable to those that depend on it. The variables of an
        `event` are shaded. Two continuous variables give contours, and a two-way table gives a
        heat map."""
        if self.dimension == 1 or self.stated is None or self._is_surface:
            return super().plot(ax, event=event)
        from symbayes.plotting import diagram_plots, diagrams

        if event is not None:
            self.probability(event)  # refuses what is no event
        held = event if isinstance(event, Mapping) else getattr(event, "free_symbols", ())
        return diagram_plots.draw(diagrams.network(graph_of(self.stated, held)), ax)


def graph_of(
    prior: Prior,
    shaded: Collection[Symbol] = (),
    data: Iterable[tuple[str, Collection[Symbol]]] = (),
) -> Graph:
    """A vertex for each part. Each item of the `data` is what was seen, and what it depends on."""
    from symbayes.plotting.diagrams import Vertex

    places = {x: i for i, part in enumerate(prior.parts) for x in part.variables}

    def above(symbols: Collection[Symbol]) -> list[int]:
        return sorted({places[x] for x in symbols if x in places})

    vertices = [
        Vertex.of(part.variables, above(part.parameters), any(x in shaded for x in part.variables))
        for part in prior.parts
    ]
    vertices += (Vertex(seen, above(parents), True, "observed") for seen, parents in data)
    return dict(enumerate(vertices))


def distribution_of(prior: Prior) -> Distribution:
    """A model's prior as a distribution."""
    return prior.parts[0] if len(prior.parts) == 1 and prior.event is None else Joint(prior)
