"""A model read as a normal linear model: its design, its errors and its coefficients' priors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from flint import fmpq

from symbayes.algebra.quadratics import Square
from symbayes.algebra.regions import Interval
from symbayes.algebra.rows import Entry, Frame, entries_of
from symbayes.derivation.matrices import Array
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import collect_by, linear, substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    from_terms,
    symbols_of,
    variable,
)
from symbayes.explanation.structure import Rows, StatedPart, Structure
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)
_MOST_INDICATORS = 8
_MOST_SYMBOLIC = 4  # coefficients whose matrix is inverted with letters in it


@record
class LinearModel:
    """yᵢ ~ Normal(offset + Σⱼ βⱼ design[j], unit / weight), all in the entries of the `rows`.

    The `unit` is a known variance, or a power of the parameter whose prior is `scale`. Each βⱼ has
    a normal prior, or a flat one, of precision 0. If they are `scaled`, the `precisions` are in
    units of 1/unit, and the posterior of β has the same covariance whatever the unit is.
    """

    rows: Rows
    frame: Frame
    coefficients: tuple[Symbol, ...]
    design: tuple[Scalar, ...]
    offset: Scalar
    unit: Scalar
    weight: Scalar
    scale: StatedPart | None
    priors: tuple[StatedPart, ...]
    means: tuple[Scalar, ...]
    precisions: tuple[Scalar, ...]
    scaled: bool
    covariance: Square | None = None
    """That of the priors, in the units of the `precisions`, if they are correlated."""

    @classmethod
    def read(cls, structure: Structure) -> LinearModel | None:
        if len(structure.rows) != 1 or structure.rest is not None or structure.event is not None:
            return None
        stated = {x: p for p in structure.priors if len(p.terms) == 1 for x in p.variables}
        rows, free = structure.rows[0], frozenset(structure.variables)
        if rows.named.family != "Normal" or rows.frame is None or stated.keys() != free:
            return None
        cells = [part.term.region for part in structure.evidence.parts]
        if len(cells) != 1 or any(axis.discrete for axis in cells[0].axes.values()):
            return None
        rows = _with_indicators(rows, free, structure.symbols)
        assert rows.frame is not None
        mean, variance = moments(rows.named)
        joint = {x for x, part in stated.items() if part.variables[1:]}
        varied = joint or entries_of(symbols_of(mean))
        if rows.frame.symbols or symbols_of(rows.size) or not varied:
            return None
        own = [x for x in structure.variables if x in joint or x in symbols_of(mean)]
        lines = {x: linear(mean, x) if x in symbols_of(mean) else (mean, _0) for x in own}
        slopes = {x: line[1] for x, line in lines.items() if line and _is_data(line[1])}
        offset, errors = substitute(mean, dict.fromkeys(own, _0)), _errors(variance)
        if len(own) < 2 or len(slopes) < len(own) or not _is_data(offset) or errors is None:
            return None
        unit, weight = errors
        unknown = symbols_of(unit) & free
        if unknown != free.difference(own) or (unknown and degree_of(unit) is None):
            return None
        own.sort(key=lambda x: isinstance(slopes[x], Poly))
        priors = tuple({id(stated[x]): stated[x] for x in own}.values())
        if (normal := normal_prior(priors, own)) is None or (joint and not normal.covariance):
            return None
        means, absolute, covariance = normal
        relative = tuple(cancel(p * unit) for p in absolute)
        scaled = not any(symbols_of(p) & symbols_of(unit) for p in relative)
        scaled &= bool(symbols_of(unit)) or not any(absolute)
        precisions = relative if scaled else absolute
        divisor = unit if scaled else _1
        matrix = tuple(
            tuple(cancel(s / divisor) for s in row) for row in (joint and covariance) or ()
        )
        spreads = [s for row in matrix for s in row]
        if any(symbols_of(s) & free for s in (*means, *precisions, *spreads)):
            return None
        if len(own) > _MOST_SYMBOLIC and any(map(symbols_of, (*precisions, *spreads))):
            return None
        scale = stated[min(unknown)] if unknown else None
        design = tuple(slopes[x] for x in own)
        return cls(
            *(rows, rows.frame, tuple(own), design, offset, unit, weight),
            *(scale, priors, means, precisions, scaled, matrix or None),
        )

    @property
    def response(self) -> Scalar:
        return variable(self.rows.datum) - self.offset

    @property
    def flat(self) -> tuple[Symbol, ...]:
        """The coefficients whose prior is flat."""
        return tuple(x for x, p in zip(self.coefficients, self.precisions, strict=True) if p == 0)

    @cached_property
    def cross_products(self) -> tuple[Array, Array, Scalar]:
        """XᵀWX, XᵀWy and yᵀWy."""
        columns, k = (*self.design, self.response), len(self.design)
        sums = {
            (i, j): self.frame.total(self.weight * columns[i] * columns[j])
            for j in range(k + 1)
            for i in range(j + 1)
        }
        gram = [{j: sums[min(i, j), max(i, j)] for j in range(k)} for i in range(k)]
        return Array(gram, k), Array([{0: sums[i, k]} for i in range(k)], 1), sums[k, k]


def degree_of(unit: Scalar) -> int | None:
    """k, if a variance is the kth power of a symbol: 1 of itself, 2 of an sd, −1 of a precision."""
    found = (k for x in symbols_of(unit) for k in (1, 2, -1, -2) if unit == variable(x) ** k)
    return next(found, None)


def _is_data(s: Scalar) -> bool:
    return entries_of(symbols_of(s)) == symbols_of(s)


def moments(named: Named) -> tuple[Scalar, Scalar]:
    """The mean and the variance of a normal."""
    found = {name: s for name, s in named.arguments.items() if isinstance(s, fmpq | Poly)}
    return found["mean"], found["variance"] if "variance" in found else found["sd"] ** 2


def _errors(variance: Scalar) -> tuple[Scalar, Scalar] | None:
    """A variance as unit / weight, where only the weight holds entries, and nothing else."""
    if not symbols_of(variance):
        return variance, _1
    (monomial, data), *others = collect_by(variance, lambda g: not _is_data(variable(g))).items()
    unit = from_terms({monomial: _1})
    return None if others or entries_of(symbols_of(unit)) else (unit, cancel(1 / data))


class NormalPrior(NamedTuple):
    """Each entry's own mean and precision, 0 if it is flat; and if none is, their covariance."""

    means: tuple[Scalar, ...]
    precisions: tuple[Scalar, ...]
    covariance: Square | None


