"""The weak sign of a scalar over a region, where it can be proved cheaply.

A linear form is tested at the corners of the region's box. A polynomial is tested one generator at
a time, by the signs of its coefficients once a Möbius map has taken that generator's range to
t ≥ 0; failing that, by its real roots or its discriminant. Other functions of one symbol are tested
by interval arithmetic. `inequalities.Facts` builds strict signs on this.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import pairwise

import sympy
from flint import arb, fmpq, fmpq_poly

from symbayes import limits
from symbayes.algebra.quadratics import semidefinite
from symbayes.algebra.regions import Condition, Range, Region, assumed_range
from symbayes.errors import SymbayesError
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, degree, factor, real_root_balls
from symbayes.exact.functions import record_of
from symbayes.exact.polynomials import collect, collect_by, has_denominator, substitute
from symbayes.exact.scalars import (
    Generator,
    Poly,
    Scalar,
    Symbol,
    add,
    constant_term,
    from_sympy,
    is_radical,
    symbols_of,
    to_sympy,
    univariate,
    variable,
)

_0, _1 = fmpq(0), fmpq(1)
CLEARANCE = fmpq(1, 2**64)  # f ≥ this proves f ≠ 0, which a weak sign of f itself cannot
_MOST_COMPARED = 20  # conditions, as each is tested against all the others
_MOST_MAPPED_DEGREE = 60  # as the Möbius map takes time quadratic in it
_MOST_SUBPROOFS = 300  # whose number may double with each generator
_SLICES = 64  # of a range, for interval arithmetic; each costs one evaluation


class _Ranges:
    """The range of each symbol, and the effort that is left for one proof."""

    def __init__(self, region: Region) -> None:
        self.ranges, self.splits = region.box, _MOST_SUBPROOFS

    def __getitem__(self, x: Symbol) -> Range:
        return self.ranges.get(x) or assumed_range(x)


def sign_on(s: Scalar, region: Region) -> int | None:
    """1 if s ≥ 0 throughout the region, −1 if s ≤ 0, 0 if it is zero; None if none is proved."""
    if isinstance(s, fmpq) or not s.free_symbols:
        return balls.sign(s)
    box = _Ranges(region)
    if (found := _sign(s, box)) is not None:
        return found
    facts = [*region.conditions, *region.given]
    facts += (Condition(1 - add(map(variable, shares)), "==") for shares in region.simplices)
    # s ≥ 0 also follows from a known f ≥ 0, where s exceeds a positive multiple of f.
    for fact in facts:
        if not isinstance(fact.scalar, Poly):
            continue
        shared = (m for m in fact.scalar.terms if m and m in s.terms)
        for multiple in {s.terms[m] / fact.scalar.terms[m] for m in shared}:
            rest, side = _sign(s - multiple * fact.scalar, box), balls.sign(multiple)
            if rest is not None and fact.relation == "==":
                return rest
            if rest in (0, side):
                return side
    if s.slopes:
        return None
    scale, powers = factor(s)
    if list(powers.values()) == [1]:
        return None
    return _product_sign(scale, [sign_on(f, region) for f, k in powers.items() if k % 2])


def may_vanish(s: Scalar, region: Region, *, free: bool = False) -> bool:
    """Whether s may be 0 on a set with weight: at values of discrete variables, not on a boundary.

    With `free`, the values of symbols that have no axis count as well.
    """
    axes, s = region.axes, without_last_shares(s, region)
    fixed = frozenset(x for x in symbols_of(s) if (axes[x].discrete if x in axes else free))
    return any(_may_vanish(f, fixed, region) for f in factor(s)[1]) if fixed else not s


def without_last_shares(s: Scalar, region: Region) -> Scalar:
    """s in independent variables: the last share of each simplex is 1 less the others."""
    for *others, last in region.simplices:
        if symbols_of(s) >= {*others, last}:
            s = substitute(s, {last: 1 - add(map(variable, others))})
    return cancel(s) if region.simplices else s


def _may_vanish(f: Poly, fixed: frozenset[Symbol], region: Region) -> bool:
    if fixed.isdisjoint(f.free_symbols) or isinstance(f.lone_generator, sympy.exp):
        return False
    if smooth := f.free_symbols - fixed:
        plain = (c for c in coefficients_in(f, smooth) if symbols_of(c) <= fixed)
        if any(not any(_may_vanish(g, fixed, region) for g in factor(c)[1]) for c in plain):
            return False
    facts = (*region.conditions, *region.given)
    strict = [c.scalar for c in facts if c.relation == ">" and c.symbols & f.free_symbols]
    if any(f in factor(s)[1] for s in strict):
        return False
    gaps = (f * side - CLEARANCE * s for s in (_1, *strict) for side in (1, -1))
    if any(sign_on(gap, region) == 1 for gap in gaps):
        return False
    return bool(f.free_symbols & region.variables) or to_sympy(f).is_zero is not False


def coefficients_in(s: Scalar, symbols: frozenset[Symbol]) -> list[Scalar]:
    """The coefficient of each product of the generators that hold any of some symbols.

    If one of those holds another symbol too, as exp(kx) does, there is only s itself.
    """
    held = [g for g in s.generators if g.free_symbols & symbols] if isinstance(s, Poly) else []
    if not held or any(g.free_symbols - symbols for g in held):
        return [s]
    return list(collect_by(s, held.__contains__).values())


def essential(conditions: Iterable[Condition]) -> list[Condition]:
    """The conditions, without those that plainly follow from the others."""
    kept = list(dict.fromkeys(conditions))
    for c in kept[::-1] if len(kept) <= _MOST_COMPARED else ():
        known = Region(given=tuple(other for other in kept if other != c))
        if c.relation == "==" or sign_on(c.scalar, known) != 1:
            continue
        if c.relation == ">=" or not may_vanish(c.scalar, known, free=True):
            kept.remove(c)
    return kept


def _product_sign(scale: fmpq, signs: list[int | None]) -> int | None:
    return None if None in signs else math.prod(filter(None, signs), start=balls.sign(scale))


def _sign(s: Scalar, box: _Ranges) -> int | None:
    if isinstance(s, fmpq) or not s.free_symbols:
        return balls.sign(s)
    if s.slopes is not None:
        return _linear_sign(constant_term(s), s.slopes, box)
    if (found := _sign_of_terms(s, box)) is not None:
        return found
    if squares := semidefinite(s):
        return squares[0]
    if degree(s) > _MOST_MAPPED_DEGREE and (found := _sign_by_dominance(s, box)) is not None:
        return found
    if any(k < 0 or isinstance(g, Poly) for monomial in s.terms for g, k in monomial):
        scale, powers = factor(s)
        odd = [f for f, k in powers.items() if k % 2]
        return None if s in odd or -s in odd else _product_sign(scale, [_sign(f, box) for f in odd])
    varying = [g for g in s.generators if g.free_symbols]
    box.splits -= 1
    for g in varying[:2] if box.splits > 0 else ():
        if (found := _sign_along(s, g, box)) is not None:
            return found
        if max(collect(s, g)) == 1:  # for a linear variable the test loses nothing
            break
    polynomial = all(isinstance(g, sympy.Symbol) for g in varying)
    return None if box.splits < 0 or polynomial else _sign_by_balls(s, box)


def _linear_sign(intercept: fmpq, slopes: Mapping[Symbol, fmpq], box: _Ranges) -> int | None:
    """A linear form is least, and greatest, at corners of the box."""
    for side in (1, -1):
        extreme: Scalar = intercept
        for x, slope in slopes.items():
            if (end := box[x][side * slope.p < 0]) is None:
                break
            if end:
                extreme += slope * end
        else:
            if _sign(extreme, box) in (0, side):
                return side
    return None


def _sign_of_terms(s: Poly, box: _Ranges) -> int | None:
    """The sign that all the coefficients share, where no generator can be negative."""
    signs = set(map(balls.sign, s.terms.values()))
    unsigned = len(signs) == 1 and all(_is_unsigned(g, box) for g in s.generators)
    return signs.pop() if unsigned else None


def _is_unsigned(g: Generator, box: _Ranges) -> bool:
    if isinstance(g, Poly):
        return _sign_of_terms(g, box) == 1
    lower = box[g][0] if isinstance(g, sympy.Symbol) else None
    return isinstance(lower, fmpq) and lower.p >= 0


def _sign_by_dominance(s: Poly, box: _Ranges) -> int | None:
    """The constant's sign, where it outweighs the opposite terms and all powers lie in [0, 1]."""
    shares = (g if isinstance(g, Poly) else variable(g) for g in s.generators)
    if has_denominator(s) or any(_sign(u, box) != 1 or _sign(1 - u, box) != 1 for u in shares):
        return None
    constant = constant_term(s)
    opposite = sum((abs(c) for c in s.terms.values() if c * constant < 0), _0)
    return balls.sign(constant) if constant and abs(constant) >= opposite else None


