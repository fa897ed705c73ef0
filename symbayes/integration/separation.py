"""An inequality in independent variables, as a bound on one sum: of multiples of the variables, or
of their logarithms. Differences, ratios, products and odds ratios are all of this kind. Failing
that, it may bound a product plus one such product or sum, as a difference of two revenues does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from flint import arb, fmpq

from symbayes.algebra.cells import independent_groups
from symbayes.algebra.regions import HALF_LINE, UNIT_INTERVAL, Interval
from symbayes.algebra.terms import Term
from symbayes.exact import balls
from symbayes.exact.factoring import cancel, completed_square, factor, real_power
from symbayes.exact.polynomials import collect_by, linear, split, substitute
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, from_terms, symbols_of, variable
from symbayes.integration.rule import Integrand
from symbayes.numerics.convolution import summands
from symbayes.numerics.convolution.pairs import PairSeries, PairSum
from symbayes.numerics.convolution.series import FourierSeries, IndependentSum
from symbayes.numerics.convolution.summands import Summand

_0, _1 = fmpq(0), fmpq(1)


class Standardised(NamedTuple):
    """u = origin + scale·Y; or, if it is `inverse`, scale/Y."""

    standard: Summand
    origin: Scalar
    scale: Scalar
    inverse: bool = False


Variables = Mapping[Symbol, Standardised]


class Separation(NamedTuple):
    """A gap has the sign of weight·(S − level); or, if `logarithmic`, of weight·(exp S − level)."""

    total: IndependentSum | PairSum
    weight: Scalar
    level: Scalar
    logarithmic: bool

    def place(self, at: Mapping[Symbol, arb]) -> arb:
        """The value of S at the level."""
        level: arb = balls.ball(self.level, at)
        return level.log() if self.logarithmic else level

    def below(self, series: FourierSeries | PairSeries, at: Mapping[Symbol, arb]) -> arb:
        """The probability that S is below that."""
        if self.logarithmic and balls.ball(self.level, at) <= 0:
            return arb()
        return series.below(self.place(at))


def standardised(term: Term) -> Variables | None:
    """Its variables, if they are independent and each is of a family with a known transform."""
    if term.region.conditions or term.region.simplices or term.symbols != term.region.variables:
        return None
    found = {}
    for group in independent_groups(term)[1]:
        (u, axis), *others = group.region.axes.items()
        if others or not isinstance(axis, Interval):
            return None
        if (one := _family(Integrand(group.kernel.flat, u, axis, group.region))) is None:
            return None
        found[u] = one
    return dict(sorted(found.items(), key=lambda item: item[0].name))


def _family(f: Integrand) -> Standardised | None:
    lower, upper = f.axis.lower, f.axis.upper
    ends = [f.vanishing_at(lower), f.vanishing_at(upper)]
    a, b = (_1 if end is None else end.exponent + 1 for end in ends)
    others = f.others(*(end.base for end in ends if end))
    if f.exponent is None or not (isinstance(a, fmpq) and isinstance(b, fmpq)):
        return None
    decay = {k: -c for k, c in f.exponent.items() if k and c}
    if lower is None and upper is None:
        return _on_line(f)
    if others or lower is None:
        return None
    if upper is not None:
        plain = not decay and a > 0 and b > 0
        return Standardised(summands.BetaVariable(a, b), lower, upper - lower) if plain else None
    if decay.keys() == {1} and a > 0 and balls.sign(decay[1]) > 0:
        return Standardised(summands.GammaVariable(a), lower, 1 / decay[1])
    if decay.keys() == {-1} and a < 0 and f.axis == HALF_LINE and balls.sign(decay[-1]) > 0:
        return Standardised(summands.GammaVariable(-a), _0, decay[-1], inverse=True)
    return None


def _on_line(f: Integrand) -> Standardised | None:
    match list(f.kernel.powers.items()):
        case [] if (square := completed_square(f.kernel.exponent, f.x)) is not None:
            a, centre, _ = square
            if balls.sign(a) < 0:
                return Standardised(summands.Gaussian(), centre, real_power(-2 * a, -HALF))
        case [(Poly() as base, fmpq() as e)] if not f.kernel.exponent and e <= -3 * HALF:
            square, df = completed_square(base, f.x), -2 * e - 1
            if square and balls.sign(ratio := square[2] / (square[0] * df)) > 0:
                return Standardised(summands.Student(df), square[1], real_power(ratio, HALF))
    return None


def separated(gap: Scalar, variables: Variables) -> Separation | None:
    """For a polynomial in the variables, whose coefficients may hold other symbols."""
    held = {u: one for u, one in variables.items() if u in symbols_of(gap)}
    if not held:
        return None
    products = (_as_product(*pair, held) for pair in _splits(gap, held))
    if (found := _as_sum(gap, held)) is not None:
        return found
    pairs = (_as_pair(multiple, held) for multiple in _multiples(gap, held) if len(held) > 2)
    return next(filter(None, chain(products, pairs)), None)


def _as_sum(gap: Scalar, held: Variables) -> Separation | None:
    slopes = [line[1] for u in held if (line := linear(gap, u)) and not held[u].inverse]
    if len(slopes) < len(held) or not symbols_of(slopes[0]).isdisjoint(held):
        return None
    shares = [cancel(slope / slopes[0]) for slope in slopes]
    if any(map(symbols_of, shares)):
        return None
    parts = ((c * one.scale, one.standard) for c, one in zip(shares, held.values(), strict=True))
    start = substitute(gap, {u: one.origin for u, one in held.items()})
    total = IndependentSum(tuple(parts), len(held) > 2)
    return Separation(total, slopes[0], cancel(-start / slopes[0]), False)


def _splits(gap: Scalar, held: Variables) -> Iterator[tuple[Scalar, Scalar]]:
    """Pairs that add up to it. A share u may stand in them as any two of 1, u and 1 − u."""
    monomials = collect_by(gap, lambda g: not g.free_symbols.isdisjoint(held))
    if len(monomials) == 2:
        first, second = (from_terms({m: _1}) * c for m, c in monomials.items())
        yield first, second
    for u in held:
        if line := linear(gap, u):
            for part in (line[0], line[0] + line[1], line[0] * (1 - variable(u))):
                yield part, gap - part
            return


def _as_product(first: Scalar, second: Scalar, held: Variables) -> Separation | None:
    """Where each is a multiple of a product of positive factors in one variable each."""
    if (found := _ratio(first, second, held)) is None:
        return None
    parts, weight, level = found
    if parts[0][0] < 0:  # so that bounds on one product have one sum
        parts, weight, level = [(-c, y) for c, y in parts], -weight * level, 1 / level
    return Separation(IndependentSum(tuple(parts), len(held) > 2), weight, cancel(level), True)


def _ratio(
    first: Scalar, second: Scalar, held: Variables
) -> tuple[list[tuple[fmpq, Summand]], Scalar, Scalar] | None:
    """The parts of S, a weight with the sign of `first`, and L: first/second is −exp(S)/L."""
    if not first or not second:
        return None
    constants: list[Scalar] = []
    powers: dict[Scalar, int] = {}
    known: set[Scalar] = {variable(u) for u, one in held.items() if _is_positive(one)}
    known |= {1 - variable(u) for u, one in held.items() if _is_share(one)}
    for part, side in ((first, 1), (second, -1)):
        scale, factors = factor(part)
        constants.append(scale)
        for f, k in factors.items():
            if f in known:
                powers[f] = powers.get(f, 0) + k * side
            elif f.free_symbols.isdisjoint(held):
                constants[-1] *= f**k
            else:
                return None
    parts: list[tuple[fmpq, Summand]] = []
    weight, level = constants[0], -constants[1] / constants[0]
    for u, one in held.items():
        p, q = (fmpq(powers.get(f, 0)) for f in (variable(u), 1 - variable(u)))
        if (own := _logarithm(one, p, q)) is None:
            return None
        parts += own
        level /= one.scale ** int(p)
    return parts, weight, level


def _multiples(gap: Scalar, held: Variables) -> Iterator[Scalar]:
    """It, and its quotient by each of its positive monomials, which may be a common denominator."""
    yield gap
    for monomial in collect_by(gap, lambda g: not g.free_symbols.isdisjoint(held)):
        if monomial and all(g in held and _is_positive(held[g]) for g, _ in monomial):
            yield gap * from_terms({frozenset((g, -k) for g, k in monomial): _1})


def _as_pair(gap: Scalar, held: Variables) -> Separation | None:
    """Where it is a constant, plus a product, plus a product or a sum of the other variables."""
    varying, constant = split(gap, frozenset(held))
    held = {u: one for u, one in held.items() if u in symbols_of(varying)}
    for u in held:
        own = {u}
        while more := (symbols_of(split(varying, frozenset(own))[0]) & held.keys()) - own:
            own |= more
        part, rest = split(varying, frozenset(own))
        first = _product(part, {v: one for v, one in held.items() if v in own})
        if first is None or not first[0].unimodal or not rest:
            continue
        others = {v: one for v, one in held.items() if v not in own}
        (total, scale), shift = first, constant
        if second := _product(rest, others):
            other, weight = second
        elif (line := _as_sum(rest, others)) and isinstance(line.total, IndependentSum):
            other, weight = line.total, line.weight
            shift -= weight * line.level
        else:
            continue
        if not symbols_of(weight := cancel(weight / scale)):
            pair = PairSum(total, weight, other, second is not None)
            return Separation(pair, scale, cancel(-shift / scale), False)
    return None


def _product(value: Scalar, held: Variables) -> tuple[IndependentSum, Scalar] | None:
    """S and c, where the value is c·exp(S)."""
    found = _ratio(value, -_1, held)
    return found and (IndependentSum(tuple(found[0]), False), cancel(1 / found[2]))


def _is_share(one: Standardised) -> bool:
    ends = Interval(one.origin, one.origin + one.scale)
    return isinstance(one.standard, summands.BetaVariable) and ends == UNIT_INTERVAL


def _is_positive(one: Standardised) -> bool:
    positive = isinstance(one.standard, summands.BetaVariable | summands.GammaVariable)
    return positive and one.origin == 0


def _logarithm(one: Standardised, p: fmpq, q: fmpq) -> list[tuple[fmpq, Summand]] | None:
    """p log Y + q log(1 − Y). The odds of a beta is a ratio of two gammas."""
    y = one.standard
    if isinstance(y, summands.GammaVariable) and p:
        return [(-p if one.inverse else p, summands.LogGamma(y.a))]
    if not isinstance(y, summands.BetaVariable) or not (p or q):
        return None
    if p == -q:
        return [(p, summands.LogGamma(y.a)), (q, summands.LogGamma(y.b))]
    if p and q:
        return None
    return [(p, summands.LogBeta(y.a, y.b)) if p else (q, summands.LogBeta(y.b, y.a))]
