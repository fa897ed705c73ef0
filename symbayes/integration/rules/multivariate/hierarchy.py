"""The parameters of many groups, which are independent given those that the groups share."""

from collections.abc import Iterator
from functools import partial
from itertools import starmap
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel, base_symbols, power, product
from symbayes.algebra.regions import Condition, Points, Region
from symbayes.algebra.signs import may_vanish
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import answering
from symbayes.derivation.compact import compact
from symbayes.derivation.display import show
from symbayes.derivation.formulas import elided, listed
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Symbol, terms_of, variable
from symbayes.integration.rule import Integrand, JointProblem, MultivariateRule, UnivariateRule
from symbayes.integration.rules.discrete.finite import ShortSum
from symbayes.integration.rules.wording import MOST_ROWS
from symbayes.numerics.series.finite import finite_range
from symbayes.runtime.records import record

_FEWEST_GROUPS = 3  # with two, the shared parameter may as well go first
_GROUPS_SHOWN = 3
_FEW_VARIABLES = 8  # whose factors may be read together
_EXPANDED_GROUP_DIGITS = 200  # a longer sum stays lazy, as the product of many would be slow


@record
class Hierarchy(MultivariateRule):
    """∫ g(φ) Π fᵢ(θᵢ, φ) dθ dφ = ∫ g(φ) Π (∫ fᵢ(θᵢ, φ) dθᵢ) dφ.

    Integrating φ first would tie every θᵢ to every other.
    """

    groups: tuple[tuple[Integrand, UnivariateRule], ...]
    rest: Term
    conditions: tuple[Condition, ...]

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, keep, region = problem.term, problem.keep, problem.term.region
        if len(region.axes) <= _FEWEST_GROUPS:
            return None
        met, groups, shifts = _neighbours(term), [], []
        bound = keep.union(
            region.point_symbols, *region.simplices, *(c.symbols for c in region.conditions)
        )
        minor = {x for x in met.keys() - bound if any(len(met[y]) > len(met[x]) for y in met[x])}
        # No two groups meet, and that is far quicker to test than their integrals are to match.
        if (
            sum(len(minor) - len(minor & met[x]) + 1 >= _FEWEST_GROUPS for x in minor)
            < _FEWEST_GROUPS
        ):
            return None
        turns = sorted(filter(minor.__contains__, met), key=partial(_turn, met, region))
        for x, near in _with_factors(turns, term.kernel):
            if x in bound or (factors := _held(near, x, region)) is None:
                continue
            inner, shift = factors
            integrand = Integrand(inner, x, region.axes[x], region)
            found = next(problem.engine.solutions(integrand), None)
            if found and all(_holds(c, integrand) for c in found.conditions):
                groups.append((integrand, found))
                shifts.append(shift)
                bound |= inner.symbols
        if len(groups) < _FEWEST_GROUPS:
            return None
        own = frozenset(integrand.x for integrand, _ in groups)
        outer = term.kernel.split(own)[1] / product(shifts)
        rest = Term(product((outer, *starmap(_value, groups))), region.without(own))
        return cls(tuple(groups), rest, tuple(c for _, found in groups for c in found.conditions))

    @property
    def separated(self) -> tuple[Integrand, ...]:
        return tuple(integrand for integrand, _ in self.groups)

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (self.rest,)

    def steps(self) -> Iterator[Step]:
        own = listed(elided(self.groups, lambda group: show(variable(group[0].x)), 6))
        held = NO_SYMBOLS.union(*(integrand.kernel.symbols for integrand, _ in self.groups))
        held |= Region({group.x: group.axis for group, _ in self.groups}).point_symbols
        fixed = listed(show(variable(x)) for x in self.rest.region.axes if x in held)
        alike = " The first few show how they go." * (len(self.groups) > _GROUPS_SHOWN)
        yield step(("With ", *fixed, " fixed, the integrals over ", *own, " separate." + alike))
        first, found = self.groups[0]
        yield from answering(found.steps(), first.posed(), found.value)
        for integrand, found in self.groups[1:_GROUPS_SHOWN]:
            posed, value = integrand.posed(), _value(integrand, found)
            yield from answering([step("In the same way,", posed, compact(value))], posed, value)


def _turn(met: dict[Symbol, set[Symbol]], region: Region, x: Symbol) -> tuple[int, bool]:
    """The least entangled go first, and a group's location before its scale, whose integral would
    leave the location inside a special function."""
    axis = region.axes[x]
    return len(met[x]), axis.lower is not None or axis.upper is not None


def _with_factors(variables: list[Symbol], kernel: Kernel) -> Iterator[tuple[Symbol, Kernel]]:
    """Each variable with a short kernel that has all its factors, so none reads every group's."""
    if len(variables) <= _FEW_VARIABLES:
        yield from ((x, kernel) for x in variables)
        return
    middle = len(variables) // 2
    for half in (variables[:middle], variables[middle:]):
        yield from _with_factors(half, kernel.split(frozenset(half))[0])


def _held(kernel: Kernel, x: Symbol, region: Region) -> tuple[Kernel, Kernel] | None:
    """The factors that hold x, and what they borrow from the rest; None if parting them makes a
    pole that has weight.

    p^(3 − x) would part into p^(−x) and p³. A short sum takes the whole of it, and so has no pole.
    """
    inner, axis = kernel.split(frozenset({x}))[0], region.axes[x]
    short = isinstance(axis, Points) or 0 < len(finite_range(axis) or ()) <= MOST_ROWS
    shifts = []
    for base, e in inner.powers.items():
        if not isinstance(base, Poly) or x in base.free_symbols:
            continue
        slope = e / variable(x)
        end = (axis.lower if slope > 0 else axis.upper) if isinstance(slope, fmpq) else None
        if short and isinstance(end, fmpq):
            shifts.append(power(base, -slope * end))
        elif may_vanish(base, region):
            return None
    shift = product(shifts)
    return inner * shift, shift


def _value(integrand: Integrand, found: UnivariateRule) -> Kernel:
    """A group's integral; as one polynomial if it is a short sum of them, for exact modes."""
    value, axes = found.value, integrand.region.axes
    smooth = not any(axes[y].discrete for y in value.symbols if y in axes)
    if (
        isinstance(found, ShortSum)
        and smooth
        and value.closed
        and value.digits < _EXPANDED_GROUP_DIGITS
    ):
        exact = value.exact
        if isinstance(exact, Poly) and all(g in exact.free_symbols for g in exact.generators):
            return as_kernel(exact)
    return value


def _holds(condition: Condition, integrand: Integrand) -> bool:
    """Whether what a rule assumes is proved, or else concerns no other parameter."""
    s, region = condition.scalar, integrand.region
    proved = condition.symbols.isdisjoint(region.variables) or integrand.sign(s) == 1
    return proved and not (condition.relation == ">" and may_vanish(s, region))


def _neighbours(term: Term) -> dict[Symbol, set[Symbol]]:
    """For each variable, those that share a factor with it, and itself."""
    kernel, region = term.kernel, term.region
    links = {
        base_symbols(base).union(*(g.free_symbols for g, _ in monomial))
        for base, e in (*kernel.powers.items(), (fmpq(1), kernel.exponent))
        for monomial in terms_of(e)
    }
    links |= {a.symbols | {x} for x, a in region.axes.items() if isinstance(a, Points)}
    met = {x: {x} for x in region.axes}
    for link in links:
        for x in (tied := link & region.variables):
            met[x] |= tied
    return met
