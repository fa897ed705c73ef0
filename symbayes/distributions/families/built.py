"""Distributions built from an expression, or from other distributions."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy

from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Condition, Interval, Region, bounds
from symbayes.algebra.terms import Term, times
from symbayes.data.grids import Grid, snapped_datum
from symbayes.data.reading import read_end, read_formula, require_distinct_names, shown
from symbayes.derivation.display import quoted
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Label, Prose, Step, step
from symbayes.distributions.assumptions import require_assumptions
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import Discrete, PointMass, read_weights
from symbayes.distributions.requirements import (
    Requirement,
    finite_total,
    not_negative,
    require_not_negative,
)
from symbayes.errors import DivergenceError, InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.scalars import NO_SYMBOLS, Symbol, symbols_of
from symbayes.explanation import distribution_steps, naming
from symbayes.explanation.integral_steps import working
from symbayes.integration.engine import integrate

_MOST_LISTED = 6


class _FromExpression(Distribution):
    def __init__(self, expression: Any, limits: Any) -> None:
        name = type(self).__name__
        if (
            not isinstance(limits, tuple | list)
            or len(limits) != 3
            or not isinstance(limits[0], sympy.Symbol)
        ):
            raise InputTypeError(f"{name} needs its variable and range, as in (theta, 0, 1).")
        expr, x = read_formula(expression, "the density"), limits[0]
        lower, upper = (
            read_end(limits[1], "the lower end", -1),
            read_end(limits[2], "the upper end", 1),
        )
        gap = None if lower is None or upper is None else upper - lower
        if gap is not None and not symbols_of(gap) and balls.sign(gap) <= 0:
            raise InputError(
                f"The range of {name} runs from {lower} to {upper}. Put the lower end first."
            )
        symbols = symbols_of(lower) | symbols_of(upper) | expr.free_symbols
        require_distinct_names(symbols | {x})
        self._own, self.variables, self.parameters = x, (x,), symbols - {x}
        axis = Interval(*(None if symbols_of(end) else end for end in (lower, upper)))
        moving = bounds(x, *(end if symbols_of(end) else None for end in (lower, upper)))
        given = (Condition(gap, ">"),) if gap is not None and symbols_of(gap) else ()
        region = Region({x: axis}, moving, given=given)
        self._shape = times(terms_of_expression(expr), [Term(ONE, region)])
        require_assumptions((x,), self._shape)
        require_not_negative(self._shape, "density", "Check its formula and its range.")
        self._scale = ONE
        demand = f"The range of {name} must have its lower end below its upper end"
        self.requirements = tuple(Requirement(c.scalar, c.relation, demand) for c in given)
        self.requirements += tuple(not_negative(self._shape) if self.parameters else ())

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        names = {self._own: variables[0]}
        return tuple(term.renamed(names) * self._scale for term in self._shape)


class Density(_FromExpression):
    """The density proportional to an expression on (x, lower, upper); it is normalised for you.

    >>> from sympy import Symbol
    >>> x = Symbol("x")
    >>> Density(x**2, (x, 0, 1)).mean().value
    3/4
    """

    def __init__(self, expression: Any, limits: Any) -> None:
        super().__init__(expression, limits)
        try:
            self._total = integrate(self._shape)
        except DivergenceError as error:
            raise DivergenceError(
                f"This density cannot be normalised: {error}. Narrow its range, or use Improper."
            ) from None
        if not self._total.symbols and sign(self._total.kernel) == 0:
            raise InputError("This density is zero throughout its range. Check its formula.")
        self._scale = self._total.kernel**-1
        self.requirements += finite_total(self._total.conditions)

    def origin(self) -> Iterator[Step]:
        label, total = Label("total"), self._total
        posed = show_integral([part.term for part in total.parts], total.value)
        yield step("To make the formula a density, find its total.", label, posed)
        yield from working(total, label)
        yield distribution_steps.density_step(
            ("Divide by the total",), self.variables, self.terms, ""
        )


class Improper(_FromExpression):
    """A prior proportional to an expression on (x, lower, upper), with no finite total.

    It gives a posterior wherever that can be normalised, and enters a Bayes factor only if both
    models put it on a parameter with the same role.
    """

    proper = False

    def description(self) -> Prose:
        return (*naming.formula(self.variables, self.terms), " (improper)")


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
        if len({len(component.variables) for component in self.components}) > 1:
            raise InputError("The components of a Mixture must have equally many variables.")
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
        if len(self.components) > _MOST_LISTED:
            return (f"a mixture of {len(self.components):,} distributions",)
        parts = [component.description() for component in self.components]
        return naming.mixture(parts, [quoted(weight) for weight in self.weights])


def _on_grids(part: Distribution, grids: Sequence[Grid]) -> Distribution:
    """A component, with any value that it took from another's grid read as that grid reads it."""
    if not isinstance(part, Discrete):
        return part
    values = tuple(snapped_datum(value, grids) for value in part.points.values)
    if values == part.points.values:
        return part
    return Discrete(values, part.points.weights) if values[1:] else PointMass(values[0])


def read_distribution(prior: Any) -> Distribution:
    """One of our distributions, or a `sympy.stats` random variable as one."""
    if isinstance(prior, Distribution):
        return prior.rebased()
    if isinstance(prior, sympy.Basic) and any(hasattr(x, "pspace") for x in prior.free_symbols):
        from symbayes.distributions.families.sympy_stats import from_sympy_stats

        return from_sympy_stats(prior)
    raise InputTypeError(
        f"{shown(prior)} is not a distribution. Use a family such as Beta(2, 2), PointMass(0.5) "
        "for one value, or Density(expression, (x, lower, upper)) for a formula."
    )
