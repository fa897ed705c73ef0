"""The Gunel–Dickey test of independence in a contingency table, as two ordinary models."""

import operator
from collections.abc import Sequence
from functools import partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq

from symbayes.data.reading import read_count, read_scalar, shown
from symbayes.data.tables import read_table, without_margins
from symbayes.distributions.families.multivariate import Dirichlet, Row, likelihood_of_counts
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.reports import StandardTest
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.standard_tests import association
else:
    association = DeferredModule("symbayes.explanation.lessons.standard_tests.association")

_NAMES = "association", "independence"


@watched
def contingency_test(table: Any, *, fixed: str, concentration: Any = 1) -> StandardTest:
    """The Bayes factor of association against independence, for a table of counts.

    `fixed` says what the design fixed: the "total", or the totals of the "rows" or of the
    "columns". Under association each cell has Dirichlet concentration a. Under independence a
    margin that sums J cells has J·a − (J − 1), as in R's BayesFactor. With the total fixed,

        B₁₀ = D(cells) / (D(row totals) D(column totals)), where D(y) = B(y + α) / B(α)

    for the multivariate beta function B and the concentration α of those counts.
    """
    if not isinstance(fixed, str) or fixed not in ("total", "rows", "columns"):
        raise InputError(f'fixed is {shown(fixed)}. Use "total", "rows" or "columns".')
    rows = counts = _read_table(table)
    if fixed == "columns":
        rows = list(zip(*rows, strict=True))
    a = read_scalar(concentration, "the concentration")
    height, width = len(rows), len(rows[0])
    by_row, by_column = (cells * a - (cells - 1) for cells in (width, height))
    margins = [by_row, by_column] if fixed == "total" else [by_column]
    if any(not symbols_of(margin) and balls.sign(margin) <= 0 for margin in margins):
        raise InputError(f"The concentration {shown(a)} leaves a margin with none. Use 1 or more.")
    cells = [
        _symbols(f"p{i + 1}" if max(height, width) < 10 else f"p_{i + 1},", width)
        for i in range(height)
    ]
    r, c = _symbols("r", height), _symbols("c", width)
    across = tuple(map(variable, c))
    line, other = ("column", "row") if fixed == "columns" else ("row", "column")
    totals = [(f"{other} totals", c, by_column, [*map(add, zip(*rows, strict=True))])]
    if fixed == "total":
        totals.insert(0, ("row totals", r, by_row, [*map(add, rows)]))
        rows, cells = [tuple(chain(*rows))], [tuple(chain(*cells))]
        null = [tuple(x * y for x in map(variable, r) for y in across)]
        margin_priors = {c: by_column, r: by_row}
    else:
        null, margin_priors = [across] * height, {c: by_column}
    free = [tuple(map(variable, shares)) for shares in cells]
    models = (
        _model(rows, free, dict.fromkeys(cells, a), _NAMES[0]),
        _model(rows, null, margin_priors, _NAMES[1]),
    )
    names = ["cells"] if fixed == "total" else [f"{line} {i + 1}" for i in range(height)]
    sets = [(name, p, a, row) for name, p, row in zip(names, cells, rows, strict=True)]
    working = partial(association.association_steps, counts, fixed, sets, totals)
    return StandardTest(models, working, partial(association.wording, counts, fixed, a))


def _symbols(stem: str, count: int) -> tuple[Symbol, ...]:
    return tuple(sympy.Symbol(f"{stem}{j + 1}") for j in range(count))


def _model(
    rows: list[Row],
    shares: Sequence[Row],
    concentrations: dict[tuple[Symbol, ...], Scalar],
    name: str,
) -> Model:
    """Multinomial rows, with a symmetric Dirichlet prior on each set of shares."""
    likelihood = reduce(operator.mul, map(likelihood_of_counts, rows, shares))
    priors = (Dirichlet([a] * len(p)).bound(p, "prior") for p, a in concentrations.items())
    return Model(likelihood, Prior(tuple(priors)), name=name)


def _read_table(table: Any) -> list[Row]:
    rows = read_table(table)
    counts: list[Sequence[int]] = [
        [read_count(n, f"the count in row {i}, column {j}") for j, n in enumerate(row, 1)]
        for i, row in enumerate(rows.cells, 1)
    ]
    if len(set(map(len, counts))) == 1:
        counts = without_margins(rows._replace(cells=counts))
    if len(counts) < 2 or len(counts[0]) < 2 or len(set(map(len, counts))) > 1:
        raise InputError(
            f"The rows of the table have {[len(row) for row in counts]} counts. "
            "Give two or more rows, all with the same number of counts, two or more."
        )
    return [tuple(map(fmpq, row)) for row in counts]
