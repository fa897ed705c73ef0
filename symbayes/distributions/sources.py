"""Where each factor of a likelihood came from."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import field
from typing import Protocol

from symbayes.algebra.rows import Entry, Frame
from symbayes.data.samples import Tally
from symbayes.derivation.tree import Prose
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Scalar,
    Symbol,
)
from symbayes.integration.rule import Named
from symbayes.integration.univariate import Univariate
from symbayes.runtime.records import compared


class SamplingModel(Protocol):
    @property
    def univariate(self) -> Univariate: ...
    def description(self) -> Prose: ...


@compared
class Source:
    """Where a factor of a likelihood came from: a sampling model and its data, or an expression."""

    parameters: frozenset[Symbol]
    named: Named | None = None
    sample: Tally | None = None
    summary: Hashable = None
    """What identifies data that are known only by their summary."""
    bare: Expr | None = None
    row: tuple[Scalar, ...] = ()
    """An observation with an entry for each category, which was seen so many `times`."""
    times: Scalar | int = 1
    paired: bool = False
    """Whether the sample holds the differences within pairs."""
    frame: Frame | None = None
    """The columns whose entries the arguments hold, and the observations as the `datum`."""
    datum: Entry | None = None
    size: Scalar | None = None
    """The number of observations, if they are letters."""
    reduced: bool = False
    """Whether it is the probability of the summary itself, and not that of the observations."""
    known: frozenset[Symbol] = NO_SYMBOLS
    """The symbols of which the summary has lost what the data say."""
    law: SamplingModel | None = field(default=None, compare=False)
    """The distribution of the sample, if it is no family."""
