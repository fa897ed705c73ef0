"""An antiderivative with an inverse in closed form, as in a table of quantiles."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Scalar, apply, to_sympy, variable

_ERFCINV_BELOW = fmpq(1, 10**6)  # where erf⁻¹(1 − g) loses the digits that erfc⁻¹(g) keeps


class Antiderivative(NamedTuple):
    """A function G whose derivative is a constant times an integrand, and the inverse of G.

    `ends` are the limits of G at the lower and the upper end of the range. `at` gives None where
    its value is too long to be of use.
    """

    at: Callable[[Scalar], Scalar | None]
    inverse: Callable[[Scalar], Scalar]
    ends: tuple[Scalar, Scalar]

    def through(
        self, forward: Callable[[Scalar], Scalar], back: Callable[[Scalar], Scalar], side: int
    ) -> Antiderivative:
        """G(u) as a function of x, where u = forward(x) rises (side 1) or falls (side −1)."""
        start, stop = self.ends[::side]
        return Antiderivative(
            lambda x: self.at(forward(x)), lambda g: back(cancel(self.inverse(g))), (start, stop)
        )


class erfcinv(sympy.erfcinv):  # type: ignore[misc]
    """SymPy's function, with the digits that it lacks."""

    def _eval_evalf(self, prec: int) -> Expr | None:
        exact = self.xreplace({f: sympy.Rational(f) for f in self.atoms(sympy.Float)})
        try:
            middle = balls.midpoint(balls.enclosure(variable(exact), prec))
        except SymbayesError:  # it holds a symbol, or is not real
            return None
        return sympy.Float(to_sympy(middle), precision=prec)


def inverse_erf(g: Scalar) -> Scalar:
    """The inverse of erf, written with a positive argument that is clear of 1."""
    if not isinstance(g, fmpq):
        return apply(sympy.erfinv, g)
    if g < 0:
        return -inverse_erf(-g)
    return apply(sympy.erfinv, g) if 1 - g > _ERFCINV_BELOW else apply(erfcinv, 1 - g)


def inverse_erfc(g: Scalar) -> Scalar:
    if isinstance(g, fmpq):
        return inverse_erf(1 - g)
    return variable(erfcinv(to_sympy(g), evaluate=False))
