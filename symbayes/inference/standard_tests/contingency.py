"""The Gunel–Dickey test of independence in a contingency table, as two ordinary models."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.kernel import Kernel
from symbayes.data.reading import read_count, read_scalar, shown
from symbayes.data.tables import read_table, without_margins
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.distribution import Distribution, Function
from symbayes.distributions.families.continuous import Beta, Gamma
from symbayes.distributions.families.counts import Binomial, Hypergeometric, Poisson
from symbayes.distributions.families.multivariate import Dirichlet, Row, likelihood_of_counts
from symbayes.errors import InputError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, Symbol, add, as_integer, symbols_of, to_sympy, variable
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.reports import EffectTest, StandardTest, Working
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import watched
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.standard_tests import association, margins, odds_ratio
else:
    association = DeferredModule("symbayes.explanation.lessons.standard_tests.association")
    margins = DeferredModule("symbayes.explanation.lessons.standard_tests.margins")
    odds_ratio = DeferredModule("symbayes.explanation.lessons.standard_tests.odds_ratio")

_NAMES = "association", "independence"
_EFFECT_NAME = "log odds ratio"
_DESIGNS = "none", "total", "rows", "columns", "both"
_MANY_TABLES = 2000  # whose weights are slow to add, but at a whole concentration
_RATE, _FIRST, _SECOND, _X1, _X2, _EFFECT = sympy.symbols("lambda theta1 theta2 x1 x2 phi")

_Headings: TypeAlias = tuple[Sequence[str], Sequence[str]]
"""Those of the rows, and of the columns."""


class ContingencyTest(StandardTest):
    """The result of a test of association, whose `scale` is the prior's concentration."""

    _scale_name, _least_scale = "concentration", fmpq(1)

    def __init__(self, counts: list[Row], fixed: str, a: Scalar, headings: _Headings) -> None:
        self._headings = headings
        self._counts, self._fixed, self._concentration = counts, fixed, a
        self.scale = None if symbols_of(a) else a
        self._whole_scales = fixed == "both" and _tables(counts) > _MANY_TABLES
        models, working = (
            _given_margins(counts, a) if fixed == "both" else _in_shares(counts, fixed, a)
        )
        steps = partial(_steps, counts, fixed, headings, working)
        super().__init__(models, steps, partial(association.wording, counts, fixed, a))

    def at_scale(self, scale: Any) -> Self:
        """The same test under a prior of another concentration."""
        return type(self)(self._counts, self._fixed, _read_concentration(scale), self._headings)


class _LogOddsRatio(Function):
    """Its working goes from the table to two beta posteriors, and stops."""

    _working: Callable[[Symbol], Iterator[Step]]

    def origin(self) -> Iterator[Step]:
        return self._working(self.variables[0])

    def _axis_name(self) -> str:
        return _EFFECT_NAME


