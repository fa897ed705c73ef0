"""A Gaussian kernel in many variables at once, by FLINT's matrices."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

from flint import fmpq, fmpq_mat, fmpq_poly

from symbayes.algebra.kernel import Kernel, power, product
from symbayes.algebra.regions import Condition, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import elided, listed
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.matrices import determinant, inverse, transpose
from symbayes.derivation.tree import Call, Fraction, Leaf, Product, Step, step
from symbayes.exact.factoring import cancel, cancelled_product
from symbayes.exact.polynomials import collect_by
from symbayes.exact.scalars import (
    HALF,
    NO_SYMBOLS,
    PI,
    UNIT,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    add,
    from_terms,
    raised,
    terms_of,
)
from symbayes.integration.rule import Integrand, MultivariateRule
from symbayes.integration.rules.continuous.matching import power_of
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record

_FEWEST = 4  # variables, below which one at a time is as quick
_MOST_WORKED = 8  # that the steps take one at a time
_LINE = Interval()


class _Pencil:
    """The precision A = s₁M₁ + s₂M₂, with rational semidefinite matrices whose sum M is definite.

    A = M(s₁ + tK) for t = s₂ − s₁ and K = M⁻¹M₂, whose eigenvalues κ lie in [0, 1]. So det A is
    det M · Π(s₁ + tκ), and the inverse of s₁ + tK is a polynomial in K (Cayley and Hamilton).
    """

    def __init__(self, whole: fmpq_mat, second: fmpq_mat, units: Sequence[Scalar]) -> None:
        self.whole, self.ratio = whole, whole.solve(second)
        self.s, self.t = units[0], units[-1] - units[0]
        _, factors = self.ratio.charpoly().factor()
        self.factors = [(f / f.leading_coefficient(), k) for f, k in factors]

    def _homogeneous(self, coefficients: Sequence[fmpq]) -> Scalar:
        """Π(s₁ + tκ) over the roots κ of a monic polynomial."""
        found: Scalar = fmpq()
        for k, c in enumerate(reversed(coefficients)):
            found = found * self.s + c * raised(-self.t, k)
        return found

    def determinant(self) -> list[tuple[Scalar, int]]:
        """As powers of positive factors."""
        return [
            (self.whole.det(), 1),
            *((self._homogeneous(f.coeffs()), k) for f, k in self.factors),
        ]

    def peak(self, slopes: Sequence[Scalar]) -> Scalar:
        """hᵀA⁻¹h/2, where h is a rational matrix times a vector of monomials."""
        rows = [*map(terms_of, slopes)]
        monomials = [*{m: None for row in rows for m in row}]
        h = fmpq_mat(len(rows), len(monomials), [r.get(m, 0) for r in rows for m in monomials])
        # K is diagonalisable, so its minimal polynomial has each factor once.
        minimal = math.prod((f for f, _ in self.factors), start=fmpq_poly([1])).coeffs()
        solved, parts = self.whole.solve(h), []
        for j in progress(range(len(minimal) - 1), "powers"):
            form = add(
                from_terms({m: HALF}) * from_terms(dict(zip(monomials, row, strict=True)))
                for m, row in zip(monomials, (h.transpose() * solved).tolist(), strict=True)
            )
            parts.append(form * raised(-self.t, j) * self._homogeneous(minimal[j + 1 :]))
            solved = self.ratio * solved
        return cancelled_product(add(parts), cancel(1 / self._homogeneous(minimal)))


@record
class GaussianVector(MultivariateRule):
    """∫ exp(hᵀx − xᵀAx/2) dx = √det(2πA⁻¹) exp(hᵀA⁻¹h/2), over the whole line of each variable.

    A may hold other parameters through two scalars, as a regression's has one for its likelihood
    and one for its prior, and h may hold any.
    """

    term: Term
    variables: tuple[Symbol, ...]
    integral: Kernel
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        if len(xs := _unbounded(term, keep)) < _FEWEST:
            return None
        parts = collect_by(term.kernel.exponent, frozenset(xs).__contains__)
        if not 1 <= len(layers := _precision(parts, xs)) <= 2:
            return None
        matrices, units = [*layers.values()], [from_terms({m: fmpq(1)}) for m in layers]
        line = Integrand(term.kernel, xs[0], _LINE, term.region)
        whole, assumed = sum(matrices[1:], matrices[0]), line.assume_positive(*units)
        if assumed is None or not all(map(_is_semidefinite, matrices)) or not whole.det():
            return None
        pencil = _Pencil(whole, matrices[-1], units)
        peak = pencil.peak([parts.get(frozenset({(x, 1)}), fmpq()) for x in xs])
        factors = (
            Kernel(term.kernel.coefficient, term.kernel.powers, parts.get(UNIT, fmpq()) + peak),
            power(2 * PI, HALF * len(xs)),
            *(power_of(line, s, -HALF * k) for s, k in pencil.determinant()),
        )
        return cls(term, tuple(xs), product(factors), assumed)

    @property
    def is_small(self) -> bool:
        return len(self.variables) <= _MOST_WORKED

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (Term(self.integral, self.term.region.without(frozenset(self.variables))),)

    def steps(self) -> Iterator[Step]:
        x, h, a = map(show, local("normal vector", "u", "h", "A"))
        root = Call("sqrt", (determinant(Product((quoted(2 * PI), inverse(a)))),))
        peak = Fraction(Product((transpose(h), inverse(a), h)), quoted(2))
        bell = Fraction(Product((transpose(x), a, x)), quoted(2))
        words = (
            *("This is a normal kernel in the vector ", x, " of "),
            *(*listed(elided(self.variables, Leaf, 6)), ". Their terms in the exponent are "),
            *(Product((transpose(h), x)), " − ", bell, ", so integrating them out leaves "),
            *(Product((root, Call("exp", (peak,)))), "."),
        )
        yield step(words, show_integral([self.term]), show_integral(self.remainder))


def _unbounded(term: Term, keep: frozenset[Symbol]) -> list[Symbol]:
    """The variables that run over the whole line, and stand bare in the exponent alone."""
    region, exponent = term.region, term.kernel.exponent
    if len(region.axes) < _FEWEST or not isinstance(exponent, Poly):
        return []
    lines = [x for x, axis in region.axes.items() if axis == _LINE and x in exponent.generators]
    if len(lines) < _FEWEST:
        return []
    held = NO_SYMBOLS.union(
        keep,
        Kernel(term.kernel.coefficient, term.kernel.powers).symbols,
        *(c.symbols for c in region.conditions),
        *(g.free_symbols for g in exponent.generators if isinstance(g, Poly) or not g.is_Symbol),
    )
    return [x for x in lines if x not in held]


def _precision(parts: Mapping[Monomial, Scalar], xs: Sequence[Symbol]) -> dict[Monomial, fmpq_mat]:
    """The matrix that multiplies each monomial in the other symbols; none unless the exponent,
    which has these coefficients, is a quadratic."""
    places = {x: i for i, x in enumerate(xs)}
    layers: dict[Monomial, fmpq_mat] = defaultdict(lambda: fmpq_mat(len(xs), len(xs)))
    for monomial, coefficient in parts.items():
        if any(k < 0 for _, k in monomial) or (degree := sum(k for _, k in monomial)) > 2:
            return {}
        for unit, c in terms_of(coefficient).items() if degree == 2 else ():
            i, j = (places[x] for x, k in monomial for _ in range(k))
            layers[unit][i, j] = layers[unit][j, i] = c * (-2 if i == j else -1)
    return layers


def _is_semidefinite(matrix: fmpq_mat) -> bool:
    """Its eigenvalues are real, so by Descartes' rule none is negative if these signs agree."""
    return all(c >= 0 for c in (-matrix).charpoly().coeffs())
