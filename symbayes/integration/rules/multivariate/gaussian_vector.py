"""A Gaussian kernel in many variables at once, by FLINT's matrices."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

from flint import fmpq, fmpq_mat

from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.algebra.quadratics import in_units, multiple_of, square
from symbayes.algebra.regions import Condition, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import elided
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
    Poly,
    Scalar,
    Symbol,
    add,
    from_terms,
    terms_of,
)
from symbayes.integration.rule import Integrand, MultivariateRule
from symbayes.integration.rules.continuous.matching import power_of
from symbayes.integration.rules.wording import listed
from symbayes.runtime.records import record

_FEWEST = 4  # variables in a block, below which one at a time is as quick
_MOST_WORKED = 8  # that the steps take one at a time
_LINE = Interval()


class _Block(NamedTuple):
    """Variables whose precision is a scalar `unit` times a rational `matrix`."""

    variables: list[Symbol]
    unit: Scalar
    matrix: fmpq_mat


@record
class GaussianVector(MultivariateRule):
    """∫ exp(hᵀx − xᵀAx/2) dx = √det(2πA⁻¹) exp(hᵀA⁻¹h/2), over the whole line of each variable.

    The variables go in blocks, in each of which A is a scalar times a rational matrix. So h and
    that scalar may hold other parameters, as a regression's hold its variance.
    """

    term: Term
    variables: tuple[Symbol, ...]
    integral: Kernel
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        left = xs = _unbounded(term, keep)
        if len(xs) < _FEWEST:
            return None
        exponent, most = term.kernel.exponent, 0
        factors: list[Kernel] = []
        conditions: list[Condition] = []
        while left:
            if (block := _next_block(exponent, left)) is None:
                return None
            k, line = len(block.variables), Integrand(term.kernel, left[0], _LINE, term.region)
            if (assumed := line.assume_positive(block.unit)) is None:
                return None
            factors += (power(2 * PI, HALF * k), power(block.matrix.det(), -HALF))
            factors.append(power_of(line, block.unit, -HALF * k))
            exponent = _peak(exponent, block)
            left = [x for x in left if x not in block.variables]
            conditions += assumed
            most = max(most, k)
        others = Kernel(term.kernel.coefficient, term.kernel.powers)
        integral = product((others, *factors, exponential(exponent)))
        return cls(term, tuple(xs), integral, tuple(conditions)) if most >= _FEWEST else None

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


def _next_block(exponent: Scalar, xs: Sequence[Symbol]) -> _Block | None:
    """The variables with the simplest precision, if theirs is such a block and is definite."""
    parts = collect_by(exponent, frozenset(xs).__contains__)
    if any(k < 0 or sum(j for _, j in m) > 2 for m in parts for _, k in m):
        return None

    def precision(x: Symbol, y: Symbol) -> Scalar:
        found = parts.get(frozenset({(x, 2)} if x == y else {(x, 1), (y, 1)}), fmpq())
        return found * (-2 if x == y else -1)

    unit = min((precision(x, x) for x in xs), key=lambda s: len(terms_of(s)))
    if unit == 0:
        return None
    own = [x for x in xs if multiple_of(precision(x, x), unit)]
    if len(own) == 1 < min(len(xs), len(terms_of(unit))):  # each step would lengthen the next
        return None
    if (matrix := in_units(square([precision(x, y) for x in own for y in own]), unit)) is None:
        return None
    # Its eigenvalues are real, so by Descartes' rule they are positive if these signs alternate.
    definite = all(a * b < 0 for a, b in pairwise(matrix.charpoly().coeffs()))
    return _Block(own, unit, matrix) if definite else None


def _peak(exponent: Scalar, block: _Block) -> Scalar:
    """The exponent at the block's mean. h is a rational matrix times a vector of monomials."""
    parts = collect_by(exponent, frozenset(block.variables).__contains__)
    rows = [terms_of(parts.get(frozenset({(x, 1)}), fmpq())) for x in block.variables]
    monomials = [*{m: None for row in rows for m in row}]
    h = fmpq_mat(len(rows), len(monomials), [row.get(m, 0) for row in rows for m in monomials])
    form = (h.transpose() * block.matrix.solve(h) / 2).tolist()
    height = add(
        from_terms({m: fmpq(1)}) * from_terms(dict(zip(monomials, row, strict=True)))
        for m, row in zip(monomials, form, strict=True)
    )
    return parts.get(UNIT, fmpq()) + cancelled_product(height, cancel(1 / block.unit))
