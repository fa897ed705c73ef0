"""Tables in a model: a likelihood given as one, and the check that each has the rows it needs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import sympy

from symbayes.algebra.feasibility import witness
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.lookups import place_of
from symbayes.algebra.regions import EVERYWHERE, Points, not_zero
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term, possible
from symbayes.data.categorical import amounts_by_label, as_label, unknown_label
from symbayes.data.labels import listed
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.conditional import lookup, read_table, written_key
from symbayes.distributions.families.finite import PointMass
from symbayes.distributions.label_uses import LabelsOf, lookups_in
from symbayes.distributions.likelihood import Likelihood, Source
from symbayes.distributions.requirements import Requirement
from symbayes.errors import InputError
from symbayes.exact.categories import label_of
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, variable

HYPOTHESIS = sympy.Symbol("H")
"""The variable of a prior that has none, under a likelihood that names none."""


def is_table(likelihood: Any) -> bool:
    return amounts_by_label(likelihood, "the likelihood") is not None


def likelihood_of_table(table: Any, variables: Sequence[Symbol], labels: LabelsOf) -> Likelihood:
    """The probability of the data under each value of the prior's variables, or of the one
    variable that has those labels."""
    keys = list(table.keys()) if hasattr(table, "keys") else []
    if len(variables) > 1 and not any(isinstance(key, tuple) for key in keys):
        named = [x for x, own in labels.items() if set(own) == set(map(as_label, keys))]
        variables = named if len(named) == 1 else variables
    levels, given = read_table(variables, table, "The likelihood")
    cells, needs = [], []
    for key, value in given.items():
        what = f"the likelihood for {written_key(variables, key)}"
        cells.append(cell := read_scalar(value, what))
        if sign_on(cell, EVERYWHERE) == -1:
            raise InputError(f"{capital(what)} is {shown(value)}. Give a probability, 0 or more.")
        if symbols_of(cell):
            needs.append(Requirement(cell, ">=", f"{capital(what)} must not be negative"))
    kernel = lookup(tuple(variables), levels, map(as_kernel, cells))
    source = Source(kernel.symbols, bare=expression(kernel))
    return Likelihood((Term(kernel),), (source,), requirements=tuple(needs))


def require_rows(
    terms: Iterable[Term],
    what: str,
    owners: Mapping[Symbol, Distribution],
    ranges: Callable[[Symbol], Sequence[Term]],
    *,
    closed: bool,
) -> None:
    """Refuse a table, in the terms of `what`, whose rows are not for the values of its parents.

    `ranges` gives where a variable and its ancestors have weight. A parent that has no
    distribution stays a letter, unless the model is `closed` or the rows are for labels.
    """
    for term in terms:
        for table in lookups_in([term]):
            for x, levels in zip(table.variables, table.levels, strict=True):
                if x in term.region.axes:
                    continue
                if x in owners:
                    _require_rows_for(x, levels, capital(what), owners[x], ranges)
                elif closed or label_of(levels[0]):
                    raise InputError(
                        f"{capital(what)} depends on {x}, which has no distribution. Give it one, "
                        f"such as {{{x}: Discrete([{_listed(levels)}])}}."
                    )


def _listed(values: Iterable[Scalar]) -> str:
    return listed(label_of(value) or value for value in values)


def _require_rows_for(
    x: Symbol,
    levels: tuple[Scalar, ...],
    what: str,
    owner: Distribution,
    ranges: Callable[[Symbol], Sequence[Term]],
) -> None:
    labels = owner.labelled.get(x, ())
    if labels and not isinstance(owner, PointMass):
        for level in levels:
            if label_of(level) not in labels:
                raise unknown_label(f"{what} has a row for {x} =", label_of(level) or level, labels)
    if (value := _lacking(x, levels, owner, ranges)) is not None:
        finite = all(term.region.axes[x].discrete for term in owner.terms)
        remedy = "Add that row" if finite else f"Give {x} a prior on those values alone"
        raise InputError(
            f"{what} has no row for {written_key([x], (value,))}, which its distribution allows. "
            f"The rows are for {_listed(levels)}. {remedy}."
        )


def _lacking(
    x: Symbol,
    levels: tuple[Scalar, ...],
    owner: Distribution,
    ranges: Callable[[Symbol], Sequence[Term]],
) -> Scalar | None:
    """A value that x may take, and that is none of the levels."""
    axes, known = [term.region.axes[x] for term in owner.terms], set(levels)
    if all(isinstance(a, Points) and not any(map(symbols_of, a.values)) for a in axes):
        values = (v for axis in axes if isinstance(axis, Points) for v in axis.values)
        return next((v for v in values if v not in known and place_of(v, levels) is None), None)
    for term in possible(ranges(x)):
        axis = term.region.axes[x]
        for value in axis.values if isinstance(axis, Points) else (variable(x),):
            point = witness(term.region.where(not_zero(value - level) for level in levels))
            if point is not None:
                return substitute(value, point)
    return None
