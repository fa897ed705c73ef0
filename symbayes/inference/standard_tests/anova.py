"""The default Bayes factors for analysis of variance of Rouder et al. (2012), as ordinary models.

A term's effects are Normal(0, gv) on orthonormal contrasts that total zero, and each term has its
own inverse gamma g. The grand mean has a flat prior, and the variance v has the prior 1/v.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from operator import sub
from typing import TYPE_CHECKING, Any, TypeVar

import sympy
from flint import fmpq

from symbayes import limits
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term, times
from symbayes.data.columns import is_collection
from symbayes.data.designs import Cell, Design, Names
from symbayes.data.labels import listed
from symbayes.data.reading import shown
from symbayes.data.variables import (
    leading,
    level_name,
    named_columns,
    read_factor,
    read_measurements,
)
from symbayes.derivation.compact import in_decimals
from symbayes.derivation.tree import Label, Prose, Step, Table
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.families.continuous import InverseGamma
from symbayes.distributions.families.densities import Improper
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.queries.summaries import quantile_name
from symbayes.distributions.queryable import read_share
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, SymbayesError, UnsolvedError
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar
from symbayes.explanation.lessons.standard_tests.layout import EFFECT, VARIANCE, Layout
from symbayes.inference.model import Model
from symbayes.inference.standard_tests.estimates import Coefficient
from symbayes.inference.standard_tests.options import read_scale
from symbayes.inference.standard_tests.submodels import Submodels, Terms
from symbayes.integration.engine import Worked, integrate
from symbayes.results.printable import Block
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import progress, watched
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.standard_tests import variance_analysis
    from symbayes.explanation.lessons.standard_tests.wording import Wording
    from symbayes.integration import pencils
else:
    pencils = DeferredModule("symbayes.integration.pencils")
    variance_analysis = DeferredModule(
        "symbayes.explanation.lessons.standard_tests.variance_analysis"
    )

T = TypeVar("T")

_SCALES = HALF, real_power(HALF, HALF), fmpq(1)
_MOST_UNBALANCED = 3  # terms, each of which is a dimension of one grid
_ANY_EFFECT = Region({EFFECT: Interval()})
_JEFFREYS = Improper(1 / VARIANCE, (VARIANCE, 0, None))


class _Stated(Model):
    """It tells the engine that an unbalanced design's polynomials are those of a covariance."""

    def __init__(self, likelihood: Likelihood, prior: Any, layout: Layout) -> None:
        super().__init__(likelihood, prior)
        self.layout = layout

    @cached_property
    def evidence(self) -> Worked:
        layout, found = self.layout, None
        (term,) = times(self.likelihood_terms, self.joint_prior.terms)
        if layout.strata is None:
            gs = [layout.terms[own] for own in layout.ordered]
            found = pencils.integrate_pencil(term, VARIANCE, gs, *layout.pencil[:2])
        return found or integrate([term])


class _Effect(Coefficient):
    def description(self) -> Prose:
        words = "a mixture of Student t distributions, with median about "
        return (words, *in_decimals(self.median().kernel))


