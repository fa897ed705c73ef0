"""The lesson of a correlation test: the data enter only through r, whose density is known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, as_kernel, power
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.claims import evaluation, inside
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import less, number, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.scalars import HALF, Scalar, Symbol, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.standard_tests.correlation_summary import RHO, Pairs
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.structure import Structure
from symbayes.explanation.tabulating import figure
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_WHOLE = Interval(fmpq(-1), fmpq(1))
_SIDES = {Interval(fmpq(), fmpq(1)): 1, Interval(fmpq(-1), fmpq()): -1}
_ONE, _TWO = number(1), number(2)


def _half(s: Scalar) -> Node:
    return Fraction(show(s), _TWO)


class CorrelationLesson(Lesson):
    """The posterior of ρ and the Bayes factor. The prior is cut to the structure's event."""

    def __init__(self, structure: Structure, data: Pairs, scale: Scalar) -> None:
        self.structure, self.data, self.scale = structure, data, scale
        self._cells = [part.term for part in structure.evidence.parts]
        self.legend = legend = Legend(structure.symbols)
        self.n = legend.given(fmpq(data.n), "n", "N")
        self.r = legend.given(data.r, "r", "c")
        self.alpha = legend.given(1 / scale, "alpha", "a")
        legend.assume(*(Condition(s, ">") for s in (self.n - 2, 1 - self.r, 1 + self.r)))
        axes = (term.region.axes[RHO] for term in self._cells)
        self.ranges = [axis for axis in axes if isinstance(axis, Interval)]
        self.side = _SIDES.get(self.ranges[0], 0) if len(self.ranges) == 1 else 0
        self.cut = self.ranges != [_WHOLE]

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        structure = replaced(self.structure, symbols=self.structure.symbols | symbols)
        return type(self)(structure, self.data, self.scale)

    def model_steps(self) -> list[Step]:
        return [self._statistic_step(), self._likelihood_step()]

    def prior_steps(self) -> list[Step]:
        return [self._prior_step()]

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        return iter([*self.model_steps(), self._prior_step(), self._posterior_step()])

    def wording(self) -> Wording:
        effect: Prose = (
            ("a correlation", "a positive correlation", "a negative correlation")[self.side],
        )
        if self.cut and not self.side:
            effect = ("a correlation with ", self._event)
        return Wording(
            ("correlation test",),
            (show(self.n), " = ", quoted(self.data.n), ", ", show(self.r), " = ", self._r),
            ("a stretched beta prior of scale ", quoted(self.scale), " on ", Leaf(RHO)),
            effect,
            ("no correlation",),
            "Are two measurements correlated?",
            "the correlation",
            columns=self.data.columns,
        )

    @property
    def _r(self) -> Node:
        r = as_kernel(self.data.r)
        return quoted(r, figure(r))

    @property
    def _event(self) -> Node:
        return Leaf(self.structure.event)

    def _statistic_step(self) -> Step:
        words: Prose = ("There are ", show(self.n), " = ", quoted(self.data.n), " pairs")
        if (sums := self.data.sums) is None:
            words += (", and their sample correlation is ", show(self.r), " = ", self._r, ".")
            return Step(words, detail="brief", from_decimals=True)
        xx, yy, xy = (
            Quantity(Label("S", k), as_kernel(s))
            for k, s in zip(("xx", "yy", "xy"), sums, strict=True)
        )
        a, b, c = (quoted(s, figure(as_kernel(s))) for s in sums)
        sides = (
            Fraction(top, Call("sqrt", (Product(both, dotted=dotted),)))
            for top, both, dotted in ((xy, (xx, yy), False), (c, (a, b), True))
        )
        words += (
            ". Their sample correlation comes from the sums of squares and of products about the "
            "means.",
        )
        chain = self.legend.in_numbers(Equation((show(self.r), *sides, self._r)))
        return Step(words, (chain,), detail="brief", from_decimals=True)

    def _bowl(self, exponent: Node) -> Node:
        return Power(less(_ONE, raised(Leaf(RHO), 2)), exponent)

    def _tilt(self, at_null: bool = False) -> list[Node]:
        """The factors of the likelihood that hold r."""
        both = Product((Leaf(RHO), show(self.r)))
        z = number(HALF) if at_null else Fraction(Sum((_ONE, both)), _TWO)
        series = Call(
            "hyp2f1", (number(HALF), number(HALF), less(show(self.n), Fraction(_ONE, _TWO)), z)
        )
        return [Power(less(_ONE, both), less(number(3 * HALF), show(self.n)))] * (not at_null) + [
            series
        ]

    @cached_property
    def _likelihood(self) -> Node:
        return Product((self._bowl(_half(self.n - 1)), *self._tilt()))

    def _likelihood_step(self) -> Step:
        label = Label("L", arguments=(Leaf(RHO),))
        actual = Quantity(Label("L"), self.structure.likelihood[0].kernel)
        chain = replace(proportional(label, [self._likelihood], [RHO]), posed=actual)
        words = (
            *("The pairs are independent and bivariate normal, with correlation ", Leaf(RHO), ". "),
            *(
                "The density of ",
                show(self.r),
                " depends on ",
                Leaf(RHO),
                " alone, and not on the ",
            ),
            "means or the variances, so it serves as the likelihood. It holds Gauss's "
            "hypergeometric function.",
        )
        chain = self.legend.in_numbers(replace(chain, assuming=inside(RHO, _WHOLE)))
        return Step(words, (chain,), detail="brief")

    @cached_property
    def _prior(self) -> Node:
        """Before any cut."""
        return Fraction(
            self._bowl(show(self.alpha - 1)), show(as_kernel(BetaFunction(HALF, self.alpha)))
        )

    def _prior_step(self) -> Step:
        share, a = (variable(RHO) + 1) / 2, self.alpha
        words: Prose = (
            *(H0, " says that ", Leaf(sympy.Eq(RHO, 0)), ". ", H1, " gives ", Leaf(RHO), " a "),
            *("beta prior stretched over the range from −1 to 1, of scale ", quoted(self.scale)),
            *(". That is, ", quoted(share, _half(2 * share)), " ~ "),
            *(show_named("Beta", {"a": self.alpha, "b": self.alpha}), ", where "),
            *(show(self.alpha), " = ", quoted(1 / self.scale), " is the reciprocal of the scale."),
        )
        if self.cut:
            words += (" The density below is then cut to ", self._event)
            words += (", which doubles it." if self.side else ", and rescaled.",)
        stretched = power(share, a - 1) * power(1 - share, a - 1) / BetaFunction(a, a) / 2
        sides = Label("p", arguments=(Leaf(RHO),)), self._prior
        chain = Equation(sides, posed=show(stretched), assuming=inside(RHO, _WHOLE))
        return Step(words, (self.legend.in_numbers(chain),), detail="brief")

    def _posterior_step(self) -> Step:
        exponent = Sum((show(self.alpha), _half(self.n - 3)))
        shown = Product((self._bowl(exponent), *self._tilt()))
        label = naming.density_label([RHO], given_data=True)
        actual = Quantity(Label("p"), self._cells[0].kernel)
        chain = proportional(label, [shown], [RHO])
        chain = replace(chain, posed=actual, assuming=inside(RHO, _WHOLE))
        words: Prose = ("Under ", H1, " the posterior is proportional to likelihood × prior")
        words += (", for ", self._event, ".") if self.cut else (".",)
        return Step(words, (self.legend.in_numbers(chain),), detail="brief")

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        """The whole derivation of the Bayes factor of H₁ against H₀, which has this value."""
        yield from (*self.model_steps(), self._prior_step())
        legend, at = self.legend, Leaf(RHO)
        prior = Abbreviation(Label("p", arguments=(at,)), self._prior)
        joint = Product((Abbreviation(Label("L", arguments=(at,)), self._likelihood), prior))
        null: Node = Abbreviation(Label("L", arguments=(quoted(0),)), self._tilt(True)[0])
        mean = sum_of([show_over(joint, RHO, axis) for axis in self.ranges])
        if self.side:
            mean = Product((_TWO, mean))
        elif self.cut:
            null = Product((null, sum_of([show_over(prior, RHO, axis) for axis in self.ranges])))
        ratio = Fraction(mean, null)
        words: Prose = (
            *("The Bayes factor ", label, " is the mean of the likelihood under the prior of "),
            *(H1, ", divided by the likelihood under ", H0, "."),
        )
        if not value.closed or (self.cut and not self.side):
            words += (" It is found numerically, to certified digits." * (not value.closed),)
            last = replace(evaluation(label, ratio, value=value), posed=ratio)
            yield Step(words, (legend.in_numbers(last),), detail="brief")
            return
        words += (
            *(
                " Expand the likelihood's last two factors in powers of ",
                at,
                ", and integrate term ",
            ),
            "by term. "
            + ("Each power gives" if self.side else "The odd powers give zero, and each even one")
            + " a beta integral.",
            " The even powers add up to the two-sided factor, and the odd ones to the second term."
            * bool(self.side),
        )
        formula = self._formula()
        chain = legend.in_numbers(Equation((label, ratio, formula)))
        claim = legend.in_letters(Equation((ratio, formula)))
        yield Step(words, (chain,), detail="brief", claims=(claim,))
        last = replace(evaluation(label, self._in_numbers(), value=value), posed=formula)
        yield Step(("Put in the numbers.",), (legend.in_numbers(last),), detail="brief")

    def _formula(self) -> Node:
        return self._closed_form(self.n, self.alpha, show(self.r), raised(show(self.r), 2))

    def _in_numbers(self) -> Node:
        square = as_kernel(self.data.r * self.data.r)
        n, alpha = fmpq(self.data.n), 1 / self.scale
        return self._closed_form(n, alpha, self._r, quoted(square, figure(square)))

    def _closed_form(self, n: Scalar, alpha: Scalar, r: Node, square: Node) -> Node:
        def half(k: int, more: bool = False) -> Node:
            """(n + k)/2, and α with `more`."""
            if isinstance(n, fmpq):
                return show((n + k) / 2 + alpha * int(more))
            return sum_of([_half(n + k), *[show(alpha)] * more])

        mass = Call("beta", (number(HALF), show(alpha)))
        front = Fraction(Call("beta", (number(HALF), half(-1, True))), mass)
        even = Product((front, Call("hyp2f1", (half(-1), half(-1), half(0, True), square))))
        if not self.side:
            return even
        above, below = (raised(Call("gamma", (half(k),)), 2) for k in (0, -1))
        front = Fraction(
            Product((_TWO, r, above), dotted=isinstance(n, fmpq)),
            Product((below, mass, half(-1, True)), dotted=isinstance(n, fmpq)),
        )
        series = Call("hyp3f2", (_ONE, half(0), half(0), number(3 * HALF), half(1, True), square))
        odd = Product((front, series))
        return Sum((even, odd if self.side > 0 else Negative(odd)))
