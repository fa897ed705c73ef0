"""An integrand at many real points at once, so that the walk over its nodes is paid only once."""

from collections.abc import Sequence
from operator import add, mul

from flint import arb

from symbayes.exact.balls import whole_power
from symbayes.integration.quadrature.functions import FUNCTIONS
from symbayes.integration.quadrature.nodes import (
    LEVEL,
    Base,
    Call,
    Cdf,
    Number,
    Product,
    Rates,
    Sum,
    Terms,
    Time,
)

Column = list[arb]


class Grid:
    """Every combination of some values of each t, with the last axis varying fastest."""

    def __init__(self, axes: Sequence[Column]) -> None:
        self.axes = axes
        self.size = len(axes[0]) * (len(axes[1]) if len(axes) > 1 else 1)
        self._monomials: dict[Rates, Column] = {}

    def product(self, p: Product) -> Column:
        columns = [] if p.rates == LEVEL else [self._monomial(p.rates)]
        # Bases under one power, as in a likelihood, are multiplied before they are raised.
        groups: dict[tuple[int, int], tuple[Number, Column]] = {}
        for base, e in p.powers:
            column, key = self._base(base), (e.numerator, e.denominator)
            groups[key] = e, list(map(mul, groups[key][1], column)) if key in groups else column
        columns += (_raised(column, e) for e, column in groups.values())
        if p.exponent:
            columns.append(list(map(arb.exp, self.total(p.exponent))))
        if not columns or p.coefficient != 1:
            columns.append([arb(p.coefficient)] * self.size)
        result = columns.pop()
        for column in columns:
            result = list(map(mul, result, column))
        return result

    def total(self, terms: Terms) -> Column:
        result = self.product(terms[0]) if terms else [arb()] * self.size
        for p in terms[1:]:
            result = list(map(add, result, self.product(p)))
        return result

    def _monomial(self, rates: Rates) -> Column:
        if rates not in self._monomials:
            self._monomials[rates] = outer(
                [
                    [(t * r).exp() for t in ts]
                    for ts, r in zip(self.axes, (-arb(rate) for rate in rates), strict=False)
                ]
            )
        return self._monomials[rates]

    def _base(self, base: Base) -> Column:
        if isinstance(base, Sum):
            return self.total(base.terms)
        if isinstance(base, Call):
            return list(map(FUNCTIONS[base.name].at, self.total(base.argument)))
        if isinstance(base, Time):
            ones = [[arb(1)] * len(ts) for ts in self.axes]
            return outer([*ones[: base.axis], self.axes[base.axis], *ones[base.axis + 1 :]])
        arguments = (base.argument, base.complement) if isinstance(base, Cdf) else base.arguments
        return list(map(base.at, *map(self.total, arguments)))


def outer(columns: Sequence[Column]) -> Column:
    """The products of one entry from each of one or two columns, in the order of a `Grid`."""
    return columns[0] if len(columns) == 1 else [a * b for a in columns[0] for b in columns[1]]


def _raised(column: Column, e: Number) -> Column:
    if e == 1:
        return column
    if e == 2:
        return list(map(mul, column, column))
    if isinstance(e, int):
        return [whole_power(x, e) for x in column] if e > 0 else [x**e for x in column]
    power = arb(e)
    return [x**power for x in column]