class Anova(Submodels):
    """An analysis of variance. The priors of its fixed effects have the `scale`."""

    scale: Scalar
    _table_bits = 24  # as each costs much in three dimensions

    def __init__(self, design: Design, scale: Any) -> None:
        self._design, self.scale = design, read_scale(scale, _SCALES)
        fixed = [name for name in design.factors if name not in design.random]
        limits.require(2 ** len(fixed), limits.SUBMODELS, "terms", "Use fewer factors.")
        terms = [t for k in range(len(fixed)) for t in combinations(fixed, k + 1)]
        terms += [(name,) for name in design.random]
        self._names = {":".join(term): term for term in terms}
        if len(self._names) < len(terms):
            twice = next(":".join(t) for t in terms if self._names[":".join(t)] != t)
            raise InputError(
                f"The name {twice!r} would stand for two terms, as a colon joins the factors of an "
                "interaction. Rename the factor that has a colon."
            )
        margins = {
            name: tuple(map(":".join, combinations(term, len(term) - 1)))
            for name, term in self._names.items()
            if term[1:]
        }
        super().__init__(tuple(self._names), margins, design.random if fixed else ())
        self._models: dict[Terms, tuple[Layout, Model]] = {}
        self._effects: dict[tuple[Names, Cell], Distribution] = {}

    def at_scale(self, scale: Any) -> Anova:
        """The same analysis under priors of another scale on the fixed effects."""
        return Anova(self._design, scale)

    def _layout(self, terms: Terms) -> Layout:
        numbered = enumerate(self._names.items(), start=1)
        letters = {
            term: sympy.Symbol(f"g_{k}" if self.terms[1:] else "g")
            for k, (name, term) in numbered
            if name in terms
        }
        scales = {t: fmpq(1) if t[0] in self._design.random else self.scale for t in letters}
        return Layout(self._design, letters, scales)

    def _stated(self, terms: Terms) -> tuple[Layout, Model]:
        if terms not in self._models:
            layout = self._layout(terms)
            _require_within_reach(layout)
            _require_residual(layout)
            source = Source(frozenset({VARIANCE, *layout.terms.values()}), summary=self._design.y)
            likelihood = Likelihood((Term(layout.likelihood()),), (source,))
            priors = {g: InverseGamma.of(layout.prior(term)) for term, g in layout.terms.items()}
            self._models[terms] = (
                layout,
                _Stated(likelihood, {VARIANCE: _JEFFREYS, **priors}, layout),
            )
        return self._models[terms]

    def _model(self, terms: Terms, name: str) -> Model:
        model = self._stated(terms)[1]
        return replaced(model, name=name, evidence=model.evidence)

    def _working(self, terms: Terms, against: Terms, label: Label, value: Kernel) -> Iterator[Step]:
        effect, null = ((self._stated(own)[0], self._factor(own)) for own in (terms, against))
        return variance_analysis.factor_steps(effect, null, label, value)

    def _wording(self, terms: Terms, against: Terms) -> Wording:
        return variance_analysis.wording(self._layout(terms), self._layout(against), self.scale)

    def effect(self, term: str, level: Any) -> Distribution:
        """The posterior of one level's departure from the grand mean, under the full model.

        For an interaction, `level` has a level of each of its factors, in the order of `term`.
        """
        name = self._term(term)
        names, written = self._names[name], str(term)
        levels = [*level] if is_collection(level) else [level]
        if len(levels) != len(names):
            raise InputError(
                f"A level of {name!r} has one label for each of {listed(names)}, and this is "
                f"{shown(level)}. Give {'a tuple of them' if names[1:] else 'one label'}."
            )
        order = names if written == name else written.split(":")
        chosen = dict(zip(order, levels, strict=True))
        if chosen.keys() != {*names}:
            raise InputError(f"Write the term as {name!r}, with its levels in that order.")
        return self._effect(names, tuple(self._place(f, chosen[f]) for f in names))

    def _place(self, factor: str, level: Any) -> int:
        levels, label = self._design.factors[factor].levels, level_name(level)
        if label not in levels:
            raise InputError(
                f"The factor {factor!r} has no level {shown(level)}. Its levels are "
                f"{listed(levels, 20)}."
            )
        return levels.index(label)

    def _effect(self, term: Names, cell: Cell) -> Distribution:
        if (term, cell) not in self._effects:
            layout, model = self._stated(self.terms)
            if term[0] in self._design.random and self._kept:
                raise InputError(
                    f"The random factor {term[0]!r} is a nuisance, whose effects are averaged "
                    "over. Ask for those of a fixed term."
                )
            if layout.strata is None and self.terms[2:]:
                raise UnsolvedError(
                    f"{layout.obstacle} and has three terms or more, so the posterior of its "
                    "effects cannot be certified. Analyse one fixed factor with at most one random "
                    f"one{', or give every cell equally many rows' * bool(layout.uneven)}."
                )
            if outer := [s.term[0] for s in layout.strata or () if term in s.within]:
                raise UnsolvedError(
                    f"The levels of {term[0]!r} are nested in those of {listed(outer)}, so their "
                    f"effects cannot be certified. Ask for those of {outer[0]!r}."
                )
            joint = Term(layout.with_effect(term, cell) / model.evidence.kernel, _ANY_EFFECT)
            steps = partial(variance_analysis.effect_steps, layout, term, cell)
            terms = times([joint], model.joint_prior.terms)
            name = f"the effect at {_cell(self._design, term, cell)}"
            found = Derived((EFFECT,), terms, steps, "posterior")
            if layout.strata is None:
                given = layout.unbalanced_effect(term, cell), layout.pencil[:2]
                meshed = pencils.effect_posterior(EFFECT, terms[0], model.evidence, *given)
                found = replaced(found, univariate=meshed) if meshed else found
            self._effects[term, cell] = _Effect(found, f"posterior of {name}", name)
        return self._effects[term, cell]

    def _estimated(
        self, mass: Any, digits: Callable[[Kernel], T]
    ) -> list[tuple[str, str, list[T]]]:
        """The median and the interval of each fixed effect. Two levels mirror each other."""
        design, rows = self._design, []
        terms = [term for name, term in self._names.items() if name not in self._kept]
        count = sum(math.prod(design.levels(term)) for term in terms)
        limits.require(count, limits.EFFECTS, "effects", "Ask for single ones with .effect.")
        self._stated(self.terms)
        for term, cell in progress([(t, c) for t in terms for c in design.cells(t)], "effects"):
            flips = [i * (n == 2) for i, n in zip(cell, design.levels(term), strict=True)]
            own = self._effect(term, tuple(map(sub, cell, flips)))
            middle, lower, upper = (x.kernel for x in (own.median(), *own.interval(mass)))
            values = [-middle, -upper, -lower] if sum(flips) % 2 else [middle, lower, upper]
            rows.append(
                (":".join(term), ", ".join(design.labels(term, cell)), [*map(digits, values)])
            )
        return rows

    def effects(self, mass: Any = "0.95") -> Summary:
        """The posterior median and equal-tailed interval of each fixed effect."""
        share = read_share(mass, "the mass")
        header = "term", "level", "median", *(quantile_name((1 + k * share) / 2) for k in (-1, 1))
        rows = (((t,), (level,), *cells) for t, level, cells in self._estimated(share, in_decimals))
        return Summary(Table(tuple((name,) for name in header), tuple(rows), keys=2))

    def _estimates(self) -> tuple[Summary, list[Step]]:
        layout = self._stated(self.terms)[0]
        term = next(iter(layout.terms))
        first = next(self._design.cells(term))
        return self.effects(), [*variance_analysis.shrinkage_steps(layout, term, first)]

    def plot(self, ax: Axes | None = None, *, mass: Any = "0.95") -> Axes:
        """The posterior median and interval of each fixed effect."""
        import numpy as np

        from symbayes.plotting import data_plots

        share = read_share(mass, "the mass")
        rows = self._estimated(share, lambda value: float(enclosure(value, 12)))
        numbers = np.array([values for _, _, values in rows])
        band = data_plots.Band(np.arange(len(rows), dtype=float), *numbers.T)
        noun = f"median and {float(100 * share):.10g}% interval"
        return data_plots.forest(band, [f"{term} = {level}" for term, level, _ in rows], noun, ax)

    def _plot_caption(self) -> str:
        return "The posterior medians of the effects, with their 95% intervals"

    def _subsets(self) -> list[Terms]:
        """The whole table is refused before any of it is worked."""
        found = super()._subsets()
        self._stated(self.terms)
        return found

    def _blocks(self) -> Iterator[Block]:
        """Where there is no table, it says why."""
        try:
            yield from super()._blocks()
        except SymbayesError as error:
            yield (f"It has no table of submodels. {error}",)


