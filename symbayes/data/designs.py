"""A response with its factors, and the sums of squares that are all a linear model needs of it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, product
from operator import mul
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpq_mat

from symbayes.data.variables import Factor
from symbayes.exact.columns import Column
from symbayes.runtime.progress import progress

Names: TypeAlias = tuple[str, ...]
"""Some factors, in the order of the design. A term is the interaction of those."""

Cell: TypeAlias = tuple[int, ...]


class Stratum(NamedTuple):
    """The contrasts of one term that belong to no other, in a balanced design."""

    term: Names
    df: int
    squares: fmpq
    size: int
    """The observations in each of its cells."""
    within: tuple[Names, ...]
    """The random terms whose levels are nested in its cells."""


class Pencil(NamedTuple):
    """For V = I + Σ gₖXₖXₖᵀ with centred X and y: yᵀV⁻¹y = `above`/`below`, and det V is `below`
    times Π (1 + ng)^`powers`[n] in the first g. A polynomial is keyed by the powers of each g."""

    above: dict[Cell, fmpq]
    below: dict[Cell, fmpq]
    powers: dict[int, int]


class Design:
    """Rational measurements, each with a level of each factor."""

    def __init__(self, y: Column, factors: Mapping[str, Factor], random: Names) -> None:
        self.y, self.factors, self.random, self.size = y, factors, random, len(y)
        self._unit = fmpq(1, y.denominator or 1)
        self.mean = sum(y.keys) * self._unit / self.size
        self._squares = sum(map(mul, y.keys, y.keys)) * self._unit**2
        self.total = self._squares - self.size * self.mean**2
        """The sum of squares about the mean."""
        self._cells: dict[Names, tuple[Counter[Cell], dict[Cell, Any]]] = {}

    def _tallied(self, names: Names) -> tuple[Counter[Cell], dict[Cell, Any]]:
        if names not in self._cells:
            cells = [*zip(*(self.factors[name].codes for name in names), strict=True)]
            sums: dict[Cell, Any] = defaultdict(int)
            for cell, key in zip(cells, self.y.keys, strict=True):
                sums[cell] += key
            self._cells[names] = Counter(cells), dict(sums)
        return self._cells[names]

    def _joined(self, *terms: Sequence[str]) -> Names:
        return tuple(name for name in self.factors if any(name in term for term in terms))

    def counts(self, *terms: Sequence[str]) -> Counter[Cell]:
        """The rows in each cell of these factors that has any."""
        return self._tallied(self._joined(*terms))[0]

    def levels(self, term: Names) -> list[int]:
        return [len(self.factors[name].levels) for name in term]

    def cells(self, term: Names) -> Iterator[Cell]:
        return product(*map(range, self.levels(term)))

    def labels(self, term: Names, cell: Cell) -> Names:
        return tuple(self.factors[name].levels[i] for name, i in zip(term, cell, strict=True))

    def cell_mean(self, term: Names, cell: Cell) -> fmpq:
        if not term:
            return self.mean
        counts, sums = self._tallied(term)
        mean: fmpq = sums[cell] * self._unit / counts[cell]
        return mean

    def contrast(self, term: Names, cell: Cell) -> fmpq:
        """The least-squares effect of a cell in a balanced design."""
        places = dict(zip(term, cell, strict=True))
        means = (k * self.cell_mean(t, tuple(map(places.__getitem__, t))) for k, t in _signed(term))
        return sum(means, fmpq())

    def pattern(self, term: Names, cell: Cell) -> list[fmpq]:
        """For each row, the covariance of its effect with this cell's, if a contrast's is 1."""
        values = {own: _covariance(own, cell, self.levels(term)) for own in self.cells(term)}
        return [*map(values.__getitem__, zip(*(self.factors[f].codes for f in term), strict=True))]

    def between(self, term: Names) -> fmpq:
        """The sum of squares between its cells."""
        if not term:
            return fmpq()
        counts, sums = self._tallied(term)
        by_size: dict[int, Any] = defaultdict(int)
        for cell, n in counts.items():
            by_size[n] += sums[cell] ** 2
        raw = sum((fmpq(1, n) * squares for n, squares in by_size.items()), fmpq())
        return raw * self._unit**2 - self.size * self.mean**2

    def is_even(self, *terms: Sequence[str]) -> bool:
        """Whether every cell of these factors has as many rows as any other."""
        counts = self.counts(*terms)
        full = len(counts) == math.prod(self.levels(self._joined(*terms)))
        return full and len({*counts.values()}) == 1

    def fixes(self, inner: str, outer: str) -> bool:
        """Whether each level of the one occurs with only one level of the other."""
        return len(self.counts([inner, outer])) == len(self.factors[inner].levels)

    def is_nested(self, name: str, others: Names) -> bool:
        """Whether this factor lies inside one of the others, or one of them inside it."""
        return any(self.fixes(name, other) or self.fixes(other, name) for other in others)

    def _contains(self, term: Names, other: Names) -> bool:
        return (
            term != other and term[0] in self.random and all(self.fixes(term[0], f) for f in other)
        )

    def uneven(self, terms: Sequence[Names]) -> Names | None:
        """Factors whose cells differ in size, if that spoils the orthogonality of these terms."""
        crossed = list(terms)
        for a, b in combinations(terms, 2):
            if not (self._contains(a, b) or self._contains(b, a)):
                random = [f for f in (*a, *b) if f in self.random]
                free = [f for f in (*a, *b) if not any(self._contains((r,), (f,)) for r in random)]
                crossed.append(self._joined(free))
        return next((names for names in crossed if not self.is_even(names)), None)

    def strata(self, terms: Sequence[Names]) -> list[Stratum]:
        """Of terms that are not `uneven`."""
        found: dict[Names, Stratum] = {}
        for term in sorted(terms, key=lambda t: (t[0] in self.random, self.levels(t))):
            parts = [s for s in found.values() if self._contains(term, s.term)]
            df = math.prod(n - 1 for n in self.levels(term)) - sum(s.df for s in parts)
            squares = sum((k * self.between(t) for k, t in _signed(term)), fmpq())
            squares -= sum(s.squares for s in parts)
            within = tuple(t for t in terms if self._contains(t, term))
            size = self.size // len(self.counts(term))
            found[term] = Stratum(term, df, squares, size, within)
        return [found[term] for term in terms]

    def pencil(self, terms: Sequence[Names]) -> Pencil:
        """Of one factor and at most two more terms, with whose cells the work grows.

        Woodbury's identity takes that factor out of the Gram matrix of y and the others' cells.
        The determinants are interpolated in its g, and in the ratio of the other two.
        """
        gram, parts, sizes = self._grams(terms)
        cleared = {n: min(count, gram.nrows()) for n, count in sizes.items()}
        ratios = range(math.prod(self.levels(terms[2])) + 1 if terms[2:] else 1)
        priors = [self._prior(terms[1:], ratio) for ratio in ratios]
        rows = []
        for g in progress(range(sum(cleared.values()) + 1), "determinants"):
            m = sum((part * fmpq(-g, 1 + n * g) for n, part in parts.items()), gram)
            scale = math.prod((1 + n * g) ** r for n, r in cleared.items()) * m[0, 0] / self.size
            inner = _swept(m)
            plain = fmpq_mat([row[1:] for row in inner.tolist()[1:]])
            pair = (scale * inner[0, 0], _swept(inner)), (scale, plain)
            values = [[k * c for k, a in pair for c in _unit_determinant(d * a)] for d in priors]
            rows.append([*chain(*_interpolated(values))])
        width = gram.nrows() - 1
        keys = product(range(len(rows)), ratios, (0, 1), range(width))
        found: list[dict[Cell, fmpq]] = [{}, {}]
        for (i, k, side, degree), c in zip(keys, chain(*_interpolated(rows)), strict=True):
            if c:
                found[side][(i, degree - k, k)[: len(terms)]] = c
        return Pencil(found[0], found[1], {n: sizes[n] - cleared[n] for n in sizes})

    def _prior(self, terms: Sequence[Names], ratio: int) -> fmpq_mat:
        """The covariance of the effects in their cells: for g = 1, and then g = `ratio`."""
        cells = [(k, cell) for k, term in enumerate(terms) for cell in self.cells(term)]
        found = fmpq_mat(len(cells), len(cells))
        for (i, (k, a)), (j, (other, b)) in product(enumerate(cells), repeat=2):
            if k == other:
                found[i, j] = ratio**k * _covariance(a, b, self.levels(terms[k]))
        return found

    def _grams(self, terms: Sequence[Names]) -> tuple[fmpq_mat, dict[int, fmpq_mat], Counter[int]]:
        """UᵀU for U = (1, y, the indicators of the later terms' cells); and for the first factor's
        levels of each size, the same of their totals of U, and how many they are."""
        cells = [(term, cell) for term in terms[1:] for cell in self.cells(term)]
        column = {key: i for i, key in enumerate(cells, start=2)}
        names, width = self._joined(*terms), len(cells) + 2
        counts, sums = self._tallied(names)
        gram: list[list[Any]] = [[0] * width for _ in range(width)]
        totals: list[list[Any]] = [[0] * width for _ in self.cells(terms[0])]
        places = [[*map(names.index, term)] for term in terms]
        for cell, n in counts.items():
            (level,), *own = (tuple(map(cell.__getitem__, place)) for place in places)
            ones, total = (
                [0, *map(column.__getitem__, zip(terms[1:], own, strict=True))],
                sums[cell],
            )
            for row in (totals[level], *(gram[i] for i in ones)):
                row[1] += total
                for i in ones:
                    row[i] += n
        for row in (*totals, *gram):
            row[1] *= self._unit
        gram[1] = [row[1] for row in gram]
        gram[1][1] = self._squares
        sizes = Counter(row[0] for row in totals)
        blocks = {n: fmpq_mat([row for row in totals if row[0] == n]) for n in sizes}
        return fmpq_mat(gram), {n: m.transpose() * m for n, m in blocks.items()}, sizes

    def residual(self, terms: Sequence[Names]) -> tuple[int, fmpq]:
        """The degrees of freedom and the sum of squares that a factor and some more terms leave."""
        gram, parts, sizes = self._grams(terms)
        m = sum((part / -n for n, part in parts.items()), gram).tolist()
        order = [*range(2, len(m)), 1]
        left, df = fmpq_mat([[m[i][j] for j in order] for i in order]), self.size - sizes.total()
        while left.nrows() > 1:
            df -= left[0, 0] != 0
            left = _swept(left)
        return df, left[0, 0]


def _covariance(a: Cell, b: Cell, levels: Sequence[int]) -> fmpq:
    """Of the effects in two cells, where the orthonormal contrasts have the variance 1."""
    margins = zip(a, b, levels, strict=True)
    return math.prod(((p == q) - fmpq(1, n) for p, q, n in margins), start=fmpq(1))


def _interpolated(values: list[list[fmpq]]) -> list[list[fmpq]]:
    """The coefficients of polynomials, from a row of their values at each of 0, 1, 2 and so on."""
    points = range(len(values))
    return fmpq_mat([[x**k for k in points] for x in points]).solve(fmpq_mat(values)).tolist()


def _signed(term: Names) -> Iterator[tuple[int, Names]]:
    """Its margins, with their signs by inclusion and exclusion."""
    for k in range(len(term) + 1):
        yield from (((-1) ** (len(term) - k), margin) for margin in combinations(term, k))


def _swept(m: fmpq_mat) -> fmpq_mat:
    """The Schur complement of the first entry of a Gram matrix."""
    (pivot, *top), *rows = m.tolist()
    rest, edge = fmpq_mat([row[1:] for row in rows]), fmpq_mat(1, len(top), top)
    return rest - edge.transpose() * edge / pivot if pivot and rows else rest


def _unit_determinant(m: fmpq_mat) -> list[fmpq]:
    """The coefficients of det(I + gM)."""
    return (-m).charpoly().coeffs()[::-1]
