"""An integrand over positive variables as a tree, in which siblings share no factor.

It is a product of powers, of powers of sums with positive terms, and of exp(−t) for each *decay*
t = c·monomial/Π sums. Variance components give such integrands. Along u = log x, two bounds hold.

**On a strip.** For z = |z|e^(iθ) and a > 0, Re 1/(a + z) ≥ 1/(a + |z|/cos θ). So if every decay
goes the same way in x, then |f(u + iθ)| ≤ K f(u ± δ), whatever the other variables are.

**In a tail.** The slope of log f is bounded beyond a point, whatever the inner variables are.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential
from symbayes.exact import balls
from symbayes.exact.factoring import factor
from symbayes.exact.partial_fractions import in_partial_fractions
from symbayes.exact.polynomials import coefficients, collect_by
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    symbols_in,
    symbols_of,
    terms_of,
    variable,
    without_lowest_monomial,
)
from symbayes.runtime.graphs import components
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

Powers: TypeAlias = Mapping[Symbol, int]

DEEPEST = 3
"""Levels of a tree. Each multiplies the work by about fifty."""

_ROOTS_TRIED = 3  # of the variables that meet the most others


def monomial_at(powers: Powers, at: Mapping[Symbol, arb], start: arb) -> arb:
    return math.prod((at[x] ** k for x, k in powers.items()), start=start)


@record
class Posynomial:
    """A polynomial with positive coefficients, of which no variable is a factor."""

    terms: tuple[tuple[Scalar, Powers], ...]

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(powers for _, powers in self.terms))

    def degrees(self, x: Symbol) -> set[int]:
        return {powers.get(x, 0) for _, powers in self.terms}

    def value(self, at: Mapping[Symbol, arb], moment: Symbol | None = None) -> arb:
        """With 0 for the variables that have no value; or x times its slope, for a `moment` x."""
        found = arb()
        for c, powers in self.terms:
            if powers.keys() <= at.keys():
                k = 1 if moment is None else powers.get(moment, 0)
                found += monomial_at(powers, at, balls.ball(c) * k)
        return found


class Decay(NamedTuple):
    """coefficient × monomial / Π below, with each variable in only one of those."""

    coefficient: Scalar
    monomial: Powers
    below: tuple[Posynomial, ...]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(self.monomial, *(b.symbols for b in self.below))

    def degree(self, x: Symbol) -> int:
        """Its power of x, for large x."""
        return self.monomial.get(x, 0) - sum(max(b.degrees(x)) for b in self.below)

    def value(self, at: Mapping[Symbol, arb]) -> arb:
        """Its greatest, over the variables that have no value."""
        above = monomial_at(self.monomial, at, balls.ball(self.coefficient))
        return above / math.prod(b.value(at) for b in self.below)


Raised: TypeAlias = tuple[Posynomial, fmpq]


@record
class Level:
    """A variable x, with the factors that hold it, and the variables that are summed inside it."""

    x: Symbol
    power: fmpq
    """Of x, with the Jacobian of u = log x."""
    sums: tuple[Raised, ...]
    decays: tuple[Decay, ...]
    children: tuple[Level, ...]

    @cached_property
    def inner(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(child.inner | {child.x} for child in self.children))

    def walk(self) -> Iterator[Level]:
        yield self
        for child in self.children:
            yield from child.walk()

    def is_chain(self, variables: frozenset[Symbol]) -> bool:
        """Whether these lie on one branch."""
        holding = [c for c in self.children if variables & (c.inner | {c.x})]
        return len(holding) < 2 and all(child.is_chain(variables) for child in holding)

    def is_own(self, part: Posynomial | Decay) -> bool:
        return self.inner.isdisjoint(part.symbols)

    @cached_property
    def _sums(self) -> list[tuple[Posynomial, fmpq, int, set[int]]]:
        """Each with its degree, and the sides on which its slope at the point is the worst."""
        return [
            (b, e, max(b.degrees(self.x)), self._sides(b) if e < 0 else set()) for b, e in self.sums
        ]

    def _sides(self, b: Posynomial) -> set[int]:
        """Inner variables that stand only in terms free of x can only flatten the sum."""
        kinds = {(self.x in powers, self.inner.isdisjoint(powers)) for _, powers in b.terms}
        flattened = (False, True) in kinds and (True, False) not in kinds
        return {1, -1} if self.is_own(b) else {-1} if flattened else set()

    @cached_property
    def _decays(self) -> list[tuple[Decay, int, bool]]:
        """Each with its degree, and whether it is known to grow as that power of x."""
        x = self.x
        return [(t, t.degree(x), x in t.monomial and self.is_own(t)) for t in self.decays]

    @property
    def degree(self) -> int:
        return max([1, *(m for _, _, m, _ in self._sums), *(abs(m) for _, m, _ in self._decays)])

    def log_growth(self, angle: arb) -> arb:
        """log K on the strip of this half-width, which is less than π/(2·`degree`).

        A sum of degree m loses at most cos(mθ/2) of its size, and e^(mδ) to the shift.
        """
        m = max((abs(m) for _, m, _ in self._decays), default=0)
        way = -1 if m and self._decays[0][1] > 0 else 1
        shift = -(angle * m).cos().log() / m if m else arb()  # which covers the lower degrees
        found = -self.power * way * shift
        for _, e, k, _ in self._sums:
            found += (
                max(-way * e, fmpq()) * k * shift + min(e, fmpq()) * (angle * k / 2).cos().log()
            )
        return found

    def slope(self, at: Mapping[Symbol, arb], side: int) -> arb:
        """An upper bound for the outward slope of log f in u, from the point on to one end."""
        found = arb(self.power * side)
        for b, e, m, sides in self._sums:
            # The slope of log b rises from 0 to m.
            if side in sides:
                found += e * side * b.value(at, self.x) / b.value(at)
            elif e * side > 0:
                found += e * side * m
        for t, m, grows in self._decays:
            if m * side < 0 or grows:
                found -= m * side * t.value(at)
        return found.upper()

    @property
    def has_strip(self) -> bool:
        return len({m > 0 for _, m, _ in self._decays}) < 2

    @property
    def is_bounded(self) -> bool:
        """Whether both bounds hold, and `slope` turns negative towards each end."""
        for t in self.decays:
            fixed = (any(self.inner.isdisjoint(p) for _, p in b.terms) for b in t.below)
            if not (self.inner.isdisjoint(t.monomial) and all(fixed)):
                return False
        return self.has_strip and self._falls(1) and self._falls(-1)

    def _falls(self, side: int) -> bool:
        limit = self.power * side
        for _, e, m, sides in self._sums:
            limit += (e * m if side > 0 else 0) if side in sides else max(e * side, fmpq()) * m
        return limit < 0 or any(grows and m * side > 0 for _, m, grows in self._decays)


class Scales(NamedTuple):
    """The integrand is the `constant` times the factors of the tree."""

    constant: Kernel
    root: Level
    damping: Kernel = ONE
    """And times this, which is at most 1, and which would leave a tail's slope with no bound."""
    strips: Mapping[Symbol, Level] | None = None
    """For the bounds on a strip, with the damping."""


