"""A beta or gamma kernel times a hypergeometric function, integrated term by term.

The value is taken only where its digits come quickly. Elsewhere quadrature is the better way.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.hypergeometric import Hypergeometric, pfq
from symbayes.algebra.kernel import ONE, Base, Kernel, as_kernel, gamma, power, product, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import scaled, sum_of
from symbayes.derivation.tree import Call, Equation, Node, Prose, Step, step
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import HALF, Scalar, as_integer, symbols_of, variable
from symbayes.integration.rule import Integrand, UnivariateRule
from symbayes.integration.rules.continuous.matching import Powers
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)
_MOST_DEGREE = 2  # of the polynomial beside the kernel: enough for a variance
_MOST_CANCELLED_BITS = 12  # more would make a formula whose printed terms say nothing of its value


def _function(integrand: Integrand) -> tuple[Hypergeometric, Scalar, Scalar] | None:
    """The integrand's hypergeometric factor, with the intercept and slope of its argument."""
    for f, e in integrand.kernel.powers.items():
        if isinstance(f, Hypergeometric) and e == 1 and isinstance(integrand.axis, Interval):
            fixed = all(integrand.x not in symbols_of(a) for a in f.arguments[:-1])
            line = linear(f.z, integrand.x) if fixed else None
            return line and (f, *line)
    return None


def _are_quick(parts: Sequence[Kernel], cancelling: bool) -> bool:
    found = (f for part in parts for f in part.powers if isinstance(f, Hypergeometric))
    return all(f.is_quick(_MOST_CANCELLED_BITS if cancelling else None) for f in found)


@record
class _TermByTerm(UnivariateRule):
    integrand: Integrand
    parts: tuple[Kernel, ...]

    @property
    def value(self) -> Kernel:
        return total(self.parts)

    def _last_step(self, reason: str) -> Step:
        written = sum_of([*map(show, self.parts)])
        value = [] if self.value.symbols else [show_value(self.value)]
        return step(reason, self.integrand.posed(), written, *value)


@record
class HypergeometricKernel(_TermByTerm):
    """∫₀¹ t^(a−1) (1 − t)^(b−1) ₚF_q(…; …; wt) dt = B(a, b) ₚ₊₁F_q₊₁(…, a; …, a + b; w), and
    ∫₀^∞ t^(a−1) e^(−t) ₚF_q(…; …; wt) dt = Γ(a) ₚ₊₁F_q(…, a; …; w) (DLMF 16.5.2, 16.5.3)."""

    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        if (found := _function(integrand)) is None:
            return None
        (f, intercept, slope), axis = found, integrand.axis
        origin = cancel(-intercept / slope)
        if origin not in (axis.lower, axis.upper):
            return None
        side, end = (1, axis.upper) if origin == axis.lower else (-1, axis.lower)
        near, far = integrand.vanishing_at(origin), integrand.vanishing_at(end)
        if integrand.others(f, *(g.base for g in (near, far) if g)):
            return None
        a, b = (g.exponent + 1 if g else _1 for g in (near, far))
        decay = integrand.exponent
        if end is None and decay and decay.keys() == {1} and origin == 0:
            width, lower, whole = cancel(-side / decay[1]), f.lower, gamma(a)
        elif end is not None and integrand.kernel.exponent == 0:
            width, lower = (end - origin) * side, (*f.lower, a + b)
            whole = as_kernel(BetaFunction(a, b))
        else:
            return None
        w, excess = cancel(slope * width * side), len(f.upper) + 1 - len(lower)
        slopes = [
            (g.slope * width * way, g.exponent) for g, way in ((near, side), (far, -side)) if g
        ]
        needs = [a, b, width, *(s for s, _ in slopes), *[1 - w * w] * (excess == 1)]
        if excess > 1 or (assumed := integrand.assume_positive(*needs)) is None:
            return None
        scale = product((as_kernel(width), *(power(cancel(s), e) for s, e in slopes)))
        parts = (scale * whole * pfq((*f.upper, a), lower, w),)
        cancelling = integrand.sign(w) != 1
        return cls(integrand, parts, assumed) if _are_quick(parts, cancelling) else None

    def steps(self) -> Iterator[Step]:
        kind = "gamma" if self.integrand.kernel.exponent else "beta"
        yield self._last_step(
            "Integrate the series of the hypergeometric function term by term. Each term is a "
            f"{kind} integral, and together they make a hypergeometric series again."
        )


