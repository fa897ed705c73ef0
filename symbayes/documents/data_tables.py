"""The data of a handout, in sentences and tables."""

import math
from collections.abc import Iterator, Sequence

from flint import fmpq

from symbayes.algebra.evaluation import significant
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.rows import Entry, Frame
from symbayes.data.samples import Tally
from symbayes.derivation.display import show
from symbayes.derivation.formulas import between, clauses, elided, symbol_order
from symbayes.derivation.tree import Decimal, Label, Leaf, Prose, Table
from symbayes.distributions.families.family import Family
from symbayes.distributions.likelihood import Likelihood, Tempered
from symbayes.distributions.row_blocks import rows_of
from symbayes.distributions.rows import rows_and_rest, vectors
from symbayes.distributions.sources import Source
from symbayes.documents.blocks import COLUMN_GAP, Block, column_width, say, side_by_side
from symbayes.documents.wording import LISTED_DATA, counted, figure_of, valued
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import NO_SYMBOLS, Scalar, Symbol, as_integer, symbols_of
from symbayes.explanation import naming
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.explanation.lessons.standard_tests.effect_size import EffectSizeLesson
from symbayes.explanation.lessons.statement_steps import vectors_step
from symbayes.explanation.letters.lettering import apart, tags
from symbayes.explanation.structure import Rows
from symbayes.inference.model import Model
from symbayes.inference.standard_tests.t_tests import TStatistic

_WIDTH = 74  # of a table, in digits
_FEWEST_LINES, _MOST_LINES = 4, 18  # of a table whose rows stand in blocks side by side
_GRID_LINES = 10
_MOST_SAMPLES = 4  # that get a paragraph each
_SPOKEN = 4  # observations, which need no table
_PADDED_PLACES = 6


def data(model: Model) -> Iterator[Block]:
    """What was observed."""
    sources = model.likelihood.sources
    if sources and isinstance(known := sources[0].summary, TStatistic):
        if known.study:  # their table opens the working
            count = len({source.summary for source in sources})
            yield say("The data are the statistics ", Label("t"), f" of {count:,} studies.")
            return
        sizes = " and ".join(f"{n:,}" for n in known.sizes)
        statistic = (Label("t"), " = ", figure_of(known.t))
        yield say(f"The data are {sizes} observations with the statistic ", *statistic, ".")
        return
    if isinstance(lesson := model.lesson, GroupLesson) and lesson.update.groups.sampling.size == 1:
        legend = lesson.update.legend
        yield from _table(("The data",), legend.frame, legend.tags)
        return
    variables = frozenset(model.parameters)
    blocks = [own for rows in model.structure.rows for own in _samples(rows, variables)]
    if isinstance(lesson, EffectSizeLesson):  # its two samples are no regression on a column
        blocks = [rows for source in sources for rows in rows_of([source])]
        variables = NO_SYMBOLS
    paired = any(source.paired for source in sources)
    plain = all(rows.frame is None or len(rows.frame.columns) == 1 for rows in blocks)
    alike = plain and len({rows.named.family for rows in blocks}) == 1
    listed = alike and all(rows.frame and 1 < len(rows.frame) <= LISTED_DATA for rows in blocks)
    labels = tags([rows.named.symbols & variables for rows in blocks])
    if len(blocks) > (1 if listed else 2 if alike else _MOST_SAMPLES):
        yield from _groups(blocks, labels)
    else:
        for label, rows in zip(labels, blocks, strict=True):
            subject = _subject(rows, blocks, label, variables)
            yield from _sample(
                ("The data, as differences within pairs,",) if paired else subject, rows
            )
    raised = [source.summary for source in sources if isinstance(source.summary, Tempered)]
    for each in raised[:_MOST_SAMPLES]:
        power = ("whose likelihood is raised to the power ", figure_of(each.weight))
        own, rest = rows_and_rest(each.base, model.likelihood.symbols)
        for rows in own[:_MOST_SAMPLES]:
            yield from _sample(("The data ", *power), rows)
        if rest is not None:
            yield say("There are data ", *power, ".")
    if seen := sources and vectors(sources):
        listing = vectors_step(seen, ("The data are these vectors.",))
        yield say(*listing.reason)
        yield from [listing.table] if listing.table else ()
        return
    counts = [source for source in sources if source.row]
    for source in counts[:_MOST_SAMPLES]:
        yield from _categories(source)
    if len(counts) > _MOST_SAMPLES:
        yield say(f"Another {len(counts) - _MOST_SAMPLES:,} such rows are not shown.")
    if others := [s for s in sources if s.sample and not s.named]:
        yield from _unnamed(("Further data" if blocks else "The data",), others)
    if model.likelihood.bare:
        yield say(*_by_likelihood(model.likelihood, "Further" if blocks or others else "The"))
    elif not (blocks or counts or others or raised):
        yield say("There are no data yet.")


