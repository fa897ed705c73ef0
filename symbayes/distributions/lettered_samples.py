"""The likelihood of a `Sample`: a kernel in its statistics, and what the support says of them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.cuts import fold
from symbayes.algebra.factors import indicator
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import (
    EVERYWHERE,
    Axis,
    Condition,
    Integers,
    Points,
    Range,
    Region,
    bounds,
    whole_number,
)
from symbayes.algebra.rows import Entry, entries_of, in_every_row, statistic
from symbayes.algebra.signs import sign_on
from symbayes.algebra.sorting import outermost
from symbayes.algebra.statistics import (
    Inseparable,
    bounds_on,
    product_over,
    row_products,
    statistics_of,
    sum_over,
)
from symbayes.algebra.terms import Term
from symbayes.data.reading import require_distinct_names, shown
from symbayes.data.symbolic_samples import Sample
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement, counting
from symbayes.distributions.sources import Source
from symbayes.errors import InputError
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, from_sympy, symbols_of, variable

_MOST_CASES = 30  # as each is compared with every other


def is_lettered(data: Any, given: Any) -> bool:
    columns = given.values() if isinstance(given, Mapping) else ()
    return isinstance(data, Sample) or any(isinstance(column, Sample) for column in columns)


def entries_given(
    data: Any, counts: Any, given: Any, parameters: frozenset[Symbol], columns: bool = False
) -> dict[Symbol, Scalar]:
    """The entry that stands for each symbol that is `given` a sample."""
    given = {} if given is None else given
    samples: list[Any] = [data, *given.values()] if isinstance(given, Mapping) else [None]
    if columns or counts is not None or not all(isinstance(s, Sample) for s in samples):
        raise InputError(
            "A Sample cannot be mixed with columns or counts that are numbers. Make every column "
            'a Sample, as in given={x: Sample("x", n)}, and put the numbers in with .subs.'
        )
    if strangers := given.keys() - parameters:
        require_distinct_names(parameters | {x for x in strangers if isinstance(x, sympy.Symbol)})
        raise InputError(
            f"given= has the key {shown(strangers.pop())}, which is not a symbol of the sampling "
            "model. Key the samples by the SymPy symbols themselves."
        )
    if len({s.size for s in samples}) > 1 or len({s.entry for s in samples}) < len(samples):
        raise InputError(
            f"{' and '.join(map(repr, samples))} are columns of one table. Give them one size, "
            "and each a name of its own."
        )
    return {x: variable(sample.entry) for x, sample in given.items()}


def likelihood_of_sample(
    terms: Sequence[Term], sample: Sample, source: Source, requirements: tuple[Requirement, ...]
) -> Likelihood:
    """Πᵢ p(yᵢ), for a distribution whose `terms` have the sample's entry as their one variable."""
    y, size = sample.entry, sample.size
    cells = [cell for term in terms for cell in _cells(term, y)]
    axes = [cell.region.axes[y] for cell in cells]
    if len(cells) > _MOST_CASES or len({axis.discrete for axis in axes}) > 1:
        raise InputError(
            f"This distribution has spikes beside a density, or over {_MOST_CASES} cases, so it "
            "has no one formula for a Sample. Give .likelihood the data themselves."
        )
    shared = [c for c in cells[0].region.conditions if all(c in t.region.conditions for t in cells)]
    known = [r.condition for r in requirements]
    ends = _hull(axes, shared, y, known)
    starts = {axis.lower for axis in axes}
    cases = [Term(t.kernel, Region(conditions=_own(t, y, ends, shared, starts))) for t in cells]
    whole = product_over(cases, size)
    limits = [*(_strict(c, cells, y) for c in bounds(y, *ends)), *shared]
    limits += [whole_number(variable(y))] * all(isinstance(axis, Integers) for axis in axes)
    by_row = [c for c in limits if c.symbols == entries_of(c.symbols)] + _in_some_case(cases)
    tied = (in_every_row(c, size) for c in limits if c not in by_row)
    if None in (support := [*tied, *whole.region.conditions]):
        whole = product_over(
            [case * Term(ONE, Region(conditions=tuple(shared))) for case in cases], size
        )
    kept = tuple(filter(None, support))
    held = whole.kernel.symbols.union(*(c.symbols for c in kept))
    demand = f"Each observation of {y.column} must be one that its distribution can give"
    needs = (
        *requirements,
        *counting(f"The size of the sample {y.column}", size, least=1),
        *(Requirement(c.scalar, c.relation, demand) for c in by_row),
        *(
            Requirement(c.scalar, c.relation, demand, implied=True)
            for c in dict.fromkeys(_implied(whole.kernel, held, y, size, ends, limits, known))
            if c not in kept
        ),
    )
    source = replace(source, datum=y, size=size)
    return Likelihood((Term(whole.kernel),), (source,), kept, needs)


