"""The table of the usual summaries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from flint import fmpq

from symbayes.errors import DivergenceError, InputError, InputTypeError, UnsolvedError
from symbayes.exact.scalars import (
    variable,
)
from symbayes.results.result import Result
from symbayes.results.tables import Summary
from symbayes.steps.compact import both_forms
from symbayes.steps.display import show
from symbayes.steps.tree import Prose, Table

if TYPE_CHECKING:
    from symbayes.distributions.distribution import Distribution


def summarised(distributions: Sequence[Distribution]) -> Summary:
    """One column of the usual summaries for each distribution of one variable."""
    queries: dict[str, Callable[[Distribution], Result]] = {
        "mean": lambda d: d.mean(),
        "standard deviation": lambda d: d.std(),
        "median": lambda d: d.median(),
        "mode": lambda d: d.mode(),
        "2.5% quantile": lambda d: d.quantile(fmpq(1, 40)),
        "97.5% quantile": lambda d: d.quantile(fmpq(39, 40)),
    }
    header: list[Prose] = [
        (distributions[0].role,),
        *((show(variable(d.line.x)),) for d in distributions),
    ]
    rows = [((name,), *(_cell(query, d) for d in distributions)) for name, query in queries.items()]
    return Summary(Table(tuple(header), tuple(rows)))


def _cell(query: Callable[[Distribution], Result], distribution: Distribution) -> Prose:
    distribution.require_proper()
    try:
        return both_forms(query(distribution).kernel)
    except DivergenceError:
        return ("does not exist",)
    except (UnsolvedError, InputTypeError):
        return ("not found",)
    except InputError:
        return ("not unique",)
