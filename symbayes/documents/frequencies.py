"""A problem of two stages in natural frequencies: whole numbers of cases, drawn as a tree."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from flint import fmpq, fmpz

from symbayes.algebra.evaluation import short_fraction
from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.derivation.arithmetic import over
from symbayes.derivation.display import decimal
from symbayes.derivation.tree import Label, Leaf, Prose, Table
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.family import Family
from symbayes.distributions.sources import Source
from symbayes.documents.blocks import Block, Heading, say
from symbayes.documents.model_sections import numeric
from symbayes.documents.networks import as_table, drawing, law_of
from symbayes.documents.wording import figure_of
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation.tabulating import is_by_cases
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.printing import text

_FEWEST_CASES, _MOST_CASES = 100, 10**7
_MOST_BRANCHES, _MOST_LEAVES = 5, 12
_BARE = frozenset({"yes", "no", "true", "false"})  # labels that say nothing alone
_HEADING = Heading(("In natural frequencies",), minor=True)


class Frequencies(NamedTuple):
    """How many cases have each value of `x` and each of the `outcomes`."""

    x: Symbol
    outcomes: Sequence[Prose]
    counts: Mapping[Scalar, Sequence[int]]

    @classmethod
    def of(
        cls, x: Symbol, outcomes: Sequence[Prose], chances: Mapping[Scalar, Sequence[Kernel]]
    ) -> Frequencies | None:
        """None unless the tree is small, and a round number of cases makes every count whole."""
        if not 1 < len(chances) <= _MOST_BRANCHES or len(chances) * len(outcomes) > _MOST_LEAVES:
            return None
        shares = {
            value: [None if p.flat.symbols else short_fraction(p) for p in row]
            for value, row in chances.items()
        }
        known = [p for row in shares.values() for p in row if p is not None and p >= 0]
        if len(known) < len(chances) * len(outcomes):
            return None
        common = math.lcm(*(int(p.q) for p in known))
        odd = common // math.gcd(common, _MOST_CASES)
        sizes = (odd * 10**k for k in range(len(str(_MOST_CASES))))
        size = next((n for n in sizes if n % common == 0 and n >= _FEWEST_CASES), 0)
        if not 0 < size <= _MOST_CASES:
            return None
        counts = {v: [int((p or fmpq()) * size) for p in row] for v, row in shares.items()}
        return cls(x, outcomes, counts)

    @property
    def size(self) -> int:
        return sum(map(sum, self.counts.values()))

    def tree(self, seen: int | None, outcome: str = "data") -> Block:
        """The leaves of the outcome that was `seen` are shaded. `outcome` names their variable."""
        from symbayes.plotting.diagrams import Vertex, tree

        def names(variable: str, values: Iterable[Prose]) -> list[str]:
            """Words speak for themselves, and a number or a sign needs its variable."""
            found = [*map(text.prose, values)]
            worded = any(re.search(r"[^\W\d]{2}", own) for own in found)
            plain = worded and not _BARE.issuperset(map(str.lower, found))
            return found if plain else [f"{variable} = {own}" for own in found]

        branches = names(text.inline(Leaf(self.x)), ((figure_of(v),) for v in self.counts))
        leaves = names(outcome, self.outcomes)
        graph: dict[Hashable, Vertex] = {(): Vertex("cases", heading=f"{self.size:,}")}
        for words, (value, row) in zip(branches, self.counts.items(), strict=True):
            graph[value] = Vertex(words, [()], heading=f"{sum(row):,}")
            for k, count in enumerate(row):
                graph[value, k] = Vertex(leaves[k], [value], k == seen, f"{count:,}")
        said = " Those that agree with the data are shaded." * (seen is not None)
        caption = (f"What we expect of {self.size:,} cases, by ", Leaf(self.x), ".")
        return drawing(tree(graph), (*caption, said))

    def reading(self, seen: int, condition: Prose) -> Iterator[Block]:
        """The posterior probability of a value, as a share of the cases like the data."""
        counts = {value: row[seen] for value, row in self.counts.items()}
        value = max(counts, key=counts.__getitem__)
        if len(counts) == 2:  # what is asked about is the first label, such as "ill", or else 1
            value = [*counts][0 if label_of(value) else 1]
        count = counts[value]
        whole, case = sum(counts.values()), (Leaf(self.x), " = ", figure_of(value))
        added = " + ".join(f"{n:,}" for n in counts.values())
        share = decimal(as_kernel(fmpq(count, whole)), 4)
        chance = (Label("P", arguments=(*case, " | data")), f" = {count:,}/{whole:,}")
        rounded = (" = " if share.digits.exact else " ≈ ", share)
        yield say(
            *(f"Of {self.size:,} cases, we expect {added} = {whole:,} to give ", *condition),
            *(f". Of those, {count:,} ha{'s' if count == 1 else 've'} "),
            *(Label("", arguments=case), ". So ", *chance, *rounded, "."),
        )


def _is_probability(source: Source, labelled: bool) -> bool:
    """Whether its likelihood is the share of the cases that give such data, and no density."""
    if source.named:
        return source.sample is not None and Family.of(source.named).discrete
    if isinstance(source.law, Conditional):
        return not any(row.univariate.continuous for row in source.law.rows.values())
    return labelled if source.law is None else not source.law.univariate.continuous


def of_model(model: Model) -> list[Block]:
    """For a few hypotheses in words, the data as a count of cases."""
    sources, kernel = model.likelihood.sources, model.likelihood.kernel
    if len(model.parameters) > 1 or model.joint_prior.improper or not numeric(model):
        return []
    prior = model.prior().univariate
    points = prior.points()
    if points is None or len(points.values) > _MOST_BRANCHES or not is_by_cases(kernel):
        return []
    if not all(_is_probability(source, points.labelled) for source in sources):
        return []
    weights = {v: prior.probability_of(points, i) for i, v in enumerate(points.values)}
    law, sample = law_of(sources[0], model.joint_prior), model.likelihood.sample
    lone = sample.observations if sample and not sources[1:] and not sources[0].frame else None
    if law and law.masses and lone and len(lone) == 1:
        found = _of_table(prior.x, weights, law)
        if found:
            seen = law.masses[0].index(lone[0])
            return [_HEADING, found.tree(seen), *found.reading(seen, found.outcomes[seen])]
    products = {
        v: model.posterior().univariate.at(v).kernel * model.evidence.kernel for v in weights
    }
    chances = {v: (products[v], weights[v] - products[v]) for v in weights}
    found = Frequencies.of(prior.x, (("these data",), ("other data",)), chances)
    return [_HEADING, found.tree(0), *found.reading(0, ("these data",))] if found else []


def _of_table(x: Symbol, weights: Mapping[Scalar, Kernel], law: Conditional) -> Frequencies | None:
    if law.masses is None or law.parents != (x,):
        return None
    values = law.masses[0]
    if len(values) * len(weights) > _MOST_LEAVES or not all((v,) in law.rows for v in weights):
        return None
    chances = {
        v: [weight * law.rows[v,].univariate.at(y).kernel for y in values]
        for v, weight in weights.items()
    }
    return Frequencies.of(x, [(figure_of(y),) for y in values], chances)


def of_joint(prior: Prior) -> list[Block]:
    """For a variable and one child: the tree, and the parent's distribution given the child."""
    parent, *children = sorted(prior.parts, key=lambda part: len(part.parameters))
    if len(children) != 1 or not isinstance(child := as_table(children[0], prior), Conditional):
        return []
    if parent.dimension > 1 or prior.event is not None or not parent.proper:
        return []
    dist, (y,) = parent.univariate, child.variables
    points = dist.points()
    if points is None or len(points.values) > _MOST_BRANCHES:
        return []
    weights = {v: dist.probability_of(points, i) for i, v in enumerate(points.values)}
    if (found := _of_table(dist.x, weights, child)) is None:
        return []
    rows = [
        (outcome, (f"{sum(counts):,}",), *((over(fmpz(n), fmpz(sum(counts))),) for n in counts))
        for outcome, counts in zip(
            found.outcomes, zip(*found.counts.values(), strict=True), strict=True
        )
        if any(counts)
    ]
    letter: Prose = () if points.labelled and len(weights) > 3 else (Leaf(dist.x), " = ")
    header: tuple[Prose, ...] = (
        (Leaf(y),),
        ("cases",),
        *((*letter, figure_of(v)) for v in weights),
    )
    return [
        _HEADING,
        found.tree(None, text.inline(Leaf(y))),
        say(
            *("Gather the cases that have each value of ", Leaf(y), ". Their shares are the "),
            *("distribution of ", Leaf(dist.x), ", given ", Leaf(y), "."),
        ),
        Table(header, tuple(rows)),
    ]