def _by_likelihood(likelihood: Likelihood, opening: str) -> Prose:
    """Data that are known only by how well each hypothesis accounts for them."""
    table, *others = likelihood.kernel.powers or (None,)
    if others or not isinstance(table, Lookup) or table.variables[1:]:
        return (f"{opening} data are given by their likelihood.",)
    (x,), (values,) = table.variables, table.levels
    if len(values) > _SPOKEN:
        words = f" is one of {len(values):,} hypotheses. The data have a likelihood under each."
        return ("The unknown ", Leaf(x), words)
    heights = (valued(likelihood.kernel.subs({x: v}), 4) for v in values)
    cases = ((*h, " under ", figure_of(v)) for v, h in zip(values, heights, strict=True))
    return (
        *("The unknown ", Leaf(x), " is ", *clauses(((figure_of(v),) for v in values), " or ")),
        *(". The likelihood of what was observed is ", *clauses(cases), "."),
    )


def _unnamed(subject: Prose, sources: Sequence[Source]) -> Iterator[Block]:
    """The data of sampling models that are no family, each beside what it depends on."""
    frames = [_frame(source.sample) for source in sources if source.sample]
    if not frames[1:]:
        yield from _listed(subject, frames[0])
        return
    if len(frames) > _MOST_SAMPLES and all(
        frame.size == len(source.parameters) == 1
        for frame, source in zip(frames, sources, strict=True)
    ):
        seen = tuple(y for frame in frames for (y,) in frame.columns.values())
        yield from _table(subject, Frame({Entry("y"): seen}, None))
        parents = [x for source in sources for x in source.parameters]
        yield say("They depend on ", *between(", ", elided(parents, Leaf, _SPOKEN)), " in turn.")
        return
    lines = (
        ((str(i),), naming.names(sorted(source.parameters, key=symbol_order)), _observations(frame))
        for i, (source, frame) in enumerate(zip(sources[:_MOST_LINES], frames, strict=False), 1)
    )
    hidden = len(sources) - _MOST_LINES
    more = f" Of these, {hidden:,} are not shown." * (hidden > 0)
    yield say(*subject, f" are in {len(sources):,} parts" + (f".{more}" if more else ":"))
    yield Table((("part",), ("depending on",), ("observations",)), tuple(lines))


def _frame(sample: Tally) -> Frame:
    values, tallies = zip(*sample.items, strict=True)
    seen = sample.observations if sample.ordered else None
    return Frame({Entry("y"): seen or values}, None if seen else tallies)


def _samples(rows: Rows, variables: frozenset[Symbol]) -> Sequence[Rows]:
    """A block for each group, unless each has one row of a table."""
    own = apart(rows, variables)
    return [rows] if len(own) > 2 and all(r.size == 1 for r in own) else own


def _subject(rows: Rows, blocks: Sequence[Rows], label: str, variables: frozenset[Symbol]) -> Prose:
    if len(blocks) == 1:
        return ("The data",)
    others = (other.named.symbols for other in blocks if other is not rows)
    own = sorted((rows.named.symbols & variables).difference(*others), key=str)
    return (f"In sample {label}, ", *(("for ", *naming.names(own), ", ") * bool(own)), "the data")


