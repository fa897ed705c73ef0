"""A standardised Gaussian variable on a half-line, put back in the units of its scale."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, as_kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.polynomials import coefficients
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.integration.rule import JointRule
from symbayes.integration.rules.multivariate.simplices import fresh
from symbayes.runtime.records import record

_POSITIVE, _NEGATIVE = Interval(fmpq()), Interval(None, fmpq())


@record
class Rescaling(JointRule):
    """∫₀^∞ f(x) dx = ∫₀^∞ f(su) s du, for a `scale` s > 0 that depends on another variable y.

    It is used where the exponent, such as −(a − x√y)²/y, is left with a single power of y.
    """

    term: Term
    x: Symbol
    y: Symbol
    image: Scalar
    rescaled: Term

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region, exponent = term.region, term.kernel.exponent
        if exponent == 0 or region.conditions or region.simplices:
            return None
        rays = {
            x: a for x, a in region.axes.items() if x not in keep and a in (_POSITIVE, _NEGATIVE)
        }
        for x, axis in rays.items():
            powers = coefficients(exponent, x) or {}
            if powers.keys() != {0, 1, 2}:
                continue
            for y in (y for y in rays if y != x and not _has_one_power(exponent, y)):
                scale = as_kernel(powers[1]).flat.split(frozenset({y}))[0].exact
                if sign_on(scale, region) != 1 or may_vanish(scale, region):
                    continue
                (u,) = fresh(term, "u")
                changed = term.subs({x: variable(u) * scale})
                if changed is not None and _has_one_power(changed.kernel.exponent, y):
                    rescaled = changed * scale * Term(ONE, Region({u: axis}))
                    return cls(term, x, y, variable(u) * scale, rescaled)
        return None

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (self.rescaled,)

    def steps(self) -> Iterator[Step]:
        reason = (
            *("Put ", quoted(self.image), " for ", show(variable(self.x)), ". The limits stay as "),
            *("they are, and the exponent is left with one power of ", show(variable(self.y)), "."),
        )
        yield step(reason, show_integral([self.term]), show_integral(self.remainder))


def _has_one_power(exponent: Scalar, y: Symbol) -> bool:
    powers = coefficients(exponent, y)
    return powers is not None and len(powers.keys() - {0}) <= 1
