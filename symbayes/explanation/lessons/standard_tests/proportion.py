"""The lesson of a test of a proportion: its Bayes factor, and the posterior of the proportion."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, total
from symbayes.algebra.regions import UNIT_INTERVAL, Interval
from symbayes.derivation.claims import as_derivative, evaluation, inside
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import clauses, number, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Abbreviation,
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
)
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.structure import Structure
from symbayes.runtime.records import replaced

_0, _1 = fmpq(0), fmpq(1)


class ProportionLesson(Lesson):
    """The `counts` are of the successes, the trials, and the sets that were pooled. The prior is
    cut to the structure's event."""

    def __init__(
        self, structure: Structure, counts: tuple[int, int, int], null: Scalar, scale: Scalar
    ) -> None:
        self.structure, self.counts, self.null, self.scale = structure, counts, null, scale
        (self.theta,) = structure.variables
        self.legend = legend = Legend(structure.symbols)
        self.y = legend.given(fmpq(counts[0]), "y", "x")
        self.n = legend.given(fmpq(counts[1]), "n", "N")
        self.centre, self.r = legend.given(null, "theta_0", "m_0"), legend.given(scale, "r", "s")
        self.w, self.share = Label(legend.name("w", "v")), Label(legend.name("c", "k"))
        legend.assume(*inside(self.theta, UNIT_INTERVAL))
        axes = (part.term.region.axes[self.theta] for part in structure.evidence.parts)
        self.ranges = [axis for axis in axes if isinstance(axis, Interval)]
        self.ranges.sort(key=lambda axis: axis.lower != 0)
        halves = {Interval(null, _1): 1, Interval(_0, null): -1}
        self.side = halves.get(self.ranges[0], 0) if len(self.ranges) == 1 else 0
        self.cut = self.ranges != [UNIT_INTERVAL]

    def avoiding(self, symbols: frozenset[Symbol]) -> Self:
        structure = replaced(self.structure, symbols=self.structure.symbols | symbols)
        return type(self)(structure, self.counts, self.null, self.scale)

    def wording(self) -> Wording:
        y, n, _ = self.counts
        places = clauses(map(_place, self.ranges), " or ")
        question = "Does a proportion differ from its null value?"
        if self.side:
            question = f"Is a proportion {'above' if self.side > 0 else 'below'} its null value?"
        elif self.cut:
            question = "Does a proportion lie in a stated range, or have its null value?"
        return Wording(
            ("test of a proportion",),
            (quoted(y), f" success{'es' * (y != 1)} in ", quoted(n), f" trial{'s' * (n != 1)}"),
            ("a logistic prior of scale ", quoted(self.scale), " on the log odds"),
            ("a proportion ", *(places if self.cut else ("other than ", quoted(self.null)))),
            ("a proportion of ", quoted(self.null)),
            question,
            "the proportion",
        )

    def _value(self, letter: Scalar) -> Prose:
        return self.legend.listing([min(as_kernel(letter).symbols)])

    def _binomial(self, success: Node, failure: Node) -> Node:
        return Product((Power(success, show(self.y)), Power(failure, show(self.n - self.y))))

    @property
    def _likelihood(self) -> Node:
        return self._binomial(Leaf(self.theta), show(1 - variable(self.theta)))

    def model_steps(self) -> list[Step]:
        (y, n, sets), theta = self.counts, self.theta
        words: Prose = (
            f"The {sets:,} sets of trials share one proportion, so pool them. " * (sets > 1),
            *("The data are ", *self._value(self.y), f" success{'es' * (y != 1)} in "),
            *(*self._value(self.n), f" trial{'s' * (n != 1)}. If each succeeds with probability "),
            *(Leaf(theta), ", independently, the likelihood is binomial."),
        )
        label = Label("L", arguments=(Leaf(theta),))
        chain = proportional(label, [self._likelihood], [theta])
        actual = Quantity(label, self.structure.likelihood[0].kernel)
        return [
            Step(words, (self.legend.in_numbers(replace(chain, posed=actual)),), detail="brief")
        ]

    @property
    def _odds(self) -> Abbreviation:
        """Those on a value below θ, under the prior."""
        x, centre = variable(self.theta), self.centre
        ratio = Fraction(Product((show(x), show(1 - centre))), Product((show(centre), show(1 - x))))
        return Abbreviation(self.w, Power(ratio, Fraction(number(1), show(self.r))))

    @property
    def _prior(self) -> Abbreviation:
        x, w = variable(self.theta), self._odds
        below = Product((show(self.r), show(x), show(1 - x), raised(Sum((number(1), w)), 2)))
        return Abbreviation(Label("p", arguments=(Leaf(self.theta),)), Fraction(w, below))

    def prior_steps(self) -> list[Step]:
        legend, theta, w, density = self.legend, Leaf(self.theta), self._odds, self._prior
        cdf = Abbreviation(Label("F", arguments=(theta,)), Fraction(w, Sum((number(1), w))))
        words: Prose = (
            *(H0, " says that ", theta, " is ", *self._value(self.centre), ". ", H1, " gives "),
            *("the log odds of ", theta, " a logistic prior, with its centre at the log odds of "),
            *(show(self.centre), " and the scale ", *self._value(self.r), ". The density of "),
            *(theta, " is the derivative of its distribution function, ", cdf.shown, "."),
        )
        slope = as_derivative(density, cdf.formula, self.theta, inside(self.theta, UNIT_INTERVAL))
        numbers = ((letter, show(value)) for letter, value in legend.values.items())
        proof = replace(slope.claim, where=((slope.letter, density.formula), *numbers))
        chains = (Equation((a.shown, a.formula), posed=a.formula) for a in (w, cdf, density))
        whole = Step(words, tuple(map(legend.in_numbers, chains)), detail="brief", claims=(proof,))
        return [whole, self._cut_step()] if self.cut else [whole]

    def _cut_step(self) -> Step:
        if self.side:
            half = f" keeps only the half of that prior {'above' if self.side > 0 else 'below'} "
            words: Prose = ("Here ", H1, half, show(self.centre), ", and doubles it.")
            return Step(words, detail="brief")
        words = (
            *("Here ", H1, " keeps only the part of that prior "),
            *(*clauses(map(_place, self.ranges), " or "), ", and divides it by its probability."),
        )
        area = self._integral(self._prior)
        chain = replace(evaluation(self.share, area, value=self._mass), posed=area)
        return Step(words, (self.legend.in_numbers(chain),), detail="brief")

    @property
    def _mass(self) -> Kernel:
        def cdf(t: Scalar | None) -> Kernel:
            assert t is not None
            if t in (0, 1):
                return as_kernel(t)
            against = self.null * (1 - t) / (t * (1 - self.null))
            return total([ONE, power(against, 1 / self.scale)]) ** -1

        return total(cdf(axis.upper) - cdf(axis.lower) for axis in self.ranges)

    def _integral(self, body: Node) -> Node:
        half = Interval(self.centre, _1) if self.side > 0 else Interval(_0, self.centre)
        ranges = [half] if self.side else self.ranges
        return sum_of([show_over(body, self.theta, axis) for axis in ranges])

    def factor_steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        """The whole derivation of the Bayes factor of H₁ against H₀, which has this value."""
        yield from (*self.model_steps(), *self.prior_steps())
        x, centre = variable(self.theta), self.centre
        ratios = (Fraction(show(a), show(b)) for a, b in ((x, centre), (1 - x, 1 - centre)))
        mean = self._integral(Product((self._binomial(*ratios), self._prior)))
        if self.cut:
            share = Quantity(self.share, self._mass)
            mean = Product((number(2) if self.side else Fraction(number(1), share), mean))
        words = (
            *("The Bayes factor ", label, " is the prior mean of the likelihood at ", show(x)),
            *(" over that at ", show(centre), ", from which the constant cancels."),
        )
        last = replace(evaluation(label, mean, value=value), posed=mean)
        yield Step(words, (self.legend.in_numbers(last),), detail="brief")

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from (*self.model_steps(), *self.prior_steps())
        label = naming.density_label([self.theta], given_data=True)
        chain = proportional(label, [Product((self._likelihood, self._prior))], [self.theta])
        actual = Quantity(label, self.structure.evidence.parts[0].term.kernel)
        words = (
            *("Under ", H1, " the posterior is proportional to the likelihood times the prior"),
            ", on the part that was kept" * self.cut,
            ". Each of its probabilities and moments is a ratio of two integrals of that.",
        )
        yield Step(words, (self.legend.in_numbers(replace(chain, posed=actual)),), detail="brief")


def _place(axis: Interval) -> Prose:
    assert axis.lower is not None and axis.upper is not None
    if axis.lower == 0:
        return ("below ", quoted(axis.upper))
    if axis.upper == 1:
        return ("above ", quoted(axis.lower))
    return ("between ", quoted(axis.lower), " and ", quoted(axis.upper))
