"""The coefficients of a linear model, as a table and as figures."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.derivation.compact import in_decimals
from symbayes.derivation.tree import Leaf, Prose, Table
from symbayes.distributions.distribution import Derived, Distribution, Predictive
from symbayes.distributions.queries.summaries import quantile_name, read_mass
from symbayes.errors import DivergenceError
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Expr, Scalar
from symbayes.explanation.lessons.standard_tests.t_summary import G
from symbayes.inference.standard_tests.sentences import fixed_digits, telling_digits
from symbayes.printing.decimals import DIGITS
from symbayes.results.result import Result
from symbayes.results.tables import Summary
from symbayes.runtime.progress import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PLACES = 5  # at which a band is certified
_MOST_POINTS = 5000  # that are drawn


class _Named(Distribution):
    """A copy of a posterior that goes by the user's name for it. The user has no symbol for it,
    so an event may be written in any."""

    def __init__(self, posterior: Distribution, caption: str, axis: str) -> None:
        vars(self).update(vars(posterior))
        self._title, self._axis = caption, axis

    def subject(self) -> Prose:
        return super().subject() or (self._title,)

    def _axis_name(self) -> str:
        return self._axis

    def _in_own_letters(self, expr: Expr) -> Expr:
        lone = len(symbols := expr.free_symbols) == 1
        return expr.xreplace(dict.fromkeys(symbols, self.variables[0])) if lone else expr

    def _quantity(self, value: Any) -> tuple[Self, Expr]:
        own = self._in_own_letters(value) if isinstance(value, sympy.Expr) else value
        return super()._quantity(own)

    def description(self) -> Prose:
        if self.form or len(self.terms[0].region.axes) == 1:
            return super().description()
        words = "a mixture of Student t distributions over ", Leaf(G), ", with mean about "
        return (*words, *in_decimals(self.mean().kernel))


class Coefficient(_Named, Derived):
    """The posterior of a slope or of the intercept."""


class Prediction(_Named, Predictive):
    """The distribution of a new observation."""


def table(posteriors: Mapping[str, Distribution], mass: Any) -> Summary:
    tail = (1 - read_mass(mass)) / 2
    ends = map(quantile_name, (tail, 1 - tail))
    rows = [
        ((name,), *_row(d, mass)) for name, d in progress([*posteriors.items()], "coefficients")
    ]
    header = ("coefficient", "mean", "standard deviation", *ends)
    return Summary(Table(tuple((words,) for words in header), tuple(rows)))


def _row(d: Distribution, mass: Any) -> tuple[Prose, ...]:
    """A narrow interval far from 0 has the digits that it takes to show its width."""
    ends = [end.kernel for end in d.interval(mass)]
    digits = telling_digits(ends, DIGITS)

    def written(value: Kernel) -> Prose:
        return in_decimals(value) if digits == DIGITS else (fixed_digits(value, digits),)

    return _cell(d.mean, written), _cell(d.std, in_decimals), *map(written, ends)


def _cell(query: Callable[[], Result], written: Callable[[Kernel], Prose]) -> Prose:
    try:
        return written(query().kernel)
    except DivergenceError:
        return ("does not exist",)


def _mean_and_ends(d: Distribution) -> list[float]:
    """To the digits that a plot can show, unless the interval is narrow beside its place."""
    mean, ends = float(d.mean()), d.interval()
    lower, upper = (float(end.evalf(6)) for end in ends)
    return [mean, lower, upper] if upper - lower > abs(mean) / 100 else [mean, *map(float, ends)]


def plot_intervals(posteriors: Mapping[str, Distribution], noun: str, ax: Axes | None) -> Axes:
    import numpy as np

    from symbayes.plotting import data_plots

    rows = [_mean_and_ends(d) for d in progress([*posteriors.values()], "coefficients")]
    band = data_plots.Band(np.arange(len(rows), dtype=float), *np.array(rows).T)
    return data_plots.forest(band, [*posteriors], f"{noun}: posterior mean and 95% interval", ax)


def plot_line(
    x: Column,
    y: Column,
    at: Callable[[Scalar], Distribution],
    names: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """The band's squared distance from the line is nearly a parabola, so it is interpolated."""
    import numpy as np

    from symbayes.numerics.floating.logarithms import to_float
    from symbayes.plotting import data_plots

    low, high = (x[i] for i in x.extreme_rows or ())
    nodes = [low + (high - low) * fmpq(k, _PLACES - 1) for k in range(_PLACES)]
    middle, *ends = np.array([_mean_and_ends(at(node)) for node in progress(nodes, "points")]).T
    known = np.array([*map(to_float, nodes)])
    places = np.linspace(known[0], known[-1], 101)
    fits = (np.polynomial.Chebyshev.fit(known, (end - middle) ** 2, _PLACES - 1) for end in ends)
    below, above = (np.sqrt(fit(places)) for fit in fits)
    line, stride = np.interp(places, known, middle), -(-len(x) // _MOST_POINTS)
    xs, ys = (np.array([*map(to_float, column[::stride])]) for column in (x, y))
    band = data_plots.Band(places, line, line - below, line + above)
    return data_plots.fitted_curve(xs, ys, band, names, ax)
