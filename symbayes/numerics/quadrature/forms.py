"""Exact rewriting into forms that ball arithmetic can bound closely."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import sympy
from flint import fmpq, fmpq_poly

from symbayes.algebra.cells import as_product, factorised
from symbayes.algebra.kernel import (
    Base,
    GammaFunction,
    Kernel,
    as_kernel,
    base_symbols,
    gamma,
    power,
    product,
)
from symbayes.algebra.regions import HALF_LINE, UNIT_INTERVAL, Interval, Region
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.functions import record_of, sympy_name
from symbayes.exact.polynomials import coefficients, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    content,
    from_sympy,
    symbols_of,
    terms_of,
    univariate,
    variable,
)

_EXTREME = 10**9  # a curvature or a height of the exponent that bisection is slow to resolve
_NEAR_BITS = 6  # a peak within so many doublings of 1 is found as quickly from there
_FEW_BASES = 3  # a prior's power, and a likelihood in sufficient statistics
_LONGEST_RISING = 2000  # factors that a ratio of Γ may become
_SHARE, _WHOLE = sympy.Dummy("m"), sympy.Dummy("s")

Squares = list[tuple[Scalar, Scalar]]


def completed_squares(s: Scalar, variables: Sequence[Symbol]) -> tuple[Squares, Scalar]:
    """Pairs (w, r) and a rest, with s = Σ w·r² + rest: 1 + (x − 1000)² is then plainly positive."""
    for x in variables:
        powers = coefficients(s, x)
        if powers is None or not {2} <= powers.keys() <= {0, 1, 2}:
            continue
        a, b, c = powers[2], powers.get(1, fmpq()), powers.get(0, fmpq())
        if symbols_of(a) and len(terms_of(a)) > 1:
            return _by_powers(s, x, min(symbols_of(a)))
        rest = c - b * b / (4 * a)
        if isinstance(rest, fmpq) and isinstance(a, fmpq) and rest * a < 0:
            continue  # it has real roots, so the square would cancel against the rest
        squares, rest = completed_squares(rest, [y for y in variables if y != x])
        return [(a, variable(x) + b / (2 * a)), *squares], rest
    return [], s


def _by_powers(s: Scalar, x: Symbol, y: Symbol) -> tuple[Squares, Scalar]:
    """The squares in x, completed apart for each power of y."""
    squares: Squares = []
    rest: Scalar = fmpq()
    for k, c in (coefficients(s, y) or {}).items():
        found, left = completed_squares(c, [x])
        squares += ((w * variable(y) ** k, root) for w, root in found)
        rest += left * variable(y) ** k
    return (squares, rest) if squares else ([], s)


def _about_mean(p: fmpq_poly) -> tuple[fmpq, fmpq_poly]:
    n = p.degree()
    c = -p[n - 1] / (n * p[n])
    return c, p(fmpq_poly([c, 1]))


def centred(p: fmpq_poly) -> tuple[fmpq, fmpq_poly]:
    """c and q with p(x) = q(x − c): c is the mean of the roots if that makes q smaller, else 0."""
    c, q = _about_mean(p)
    return (c, q) if 2 * sum(map(abs, q.coeffs())) < sum(map(abs, p.coeffs())) else (fmpq(), p)


def positive_quadratics(
    powers: Mapping[Base, Scalar],
) -> dict[tuple[Symbol, fmpq], dict[Base, fmpq_poly]]:
    """The bases that are quadratics with no real root, by their variable and rational exponent."""
    groups: dict[tuple[Symbol, fmpq], dict[Base, fmpq_poly]] = {}
    for base, e in powers.items():
        if isinstance(base, Poly) and base.slopes is None and isinstance(e, fmpq):
            x = base.generators[0]
            p = univariate(base, x) if isinstance(x, sympy.Symbol) else None
            if p is not None and p.degree() == 2 and p[2] > 0 and p[1] ** 2 < 4 * p[0] * p[2]:
                groups.setdefault((x, e), {})[base] = p
    return groups


def location_families(
    powers: Mapping[Base, Scalar],
) -> dict[tuple[Symbol, Scalar, fmpq], dict[Base, tuple[fmpq, fmpq]]]:
    """The a and m of bases a ((x − m)² + v), by their x, their varying v and their exponent."""
    families: dict[tuple[Symbol, Scalar, fmpq], dict[Base, tuple[fmpq, fmpq]]] = {}
    for base, e in powers.items():
        if isinstance(base, Poly) and base.slopes is None and isinstance(e, fmpq):
            for x in base.free_symbols:
                match completed_square(base, x):
                    case fmpq() as a, fmpq() as m, Poly() as c if a > 0 and c.free_symbols:
                        families.setdefault((x, c / a, e), {})[base] = a, m
    return families


def linear_families(powers: Mapping[Base, Scalar]) -> dict[tuple[Scalar, int], dict[Poly, int]]:
    """The bases a + bz with a, b > 0 and a whole exponent, by their z and that exponent's sign."""
    families: dict[tuple[Scalar, int], dict[Poly, int]] = {}
    for base, e in powers.items():
        if isinstance(base, Poly) and (a := constant_term(base)) > 0 and (n := as_integer(e)):
            z = base - a
            assert isinstance(z, Poly)
            families.setdefault((z / content(z), 1 if n > 0 else -1), {})[base] = abs(n)
    return families


