"""A kernel's exact value in SymPy, in the form that a person would write.

Its factors are gathered, its indicators become one `Piecewise`, and each branch gives way to its
reduced form where that is shorter.
"""

from itertools import combinations, pairwise

import sympy
from flint import fmpq
from sympy.core.relational import Relational

from symbayes.algebra.cuts import in_order, point_between
from symbayes.algebra.inequalities import (
    TRUE,
    ZERO,
    Facts,
    Sign,
    Statement,
    every,
    parts_of,
    some,
    statement_of,
)
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.reduction import reduced
from symbayes.algebra.regions import Condition
from symbayes.errors import DivisionError, SymbayesError
from symbayes.exact.factoring import cancel, factor, tidy
from symbayes.exact.functions import record_of
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    apply,
    as_integer,
    constant_term,
    from_sympy,
    raised,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)

_MOST_REDUCED_FACTORS = 30  # the sign of each is held against all the others
_MOST_REDUCED_NODES = 5000  # of a formula that is searched for what cancels
_MOST_EARLIER = 4  # cases whose failure is used in simplifying the next
_NOT_REDUCED = (sympy.Piecewise, sympy.Integral, sympy.Sum)
_NO_VALUE = (sympy.nan, sympy.zoo)
_MOST_TESTS = 60  # made in all, as the cases may double with each
_MOST_INDICATORS = 60  # as each case looks at all of them


def expression(kernel: Kernel, known: Facts | None = None) -> Expr:
    """The value, reduced by what is `known` of its symbols."""
    if not kernel.flat.symbols:
        return tidy(kernel.exact)
    value, known = _written(kernel), known or Facts()
    if len(kernel.flat.powers) > _MOST_REDUCED_FACTORS and not value.has(sympy.Piecewise):
        return value
    return _shortest(_by_ranges(value, known) if value.has(sympy.Piecewise) else value, known)


def _shortest(formula: Expr, known: Facts) -> Expr:
    """The formula reduced, if that makes it shorter."""
    if isinstance(formula, sympy.Piecewise):
        return _possible_cases(formula, known)
    if _size(formula)[1] > _MOST_REDUCED_NODES or formula.has(*_NOT_REDUCED, *_NO_VALUE):
        return formula
    calls = (g for g in formula.atoms(sympy.Function) if g.free_symbols and record_of(g).monotone)
    formula = formula.xreplace({g: g.func(_shortest(g.args[0], known)) for g in calls})
    try:
        other = _written(reduced(formula, known))
    except SymbayesError:  # too long to multiply out, or not real in a case that cannot arise
        return formula
    other = min(other, _distributed(other), key=_size)
    (new, nodes), (old, old_nodes) = _size(other), _size(formula)
    # At equal length only signs may change, or exp(−b) would give way to exp(b).
    same = new == old and _transcendental(other) == _transcendental(formula)
    cancelled = _uncancelled(other) < _uncancelled(formula) and new <= 2 * old
    return other if new < old or cancelled or (same and nodes < old_nodes) else formula


def _distributed(formula: Expr) -> Expr:
    """(vᵃ − uᵃ)/vᵃ as 1 − uᵃ/vᵃ."""
    factors = sympy.Mul.make_args(formula)
    sums = [part for part in factors if part.is_Add and len(part.args) == 2]
    if len(sums) != 1 or not _transcendental(formula):
        return formula
    rest = [part for part in factors if part is not sums[0]]
    return sympy.Add(*(_merged_powers(*rest, *sympy.Mul.make_args(t)) for t in sums[0].args))


def _uncancelled(formula: Expr) -> int:
    """How many sums it divides by, and how many squares stand under its roots."""
    powers = [part.as_base_exp() for part in sympy.Mul.make_args(formula)]
    under = (f for b, e in powers if e.is_Rational and e.q == 2 for f in sympy.Mul.make_args(b))
    squares = sum(bool(f.is_Pow and f.exp.is_even) for f in under)
    return 2 * squares + sum(bool(base.is_Add and e.is_Integer and e < 0) for base, e in powers)


def _transcendental(formula: Expr) -> set[Expr]:
    powers = (p for p in formula.atoms(sympy.Pow) if not p.exp.is_Rational)
    return {*formula.atoms(sympy.Function), *powers}


def _size(formula: Expr) -> tuple[int, int]:
    """How many symbols, functions and roots it holds, and how many nodes of any kind."""
    nodes = list(sympy.preorder_traversal(formula))
    heavy = (n.is_Symbol or n.is_Function or (n.is_Pow and not n.exp.is_Integer) for n in nodes)
    return sum(heavy), len(nodes)


