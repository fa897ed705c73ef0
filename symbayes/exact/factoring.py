"""Scalars as products: common denominators, irreducible factors, radicals and real roots."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy
from flint import arb, fmpq, fmpq_mpoly, fmpq_poly, fmpz

from symbayes import limits
from symbayes.exact.polynomials import coefficients, collect_by
from symbayes.exact.scalars import (
    HALF,
    UNIT,
    Expr,
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    UnevaluatedExpr,
    add,
    apply,
    as_integer,
    content,
    digits_of,
    from_flint,
    from_sympy,
    from_terms,
    is_function,
    is_hard_root,
    is_radical,
    monomial_product,
    raised,
    raised_rational,
    symbols_of,
    terms_of,
    to_flint,
    to_sympy,
    univariate,
    variable,
    without_lowest_monomial,
    written,
)

_EXPONENTIALS = (sympy.exp, type(sympy.E))
_FACTORED_DIGITS = 200  # of the numbers under logarithms that are split into common factors
_LOWER_POWERS = "Use lower powers, or state any condition as bounds on the parameter itself."
_MOST_CLEARED = 50  # terms; over one denominator, more would be slow to find and no shorter
_MANY_FACTORS, _MOST_COMBINATIONS = 100, 256  # each combination is a term of the exact value
_LONG = 6  # terms, from which a factorisation costs far more than a look-up
_FEW_DENOMINATORS = 3  # up to so many do not repay the conversion to FLINT
_HIGHEST_CANCELLED = 6  # a higher power of a constant denominator is not worth multiplying out


def factor(s: Scalar) -> tuple[fmpq, Mapping[Poly, int]]:
    """A rational, and irreducible polynomials with their powers, whose product is the scalar."""
    if isinstance(s, fmpq):
        return s, {}
    if s.factors is None:
        s.factors = (_factor if len(s.terms) < _LONG else _factor_long)(s, irreducible=True)
    return s.factors


@lru_cache(maxsize=128)
def _factor_long(s: Poly, *, irreducible: bool) -> tuple[fmpq, dict[Poly, int]]:
    """Each marginal of a hierarchy builds the same long sums anew."""
    return _factor(s, irreducible=irreducible)


def as_fraction(s: Scalar) -> tuple[fmpq, Mapping[Poly, int]]:
    """`factor`, with no polynomial split any further.

    Kept, since a continued fraction would ask for each of its levels twice over.
    """
    if isinstance(s, fmpq):
        return s, {}
    if s.fraction is None:
        s.fraction = _factor(s, irreducible=False)
    return s.fraction


def _factor(s: Scalar, *, irreducible: bool) -> tuple[fmpq, dict[Poly, int]]:
    if isinstance(s, fmpq):
        return s, {}
    monomial, rest = without_lowest_monomial(s)
    parts: list[tuple[Scalar, int]] = [
        (g if isinstance(g, Poly) else variable(g), k) for g, k in monomial
    ]
    powers: dict[Poly, int]
    if isinstance(rest, Poly) and (cleared := _cleared(rest)) != rest:
        parts.append((cleared, 1))
        scale, powers = fmpq(1), {}
    else:
        scale, powers = _polynomial_factors(rest, irreducible=irreducible)
    for part, k in parts:
        if isinstance(part, Poly) and part.lone_generator is not None:
            powers[part] = powers.get(part, 0) + k
            continue
        c, factors = factor(part) if irreducible else as_fraction(part)
        scale *= raised_rational(c, k)
        for f, j in factors.items():
            powers[f] = powers.get(f, 0) + j * k
    return scale, {f: k for f, k in powers.items() if k}


def _cleared(p: Poly) -> Scalar:
    """Multiply out the polynomials that served as generators."""
    if Poly not in map(type, p.generators):
        return p
    groups = collect_by(p, lambda g: isinstance(g, Poly))
    if len(groups) > _FEW_DENOMINATORS and (quick := _cleared_in_flint(p, groups)) is not None:
        return quick
    cleared = add(
        math.prod((g**k for g, k in powers if isinstance(g, Poly)), start=coefficient)
        for powers, coefficient in groups.items()
    )
    return _with_one_exponential(cleared)


def _cleared_in_flint(p: Poly, groups: Mapping[Monomial, Scalar]) -> Scalar | None:
    """The same for polynomials in one symbol. Each group lacks few of them, so its product is
    found from that of all by a division."""
    inner = [g for g in p.generators if isinstance(g, Poly)]
    x, symbols = inner[0].generators[0], [g for g in p.generators if not isinstance(g, Poly)]
    if not all(g.is_Symbol for g in symbols) or not isinstance(x, sympy.Symbol):
        return None
    if any(univariate(g, x) is None for g in inner):
        return None
    symbols = [*dict.fromkeys([x, *symbols])]
    rows = [dict(powers) for powers in groups]
    highest = {g: max(row.get(g, 0) for row in rows) for g in inner}
    if sum(degree(g) * k for g, k in highest.items()) > limits.FACTORED_DEGREE:
        return None
    factors, one = {g: to_flint(g, symbols) for g in inner}, to_flint(fmpq(1), symbols)
    whole = math.prod((factors[g] ** k for g, k in highest.items()), start=one)
    total = 0 * one
    for row, coefficient in zip(rows, groups.values(), strict=True):
        lacks = (factors[g] ** j for g, k in highest.items() if (j := k - row.get(g, 0)))
        total += whole / math.prod(lacks, start=one) * to_flint(coefficient, symbols)
    return from_flint(total, symbols)


def _polynomial_factors(s: Scalar, *, irreducible: bool) -> tuple[fmpq, dict[Poly, int]]:
    if isinstance(s, fmpq):
        return s, {}
    scale = fmpq(1)
    found: list[tuple[Scalar, int]] = [(s, 1)]
    if irreducible and not _is_irreducible(s) and _is_quick_to_factor(s):
        scale, factors = _flint_factors(to_flint(s, s.generators))
        found = [(from_flint(f, s.generators), k) for f, k in factors]
    powers = {}
    for f, k in found:
        assert isinstance(f, Poly)
        c = content(f) * _orientation(f)
        scale *= c**k
        part = f if c == 1 else Poly({m: a / c for m, a in f.terms.items()})
        powers[part] = k
        if irreducible and Poly not in map(type, part.generators):
            part.factors = _itself(part)
    return scale, powers


def _itself(p: Poly) -> tuple[fmpq, Mapping[Poly, int]]:
    return fmpq(1), {p: 1}


def _is_quick_to_factor(p: Poly) -> bool:
    """FLINT cannot be interrupted, so its work is estimated first."""
    n = degree(p)
    return n <= limits.FACTORED_DEGREE and n * digits_of(p) <= limits.FACTORING_STEPS


def _flint_factors(p: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """In two variables FLINT starts from small whole values. A sum of rising factorials splits
    there into linear factors, whose subsets take minutes to try; so the origin is moved."""
    letters = p.context().gens()
    if len(letters) != 2 or len(p) < max(50, int(p.total_degree()) ** 2 // 8):
        return p.factor()
    x, y = letters
    scale, factors = p.compose(x + 1009, y + 10007).factor()
    return scale, [(f.compose(x - 1009, y - 10007), k) for f, k in factors]


def degree(p: Poly) -> int:
    """The highest power of any one generator."""
    return max(abs(k) for monomial in p.terms for _, k in monomial)


def _is_irreducible(p: Poly) -> bool:
    """A quick test, for a polynomial that no monomial divides: some generator stands in one term
    only, to the first power, so any factor free of it would divide that term; or it is a quadratic
    with no rational root."""
    if p.slopes is not None:
        return True
    if Poly in map(type, p.generators):
        return False
    if len(p.generators) == 1 and degree(p) == 2 and (q := univariate(p, p.generators[0])):
        gap = q[1] * q[1] - 4 * q[0] * q[2]
        return not (gap.p * gap.q).is_square()
    lone: dict[Generator, bool] = {}
    for monomial in p.terms:
        for g, k in monomial:
            lone[g] = k == 1 and g not in lone
    return any(lone.values())


def _orientation(p: Poly) -> int:
    """The sign that makes p and −p the same factor, written 1 − x rather than x − 1."""
    if UNIT in p.terms:
        return 1 if p.terms[UNIT] > 0 else -1
    # A constant is more likely to be positive if its greatest exponential is.
    order = _monomial_order if p.free_symbols else lambda m: (-_rate(m), _monomial_order(m))
    return 1 if p.terms[min(p.terms, key=order)] > 0 else -1


def _rate(monomial: Monomial) -> Expr:
    return sum(g.exp * k for g, k in monomial if isinstance(g, sympy.exp) and g.exp.is_Rational)


def _monomial_order(monomial: Monomial) -> list[tuple[str, int]]:
    return sorted((g.name if isinstance(g, sympy.Symbol) else written(g), k) for g, k in monomial)


def cancel(s: Scalar) -> Scalar:
    """The scalar in lowest terms: a rational function that is constant becomes an `fmpq`."""
    if isinstance(s, fmpq) or Poly not in map(type, s.generators):
        return s
    if not s.free_symbols and degree(s) > _HIGHEST_CANCELLED:
        return s
    if len(s.terms) == 1:  # over denominators that are irreducible, nothing can cancel
        (monomial,) = s.terms
        if all(k < 0 and factor(g) == _itself(g) for g, k in monomial if isinstance(g, Poly)):
            return s
    return _multiplied(*factor(s), s.generators)


def cancelled_product(*scalars: Scalar) -> Scalar:
    """`cancel` of a product, from the factors of its parts, so that nothing long is split again."""
    generators = [g for s in scalars if isinstance(s, Poly) for g in s.generators]
    rational = all(isinstance(g, Poly) or g.is_Symbol for g in generators)
    if sum(isinstance(g, Poly) for g in generators) <= _FEW_DENOMINATORS or not rational:
        return cancel(math.prod(scalars, start=fmpq(1)))
    scale, powers = fmpq(1), Counter[Poly]()
    for c, factors in map(factor, scalars):
        scale *= c
        powers.update(factors)
    return _multiplied(scale, {f: k for f, k in powers.items() if k}, generators)


def _multiplied(scale: fmpq, powers: Mapping[Poly, int], generators: Sequence[Generator]) -> Scalar:
    """The denominators are joined first, as each of them would rewrite every term."""
    above = math.prod([f**k for f, k in powers.items() if k > 0], start=scale)
    lowest = above * math.prod([f**k for f, k in powers.items() if k < 0], start=fmpq(1))
    if isinstance(lowest, Poly) and not any(map(is_radical, generators)):
        lowest.factors = scale, powers
    return lowest


def completed_square(s: Scalar, x: Symbol) -> tuple[Scalar, Scalar, Scalar] | None:
    """(a, m, c), if the scalar is a (x − m)² + c."""
    powers = coefficients(s, x)
    if powers is None or powers.keys() - {0, 1} != {2}:
        return None
    a, b = powers[2], powers.get(1, fmpq(0))
    m = cancel(b / a / -2)
    return a, m, cancel(powers.get(0, fmpq(0)) + b * m / 2)


def poles_apart(s: Scalar) -> Scalar:
    """The scalar with c/(x (c + xq)) as 1/x − q/(c + xq), so that poles at x = 0 may cancel."""
    while isinstance(s, Poly) and Poly in map(type, s.generators):
        parts = {m: part for m in s.terms if (part := _pole_apart(m)) is not None}
        if not parts:
            break
        s = add(c * parts.get(m, from_terms({m: fmpq(1)})) for m, c in s.terms.items())
    return s


def _pole_apart(monomial: Monomial) -> Scalar | None:
    below = [g for g, k in monomial if k < 0]
    symbols = [x for x in below if isinstance(x, sympy.Symbol)]
    for p, x in ((p, x) for p in below if isinstance(p, Poly) for x in symbols):
        powers = coefficients(p, x)
        if not powers or len(powers) < 2 or min(powers) or len(terms_of(c := powers[0])) > 1:
            continue
        (divisor,), held = terms_of(c), dict(monomial)
        if all(0 < k <= held.get(g, 0) for g, k in divisor):
            without_p = Poly({monomial_product(monomial, frozenset({(p, 1)})): fmpq(1)})
            return (without_p - Poly({monomial: fmpq(1)}) * (p - c)) / c
    return None


def tidy(s: Scalar) -> Expr:
    """The SymPy form that a person would write: factored if symbolic, else one plain fraction."""
    if isinstance(s, fmpq):
        return to_sympy(s)
    if not s.free_symbols and not any(isinstance(g, Poly) for g in s.generators):
        return to_sympy(s)
    hard = sum(isinstance(g, Poly) for g in s.generators) > 2 or degree(s) > _MOST_CLEARED
    if not s.free_symbols and hard and len(s.terms) > _MOST_CLEARED:
        return to_sympy(s)
    s = _with_one_exponential(s)
    scale, powers = _factor(s, irreducible=bool(symbols_of(s)))
    return sympy.Mul(to_sympy(scale), *(to_sympy(f) ** k for f, k in powers.items()))


def collected(s: Scalar) -> Scalar:
    """A constant whose like terms have met, as in e·exp(−1) + log 2 + log 4 = 1 + 3 log 2."""
    if isinstance(s := _with_one_exponential(s), fmpq):
        return s
    arguments = {g: g.args[0] for g in s.generators if isinstance(g, sympy.log)}
    logs = {g: x for g, x in arguments.items() if x.is_Rational}
    short = {g: x for g, x in logs.items() if len(logs) > 1 and x.p * x.q < 10**_FACTORED_DIGITS}
    roots = {g: sympy.perfect_power(x) or (x, 1) for g, x in short.items()}
    times = Counter(root for root, _ in roots.values())
    images = {g: from_sympy(sympy.log(r)) * int(k) for g, (r, k) in roots.items() if times[r] > 1}
    if not images:
        return s
    return add(
        math.prod((raised(images.get(g) or variable(g), k) for g, k in monomial), start=c)
        for monomial, c in s.terms.items()
    )


def _with_one_exponential(p: Scalar) -> Scalar:
    """A constant with exp(a) exp(b) as exp(a + b), so that like terms meet."""
    if isinstance(p, fmpq) or p.free_symbols:
        return p
    held = {g for g in p.generators if isinstance(g, _EXPONENTIALS)}
    if len(held) < 2 or all(sum(g in held for g, _ in monomial) < 2 for monomial in p.terms):
        return p
    rates = {g: from_sympy(g.as_base_exp()[1]) for g in held}
    groups: dict[Scalar, list[Scalar]] = {}
    for powers, coefficient in collect_by(p, rates.__contains__).items():
        groups.setdefault(add(rates[g] * k for g, k in powers), []).append(coefficient)
    return add(add(parts) * apply(sympy.exp, rate) for rate, parts in groups.items())


def real_power(base: Scalar, exponent: Scalar) -> Scalar:
    """base^exponent, where the base is not negative unless the exponent is whole."""
    if (n := as_integer(exponent)) is not None:
        return raised(base, n)
    if not isinstance(exponent, fmpq) or symbols_of(base):
        c, rest = (whole_base := tidy(base)).as_coeff_Mul(rational=True)
        scale = abs(fmpq(c.p, c.q))
        if isinstance(exponent, fmpq) and scale != 1 and is_hard_root(scale, exponent):
            signed = rest if c > 0 else -rest  # SymPy would try to factorise the coefficient
            return real_power(scale, exponent) * from_sympy(signed ** to_sympy(exponent))
        return from_sympy(whole_base ** to_sympy(exponent))
    if base in (0, 1):
        return base
    whole = int(exponent.floor())
    part = exponent - whole
    root: Scalar
    if is_hard_root(base, part):
        root = variable(sympy.Pow(UnevaluatedExpr(tidy(base)), to_sympy(part), evaluate=False))
    elif isinstance(base, fmpq) and base > 0 and part.q == 2:
        root = _square_root(base.p * base.q) / fmpq(base.q)
    else:
        root = from_sympy(tidy(base) ** to_sympy(part))
    return raised(base, whole) * root


def _square_root(n: fmpz) -> Scalar:
    """With the squares of small primes outside, as SymPy writes it in thirty times as long."""
    outside, inside = fmpz(1), fmpz(1)
    for p, k in n.factor_smooth(15):
        p, k = (p.isqrt(), 2 * k) if p.is_square() else (p, k)
        outside, inside = outside * p ** (k // 2), inside * p ** (k % 2)
    if inside == 1:
        return fmpq(outside)
    root = sympy.Pow(sympy.Integer(int(inside)), sympy.S.Half, evaluate=False)
    return variable(root) * fmpq(outside)


def too_long_to_expand(powers: Mapping[Poly, int]) -> set[Poly]:
    """The bases that hold constants or functions such as exp(−2), if the product of their powers
    has too many combinations of those, as a mixture's likelihood of nine observations may."""
    mixed = {base: n for base, n in powers.items() if any(map(is_function, base.generators))}
    most = _MOST_COMBINATIONS if sum(mixed.values()) < _MANY_FACTORS else _MANY_FACTORS
    seen = {UNIT}
    for base, n in mixed.items():
        own = {frozenset(item for item in m if is_function(item[0])) for m in base.terms}
        for _ in range(min(n, _MANY_FACTORS) if len(own) > 1 else 0):
            seen = {monomial_product(a, b) for a in seen for b in own}
            if len(seen) > most:
                return set(mixed)
    return set()


