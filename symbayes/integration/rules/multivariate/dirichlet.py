"""Integrals over a simplex: a Dirichlet kernel, and the changes of variable that reduce a simplex
under a condition, or beside other factors, to the shares that matter."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, combinations
from typing import Self

from flint import fmpq

from symbayes.algebra.kernel import ONE, Factor, Kernel, as_kernel, product, total
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.derivation.display import quoted, show, show_named, show_value
from symbayes.derivation.formulas import clauses
from symbayes.derivation.identities import local
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Node,
    Product,
    Prose,
    Step,
    Sum,
    equation,
    step,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative
from symbayes.exact.scalars import Scalar, Symbol, add, as_integer, symbols_of, variable
from symbayes.integration.rule import MultivariateRule, Named, fresh
from symbayes.integration.rules.discrete.identities import rising
from symbayes.integration.rules.multivariate.change_of_variables import JointChange
from symbayes.integration.rules.multivariate.polynomials import (
    Monomials,
    homogeneous_degree,
    monomials,
    scalar_degree,
)
from symbayes.integration.rules.multivariate.simplices import (
    Shares,
    beta,
    monomial,
    onto_simplex,
    positivity,
    share_names,
    simplex,
    without_last,
)
from symbayes.integration.rules.wording import above_zero, identity
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0 = fmpq()
_MOST_MOMENTS = 64  # monomials beside the kernel; more are left to elimination
_MOST_GROUPED = 8  # shares, of which every subset is tried
_MOST_BETAS = 6  # shares or terms that are written out


@record
class DirichletKernel(MultivariateRule):
    """∫ Π pᵢ^(αᵢ − 1) dp = B(α) = Π Γ(αᵢ) / Γ(Σ αᵢ), over all shares but one."""

    only_for = "shares"

    found: Shares
    polynomial: Monomials | None
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            if found.conditions or not keep.isdisjoint(found.shares):
                continue
            polynomial = None
            if found.others != ONE:
                polynomial = monomials(found.others, found.shares, _MOST_MOMENTS)
                if polynomial is None or _is_mixture(found):
                    continue
            if (assumed := positivity(found.alphas, term.region)) is not None:
                return cls(found, polynomial, assumed)
            if polynomial is None:
                found.require_convergence()
        return None

    @property
    def _alone(self) -> bool:
        return len(self.found.term.region.axes) == len(self.found.shares)

    @cached_property
    def area(self) -> Kernel:
        """The integral over these shares."""
        alphas = self.found.alphas
        if self.polynomial is None:
            return beta(alphas)
        mean = add(
            math.prod(map(rising, alphas, powers), start=c) * rising(add(alphas), sum(powers), -1)
            for powers, c in self.polynomial.items()
        )
        return beta(alphas) * cancel(mean)

    @property
    def value(self) -> Kernel:
        return self.area if self._alone else ONE

    @property
    def remainder(self) -> tuple[Term, ...] | None:
        return None if self._alone else (self.found.elsewhere * self.area,)

    @property
    def named(self) -> Named | None:
        plain = self._alone and self.polynomial is None
        return Named("Dirichlet", {"alphas": self.found.alphas}) if plain else None

    def recognition(self) -> Iterator[Step]:
        family = show_named("Dirichlet", {"alphas": self.found.alphas})
        why = " density: each parameter is one more than the power of its share."
        yield step(("This is the kernel of a ", family, why))

    def steps(self) -> Iterator[Step]:
        found = self.found
        yield self._identity()
        posed, value = show_integral([found.inside]), show_value(self.area)
        if self.polynomial is None:
            reason = "Each parameter is one more than the power of its share."
            yield step(reason, posed, show(self.area), *_in_gammas(found.alphas), value)
            return
        areas = total(
            as_kernel(c) * beta([a + k for a, k in zip(found.alphas, powers, strict=True)])
            for powers, c in self.polynomial.items()
        )
        reason = "Multiply out the polynomial. Each of its terms gives an integral of this kind."
        yield step(reason, posed, *[show(areas)] * (len(self.polynomial) <= _MOST_BETAS), value)

    def _identity(self) -> Step:
        shares = self.found.shares
        if len(shares) > _MOST_BETAS:
            return identity(
                "The integral of a Dirichlet kernel is the multivariate beta function B: the "
                "product of the gamma functions of the parameters, over that of their sum."
            )
        alphas = local("dirichlet", *(f"alpha{i + 1}" for i in range(len(shares))))
        posed = show_integral([Term(monomial(shares, alphas), simplex(shares))])
        return identity(
            "The integral of a Dirichlet kernel is the multivariate beta function.",
            equation(posed, show(beta(alphas)), *_in_gammas(alphas)),
            assuming=above_zero(*alphas),
        )


def _is_mixture(found: Shares) -> bool:
    """Whether a longer polynomial ties the shares to other variables, which is for elimination."""
    tied = found.others.symbols & found.term.region.variables - set(found.shares)
    return bool(tied) and monomials(found.others, found.shares, _MOST_BETAS) is None


def _in_gammas(alphas: tuple[Scalar, ...]) -> Iterator[Node]:
    if len(alphas) <= _MOST_BETAS:
        whole = all(as_integer(alpha) is not None for alpha in alphas)
        name, shift = ("factorial", 1) if whole else ("gamma", 0)
        *above, below = (Call(name, (show(s - shift),)) for s in (*alphas, add(alphas)))
        yield Fraction(Product(tuple(above), dotted=whole), below)


@record
class _OfShares(JointChange):
    """The integral over a simplex becomes one over fewer variables."""

    found: Shares

    @property
    def before(self) -> Term:
        return self.found.inside

    @property
    def outside(self) -> Term:
        return self.found.elsewhere


@record
class Proportions(_OfShares):
    """Where only the ratios within some shares matter, their total separates from them.

    With pᵢ = s·uᵢ for those shares and f of degree d in them,
    ∫ Π pᵢ^(αᵢ − 1) f(p) dp = B(Σ αᵢ + d, the other α) ∫ Π uᵢ^(αᵢ − 1) f(u) du.
    Two such groups, as the rows of a table are for its odds ratio, separate from each other too.
    """

    only_for = "shares"

    groups: tuple[tuple[Symbol, ...], ...]
    outer: tuple[Scalar, ...]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        tied = (s for s in Shares.each(term) if s.conditions and keep.isdisjoint(s.shares))
        return next(filter(None, map(cls.of, tied)), None)

    @classmethod
    def of(cls, found: Shares, function: Scalar = _0) -> Self | None:
        """A `function` of the shares must depend on the proportions alone too."""
        held = found.ties.symbols | symbols_of(function)
        for groups in _groupings(found.shares, held):
            alphas, totals = dict(found.alpha), []
            for group in map(frozenset, groups):
                degree = homogeneous_degree(found.others, found.conditions, group)
                if degree is None or scalar_degree(function, group) != 0:
                    break
                totals.append(degree + add(map(alphas.pop, group)))
            else:
                outer = (*totals, *alphas.values())
                if (assumed := positivity(outer, found.term.region)) is not None:
                    return cls(found, groups, outer, assumed)
        return None

    @property
    def images(self) -> dict[Symbol, Scalar]:
        """What stands for each share, in a function of the proportions."""
        images: dict[Symbol, Scalar] = {p: variable(u) for p, u in self._proportions.items()}
        return images | {g[1]: 1 - images[g[0]] for g in self.groups if len(g) == 2}

    @cached_property
    def _proportions(self) -> dict[Symbol, Symbol]:
        stems = zip(self.groups, ("uw", "vz"), strict=False)
        names = (name for group, own in stems for name in share_names(len(group), own))
        return dict(zip(chain(*self.groups), fresh(self.found.term, *names), strict=True))

    def changed(self) -> Iterator[Term | None]:
        found, us = self.found, self._proportions
        term: Term | None = found.ties * beta(self.outer)
        for group in self.groups:
            images = {p: variable(us[p]) for p in group}
            alphas = {us[p]: found.alpha[p] for p in group}
            term = term and onto_simplex(term, images, ONE, alphas, opened=len(group) == 2)
        yield term

    @property
    def reason(self) -> Prose:
        sums = [add(map(variable, group)) for group in self.groups]
        examples = [
            (show(variable(self._proportions[group[0]])), " = ", quoted(variable(group[0]) / s))
            for group, s in zip(self.groups, sums, strict=True)
        ]
        return (
            *("Only the proportions ", *clauses([("within ", quoted(s)) for s in sums])),
            *(" matter here, such as ", *clauses(examples)),
            ". Each set has a Dirichlet kernel of its own"
            if sums[1:]
            else ". They have a Dirichlet kernel of their own",
            ", with the same powers, and the rest integrates to a beta function.",
        )


def _groupings(
    shares: Sequence[Symbol], tied: frozenset[Symbol]
) -> Iterator[tuple[tuple[Symbol, ...], ...]]:
    """Those that are tied: in two groups, each way, and then in one."""
    held = tuple(p for p in shares if p in tied)
    for size in range(2, len(held) // 2 + 1) if len(held) <= _MOST_GROUPED else ():
        for group in combinations(held, size):
            yield group, tuple(p for p in held if p not in group)
    if 1 < len(held) < len(shares):
        yield (held,)


@record
class Aggregation(_OfShares):
    """Shares that enter only through their sum q merge into one, whose parameter is their sum.

    ∫ p₁^(α₁ − 1) p₂^(α₂ − 1) dp₁ = B(α₁, α₂) q^(α₁ + α₂ − 1), where p₁ + p₂ = q.
    """

    only_for = "shares"

    groups: tuple[tuple[Symbol, ...], ...]
    keep: frozenset[Symbol]
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            groups = _alike(found, keep)
            merged = {p for group in groups if len(group) > 1 for p in group}
            alphas = (a for p, a in found.alpha.items() if p in merged)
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

    def changed(self) -> Iterator[Term | None]:
        found, groups = self.found, dict(zip(self._sums, self.groups, strict=True))
        merged = {q: [found.alpha[p] for p in group] for q, group in groups.items()}
        images: dict[Symbol, Scalar] = {p: fmpq() for group in self.groups for p in group[1:]}
        images |= {group[0]: variable(q) for q, group in groups.items()}
        constant, alphas = product(map(beta, merged.values())), {q: add(merged[q]) for q in merged}
        yield onto_simplex(found.ties, images, constant, alphas, opened=self._opened)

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
    held = apart | found.ties.symbols
    order = sorted(groups.values(), key=lambda group: (group[0] not in keep, group[0] not in held))
    return tuple(map(tuple, order))


@record
class LastShare(_OfShares):
    """One share is what the others leave of 1, and the others are ordinary variables."""

    only_for = "shares"

    last: Symbol

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        for found in Shares.each(term):
            held = found.ties.symbols
            if loose := [p for p in reversed(found.shares) if p not in keep]:
                return cls(found, min(loose, key=held.__contains__))
        return None

    def changed(self) -> Iterator[Term | None]:
        yield without_last(self.before, self.found.shares, self.last)

    def steps(self) -> Iterator[Step]:
        left = 1 - add(variable(p) for p in self.found.shares if p != self.last)
        others = (Leaf(p) for p in self.found.shares if p != self.last)
        rest = Claimed(show(left), Equation((Sum((*others, Leaf(IT))), show(1))))
        yield step(("The shares total 1, so ", show(variable(self.last)), " = ", rest, "."))
