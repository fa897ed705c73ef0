"""One variable's distribution, in the form that quantiles, modes, draws and plots work from."""

from collections.abc import Iterable, Iterator, Sequence, Set
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from flint import fmpq

from symbayes.algebra.cuts import fold
from symbayes.algebra.kernel import Kernel, as_kernel, power, total
from symbayes.algebra.regions import Axis, Condition, Integers, Interval, Points, Region
from symbayes.algebra.sorting import outermost, position, sorted_values
from symbayes.algebra.terms import Term, free_in
from symbayes.errors import InputTypeError, UnsolvedError
from symbayes.exact.scalars import Scalar, Symbol, as_integer, symbols_of, unused_symbols, variable
from symbayes.integration.convergence import expectation
from symbayes.integration.engine import Worked, integrate, listing
from symbayes.integration.marginals import marginal_cells, written_out
from symbayes.integration.mesh_areas import Intervals, LineCdf, MeshArea, MeshCdf
from symbayes.integration.pushforward import is_implicit, pushforward, sources
from symbayes.integration.rule import Named
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.numerics.marginals.marginal import marginal_in
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.records import record
from symbayes.special.parabolic_cylinder import ParabolicCylinder

if TYPE_CHECKING:
    from symbayes.integration import implicit
    from symbayes.numerics.floating.densities import FloatDensity
else:
    implicit = DeferredModule("symbayes.integration.implicit")


class Piece(NamedTuple):
    """A range on which the density is the sum of some kernels; None is an infinite end."""

    lower: Scalar | None
    upper: Scalar | None
    kernels: tuple[Kernel, ...]