def _cell(design: Design, term: Names, cell: Cell) -> str:
    pairs = zip(term, design.labels(term, cell), strict=True)
    return " and ".join(f"{name} = {level!r}" for name, level in pairs)


def _require_within_reach(layout: Layout) -> None:
    design, terms = layout.design, [*layout.terms]
    for term in terms:
        counts = design.counts(term)
        if len(counts) < math.prod(design.levels(term)):
            empty = next(cell for cell in design.cells(term) if cell not in counts)
            raise InputError(
                f"No row has {_cell(design, term, empty)}. With that cell empty, the interaction "
                f"{':'.join(term)!r} cannot be estimated. Merge or drop a level, or leave the "
                f"interaction out, as in .bayes_factor({[*term]}). A factor that names the "
                "subjects belongs in random=."
            )
    if layout.strata is not None:
        return
    reason, remedy = layout.obstacle, "average y within each level of the innermost factor"
    if names := layout.uneven:
        counts = design.counts(names)
        full = len(counts) == math.prod(design.levels(names))
        reason += (
            f": the {'cells' if names[1:] else 'levels'} of {listed(names)} have from "
            f"{min(counts.values()) * full} to {max(counts.values())} rows"
        )
        remedy = "give every cell equally many rows"
    if len(terms) > _MOST_UNBALANCED:
        few = [term[0] for term in terms if not term[1:]][-_MOST_UNBALANCED:]
        raise UnsolvedError(
            f"{reason}. The {len(terms)} terms of this model then need an integral in too many "
            "dimensions that do not separate, and its digits cannot be certified. Ask for a model "
            f"of {_MOST_UNBALANCED} terms at most, as in .bayes_factor({few}), or {remedy}."
        )
    limits.require(
        sum(math.prod(design.levels(term)) for term in layout.ordered[1:]),
        limits.UNBALANCED_CELLS,
        "levels and cells beside the largest factor of such a design",
        f"{reason}. Merge some levels, ask for fewer terms, or {remedy}.",
    )


