"""Distributions on finitely many values."""

import operator
import re
from collections.abc import Mapping, Sequence, Set, Sized
from typing import Any

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.cuts import in_order
from symbayes.algebra.kernel import ONE, as_kernel, product
from symbayes.algebra.regions import EVERYWHERE, Points, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.data.categorical import amounts_by_label, as_categories, read_labelled, read_labels
from symbayes.data.columns import read_column
from symbayes.data.grids import Grid
from symbayes.data.labels import by_value, is_series, read_sequence, require_values
from symbayes.data.reading import as_several, place, read_scalar, shown
from symbayes.data.symbolic_samples import Sample
from symbayes.derivation.display import quoted_expression
from symbayes.derivation.tree import Label, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.categories import category
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, to_sympy
from symbayes.explanation.catalogue import Catalogued
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import watched

_FORMULA = r"\w\(|\w\s*(\*\*?|\^)\s*\w|[^\W\d]/\d|\d/[^\W\d]"  # sqrt(2), 2*x or pi/4
_FEWER = "Use a coarser grid, or a continuous prior."


def read_weights(
    weights: Any, count: int, of: str
) -> tuple[tuple[Scalar, ...], tuple[Requirement, ...]]:
    """Weights rescaled to total 1, equal if None, and what symbolic ones require."""
    if count == 0:
        raise InputError(f"There are no {of}. Give at least one.")
    if weights is None:
        return (fmpq(1, count),) * count, ()
    found = read_sequence(weights, "the weights")
    if len(found) != count:
        raise InputError(
            f"There are {count} {of} and {len(found)} weights. Give one weight for each."
        )
    for i, weight in enumerate(found):
        if sign_on(weight, EVERYWHERE) == -1:
            raise InputError(f"Weight {place(i)} is {shown(weight)}. Give weights of zero or more.")
    whole = balanced(operator.add, found, fmpq())
    if whole == 0:
        raise InputError("All the weights are zero. Give at least one above zero.")
    needs = tuple(
        Requirement(w, ">=", "A weight must not be negative") for w in found if symbols_of(w)
    )
    if symbols_of(whole):
        needs += (Requirement(whole, ">", "Some weight must be above 0"),)
    return tuple(cancel(weight / whole) for weight in found), needs