@record
class Univariate:
    """The terms of a distribution of x. Other axes are parameters still to be integrated out.

    x may be continuous in some terms and discrete in others, as in a spike and slab.
    `named` is the family whose kernel this is, before any truncation.
    """

    x: Symbol
    posed: tuple[Term, ...]
    named: Named | None = None

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        """The posed terms, with a range of its own for an x that is a function of the others."""
        return tuple(new for term in self.posed for new in pushforward(self.x, term))

    def apart_from(self, value: Scalar) -> "Univariate":
        """A copy with other letters for those of its variables that a symbolic value uses."""
        held = symbols_of(value)
        shared = sorted({x for t in self.posed for x in held & t.region.variables}, key=str)
        if not shared:
            return self
        taken = {x.name for term in self.posed for x in term.symbols | held}
        names = ["u" if x == self.x else x.name for x in shared]
        new = dict(zip(shared, unused_symbols(names, taken), strict=True))
        terms = tuple(term.renamed(new) for term in self.posed)
        return Univariate(new.get(self.x, self.x), terms, self.named)

    def mass(self, conditions: Iterable[Condition]) -> Worked:
        """The probability that all the conditions hold."""
        case = tuple(conditions)
        return integrate(Term(term.kernel, term.region.where(case)) for term in self.posed)

    def below(self, value: Scalar) -> Worked:
        """P(x ≤ value)."""
        return self.mass([Condition(value - variable(self.x))])

    def between(self, lower: Scalar | None, upper: Scalar | None, *, short: bool = False) -> Kernel:
        """P(lower ≤ x ≤ upper) for numbers, or P(lower ≤ x < upper) if it stops `short`.

        A search asks this again and again, so the terms that it leaves whole are integrated once.
        """
        found = []
        for i, term in enumerate(self._to_cut):
            if is_implicit(self.x, term):
                found.append(implicit.area(self.x, term, lower, upper))
                continue
            part = _cut(term, self.x, lower, upper, short)
            if part is term:
                if i not in self._masses:
                    self._masses[i] = integrate([term]).kernel
                found.append(self._masses[i])
            elif part is not None:
                try:
                    found.append(integrate([part]).kernel)
                except UnsolvedError:
                    if (meshed := self.area([(lower, upper)])) is None:
                        raise
                    return meshed
        return total(found)

    @cached_property
    def _to_cut(self) -> tuple[Term, ...]:
        """An event about a function of several variables is simplest in those variables."""
        if not self._implicit:
            return self.terms
        own = ([t] if is_implicit(self.x, t) else pushforward(self.x, t) for t in self.posed)
        return tuple(term for some in own for term in some)

    def within(self, intervals: Intervals) -> Kernel:
        """The probability of intervals with numbers for ends, which do not overlap.

        Where that needs quadrature, it is of the density itself, if that has a formula or a mesh.
        """
        alone = all(len(term.region.axes) == 1 for term in self.terms)
        if not alone and (meshed := self.area(intervals)) is not None:
            return meshed
        kernel = total(self.between(*ends) for ends in intervals)
        if (
            alone
            or kernel.closed
            or self._implicit
            or any(part.kernel.costly for part in self.parts)
        ):
            return kernel
        with suppress(UnsolvedError):  # a difference of two tails may have no bound far out
            return Univariate(self.x, self.parts).within(intervals)
        return kernel

    def area(self, intervals: Intervals) -> Kernel | None:
        """The same, if the density has a mesh and the ends are numbers that cut it."""
        symbolic = any(symbols_of(end) for ends in intervals for end in ends)
        if symbolic or self.discrete or self._implicit or not self.mesh_cdf:
            return None
        cuts = (_cut(term, self.x, *ends, False) for ends in intervals for term in self.terms)
        if (inside := tuple(filter(None, cuts))) == self.terms:
            return None  # the whole may be exactly 1
        return as_kernel(MeshArea(inside, self.mesh_cdf, intervals))

    @cached_property
    def mesh_cdf(self) -> MeshCdf | None:
        """The areas under the density, if that is an integral with a mesh."""
        return None if self.symbols else MeshCdf.of(self.x, self.parts)

    @cached_property
    def line_cdf(self) -> LineCdf | None:
        """The same, if the density is one formula whose areas all need quadrature."""
        if self.symbols or self.discrete or any(len(t.region.axes) > 1 for t in self.terms):
            return None
        part, *others = self.parts
        # A parabolic cylinder function may have a closed total, but has no antiderivative.
        special = (b for b in part.kernel.powers if isinstance(b, ParabolicCylinder) and b.symbols)
        if others or part.kernel.costly or (part.kernel.closed and not any(special)):
            return None
        return LineCdf(self.x, self.parts)

    @cached_property
    def _masses(self) -> dict[int, Kernel]:
        return {}

    def moment(self, k: int) -> Worked:
        """E[x^k]. It is kept, as a summary needs the mean for the variance too."""
        if k not in self._moments:
            self._moments[k] = expectation([Term(power(variable(self.x), k))], self.posed)
        return self._moments[k]

    @cached_property
    def _moments(self) -> dict[int, Worked]:
        return {}

    def at(self, value: Scalar) -> Worked:
        """P(x = value)."""
        equal = Condition(variable(self.x) - value, "==")
        terms = []
        for term in self.posed:
            axis = term.region.axes[self.x]
            if symbols_of(value) and isinstance(axis, Integers):  # the formula itself, in its range
                inside = Region({self.x: axis}).facts()
                terms.append(Term(term.kernel, term.region.where(inside)).subs({self.x: value}))
            else:
                terms.append(Term(term.kernel, term.region.where([equal])))
        return integrate(term for term in terms if term is not None)

    def density(self, value: Scalar) -> Worked:
        """The density of the continuous part. Where two pieces meet, the right one gives it."""
        self._require_range("its density", self._continuous_sources)
        cells = [
            Term(term.kernel, cell)
            for term in self.terms
            for cell in fold(term.region)
            if isinstance(cell.axes[self.x], Interval)
        ]
        starts = {term.region.axes[self.x].lower for term in cells}
        terms = []
        for term in cells:
            axis = term.region.axes[self.x]
            inside = [] if axis.lower is None else [Condition(value - axis.lower)]
            if axis.upper is not None:
                inside.append(Condition(axis.upper - value, ">" if axis.upper in starts else ">="))
            terms.append(Term(term.kernel, term.region.where(inside)).subs({self.x: value}))
        heights = [term for term in terms if term is not None]
        try:
            return integrate(heights)
        except UnsolvedError:
            held = {u for term in self.posed for u in sources(self.x, term)}
            if symbols_of(value) or not held or all(len(t.region.axes) <= 2 for t in heights):
                raise
        raise UnsolvedError(
            f"The density of this function of {listing(held)} is an integral in too many "
            "dimensions to certify. Use .plot(), or estimate it from .sample()."
        )

    @property
    def continuous(self) -> bool:
        """Whether any part has a density, or may have."""
        plain = any(not term.region.axes[self.x].discrete for term in self.terms)
        return plain or bool(self._continuous_sources)

    @property
    def _continuous_sources(self) -> set[Symbol]:
        held = ((u, t.region.axes[u]) for t in self.terms for u in sources(self.x, t))
        return {u for u, axis in held if not axis.discrete}

    def _require_range(self, what: str, held: Set[Symbol]) -> None:
        if held:
            names = listing(held)
            raise UnsolvedError(
                f"{self.x.name} is a function of {names} that could not be inverted, and {what} "
                f"needs that. Ask the distribution of {names} itself."
            )

    @property
    def discrete(self) -> bool:
        """Whether any single value has probability, or may have."""
        listed = (term for term in self.terms if term.region.axes[self.x].discrete)
        return not all(is_implicit(self.x, term) for term in listed)

    def points(self) -> Points | None:
        """The values, if they are finitely many. `probability_of` says how probable each is."""
        return self._points

    @cached_property
    def _cells(self) -> list[Term]:
        return [Term(term.kernel, cell) for term in self.terms for cell in fold(term.region)]

    @property
    def is_one_kernel(self) -> bool:
        """Whether it is one formula on one axis."""
        regions = [cell.region for cell in self._cells]
        return len(regions) == 1 and len(regions[0].axes) == 1 and not regions[0].conditions

    @cached_property
    def _points(self) -> Points | None:
        if not all(term.region.axes[self.x].discrete for term in self.terms):
            return None
        axes = [cell.region.axes[self.x] for cell in self._cells]
        if self.is_one_kernel:
            return finite_points(axes[0])
        values: dict[Scalar, None] = {}
        for axis in dict.fromkeys(axes):
            points = finite_points(axis)
            if points is None or any(map(symbols_of, points.values)):
                return None
            values |= dict.fromkeys(points.values)
        if not values:
            return None
        found = Points.unweighted(values)
        return found if found.labelled else Points(tuple(sorted_values(values)), found.weights)

    def probabilities(self, points: Points) -> Iterator[Kernel]:
        """That of each of `points()`, in their order."""
        return (self.probability_of(points, i) for i in range(len(points.values)))

    def probability_of(self, points: Points, i: int) -> Kernel:
        """The probability of the i-th of `points()`."""
        value = points.values[i]
        if self.is_one_kernel:
            return self._cells[0].kernel.subs({self.x: value}) * points.weights[i]
        if value not in self._probabilities:
            weighed = ((c, _weight(c.region.axes[self.x], value)) for c in self._cells)
            there = ((cell * w).subs({self.x: value}) for cell, w in weighed if w != 0)
            self._probabilities[value] = integrate(filter(None, there)).kernel
        return self._probabilities[value]

    @cached_property
    def _probabilities(self) -> dict[Scalar, Kernel]:
        return {}

    @cached_property
    def parts(self) -> tuple[Term, ...]:
        """The terms as cells whose only axis is x."""
        if not self._implicit:
            return tuple(marginal_cells(self.x, self.terms))
        return tuple(part for term in self.posed for part in implicit.parts_of(self.x, term))

    @cached_property
    def _implicit(self) -> bool:
        return any(is_implicit(self.x, term) for term in self.posed)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """The symbols that have no value."""
        return free_in(self.terms)

    def require_numbers(self, what: str) -> None:
        """Refuse symbols, and ranges that no end could be found for."""
        if self.symbols:
            names = listing(self.symbols)
            raise InputTypeError(
                f"No formula in {names} is known for {what}. Put a number in place of {names}."
            )
        others = (term for term in self.terms if not is_implicit(self.x, term))
        self._require_range(what, {u for term in others for u in sources(self.x, term)})
        if any(part.region.conditions for part in self.parts):
            raise UnsolvedError(
                f"The ends of the range of {self.x} could not be found, and {what} needs them. "
                "Write its conditions as polynomial inequalities."
            )

    @cached_property
    def pieces(self) -> tuple[Piece, ...]:
        """The density, on ranges from left to right that do not overlap."""
        parts = [(p.region.axes[self.x], p.kernel) for p in self.parts]
        parts = [(axis, kernel) for axis, kernel in parts if not axis.discrete]
        ends = sorted_values(e for a, _ in parts for e in (a.lower, a.upper) if e is not None)
        held: list[list[Kernel]] = [[] for _ in range(len(ends) + 1)]
        for axis, kernel in parts:
            first, last = (
                default if e is None else 1 + position(ends, e)
                for e, default in ((axis.lower, 0), (axis.upper, len(held)))
            )
            for kernels in held[first:last]:
                kernels.append(kernel)
        ranges = zip(pairwise([None, *ends, None]), held, strict=True)
        return tuple(Piece(a, b, tuple(kernels)) for (a, b), kernels in ranges if kernels)

    @cached_property
    def shape_pieces(self) -> tuple[Piece, ...]:
        """The same, to find where it turns. A long mixture is written out, unless it stands alone
        and has bounds on its shape."""

        def is_settled(kernels: tuple[Kernel, ...]) -> bool:
            if kernels[1:]:
                return not any(kernel.costly for kernel in kernels)
            if not (found := marginal_in(kernels[0], self.x)) or not found.is_mixture:
                return True
            return bool(found.direction or found.log_concave or found.has_ceiling)

        if all(is_settled(piece.kernels) for piece in self.pieces):
            return self.pieces
        parts = tuple(written_out(self.parts, self.x, apart=True))
        return self.pieces if parts == self.parts else Univariate(self.x, parts).pieces

    def end(self, side: int) -> Scalar | None:
        """The least (−1) or the greatest (1) end of the axes; None if it is infinite."""
        axes = (part.region.axes[self.x] for part in self.parts)
        return outermost((axis.upper if side > 0 else axis.lower for axis in axes), side)

    def rough_quantiles(self, shares: Sequence[float]) -> list[float]:
        """In floating point, the values with about these shares of the mass at or below them."""
        return [self.floating.quantile(share) for share in shares]

    @cached_property
    def floating(self) -> "FloatDensity":
        """The distribution in floating point, for plots and first guesses. It imports NumPy."""
        from symbayes.numerics.floating.densities import FloatDensity

        self.require_numbers("the curve")
        return FloatDensity(self.x, self.parts)


