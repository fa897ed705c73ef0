"""The posterior in a handout: its derivation, its summaries, its figures and the conclusion."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cmp_to_key, partial
from typing import TYPE_CHECKING, TypeVar

import sympy

from symbayes.algebra.evaluation import compare
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.sorting import sorted_values
from symbayes.derivation.display import decimal, settled
from symbayes.derivation.formulas import clauses, listed
from symbayes.derivation.tree import Detail, Label, Leaf, Node, Prose, Step, Table, step
from symbayes.distributions.distribution import Distribution
from symbayes.documents import frequencies, networks
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    CaptionedPanel,
    Heading,
    figures,
    say,
    titled,
    worked,
)
from symbayes.documents.citing import Ledger
from symbayes.documents.estimates import Estimates, most_probable
from symbayes.documents.meanings import meanings
from symbayes.documents.model_sections import MOST_PLOTTED, finite_values, is_possible, numeric
from symbayes.documents.wording import answer, figure_of, probability
from symbayes.errors import SymbayesError
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Symbol, to_sympy
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.printing.letters import parts
from symbayes.printing.number_style import NumberStyle

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

_MOST_ROWS, _FEW_ROWS = 24, 6
_FEWEST_GROUPS = 3  # that are drawn as intervals side by side
_HANDFUL = 12  # values, which are hypotheses to choose among and need no summary
_SHORT_WORKING = 3  # steps


class PosteriorSection:
    def __init__(self, model: Model, ledger: Ledger, detail: Detail) -> None:
        self.model, self.ledger, self.detail = model, ledger, detail
        groups = model.lesson if isinstance(model.lesson, GroupLesson) else None
        if groups and len(groups.parameters) < _FEWEST_GROUPS:
            groups = None
        self.like: Sequence[Symbol] = groups.parameters if groups else ()
        self.observed = groups.estimates() if groups else None
        self.meanings = meanings(model)
        self.singles = [x for x in self.meanings if x not in self.like]
        order = list(range(len(self.like)))
        if (seen := self.observed) and len(order) > _MOST_ROWS:
            by_value = cmp_to_key(compare)
            order.sort(key=lambda i: by_value(as_kernel(seen[i])))
        self.tabled = _some(order)
        """The groups in the table. Of many, they span the range of their own estimates."""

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
        singles = _some(self.singles) if model.joint_prior.labelled else self.singles[:_MOST_ROWS]
        marginals = self._marginals([*self.like[:1], *singles] * several)
        if isinstance(model.lesson, GroupLesson) and not model.lesson.shared:
            marginals = self._marginals(self.singles[:_MOST_ROWS])  # its table gives the others
            by_lesson = False
        found += self._marginal_steps(marginals, by_lesson)
        yield from worked(found, self.detail)
        if not several:
            yield from self._mean(model.posterior())
            yield from self._odds()
            yield from frequencies.of_model(model)

    def _odds(self) -> Iterator[Block]:
        """The same update in odds, where there are two hypotheses in words."""
        model, values = self.model, finite_values(self.model)
        if len(values) == 2 and (first := label_of(values[0])) is not None:
            with suppress(SymbayesError):  # as where the other is ruled out
                steps = self.ledger.enter(model.posterior().odds(first).derivation.steps)
                yield from [Heading(("In odds",), minor=True)] * bool(steps)
                yield from worked(steps, self.detail, numbered=False)

    def _marginal_steps(self, marginals: Sequence[Distribution], derive: bool) -> Iterator[Step]:
        """What the joint posterior leaves unsaid. One marginal of each family shows how."""
        unsaid = [m for m in marginals if not (m.form and self.ledger.mentions(m.description()))]
        kinds: set[str | None] = set()
        stated: list[Prose] = []
        unnamed: list[Prose] = []
        for marginal in unsaid:
            kind = marginal.form.named.family if marginal.form else None
            if derive and (kind not in kinds or self.like):
                kinds.add(kind)
                if any(s.equations for s in self.ledger.copy().enter(marginal.derivation.steps)):
                    yield from self.ledger.enter(marginal.derivation.steps)
                elif all(m.labels for m in marginals):  # each comes from the joint table
                    unnamed.append((Leaf(marginal.variables[0]),))
            elif kind:
                words = (Leaf(marginal.variables[0]), " | data ~ ", *marginal.description())
                stated.append((Label("", arguments=words),))
            elif derive:
                unnamed.append((Leaf(marginal.variables[0]),))
        if unnamed:
            verb = ("s of ", " are") if unnamed[1:] else (" of ", " is")
            same = (*clauses(unnamed), f"{verb[1]} found in the same way.")
            yield step((f"The marginal posterior{verb[0]}", *same), detail="brief")
        if stated:
            opening = "In the same way, " if kinds else "For each parameter alone, "
            yield step((opening, *clauses(stated[:MOST_PLOTTED]), "."), detail="brief")

    def _mean(self, posterior: Distribution) -> Iterator[Block]:
        """A family's mean in letters, which shows how it weighs the prior against the data."""
        lettered = posterior.lettered
        if lettered is None or lettered.named is None or lettered.cut is not None:
            return
        if "mean" in lettered.named.arguments:  # the update has found it already
            return
        with suppress(SymbayesError):
            steps = posterior.mean().derivation.steps
            if 0 < len(self.ledger.copy().enter(steps)) <= _SHORT_WORKING:
                yield Heading(("The posterior mean",), minor=True)
                yield from worked(self.ledger.enter(steps), self.detail, numbered=False)

    def results(self, style: NumberStyle) -> tuple[list[Block], list[Prose]]:
        """The tables and the figures, and the paragraphs of the conclusion."""
        model = self.model
        if not (is_possible(model) and numeric(model)) or len(finite_values(model)) == 1:
            return [], []
        lone = len(model.parameters) == 1
        labelled = model.joint_prior.labelled
        named = self._marginals(_some([x for x in self.singles if x in labelled]))
        numbers = [x for x in self.singles if x not in labelled]
        own = Estimates(self._marginals(_some(numbers)), style, lone)
        groups = Estimates(self._marginals([self.like[i] for i in self.tabled]), style, lone)
        tables = () if 0 < len(finite_values(model)) <= _HANDFUL else self._tables(own, groups)
        panels = [*self._panels(own, groups)]
        for marginal in () if lone else _ends(named, MOST_PLOTTED - len(panels)):
            (x,) = marginal.variables
            words = ("The prior and the posterior of ", Leaf(x))
            panels.append(CaptionedPanel(partial(model.plot, symbol=x), words))
        blocks = [
            *(() if lone else _probabilities(model, named, len(labelled))),
            *tables,
            *figures(panels),
        ]
        return blocks, [
            *_verdicts(model, named, style),
            *self._readings(own),
            *self._narrowing(groups),
        ]

    def _readings(self, own: Estimates) -> Iterator[Prose]:
        """A paragraph for each parameter that needs explaining, and one for the others."""
        plain: list[str | Node] = []
        for i, marginal in enumerate(own.marginals[:MOST_PLOTTED]):
            (x,) = marginal.variables
            noun, gloss, trend = self.meanings[x]
            subject = (f"the {noun} " * bool(noun), Leaf(x))
            if not (reading := own.reading(i, ("it",) if gloss else subject)):
                continue
            if not gloss:
                named = noun and reading[:2] == subject
                later = (f" The {noun} ", *reading[1:]) if named else (" Likewise, ", *reading)
                plain += (*(later if i else ("Given the data, ", *reading)), ".")
                continue
            words = (f"The {noun} ", Leaf(x), " is ", *gloss, ". Given the data, ", *reading, ".")
            lower, upper = own.rough("lower", i), own.rough("upper", i)
            if trend and (lower > 0 or upper < 0):
                verb = "rises" if lower > 0 else "falls"
                words += (" So ", *trend[0], f" very probably {verb} with ", *trend[1], ".")
            elif trend and lower < 0 < upper:
                words += (" That interval holds 0, so the direction of the change is in doubt.",)
            yield words
        if plain:
            yield (str(plain[0]).lstrip(), *plain[1:])

    def _tables(self, own: Estimates, groups: Estimates) -> Iterator[Block]:
        """One table, unless the groups lack a summary that the other parameters have."""
        found = [estimates for estimates in (own, groups) if estimates.marginals]
        headers = dict.fromkeys(e.header for e in found if len(e.header) > 1)
        count = len(self.model.parameters)
        hidden = count - len(self.model.joint_prior.labelled) - sum(len(e.marginals) for e in found)
        subject = "posterior" if count == 1 else "marginal posterior of each parameter"
        subject += " that takes numbers" * bool(self.model.joint_prior.labelled)
        shown = sum(len(e.marginals) for e in found)
        subject = f"marginal posteriors of {shown} parameters" if hidden else subject
        opening = (
            f"The {'tables summarise' if len(headers) > 1 else 'table summarises'} the {subject}"
        )
        opening += ", by numerical integration" * any(e.numerical for e in found) + "."
        opening += f" The other {hidden:,} are not shown." * bool(hidden)
        if hidden and self.observed and len(self.tabled) < len(self.like):
            opening += " The groups shown are picked by the estimate that their own data give,"
            opening += " from the lowest to the highest."
        yield from [say(opening)] * bool(headers)
        for header in headers:
            yield Table(header, tuple(row for e in found if e.header == header for row in e.rows()))
        if any(e.diverges for e in found):
            yield say(
                "A moment does not exist where a tail is so heavy that its integral diverges."
            )

    def _panels(self, own: Estimates, groups: Estimates) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        model, lone = self.model, len(self.model.parameters) == 1
        fitted = [*(self._shrinkage(groups) if self.like else fits.fit(model))]
        shown = list(range(len(own.marginals)))[: MOST_PLOTTED - len(fitted)]
        if lone:
            prior = "prior, the " * (not model.joint_prior.improper)
            (first, *others), (x,) = model.joint_prior.terms, model.parameters
            flat = not (others or x in first.kernel.symbols or first.region.axes[x].discrete)
            remark = "Where the prior is flat, the posterior has the shape of the likelihood."
            words = (f"The {prior}rescaled likelihood and the posterior",)
            yield CaptionedPanel(model.plot, words, remark * flat)
            shown *= not (fitted or finite_values(model))
        elif self.like and fitted and not fitted[0].wide:  # the groups' spread stands beside it
            shown = sorted(shown, key=lambda i: own.marginals[i].univariate.end(-1) == 0)[-1:]
        elif fitted and fitted[0].scale == fits.CURVE and len(shown) == 2:  # it needs half a line
            shown = shown[:1] if self.meanings[self.singles[0]].trend else shown[1:]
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
            yield fits.shrinkage(intervals, self.observed, min(stems) * (len(stems) == 1))._replace(
                remark="The intervals are drawn from a simulation." * (not known)
            )

    def _narrowing(self, groups: Estimates) -> Iterator[Prose]:
        """How far apart the groups lie in the data, and in the posterior."""
        if not self.observed or len(groups.marginals) != len(self.tabled):
            return
        whole = len(self.tabled) == len(self.like)
        rows = list(range(len(self.tabled)))
        rows = sorted(rows, key=partial(groups.rough, "mean")) if whole else rows
        low, high = (groups.figure("mean", i) for i in (rows[0], rows[-1]))
        if low is not None and high is not None:
            seen = sorted_values(self.observed)
            least, most = (decimal(as_kernel(value), 4) for value in (seen[0], seen[-1]))
            own = ("The groups' own estimates run from ", least, " to ", most)
            if whole:
                yield (*own, ", and their posterior means from ", low, " to ", high, ".")
            else:
                ends = (Leaf(self.like[self.tabled[k]]) for k in (0, -1))
                at = (". At those two ends, ", *listed(ends))
                yield (*own, *at, " have the posterior means ", low, " and ", high, ".")


