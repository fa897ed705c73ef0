"""Sums and products over rows of data, as factors and as nodes."""

from flint import fmpq

from symbayes.algebra.kernel import ONE, Factor, Kernel, Values, as_kernel, exponential, product
from symbayes.algebra.rows import Frame, Statistic, entries_of
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.arranging import arranged, show_arranged
from symbayes.derivation.formulas import number, show_expression, show_scalar
from symbayes.derivation.tree import Call, Fraction, Indexed, Negative, Node
from symbayes.exact.scalars import Symbol
from symbayes.runtime.records import record


@record
class RowProduct(Factor):
    """Πᵢ kernel, where the kernel has no sufficient statistic."""

    kernel: Kernel
    frame: Frame

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.kernel.symbols - entries_of(self.kernel.symbols)

    def subs(self, values: Values) -> Kernel:
        return row_product(self.kernel.subs(values), self.frame)

    def unfold(self) -> Kernel:
        return product(self.kernel.subs(row) ** count for row, count in self.frame.rows())

    def node(self) -> Node:
        if self.kernel == exponential(self.kernel.exponent):
            term = arranged(self.kernel.exponent)
            size = term.operand if isinstance(term, Negative) else term
            total = Indexed("sum", size, self.frame)
            return Call("exp", (total if size is term else Negative(total),))
        return Indexed("product", show_arranged(self.kernel), self.frame)


def row_product(kernel: Kernel, frame: Frame) -> Kernel:
    return ONE if kernel == ONE else as_kernel(RowProduct(kernel, frame))


def spelt_out(statistic: Statistic, frame: Frame) -> Node:
    """What a statistic is in some rows, for the verifier to work out."""
    inner = (x for x in statistic.body.free_symbols if isinstance(x, Statistic))
    body = put_in(show_expression(statistic.body), {x: spelt_out(x, frame) for x in inner})
    if statistic.reduction in ("max", "min"):
        rows = ({x: show_scalar(value) for x, value in row.items()} for row, _ in frame.rows())
        return Call(statistic.reduction.title(), tuple(put_in(body, row) for row in rows))
    if statistic.reduction == "mean":
        return Fraction(Indexed("sum", body, frame), Indexed("sum", number(fmpq(1)), frame))
    return Indexed(statistic.reduction, body, frame)
