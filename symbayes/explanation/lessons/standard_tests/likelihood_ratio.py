"""Λ(δ): the likelihood of a standardised effect against none, once σ is integrated out."""

from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential
from symbayes.algebra.regions import HALF_LINE, Condition
from symbayes.derivation.display import show
from symbayes.derivation.formulas import less, number, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Claimed,
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Step,
    Sum,
)
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, Symbol, variable
from symbayes.explanation.lessons.standard_tests.t_summary import EFFECT, TSummary
from symbayes.explanation.letters.legend import Legend
from symbayes.integration.rules.continuous.power_gaussian import definition, standard_letters
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

_DELTA = Leaf(EFFECT)
RATIO = Label("Λ", arguments=(_DELTA,))


def root(node: Node) -> Node:
    return Call("sqrt", (node,))


def ratio_of(data: TSummary) -> Kernel:
    """Λ(δ) in numbers."""
    delta, zero = variable(EFFECT), fmpq()
    decay = exponential(-data.effective_size * delta**2 / 2)
    tilt = data.t * real_power(data.effective_size / (data.df + data.t**2), HALF)
    return decay * ParabolicCylinder(data.df, tilt * delta) / ParabolicCylinder(data.df, zero)


@record
class Study:
    """The letters of one study: its effective size, degrees of freedom, statistic and standard
    deviation, and the parameter σ."""

    n: Scalar
    df: Scalar
    t: Scalar
    s: Scalar
    sd: Symbol

    def in_sd(self, count: Scalar, *squares: Node) -> Node:
        """σ^(−count) exp(−(νs² + squares)/(2σ²))."""
        front = Power(Leaf(self.sd), Negative(show(count)))
        spread = sum_of([Product((show(self.df), show(self.s**2))), *squares])
        below = show(2 * variable(self.sd) ** 2)
        return Product((front, Call("exp", (Negative(Fraction(spread, below)),))))

    @property
    def likelihood(self) -> Node:
        """That of δ and σ."""
        shift = Product((root(show(self.n)), _DELTA, Leaf(self.sd)))
        return self.in_sd(
            self.df + 1, raised(less(Product((show(self.t), show(self.s))), shift), 2)
        )

    @property
    def ratio(self) -> Node:
        """Λ(δ)."""
        return Fraction(self._averaged, Call(ParabolicCylinder.name, (show(self.df), number(0))))

    @property
    def _spread(self) -> Node:
        return Sum((show(self.df), show(self.t**2)))

    @property
    def _tilt(self) -> Node:
        return Product((_DELTA, show(self.t), root(Fraction(show(self.n), self._spread))))

    @property
    def _decay(self) -> Node:
        square = Fraction(Product((show(self.n), raised(_DELTA, 2))), number(2))
        return Call("exp", (Negative(square),))

    @property
    def _averaged(self) -> Node:
        return Product((self._decay, Call(ParabolicCylinder.name, (show(self.df), self._tilt))))

    def ratio_steps(self, legend: Legend) -> Iterator[Step]:
        yield definition()
        sd = Leaf(self.sd)
        own = Abbreviation(Label("L", arguments=(_DELTA, ", ", sd)), self.likelihood)
        area = show_over(Fraction(own, sd), self.sd, HALF_LINE)
        change = Fraction(Product((show(self.s), root(self._spread))), sd)
        u = standard_letters()[0]
        bell = Sum((Negative(show(u * u / 2)), Product((self._tilt, show(u)))))
        changed = Product((Power(show(u), show(self.df + 1)), Call("exp", (bell,)), self._decay))
        claim = legend.in_letters(Equation((self.likelihood, changed), (EFFECT, self.sd)))
        claim = replace(claim, assuming=(*claim.assuming, Condition(variable(self.sd), ">")))
        words: Prose = (
            *("Multiply the likelihood by the prior of ", sd, ", and integrate ", sd, " out. "),
            *("Putting ", show(u), " = ", Claimed(change, claim, u.lone_generator)),
            " brings the integral to that form.",
        )
        chain = Equation((area, self._averaged), (EFFECT,))
        yield Step(words, (legend.in_letters(chain),), detail="brief")
        words = (
            *("Divide by the value at ", _DELTA, " = 0, to get the likelihood ratio of an effect "),
            *(_DELTA, " against none. The data enter it only through ", show(self.t), "."),
        )
        chain = replace(Equation((RATIO, self.ratio)), posed=self.ratio)
        yield Step(words, (legend.in_letters(chain),), detail="brief")
