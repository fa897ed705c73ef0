"""The sheet on a coin's bias, which the student flips, and whose solutions are in numbers."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import sympy
from flint import fmpq

from symbayes.algebra.kernel import as_kernel
from symbayes.data.samples import Tally
from symbayes.derivation.compact import in_fractions
from symbayes.derivation.display import decimal, settled, show
from symbayes.derivation.formulas import between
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
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents.blocks import Block, Code, say, styled, worked
from symbayes.documents.coin import HiddenCoin
from symbayes.documents.keys import Numerical
from symbayes.documents.posterior_section import not_yet_worked
from symbayes.documents.sheet_questions import LISTED_VALUES, Batch, SheetQuestions, Solution
from symbayes.documents.wording import LISTED_DATA, counted, figure_of
from symbayes.exact.scalars import Expr, Symbol, as_integer, from_sympy, unused_symbols, variable
from symbayes.explanation.tabulating import telling_rows
from symbayes.inference.model import Model
from symbayes.printing.number_style import NumberStyle
from symbayes.results.result import Result
from symbayes.runtime.records import replaced

_N_DRAWS = 10_000
_LISTED_WEIGHTS = 201  # values follow a pattern, but weights must be listed


class CoinQuestions(SheetQuestions):
    """Sheets have been handed out, so its words and its flips do not change."""

    noun = "flips"
    title = "The bias of a coin"
    _is_named = False
    _listed_values = LISTED_VALUES

    def __init__(
        self,
        prior: Distribution,
        sampling: Distribution,
        batches: Sequence[Batch],
        event: Expr,
        coin: HiddenCoin,
        detail: Detail,
    ) -> None:
        bias = ("The true bias of this coin is ", figure_of(from_sympy(coin.reveal())), ".")
        truth = bias * any(batch.simulated for batch in batches)
        super().__init__(prior, sampling, batches, event, truth, detail)
        self.coin, self.samples = coin, [*filter(None, (data.sample for data in self.data))]
        self.posterior = self.models[-1].posterior()

    def _model(self, data: Likelihood, prior: Distribution) -> Model:
        """With no lesson in letters: the sheet has its own, and students work in numbers."""
        return replaced(Model(data, prior), lesson=None)

    def _worked(self, *runs: Iterable[Step]) -> Iterator[Block]:
        return styled([*worked(chain(*runs), self.detail)], NumberStyle())

    def _opening(self) -> Iterator[Block]:
        yield say(
            *("A coin lands heads with an unknown probability ", self.letter),
            ", its bias. Write 1 for heads and 0 for tails.",
        )

    def _weighing(self) -> Prose:
        return (
            ". Choose a relative weight for each, rescale the weights to total 1, and draw this "
            "prior as bars. (To match the solutions, take ",
            *(*self._weights(_LISTED_WEIGHTS), ".)"),
        )

    def _times(self, i: int) -> Prose:
        size, more = self.samples[i].size, " more" * bool(i)
        few: dict[object, Prose] = {1: ("once" + more,), 2: ("twice" + more,)}
        return few.get(size) or counted(size, "more time" if i else "time")

    def _observing(self, i: int) -> Sequence[Block]:
        if not self.batches[i].simulated:
            outcome = _listed(self.samples[i]) or _counted(self.samples[i])
            return [say("The coin is flipped ", *self._times(i), ", and gives ", *outcome, ".")]
        lines = [f"coin.flip({self.samples[i].size})"]
        if not any(batch.simulated for batch in self.batches[:i]):
            lines[:0] = ["from symbayes import HiddenCoin", f"coin = {self.coin!r}"]
        return [
            say("Flip the simulated coin, whose bias is hidden, ", *self._times(i), ":"),
            Code(tuple(lines)),
        ]

    def _data(self) -> Solution:
        sample = self.samples[0]
        counts = {"heads": sample.total, "tails": sample.size - sample.total}
        return Solution(
            [say("Write down the flips, and count the heads and the tails.")],
            [_tally(sample)],
            [Numerical((name,), as_kernel(count)) for name, count in counts.items()],
        )

    def _likelihood(self) -> Solution:
        z, n = (show(variable(s)) for s in unused_symbols(["z", "N"], {self.x.name}))
        tails = Sum((show(1), Negative(self.letter)))
        general = Product((Power(self.letter, z), Power(tails, Sum((n, Negative(z))))))
        data, sample = self.data[0], self.samples[0]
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
        return Solution(prompt, (say(*meaning), data.statement(), self._likelihood_drawn()))

    def _two_routes(self) -> Iterator[Block]:
        model = self.models[0]
        steps = model.posterior().derivation.steps
        if not self.values:
            yield say("Bayes' theorem divides prior times likelihood by the marginal likelihood.")
            yield from self._worked(model.evidence_steps(Label("m")))
            yield say("Rescaling gives the same, since only one constant makes the total 1.")
            steps = not_yet_worked(steps, model)
        yield from self._worked(steps)

    def _posterior_working(self) -> tuple[Prose, Iterable[Block]]:
        task = (
            "Find the posterior in two ways: by Bayes' theorem, with the marginal likelihood; and "
            "by rescaling prior times likelihood to total 1. Show that the two agree, and draw "
            f"the posterior {self.form}."
        )
        return (task,), self._two_routes()

    def _new_posterior(self, i: int, together: Model) -> Iterator[Block]:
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

    def _updating(self, i: int, same: Prose) -> Iterator[Block]:
        factors = Product(tuple(show(data.kernel) for data in self.data[: i + 1]), dotted=True)
        yield _tally(self.samples[i])
        yield from self._new_posterior(i, self.at_once[i])
        yield say(*same, ":")
        yield equation(factors, show(self.at_once[i].likelihood.kernel))

    def _summaries(self) -> Solution:
        posterior = self.posterior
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
        found = [Numerical((f"the exact {name}",), result.kernel) for name, _, result in rows]
        return Solution((prompt,), (Table(header, cells), remark, *exact), found)

    def _claim(self) -> Prose:
        if self.event != fair(self.x):
            return (Leaf(self.event),)
        ends = figure_of(fmpq(9, 20)), " ≤ ", self.letter, " ≤ ", figure_of(fmpq(11, 20))
        return ("the coin is fair, in the sense that ", *ends)

    def _revealing(self) -> Prose:
        return (" Only then call coin.reveal() to see the true bias.",) * bool(self.truth)

    def _probability_working(self, result: Result) -> Iterator[Block]:
        known = self.posterior.derivation.steps
        yield from self._worked(s for s in result.derivation.steps if s not in known)
        if self.values and result.label and not in_fractions([result.kernel]):
            yield say("Without rounding,")
            yield equation(result.label, *settled(result.kernel))


def fair(x: Symbol) -> Expr:
    return (x >= sympy.Rational(9, 20)) & (x <= sympy.Rational(11, 20))


def _tally(sample: Tally) -> Block:
    listed = _listed(sample)
    return say("The coin gives ", *listed, ". That is " * bool(listed), *_counted(sample), ".")


def _listed(sample: Tally) -> Prose:
    few = (as_integer(sample.size) or 0) <= LISTED_DATA
    return between(", ", map(show, sample.observations or ())) if few else ()


def _counted(sample: Tally) -> Prose:
    heads = sample.total
    return (*counted(heads, "head"), " and ", *counted(sample.size - heads, "tail"))
