"""The steps that explain a highest-density region."""

from collections.abc import Iterator, Sequence

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation.claims import closing
from symbayes.derivation.display import decimal, quoted
from symbayes.derivation.tree import Explanation, Label, Leaf, Quantity, Step, Table, equation, step
from symbayes.exact.scalars import Scalar
from symbayes.explanation.in_numbers.mode_steps import DENSITY, course, place_cell
from symbayes.explanation.in_numbers.quantile_steps import cell
from symbayes.integration.rules.wording import table_rows
from symbayes.integration.univariate import Univariate
from symbayes.numerics import level_sets
from symbayes.numerics.extrema import MonotoneInterval
from symbayes.numerics.level_sets import Spans
from symbayes.numerics.roots import nearby

Intervals = Sequence[tuple[Scalar, Scalar]]


def end(region: Explanation, label: Label, value: Kernel) -> Iterator[Step]:
    yield from region()
    yield closing(f"Read off the {label.head}.", label, value=value)


def runs(dist: Univariate, mass: fmpq, intervals: Intervals) -> Iterator[Step]:
    shown = [pair and (*pair, dist.between(*pair)) for pair in table_rows(intervals)]
    rows = tuple(row and ((quoted(row[0]),), (quoted(row[1]),), cell(row[2])) for row in shown)
    reason = (
        *("Take the values from the most probable down, until their total reaches ", quoted(mass)),
        ". Any that tie with the last one are taken too. They make these runs.",
    )
    yield Step(reason, table=Table((("from",), ("to",), ("probability",)), rows))


def level(
    dist: Univariate,
    mass: fmpq,
    target: Kernel,
    found: list[MonotoneInterval],
    spans: Spans,
    places: dict[MonotoneInterval, Scalar],
    intervals: Intervals,
) -> Iterator[Step]:
    yield step(
        (
            *("The highest-density region is where the density is above some level ", Label("k")),
            *(". Lower that level until the region has probability ", quoted(mass), "."),
        )
    )
    if target != as_kernel(mass):
        reason = "A value with probability of its own is taken first. That leaves this much."
        yield closing(reason, value=target, detail="normal")
    yield course(DENSITY, found)
    if places:
        heights = {s: s.curve.at(t) for s, t in places.items()}
        rows = tuple(
            None
            if s is None
            else (place_cell(places[s], 0), ("≈ ", quoted(heights[s], decimal(heights[s]))))
            for s in table_rows([*places])
        )
        words = (
            *("Wherever the level cuts the curve, the density equals ", Label("k")),
            ". Solve that together with the equation for the probability.",
        )
        yield Step(words, table=Table(((Leaf(dist.x),), ("density",)), rows))
    inside = dist.within(
        level_sets.placed(spans, {s: nearby(t, s.curve.bits) for s, t in places.items()})
    )
    ends = tuple(
        pair and (place_cell(pair[0], 0), place_cell(pair[1], 0)) for pair in table_rows(intervals)
    )
    check = equation(Quantity(Label("P"), inside), decimal(inside))
    yield Step(("This is the region.",), table=Table((("from",), ("to",)), ends), claims=(check,))