def _possible_cases(formula: Expr, known: Facts) -> Expr:
    """The cases that can arise; or only one, if the others are its limits at boundaries."""
    kept: list[tuple[Expr, Expr, Statement]] = []  # a value, its condition, and where it is taken
    earlier: list[Statement] = []
    gaps = sympy.true
    for value, condition in formula.args:
        holds = statement_of(condition)
        taken = known.simplified(every((holds, *earlier)))
        if known.refutes(taken):
            continue
        earlier = [*earlier, ~holds][-_MOST_EARLIER:]
        last = known.refutes(every(earlier))
        if value.has(*_NO_VALUE):  # no case is given for it, nor may a later one take its place
            gaps &= ~condition
            continue
        kept.append((_shortest(value, known.given(taken)), gaps & (last or condition), taken))
        if last:
            break
    for inner, _, _ in kept if gaps is sympy.true else ():
        if all(_agree_where(taken, inner, value) for value, _, taken in kept):
            return inner
    return sympy.Piecewise(*(case[:2] for case in kept)) if kept else formula


def _agree_where(case: Statement, a: Expr, b: Expr) -> bool:
    """Whether two polynomials are equal on a boundary that the case lies on."""
    zeros = [p.scalar for p in parts_of(case) if isinstance(p, Sign) and p.signs == ZERO]
    if a == b or not (zeros and a.is_polynomial() and b.is_rational_function()):
        return bool(a == b)
    gap = factor(from_sympy(a) - from_sympy(b))[1]
    return any(gap.get(f, 0) > 0 for f in zeros if isinstance(f, Poly))


def _written(kernel: Kernel) -> Expr:
    flat = kernel.flat
    symbolic, constant = flat.split(flat.symbols)
    scale = constant.exact
    powers: dict[Scalar, Scalar] = {}
    turned = []
    for base, e in symbolic.exact_powers():
        n = as_integer(e)
        c, factors = (fmpq(1), {base: 1}) if n is None else factor(base)
        scale *= raised(c, n or 1)
        turned += [f for f, k in factors.items() if c < 0 and k == len(factors) == 1]
        for f, k in factors.items():
            powers[f] = powers.get(f, fmpq()) + k * e
    for f in turned:  # x − a stays as it came, and does not become a − x
        if (n := as_integer(powers.get(f))) is not None and -f not in powers:
            powers[-f], scale = powers.pop(f), -scale if n % 2 else scale
    _gather_factorials(powers)
    if isinstance(scale, fmpq) and scale < 0 and (gap := _difference(powers)) is not None:
        powers[-gap], scale = powers.pop(gap), -scale  # 1/(b − a), not −1/(a − b)
    parts = ((tidy if symbols_of(b) else to_sympy)(b) ** to_sympy(e) for b, e in powers.items())
    value = sympy.Mul(tidy(scale), *parts, sympy.exp(tidy(symbolic.exponent)))
    return value.replace(sympy.Mul, _merged_powers)


def _merged_powers(*factors: Expr) -> Expr:
    """b^a · b^(−a − 1) as 1/b, which SymPy leaves apart."""
    exponents: dict[Expr, Expr] = {}
    for base, e in (f.as_base_exp() for f in factors):
        exponents[base] = exponents.get(base, 0) + e
    if len(exponents) == len(factors):
        return sympy.Mul(*factors)
    return sympy.Mul(*(base**e for base, e in exponents.items()))


def _difference(powers: dict[Scalar, Scalar]) -> Poly | None:
    """A factor with terms of both signs, under an odd power."""
    for base, e in powers.items():
        odd = (as_integer(e) or 0) % 2 and -base not in powers
        if odd and isinstance(base, Poly) and len({c > 0 for c in base.terms.values()}) == 2:
            return base
    return None


def _gather_factorials(powers: dict[Scalar, Scalar]) -> None:
    """Write Γ(n + 1) as n!, and n!/(k! (n − k)!) as a binomial coefficient. 1/k is no n."""
    factorials: dict[Scalar, Scalar] = {}
    for base in list(powers):
        g = base.lone_generator if isinstance(base, Poly) else None
        if not isinstance(g, sympy.gamma) or constant_term(a := from_sympy(g.args[0])) != 1:
            continue
        if all(k > 0 for monomial in terms_of(a) for _, k in monomial):
            factorials[a - 1] = powers.pop(base)
    for k, rest in combinations(sorted(factorials, key=lambda s: len(str(s))), 2):
        if factorials.get(k + rest) == 1 and factorials.get(k) == factorials.get(rest) == -1:
            powers[apply(sympy.binomial, k + rest, k)] = factorials.pop(k + rest)
            del factorials[k], factorials[rest]
    powers.update({apply(sympy.factorial, n): e for n, e in factorials.items()})


def same_formula(a: Kernel, b: Kernel) -> bool:
    """Whether two symbolic kernels reduce to the same thing."""
    return a.flat == b.flat or expression(a) == expression(b) or cancel(a.exact - b.exact) == 0


