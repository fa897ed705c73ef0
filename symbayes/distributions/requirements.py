"""What must hold wherever a prior has weight: arguments in range, no negative density, and the
SymPy assumptions of its variables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace

import sympy
from flint import fmpq

from symbayes.algebra.cells import branches, branching
from symbayes.algebra.cuts import fold, is_whole
from symbayes.algebra.evaluation import sign
from symbayes.algebra.feasibility import fractional_point, occupied, witness
from symbayes.algebra.inequalities import Sign
from symbayes.algebra.kernel import ONE, Factor, Kernel, Total
from symbayes.algebra.regions import (
    EVERYWHERE,
    Axis,
    Condition,
    Points,
    Region,
    Relation,
    whole_number,
)
from symbayes.algebra.signs import CLEARANCE, sign_on
from symbayes.algebra.terms import Term, possible
from symbayes.data.reading import shown
from symbayes.data.samples import Tally
from symbayes.errors import InputError, SymbayesError
from symbayes.exact import balls
from symbayes.exact.polynomials import split, substitute
from symbayes.exact.scalars import (
    Expr,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.results.provisos import Implied, Premise, Throughout
from symbayes.runtime.records import compared

_PLACES = {0: "at 0", -1: "below 0", 1: "above 0"}
_SIGNS = ("positive", "negative", "zero", "nonnegative", "nonpositive", "nonzero")
_KINDS = ("prime", "composite", "even", "odd", "integer", "rational", "algebraic", "real", "finite")
_TESTED_RUN = (
    300  # of whole numbers; below 10⁹, each kind and its opposite occur in any run so long
)


@compared
class Requirement:
    """`scalar` is in `relation` to zero, and a whole number if `whole`; `demand` says so in words,
    as in "Bernoulli's p must lie between 0 and 1"."""

    scalar: Scalar
    relation: Relation
    demand: str
    whole: bool = False
    throughout: Region | None = field(default=None, hash=False)
    """The range of a further variable, if it must hold for all of that."""
    implied: bool = False
    """Whether it holds of any data that are possible, and so asks nothing of a prior."""

    @property
    def symbols(self) -> frozenset[Symbol]:
        """Those that it asks something of."""
        own, region = symbols_of(self.scalar), self.throughout
        return own if region is None else (own | region.symbols) - region.variables

    @property
    def condition(self) -> Condition:
        """What may then be assumed of the parameters."""
        return Condition(fmpq(1)) if self.throughout else Condition(self.scalar, self.relation)


def finite_total(conditions: Iterable[Condition]) -> tuple[Requirement, ...]:
    """What a normalising integral assumed, for a prior on its symbols to be held to."""
    demand = "This density's total is known only where {}"
    return tuple(
        Requirement(c.scalar, c.relation, demand.format(c.expression())) for c in conditions
    )


def whole_numbers(what: str, *ends: Scalar | None) -> tuple[Requirement, ...]:
    """That the symbolic ones among some ends are whole numbers."""
    conditions = (whole_number(end) for end in ends if end is not None and symbols_of(end))
    return tuple(Requirement(c.scalar, "==", f"{what} must be a whole number") for c in conditions)


def counting(what: str, *counts: Scalar, least: int = 0) -> tuple[Requirement, ...]:
    """That the symbolic ones among some counts are whole numbers, from the `least` up."""
    demand = f"{what} must be a whole number, {least} or more"
    return tuple(Requirement(n - least, ">=", demand, whole=True) for n in counts if symbols_of(n))


def of_sample(sample: Tally, *, whole: bool) -> tuple[Requirement, ...]:
    """Of symbolic data, that frequencies count, and values may have to be `whole`."""
    if not sample.symbols:
        return ()
    values = whole_numbers("An observed count", *sample.irrational) if whole else ()
    return counting("A frequency", *(count for _, count in sample.items)) + values


def covered(arguments: Iterable[Scalar], symbols: frozenset[Symbol]) -> tuple[Requirement, ...]:
    """That some branch applies, of each Piecewise that has no last resort."""
    tables = (t for g in branching(arguments, symbols) for t in g.atoms(sympy.Piecewise))
    return tuple(
        Requirement(
            from_sympy(sympy.Piecewise((1, sympy.Or(*(c for _, c in table.args))), (0, True))),
            ">",
            f"{shown(table)} must have a branch for every value",
        )
        for table in tables
        if table.args[-1].cond is not sympy.true
    )


def over(requirements: Iterable[Requirement], priors: Sequence[Term]) -> tuple[Requirement, ...]:
    """What requirements still ask of the symbols that have no prior."""
    found = []
    regions = [(t.region, t.region.symbols <= t.region.variables) for t in priors]
    for r in requirements:
        symbols = r.symbols
        for region, closed in regions:
            if symbols.isdisjoint(region.variables):
                found.append(r)
                break
            if r.implied or (symbols <= region.variables and (closed or _is_proved(r, region))):
                continue
            whole = replace(region, given=())
            if not (region.conditions or region.point_symbols):
                whole = region.near(symbols)
            # Under other names, as the same letters may serve again in a model built on this one.
            names = {x: sympy.Dummy(x.name) for x in whole.axes}
            whole &= r.throughout or EVERYWHERE
            scalar = substitute(r.scalar, {x: variable(new) for x, new in names.items()})
            found.append(
                replace(r, scalar=scalar, throughout=Term(ONE, whole).renamed(names).region)
            )
    return tuple(found)


def premises(requirements: Iterable[Requirement]) -> tuple[Premise, ...]:
    """Requirements on symbols that stay, as the conditions of a result."""
    found: list[Premise] = []
    for r in requirements:
        conditions, region = [Condition(r.scalar, r.relation)], r.throughout or EVERYWHERE
        if r.implied:
            found.append(Implied(Sign.of(r.condition)))
            continue
        if r.whole:
            counted, rest = split(r.scalar, region.variables)
            conditions.append(whole_number(rest if is_whole(counted, region) else r.scalar))
        found += (Throughout(c, region) if r.throughout else c for c in conditions)
    return tuple(found)


def require_on(
    requirements: Sequence[Requirement], priors: Sequence[Term], subject: str = "the prior"
) -> None:
    """Refuse a prior that puts weight where a requirement fails."""
    regions = [cell for term in priors for cell in fold(term.region)] if requirements else []
    for requirement in requirements:
        for region in regions:
            asks = not requirement.implied and requirement.symbols & region.variables
            if asks and not _is_proved(requirement, region):
                _require_in_each_branch(
                    requirement, region & (requirement.throughout or EVERYWHERE), subject
                )


def unproved(requirements: Iterable[Requirement], priors: Sequence[Term]) -> list[Requirement]:
    """Those that are left in doubt by some priors, whose own arguments may be anything."""

    def is_kept(r: Requirement, region: Region) -> bool:
        return r.symbols <= region.variables and _is_proved(r, region)

    return [r for r in requirements if not all(is_kept(r, term.region) for term in priors)]


def _is_proved(requirement: Requirement, region: Region) -> bool:
    """Whether it is proved from what is near its own symbols, and so at a cost that does not grow
    with the model. If not, the whole region may still keep it."""
    scalar = requirement.scalar
    near = region.near(requirement.symbols) & (requirement.throughout or EVERYWHERE)

    def holds(s: Scalar, cell: Region) -> bool:
        if not _has_sign(Condition(s, requirement.relation), cell):
            return False
        return not requirement.whole or (
            not cell.point_symbols and fractional_point(s, Region(cell.axes)) is None
        )

    # A weak sign says nothing of a branch that is 0, or a fraction, on a whole interval.
    if requirement.relation == ">=" and not requirement.whole and holds(scalar, near):
        return True
    try:
        found = branches(branching([scalar], near.variables), near)
        return all(holds(substitute(scalar, values), cell) for values, cell in found)
    except SymbayesError:  # in a branch that the whole region may not reach
        return False


def _has_sign(condition: Condition, region: Region) -> bool:
    """Whether a condition is proved to hold wherever a region has weight."""
    side = sign_on(condition.scalar, region)
    if side is None or not condition.accepts(side):
        return False
    held = condition.symbols & region.variables
    if condition.accepts(0) or not any(region.axes[x].discrete for x in held):
        return True
    return sign_on(condition.scalar - CLEARANCE, region) == 1


def _require_in_each_branch(requirement: Requirement, region: Region, subject: str) -> None:
    scalar = requirement.scalar
    for values, cell in branches(branching([scalar], region.variables), region):
        branch = replace(requirement, scalar=substitute(scalar, values)) if values else requirement
        point = _failure(branch, cell)
        if point is None:
            continue
        if values:  # the variables that choose the branch belong in the message too
            chosen = Term(ONE, cell).subs(point)
            named = (Condition(variable(x) ** 2) for x in symbols_of(scalar) - point.keys())
            point |= (chosen and witness(chosen.region.where(named))) or {}
        remedy = _remedy(requirement, point, region)
        remedy = f"Correct that branch, or {remedy}" if values else remedy[0].upper() + remedy[1:]
        raise InputError(f"{requirement.demand}, but {subject} allows {_written(point)}. {remedy}.")


def _remedy(requirement: Requirement, point: dict[Symbol, Scalar], region: Region) -> str:
    variables = sorted(requirement.symbols & region.variables, key=str)
    names = ", ".join(map(str, variables))
    condition = Condition(substitute(requirement.scalar, point), requirement.relation)
    linear = isinstance(requirement.scalar, Poly) and requirement.scalar.slopes
    if requirement.relation == "==" and variables[1:] and linear:
        return f"give them one prior, such as {{({names}): Dirichlet({[1] * len(variables)})}}"
    if requirement.relation == "==" or (not condition.symbols and condition.holds()):
        return f"use a prior for {names} that makes it whole, such as a DiscreteUniform"
    if variables[1:]:
        return f"narrow the priors of {names}, or write the range of one in terms of the others"
    if all(isinstance(region.axes[x], Points) for x in variables):
        return f"use a prior for {names} without that value"
    return f"use a prior that keeps {names} in range, or cut this one with .truncate(lower, upper)"


def _failure(requirement: Requirement, region: Region) -> dict[Symbol, Scalar] | None:
    condition = Condition(requirement.scalar, requirement.relation)
    point = None
    if not _has_sign(condition, region):
        failures = (witness(region.where([c])) for c in condition.complement())
        point = next((found for found in failures if found is not None), None)
    if point is None and requirement.whole:
        point = fractional_point(requirement.scalar, region)
    return point


def _written(point: dict[Symbol, Scalar]) -> str:
    return ", ".join(sorted(f"{x.name} = {value}" for x, value in point.items()))


def require_not_negative(terms: Iterable[Term], what: str, remedy: str) -> None:
    """Refuse an expression that is negative, or not real, where its region has weight."""
    for term in terms:
        for region in fold(term.region):
            for scalar, fault in _must_not_be_negative(term.kernel, region):
                if symbols_of(scalar) - region.variables:
                    continue
                point = witness(region.where([Condition(-scalar, ">")]))
                if point is not None:
                    where = f" at {_written(point)}" if point else ""
                    raise InputError(f"The {what} is {fault}{where}. {remedy}")


def not_negative(terms: Iterable[Term]) -> Iterator[Requirement]:
    """What keeps a density from being negative, where that depends on its parameters."""
    for term in terms:
        own = term.renamed({x: sympy.Dummy(x.name) for x in term.region.axes})
        for region in fold(own.region):
            for scalar, fault in _must_not_be_negative(own.kernel, region):
                if (symbols_of(scalar) | region.symbols) - region.variables:
                    demand = f"The density must nowhere be {fault}"
                    yield Requirement(scalar, ">=", demand, throughout=region)


def _must_not_be_negative(kernel: Kernel, region: Region) -> list[tuple[Scalar, str]]:
    """The scalars on whose signs the kernel's depends, where those signs are not proved."""
    doubts: list[tuple[Scalar, str]] = []
    signed: Scalar = fmpq(sign(Kernel(kernel.coefficient, {})))
    for base, e in kernel.powers.items():
        n = as_integer(e)
        if isinstance(base, Total) and n == 1:
            if any(_must_not_be_negative(part, region) for part in base.parts):
                signed *= sign_on(base.exact_once, region) or base.exact_once
        elif not isinstance(base, Factor) and (n is None or n % 2):
            side = sign_on(base, region)
            if n is not None:
                signed *= side or base
            elif side not in (0, 1):
                doubts.append((base, "not a real number"))
    return doubts + [(signed, "negative")] * (isinstance(signed, Poly) or signed < 0)


