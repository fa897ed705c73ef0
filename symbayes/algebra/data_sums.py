"""A long sum of logarithms or roots of data, as one exact constant that is never written out."""

from collections.abc import Mapping
from typing import Self

import numpy
import sympy
from flint import arb

from symbayes.algebra.sweeps import BATCH, Sweep
from symbayes.exact import balls
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Expr, Scalar, Symbol, quick_hash, to_sympy, variable
from symbayes.runtime.progress import progress

_LEAST_BITS = 192  # serve most questions, so the data are gone through once


class DataSum(sympy.AtomicExpr):  # type: ignore[misc]
    """Σᵢ wᵢ f(row i), for a formula f in the symbols of some columns of numbers."""

    __slots__ = ("_known", "body", "columns", "weights")
    _known: tuple[int, arb]
    is_number = is_real = is_finite = is_commutative = True

    def __new__(cls, body: Scalar, columns: Mapping[Symbol, Column], weights: Column) -> Self:
        self: Self = super().__new__(cls)
        self.body, self.columns, self.weights, self._known = body, columns, weights, (0, arb())
        return self

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return DataSum, self._parts

    @property
    def _parts(self) -> tuple[Scalar, Mapping[Symbol, Column], Column]:
        return self.body, self.columns, self.weights

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, DataSum) and self._parts == other._parts)

    def __hash__(self) -> int:
        return hash(self._hashable_content())

    def _hashable_content(self) -> tuple[int, ...]:
        ends = (quick_hash(column[i]) for column in self.columns.values() for i in (0, -1))
        return quick_hash(self.body), len(self.weights), *ends

    def enclose(self) -> arb:
        if self._known[0] < balls.precision():
            with balls.working(bits := max(_LEAST_BITS, 2 * balls.precision())):
                starts = progress(range(0, len(self.weights), BATCH), "batches of rows")
                self._known = bits, sum((self._part(slice(i, i + BATCH)) for i in starts), arb())
        return self._known[1]

    def _part(self, rows: slice) -> arb:
        values = {x: numpy.fromiter(column[rows], object) for x, column in self.columns.items()}
        weights = numpy.fromiter(map(balls.ball, self.weights[rows]), object)
        points = Sweep(values, dict.fromkeys(values, numpy.arange(weights.size)), weights.size)
        found: arb = points.scalar(self.body) @ weights
        return found

    def _eval_evalf(self, bits: int) -> Expr:
        middle = balls.midpoint(balls.enclosure(variable(self), bits + 4))
        return sympy.Float(to_sympy(middle), precision=bits)

    def _sympystr(self, printer: object) -> str:
        return f"DataSum({self.body})"

    _sympyrepr = _sympystr

    def _latex(self, printer: object) -> str:
        return rf"\left(\sum_i {sympy.latex(to_sympy(self.body))}\right)"