class Discrete(Distribution):
    """P(xᵢ) = wᵢ / Σ w, for values and weights (equal by default), or a mapping of the two. The
    values are all numbers or all labels.

    >>> Discrete({0.25: 1, 0.5: 3}).mean().value
    7/16
    >>> Discrete({"ill": 1, "well": 199}).pmf("ill").value
    1/200
    """

    def __init__(self, values: Any, weights: Any = None) -> None:
        if isinstance(values, Mapping) and weights is not None:
            raise InputError("A mapping already holds the weights. Leave out the second argument.")
        if isinstance(values, str):
            split = as_several(values, bool)
            example = split[1] if split else f"[{shown(values)}]"
            raise InputTypeError(
                f"The values are the one string {shown(values)}. Give a list, as {example} is."
            )
        if weights is None and not (is_series(values) and values.index.nlevels > 1):
            values, weights = amounts_by_label(values, "the values") or (values, None)
        if isinstance(values, Sized) and not isinstance(values, range):  # whose len may overflow
            limits.require(len(values) - 1, limits.POINTS, "points", _FEWER)
        if weights is None:
            require_values(values)
        unordered = isinstance(values, Set) and weights is None
        column = read_column(sorted(values, key=str) if unordered else values, "the values")
        if len(column) and isinstance(column[0], tuple) and weights is not None:
            raise InputTypeError(
                f"The value {shown(column[0])} is a tuple. For a table of several variables, give "
                "the plain mapping to their symbols, as in Joint({(a, b): table})."
            )
        if labels := read_labels(column, "the values") if isinstance(column, tuple) else None:
            self.labels = {0: tuple(dict.fromkeys(labels))}
            numbers: Sequence[Scalar] = read_labelled(labels, self.labels[0], "value")
        else:
            self.grids = (Grid.read(column, "the values"),)
            numbers = self.grids[0].values
        weights = by_value(values if isinstance(values, Sized) else numbers, weights, "the weights")
        shares, self.requirements = read_weights(weights, len(numbers), "values")
        pairs = [pair for pair in zip(numbers, shares, strict=True) if pair[1] != 0]
        if labels:
            places = {value: i for i, value in enumerate(dict.fromkeys(numbers))}
            pairs.sort(key=lambda pair: places[pair[0]])
        elif all(isinstance(value, fmpq) for value in numbers):
            pairs.sort(key=operator.itemgetter(0))
        elif not any(map(symbols_of, numbers)):
            pairs.sort(key=lambda pair: in_order(pair[0]))
        merged = pairs[:1]
        for value, share in pairs[1:]:
            merged.append(
                (value, share + merged.pop()[1]) if value == merged[-1][0] else (value, share)
            )
        self.points = Points(*zip(*merged, strict=True))
        self.parameters = self.points.symbols

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        return (Term(ONE, Region({variables[0]: self.points})),)

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of independent observations. `counts` gives each value's frequency, and
        `given` a column of values for some symbols, with one entry for each observation."""
        if given is not None and self.labels and not isinstance(data, Sample):
            data = as_categories(data, self.labels[0])
        if given is not None or isinstance(data, Sample):
            return super().likelihood(data, counts, given=given)
        sample, masses = self.read_data(data, counts), self._masses
        if sample.symbols or not masses or not all(value in masses for value, _ in sample.items):
            return super().likelihood(sample)
        kernel = product(as_kernel(masses[value]) ** count for value, count in sample.items)
        source = Source(self.parameters, sample=sample, law=self)
        return Likelihood((Term(kernel),), (source,), (), self.requirements)

    @cached_property
    def _masses(self) -> dict[Scalar, Scalar]:
        """Empty if some values are formulas, which may coincide."""
        values, weights = self.points.values, self.points.weights
        return {} if any(map(symbols_of, values)) else dict(zip(values, weights, strict=True))


class PointMass(Discrete, Catalogued):
    """P(value) = 1: a point hypothesis."""

    def __init__(self, value: Any) -> None:
        what = "PointMass's value"
        if labels := read_labels([value], what):
            if re.search(_FORMULA, labels[0]):
                raise InputError(
                    f"{what} is the string {shown(labels[0])}, which looks like a formula, and "
                    "strings are never evaluated. Give a SymPy expression, or for a label use "
                    f"Discrete([{shown(labels[0])}])."
                )
            self.labels = {0: labels}
        point = category(labels[0]) if labels else read_scalar(value, what)
        self.points = Points((point,), (fmpq(1),))
        self.typed = value if isinstance(value, sympy.Expr) and value.free_symbols else None
        self.parameters = self.points.symbols

    @property
    def named(self) -> Named:
        return Named("PointMass", {"value": self.points.values[0]})

    def description(self) -> Prose:
        typed = self.typed
        if typed is None or typed.has(sympy.Float) or from_sympy(typed) != self.points.values[0]:
            return super().description()
        return (Label("PointMass", arguments=(quoted_expression(typed),)),)


@watched
def grid(start: Any, stop: Any, step: Any) -> tuple[Expr, ...]:
    """The exact values start, start + step, …, stop, both ends included.

    >>> grid(0, 0.3, 0.1)
    (0, 1/10, 1/5, 3/10)
    """
    first, last, gap = (
        read_scalar(x, f"the grid's {name}")
        for x, name in ((start, "start"), (stop, "stop"), (step, "step"))
    )
    steps = cancel((last - first) / gap) if gap != 0 else None
    if not isinstance(steps, fmpq) or steps < 0 or steps.q != 1:
        raise InputError(
            f"Steps of {shown(gap)} do not lead from {shown(first)} to {shown(last)}. "
            "Choose a step that divides the distance between the ends."
        )
    limits.require(int(steps.p), limits.POINTS, "points", _FEWER)
    return tuple(to_sympy(first + k * gap) for k in range(int(steps.p) + 1))
