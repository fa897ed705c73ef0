"""A product of polynomial powers against beta and Dirichlet kernels, made ready for elimination.

A variable on an interval is a simplex of two shares, t and 1 − t. Against a Dirichlet kernel, a
monomial Π pᵢ^kᵢ of degree d has the mean Π (αᵢ)_kᵢ / (Σ αᵢ)_d, in rising factorials. So one extra
letter for each simplex, which counts the degree, makes each letter's weight its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Base, Kernel, base_symbols, gamma, power, product, total
from symbayes.algebra.regions import UNIT_INTERVAL, Axis, Interval, Region
from symbayes.algebra.terms import Term
from symbayes.exact.polynomials import (
    collect_by,
    has_denominator,
    linear,
    multiplied_out,
    substitute,
)
from symbayes.exact.scalars import (
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    content,
    from_flint,
    from_terms,
    symbols_of,
    terms_of,
    to_flint,
    variable,
)
from symbayes.integration.rules.multivariate.buckets import IntegerPower, Plan, Weight
from symbayes.integration.rules.multivariate.polynomials import polynomial_base
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Letter: TypeAlias = "Generator | tuple[Symbol]"
"""A generator, or the degree of some shares once more, which stays as a power of their total."""

_0, _1 = fmpq(0), fmpq(1)
_GROWTH = 4  # a homogenised form that has grown this much on the way will not end shorter


class ShareGroup(NamedTuple):
    """Shares that are integrated together, and the letter that counts their degree.

    If other shares of their simplex stay, the first of these stays too, as their total.
    """

    shares: tuple[Symbol, ...]
    degree: Symbol
    partial: bool


@record
class MixtureIntegrand:
    """A term as `outside` × Π share^(α − 1) × Π polynomial^n, for the `variables` that go.

    `other_side` is the letter for 1 − t, for each variable t on an interval.
    """

    term: Term
    variables: frozenset[Symbol]
    outside: Kernel
    alphas: Mapping[Symbol, fmpq]
    polynomials: tuple[tuple[Scalar, int], ...]
    other_side: Mapping[Symbol, Symbol]

    @classmethod
    def of(cls, term: Term, keep: frozenset[Symbol]) -> MixtureIntegrand | None:
        region, variables = term.region, _removable(term, keep)
        if not variables:
            return None
        shared = {p for shares in region.simplices for p in shares}
        ranges = {
            x: ends
            for x, axis in region.axes.items()
            if x not in shared
            and (ends := _ends(axis))
            and (x in variables or (ends[0] >= 0 and ends[1] <= 1))
        }
        other_side = {x: sympy.Dummy() for x in ranges}
        moved = {
            x: variable(x) * (upper - lower) + lower
            for x, (lower, upper) in ranges.items()
            if x in variables and (lower, upper) != (_0, _1)
        }
        inside, outside = term.kernel.split(variables)
        parts = [outside, *(power(ranges[x][1] - ranges[x][0], 1) for x in moved)]
        alphas = dict.fromkeys((*variables, *(other_side[x] for x in variables - shared)), _1)
        polynomials = []
        for base, e in inside.powers.items():
            if (end := _end_factor(base, e, region)) is not None:
                parts.append(power(end.height, e))
                alphas[end.x if end.lower else other_side[end.x]] += end.exponent
            else:
                p, n = polynomial_base(base, e, variables), as_integer(e)
                if p is None or n is None:
                    return None
                polynomials.append((multiplied_out(substitute(p, moved), variables), n))
        simplices = [*other_side.items(), *region.simplices]
        short = tuple((_sparse(p, simplices), n) for p, n in polynomials)
        return cls(term, variables, product(parts), alphas, short, other_side)

    def written(self) -> Term:
        """The term with its polynomials in their short forms, unless a range has been moved."""
        region = self.term.region
        if any(region.axes[x] != UNIT_INTERVAL for x in self.variables):
            return self.term
        images = {u: 1 - variable(x) for x, u in self.other_side.items()}

        def part(powers: Iterable[tuple[Generator, Scalar | int]]) -> Kernel:
            return product(power(images.get(g) or variable(g), k) for g, k in powers)

        sums = (
            total(part(m) * c for m, c in terms_of(p).items()) ** n for p, n in self.polynomials
        )
        ends = part((p, alpha - 1) for p, alpha in self.alphas.items())
        return Term(product((self.outside, ends, *sums)), region)

    @cached_property
    def groups(self) -> tuple[ShareGroup, ...]:
        pairs = [(x, u) for x, u in self.other_side.items() if x in self.variables]
        return tuple(
            ShareGroup(going, sympy.Dummy(), len(going) < len(shares))
            for shares in (*pairs, *self.term.region.simplices)
            if (going := tuple(p for p in shares if p in self.alphas))
        )

    @cached_property
    def _prepared(
        self,
    ) -> tuple[tuple[IntegerPower, ...], dict[Letter, int], dict[int, int], Kernel]:
        """The powers, the number of each letter, and the monomial and constant taken out."""
        counters = {p: group for group in self.groups for p in group.shares}
        held = {g for p, _ in self.polynomials for monomial in terms_of(p) for g, _ in monomial}
        # The numbers break the plan's ties, so they must not follow the order of a set.
        ordered = (*filter(held.__contains__, counters), *sorted(held - counters.keys(), key=str))
        letters = (letter for g in ordered for letter in _letters(g, counters.get(g)))
        numbers = {letter: x for x, letter in enumerate(dict.fromkeys(letters))}
        powers, taken, constants = [], dict[int, int](), []
        for p, n in self.polynomials:
            rows = []
            for monomial in terms_of(p):
                row: dict[int, int] = {}
                for g, k in monomial:
                    for x in map(numbers.__getitem__, _letters(g, counters.get(g))):
                        row[x] = row.get(x, 0) + k
                rows.append(row)
            lowest = {x: min(row.get(x, 0) for row in rows) for x in set().union(*rows)}
            taken |= {x: taken.get(x, 0) + n * k for x, k in lowest.items()}
            rows = [{x: j for x, k in lowest.items() if (j := row.get(x, 0) - k)} for row in rows]
            scale = content(p) if isinstance(p, Poly) else p
            constants.append(power(scale, n))
            if rows:
                powers.append(IntegerPower(rows, [(c / scale).p for c in terms_of(p).values()], n))
        return tuple(powers), numbers, taken, product(constants)

    @property
    def numbers(self) -> Mapping[Letter, int]:
        return self._prepared[1]

    @cached_property
    def _weights(self) -> dict[Symbol, Weight]:
        taken, weights = self._prepared[2], {}
        for shares, degree, _ in self.groups:
            starts = {p: self.alphas[p] for p in shares}
            for letter, a in (*starts.items(), (degree, sum(starts.values(), _0))):
                a += taken.get(self.numbers.get(letter, -1), 0)
                weights[letter] = Weight(a, letter == degree)
        return weights

    @property
    def converges(self) -> bool:
        return all(weight.a > 0 for weight in self._weights.values())

    @cached_property
    def plan(self) -> Plan:
        numbered = {self.numbers[g]: w for g, w in self._weights.items() if g in self.numbers}
        return Plan(self._prepared[0], numbered)

    @cached_property
    def staying(self) -> dict[int, Scalar]:
        """What each letter that has no weight stands for."""
        images: dict[Letter, Scalar] = {
            g: variable(g) for g in self.numbers if not isinstance(g, tuple)
        }
        images |= {u: 1 - variable(x) for x, u in self.other_side.items()}
        images |= {(group.degree,): variable(group.shares[0]) for group in self.groups}
        return {x: images[g] for g, x in self.numbers.items() if g not in self._weights}

    @cached_property
    def scale(self) -> Kernel:
        """The integral is this, times the outcome of the plan."""
        _, _, taken, constant = self._prepared
        gammas = (gamma(w.a, -1 if w.reciprocal else 1) for w in self._weights.values())
        totals = (
            power(variable(group.shares[0]), sum(self.alphas[p] for p in group.shares) - 1)
            for group in self.groups
            if group.partial
        )
        common = (power(image, taken[x]) for x, image in self.staying.items())
        return product((self.outside, constant, *gammas, *totals, *common))

    @cached_property
    def elsewhere(self) -> Region:
        """The region of the variables that stay."""
        region = self.term.region
        gone = self.variables - {group.shares[0] for group in self.groups if group.partial}
        left = (tuple(p for p in shares if p not in gone) for shares in region.simplices)
        return replace(region.without(gone), simplices=tuple(filter(None, left)))


def _letters(g: Generator, group: ShareGroup | None) -> Iterator[Letter]:
    """The letters that a power of a generator adds to."""
    yield g
    if group is not None:
        yield group.degree
        if group.partial:
            yield (group.degree,)


class _EndFactor(NamedTuple):
    """A linear factor that is 0 at one end of the range of x, and `height` at the other."""

    x: Symbol
    lower: bool
    height: fmpq
    exponent: fmpq


def _end_factor(base: Base, e: Scalar, region: Region) -> _EndFactor | None:
    if not (isinstance(base, Poly) and isinstance(e, fmpq) and len(base.free_symbols) == 1):
        return None
    (x,) = base.free_symbols
    line, axis = linear(base, x), region.axes[x]
    if line is None or axis.lower is None or axis.upper is None:
        return None
    start, stop = (line[0] + line[1] * end for end in (axis.lower, axis.upper))
    height = start + stop
    if not isinstance(height, fmpq) or 0 not in (start, stop):
        return None
    # The upper end of a share is the sum of the other shares, which is a polynomial.
    if stop == 0 and any(x in shares for shares in region.simplices):
        return None
    return _EndFactor(x, start == 0, height, e) if height > 0 or as_integer(e) is not None else None


def _removable(term: Term, keep: frozenset[Symbol]) -> frozenset[Symbol]:
    """The variables on a bounded range that enter only by powers of its ends, and polynomials."""
    region, kernel = term.region, term.kernel
    found = {x for x, axis in region.axes.items() if _ends(axis)}
    found.difference_update(
        keep, symbols_of(kernel.exponent), *(c.symbols for c in region.conditions)
    )
    found.difference_update(region.point_symbols)
    for base, e in kernel.powers.items():
        found -= symbols_of(e)
        held = found & base_symbols(base)
        if held and _end_factor(base, e, region) is None:
            found -= {x for x in held if polynomial_base(base, e, frozenset({x})) is None}
    for shares in region.simplices:  # one share alone is not free to vary
        if len(found.intersection(shares)) == 1:
            found.difference_update(shares)
    return frozenset(found)


def _ends(axis: Axis) -> tuple[fmpq, fmpq] | None:
    """Those of an interval, if both are rational."""
    lower, upper = (axis.lower, axis.upper) if isinstance(axis, Interval) else (None, None)
    return (lower, upper) if isinstance(lower, fmpq) and isinstance(upper, fmpq) else None


def _sparse(p: Scalar, simplices: Sequence[tuple[Symbol, ...]]) -> Scalar:
    """A polynomial that equals p wherever each simplex totals 1, and has no more terms.

    Bases arrive multiplied out. This finds s·a³(1 − a) in s·a³ − s·a⁴, with a letter for 1 − a.
    """
    if not isinstance(p, Poly) or len(p.terms) == 1:
        return p
    held = [shares for shares in simplices if not p.free_symbols.isdisjoint(shares)]
    forms = [(_homogenised(p, shares), shares) for shares in held]
    best, shares = min(forms, key=lambda form: len(terms_of(form[0])), default=(p, ()))
    if best is not p:  # a mixing weight comes first, and parts the components
        others = [s for s in held if s != shares]
        parts = collect_by(best, shares.__contains__).items()
        return add(from_terms({m: fmpq(1)}) * _sparse(c, others) for m, c in parts)
    for shares in held:
        rest = frozenset(p.generators if isinstance(p, Poly) else ()).difference(shares)
        parts = collect_by(p, rest.__contains__).items()
        p = add(from_terms({m: fmpq(1)}) * _homogenised(c, shares) for m, c in parts)
    return p


def _homogenised(p: Scalar, shares: tuple[Symbol, ...]) -> Scalar:
    """Each term raised to the highest degree by powers of Σ shares, if that is shorter."""
    by_degree: dict[int, dict[Monomial, fmpq]] = {}
    for monomial, c in terms_of(p).items():
        by_degree.setdefault(sum(k for g, k in monomial if g in shares), {})[monomial] = c
    if len(by_degree) < 2 or not isinstance(p, Poly):
        return p
    if has_denominator(p):
        return p
    generators = tuple(dict.fromkeys((*shares, *p.generators)))
    one, found = to_flint(add(map(variable, shares)), generators), to_flint(fmpq(), generators)
    for degree in range(min(by_degree), max(by_degree) + 1):
        found = found * one + to_flint(from_terms(by_degree.get(degree, {})), generators)
        if len(found) > _GROWTH * len(p.terms):
            return p
    return from_flint(found, generators) if len(found) < len(p.terms) else p