@record
class GegenbauerKernel(_TermByTerm):
    """∫ xʲ (1 − x²)^(s−1) ₂F₁(a, b; (a + b + 1)/2; (1 + rx)/2) dx, from −1 or 0 to 0 or 1.

    Gauss's quadratic transformation (DLMF 15.8.27, 15.8.28) splits the function into series in x²
    of even and of odd powers. The function may stand in the other form that Euler's transformation
    gives it, as it does in the density of a correlation coefficient.
    """

    function: Hypergeometric
    """The function in the form above."""
    euler: Kernel | None
    """The other form, if that is the integrand's."""
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        found, ends = _function(integrand), (integrand.axis.lower, integrand.axis.upper)
        if found is None or found[0].name != "hyp2f1" or found[1] != HALF:
            return None
        if ends not in ((-_1, _1), (_0, _1), (-_1, _0)) or integrand.kernel.exponent != 0:
            return None
        f, r, x = found[0], 2 * found[2], variable(integrand.x)
        (a, b, c, z), rest = f.arguments, integrand.others(f)
        scale, euler = ONE, None
        if 2 * c != a + b + 1:
            pole = next((g for g in integrand.linears if g.slope == -r * g.intercept), None)
            if a + b != 1 or pole is None or pole.exponent != 1 - c:
                return None
            del rest[pole.base]
            scale = power(2 * pole.intercept, 1 - c)
            euler = power(pole.base, 1 - c) * f / scale
            a, b = c - a, c - b
        if (beside := _beside(integrand, rest, 1 - x, 1 + x)) is None:
            return None
        s, powers = beside
        if (assumed := integrand.assume_positive(a, b, s, 1 - r * r)) is None:
            return None
        parts, signs = [], set()
        for j, coefficient in powers.items():
            for odd in (0, 1):
                if weight := (ends[1] == 1) + (ends[0] == -1) * (-1) ** (j + odd):
                    front, upper, lower = _half(a, b, odd)
                    k, size = fmpq(j + odd + 1, 2), coefficient * fmpq(weight, 2) * r**odd
                    series = pfq((*upper, k), (lower, k + s), r * r)
                    parts.append(
                        product((scale * size, front, power(BetaFunction(k, s), 1), series))
                    )
                    signs.add(integrand.sign(size))
        if not _are_quick(parts, len(signs) > 1):
            return None
        return cls(integrand, tuple(parts), Hypergeometric((a, b), (c,), z), euler, assumed)

    def steps(self) -> Iterator[Step]:
        (a, b, _, z), whole = self.function.arguments, as_kernel(self.function)
        inside = self.integrand.region.facts() + self.conditions
        if self.euler is not None:
            chain = Equation((show(self.euler), show(whole)), assuming=inside)
            yield Step(("Apply Euler's transformation.",), (chain,))
        halves: list[Node] = []
        for odd in (0, 1):
            front, upper, lower = _half(a, b, odd)
            square = Call("hyp2f1", (*map(show, (*upper, lower)), show((2 * z - 1) ** 2)))
            halves.append(scaled(_1, [show(front * power(2 * z - 1, odd)), square]))
        x = quoted(variable(self.integrand.x))
        words: Prose = (
            "Gauss's quadratic transformation splits the hypergeometric function into its even ",
            *("and its odd powers of ", x, "."),
        )
        yield Step(words, (Equation((show(whole), sum_of(halves)), assuming=inside),))
        both = self.integrand.axis.lower == -1 and self.integrand.axis.upper == 1
        yield self._last_step(
            "Integrate term by term. "
            + ("Each odd power gives zero, and each even one" if both else "Each power gives")
            + " a beta integral."
        )


def _half(a: Scalar, b: Scalar, odd: int) -> tuple[Kernel, tuple[Scalar, Scalar], Scalar]:
    """The even or odd part of ₂F₁(a, b; (a + b + 1)/2; (1 + u)/2) is a constant, times u if it is
    odd, times a ₂F₁ in u². These are the constant and the parameters."""
    below = (gamma((s + 1 - odd) / 2, -1) for s in (a, b))
    front = product((power(2, odd), gamma(HALF), gamma((a + b + 1) / 2), *below))
    return front, ((a + odd) / 2, (b + odd) / 2), HALF + odd


def _beside(
    integrand: Integrand, rest: dict[Base, Scalar], left: Scalar, right: Scalar
) -> tuple[Scalar, Powers] | None:
    """The s and the short polynomial for which some factors are that times (1 − x²)^(s−1)."""
    p, q = rest.pop(left, _0), rest.pop(right, _0)
    if (gap := as_integer(p - q)) is None:
        return None
    if not gap and not rest:
        return p + 1, {0: _1}
    kernel = Kernel(_1, rest) * power(left if gap > 0 else right, abs(gap))
    own = replace(integrand, kernel=kernel)
    if own.polynomial() is None or own.degree(kernel) > _MOST_DEGREE:
        return None
    return (q if gap > 0 else p) + 1, own.expanded(kernel)
