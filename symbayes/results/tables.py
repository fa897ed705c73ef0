"""A table of results that prints itself, and goes into a data frame."""

import math
from collections.abc import Iterator, Sequence

from symbayes.algebra.evaluation import AccuracyError, enclosure, sign
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Decimal, Label, Leaf, Node, Number, Prose, Quantity, Table
from symbayes.errors import InputTypeError, LimitError
from symbayes.exact.categories import Category, label_of
from symbayes.exact.scalars import Poly, from_sympy
from symbayes.printing import text
from symbayes.results.formatting import to_float
from symbayes.results.printable import Passage
from symbayes.runtime.progress import progress, watched

_UNNAMED = "quantity"  # a column that is printed with no heading


class Tabular(Passage):
    """Something that prints a table. It iterates over the rows, each a dict by column, which is a
    form that `pandas.DataFrame` and `polars.DataFrame` both read.

    It must have no length, or polars would not take it as rows.
    """

    def _cells(self) -> Table:
        """The whole table, with no row left out."""
        for block in self._blocks():
            if isinstance(block, Table):
                return block
        raise InputTypeError("This answer is in letters, so it has no table. Give them numbers.")

    def __iter__(self) -> Iterator[dict[str, str | float]]:
        yield from _records(self)


class Summary(Tabular):
    """A table that shows in a terminal and in Jupyter, and goes into a document or a data frame.

    >>> from symbayes import Beta
    >>> next(iter(Beta(1, 3).summary()))
    {'quantity': 'mean', 'x': 0.25}
    """

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def table(self) -> Table:
        """The cells, as words and nodes of the display tree."""
        return self._table

    def _blocks(self) -> tuple[Table]:
        return (self.table,)


@watched
def _records(tabular: Tabular) -> list[dict[str, str | float]]:
    table = tabular._cells()
    names: list[str] = []
    for name in (_plain(heading) or _UNNAMED for heading in table.header):
        while name in names:
            name += "_"
        names.append(name)
    cells = zip(*filter(None, table.rows), strict=True)
    columns = [_column(own, is_key=i < table.keys) for i, own in enumerate(cells)]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _column(cells: Sequence[Prose], *, is_key: bool) -> Sequence[str | float]:
    """Floats, with NaN for a cell that has no number; or text, for names, labels and formulas."""
    values = [*map(_value, cells)]
    numbers = [v for v in values if v is not None and not _is_label(v)]
    worded = all(value is None for value in values)
    if not is_key and (numbers or worded) and not any(v.flat.symbols for v in numbers):
        return [
            math.nan if v is None or _is_label(v) else _float(v) for v in progress(values, "rows")
        ]
    found: list[str] = []
    for words in map(_plain, cells):
        found.append(found[-1] if is_key and found and not words else words)  # printed only once
    return found


def _value(cell: Prose) -> Kernel | None:
    """What the last node stands for, and not what it shows: `both_forms` ends in a decimal."""
    match cell[-1] if cell else None:
        case Quantity(meaning=value) | Decimal(of=Kernel() as value):
            return value
        case Number(value=number):
            return as_kernel(number)
        case Leaf(expr=expr):
            return as_kernel(from_sympy(expr))
    return None


def _is_label(value: Kernel) -> bool:
    return any(isinstance(base, Poly) and label_of(base) is not None for base in value.powers)


def _float(value: Kernel) -> float:
    """The nearest float, which beyond their range is 0 or infinite, as in IEEE 754."""
    try:
        return to_float(value, underflow=True)
    except AccuracyError:  # a hard integral has fewer digits than a float
        digits = decimal(value).digits
        return float(f"{digits.mantissa}e{digits.exponent}")
    except LimitError:
        if abs(enclosure(value, 32)) > 1e308:
            return sign(value) * math.inf
        raise


def _plain(cell: Prose) -> str:
    return "".join(part if isinstance(part, str) else _typed(part) for part in cell)


def _typed(node: Node) -> str:
    """A name as it was typed: theta and H1, where a printout has θ and H₁."""
    match node:
        case Quantity(shown=shown):
            return _typed(shown)
        case Leaf(expr=expr) if expr.is_Symbol or isinstance(expr, Category):
            return str(expr)
        case Label(head=head, subscript=subscript, arguments=()):
            return head + subscript
    return text.inline(node)
