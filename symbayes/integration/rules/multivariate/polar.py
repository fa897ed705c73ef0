"""Variables that enter only through one sum of squares."""

from collections.abc import Iterator
from typing import NamedTuple, Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, base_symbols, exponential, gamma, power, product
from symbayes.algebra.regions import HALF_LINE, Condition, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.tree import Prose
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.polynomials import coefficients, split, substitute
from symbayes.exact.scalars import HALF, PI, Poly, Scalar, Symbol, add, symbols_of, variable
from symbayes.integration.rule import fresh
from symbayes.integration.rules.multivariate.change_of_variables import JointChange
from symbayes.runtime.records import record


class _Squares(NamedTuple):
    """Σ wᵢ(xᵢ − mᵢ)², in which the first weight is 1."""

    weights: dict[Symbol, Scalar]
    centres: dict[Symbol, Scalar]

    @property
    def total(self) -> Scalar:
        return add(w * (variable(x) - self.centres[x]) ** 2 for x, w in self.weights.items())

    def rewritten(self, s: Scalar, q: Symbol) -> Scalar | None:
        """A polynomial in the sum, with q for it."""
        x = next(iter(self.weights))
        along = substitute(s, self.centres | {x: self.centres[x] + variable(x)})
        if (powers := coefficients(along, x)) is None or any(k % 2 or k < 0 for k in powers):
            return None
        found = add(c * variable(q) ** (k // 2) for k, c in powers.items())
        return None if cancel(substitute(found, {q: self.total}) - s) else found


@record
class Polar(JointChange):
    """∫ f(Σ wᵢ(xᵢ − mᵢ)²) dx = π^(k/2) / (Γ(k/2) √Πwᵢ) × ∫ q^(k/2 − 1) f(q) dq, in k variables."""

    only_for = "conditions"

    term: Term
    squares: _Squares
    q: Symbol
    radial: Term

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        region = term.region
        tied = keep.union(*region.simplices)
        loose = [x for x, a in region.axes.items() if isinstance(a, Interval) and x not in tied]
        for s in (c.scalar for c in region.conditions if c.relation != "=="):
            if not isinstance(s, Poly) or s.slopes or (squares := _squares(s, loose)) is None:
                continue
            # For one variable, limits with a square root serve unless they are singular points.
            if len(squares.weights) > 1 or s in term.kernel.powers:
                (q,) = fresh(term, "q")
                if radial := _radial(term, squares, q):
                    return cls(term, squares, q, radial)
        return None

    @property
    def before(self) -> Term:
        return self.term

    def changed(self) -> Iterator[Term]:
        yield self.radial

    @property
    def reason(self) -> Prose:
        q, k = show(variable(self.q)), len(self.squares.weights)
        put = q, " = ", quoted(self.squares.total)
        if k == 1:
            return ("Substitute ", *put, ", counting each side of the centre that is in range.")
        kind, angles = ("polar", "angle") if k == 2 else ("spherical", "angles")
        return (
            *(
                "These variables enter only through ",
                *put,
                f". Change to {kind} coordinates, with ",
            ),
            *(q, f" as the square of the radius, and integrate over the {angles}."),
        )


def _squares(s: Scalar, loose: list[Symbol]) -> _Squares | None:
    found = {x: completed_square(s, x) for x in loose if x in symbols_of(s)}
    plain = {x: f for x, f in found.items() if f and not symbols_of(f[0]) | symbols_of(f[1])}
    if not plain:
        return None
    first = next(iter(plain.values()))[0]
    weights = {x: cancel(f[0] / first) for x, f in plain.items() if balls.sign(f[0] * first) > 0}
    return _Squares(weights, {x: plain[x][1] for x in weights})


def _radial(term: Term, squares: _Squares, q: Symbol) -> Term | None:
    held, region = frozenset(squares.weights), term.region
    conditions = []
    for c in region.conditions:
        if c.symbols & held:
            if (s := squares.rewritten(c.scalar, q)) is None:
                return None
            conditions.append(Condition(s, c.relation))
    bounds = (c.bound for c in conditions if c.bound)
    reaches = [end for _, end, side in bounds if side < 0]
    share = fmpq(1)
    for x, w in squares.weights.items():
        axis = region.axes[x]
        for end, side in ((axis.lower, -1), (axis.upper, 1)):
            if end is None:
                continue
            if not (room := balls.sign(gap := (end - squares.centres[x]) * side)):
                share /= 2
            elif room < 0 or all(balls.sign(w * gap * gap - reach) < 0 for reach in reaches):
                return None  # the end cuts the sphere
    if (kernel := _in_radius(term.kernel, squares, q)) is None:
        return None
    half = len(held) * HALF
    scales = (power(w, -HALF) for w in squares.weights.values())
    shell = product((power(PI, half), gamma(half, -1), power(variable(q), half - 1), *scales))
    return Term(kernel * shell * share, region.without(held).along(q, HALF_LINE).where(conditions))


def _in_radius(kernel: Kernel, squares: _Squares, q: Symbol) -> Kernel | None:
    held = frozenset(squares.weights)
    inner, outer = kernel.split(held)
    if (exponent := squares.rewritten(split(inner.exponent, held)[0], q)) is None:
        return None
    parts = [outer, exponential(exponent + split(inner.exponent, held)[1])]
    for base, e in inner.powers.items():
        plain = isinstance(base, Poly) and base_symbols(base) & held and not symbols_of(e) & held
        if not plain or (s := squares.rewritten(base, q)) is None:  # type: ignore[arg-type]
            return None
        parts.append(power(s, e))
    return product(parts) * inner.coefficient
