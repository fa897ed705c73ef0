"""A kernel's exact value in SymPy, in the form that a person would write."""

from itertools import combinations

import sympy
from flint import fmpq

from symbayes.algebra.inequalities import (
    ZERO,
    Facts,
    Sign,
    Statement,
    every,
    parts_of,
    statement_of,
)
from symbayes.algebra.kernel import Kernel
from symbayes.algebra.piecewise import by_cases
from symbayes.algebra.reduction import reduced
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel, factor, tidy
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    apply,
    as_integer,
    constant_term,
    from_sympy,
    raised,
    symbols_of,
    to_sympy,
)

_MOST_NODES = 5000  # of a formula that is searched for what cancels
_MOST_EARLIER = 4  # cases whose failure is used in simplifying the next
_NOT_REDUCED = (sympy.Piecewise, sympy.Integral, sympy.Sum)
_NO_VALUE = (sympy.nan, sympy.zoo)


def expression(kernel: Kernel, known: Facts | None = None) -> Expr:
    """The value, reduced by what is `known` of its symbols."""
    if not kernel.flat.symbols:
        return tidy(kernel.exact)
    value, known = _written(kernel), known or Facts()
    return _shortest(by_cases(value, known) if value.has(sympy.Piecewise) else value, known)


def _shortest(formula: Expr, known: Facts) -> Expr:
    """The formula reduced, if that makes it shorter."""
    if isinstance(formula, sympy.Piecewise):
        return _possible_cases(formula, known)
    if _size(formula)[1] > _MOST_NODES or formula.has(*_NOT_REDUCED, *_NO_VALUE):
        return formula
    calls = (
        g for g in formula.atoms(sympy.erfc, sympy.erf, sympy.log, sympy.exp) if g.free_symbols
    )
    formula = formula.xreplace({g: g.func(_shortest(g.args[0], known)) for g in calls})
    try:
        other = _written(reduced(formula, known))
    except SymbayesError:  # too long to multiply out, or not real in a case that cannot arise
        return formula
    other = min(other, _distributed(other), key=_size)
    (new, nodes), (old, old_nodes) = _size(other), _size(formula)
    # At equal length only signs may change, or exp(−b) would give way to exp(b).
    same = new == old and _transcendental(other) == _transcendental(formula)
    cancelled = _blemishes(other) < _blemishes(formula) and new <= 2 * old
    return other if new < old or cancelled or (same and nodes < old_nodes) else formula


def _distributed(formula: Expr) -> Expr:
    """(vᵃ − uᵃ)/vᵃ as 1 − uᵃ/vᵃ."""
    factors = sympy.Mul.make_args(formula)
    sums = [part for part in factors if part.is_Add and len(part.args) == 2]
    if len(sums) != 1 or not _transcendental(formula):
        return formula
    rest = [part for part in factors if part is not sums[0]]
    return sympy.Add(*(_merged_powers(*rest, *sympy.Mul.make_args(t)) for t in sums[0].args))


def _blemishes(formula: Expr) -> int:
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
    """The cases that can arise; or only the first, if the others are its limits at boundaries."""
    kept: list[tuple[Expr, Expr]] = []
    earlier: list[Statement] = []
    agree, gaps = True, sympy.true
    for value, condition in formula.args:
        holds = statement_of(condition)
        taken = known.simplified(every((holds, *earlier)))
        if known.refutes(taken):
            continue
        earlier = [*earlier, ~holds][-_MOST_EARLIER:]
        last = known.refutes(every(earlier))
        if value.has(*_NO_VALUE):  # no case is given for it, nor may a later one take its place
            gaps, agree = gaps & ~condition, False
            continue
        kept.append((_shortest(value, known.given(taken)), gaps & (last or condition)))
        agree = agree and _agree_where(taken, kept[0][0], kept[-1][0])
        if last:
            break
    return kept[0][0] if kept and agree else sympy.Piecewise(*kept) if kept else formula


def _agree_where(case: Statement, a: Expr, b: Expr) -> bool:
    """Whether two polynomials are equal on a boundary that the case lies on."""
    if a == b or not (a.is_polynomial() and b.is_rational_function()):
        return bool(a == b)
    gap = factor(from_sympy(a) - from_sympy(b))[1]
    zeros = (p.scalar for p in parts_of(case) if isinstance(p, Sign) and p.signs == ZERO)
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
    parts = (_base(base) ** to_sympy(e) for base, e in powers.items())
    value = sympy.Mul(tidy(scale), *parts, sympy.exp(tidy(symbolic.exponent)))
    return value.replace(sympy.Mul, _merged_powers)


def _base(base: Scalar) -> Expr:
    return tidy(base) if symbols_of(base) else to_sympy(base)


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
    """Write Γ(n + 1) as n!, and n!/(k! (n − k)!) as a binomial coefficient."""
    factorials: dict[Scalar, Scalar] = {}
    for base in list(powers):
        g = base.lone_generator if isinstance(base, Poly) else None
        if isinstance(g, sympy.gamma) and constant_term(a := from_sympy(g.args[0])) == 1:
            factorials[a - 1] = powers.pop(base)
    for k, rest in combinations(sorted(factorials, key=lambda s: len(str(s))), 2):
        if factorials.get(k + rest) == 1 and factorials.get(k) == factorials.get(rest) == -1:
            powers[apply(sympy.binomial, k + rest, k)] = factorials.pop(k + rest)
            del factorials[k], factorials[rest]
    powers.update({apply(sympy.factorial, n): e for n, e in factorials.items()})


def same_formula(a: Kernel, b: Kernel) -> bool:
    """Whether two symbolic kernels reduce to the same thing."""
    return a.flat == b.flat or expression(a) == expression(b) or cancel(a.exact - b.exact) == 0
