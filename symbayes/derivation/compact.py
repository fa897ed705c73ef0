"""Constants kept short in tables and in the middle of a derivation, where their form distracts."""

from collections.abc import Sequence

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import GammaRatio, SolvedIntegral
from symbayes.algebra.kernel import Factor, Kernel, Total, as_kernel, exponential, power
from symbayes.algebra.terms import Term
from symbayes.derivation.display import (
    completed_squares,
    decimal,
    is_heap,
    quoted,
    show,
    show_value,
)
from symbayes.derivation.parts import figures
from symbayes.derivation.tree import Node, Number, Prose, Quantity
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Poly, Scalar, as_integer, digits_of, symbols_of, terms_of
from symbayes.runtime.records import record
from symbayes.special.beta_inequality import BetaBelow

MOST_FIGURES = 20
"""Of a closed form that is worth printing on the way to an answer."""

_GLANCE_SIZE = 10**5
_GLANCE_DIGITS = 14  # of an exact value that is read at a glance
_INLINE_DIGITS = 30  # of one that still fits inside a line
_INLINE_FACTORS = 4  # of a product that says more than its decimal
_INLINE_GAMMAS = 7  # factorials and beta functions, as in the coefficient of a 2×2 table
_READABLE = 10**4  # a fraction with longer parts says less than its decimal
_CELL_DIGITS = 6  # so that five columns fit a page


def _small(kernel: Kernel, digits: int) -> Scalar | None:
    # The root of a long sum is not small, and SymPy takes seconds to form it.
    radicands = (b for b, e in kernel.flat.powers.items() if as_integer(e) is None)
    if any(isinstance(b, Total) and _small(as_kernel(b), 1000) is None for b in radicands):
        return None
    value = short_value(kernel, 1000)
    if isinstance(value, Poly) and any(
        g.atoms(sympy.hyper) for g in value.generators if not isinstance(g, Poly)
    ):
        return None  # its figures are in its arguments
    fits = value is not None and digits_of(value) <= digits and len(terms_of(value)) <= 3
    return value if value is not None and fits and not is_heap(value) else None


def compact(kernel: Kernel) -> Node:
    """The exact value if it is small, else a few named factors, else certified digits."""
    if kernel.flat.symbols:
        return show_value(kernel)
    forms = [show_value(kernel)] if _small(kernel, _INLINE_DIGITS) is not None else []
    if forms and _at_a_glance(_small(kernel, _GLANCE_DIGITS)) and figures(forms[0]) <= MOST_FIGURES:
        return forms[0]
    written = _opened(kernel)
    plain = kernel.closed and not any(isinstance(base, Total) for base in written.powers)
    named = all(isinstance(base, GammaRatio) for base in written.powers)
    most = _INLINE_GAMMAS if named else _INLINE_FACTORS
    plain &= not any(isinstance(b, BetaBelow) and e != 1 for b, e in written.powers.items())
    if plain and len(written.powers) <= most and digits_of(written.coefficient) < 12:
        return show(written)
    if forms and (isinstance(forms[0], Number) or figures(forms[0]) <= MOST_FIGURES):
        return forms[0]
    return Quantity(decimal(kernel), kernel)


def _at_a_glance(value: Scalar | None) -> bool:
    """Whether it says as much as the factors that it comes from: 5/112, but not 3049200."""
    if value is None:
        return False
    return all(max(abs(c.p), c.q) < _GLANCE_SIZE for c in terms_of(value).values())


def column(kernels: Sequence[Kernel]) -> list[Prose]:
    """A table's cells. Whether its fractions stay fractions is chosen when it is printed."""
    values = [None if k.flat.symbols else short_value(k, 400) for k in kernels]
    exact = [
        digits_of(v) <= _INLINE_DIGITS if isinstance(v, fmpq) else label_of(v) is not None
        for v in values
    ]
    formulas = any(kernel.flat.symbols for kernel in kernels)
    return [
        (quoted(k, show_value(k)),) if short or formulas else in_decimals(k)
        for k, short in zip(kernels, exact, strict=True)
    ]


def in_decimals(kernel: Kernel) -> Prose:
    """A cell of a table whose numbers are understood to be rounded."""
    shown = show_value(kernel) if kernel.flat.symbols else decimal(kernel, _CELL_DIGITS)
    return (quoted(kernel, shown),)


def in_fractions(kernels: Sequence[Kernel]) -> bool:
    """Whether all are fractions short enough to read, and so to add by hand."""
    values = (None if kernel.flat.symbols else short_value(kernel, 400) for kernel in kernels)
    return all(isinstance(v, fmpq) and max(abs(v.p), v.q) < _READABLE for v in values)


def both_forms(kernel: Kernel) -> Prose:
    """A value on its own: 4/19 ≈ 0.210526, or only the decimal if the exact form is not short."""
    value = None if kernel.flat.symbols else _small(kernel, 10)
    if value is None or len(terms_of(value)) > 1:
        return in_decimals(kernel)
    if as_integer(value) is not None:
        return (show_value(kernel),)
    rounded = decimal(kernel, _CELL_DIGITS)
    return (show_value(kernel), " = " if rounded.digits.exact else " ≈ ", rounded)


def filled(
    rows: Sequence[Sequence[Kernel] | None],
) -> tuple[tuple[Prose, ...] | None, ...]:
    """Rows of values as cells, a `column` at a time. None stands for rows left out."""
    columns = map(column, zip(*filter(None, rows), strict=True))
    cells = zip(*columns, strict=True)
    return tuple(None if row is None else next(cells) for row in rows)


def _opened(kernel: Kernel) -> Kernel:
    """The kernel with each worked integral replaced by its value."""
    opened = Kernel(kernel.coefficient, {}, kernel.exponent)
    for base, e in kernel.powers.items():
        inner = _opened(base.value) if isinstance(base, SolvedIntegral) else as_kernel(base)
        opened *= inner**e if as_integer(e) is not None else power(base, e)
    return opened


@record
class _Compact(Factor):
    kernel: Kernel

    def unfold(self) -> Kernel:
        return self.kernel

    def node(self) -> Node:
        return compact(self.kernel)


def reduced(term: Term) -> Term:
    """The same term, with its numerical constant gathered into one compact factor."""
    kernel = term.kernel
    varying, constant = Kernel(kernel.coefficient, kernel.powers).split(kernel.symbols)
    _, peak = completed_squares(kernel.exponent)
    if peak != 0:
        constant, kernel = constant * exponential(peak), kernel / exponential(peak)
    if peak == 0 and not constant.powers and digits_of(constant.coefficient) < _INLINE_DIGITS:
        return term
    value = _small(constant, _GLANCE_DIGITS)
    gathered = value if isinstance(value, fmpq) and _at_a_glance(value) else _Compact(constant)
    return Term(varying * gathered * exponential(kernel.exponent), term.region)


def show_given(value: Scalar) -> Node:
    """A value that was given to a letter."""
    if symbols_of(value):
        return show(value)
    node = compact(as_kernel(value))
    return node if node == show(value) else Quantity(node, as_kernel(value))
