"""Quantiles in closed form, from the antiderivative that a rule gives."""

from typing import NamedTuple

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.scalars import Scalar, variable
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.engine import ENGINE
from symbayes.integration.rule import Integrand


class Inversion(NamedTuple):
    """The `value` at which the integrand's antiderivative, from one of its `ends` to the other,
    equals `target`. A result holds it and must pickle, so it keeps no function."""

    integrand: Integrand
    ends: tuple[Scalar, Scalar]
    target: Scalar
    value: Scalar

    @property
    def formula(self) -> Scalar | None:
        """The antiderivative in x; None if it is too long to write."""
        found = _antiderivative(self.integrand)
        return None if found is None else found.at(variable(self.integrand.x))

    @property
    def kernel(self) -> Kernel:
        """The integrand, with a square in its exponent completed."""
        kernel = self.integrand.kernel
        square = completed_square(kernel.exponent, self.integrand.x)
        return kernel if square is None else kernel * exponential(-square[2])


def invert(integrand: Integrand, share: Scalar) -> Inversion | None:
    """The point with this share of the integral to its left, if it has a closed form."""
    if (found := _antiderivative(integrand)) is None:
        return None
    start, stop = found.ends
    target = cancel(start + share * (stop - start))
    return Inversion(integrand, found.ends, target, cancel(found.inverse(target)))


def _antiderivative(integrand: Integrand) -> Antiderivative | None:
    solution = next(ENGINE.solutions(integrand), None)
    return None if solution is None else solution.antiderivative