def require_assumptions(variables: Iterable[Symbol], terms: Sequence[Term]) -> None:
    """Refuse a distribution with weight where one of its variables is declared not to be.

    SymPy simplifies by assumptions before anything arrives here: of a positive w, `w > 0` is plain
    truth and `Abs(w)` is w.
    """
    for x in variables:
        if len(declared := x.assumptions0) < 2:
            continue
        near = [Term(ONE, term.region.near(frozenset({x}))) for term in terms]
        alone = all(term.region.symbols == {x} for term in near)
        if alone and not any(_faults(x, declared, near)):
            continue
        if fault := next(_faults(x, declared, terms), None):
            fact, place = fault
            raise InputError(
                f"The symbol {x} is declared with {fact}={declared[fact]}, but its distribution "
                f"allows weight {place}. SymPy simplifies events and formulas by assumptions, so "
                f'answers would be wrong. Make the symbol without them: Symbol("{x.name}").'
            )


def require_undecided(variables: Iterable[Symbol], terms: Sequence[Term], event: Expr) -> None:
    """Refuse an event that SymPy has decided, and whose symbol is therefore unknown, unless a
    positive symbol would be right for the distribution, and an integer one for its atoms."""
    for x in variables:
        atoms = (v for axis in _axes(x, terms) if isinstance(axis, Points) for v in _values(axis))
        if any(_has_weight(x, side, terms) for side in (0, -1)):
            example, fact, place = "w > 0", "positive", "at or below 0"
        elif (atom := next((v for v in atoms if not v.is_integer), None)) is not None:
            example, fact, place = "Eq(w, 1/2)", "integer", f"at {shown(atom)}"
        else:
            continue
        raise InputError(
            f"The event arrived as plain {event}, so its symbol is lost. SymPy decides {example} "
            f"from assumptions such as {fact}=True, and this distribution has weight {place}. "
            'Use a symbol without assumptions, such as Symbol("w"). For an event that is '
            f"{event} whatever w is, ask Model(1, {{w: distribution}}).prior()."
        )