class OddsRatioTest(ContingencyTest, EffectTest):
    """That of a 2 × 2 table, whose effect is the log odds ratio.

    Under association, in every design, the first cell's share of each row has an independent
    Beta(a, a) prior, and a binomial likelihood. The odds ratio depends on those two shares alone.
    """

    parameter = sympy.log(_FIRST * (1 - _SECOND) / (_SECOND * (1 - _FIRST)))
    null = fmpq()

    @cached_property
    def _rows(self) -> Model:
        rows, a = self._counts, self._concentration
        pairs = zip(_lines(rows, self._fixed), (_FIRST, _SECOND), strict=True)
        first, second = (Binomial(add(row), variable(p)).likelihood(row[0]) for row, p in pairs)
        return Model(first * second, {_FIRST: Beta(a, a), _SECOND: Beta(a, a)}, name=_NAMES[0])

    @cached_property
    def effect(self) -> Distribution:
        """The posterior of the log odds ratio under association."""
        joint, lines = self._rows.posterior(), _lines(self._counts, self._fixed)
        line = "column" if self._fixed == "columns" else "row"
        shares = dict(zip((_FIRST, _SECOND), lines, strict=True))
        working = partial(odds_ratio.steps, line, shares, self._concentration, joint.terms)
        return replaced(_LogOddsRatio(joint, self.parameter, _EFFECT), _working=working)

    @cached_property
    def effect_prior(self) -> Distribution:
        """Its prior under association, before any margin is known."""
        return self._rows.prior(self.parameter)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The prior and the posterior of the log odds ratio, with their heights at 0."""
        ax = super().plot(ax)
        ax.set_xlabel(_EFFECT_NAME)
        return ax


@watched
def contingency_test(table: Any, *, fixed: str, concentration: Any = 1) -> ContingencyTest:
    """The Bayes factor of association against independence, for a table of counts.

    `fixed` says what the design fixed: "none", the "total", the totals of the "rows" or of the
    "columns", or "both" of those, in a 2 × 2 table. Under association each cell has Dirichlet
    concentration a. Under independence a margin that sums J cells has J·a − (J − 1), as in R's
    BayesFactor. With the total fixed,

        B₁₀ = D(cells) / (D(row totals) D(column totals)), where D(y) = B(y + α) / B(α)

    for the multivariate beta function B and the concentration α of those counts. For a 2 × 2
    table, the result's `.effect` is the posterior of the log odds ratio.
    """
    if not isinstance(fixed, str) or fixed not in _DESIGNS:
        raise InputError(
            f'fixed is {shown(fixed)}. Use "total", "rows" or "columns", or else "none" or "both".'
        )
    (counts, headings), a = _read_table(table), _read_concentration(concentration)
    square = len(counts) == len(counts[0]) == 2
    if fixed == "both" and not square:
        raise InputError(
            f'The table is {len(counts)} × {len(counts[0])}, and fixed="both" takes only 2 × 2, as '
            'it sums over every table with the same margins. Merge categories, or use "rows".'
        )
    kind = OddsRatioTest if square and not symbols_of(a) else ContingencyTest
    return kind(counts, fixed, a, headings)


def _steps(
    counts: list[Row],
    fixed: str,
    headings: _Headings,
    working: Working,
    label: Label,
    value: Kernel,
) -> Iterator[Step]:
    yield association.table_step(counts, fixed, *headings)
    yield from working(label, value)


def _read_concentration(concentration: Any) -> Scalar:
    a = read_scalar(concentration, "the concentration")
    if not symbols_of(a) and balls.sign(a) <= 0:
        raise InputError(f"The concentration {shown(a)} leaves a margin with none. Use 1 or more.")
    return a


def _lines(counts: list[Row], fixed: str) -> list[Row]:
    return list(zip(*counts, strict=True)) if fixed == "columns" else counts


def _in_shares(counts: list[Row], fixed: str, a: Scalar) -> tuple[tuple[Model, Model], Working]:
    """Multinomial counts. Poisson counts are those too, given their Poisson total."""
    rows, joint = _lines(counts, fixed), fixed in ("total", "none")
    height, width = len(rows), len(rows[0])
    by_row, by_column = (cells * a - (cells - 1) for cells in (width, height))
    sums = [by_row, by_column] if joint else [by_column]
    if any(not symbols_of(margin) and balls.sign(margin) <= 0 for margin in sums):
        raise InputError(f"The concentration {shown(a)} leaves a margin with none. Use 1 or more.")
    cells = [
        _symbols(f"p{i + 1}" if max(height, width) < 10 else f"p_{i + 1},", width)
        for i in range(height)
    ]
    r, c = _symbols("r", height), _symbols("c", width)
    across = tuple(map(variable, c))
    line, other = ("column", "row") if fixed == "columns" else ("row", "column")
    totals = [(f"{other} totals", c, by_column, [*map(add, zip(*rows, strict=True))])]
    if joint:
        totals.insert(0, ("row totals", r, by_row, [*map(add, rows)]))
        rows, cells = [tuple(chain(*rows))], [tuple(chain(*cells))]
        null = [tuple(x * y for x in map(variable, r) for y in across)]
        margin_priors = {c: by_column, r: by_row}
    else:
        null, margin_priors = [across] * height, {c: by_column}
    free = [tuple(map(variable, shares)) for shares in cells]
    rates = _total_priors(counts, a) if fixed == "none" else ()
    models = (
        _model(rows, free, dict.fromkeys(cells, a), rates[:1], _NAMES[0]),
        _model(rows, null, margin_priors, rates[1:], _NAMES[1]),
    )
    names = ["cells"] if joint else [f"{line} {i + 1}" for i in range(height)]
    sets = [(name, p, a, row) for name, p, row in zip(names, cells, rows, strict=True)]
    return models, partial(association.association_steps, counts, fixed, sets, totals)


def _total_priors(counts: list[Row], a: Scalar) -> tuple[Gamma, ...]:
    """Those of the total's mean under each hypothesis. The first has the observed total as mean."""
    height, width, n = len(counts), len(counts[0]), add(map(add, counts))
    if n == 0:
        raise InputError('Every count is 0, so fixed="none" has no scale for its prior. Add data.')
    shape = height * width * a
    return tuple(Gamma(shape - k, rate=shape / n) for k in (0, (height - 1) * (width - 1)))