def read_scales(kernel: Kernel, variables: Sequence[Symbol]) -> Scales | None:
    """The kernel as a tree, if it has this form and its integral is then proved finite."""
    varying, constant = kernel.flat.split(frozenset(variables))
    read = _read_powers(varying, variables)
    decays = read and _read_decays(varying.exponent)
    if read and decays is None:
        varying, more = exponential(in_partial_fractions(varying.exponent)).split(
            frozenset(variables)
        )
        constant, decays = constant * more, _read_decays(varying.exponent)
    if read is None or decays is None:
        return None
    if root := _tree(*read, decays, DEEPEST):
        return Scales(constant, root)
    strips = {x: _level(x, *read, decays, ()) for x in variables}
    tying = [t for t in decays if len(t.monomial) > 1 and not t.below]
    if not tying or not all(level.has_strip for level in strips.values()):
        return None
    products = (
        t.coefficient * math.prod(variable(x) ** k for x, k in t.monomial.items()) for t in tying
    )
    damping = exponential(-add(products))
    root = _tree(*read, [t for t in decays if t not in tying], DEEPEST)
    return (
        Scales(constant, root, damping, strips) if root and root.is_chain(damping.symbols) else None
    )


def read_strips(
    kernel: Kernel, variables: Sequence[Symbol], x: Symbol
) -> dict[Symbol, Level] | None:
    """Levels whose bound on a strip holds at every real x, in which the exponent is quadratic."""
    varying = kernel.flat.split(frozenset(variables))[0]
    read, held = _read_powers(varying, variables), frozenset(variables)
    exponent = in_partial_fractions(varying.exponent)
    monomials = []
    for monomial, c in collect_by(exponent, lambda g: not held.isdisjoint(symbols_in(g))).items():
        shape = coefficients(-c, x)
        if shape is None or not shape.keys() <= {0, 1, 2}:
            return None
        low, middle, high = (shape.get(k, fmpq()) for k in range(3))
        if min(map(balls.sign, (low, high, 4 * low * high - middle * middle))) < 0:
            return None
        monomials.append(Poly({monomial: fmpq(-1)}))
    if read is None or (decays := _read_decays(add(monomials))) is None:
        return None
    levels = {y: _level(y, *read, decays, ()) for y in variables}
    return levels if all(level.has_strip for level in levels.values()) else None


