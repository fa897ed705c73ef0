"""What the queries hand back: values with their equations, and numbers for messages."""

from collections.abc import Callable

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.factors import Root
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.exact import balls
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Poly, Scalar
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
