"""What the queries hand back: values with their equations, and numbers for messages."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import sympy
from flint import arb, fmpq

from symbayes.algebra.checkpoints import open_factors
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.factors import Logarithm, Root
from symbayes.algebra.kernel import Kernel, as_kernel, product, total, value_power
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel
from symbayes.exact.fold import ScalarFold
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import NO_SYMBOLS, Expr, Poly, Scalar, Symbol, from_sympy, variable
from symbayes.integration.univariate import Univariate
from symbayes.numerics.roots import ROOT_BITS, CertifiedRoot, Residuals
from symbayes.runtime.records import record


@record
class ClosedForm(Root):
    """An exact value. The equations that it solves stay with it, for the floating-point check."""

    value: Scalar
    equations: Callable[[], Residuals]

    def unfold(self) -> Kernel:
        return as_kernel(self.value)

    def residuals(self) -> Residuals:
        return self.equations()


def answer(dist: Univariate, value: Scalar, equations: Callable[[], Residuals]) -> Kernel:
    """A value as a result's kernel, with its equations if they hold no symbols."""
    lone = value.lone_generator if isinstance(value, Poly) else None
    if isinstance(lone, CertifiedRoot):
        return as_kernel(lone.root)
    return as_kernel(value if dist.symbols or label_of(value) else ClosedForm(value, equations))


def as_certified(*kernels: Kernel) -> Residuals:
    """For an answer that rests on comparisons: each number compared, against its digits."""
    return tuple((kernel, _digits(enclosure(kernel, ROOT_BITS))) for kernel in kernels)


def _digits(x: arb) -> Kernel:
    mantissa, exponent = x.mid().man_exp()
    return as_kernel(2) ** int(exponent) * int(mantissa)


def spoken(value: Scalar | None, side: int = 0) -> str:
    """A number, or an infinite end, for a message."""
    if value is None:
        return "infinity" if side > 0 else "minus infinity"
    if label := label_of(value):
        return repr(label)
    if isinstance(value, fmpq) and value.height_bits() < 60:
        return str(value)
    return f"about {balls.enclosure(value, 30).str(6, radius=False)}"


@record
class Applied(Root):
    """A function of numbers that may have only certified digits, as a series or a quantile has."""

    value: Scalar
    at: tuple[tuple[Symbol, Kernel], ...]
    equations: Callable[[], Residuals]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(v.flat.symbols for _, v in self.at))

    @property
    def closed(self) -> bool:
        return all(v.closed for _, v in self.at)

    @property
    def remark(self) -> str:
        remarks = (f.remark for _, v in self.at for f in open_factors(v))
        return " ".join(dict.fromkeys(filter(None, remarks)))

    def unfold(self) -> Kernel | None:
        return as_kernel(self.exact()) if self.closed else None

    def ball(self, at: Point) -> arb:
        found: arb = balls.ball(self.value, {x: v.ball() for x, v in self.at})
        return found

    def exact(self) -> Scalar:
        return cancel(substitute(self.value, {x: v.exact for x, v in self.at}))

    def residuals(self) -> Residuals:
        return self.equations()


class InKernels(ScalarFold[Kernel]):
    """A formula as a lazy number, with such numbers for some of its symbols."""

    def __init__(self, values: Mapping[Symbol, Kernel]) -> None:
        self.values = values

    def symbol(self, x: Symbol) -> Kernel:
        return self.values[x] if x in self.values else as_kernel(variable(x))

    def function(self, g: Expr) -> Kernel:
        if isinstance(g, CertifiedRoot):
            return as_kernel(g.root)
        held = g.free_symbols & self.values.keys()
        if held and isinstance(g, sympy.log):
            log = Logarithm(self.generator(g.args[0]))
            return as_kernel(log.exact() if log.symbols else log)
        own = tuple((x, self.values[x]) for x in sorted(held, key=str))
        numbers = held == g.free_symbols and not any(v.flat.symbols for _, v in own)
        if numbers and not all(v.closed for _, v in own):
            digits = partial(as_certified, *(v for _, v in own))
            return as_kernel(Applied(from_sympy(g), own, digits))
        return as_kernel(substitute(from_sympy(g), {x: v.exact for x, v in own}))

    def add(self, terms: Sequence[Kernel]) -> Kernel:
        return total(terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Kernel]) -> Kernel:
        return product(factors) * coefficient

    def whole_power(self, base: Kernel, n: int) -> Kernel:
        return base**n

    def power(self, base: Kernel, exponent: Kernel) -> Kernel:
        return value_power(base, exponent.exact)
