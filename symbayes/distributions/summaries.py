"""The table of the usual summaries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from flint import fmpq
from sympy import CRootOf

from symbayes.errors import DivergenceError, InputError, InputTypeError, LimitError, UnsolvedError
from symbayes.exact.scalars import Poly, variable
from symbayes.results.result import Bounds, Result
from symbayes.results.tables import Summary
from symbayes.steps.compact import both_forms, in_decimals
from symbayes.steps.display import show
from symbayes.steps.tree import Prose, Table

if TYPE_CHECKING:
    from symbayes.distributions.distribution import Distribution

_ROWS = ("mean", "standard deviation", "median", "mode", "2.5% quantile", "97.5% quantile")


def summarised(
    distributions: Sequence[Distribution], intervals: Sequence[Bounds | None] = ()
) -> Summary:
    """A column for each distribution of one variable, whose 95% `intervals` may be known."""
    known = intervals or [None] * len(distributions)
    columns = map(_column, distributions, known)
    letters: list[Prose] = [(show(variable(d.line.x)),) for d in distributions]
    rows = tuple(zip(((name,) for name in _ROWS), *columns, strict=True))
    return Summary(Table(((distributions[0].role,), *letters), rows))


def _column(d: Distribution, interval: Bounds | None) -> list[Prose]:
    d.require_proper()
    cells = [_cell(query) for query in (d.mean, d.std, d.median, d.mode)]
    if interval is not None:
        return cells + [both_forms(end.kernel) for end in interval]
    return cells + [_cell(partial(d.quantile, fmpq(k, 40))) for k in (1, 39)]


def _cell(query: Callable[[], Result]) -> Prose:
    try:
        value = query().kernel
        generators = (g for b in value.flat.powers if isinstance(b, Poly) for g in b.generators)
        wide = any(isinstance(g, CRootOf) for g in generators)  # it shows its whole polynomial
        return in_decimals(value) if wide else both_forms(value)
    except DivergenceError:
        return ("does not exist",)
    except (UnsolvedError, LimitError, InputTypeError):
        return ("not found",)
    except InputError:
        return ("not unique",)
