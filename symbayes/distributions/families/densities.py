"""Distributions built from an expression."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import sympy

from symbayes.algebra import formulas
from symbayes.algebra.evaluation import sign
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Condition, Interval, Region, bounds
from symbayes.algebra.terms import Term, times
from symbayes.data.reading import read_end, read_formula, require_distinct_names
from symbayes.derivation.tree import Prose, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.requirements import (
    Requirement,
    finite_total,
    not_negative,
    require_assumptions,
    require_not_negative,
)
from symbayes.errors import DivergenceError, InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.scalars import Symbol, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.in_numbers import distribution_steps
from symbayes.integration.engine import integrate


class _FromExpression(Distribution):
    def __init__(self, expression: Any, *limits: Any) -> None:
        name = type(self).__name__
        expr = read_formula(expression, "the density")
        ranges = [_read_range(each, name) for each in limits or [None]]
        self._own = self.variables = tuple(x for x, _ in ranges)
        if len(set(self._own)) < len(ranges):
            twice = next(x for x in self._own if self._own.count(x) > 1)
            raise InputError(f"{name} has two ranges for {twice}. Give one for each variable.")
        self._limits, self.anonymous = limits, len(ranges) == 1
        region = reduce(operator.and_, (own for _, own in ranges))
        require_distinct_names(symbols := region.symbols.union(self._own, expr.free_symbols))
        self.parameters = symbols.difference(self._own)
        given = tuple(c for c in region.given if c.symbols.isdisjoint(self._own))
        self._shape = times(terms_of_expression(expr), [Term(ONE, replace(region, given=given))])
        require_assumptions(self._own, self._shape)
        require_not_negative(self._shape, "density", "Check its formula and its range.")
        self._scale = ONE
        demand = f"The range of {name} must have its lower end below its upper end"
        self.requirements = tuple(Requirement(c.scalar, c.relation, demand) for c in given)
        self.requirements += tuple(not_negative(self._shape) if self.parameters else ())

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        """Its own symbols keep their meaning in any order. Others replace them by place."""
        own = set(variables) == set(self._own)
        names = {} if own else dict(zip(self._own, variables, strict=True))
        return tuple(term.renamed(names) * self._scale for term in self._shape)

    def separated(self) -> list[Distribution]:
        """One distribution for each variable, if its formula is a product over them."""
        if self.dimension == 1 or len(self._shape) != 1 or self._shape[0].region.conditions:
            return [self]
        own, kernel = frozenset(self._own), self._shape[0].kernel
        factors = [kernel.split(frozenset({x}))[0] for x in self._own]
        if self.parameters or any(len(factor.symbols & own) > 1 for factor in factors):
            return [self]
        factors[0] *= kernel.split(own)[1]
        names = self._own if own == set(self.variables) else self.variables
        triples = zip(names, map(formulas.expression, factors), self._limits, strict=True)
        try:
            return [type(self)(f, limits).bound([x], self.role) for x, f, limits in triples]
        except InputError:  # two factors are negative, as in xy below 0
            return [self]


def _read_range(limits: Any, name: str) -> tuple[Symbol, Region]:
    listed = isinstance(limits, tuple | list | sympy.Tuple) and len(limits) == 3
    if not listed or not isinstance(x := limits[0], sympy.Symbol):
        raise InputTypeError(
            f"{name} needs its variable and range, as in (theta, 0, 1). For several variables, "
            f"give one after another: {name}(formula, (a, 0, 1), (b, 0, oo))."
        )
    lower, upper = read_end(limits[1], "the lower end", -1), read_end(limits[2], "the upper end", 1)
    gap = None if lower is None or upper is None else upper - lower
    if gap is not None and not symbols_of(gap) and balls.sign(gap) <= 0:
        raise InputError(
            f"The range of {name} runs from {lower} to {upper}. Put the lower end first."
        )
    if x in symbols_of(lower) | symbols_of(upper):
        raise InputError(f"An end of the range of {x} holds {x} itself. Use another symbol in it.")
    axis = Interval(*(None if symbols_of(end) else end for end in (lower, upper)))
    moving = bounds(x, *(end if symbols_of(end) else None for end in (lower, upper)))
    given = (Condition(gap, ">"),) if gap is not None and symbols_of(gap) else ()
    return x, Region({x: axis}, moving, given=given)


def separated(prior: Distribution) -> list[Distribution]:
    """The independent parts of a prior that is one formula, so that each has its own lesson."""
    return prior.separated() if isinstance(prior, _FromExpression) else [prior]


class Density(_FromExpression):
    """The density proportional to an expression on (x, lower, upper); it is normalised for you.
    A joint density has a range for each variable, whose ends may hold the others.

    >>> from sympy import Symbol
    >>> x = Symbol("x")
    >>> Density(x**2, (x, 0, 1)).mean().value
    3/4
    """

    def __init__(self, expression: Any, *limits: Any) -> None:
        super().__init__(expression, *limits)
        try:
            self._total = integrate(self._shape)
        except DivergenceError as error:
            raise DivergenceError(
                f"This density cannot be normalised: {error}. Narrow its range, or use Improper."
            ) from None
        if not self._total.symbols and sign(self._total.kernel) == 0:
            raise InputError("This density is zero throughout its range. Check its formula.")
        # A total from which the parameters cancel is a plain number, not an integral in them.
        cancelled = self.parameters and not self._total.value.flat.symbols
        self._scale = (self._total.value if cancelled else self._total.kernel) ** -1
        self.requirements += finite_total(self._total.conditions)

    def origin(self) -> Iterator[Step]:
        return distribution_steps.normalising_steps(self.variables, self.terms, self._total)

    def _unscaled_origin(self) -> Iterator[Step]:
        if self.dimension == 1 or len(self._shape) > 1:
            return self.origin()
        return iter([distribution_steps.kernel_step(self.variables, self.terms[0])])


class Improper(_FromExpression):
    """A prior proportional to an expression on (x, lower, upper), with no finite total.
    A joint prior has a range for each variable.

    It gives a posterior wherever that can be normalised, and enters a Bayes factor only if both
    models put it on a parameter with the same role.
    """

    proper = False

    def description(self) -> Prose:
        return (*naming.formula(self.variables, self.terms), " (improper)")
