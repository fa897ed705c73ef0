"""A simplex under a condition, or beside other factors, is reduced to the shares that matter."""

from collections.abc import Iterator, Sequence
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import Factor, product
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import IT, Claimed, Equation, Leaf, Prose, Step, Sum, step
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Scalar, Symbol, add, variable
from symbayes.integration.rule import JointRule
from symbayes.integration.rules.multivariate.simplices import (
    Shares,
    beta,
    fresh,
    kernel_degree,
    monomial,
    positivity,
    share_names,
    simplex,
    without_last,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record


@record
class _Reduction(JointRule):
    """The integral over a simplex becomes `reduced`, which has fewer variables."""

    found: Shares

    @property
    def reduced(self) -> Term | None:
        raise NotImplementedError

    @property
    def reason(self) -> Prose:
        raise NotImplementedError

    @property
    def remainder(self) -> tuple[Term, ...]:
        outside = Term(self.found.outside, self.found.elsewhere)
        return () if self.reduced is None else (self.reduced * outside,)

    def steps(self) -> Iterator[Step]:
        after = show(0) if self.reduced is None else show_integral([self.reduced])
        yield step(self.reason, show_integral([self.found.inside]), after)


@record
class Proportions(_Reduction):
    """Where only the ratios within some shares matter, their total separates from them.

    With pᵢ = s·uᵢ for those shares and f of degree d in them,
    ∫ Π pᵢ^(αᵢ − 1) f(p) dp = B(Σ αᵢ + d, the other α) ∫ Π uᵢ^(αᵢ − 1) f(u) du.
    """

    involved: tuple[Symbol, ...]
    outer: tuple[Scalar, ...]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            held = found.others.symbols.union(*(c.symbols for c in found.conditions))
            involved = tuple(p for p in found.shares if p in held)
            if not found.conditions or len(involved) == len(found.shares):
                continue
            degree = kernel_degree(found.others, found.conditions, frozenset(involved))
            if degree is None or len(involved) < 2 or not keep.isdisjoint(found.shares):
                continue
            alphas = dict(zip(found.shares, found.alphas, strict=True))
            outer = (degree + add(alphas.pop(p) for p in involved), *alphas.values())
            if (assumed := positivity(outer, term.region)) is not None:
                return cls(found, involved, outer, assumed)
        return None

    @cached_property
    def _proportions(self) -> tuple[Symbol, ...]:
        return fresh(self.found.term, *share_names(len(self.involved)))

    @cached_property
    def reduced(self) -> Term | None:
        found, us = self.found, self._proportions
        alphas = [a for p, a in zip(found.shares, found.alphas, strict=True) if p in self.involved]
        kernel = beta(self.outer) * monomial(self.involved, alphas) * found.others
        term = Term(kernel, simplex(self.involved).where(found.conditions))
        term = term.renamed(dict(zip(self.involved, us, strict=True)))
        return without_last(term, us, us[1]) if len(us) == 2 else term

    @property
    def reason(self) -> Prose:
        shares = add(map(variable, self.involved))
        first = variable(self.involved[0]) / shares
        return (
            *("Only the proportions within ", quoted(shares), " matter here, such as "),
            *(show(variable(self._proportions[0])), " = ", quoted(first)),
            ". They have a Dirichlet kernel of their own, with the same powers, and the rest "
            "integrates to a beta function.",
        )


@record
class Aggregation(_Reduction):
    """Shares that enter only through their sum q merge into one, whose parameter is their sum.

    ∫ p₁^(α₁ − 1) p₂^(α₂ − 1) dp₁ = B(α₁, α₂) q^(α₁ + α₂ − 1), where p₁ + p₂ = q.
    """

    groups: tuple[tuple[Symbol, ...], ...]
    keep: frozenset[Symbol]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            groups = _alike(found, keep)
            merged = {p for group in groups if len(group) > 1 for p in group}
            alphas = (a for p, a in zip(found.shares, found.alphas, strict=True) if p in merged)
            if merged and (assumed := positivity(alphas, term.region)) is not None:
                return cls(found, groups, keep, assumed)
        return None

    @cached_property
    def _sums(self) -> tuple[Symbol, ...]:
        """The symbol for each group's total."""
        count = sum(len(group) > 1 for group in self.groups[: -1 if self._opened else None])
        names = [f"q{i + 1}" for i in range(count)] if count > 1 else ["q"] * count
        letters = iter(fresh(self.found.term, *names))
        return tuple(next(letters, g[0]) if len(g) > 1 else g[0] for g in self.groups)

    @property
    def _opened(self) -> bool:
        """Whether the last group is written as what the others leave of 1."""
        return len(self.groups) <= 2 and self.keep.isdisjoint(self.groups[-1])

    @cached_property
    def reduced(self) -> Term | None:
        found, sums = self.found, self._sums
        alpha = dict(zip(found.shares, found.alphas, strict=True))
        alphas = [[alpha[p] for p in group] for group in self.groups]
        values: dict[Symbol, Scalar] = {p: fmpq() for group in self.groups for p in group[1:]}
        values |= {group[0]: variable(q) for group, q in zip(self.groups, sums, strict=True)}
        others = Term(found.others, Region(conditions=found.conditions)).subs(values)
        if others is None:
            return None
        kernel = product(map(beta, alphas)) * monomial(sums, map(add, alphas))
        term = Term(kernel, simplex(sums)) * others
        return without_last(term, sums, sums[-1]) if self._opened else term

    @property
    def reason(self) -> Prose:
        totals: list[Scalar] = [variable(q) for q in self._sums]
        if self._opened:
            totals[-1] = 1 - add(totals[:-1])
        merges = [
            word
            for group, q in zip(self.groups, totals, strict=True)
            if len(group) > 1
            for word in (", and ", quoted(add(map(variable, group))), " = ", quoted(q))
        ]
        return (
            "Shares that matter only through their sum can be merged: their Dirichlet parameters "
            "add, and the split between them integrates to a beta function. Here ",
            *merges[1:],
            ".",
        )


def _alike(found: Shares, keep: frozenset[Symbol]) -> tuple[tuple[Symbol, ...], ...]:
    """The shares, grouped so that all else depends on the sums of the groups alone."""
    kernel, apart = found.others, set(keep)
    scalars = [kernel.exponent, *kernel.powers.values(), *(c.scalar for c in found.conditions)]
    for base in kernel.powers:
        if isinstance(base, Factor):
            apart |= base.symbols
        else:
            scalars.append(base)
    groups: dict[Symbol | Sequence[Scalar], list[Symbol]] = {}
    for p in found.shares:
        slopes = p if p in apart else tuple(derivative(s, p) for s in scalars)
        groups.setdefault(slopes, []).append(p)
    held = apart.union(kernel.symbols, *(c.symbols for c in found.conditions))
    order = sorted(groups.values(), key=lambda group: (group[0] not in keep, group[0] not in held))
    return tuple(map(tuple, order))


@record
class LastShare(_Reduction):
    """One share is what the others leave of 1, and the others are ordinary variables."""

    last: Symbol

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            held = found.others.symbols.union(*(c.symbols for c in found.conditions))
            if loose := [p for p in reversed(found.shares) if p not in keep]:
                return cls(found, min(loose, key=held.__contains__))
        return None

    @cached_property
    def reduced(self) -> Term | None:
        return without_last(self.found.inside, self.found.shares, self.last)

    def steps(self) -> Iterator[Step]:
        left = 1 - add(variable(p) for p in self.found.shares if p != self.last)
        others = (Leaf(p) for p in self.found.shares if p != self.last)
        rest = Claimed(show(left), Equation((Sum((*others, Leaf(IT))), show(1))))
        yield step(("The shares total 1, so ", show(variable(self.last)), " = ", rest, "."))