@lru_cache(maxsize=4)
def over_one_denominator(s: Scalar) -> tuple[Kernel, Scalar] | None:
    """An exponent as a fraction with negative coefficients over positive ones, and a rest; if its
    terms that are divided by a sum cancel as they stand, and are such a fraction plus a constant.

    Integrating normal means out leaves −yᵀΣ⁻¹y/2 as a difference of large terms. Where Σ is linear
    in the variances, its adjugate has positive semidefinite coefficients.
    """
    divided = {m: c for m, c in terms_of(s).items() if any(isinstance(g, Poly) for g, _ in m)}
    if not any(c > 0 for c in divided.values()):
        return None
    fraction = as_product(Poly(divided))
    rest = s - Poly(divided)
    for x in sorted(fraction.symbols, key=str):
        if (k := as_integer(fraction.powers.get(variable(x))) or 0) < 0:
            lead = cancel((fraction / power(variable(x), k)).subs({x: fmpq()}).exact)
            if isinstance(lead, fmpq):  # a pole that an order of integration has mixed in
                rest += lead * variable(x) ** k
                fraction = as_product(s - rest)
    below = Kernel(fmpq(1), {b: -e for b, e in fraction.powers.items() if (as_integer(e) or 0) < 0})
    top, bottom = terms_of((fraction * below).exact), terms_of(below.exact)
    if min(bottom.values()) < 0 or any(c > 0 for m, c in top.items() if m not in bottom):
        return None
    ceiling = max(fmpq(), *(top.get(m, fmpq()) / c for m, c in bottom.items()))
    return as_product(s - rest - ceiling), rest + ceiling


def ridge(
    kernel: Kernel, axes: Mapping[Symbol, Interval]
) -> tuple[dict[Symbol, Scalar], dict[Symbol, Interval], Scalar] | None:
    """Two positive variables as a share and their total, if Γ holds that total: their images, the
    new axes and the Jacobian.

    Such data fix the ratio far better than the size, and that ridge should lie along an axis.
    With x = ms and y = (1 − m)s the Jacobian is s.
    """
    if len(axes) != 2:
        return None
    (x, first), (y, second) = axes.items()
    both = variable(x) + variable(y)
    arguments = (b.argument for b in kernel.powers if isinstance(b, GammaFunction))
    if not (first == second == HALF_LINE and any(z - constant_term(z) == both for z in arguments)):
        return None
    share, whole = variable(_SHARE), variable(_WHOLE)
    images = {x: share * whole, y: (1 - share) * whole}
    return images, {_SHARE: UNIT_INTERVAL, _WHOLE: HALF_LINE}, whole


def in_simpler_functions(g: Expr) -> Kernel | None:
    """A SymPy function in terms of exp, sin, cos and Γ, if it is made of them."""
    if (ratio := record_of(g).ratio) is not None:
        above, below = map(from_sympy, ratio(*g.args))
        return as_kernel(above) / below
    if (name := sympy_name(g)) in ("gamma", "factorial"):
        return gamma(from_sympy(g.args[0]) + (name == "factorial"))
    return None


def in_factors(region: Region, s: Scalar) -> Kernel:
    """A scalar in factors that are each positive on the region, where their signs are known."""
    return factorised(as_kernel(cancel(s)), region)


