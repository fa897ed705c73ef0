"""The derivation of the Bayes factor for a proportion."""

from collections.abc import Iterator
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import Kernel, power
from symbayes.algebra.regions import UNIT_INTERVAL, Interval
from symbayes.derivation.claims import as_derivative, evaluation, inside
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import number, raised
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
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend

_H0, _H1 = Label("H", "0"), Label("H", "1")


def factor_steps(
    theta: Symbol,
    counts: tuple[int, int, int],
    null: Scalar,
    scale: Scalar,
    side: int,
    label: Label,
    value: Kernel,
) -> Iterator[Step]:
    """The `counts` are of the successes, the trials, and the sets that were pooled."""
    legend, x = Legend([theta]), variable(theta)
    y, n = (legend.given(fmpq(k), name) for k, name in zip(counts, "yn", strict=False))
    centre, r = legend.given(null, "theta_0"), legend.given(scale, "r")
    legend.assume(*inside(theta, UNIT_INTERVAL))
    hits, trials, point, width = (legend.listing([s]) for s in legend.values)

    def binomial(success: Node, failure: Node) -> Node:
        return Product((Power(success, show(y)), Power(failure, show(n - y))))

    words: Prose = (f"The {counts[2]:,} sets of trials share one proportion, so pool them. ",)
    words = (
        *(words * (counts[2] > 1)),
        *("The data are ", *hits, f" success{'es' * (counts[0] != 1)} in ", *trials),
        *(f" trial{'s' * (counts[1] != 1)}. If each succeeds with probability ", Leaf(theta)),
        ", independently, the likelihood is binomial.",
    )
    own = Label("L", arguments=(Leaf(theta),))
    chain = proportional(own, [binomial(show(x), show(1 - x))], [theta])
    actual = Quantity(own, power(x, fmpq(counts[0])) * power(1 - x, fmpq(counts[1] - counts[0])))
    yield Step(words, (legend.in_numbers(replace(chain, posed=actual)),), detail="brief")
    odds = Fraction(Product((show(x), show(1 - centre))), Product((show(centre), show(1 - x))))
    w = Abbreviation(Label("w"), Power(odds, Fraction(number(1), show(r))))
    plus = Sum((number(1), w))
    formula = Fraction(w, Product((show(r), show(x), show(1 - x), raised(plus, 2))))
    density = Label("p", arguments=(Leaf(theta),))
    cdf = Label("F", arguments=(Leaf(theta),))
    words = (
        *(_H0, " says that ", Leaf(theta), " is ", *point, ". ", _H1, " gives the log odds of "),
        *(Leaf(theta), " a logistic prior, with its centre at the log odds of ", show(centre)),
        *(" and the scale ", *width, ". The density of ", Leaf(theta), " is the derivative of "),
        *("its distribution function, ", cdf, "."),
    )
    slope = as_derivative(formula, Fraction(w, plus), theta, inside(theta, UNIT_INTERVAL))
    proof = replace(slope.claim, where=((slope.letter, formula), *_numbers(legend)))
    stated = (w, w.formula), (cdf, Fraction(w, plus)), (density, formula)
    chains = (Equation(sides, posed=sides[1]) for sides in stated)
    yield Step(words, tuple(map(legend.in_numbers, chains)), detail="brief", claims=(proof,))
    ratio = binomial(Fraction(show(x), show(centre)), Fraction(show(1 - x), show(1 - centre)))
    body = Product((ratio, Abbreviation(density, formula)))
    ends = (UNIT_INTERVAL, Interval(centre, fmpq(1)), Interval(fmpq(0), centre))[side]
    mean = show_over(body, theta, ends)
    words = (
        *("The Bayes factor ", label, " is the prior mean of the likelihood at ", Leaf(theta)),
        *(" over that at ", show(centre), ", from which the constant cancels."),
    )
    if side:
        mean = Product((number(2), mean))
        words += (
            *(
                " Here ",
                _H1,
                f" keeps only the half of the prior {'above' if side > 0 else 'below'} ",
            ),
            *(show(centre), ", and doubles it."),
        )
    last = replace(evaluation(label, mean, value=value), posed=mean)
    yield Step(words, (legend.in_numbers(last),), detail="brief")


def _numbers(legend: Legend) -> Iterator[tuple[Symbol, Node]]:
    return ((letter, show(value)) for letter, value in legend.values.items())


def wording(
    theta: Symbol, counts: tuple[int, int, int], null: Scalar, scale: Scalar, side: int
) -> Wording:
    y, n, _ = counts
    return Wording(
        ("test of a proportion",),
        (quoted(y), f" success{'es' * (y != 1)} in ", quoted(n), f" trial{'s' * (n != 1)}"),
        ("a logistic prior of scale ", quoted(scale), " on the log odds"),
        (f"a proportion {('other than', 'above', 'below')[side]} ", quoted(null)),
        ("a proportion of ", quoted(null)),
        "Does a proportion differ from its null value?",
        "the proportion",
    )
