"""The Bayes table of a model's finite parameter, with the likelihood worked out at each value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Self

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import total
from symbayes.algebra.regions import Points
from symbayes.algebra.terms import Term, times
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Node, Prose, Step
from symbayes.exact.scalars import Scalar, Symbol, as_integer
from symbayes.explanation import tabulating
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row
from symbayes.explanation.in_numbers.integral_steps import assuming
from symbayes.explanation.structure import StatedPart
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.univariate import Univariate
from symbayes.runtime.records import replaced


class Hypotheses(BayesTable):
    """Where the model has `others` too, the likelihood of a value is its average over them."""

    x: Symbol

    def __init__(
        self,
        terms: Sequence[Term],
        prior: Univariate,
        points: Points,
        evidence: Worked,
        others: Sequence[StatedPart] = (),
    ) -> None:
        self.x, self.terms, self.prior, self.points = prior.x, terms, prior, points
        self.evidence, self.others = evidence, others
        self._given: dict[Scalar, Worked] = {}
        possible = bool(evidence.symbols) or sign(evidence.kernel) != 0
        products = Univariate(prior.x, evidence.terms if possible else ())
        shown = tabulating.telling_rows(products, points)
        rows = [None if i is None else self._row(i) for i in shown]
        heading = ("average " * bool(others) + "likelihood",)
        super().__init__(prior.x, rows, evidence.kernel, heading, len(points.values))

    @classmethod
    def of(
        cls,
        likelihood: Sequence[Term],
        variables: Sequence[Symbol],
        prior: tuple[Term, ...],
        evidence: Worked,
        others: Sequence[StatedPart] = (),
    ) -> Hypotheses | None:
        """None unless the prior is of one variable, with several values and finitely many."""
        dist = Univariate(variables[0], prior) if len(variables) == 1 else None
        points = dist.points() if dist else None
        if dist is None or points is None or len(points.values) == 1:
            return None
        return cls(likelihood, dist, points, evidence, others)

    def at(self, terms: Sequence[Term], value: Scalar) -> tuple[Term, ...]:
        return tuple(filter(None, (term.subs({self.x: value}) for term in terms)))

    def priors_at(self, value: Scalar) -> list[StatedPart]:
        return [replaced(part, terms=self.at(part.terms, value)) for part in self.others]

    def given(self, value: Scalar) -> Worked:
        """The likelihood of a value."""
        if value not in self._given:
            priors = (part.terms for part in self.priors_at(value))
            self._given[value] = integrate(reduce(times, priors, self.at(self.terms, value)))
        return self._given[value]

    def _row(self, i: int) -> Row:
        value, prior = self.points.values[i], self.prior.probability_of(self.points, i)
        worked = self.given(value)
        row = Row.of(value, prior, worked.kernel if self.others else worked.value)
        if self.others or worked.value.symbols or not worked.value.flat.coefficient:
            return row
        active = total(term.kernel for term in self.terms if term.subs({self.x: value}) is not None)
        return replaced(row, written=put_in(show(active), {self.x: show(value)}))

    def row(self, value: Scalar) -> Row | None:
        """Any row, whether or not it is shown."""
        values = self.points.values
        return self._row(values.index(value)) if value in values else None

    def with_factors(self, heading: Prose | None, factors: Callable[[Scalar], Node | None]) -> Self:
        """The same table, whose likelihoods show how they arise."""
        rows = [
            replaced(row, factors=factors(row.value)) if row and row.value is not None else row
            for row in self.rows
        ]
        return replaced(self, rows=rows, likelihood=heading or self.likelihood)

    def tabulated(self, from_decimals: bool = False) -> Step:
        """The table, with the words that say how it is filled."""
        plain = len(self.terms) == 1 and not (self.terms[0].region.conditions or self.others)
        plain = plain and not tabulating.is_by_cases(self.terms[0].kernel)
        formula = (", ", quoted(self.terms[0].kernel)) if plain else ()
        each = "For each hypothesis" if self.points.labelled else "At each value"
        words: Prose = (
            f"{each}, multiply the prior by the {'average ' * bool(self.others)}likelihood",
            *formula,
            "." + " The posterior is each product over their total." * (not self._is_grid),
        )
        return next(assuming([self.step(words, from_decimals)], self.evidence))

    @property
    def _is_grid(self) -> bool:
        """Whether the values stand for a continuous parameter, as a coin's biases do."""
        points = self.points
        fractional = not points.labelled and any(as_integer(v) is None for v in points.values)
        return fractional and not self.others

    def remarks(self) -> Iterator[Step]:
        return assuming(self.two_routes() if self._is_grid else (), self.evidence)
