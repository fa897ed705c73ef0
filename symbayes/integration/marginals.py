"""A distribution's terms as formulas in its one variable, with the other axes integrated out."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from flint import arb

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import slices
from symbayes.algebra.factors import Indicator
from symbayes.algebra.kernel import ZERO, Factor, Kernel, Total, Values, as_kernel
from symbayes.algebra.masses import has_masses
from symbayes.algebra.regions import (
    UNIT_INTERVAL,
    Axis,
    Condition,
    Integers,
    Interval,
    Points,
    Region,
)
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.sorting import outermost
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, LimitError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Symbol, symbols_of
from symbayes.integration.engine import ENGINE, integrate, marginalise
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.integration.rules.discrete.latent_counts import is_long_chain
from symbayes.integration.rules.multivariate.elimination import bernstein_form
from symbayes.integration.rules.multivariate.long_mixtures import is_long_mixture, long_mixture
from symbayes.integration.rules.multivariate.nested import lattice_marginal
from symbayes.integration.rules.multivariate.numerical_groups import groups_marginal
from symbayes.numerics.derivatives import log_slope
from symbayes.numerics.marginals.marginal import Marginal
from symbayes.numerics.series.columns import Column
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import progress
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

_COLUMN_BITS = 56  # enough to draw a distribution, and to rank all but its nearly equal values
_FORGONE_BITS = 16  # of the working precision, that a height need not have


@record
class UnevaluatedMarginal(Factor):
    """A term's integral over its other axes, which can be found only at one x at a time.

    `tight` says whether it is known to be above zero near both ends of the axis it is put on.
    """

    term: Term
    x: Symbol
    tight: bool
    order: int = 0
    """How many times it has been differentiated."""

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.term.symbols - self.term.region.variables | {self.x}

    @property
    def closed(self) -> bool:
        return False

    @property
    def costly(self) -> bool:
        return True

    @property
    def terms(self) -> tuple[Term, ...]:
        """The defining integral, in which x is free, for the floating-point check."""
        return (with_x_free(self.x, self.term),)

    def subs(self, values: Values) -> Kernel:
        if symbols_of(values.get(self.x)):
            raise UnsolvedError(
                f"The density of {self.x} is an integral with no formula, so its shape cannot be "
                "certified. Use the median or .interval, which need none."
            )
        term = self.term.subs(values)
        return ZERO if term is None else integrate([term]).kernel

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in super().__getstate__().items()
            if name not in ("marginal", "column")
        }

    @cached_property
    def column(self) -> Column | None:
        """Its values all at once, if it is a sum over latent counts."""
        axes = self.term.region.axes
        if not isinstance(axes[self.x], Integers) or not all(a.discrete for a in axes.values()):
            return None
        from symbayes.numerics.elimination.tails import cut_sum

        series = cut_sum(self.term, ENGINE.value)
        with balls.working(_COLUMN_BITS):
            return None if series is None else series.column((self.x,))

    @cached_property
    def marginal(self) -> Marginal | None:
        """Its mesh, if the region is a box of two dimensions, or of three with a conditional, or
        if the others are scales; or else its coefficients, if it is a polynomial."""
        region, x = self.term.region, self.x
        axes = {y: a for y, a in region.axes.items() if isinstance(a, Interval)}
        plain = self.tight and not (region.conditions or region.simplices or self.order)
        if plain and (counted := long_mixture(self.term, x, ENGINE)) and counted.is_within_reach:
            return counted
        if not plain or axes.keys() != self.term.symbols or len(region.axes) != len(axes):
            return None
        from symbayes.numerics.marginals.projection import Projection  # slow to import

        own = axes.pop(x)
        if len(axes) <= 2 and (mixture := _mixture(self.term, x, own, axes)) is not None:
            return mixture
        if len(axes) > 1 and (nested := lattice_marginal(self.term, x, ENGINE)):
            return nested
        if len(axes) == 1:
            return Projection(self.term.kernel, {x: own, **axes})
        polynomial = _polynomial(self.term, x) if own == UNIT_INTERVAL else None
        return polynomial or groups_marginal(self.term, x)

    def derivative(self, x: Symbol) -> Kernel | None:
        """Under the integral sign, which a mesh's bounds justify."""
        if self.marginal is None:
            return None
        term = Term(self.term.kernel * log_slope(self.term.kernel, x), self.term.region)
        return as_kernel(UnevaluatedMarginal(term, x, self.tight, self.order + 1))

    def ball(self, at: Point) -> Ball:
        where = at[self.x]
        if isinstance(where, arb) and self.marginal:
            return self.marginal.density(where, balls.precision() - _FORGONE_BITS)[0]
        if not isinstance(where, arb) or not where.is_exact():
            return where * arb("nan")
        try:
            return self.subs({self.x: balls.midpoint(where)}).ball()
        except (DivisionError, DivergenceError):  # a pole, at an end of the range
            return arb("nan")


def written_out(parts: Iterable[Term], x: Symbol, *, apart: bool = False) -> Iterator[Term]:
    """The cells, with each long mixture as one formula, or `apart` as a cell for each component."""
    for part in parts:
        varying, constant = part.kernel.split(frozenset({x}))
        base, found = next(iter(varying.powers), None), None
        alone = varying.powers == {base: 1} and not varying.exponent
        if alone and type(base) is UnevaluatedMarginal and is_long_mixture(base.term, x, ENGINE):
            found = (_by_component if apart else _by_formula)(x, base.term * constant)
        yield from [part] if found is None else found