def _range(g: Generator, box: _Ranges) -> Range:
    if isinstance(g, sympy.Symbol):
        return box[g]
    if isinstance(g, sympy.Pow) and g.base.is_Rational and g.base.p > 0 and g.exp.free_symbols:
        growth = (_sign(from_sympy(g.exp), box) or 0) * (1 if g.base > 1 else -1)
        return (_1, None) if growth == 1 else (_0, _1 if growth == -1 else None)
    if isinstance(g, sympy.Pow):
        return (_0, None) if is_radical(g) or _sign(from_sympy(g.base), box) == 1 else (None, None)
    if isinstance(g, sympy.log | sympy.exp):
        side = _sign(from_sympy(g.args[0]) - isinstance(g, sympy.log), box)
        lower, middle = (None, _0) if isinstance(g, sympy.log) else (_0, _1)
        return (middle, None) if side == 1 else (lower, middle if side == -1 else None)
    if isinstance(g, sympy.Piecewise | sympy.Max | sympy.Min):
        values = [case.expr for case in g.args] if g.is_Piecewise else g.args
        scalars = list(map(from_sympy, values))
        if len(numbers := [s for s in scalars if isinstance(s, fmpq)]) == len(scalars):
            partial = g.is_Piecewise and g.args[-1].cond is not sympy.true
            numbers += [_0] * partial  # which `pieces` takes it for where no branch applies
            return min(numbers), max(numbers)
        enough = any if isinstance(g, sympy.Max) else all
        return _0 if enough(_sign(s, box) in (0, 1) for s in scalars) else None, None
    return record_of(g).bounds


