"""Distributions built from an expression."""

from collections.abc import Iterator, Sequence
from typing import Any

import sympy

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
        return distribution_steps.normalising_steps(self.variables, self.terms, self._total)


class Improper(_FromExpression):
    """A prior proportional to an expression on (x, lower, upper), with no finite total.

    It gives a posterior wherever that can be normalised, and enters a Bayes factor only if both
    models put it on a parameter with the same role.
    """

    proper = False

    def description(self) -> Prose:
        return (*naming.formula(self.variables, self.terms), " (improper)")
