"""A probability whose ends move a little at a time, as they do in the search for a root."""

from collections.abc import Callable, Sequence

from flint import arb, fmpq

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition
from symbayes.distributions.line import Line
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import variable

_SPARE_BITS = 8


class Gauge:
    """Where each value costs a quadrature, it adds only the strips between the last ends and the
    new ones. A strip is short, and the thinner it is, the fewer digits it needs.

    `sides` has 1 for each end that is an upper one, and −1 for a lower one.
    """

    def __init__(
        self, line: Line, mass: Callable[[Sequence[fmpq]], Kernel], sides: Sequence[int]
    ) -> None:
        self.line, self.mass, self.sides = line, mass, sides
        self.last: tuple[Sequence[fmpq], arb] | None = None
        self.slopes = [arb("inf")] * len(sides)

    def at(self, ends: Sequence[fmpq], bits: int) -> arb:
        try:
            found = None if self.last is None else self._moved(*self.last, ends, bits)
        except UnsolvedError:  # a strip too thin for quadrature
            found = None
        if found is None or found.rel_accuracy_bits() < bits:
            kernel = self.mass(ends)
            if kernel.closed or self.line.discrete:
                return enclosure(kernel, bits)
            found = enclosure(kernel, bits + _SPARE_BITS)
        self.last = ends, found
        return found

    def _moved(self, before: Sequence[fmpq], found: arb, ends: Sequence[fmpq], bits: int) -> arb:
        x = variable(self.line.x)
        for i, (old, new) in enumerate(zip(before, ends, strict=True)):
            if old == new:
                continue
            low, high = sorted((old, new))
            share = self.slopes[i] * (high - low) / found
            spared = -int(share.mid().man_exp()[1] + share.mid().bits()) if 0 < share < 1 else 0
            strip = self.line.mass([Condition(x - low), Condition(high - x)]).kernel
            added = enclosure(strip, max(8, bits + _SPARE_BITS - spared))
            self.slopes[i] = added / (high - low)
            found += added * self.sides[i] * (1 if new > old else -1)
        return found