def _require_residual(layout: Layout) -> None:
    df, squares = layout.residual
    names = [":".join(term) for term in layout.terms]
    fewer = "ask for a model with fewer terms" if names[1:] else "leave that factor out"
    if df < 1:
        raise InputError(
            f"There are too few rows: the mean and the effects of {listed(names)} use up all "
            f"{layout.design.size:,}, and none is left to estimate the variance. Give more than "
            f"one row in some cell, or {fewer}."
        )
    if not squares:
        raise InputError(
            f"The effects of {listed(names)} fit y perfectly, which leaves no estimate of the "
            f"variance, and no finite Bayes factor. Give y unrounded, or {fewer}."
        )


@watched
def anova(y: Any, factors: Any, *, random: Any = (), scale: Any = HALF) -> Anova:
    """The Bayes factors of an analysis of variance, for each choice of its terms.

    `factors` is a data frame or a dict of columns of labels. The terms are named "a", "b" and
    "a:b". A factor in `random`, such as the subjects of repeated measures, has no interactions,
    and its prior has the scale 1.

    >>> scores = [3, 5, 4, 6, 8, 7, 9, 8]
    >>> print(anova(scores, {"group": list("aaaabbbb")}).bayes_factor().evalf(4))
    10.03
    """
    columns = named_columns(factors, "the factors")
    response = read_measurements(y, "y")
    if response.denominator is None and not all(isinstance(x, fmpq) for x in response):
        raise InputError("y holds an irrational number. Give its values as decimals or fractions.")
    first = leading(y, *columns.values())
    read = {
        name: read_factor(column, f"the factor {name!r}", first, len(response))
        for name, column in columns.items()
    }
    chosen = [*map(str, random if is_collection(random) else [] if random is None else [random])]
    for name in chosen:
        if name not in read:
            raise InputError(
                f"random= names {shown(name)}, which is not among the factors {listed(read)}. Give "
                "its column among the factors too, or correct the name."
            )
    design = Design(response, read, tuple(name for name in read if name in chosen))
    if not design.total:
        raise InputError(
            f"y is {shown(response[0])} in every row, so there is no variation to explain. Check "
            "that it is the right column."
        )
    for a, b in combinations(read, 2):
        if design.levels((a,)) == design.levels((b,)) and design.fixes(a, b):
            raise InputError(
                f"The factors {a!r} and {b!r} divide the rows in the same way, so their effects "
                "cannot be told apart. Leave one of them out."
            )
    found = Anova(design, scale)
    for name in read:
        _require_residual(found._layout((name,)))
    return found
