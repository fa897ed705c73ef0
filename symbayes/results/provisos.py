"""The conditions under which a symbolic value answers its question.

They are of three kinds: the problem is valid, nothing that it divides by is 0, and the formula has
a value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from typing import TypeAlias

import sympy
from flint import fmpq
from sympy.logic.boolalg import Boolean

from symbayes.algebra.factors import Indicator, Logarithm
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import (
    FALSE,
    NEGATIVE,
    NOT_NEGATIVE,
    NOT_ZERO,
    POSITIVE,
    TRUE,
    ZERO,
    Facts,
    Junction,
    Sign,
    Statement,
    every,
    parts_of,
    some,
    statement_of,
    whole,
)
from symbayes.algebra.kernel import Factor, GammaFunction, Kernel, Total, as_kernel, power, product
from symbayes.algebra.projection import somewhere, ties
from symbayes.algebra.reduction import reduced
from symbayes.algebra.regions import EVERYWHERE, Condition, Region
from symbayes.algebra.statistics import statistics_of
from symbayes.algebra.terms import Term
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import factor
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
)
from symbayes.integration.engine import Part, Worked
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import compared, record

_MOST_SEARCHED_DIGITS = 3000  # of a formula that is searched for its poles
_MOST_ALTERNATIVES = 8  # that are tested for being redundant, as each test is a refutation


@record
class Throughout:
    """That a condition holds wherever a region has weight."""

    condition: Condition
    region: Region


@compared
class Under:
    """A kernel under the integral over a region."""

    kernel: Kernel
    region: Region = field(hash=False)

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.kernel.symbols


@compared
class Implied:
    """What statistics satisfy because their data meet the other premises."""

    fact: Sign

    @property
    def symbols(self) -> frozenset[Symbol]:
        return self.fact.symbols


Premise: TypeAlias = Condition | Statement | Implied | Throughout | Under
"""What a problem needs of its symbols. An `Under` is a density, and needs its normalisers."""


@record
class Provisos:
    """What a value and the premises of its problem ask of the symbols that stay."""

    kernel: Kernel
    premises: tuple[Premise, ...]

    @cached_property
    def _divisors(self) -> dict[Under, bool]:
        """What the question divides by, and for each whether it cannot be negative."""
        return _divisors(self.kernel, (p for p in self.premises if isinstance(p, Under)))

    @cached_property
    def implied(self) -> tuple[Sign, ...]:
        return tuple(p.fact for p in self.premises if isinstance(p, Implied))

    @property
    def is_short(self) -> bool:
        """Whether the `formula` costs little."""
        return _is_short(self.kernel)

    @cached_property
    def valid(self) -> Statement:
        """That the problem has an answer, whether or not its formula has a value."""
        if not self.premises and not self.kernel.symbols:
            return TRUE
        needs = [p for p in self.premises if not isinstance(p, Under)]
        needs += (
            c if c.symbols.isdisjoint(d.region.variables) else Throughout(c, d.region)
            for d in self._divisors
            for integral in d.kernel.powers
            if isinstance(integral, Worked)
            for c in integral.conditions
        )
        stated = [Sign.of(c) for c in needs if isinstance(c, Condition)]
        others = (p for p in needs if isinstance(p, Sign | Junction))
        found = Facts().simplified(every((*stated, *others, *self.implied)))
        facts = Facts().given(found)
        ranges = [
            facts.simplified(_throughout(Sign.of(p.condition), p.region, facts))
            for p in needs
            if isinstance(p, Throughout)
        ]
        facts = facts.given(*ranges)
        divisors = [
            _throughout(part, d.region, facts) if part.symbols & d.region.variables else part
            for d, unsigned in self._divisors.items()
            for part in parts_of(_not_zero(d.kernel, facts, unsigned))
        ]
        return Facts().simplified(every((found, *ranges, *divisors)))

    @cached_property
    def formula(self) -> Expr:
        """The value, as simple as the valid problems allow."""
        return expression(self.kernel, self.known if self.kernel.flat.symbols else None)

    @property
    def known(self) -> Facts:
        """What holds in every valid problem."""
        return Facts().given(self.valid)

    @cached_property
    def statements(self) -> tuple[Statement, ...]:
        """All the conditions, but for what is implied of statistics that the value lacks."""
        found = self.valid
        if self.kernel.flat.symbols:
            known = self.known
            # A divisor is not 0 in a valid problem, so neither is any factor of its formula.
            divisors = [_formula(d.kernel, known) for d in self._divisors]
            safe = (Sign(f, NOT_ZERO) for formula in divisors for f in _factors(formula, known))
            formula = self.formula if _is_short(self.kernel) else _formula(self.kernel, known)
            defined = known.given(*safe).simplified(_defined(formula))
            found = found if defined == TRUE else Facts().simplified(every((found, defined)))
        parts = sorted(_without_weaker(found), key=_reading_order)
        held = self.formula.free_symbols if self.implied and self.is_short else self.kernel.symbols
        return tuple(
            part
            for part in parts
            if not self._is_implied(part) or held.issuperset(statistics_of(part.symbols))
        )

    def _is_implied(self, statement: Statement) -> bool:
        about_data = self.implied and statistics_of(statement.symbols)
        return bool(about_data) and Facts(self.implied).simplified(statement) == TRUE

    @cached_property
    def relations(self) -> tuple[Boolean, ...]:
        return _relations(self.statements)

    @cached_property
    def stated(self) -> tuple[Boolean, ...]:
        """Those that a printout states: it goes without saying that a total of counts is not
        negative."""
        return _relations(part for part in self.statements if not self._is_implied(part))


def _relations(statements: Iterable[Statement]) -> tuple[Boolean, ...]:
    return tuple(r for r in (part.expression() for part in statements) if r is not sympy.true)


def _is_short(kernel: Kernel) -> bool:
    return kernel.closed and kernel.digits < _MOST_SEARCHED_DIGITS


def _formula(kernel: Kernel, facts: Facts) -> Expr:
    """The formula, or that of its plain factors if the rest would take long to find."""
    if not _is_short(kernel):
        plain = (
            power(b, e)
            for b, e in kernel.flat.powers.items()
            if isinstance(b, Poly | GammaFunction)
        )
        kernel = product(plain).split(kernel.flat.symbols)[0]
    return expression(kernel, facts)


def _divisors(value: Kernel, densities: Iterable[Under]) -> dict[Under, bool]:
    """What a value divides by and what normalises densities, each with whether it is the latter."""
    found: dict[Under, bool] = {}
    seen: set[Factor] = set()
    waiting = [(value, False, EVERYWHERE), *((t.kernel, True, t.region) for t in densities)]
    while waiting:
        kernel, normalises, region = waiting.pop()
        for base, e in kernel.powers.items():
            divisor = as_kernel(base)
            symbolic = (
                _symbols_posed(base)
                if isinstance(base, Worked)
                else (NO_SYMBOLS if normalises else divisor.symbols)
            )
            if symbolic and isinstance(e, fmpq) and e < 0:
                key = Under(divisor, region if symbolic & region.variables else EVERYWHERE)
                found[key] = normalises or found.get(key, False)
            if not isinstance(base, Factor) or base in seen:
                continue
            seen.add(base)
            if isinstance(base, Worked) and symbolic:
                waiting += ((t.kernel, True, t.region) for t in base.terms)
            elif isinstance(base, Total | Logarithm):
                inner = base.parts if isinstance(base, Total) else (base.argument,)
                waiting += ((part, normalises, region) for part in inner)
    return found


def _symbols_posed(integral: Worked) -> frozenset[Symbol]:
    return NO_SYMBOLS.union(*(term.symbols - term.region.variables for term in integral.terms))


def _throughout(holds: Statement, region: Region, facts: Facts) -> Statement:
    if ties(holds.symbols, region) <= region.variables:
        return TRUE  # it was checked when the prior was given
    try:
        return ~somewhere(~holds, region, facts, weighted=False)
    except SymbayesError:
        return holds  # in the variables themselves, for all their values


def _not_zero(divisor: Kernel, facts: Facts, unsigned: bool) -> Statement:
    """An integral of what is nowhere negative is above 0 if its integrand somewhere is."""
    base = next(iter(divisor.powers), None)  # a scalar may have come apart into factors
    try:
        if isinstance(base, Worked) and (
            unsigned or all(_unsigned(p.term, facts) for p in base.parts)
        ):
            return some(_has_weight(part, facts) for part in base.parts if part.value.coefficient)
    except SymbayesError:
        pass
    return _in_each_case(_formula(divisor, facts), lambda v: Sign(from_sympy(v), NOT_ZERO))


def _has_weight(part: Part, facts: Facts) -> Statement:
    """That a cell has weight. A group of variables that meets no free symbol always has."""
    groups = (stage.move.term for stage in part.stages)
    idle = NO_SYMBOLS.union(*(g.symbols for g in groups if g.symbols <= g.region.variables))
    kernel, region = part.term.kernel.split(idle)[1], part.term.region.without(idle)
    return somewhere(_finite_and_not_zero(kernel), region, facts, weighted=True)


def _unsigned(term: Term, facts: Facts) -> bool:
    inside = facts.given(*map(Sign.of, term.region.facts()))
    odd = (b for b, e in term.kernel.powers.items() if (as_integer(e) or 0) % 2)
    return term.kernel.coefficient > 0 and not any(
        isinstance(b, Total) if isinstance(b, Factor) else inside.signs(b) & NEGATIVE for b in odd
    )


def _finite_and_not_zero(kernel: Kernel) -> Statement:
    """That a factor of a density is neither 0 nor infinite."""
    found: list[Statement] = []
    for base, e in kernel.powers.items():
        if isinstance(base, Indicator):
            found += map(Sign.of, base.conditions)
        elif isinstance(base, Total) and e == 1 and base.symbols:
            found.append(some(map(_finite_and_not_zero, base.parts)))
        elif isinstance(base, Worked) and e == 1 and _symbols_posed(base):
            found.append(_not_zero(as_kernel(base), Facts(), unsigned=True))
        elif not isinstance(base, Factor):
            found.append(some((Sign(e, ZERO), Sign(base, NOT_ZERO))))
    return every(found)


def _in_each_case(formula: Expr, test: Callable[[Expr], Statement]) -> Statement:
    """That the branch which is taken passes a test."""
    if not isinstance(formula, sympy.Piecewise):
        void = formula.has(sympy.nan, sympy.zoo) and not formula.has(sympy.Piecewise)
        return FALSE if void else test(formula)
    found: list[Statement] = []
    earlier: list[Statement] = []
    for value, condition in formula.args:
        taken = statement_of(condition)
        found += (some((part, ~taken, *earlier)) for part in parts_of(_in_each_case(value, test)))
        earlier.append(taken)
    return every((*found, some(earlier)))


def _factors(formula: Expr, facts: Facts) -> Iterator[Scalar]:
    if isinstance(formula, sympy.Piecewise):
        yield from (f for case in formula.args for f in _factors(case.expr, facts))
    elif not formula.has(sympy.nan, sympy.zoo, sympy.Piecewise):
        forms = (from_sympy(part) for part in sympy.Mul.make_args(formula) if not part.is_Pow)
        # A short factor may also be a pole of another branch, so only its own test can clear it.
        above = (b for b, e in reduced(formula, facts).powers.items() if e == 1)
        parts = (s for s in (*forms, *above) if isinstance(s, Poly))
        yield from (f for s in parts for f, k in factor(s)[1].items() if k > 0 and not f.slopes)


def _defined(formula: Expr) -> Statement:
    """That a formula has a finite real value."""
    if isinstance(formula, sympy.Piecewise) or formula in (sympy.nan, sympy.zoo):
        return _in_each_case(formula, _defined)
    if formula.is_number or isinstance(formula, sympy.Integral | sympy.Sum):
        return TRUE
    found = [_defined(part) for part in formula.args if isinstance(part, sympy.Expr)]
    if formula.is_Pow:
        base, e = map(from_sympy, formula.args)
        found.append(some((Sign(e, NOT_NEGATIVE), Sign(base, NOT_ZERO))))
        if as_integer(e) is None:
            found.append(some((Sign(base, NOT_NEGATIVE), *[whole(e)] * bool(symbols_of(e)))))
    elif isinstance(formula, sympy.log | sympy.gamma | sympy.factorial):
        u = from_sympy(formula.args[0]) + isinstance(formula, sympy.factorial)
        between_poles = [] if isinstance(formula, sympy.log) else [~whole(u)]
        found.append(some((Sign(u, POSITIVE), *between_poles)))
    return every(found)


def _without_weaker(statement: Statement) -> list[Statement]:
    """The parts, but for alternatives that follow from the rest."""
    parts = list(parts_of(statement))
    for part in [p for p in parts if isinstance(p, Junction)][: -_MOST_ALTERNATIVES - 1 : -1]:
        others = [other for other in parts if other is not part]
        if Facts().refutes(every((*others, ~part))):
            parts = others
    return parts


def _reading_order(statement: Statement) -> tuple[int, list[str], int, str]:
    """Each symbol's lower bound, its upper bound and the rest; then what ties several."""
    ordered = isinstance(statement, Sign) and statement.signs != NOT_ZERO
    bound = statement.condition.bound if isinstance(statement, Sign) and ordered else None
    rank = 0 if bound is None else -2 - bound[2]
    text = "" if isinstance(statement, Sign) else str(statement.expression())  # or hashes decide
    return len(statement.symbols), sorted(map(str, statement.symbols)), rank, text
