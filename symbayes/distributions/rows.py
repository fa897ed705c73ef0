"""A likelihood's sources, read as rows of like observations."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

from flint import fmpq

from symbayes.algebra.kernel import Kernel, Total, power, total
from symbayes.algebra.regions import Points
from symbayes.algebra.rows import Entry, Frame
from symbayes.algebra.templates import Template
from symbayes.algebra.terms import Term
from symbayes.data.samples import Tally
from symbayes.distributions.columns import column_letter, fresh_entries
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.likelihood import Likelihood, SamplingModel, Source, Tempered
from symbayes.exact.columns import Column
from symbayes.exact.scalars import Poly, Scalar, Symbol, as_integer, variable
from symbayes.explanation.structure import Observed, Rows, Sampled, Vectors, Weighted
from symbayes.integration.rule import Named

_DATUM = Entry("y")
_REPEATS = 10  # observations of each value, from which data are shown by their counts


def rows_and_rest(
    likelihood: Likelihood, own: Iterable[Symbol]
) -> tuple[tuple[Rows, ...], Likelihood | None]:
    """The observations of named families, and the other factors if there are any."""
    sources: list[Source] = []
    others = []
    for factor in likelihood.factors or (likelihood,):
        if all(map(_is_rows, factor.sources)):
            sources += factor.sources
        else:
            others.append(factor)
    if not sources:
        return (), likelihood
    return rows_of(sources, own), reduce(Likelihood.__mul__, others) if others else None


def sampled(likelihood: Likelihood) -> Sampled | Weighted | Vectors | None:
    """The data behind factors that are no rows of a family, if they are all of one kind."""
    return _weighted(likelihood) or vectors(likelihood.sources) or _of_one_law(likelihood)


def _weighted(likelihood: Likelihood) -> Weighted | None:
    blocks = []
    for source in likelihood.sources:
        if not isinstance(raised := source.summary, Tempered):
            return None
        rows, rest = rows_and_rest(raised.base, likelihood.symbols)
        if rest is not None:
            return None
        blocks += [(block, raised.weight) for block in rows]
    return Weighted(tuple(blocks))


def vectors(sources: Sequence[Source]) -> Vectors | None:
    """The observations, if all are of one multivariate normal."""
    named, seen = sources[0].named, [source for source in sources if source.row]
    if not (seen and named and named.family == "MultivariateNormal"):
        return None
    found = Vectors(named, tuple(s.row for s in seen), tuple(fmpq() + s.times for s in seen))
    return found if all(source.named == named for source in sources) else None


def _of_one_law(likelihood: Likelihood) -> Sampled | None:
    """The sample of a distribution that is no family, if one formula holds on all its range."""
    source, *others = likelihood.sources
    if others or source.law is None or not source.sample or source.sample.symbols:
        return None
    dist = source.law.univariate
    regions = [term.region for term in dist.parts]
    axis = regions[0].axes[dist.x]
    if isinstance(axis, Points) or any(r.axes != {dist.x: axis} or r.conditions for r in regions):
        return None
    term = Term(
        total(_with_plain_sums(part.kernel.flat) for part in dist.parts), regions[0]
    ).renamed({dist.x: _DATUM})
    named = source.law.description()
    plain = isinstance(named[0], str) and named[0].startswith("the ")
    return Sampled(("the distribution below",) if plain else named, term, _frame(source.sample))


def observed(likelihood: Likelihood) -> Iterator[Observed | None]:
    """Each distribution with all its observations, and None for each source of another kind."""
    samples: dict[int, tuple[SamplingModel, Tally]] = {}
    for source in likelihood.sources:
        if source.law is None or not source.sample or source.frame:
            yield None
            continue
        _, *earlier = samples.get(id(source.law), (None,))
        samples[id(source.law)] = source.law, reduce(operator.add, [*earlier, source.sample])
    for law, sample in samples.values():
        cases = {}
        if isinstance(law, Conditional) and len(law.parents) == 1:
            cases = {(law.parents[0], v): row.description for (v,), row in law.rows.items()}
        yield Observed(law.description(), law.univariate, _frame(sample), cases)


def _with_plain_sums(kernel: Kernel) -> Kernel:
    """A short sum, such as the mass that a truncation keeps, as a polynomial that factorises."""
    sums = ((b, e) for b, e in kernel.powers.items() if isinstance(b, Total) and len(b.parts) == 2)
    return kernel.rewritten((b, power(b.exact(), e)) for b, e in sums if b.closed)


def _is_rows(source: Source) -> bool:
    summarised = isinstance(source.summary, tuple) and len(source.summary) == 3
    observed = summarised or source.sample is not None or source.size is not None
    return source.named is not None and observed


def rows_of(sources: Sequence[Source], own: Iterable[Symbol] = ()) -> tuple[Rows, ...]:
    """One block of rows for each form of sampling model. No column has one of the `own` names."""
    blocks: list[Rows] = []
    forms: dict[object, list[Source]] = {}
    for source in sources:
        assert source.named is not None
        if isinstance(source.summary, tuple):
            size, mean, sd = source.summary
            blocks.append(Rows(source.named, _DATUM, size, None, mean, sd and sd * sd))
        elif source.size is not None:
            blocks.append(Rows(source.named, source.datum or _DATUM, source.size))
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
        frame = _stacked(frames) if frames else _frame(sample)
        yield Rows(first.named, first.datum or _DATUM, sample.size, frame)


def _frame(sample: Tally) -> Frame:
    varied = sample.distinct * _REPEATS > (as_integer(sample.size) or 0)
    if sample.ordered and varied and sample.observations:
        return Frame({_DATUM: sample.observations})
    values, counts = zip(*sample.items, strict=True)
    return Frame({_DATUM: values}, counts)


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