def _given_margins(counts: list[Row], a: Scalar) -> tuple[tuple[Model, Model], Working]:
    """Two binomial rows, conditioned on the first column's total. If they share one proportion,
    the first count is hypergeometric."""
    (y, _), (z, _) = counts
    first, second = map(add, counts)
    prior = {
        _FIRST: Beta(a, a),
        _SECOND: Beta(a, a),
        _X1: Binomial(first, variable(_FIRST)),
        _X2: Binomial(second, variable(_SECOND)),
    }
    try:
        given = Prior.read(prior, None).restricted(sympy.Eq(_X1 + _X2, to_sympy(y + z)))
    except (UnsolvedError, LimitError):
        if _tables(counts) <= limits.POINTS:
            raise
        raise LimitError(
            f"There are {_tables(counts):,} tables with these margins, too many to add one by one. "
            "Use a small whole concentration, such as 1 or 2, for which their sum has a formula."
        ) from None
    seen = sympy.Piecewise((1, sympy.Eq(_X1, to_sympy(y))), (0, True))
    null = {_X1: Hypergeometric(first + second, first, y + z)}
    models = Model(seen, given, name=_NAMES[0]), Model(seen, null, name=_NAMES[1])
    evidence = tuple(model.evidence.kernel for model in models)
    return models, partial(margins.factor_steps, counts, a, evidence)


def _tables(counts: list[Row]) -> int:
    """How many 2 × 2 tables have these margins: one more than the least of them."""
    lines = *counts, *_lines(counts, "columns")
    return min(as_integer(add(line)) or 0 for line in lines) + 1


def _symbols(stem: str, count: int) -> tuple[Symbol, ...]:
    """The very objects that their scalars hold, as SymPy is slow to compare two equal ones."""
    return tuple(variable(sympy.Symbol(f"{stem}{j + 1}")).lone_generator for j in range(count))


def _model(
    rows: list[Row],
    shares: Sequence[Row],
    concentrations: dict[tuple[Symbol, ...], Scalar],
    rates: Sequence[Gamma],
    name: str,
) -> Model:
    """Multinomial rows, with a symmetric Dirichlet prior on each set of shares. If there is a
    prior in `rates`, the total is Poisson, and that is the prior of its mean."""
    likelihood = reduce(operator.mul, map(likelihood_of_counts, rows, shares))
    priors: list[Distribution] = [
        Dirichlet([a] * len(p)).bound(p, "prior") for p, a in concentrations.items()
    ]
    for rate in rates:
        likelihood *= Poisson(variable(_RATE)).likelihood(add(rows[0]))
        priors.append(rate.bound([_RATE], "prior"))
    return Model(likelihood, Prior(tuple(priors)), name=name)


def _read_table(table: Any) -> tuple[list[Row], _Headings]:
    rows = read_table(table)
    counts: Sequence[Sequence[int]] = [
        [read_count(n, f"the count in row {i}, column {j}") for j, n in enumerate(row, 1)]
        for i, row in enumerate(rows.cells, 1)
    ]
    if len(set(map(len, counts))) == 1:
        rows = without_margins(rows._replace(cells=counts))
        counts = rows.cells
    if len(counts) < 2 or len(counts[0]) < 2 or len(set(map(len, counts))) > 1:
        raise InputError(
            f"The rows of the table have {[len(row) for row in counts]} counts. "
            "Give two or more rows, all with the same number of counts, two or more."
        )
    headings = (
        _named(rows.names, "row", len(counts)),
        _named(rows.columns, "column", len(counts[0])),
    )
    return [tuple(map(fmpq, row)) for row in counts], headings


def _named(labels: Sequence[Any] | None, line: str, count: int) -> list[str]:
    """The user's own labels, since the sign of an odds ratio depends on their order."""
    if labels is None:
        return [f"{line} {i + 1}" for i in range(count)]
    return [", ".join(map(str, x)) if isinstance(x, tuple) else str(x) for x in labels]
