"""What makes a Bayes factor meaningless: different data, or an arbitrary constant."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import sympy
from flint import fmpq

from symbayes.algebra.rows import Frame
from symbayes.data.reading import shown
from symbayes.data.samples import Tally
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.likelihood import Likelihood, Tempered
from symbayes.errors import InputError
from symbayes.exact.categories import label_of
from symbayes.exact.columns import Column
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative, split, substitute
from symbayes.exact.scalars import Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.inference.model import Model
from symbayes.integration.rule import Named

T = TypeVar("T")
_ANY = sympy.Dummy("x")
_MOST_QUOTED_COUNTS = 12  # of a row, in a message


def require_comparable(models: Sequence[Model]) -> None:
    first, *others = models
    for other in others:
        _require_same_data(first.likelihood, other.likelihood)
        if not _same_improper_priors(first, other):
            improper = (p for model in (first, other) for p in model.joint_prior.improper)
            names = ", ".join(sorted({str(p.variables[0]) for p in improper}))
            raise InputError(
                f"The prior of {names} is improper, so its arbitrary constant would stay in the "
                "Bayes factor. Use a proper prior, or give both models the same improper prior on "
                "a parameter with the same role."
            )


def _require_same_data(a: Likelihood, b: Likelihood) -> None:
    if a.bare != b.bare or (a.bare and (a.sample is None) != (b.sample is None)):
        raise InputError(
            "One likelihood is a bare expression and the other remembers its data, so they may "
            "differ by a constant such as a binomial coefficient. Build both in the same way."
        )
    summaries = [Counter(s.summary for s in x.sources if s.summary is not None) for x in (a, b)]
    if summaries[0] != summaries[1] or _lettered(a) != _lettered(b) or not _same_observations(a, b):
        raise InputError(
            f"The models are of different data: {_data(a)} against {_data(b)}. A sequence of "
            "trials and its count differ too. Give both models the same observations."
        )
    reduced = [Counter(s.summary for s in x.sources if s.reduced) for x in (a, b)]
    if reduced[0] != reduced[1]:
        raise InputError(
            "The summary gives the probability of the observations under one model, but under the "
            "other only that of their total or mean. Give both models the observations themselves."
        )


def _lettered(likelihood: Likelihood) -> Counter[str]:
    """Its samples in letters."""
    return Counter(
        f"the sample {s.datum.column} of size {shown(s.size)}"
        for s in likelihood.sources
        if s.datum is not None and s.size is not None
    )


def _same_observations(a: Likelihood, b: Likelihood) -> bool:
    if bool(_rows(a)) == bool(_rows(b)):
        return a.sample == b.sample and _rows(a) == _rows(b)
    a, b = (a, b) if _rows(a) else (b, a)
    # A row is its entries. They fix its total; and given that total, the last is known too.
    rows, own, other = _rows(a), _tally(a.sample), _tally(b.sample)
    entries, lasts, totals = (
        [(x, n) for row, n in rows.items() for x in part(row)]
        for part in (tuple, lambda row: row[-1:], lambda row: [add(row)])
    )
    shares = any(source.named and source.named.family == "Dirichlet" for source in a.sources)
    extras = [lasts] if shares else [lasts, totals, []]  # a density must keep its dimension
    return any(_totals(own + entries) == _totals(other + extra) for extra in extras)


def _tally(sample: Tally | None) -> list[tuple[Scalar, Scalar]]:
    return [] if sample is None else list(sample.items)


def _totals(pairs: Iterable[tuple[T, Scalar | int]]) -> dict[T, Scalar]:
    found: dict[T, Scalar] = {}
    for key, count in pairs:
        found[key] = found.get(key, fmpq()) + count
    return found


def _rows(likelihood: Likelihood) -> dict[tuple[Scalar, ...], Scalar]:
    """How often each row of a multinomial or Dirichlet was seen."""
    return _totals((source.row, source.times) for source in likelihood.sources if source.row)


def _data(likelihood: Likelihood) -> str:
    parts = []
    if (sample := likelihood.sample) is not None:
        plural = "" if sample.size == 1 else "s"
        labelled = any(map(label_of, sample.irrational))
        counts = (f"{n} of {x}" for x, n in sample.items[:_MOST_QUOTED_COUNTS])
        summary = "the counts " + ", ".join(counts) if labelled else f"total {shown(sample.total)}"
        parts.append(f"{shown(sample.size)} observation{plural} with {summary}")
    if rows := _rows(likelihood):
        first, count = (
            ", ".join(map(shown, next(iter(rows))[:_MOST_QUOTED_COUNTS])),
            add(rows.values()),
        )
        parts.append(f"the row {first}" if count == 1 else f"{shown(count)} rows, such as {first}")
    parts += _lettered(likelihood).elements()
    summaries = [s.summary for s in likelihood.sources if s.summary]
    tempered = [s for s in summaries if isinstance(s, Tempered)]
    parts += (f"{_data(s.base)} to the power {shown(s.weight)}" for s in tempered)
    parts += ["a summary"] * (len(summaries) > len(tempered))
    return " and ".join(parts) or "no observations"


def _same_improper_priors(a: Model, b: Model) -> bool:
    waiting = list(b.joint_prior.improper)
    for prior in a.joint_prior.improper:
        role = _role(a, prior)
        twin = next((p for p in waiting if p == prior and _role(b, p) == role), None)
        if twin is None:
            return False
        waiting.remove(twin)
    return not waiting


def _role(model: Model, prior: Distribution) -> frozenset[Hashable]:
    """Where and how a parameter enters the likelihood, whatever it is called.

    Beside a role of its own, it may be the unit of a parameter with a proper prior, as σ is of a
    standardised effect δ in the mean δσ; or of a fixed one, as in the mean σ/2.
    """
    x: Symbol = prior.variables[0]
    places: set[Hashable] = set()
    as_unit: set[Hashable] = set()
    proper = {y for part in model.joint_prior.parts if part.proper for y in part.variables}
    if (cut := model.joint_prior.unscaled_event) is not None and x in cut.free_symbols:
        places.add(cut.xreplace({x: _ANY}))
    for source in model.likelihood.sources:
        if x not in source.parameters:
            continue
        if source.named is None:
            places.add(None if source.bare is None else source.bare.xreplace({x: _ANY}))
            continue
        for name, value in _arguments(source.named, source.frame, x):
            if x in symbols_of(value):
                slope = substitute(derivative(value, x), {x: variable(_ANY)})
                scales = any(y not in symbols_of(slope / variable(y)) for y in proper)
                scales = scales or (name == "mean" and _is_in_deviations(value, x, source.named))
                (as_unit if scales else places).add((source.named.family, name, slope))
    return frozenset(places or as_unit)


def _is_in_deviations(mean: Scalar, x: Symbol, named: Named) -> bool:
    """Whether x moves a normal mean by a fixed number of standard deviations."""
    sd = named.arguments.get("sd")
    variance = sd * sd if isinstance(sd, Poly) else named.arguments.get("variance")
    if named.family != "Normal" or not isinstance(variance, Poly) or x not in variance.free_symbols:
        return False
    squared_ratio = derivative(mean, x) ** 2 * variance / derivative(variance, x) ** 2
    return x not in symbols_of(cancel(squared_ratio))


def _arguments(named: Named, frame: Frame | None, x: Symbol) -> Iterator[tuple[str, Scalar]]:
    """The terms of each scalar argument that hold x, with each value that they have in a row."""
    columns = frame.columns if frame else {}
    holding = frozenset({x, *(y for y, own in columns.items() if x in Column.of(own).symbols)})
    for name, value in named.arguments.items():
        if not isinstance(value, str | tuple):
            part = split(value, holding)[0]
            varies = frame and not symbols_of(part).isdisjoint(columns)
            found = set(frame.values(part)) if frame and varies else [part]
            yield from ((name, s) for s in found)