def _probabilities(model: Model, marginals: Sequence[Distribution], count: int) -> Iterator[Block]:
    """Of some among `count` finite variables, each value's probability before and after."""
    if few := [*filter(networks.has_few_values, marginals)]:
        columns = {"posterior": few}
        with suppress(SymbayesError):  # as under an improper prior
            columns = {"prior": [model.prior(m.variables[0]) for m in few], **columns}
        some = f" It has {len(few)} of the {count:,} variables." * (len(few) < count)
        yield say("The table gives the marginal probability of each value.", some)
        yield networks.probabilities(columns)


def _verdicts(
    model: Model, marginals: Sequence[Distribution], style: NumberStyle
) -> Iterator[Prose]:
    """The most probable values; and of a lone pair of hypotheses, how the first has fared."""
    words: Prose = ()
    for marginal in _ends(marginals, MOST_PLOTTED):
        if best := most_probable(marginal.univariate):
            words += (" Likewise, " if words else "Given the data, ", *best, ".")
    if words and len(marginals) == 1:
        after = marginals[0].univariate
        with suppress(SymbayesError):
            before = model.prior(after.x).univariate
            points = before.points()
            if points and points.labelled and len(points.values) == 2:
                first = points.values[0]
                change = (*probability(before.at(first).kernel), " to ")
                change += answer(after.at(first).kernel, style.numbers)
                words += (" The probability of ", figure_of(first), " goes from ", *change, ".")
    yield from filter(None, [words])


