"""The submodels of a linear model as tables, and the steps to a term's probability."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq

from symbayes.algebra.kernel import Kernel, Total, as_kernel, power, total
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import in_decimals
from symbayes.derivation.display import decimal, quoted
from symbayes.derivation.tree import Fraction, Label, Prose, Step, Table
from symbayes.explanation.lessons.standard_tests.wording import Wording
from symbayes.runtime.progress import progress

Factors: TypeAlias = Mapping[tuple[str, ...], Kernel]

_ROWS_WORKED = 16


def added(factors: Iterable[Kernel]) -> Kernel:
    """Their sum, spared a search for shared factors. It keeps its digits once they are found."""
    parts = tuple(factors)
    return power(Total(parts, reduced=True), 1) if any(b.powers for b in parts) else total(parts)


def name_of(terms: Sequence[str]) -> str:
    return " + ".join(terms) or "intercept only"


def caption(wording: Wording) -> Prose:
    return ("A Bayesian ", *wording.test, " (", *wording.summary, "), with ", *wording.prior, ".")


def terms_in_words(terms: Sequence[str]) -> Prose:
    return (f"Its {len(terms)} terms are {', '.join(terms)}. For the submodels, ask for .table().",)


def table(ranked: Factors, kept: Sequence[str], whole: Kernel, most: int | None = None) -> Table:
    """With only the `most` probable, if that is given."""
    header = (("model",), (f"Bayes factor vs {name_of(kept)}",), ("posterior",))
    rows: list[tuple[Prose, ...] | None] = [
        ((name_of(terms),), in_decimals(b), in_decimals(b / whole))
        for terms, b in progress([*ranked.items()][:most], "rows")
    ]
    return Table(header, (*rows, *[None] * (len(rows) < len(ranked))))


def table_in_words(count: int, most: int) -> str:
    left = "least probable is" if count == most + 1 else f"{count - most:,} least probable are"
    return (
        f"Each of the {count:,} submodels has its Bayes factor in the same way. If they are "
        "equally probable beforehand, the posterior probability of each is its factor's share of "
        "the total." + f" The {left} not shown." * (count > most)
    )


def inclusion_table(factors: Factors, terms: Sequence[str], whole: Kernel) -> Table:
    rows = []
    for term in progress(terms, "terms"):
        inside = [b for own, b in factors.items() if term in own]
        outside = [b for own, b in factors.items() if term not in own]
        odds = added(inside) / added(outside) * fmpq(len(outside), len(inside))
        values = as_kernel(fmpq(len(inside), len(factors))), added(inside) / whole, odds
        rows.append(((term,), *map(in_decimals, values)))
    header = (("term",), ("prior",), ("posterior",), ("inclusion Bayes factor",))
    return Table(header, tuple(rows))


def inclusion_steps(
    ranked: Factors, kept: Sequence[str], term: str, label: Label, value: Kernel
) -> Iterator[Step]:
    whole, own = added(ranked.values()), added(b for terms, b in ranked.items() if term in terms)
    words = (table_in_words(len(ranked), _ROWS_WORKED),)
    yield Step(words, table=table(ranked, kept, whole, _ROWS_WORKED), detail="brief")
    ratio = Fraction(*(quoted(b, decimal(b)) for b in (own, whole)))
    reason = f"Add the Bayes factors of the submodels that have {term}, and divide by the total."
    yield closing(reason, label, ratio, value=value)