def real_root_balls(p: fmpq_poly) -> list[arb]:
    """Disjoint enclosures of the distinct real roots, in increasing order."""
    limits.require(p.degree(), limits.ROOT_DEGREE, "roots of one polynomial", _LOWER_POWERS)
    roots: Any = p.complex_roots()  # the type stubs leave out the multiplicities
    return sorted(z.real for z, _ in roots if z.imag == 0)


def real_roots(p: fmpq_poly) -> list[Scalar]:
    """The distinct real roots, in no order: rational, in square roots, or as SymPy's `CRootOf`."""
    limits.require(p.degree(), limits.FACTORED_DEGREE, "roots of one polynomial", _LOWER_POWERS)
    steps = p.degree() ** 2 * p.numer().height_bits() * math.log10(2)
    limits.require(steps, limits.FACTORING_STEPS, "steps to factorise", _LOWER_POWERS)
    roots: list[Scalar] = []
    for f, _ in p.factor()[1]:
        if f.degree() == 1:
            roots.append(-f[0] / f[1])
        elif f.degree() == 2:
            centre = -f[1] / (2 * f[2])
            if (gap := centre**2 - f[0] / f[2]) > 0:
                roots += (centre + side * real_power(gap, HALF) for side in (-1, 1))
        else:
            count = len(real_root_balls(f))
            poly = sympy.PurePoly([to_sympy(c) for c in reversed(f.coeffs())], sympy.Symbol("x"))
            roots += (from_sympy(sympy.CRootOf(poly, i)) for i in range(count))
    return roots
