"""The posterior in a handout: its derivation, its summaries, its figures and the conclusion."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.sorting import sorted_values
from symbayes.derivation.display import decimal, settled
from symbayes.derivation.tree import Detail, Label, Leaf, Prose, Step, step
from symbayes.distributions.distribution import Distribution
from symbayes.documents.blocks import (
    Block,
    CaptionedPanel,
    Heading,
    Panel,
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

_MOST_ROWS, _FIRST_ROWS = 24, 8  # of the table: in full, and else before the last two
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
        listed = [*self.singles, *self.like]
        hidden = max(len(listed) - _FIRST_ROWS - 2, 0) * (len(listed) > _MOST_ROWS)
        marginals = self._marginals([*listed[:_FIRST_ROWS], *listed[-2:]] if hidden else listed)
        if not marginals:
            return
        estimates = Estimates(marginals, style, lone=len(listed) == 1)
        rows: list[int | None] = [*range(len(marginals))]
        rows[-2:-2] = [None] * bool(hidden)
        yield from figures([*self._panels(estimates)])
        if estimates.columns:
            subject = "posterior" if len(listed) == 1 else "marginal posterior of each parameter"
            more = f" Of its {len(listed):,} rows, {hidden:,} are not shown." * bool(hidden)
            yield say(f"The table summarises the {subject}.{more}")
        yield from estimates.blocks(rows)
        if conclusion := self._conclusion(estimates):
            yield Heading(("Conclusion",), minor=True)
            yield say(*conclusion)

    def _panels(self, estimates: Estimates) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        model, lone = self.model, len(self.model.parameters) == 1
        fitted = [*(self._shrinkage(estimates) if self.like else fits.fit(model))]
        if lone:
            prior = "prior, the " * (not model.joint_prior.improper)
            yield CaptionedPanel(model.plot, (f"The {prior}likelihood and the posterior",))
        count = min(len(self.singles), len(estimates.marginals), MOST_PLOTTED - len(fitted))
        shown: Sequence[int] = range(count)
        if lone and (fitted or finite_values(model)):
            shown = range(0)
        yield from fitted
        if fitted and fitted[0].remark and count == 2:  # a fitted curve needs half the line
            shown = shown[1:]
        if self.like and fitted and not fitted[0].wide:  # one stands beside it: the groups' spread
            shown = sorted(shown, key=lambda i: estimates.marginals[i].univariate.end(-1) == 0)[-1:]
        for i in shown:
            yield from marginal_panel(estimates, i)

    def _shrinkage(self, estimates: Estimates) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        rows = range(len(self.singles), len(estimates.marginals))
        found = [[estimates.rough(name, i) for name in ("mean", "lower", "upper")] for i in rows]
        known = len(found) == len(self.like) and not math.isnan(sum(map(sum, found)))
        intervals = found if known else fits.simulated_intervals(self.model, self.like)
        if intervals is not None:
            stems = {parts(x.name).stem for x in self.like}
            yield fits.shrinkage(intervals, self.observed, min(stems) * (len(stems) == 1))

    def _conclusion(self, estimates: Estimates) -> Prose:
        count = min(len(self.singles), len(estimates.marginals), MOST_PLOTTED)
        readings = [*filter(None, map(estimates.reading, range(count)))]
        words = [word for reading in readings for word in ("; ", *reading)][1:]
        said = (*(("Given the data, ", *words, ". ") if words else ()), *self._narrowing(estimates))
        return (*said[:-1], ".") if said else ()

    def _narrowing(self, estimates: Estimates) -> Prose:
        """How far apart the groups lie in the data, and in the posterior."""
        rows = range(len(self.singles), len(estimates.marginals))
        if not self.observed or len(rows) < len(self.like):
            return ()
        by_mean = sorted(rows, key=partial(estimates.rough, "mean"))
        low, high = (estimates.figure("mean", i) for i in (by_mean[0], by_mean[-1]))
        if low is None or high is None:
            return ()
        seen = sorted_values(self.observed)
        least, most = (decimal(as_kernel(value), 4) for value in (seen[0], seen[-1]))
        own = ("The groups' own estimates run from ", least, " to ", most)
        return (*own, ", and their posterior means from ", low, " to ", high, ".")


def marginal_panel(estimates: Estimates, i: int) -> Iterator[CaptionedPanel]:
    """A posterior with its interval. Where that was too costly, so is a curve with no formula."""
    marginal, interval = estimates.marginals[i], estimates.interval(i)
    words = ("The posterior of ", Leaf(marginal.variables[0]))
    if interval is None:
        if not any(part.kernel.costly for part in marginal.univariate.parts):
            yield CaptionedPanel(titled(marginal.plot), words)
        return
    ends = (estimates.rough(end, i) for end in ("lower", "upper"))
    panel: Panel = partial(_shaded, marginal, *ends)
    if marginal.univariate.discrete:
        panel = partial(marginal.plot, event=interval)
    yield CaptionedPanel(titled(panel), words, "The central 95% interval is shaded.")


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
