"""The cross-products of a regression, and the faults in its data that they reveal."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from symbayes.data.labels import listed
from symbayes.data.reading import capital
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Symbol, terms_of
from symbayes.explanation.lessons.standard_tests.design import INTERCEPT, Design, slope
from symbayes.explanation.lessons.standard_tests.t_summary import VARIANCE

ROUNDING = fmpq(1, 10**28)  # of a sum of squares, that is left by the last digits of floats
_SINGLE_ROUNDING = fmpq(1, 10**13)  # and of those with 32 bits


def cross_products(
    likelihood: Likelihood, count: int, size: int
) -> tuple[tuple[fmpq, ...], tuple[tuple[fmpq, ...], ...]]:
    """The means and the centred sums of products, read off exp(−Σ(y − α − Σβx)²/(2v))."""
    terms = terms_of(likelihood.terms[0].kernel.exponent)

    def summed(a: Symbol | None, b: Symbol | None) -> fmpq:
        """Σ of the columns that two coefficients multiply, where None stands for −y."""
        powers = [(x, 1 + (a == b)) for x in (a, b) if x is not None]
        c = terms.get(frozenset({*powers, (VARIANCE, -1)}), fmpq())
        return -2 * c if a == b else c if None in (a, b) else -c

    columns = [*map(slope, range(count)), None]
    means = tuple(summed(x, INTERCEPT) / size for x in columns)
    pairs = [*zip(columns, means, strict=True)]
    return means, tuple(tuple(summed(a, b) - size * m * k for b, k in pairs) for a, m in pairs)


def rounding(given: Any, column: Column) -> fmpq:
    """The share of a column's sum of squares that may be rounding. Whole numbers have none."""
    if column.denominator == 1:
        return fmpq()
    return _SINGLE_ROUNDING if str(getattr(given, "dtype", "")).lower() == "float32" else ROUNDING


def require_estimable(design: Design, whats: Sequence[str], roundings: Sequence[fmpq]) -> None:
    """Refuse a column that is constant or that those before it determine, exactly or up to the
    rounding of floats. `whats` names the predictors and then the response."""
    last = len(design.names)
    noise = [
        roundings[j] * (design.products[j][j] + design.size * mean * mean)
        for j, mean in enumerate(design.means)
    ]
    for j, what in enumerate(whats):
        squares, earlier = design.products[j][j], range(j)
        if squares <= noise[j]:
            remedy = "so there is nothing to explain. Check that it is the right column."
            remedy = remedy if j == last else "and the model has an intercept. Leave it out."
            nearly = " up to rounding," * (squares != 0)
            raise InputError(f"{capital(what)} is the same in every row,{nearly} {remedy}")
        slopes = design.least_squares(earlier, j)
        floor = noise[j] + sum((b * b * noise[i] for i, b in enumerate(slopes)), fmpq())
        left = squares - sum((b * design.products[j][i] for i, b in enumerate(slopes)), fmpq())
        if left > floor:
            continue
        used = [
            design.names[i] for i, b in enumerate(slopes) if b * b * design.products[i][i] > floor
        ]
        relation = f"{capital(what)} is a linear function of {listed(used, 20)}"
        relation += ", up to rounding" * (left != 0)
        if j == last:
            raise InputError(
                f"{relation}. The fit is perfect, so the data give no estimate of the variance. "
                "Leave out any predictor that is the response or was computed from it."
            )
        raise InputError(
            f"{relation}, so they are collinear and their slopes cannot be told apart. Leave one "
            "of them out."
        )
