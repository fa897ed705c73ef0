"""Reading a continuous integrand: from a new origin, as a kernel with a polynomial beside it, and
for what its convergence needs."""

from dataclasses import replace
from typing import TypeAlias

import sympy
from flint import fmpq, fmpq_poly

from symbayes.algebra.cells import factorised
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import ONE, Base, Kernel, as_kernel, exponential, power, product
from symbayes.algebra.regions import Condition, Interval
from symbayes.exact.factoring import cancel, factor
from symbayes.exact.polynomials import coefficients, linear
from symbayes.exact.scalars import (
    UNIT,
    Poly,
    Scalar,
    Symbol,
    add,
    as_integer,
    digits_of,
    from_sympy,
    raised,
    symbols_of,
    univariate,
    variable,
)
from symbayes.integration.rule import Integrand, Linear
from symbayes.runtime.records import compared

Powers: TypeAlias = dict[int, Scalar]
"""A polynomial, as the coefficient of each power."""

_0, _1 = fmpq(0), fmpq(1)
# A Taylor shift takes time quadratic in the degree, and symbols swell every coefficient.
MAX_SHIFTED_DEGREE, MAX_SYMBOLIC_SHIFTED_DEGREE = 600, 40
_DENSE_DIGITS = 10**4  # of a coefficient; FLINT cannot be stopped, so longer ones are estimated
_MAX_POWER_DIGITS = 200  # past this, the formula of a quantile says less than its digits
MAX_ELEMENTARY_POWER = 10
"""Up to this, a whole power multiplies out into a value that is quicker to find, and elementary,
where an incomplete beta or gamma function would do."""


@compared
class HalfLine:
    """The axis as seen from a point at or beyond one of its ends.

    The distance u = side · (x − root) runs from `start` to `stop`, where None is infinite.
    """

    integrand: Integrand
    root: Scalar
    side: int
    start: Scalar
    stop: Scalar | None

    @property
    def plain(self) -> bool:
        """Whether u is x itself."""
        return self.root == 0 and self.side == 1

    @property
    def distance(self) -> Scalar:
        return (variable(self.integrand.x) - self.root) * self.side

    @property
    def near(self) -> str | None:
        """The root in words, if the axis reaches it."""
        return f"at {self.root}" if self.start == 0 else None

    @property
    def far(self) -> str | None:
        """Infinity in words, if the axis reaches it."""
        if self.stop is not None:
            return None
        return "at infinity" if self.side == 1 else "at minus infinity"

    def scale(self, f: Linear) -> Kernel:
        """The constant k in f = k · (u + a constant)^exponent."""
        return power(f.slope * self.side, f.exponent)

    def slope_conditions(self, f: Linear) -> tuple[Condition, ...] | None:
        """What makes `scale` a real number; None if it is not one."""
        if as_integer(f.exponent) is not None:
            return ()
        return self.integrand.assume_positive(f.slope * self.side)


def ray(integrand: Integrand, root: Scalar) -> HalfLine | None:
    """The axis as seen from `root`; None unless it is known to lie on one side."""
    lower, upper = integrand.axis.lower, integrand.axis.upper
    for side, near, far in ((1, lower, upper), (-1, upper, lower)):
        if near is not None and integrand.sign(start := cancel((near - root) * side)) in (0, 1):
            stop = None if far is None else cancel((far - root) * side)
            return HalfLine(integrand, root, side, start, stop)
    return None


def bounded(integrand: Integrand) -> Integrand:
    """The integrand with constant ends for x in its region, so that signs in x can be tested."""
    ends = [
        (_0 if integrand.sign(end) == side else None)
        if end is not None and symbols_of(end)
        else end
        for end, side in ((integrand.axis.lower, 1), (integrand.axis.upper, -1))
    ]
    return replace(integrand, region=integrand.region.along(integrand.x, Interval(*ends)))


def linear_factors(integrand: Integrand, s: Scalar) -> tuple[Kernel, tuple[Linear, ...]] | None:
    """A scalar as a constant times powers of factors that are linear in x, if it is that."""
    region = bounded(integrand).region
    # The first pass finds a power of a sum, and the second factorises what stands under it.
    kernel = factorised(factorised(as_kernel(s), region), region)
    inner, outer = kernel.split(frozenset({integrand.x}))
    found = replace(integrand, kernel=inner).linears
    return (outer, found) if len(found) == len(inner.powers) and inner.exponent == 0 else None


def limits_about(integrand: Integrand, centre: Scalar) -> tuple[Scalar | None, Scalar | None]:
    """The range of x − centre."""
    lower, upper = integrand.axis.lower, integrand.axis.upper
    start, stop = (None if end is None else cancel(end - centre) for end in (lower, upper))
    return start, stop


