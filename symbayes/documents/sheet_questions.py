"""The questions of an exercise sheet on any one-parameter model, and their solutions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import NamedTuple

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import compare, short_fraction, short_value, sign, significant
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.algebra.rows import Statistic, entries_of
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import between, clauses, elided
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import Detail, Equation, Fraction, Label, Leaf, Prose, Quantity, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents import data_tables, model_sections
from symbayes.documents.blocks import Block, Drawing, say, styled
from symbayes.documents.citing import Working
from symbayes.documents.items import Item
from symbayes.documents.keys import Choice, Key, Numerical, Written, keys
from symbayes.documents.meanings import meanings
from symbayes.documents.questions import Exercise
from symbayes.documents.wording import LISTED_DATA, counted, equal_to, figure_of
from symbayes.errors import DivergenceError, InputError, UnsolvedError, VerificationError
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Expr, Scalar, as_integer, to_sympy, variable
from symbayes.explanation import naming
from symbayes.explanation.in_numbers.integral_steps import board_fractions
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.tabulating import figure, marked, mass_table
from symbayes.inference.model import Model
from symbayes.printing import text
from symbayes.printing.number_style import NumberStyle
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property

LISTED_VALUES = 12
_TABLED_VALUES = 8  # at each of which the likelihood is asked for
_PARAGRAPH = 500  # observations; TeX holds a whole paragraph in memory
_LONGEST_FORMULA = 70  # characters of a likelihood in numbers
_CHECKED_DIGITS = 6
_QUANTILE_DIGITS = 10
_OPEN = fmpq(1, 100)  # how far from 0 and 1 the probability of a default event should be


class Batch(NamedTuple):
    likelihood: Likelihood
    size: fmpq
    simulated: bool


class Solution(NamedTuple):
    """What a question asks, its working, and what the answer is marked against."""

    task: Sequence[Block]
    working: Sequence[Item]
    keys: Sequence[Key] = ()


class SheetQuestions:
    """One method a question. The working is the engine's own, and cites what came before."""

    noun = "observations"

    def __init__(
        self,
        prior: Distribution,
        sampling: Distribution,
        batches: Sequence[Batch],
        event: Expr | None,
        truth: Prose,
        detail: Detail,
    ) -> None:
        """`truth` ends the solutions, if the data were simulated."""
        self.sampling, self.batches, self.truth, self.detail = sampling, batches, truth, detail
        self.data = [batch.likelihood for batch in batches]
        self.x = self.data[0].parameter
        self.letter = show(variable(self.x))
        self.at_once = [self._model(data, prior) for data in accumulate(self.data, self._pooled)]
        # Each prior equals the last posterior, as `_update` checks, but has a shorter history.
        self.models = self.at_once[:1] + [
            self._model(data, earlier.posterior())
            for data, earlier in zip(self.data[1:], self.at_once, strict=False)
        ]
        self.prior, self.posterior = self.models[0].prior(), self.at_once[-1].posterior()
        self.values = model_sections.finite_values(self.models[0])
        self.form = "as a curve" if self.prior.univariate.continuous else "as bars"
        self.event = self._default_event() if event is None else event

    def _model(self, data: Likelihood, prior: Distribution) -> Model:
        return Model(data, prior)

    def _pooled(self, old: Likelihood, new: Likelihood) -> Likelihood:
        """As one sample, since only a family's batches keep their letters in a product."""
        both = old * new
        if self.sampling.labels or both.sample is None or both.sources[0].named:
            return both
        return self.sampling.likelihood(both.sample.observations)

    @property
    def _meaning(self) -> str:
        noun = "hypothesis" if self.prior.labels else meanings(self.models[0])[self.x].noun
        return "success probability" if noun == "probability" else noun or "parameter"

    @property
    def title(self) -> str:
        form, noun = self.sampling.form, self._meaning
        if self.prior.labels:
            return "Weighing hypotheses"
        if form is None:
            return "Learning a parameter from data"
        return f"The {noun} of {naming.family_words(form.named)} distribution"

    def content(self) -> Iterator[Block | Exercise]:
        """A question has the prior and the earlier batches for its setting, where it needs them."""
        prior, seen = self._prior_stated(), [*map(self._observing, range(len(self.data)))]
        first = (*seen[0], *(data := self._data()).task)
        last = (prior, *(block for blocks in seen for block in blocks))
        yield from self._opening()
        yield _exercise(self._prior())
        yield _exercise(data._replace(task=first))
        yield _exercise(self._likelihood(), seen[0])
        yield _exercise(self._posterior(), (prior, *seen[0]))
        for i in range(1, len(self.data)):
            yield _exercise(self._update(i), (prior, *(b for blocks in seen[:i] for b in blocks)))
        yield _exercise(self._summaries(), last)
        yield _exercise(self._event(), last)

    def _worked(self, *runs: Iterable[Step]) -> Iterable[Item]:
        derivations = tuple(map(Derivation, runs))
        return [Working(derivations, self.detail, NumberStyle(), follows=True)]

    def _opening(self) -> Iterator[Block]:
        law = self.sampling
        given = ("Given ", self.letter, ", the observations are independent, and each ")
        unknown = (f"The {self._meaning} ", self.letter, " is unknown. ")
        blocks: list[Block]
        if table := law._by_cases():
            blocks = [say(*unknown, *given, "has the distribution in its row of the table."), table]
        elif table := law.table():
            blocks = [say(*unknown, *given, "has the distribution in the table."), table]
        else:
            words = law.description()
            verb = "has " if text.prose(words).startswith("the ") else "follows "
            blocks = [say(*unknown, *given, verb, *words, ".")]
        yield from styled(blocks, NumberStyle())

    @cached_property
    def _shares(self) -> list[Kernel]:
        """The prior's probabilities, if the sheet gives it by its weights."""
        points = self.prior.univariate.points()
        if points is None or self._is_named:
            return []
        return [self.prior.univariate.probability_of(points, i) for i in range(len(self.values))]

    @property
    def _is_named(self) -> bool:
        many = len(self.values) > LISTED_VALUES
        return len(self.values) == 1 or (many and self.prior.form is not None)

    @property
    def _listed_values(self) -> int:
        even = not self.prior.labels and len({b - a for a, b in pairwise(self.values)}) == 1
        return LISTED_VALUES if even else len(self.values)

    def _supposed(self) -> Prose:
        if not self._shares:
            return ("Suppose that ", *self.models[0].joint_prior.description())
        values = between(", ", elided(self.values, figure_of, self._listed_values))
        among = f" has one of the {len(self.values):,} values "
        return ("Suppose that ", self.letter, among, *values)

    def _weights(self, most: int | None = None) -> Prose:
        if all(share == self._shares[0] for share in self._shares):
            return ("equal weights",)
        listed = elided(_whole_weights(self._shares), figure, most or len(self._shares))
        return ("the weights ", *between(", ", listed))

    def _prior_stated(self) -> Block:
        weights = (", with ", *self._weights()) if self._shares else ()
        return say(*self._supposed(), *weights, ".")

    def _weighing(self) -> Prose:
        task = ". Rescale the weights to total 1, and draw this prior as bars."
        return (", with ", *self._weights(), task)

    def _prior(self) -> Solution:
        picture, shares = Drawing(("The prior.",), (self.prior.plot,)), self._shares
        if not self.prior.proper:
            answer = say(
                "Its total is infinite, so no constant rescales it to 1. It can still be used "
                "where prior times likelihood has a finite total."
            )
            task = ". Say why this is no distribution, and when it can still be used. Draw it."
            return Solution([say(*self._supposed(), task)], [answer, picture])
        if not shares:
            task = ". Show that this prior totals 1, and draw it."
            working = model_sections.prior_and_total(self.models[0])
            return Solution([say(*self._supposed(), task)], [*working, picture])
        whole = marked(figure(total(_whole_weights(shares))))
        words = ("Divide each weight by their total, ", *whole, ".")
        found: Sequence[Key] = keys(self.prior) if len(shares) <= _TABLED_VALUES else ()
        if all(share == shares[0] for share in shares):
            solution: list[Block] = [
                say(*words, " Each value gets ", *marked(figure(shares[0])), ".")
            ]
            found = [Numerical(("the probability of each value",), shares[0])]
        else:
            table = [*filter(None, [mass_table(self.prior.univariate)])]
            solution = [say(*words), *styled(table, NumberStyle())]
        return Solution([say(*self._supposed(), *self._weighing())], [*solution, picture], found)

    def _observing(self, i: int) -> Sequence[Block]:
        """Every observation of a batch: in order, or by their frequencies if that is shorter."""
        size, sample = self.batches[i].size, self.data[i].sample
        count = counted(size, "further observation" if i else "observation")
        opening = ("There is " if size == 1 else "There are ", *count)
        if sample is None:
            cells = [("(", *between(", ", map(figure_of, r)), ")") for r in rows_in(self.data[i])]
        elif size > LISTED_DATA and 3 * sample.distinct < size:
            cells = [(figure_of(y), " (", *counted(k, "time"), ")") for y, k in sample.items]
        else:
            cells = data_tables.padded(sample.observations or ())
        runs = (cells[k : k + _PARAGRAPH] for k in range(0, len(cells), _PARAGRAPH))
        first, *others = ([w for cell in run for w in (", ", *cell)][1:] for run in runs)
        lines = [(*opening, ": ", *first), *others]
        return [say(*line, "." if line is lines[-1] else ",") for line in lines]

    def _statistics(self) -> dict[Statistic, Kernel]:
        """Those in the likelihood of the first batch, where it has been put in letters."""
        lesson = self.models[0].lesson
        if not isinstance(lesson, StatedLesson) or len(lesson.blocks) != 1:
            return {}
        first = lesson.model_steps()[0]
        nodes = walk((*first.reason, first.equations[-1].sides[-1]))
        values = lesson.legend.values
        leaves = (node.expr for node in nodes if isinstance(node, Leaf))
        held = (s for leaf in leaves for s in sorted(leaf.free_symbols, key=str))
        return {s: as_kernel(values[s]) for s in held if isinstance(s, Statistic) and s in values}

    def _data(self) -> Solution:
        sample = self.data[0].sample
        if sample is None:
            return self._by_column()
        if self.batches[0].size == 1 and not self._is_mixed:
            return self._kind_of_datum()
        if self.sampling.labels:
            found: list[tuple[Prose, Kernel]] = [
                ((figure_of(y),), as_kernel(k)) for y, k in sample.items
            ]
            told = clauses((show(k), " for ", figure_of(y)) for y, k in sample.items)
            return Solution(
                [say("Count how often each value occurs.")],
                [say("The counts are " if found[1:] else "The count is ", *told, ".")],
                [Numerical(*pair) for pair in found],
            )
        if statistics := self._statistics():
            found = [((Leaf(s),), value) for s, value in statistics.items()]
            entry = min(entries_of(next(iter(statistics)).body.free_symbols), key=str)
            named: Prose = ("Write ", Leaf(entry), " for an observation, and find ")
            sayings = [(*name, *_equal_to(value)) for name, value in found]
            means = {Leaf(s) for s in statistics if s.reduction == "mean"}
            found = [(("the mean ",) * (name[0] in means) + name, value) for name, value in found]
        else:
            ends = {"the least value": sample.minimum, "the greatest value": sample.maximum}
            found = [((name,), as_kernel(y)) for name, y in ends.items()]
            named = ("Plot the data, and find ",)
            sayings = [(name, " is ", figure_of(y)) for name, y in ends.items()]
        prompt = say(*named, *clauses(name for name, _ in found), ".")
        answer = say("Here ", *clauses(sayings), ".")
        return Solution([prompt], [answer], [Numerical(*pair) for pair in found])

    @property
    def _is_mixed(self) -> bool:
        """Whether an observation may fall on an atom or between them."""
        return self.sampling.univariate.continuous and self.sampling.univariate.discrete

    def _kind_of_datum(self) -> Solution:
        continuous = self.sampling.univariate.continuous
        kind, why = ("density", "continuous") if continuous else ("probability", "discrete")
        return Solution(
            [say("Does the model give this observation a probability or a density?")],
            [say(f"A {kind}, since the distribution of an observation is {why}.")],
            [Choice((), (kind,), ("probability", "density"))],
        )

    def _by_column(self) -> Solution:
        rows = rows_in(self.data[0])
        totals = [sum(column, fmpq()) for column in zip(*rows, strict=True)]
        return Solution(
            [say("Find the total of the values in each place.")],
            [say("The totals are ", *clauses((figure_of(y),) for y in totals), ".")],
            [Numerical((f"place {k}",), as_kernel(y)) for k, y in enumerate(totals, 1)],
        )

    def _likelihood_drawn(self) -> Drawing:
        at = None if self.prior.labels else self.values or None
        return Drawing(("The likelihood.",), (partial(self.data[0].plot, at=at),))

    def _likelihood(self) -> Solution:
        lesson, data = self.models[0].lesson, self.data[0]
        general = lesson.model_steps() if isinstance(lesson, StatedLesson) else []
        working = [*self._worked(general)] if general else []
        task, found = ("Find the likelihood as a function of ", self.letter), []
        if 0 < len(self.values) <= _TABLED_VALUES:
            task = ("Find the likelihood at each value of ", self.letter)
            heights = [data.at(label_of(v) if self.prior.labels else v) for v in self.values]
            found = [Numerical((h.label or "",), h.kernel) for h in heights]
        if table := data.table():
            working += styled([say("For these data, the likelihood is"), table], NumberStyle())
        elif found:
            chains = tuple(c for h in heights for s in h.derivation.steps for c in s.equations)
            words = "Multiply the probabilities of the observations, at each value."
            reason = "Put in the data, and each value." if general else words
            working = [*self._worked(general, [Step((reason,), chains, detail="brief")])]
        elif len(text.inline(stated := data.statement())) <= _LONGEST_FORMULA or not general:
            working += styled([say("For these data, with every constant,"), stated], NumberStyle())
        prompt = say(*task, f", and draw it {self.form}.")
        return Solution([prompt], [*working, self._likelihood_drawn()], found)

    def _posterior_working(self) -> tuple[Prose, Iterable[Item]]:
        model = self.models[0]
        task = "Find the posterior, by rescaling prior times likelihood to total 1"
        runs: list[Sequence[Step]] = [model.posterior().derivation.steps]
        if self.prior.proper:
            task += ". Find the marginal likelihood, by which Bayes' theorem divides that product"
            runs.append(self._evidence(model))
        return (f"{task}. Draw the posterior {self.form}.",), self._worked(*runs)

    def _evidence(self, model: Model, again: bool = False) -> list[Step]:
        """The steps of the marginal likelihood, for where those of the posterior have just been.
        Its formula is only quoted if it would be derived `again`."""
        done = model.posterior().derivation.steps
        *steps, last = model.marginal_likelihood().derivation.steps
        if steps and _has_products(steps[-1]) and any(map(_has_products, done)):
            return [last]
        known = {text.inline(chain) for s in done for chain in s.equations}
        new = tuple(chain for chain in last.equations if text.inline(chain) not in known)
        if new and last.abridged is not None:
            said = any(text.prose(s.reason) == text.prose(last.reason) for s in done)
            reason = (
                "Put the numbers into the marginal likelihood.",
                *(" ", *last.reason) * (not said),
            )
            last = replace(last, reason=reason, equations=new)
            if again and steps[-1].equations:
                *_, chain = working = tuple(c for s in steps for c in s.equations)
                formula = replace(chain, sides=(chain.sides[0], chain.sides[-1]))
                reason = ("The formula for the marginal likelihood holds for this prior too.",)
                steps = [replace(steps[-1], reason=reason, equations=(formula,), claims=working)]
        return [*steps, last]

    def _updated(self, i: int) -> list[Key]:
        """The keys of a posterior and of the marginal likelihood of its batch."""
        model = self.models[i]
        whole = keys(self.at_once[i].posterior())
        found: list[Key] = [key for key in whole if not isinstance(key, Written)]
        if i or self.prior.proper:
            found.append(Numerical(("the marginal likelihood",), model.evidence.kernel))
        return found

    def _posterior(self) -> Solution:
        task, working = self._posterior_working()
        picture = Drawing(("The posterior.",), (self.models[0].posterior().plot,))
        return Solution([say(*task)], [*working, picture], self._updated(0))

    def _updating(self, i: int, same: Prose) -> Iterator[Item]:
        """A family or a table is updated as the first prior was. Any other posterior is best
        known as that prior times a likelihood."""
        model, together, before = self.models[i], self.at_once[i], self.at_once[i - 1]
        once = _derived(together)
        if self.values or before.posterior().form:
            steps = _derived(model)
            forms = (self.prior.form, before.posterior().form)
            kinds = {form and (form.named.family, bool(form.cut)) for form in forms}
            lone = {self.batches[k].size == 1 for k in (0, i)}  # one value has letters of its own
            again = self.prior.proper and len(kinds) == len(lone) == 1
            yield from self._worked(steps, self._evidence(model, again))
            yield say(*same, ".")
            ending, *rest = once[-1].reason
            if ending == "So " and text.prose(once[-1].reason) == text.prose(steps[-1].reason):
                once = (*once[:-1], replace(once[-1], reason=("So, once more, ", *rest)))
            yield from self._worked(once)
            return
        yield say(
            "The new prior is proportional to the first prior times the likelihood of the earlier "
            "data. ",
            *(*same, ". So work with all the data."),
        )
        yield from self._worked(once, [*self._evidence(together), self._ratio(i)])

    def _ratio(self, i: int) -> Step:
        """The marginal likelihood of a batch, from those with and without it."""
        whole, old, new = (Label("m", name) for name in ("", "old", "new"))
        before, after = (model.evidence for model in self.at_once[i - 1 : i + 1])
        own = self.models[i].evidence
        values = Fraction(settled(after.kernel)[-1], settled(before.kernel)[-1])
        letters = Fraction(Quantity(whole, after.kernel), Quantity(old, before.kernel))
        posed = show_integral([part.term for part in own.parts], own.value)
        reason = (
            *("The marginal likelihood of the new data, given the earlier ones, is ", whole),
            *(" over that of the earlier data, ", old, "."),
            " The prior's arbitrary constant cancels." * (not self.prior.proper),
        )
        chain = Equation((new, letters, values, settled(own.kernel)[-1]), posed=posed)
        return Step(reason, (chain,), detail="brief")

    def _update(self, i: int) -> Solution:
        model, noun = self.models[i], self.noun
        old, whole = (m.evidence.kernel for m in self.at_once[i - 1 : i + 1])
        # Both posteriors have the same numerator, so they agree if their constants do.
        if significant(old * model.evidence.kernel / whole, _CHECKED_DIGITS).face_value != 1:
            raise VerificationError("Updating in batches differs from updating once.")
        size = show(sum((batch.size for batch in self.batches[: i + 1]), fmpq()))
        task = say(
            "Take your last posterior as the new prior. Find the marginal likelihood of the new "
            f"{noun}, and draw the new posterior {self.form}. Is it the posterior that one update "
            "on all ",
            *(size, f" {noun} would give?"),
        )
        same = (
            *("One update of the first prior on all ", size, f" {noun} gives the same posterior, "),
            f"because the likelihoods of the batches multiply to that of all the {noun}",
        )
        panels = (model.prior().plot, model.posterior().plot)
        picture = Drawing((f"Before and after the new {noun}.",), panels, aligned=True)
        working = [*self._updating(i, same), picture]
        return Solution([*self._observing(i), task], working, self._updated(i))

    def _most_probable(self) -> Solution:
        dist = self.posterior.univariate
        points = dist.points()
        assert points is not None
        task = [say("Which value of ", self.letter, " is now the most probable?")]
        try:
            best = self.posterior.mode()
        except InputError:  # a tie
            shares = [*dist.probabilities(points)]
            top = max(shares, key=lambda share: significant(share, 15).face_value)
            tied = [v for v, p in zip(points.values, shares, strict=True) if not sign(p - top)]
            words = (*clauses((figure_of(v),) for v in tied), " tie, with probability ")
            working: Iterable[Item] = [
                say("In the last posterior, ", *words, *marked(figure(top)), ".")
            ]
            correct = tuple(str(label_of(v)) for v in tied)
        else:
            working, correct = self._worked(best.derivation.steps), (str(best),)
        options = tuple(str(label_of(v)) for v in self.values)
        return Solution(task, [*working], [Choice((), correct, options)])

    def _summaries(self) -> Solution:
        if self.prior.labels:
            return self._most_probable()
        last, found, lacking = self.posterior, dict[str, Result](), dict[str, str]()
        asked = {"mean": last.mean, "standard deviation": last.std, "median": last.median}
        for name, query in asked.items():
            try:
                with suppress(UnsolvedError):  # then it is not asked for
                    found[name] = query()
            except DivergenceError:
                lacking[name] = "sum" if not last.univariate.continuous else "integral"
        names = clauses((name,) for name in asked if name in found | lacking)
        bounded = None not in map(self.prior.univariate.end, (-1, 1))
        where = ", where they exist" * bool(lacking or not bounded)
        working = [*self._worked(*(result.derivation.steps for result in found.values()))]
        working += (
            say(f"The {name} does not exist, because the {kind} that defines it diverges.")
            for name, kind in lacking.items()
        )
        return Solution(
            [say("Find the ", *names, f" of your last posterior{where}.")],
            working,
            [Numerical((name,), result.kernel) for name, result in found.items()],
        )

    def _default_event(self) -> Expr:
        """Above a round value in the middle of the prior; or if the data settle that, in the
        posterior's upper half, which is not its median."""
        if self.prior.labels:
            return sympy.Eq(self.x, to_sympy(self.values[0]), evaluate=False)
        ranges = [(self.prior, 37, 63)] * self.prior.proper + [(self.posterior, 63, 91)]
        least, greatest = (_quantile(self.posterior, q) for q in (_OPEN, 1 - _OPEN))
        events = []
        for law, lower, upper in ranges:
            cut = _round_value(law, fmpq(lower, 100), fmpq(upper, 100))
            top = cut == self.posterior.univariate.end(1)
            events.append((sympy.Ge if top else sympy.Gt)(self.x, to_sympy(cut), evaluate=False))
            # By quantiles, since a probability far in a tail may have no digits.
            if compare(least, cut) <= 0 < compare(greatest, cut):
                return events[-1]
        return events[-1]

    def _claim(self) -> Prose:
        event = self.event
        if isinstance(event, sympy.Gt | sympy.Ge) and event.lhs == self.x and event.rhs.is_Rational:
            relation = " > " if isinstance(event, sympy.Gt) else " ≥ "
            return (self.letter, relation, figure_of(fmpq(event.rhs.p, event.rhs.q)))
        return (Leaf(event),)

    def _probability_working(self, result: Result) -> Iterable[Item]:
        return self._worked(result.derivation.steps)

    def _revealing(self) -> Prose:
        return ()

    def _event(self) -> Solution:
        result = self.posterior.probability(self.event)
        task = say("Find the posterior probability that ", *self._claim(), ".", *self._revealing())
        shaded = partial(self.posterior.plot, event=self.event)
        picture = Drawing(("The posterior, with the event marked.",), (shaded,))
        truth = [say(*self.truth)] * bool(self.truth)
        working = [*self._probability_working(result), picture, *truth]
        return Solution([task], working, [Numerical((), result.kernel)])