def given_evidence(
    model: Model, ledger: Ledger, detail: Detail, style: NumberStyle
) -> Iterator[Block]:
    """A network that is restricted to an event: one probability in full, and then the others."""
    event, whole = model.joint_prior.event, Model(1, Prior(model.joint_prior.parts))
    assert event is not None
    fixed = {
        e.lhs for e in sympy.And.make_args(event) if isinstance(e, sympy.Eq) and e.rhs.is_number
    }
    free = [x for x in model.parameters if x not in fixed]
    marginals: list[Distribution] = []
    for x in _some(free):
        with suppress(SymbayesError):  # the network is stated all the same
            marginals += filter(networks.has_few_values, [model.prior(x)])
    if not marginals:
        return
    dist = marginals[0].univariate
    points = dist.points()
    assert points is not None
    value = points.values[0]
    asked = whole.prior().probability({dist.x: label_of(value) or to_sympy(value)}, given=event)
    yield Heading(("Posterior",))
    yield from worked(ledger.enter(asked.derivation.steps), detail)
    yield from frequencies.of_joint(whole.joint_prior)
    yield Heading(("Results",))
    yield from _probabilities(whole, marginals, len(free))
    said: list[Block] = [
        say(*words) for words in _verdicts(whole, marginals * numeric(model), style)
    ]
    yield from [CONCLUSION, *said] * bool(said)


def _ends(items: Sequence[T], count: int) -> Sequence[T]:
    """The first few and the last, which in a chain is the present."""
    return items if len(items) <= count else [*items[: count - 1], items[-1]][: max(count, 0)]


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
    remark = "The darker area under a posterior is its central 95% interval."
    yield CaptionedPanel(titled(panel), words, remark, scale=parts(marginal.variables[0].name).stem)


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
