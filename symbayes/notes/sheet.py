"""An exercise sheet on a coin's bias, with its solutions."""

import numbers
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.expressions import read_event
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.distributions import naming
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.counts import Bernoulli
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError, InputTypeError, VerificationError
from symbayes.exact.reading import is_collection
from symbayes.exact.scalars import Symbol, as_integer, from_sympy, unused_symbols, variable
from symbayes.inference.model import Model
from symbayes.integration.working import board_fractions
from symbayes.notes import model_sections
from symbayes.notes.blocks import Block, Question, code, say, worked
from symbayes.notes.coin import HiddenCoin
from symbayes.notes.document import Document
from symbayes.notes.pictures import Drawing
from symbayes.notes.posterior_section import not_yet_worked
from symbayes.notes.wording import counted, figure_of, tabulated
from symbayes.steps.display import decimal, settled, show
from symbayes.steps.formulas import between, elided
from symbayes.steps.tree import (
    Detail,
    Label,
    Leaf,
    Negative,
    Power,
    Product,
    Prose,
    Sum,
    Table,
    equation,
)

TITLE = "The bias of a coin"
_DRAWS = 10_000
_MOST_LISTED = 40
_MOST_VALUES = 12
_MOST_WEIGHTS = 201  # values follow a pattern, but weights must be listed


def exercise_sheet(
    prior: Any,
    batches: Sequence[Any],
    *,
    event: Any = None,
    seed: int | str | None = None,
    title: str = TITLE,
    detail: Detail = "normal",
) -> Document:
    """Questions on updating a prior for a coin's probability of heads, with their solutions.

    `prior` is a distribution on [0, 1], or a grid of values to weight equally. Each batch is a
    list of observed flips, or how many flips of `HiddenCoin(seed)` the student is to make.
    `event` is what the last question asks about: by default 0.45 ≤ θ ≤ 0.55, a fair coin.
    """
    sheet = _Sheet(_read_prior(prior), read_batches(batches), event, HiddenCoin(seed), detail)
    return Document(title, tuple(sheet.content()))


def _read_prior(prior: Any) -> Distribution:
    found = (
        prior if isinstance(prior, Distribution) or not is_collection(prior) else Discrete(prior)
    )
    if not isinstance(found, Distribution):
        raise InputTypeError(
            f"The prior is a {type(prior).__name__}. Give a distribution, such as "
            "Discrete(grid(0.05, 0.95, 0.1))."
        )
    if found.parameters or not found.proper or len(found.variables) != 1:
        raise InputError("An exercise sheet needs a proper prior of one variable, with no symbols.")
    return found


def read_batches(batches: Any) -> list[Any]:
    found = list(batches) if is_collection(batches) else []
    counts = [batch for batch in found if not is_collection(batch)]
    if not found or not all(isinstance(n, numbers.Integral) and int(n) > 0 for n in counts):
        raise InputError(
            "Give the batches as a list, each a list of flips or a number of flips to simulate, "
            "above zero: [[0, 1], [1, 1, 0]] or [2, 8]."
        )
    return [list(batch) if isinstance(batch, Iterator) else batch for batch in found]