def _weight(axis: Axis, value: Scalar) -> Scalar:
    """Of a constant on a finite axis; 0 if it is not there."""
    if isinstance(axis, Points):
        return axis.weights[axis.values.index(value)] if value in axis.values else fmpq()
    whole = as_integer(value)
    return fmpq(int(whole is not None and whole in (finite_range(axis) or ())))


def _cut(
    term: Term, x: Symbol, lower: Scalar | None, upper: Scalar | None, short: bool
) -> Term | None:
    """The part of a term between two numbers: the term itself if that is all, None if nothing."""
    axis = term.region.axes[x]
    if isinstance(axis, Points):
        start = 0 if lower is None else position(axis.values, lower)
        stop = len(axis.values) if upper is None else position(axis.values, upper)
        stop += not short and axis.values[stop : stop + 1] == (upper,)
        kept = Points(axis.values[start:stop], axis.weights[start:stop])
        return Term(term.kernel, term.region.along(x, kept)) if start < stop else None
    t = variable(x)
    cuts = [] if lower is None else [Condition(t - lower)]
    cuts += [] if upper is None else [Condition(upper - t, ">" if short else ">=")]
    own = Region({x: axis})
    left = fold(own.where(cuts))
    return term if left == [own] else Term(term.kernel, term.region.where(cuts)) if left else None