def _sample(subject: Prose, rows: Rows) -> Iterator[Block]:
    frame, size = rows.frame, as_integer(rows.size)
    column = frame.columns[rows.datum] if frame else ()
    trials = rows.named.arguments.get("n", fmpq(1))
    binary = rows.named.family == "Bernoulli" or (rows.named.family == "Binomial" and size == 1)
    if binary and isinstance(trials, fmpq) and not (frame and len(frame.columns) > 1):
        if frame is not None:
            total = sum((row[rows.datum] * count for row, count in frame.rows()), fmpq())
        elif rows.mean is not None:
            total = rows.mean * rows.size
        else:
            yield say(*subject, " are ", *counted(rows.size, "trial"), ".")
            return
        listed = frame and frame.counts is None and 1 < len(frame) <= LISTED_DATA
        outcomes = (
            (*between(", ", map(figure_of, column)), ". With 1 for a success, that is ")
            if listed
            else ()
        )
        count: Prose = ("a count of ", show(total))
        count = counted(total, "success", "successes") if listed else count
        yield say(
            *subject,
            " are ",
            *outcomes,
            *count,
            *_proportion(total, rows.size * trials, trials == 1),
        )
    elif frame is None:
        yield say(*subject, " are ", *_summary(rows), ".")
    else:
        yield from _listed(subject, frame)


def _listed(subject: Prose, frame: Frame) -> Iterator[Block]:
    column = next(iter(frame.columns.values()))
    if frame.size == 1 and len(frame.columns) == 1:
        opening = ("The one observation is ",) if subject == ("The data",) else (*subject, " are ")
        yield say(*opening, figure_of(column[0]), ".")
    elif len(frame.columns) == 1 and frame.counts is None and len(frame) <= _SPOKEN:
        yield say(*subject, " are ", *clauses((figure_of(y),) for y in column), ".")
    else:
        yield from _table(subject, frame)


