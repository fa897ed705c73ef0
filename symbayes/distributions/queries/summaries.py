"""The table of the usual summaries."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, Protocol

from flint import fmpq
from sympy import CRootOf

from symbayes.algebra.kernel import ZERO
from symbayes.data.categorical import Labels
from symbayes.data.reading import read_scalar, shown
from symbayes.derivation.compact import both_forms, in_decimals
from symbayes.derivation.display import show
from symbayes.derivation.tree import Prose, Table
from symbayes.distributions.queries.modes import mode
from symbayes.errors import DivergenceError, InputError, InputTypeError, LimitError, UnsolvedError
from symbayes.exact.categories import category, label_of
from symbayes.exact.scalars import HALF, Poly, variable
from symbayes.explanation.in_numbers import quantile_steps
from symbayes.integration.univariate import Univariate
from symbayes.results.result import Result
from symbayes.results.tables import Summary
from symbayes.runtime.progress import Spent, as_extra, progress, spend

_ROWS = ("mean", "standard deviation", "median", "mode")
_NOT_FOUND: Prose = ("not found",)
_LEFT_OUT: Prose = ("left out",)


class Summarisable(Protocol):
    """What a summary asks of a distribution of one variable."""

    role: str
    labels: Mapping[int, Labels]

    @property
    def univariate(self) -> Univariate: ...
    def require_proper(self) -> None: ...
    def mean(self) -> Result: ...
    def std(self) -> Result: ...
    def mode(self) -> Any: ...
    def quantile(self, q: fmpq) -> Result: ...


def read_mass(mass: Any) -> fmpq:
    """That of a summary's interval."""
    share = read_scalar(mass, "the mass")
    if not isinstance(share, fmpq) or not 0 < share < 1:
        raise InputError(
            f"The mass is {shown(mass)}. Give a number between 0 and 1, such as 0.95 for 95%."
        )
    return share


def summarised(distributions: Sequence[Summarisable], mass: fmpq) -> Summary:
    """A column for each distribution of one variable; or, if all take labels, a row for each."""
    if all(d.labels for d in distributions):
        cells = (row for d in progress(distributions, "variables") for row in _label_rows(d))
        return Summary(
            Table(((distributions[0].role,), ("label",), ("probability",)), tuple(cells))
        )
    shares = (1 - mass) / 2, (1 + mass) / 2
    names = *_ROWS, *map(quantile_name, shares)
    columns = [_column(d, shares) for d in progress(distributions, "parameters")]
    letters: list[Prose] = [(show(variable(d.univariate.x)),) for d in distributions]
    rows: list[tuple[Prose, ...]] = [*zip(((name,) for name in names), *columns, strict=True)]
    for i, d in enumerate(distributions):
        for _, label, chance in _label_rows(d) if d.labels else ():
            beside = (chance if j == i else () for j in range(len(columns)))
            rows.append((("probability of ", *label), *beside))
    return Summary(Table(((distributions[0].role,), *letters), tuple(rows)))


def quantile_name(share: fmpq) -> str:
    name = quantile_steps.label(share).head
    return name if name[0].isdigit() else f"{'lower' if share < HALF else 'upper'} quantile"


def _label_rows(d: Summarisable) -> Iterator[tuple[Prose, ...]]:
    d.require_proper()
    dist = d.univariate
    points = dist.points()
    assert points is not None
    places = {value: i for i, value in enumerate(points.values)}
    for i, label in enumerate(map(category, d.labels[0])):
        chance = dist.probability_of(points, places[label]) if label in places else ZERO
        name = () if i else (show(variable(dist.x)),)
        yield name, (show(label),), both_forms(chance)


def _column(d: Summarisable, shares: tuple[fmpq, fmpq]) -> list[Prose]:
    """What matters most goes first, in case only so much work is allowed."""
    d.require_proper()
    if d.labels:
        return [(), (), (), _cell(partial(mode, d.univariate)), (), ()]
    with as_extra(math.inf):  # a cell that runs out of time does not take the table with it
        moments = [_cell(d.mean), _cell(d.std)]
        ends = [_cell(partial(d.quantile, q)) for q in shares]
        middle = [_cell(partial(d.quantile, HALF)), _cell(d.mode)]
    return [*moments, *middle, *ends]


def _cell(query: Callable[[], Result]) -> Prose:
    try:
        spend(0)
        value = query().kernel
        if any(isinstance(b, Poly) and label_of(b) for b in value.powers):
            return (show(value),)
        generators = (g for b in value.flat.powers if isinstance(b, Poly) for g in b.generators)
        wide = any(isinstance(g, CRootOf) for g in generators)  # it shows its whole polynomial
        return in_decimals(value) if wide else both_forms(value)
    except DivergenceError:
        return ("does not exist",)
    except Spent:
        return _LEFT_OUT
    except (UnsolvedError, LimitError, InputTypeError):
        return _NOT_FOUND
    except InputError:
        return ("not unique",)
