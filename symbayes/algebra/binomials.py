"""Binomial coefficients, confined to where they are the ratios of Γ that rules take them for."""

from symbayes.algebra.cuts import fold, is_whole
from symbayes.algebra.factors import Choose
from symbayes.algebra.kernel import Kernel, as_kernel, power, product
from symbayes.algebra.regions import Condition, Integers, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.exact.scalars import Scalar, as_integer, symbols_of

_MOST_FACTORS = 200


def confined(term: Term) -> list[Term] | None:
    """Terms with the same sum, if a binomial coefficient in one variable has to be rewritten."""
    for base, e in term.kernel.powers.items():
        if isinstance(base, Choose) and len(base.symbols & term.region.variables) == 1:
            cases = _cases(base, term.region) if len(base.symbols) == 1 else None
            if cases is not None:
                rest = term.kernel / power(base, e)
                return [Term(rest * value**e, term.region.where(where)) for value, where in cases]
    return None


def _cases(choose: Choose, region: Region) -> list[tuple[Kernel, list[Condition]]] | None:
    n, k, (x,) = choose.n, choose.k, choose.symbols
    count, whole = as_integer(k), is_whole(k, region)
    if symbols_of(n) and sign_on(n, region) != 1 and _reaches(-1 - n, region):  # a pole of n!
        if count is not None and count <= _MOST_FACTORS:
            return [(product(as_kernel((n - i) / (i + 1)) for i in range(count)), [])]
        if whole:
            negative = [Condition(-1 - n), Condition(k)]
            return [(as_kernel(choose), [Condition(1 + n, ">")]), (choose.reflected(), negative)]
    axis = region.axes[x]
    endless = isinstance(axis, Integers) and axis.upper is None and whole and is_whole(n, region)
    if endless and sign_on(n, region) == 1 and _reaches(k - n - 1, region):  # terms that are 0
        return [(as_kernel(choose), [Condition(n - k)])]
    return None


def _reaches(s: Scalar, region: Region) -> bool:
    """Whether s ≥ 0 on a part of one variable's axis, which can be cut from the rest."""
    parts = fold(region.where([Condition(s)]))
    return bool(parts) and all(part.conditions == region.conditions for part in parts)
