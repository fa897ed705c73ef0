"""A proof that a sum of kernels is zero for all values of its variables.

Kernels whose ratio is a rational function form a class, and each class is added up by itself.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from flint import fmpq

from symbayes.algebra.evaluation import compare
from symbayes.algebra.formulas import same_formula
from symbayes.algebra.kernel import (
    ONE,
    GammaFunction,
    Kernel,
    base_symbols,
    exponential,
    power,
    product,
    total,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import linear
from symbayes.exact.scalars import Poly, Scalar, Symbol, constant_term, symbols_of, variable

_HIGHEST_POWER = 2000  # that is multiplied out


def cancels(kernels: Iterable[Kernel], variables: frozenset[Symbol]) -> bool:
    """Whether the sum is proved to be zero. False proves nothing."""
    classes: dict[Hashable, list[Kernel]] = defaultdict(list)
    try:
        for kernel in kernels:
            rates, rest = _geometric(kernel.flat, variables)
            classes[rates, _irrational(rest, variables)].append(rest)
        return all(_expands_to_zero(members, variables) for members in classes.values())
    except SymbayesError:
        return False


def _geometric(kernel: Kernel, variables: frozenset[Symbol]) -> tuple[Hashable, Kernel]:
    """For each variable x the r of all its factors rˣ together, and the kernel without them."""
    powers, exponent, rates = dict(kernel.powers), kernel.exponent, set()
    for x in variables:
        slope = _slope(exponent, x, variables)
        exponent, rate = exponent - slope * variable(x), exponential(slope)
        for base, e in powers.items():
            if variables.isdisjoint(base_symbols(base)) and base != 0:
                slope = _slope(e, x, variables)
                powers[base], rate = e - slope * variable(x), rate * power(base, slope)
        rates.add((x, cancel(rate.exact)))
    rest = product(power(base, e) for base, e in powers.items())
    return frozenset(rates), rest * Kernel(kernel.coefficient, {}, exponent)


def _slope(s: Scalar, x: Symbol, variables: frozenset[Symbol]) -> Scalar:
    line = linear(s, x)
    return line[1] if line and variables.isdisjoint(symbols_of(line[1])) else fmpq()


def _irrational(kernel: Kernel, variables: frozenset[Symbol]) -> Hashable:
    """What no rational function changes: the exponential, and powers and Γs up to whole shifts."""
    varying = kernel.split(variables)[0]
    powers: dict[Hashable, Scalar] = defaultdict(fmpq)
    for base, e in varying.powers.items():
        if isinstance(base, GammaFunction):
            powers["gamma", _fractional(base.argument)] += e
        else:
            powers[base] += _fractional(e) if isinstance(base, Poly) else e
    return cancel(varying.exponent), frozenset(item for item in powers.items() if item[1] != 0)


def _fractional(s: Scalar) -> Scalar:
    return s - int(constant_term(s).floor())


def _expands_to_zero(members: list[Kernel], variables: frozenset[Symbol]) -> bool:
    ratios = [kernel / -members[0] for kernel in members[1:]]
    powers = (e for ratio in ratios for e in ratio.split(variables)[0].powers.values())
    if not ratios or any(isinstance(e, fmpq) and abs(e) > _HIGHEST_POWER for e in powers):
        return False
    whole = total(ratios)
    return whole.closed and same_formula(whole, ONE) if whole.symbols else compare(whole, 1) == 0