def _by_component(x: Symbol, term: Term) -> list[Term] | None:
    mixture, own = long_mixture(term, x, ENGINE), Region({x: term.region.axes[x]})
    if not mixture or not (points := finite_points(mixture.axis)):
        return None
    pairs = progress([*zip(points.values, points.weights, strict=True)], "terms")
    kernels = (mixture.joint.subs({mixture.k: k}).flat * weight for k, weight in pairs)
    return [Term(kernel, own) for kernel in kernels if kernel.coefficient]


def with_x_free(x: Symbol, term: Term) -> Term:
    """The term with the range of x as conditions, in place of its axis."""
    region = term.region
    others = {y: axis for y, axis in region.axes.items() if y != x}
    inside = Region({x: region.axes[x]}).facts()
    return Term(term.kernel, replace(region, axes=others).where(inside))


def _mixture(
    term: Term, x: Symbol, axis: Interval, others: dict[Symbol, Interval]
) -> Marginal | None:
    from symbayes.integration.conditionals import conditional_of
    from symbayes.numerics.marginals.mixture import Mixture
    from symbayes.numerics.quadrature.atlas import Atlas

    with suppress(UnsolvedError, DivergenceError):
        move = ENGINE.line_move(term, x)
        if move and move.remainder and len(move.solutions) == 1 and move.solutions[0].named:
            weights = list(cells(move.remainder[0]))
            kind = conditional_of(move.solutions[0].named, axis)
            if kind and len(weights) == 1 and weights[0].region.axes == others:
                atlas, scale = Atlas.of(weights[0].kernel, others)
                return Mixture(x, atlas, scale, kind(atlas.images, Region(atlas.axes)))
    return None


def _polynomial(term: Term, x: Symbol) -> Marginal | None:
    from symbayes.numerics.marginals.bernstein import Bernstein

    found = bernstein_form(term, x)
    return found and Bernstein(*found)


def marginal_cells(x: Symbol, terms: Iterable[Term]) -> Iterator[Term]:
    """Terms whose only axis is x, and whose sum is the density or the probabilities of x."""
    for term in terms:
        for cell in cells(term):
            if len(cell.region.axes) == 1:
                yield from _summands(Term(cell.kernel.flat, cell.region))
                continue
            for left in marginalise([cell], frozenset({x}))[0]:
                yield from _in_one_variable(x, left)


def _in_one_variable(x: Symbol, term: Term) -> list[Term]:
    region = term.region
    if len(region.axes) == 1:
        return list(_summands(Term(term.kernel.flat, region)))
    latent = has_masses(term) or is_long_chain(term) or is_long_mixture(term, x, ENGINE)
    plain = not latent and not any(x in shares for shares in region.simplices)
    if plain and (found := _by_formula(x, term)) is not None:
        return found
    span = projection(x, region)
    varying, constant = term.kernel.split(region.variables)
    marginal = UnevaluatedMarginal(Term(varying, region), x, span is not None)
    return [Term(constant * marginal, Region({x: span or region.axes[x]}))]


def _by_formula(x: Symbol, term: Term) -> list[Term] | None:
    """Its cells in x, if the integral over the other axes can be taken with x as a letter."""
    region = term.region
    own = Region({x: region.axes[x]}, given=region.given)
    others = {y: axis for y, axis in region.axes.items() if y != x}
    rest = Region(others, region.conditions, region.simplices, own.facts())
    try:
        worked = integrate([Term(term.kernel, rest)])
    except (UnsolvedError, DivergenceError, LimitError):
        return None
    if not all(_is_implied(c, own) for c in worked.conditions):
        return None
    found = list(_summands(Term(worked.kernel.flat, own)))
    return found if len(others) > 1 or not any(map(_is_slower_than_mesh, found)) else None


def _is_slower_than_mesh(part: Term) -> bool:
    return any(
        isinstance(base, ParabolicCylinder) and not base.is_plain_in(part.region.variables)
        for base in part.kernel.powers
    )


def _is_implied(condition: Condition, region: Region) -> bool:
    s = condition.scalar
    fails = condition.relation == ">" and may_vanish(s, region)
    return condition in region.facts() or (sign_on(s, region) == 1 and not fails)


def _summands(term: Term) -> Iterator[Term]:
    """The term's cells, with every sum of kernels that varies with it taken apart."""
    kernel, variables = term.kernel, term.region.variables
    for base, e in kernel.powers.items():
        if isinstance(base, Total) and e == 1 and base.symbols & variables and _has_ranges(base):
            for part in base.parts:
                yield from _summands(Term((kernel / base * part).flat, term.region))
            return
    yield from cells(term)


def _has_ranges(factor: Total) -> bool:
    """Whether the parts have ranges of their own. A difference of two tails stays whole."""
    bases = (base for part in factor.parts for base in part.flat.powers)
    return any(isinstance(b, Indicator) or (isinstance(b, Total) and _has_ranges(b)) for b in bases)


def projection(x: Symbol, region: Region) -> Axis | None:
    """The least range that holds every x of the region, if the conditions can be solved."""
    if isinstance(region.axes[x], Points):
        return None if region.conditions else region.axes[x]
    regions = [region]
    for y in region.variables - {x}:
        found = [slices(r, y) for r in regions]
        if None in found:
            return None
        regions = [rest for ranges in found for _, rest in ranges or ()]
    if not regions or any(r.conditions for r in regions):
        return None
    axes = [r.axes[x] for r in regions]
    ends = outermost((a.lower for a in axes), -1), outermost((a.upper for a in axes), 1)
    return Integers(*ends) if region.axes[x].discrete else Interval(*ends)