def _by_ranges(formula: Expr, known: Facts) -> Expr:
    """The indicators as one `Piecewise`. If all are bounds on one symbol, it has a case for each
    range of that, from left to right, with zero as the last resort."""
    gates = formula.atoms(sympy.Piecewise)
    if len(gates) > _MOST_INDICATORS:
        return formula
    relations = {r for gate in gates for r in gate.atoms(Relational)}
    found = [Condition(from_sympy(r.lhs - r.rhs)).bound for r in relations]
    bounds = [bound for bound in found if bound is not None]
    if len(bounds) < len(found) or len({x for x, _, _ in bounds}) != 1:
        return _by_tests(formula, known)
    x, ends = bounds[0][0], sorted({end for _, end, _ in bounds}, key=in_order)

    def near(point: Expr) -> Expr:
        return formula.xreplace({test: test.xreplace({x: point}) for test in relations})

    ranges = [near(to_sympy(point_between(*pair))) for pair in pairwise([None, *ends, None])]
    cases, lower = [], sympy.true
    for end, (left, right) in zip(map(to_sympy, ends), pairwise(ranges), strict=True):
        here = near(end)
        on_right, on_left = (_agree(here, side, {x: end}) for side in (right, left))
        if left == right and on_left:
            continue
        on_left = on_left and not (on_right and (right != 0 or left == 0))
        cases.append((left, lower & (x <= end if on_left else x < end)))
        if not (on_left or on_right):
            cases.append((here, sympy.Eq(x, end)))
        lower = x >= end if on_right and not on_left else x > end
    cases.append((ranges[-1], lower))
    return sympy.Piecewise(*(case for case in cases if case[0] != 0), (0, True))


def _by_tests(formula: Expr, known: Facts) -> Expr:
    """One case for each outcome of the tests that the indicators make, if there are few."""
    found: dict[Expr, list[Statement]] = {}
    waiting: list[tuple[Expr, Statement]] = [(formula, TRUE)]
    for _ in range(_MOST_TESTS):
        if not waiting:
            break
        value, case = waiting.pop()
        tests = sympy.ordered(c for gate in value.atoms(sympy.Piecewise) for _, c in gate.args[:1])
        if (test := next(tests, None)) is None:
            found.setdefault(value, []).append(case)
            continue
        holds = statement_of(test)
        for truth, outcome in ((False, ~holds), (True, holds)):
            if not known.refutes(narrower := known.simplified(every((case, outcome)))):
                waiting.append((_settled(value, test, truth), narrower))
    if waiting or not found:
        return formula
    found = _merged_cases(found)
    if len(found) == 1:
        return next(iter(found))
    cases = [(v, known.simplified(some(ways)).expression()) for v, ways in found.items() if v != 0]
    rest = 0 if 0 in found else cases.pop()[0]  # the cases leave nothing out
    return sympy.Piecewise(*cases, (rest, True))


def _merged_cases(found: dict[Expr, list[Statement]]) -> dict[Expr, list[Statement]]:
    """Each case under the first value that agrees with it, those on boundaries coming last."""
    cases = [(value, case, _boundary(case)) for value, ways in found.items() for case in ways]
    merged: dict[Expr, list[Statement]] = {}
    for value, case, at in sorted(cases, key=lambda item: len(item[2])):
        same = next((other for other in merged if _equal_at(other, value, at)), value)
        merged.setdefault(same, []).append(case)
    return merged


def _boundary(case: Statement) -> dict[Symbol, Scalar]:
    """The symbols that a case's linear equations fix."""
    at: dict[Symbol, Scalar] = {}
    for part in parts_of(case):
        s = substitute(part.scalar, at) if isinstance(part, Sign) and part.signs == ZERO else None
        if isinstance(s, Poly) and s.slopes:
            x = min(s.slopes, key=str)
            root = {x: variable(x) - s / s.slopes[x]}
            at = {y: substitute(value, root) for y, value in at.items()} | root
    return at


def _equal_at(a: Expr, b: Expr, at: dict[Symbol, Scalar]) -> bool:
    try:
        left, right = (substitute(cancel(from_sympy(side)), at) for side in (a, b))
    except DivisionError:
        return False
    return cancel(left - right) == 0


def _settled(formula: Expr, test: Expr, truth: bool) -> Expr:
    gates = (gate for gate in formula.atoms(sympy.Piecewise) if gate.args[0].cond == test)
    return formula.xreplace(
        {g: sympy.Piecewise((g.args[0].expr, truth), *g.args[1:]) for g in gates}
    )


def _agree(a: Expr, b: Expr, at: dict[Expr, Expr]) -> bool:
    return bool(a == b or sympy.expand((a - b).xreplace(at)) == 0)
