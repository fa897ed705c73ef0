"""The sections of a handout, for models with data, for a `Joint` and for a standard test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

from symbayes.algebra.kernel import ONE
from symbayes.derivation.formulas import clauses
from symbayes.derivation.tree import Detail, Label, Leaf, Prose, Step, Table
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents import (
    data_tables,
    frequencies,
    likelihood_sections,
    model_sections,
    networks,
    standard_tests,
)
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    CaptionedPanel,
    Heading,
    figures,
    say,
    shortened,
    titled,
    worked,
)
from symbayes.documents.citing import Ledger
from symbayes.documents.likelihood_table import LikelihoodMaximum, PriorSupport, maximum_of
from symbayes.documents.model_sections import MOST_PLOTTED, finite_values, numeric
from symbayes.documents.posterior_section import PosteriorSection, given_evidence
from symbayes.documents.prose import paragraphs
from symbayes.exact.scalars import Scalar
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.model_steps import marks, subscript
from symbayes.explanation.lessons.comparison_steps import Hypothesis, ratio_in_letters
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.inference.comparison import (
    BayesFactor,
    Comparison,
    names_of,
    show_name,
)
from symbayes.inference.joint import Joint
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.inference.standard_tests.reports import StandardTest
from symbayes.inference.standard_tests.submodels import Submodels
from symbayes.inference.standard_tests.t_tests import TTest
from symbayes.printing import text
from symbayes.printing.number_style import NumberStyle
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

_OPENING = ("problem", "model", "hypotheses")
COMPARING = (*_OPENING, "likelihood", "marginal_likelihood", "bayes_factor")
ESTIMATING = (*_OPENING, "posterior")
SECTIONS = (*COMPARING, "posterior")
_PRIOR_HAS = "The prior has "
_WORKED_MODELS = 4  # the others appear in the table of the comparison
_LONGEST_NAME = 20  # that can stand as a subscript
_LINES_OF_WORKING = 130  # as text, for all the models together: about four pages


def is_same(one: Likelihood, other: Likelihood) -> bool:
    """Tables that were built apart are the same if their cells are."""
    if one.kernel == other.kernel:
        return True
    cells = networks.cells(one)
    return cells is not None and cells == networks.cells(other)


class Handout:
    """One method a section, named as in `SECTIONS`."""

    def __init__(
        self,
        models: list[Model],
        sections: Sequence[str],
        scene: object,
        detail: Detail | None,
        style: NumberStyle,
        prior: Sequence[Scalar] | None = None,
    ) -> None:
        self.models, self.sections, self.scene, self.asked = models, sections, scene, detail
        self.full_names = self.names = names_of(models)
        if max(map(len, self.names)) > _LONGEST_NAME:
            self.names = [f"M{number}" for number in range(1, len(models) + 1)]
        self.several = len(models) > 1
        self.comparison = None if prior is None else Comparison(models, self.names, prior)
        self.worked = list(zip(models, self.names, strict=True))[:_WORKED_MODELS]
        self.ledger, self.style = Ledger(after_data="problem" in sections), style
        self.conclusions: list[Block] = []

    def opening(self) -> Iterator[Block]:
        """The problem and its data, whose numbers stay as they were given."""
        if self.several and self.names != self.full_names:
            pairs = shortened(list(zip(self.names, self.full_names, strict=True)))
            rows = tuple(pair and (show_name(pair[0]), (pair[1],)) for pair in pairs)
            yield Table((("name",), ("hypothesis",)), rows)
        if "problem" in self.sections:
            yield Heading(("Problem",))
            yield from self.problem()
        elif self.scene is not None:
            yield from paragraphs(self.scene)

    def working(self) -> Iterator[Block]:
        """The other sections, with their numbers still exact."""
        writers = (
            (self.model, "Model"),
            (self.hypotheses, "Hypotheses" if self.several else "Prior"),
            (self.likelihood, "Likelihood"),
            (self.marginal_likelihood, "Marginal likelihood" + "s" * self.several),
            (self.bayes_factor, "Bayes factor" + "s" * (len(self.models) > 2)),
            (self.posterior, "Posterior"),
        )
        for key, (write, heading) in zip(SECTIONS[1:], writers, strict=True):
            if key in self.sections and (content := list(write())):
                yield Heading((heading,))
                yield from content
        yield from [CONCLUSION, *self.conclusions] * bool(self.conclusions)

    def _label(self, name: str) -> Label:
        return Label("m", subscript(name) if self.several else "")

    @cached_property
    def lessons(self) -> list[Lesson | None]:
        """Among several hypotheses, each prior's letters are marked as its own."""
        if not self.several:
            return [self.models[0].lesson]
        return [*map(Model.lesson_marked, self.models, marks([name for _, name in self.worked]))]

    @cached_property
    def in_letters(self) -> list[list[Step]]:
        """Where two marginal likelihoods stay in letters until their ratio is formed, the steps of
        each and then those of the ratio."""
        both = {"marginal_likelihood", "bayes_factor"} <= set(self.sections)
        if len(self.models) != 2 or not both or self.elementary:
            return []
        first, second = (
            Hypothesis(show_name(name), self._label(name), model.evidence.kernel, lesson, list)
            for (model, name), lesson in zip(self.worked, self.lessons, strict=True)
        )
        if not all(map(model_sections.is_possible, self.models)):
            return []
        label = BayesFactor((self.models[0], self.models[1]), self.names).label
        assert isinstance(label, Label)
        steps = ratio_in_letters(first, second, label) or []
        starts = [i for i, step in enumerate(steps) if step.heading]
        bare = [replace(step, heading=()) for step in steps]
        # The likelihood, which comes first, goes with the first hypothesis.
        return [bare[i:j] for i, j in pairwise([0, *starts[2:], len(steps)])] if steps else []

    @cached_property
    def evidence_steps(self) -> list[list[Step]]:
        if self.in_letters:
            return self.in_letters[:2]
        found = []
        for (model, name), lesson in zip(self.worked, self.lessons, strict=True):
            label = self._label(name)
            steps = lesson.evidence_steps(label) if lesson else None
            found.append(list(steps or model.evidence_steps(label)))
        return found

    @cached_property
    def elementary(self) -> bool:
        """Whether every marginal likelihood is worked by hand, in numbers."""
        return (
            "marginal_likelihood" in self.sections
            and all(len(m.parameters) <= 1 and m.evidence.kernel.closed for m, _ in self.worked)
            and all(own is None or own.evidence_steps(Label("m")) is None for own in self.lessons)
        )

    @cached_property
    def detail(self) -> Detail:
        if self.asked is not None:
            return self.asked
        if "marginal_likelihood" in self.sections:
            steps = [*chain(*self.evidence_steps)]
        else:
            free = (m for m, _ in self.worked if m.parameters and model_sections.is_possible(m))
            steps = [s for m in free for s in m.posterior().derivation.steps]
        levels: tuple[Detail, ...] = ("full", "normal")
        fitting = (d for d in levels if text.steps(steps, d).count("\n") <= _LINES_OF_WORKING)
        return next(fitting, "brief")

    def _stated(self, steps: Sequence[Step]) -> Iterator[Block]:
        """Each hypothesis is stated in full, even where another reads the same."""
        self.ledger.enter(steps)
        own = Ledger(after_data=self.ledger.after_data).enter(steps)
        return worked(own, self.detail, numbered=False)

    @cached_property
    def likelihoods(self) -> list[tuple[Likelihood, Prose]]:
        """Each different likelihood, and the hypotheses that share it."""
        groups: list[tuple[Likelihood, list[str]]] = []
        for model, name in self.worked:
            group = next((g for own, g in groups if is_same(own, model.likelihood)), None)
            if group is None:
                groups.append((model.likelihood, [name]))
            else:
                group.append(name)
        return [(own, clauses(map(show_name, group))) for own, group in groups]

    def _peak(self, likelihood: Likelihood) -> LikelihoodMaximum | None:
        return None if self._is_nested(likelihood) else maximum_of(likelihood)

    def _is_nested(self, likelihood: Likelihood) -> bool:
        """Whether it has only nuisance parameters, which say nothing of what is being tested."""
        return any(likelihood.parameters < m.likelihood.parameters for m, _ in self.worked)

    def _allowed(self, likelihood: Likelihood) -> PriorSupport:
        models = [m for m in self.models if is_same(m.likelihood, likelihood)]
        if not all(numeric(m) and len(m.parameters) == 1 for m in models):
            return PriorSupport([])
        priors = [model.prior().univariate for model in models]
        return PriorSupport(
            [] if any(p.region.conditions for q in priors for p in q.parts) else priors
        )

    def _under(self, names: Prose) -> Heading:
        return Heading(("Under ", *names), minor=True)

    def problem(self) -> Iterator[Block]:
        if self.scene is not None:
            yield from paragraphs(self.scene)
        first = max(self.models, key=lambda model: len(model.parameters))
        yield from data_tables.data(first)
        if self.scene is not None or (self.several and first.likelihood.kernel == ONE):
            return
        if len(self.models) == 2:
            choice = clauses(map(show_name, self.names), " or ")
            better = "is now the more probable" if self.comparison else "accounts better for them"
            yield say(f"Which hypothesis {better}, ", *choice, "?")
        elif self.several:
            best = "is now the most probable" if self.comparison else "accounts best for them"
            yield say(f"Which of {len(self.models)} hypotheses {best}?")
        elif first.parameters:
            few = len(first.parameters) <= MOST_PLOTTED
            letters = clauses(naming.names([x]) for x in first.parameters[:MOST_PLOTTED])
            subject = letters if few else (f"the {len(first.parameters):,} parameters",)
            yield say("What should we now believe about ", *subject, "?")

    def model(self) -> Iterator[Block]:
        for likelihood, names in self.likelihoods:
            i = next(i for i, m in enumerate(self.models) if m.likelihood is likelihood)
            model, lesson = self.models[i], self.lessons[i]
            yield from [self._under(names)] * (len(self.likelihoods) > 1)
            if tables := networks.sampling_tables(model):
                self.ledger.enter(lesson.model_steps() if lesson else ())
                yield from tables
                continue
            if not (lesson and lesson.model_steps()) or (self.elementary and likelihood.bare):
                yield from likelihood_sections.sampling_model(model)
            else:
                yield from self._stated(lesson.model_steps())
                if self.elementary:
                    yield from likelihood_sections.in_numbers(model, "For these data,")
            if self.elementary:
                peak, allowed = self._peak(likelihood), self._allowed(likelihood)
                yield from likelihood_sections.some_values(likelihood, peak, allowed)

    def _prior(self, model: Model, name: Prose, lesson: Lesson | None) -> Iterator[Block]:
        steps = lesson.prior_steps() if lesson else []
        if networks.has_tables(model.joint_prior) or (
            model.parameters[1:] and networks.sampling_tables(model)
        ):
            self.ledger.enter(steps)
            yield from [self._under(name)] * self.several
            yield from networks.tables(model.joint_prior)
            yield from networks.graph(model.joint_prior, model.likelihood.sources)
            return
        if self.elementary and self.several:
            yield from model_sections.prior_and_total(model, name)
            return
        yield from [self._under(name)] * self.several
        if not steps or len(model_sections.finite_values(model)) > 1:
            self.ledger.enter(steps)
            yield from model_sections.prior(model)
        else:
            yield from self._stated(steps)
            said = " ".join(text.prose(step.reason) for step in steps)
            numbers = model_sections.priors_in_numbers(model, unless_in=said)
            if numbers and not isinstance(lesson, GroupLesson):  # which gives them itself
                yield say("In this problem, ", *(self._prior_letters(model) or (*numbers, ".")))

    def _prior_letters(self, model: Model) -> Prose:
        """The values of the prior's letters, which the working then does not give again."""
        steps: Sequence[Step] = ()
        if "marginal_likelihood" in self.sections:
            steps = next(
                s for m, s in zip(self.models, self.evidence_steps, strict=False) if m is model
            )
        elif (
            "posterior" in self.sections and not self.several and model_sections.is_possible(model)
        ):
            steps = model.posterior().derivation.steps
        for words in (step.abridged or () for step in steps):
            if _PRIOR_HAS in words:
                self.ledger.told.append(words[words.index(_PRIOR_HAS) :])
                return self.ledger.told[-1][1:]
        return ()

    def hypotheses(self) -> Iterator[Block]:
        if self.comparison:
            yield from model_sections.prior_probabilities(self.comparison)
        for (model, name), lesson in zip(self.worked, self.lessons, strict=True):
            yield from self._prior(model, show_name(name) * self.several, lesson)
        rest = list(zip(self.models, self.names, strict=True))[_WORKED_MODELS:]
        if rest:
            yield say("The other hypotheses are worked in the same way, so only results are shown.")
            rows = (
                row and (show_name(row[1]), row[0].joint_prior.description())
                for row in shortened(rest)
            )
            yield Table((("hypothesis",), ("prior",)), tuple(rows))
        with_posterior = "posterior" in self.sections and not self.several
        if not with_posterior and all(len(model.parameters) <= 1 for model, _ in self.worked):
            yield from self._prior_figures()

    def _prior_figures(self) -> Iterator[Block]:
        panels = [
            titled(model.prior().plot, text.prose(show_name(name)) * self.several)
            for model, name in self.worked
            if model.parameters and numeric(model) and not model.joint_prior.improper
            if not (model.joint_prior.labelled and len(finite_values(model)) == 1)
        ]
        aligned = len({x for model in self.models for x in model.parameters}) == 1
        caption = "The prior" + " under each hypothesis" * (1 < len(panels) == len(self.models))
        yield from model_sections.side_by_side(panels, (caption + ".",), aligned)

    def likelihood(self) -> Iterator[Block]:
        for likelihood, names in self.likelihoods[:2]:
            if self._is_nested(likelihood) or any(
                m.joint_prior.labelled for m in self.models
            ):  # labels have no curve, and their likelihoods are in the Bayes table
                continue
            curve = list(
                likelihood_sections.likelihood_curve(
                    likelihood, self._peak(likelihood), self._allowed(likelihood)
                )
            )
            yield from [self._under(names)] * bool(curve and len(self.likelihoods) > 1)
            yield from curve

    def marginal_likelihood(self) -> Iterator[Block]:
        for (model, name), steps in zip(self.worked, self.evidence_steps, strict=True):
            if self.several:
                yield Heading(("Marginal likelihood under ", *show_name(name)), minor=True)
            yield from worked(self.ledger.enter(steps), self.detail)
            if self.elementary:
                yield from model_sections.evidence_check(model, self._label(name))
        if any(model.joint_prior.improper for model in self.models):
            yield say(
                "An improper prior has an arbitrary constant, and so has this marginal likelihood. "
                f"The constant cancels in the {'Bayes factor' if self.several else 'posterior'}."
            )

    def bayes_factor(self) -> Iterator[Block]:
        ratio = self.ledger.enter(self.in_letters[-1]) if self.in_letters else ()
        if self.comparison:
            blocks = [
                *model_sections.weighed(self.comparison, self.detail, ratio, self.style.numbers)
            ]
        else:
            blocks = [*model_sections.bayes_factors(self.models, self.names, self.detail, ratio)]
        end = blocks.index(CONCLUSION) if CONCLUSION in blocks else len(blocks)
        self.conclusions += blocks[end + 1 :]
        yield from blocks[:end]
        if any(len(model.parameters) > 1 for model, _ in self.worked):
            yield from figures([*self._fitted_curves()])

    def _fitted_curves(self) -> Iterator[CaptionedPanel]:
        from symbayes.documents import fits

        models = [model for model, _ in self.worked]
        for model, name in self.worked:
            if model.parameters and numeric(model) and model_sections.is_possible(model):
                for own in fits.curve(model, models):
                    yield own._replace(words=(*own.words, " under ", *show_name(name)))

    def posterior(self) -> Iterator[Block]:
        for (model, name), lesson in zip(self.worked, self.lessons, strict=True):
            if not model.parameters or (self.several and len(finite_values(model)) == 1):
                continue
            if self.several:  # it goes on in the letters of its own hypothesis
                model = replaced(model, "_posterior", lesson=lesson)
            yield from [self._under(show_name(name))] * self.several
            section = PosteriorSection(model, self.ledger, self.detail)
            yield from section.derivation("marginal_likelihood" in self.sections)
            results, said = section.results(self.style)
            apart = len(results) > (not model.joint_prior.labelled)
            yield from [Heading(("Results",))] * (apart and not self.several)
            yield from results
            under = ("Suppose that ", *show_name(name), " holds. ") * self.several
            self.conclusions += [say(*under, *words) for words in said[:1]]
            self.conclusions += [say(*words) for words in said[1:]]


