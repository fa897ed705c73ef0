"""A distribution in letters, on which a lesson ends and from which the queries go on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace

from symbayes.algebra.kernel import total
from symbayes.algebra.regions import Axis
from symbayes.algebra.terms import Term
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.tree import Equation, Label, Node, Quantity, Step
from symbayes.exact.scalars import Symbol
from symbayes.explanation.letters.formulas import Formula
from symbayes.explanation.letters.legend import Legend
from symbayes.integration.rule import Named
from symbayes.runtime.records import record


@record
class Lettered:
    """A distribution in the letters that its derivation has introduced, for queries to go on from.

    It is proportional to `term`, once any other axes of that are integrated out. If it is a
    family, perhaps `cut` to a range, it is `named`, with short formulas as its arguments. A
    posterior's `prior` is that of its one variable, in the same letters. For a predictive with no
    closed form, the term is a sampling model times that of its `source`.
    """

    variables: tuple[Symbol, ...]
    term: Term
    legend: Legend
    named: Named | None = None
    cut: Axis | None = None
    prior: Named | None = None
    source: Lettered | None = None
    moments: Mapping[str, Symbol] = field(default_factory=dict)
    """The letters that stand for its "mean" and "variance" given the source and the data."""
    given: tuple[Formula, Formula] | None = None
    """That mean and that variance, if the lesson has them and the term is too long to give them."""
    written: Node | None = None
    """If the term totals 1, the densities that the derivation has named it by."""

    def held_to(self, actual: Sequence[Term], steps: Iterable[Step]) -> Iterator[Step]:
        """The steps, of which the last claims that with its numbers this is the `actual` one."""
        found, own = list(steps), frozenset(self.variables)
        same = actual and self.term.region.variables == actual[0].region.variables >= own
        if found and same and (self.source or self.term.region.variables == own):
            varying = tuple(self.term.region.axes)
            shown = Quantity(Label("p"), self.term.kernel)
            claim = self.legend.in_numbers(agreement(shown, actual, varying))
            found[-1] = replace(found[-1], claims=(*found[-1].claims, claim))
        return iter(found)


@record
class Sequel:
    """The steps from a joint posterior to the distribution of one number, and that in letters."""

    own: tuple[Step, ...]
    lettered: Lettered

    def steps(self, actual: Sequence[Term]) -> Iterator[Step]:
        return self.lettered.held_to(actual, self.own)


def agreement(formula: Node, actual: Sequence[Term], variables: Sequence[Symbol]) -> Equation:
    """That a formula is proportional to some terms, on the region of the first."""
    region = actual[0].region
    whole = total(term.kernel for term in actual if term.region == region)
    sides = formula, Quantity(Label("p"), whole.split(frozenset(variables))[0])
    return Equation(sides, tuple(variables), assuming=throughout(region))