def normal_prior(priors: Sequence[StatedPart], order: Sequence[Symbol]) -> NormalPrior | None:
    """The prior of a vector, if each part of it is normal, or flat on the whole line."""
    own: dict[Symbol, tuple[Scalar, Scalar]] = {}
    pairs: dict[tuple[Symbol, ...], Scalar] = {}
    for part in priors:
        if part.named and part.named.family == "MultivariateNormal":
            means, entries = part.named.arguments.values()
            assert isinstance(means, tuple) and isinstance(entries, tuple)
            pairs |= zip(product(part.variables, repeat=2), entries, strict=True)
            own |= {
                x: (m, cancel(1 / pairs[x, x])) for x, m in zip(part.variables, means, strict=True)
            }
        elif len(part.variables) == len(part.terms) == 1 and (found := _as_normal(part)):
            (x,) = part.variables
            own[x], pairs[x, x] = found, found[1] and cancel(1 / found[1])
        else:
            return None
    means, precisions = (tuple(own[x][k] for x in order) for k in (0, 1))
    covariance = tuple(tuple(pairs.get((x, y), _0) for y in order) for x in order)
    return NormalPrior(means, precisions, covariance if all(precisions) else None)


def _as_normal(part: StatedPart) -> tuple[Scalar, Scalar] | None:
    """The mean and the precision of a prior that is normal, or flat on the whole line."""
    (term,), x = part.terms, part.variables[0]
    if part.named is not None and part.named.family == "Normal" and part.cut is None:
        mean, variance = moments(part.named)
        return mean, cancel(1 / variance)
    everywhere = term.region.axes[x] == Interval() and not term.region.conditions
    return (_0, _0) if everywhere and not term.symbols - {x} and not term.kernel.symbols else None


def _with_indicators(rows: Rows, free: frozenset[Symbol], taken: frozenset[Symbol]) -> Rows:
    """The rows with a column of 0s and 1s for each of a few groups' own parameters, if the mean
    also has one that they share. Otherwise the groups are better taken one at a time."""
    assert rows.frame is not None
    mean, variance = moments(rows.named)
    common = symbols_of(mean) & free
    columns: dict[Entry, Sequence[Scalar]] = {}
    used = {parts(x.name).stem for x in (*taken, *rows.frame.columns)}
    stems = (stem for stem in "dzuwgh" if stem not in used)
    for entry, column in rows.frame.columns.items():
        members = [*dict.fromkeys(column)] if rows.frame.column(entry).symbols else []
        plain = all(isinstance(s, Poly) and s.lone_generator in free for s in members)
        shared = common and entry not in symbols_of(variance)
        if not (0 < len(members) <= _MOST_INDICATORS and plain and shared):
            columns[entry] = column
            continue
        stem = next(stems, entry.column)
        marks = {Entry(f"{stem}{j}"): s for j, s in enumerate(members, 1)}
        columns |= {d: [fmpq(int(s == own)) for s in column] for d, own in marks.items()}
        mean = substitute(mean, {entry: add(s * variable(d) for d, s in marks.items())})
    named = Named("Normal", rows.named.arguments | {"mean": mean})
    same = columns.keys() == rows.frame.columns.keys()
    return rows if same else replace(rows, named=named, frame=Frame(columns, rows.frame.counts))
