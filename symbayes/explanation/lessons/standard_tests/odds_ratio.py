"""The derivation of the posterior of a 2 × 2 table's log odds ratio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from symbayes.algebra.kernel import power
from symbayes.algebra.regions import UNIT_INTERVAL
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import inside
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import clauses, less
from symbayes.derivation.tree import Call, Equation, Fraction, Label, Leaf, Prose, Quantity, Step
from symbayes.exact.scalars import Scalar, Symbol, variable
from symbayes.explanation import naming
from symbayes.explanation.lessons.statement_steps import proportional


def steps(
    line: str,
    counts: Mapping[Symbol, Sequence[Scalar]],
    a: Scalar,
    joint: Sequence[Term],
    effect: Symbol,
) -> Iterator[Step]:
    """Each `line`, a row or a column, has two `counts`, keyed by the share of the first. The
    posterior of those shares is `joint`."""
    first, second = map(Leaf, counts)
    words: Prose = (
        *(
            "The odds ratio depends only on ",
            first,
            " and ",
            second,
            ", the first cell's share of ",
        ),
        *(f"each {line}. Under ", Label("H", "1"), " these are independent beforehand, and each "),
        *("is ", show_named("Beta", {"a": a, "b": a}), ". The table bears on them only through a "),
        f"binomial count in each {line}.",
    )
    yield Step(words, detail="brief")
    chains, laws = [], []
    for x, (hits, misses) in counts.items():
        share, label = variable(x), naming.density_label([x], given_data=True)
        kernel = power(share, a + hits - 1) * power(1 - share, a + misses - 1)
        actual = Quantity(label, joint[0].kernel.flat.split(frozenset({x}))[0])
        chain = proportional(label, [show(kernel)], [x])
        chains.append(replace(chain, posed=actual, assuming=inside(x, UNIT_INTERVAL)))
        laws.append((Leaf(x), " ~ ", show_named("Beta", {"a": a + hits, "b": a + misses})))
    words = (
        *(f"So add each {line}'s counts to the prior's ", quoted(a), ". Given the data, "),
        *(*clauses(laws), ", independently."),
    )
    yield Step(words, tuple(chains), detail="brief")
    odds = (Call("log", (Fraction(Leaf(x), show(1 - variable(x))),)) for x in counts)
    formula = less(*odds)
    words = (
        *(
            "The log odds ratio ",
            Leaf(effect),
            " is the difference of their log odds. Each of its ",
        ),
        "probabilities is an integral over those two distributions.",
    )
    chain = Equation((Leaf(effect), formula), where=((effect, formula),))
    yield Step(words, (chain,), detail="brief")
