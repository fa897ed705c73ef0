"""Printed mathematics, kernels and SymPy expressions as formulas: the floating-point back end."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import field, replace

import sympy
from flint import fmpq, fmpz

from symbayes.algebra import factors
from symbayes.algebra.checkpoints import Checkpoint
from symbayes.algebra.evaluation import enclosure, scaled_polynomial
from symbayes.algebra.kernel import Factor, Kernel, as_kernel
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Axis, Condition, Integers, Points
from symbayes.algebra.statistics import Inseparable, has_slots, stand_in, statistics_of
from symbayes.algebra.terms import Term
from symbayes.derivation import tree
from symbayes.derivation.arithmetic import written_out
from symbayes.derivation.formulas import is_indicator
from symbayes.derivation.indexed import Spelt
from symbayes.exact import balls
from symbayes.exact.functions import call_of
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Expr, Scalar, Symbol, terms_of, to_sympy, univariate, variable
from symbayes.numerics.roots import CostlyRoot
from symbayes.printing import text
from symbayes.runtime.records import record
from symbayes.verification.estimating.arithmetic import NoEstimate
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    NOUGHT,
    UNIT,
    Cases,
    Constant,
    ExactPolynomial,
    Formula,
    LinearCombination,
    Shared,
    Staged,
    Table,
    Variable,
    condition,
    minus,
    number,
    plus,
    power,
    powers_of,
    product,
    times,
)
from symbayes.verification.estimating.functions import call, is_known
from symbayes.verification.estimating.gamma_ratios import linear_factors
from symbayes.verification.estimating.integrals import PointAxis, RangeAxis
from symbayes.verification.estimating.rewriting import (
    break_sticks,
    case_by_case,
    multiplied_out,
    without_tied_count,
)
from symbayes.verification.estimating.separation import integral
from symbayes.verification.estimating.transcendental import Exp, Limit, Log
from symbayes.verification.fold import TreeFold

_COUNTING = ("binomial", "factorial")
_ROOT_DIGITS_BITS = 100  # of the rational that stands in for a root: far finer than any estimate
_COSTLY_ROOT_BITS = 44  # the same where its equation takes a mesh, as the estimate then does too
_CANCELLING_TERMS = 12  # a polynomial of more may cancel past a float's digits
_MOST_CHECKPOINTS = 6  # with symbols, each is read by recursion
_DESCRIBED_LENGTH = 200  # characters of a side in a message


@record
class Translator(TreeFold[Formula]):
    """Reads expressions in a scope, and notes the free symbols and the roots that it meets."""

    scope: Mapping[Symbol, Formula] = field(default_factory=dict)
    free: dict[Symbol, Variable] = field(default_factory=dict)
    given: list[Formula] = field(default_factory=list)
    """What the regions assume of the free symbols: formulas that are not zero where it holds."""
    counted: set[Symbol] = field(default_factory=set)
    """The symbols that stand for whole numbers, to judge by where they were met."""
    roots: list[factors.Root] = field(default_factory=list)
    constants: dict[Hashable, Formula] = field(default_factory=dict)
    totals: dict[tree.Indexed, Formula] | None = None
    """Inside a sum or product over rows, those that its rows hold."""

    def within(self, names: Mapping[Symbol, Formula]) -> Translator:
        return replace(self, scope={**self.scope, **names}, totals=None)

    def once(self, source: Hashable, read: Callable[[], Formula]) -> Formula:
        """One formula for each constant, so that it is estimated once however often it stands."""
        formula = self.constants.get(source) or read()
        if not formula.variables:
            self.constants[source] = formula
        return formula

    def symbol(self, x: Symbol) -> Formula:
        return self.scope.get(x) or self.free.setdefault(x, Variable())

    def add(self, terms: Sequence[Formula]) -> Formula:
        return plus(*terms)

    def multiply(self, coefficient: fmpq, factors: Sequence[Formula]) -> Formula:
        return times(number(coefficient), *factors)

    def divide(self, top: Formula, bottom: Formula) -> Formula:
        """As one product, whose factors may then separate."""
        return times(top, product([(base, _negated(e)) for base, e in powers_of(bottom)]))

    def whole_power(self, base: Formula, n: int) -> Formula:
        return power(base, number(n))

    def power(self, base: Formula, exponent: Formula) -> Formula:
        return power(base, exponent)

    def exp(self, exponent: Scalar) -> Formula:
        return Exp(self.scalar(exponent))

    def decimal(self, digits: Digits) -> Formula:
        return in_last_place(digits.mantissa, digits, fmpq(not digits.exact, 2))

    def call(self, name: str, *arguments: Formula) -> Formula:
        if name in _COUNTING:
            self._count(arguments)
        return call(name, *arguments)

    def _count(self, parts: Sequence[Formula]) -> None:
        self.counted.update(x for x, v in self.free.items() if any(v in p.variables for p in parts))

    def scalar(self, s: Scalar) -> Formula:
        """With its coefficients in the sum, which is quicker to evaluate than a sum of products."""
        if isinstance(s, fmpq):
            return number(s)
        top, s = scaled_polynomial(s)
        if top != 1:
            return times(number(top), self.scalar(s))
        bases = {g: self.generator(g) for g in s.generators}
        p = univariate(s, s.generators[0]) if len(s.terms) > _CANCELLING_TERMS else None
        if p is not None and p.degree() < 4 * len(s.terms):
            return ExactPolynomial(bases[s.generators[0]], p)
        terms = [
            (c, product([(bases[g], number(k)) for g, k in monomial]))
            for monomial, c in s.terms.items()
        ]
        return terms[0][1] if len(terms) == 1 and terms[0][0] == 1 else LinearCombination(terms)

    def condition(self, c: Condition) -> Cases:
        s = c.scalar
        divides = any(k < 0 for monomial in terms_of(s) for _, k in monomial)
        return condition((divides and self._cleared(to_sympy(s))) or self.scalar(s), c.relation)

    def _cleared(self, e: Expr) -> Formula | None:
        """A ratio as a product of the same sign, whose roots are found without a scan."""
        above, below = e.as_numer_denom()
        return times(self.generator(above), self.generator(below)) if below.free_symbols else None

    def kernel(self, kernel: Kernel) -> Formula:
        """With its conditions first, since the other factors need have no value where one fails."""
        kernel, lines = linear_factors(kernel)
        powers = [
            (self.factor(base) if isinstance(base, Factor) else self.scalar(base), self.scalar(e))
            for base, e in kernel.powers.items()
            if not isinstance(base, factors.Indicator)
        ]
        powers += ((self.scalar(line), number(e)) for line, e in lines)
        gates = [self.factor(b) for b in kernel.powers if isinstance(b, factors.Indicator)]
        powers[:0] = (pair for gate in gates for pair in powers_of(gate))
        if _is_spelt(kernel):  # in its own factors, an integral of it may separate
            powers = [q for p in powers for q in (powers_of(p[0]) if p[1] is UNIT else [p])]
        powers.sort(key=lambda pair: not isinstance(pair[0], Cases))
        if kernel.exponent != 0:
            powers.append((self.exp(kernel.exponent), UNIT))
        return times(number(kernel.coefficient), product(powers))

    def factor(self, factor: Factor) -> Formula:
        return self.once(factor, lambda: self._new_factor(factor))

    def _new_factor(self, factor: Factor) -> Formula:
        match factor:
            case Checkpoint():
                return self._staged(factor)
            case factors.Logarithm():
                return Log(self.kernel(factor.argument))
            case factors.Indicator():
                return times(*map(self.condition, factor.conditions))
            case Lookup() if not factor.inner_symbols:  # else its cells are a mixture's parts
                keys = [self.symbol(x) for x in factor.variables]
                levels = [[self.scalar(level) for level in own] for own in factor.levels]
                cells = (
                    self.kernel(c) if isinstance(c, Kernel) else number(c) for c in factor.cells
                )
                return Table(keys, levels, list(cells))
            case factors.Root():
                self.roots.append(factor)
                return _digits(as_kernel(factor), factor)
        return super().factor(factor)

    def valueless(self, part: tree.Node | Factor) -> Formula:
        if isinstance(part, tree.Node):
            raise NoEstimate(f"{describe(part)} has no value")
        if isinstance(part, factors.Posed):
            return self.posed(part)
        raise NoEstimate(f"no floating-point form of {type(part).__name__} is known")

    def _staged(self, checkpoint: Checkpoint) -> Formula:
        if checkpoint.symbols and checkpoint.height > _MOST_CHECKPOINTS:
            raise NoEstimate("the formula comes from too long a chain of arithmetic")
        for earlier in checkpoint.unsettled(lambda c: c in self.constants or bool(c.symbols)):
            self.factor(earlier)
        value = self.kernel(checkpoint.kernel)
        return value if value.variables else Staged(value, map(self.factor, checkpoint.earlier))

    def posed(self, factor: factors.Posed) -> Formula:
        return plus(*map(self._term, factor.terms))

    def _term(self, term: Term) -> Formula:
        """With its constant outside, so that a multiple of an integral is not estimated again."""
        region = term.region
        varying, constant = term.kernel.split(region.variables)
        source = varying, *region.axes.items(), region.conditions, region.simplices
        found = self.once(source, lambda: self._new_term(Term(varying, region)))
        self.given.extend(map(self.condition, region.given))
        return times(found, self.kernel(constant))

    def _new_term(self, term: Term) -> Formula:
        if any(map(has_slots, statistics_of(term.symbols))) and (pieces := case_by_case(term)):
            return plus(*map(self._term, pieces))  # in each, an inseparable product is a statistic
        if (solved := without_tied_count(term)) is not None:
            return plus(*map(self._term, solved))
        formula = self._integral(term)
        if formula.dimensions > 2 and (pieces := case_by_case(term)):
            return plus(*map(self._term, pieces))
        if formula.dimensions > 2 and (pieces := multiplied_out(term)):
            return plus(*map(self._integral, pieces))
        return formula

    def _integral(self, term: Term) -> Formula:
        term, aliases = break_sticks(term)
        variables = {x: Variable() for x in term.region.axes}
        scope = {**self.scope, **variables}
        inner = replace(self, scope=scope, totals=None)
        for x, s in aliases.items():  # each may be written in those before it
            scope[x] = inner.scalar(s)
        for x, axis in term.region.axes.items():
            if isinstance(axis, Integers):
                self.counted.update(*(c.symbols for c in term.region.conditions if x in c.symbols))
        axes = {variables[x]: inner._axis(axis) for x, axis in term.region.axes.items()}
        conditions = [inner.condition(c) for c in term.region.conditions]
        return integral(inner.kernel(term.kernel), axes, conditions)

    def _axis(self, axis: Axis) -> RangeAxis | PointAxis:
        if isinstance(axis, Points):
            return PointAxis(
                *([self.scalar(s) for s in row] for row in (axis.values, axis.weights))
            )
        ends = (None if end is None else self.scalar(end) for end in (axis.lower, axis.upper))
        return RangeAxis(next(ends), next(ends), isinstance(axis, Integers))

    def function(self, e: Expr) -> Formula:
        """A relation is 1 where it holds, and 0 elsewhere."""
        if isinstance(e, sympy.logic.boolalg.Boolean):
            return self._truth(e)
        if isinstance(e, sympy.Piecewise):
            if is_indicator(e):
                return self._truth(e.args[0].cond)
            found: Formula = NOUGHT
            for value, test in reversed(e.args):
                case = self.generator(value)
                found = Cases(self._truth(test), found, found, case)
            return found
        if isinstance(e, sympy.Integral | sympy.Sum) and all(len(v) == 3 for v in e.limits):
            variables = {x: Variable() for x, _, _ in e.limits}
            inner, whole = self.within(variables), isinstance(e, sympy.Sum)
            axes = {
                variables[x]: RangeAxis(inner._end(a), inner._end(b), whole) for x, a, b in e.limits
            }
            return integral(inner.generator(e.function), axes)
        if isinstance(e, Inseparable) and e.free_symbols.isdisjoint(self.scope):
            return self.generator(stand_in(*e.args))
        name, arguments = call_of(e)
        if not is_known(name) and _is_enclosed(e):
            return _digits(as_kernel(variable(e)), getattr(e, "root", None))
        return call(name or f"{e.func.__name__} of your own", *map(self.generator, arguments))

    def _end(self, e: Expr) -> Formula | None:
        return None if e in (sympy.oo, -sympy.oo) else self.generator(e)

    def _truth(self, e: Expr) -> Formula:
        if e in (sympy.true, sympy.false):
            return UNIT if e else NOUGHT
        if e.is_Relational:
            if e.has(sympy.oo, -sympy.oo):
                return self._truth(e.func(*(s if s.is_infinite else 0 for s in e.args)))
            cleared = self._cleared(e.lhs - e.rhs)
            return condition(cleared or minus(*map(self.generator, e.args)), e.rel_op)
        e = sympy.to_nnf(e, simplify=False)
        if not isinstance(e, sympy.And | sympy.Or):
            raise NoEstimate(f"no floating-point form of {type(e).__name__} is known")
        parts = [self._truth(argument) for argument in e.args]
        if isinstance(e, sympy.And):
            return times(*parts)
        # Cases that exclude each other leave no jump to find but those of the relations.
        fails = [self._truth(~argument) for argument in e.args[:-1]]
        return plus(*(times(*fails[:i], part) for i, part in enumerate(parts)))

    def node(self, node: tree.Node) -> Formula:
        if isinstance(node, tree.Call):
            return self.once(node, lambda: self._printed_call(node))
        if not isinstance(node, tree.Indexed):
            return super().node(node)
        if self.totals is None:
            return replace(self, totals={}).node(written_out(node))
        if node not in self.totals:
            self.totals[node] = Shared(super().node(node))
        return self.totals[node]

    def _printed_call(self, node: tree.Call) -> Formula:
        """An infinite argument stands for a limit."""
        x, sides = Variable(), [_infinity(argument) for argument in node.arguments]
        parts = (x if side else self.node(a) for a, side in zip(node.arguments, sides, strict=True))
        found = self.call(node.name, *parts)
        return Limit(found, x, None, sum(sides)) if any(sides) else found

    def bounded(self, node: tree.Integral | tree.Summation | tree.Evaluated) -> Formula:
        if isinstance(node, tree.Evaluated):
            x = Variable()
            inside = self.within({node.variable: x}).node(node.body)
            at_upper, at_lower = (
                Limit(inside, x, self._limit(end), _infinity(end) or side)
                for end, side in ((node.upper, 1), (node.lower, -1))
            )
            return minus(at_upper, at_lower)
        if _is_upward(node):
            return self.once(node, lambda: self._iterated(node))
        return times(MINUS_ONE, self.bounded(replace(node, lower=node.upper, upper=node.lower)))

    def _iterated(self, outermost: tree.Integral | tree.Summation) -> Formula:
        """Nested signs as one integral over all their variables, to be taken in the best order."""
        axes: dict[Variable, RangeAxis] = {}
        conditions, inner = [], self
        fixed: dict[tree.Node, tree.Integral | tree.Summation] = {}  # those between two numbers
        node: tree.Node = outermost
        while isinstance(node, tree.Integral | tree.Summation):
            whole = isinstance(node, tree.Summation)
            ranges = sum(not axis.whole for axis in axes.values())
            # Outside a finite sum, several integrals would be nested where they may separate.
            joins = ranges > 1 and math.isfinite(_position(node.upper) - _position(node.lower))
            if (ranges and whole and not (joins or _is_cut_series(node))) or not _is_upward(node):
                break
            x, sign = Variable(), node
            # From y to the end of y's own range is that whole range, under an order of the two.
            if (outer := fixed.get(node.lower)) and outer.upper == node.upper:
                conditions.append(condition(minus(x, inner.node(node.lower)), ">"))
                sign = replace(node, lower=outer.lower)
            elif (outer := fixed.get(node.upper)) and outer.lower == node.lower:
                conditions.append(condition(minus(x, inner.node(node.upper)), "<"))
                sign = replace(node, upper=outer.upper)
            axes[x] = RangeAxis(inner._limit(sign.lower), inner._limit(sign.upper), whole)
            if whole:
                self._count(axes[x].parts)
            elif _position(sign.lower) < _position(sign.upper):
                fixed[tree.Leaf(node.variable)] = sign
            inner, node = inner.within({node.variable: x}), node.body
        return integral(inner.node(node), axes, conditions)

    def _limit(self, end: tree.Node) -> Formula | None:
        return None if _infinity(end) else self.node(end)


def _is_spelt(kernel: Kernel) -> bool:
    """Whether it holds a `Spelt` formula, perhaps under another name."""
    named = (
        b.unfolded
        for b in kernel.powers
        if isinstance(b, Factor) and isinstance(b, tree.Displayed) and b.symbols
    )
    return any(isinstance(b, Spelt) for b in kernel.powers) or any(
        map(_is_spelt, filter(None, named))
    )


def _position(end: tree.Node) -> float:
    """Where a rational or infinite end lies; NaN, which is in no order, for any other."""
    if isinstance(end, tree.Number) and end.value.height_bits() < 1000:
        return float(end.value)
    return _infinity(end) * math.inf


def _is_upward(node: tree.Integral | tree.Summation) -> bool:
    return _infinity(node.lower) <= 0 <= _infinity(node.upper)


def _is_cut_series(node: tree.Integral | tree.Summation) -> bool:
    """Whether it runs from a number to ∞ under an indicator. Taken first, such a sum could jump
    infinitely often as an outer variable moves."""
    parts = node.body.factors if isinstance(node.body, tree.Product) else (node.body,)
    cut = any(isinstance(part, tree.Leaf) and part.expr.is_Piecewise for part in parts)
    return cut and _position(node.lower) < _position(node.upper) == math.inf


def _negated(e: Formula) -> Formula:
    return number(-e.value) if isinstance(e, Constant) and not e.radius else times(MINUS_ONE, e)


def in_last_place(units: fmpq | fmpz, digits: Digits, radius: fmpq | int = 0) -> Formula:
    """So many units of a decimal's last place."""
    unit = power(number(10), number(digits.exponent))
    return times(Constant(fmpq(units), fmpq(radius)), unit)


def _infinity(node: tree.Node) -> int:
    """1 for ∞, −1 for −∞, and 0 for anything else."""
    match node:
        case tree.Leaf(expr):
            return int(expr is sympy.oo) - int(expr is sympy.S.NegativeInfinity)
        case tree.Negative(operand):
            return -_infinity(operand)
        case tree.Group(inner):
            return _infinity(inner)
    return 0


def describe(node: tree.Node) -> str:
    """A side in a line of plain text, for a message."""
    line = text.inline(node)
    return line if len(line) <= _DESCRIBED_LENGTH else f"{line[:_DESCRIBED_LENGTH]}..."


def _is_enclosed(e: Expr) -> bool:
    return isinstance(e, sympy.CRootOf | balls.Enclosed)


def _digits(root: Kernel, factor: Factor | None) -> Constant:
    """A root has no formula, so its certified digits stand in for it."""
    bits = _COSTLY_ROOT_BITS if isinstance(factor, CostlyRoot) else _ROOT_DIGITS_BITS
    centre = balls.midpoint(enclosure(root, bits))
    return Constant(centre, abs(centre) / 2 ** (bits - 1))
