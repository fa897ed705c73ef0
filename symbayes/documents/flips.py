"""Batches of flips, and how a sheet tells of them."""

from collections.abc import Sequence
from typing import Any

from symbayes.data.columns import is_collection
from symbayes.data.samples import Sample
from symbayes.derivation.display import show
from symbayes.derivation.formulas import between
from symbayes.derivation.tree import Prose
from symbayes.distributions.families.counts import Bernoulli
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents.blocks import Block, code, say
from symbayes.documents.coin import HiddenCoin
from symbayes.documents.wording import counted
from symbayes.errors import InputError
from symbayes.exact.scalars import Symbol, as_integer
from symbayes.runtime.records import record

_MOST_LISTED = 40


@record
class Batch:
    """Flips that were observed, or that the student is to make if they are `simulated`."""

    likelihood: Likelihood
    sample: Sample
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
        few: dict[Any, Prose] = {1: ("once" + more,), 2: ("twice" + more,)}
        times = few.get(size) or counted(size, "more time" if earlier else "time")
        if not self.simulated:
            outcome = self._listed() or self._counted()
            return [say("The coin is flipped ", *times, ", and gives ", *outcome, ".")]
        lines = [f"coin.flip({size})"]
        if not any(batch.simulated for batch in earlier):
            lines[:0] = ["from symbayes import HiddenCoin", f"coin = {coin!r}"]
        return [say("Flip the simulated coin, whose bias is hidden, ", *times, ":"), code(*lines)]

    def tally(self) -> Block:
        listed = self._listed()
        return say("The coin gives ", *listed, ". That is " * bool(listed), *self._counted(), ".")

    def _listed(self) -> Prose:
        few = (as_integer(self.sample.size) or 0) <= _MOST_LISTED
        return between(", ", map(show, self.sample.observations or ())) if few else ()

    def _counted(self) -> Prose:
        heads = self.sample.total
        return (*counted(heads, "head"), " and ", *counted(self.sample.size - heads, "tail"))
