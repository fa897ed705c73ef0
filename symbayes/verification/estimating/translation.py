"""Kernels, terms and SymPy expressions as formulas. No value that a rule found is ever read."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import field, replace

import sympy
from flint import fmpq

from symbayes.algebra import factors
from symbayes.algebra.checkpoints import Checkpoint
from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import Factor, Gamma, Kernel, Total, as_kernel
from symbayes.algebra.regions import Axis, Condition, Integers, Points
from symbayes.algebra.terms import Term
from symbayes.derivation.formulas import is_indicator
from symbayes.exact import balls
from symbayes.exact.functions import sympy_name
from symbayes.exact.scalars import (
    Expr,
    Generator,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_terms,
    terms_of,
    to_sympy,
    univariate,
    variable,
)
from symbayes.runtime.records import record
from symbayes.verification.estimating.arithmetic import NoEstimate
from symbayes.verification.estimating.formulas import (
    NOUGHT,
    UNIT,
    Cases,
    Formula,
    Number,
    Staged,
    Sum,
    Variable,
    condition,
    minus,
    number,
    plus,
    power,
    product,
    times,
)
from symbayes.verification.estimating.functions import call, is_known
from symbayes.verification.estimating.integrals import Atoms, Range
from symbayes.verification.estimating.polynomials import LongPolynomial
from symbayes.verification.estimating.separation import integral
from symbayes.verification.estimating.simplices import break_sticks
from symbayes.verification.estimating.transcendental import Exponential, Logarithm

COUNTING = ("binomial", "factorial")
_ROOT_BITS = 100
_LONG = 12  # terms of a polynomial
_MOST_CASES = 200
_MOST_AXES = 4  # the cases of several discrete axes multiply
_MOST_PIECES = 400
_MOST_CHECKPOINTS = 6  # with symbols, each is read by recursion


@record
class Translator:
    """Reads expressions in a scope, and notes the free symbols and the roots that it meets."""

    scope: Mapping[Symbol, Formula] = field(default_factory=dict)
    free: dict[Symbol, Variable] = field(default_factory=dict)
    given: list[Formula] = field(default_factory=list)
    """What the regions assume of the free symbols: formulas that are not zero where it holds."""
    counted: set[Symbol] = field(default_factory=set)
    """The symbols that stand for whole numbers, to judge by where they were met."""
    roots: list[factors.Root] = field(default_factory=list)
    constants: dict[Hashable, Formula] = field(default_factory=dict)

    def within(self, names: Mapping[Symbol, Formula]) -> Translator:
        return replace(self, scope={**self.scope, **names})

    def once(self, source: Hashable, read: Callable[[], Formula]) -> Formula:
        """One formula for each constant, so that it is estimated once however often it stands."""
        formula = self.constants.get(source) or read()
        if not formula.variables:
            self.constants[source] = formula
        return formula

    def symbol(self, x: Symbol) -> Formula:
        return self.scope.get(x) or self.free.setdefault(x, Variable())

    def scalar(self, s: Scalar) -> Formula:
        if isinstance(s, fmpq):
            return number(s)
        bases = {g: self._generator(g) for g in s.generators}
        p = univariate(s, s.generators[0]) if len(s.terms) > _LONG else None
        if p is not None and p.degree() < 4 * len(s.terms):
            return LongPolynomial(bases[s.generators[0]], p)
        terms = [
            (c, product([(bases[g], number(k)) for g, k in monomial]))
            for monomial, c in s.terms.items()
        ]
        return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else Sum(terms)

    def _generator(self, g: Generator) -> Formula:
        return self.scalar(g) if isinstance(g, Poly) else self.expression(g)

    def condition(self, c: Condition) -> Cases:
        s = c.scalar
        divides = any(k < 0 for monomial in terms_of(s) for _, k in monomial)
        return condition((divides and self._cleared(to_sympy(s))) or self.scalar(s), c.relation)

    def _cleared(self, e: Expr) -> Formula | None:
        """A ratio as a product of the same sign, whose roots are found without a scan."""
        above, below = e.as_numer_denom()
        return times(self.expression(above), self.expression(below)) if below.free_symbols else None

    def kernel(self, kernel: Kernel) -> Formula:
        powers = [
            (self._factor(base) if isinstance(base, Factor) else self.scalar(base), self.scalar(e))
            for base, e in kernel.powers.items()
        ]
        powers.sort(key=lambda pair: not isinstance(pair[0], Cases))  # zero settles the matter
        if kernel.exponent != 0:
            powers.append((Exponential(self.scalar(kernel.exponent)), UNIT))
        return times(number(kernel.coefficient), product(powers))

    def _factor(self, factor: Factor) -> Formula:
        return self.once(factor, lambda: self._new_factor(factor))

    def _new_factor(self, factor: Factor) -> Formula:
        match factor:
            case factors.Integral():
                return self.terms(factor.terms)
            case Total():
                return plus(*map(self.kernel, factor.parts))
            case Checkpoint():
                return self._staged(factor)
            case Gamma():
                return call("gamma", self.scalar(factor.argument))
            case factors.Logarithm():
                return Logarithm(self.kernel(factor.argument))
            case factors.Indicator():
                return times(*map(self.condition, factor.conditions))
            case factors.Function() if is_known(factor.name):
                if factor.name in COUNTING:
                    self.counted.update(factor.symbols)
                return call(factor.name, *map(self.scalar, factor.arguments))
            case factors.Root():
                self.roots.append(factor)
                return _digits(as_kernel(factor))
        if (unfolded := factor.unfold()) is not None:
            return self.kernel(unfolded)
        if hasattr(factor, "terms"):
            return self.terms(factor.terms)
        raise NoEstimate(f"no floating-point form of {type(factor).__name__} is known")

    def _staged(self, checkpoint: Checkpoint) -> Formula:
        if checkpoint.symbols and checkpoint.height > _MOST_CHECKPOINTS:
            raise NoEstimate("the formula comes from too long a chain of arithmetic")
        for earlier in checkpoint.unsettled(lambda c: c in self.constants or bool(c.symbols)):
            self._factor(earlier)
        value = self.kernel(checkpoint.kernel)
        return value if value.variables else Staged(value, map(self._factor, checkpoint.earlier))

    def terms(self, terms: Sequence[Term]) -> Formula:
        return plus(*map(self._term, terms))

    def _term(self, term: Term) -> Formula:
        """With its constant outside, so that a multiple of an integral is not estimated again."""
        region = term.region
        varying, constant = term.kernel.split(region.variables)
        source = varying, *region.axes.items(), region.conditions, region.simplices
        found = self.once(source, lambda: self._new_term(Term(varying, region)))
        self.given.extend(map(self.condition, region.given))
        return times(found, self.kernel(constant))

    def _new_term(self, term: Term) -> Formula:
        formula = self._integral(term)
        if formula.dimensions > 2 and (pieces := _case_by_case(term)):
            return self.terms(pieces)
        if formula.dimensions > 2 and (pieces := _multiplied_out(term)):
            return plus(*map(self._integral, pieces))
        return formula

    def _integral(self, term: Term) -> Formula:
        term, aliases = break_sticks(term)
        variables = {x: Variable() for x in term.region.axes}
        scope = {**self.scope, **variables}
        inner = replace(self, scope=scope)
        for x, s in aliases.items():  # each may be written in those before it
            scope[x] = inner.scalar(s)
        for x, axis in term.region.axes.items():
            if isinstance(axis, Integers):
                self.counted.update(*(c.symbols for c in term.region.conditions if x in c.symbols))
        axes = {variables[x]: inner._axis(axis) for x, axis in term.region.axes.items()}
        conditions = [inner.condition(c) for c in term.region.conditions]
        return integral(inner.kernel(term.kernel), axes, conditions)

    def _axis(self, axis: Axis) -> Range | Atoms:
        if isinstance(axis, Points):
            return Atoms(*([self.scalar(s) for s in row] for row in (axis.values, axis.weights)))
        ends = (None if end is None else self.scalar(end) for end in (axis.lower, axis.upper))
        return Range(next(ends), next(ends), isinstance(axis, Integers))

    def expression(self, e: Expr) -> Formula:
        """A SymPy expression; a relation is 1 where it holds and 0 elsewhere."""
        if e.is_Symbol:
            return self.symbol(e)
        if e.is_Rational:
            return number(fmpq(e.p, e.q))
        if isinstance(e, sympy.logic.boolalg.Boolean):
            return self._truth(e)
        if isinstance(e, sympy.Piecewise):
            if is_indicator(e):
                return self._truth(e.args[0].cond)
            found: Formula = NOUGHT
            for value, test in reversed(e.args):
                case = self.expression(value)
                found = Cases(self._truth(test), found, found, case)
            return found
        if isinstance(e, sympy.Integral | sympy.Sum) and all(len(v) == 3 for v in e.limits):
            variables = {x: Variable() for x, _, _ in e.limits}
            inner, whole = self.within(variables), isinstance(e, sympy.Sum)
            axes = {
                variables[x]: Range(inner._end(a), inner._end(b), whole) for x, a, b in e.limits
            }
            return integral(inner.expression(e.function), axes)
        if isinstance(e, sympy.CRootOf) or hasattr(e, "enclose"):
            return _digits(as_kernel(variable(e)))
        parts = [self.expression(argument) for argument in e.args]
        if e.is_Add or e.is_Mul:
            return plus(*parts) if e.is_Add else times(*parts)
        if e.is_Pow:
            return power(*parts)
        return call(sympy_name(e) or f"{e.func.__name__} of your own", *parts)

    def _end(self, e: Expr) -> Formula | None:
        return None if e in (sympy.oo, -sympy.oo) else self.expression(e)

    def _truth(self, e: Expr) -> Formula:
        if e in (sympy.true, sympy.false):
            return UNIT if e else NOUGHT
        if e.is_Relational:
            if e.has(sympy.oo, -sympy.oo):
                return self._truth(e.func(*(s if s.is_infinite else 0 for s in e.args)))
            cleared = self._cleared(e.lhs - e.rhs)
            return condition(cleared or minus(*map(self.expression, e.args)), e.rel_op)
        e = sympy.to_nnf(e, simplify=False)
        if not isinstance(e, sympy.And | sympy.Or):
            raise NoEstimate(f"no floating-point form of {type(e).__name__} is known")
        parts = [self._truth(argument) for argument in e.args]
        if isinstance(e, sympy.And):
            return times(*parts)
        # Cases that exclude each other leave no jump to find but those of the relations.
        fails = [self._truth(~argument) for argument in e.args[:-1]]
        return plus(*(times(*fails[:i], part) for i, part in enumerate(parts)))


def _case_by_case(term: Term) -> list[Term]:
    """The term at each value of a short discrete axis, such as a change point's."""
    cases: list[tuple[Scalar, Scalar]]
    for x, axis in term.region.axes.items():
        if isinstance(axis, Integers):
            ends = as_integer(axis.lower), as_integer(axis.upper)
            if ends[0] is None or ends[1] is None or ends[1] - ends[0] >= _MOST_CASES:
                continue
            cases = [(fmpq(k), fmpq(1)) for k in range(ends[0], ends[1] + 1)]
        elif isinstance(axis, Points) and len(axis.values) <= _MOST_CASES:
            cases = list(zip(axis.values, axis.weights, strict=True))
        else:
            continue
        if len(term.region.axes) <= _MOST_AXES:
            return [case * weight for v, weight in cases if (case := term.subs({x: v}))]
    return []


def _multiplied_out(term: Term) -> list[Term]:
    """The term as a few that may separate, if a short polynomial ties its variables together."""
    ties = {
        base: n
        for base, e in term.kernel.powers.items()
        if isinstance(base, Poly)
        and len(base.free_symbols & term.region.variables) > 1
        and 0 < (n := as_integer(e) or 0) <= 4
    }
    if not ties or math.prod(len(base.terms) ** n for base, n in ties.items()) > _MOST_PIECES:
        return []
    expanded = math.prod((base**n for base, n in ties.items()), start=fmpq(1))
    rest = term.kernel / Kernel(fmpq(1), {base: fmpq(n) for base, n in ties.items()})
    return [Term(rest * from_terms({m: c}), term.region) for m, c in terms_of(expanded).items()]


def _digits(root: Kernel) -> Number:
    """A root has no formula, so its certified digits stand in for it."""
    centre = balls.midpoint(enclosure(root, _ROOT_BITS))
    return Number(centre, abs(centre) / 2 ** (_ROOT_BITS - 1))
