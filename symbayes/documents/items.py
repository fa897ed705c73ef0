"""What a user adds to a document, as blocks and workings."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import sympy

from symbayes.data.reading import read_expression
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Detail, Equation, Label, Prose, Step, Verbatim
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.mixtures import is_from_scipy, read_distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.queries.information import InformationMatrix
from symbayes.documents import given_data, networks, phrases
from symbayes.documents.blocks import (
    Block,
    Drawing,
    Paragraph,
    Snapshot,
    styled,
)
from symbayes.documents.citing import Ledger, Working
from symbayes.documents.prose import is_number, paragraphs, quoted
from symbayes.documents.wording import equal_to, valued
from symbayes.errors import InputTypeError
from symbayes.explanation import naming
from symbayes.inference.joint import Joint
from symbayes.inference.laplace import LaplaceApproximation
from symbayes.inference.model import Model
from symbayes.printing import layout
from symbayes.printing.decimals import DIGITS
from symbayes.printing.number_style import NumberStyle
from symbayes.results.decision import Decision
from symbayes.results.derivation import Derivation
from symbayes.results.estimates import Estimates
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.printable import Passage
from symbayes.results.result import Bounds, Result
from symbayes.results.tables import Summary

Item: TypeAlias = Block | Working


class Reader(NamedTuple):
    """Turns what a user adds into blocks."""

    style: NumberStyle
    derived: frozenset[str]
    """What the handout has derived that this goes on from."""
    nested: Sequence[tuple[str, frozenset[str]]] = ()
    """The same of each handout inside it, by its title, for results on that handout's data."""
    as_answer: bool = False

    def blocks(self, item: object, detail: Detail | None, caption: Prose = ()) -> Sequence[Item]:
        """`caption` goes under a figure, and before anything else."""
        if "matplotlib.figure" in sys.modules:  # or else it can be no figure
            from symbayes.plotting.figures import snapshot

            if taken := snapshot(item):
                return [Snapshot(caption, *taken)]
        if detail is not None:
            layout.parts((), detail)
        return [*[Paragraph(caption)] * bool(caption), *self._blocks(item, detail)]

    def _worked(self, detail: Detail, derivation: Derivation) -> list[Item]:
        """Nothing, if no step would be printed."""
        derived, source = self._earlier(derivation.steps)
        working = Working((derivation,), detail, self.style, derived, source=source)
        printed = layout.parts([step for run in working.runs for step, _ in run], detail)
        return [working] if printed else []

    def _earlier(self, steps: Sequence[Step]) -> tuple[frozenset[str], str]:
        """What some steps go on from, and its title if other working may have used its letters."""
        data = Ledger()
        data.enter([step for step in steps if self.nested and step.abridged is not None][:1])
        titles = [title for title, _ in self.nested]
        for title, derived in reversed(self.nested) if data.printed else ():
            if derived >= data.printed:
                unique = title * (titles.count(title) == 1)
                if derived is self.nested[-1][1]:
                    return derived, unique * self.as_answer
                if unique:
                    return derived, unique
        return self.derived, ""

    def _blocks(self, item: object, detail: Detail | None) -> Iterator[Item]:
        match item:
            case NamedAnswer() if detail is not None:
                yield from self._blocks(item._result, detail)
            case Result():
                working = () if detail is None else self._worked(detail, item.derivation)
                yield from working or [self.style.answer(item.statement())]
                yield from [Paragraph(item.note())] if item.note() and not working else []
            case Derivation():
                yield from self._worked(detail or "brief", item)
            case Decision() | Estimates() | Bounds() if detail is not None:
                yield from self._worked(detail, item.derivation) or self._blocks(item, None)
            case Distribution() if self.as_answer and detail is not None:
                yield from self._worked(detail, item.derivation) or self._blocks(item, None)
            case Decision():
                yield from styled([item.table, *map(Paragraph, item.remarks())], self.style)
            case Estimates():
                yield from self._blocks(item.results(), None)
            case InformationMatrix() | LaplaceApproximation():
                yield from self._worked(detail, item.derivation) if detail else ()
                stated = (Paragraph(b) if isinstance(b, tuple) else b for b in item._blocks() if b)
                yield from styled([*stated], self.style)
            case Summary():
                yield from styled([item.table], self.style)
            case Distribution():
                yield from _distribution(item, self.style)
            case _ if is_from_scipy(item):
                yield from self._blocks(read_distribution(item), detail)
            case Likelihood():
                yield from styled([item.statement()], self.style)
            case Model():
                yield from styled([Paragraph(item.description())], self.style)
            case Bounds():
                yield from (self.style.answer(end.statement()) for end in item)
            case list() | tuple() if item[1:] and all(map(is_number, item)):
                yield from paragraphs(item)
            case _ if (results := quoted(item)) is not None:
                yield from self._blocks(results, detail) if detail else ()
                yield from paragraphs(item)
            case list() | tuple():
                yield from (block for part in item for block in self.blocks(part, detail))
            case _ if isinstance(item, str | Verbatim) or is_number(item):
                yield from paragraphs(item)
            case sympy.Basic():
                yield Equation((show_expression(read_expression(item, strict=False)),))
            case Passage():
                yield from (
                    Paragraph(b) if isinstance(b, tuple) else b for b in item._styled(self.style)
                )
            case _ if given_data.is_table(item) or given_data.is_boolean(item) or _is_array(item):
                yield from paragraphs([item])
            case _:
                place = "an answer" if self.as_answer else "a document"
                raise InputTypeError(
                    f"A {type(item).__name__} cannot go into {place}. Add a result, a "
                    "derivation, a table such as .summary(), a distribution, a data frame, "
                    f"{'a document, ' * (not self.as_answer)}or a matplotlib figure."
                )


