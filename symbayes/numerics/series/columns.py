"""The marginal of a count that has no formula, as one column that all its queries share."""

from typing import NamedTuple, Protocol, runtime_checkable

from flint import arb

from symbayes.exact.scalars import Scalar


class Column(NamedTuple):
    """A ball around the weight of each of some values, and a bound on that of all the others."""

    values: tuple[Scalar, ...]
    cells: tuple[arb, ...]
    rest: arb


@runtime_checkable
class Tabulated(Protocol):
    """A factor in one variable, that is a sum over others."""

    @property
    def column(self) -> Column | None: ...
