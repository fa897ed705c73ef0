"""The parameters of many groups, which are independent given those that the groups share."""

from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import base_symbols, product
from symbayes.algebra.regions import Condition, Points
from symbayes.algebra.signs import may_vanish
from symbayes.algebra.terms import Term
from symbayes.exact.records import record
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Symbol, terms_of, variable
from symbayes.integration.rule import Integrand, JointRule, LineRule
from symbayes.integration.wording import listed
from symbayes.steps.compact import compact
from symbayes.steps.display import show
from symbayes.steps.formulas import elided
from symbayes.steps.tree import Step, step

_FEWEST_GROUPS = 3  # with two, the shared parameter may as well go first
_MOST_SHOWN = 3


@record
class Hierarchy(JointRule):
    """∫ g(φ) Π fᵢ(θᵢ, φ) dθ dφ = ∫ g(φ) Π (∫ fᵢ(θᵢ, φ) dθᵢ) dφ.

    Integrating φ first would tie every θᵢ to every other.
    """

    groups: tuple[tuple[Integrand, LineRule], ...]
    rest: Term
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        from symbayes.integration.rules import LINE  # which lists this rule too

        region = term.region
        if len(region.axes) <= _FEWEST_GROUPS:
            return None
        met, kernel, groups = _neighbours(term), term.kernel, []
        bound = set(keep).union(*region.simplices, *(c.symbols for c in region.conditions))
        bound.update(*(a.symbols for a in region.axes.values() if isinstance(a, Points)))
        for x in sorted(met, key=lambda x: len(met[x])):
            if x in bound or all(len(met[y]) <= len(met[x]) for y in met[x]):
                continue
            inner, outer = kernel.split(frozenset({x}))
            # Splitting p^(x − 2) leaves a pole outside, where a discrete variable makes p zero.
            bases = (b for b in inner.powers if isinstance(b, Poly) and x not in b.free_symbols)
            if any(may_vanish(base, region) for base in bases):
                continue
            integrand = Integrand(inner, x, region.axes[x], region)
            found = next(filter(None, (rule.match(integrand) for rule in LINE)), None)
            if found and all(_holds(c, integrand) for c in found.conditions):
                groups.append((integrand, found))
                kernel, bound = outer, bound | inner.symbols
        if len(groups) < _FEWEST_GROUPS:
            return None
        kernel = product((kernel, *(found.value for _, found in groups)))
        rest = Term(kernel, region.without(frozenset(integrand.x for integrand, _ in groups)))
        return cls(tuple(groups), rest, tuple(c for _, found in groups for c in found.conditions))

    @property
    def remainder(self) -> tuple[Term, ...]:
        return (self.rest,)

    def steps(self) -> Iterator[Step]:
        own = listed(elided(self.groups, lambda group: show(variable(group[0].x)), 6))
        held = NO_SYMBOLS.union(*(integrand.kernel.symbols for integrand, _ in self.groups))
        fixed = listed(show(variable(x)) for x in self.rest.region.axes if x in held)
        alike = " The first few show how they go." * (len(self.groups) > _MOST_SHOWN)
        yield step(("With ", *fixed, " fixed, the integrals over ", *own, " separate." + alike))
        yield from self.groups[0][1].steps()
        for integrand, found in self.groups[1:_MOST_SHOWN]:
            yield step("In the same way,", integrand.posed(), compact(found.value))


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
    met = {x: {x} for x in region.axes}
    for link in links:
        for x in (tied := link & region.variables):
            met[x] |= tied
    return met
