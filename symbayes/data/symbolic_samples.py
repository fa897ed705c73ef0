"""`Sample`: observations that stay in letters."""

from dataclasses import dataclass
from typing import Any

import sympy

from symbayes.algebra.indexing import to_indexed
from symbayes.algebra.rows import Entry, Reduction, deviations, statistic
from symbayes.data.reading import read_scalar, shown
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Expr, Scalar, as_integer, symbols_of, to_sympy, variable


@dataclass(frozen=True, init=False, repr=False)
class Sample:
    """The observations y₁ … yₙ in letters, for a `likelihood`. `subs` puts data in their place.

    Its statistics are ordinary SymPy, in the form in which results hold them.

    >>> y = Sample("y", sympy.Symbol("n"))
    >>> y.total, y.maximum
    (Sum(y[i], (i, 1, n)), max(y[i], (i, 1, n)))
    """

    entry: Entry
    size: Scalar

    def __init__(self, name: str, n: Any) -> None:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputTypeError(
                f'A sample\'s name is {shown(name)}. Give a word, as in Sample("y", n). '
                "Data that are numbers need no Sample: give them as a list."
            )
        size = read_scalar(n, f"the size of the sample {name}")
        if not symbols_of(size) and (as_integer(size) or 0) < 1:
            raise InputError(
                f"The size of the sample {name} is {shown(size)}. Give a symbol, or a whole "
                "number from 1 up."
            )
        vars(self).update(entry=Entry(name), size=size)

    def __repr__(self) -> str:
        return f"Sample({self.entry.column!r}, {self.size})"

    def __getitem__(self, index: Any) -> Expr:
        """y[i], for use in a `sympy.Sum` or `sympy.Product` from 1 to n."""
        return sympy.IndexedBase(self.entry.column)[index]

    __iter__ = None  # or Python would index it without end

    def _statistic(self, reduction: Reduction) -> Expr:
        return to_indexed(to_sympy(statistic(reduction, variable(self.entry), self.size)))

    @property
    def total(self) -> Expr:
        """Σyᵢ."""
        return self._statistic("sum")

    @property
    def mean(self) -> Expr:
        """ȳ."""
        return self._statistic("mean")

    @property
    def sum_of_squares(self) -> Expr:
        """Σ(yᵢ − ȳ)²."""
        return to_indexed(to_sympy(deviations(self.entry, self.size)))

    @property
    def minimum(self) -> Expr:
        """min yᵢ."""
        return self._statistic("min")

    @property
    def maximum(self) -> Expr:
        """max yᵢ."""
        return self._statistic("max")
