"""Bucket elimination: multiply out a product of polynomial powers, and replace each power of each
letter by a weight, without ever holding the whole product.

Letters are numbered. The exponents of a product lie in an affine space of few dimensions, so a
few *pivot* letters determine all the others. That bounds the number of terms before any is
computed, and lets FLINT multiply dense polynomials in the pivots alone.
"""

from __future__ import annotations

import math
import operator
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpq_mat, fmpz, fmpz_mpoly, fmpz_mpoly_ctx

from symbayes.exact.scalars import digits_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import announce, progress
from symbayes.runtime.records import record

Powers: TypeAlias = Mapping[int, int]
"""The exponent of each letter."""

_COPIES = 6  # FLINT's working space for a dense product, against the size of the result
_SLOW_PRODUCT = 2 * 10**8  # digits, at which one product takes a second or so


class IntegerPower(NamedTuple):
    """A polynomial with whole coefficients, which no letter divides, raised to the power n."""

    monomials: Sequence[Powers]
    coefficients: Sequence[fmpz]
    n: int


class Weight(NamedTuple):
    """A letter's k-th power stands for a(a + 1)···(a + k − 1), or for its `reciprocal`."""

    a: fmpq
    reciprocal: bool = False

    def table(self, span: int) -> list[fmpz]:
        """Whole numbers in proportion to the weights of the powers from 0 to `span`."""
        p, q = self.a.p, self.a.q
        above, below = [p + k * q for k in range(span)], [q] * span
        above, below = (below, above) if self.reciprocal else (above, below)
        rising = accumulate(above, operator.mul, initial=fmpz(1))
        falling = list(accumulate(reversed(below), operator.mul, initial=fmpz(1)))
        return list(map(operator.mul, rising, reversed(falling)))

    def digits(self, span: int) -> float:
        return span * digits_of(self.a + span)


@record
class Support:
    """Bounds on the exponents and the size of a polynomial, known before it is computed.

    Each exponent runs from 0 to its span. The exponents of a term are `origin` plus a combination
    of `directions`, each of which moves its own pivot by 1 and no other pivot.
    """

    spans: Powers
    origin: Powers
    directions: Mapping[int, Mapping[int, fmpq]]
    terms: int
    digits: float

    @classmethod
    def of(
        cls,
        spans: Powers,
        origin: Powers,
        directions: Sequence[Mapping[int, fmpq] | Powers],
        terms: int,
        digits: float,
    ) -> Support:
        letters = sorted(spans, key=spans.__getitem__)  # short pivots give the tightest bound
        entries = [row.get(x, 0) for row in directions for x in letters]
        echelon, rank = fmpq_mat(len(directions), len(letters), entries).rref()
        rows = (
            {x: c for x, c in zip(letters, row, strict=True) if c}
            for row in echelon.tolist()[:rank]
        )
        basis = {next(iter(row)): row for row in rows}
        return cls(spans, origin, basis, min(terms, math.prod(spans[x] + 1 for x in basis)), digits)

    @classmethod
    def of_power(cls, power: IntegerPower) -> Support:
        (first, *others), n = power.monomials, power.n
        letters = {x for monomial in power.monomials for x in monomial}
        spans = {x: n * max(m.get(x, 0) for m in power.monomials) for x in sorted(letters)}
        return cls.of(
            spans,
            {x: n * first.get(x, 0) for x in spans},
            [{x: m.get(x, 0) - first.get(x, 0) for x in spans} for m in others],
            math.comb(n + len(others), min(n, len(others))),
            n * math.log10(sum(abs(int(c)) for c in power.coefficients)),
        )

    @classmethod
    def of_product(cls, factors: Sequence[Support]) -> Support:
        return cls.of(
            _added(f.spans for f in factors),
            _added(f.origin for f in factors),
            [row for f in factors for row in f.directions.values()],
            math.prod(f.terms for f in factors),
            sum(f.digits for f in factors),
        )

    def without(self, weights: Mapping[int, Weight]) -> Support:
        return Support.of(
            {x: span for x, span in self.spans.items() if x not in weights},
            {x: k for x, k in self.origin.items() if x not in weights},
            list(self.directions.values()),
            self.terms,
            self.digits + sum(w.digits(self.spans[x]) for x, w in weights.items()),
        )


def _added(rows: Iterable[Powers]) -> Powers:
    sums: dict[int, int] = {}
    for row in rows:
        for x, k in row.items():
            sums[x] = sums.get(x, 0) + k
    return sums


