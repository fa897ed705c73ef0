"""The steps from a stated mean and spread, or from two quantiles, to a family's arguments."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel, exponential
from symbayes.derivation.display import decimal, quoted, show, show_named
from symbayes.derivation.formulas import less, number
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
    Leaf,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    equation,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, variable
from symbayes.explanation.letters.formulas import CERTIFIED, TABULATED, chance, figure
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.queries.families import wishes
from symbayes.integration.rule import Named
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf


class Quantile(NamedTuple):
    share: fmpq
    point: Scalar


def _beta_cdf(x: Scalar, a: Scalar, b: Scalar) -> Kernel:
    return Kernel(fmpq(1), {BetaCdf(x, a, b): fmpq(1)})


def _gamma_cdf(x: Scalar, shape: Scalar, rate: Scalar) -> Kernel:
    return Kernel(fmpq(1), {GammaCdf(shape, rate * x): fmpq(1)})


CDFS = {"Beta": (_beta_cdf, ("a", "b")), "Gamma": (_gamma_cdf, ("shape", "rate"))}
"""The families whose arguments are roots, each with its distribution function."""
SCORES = ("Normal", "LogNormal")
"""Those whose arguments follow from standard scores."""


def by_moments(family: str, m: Scalar, v: Scalar) -> dict[str, Scalar]:
    """The arguments that give the mean m and the variance v."""
    if family == "Beta":
        total = m * (1 - m) / v - 1
        return {"a": cancel(m * total), "b": cancel((1 - m) * total)}
    if family == "Gamma":
        return {"shape": cancel(m * m / v), "rate": cancel(m / v)}
    spread = logarithm(cancel(1 + v / (m * m)))
    return {"mean": logarithm(m) - spread / 2, "variance": spread}


def _moments(family: str, a: Poly, b: Poly) -> tuple[Node, Node]:
    if family == "Beta":
        return arranged(a / (a + b)), arranged(a * b / (a + b) ** 2 / (a + b + 1))
    if family == "Gamma":
        return arranged(a / b), arranged(a / b**2)
    excess = less(show(exponential(b)), number(1))
    return show(exponential(a + b / 2)), Product((excess, show(exponential(2 * a + b))))


def _letters(named: Named, legend: Legend) -> list[Symbol]:
    return [legend.letter(*wishes(k, named), squared=k == "variance") for k in named.arguments]


def _in_letters(named: Named, letters: Iterable[Symbol]) -> Node:
    return show_named(named.family, dict(zip(named.arguments, map(variable, letters), strict=True)))


class Elicited(NamedTuple):
    """What a member was `chosen` to have, and the `steps` to it in letters apart from some."""

    chosen: Prose
    steps: Callable[[Iterable[Symbol]], Iterator[Step]]
    arithmetic: Callable[[], Prose] = tuple

    def summary(self, x: Symbol, description: Prose) -> Iterator[Step]:
        """All that a model's working says of it."""
        words = ("The prior of ", Leaf(x), " is chosen to have ", *self.chosen, ". ")
        yield Step((*words, *self.arithmetic(), "That gives ", *description, "."), detail="brief")


def from_moments(named: Named, mean: Scalar, spread: Scalar, squared: bool) -> Elicited:
    name = " and the variance " if squared else " and the standard deviation "
    chosen = ("the mean ", _typed(mean), name, _typed(spread))
    given = named, mean, spread, squared
    return Elicited(chosen, partial(_moment_steps, *given), partial(_matched, *given))


def _matched(named: Named, mean: Scalar, spread: Scalar, squared: bool) -> Prose:
    """How the arguments of a beta or a gamma come from numbers, in one sentence with no letters."""
    if not (isinstance(mean, fmpq) and isinstance(spread, fmpq)) or named.family not in CDFS:
        return ()
    m, v = _typed(mean), _typed(spread) if squared else Power(_typed(spread), number(2))
    a, b = by_moments(named.family, mean, spread if squared else spread**2).values()
    if named.family == "Gamma":
        shape, rate = quoted(a, Fraction(Power(m, number(2)), v)), quoted(b, Fraction(m, v))
        return (
            "The mean is shape/rate and the variance is the mean over the rate, so the shape is ",
            *(shape, " and the rate is ", rate, ". "),
        )
    return (
        "The two arguments add up to mean × (1 − mean)/variance − 1, which is ",
        *(_typed(a + b), ", and the first has the share ", m, " of that. "),
    )


def from_quantiles(
    named: Named, stated: tuple[Quantile, Quantile], exact: Mapping[str, Kernel], digits: int
) -> Elicited:
    chosen = (*_quantiles(stated), ", as nearly as rounding allows")
    return Elicited(chosen, partial(_quantile_steps, named, stated, exact, digits))


def _quantiles(stated: tuple[Quantile, Quantile]) -> Prose:
    (p, x), (q, y) = stated
    return (
        *("the probability ", chance(p), " below ", _typed(x)),
        *(" and ", chance(q), " below ", _typed(y)),
    )


