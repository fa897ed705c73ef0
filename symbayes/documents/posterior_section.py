"""The posterior in a handout: its derivation, its summaries, its figures and the conclusion."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.sorting import sorted_values
from symbayes.derivation.display import decimal, settled
from symbayes.derivation.tree import Detail, Label, Leaf, Prose, Step, Table, step
from symbayes.distributions.distribution import Distribution
from symbayes.documents.blocks import (
    Block,
    CaptionedPanel,
    Heading,
    figures,
    say,
    titled,
    worked,
)
from symbayes.documents.citing import Ledger
from symbayes.documents.estimates import Estimates
from symbayes.documents.model_sections import MOST_PLOTTED, finite_values, is_possible, numeric
from symbayes.documents.wording import joined
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.group_lesson import GroupLesson
from symbayes.inference.model import Model
from symbayes.printing.letters import parts
from symbayes.printing.number_style import NumberStyle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

_MOST_ROWS, _FEW_ROWS = 24, 6
_FEWEST_GROUPS = 3  # that are drawn as intervals side by side
_SHORT_WORKING = 3  # steps


class PosteriorSection:
    def __init__(self, model: Model, ledger: Ledger, detail: Detail) -> None:
        self.model, self.ledger, self.detail = model, ledger, detail
        groups = model.lesson if isinstance(model.lesson, GroupLesson) else None
        if groups and len(groups.parameters) < _FEWEST_GROUPS:
            groups = None
        self.like: Sequence[Symbol] = groups.parameters if groups else ()
        self.observed = groups.estimates() if groups else None
        self.singles = [x for x in model.parameters if x not in self.like]

    def _marginals(self, variables: Sequence[Symbol]) -> list[Distribution]:
        found = []
        for x in variables:
            with suppress(SymbayesError):  # the joint posterior is given all the same
                found.append(self.model.posterior(x))
        return found

    def derivation(self, after_evidence: bool) -> Iterator[Block]:
        model = self.model
        if not is_possible(model):
            yield say("The data are impossible under this model, so there is no posterior.")
            return
        steps = model.posterior().derivation.steps
        by_lesson = model.lesson is not None and model.lesson.posterior_steps() is not None
        found = self.ledger.enter(
            not_yet_worked(steps, model) if after_evidence and not by_lesson else steps
        )
        several = len(model.parameters) > 1
        marginals = self._marginals([*self.like[:1], *self.singles[:_MOST_ROWS]] * several)
        if isinstance(model.lesson, GroupLesson) and not model.lesson.shared:
            marginals = self._marginals(self.singles[:_MOST_ROWS])  # its table gives the others
            by_lesson = False
        found += self._marginal_steps(marginals, by_lesson)
        yield from worked(found, self.detail)
        if not several:
            yield from self._mean(model.posterior())

    def _marginal_steps(self, marginals: Sequence[Distribution], derive: bool) -> Iterator[Step]:
        """What the joint posterior leaves unsaid. One marginal of each family shows how."""
        unsaid = [m for m in marginals if not (m.form and self.ledger.mentions(m.description()))]
        kinds: set[str | None] = set()
        stated: list[Prose] = []
        for marginal in unsaid:
            kind = marginal.form.named.family if marginal.form else None
            if derive and (kind not in kinds or self.like):
                kinds.add(kind)
                if any(s.equations for s in self.ledger.copy().enter(marginal.derivation.steps)):
                    yield from self.ledger.enter(marginal.derivation.steps)
            elif kind:
                words = (Leaf(marginal.variables[0]), " | data ~ ", *marginal.description())
                stated.append((Label("", arguments=words),))
        if stated:
            opening = "In the same way, " if kinds else "For each parameter alone, "
            yield step((opening, *joined(stated[:MOST_PLOTTED]), "."), detail="brief")

    def _mean(self, posterior: Distribution) -> Iterator[Block]:
        """A family's mean in letters, which shows how it weighs the prior against the data."""
        lettered = posterior.lettered
        if lettered is None or lettered.named is None or lettered.cut is not None:
            return
        with suppress(SymbayesError):
            steps = posterior.mean().derivation.steps
            if 0 < len(self.ledger.copy().enter(steps)) <= _SHORT_WORKING:
                yield Heading(("The posterior mean",), minor=True)
                yield from worked(self.ledger.enter(steps), self.detail, numbered=False)

    def results(self, style: NumberStyle) -> Iterator[Block]:
        model = self.model
        if not (is_possible(model) and numeric(model)) or len(finite_values(model)) == 1:
            return
        lone = len(model.parameters) == 1
        own = Estimates(self._marginals(_some(self.singles)), style, lone)
        groups = Estimates(self._marginals(_some(self.like)), style, lone)
        yield from self._tables(own, groups)
        yield from figures([*self._panels(own, groups)])
        readings = [*filter(None, map(own.reading, range(min(len(own.marginals), MOST_PLOTTED))))]
        words = [word for reading in readings for word in ("; ", *reading)][1:]
        said = [*[("Given the data, ", *words, ".")] * bool(words), *self._narrowing(groups)]
        if said:
            yield Heading(("Conclusion",), minor=True)
            yield say(*[word for sentence in said for word in (" ", *sentence)][1:])

    def _tables(self, own: Estimates, groups: Estimates) -> Iterator[Block]:
        """One table, unless the groups lack a summary that the other parameters have."""
        found = [estimates for estimates in (own, groups) if estimates.marginals]
        headers = dict.fromkeys(e.header for e in found if len(e.header) > 1)
        count = len(self.model.parameters)
        hidden = count - sum(len(e.marginals) for e in found)
        subject = "posterior" if count == 1 else "marginal posterior of each parameter"
        subject = f"marginal posteriors of {count - hidden} parameters" if hidden else subject
        opening = (
            f"The {'tables summarise' if len(headers) > 1 else 'table summarises'} the {subject}"
        )
        opening += ", by numerical integration" * any(e.numerical for e in found) + "."
        opening += f" The other {hidden:,} are not shown." * bool(hidden)
        apart = len({e.header for e in found}) > 1
        lacking = [e.lacking("The groups'" if e is groups and apart else "The") for e in found]
        words = (*[opening] * bool(headers), *chain(*dict.fromkeys(lacking)))
        yield from [say(str(words[0]).lstrip(), *words[1:])] if words else []
        for header in headers:
            yield Table(header, tuple(row for e in found if e.header == header for row in e.rows()))

    def _panels(self, own: Estimates, groups: Estimates) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        model, lone = self.model, len(self.model.parameters) == 1
        fitted = [*(self._shrinkage(groups) if self.like else fits.fit(model))]
        shown = list(range(len(own.marginals)))[: MOST_PLOTTED - len(fitted)]
        if lone:
            prior = "prior, the " * (not model.joint_prior.improper)
            yield CaptionedPanel(model.plot, (f"The {prior}likelihood and the posterior",))
            shown *= not (fitted or finite_values(model))
        elif self.like and fitted and not fitted[0].wide:  # the groups' spread stands beside it
            shown = sorted(shown, key=lambda i: own.marginals[i].univariate.end(-1) == 0)[-1:]
        elif fitted and fitted[0].remark and len(shown) == 2:  # a fitted curve needs half the line
            shown = shown[1:]
        yield from fitted
        for i in shown:
            yield from marginal_panel(own, i)

    def _shrinkage(self, groups: Estimates) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        rows = range(len(groups.marginals))
        found = [[groups.rough(name, i) for name in ("mean", "lower", "upper")] for i in rows]
        known = len(found) == len(self.like) and not math.isnan(sum(map(sum, found)))
        intervals = found if known else fits.simulated_intervals(self.model, self.like)
        if intervals is not None:
            stems = {parts(x.name).stem for x in self.like}
            yield fits.shrinkage(intervals, self.observed, min(stems) * (len(stems) == 1))

    def _narrowing(self, groups: Estimates) -> Iterator[Prose]:
        """How far apart the groups of the table lie in the data, and in the posterior."""
        if not self.observed or len(groups.marginals) < _FEWEST_GROUPS:
            return
        by_mean = sorted(range(len(groups.marginals)), key=partial(groups.rough, "mean"))
        low, high = (groups.figure("mean", i) for i in (by_mean[0], by_mean[-1]))
        if low is not None and high is not None:
            seen = sorted_values(_some(self.observed))
            least, most = (decimal(as_kernel(value), 4) for value in (seen[0], seen[-1]))
            which = "The" if len(groups.marginals) == len(self.like) else "In the table, the"
            own = (f"{which} groups' own estimates run from ", least, " to ", most)
            yield (*own, ", and their posterior means from ", low, " to ", high, ".")