def exponent_peak(
    exponent: Scalar, axes: Mapping[Symbol, Interval]
) -> tuple[Scalar | None, Scalar]:
    """Laplace's scaling, for an exponent h − Σ cₖ(x − m)^(2k) with cₖ ≥ 0 that is very steep or
    very high: its mode m, if that is inside the range, and its greatest value on the range.

    The integral is cut at the one and divided by exp of the other, which is exact for any two.
    """
    (x, axis), *others = axes.items()
    p = None if others else univariate(exponent, x)
    if p is None or p.degree() < 2:
        return None, fmpq()
    mode, about = _about_mean(p)
    single = all(c <= 0 and (c == 0 or k % 2 == 0) for k, c in enumerate(about.coeffs()) if k)
    if not single or max(-min(about.coeffs()[1:]), about[0] - p[0]) < _EXTREME:
        return None, fmpq()
    for end, side in ((axis.lower, 1), (axis.upper, -1)):
        if end is not None and balls.sign(end - mode) * side >= 0:
            return None, substitute(exponent, {x: end})
    return mode, about[0]


def peak_scale(kernel: Kernel, x: Symbol, axis: Interval) -> fmpq:
    """Where to cut (0, ∞): at 1, unless a power xᵃ peaks far from there against a term −b·xᵏ of the
    exponent, at xᵏ = a/(bk). Any cut is right, and this one is quick in any units."""
    if axis != HALF_LINE:
        return fmpq(1)
    a = kernel.powers.get(variable(x))
    alone = sum(x in base_symbols(base) for base in kernel.powers) == 1
    if not alone or not isinstance(a, fmpq):
        return _fall_scale(kernel, x)
    terms = {m: c for m, c in terms_of(kernel.exponent).items() if x in Poly({m: c}).free_symbols}
    own = [(k, c) for m, c in terms.items() if len(m) == 1 for g, k in m if g == x]
    peaks = [(a / (-c * k), k) for k, c in own if k * a > 0]
    if not peaks or any(r < 0 for r, _ in peaks):
        return fmpq(1)
    first = min if a > 0 else max  # the first term to outweigh the power
    bits = first(int(r.p.bit_length() - r.q.bit_length()) // k for r, k in peaks)
    if abs(bits) <= _NEAR_BITS or (a > 0 and bits > 0 and len(own) < len(terms)):
        return fmpq(1)  # beside a vague prior's small rate, it is another term that sets the peak
    return fmpq(4) ** (bits // 2)


def _fall_scale(kernel: Kernel, x: Symbol) -> fmpq:
    """The power of 2 at which exp(−b/x) or exp(−bx) begins to fall, so that its tail is short.
    It is 1 where the other factors are more likely to set the peak: they are many or are no plain
    powers, or b is tiny."""
    terms = terms_of(kernel.exponent)
    mild = all(isinstance(b, Poly) and isinstance(e, fmpq) for b, e in kernel.powers.items())
    if mild and len(terms) == len(kernel.symbols) == 1 and len(kernel.powers) <= _FEW_BASES:
        for k in (-1, 1):
            if (b := -terms.get(frozenset({(x, k)}), fmpq()) * 2**_NEAR_BITS) >= 1:
                return fmpq(2) ** (k * (_NEAR_BITS + 1 - int(b.floor().bit_length())))
    return fmpq(1)


def with_rising_factorials(kernel: Kernel) -> Kernel:
    """Γ(z + k) / Γ(z) as z (z + 1) ⋯ (z + k − 1), which has no cancellation at large z."""
    families: dict[Scalar, dict[int, Scalar]] = {}
    for base, e in kernel.powers.items():
        if isinstance(base, GammaFunction) and isinstance(base.argument, Poly):
            shift = int(constant_term(base.argument).floor())
            families.setdefault(base.argument - shift, {})[shift] = e
    kept: dict[Base, Scalar] = dict(kernel.powers)
    linears = []
    for z, family in families.items():
        if sum(family.values()) == 0 and max(family) - min(family) <= _LONGEST_RISING:
            e = fmpq()
            for shift in range(max(family), min(family), -1):
                e += kept.pop(GammaFunction(z + shift), 0)
                linears.append(power(z + (shift - 1), e))
            del kept[GammaFunction(z + min(family))]
    return product((Kernel(kernel.coefficient, kept, kernel.exponent), *linears))