def _moment_steps(
    named: Named, mean: Scalar, spread: Scalar, squared: bool, taken: Iterable[Symbol]
) -> Iterator[Step]:
    """`spread` is the variance if it is `squared`, and else the standard deviation."""
    family, legend = named.family, Legend(taken)
    letters = _letters(named, legend)
    m, s = legend.given(mean, "mu", "M"), legend.given(spread, "sigma", "s", squared=squared)
    v = s if squared else s * s
    formulas = [*map(arranged, by_moments(family, m, v).values())]
    if family == "Beta":  # each is its share of a + b
        total = less(Fraction(Product((show(m), show(1 - m))), show(v)), number(1))
        formulas = [Product((show(share), total)) for share in (m, 1 - m)]
    solved = tuple(zip(letters, formulas, strict=True))
    sides = zip(_moments(family, *map(variable, letters)), (m, v), strict=True)
    numbers = legend.in_numbers(Equation(())).where
    words: Prose = (
        *("Choose the ", _in_letters(named, letters), " whose mean is ", show(m), " and whose "),
        *("variance is " if squared else "standard deviation is ", show(s)),
        ". Set the formulas for its mean and its variance equal to ",
        *(show(m), " and ", quoted(v), "."),
    )
    chains = (Equation((left, show(right)), where=solved + numbers) for left, right in sides)
    yield Step(words, tuple(chains), detail="brief")
    results = tuple(
        Equation(
            equation(Leaf(x), formula, legend.with_numbers(formula), figure(value)).sides,
            where=solved + numbers,
        )
        for (x, formula), value in zip(solved, named.arguments.values(), strict=True)
        if isinstance(value, fmpq | Poly)
    )
    words = ("Solve the two equations, and put in ", *legend.listing(list(legend.values)), ".")
    yield Step(words, results, detail="brief", from_decimals=legend.from_decimals)


def _quantile_steps(
    named: Named,
    stated: tuple[Quantile, Quantile],
    exact: Mapping[str, Kernel],
    digits: int,
    taken: Iterable[Symbol],
) -> Iterator[Step]:
    """The `exact` arguments meet the quantiles. Those of the member are rounded to `digits`."""
    letters = _letters(named, Legend(taken))
    where = tuple((x, Quantity(Leaf(x), k)) for x, k in zip(letters, exact.values(), strict=True))
    (p, _), (q, _) = stated
    name, sides = _distribution_function(named.family, stated, *letters)
    words: Prose = (
        *("Choose the ", _in_letters(named, letters), " that has ", *_quantiles(stated)),
        f". Its distribution function is written with {TABULATED[name]}.",
    )
    chains = [
        Equation((side, chance(share)), where=where)
        for side, (share, _) in zip(sides, stated, strict=True)
    ]
    typed = any(is_decimal(s) for each in stated for s in each)
    yield Step(words, tuple(chains), detail="brief", from_decimals=typed)
    words, chains = (f"These equations have one solution, which is found {CERTIFIED}.",), []
    if named.family in SCORES:
        words = ("Look up the standard score of each probability, and solve the linear equations.",)
        chains = [*_score_equations(named.family, stated, exact, where)]
    chains += (
        Equation((Leaf(x), decimal(k, digits + 2)), where=where)
        for x, k in zip(letters, exact.values(), strict=True)
        if k.powers or named.family != "Normal" or HALF not in (p, q)
    )
    yield Step(words, tuple(chains), detail="brief")
    words = (
        f"Round what is not exact to {digits} significant digit{'s' * (digits > 1)}. From here on ",
        "the rounded arguments are taken as exact.",
    )
    yield Step(words, detail="brief")


def _typed(x: Scalar) -> Node:
    ending = isinstance(x, fmpq) and x.q > 1 and is_decimal(x / 5)
    return quoted(x, decimal(as_kernel(x), 15) if ending else None)


def _on_scale(family: str, x: Scalar) -> Node:
    return Call("log", (_typed(x),)) if family == "LogNormal" else _typed(x)


def _distribution_function(
    family: str, stated: Iterable[Quantile], first: Symbol, second: Symbol
) -> tuple[str, list[Node]]:
    """The tabulated function that it is written with, and its value at each point."""
    a, b, points = Leaf(first), Leaf(second), [_on_scale(family, x) for _, x in stated]
    if family == "Beta":
        return "beta_cdf", [Call("beta_cdf", (x, a, b)) for x in points]
    if family == "Gamma":
        tails = (Call("gamma_tail", (a, Product((x, b)))) for x in points)
        return "gamma_tail", [less(number(1), tail) for tail in tails]
    return "normal_cdf", [Call("normal_cdf", (Fraction(less(x, a), b),)) for x in points]


def _score_equations(
    family: str,
    stated: Iterable[Quantile],
    exact: Mapping[str, Kernel],
    where: tuple[tuple[Symbol, Node], ...],
) -> Iterator[Equation]:
    mean, sd = (Leaf(x) for x, _ in where)
    for q, x in stated:
        side = 1 if 2 * q > 1 else -1
        point = as_kernel(logarithm(x) if family == "LogNormal" else x)
        reach = Product((figure((point - exact["mean"]) / exact["sd"] * side), sd), dotted=True)
        line = mean if 2 * q == 1 else Sum((mean, reach)) if side > 0 else less(mean, reach)
        yield Equation((line, _on_scale(family, x)), where=where)
