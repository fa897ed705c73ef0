"""A distribution's terms as formulas in its one variable, with the other axes integrated out."""

from collections.abc import Iterable, Iterator

from flint import arb

from symbayes.algebra.cells import cells
from symbayes.algebra.cuts import slices
from symbayes.algebra.factors import Indicator
from symbayes.algebra.kernel import ZERO, Factor, Kernel, Total, Values, as_kernel
from symbayes.algebra.regions import Axis, Condition, Integers, Interval, Points, Region
from symbayes.algebra.signs import may_vanish, sign_on
from symbayes.algebra.sorting import outermost
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError, DivisionError, UnsolvedError
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.scalars import Symbol, symbols_of
from symbayes.integration.engine import integrate, marginalise
from symbayes.runtime.records import record


@record
class UnevaluatedMarginal(Factor):
    """A term's integral over its other axes, which can be found only at one x at a time.

    `tight` says whether it is known to be above zero near both ends of the axis it is put on.
    """

    term: Term
    x: Symbol
    tight: bool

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
        """The defining integral, for the floating-point check."""
        return (self.term,)

    def subs(self, values: Values) -> Kernel:
        if symbols_of(values.get(self.x)):
            raise UnsolvedError(
                f"The density of {self.x} is an integral with no formula, so its shape cannot be "
                "certified. Use the median or .interval, which need none."
            )
        term = self.term.subs(values)
        return ZERO if term is None else integrate([term]).kernel

    def ball(self, at: Point) -> Ball:
        where = at[self.x]
        if not isinstance(where, arb) or not where.is_exact():
            return where * arb("nan")
        try:
            return self.subs({self.x: balls.midpoint(where)}).ball()
        except (DivisionError, DivergenceError):  # a pole, at an end of the range
            return arb("nan")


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
    if not any(x in shares for shares in region.simplices):
        own = Region({x: region.axes[x]}, given=region.given)
        others = {y: axis for y, axis in region.axes.items() if y != x}
        rest = Region(others, region.conditions, region.simplices, own.facts())
        try:
            worked = integrate([Term(term.kernel, rest)])
        except (UnsolvedError, DivergenceError):
            pass
        else:
            if all(_is_implied(c, own) for c in worked.conditions):
                return list(_summands(Term(worked.kernel.flat, own)))
    projection = _projection(x, region)
    marginal = UnevaluatedMarginal(term, x, projection is not None)
    return [Term(as_kernel(marginal), Region({x: projection or region.axes[x]}))]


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


def _projection(x: Symbol, region: Region) -> Axis | None:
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
