"""Quantiles in closed form, from the antiderivative that a rule gives."""

from typing import NamedTuple

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.scalars import Scalar, variable
from symbayes.integration.engine import ENGINE
from symbayes.integration.rule import Integrand


class Inversion(NamedTuple):
    """The `value` at which `formula`, an antiderivative in x, equals `target`.

    The formula runs between `ends`, and is None if it is too long to write. `kernel` is the
    integrand, with a square in its exponent completed.
    """

    value: Scalar
    formula: Scalar | None
    ends: tuple[Scalar, Scalar]
    target: Scalar
    kernel: Kernel


def invert(integrand: Integrand, share: Scalar) -> Inversion | None:
    """The point with this share of the integral to its left, if it has a closed form."""
    solution = next(ENGINE.solutions(integrand), None)
    if solution is None or (found := solution.antiderivative) is None:
        return None
    (start, stop), kernel = found.ends, integrand.kernel
    target = cancel(start + share * (stop - start))
    if (square := completed_square(kernel.exponent, integrand.x)) is not None:
        kernel *= exponential(-square[2])
    formula = found.at(variable(integrand.x))
    return Inversion(cancel(found.inverse(target)), formula, found.ends, target, kernel)
