"""Mixtures, and the reading of what a user gives as a distribution."""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any

import sympy

from symbayes.algebra.terms import Term
from symbayes.data.categorical import Labels, amounts_by_label
from symbayes.data.grids import Grid, snapped_datum
from symbayes.data.labels import listed
from symbayes.data.reading import shown
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Prose
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import Discrete, PointMass, read_weights
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import NO_SYMBOLS, Symbol, symbols_of
from symbayes.explanation import naming

_MOST_COMPONENTS = 6  # that a description names


class Mixture(Distribution):
    """Σ weight × component. With a `PointMass` among the components it is a spike and slab."""

    def __init__(self, components: Any, weights: Any = None) -> None:
        if not isinstance(components, tuple | list):
            raise InputTypeError("Mixture needs a list of distributions, and a list of weights.")
        parts = tuple(map(read_distribution, components))
        grids = [grid for part in parts for grid in part.grids]
        self.components = tuple(_on_grids(part, grids) for part in parts)
        self.generation = 1 + max((c.generation for c in self.components), default=0)
        self.weights, self.requirements = read_weights(weights, len(self.components), "components")
        if not all(component.proper for component in self.components):
            raise InputError(
                "A Mixture takes no improper part, whose weight would mean nothing. "
                "Use a wide proper prior in its place."
            )
        self.labels = labels_of_all(self.components, "components of a Mixture")
        self.letters = self.components[0].letters
        self.grids = tuple(grid for c in self.components for grid in c.grids)
        self.averaged = NO_SYMBOLS.union(*(c.averaged for c in self.components))
        self.parameters = NO_SYMBOLS.union(
            *map(symbols_of, self.weights), *(c.parameters for c in self.components)
        )
        self.requirements += tuple(r for c in self.components for r in c.requirements)

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        return tuple(
            term * weight
            for component, weight in zip(self.components, self.weights, strict=True)
            if weight != 0
            for term in component.terms_for(variables)
        )

    def description(self) -> Prose:
        if len(self.components) > _MOST_COMPONENTS:
            return (f"a mixture of {len(self.components):,} distributions",)
        parts = [component.description() for component in self.components]
        return naming.mixture(parts, [quoted(weight) for weight in self.weights])


def labels_of_all(parts: Collection[Distribution], what: str) -> dict[int, Labels]:
    """The labels of some alternatives together. They must be distributions of one kind."""
    if len({part.dimension for part in parts}) > 1:
        raise InputError(f"The {what} must have equally many variables.")
    found: dict[int, Labels] = {}
    for i in {i for part in parts for i in part.labels}:
        found[i] = tuple({label: None for part in parts for label in part.labels.get(i, ())})
        if not all(i in part.labels for part in parts):
            raise InputError(
                f"Some {what} give the labels {listed(found[i])}, and others give numbers. Make "
                "them all give numbers, or all labels."
            )
    return found


def _on_grids(part: Distribution, grids: Sequence[Grid]) -> Distribution:
    """A component, with any value that it took from another's grid read as that grid reads it."""
    if not isinstance(part, Discrete):
        return part
    values = tuple(snapped_datum(value, grids) for value in part.points.values)
    if values == part.points.values:
        return part
    return Discrete(values, part.points.weights) if values[1:] else PointMass(values[0])


def is_from_scipy(prior: Any) -> bool:
    return type(prior).__module__.startswith("scipy.stats.")


def read_distribution(prior: Any) -> Distribution:
    """One of our distributions; or a mapping of weights, or SymPy's or SciPy's, as one."""
    if isinstance(prior, Distribution):
        return prior.rebased()
    if isinstance(prior, sympy.Basic) and any(hasattr(x, "pspace") for x in prior.free_symbols):
        from symbayes.distributions.families.sympy_stats import from_sympy_stats

        return from_sympy_stats(prior)
    if is_from_scipy(prior):
        from symbayes.distributions.families.scipy_stats import from_scipy

        return from_scipy(prior)
    if weights := amounts_by_label(prior, "the weights"):
        return Discrete(*weights)
    text = shown(prior)
    remedy = (
        "Use a family such as Beta(2, 2), PointMass(0.5) for one value, or "
        "Density(expression, (x, lower, upper)) for a formula."
    )
    if isinstance(prior, list | tuple | range | set):
        remedy = f"For equally probable values, write Discrete({text}), and for weights a mapping."
    elif isinstance(prior, str | int):
        remedy = f"For a value that is certain, write PointMass({text})."
    elif isinstance(prior, Real) and 0 < float(prior) < 1:
        remedy = f"Write PointMass({text}) for that value, or Bernoulli({text}) for that chance."
    raise InputTypeError(f"{text} is not a distribution. {remedy}")