def _sign_along(s: Poly, g: Generator, box: _Ranges) -> int | None:
    lower, upper = _range(g, box)
    powers = collect(s, g)
    highest = max(powers)
    if highest == 1 and min(powers) >= 0:  # a line, whose sign is decided at the ends
        intercept, slope = powers.get(0, _0), powers[1]
        ends = ((lower, -slope), (upper, slope))
        return _common_sign([far if e is None else intercept + slope * e for e, far in ends], box)
    if highest <= _MOST_MAPPED_DEGREE:
        found = _common_sign(_on_half_line(powers, lower, upper), box)
        if found is not None:
            return found
    if highest <= limits.FACTORED_DEGREE and (p := univariate(s, g)) is not None:
        return _univariate_sign(p, lower, upper)
    if highest == 2 and min(powers) >= 0:
        a, b, c = (powers.get(k, _0) for k in (2, 1, 0))
        # Where a is 0, the discriminant says nothing of c.
        # Without the division, each further variable would double the coefficients' digits.
        scale = 4 * abs(a) if isinstance(a, fmpq) and a else fmpq(1)
        discriminant = (a * c * 4 - b * b) * (1 / scale)
        return _common_sign([a, c], box) if _sign(discriminant, box) in (0, 1) else None
    return None


def _on_half_line(
    powers: dict[int, Scalar], lower: Scalar | None, upper: Scalar | None
) -> list[Scalar] | None:
    """The coefficients after a change of variable that maps the range to t ≥ 0."""
    if lower is None and upper is None:
        return None if any(k % 2 for k in powers) else list(powers.values())
    top: tuple[Scalar, Scalar]  # the old variable is (top[0] + top[1] t) / (1 + bottom t)
    if lower is not None and upper is not None:
        top, bottom = (lower, upper), _1
    else:
        top, bottom = ((lower, _1) if lower is not None else (upper or _0, -_1)), _0
    highest = max(powers)
    result: list[Scalar] = [powers[highest]]
    scale: list[Scalar] = [_1]
    for k in range(highest - 1, -1, -1):  # Horner's rule
        scale = [a + bottom * b for a, b in zip([*scale, _0], [_0, *scale], strict=True)]
        c = powers.get(k, _0)
        result = [
            top[0] * a + top[1] * b + c * d
            for a, b, d in zip([*result, _0], [_0, *result], scale, strict=True)
        ]
    return result


def _common_sign(scalars: list[Scalar] | None, box: _Ranges) -> int | None:
    if scalars is None:
        return None
    common = 0
    for s in scalars:
        found = _sign(s, box)
        if found is None or found * common < 0:
            return None
        common = common or found
    return common


def _univariate_sign(p: fmpq_poly, lower: Scalar | None, upper: Scalar | None) -> int | None:
    """The sign of a polynomial that has no root of odd order strictly inside the range."""
    if isinstance(lower, fmpq) and isinstance(upper, fmpq):  # Descartes' rule, as roots are slow
        turned = fmpq_poly(p(fmpq_poly([lower, upper - lower])).coeffs()[::-1])
        if len(sides := {c > 0 for c in turned(fmpq_poly([1, 1])).coeffs() if c}) == 1:
            return 1 if sides.pop() else -1
    with balls.working(128):
        ends = [None if end is None else balls.ball(end) for end in (lower, upper)]
        below = 0
        for f, order in p.factor()[1]:
            if order % 2 == 0:
                continue
            if f.degree() == 1:
                root = -f[0] / f[1]
                if upper is not None and balls.sign(upper - root) <= 0:
                    below += 1
                elif lower is None or balls.sign(lower - root) < 0:
                    return None
                continue
            if f.degree() > limits.ROOT_DEGREE:
                return None
            for z in real_root_balls(f):
                if ends[1] is not None and z > ends[1]:
                    below += 1
                elif not (ends[0] is not None and z < ends[0]):
                    return None
    return balls.sign(p[p.degree()]) * (-1 if below % 2 else 1)


def _sign_by_balls(s: Poly, box: _Ranges) -> int | None:
    """A strict sign on a bounded range of one symbol, by interval arithmetic on slices of it."""
    (x, *others) = s.free_symbols
    lower, upper = _range(x, box)
    if others or lower is None or upper is None:
        return None
    with balls.working(64):
        ends = [balls.ball(lower + (upper - lower) * fmpq(k, _SLICES)) for k in range(_SLICES + 1)]
        try:
            values: list[arb] = [balls.ball(s, {x: a.union(b)}) for a, b in pairwise(ends)]
        except SymbayesError:
            return None
    return 1 if all(v >= 0 for v in values) else -1 if all(v <= 0 for v in values) else None
