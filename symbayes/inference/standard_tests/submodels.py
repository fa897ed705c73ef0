"""The submodels of a linear model: their Bayes factors, and the probability of each term."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from symbayes import limits
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.data.columns import is_collection
from symbayes.data.labels import listed
from symbayes.data.reading import shown
from symbayes.derivation.tree import Label, Prose, Step, Table
from symbayes.errors import InputError
from symbayes.exact.balls import midpoint
from symbayes.exact.scalars import Scalar
from symbayes.inference.model import Model
from symbayes.inference.standard_tests.reports import StandardTest
from symbayes.results.derivation import Derivation
from symbayes.results.printable import Block
from symbayes.results.result import Result
from symbayes.results.tables import Summary, Tabular
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.standard_tests import selection
    from symbayes.explanation.lessons.standard_tests.wording import Wording
    from symbayes.inference.standard_tests.sentences import Sentence
else:
    selection = DeferredModule("symbayes.explanation.lessons.standard_tests.selection")

Terms: TypeAlias = tuple[str, ...]

_ROWS_PRINTED = 8  # of the table, where the whole analysis is printed
_MOST_TABULATED = 64  # submodels that are worked out just to print the analysis


class SubmodelTest(StandardTest):
    """The Bayes factor of one submodel against another."""

    def __init__(self, analysis: Submodels, terms: Terms, against: Terms) -> None:
        models = analysis._model(terms, "H1"), analysis._model(against, "H0")
        working = partial(analysis._working, terms, against)
        super().__init__(models, working, partial(analysis._wording, terms, against))
        self._analysis, self._pair, self.scale = analysis, (terms, against), analysis.scale

    def at_scale(self, scale: Any) -> SubmodelTest:
        return self._analysis.at_scale(scale).bayes_factor(*self._pair)

    def _key(self) -> Prose:
        first, second = (f" is “{selection.name_of(terms)}”" for terms in self._pair)
        return (" ", Label("H", "1"), first, ", and ", Label("H", "0"), second, ".")


class Submodels(Tabular):
    """A linear model with some `terms`, and every model that leaves some of them out.

    An interaction needs its `margins`, and the `kept` terms are in every row of the table.
    """

    def __init__(
        self, terms: Terms, margins: Mapping[str, Terms] | None = None, kept: Terms = ()
    ) -> None:
        self.terms, self._margins, self._kept = terms, margins or {}, kept
        self._free = [term for term in terms if term not in kept]

    # What a kind of linear model says for itself. Terms come in their own order.

    scale: Scalar | None
    _table_bits = 48  # so that most later questions need no second quadrature

    def at_scale(self, scale: Any) -> Submodels:
        raise NotImplementedError

    def plot(self, ax: Axes | None = None) -> Axes:
        raise NotImplementedError

    def _estimates(self) -> tuple[Summary, Sequence[Step]]:
        """The table of the coefficients or effects, and the steps to their posterior."""
        raise NotImplementedError

    def _plot_caption(self) -> str:
        """What `plot` draws, with a capital and no full stop."""
        return "The posterior means of the effects, with their 95% intervals"

    def _model(self, terms: Terms, name: str) -> Model:
        raise NotImplementedError

    def _working(self, terms: Terms, against: Terms, label: Label, value: Kernel) -> Iterator[Step]:
        """The derivation of one submodel's Bayes factor against another, from the data on."""
        raise NotImplementedError

    def _wording(self, terms: Terms, against: Terms) -> Wording:
        raise NotImplementedError

    def _factor(self, terms: Terms) -> Kernel:
        """The Bayes factor against the intercept alone."""
        return self._model(terms, "H1").evidence.kernel / self._null.evidence.kernel

    @cached_property
    def _null(self) -> Model:
        return self._model((), "H0")

    def model(self, terms: Any = None) -> Model:
        """The ordinary model with these terms: all for None, and only an intercept for ()."""
        own = self._read(terms)
        return self._model(own, selection.name_of(own))

    def bayes_factor(self, terms: Any = None, against: Any = ()) -> SubmodelTest:
        """The Bayes factor of the model with these terms against that with the others."""
        return SubmodelTest(self, self._read(terms), self._read(against))

    def plot_sensitivity(self, ax: Axes | None = None) -> Axes:
        """The Bayes factor of all the terms, against the scale of their prior."""
        return self._overall.plot_sensitivity(ax)

    def sentence(self) -> Sentence:
        """The evidence for all the terms together, in one sentence for a paper."""
        return self._overall.sentence()

    @cached_property
    def _overall(self) -> SubmodelTest:
        return self.bayes_factor(None, self._kept)

    @property
    def derivation(self) -> Derivation:
        """That of the Bayes factor of all the terms."""
        return self._overall.derivation

    def inclusion_probability(self, term: str) -> Result:
        """The posterior probability of the submodels that have this term."""
        if is_collection(term):
            raise InputError(
                f"The term is {shown(term)}. Give one name, or ask for .inclusion_table()."
            )
        own = self._term(term)
        if own in self._kept:
            raise InputError(
                f"The random factor {own!r} is in every submodel. For the evidence that it "
                "matters, use .bayes_factor(None, against=the other terms)."
            )
        value = selection.added(b for terms, b in self._factors.items() if own in terms)
        value /= self._total
        label = Label("P", arguments=(own, " included | data"))
        return Result(value, label, partial(self._inclusion_steps, own, label, value))

    def _inclusion_steps(self, term: str, label: Label, value: Kernel) -> Iterator[Step]:
        best = next(terms for terms in self._ranked if terms != self._kept)
        yield from self._working(best, self._kept, Label("B"), self._factors[best])
        yield from selection.inclusion_steps(self._ranked, self._kept, term, label, value)

    def table(self) -> Summary:
        """Each submodel's Bayes factor and posterior probability, from the most probable down."""
        return Summary(selection.table(self._ranked, self._kept, self._total))

    def inclusion_table(self) -> Summary:
        """Each term's probability before and after the data, and the ratio of those odds."""
        return Summary(selection.inclusion_table(self._factors, self._free, self._total))

    def _cells(self) -> Table:
        return self.table().table

    def _blocks(self) -> Iterator[Block]:
        yield selection.caption(self._wording(self.terms, self._kept))
        if 2 ** len(self._free) > _MOST_TABULATED and not self._margins:
            yield selection.terms_in_words(self.terms)
        else:
            yield selection.table(self._ranked, self._kept, self._total, _ROWS_PRINTED)

    def _subsets(self) -> list[Terms]:
        """Built up a term at a time, each of which comes after its margins."""
        found: list[Terms] = [()]
        remedy = "Use fewer terms, or ask for single models with .bayes_factor."
        for term in self.terms:
            needs = set(self._margins.get(term, ()))
            more = [(*terms, term) for terms in found if needs.issubset(terms)]
            found = more if term in self._kept else found + more
            limits.require(len(found), limits.SUBMODELS, "submodels or more", remedy)
        return found

    @cached_property
    def _factors(self) -> dict[Terms, Kernel]:
        """Against the submodel with only the kept terms. Their digits are found here, in one go."""
        base = self._factor(self._kept) if self._kept else ONE
        found = {}
        for terms in progress(self._subsets(), "submodels"):
            found[terms] = (
                ONE if terms == self._kept else selection.added([self._factor(terms) / base])
            )
            enclosure(found[terms], self._table_bits)
        return found

    @cached_property
    def _ranked(self) -> dict[Terms, Kernel]:
        rows = sorted(self._factors.items(), key=lambda row: -midpoint(enclosure(row[1], 24)))
        return dict(rows)

    @cached_property
    def _total(self) -> Kernel:
        return selection.added(self._factors.values())

    def _term(self, term: Any) -> str:
        """An interaction may name its factors in any order."""
        name = str(term)
        alike = (t for t in self._margins if sorted(t.split(":")) == sorted(name.split(":")))
        if (found := name if name in self.terms else next(alike, None)) is None:
            raise InputError(
                f"There is no term {shown(term)}. The terms are {listed(self.terms, 20)}. Give "
                "several as a list; a formula is not read."
            )
        return found

    def _read(self, terms: Any) -> Terms:
        if terms is None:
            return self.terms
        given: Sequence[Any] = [*terms] if is_collection(terms) else [terms]
        chosen = {*map(self._term, given)}
        for term in chosen:
            if absent := [m for m in self._margins.get(term, ()) if m not in chosen]:
                raise InputError(
                    f"The interaction {term!r} needs {listed(absent)} beside it. Add those terms."
                )
        return tuple(term for term in self.terms if term in chosen)
