"""A likelihood's sources, read as rows of like observations."""

from collections.abc import Sequence

from symbayes.algebra.rows import Entry, Frame
from symbayes.data.samples import Tally
from symbayes.distributions.likelihood import Source
from symbayes.exact.scalars import as_integer
from symbayes.explanation.structure import Rows
from symbayes.integration.rule import Named

_DATUM = Entry("y")


def rows_of(sources: Sequence[Source]) -> tuple[Rows, ...] | None:
    """One block of rows for each sampling model; None unless all the sources are of that kind."""
    found: list[Rows] = []
    samples: list[tuple[Named, Tally]] = []
    for source in sources:
        if source.named and isinstance(summary := source.summary, tuple) and len(summary) == 3:
            size, mean, sd = summary
            found.append(Rows(source.named, _DATUM, size, None, mean, sd and sd * sd))
        elif source.named is None or source.sample is None:
            return None
        elif (i := next((i for i, s in enumerate(samples) if s[0] == source.named), -1)) >= 0:
            samples[i] = source.named, samples[i][1] + source.sample
        elif source.sample:
            samples.append((source.named, source.sample))
    found += (Rows(named, _DATUM, sample.size, _frame(sample)) for named, sample in samples)
    return tuple(found)


def _frame(sample: Tally) -> Frame:
    if (
        sample.ordered
        and sample.distinct * 10 > (as_integer(sample.size) or 0)
        and sample.observations
    ):
        return Frame({_DATUM: sample.observations})
    values, counts = zip(*sample.items, strict=True)
    return Frame({_DATUM: values}, counts)
