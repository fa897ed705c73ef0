"""A sample that stays in letters: its sums and products, and what its range says of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra.expressions import BRANCHING
from symbayes.algebra.factors import BetaFunction, Choose, Factorial, indicator
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import Facts, Sign, every
from symbayes.algebra.kernel import (
    ONE,
    Factor,
    Kernel,
    as_kernel,
    exponential,
    power,
    product,
    total,
)
from symbayes.algebra.regions import Condition, Interval, Range, Region
from symbayes.algebra.rows import (
    Entry,
    Frame,
    Reduction,
    Statistic,
    centred,
    entries_of,
    in_every_row,
    over_rows,
    summed,
)
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.errors import DivisionError, InputError
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import collect_by, derivative, linear, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    from_terms,
    symbols_of,
    to_sympy,
    variable,
)


class Inseparable(sympy.Function):  # type: ignore[misc]
    """A sum or product over rows that ties the entries to other symbols, as Π C(m, yᵢ) does.

    Its first argument is a statistic with a slot for each of the others. So it is seen to depend on
    those symbols, and no rule can take a branch or a factor of one row for that of all rows.
    """

    @classmethod
    def of(cls, reduction: Reduction, body: Expr, size: Scalar) -> Poly:
        tied = sorted((x for x in body.free_symbols if not isinstance(x, Entry)), key=str)
        slotted = body.xreplace({x: _slot(k) for k, x in enumerate(tied)})
        of = Statistic(reduction, slotted, to_sympy(size))
        return variable(cls(of, *tied) if tied else of)

    @classmethod
    def eval(cls, of: Any, *arguments: Expr) -> Expr | None:
        if isinstance(of, Observed):
            return of.value(_filled(of.statistic, arguments))
        if not isinstance(of, Statistic):
            return stand_in(of, *arguments)
        if all(argument.free_symbols for argument in arguments):
            return None
        return to_sympy(cls.of(of.reduction, _filled(of, arguments), from_sympy(of.size)))

    @property
    def statistic(self) -> Statistic:
        """With its slots filled, for showing."""
        of, *arguments = self.args
        return Statistic(of.reduction, _filled(of, arguments), of.size)


class Observed(sympy.Dummy):  # type: ignore[misc]
    """What is put in for the statistic of an `Inseparable`, which then works itself out."""

    statistic: Statistic
    frame: Frame

    @classmethod
    def of(cls, statistic: Statistic, frame: Frame) -> Observed:
        observed = cls()
        observed.statistic, observed.frame = statistic, frame
        return observed

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Observed.of, (self.statistic, self.frame)

    def value(self, body: Expr) -> Expr:
        of = self.statistic
        return expression(self.frame.value(Statistic(of.reduction, body, of.size)))


def stand_in(of: Expr, *arguments: Expr) -> Expr:
    """For trials of an identity, in which a statistic has any value, a function in the place of an
    `Inseparable`."""
    return of * (1 + sum(argument**2 for argument in arguments))


def _slot(k: int) -> Symbol:
    return sympy.Dummy("slot", dummy_index=k)  # the same in every process, for pickles


def _filled(of: Statistic, arguments: Sequence[Expr]) -> Expr:
    return of.body.xreplace({_slot(k): argument for k, argument in enumerate(arguments)})


def has_slots(of: Statistic) -> bool:
    return _slot(0) in of.body.free_symbols


def statistics_of(symbols: Iterable[Symbol]) -> list[Statistic]:
    """The statistics among some symbols, in the order of their names."""
    return sorted((x for x in symbols if isinstance(x, Statistic)), key=str)


def columns_of(of: Statistic) -> frozenset[Entry]:
    symbols = frozenset(of.body.free_symbols)
    return entries_of(symbols).union(*map(columns_of, statistics_of(symbols)))


def require_fixed_sizes(terms: Iterable[Term]) -> None:
    """A statistic is one symbol to the engine, which would not see it vary with its size."""
    for term in terms:
        for of in statistics_of(term.symbols):
            if not term.region.variables.isdisjoint(of.size.free_symbols):
                raise InputError(
                    f"{of.size} is the size of a sample in letters, so it cannot be uncertain too. "
                    "Give the sample a size of its own, or write its total as a plain symbol."
                )


def row_products(kernel: Kernel) -> Iterator[tuple[Poly, Kernel, Scalar]]:
    """Each base that is an inseparable product without cases, its factor for one row, and its
    exponent."""
    for base, e in kernel.powers.items():
        if isinstance(base, Poly) and isinstance(g := base.lone_generator, Inseparable):
            of = g.statistic
            if of.reduction == "product" and not of.body.has(*BRANCHING):
                yield base, of.one_row, e


def sum_over(s: Scalar, size: Scalar) -> Scalar:
    """Σᵢ s."""
    whole, rest = summed(s, size)
    whole = _centred(exponential(whole), size).exponent
    tied = collect_by(rest, lambda g: bool(entries_of(frozenset(g.free_symbols)))).items()
    bodies = ((to_sympy(from_terms({monomial: fmpq(1)})), c) for monomial, c in tied)
    return add((whole, *(c * Inseparable.of("sum", body, size) for body, c in bodies)))


def inseparable_product(rest: Kernel, size: Scalar) -> Kernel:
    """Πᵢ rest, for the factors that `over_rows` leaves."""
    powers = rest / exponential(rest.exponent)
    whole = as_kernel(Inseparable.of("product", as_written(powers), size)) if powers.powers else ONE
    return whole * exponential(sum_over(rest.exponent, size))


def as_written(kernel: Kernel) -> Expr:
    """In SymPy, factor for factor, so that it is read back as the same kernel."""
    factors = [to_sympy(kernel.coefficient), sympy.exp(to_sympy(kernel.exponent))]
    for base, e in kernel.powers.items():
        if isinstance(base, Choose | BetaFunction | Factorial):
            written = getattr(sympy, base.name)(*map(to_sympy, base.arguments))
        else:
            written = expression(as_kernel(base)) if isinstance(base, Factor) else to_sympy(base)
        factors.append(written ** to_sympy(e))
    return sympy.Mul(*factors)


def product_over(cases: Sequence[Term], size: Scalar) -> Term:
    """Πᵢ of a sum of terms, with the conditions under which it is not 0."""
    one = cases[0] if len(cases) == 1 else Term(_one_formula(cases))
    bounds = {c: in_every_row(c, size) for c in one.region.conditions}
    plain = (  # as 1/B(a, 1) is a, whose nth power a rule knows
        (base, opened)
        for base, e in one.kernel.powers.items()
        if isinstance(base, BetaFunction) and len((opened := power(base, e).flat).powers) == 1
    )
    whole, rest = over_rows(one.kernel.rewritten(plain), size)
    rest *= indicator(tuple(c for c, bound in bounds.items() if bound is None))
    kernel = _centred(whole, size) * inseparable_product(rest, size)
    return Term(kernel, Region(conditions=tuple(filter(None, bounds.values()))))


def _one_formula(cases: Sequence[Term]) -> Kernel:
    """Where the data alone decide the case, each is a power by its indicator, which has sums."""
    if (folded := _with_modulus(cases)) is not None:
        return folded
    gates = [indicator(case.region.conditions) for case in cases]
    if any(gate.symbols != entries_of(gate.symbols) for gate in gates) or not _disjoint(cases):
        return total(case.kernel * gate for case, gate in zip(cases, gates, strict=True))
    first = cases[0].kernel
    shared = {
        b: e for b, e in first.powers.items() if all(c.kernel.powers.get(b) == e for c in cases)
    }
    common = Kernel(first.coefficient, shared)
    own = ((c.kernel / common) ** gate.exact for c, gate in zip(cases, gates, strict=True))
    return product((common, *own))


def _disjoint(cases: Sequence[Term]) -> bool:
    tests = [every(map(Sign.of, case.region.conditions)) for case in cases]
    return all(Facts().refutes(every(pair)) for pair in combinations(tests, 2))


def _with_modulus(cases: Sequence[Term]) -> Kernel | None:
    """Two cases, on either side of s = 0, whose exponents differ by a multiple of s."""
    tests = [c for case in cases for c in case.region.conditions]
    if not (len(cases) == len(tests) == 2 and tests[0].complement() == (tests[1],)):
        return None
    (first, second), s = (case.kernel for case in cases), tests[0].scalar
    slope = cancel((first.exponent - second.exponent) / s)
    if (first / second).powers or first.coefficient != second.coefficient:
        return None
    if entries_of(symbols_of(slope)):
        return None
    return second * exponential(slope * (s + apply(sympy.Abs, s)) / 2)


def _centred(kernel: Kernel, size: Scalar) -> Kernel:
    """Through ȳ and Σ(yᵢ − ȳ)², where one column enters by both its total and its squares."""
    found = statistics_of(kernel.symbols)
    datum, *others = frozenset[Entry]().union(*map(columns_of, found)) or [None]
    if datum is None or others or Statistic("sum", datum, to_sympy(size)) not in found:
        return kernel
    return centred(kernel, datum, size)


def in_power_sums(symbols: Iterable[Symbol]) -> dict[Symbol, Scalar]:
    """Means, deviations and products through plain sums, in which equal formulas look alike."""
    found: dict[Symbol, Scalar] = {}
    for of in statistics_of(symbols):
        size, inner = from_sympy(of.size), in_power_sums(of.body.free_symbols)
        if of.reduction == "mean" or (inner and of.reduction == "sum"):
            whole, rest = summed(substitute(from_sympy(of.body), inner), size)
            found |= {} if rest else {of: whole / size if of.reduction == "mean" else whole}
        elif of.reduction == "product" and isinstance(of.body, Entry):
            logs = Statistic("sum", sympy.log(of.body), of.size)
            real = variable(sympy.Symbol(logs.name, real=True))
            found |= {logs: real, of: apply(sympy.exp, real)}
    return found


def bounds_on(
    of: Statistic, y: Entry, ends: Range, known: Sequence[Condition]
) -> Iterator[Condition]:
    """What follows for a statistic, where the entries of one column lie between two ends."""
    s, size = variable(of), from_sympy(of.size)
    if has_slots(of):
        return
    if of.reduction == "product":
        yield Condition(s, ">")
        return
    body = from_sympy(of.body)
    inside = (
        Condition((variable(y) - end) * side)
        for end, side in zip(ends, (1, -1), strict=True)
        if end is not None
    )
    fixed = Interval(*(None if symbols_of(end) else end for end in ends))
    region, bounded = Region({y: fixed}, tuple(inside), given=tuple(known)), False
    smooth = symbols_of(body) == {y} and not of.body.has(sympy.Piecewise)
    if smooth and (slope := sign_on(derivative(body, y), region)):
        for end, side in zip(ends, (slope, -slope), strict=True):
            if end is not None:
                with suppress(DivisionError):  # it is unbounded towards that end
                    extreme = substitute(body, {y: end})
                    yield Condition((s - extreme * (size if of.reduction == "sum" else 1)) * side)
                    bounded = True
    if not bounded and (sign := sign_on(body, region)):
        yield Condition(s * sign)


def with_extreme_bounds(term: Term) -> Term:
    """The term with one bound, θ ≥ max(c, max yᵢ), where a statistic and others bound a variable.

    The engine would otherwise give a case for each order of the bounds.
    """
    region = term.region
    for x, axis in region.axes.items():
        own = (c for c in region.conditions if c.symbols & region.variables == {x})
        lines = {c: line for c in own if c.relation == ">=" and (line := linear(c.scalar, x))}
        for side, extreme, fixed in ((1, sympy.Max, axis.lower), (-1, sympy.Min, axis.upper)):
            ends = {
                c: -intercept / slope
                for c, (intercept, slope) in lines.items()
                if isinstance(slope, fmpq) and slope * side > 0
            }
            if axis.discrete or not any(statistics_of(symbols_of(e)) for e in ends.values()):
                continue
            known = Region(given=region.given)
            rivals = [*ends.values()]
            if fixed is not None and all(sign_on(e - fixed, known) != side for e in rivals):
                rivals.append(fixed)
                wider = fmpq() if sign_on(fixed, known) == side else None
                axis = Interval(wider, axis.upper) if side > 0 else Interval(axis.lower, wider)
                region = region.along(x, axis)
            if len(rivals) > 1:
                end = apply(extreme, *rivals)
                kept = (c for c in region.conditions if c not in ends)
                region = replace(region, conditions=(*kept, Condition((variable(x) - end) * side)))
    return Term(term.kernel, region)