def _cells(term: Term, y: Entry) -> Iterator[Term]:
    """The term on each range of y, or at each of its finitely many values."""
    for region in fold(term.region):
        if not isinstance(axis := region.axes[y], Points):
            yield Term(term.kernel, region)
            continue
        for value, weight in zip(axis.values, axis.weights, strict=True):
            point = region.along(y, Points((value,), (fmpq(1),)))
            yield Term(term.kernel.subs({y: value}) * weight, point)


def _hull(
    axes: Sequence[Axis], shared: Sequence[Condition], y: Entry, known: Sequence[Condition]
) -> Range:
    """The constant ends of all the ranges. An end that is known to be positive gives 0."""
    ends = []
    for side, own in ((1, [a.lower for a in axes]), (-1, [a.upper for a in axes])):
        end = outermost(own, -side)
        moving = (e for e, s in _moving_ends(shared, y) if s == side)
        if end is None and any(sign_on(e, Region(given=tuple(known))) == side for e in moving):
            end = fmpq()
        ends.append(end)
    return ends[0], ends[1]


def _moving_ends(conditions: Sequence[Condition], y: Entry) -> Iterator[tuple[Scalar, int]]:
    """Each end that a condition sets, with 1 if y lies above it."""
    for c in conditions:
        if (line := linear(c.scalar, y)) and isinstance(slope := line[1], fmpq) and slope:
            yield -line[0] / slope, 1 if slope > 0 else -1


def _own(
    cell: Term, y: Entry, ends: Range, shared: Sequence[Condition], starts: Container[object]
) -> tuple[Condition, ...]:
    """What tells one cell from the others. Where two ranges meet, the upper one has the point."""
    axis, found = cell.region.axes[y], [c for c in cell.region.conditions if c not in shared]
    if isinstance(axis, Points):
        return (*found, Condition(variable(y) - axis.values[0], "=="))
    if axis.lower is not None and axis.lower != ends[0]:
        found.append(Condition(variable(y) - axis.lower))
    if axis.upper is not None and axis.upper != ends[1]:
        closed = axis.discrete or axis.upper not in starts
        found.append(Condition(axis.upper - variable(y), ">=" if closed else ">"))
    return tuple(found)


def _in_some_case(cases: Sequence[Term]) -> list[Condition]:
    """That an observation lies in no gap, if the data alone decide that."""
    gates = [indicator(case.region.conditions) for case in cases]
    if any(not gate.symbols or gate.symbols != entries_of(gate.symbols) for gate in gates):
        return []
    event = sympy.Or(*(sympy.And(*(c.expression() for c in t.region.conditions)) for t in cases))
    some = Condition(from_sympy(sympy.Piecewise((1, event), (0, True))), ">")
    return [some] if some.symbols else []


def _strict(end: Condition, cells: Sequence[Term], y: Entry) -> Condition:
    """An end is left out where a power in the density has no logarithm."""
    assert end.bound is not None
    at = {y: end.bound[1]}
    for cell in (t for t in cells if not t.region.axes[y].discrete):
        bases = (b for b in cell.kernel.powers if isinstance(b, Poly) and y in b.free_symbols)
        if any(Condition(base).subs(at).scalar == 0 for base in bases):
            return Condition(end.scalar, ">")
    return end


def _implied(
    kernel: Kernel,
    symbols: frozenset[Symbol],
    y: Entry,
    size: Scalar,
    ends: Range,
    limits: Sequence[Condition],
    known: Sequence[Condition],
) -> Iterator[Condition]:
    """What the statistics among some symbols satisfy, since each row meets the limits."""
    found = statistics_of(symbols)
    moving = {side: e for e, side in _moving_ends(limits, y) if not entries_of(symbols_of(e))}
    for of in found:
        for pair in dict.fromkeys([ends, (moving.get(1), moving.get(-1))]):
            yield from bounds_on(of, y, pair, known)
    generators = kernel.exponent.generators if isinstance(kernel.exponent, Poly) else ()
    for g in (g for g in generators if isinstance(g, Inseparable)):
        if side := sign_on(from_sympy(g.statistic.body), EVERYWHERE):
            yield Condition(variable(g) * side)
    yield from (Condition(base, ">") for base, _, _ in row_products(kernel))
    for c in (c for c in limits if c.relation != "=="):
        total = sum_over(c.scalar, size)
        if set(statistics_of(symbols_of(total))) <= symbols:
            yield Condition(total, c.relation)
    least, greatest = (statistic(name, variable(y), size) for name in ("min", "max"))
    if least.free_symbols | greatest.free_symbols <= symbols:
        yield Condition(greatest - least)