class JointHandout(Handout):
    """There are no data. An event that the model is restricted to is evidence."""

    def opening(self) -> Iterator[Block]:
        event = self.models[0].joint_prior.event
        found: list[Block] = [*paragraphs(() if self.scene is None else self.scene)]
        found += [] if event is None else [say("We learn that ", Leaf(event), ".")]
        yield from [Heading(("Problem",))] * bool(found and "problem" in self.sections)
        yield from found

    def working(self) -> Iterator[Block]:
        (model,) = self.models
        event, whole = model.joint_prior.event, Prior(model.joint_prior.parts)
        if not {"model", "hypotheses"}.isdisjoint(self.sections):
            self.ledger.enter(Joint(whole).derivation.steps)  # later working need not restate it
            yield Heading(("Model",))
            yield from networks.stated(whole, () if event is None else event.free_symbols)
        if "posterior" not in self.sections:
            return
        if event is None:
            found = [*networks.marginals(model), *frequencies.of_joint(whole)]
            yield from [Heading(("What follows",)), *found] * bool(found)
        else:
            yield from given_evidence(model, self.ledger, self.asked or "normal", self.style)


class StandardTestHandout(Handout):
    """A standard test's own derivation takes the place of the sections on its two models."""

    def __init__(self, test: StandardTest, analysis: Submodels | None, *options: Any) -> None:
        super().__init__(list(test.models), *options)
        self.test, self.analysis = test, analysis
        self.ledger.after_data &= isinstance(test, TTest)

    def problem(self) -> Iterator[Block]:
        if isinstance(self.test, TTest):
            return super().problem()
        wording = self.test._wording()
        data = data_tables.named_columns(wording.columns) if wording.columns else ()
        return chain(paragraphs(self.scene or wording.question), data)

    def working(self) -> Iterator[Block]:
        detail = self.asked or "normal"
        return standard_tests.working(
            self.test,
            self.analysis,
            self.sections,
            self.ledger,
            detail,
            self.style,
            self.comparison,
        )
