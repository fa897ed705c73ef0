"""A likelihood's sources, read as rows of like observations."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from flint import fmpq

from symbayes.data.samples import Tally
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.likelihood import Likelihood, Tempered
from symbayes.distributions.row_blocks import frame_of, is_rows, of_one_law, rows_of
from symbayes.distributions.sources import SamplingModel, Source
from symbayes.exact.scalars import Symbol
from symbayes.explanation.structure import Observed, Raised, Rows, Sampled, Vectors, Weighted


def rows_and_rest(
    likelihood: Likelihood, own: Iterable[Symbol]
) -> tuple[tuple[Rows, ...], Likelihood | None]:
    """The observations of named families, and the other factors if there are any."""
    sources: list[Source] = []
    others = []
    for factor in likelihood.factors or (likelihood,):
        if all(map(is_rows, factor.sources)):
            sources += factor.sources
        else:
            others.append(factor)
    if not sources:
        return (), likelihood
    return rows_of(sources, own), reduce(Likelihood.__mul__, others) if others else None


def sampled(likelihood: Likelihood) -> Sampled | Weighted | Vectors | None:
    """The data behind factors that are no rows of a family, if they are all of one kind."""
    rows = vectors(likelihood.sources) or vectors(likelihood.sources, "Multinomial")
    if found := _weighted(likelihood) or rows:
        return found
    law = of_one_law(likelihood.sources)
    # Under a bound in letters, one of several parameters could not be integrated out.
    return None if law and law.term.region.conditions and len(likelihood.parameters) > 1 else law


def raised(likelihood: Likelihood) -> Iterator[Raised]:
    """Each factor that is a power of a likelihood."""
    for source in likelihood.sources:
        if isinstance(power := source.summary, Tempered):
            yield Raised(power.base.kernel, power.weight)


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


def vectors(sources: Sequence[Source], family: str = "MultivariateNormal") -> Vectors | None:
    """The observations, if all are of one member of this family."""
    named, seen = sources[0].named, [source for source in sources if source.row]
    if not (seen and named and named.family == family):
        return None
    found = Vectors(named, tuple(s.row for s in seen), tuple(fmpq() + s.times for s in seen))
    return found if all(source.named == named for source in sources) else None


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
        yield Observed(law.description(), law.univariate, frame_of(sample), cases)
