"""One variable's distribution, in the form that quantiles, modes, draws and plots work from."""

from collections.abc import Iterable
from dataclasses import dataclass

from symbayes.algebra.cuts import fold
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.regions import Condition, Interval, Points
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, Symbol, symbols_of, unused_symbols, variable
from symbayes.integration.engine import Worked, integrate
from symbayes.integration.finite import finite_points
from symbayes.integration.rule import Named


@dataclass(frozen=True)
class Line:
    """The terms of a distribution of x. Other axes are parameters still to be integrated out.

    x may be continuous in some terms and discrete in others, as in a spike and slab.
    `named` is the family whose kernel this is, before any truncation.
    """

    x: Symbol
    terms: tuple[Term, ...]
    named: Named | None = None

    def apart_from(self, value: Scalar) -> "Line":
        """The line in another letter, if a symbolic value uses its own."""
        if self.x not in symbols_of(value):
            return self
        taken = {x.name for term in self.terms for x in term.symbols | symbols_of(value)}
        (new,) = unused_symbols(["u"], taken)
        return Line(new, tuple(term.renamed({self.x: new}) for term in self.terms), self.named)

    def mass(self, conditions: Iterable[Condition]) -> Worked:
        """The probability that all the conditions hold."""
        case = tuple(conditions)
        return integrate(Term(term.kernel, term.region.where(case)) for term in self.terms)

    def below(self, value: Scalar) -> Worked:
        """P(x ≤ value)."""
        return self.mass([Condition(value - variable(self.x))])

    def at(self, value: Scalar) -> Worked:
        """P(x = value)."""
        return self.mass([Condition(variable(self.x) - value, "==")])

    def density(self, value: Scalar) -> Worked:
        """The density of the continuous part. Where two pieces meet, the right one gives it."""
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
        return integrate(term for term in terms if term is not None)

    @property
    def continuous(self) -> bool:
        """Whether any part has a density."""
        return any(not term.region.axes[self.x].discrete for term in self.terms)

    @property
    def discrete(self) -> bool:
        """Whether any single value has probability."""
        return any(term.region.axes[self.x].discrete for term in self.terms)

    def points(self) -> Points | None:
        """The values with their weights, if the distribution is one kernel on a finite set."""
        cells = [cell for term in self.terms for cell in fold(term.region)]
        if len(cells) != 1 or len(cells[0].axes) > 1 or cells[0].conditions:
            return None
        return finite_points(cells[0].axes[self.x])

    def probability_of(self, points: Points, i: int) -> Kernel:
        """The probability of the i-th of `points()`."""
        return self.terms[0].kernel.subs({self.x: points.values[i]}) * points.weights[i]
