"""Factors that are printed shorter than they are: products over rows, and abbreviations."""

from flint import fmpq

from symbayes.algebra.kernel import ONE, Factor, Kernel, Values, as_kernel, exponential, product
from symbayes.algebra.rows import Frame, Statistic, entries_of
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import show_arranged
from symbayes.derivation.formulas import number, show_expression, show_scalar
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import Abbreviation, Call, Fraction, Indexed, Leaf, Negative, Node
from symbayes.exact.scalars import Scalar, Symbol, symbols_of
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


@record
class _Abbreviating(Factor):
    """A kernel in letters, each of which stands for a formula."""

    kernel: Kernel
    formulas: tuple[tuple[Symbol, Scalar], ...]

    @property
    def symbols(self) -> frozenset[Symbol]:
        own = self.kernel.symbols.difference(dict(self.formulas))
        return own.union(*(symbols_of(formula) for _, formula in self.formulas))

    def subs(self, values: Values) -> Kernel:
        return self.unfold().subs(values)

    def unfold(self) -> Kernel:
        return self.kernel.subs(dict(self.formulas))

    def node(self) -> Node:
        letters = {x: Abbreviation(Leaf(x), arranged(formula)) for x, formula in self.formulas}
        return put_in(show_arranged(self.kernel), letters)


def abbreviating(kernel: Kernel, formulas: tuple[tuple[Symbol, Scalar], ...]) -> Kernel:
    """A kernel with formulas in the places of some letters, which are still printed."""
    varying, constant = kernel.split(frozenset(dict(formulas)))
    return kernel if varying == ONE else constant * _Abbreviating(varying, formulas)


@record
class Spelt(Factor):
    """A formula in some `variables` that is only read as it is written, by the verifier. Multiplied
    out, a sum over rows inside a product over rows would be too long."""

    formula: Node
    variables: frozenset[Symbol]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.variables

    @property
    def closed(self) -> bool:
        return False

    def subs(self, values: Values) -> Kernel:
        put = {x: value for x, value in values.items() if x in self.variables}
        formula = put_in(self.formula, {x: show_scalar(value) for x, value in put.items()})
        left = self.variables.difference(put).union(*map(symbols_of, put.values()))
        return as_kernel(Spelt(formula, left))

    def node(self) -> Node:
        return self.formula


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
