"""The steps of a covariance, a correlation and the variance of a sum."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.kernel import ZERO, Kernel, as_kernel, power
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted_expression, show
from symbayes.derivation.formulas import less, listed, number, product_of, scaled, sum_of
from symbayes.derivation.tree import (
    Call,
    Equation,
    Explanation,
    Fraction,
    Label,
    Leaf,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Expr, Scalar, variable
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.moment_steps import Earlier, root_steps
from symbayes.explanation.letters.formulas import Formula, ending, figure
from symbayes.explanation.queries.continuation import Continuation
from symbayes.explanation.queries.density import LetteredDensity
from symbayes.explanation.queries.families import lettered_family
from symbayes.integration.engine import marginalise


def _worked(results: Iterable[Earlier]) -> list[Step]:
    """Their own steps, each once."""
    found: list[Step] = []
    for result in results:
        steps = result.explanation
        own = steps.own() if isinstance(steps, Continuation) else steps()
        found += [s for s in own if s not in found]
    return found


def _named(result: Earlier) -> Node:
    assert result.label is not None
    return Quantity(result.label, result.kernel)


def _figure(result: Earlier) -> Node:
    return figure(result.kernel)


def _closing(words: str | Prose, label: Label, sides: Sequence[Node], value: Kernel) -> Step:
    if value.flat.symbols:
        return closing(words, label, *sides[:1], value=value)
    chain = Equation((label, *sides, *ending(value)), value=value)
    return Step((words,) if isinstance(words, str) else words, (chain,), detail="brief")


def _opening(quantities: Sequence[Expr], given_data: bool) -> Prose:
    start = "Given the data, " if given_data else "Here "
    return (start, *listed(map(quoted_expression, quantities)), " are independent")


def independent(a: Expr, b: Expr, label: Label, given_data: bool) -> Iterator[Step]:
    what = "covariance" if label.head == "Cov" else "correlation"
    words = (*_opening([a, b], given_data), ", as the joint distribution splits into a factor ")
    yield closing((*words, f"for each. So their {what} is 0."), label, value=ZERO)


def covariance(a: Earlier, b: Earlier, both: Earlier, label: Label, value: Kernel) -> list[Step]:
    sides = [less(f(both), Product((f(a), f(b)), dotted=f is _figure)) for f in (_named, _figure)]
    words = "The covariance is the mean of the product less the product of the means."
    return [*_worked([a, b, both]), _closing(words, label, sides, value)]


def of_normal(
    a: Expr, b: Expr, terms: Sequence[Term], label: Label, value: Kernel, otherwise: Explanation
) -> Iterable[Step]:
    """Two variables that are jointly normal have it in their covariance matrix."""
    form = None
    if a.is_Symbol and b.is_Symbol and a != b and value.closed and not value.flat.symbols:
        with suppress(SymbayesError):
            form = naming.recognise([a, b], marginalise(terms, frozenset({a, b}))[0])
    if form is None or form.named.family != "MultivariateNormal":
        return otherwise()
    entries = form.named.arguments["covariance"]
    assert isinstance(entries, tuple)
    words = (
        *("Together, ", Leaf(a), " and ", Leaf(b), " follow ", *form.description()),
        ". Their covariance is the entry off the diagonal.",
    )
    claims = (Equation((show(entries[1]), Quantity(label, value))), *form.claims())
    return [replace(_closing(words, label, (), value), claims=claims)]


def variance(
    x: Expr, terms: Sequence[Term], first: Earlier, second: Earlier, label: Label, value: Kernel
) -> list[Step]:
    """`terms` are those of the joint distribution, if x is one of its variables."""
    try:
        if terms and value.closed and (found := _of_family(x, terms, label, value)):
            return [found]
    except SymbayesError:
        pass
    sides = [less(f(second), Power(f(first), number(2))) for f in (_named, _figure)]
    words = "The variance is the mean of the square less the square of the mean."
    return [*_worked([first, second]), _closing(words, label, sides, value)]


def _of_family(x: Expr, terms: Sequence[Term], label: Label, value: Kernel) -> Step | None:
    form = naming.recognise([x], marginalise(terms, frozenset({x}))[0])
    lettered = lettered_family(x, form, ()) if form and not form.cut else None
    if form is None or lettered is None:
        return None
    d = LetteredDensity(lettered)
    first, second = (d.solved(times([Term(power(variable(x), k))], d.terms)) for k in (1, 2))
    found = first and second and Formula.of(as_kernel(cancel(second.scalar - first.scalar**2)))
    numbers = [d.legend.with_numbers(found.node)] if found and not value.flat.symbols else []
    words = naming.on_its_own(x, form, terms)
    chain = Equation((label, *dict.fromkeys([*numbers, *ending(value)])), value=value)
    return Step(words, (chain,), claims=tuple(form.claims())) if chain.sides[1:] else None


def of_sum(
    quantities: Sequence[Expr],
    own: Sequence[tuple[Scalar, Earlier]],
    crossed: Sequence[tuple[Scalar, Earlier]],
    label: Label,
    value: Kernel,
    given_data: bool,
) -> list[Step]:
    parts = [*own, *crossed]
    squares = ", each times the square of its coefficient" * any(c != 1 for c, _ in own)
    words: Prose = (*_opening(quantities, given_data), f", so their variances add{squares}.")
    if crossed:
        words = (
            f"Add the variances of the parts{squares}, and twice the covariance of each pair, "
            "times both coefficients.",
            " The other pairs are independent." * (len(crossed) < len(own) * (len(own) - 1) // 2),
        )
    sides = [sum_of([_times(c, f(r)) for c, r in parts]) for f in (_named, _figure)]
    last = _closing(tuple(filter(None, words)), label, sides, value)
    return [*_worked(result for _, result in parts), last]


def of_sums(
    terms: Sequence[tuple[Scalar, Earlier]], dropped: bool, label: Label, value: Kernel
) -> list[Step]:
    """Pairs of independent variables have been `dropped` from the terms."""
    words = (
        "A covariance is linear in each of its two places, and that of a variable with itself is "
        "its variance." + " That of two independent variables is 0." * dropped
    )
    sides = [sum_of([_times(c, f(r)) for c, r in terms]) for f in (_named, _figure) if terms]
    return [*_worked(result for _, result in terms), _closing(words, label, sides, value)]


def _times(c: Scalar, node: Node) -> Node:
    return scaled(c, [node]) if isinstance(c, fmpq) else product_of([show(c), node])


def root(variance: Earlier, label: Label, value: Kernel) -> Iterator[Step]:
    return root_steps(variance.explanation, variance, label, value)


def correlation(both: Earlier, a: Earlier, b: Earlier, label: Label, value: Kernel) -> list[Step]:
    sides = [
        Fraction(f(both), Call("sqrt", (Product((f(a), f(b)), dotted=f is _figure),)))
        for f in (_named, _figure)
    ]
    words = "The correlation is the covariance over the product of the standard deviations."
    return [*_worked([both, a, b]), _closing(words, label, sides, value)]
