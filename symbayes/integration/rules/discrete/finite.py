"""Point masses and finite sums."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes import limits
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, total
from symbayes.algebra.regions import Axis, Points
from symbayes.algebra.rising_factorials import count_gammas, without_gammas
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_named, show_value
from symbayes.derivation.tree import (
    Equation,
    Minor,
    Node,
    Product,
    Prose,
    Step,
    Table,
    equation,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, variable
from symbayes.integration.rule import Integrand, Named, Solver, UnivariateRule
from symbayes.integration.rules.wording import table_rows
from symbayes.numerics.series.finite import WeightedSum, finite_range
from symbayes.numerics.series.terms import height, refuse_poles
from symbayes.runtime.records import record, replaced

_FEW_SUMMANDS = 12  # past this, a sum with symbols is much longer than its closed form
_LONG_SUM = 1000
_MOST_FACTORS = 100  # of a polynomial that is quicker to sum than so many terms


def finite_points(axis: Axis) -> Points | None:
    """A finite axis as weighted points; None if it is not finite, or has too many."""
    if isinstance(axis, Points):
        return axis
    values = finite_range(axis)
    return None if values is None else Points.unweighted(map(fmpq, values))


@record
class PointValue(UnivariateRule):
    """A point mass needs no integral: it puts its one value in."""

    only_for = "sums"

    integrand: Integrand
    point: Scalar
    weight: Scalar
    height: Kernel

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        if isinstance(axis, Points) and len(axis.values) == 1:
            point, weight = axis.values[0], axis.weights[0]
        elif axis.discrete and axis.lower is not None and axis.lower == axis.upper:
            point, weight = axis.lower, fmpq(1)
        else:
            return None
        return cls(integrand, point, weight, height(integrand.kernel, integrand.x, point))

    @property
    def value(self) -> Kernel:
        return self.height * self.weight

    @property
    def named(self) -> Named:
        return Named("PointMass", {"value": self.point})

    def steps(self) -> Iterator[Step]:
        kernel, x = self.integrand.kernel, self.integrand.x
        weight = () if self.weight == 1 else (show(self.weight),)
        factors = [Kernel(fmpq(1), {base: e}) for base, e in kernel.powers.items()]
        factors += [Kernel(fmpq(1), {}, kernel.exponent)] if kernel.exponent != 0 else []
        written = put_in(show(kernel), {x: show(self.point)})
        sides = [Product((*weight, written), dotted=True) if weight else written]
        if 1 < len(factors) <= 4:
            values = [height(factor, x, self.point) for factor in factors]
            sides.append(Minor(Product((*weight, *map(show, values)), dotted=True)))
            sides.append(Product((*weight, *map(show_value, values)), dotted=True))
        reason = (
            *("All the weight is on the one value ", show(variable(x)), " = ", quoted(self.point)),
            ", so there is nothing to integrate: put that value in.",
        )
        yield step(reason, *sides, show_value(self.value))


@record
class FiniteSum(UnivariateRule):
    """Σ weight(x) f(x), over finitely many values."""

    only_for = "sums"

    integrand: Integrand
    terms: WeightedSum
    total: Kernel

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        kernel, x, axis = integrand.kernel, integrand.x, integrand.axis
        if (terms := WeightedSum.of(kernel, x, axis)) is None:
            return None
        if kernel.symbols - {x} or (isinstance(axis, Points) and axis.symbols):
            parts = map(terms.term, range(len(terms.values)))
            return (
                cls(integrand, terms, total(parts)) if len(terms.values) <= limits.PIECES else None
            )
        refuse_poles(kernel, x, terms.values)
        return cls(integrand, terms, power(terms, 1))

    @classmethod
    def match_using(cls, integrand: Integrand, engine: Solver) -> Self | None:
        """Where the gamma functions of a long sum cancel to a polynomial, that gives its value."""
        found = cls.match(integrand)
        if not found or len(found.terms.values) < _LONG_SUM or not count_gammas(integrand.kernel):
            return found
        plain = without_gammas(integrand.kernel, _MOST_FACTORS, _MOST_FACTORS)
        if plain is None or plain.symbols - {integrand.x}:
            return found
        rule = next(engine.solutions(replaced(integrand, kernel=plain), FiniteSum), None)
        return cls(integrand, found.terms, rule.value) if rule and not rule.conditions else found

    @property
    def value(self) -> Kernel:
        return self.total

    @property
    def named(self) -> Named | None:
        if self.terms.values != range(2):
            return None
        no, yes = map(self.terms.term, range(2))
        vanishing = not no.flat.coefficient or fmpq() in no.flat.powers  # as 0^b may
        odds = None if vanishing else short_value(yes / no)
        return None if odds is None else Named("Bernoulli", {"p": cancel(odds / (1 + odds))})

    def recognition(self) -> Iterator[Step]:
        if (named := self.named) is not None:
            yield step(("The only values are 0 and 1, so this is ", show_named(*named), "."))

    def steps(self) -> Iterator[Step]:
        kernel, x = self.integrand.kernel, self.integrand.x
        weighted = any(weight != 1 for weight in self.terms.weights or ())
        if not weighted and kernel in (ONE, as_kernel(variable(x))):  # a table would say nothing
            reason = "Every term is 1, so count them." if kernel == ONE else "Add the values."
            yield step(reason, self.integrand.posed(), show_value(self.value))
            return
        rows: list[tuple[tuple[Node], ...] | None] = []
        claims: list[Equation] = []
        for i in table_rows(range(len(self.terms.values))):
            if i is None:
                rows.append(None)
                continue
            point = self.terms.point(i)
            (value, weight), found = map(quoted, point), height(kernel, x, point[0])
            shown, term = (quoted(k, show_value(k)) for k in (found, found * point[1]))
            rows.append(
                ((value,), (weight,), (shown,), (term,)) if weighted else ((value,), (shown,))
            )
            claims.append(
                equation(Product((weight, put_in(show(kernel), {x: show(point[0])}))), term)
            )
        header: list[Prose] = [(show(variable(x)),), ("weight",), (quoted(kernel),), ("product",)]
        table = Table(tuple(header if weighted else header[::2]), tuple(rows))
        words = ("Work out the term for each value of ", show(variable(x)), ".")
        yield Step(words, table=table, claims=tuple(claims))
        yield step("Add the terms.", self.integrand.posed(), show_value(self.value))


class ShortSum(FiniteSum):
    """The same rule, tried before the identities: for so few terms it is as quick, and assumes
    nothing of the symbols, where Σ z^k in closed form needs z ≠ 1."""

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        values = finite_range(integrand.axis)
        return super().match(integrand) if values and len(values) <= _FEW_SUMMANDS else None