class _Sheet:
    def __init__(
        self, prior: Distribution, batches: list[Any], event: Any, coin: HiddenCoin, detail: Detail
    ) -> None:
        self.x, self.event = _read_question(event)
        self.fair = event is None or self.event == _fair(self.x)
        self.letter, self.coin, self.detail = show(variable(self.x)), coin, detail
        self.simulated = [not is_collection(batch) for batch in batches]
        flips = [batch if is_collection(batch) else coin.flip(batch) for batch in batches]
        self.data = [Bernoulli(self.x).likelihood(batch) for batch in flips]
        if not all(data.sample and not data.sample.symbols for data in self.data):
            raise InputError("Each batch needs at least one flip, and every flip is 0 or 1.")
        self.models = [Model(self.data[0], prior)]
        for data in self.data[1:]:
            self.models.append(Model(data, self.models[-1].posterior()))
        self.values = model_sections.finite_values(self.models[0])
        self.form = "as bars" if self.values else "as a curve"

    def content(self) -> Iterator[Block | Question]:
        yield say(
            *("A coin lands heads with an unknown probability ", self.letter),
            ", its bias. Write 1 for heads and 0 for tails.",
        )
        yield from (self._prior(), self._flips(), self._likelihood(), self._posterior())
        yield from map(self._update, range(1, len(self.data)))
        yield from (self._summaries(), self._event())

    def _prior(self) -> Question:
        prior = self.models[0].prior()
        picture = Drawing(("The prior.",), (prior.plot,))
        points = prior.line.points()
        if points is None:
            prompt = ("Take the prior ", *self.models[0].joint_prior.description())
            answer = model_sections.prior(self.models[0])
            return Question(
                (say(*prompt, ". Show that it totals 1, and draw it."),), (*answer, picture)
            )
        shares = [prior.line.probability_of(points, i) for i in range(len(self.values))]
        equal = all(share == shares[0] for share in shares)
        values = between(", ", elided(self.values, figure_of, _MOST_VALUES))
        weights = _whole_weights(shares)
        own: Prose = ("equal weights",)
        if not equal:
            listed = elided(weights, tabulated, _MOST_WEIGHTS)
            own = ("the weights ", *between(", ", listed))
        prompt = (
            *(
                "Suppose that ",
                self.letter,
                f" has one of the {len(self.values):,} values ",
                *values,
            ),
            ". Choose a relative weight for each, rescale the weights to total 1, and draw this "
            "prior as bars. (To match the solutions, take ",
            *(*own, ".)"),
        )
        whole = naming.cell(total(weights))
        words = ("Divide each weight by their total, ", *whole, ".")
        if equal:
            solution: list[Block] = [say(*words, " Each value gets ", *naming.cell(shares[0]), ".")]
        else:
            solution = [say(*words), *filter(None, [naming.mass_table(prior.line)])]
        return Question((say(*prompt),), (*solution, picture))

    def _observing(self, i: int) -> list[Block]:
        """How the student comes by a batch of flips."""
        sample = self.data[i].sample
        assert sample is not None
        few: dict[Any, Prose] = {
            1: ("once" + " more" * bool(i),),
            2: ("twice" + " more" * bool(i),),
        }
        times = few.get(sample.size) or counted(sample.size, "more time" if i else "time")
        if not self.simulated[i]:
            return [
                say("The coin is flipped ", *times, ", and gives ", *_outcome(self.data[i]), ".")
            ]
        lines = [f"coin.flip({sample.size})"]
        if True not in self.simulated[:i]:
            lines[:0] = ["from symbayes import HiddenCoin", f"coin = {self.coin!r}"]
        return [say("Flip the simulated coin, whose bias is hidden, ", *times, ":"), code(*lines)]

    def _tally(self, i: int) -> Block:
        heads, tails = _heads_and_tails(self.data[i])
        tally = (*heads, " and ", *tails)
        outcome = _outcome(self.data[i])
        return say(
            "The flips are ", *(tally if outcome == tally else (*outcome, ": ", *tally)), "."
        )

    def _flips(self) -> Question:
        task = say("Write down the flips, and count the heads and the tails.")
        return Question((*self._observing(0), task), (self._tally(0),))

    def _likelihood(self) -> Question:
        z, n = (show(variable(s)) for s in unused_symbols(["z", "N"], {self.x.name}))
        tails = Sum((show(1), Negative(self.letter)))
        general = Product((Power(self.letter, z), Power(tails, Sum((n, Negative(z))))))
        data = self.data[0]
        assert data.sample is not None
        prompt = (
            say("The likelihood of a sequence of flips is"),
            equation(data.statement().sides[0], general),
            say(f"Say what each symbol stands for. Draw the likelihood of your flips {self.form}."),
        )
        meaning = (
            *("Here ", self.letter, " is the probability of heads on one flip, ", n),
            *(" is the number of flips and ", z, " is the number of heads, so that "),
            *(Sum((n, Negative(z))), " is the number of tails. With ", n, " = "),
            *(show(data.sample.size), " and ", z, " = ", show(data.sample.total), ","),
        )
        picture = Drawing(("The likelihood.",), (partial(data.plot, at=self.values or None),))
        return Question(prompt, (say(*meaning), data.statement(), picture))

    def _two_routes(self) -> Iterator[Block]:
        model = self.models[0]
        steps = model.posterior().derivation.steps
        if not self.values:
            yield say("Bayes' theorem divides prior times likelihood by the marginal likelihood.")
            yield from worked(model.evidence_steps(Label("m")), self.detail)
            yield say("Rescaling gives the same, since only one constant makes the total 1.")
            steps = not_yet_worked(steps, model)
        yield from worked(steps, self.detail)

    def _updating(self, i: int, together: Model) -> Iterator[Block]:
        """On a grid, one table holds the update and its comparison with a single one."""
        model = self.models[i]
        line, evidence = model.prior().line, model.marginal_likelihood()
        points = line.points()
        if points is None:
            yield from worked(evidence.derivation.steps, self.detail)
            yield say("The new posterior is ", *model.posterior().description(), ".")
            return

        def row(k: int) -> tuple[Prose, ...]:
            value = points.values[k]
            prior, height = line.probability_of(points, k), self.data[i].at(value).kernel
            once = together.posterior().pmf(value).kernel
            cells = (prior, height, prior * height, prior * height / evidence.kernel, once)
            return ((figure_of(value),), *((decimal(cell, 3),) for cell in cells))

        names = ("prior", "likelihood", "product", "posterior", "at once")
        shown = naming.telling_rows(model.posterior().line, points)
        rows = tuple(None if k is None else row(k) for k in shown)
        yield say(
            *("Multiply the new prior by the likelihood ", show(self.data[i].kernel)),
            ", and divide by the total of the products. The last column comes from one update on "
            "all the flips. Each entry is rounded to three digits.",
        )
        yield Table(((self.letter,), *((name,) for name in names)), rows)
        yield say("That total is the marginal likelihood of the new flips:")
        yield equation(Label("m"), *settled(evidence.kernel))

    def _posterior(self) -> Question:
        prompt = say(
            "Find the posterior in two ways: by Bayes' theorem, with the marginal likelihood; and "
            "by rescaling prior times likelihood to total 1. Show that the two agree, and draw "
            f"the posterior {self.form}."
        )
        picture = Drawing(("The posterior.",), (self.models[0].posterior().plot,))
        return Question((prompt,), (*self._two_routes(), picture))

    def _update(self, i: int) -> Question:
        together = Model(reduce(Likelihood.__mul__, self.data[: i + 1]), self.models[0].joint_prior)
        if together.posterior() != self.models[i].posterior():
            raise VerificationError("Updating in batches differs from updating once.")
        assert together.likelihood.sample is not None
        size = show(together.likelihood.sample.size)
        task = say(
            "Take your last posterior as the new prior. Find the marginal likelihood of the new "
            f"flips, and draw the new posterior {self.form}. Is it the posterior that one update "
            "on all ",
            *(size, " flips would give?"),
        )
        same = (
            *("One update of the first prior on all ", size, " flips gives the same posterior, "),
            "because the likelihoods of the batches multiply to that of all the flips:",
        )
        factors = Product(tuple(show(data.kernel) for data in self.data[: i + 1]), dotted=True)
        answer = (
            self._tally(i),
            *self._updating(i, together),
            say(*same),
            equation(factors, show(together.likelihood.kernel)),
            Drawing(
                ("Before and after the new flips.",),
                (self.models[i].prior().plot, self.models[i].posterior().plot),
            ),
        )
        return Question((*self._observing(i), task), answer)

    def _summaries(self) -> Question:
        posterior = self.models[-1].posterior()
        draws = posterior.sample(_DRAWS, abs(self.coin.seed)).astype(float)
        middle = sorted(draws)[_DRAWS // 2 - 1]
        rows = (
            ("mean", draws.mean(), posterior.mean()),
            ("median", middle, posterior.median()),
            ("standard deviation", draws.std(ddof=1), posterior.std()),
        )
        header = ((), ("from the draws",), ("exact",))
        cells = tuple(
            ((name,), (f"{estimate:.4f}",), (decimal(result.kernel, 6),))
            for name, estimate, result in rows
        )
        exact = (equation(r.label, *settled(r.kernel)) for *_, r in rows if r.label is not None)
        prompt = say(
            f"Draw {_DRAWS:,} values from your last posterior. Use them to estimate its mean, "
            "median and standard deviation, and compare these with the exact values."
        )
        remark = say("Other draws give slightly different estimates; the exact values are")
        return Question((prompt,), (Table(header, cells), remark, *exact))

    def _event(self) -> Question:
        posterior = self.models[-1].posterior()
        result = posterior.probability(self.event)
        ends = figure_of(fmpq(9, 20)), " ≤ ", self.letter, " ≤ ", figure_of(fmpq(11, 20))
        claim = (
            ("the coin is fair, in the sense that ", *ends) if self.fair else (Leaf(self.event),)
        )
        prompt: Prose = ("Find the posterior probability that ", *claim, ".")
        steps = result.derivation.steps[len(posterior.derivation.steps) :]
        answer = [*worked(steps, self.detail)]
        answer.append(
            Drawing(
                ("The posterior, with the event marked.",),
                (partial(posterior.plot, event=self.event),),
            )
        )
        if any(self.simulated):
            prompt += (" Only then call coin.reveal() to see the true bias.",)
            bias = figure_of(from_sympy(self.coin.reveal()))
            answer.append(say("The true bias of this coin is ", bias, "."))
        return Question((say(*prompt),), tuple(answer))


def _fair(x: Symbol) -> Any:
    return (x >= sympy.Rational(9, 20)) & (x <= sympy.Rational(11, 20))


def _read_question(event: Any) -> tuple[Symbol, Any]:
    found = _fair(sympy.Symbol("theta")) if event is None else read_event(event)
    if len(found.free_symbols) != 1:
        raise InputError(f"The event is {found}. Give one about the bias alone, as in theta > 0.5.")
    return min(found.free_symbols), found


def _whole_weights(shares: Sequence[Kernel]) -> Sequence[Kernel]:
    """The least whole numbers in the ratio of the probabilities, where those are fractions."""
    fractions = board_fractions(shares)
    if fractions is None:
        return shares
    unit = reduce(fmpq.gcd, fractions)
    return [as_kernel(fraction / unit) for fraction in fractions]


def _heads_and_tails(data: Likelihood) -> tuple[Prose, Prose]:
    assert data.sample is not None
    heads = data.sample.total
    return counted(heads, "head"), counted(data.sample.size - heads, "tail")


def _outcome(data: Likelihood) -> Prose:
    assert data.sample is not None
    if (as_integer(data.sample.size) or 0) <= _MOST_LISTED and data.sample.observations:
        return between(", ", map(show, data.sample.observations))
    heads, tails = _heads_and_tails(data)
    return (*heads, " and ", *tails)
