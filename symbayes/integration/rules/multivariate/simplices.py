"""A simplex within a term: its Dirichlet kernel, and whatever else holds its shares."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from flint import fmpq

from symbayes.algebra.factors import BetaFunction, GammaRatio
from symbayes.algebra.kernel import ONE, Base, Kernel, Values, as_kernel, gamma, power, product
from symbayes.algebra.regions import UNIT_INTERVAL, Condition, Region
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.errors import DivergenceError
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    Symbol,
    add,
    symbols_of,
    variable,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)


@record
class MultivariateBeta(GammaRatio):
    """B(α₁, …, αₖ) = Π Γ(αᵢ) / Γ(Σ αᵢ). Build it with `beta`."""

    name = "beta"
    alphas: tuple[Scalar, ...]

    @property
    def arguments(self) -> tuple[Scalar, ...]:
        return self.alphas

    def subs(self, values: Values) -> Kernel:
        return beta([substitute(alpha, values) for alpha in self.alphas])

    def unfold(self) -> Kernel:
        return product((*map(gamma, self.alphas), gamma(sum(self.alphas, _0), -1)))


def beta(alphas: Sequence[Scalar]) -> Kernel:
    """The integral of Π pᵢ^(αᵢ − 1) over a simplex."""
    if len(alphas) == 1:
        return ONE
    return as_kernel(BetaFunction(*alphas) if len(alphas) == 2 else MultivariateBeta(tuple(alphas)))


def monomial(shares: Iterable[Symbol], alphas: Iterable[Scalar]) -> Kernel:
    """Π pᵢ^(αᵢ − 1)."""
    return product(power(variable(p), a - 1) for p, a in zip(shares, alphas, strict=True))


def simplex(shares: Sequence[Symbol]) -> Region:
    return Region(dict.fromkeys(shares, UNIT_INTERVAL), simplices=(tuple(shares),))


def share_names(count: int, pair: str = "uw") -> list[str]:
    return [f"{pair[0]}{i + 1}" for i in range(count)] if count > 2 else [*pair]


def positivity(scalars: Iterable[Scalar], region: Region) -> tuple[Condition, ...] | None:
    """What is assumed of free symbols if all are above zero; None if that is false or in doubt."""
    assumed = []
    for s in scalars:
        side, held = sign_on(s, region), symbols_of(s)
        if side in (0, -1) or (side is None and held <= region.variables):
            return None
        if held:
            assumed.append(Condition(s, ">"))
    return tuple(assumed)


@record
class Shares:
    """A term written as outside × Π pᵢ^(αᵢ − 1) × others, where `others` holds the shares too."""

    term: Term
    alpha: Mapping[Symbol, Scalar]
    others: Kernel
    outside: Kernel
    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, term: Term, shares: tuple[Symbol, ...]) -> Shares:
        held = frozenset(shares)
        alone = len(term.region.axes) == len(shares)
        inside, outside = (term.kernel, ONE) if alone else term.kernel.split(held)
        alphas: dict[Symbol, Scalar] = dict.fromkeys(shares, _1)
        others: dict[Base, Scalar] = {}
        for base, e in inside.powers.items():
            p = None
            if isinstance(base, Poly) and held.isdisjoint(symbols_of(e)):
                p = base.lone_generator or _only_share(base, shares)  # 1 − p0 − p1 is p2
            if p in held:
                alphas[p] += e
            else:
                others[base] = e
        conditions = tuple(c for c in term.region.conditions if not held.isdisjoint(c.symbols))
        rest = Kernel(inside.coefficient, others, inside.exponent)
        return cls(term, alphas, rest, outside, conditions)

    @classmethod
    def each(cls, term: Term) -> Iterator[Shares]:
        return (cls.of(term, shares) for shares in term.region.simplices)

    @property
    def shares(self) -> tuple[Symbol, ...]:
        return tuple(self.alpha)

    @property
    def alphas(self) -> tuple[Scalar, ...]:
        return tuple(self.alpha.values())

    @cached_property
    def ties(self) -> Term:
        """What holds the shares, apart from their Dirichlet kernel."""
        return Term(self.others, Region(conditions=self.conditions))

    @property
    def elsewhere(self) -> Term:
        """The term of the other variables."""
        return Term(self.outside, self.term.region.without(frozenset(self.alpha)))

    @property
    def inside(self) -> Term:
        """The integral over these shares alone."""
        kernel = monomial(self.shares, self.alphas) * self.others
        return Term(kernel, simplex(self.shares).where(self.conditions))

    def require_convergence(self) -> None:
        for p, alpha in self.alpha.items():
            if sign_on(alpha, self.term.region) in (0, -1):
                raise DivergenceError(f"the integral over {p} diverges at 0")


def _only_share(base: Poly, shares: Sequence[Symbol]) -> Symbol | None:
    if len(base.terms) != len(shares):
        return None
    left = base - 1 + add(map(variable, shares))
    return left.lone_generator if isinstance(left, Poly) else None


def without_last(term: Term, shares: tuple[Symbol, ...], last: Symbol) -> Term | None:
    """The term over all shares but one, which is what the others leave of 1."""
    left = 1 - add(variable(p) for p in shares if p != last)
    region = term.region
    bound = (Condition(left, ">"),) if len(shares) > 2 else ()
    simplices = tuple(s for s in region.simplices if s != shares)
    opened = Region(region.axes, region.conditions + bound, simplices, region.given)
    return Term(term.kernel, opened).subs({last: left})


def onto_simplex(
    others: Term, images: Values, constant: Kernel, alphas: Mapping[Symbol, Scalar], *, opened: bool
) -> Term | None:
    """`others` in new shares, against a constant times their Dirichlet kernel, which includes the
    Jacobian. If `opened`, the last share is written as what the others leave of 1."""
    shares, changed = tuple(alphas), others.subs(images)
    term = changed and Term(constant * monomial(shares, alphas.values()), simplex(shares)) * changed
    return without_last(term, shares, shares[-1]) if term and opened else term
