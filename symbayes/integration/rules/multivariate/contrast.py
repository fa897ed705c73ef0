"""A linear inequality in jointly Gaussian variables becomes a range of one new variable."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Step, step
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.integration.rule import JointRule
from symbayes.integration.rules.multivariate.simplices import fresh
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_LINE = Interval()


@record
class Contrast(JointRule):
    """∫∫ f(x, y) over x − cy > k is ∫∫ f(δ + cy, y) over δ > k and the whole line of y.

    `contrast` is x plus multiples of the other variables.
    """

    term: Term
    x: Symbol
    contrast: Scalar

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        conditions = term.region.conditions
        gaussian = [
            x
            for x, axis in term.region.axes.items()
            if conditions
            and axis == _LINE
            and x not in keep
            and 2 in (coefficients(term.kernel.exponent, x) or ())
        ]
        for x in gaussian:
            forms = {_form(c.scalar, x, gaussian) for c in conditions if x in c.symbols}
            if len(forms) == 1 and (form := forms.pop()) is not None and form != variable(x):
                return cls(term, x, form)
        return None

    @cached_property
    def _delta(self) -> Poly:
        return variable(fresh(self.term, "delta")[0])

    @cached_property
    def remainder(self) -> tuple[Term, ...]:
        delta = self._delta
        changed = self.term.subs({self.x: delta + variable(self.x) - self.contrast})
        return (
            () if changed is None else (changed * Term(ONE, Region({delta.lone_generator: _LINE})),)
        )

    def steps(self) -> Iterator[Step]:
        delta = show(self._delta)
        reason = (
            *(
                "The condition concerns ",
                delta,
                " = ",
                quoted(self.contrast),
                " alone. Use ",
                delta,
            ),
            *(" in place of ", show(variable(self.x)), ": the exponent stays quadratic, and the "),
            "other variables run over the whole line.",
        )
        yield step(reason, show_integral([self.term]), show_integral(self.remainder))


def _form(s: Scalar, x: Symbol, gaussian: list[Symbol]) -> Scalar | None:
    """The part of a scalar that is linear in the Gaussian variables, scaled so that x has 1."""
    slopes: dict[Symbol, Scalar] = {}
    for y in gaussian:
        line = linear(s, y)
        if line is None or not symbols_of(line[1]).isdisjoint(gaussian):
            return None
        slopes[y] = line[1]
    if symbols_of(slopes[x]) or slopes[x] == fmpq():
        return None
    return add(variable(y) * slope / slopes[x] for y, slope in slopes.items())