def _proportion(successes: Scalar, trials: Scalar, lettered: bool) -> Prose:
    letter = (Label("n"), " = ") * (lettered and not symbols_of(trials))
    words = (" in ", *letter, *counted(trials, "trial"))
    if trials == 0 or symbols_of(trials) or symbols_of(successes):
        return (*words, ".")
    # The proportion's standard error is about 1/√n.
    digits = significant(as_kernel(trials), 15).magnitude + 1
    share = valued(as_kernel(successes) / trials, min(max(3, digits // 2 + 1), 15))
    return (*words, ", an observed proportion of ", *share, ".")


def _summary(rows: Rows) -> Prose:
    size = counted(rows.size, "observation")
    if rows.mean is None:
        return (*size, ", written ", Leaf(rows.datum))
    total = rows.mean * rows.size
    if Family.of(rows.named).discrete:
        return (*size, " with total ", figure_of(total))
    spread = () if rows.variance is None else (" and variance ", figure_of(rows.variance))
    return (*size, " with mean ", figure_of(rows.mean), *spread)


def padded(values: Sequence[Scalar]) -> list[Prose]:
    """Decimals to the same number of places, as they would have been typed."""
    plain = [figure_of(value) for value in values]
    places = next(
        (
            k
            for k in range(_PADDED_PLACES + 1)
            if all(isinstance(v, fmpq) and 10**k % v.q == 0 for v in values)
        ),
        0,
    )
    if not places:
        return [(node,) for node in plain]
    # Only a rounded decimal keeps its trailing zeros.
    return [(Decimal(Digits((fmpq() + v * 10**places).p, -places, False)),) for v in values]


def named_columns(columns: Sequence[tuple[str, Sequence[Scalar]]]) -> Iterator[Block]:
    """Data under the user's own names, which stay text."""
    frame = Frame({Entry(f"x{j}"): values for j, (_, values) in enumerate(columns)})
    return _table(("The data",), frame, headings=[(name,) for name, _ in columns])


def _table(
    subject: Prose, frame: Frame, groups: Sequence[str] = (), headings: Sequence[Prose] = ()
) -> Iterator[Block]:
    """Across the page if that fits; else one column as a grid, or several in blocks.
    If the rows are `groups`, those are their labels."""
    size, most = len(frame), _GRID_LINES * int(_WIDTH / COLUMN_GAP)
    # A column of parameters, one for each row, says no more than the index.
    numeric = {x: c for x, c in frame.columns.items() if not symbols_of(c[0])}
    named = numeric or frame.columns
    order = list(named)
    names: list[Prose] = [*headings] or [(Leaf(x),) for x in order]
    columns = [padded(named[x][:most]) for x in order]
    if frame.counts is None:
        labels = groups[:most] or [str(i + 1) for i in range(min(size, most))]
        names.insert(0, (Leaf(Symbol(order[0].index)),))
        columns.insert(0, [(show(int(tag)) if tag.isdecimal() else tag,) for tag in labels])
    else:
        names = [*(names if len(names) > 1 else [("value",)]), ("frequency",)]
        columns.append(padded(frame.counts[:most]))
    rows = list(zip(*columns, strict=True))
    if column_width(names) + sum(map(column_width, rows)) <= _WIDTH:
        header, *body = ((name, *column) for name, column in zip(names, columns, strict=True))
        table, shown = Table(header, tuple(body)), size
    elif len(order) == 1 and frame.counts is None and not groups:
        across = max(1, int(_WIDTH / column_width(columns[1])))
        shown = min(size, across * _GRID_LINES)
        across = math.ceil(shown / math.ceil(shown / across))
        lines = (columns[1][:shown][i : i + across] for i in range(0, shown, across))
        table = Table((), tuple(map(tuple, lines)))
    else:
        wide = sum(column_width([n, *c]) for n, c in zip(names, columns, strict=True)) + COLUMN_GAP
        blocks = max(1, min(int((_WIDTH + COLUMN_GAP) / wide), size // _FEWEST_LINES))
        shown = size if size <= blocks * _MOST_LINES else blocks * _GRID_LINES
        table = side_by_side(names, rows[:shown], blocks)
    count = counted(frame.size, "group" if groups else "observation")
    left = counted(fmpq(size - shown), "other is", "others are")
    end = (
        (f". The table has the first {shown}, and ", *left, " not shown.") if shown < size else ":"
    )
    yield say(*subject, " are " + "from " * bool(groups), *count, *end)
    yield table


def _observations(frame: Frame, datum: Entry | None = None) -> Prose:
    values = frame.columns[datum or next(iter(frame.columns))]
    if frame.counts is None and len(values) <= LISTED_DATA:
        return between(", ", map(figure_of, values))
    if frame.counts is not None and len(values) <= _GRID_LINES:
        tallies = zip(values, frame.counts, strict=True)
        return clauses((figure_of(y), " (", *counted(k, "time"), ")") for y, k in tallies)
    return (*counted(frame.size, "observation"), ", which are not shown")


def _groups(blocks: Sequence[Rows], labels: Sequence[str]) -> Iterator[Block]:
    """A line for each group."""

    def observed(rows: Rows) -> Prose:
        return _summary(rows) if rows.frame is None else _observations(rows.frame, rows.datum)

    hidden = len(blocks) - _MOST_LINES
    more = f" Of these, {hidden:,} are not shown." * (hidden > 0)
    yield say(f"The data are from {len(blocks):,} groups" + (f".{more}" if more else ":"))
    lines = (((labels[j],), observed(rows)) for j, rows in enumerate(blocks[:_MOST_LINES]))
    yield Table((("group",), ("observations",)), tuple(lines))


def _categories(source: Source) -> Iterator[Block]:
    kinds = {"Multinomial": "counts", "MultivariateNormal": "values"}
    kind = kinds.get(source.named.family if source.named else "", "shares")
    repeated = () if source.times == 1 else (", seen ", *counted(fmpq() + source.times, "time"))
    if kind == "values" or sum(column_width([(figure_of(v),)]) for v in source.row) > _WIDTH - 12:
        listed = between(", ", elided(source.row, figure_of, LISTED_DATA))
        yield say(f"The data are the {len(source.row):,} {kind} ", *listed, *repeated, ".")
        return
    yield say(f"The data are {kind} in {len(source.row)} categories", *repeated, ":")
    numbers = ((show(k + 1),) for k in range(len(source.row)))
    yield Table((("category",), *numbers), (((kind[:-1],), *padded(source.row)),))