class PivotPolynomial(NamedTuple):
    """A polynomial: its coefficients, and for each pivot the exponent in each term."""

    support: Support
    pivots: Mapping[int, Sequence[int]]
    coefficients: Sequence[fmpz]

    def exponents(self, x: int) -> Sequence[int]:
        """Those of any letter, in each term."""
        if x in self.pivots:
            return self.pivots[x]
        origin = self.support.origin
        slopes = {p: row[x] for p, row in self.support.directions.items() if x in row}
        under = math.lcm(*(int(c.q) for c in slopes.values()))
        whole = {p: int((c * under).p) for p, c in slopes.items()}
        start = origin.get(x, 0) * under - sum(c * origin[p] for p, c in whole.items())
        found = [start] * len(self.coefficients)
        for p, c in whole.items():
            found = [k + c * j for k, j in zip(found, self.pivots[p], strict=True)]
        return found if under == 1 else [k // under for k in found]

    def keys(self, letters: Iterable[int]) -> Iterable[tuple[int, ...]]:
        columns = [self.exponents(x) for x in letters]
        return zip(*columns, strict=True) if columns else [()] * len(self.coefficients)

    @classmethod
    def of(
        cls, support: Support, keys: Iterable[Sequence[int | fmpz]], c: list[fmpz]
    ) -> PivotPolynomial:
        columns = [list(map(int, column)) for column in zip(*keys, strict=True)]
        columns = columns or [[] for _ in support.directions]
        return cls(support, dict(zip(support.directions, columns, strict=False)), c)


class Bucket(NamedTuple):
    """Some factors are multiplied. Then each pass replaces letters that no other factor holds."""

    factors: tuple[Support, ...]
    product: Support
    passes: tuple[tuple[Mapping[int, Weight], Support], ...]

    @property
    def result(self) -> Support:
        return self.passes[-1][1] if self.passes else self.product


class Outcome(NamedTuple):
    """The polynomial in the letters that have no weight, over a denominator, and the number of
    terms in each bucket's product."""

    polynomial: PivotPolynomial
    denominator: fmpz
    counts: tuple[int, ...]


@record
class Plan:
    """An order of elimination, chosen greedily: the smallest product goes first."""

    powers: tuple[IntegerPower, ...]
    weights: Mapping[int, Weight]

    @cached_property
    def _given(self) -> dict[Support, IntegerPower]:
        return {Support.of_power(power): power for power in self.powers}

    @cached_property
    def buckets(self) -> tuple[Bucket, ...]:
        waiting, buckets = list(self._given), list[Bucket]()
        product = cache(Support.of_product)
        while not buckets or len(waiting) > 1 or self.weights.keys() & waiting[0].spans:
            holders: dict[int, tuple[Support, ...]] = {}
            for support in waiting:
                for x in self.weights.keys() & support.spans:
                    holders[x] = (*holders.get(x, ()), support)
            choices = sorted(dict.fromkeys(holders.values()), key=len) or [tuple(waiting)]
            chosen = min(choices, key=lambda choice: product(choice).terms)
            # Weights lengthen the coefficients, so factors that add no dimension join in now.
            for wider in choices:
                rank = len(product(chosen).directions)
                if set(wider).issuperset(chosen) and len(product(wider).directions) == rank:
                    chosen = wider
            own = {x: self.weights[x] for x in holders if set(holders[x]).issubset(chosen)}
            buckets.append(Bucket(chosen, product(chosen), tuple(_passes(product(chosen), own))))
            waiting = [
                *(support for support in waiting if support not in chosen),
                buckets[-1].result,
            ]
        return tuple(buckets)

    @property
    def terms(self) -> int:
        """A bound on the terms of any polynomial on the way."""
        return max(bucket.product.terms for bucket in self.buckets)

    @property
    def digits(self) -> float:
        """About how many digits the largest polynomial or set of weights on the way holds."""
        held = [(b.product.terms, _COPIES * b.product.digits) for b in self.buckets]
        for bucket in self.buckets:
            for weights, after in bucket.passes:
                spans = bucket.product.spans
                held.append((after.terms, after.digits))
                held += ((spans[x], w.digits(spans[x])) for x, w in weights.items())
        return max(min(terms, 10**18) * digits for terms, digits in held)

    def run(self) -> Outcome:
        outcome: list[Outcome] = []
        count = sum(2 * len(b.factors) - 1 + len(b.passes) for b in self.buckets)
        if self.digits > _SLOW_PRODUCT:
            announce()
        deque(progress(self._work(outcome), "products of polynomials", count), maxlen=0)
        return outcome[0]

    def _work(self, outcome: list[Outcome]) -> Iterator[None]:
        """Do the work, pausing after each operation."""
        done: dict[Support, PivotPolynomial] = {}
        denominator, counts = fmpz(1), []
        for factors, product, passes in self.buckets:
            pivots = tuple(product.directions)
            context = fmpz_mpoly_ctx.get(("x", len(pivots)), "lex")
            queue: deque[fmpz_mpoly] = deque()
            for f in sorted(factors, key=operator.attrgetter("terms")):
                if f in done:
                    known = done.pop(f)
                    keys, coefficients, n = known.keys(pivots), known.coefficients, 1
                else:
                    monomials, coefficients, n = self._given[f]
                    keys = (tuple(m.get(x, 0) for x in pivots) for m in monomials)
                queue.append(context.from_dict(dict(zip(keys, coefficients, strict=True))) ** n)
                yield
            while len(queue) > 1:
                queue.append(queue.popleft() * queue.popleft())
                yield
            found = PivotPolynomial.of(product, queue[0].monoms(), queue.pop().coeffs())
            counts.append(len(found.coefficients))
            for weights, after in passes:
                tables = {x: w.table(product.spans[x]) for x, w in weights.items()}
                denominator *= math.prod(table[0] for table in tables.values())
                found = _weighted(found, tables, after)
                yield
            done[found.support] = found
        outcome.append(Outcome(found, denominator, tuple(counts)))


def _passes(
    support: Support, weights: Mapping[int, Weight]
) -> Iterator[tuple[Mapping[int, Weight], Support]]:
    """Horner's rule: first the letters whose going merges terms, so the rest weigh fewer terms."""
    while weights:
        last = [{}, *support.directions.values()][-1]
        first = {x: w for x, w in weights.items() if x in last}
        first = first if first and len(first) == len(last) else dict(weights)
        support = support.without(first)
        yield first, support
        weights = {x: w for x, w in weights.items() if x not in first}


def _weighted(
    before: PivotPolynomial, tables: Mapping[int, Sequence[fmpz]], after: Support
) -> PivotPolynomial:
    values: Iterable[fmpz] = before.coefficients
    for x, table in tables.items():
        values = map(operator.mul, values, map(table.__getitem__, before.exponents(x)))
    sums: dict[tuple[int, ...], fmpz] = {}
    for key, value in zip(before.keys(after.directions), values, strict=True):
        sums[key] = sums[key] + value if key in sums else value
    return PivotPolynomial.of(after, sums, list(sums.values()))
