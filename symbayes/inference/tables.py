"""A likelihood given as a table: the probability of the data under each hypothesis."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.regions import EVERYWHERE
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.data.categorical import amounts_by_label, as_label
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.label_uses import LabelsOf
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement
from symbayes.distributions.sources import Source
from symbayes.distributions.table_rows import lookup, read_table, written_key
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Symbol, symbols_of, to_sympy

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
        if isinstance(value, Distribution | Mapping):
            raise InputTypeError(
                f"{capital(what)} is a whole distribution, with no data. Give the probability of "
                f"what was observed, or Conditional(Symbol({variables[0].name!r}), table)"
                ".likelihood(data)."
            )
        cells.append(cell := read_scalar(value, what))
        if sign_on(cell, EVERYWHERE) == -1:
            raise InputError(f"{capital(what)} is {shown(value)}. Give a probability, 0 or more.")
        if symbols_of(cell):
            needs.append(Requirement(cell, ">=", f"{capital(what)} must not be negative"))
    kernel = lookup(tuple(variables), levels, map(as_kernel, cells))
    rows = (sympy.Tuple(*map(to_sympy, (*k, c))) for k, c in zip(given, cells, strict=True))
    source = Source(kernel.symbols, bare=sympy.Tuple(*variables, *sorted(rows, key=str)))
    return Likelihood((Term(kernel),), (source,), requirements=tuple(needs))
