"""The derivation of the Bayes factor for a 2 × 2 table with both margins fixed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Integers
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import number
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Node,
    Product,
    Prose,
    Step,
)
from symbayes.exact.scalars import Scalar, add, as_integer, symbols_of, variable
from symbayes.explanation.lessons.standard_tests.wording import H0, H1
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.tabulating import figure


def factor_steps(
    table: Sequence[Sequence[Scalar]],
    concentration: Scalar,
    evidence: Sequence[Kernel],
    label: Label,
    value: Kernel,
) -> Iterator[Step]:
    """The `evidence` is the table's probability under association, and under independence."""
    (seen, beside), (below, last) = table
    first, second, column = *map(add, table), seen + below
    legend = Legend(symbols_of(concentration))
    x = legend.letter("x", "z")
    m, n, k = (
        legend.given(total, *names)
        for total, names in ((first, ("n_1", "k_1")), (second, ("n_2", "k_2")), (column, "ck"))
    )
    y, a = legend.given(seen, "y", "v"), legend.given(concentration, "a", "alpha")
    letters = [*legend.values]
    least, most = seen - min(seen, last, key=_count), seen + min(beside, below, key=_count)
    names = Label("m", "1"), Label("m", "0")

    def answer(name: Label, formula: Node, result: Kernel) -> Equation:
        return legend.in_numbers(replace(evaluation(name, formula, value=result), posed=formula))

    def choose(size: Scalar, part: Scalar) -> Node:
        return Call("binomial", (show(size), show(part)))

    words: Prose = (
        *("The rows total ", *legend.listing(letters[:2]), ", the first column totals "),
        *(
            *legend.listing(letters[2:3]),
            ", and the first count is ",
            *legend.listing(letters[3:4]),
        ),
        *(". ", H0, " is independence, under which that count is hypergeometric."),
    )
    chance = Fraction(Product((choose(m, y), choose(n, k - y))), choose(m + n, k))
    yield Step(words, (answer(names[1], chance, evidence[1]),), detail="brief")

    def weight(count: Scalar) -> Abbreviation:
        cells = count, m - count, k - count, n - k + count
        formula = Fraction(
            Product(tuple(Call("gamma", (show(a + cell),)) for cell in cells)),
            Product(tuple(Call("factorial", (show(cell),)) for cell in cells)),
        )
        return Abbreviation(Label("w", arguments=(show(count),)), formula)

    each = weight(variable(x))
    stated = legend.listing(letters[4:]) if letters[4:] else (quoted(concentration),)
    words = (
        *(H1, " is association: every cell has a share of its own, and the shares have a "),
        *("Dirichlet prior with the parameter ", *stated, " for each. Averaged over that prior, "),
        *("the table with these margins and the first count ", Leaf(x), " has a probability "),
        *("proportional to ", each.shown, "."),
    )
    chain = Equation((each.shown, each.formula), posed=each.formula)
    yield Step(words, (legend.in_letters(chain),), detail="brief")
    words = ("Given the margins, its probability is its share of the total of those weights.",)
    share: Node = Fraction(weight(y), show_over(each, x, Integers(least, most)))
    if concentration == 1:
        count = most - least + 1
        words += (
            " Here every weight is the same, and the tables number ",
            quoted(count),
            ".",
        )
        share = Fraction(number(1), show(count))
    yield Step(words, (answer(names[0], share, evidence[0]),), detail="brief")
    ratio = Fraction(*map(Abbreviation, names, (share, chance)))
    figures = Fraction(*(quoted(own.flat, figure(own.flat)) for own in evidence))
    words = ("The Bayes factor is the ratio of the table's probabilities under ", H1, " and ", H0)
    chain = legend.in_numbers(replace(evaluation(label, ratio, figures, value=value), posed=ratio))
    yield Step((*words, "."), (chain,), detail="brief")


def _count(cell: Scalar) -> int:
    return as_integer(cell) or 0