def require_discrete_keys(keys: Iterable[Expr], terms: Sequence[Term]) -> None:
    """Refuse an event that gives one value to something continuous."""
    for key in keys:
        if not (key.is_Symbol or key.is_rational_function()):
            continue  # it may have steps, as floor(x) has
        for x in sorted(key.free_symbols, key=str):
            axes = [term.region.axes.get(x) for term in terms]
            if axes and all(axis and not axis.discrete for axis in axes):
                raise InputError(
                    f"{shown(key)} is continuous, so no one value of it has probability. Give it a "
                    f"range, as in ({shown(key)} > a) & ({shown(key)} < b). If its value was "
                    "observed, give that to its distribution's .likelihood, in a Model."
                )


def _axes(x: Symbol, terms: Sequence[Term]) -> Iterator[Axis]:
    return (cell.axes[x] for term in possible(terms) for cell in fold(term.region))


def _faults(
    x: Symbol, declared: dict[str, bool], terms: Sequence[Term]
) -> Iterator[tuple[str, str]]:
    """Each assumption that fails, and where."""
    for side, place in _PLACES.items():
        fact = _denied(sympy.Integer(side), _SIGNS, declared)
        if fact and _has_weight(x, side, terms):
            yield fact, place
    kinds = [kind for kind in _KINDS if kind in declared]
    if all(declared[kind] and kind in ("real", "finite") for kind in kinds):
        return
    for axis in _axes(x, terms):
        if not axis.discrete:  # almost every real number is like π
            if fact := _denied(sympy.pi, kinds, declared):
                yield fact, "on a continuous range"
            continue
        for value in _values(axis):
            if fact := _denied(value, kinds, declared):
                yield fact, f"at {shown(value)}"