def _is_array(item: object) -> bool:
    return hasattr(item, "__array__") or isinstance(item, range)


def conclusions(item: object) -> Iterator[Paragraph]:
    """A sentence of the conclusion for each number that has a name."""
    if isinstance(item, Bounds):
        if not any(end.symbolic for end in item):
            lower, upper = (valued(end.kernel, DIGITS, exact=False) for end in item)
            yield Paragraph(("The interval found above runs from ", *lower, " to ", *upper, "."))
    elif isinstance(item, Decision):
        yield Paragraph(item.remarks()[0])
    elif isinstance(item, list | tuple):
        yield from (sentence for part in item for sentence in conclusions(part))
    elif isinstance(item, Result) and isinstance(item.label, Label) and not item.symbolic:
        event, given = item.label.arguments[:-2], item.label.arguments[-2:]
        if item.label.head == "P" and given == (" | ", "data"):
            chance = valued(item.kernel, DIGITS)
            yield Paragraph(("The posterior probability that ", *event, " is ", *chance, "."))
        else:
            yield Paragraph(
                ("We also found that ", item.label, *equal_to(item.kernel, DIGITS), ".")
            )


def _distribution(distribution: Distribution, style: NumberStyle) -> Iterator[Block]:
    stated = distribution.stated if isinstance(distribution, Joint) else None
    if stated and networks.has_tables(stated):
        yield from styled([*networks.stated(stated)], style)
        return
    subject = distribution.subject() or (distribution.role or "distribution",)
    table = distribution.table()
    if table is None or (None in table.rows and phrases.is_stated(distribution)):
        words = ("The ", *subject, *phrases.predicate(phrases.distribution(distribution, style)))
        yield Paragraph((*words, "."))
    else:
        parents = distribution.parents if isinstance(distribution, Conditional) else ()
        rest = (" for each value of ", *naming.names(parents)) if parents else ()
        yield Paragraph(("This table gives the ", *subject, *rest, "."))
        yield from styled([table], style)
    if len(distribution.variables) == 1 and not distribution.parameters and distribution.proper:
        yield Drawing((), (distribution.plot,))