def _read_powers(
    kernel: Kernel, variables: Sequence[Symbol]
) -> tuple[dict[Symbol, fmpq], list[Raised]] | None:
    powers = dict.fromkeys(variables, fmpq(1))
    sums: list[Raised] = []
    for base, e in kernel.powers.items():
        if not isinstance(base, Poly) or not isinstance(e, fmpq):
            return None
        if not base.free_symbols <= powers.keys():
            return None
        if (found := _in_sums(base)) is None or found[0] != 1:
            return None
        for x, k in found[1].items():
            powers[x] += k * e
        sums += [(b, k * e) for b, k in found[2]]
    return powers, sums


def _in_sums(s: Scalar) -> tuple[Scalar, Powers, list[tuple[Posynomial, int]]] | None:
    """A scalar as a positive constant, a monomial, and powers of posynomials."""
    constant: Scalar
    if len(terms_of(s)) == 1:
        ((monomial, constant),) = terms_of(s).items()
        bases = list(monomial)
    elif any(isinstance(g, Poly) and g.free_symbols for g in getattr(s, "generators", ())):
        constant, factors = factor(s)
        bases = [(p.lone_generator or p, k) for p, k in factors.items()]
    else:
        assert isinstance(s, Poly)
        constant, bases = fmpq(1), [(s, 1)]
    powers: dict[Symbol, int] = {}
    sums = []
    for g, k in bases:
        if not symbols_in(g):
            constant *= Poly({frozenset({(g, k)}): fmpq(1)})
            continue
        lowest, rest = without_lowest_monomial(g) if isinstance(g, Poly) else (((g, 1),), None)
        for x, j in lowest:
            if not getattr(x, "is_Symbol", False):
                return None
            powers[x] = powers.get(x, 0) + j * k
        if rest is not None:
            if (b := _posynomial(rest)) is None:
                return None
            sums.append((b, k))
    return (constant, powers, sums) if balls.sign(constant) > 0 else None


def _posynomial(s: Scalar) -> Posynomial | None:
    terms = collect_by(s, lambda g: bool(symbols_in(g)))
    plain = all(getattr(x, "is_Symbol", False) and k > 0 for m in terms for x, k in m)
    if not plain or any(symbols_of(c) or balls.sign(c) <= 0 for c in terms.values()):
        return None
    return Posynomial(tuple((c, dict(m)) for m, c in terms.items()))


def _read_decays(exponent: Scalar) -> list[Decay] | None:
    """The decays whose total is minus the exponent."""
    found = []
    for monomial, c in collect_by(exponent, lambda g: bool(symbols_in(g))).items():
        read = _in_sums(Poly({monomial: fmpq(1)})) if balls.sign(c) < 0 else None
        if read is None or any(k != -1 for _, k in read[2]):
            return None
        constant, powers, sums = read
        t = Decay(-c * constant, {x: k for x, k in powers.items() if k}, tuple(b for b, _ in sums))
        for x in t.symbols:
            degrees = [len(b.degrees(x)) - 1 for b in t.below]
            if sum(degrees) + (x in t.monomial) != 1:
                return None
        found.append(t)
    return found


def _tree(
    powers: Mapping[Symbol, fmpq], sums: Sequence[Raised], decays: Sequence[Decay], depth: int
) -> Level | None:
    """The variable that meets the most others goes outside, and so parts them."""
    links = [
        s & powers.keys() for s in (*(b.symbols for b, _ in sums), *(t.symbols for t in decays))
    ]
    held: dict[Symbol, list[frozenset[Symbol]]] = {x: [] for x in powers}
    for link in links:
        for x in link:
            held[x].append(link)
    order = sorted(powers, key=lambda x: (-len(NO_SYMBOLS.union(*held[x])), -len(held[x])))
    for x in order[: _ROOTS_TRIED * (depth > 0)]:
        children = []
        for group in components((y for y in powers if y != x), links):
            own = {y: p for y, p in powers.items() if y in group}
            inside = [(b, e) for b, e in sums if not b.symbols.isdisjoint(own)]
            child = _tree(own, inside, [t for t in decays if t.symbols & own.keys()], depth - 1)
            if child is None:
                break
            children.append(child)
        else:
            if (level := _level(x, powers, sums, decays, tuple(children))).is_bounded:
                return level
    return None


def _level(
    x: Symbol,
    powers: Mapping[Symbol, fmpq],
    sums: Sequence[Raised],
    decays: Sequence[Decay],
    children: tuple[Level, ...],
) -> Level:
    own = tuple((b, e) for b, e in sums if x in b.symbols)
    return Level(x, powers[x], own, tuple(t for t in decays if x in t.symbols), children)