def _some(items: Sequence[T]) -> Sequence[T]:
    """All that a table has room for, or else a few at even steps from the first to the last."""
    if len(items) <= _MOST_ROWS:
        return items
    return [items[k * (len(items) - 1) // (_FEW_ROWS - 1)] for k in range(_FEW_ROWS)]


def marginal_panel(estimates: Estimates, i: int) -> Iterator[CaptionedPanel]:
    """A posterior with its interval. Where that was too costly, so is a curve with no formula."""
    marginal, interval = estimates.marginals[i], estimates.interval(i)
    words = ("The posterior of ", Leaf(marginal.variables[0]))
    if interval is None or marginal.univariate.discrete:
        if interval or not any(part.kernel.costly for part in marginal.univariate.parts):
            yield CaptionedPanel(titled(marginal.plot), words)
        return
    lower, upper = (estimates.rough(end, i) for end in ("lower", "upper"))
    panel = partial(_shaded, marginal, lower, upper)
    yield CaptionedPanel(titled(panel), words, "The darker shading is the central 95% interval.")


def _shaded(marginal: Distribution, lower: float, upper: float, ax: "Axes") -> None:
    from symbayes.plotting.distribution_plots import shade_between

    shade_between(marginal.plot(ax=ax), lower, upper)


def not_yet_worked(steps: Sequence[Step], model: Model) -> tuple[Step, ...]:
    """A posterior's steps, with the marginal likelihood quoted in place of its working."""
    done = [(s.equations, s.table) for s in model.evidence_steps(Label("m"))]
    repeats = [
        i
        for i, s in enumerate(steps)
        if i and (s.equations or s.table) and (s.equations, s.table) in done
    ]
    if not repeats:
        return tuple(steps)
    if steps[repeats[0]].table:
        start, reason = (
            repeats[0],
            "The total of the products is the marginal likelihood, found above.",
        )
    else:  # the step before the first repeat poses the integral, unless it is the opening
        start = max(1, repeats[0] - 1)
        reason = "The constant to divide by is the marginal likelihood, found above."
    quoted = step(reason, Label("m"), *settled(model.evidence.kernel), detail="brief")
    return (*steps[:start], quoted, *steps[repeats[-1] + 1 :])
