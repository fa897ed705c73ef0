"""A prior that is flat on each of some bins: a Bayes table, with a row for each bin."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term, times
from symbayes.derivation.claims import closing
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted
from symbayes.derivation.tree import Label, Leaf, Step, Table, step
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.in_numbers.integral_steps import show_cells, working
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.structure import Structure
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.runtime.records import record


@record
class _Bin:
    prior: Term
    lower: fmpq
    upper: fmpq

    @property
    def probability(self) -> Kernel:
        return self.prior.kernel * (self.upper - self.lower)

    def average(self, likelihood: tuple[Term, ...]) -> Worked:
        uniform = Term(1 / as_kernel(self.upper - self.lower), self.prior.region)
        return integrate(times(likelihood, [uniform]))


class HistogramLesson(StatedLesson):
    """It suits one parameter, whose prior density is a number on each of several bounded ranges."""

    def __init__(self, structure: Structure, suffix: str) -> None:
        plain = structure.event is None and not (structure.evidence.symbols or structure.improper)
        if not plain or len(structure.variables) != 1 or len(structure.terms) < 2:
            raise UnsolvedError("The prior is no histogram.")
        (self.x,) = structure.variables
        bins = (self._bin(cell) for term in structure.terms for cell in cells(term))
        self.bins = sorted(bins, key=lambda b: b.lower)
        if any(left.upper > right.lower for left, right in pairwise(self.bins)):
            raise UnsolvedError("The ranges overlap.")
        super().__init__(structure, suffix)
        self.suffix = suffix

    def _bin(self, cell: Term) -> _Bin:
        flat = cell.symbols == {self.x} and not (cell.kernel.symbols or cell.region.conditions)
        match cell.region.axes[self.x]:
            case Interval(lower=fmpq() as lower, upper=fmpq() as upper) if flat:
                return _Bin(cell, lower, upper)
        raise UnsolvedError("The prior is no histogram.")

    def prior_steps(self) -> list[Step]:
        words = (
            *(
                "Before the data, ",
                Leaf(self.x),
                " has a histogram prior: its density is constant ",
            ),
            f"within each of {len(self.bins):,} bins, whose probabilities are in the table below.",
        )
        return [step(words, detail="brief")]

    def _steps(self, posterior: bool) -> Iterator[Step]:
        yield from self.stated_steps()
        likelihood, whole = self.structure.likelihood, self.structure.evidence.kernel
        shown = [None if b is None else (b, b.average(likelihood)) for b in table_rows(self.bins)]
        for example, worked in [row for row in shown if row and row[1].parts][:1]:
            label = Label("m", f"{self.suffix}bin")
            words = (
                *(
                    "Within one bin ",
                    Leaf(self.x),
                    " is uniform, so the probability of the data is ",
                ),
                *("the average of the likelihood there. Take the bin from ", quoted(example.lower)),
                *(" to ", quoted(example.upper), "."),
            )
            posed = show_cells(worked)
            yield step(words, label, posed, detail="brief")
            yield from working(worked, label, "the constant in front")

        def values(b: _Bin, average: Worked) -> list[Kernel]:
            product = b.probability * average.kernel
            ends = as_kernel(b.lower), as_kernel(b.upper)
            return [*ends, b.probability, average.kernel, product, product / whole]

        *rows, totals = filled(
            [*(None if row is None else values(*row) for row in shown), [ONE] * 4 + [whole, ONE]]
        )
        assert totals is not None
        width = 6 if posterior else 5
        header = ("from", "to", "prior", "average likelihood", "product", "posterior")
        table = Table(
            tuple((word,) for word in header[:width]),
            tuple(row and row[:width] for row in rows),
            (("total",), (), totals[2], (), *totals[4:width]),
        )
        reason = "Do the same in every bin, and multiply by the bin's prior probability."
        reason += (
            " By Bayes' theorem, the products over their total are the posterior probabilities."
            * posterior
        )
        yield Step((reason + not_shown(shown, len(self.bins)),), table=table, detail="brief")

    def evidence_steps(self, label: Label) -> Iterator[Step]:
        yield from self._steps(posterior=False)
        reason = "The marginal likelihood is the total of the products."
        yield closing(reason, label, value=self.structure.evidence.kernel)

    def posterior_steps(self, x: Symbol | None = None) -> Iterator[Step]:
        yield from self._steps(posterior=True)
        words = (
            *("So the posterior of ", Leaf(self.x), " gives each bin the probability in the last "),
            "column. Within a bin, its density is in proportion to the likelihood.",
        )
        yield step(words, detail="brief")
