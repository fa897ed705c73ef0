"""Counts in categories whose probabilities hold the parameters, with a letter for each count."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import sympy
from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.kernel import Kernel, power, product
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.rows import Entry
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import product_of, sum_of
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import Equation, Fraction, Label, Leaf, Node, Power, Step, Table
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar, Symbol, add, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.mode_steps import LIKELIHOOD
from symbayes.explanation.lessons.statement_steps import proportional
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import subscripted
from symbayes.explanation.queries.joint_peaks import label
from symbayes.explanation.structure import Counts
from symbayes.printing.letters import parts
from symbayes.runtime.records import record


@record
class Counted:
    """`term` is the likelihood of some `data`, with `letters` for their counts."""

    data: Counts
    stem: str
    letters: tuple[Scalar, ...]
    term: Term
    known: tuple[Condition, ...]

    @classmethod
    def of(cls, data: Counts, actual: Term, region: Region, legend: Legend) -> Counted | None:
        """None unless each probability is a product of factors that are positive on the region
        of the parameters. Only otherwise does the legend gain the letters."""
        own = region.variables
        if any(axis.discrete for axis in region.axes.values()):
            return None
        region = region.where(Condition(p, ">") for p in data.chances if symbols_of(p))
        shapes = [factorised(power(p, fmpq(1)), region).split(own)[0] for p in data.chances]
        varying, constant = factorised(actual.kernel.flat, region).split(own)
        if varying != product(s**y for s, y in zip(shapes, data.counts, strict=True)):
            return None
        stem = legend.stem("y", "x", "z", own=False)
        marks = _marks(data)
        letters = [
            legend.given(y, subscripted(stem, j)) for y, j in zip(data.counts, marks, strict=True)
        ]
        kernel = product(s**y for s, y in zip(shapes, letters, strict=True))
        known = (*region.facts(), *legend.facts)
        return cls(data, stem, tuple(letters), Term(constant * kernel, actual.region), known)

    def steps(self, variables: Sequence[Symbol]) -> Iterator[Step]:
        """The table of categories, and the likelihood."""
        data, chances = self.data, [arranged(p) for p in self.data.chances]
        names = data.values or [fmpq(j + 1) for j in range(len(chances))]
        rows = tuple(
            ((quoted(name),), (quoted(p, shown),), (quoted(y),))
            for name, p, shown, y in zip(names, data.chances, chances, self.letters, strict=True)
        )
        kind = "value" if data.values else "category"
        words = f"The observations are independent. Each {kind} has a probability, and a count."
        table = Table(((kind,), ("probability",), ("count",)), rows)
        yield Step((words,), table=table, detail="brief")
        own = [x for x in variables if x in self.term.symbols]
        raised = product_of([Power(p, show(y)) for p, y in zip(chances, self.letters, strict=True)])
        gathered = show_arranged(self.term.kernel.split(frozenset(own))[0])
        sides = [raised, *[gathered] * (length(gathered) != length(raised))]
        chain = proportional(Label("L", arguments=naming.names(own)), sides, own, self.known)
        yield Step(
            ("Raise each probability to its count, and multiply.",), (chain,), detail="brief"
        )

    def are_free(self, variables: Sequence[Symbol]) -> bool:
        """Whether the probabilities are the parameters, but perhaps for what they leave of 1."""
        shares, chances = [*map(variable, variables)], self.data.chances
        others = [p for p in chances if p not in shares]
        return len(chances) == len(shares) + len(others) and others in ([], [1 - add(shares)])

    def lagrange(self, variables: Sequence[Symbol], legend: Legend) -> tuple[Step, Scalar]:
        """Why each free share is its count over their total, and the letter of that total."""
        stems = {parts(x.name).stem for x in variables if parts(x.name).subscript}
        stem = stems.pop() if len(stems) == 1 else legend.stem("p", "pi", "q", own=False)
        index = legend.stem("j", "i", "k", own=False)
        y, p = Leaf(Entry(self.stem, index)), Leaf(Entry(stem, index))
        size = add(self.data.counts)
        n = size if symbols_of(size) else legend.given(size, "n", "N")
        multiplier = Leaf(legend.letter("lambda", "kappa"))
        words = (
            *("Write ", p, " for a category's probability and ", y, " for its count. The "),
            *("log-likelihood is concave, with the slope ", Fraction(y, p), " in ", p, ". The "),
            "probabilities total 1, so by Lagrange's method the slopes share one value ",
            *(multiplier, " at the maximum: ", y, " = ", product_of([multiplier, p]), ". "),
            "A category that was never seen gets 0, which fits too. " * (0 in self.data.counts),
            *("Summing over the categories shows that ", multiplier, " is the total count "),
            *(quoted(n), ". So each estimate is the observed proportion."),
        )
        whole = Equation((show(n), sum_of([*map(show, self.letters)])))
        return Step(tuple(filter(None, words)), claims=(legend.in_numbers(whole),)), n

    def proportions(self, n: Scalar, values: Mapping[Symbol, Kernel], legend: Legend) -> Step:
        counts = dict(zip(self.data.chances, self.letters, strict=True))
        chains = []
        for x, value in values.items():
            formula: Node = Fraction(show(counts[variable(x)]), show(n))
            sides = label(LIKELIHOOD, x), formula, legend.with_numbers(formula)
            chains.append(legend.in_numbers(evaluation(*sides, value=value)))
        return Step(("So the estimates are",), tuple(chains), detail="brief")


def _marks(data: Counts) -> list[str]:
    """y₁ goes with p₁. Otherwise short values mark their counts: y₀ counts the zeros."""
    letters = (getattr(p, "lone_generator", None) for p in data.chances)
    theirs = [parts(x.name).subscript if isinstance(x, sympy.Symbol) else "" for x in letters]
    from_one, from_zero = ([str(j + start) for j in range(len(theirs))] for start in (1, 0))
    for marks in (from_one, from_zero) if any(theirs) else ():
        if all(mark in ("", own) for mark, own in zip(theirs, marks, strict=True)):
            return marks
    if all(theirs) and len(set(theirs)) == len(theirs):
        return theirs
    values = [str(label_of(v) or v) for v in data.values]
    short = all(
        mark.isascii() and (mark.isdigit() or (mark.isalpha() and not mark[1:])) for mark in values
    )
    return values if values and short else from_one
