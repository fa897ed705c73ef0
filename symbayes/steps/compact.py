"""Constants kept short in the middle of a derivation, where their form would only distract."""

from dataclasses import dataclass

from flint import fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import Integral
from symbayes.algebra.kernel import Factor, Kernel, Total, as_kernel, exponential, power
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, as_integer, digits_of, terms_of
from symbayes.steps.display import decimal, show, show_value
from symbayes.steps.tree import Node, Quantity

_FEW_DIGITS = 14
_MOST_DIGITS = 30
_MOST_FACTORS = 3


def _small(kernel: Kernel, digits: int) -> Scalar | None:
    value = short_value(kernel, 1000)
    fits = value is not None and digits_of(value) <= digits and len(terms_of(value)) <= 3
    return value if fits else None


def compact(kernel: Kernel) -> Node:
    """The exact value if it is small, else a few named factors, else certified digits."""
    if kernel.flat.symbols or _small(kernel, _FEW_DIGITS) is not None:
        return show_value(kernel)
    written = _opened(kernel)
    plain = kernel.closed and not any(isinstance(base, Total) for base in written.powers)
    if plain and len(written.powers) <= _MOST_FACTORS and digits_of(written.coefficient) < 12:
        return show(written)
    fits = _small(kernel, _MOST_DIGITS) is not None
    return show_value(kernel) if fits else Quantity(decimal(kernel), kernel)


def _opened(kernel: Kernel) -> Kernel:
    """The kernel with each worked integral replaced by its value."""
    opened = Kernel(kernel.coefficient, {}, kernel.exponent)
    for base, e in kernel.powers.items():
        inner = _opened(base.value) if isinstance(base, Integral) else as_kernel(base)
        opened *= inner**e if as_integer(e) is not None else power(base, e)
    return opened


@dataclass(frozen=True, eq=False)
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
    if not constant.powers and digits_of(constant.coefficient) < _MOST_DIGITS:
        return term
    value = _small(constant, _FEW_DIGITS)
    gathered = value if isinstance(value, fmpq) else _Compact(constant)
    return Term(varying * gathered * exponential(kernel.exponent), term.region)
