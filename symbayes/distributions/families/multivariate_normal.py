"""The normal distribution of a vector."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.quadratics import Square, Vector, dot, in_units, pivots, square
from symbayes.algebra.regions import EVERYWHERE, Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.data.columns import is_collection
from symbayes.data.labels import by_value, read_sequence
from symbayes.data.reading import place, shown
from symbayes.data.samples import read_counts
from symbayes.data.tables import keys_of, read_rows
from symbayes.derivation.claims import value_steps
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import between
from symbayes.derivation.matrices import Array
from symbayes.derivation.tree import Label
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import Normal
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, counting, premises
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import PI, Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_WHAT = "MultivariateNormal's covariance"
_ROUNDING = fmpq(1, 10**10)  # of a correlation, by which a matrix computed in floats is lopsided


class MultivariateNormal(Family):
    """Density exp(−(x − m)ᵀC⁻¹(x − m)/2) / √det(2πC), with mean m and covariance matrix C.

    As a prior it is keyed by a tuple of symbols. As a sampling model, each observation is a row.

    >>> MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]]).pdf([0, 0]).value
    sqrt(3)/(3*pi)
    """

    def __init__(self, mean: Any, covariance: Any) -> None:
        self._names = keys_of(mean) or _labels(covariance)
        self.location = read_sequence(_flat(mean), "MultivariateNormal's mean")
        if len(self.location) < 2:
            raise InputError(
                "MultivariateNormal needs a mean with 2 or more entries. For one, use Normal."
            )
        self.matrix = _symmetric(_read_square(covariance, len(self.location), self._names))
        self.letters = tuple(f"x{i + 1}" for i in range(len(self.location)))
        self._record("mean", self.location)
        self._record("covariance", tuple(s for row in self.matrix for s in row))
        self._pivots = tuple(pivots(self.matrix))
        for i, pivot in enumerate(self._pivots):
            if sign_on(pivot, EVERYWHERE) in (0, -1):
                raise InputError(f"{_WHAT} must be positive definite. {_fault(self.matrix, i)}")
        demand = f"{_WHAT} must be positive definite"
        self.requirements += tuple(
            Requirement(pivot, ">", demand) for pivot in self._pivots if symbols_of(pivot)
        )

    @cached_property
    def _precision(self) -> Square:
        k, unit = len(self.matrix), self.matrix[0][0]
        if (plain := in_units(self.matrix, unit)) is not None:
            return square([cancel(c / unit) for c in plain.inv().entries()])
        inverse = Array([dict(enumerate(row)) for row in self.matrix], k).eliminated()[0]
        return tuple(tuple(inverse.at(i, j) for j in range(k)) for i in range(k))

    def _height(self, rows: Sequence[Vector], counts: Sequence[Scalar]) -> Kernel:
        """The joint density of some rows, through their totals and cross products."""
        n, m, columns = add(counts), self.location, list(zip(*rows, strict=True))
        weighted = [[c * y for c, y in zip(counts, column, strict=True)] for column in columns]
        totals = [add(column) for column in weighted]
        distance = add(
            p * (dot(weighted[i], columns[j]) - 2 * totals[i] * m[j] + n * m[i] * m[j])
            for i, row in enumerate(self._precision if rows else ())
            for j, p in enumerate(row)
            if p != 0
        )
        volume = (power(pivot, -n / 2) for pivot in self._pivots)
        return product((power(2 * PI, -n * len(m) / 2), *volume, exponential(-distance / 2)))

    def terms_for(self, variables: Sequence[Symbol]) -> tuple[Term, ...]:
        given = tuple(r.condition for r in self.requirements)
        region = Region(dict.fromkeys(variables, Interval()), given=given)
        return (Term(self._height([tuple(map(variable, variables))], [fmpq(1)]), region),)

    def _read_row(self, values: Any, what: str) -> Vector:
        row = read_sequence(_flat(values), what)
        if len(row) != len(self.location):
            raise InputError(
                f"The mean has {len(self.location)} entries, and {what} has {len(row)}. Give a row "
                "for each observation, with one entry for each entry of the mean."
            )
        return row

    def likelihood(self, data: Any, counts: Any = None, *, given: Any = None) -> Likelihood:
        """The likelihood of one row, or of independent rows; `counts` gives their frequencies."""
        if given is not None:
            raise InputTypeError(
                "MultivariateNormal takes no given=. Multiply the likelihoods of the rows, each "
                "with its own mean."
            )
        if isinstance(data, sympy.MatrixBase):
            data = _flat(data)
        if self._names and (names := _labels(data)) and set(names) != set(self._names):
            raise InputError(
                f"The data have the columns {shown(names)}, and the entries are named "
                f"{shown(self._names)}. Select those columns, or give .to_numpy() to go by place."
            )
        listed = read_rows(data, self._names)
        counts = by_value(listed, counts, "the counts")
        frequencies = [1] * len(listed) if counts is None else read_counts(counts, len(listed))
        seen: dict[Vector, Any] = Counter()
        for i, (row, n) in enumerate(zip(listed, frequencies, strict=True)):
            seen[self._read_row(row, f"observation {place(i)}")] += n
        seen = {row: n + fmpq() for row, n in seen.items() if n != 0}
        own = (Source(self.parameters, self.named, row=row, times=n) for row, n in seen.items())
        return Likelihood(
            (Term(self._height(list(seen), list(seen.values()))),),
            (Source(self.parameters, self.named), *own),
            requirements=self.requirements + counting("A count", *seen.values()),
        )

    def pdf(self, x: Any) -> Result:
        """The density at a row."""
        labelled = keys_of(x) is not None
        row = self._read_row(read_rows(x, self._names)[0] if labelled else x, "the point")
        value = self._height([row], [fmpq(1)])
        label = Label("p", arguments=between(", ", map(quoted, row)))
        steps = partial(value_steps, "Put the values into the formula.", label, value, show(value))
        return Result(value, label, steps, premises(self.requirements))

    def _margin(self, symbol: Symbol) -> Distribution:
        i = self.variables.index(symbol)
        found = Normal(self.location[i], variance=self.matrix[i][i])
        return replaced(found, requirements=self.requirements).bound([symbol], self.role)


def _flat(values: Any) -> Any:
    """A SymPy matrix as lists, and a single row or column of any matrix as a list."""
    if isinstance(values, sympy.MatrixBase):
        return list(values) if 1 in values.shape else values.tolist()
    shape = getattr(values, "shape", ())
    return values.ravel() if len(shape) == 2 and 1 in shape and hasattr(values, "ravel") else values


def _labels(matrix: Any) -> list[Any] | None:
    """The names of a data frame's columns, if they are words."""
    names = list(getattr(matrix, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _read_square(matrix: Any, k: int, names: Sequence[Any] | None) -> Square:
    flat = isinstance(matrix, tuple) and len(matrix) == k * k
    if flat and all(isinstance(s, fmpq | Poly) for s in matrix):  # as the family records it
        return square(matrix)
    if names and hasattr(matrix, "loc") and set(names) == set(_labels(matrix) or ()):
        order = names if set(names) == set(matrix.index) else None
        matrix = (matrix.set_axis(matrix.columns) if order is None else matrix).loc[names, names]
    matrix = matrix.tolist() if isinstance(matrix, sympy.MatrixBase) else matrix
    rows = read_rows(matrix, None) if is_collection(matrix) else ()
    found = tuple(read_sequence(row, f"a row of {_WHAT}") for row in rows)
    if len(found) != k or any(len(row) != k for row in found):
        raise InputError(
            f"The mean has {k} entries, so {_WHAT} must be a matrix of {k} rows and {k} columns. "
            "For independent entries, put their variances on its diagonal, and 0 elsewhere."
        )
    return found


def _symmetric(matrix: Square) -> Square:
    rows = [list(row) for row in matrix]
    for i, j in combinations(range(len(rows)), 2):
        gap, scale = cancel(rows[i][j] - rows[j][i]), rows[i][i] * rows[j][j]
        slack = scale * _ROUNDING**2 - gap * gap
        if gap != 0 and not (isinstance(slack, fmpq) and slack > 0):
            raise InputError(
                f"{_WHAT} must be symmetric. Row {i + 1} has {shown(rows[i][j])} in column "
                f"{j + 1}, and row {j + 1} has {shown(rows[j][i])} in column {i + 1}."
            )
        rows[j][i] = rows[i][j]
    return tuple(map(tuple, rows))


def _fault(matrix: Square, i: int) -> str:
    """Why the first i + 1 rows and columns are not positive definite."""
    if sign_on(matrix[i][i], EVERYWHERE) in (0, -1):
        return f"The variance in row {i + 1} is {shown(matrix[i][i])}, and must be above 0."
    for j in range(i):
        if sign_on(matrix[i][i] * matrix[j][j] - matrix[i][j] ** 2, EVERYWHERE) in (0, -1):
            return (
                f"The covariance {shown(matrix[i][j])} of entries {j + 1} and {i + 1} must be "
                "smaller in size than the product of their standard deviations."
            )
    return (
        f"Together, the correlations of the first {i + 1} entries give a combination of them a "
        "variance of 0 or less. Check them, or leave out an entry that the others determine."
    )