def converging(
    integrand: Integrand, *needs: tuple[Scalar, str | None]
) -> tuple[Condition, ...] | None:
    """`assume_positive`, for scalars that each decide convergence at a place ("at 0"), or at None
    if the range stops short of it. The integral diverges if one with a place is not positive."""
    assumed = [
        integrand.assume_positive(s) if where is None else integrand.require_positive(s, where)
        for s, where in needs
    ]
    return None if None in assumed else tuple(c for some in assumed for c in some or ())


def nonzero(integrand: Integrand, s: Scalar) -> tuple[Condition, ...]:
    """What it assumes of symbols to divide by s."""
    return (Condition(s * (integrand.sign(s) or s), ">"),) if symbols_of(s) else ()


def is_polynomial(f: Linear) -> bool:
    return (as_integer(f.exponent) or 0) > 0


def strength(f: Linear) -> tuple[bool, int]:
    """A sort key: the greater it is, the less the factor is like a short polynomial."""
    return not is_polynomial(f), as_integer(f.exponent) or 0


def polynomial_about(
    integrand: Integrand, origin: Scalar, side: int, *taken: Base
) -> Powers | None:
    """The factors apart from some, in powers of side · (x − origin), if they are a polynomial of
    moderate degree."""
    polynomial = integrand.polynomial(*taken)
    if polynomial is None or polynomial == ONE:
        return None if polynomial is None else {0: _1}
    x = integrand.x
    rational = polynomial.symbols == {x} and isinstance(origin, fmpq)
    # A product of forms a·x + b·y, as of a signal and its background, has one term a power.
    forms = (isinstance(b, Poly) and b.slopes and UNIT not in b.terms for b in polynomial.powers)
    short = rational or (origin == 0 and len(polynomial.symbols) == 2 and all(forms))
    if integrand.degree(polynomial) > (
        MAX_SHIFTED_DEGREE if short else MAX_SYMBOLIC_SHIFTED_DEGREE
    ):
        return None
    image = origin + variable(x) * side
    if rational and (dense := _composed(polynomial, image, x)) is not None:
        return {j: c for j, c in enumerate(dense.coeffs()) if c}
    powers = coefficients(polynomial.subs({x: image}).exact, x)
    return powers and {j: c for j, old in sorted(powers.items()) if (c := cancel(old)) != 0}


def _composed(polynomial: Kernel, image: Scalar, x: Symbol) -> fmpq_poly | None:
    """A product of powers with the image in place of x, if it is short and rational."""
    found, inner, digits = fmpq_poly([polynomial.coefficient]), univariate(image, x), 0.0
    for base, e in polynomial.powers.items():
        n = as_integer(e)
        if not (isinstance(base, Poly) and n and inner and (p := univariate(base, x))):
            return None
        if (
            digits := digits + n * (digits_of(base) + p.degree() * digits_of(image))
        ) > _DENSE_DIGITS:
            return None
        found *= p(inner) ** n
    return found


def power_of(integrand: Integrand, s: Scalar, e: Scalar) -> Kernel:
    """s^e for a positive s, taken factor by factor where their signs are known."""
    scale, factors = factor(s) if symbols_of(s) else (_1, {})
    sides = [integrand.sign(f) or 0 for f in factors]
    if not sides or 0 in sides:
        return power(s, e)
    parts = (power(f * side, e * k) for (f, k), side in zip(factors.items(), sides, strict=True))
    return product((power(abs(scale), e), *parts))


def short_power(s: Scalar, e: Scalar) -> Scalar | None:
    """s^e, unless it is too long for a formula."""
    return _0 if s == 0 else short_value(power(s, e), _MAX_POWER_DIGITS)


def exp_of(s: Scalar) -> Kernel:
    """exp(s) in lowest terms, with exp(k log c) written as the power c^k."""
    s, parts = cancel(s), []
    for g in s.generators if isinstance(s, Poly) else ():
        if isinstance(g, sympy.log) and (line := linear(s, g)):
            s = line[0]
            parts.append(power(from_sympy(g.args[0]), line[1]))
    return product((exponential(s), *parts))


def short_exp(s: Scalar) -> Scalar | None:
    """exp(s), unless it hides a power c^k that is too long for a formula."""
    hidden = Kernel(_1, exp_of(s).powers)
    return None if hidden.digits > _MAX_POWER_DIGITS else exponential(s).exact


def at(powers: Powers, t: Scalar) -> Scalar:
    """The value of a polynomial."""
    return add(c * raised(t, j) for j, c in powers.items())
