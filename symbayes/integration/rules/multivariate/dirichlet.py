"""Dirichlet kernels on a whole simplex, times a short polynomial."""

import math
from collections.abc import Iterator
from typing import Self

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, total
from symbayes.algebra.regions import Condition
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show, show_named, show_value
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Call, Fraction, Node, Product, Step, equation, step
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, add, as_integer, variable
from symbayes.integration.rule import JointRule, Named
from symbayes.integration.rules.discrete.identities import rising
from symbayes.integration.rules.multivariate.monomials import Monomials, monomials
from symbayes.integration.rules.multivariate.simplices import (
    Shares,
    beta,
    fresh,
    monomial,
    positivity,
    simplex,
)
from symbayes.integration.rules.wording import above_zero
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_MOST_TERMS = 64
_MOST_SHOWN = 6


@record
class DirichletKernel(JointRule):
    """∫ Π pᵢ^(αᵢ − 1) dp = B(α) = Π Γ(αᵢ) / Γ(Σ αᵢ), over all shares but one."""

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
                polynomial = monomials(found.others, found.shares, _MOST_TERMS)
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
        found = self.found
        return None if self._alone else (Term(found.outside * self.area, found.elsewhere),)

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
        yield step(reason, posed, *[show(areas)] * (len(self.polynomial) <= _MOST_SHOWN), value)

    def _identity(self) -> Step:
        shares = self.found.shares
        if len(shares) > _MOST_SHOWN:
            return step(
                "The integral of a Dirichlet kernel is the multivariate beta function B: the "
                "product of the gamma functions of the parameters, over that of their sum."
            )
        names = fresh(self.found.term, *(f"alpha{i + 1}" for i in range(len(shares))))
        alphas = tuple(map(variable, names))
        posed = show_integral([Term(monomial(shares, alphas), simplex(shares))])
        return Step(
            ("The integral of a Dirichlet kernel is the multivariate beta function.",),
            (equation(posed, show(beta(alphas)), *_in_gammas(alphas)),),
            assuming=above_zero(*alphas),
        )


def _is_mixture(found: Shares) -> bool:
    """Whether a longer polynomial ties the shares to other variables, which is for elimination."""
    tied = found.others.symbols & found.term.region.variables - set(found.shares)
    return bool(tied) and monomials(found.others, found.shares, _MOST_SHOWN) is None


def _in_gammas(alphas: tuple[Scalar, ...]) -> Iterator[Node]:
    if len(alphas) <= _MOST_SHOWN:
        whole = all(as_integer(alpha) is not None for alpha in alphas)
        name, shift = ("factorial", 1) if whole else ("gamma", 0)
        *above, below = (Call(name, (show(s - shift),)) for s in (*alphas, add(alphas)))
        yield Fraction(Product(tuple(above), dotted=whole), below)
