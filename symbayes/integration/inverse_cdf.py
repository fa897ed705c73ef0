"""Quantiles in closed form, from the antiderivative that a rule gives."""

from typing import NamedTuple

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.scalars import Scalar, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.engine import ENGINE
from symbayes.integration.rule import Integrand


class Inversion(NamedTuple):
    """The `value` at which the integrand's antiderivative equals `target`."""

    integrand: Integrand
    antiderivative: Antiderivative
    target: Scalar
    value: Scalar

    @property
    def formula(self) -> Scalar | None:
        """The antiderivative in x; None if it is too long to write."""
        return self.antiderivative.at(variable(self.integrand.x))

    @property
    def ends(self) -> tuple[Scalar, Scalar]:
        return self.antiderivative.ends

    @property
    def kernel(self) -> Kernel:
        """The integrand, with a square in its exponent completed."""
        kernel = self.integrand.kernel
        square = completed_square(kernel.exponent, self.integrand.x)
        return kernel if square is None else kernel * exponential(-square[2])


def invert(integrand: Integrand, share: Scalar) -> Inversion | None:
    """The point with this share of the integral to its left, if it has a closed form."""
    solution = next(ENGINE.solutions(integrand), None)
    if solution is None or (found := solution.antiderivative) is None:
        return None
    start, stop = found.ends
    target = cancel(start + share * (stop - start))
    return Inversion(integrand, found, target, cancel(found.inverse(target)))
