"""One model of an analysis of variance as it was stated: its terms, and what the data say."""

import math
import operator
from collections.abc import Sequence

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, exponential, power, product
from symbayes.data.designs import Cell, Design, Names, Stratum
from symbayes.exact.columns import Column
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.scalars import HALF, PI, Scalar, Symbol, add, variable
from symbayes.explanation.lessons.standard_tests.design import mixing
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

VARIANCE, EFFECT = sympy.symbols("v alpha")


@record
class Layout:
    """Each term has its g, and the scale of that one's prior."""

    design: Design
    terms: dict[Names, Symbol]
    scales: dict[Names, Scalar]

    @cached_property
    def strata(self) -> list[Stratum] | None:
        """None if the terms do not separate: they are not balanced, or are nested three deep."""
        found = None if self.uneven else self.design.strata([*self.terms])
        return None if any(s.within[1:] for s in found or ()) else found

    @cached_property
    def uneven(self) -> Names | None:
        return self.design.uneven([*self.terms])

    @property
    def obstacle(self) -> str:
        """Why there are no `strata`."""
        return "The design is " + ("unbalanced" if self.uneven else "nested three deep")

    @cached_property
    def ordered(self) -> list[Names]:
        """The factor with the most levels, and then the other terms from the most cells down."""
        sized = sorted(self.terms, key=lambda term: -math.prod(self.design.levels(term)))
        first = next(term for term in sized if not term[1:])
        return [first, *(term for term in sized if term != first)]

    @cached_property
    def residual(self) -> tuple[int, fmpq]:
        """Its degrees of freedom, and its sum of squares."""
        design = self.design
        if self.strata is None:
            return design.residual(self.ordered)
        df = design.size - 1 - sum(s.df for s in self.strata)
        return df, design.total - sum(s.squares for s in self.strata)

    def prior(self, term: Names) -> Named:
        """Of its g."""
        return mixing(fmpq(1), self.scales[term])

    def inflation(self, terms: Sequence[Names]) -> Scalar:
        """1 + Σ cg: what the effects of these terms multiply the variance of a contrast by."""
        sizes = {s.term: s.size for s in self.strata or ()}
        return 1 + add(sizes[term] * variable(self.terms[term]) for term in terms)

    @cached_property
    def covariance(self) -> tuple[Kernel, Scalar]:
        """det V and yᵀV⁻¹y, where the centred y has the covariance σ²V given each g."""
        if self.strata is not None:
            return self.of_strata(self.strata)
        above, below, sums = self.pencil
        return sums * below, above / below

    @cached_property
    def pencil(self) -> tuple[Scalar, Scalar, Kernel]:
        """If unbalanced: the numerator and the denominator of yᵀV⁻¹y, and the rest of det V."""
        *sides, powers = self.design.pencil(self.ordered)
        gs = [variable(self.terms[term]) for term in self.ordered]
        above, below = (
            add(c * math.prod(map(pow, gs, degrees)) for degrees, c in side.items())
            for side in sides
        )
        return above, below, product(power(1 + n * gs[0], k) for n, k in powers.items())

    def of_strata(self, strata: Sequence[Stratum]) -> tuple[Kernel, Scalar]:
        pairs = [(s, self.inflation([s.term, *s.within])) for s in strata]
        determinant = product(power(inflation, s.df) for s, inflation in pairs)
        return determinant, self.residual[1] + add(s.squares / inflation for s, inflation in pairs)

    def likelihood(self, strata: Sequence[Stratum] | None = None) -> Kernel:
        """With the effects integrated out, and the grand mean under its flat prior.

        Other `strata` may leave some contrasts out.
        """
        determinant, squares = self.covariance if strata is None else self.of_strata(strata)
        n, v = self.design.size, variable(VARIANCE)
        df = n - 1 if strata is None else self.residual[0] + sum(s.df for s in strata)
        front = power(2 * PI, -HALF * df) * power(v, -HALF * df) * power(n, -HALF)
        return front * determinant**-HALF * exponential(-squares / (2 * v))

    def spread(self, term: Names) -> fmpq:
        """The variance of one effect, as a share of that of a contrast."""
        return math.prod((fmpq(n - 1, n) for n in self.design.levels(term)), start=fmpq(1))

    def with_effect(self, term: Names, cell: Cell) -> Kernel:
        """The likelihood times the prior of one effect, which is not integrated out."""
        g, v = variable(self.terms[term]), variable(VARIANCE)
        if self.strata is None:
            mean, variance = self.unbalanced_effect(term, cell)
            return self.likelihood() * _normal(mean, variance * v)
        estimate, spread = self.design.contrast(term, cell), self.spread(term)
        own = next(s for s in self.strata if s.term == term)
        rest = own._replace(df=own.df - 1, squares=own.squares - own.size * estimate**2 / spread)
        others = self.likelihood([rest if s is own else s for s in self.strata])
        error = _normal(estimate, spread * v * self.inflation(own.within) / own.size)
        return others * error * power(spread / own.size, HALF) * _normal(fmpq(), spread * g * v)

    def unbalanced_effect(self, term: Names, cell: Cell) -> tuple[Scalar, Scalar]:
        """Given each g, the mean of an effect, and its variance over σ².

        With z the column of the term's XXᵀ at that cell, its covariance with y is gσ²z.
        """
        design, g = self.design, variable(self.terms[term])
        z = design.pattern(term, cell)
        responses = z, [*map(operator.add, design.y, z)]
        others = (Design(Column.of(y), design.factors, design.random) for y in responses)
        own, both = (Layout(other, self.terms, self.scales).pencil[0] for other in others)
        above, below, _ = self.pencil
        mean = g * (both - own - above) / 2 / below
        return cancel(mean), cancel(g * (self.spread(term) * below - g * own) / below)


def _normal(mean: Scalar, variance: Scalar) -> Kernel:
    """The density of the effect."""
    constant, factors = factor(variance)
    scale = product(power(base, -HALF * k) for base, k in factors.items())
    gap = variable(EFFECT) - mean
    return power(2 * PI * constant, -HALF) * scale * exponential(-gap * gap / (2 * variance))
