"""The questions on a coin's bias, and their solutions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.data.columns import is_collection
from symbayes.data.samples import Tally
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, settled, show
from symbayes.derivation.formulas import between, elided
from symbayes.derivation.tree import (
    Detail,
    Label,
    Leaf,
    Negative,
    Power,
    Product,
    Prose,
    Step,
    Sum,
    Table,
    equation,
)
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.counts import Bernoulli
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents import model_sections
from symbayes.documents.blocks import Block, Code, Drawing, say, styled, worked
from symbayes.documents.coin import HiddenCoin
from symbayes.documents.posterior_section import not_yet_worked
from symbayes.documents.questions import Exercise
from symbayes.documents.wording import LISTED_DATA, counted, figure_of
from symbayes.errors import InputError, VerificationError
from symbayes.exact.scalars import Expr, Symbol, as_integer, from_sympy, unused_symbols, variable
from symbayes.explanation.in_numbers.integral_steps import board_fractions
from symbayes.explanation.tabulating import figure, marked, mass_table, telling_rows
from symbayes.inference.model import Model
from symbayes.printing.number_style import NumberStyle
from symbayes.runtime.records import record, replaced

_N_DRAWS = 10_000
_LISTED_VALUES = 12
_LISTED_WEIGHTS = 201  # values follow a pattern, but weights must be listed


@record
class Batch:
    """Flips that were observed, or that the student is to make if they are `simulated`."""

    likelihood: Likelihood
    sample: Tally
    simulated: bool

    @classmethod
    def read(cls, batch: Any, x: Symbol, coin: HiddenCoin) -> "Batch":
        simulated = not is_collection(batch)
        likelihood = Bernoulli(x).likelihood(coin.flip(batch) if simulated else batch)
        if not likelihood.sample or likelihood.sample.symbols:
            raise InputError("Each batch needs at least one flip, and every flip is 0 or 1.")
        return cls(likelihood, likelihood.sample, simulated)

    def observing(self, coin: HiddenCoin, earlier: Sequence["Batch"]) -> list[Block]:
        """How the student comes by the flips."""
        size, more = self.sample.size, " more" * bool(earlier)
        few: dict[object, Prose] = {1: ("once" + more,), 2: ("twice" + more,)}
        times = few.get(size) or counted(size, "more time" if earlier else "time")
        if not self.simulated:
            outcome = self._listed() or self._counted()
            return [say("The coin is flipped ", *times, ", and gives ", *outcome, ".")]
        lines = [f"coin.flip({size})"]
        if not any(batch.simulated for batch in earlier):
            lines[:0] = ["from symbayes import HiddenCoin", f"coin = {coin!r}"]
        return [
            say("Flip the simulated coin, whose bias is hidden, ", *times, ":"),
            Code(tuple(lines)),
        ]

    def tally(self) -> Block:
        listed = self._listed()
        return say("The coin gives ", *listed, ". That is " * bool(listed), *self._counted(), ".")

    def _listed(self) -> Prose:
        few = (as_integer(self.sample.size) or 0) <= LISTED_DATA
        return between(", ", map(show, self.sample.observations or ())) if few else ()

    def _counted(self) -> Prose:
        heads = self.sample.total
        return (*counted(heads, "head"), " and ", *counted(self.sample.size - heads, "tail"))


class CoinQuestions:
    """One method a question, each with its solution."""

    def __init__(
        self,
        prior: Distribution,
        batches: list[Batch],
        event: Expr,
        coin: HiddenCoin,
        detail: Detail,
    ) -> None:
        self.batches, self.event, self.coin, self.detail = batches, event, coin, detail
        self.data = [batch.likelihood for batch in batches]
        self.x = self.data[0].parameter
        self.letter = show(variable(self.x))
        self.at_once = [
            _in_numbers(data, prior) for data in accumulate(self.data, Likelihood.__mul__)
        ]
        # Each prior equals the last posterior, as `_update` checks, but has a shorter history.
        self.models = self.at_once[:1] + [
            _in_numbers(data, earlier.posterior())
            for data, earlier in zip(self.data[1:], self.at_once, strict=False)
        ]
        self.values = model_sections.finite_values(self.models[0])
        self.form = "as bars" if self.values else "as a curve"

    def content(self) -> Iterator[Block | Exercise]:
        yield say(
            *("A coin lands heads with an unknown probability ", self.letter),
            ", its bias. Write 1 for heads and 0 for tails.",
        )
        yield from (self._prior(), self._flips(), self._likelihood(), self._posterior())
        yield from map(self._update, range(1, len(self.data)))
        yield from (self._summaries(), self._event())

    def _worked(self, steps: Iterable[Step]) -> Iterator[Block]:
        return styled([*worked(steps, self.detail)], NumberStyle())

    def _prior(self) -> Exercise:
        prior = self.models[0].prior()
        picture = Drawing(("The prior.",), (prior.plot,))
        points = prior.univariate.points()
        if points is None:
            prompt = ("Suppose that ", *self.models[0].joint_prior.description())
            answer = model_sections.prior_and_total(self.models[0])
            return Exercise(
                (say(*prompt, ". Show that this prior totals 1, and draw it."),), (*answer, picture)
            )
        shares = [prior.univariate.probability_of(points, i) for i in range(len(self.values))]
        equal = all(share == shares[0] for share in shares)
        values = between(", ", elided(self.values, figure_of, _LISTED_VALUES))
        weights = _whole_weights(shares)
        own: Prose = ("equal weights",)
        if not equal:
            listed = elided(weights, figure, _LISTED_WEIGHTS)
            own = ("the weights ", *between(", ", listed))
        prompt = (
            *("Suppose that ", self.letter, f" has one of the {len(self.values):,} values "),
            *values,
            ". Choose a relative weight for each, rescale the weights to total 1, and draw this "
            "prior as bars. (To match the solutions, take ",
            *(*own, ".)"),
        )
        whole = marked(figure(total(weights)))
        words = ("Divide each weight by their total, ", *whole, ".")
        if equal:
            solution: list[Block] = [
                say(*words, " Each value gets ", *marked(figure(shares[0])), ".")
            ]
        else:
            table = [*filter(None, [mass_table(prior.univariate)])]
            solution = [say(*words), *styled(table, NumberStyle())]
        return Exercise((say(*prompt),), (*solution, picture))

    def _flips(self) -> Exercise:
        task = say("Write down the flips, and count the heads and the tails.")
        return Exercise(
            (*self.batches[0].observing(self.coin, ()), task), (self.batches[0].tally(),)
        )

    def _likelihood(self) -> Exercise:
        z, n = (show(variable(s)) for s in unused_symbols(["z", "N"], {self.x.name}))
        tails = Sum((show(1), Negative(self.letter)))
        general = Product((Power(self.letter, z), Power(tails, Sum((n, Negative(z))))))
        data, sample = self.data[0], self.batches[0].sample
        prompt = (
            say("The likelihood of a sequence of flips is"),
            equation(data.statement().sides[0], general),
            say(f"Say what each symbol stands for. Draw the likelihood of your flips {self.form}."),
        )
        meaning = (
            *("Here ", self.letter, " is the probability of heads on one flip, ", n),
            *(" is the number of flips and ", z, " is the number of heads, so that "),
            *(Sum((n, Negative(z))), " is the number of tails. With ", n, " = "),
            *(show(sample.size), " and ", z, " = ", show(sample.total), ","),
        )
        picture = Drawing(("The likelihood.",), (partial(data.plot, at=self.values or None),))
        return Exercise(prompt, (say(*meaning), data.statement(), picture))

    def _two_routes(self) -> Iterator[Block]:
        model = self.models[0]
        steps = model.posterior().derivation.steps
        if not self.values:
            yield say("Bayes' theorem divides prior times likelihood by the marginal likelihood.")
            yield from self._worked(model.evidence_steps(Label("m")))
            yield say("Rescaling gives the same, since only one constant makes the total 1.")
            steps = not_yet_worked(steps, model)
        yield from self._worked(steps)

    def _updating(self, i: int, together: Model) -> Iterator[Block]:
        """On a grid, one table holds the update and its comparison with a single one."""
        model = self.models[i]
        before, evidence = model.prior().univariate, model.marginal_likelihood()
        points = before.points()
        if points is None:
            yield from self._worked(evidence.derivation.steps)
            yield say("The new posterior is ", *model.posterior().description(), ".")
            return

        def row(k: int) -> tuple[Prose, ...]:
            value = points.values[k]
            prior, height = before.probability_of(points, k), self.data[i].at(value).kernel
            once = together.posterior().pmf(value).kernel
            cells = (prior, height, prior * height, prior * height / evidence.kernel, once)
            return ((figure_of(value),), *((decimal(cell, 3),) for cell in cells))

        names = ("prior", "likelihood", "product", "posterior", "at once")
        shown = telling_rows(model.posterior().univariate, points)
        rows = tuple(None if k is None else row(k) for k in shown)
        yield say(
            *("Multiply the new prior by the likelihood ", show(self.data[i].kernel)),
            ", and divide by the total of the products. The last column comes from one update on "
            "all the flips. Each entry is rounded to three digits.",
        )
        yield Table(((self.letter,), *((name,) for name in names)), rows)
        yield say("That total is the marginal likelihood of the new flips:")
        yield equation(Label("m"), *settled(evidence.kernel))

    def _posterior(self) -> Exercise:
        prompt = say(
            "Find the posterior in two ways: by Bayes' theorem, with the marginal likelihood; and "
            "by rescaling prior times likelihood to total 1. Show that the two agree, and draw "
            f"the posterior {self.form}."
        )
        picture = Drawing(("The posterior.",), (self.models[0].posterior().plot,))
        return Exercise((prompt,), (*self._two_routes(), picture))

    def _update(self, i: int) -> Exercise:
        together = self.at_once[i]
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
            self.batches[i].tally(),
            *self._updating(i, together),
            say(*same),
            equation(factors, show(together.likelihood.kernel)),
            Drawing(
                ("Before and after the new flips.",),
                (self.models[i].prior().plot, self.models[i].posterior().plot),
                aligned=True,
            ),
        )
        return Exercise((*self.batches[i].observing(self.coin, self.batches[:i]), task), answer)

    def _summaries(self) -> Exercise:
        posterior = self.models[-1].posterior()
        draws = posterior.sample(_N_DRAWS, abs(self.coin.seed)).astype(float)
        middle = draws[draws.argsort()[_N_DRAWS // 2 - 1]]
        rows = (
            ("mean", draws.mean(), posterior.mean()),
            ("median", middle, posterior.median()),
            ("standard deviation", draws.std(ddof=1), posterior.std()),
        )
        header = ((), ("from the draws",), ("exact",))
        cells = tuple(
            ((name,), (Leaf(sympy.Float(estimate, 4)),), (decimal(result.kernel, 6),))
            for name, estimate, result in rows
        )
        exact = (equation(r.label, *settled(r.kernel)) for *_, r in rows if r.label is not None)
        prompt = say(
            f"Draw {_N_DRAWS:,} values from your last posterior. Use them to estimate its mean, "
            "median and standard deviation, and compare these with the exact values."
        )
        remark = say("Other draws give slightly different estimates; the exact values are")
        return Exercise((prompt,), (Table(header, cells), remark, *exact))

    def _event(self) -> Exercise:
        posterior = self.models[-1].posterior()
        result = posterior.probability(self.event)
        ends = figure_of(fmpq(9, 20)), " ≤ ", self.letter, " ≤ ", figure_of(fmpq(11, 20))
        claim = (
            ("the coin is fair, in the sense that ", *ends)
            if self.event == fair(self.x)
            else (Leaf(self.event),)
        )
        prompt: Prose = ("Find the posterior probability that ", *claim, ".")
        steps = [s for s in result.derivation.steps if s not in posterior.derivation.steps]
        shaded = partial(posterior.plot, event=self.event)
        picture = Drawing(("The posterior, with the event marked.",), (shaded,))
        answer = [*self._worked(steps), picture]
        if self.values and result.label and not in_fractions([result.kernel]):
            answer[-1:-1] = (
                say("Without rounding,"),
                equation(result.label, *settled(result.kernel)),
            )
        if any(batch.simulated for batch in self.batches):
            prompt += (" Only then call coin.reveal() to see the true bias.",)
            bias = figure_of(from_sympy(self.coin.reveal()))
            answer.append(say("The true bias of this coin is ", bias, "."))
        return Exercise((say(*prompt),), tuple(answer))


def _in_numbers(data: Likelihood, prior: Distribution) -> Model:
    """A model with no lesson in letters: the sheet has its own, and students work in numbers."""
    return replaced(Model(data, prior), lesson=None)


def fair(x: Symbol) -> Expr:
    return (x >= sympy.Rational(9, 20)) & (x <= sympy.Rational(11, 20))


def _whole_weights(shares: Sequence[Kernel]) -> Sequence[Kernel]:
    """The least whole numbers in the ratio of the probabilities, where those are fractions."""
    fractions = board_fractions(shares)
    if fractions is None:
        return shares
    unit = reduce(fmpq.gcd, fractions)
    return [as_kernel(fraction / unit) for fraction in fractions]