def rows_in(likelihood: Likelihood) -> list[Sequence[Scalar]]:
    """The observations, where each has several values."""
    sources = (source for source in likelihood.sources if source.row)
    return [s.row for s in sources for _ in range(as_integer(fmpq() + s.times) or 0)]


def _exercise(solution: Solution, setting: Sequence[Block] = ()) -> Exercise:
    found = tuple(solution.keys) or (Written(()),)
    return Exercise(tuple(solution.task), tuple(solution.working), found, setting=tuple(setting))


def _equal_to(statistic: Kernel) -> Prose:
    """In full if it is a short decimal, as the data are."""
    value = short_fraction(statistic)
    if value is None or 10**6 % value.q:
        return equal_to(statistic, 4)
    return (" = ", figure_of(value))


def _derived(model: Model) -> tuple[Step, ...]:
    """The posterior's steps, without the remarks that the first update has made."""
    return Derivation(model.posterior().origin()).steps


def _has_products(step: Step) -> bool:
    """Whether it holds a Bayes table, whose total is the marginal likelihood."""
    return step.table is not None and ("product",) in step.table.header


def _quantile(law: Distribution, share: fmpq) -> fmpq:
    value = law.quantile(share).kernel
    exact = None if law.univariate.continuous else short_fraction(value)
    return significant(value, _QUANTILE_DIGITS).face_value if exact is None else exact


def _round_value(law: Distribution, lower: fmpq, upper: fmpq) -> Scalar:
    """The shortest decimal between two quantiles; or if the values are discrete, one of them."""
    if not law.univariate.continuous:
        return short_value(law.quantile((lower + upper) / 2).kernel) or fmpq()
    a, b = _quantile(law, lower), _quantile(law, upper)
    if a == b:
        return a
    unit = fmpq(10) ** (significant(as_kernel(b - a), 1).magnitude + 1)
    while not a <= (value := round((a + b) / 2 / unit) * unit) <= b:
        unit /= 10
    return value


def _whole_weights(shares: Sequence[Kernel]) -> Sequence[Kernel]:
    """The least whole numbers in the ratio of the probabilities, where those are fractions."""
    fractions = board_fractions(shares)
    if fractions is None:
        return shares
    unit = reduce(fmpq.gcd, fractions)
    return [as_kernel(fraction / unit) for fraction in fractions]