def _denied(value: Expr, facts: Iterable[str], declared: dict[str, bool]) -> str | None:
    """The first declared fact that is not known to hold of a value; one that says yes, if any."""
    failed = [f for f in facts if f in declared and getattr(value, f"is_{f}") is not declared[f]]
    return min(failed, key=lambda fact: not declared[fact], default=None)


def _values(axis: Axis) -> Iterator[Expr]:
    if isinstance(axis, Points):
        return map(to_sympy, axis.values)
    last = None if axis.upper is None else balls.floor(axis.upper)
    first = (last or 0) - _TESTED_RUN + 1 if axis.lower is None else balls.floor(axis.lower)
    return (
        sympy.Integer(k) for k in range(first, first + _TESTED_RUN) if last is None or k <= last
    )


def _has_weight(x: Symbol, side: int, terms: Sequence[Term]) -> bool:
    """Whether x may have this sign, at some values of any symbols that have no prior."""
    relation: Relation = ">" if side else "=="
    for term in terms:
        axis = term.region.axes[x]
        end = axis.upper if side > 0 else axis.lower
        beyond = end is not None and balls.sign(end) * (side or -1) < (1 if side else 0)
        if beyond or not (side or axis.discrete):
            continue
        (weighted,) = possible([term])
        moving = isinstance(axis, Points) and any(map(symbols_of, axis.values))
        for value in axis.values if isinstance(axis, Points) and moving else (variable(x),):
            region = weighted.region.where([Condition(value * (side or 1), relation)])
            if (found := occupied(region)) or (found is None and witness(region) is not None):
                return True
    return False
