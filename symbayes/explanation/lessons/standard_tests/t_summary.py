"""A t-test as it was stated: its parameters, and all that it needs of the data."""

import sympy
from flint import fmpq

from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, add
from symbayes.runtime.records import record

EFFECT, MEAN, VARIANCE, G = sympy.symbols("delta mu v g")


@record
class TSummary:
    """One or two samples by their `sizes`, `means` and pooled `variance`, and the `null` value of
    the mean or of the difference. Unless they were `observed`, only their t is known."""

    sizes: tuple[int, ...]
    means: tuple[Scalar, ...]
    variance: Scalar
    null: Scalar
    observed: bool = True
    paired: bool = False

    @property
    def df(self) -> fmpq:
        return fmpq(sum(self.sizes) - len(self.sizes))

    @property
    def effective_size(self) -> fmpq:
        return 1 / sum((fmpq(1, n) for n in self.sizes), fmpq())

    @property
    def gap(self) -> Scalar:
        return self.means[0] - add(self.means[1:]) - self.null

    @property
    def t(self) -> Scalar:
        return self.gap * real_power(self.effective_size / self.variance, HALF)

    @property
    def r_squared(self) -> Scalar:
        """t²/(t² + ν), the share of the sum of squares that the effect explains."""
        explained = self.gap**2 * self.effective_size
        return explained / (explained + self.df * self.variance)
