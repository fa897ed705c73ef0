"""Statements about the signs of scalars, joined by and and or, and simplified by what is known.

A set of signs is a mask of three bits, so that > and ≥ stay apart. Every proof is sound and none is
complete: what is not proved stays in the statement. Strict signs come from factors, from chains of
known facts and from monotone functions; `signs.sign_on` supplies the weak sign of what is left.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from functools import reduce
from operator import attrgetter
from typing import TypeAlias

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.cells import branches, branching
from symbayes.algebra.expressions import cases
from symbayes.algebra.kernel import Values
from symbayes.algebra.quadratics import semidefinite
from symbayes.algebra.regions import EVERYWHERE, Condition, Interval, Region, whole_number
from symbayes.algebra.signs import sign_on
from symbayes.errors import DivisionError
from symbayes.exact import balls
from symbayes.exact.factoring import collected, degree, factor
from symbayes.exact.functions import call_of, record_of
from symbayes.exact.polynomials import coefficients, is_integer_valued, linear, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Generator,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    constant_term,
    from_sympy,
    from_terms,
    is_radical,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared

_name = attrgetter("name")

NEGATIVE, ZERO, NOT_POSITIVE, POSITIVE, NOT_ZERO, NOT_NEGATIVE, ANY = range(1, 8)
_MASKS = {">": POSITIVE, ">=": NOT_NEGATIVE, "==": ZERO}
# The search is exponential in these, and a proof that is missed only leaves a longer result.
_CHAINED_FACTS = 3  # in one proof
_NESTED_SPLITS = 4  # alternatives that one refutation may take apart
_MOST_PIVOTS = 4  # symbols in which one scalar is tried as a line
_LONGEST_TRIED = 60  # terms of a polynomial
_EFFORT = 50_000  # terms that are rewritten in all the proofs that start from one set of facts


@compared
class Sign:
    """That a scalar has one of some signs."""

    scalar: Scalar
    signs: int

    @classmethod
    def of(cls, condition: Condition) -> Sign:
        return cls(condition.scalar, _MASKS[condition.relation])

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.scalar)

    @cached_property
    def floored(self) -> Scalar | None:
        """The u of a scalar u − ⌊u⌋, which is 0 just where u is whole."""
        return _floored(self.scalar)

    def __invert__(self) -> Sign:
        return Sign(self.scalar, ANY ^ self.signs)

    def subs(self, values: Values) -> Sign:
        return Sign(substitute(self.scalar, values), self.signs)

    @property
    def condition(self) -> Condition:
        """The same, unless it is ≠, which this gives as its opposite."""
        if self.signs in (ZERO, NOT_ZERO):
            return Condition(self.scalar, "==")
        scalar = self.scalar if self.signs & POSITIVE else -self.scalar
        return Condition(scalar, ">=" if self.signs & ZERO else ">")

    def expression(self) -> Boolean:
        condition = self.condition
        if condition.bound:
            x, end, side = condition.bound
            turned = 1 if condition.relation == "==" else side
            condition = Condition((variable(x) - end) * turned, condition.relation)
            relation = sympy.Rel(*(x, to_sympy(end))[::turned], condition.relation)
            relation = relation.reversed if turned < 0 and relation.is_Relational else relation
        else:
            relation = condition.expression()
        if isinstance(relation, sympy.Eq) and isinstance(relation.lhs, sympy.floor):
            relation = relation.reversed
        return ~relation if self.signs == NOT_ZERO else relation


@compared
class Junction:
    """That all of some statements hold, or that one of them does. Build it with `every`, `some`."""

    conjunctive: bool
    parts: tuple[Statement, ...]

    @property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(part.symbols for part in self.parts))

    def __invert__(self) -> Statement:
        return Junction(not self.conjunctive, tuple(~part for part in self.parts))

    def subs(self, values: Values) -> Statement:
        return _joined(self.conjunctive, (part.subs(values) for part in self.parts))

    def expression(self) -> Boolean:
        return (sympy.And if self.conjunctive else sympy.Or)(*(p.expression() for p in self.parts))


Statement: TypeAlias = Sign | Junction
TRUE, FALSE = Junction(True, ()), Junction(False, ())


def _joined(conjunctive: bool, parts: Iterable[Statement]) -> Statement:
    found: dict[Scalar | Junction, Statement] = {}
    for part in parts:
        if isinstance(part, Sign) and not part.symbols:
            part = TRUE if _mask(part.scalar) & part.signs else FALSE
        if part == Junction(not conjunctive, ()):
            return part
        for new in parts_of(part, conjunctive):
            key = new.scalar if isinstance(new, Sign) else new
            if isinstance(new, Sign) and isinstance(old := found.get(key), Sign):
                new = Sign(
                    new.scalar, old.signs & new.signs if conjunctive else old.signs | new.signs
                )
                if new.signs in (0, ANY):
                    return Junction(not conjunctive, ())
            found[key] = new
    kept = tuple(found.values())
    return kept[0] if len(kept) == 1 else Junction(conjunctive, kept)


def every(parts: Iterable[Statement]) -> Statement:
    return _joined(True, parts)


def some(parts: Iterable[Statement]) -> Statement:
    return _joined(False, parts)


def settle(statement: Statement, values: Values) -> Statement:
    """A statement with values put in. Where it has a pole, it fails."""
    try:
        return every([statement.subs(values)])
    except DivisionError:
        return FALSE


def parts_of(statement: Statement, conjunctive: bool = True) -> tuple[Statement, ...]:
    """The statement as a conjunction, or as a disjunction."""
    if isinstance(statement, Junction) and statement.conjunctive == conjunctive:
        return statement.parts
    return (statement,)


def statement_of(event: Boolean) -> Statement:
    if isinstance(event, sympy.And | sympy.Or):
        return _joined(isinstance(event, sympy.And), map(statement_of, event.args))
    if isinstance(event, sympy.Ne):
        return ~statement_of(event.negated)
    return some(every(map(Sign.of, case)) for case in cases(event))


def whole(s: Scalar) -> Sign:
    return Sign.of(whole_number(s))


def _floored(s: Scalar) -> Scalar | None:
    """The u of u − ⌊u⌋, or of its negative."""
    generators = s.generators if isinstance(s, Poly) else ()
    inner = (from_sympy(g.args[0]) for g in generators if isinstance(g, sympy.floor))
    return next((u for u in inner if whole(u).scalar in (s, -s)), None)


def _mask(constant: Scalar) -> int:
    return 1 << 1 + balls.sign(constant)


def _flipped(a: int) -> int:
    return a & ZERO | (a & NEGATIVE) << 2 | (a & POSITIVE) >> 2


def _times(a: int, b: int) -> int:
    return (a if b & POSITIVE else 0) | (_flipped(a) if b & NEGATIVE else 0) | b & ZERO


def _plus(a: int, b: int) -> int:
    return ANY if a & _flipped(b) & NOT_ZERO else (a | b) & NOT_ZERO | a & b & ZERO


def _raised(a: int, k: int) -> int:
    a = a if k % 2 else a & ZERO | (POSITIVE if a & NOT_ZERO else 0)
    return a if k > 0 else a & NOT_ZERO


def _declared(x: Symbol) -> int:
    known = zip(("negative", "zero", "positive"), (NEGATIVE, ZERO, POSITIVE), strict=True)
    return sum(mask for name, mask in known if x.assumptions0.get(name) is not False) or ANY


class Facts:
    """What is known of some symbols, and the signs that follow."""

    def __init__(self, known: Iterable[Sign] = (), effort: list[int] | None = None) -> None:
        self._stated = tuple(known)
        self._effort = effort or [_EFFORT]
        self._found: dict[tuple[Scalar, int], int] = {}
        floored = [(k, k.floored if k.signs == ZERO else None) for k in self._stated]
        self._whole = [u for _, u in floored if u is not None]
        self._known = [k for k, u in floored if u is None]

    def given(self, *statements: Statement) -> Facts:
        """These facts, and the plain ones among some that hold as well."""
        more = [p for s in statements for p in parts_of(s) if isinstance(p, Sign)]
        return Facts((*self._stated, *more), self._effort) if more else self

    def is_whole(self, s: Scalar) -> bool:
        def counts(g: Generator) -> bool:
            return variable(g) in self._whole or (not isinstance(g, Poly) and bool(g.is_integer))

        return is_integer_valued(s, counts) or any(
            is_integer_valued(s + side * u, counts) for u in self._whole for side in (-1, 1)
        )

    def signs(self, s: Scalar) -> int:
        """The signs that a scalar may have, wherever it has a value."""
        if not symbols_of(s):
            return _mask(s)
        scale, powers = factor(s)
        each = (_raised(self._irreducible(f), k) for f, k in powers.items())
        found = reduce(_times, each, _mask(scale))
        return found & self._chained(s, 0 if list(powers.values()) == [1] else 1)

    def _irreducible(self, f: Poly) -> int:
        if (u := _floored(f)) is not None:
            return ZERO if self.is_whole(u) else self._chained(f, 1)
        found = self._chained(f, _CHAINED_FACTS)
        if f.slopes or found in (NEGATIVE, ZERO, POSITIVE) or len(f.terms) > _LONGEST_TRIED:
            return found
        if (simpler := self._same_sign(f)) is not None:
            return found & self.signs(simpler)
        if (side := self._definite(f)) is not None:
            return side
        region = Region(given=tuple(k.condition for k in self._known if k.signs != NOT_ZERO))
        x, *others = f.generators
        if isinstance(x, sympy.Symbol) and not others and degree(f) > 1:
            # Its roots are simple and irrational, so it has none where it keeps one sign.
            ends = region.box.get(x, ())
            axis = Interval(*(end if isinstance(end, fmpq) else None for end in ends))
            if side := sign_on(f, Region({x: axis})):
                return _mask(fmpq(side))
        side = sign_on(f, region)
        return found if side is None else found & (_mask(fmpq(side)) | ZERO)

    def _definite(self, f: Poly) -> int | None:
        """The sign of a quadratic in one of its symbols that has no real root."""
        if (squares := semidefinite(f)) and squares[1]:
            return _mask(fmpq(squares[0]))
        for x in sorted(f.free_symbols, key=_name) if degree(f) == 2 else ():
            powers = coefficients(f, x) or {}
            a, b, c = (powers.get(k, fmpq()) for k in (2, 1, 0))
            if a and b and min(powers) >= 0:
                rootless = self.signs(4 * a * c - b * b) == POSITIVE
                return self.signs(a) & NOT_ZERO if rootless else None
        return None

    def _chained(self, s: Scalar, depth: int) -> int:
        """Signs from those of the terms, and from writing s as a multiple of a fact and a rest."""
        if isinstance(s, fmpq) or not s.free_symbols:
            return _mask(s)
        if (s, depth) not in self._found:
            self._found[s, depth] = found = ANY  # while it is sought
            for signs in self._proofs(s, depth):
                if (found := found & signs) in (NEGATIVE, ZERO, POSITIVE):
                    break
            self._found[s, depth] = found
        return self._found[s, depth]

    def _proofs(self, s: Poly, depth: int) -> Iterator[int]:
        yield from (k.signs for k in self._known if k.scalar == s)
        if s.lone_generator is not None:
            yield self._generator(s.lone_generator)
        else:
            terms = (
                reduce(_times, (_raised(self._of(g), k) for g, k in monomial), _mask(c))
                for monomial, c in s.terms.items()
            )
            yield reduce(_plus, terms)
        if not depth or len(s.terms) > _LONGEST_TRIED or self._effort[0] < 0:
            return
        for x in sorted(s.free_symbols, key=_name)[: 1 if s.slopes else _MOST_PIVOTS]:
            if line := linear(s, x):
                yield from self._along(x, *line, depth - 1)
        for fact in self._known:
            if isinstance(f := fact.scalar, Poly) and not (f.slopes and s.slopes):
                for c in {s.terms[m] / f.terms[m] for m in f.terms if m and m in s.terms}:
                    self._effort[0] -= len(s.terms)
                    yield _plus(_times(fact.signs, _mask(c)), self._chained(s - c * f, depth - 1))

    def _of(self, g: Generator) -> int:
        return self._chained(g if isinstance(g, Poly) else variable(g), _CHAINED_FACTS)

    def _along(self, x: Symbol, intercept: Scalar, slope: Scalar, depth: int) -> Iterator[int]:
        """Signs of a line in x, from its value at a bound of x and its slope, or at two bounds."""
        ends = []
        for fact in (Sign(variable(x), _declared(x)), *self._known):
            line = linear(fact.scalar, x) if x in fact.symbols and fact.signs != ANY else None
            if line is None or not isinstance(line[1], fmpq):
                continue
            self._effort[0] -= len(terms_of(intercept)) + len(terms_of(line[0])) + 1
            end, side = -line[0] / line[1], _times(fact.signs, _mask(line[1]))
            if side in (NEGATIVE, POSITIVE) and self.is_whole(variable(x)) and self.is_whole(end):
                end, side = end + (1 if side == POSITIVE else -1), side | ZERO
            there = self._chained(intercept + slope * end, depth)
            ends.append((side, there))
            yield _plus(there, _times(side, self._chained(slope, depth)))
        for low, a in (end for end in ends if not end[0] & NEGATIVE):
            for high, b in (end for end in ends if not end[0] & POSITIVE):
                yield _plus(a, b) | (a if low & ZERO else 0) | (b if high & ZERO else 0)

    def _generator(self, g: Generator) -> int:
        if isinstance(g, sympy.Symbol):
            return _declared(g)
        if record_of(g).monotone and record_of(g).bounds[0] == 0:
            return POSITIVE
        if isinstance(g, sympy.Pow):
            base = self.signs(from_sympy(g.base))
            return base & NOT_NEGATIVE if is_radical(g) else POSITIVE | base
        if isinstance(g, sympy.gamma | sympy.factorial):
            shifted = from_sympy(g.args[0]) + isinstance(g, sympy.factorial)
            return POSITIVE if self.signs(shifted) == POSITIVE else NOT_ZERO
        simpler = self._same_sign(variable(g))
        return ANY if simpler is None else self.signs(simpler)

    def _same_sign(self, f: Poly) -> Scalar | None:
        """A scalar with the sign of f, where f compares two values of one monotone function."""
        if isinstance(lone := f.lone_generator, sympy.log) or is_radical(lone):
            return from_sympy(lone.args[0]) - isinstance(lone, sympy.log)
        if len(f.terms) != 2 or math.prod(f.terms.values()) > 0:
            return None
        if all(record_of(g).monotone and record_of(g).is_bounded for g in f.generators):
            return _sigmoid_sign(f)
        logs: dict[Generator, Scalar] = {}
        for g in f.generators:
            if not isinstance(g, sympy.Pow | sympy.exp) or is_radical(g):
                return None
            base, e = map(from_sympy, g.as_base_exp())
            if self.signs(base) != POSITIVE:
                return None
            logs[g] = e * apply(sympy.log, base)
        sides = (
            add((apply(sympy.log, abs(c)), *(k * logs[g] for g, k in m))) * balls.sign(c)
            for m, c in f.terms.items()
        )
        return collected(add(sides))

    def simplified(self, statement: Statement) -> Statement:
        """An equivalent statement, in which no part is settled by the facts or by the others."""
        if isinstance(statement, Sign):
            return self._simplified_sign(statement)
        conjunctive, before = statement.conjunctive, None
        rows = [parts_of(part) for part in statement.parts] if not conjunctive else []
        if rows[1:] and (common := [p for p in rows[0] if all(p in row for row in rows)]):
            rests = (every(p for p in row if p not in common) for row in rows)
            return self.simplified(every((*common, some(rests))))
        parts = sorted(statement.parts, key=_length)
        while parts != before and (before is None or self._effort[0] > 0):
            self._effort[0] -= 1
            before, done = parts[:], list[Statement]()
            while parts:  # the longest goes first, so that it is the one to be dropped
                part, others = parts.pop(), (*parts, *done)
                context = self.given(*(p if conjunctive else ~p for p in others))
                new = context.simplified(part)
                if new == Junction(not conjunctive, ()):
                    return new
                done += parts_of(new, conjunctive)
            parts = sorted(dict.fromkeys(done[::-1]), key=_length)
        return _joined(conjunctive, parts)

    def refutes(self, statement: Statement, splits: int = _NESTED_SPLITS) -> bool:
        """Whether a statement is proved false, if need be case by case."""
        statement = self.simplified(statement)
        nested = [p for p in parts_of(statement) if isinstance(p, Junction) and p.parts]
        if not nested or not splits or self._effort[0] < 0:
            return statement == FALSE
        others = [part for part in parts_of(statement) if part is not nested[0]]
        return all(self.refutes(every((*others, p)), splits - 1) for p in nested[0].parts)

    def _simplified_sign(self, sign: Sign) -> Statement:
        s = sign.scalar
        if (table := next(branching([s], sign.symbols), None)) is not None:
            options = (
                every((*map(Sign.of, cell.conditions), sign.subs(values)))
                for values, cell in branches([table], EVERYWHERE)
            )
            return self.simplified(some(options))
        possible = self.signs(s)
        if not possible & sign.signs or not possible & ~sign.signs:
            return TRUE if possible & sign.signs else FALSE
        if (u := sign.floored) is not None and sign.signs in (ZERO, NOT_ZERO):
            terms = (from_terms({m: c}) for m, c in terms_of(u).items())
            part = add(term for term in terms if not self.is_whole(term))
            return Sign(whole(part * balls.sign(factor(part)[0])).scalar, sign.signs)
        scale, powers = factor(s)
        signs = _times(sign.signs, _mask(scale))
        if list(powers.values()) == [1]:
            (f,) = powers
            if (simpler := self._same_sign(f)) is not None:
                return self.simplified(Sign(simpler, signs))
            return Sign(f, signs & _times(possible, _mask(scale)))
        odd, zeros = [], []
        for f, k in powers.items():
            own = _raised(self._irreducible(f), k)
            if own & NOT_ZERO == NOT_ZERO and signs not in (ZERO, NOT_ZERO):
                odd.append(f)
            else:
                signs = signs if own & POSITIVE else _flipped(signs)
                zeros += [Sign(f, ZERO)] * (k > 0)
        rest: Statement = Sign(math.prod(odd, start=fmpq(1)), signs)
        if signs in (ZERO, NOT_ZERO):
            rest = FALSE if signs == ZERO else TRUE
        elif len(odd) == 2 and odd[0].free_symbols == odd[1].free_symbols and odd[0].slopes:
            up = POSITIVE | signs & ZERO  # the two agree in sign, or they differ
            pairs = ((up, signs), (_flipped(up), _flipped(signs)))
            rest = self.simplified(some(every(map(Sign, odd, pair)) for pair in pairs))
        poles = [Sign(f, NOT_ZERO) for f, k in powers.items() if k < 0]
        found = some((rest, *zeros)) if signs & ZERO else every((rest, *(~z for z in zeros)))
        settled = len(odd) == len(powers) and not poles
        return rest if settled else self.simplified(every((found, *poles)))


def _sigmoid_sign(f: Poly) -> Scalar | None:
    """A scalar with the sign of two terms, c·g(u) − c·g(v) or a + c·g(u); g is a sigmoid."""
    calls = [(g, c) for m, c in f.terms.items() for g, k in m if len(m) == k == 1]
    if len(calls) + bool(constant := constant_term(f)) < 2:
        return None
    (first, slope), (last, other_slope) = calls[0], calls[-1]
    record = record_of(first)
    if constant:
        sides = {balls.sign(constant + slope * end) for end in record.bounds if end is not None}
        return None if sides == {1, -1} else fmpq(sum(sides))
    if type(first) is not type(last) or slope != -other_slope:
        return None
    return add(c * from_sympy(call_of(g)[1][0]) for g, c in calls) * record.monotone


def _length(statement: Statement) -> tuple[int, int, bool]:
    if isinstance(statement, Junction):
        return 1000 + sum(_length(part)[0] for part in statement.parts), 0, False
    size = sum(1 + len(monomial) for monomial in terms_of(statement.scalar))
    return len(statement.symbols), size, statement.signs == NOT_ZERO
