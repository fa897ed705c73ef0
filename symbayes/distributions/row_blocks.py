"""The observations of named families, gathered into blocks of rows of one form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from flint import fmpq

from symbayes.algebra.kernel import Kernel, Total, power, total
from symbayes.algebra.regions import Points
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.templates import Template
from symbayes.algebra.terms import Term
from symbayes.data.samples import Tally
from symbayes.distributions.columns import column_letter, fresh_entries
from symbayes.distributions.sources import Source
from symbayes.exact.columns import Column
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, as_integer, variable
from symbayes.explanation.structure import Counts, Rows, Sampled
from symbayes.integration.rule import Named
from symbayes.special.incomplete_gamma import GammaCdf

DATUM = Entry("y")
_MOST_CATEGORIES = 12  # that each get a letter for their count
_REPEATS = 10  # observations of each value, from which data are shown by their counts


def is_rows(source: Source) -> bool:
    summarised = isinstance(source.summary, tuple) and len(source.summary) == 3
    observed = summarised or source.sample is not None or source.size is not None
    return source.named is not None and observed


def of_one_law(sources: Sequence[Source]) -> Sampled | None:
    """The sample of a distribution that is no family, if one formula holds on all its range."""
    source, *others = sources
    if others or source.law is None or not source.sample or source.sample.symbols:
        return None
    dist = source.law.univariate
    regions = [term.region for term in dist.parts]
    axis = regions[0].axes[dist.x]
    same = all(r.axes == {dist.x: axis} and r.conditions == regions[0].conditions for r in regions)
    if isinstance(axis, Points) or not same:
        return None
    term = Term(
        total(_with_plain_sums(part.kernel.flat) for part in dist.parts), regions[0]
    ).renamed({dist.x: DATUM})
    named = source.law.description()
    plain = isinstance(named[0], str) and named[0].startswith("the ")
    return Sampled(("the distribution below",) if plain else named, term, frame_of(source.sample))


def counts_of(sources: Sequence[Source]) -> Counts | None:
    """The counts of one multinomial, or of a sample from one table of probabilities."""
    first = sources[0]
    if any(s.frame or s.named != first.named or s.law is not first.law for s in sources):
        return None
    chances = first.named and first.named.arguments.get("probabilities")
    values: tuple[Scalar, ...]
    values = tuple(map(fmpq, range(len(chances)))) if isinstance(chances, tuple) else ()
    if first.law and first.sample and not values and (points := first.law.univariate.points()):
        values, dist = points.values[: _MOST_CATEGORIES + 1], first.law.univariate
        chances = tuple(cancel(dist.probability_of(points, i).exact) for i in range(len(values)))
    if not isinstance(chances, tuple) or len(chances) > _MOST_CATEGORIES:
        return None
    if rows := [[y * s.times for y in s.row] for s in sources if s.row]:
        return Counts(chances, tuple(map(add, zip(*rows, strict=True))))
    if not all(s.sample for s in sources):
        return None
    seen: dict[Scalar, Scalar] = dict.fromkeys(values, fmpq())
    for value, count in (pair for s in sources if s.sample for pair in s.sample.items):
        if value not in seen:
            return None
        seen[value] += count
    return Counts(chances, tuple(seen.values()), values)


def _with_plain_sums(kernel: Kernel) -> Kernel:
    """A short sum, such as the mass that a truncation keeps, as a polynomial that factorises."""
    sums = ((b, e) for b, e in kernel.powers.items() if isinstance(b, Total) and len(b.parts) == 2)
    tails = ((b, e) for b, e in kernel.powers.items() if isinstance(b, GammaCdf) and b.a == 1)
    return kernel.rewritten((b, power(b.exact(), e)) for b, e in (*sums, *tails) if b.closed)


def rows_of(sources: Sequence[Source], own: Iterable[Symbol] = ()) -> tuple[Rows, ...]:
    """One block of rows for each form of sampling model. No column has one of the `own` names."""
    blocks: list[Rows] = []
    forms: dict[object, list[Source]] = {}
    for source in sources:
        assert source.named is not None
        if isinstance(source.summary, tuple):
            size, mean, sd = source.summary
            blocks.append(Rows(source.named, DATUM, size, None, mean, sd and sd * sd))
        elif source.size is not None:
            blocks.append(Rows(source.named, source.datum or DATUM, source.size))
        elif source.sample:
            forms.setdefault(_form(source.named), []).append(source)
    for alike in forms.values():
        separate = [*_batches(alike)]
        joined = _joined(separate) if separate[1:] else None
        blocks += separate if joined is None else [joined]
    taken = [x.name for x in own]
    return tuple(_apart_from(taken, block) for block in blocks)


def _form(named: Named) -> object:
    """What is left of a family without its scalar arguments."""
    arguments = named.arguments.items()
    return named.family, *((k, a if isinstance(a, str | tuple) else None) for k, a in arguments)


def _batches(sources: Sequence[Source]) -> Iterator[Rows]:
    """A block for each sampling model, which holds all its observations."""
    batches: dict[object, list[Source]] = {}
    for source in sources:
        assert source.named is not None
        entries = source.frame and (source.datum, *source.frame.columns)
        batches.setdefault((entries, *source.named.arguments.items()), []).append(source)
    for first, *others in batches.values():
        assert first.named is not None and first.sample is not None
        sample = sum((s.sample for s in others if s.sample), first.sample)
        frames = [s.frame for s in (first, *others) if s.frame]
        frame = _stacked(frames) if frames else frame_of(sample)
        yield Rows(first.named, first.datum or DATUM, sample.size, frame)


def frame_of(sample: Tally) -> Frame:
    varied = sample.distinct * _REPEATS > (as_integer(sample.size) or 0)
    if sample.ordered and varied and sample.observations:
        return Frame({DATUM: sample.observations})
    values, counts = zip(*sample.items, strict=True)
    return Frame({DATUM: values}, counts)


def _stacked(frames: Sequence[Frame]) -> Frame:
    if len(frames) == 1:
        return frames[0]
    columns = {x: _chained(f.columns[x] for f in frames) for x in frames[0].columns}
    return Frame(columns, _counts(frames))


def _chained(columns: Iterable[Iterable[Scalar]]) -> Column:
    return Column.of(chain.from_iterable(columns))


def _counts(frames: Sequence[Frame]) -> Column | None:
    if all(f.counts is None for f in frames):
        return None
    return _chained([fmpq(1)] * len(f) if f.counts is None else f.counts for f in frames)


def _joined(blocks: Sequence[Rows]) -> Rows | None:
    """Blocks of one family as one, if what differs between them is a few columns."""
    frames = [block.frame for block in blocks if block.frame]
    family, template = blocks[0].named.family, Template()
    arguments, wishes = dict(blocks[0].named.arguments), dict[Entry, str]()
    for name in (k for k, a in arguments.items() if not isinstance(a, str | tuple)):
        formulas = [a for b in blocks if isinstance(a := b.named.arguments[name], fmpq | Poly)]
        values = _chained(map(Frame.values, frames, formulas))
        if (formula := template.formula(values)) is None:
            return None
        new = {x: c for x, c in template.columns.items() if x not in wishes}
        numbers = sum(not column.symbols for column in new.values())
        if numbers > 1 and numbers >= len(set(values)):  # so many columns could fit any formulas
            return None
        wishes |= {x: column_letter(family, name, formula, x, c) for x, c in new.items()}
        arguments[name] = formula
    datum = blocks[0].datum
    names = fresh_entries(wishes, [datum.column])
    columns = {names[x]: column for x, column in template.columns.items()}
    columns[datum] = _chained(f.columns[b.datum] for f, b in zip(frames, blocks, strict=True))
    frame = Frame(columns, _counts(frames))
    named = Named(family, arguments).subs({x: variable(y) for x, y in names.items()})
    return Rows(named, datum, frame.size, frame)


def _apart_from(taken: Sequence[str], block: Rows) -> Rows:
    """The block, with another letter for any column that has the name of a user's symbol."""
    if block.frame is None and block.mean is None:
        return block
    entries = [*block.frame.columns] if block.frame else [block.datum]
    if not (clashing := {x: x.column for x in entries if x.column in taken}):
        return block
    names = fresh_entries(clashing, [*taken, *(x.column for x in entries)])
    return replace(
        block,
        named=block.named.subs({x: variable(y) for x, y in names.items()}),
        datum=names.get(block.datum, block.datum),
        frame=block.frame and block.frame.renamed(names),
    )
