"""Formulas: the one form in which kernels and printed steps are evaluated in floating point.

A formula compiles to a function of its variables. Where it is undefined or not real, that
function raises an `ArithmeticError` or a `ValueError`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache, reduce
from itertools import combinations
from operator import itemgetter
from typing import TypeAlias

from flint import fmpq, fmpq_poly
from mpmath import libmp

from symbayes.runtime.graphs import postorder
from symbayes.verification.estimating.arithmetic import (
    ZERO,
    Arithmetic,
    EffortLevel,
    NoEstimate,
    Plain,
    Real,
    Scaled,
    negated,
    sign,
)

At: TypeAlias = dict["Variable", Plain]
PlainFunction: TypeAlias = Callable[[At], Plain]
ScaledFunction: TypeAlias = Callable[[At], Scaled]
Coefficients: TypeAlias = dict[int, "Formula"]

_0, _1 = fmpq(0), fmpq(1)
_PLAIN_POWER = 4  # a power up to this is multiplied out; a higher one is taken in logarithms
ROOTED_DEGREE = 40  # past this, a polynomial's roots are scanned for, like any formula's


class Formula:
    """A real function. A subclass defines `_plain`, or is `wide` and defines `_scaled`."""

    wide = False
    """Whether its values may be far outside the range of a float."""

    def __init__(self, *parts: Formula) -> None:
        self.parts = parts
        self.variables: frozenset[Variable] = frozenset().union(*[p.variables for p in parts])
        self.size: int = 1 + sum([p.size for p in parts if p.variables])
        self.dimensions: int = max([p.dimensions for p in parts], default=0)
        self._found: dict[EffortLevel, Scaled | NoEstimate] = {}

    def plain(self, m: Arithmetic) -> PlainFunction:
        if self.variables and not self.wide:
            return self._plain(m)
        if self.variables:
            f = self._scaled(m)
            return lambda at: m.plain(f(at))
        precise = m.run.precise
        x, error = self._plain(precise)({}) if not self.wide else precise.plain(self._constant(m))
        found = m.real(x), m.real(error + abs(m.real(x) - x))
        return lambda at: found

    def scaled(self, m: Arithmetic) -> ScaledFunction:
        if self.variables:
            return self._scaled(m)
        found = m.converted(self._constant(m)) if m.floats else self._constant(m)
        return lambda at: found

    def _constant(self, m: Arithmetic) -> Scaled:
        """The value, or the failure to find it, which is sought once at each effort."""
        effort = m.run.effort
        if effort not in self._found:
            try:
                self._found[effort] = self._scaled(m.run.precise)({})
            except NoEstimate as failure:
                self._found[effort] = failure
        found = self._found[effort]
        if isinstance(found, NoEstimate):
            raise found
        return found

    def _plain(self, m: Arithmetic) -> PlainFunction:
        raise NotImplementedError

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        f, scaled = self._plain(m), m.scaled
        return lambda at: scaled(f(at))

    def kinks(self) -> list[Formula]:
        """Formulas at whose zeros this one may fail to be smooth."""
        return [kink for part in self.parts if part.variables for kink in part.kinks()]

    def polynomial(self, x: Variable) -> Coefficients | None:
        """The coefficient of each power of x, negative ones too, if x enters in no other way."""
        return None if x in self.variables else {0: self}


class Variable(Formula):
    def __init__(self) -> None:
        super().__init__()
        self.variables = frozenset({self})

    def _plain(self, m: Arithmetic) -> PlainFunction:
        return itemgetter(self)

    def polynomial(self, x: Variable) -> Coefficients:
        return {1: UNIT} if x is self else {0: self}


class Constant(Formula):
    """A rational, or a number that is known only to lie within `radius` of one."""

    def __init__(self, value: fmpq, radius: fmpq = _0) -> None:
        super().__init__()
        self.value, self.radius = value, radius
        self.whole = int(value.p) if value.q == 1 and not radius else None

    def plain(self, m: Arithmetic) -> PlainFunction:
        value, error = m.rational(self.value)
        found = value, error + m.rational(self.radius)[0] if self.radius else error
        return lambda at: found

    _plain = plain

    def scaled(self, m: Arithmetic) -> ScaledFunction:
        fits = self.value.height_bits() < 900  # in a float, which is quicker than mpmath
        found = m.scaled(self.plain(m)({})) if fits else super().scaled(m)({})
        return lambda at: found


NOUGHT, UNIT, MINUS_ONE, ONE_HALF = map(Constant, (_0, _1, -_1, fmpq(1, 2)))


def number(q: fmpq | int) -> Constant:
    return UNIT if q == 1 else MINUS_ONE if q == -1 else Constant(fmpq(q))


def whole(f: Formula) -> int | None:
    return f.whole if isinstance(f, Constant) else None


class Staged(Formula):
    """A constant in a long chain. The stages before it are found first, to spare the stack."""

    wide = True

    def __init__(self, value: Formula, earlier: Iterable[Formula]) -> None:
        super().__init__(value)
        self.earlier = [f for f in earlier if isinstance(f, Staged)]

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        effort = m.run.effort
        *before, _ = postorder(self, lambda f: (e for e in f.earlier if effort not in e._found))
        for stage in before:
            stage._constant(m)
        return self.parts[0].scaled(m)


class Shared(Formula):
    """A formula that stands in many places, as a total may in each row, and keeps its value."""

    wide = True

    def __init__(self, value: Formula) -> None:
        super().__init__(value)
        self.size, self._compiled = 1, dict[Arithmetic, ScaledFunction]()

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        if m not in self._compiled:
            f, xs = self.parts[0].scaled(m), tuple(self.variables)
            kept = lru_cache(1)(lambda *values: f(dict(zip(xs, values, strict=True))))
            self._compiled[m] = lambda at: kept(*[at[x] for x in xs])
        return self._compiled[m]

    def polynomial(self, x: Variable) -> Coefficients | None:
        return self.parts[0].polynomial(x) if x in self.variables else {0: self}


class LinearCombination(Formula):
    """Σ coefficient × formula."""

    def __init__(self, terms: Iterable[tuple[fmpq, Formula]]) -> None:
        self.terms = tuple(terms)
        super().__init__(*(f for _, f in self.terms))
        self.wide = any(f.wide for f in self.parts)

    def _plain(self, m: Arithmetic) -> PlainFunction:
        eps = m.eps
        start, slack = m.rational(sum((c for c, f in self.terms if f is UNIT), _0))
        terms = [
            (m.rational(c)[0], 0 if abs(c) == 1 else 2 * eps, f.plain(m))
            for c, f in self.terms
            if f is not UNIT
        ]

        def value(at: At) -> Plain:
            total, errors = start, slack
            for c, rounding, f in terms:
                x, error = f(at)
                total += c * x
                errors += abs(c) * (error + rounding * abs(x)) + eps * abs(total)
            return total, errors

        return value

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        if not self.wide:
            return super()._scaled(m)
        terms = [(f if c == 1 else times(Constant(c), f)).scaled(m) for c, f in self.terms]
        return lambda at: m.add([f(at) for f in terms])

    def polynomial(self, x: Variable) -> Coefficients | None:
        groups: dict[int, list[tuple[fmpq, Formula]]] = {}
        for c, f in self.terms:
            if (powers := f.polynomial(x)) is None:
                return None
            for k, coefficient in powers.items():
                groups.setdefault(k, []).append((c, coefficient))
        return {k: LinearCombination(terms) for k, terms in groups.items()}


class ExactPolynomial(LinearCombination):
    """Σ cₖ xᵏ, evaluated exactly at each point, since its terms may all but cancel."""

    def __init__(self, x: Formula, p: fmpq_poly) -> None:
        super().__init__((c, power(x, number(k))) for k, c in enumerate(p.coeffs()) if c)
        self.x, self.p, self.wide, self.size = x, p, True, 40 + p.degree() // 2

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        argument, precise = self.x.plain(m), m.run.precise

        def exactly(x: Real) -> Plain:
            top, bottom = map(int, libmp.to_rational(m.run.mp.mpf(x)._mpf_))  # maybe gmpy2's
            return precise.rational(self.p(fmpq(top, bottom)))

        def value(at: At) -> Scaled:
            x, error = argument(at)
            (y, rounding), (nudged, _) = exactly(x), exactly(x + error)
            return m.converted(precise.scaled((y, rounding + 2 * abs(nudged - y))))

        return value


def plus(*terms: Formula) -> Formula:
    return terms[0] if len(terms) == 1 else LinearCombination((_1, f) for f in terms)


def minus(a: Formula, b: Formula) -> Formula:
    return LinearCombination(((_1, a), (-_1, b)))


Powers: TypeAlias = Sequence[tuple[Formula, Formula]]


class PowerProduct(Formula):
    """Π base^exponent, with 0^0 = 1. Once a factor is exactly zero, the rest are not looked at."""

    def __init__(self, powers: Powers) -> None:
        self.powers = powers
        super().__init__(*(f for pair in powers for f in pair))
        self.wide = len(powers) > _PLAIN_POWER or any(
            base.wide or (n := whole(e)) is None or abs(n) > _PLAIN_POWER for base, e in powers
        )

    def _plain(self, m: Arithmetic) -> PlainFunction:
        factors = [(base.plain(m), whole(e) or 0) for base, e in self.powers]
        rounding = m.eps * len(factors)

        def value(at: At) -> Plain:
            total: Real = 1
            errors: Real = 0
            for f, n in factors:
                x, error = f(at)
                if n != 1:
                    worst = abs(x) + error if n >= 0 else max(abs(x) - error, 0)
                    x, error = x**n, abs(n) * error * worst ** (n - 1) if n else 0
                total, errors = total * x, errors * (abs(x) + error) + error * abs(total)
            return total, errors + rounding * abs(total)

        return value

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        factors = [(b.scaled(m), None if whole(e) == 1 else e.plain(m)) for b, e in self.powers]
        log, exp, eps = m.log, m.exp, m.eps

        def value(at: At) -> Scaled:
            total: Real = 1
            errors: Real = 0
            logs = slack = errors  # slack is the error of the logarithms
            for base, exponent in factors:
                e, doubt = (1, 0) if exponent is None else exponent(at)
                if not e:
                    continue
                scale, x, error = base(at)
                if not (x or error) and e > 0:
                    return ZERO
                if exponent is None:
                    logs += scale
                    total, errors = total * x, errors * (abs(x) + error) + error * abs(total)
                elif abs(x) > 2 * error:
                    if x < 0:
                        total *= _parity(e, doubt, m)
                        x = -x
                    scale += log(x)
                    logs += e * scale
                    slack += abs(e) * error / (x - error) + (doubt + eps * abs(e)) * abs(scale)
                elif e > 0:
                    logs += e * (scale + log(abs(x) + error))
                    total, errors = 0, abs(total) + errors
                else:
                    raise ZeroDivisionError("a division by zero, or by a value too near zero")
                slack += eps * (1 + abs(logs))
            if slack > 0.5:
                return logs + slack, total * exp(-slack), abs(total) + errors
            return logs, total, errors + (abs(total) + errors) * slack * (1 + 2 * slack)

        return value

    def polynomial(self, x: Variable) -> Coefficients | None:
        found: Coefficients = {0: UNIT}
        for base, e in self.powers:
            n, powers = whole(e), base.polynomial(x)
            if x not in base.variables | e.variables:
                n, powers = 1, {0: power(base, e)}
            elif n is None or powers is None:
                return None
            elif len(powers) == 1:
                n, powers = 1, {k * n: power(c, e) for k, c in powers.items()}
            if not 0 <= n <= _PLAIN_POWER or len(found) > ROOTED_DEGREE:
                return None
            for _ in range(n):
                groups: dict[int, list[Formula]] = {}
                for i, a in found.items():
                    for j, b in powers.items():
                        groups.setdefault(i + j, []).append(times(a, b))
                found = {k: plus(*terms) for k, terms in groups.items()}
        return found


def _parity(e: Real, doubt: Real, m: Arithmetic) -> int:
    n = math.floor(2 * e + 1) // 2 if isinstance(e, float) else int(m.run.mp.nint(e))
    if abs(e - n) > doubt:
        raise ValueError("a power is not a real number")
    return -1 if n % 2 else 1


def powers_of(f: Formula) -> Powers:
    return f.powers if isinstance(f, PowerProduct) else () if f is UNIT else ((f, UNIT),)


def product(powers: Powers) -> Formula:
    if len(powers) == 1 and whole(powers[0][1]) == 1:
        return powers[0][0]
    return PowerProduct(powers) if powers else UNIT


def times(*factors: Formula) -> Formula:
    return product([pair for f in factors for pair in powers_of(f)])


def power(base: Formula, exponent: Formula) -> Formula:
    return base if base is UNIT else product(((base, exponent),))


class Cases(Formula):
    """One of three formulas, as `test` is below zero, at zero or above it."""

    wide = True

    def __init__(self, test: Formula, below: Formula, zero: Formula, above: Formula) -> None:
        super().__init__(test, below, zero, above)
        self.test = test

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        test = self.test.scaled(m)
        case = cache(lambda side: self.parts[side + 2].scaled(m))  # the others may have no value
        return lambda at: case(sign(test(at)))(at)

    def kinks(self) -> list[Formula]:
        return [*(f for f in _zero_factors(self.test) if not _is_flat(f)), *super().kinks()]


def _zero_factors(f: Formula) -> list[Formula]:
    """Those of a product, whose roots are found more simply apart."""
    if isinstance(f, PowerProduct) and all((whole(e) or 0) > 0 for _, e in f.powers):
        return [factor for base, _ in f.powers for factor in _zero_factors(base)]
    return [f]


def _is_flat(f: Formula) -> bool:
    """Whether it is constant between its own kinks, as a truth value is, and so has no roots."""
    if isinstance(f, Cases):
        return all(map(_is_flat, f.parts[1:]))
    combined = isinstance(f, LinearCombination | PowerProduct)
    return not f.variables or (combined and all(map(_is_flat, f.parts)))


class Maximum(Formula):
    wide = True

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        parts = [part.scaled(m) for part in self.parts]

        def greater(x: Scaled, y: Scaled) -> Scaled:
            return x if m.add([x, negated(y)])[1] >= 0 else y

        return lambda at: reduce(greater, (f(at) for f in parts))

    def kinks(self) -> list[Formula]:
        return [*(minus(x, y) for x, y in combinations(self.parts, 2)), *super().kinks()]


def condition(test: Formula, relation: str) -> Cases:
    """1 where `test relation 0` holds, and 0 elsewhere."""
    signs = {">": (1,), ">=": (0, 1), "==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0)}
    return Cases(test, *(UNIT if s in signs[relation] else NOUGHT for s in (-1, 0, 1)))


class Table(Formula):
    """The cell at the values of the keys, of which the last changes fastest; 0 off their levels."""

    wide = True

    def __init__(
        self, keys: Sequence[Formula], levels: Sequence[Sequence[Formula]], cells: Sequence[Formula]
    ) -> None:
        super().__init__(*keys, *(level for own in levels for level in own), *cells)
        self.keys, self.cells = list(zip(keys, levels, strict=True)), cells
        self.shape = tuple(map(len, levels))

    def _scaled(self, m: Arithmetic) -> ScaledFunction:
        keys = [(key.plain(m), [level.plain(m)({}) for level in own]) for key, own in self.keys]
        cell = cache(lambda place: self.cells[place].scaled(m))

        def value(at: At) -> Scaled:
            place = 0
            for key, levels in keys:
                x, error = key(at)
                i = next((i for i, (y, d) in enumerate(levels) if abs(x - y) <= error + d), None)
                if i is None:
                    return ZERO
                place = place * len(levels) + i
            return cell(place)(at)

        return value

    def kinks(self) -> list[Formula]:
        return [minus(key, level) for key, own in self.keys for level in own]
