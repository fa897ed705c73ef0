"""A table as a factor: the values of some finite variables choose one of its cells."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from flint import arb, fmpq

from symbayes.algebra.factors import indicator
from symbayes.algebra.kernel import ZERO, Factor, Kernel, Values, as_kernel, total
from symbayes.algebra.regions import Condition
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.categories import Category
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, symbols_of, variable
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Cell = fmpq | Kernel

_LARGEST_CODE = 2**64  # so that no huge ball is written out as an integer


@record
class Lookup(Factor):
    """The cell at the values of the `variables`, and 0 where one is not among its `levels`.

    Levels are distinct constants, and the last variable changes fastest along the `cells`. A cell
    may hold other symbols. With a `child`, each cell is the distribution of that variable given
    the rest, which is how it is shown.
    """

    variables: tuple[Symbol, ...]
    levels: tuple[tuple[Scalar, ...], ...]
    cells: tuple[Cell, ...]
    child: Symbol | None = None

    @cached_property
    def inner_symbols(self) -> frozenset[Symbol]:
        """Those that the cells hold."""
        return NO_SYMBOLS.union(*[c.symbols for c in self.cells if isinstance(c, Kernel)])

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return self.inner_symbols.union(self.variables)

    @cached_property
    def closed(self) -> bool:
        return all(cell.closed for cell in self.cells if isinstance(cell, Kernel))

    @cached_property
    def is_normalised(self) -> bool:
        """Whether the cells are fractions that total 1 over the last variable, in every row."""
        n, cells = len(self.levels[-1]), [c for c in self.cells if isinstance(c, fmpq)]
        totals = (sum(cells[i : i + n]) for i in range(0, len(cells), n))
        return len(cells) == len(self.cells) and all(total == 1 for total in totals)

    def rows(self) -> Iterator[tuple[tuple[Scalar, ...], Kernel]]:
        """The values of the variables, each time with their cell."""
        return zip(itertools.product(*self.levels), map(as_kernel, self.cells), strict=True)

    @cached_property
    def _places(self) -> tuple[dict[Scalar, int], ...]:
        """For each variable, the place of each level, by its code if it is a label."""
        return tuple({_coded(level): i for i, level in enumerate(own)} for own in self.levels)

    def subs(self, values: Values) -> Kernel:
        keys = [values.get(x, variable(x)) for x in self.variables]
        left = [key.lone_generator for key in keys if isinstance(key, Poly) and key.free_symbols]
        if not all(getattr(x, "is_Symbol", False) for x in left) or len(set(left)) < len(left):
            return self.as_sum.subs(values)
        places, levels = [0], []
        for key, own, known in zip(keys, self.levels, self._places, strict=True):
            if symbols_of(key):
                chosen = range(len(own))
                levels.append(own)
            elif (
                i := known[code] if (code := _coded(key)) in known else place_of(key, own)
            ) is not None:
                chosen = range(i, i + 1)
            else:
                return ZERO
            places = [place * len(own) + i for place in places for i in chosen]
        cells = (self.cells[place] for place in places)
        found = tuple(c.subs(values) if isinstance(c, Kernel) else c for c in cells)
        if not left:
            return as_kernel(found[0])
        child = self.child
        if child in values:
            child = min(symbols_of(values[child]), default=None)
        return as_kernel(Lookup(tuple(left), tuple(levels), found, child))

    @cached_property
    def as_sum(self) -> Kernel:
        """Σ cell × [the variables have its values]."""
        keys = [variable(x) for x in self.variables]
        return total(
            indicator(tuple(Condition(x - v, "==") for x, v in zip(keys, row, strict=True))) * cell
            for row, cell in self.rows()
        )

    def ball(self, at: Point) -> Ball:
        """NaN where a ball may or may not be at a level."""
        place = 0
        for x, own, known in zip(self.variables, self.levels, self._places, strict=True):
            point = balls.ball(variable(x), at).real
            whole = point.unique_fmpz() if point.is_exact() and abs(point) < _LARGEST_CODE else None
            if whole is not None and (code := fmpq(whole)) in known:
                met = [known[code]]
            else:
                met = [i for i, level in enumerate(own) if balls.ball(level).overlaps(point)]
            if len(met) != 1 or not point.is_exact():
                return arb("nan") if met else arb()
            place = place * len(own) + met[0]
        return as_kernel(self.cells[place]).ball(at)

    def exact(self) -> Scalar:
        return self.as_sum.exact

    def digits(self) -> float:
        return math.fsum(as_kernel(cell).digits for cell in self.cells)


def _coded(level: Scalar) -> Scalar:
    held = level.lone_generator if isinstance(level, Poly) else None
    return fmpq(held.code) if isinstance(held, Category) else level


def place_of(value: Scalar, levels: tuple[Scalar, ...]) -> int | None:
    """Where a constant stands among some levels, however it is written."""
    if value in levels:
        return levels.index(value)
    doubtful = (i for i, s in enumerate(levels) if isinstance(s, Poly) or isinstance(value, Poly))
    return next((i for i in doubtful if balls.sign(levels[i] - value) == 0), None)
