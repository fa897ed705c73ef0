"""Groups that are independent given one shared parameter, each integrated numerically."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

from flint import arb

from symbayes.algebra.kernel import ONE, Factor, Kernel, as_kernel, product
from symbayes.algebra.regions import Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.formulas import elided, listed, product_of
from symbayes.derivation.integral_display import show_integral, show_over
from symbayes.derivation.tree import Node, Prose, Step, step
from symbayes.exact.balls import Point
from symbayes.exact.scalars import Poly, Scalar, Symbol, variable
from symbayes.integration.rule import Integrand, MultivariateRule, Solver
from symbayes.integration.rules.expansion import Expansion
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.numerics.marginals.marginal import Marginal
    from symbayes.numerics.quadrature.integral import CertifiedIntegral

_FEWEST_GROUPS = 3  # two that are tied together are left to quadrature on a rectangle


@record
class Groups:
    """The shared variable, the factors that hold it alone, and those of each other variable."""

    term: Term
    shared: Symbol
    axes: dict[Symbol, Interval]
    kernels: dict[Symbol, Kernel]

    @classmethod
    def of(cls, term: Term) -> Self | None:
        region = term.region
        axes = {x: axis for x, axis in region.axes.items() if isinstance(axis, Interval)}
        plain = not (region.conditions or region.simplices) and len(axes) == len(region.axes)
        if not plain or len(axes) < 3 or term.symbols != axes.keys():
            return None
        kernels, shared = {}, None
        for x in axes:
            if len((own := term.kernel.split(frozenset({x}))[0]).symbols) == 2:
                kernels[x] = own
            elif shared is None:
                shared = x
            else:
                return None
        if shared is None or any(shared not in kernel.symbols for kernel in kernels.values()):
            return None
        return cls(term, shared, axes, kernels)

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("averages", "outer")}

    @property
    def separation(self) -> Prose:
        own = listed(elided([*self.kernels], lambda x: show(variable(x)), 6))
        shared = show(variable(self.shared))
        return "With ", shared, " fixed, the integrals over ", *own, " separate."

    @cached_property
    def weight(self) -> Kernel:
        return self.term.kernel.split(frozenset(self.kernels))[1]

    @cached_property
    def averages(self) -> dict[Symbol, Kernel]:
        """The integral over each group; none, unless all can be bounded."""
        from symbayes.numerics.groups.reading import averages  # slow to import

        return averages(self.weight, self.kernels, self.shared, self.term.region) or {}

    @cached_property
    def outer(self) -> CertifiedIntegral | None:
        """The integral over the shared variable, if it is proved finite."""
        from symbayes.numerics.quadrature.integral import CertifiedIntegral  # slow to import

        kernel = product((self.weight, *self.averages.values()))
        found = CertifiedIntegral(kernel, {self.shared: self.axes[self.shared]})
        return found if self.averages and found.exists() else None


def groups_marginal(term: Term, x: Symbol) -> Marginal | None:
    """The marginal of the shared variable, or of a group's."""
    if not (groups := Groups.of(term)) or not (outer := groups.outer) or not outer.positive:
        return None
    from symbayes.numerics.groups.marginals import GroupMarginal, SharedMarginal  # slow to import

    line = outer.kernel, groups.shared, groups.axes[groups.shared]
    if x == groups.shared:
        return SharedMarginal(*line)
    return GroupMarginal.of(*line, x, groups.kernels[x], groups.averages[x])


@record
class GroupsIntegral(Factor):
    """A term's integral, to certified digits."""

    groups: Groups

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.groups.term,)

    @property
    def closed(self) -> bool:
        return False

    @property
    def positive(self) -> bool:
        return bool(self.groups.outer and self.groups.outer.positive)

    @property
    def remark(self) -> str:
        return "No closed form is known for this integral."

    def ball(self, at: Point) -> arb:
        assert self.groups.outer
        return self.groups.outer.ball_once()

    def exact(self) -> Scalar:
        from symbayes.integration.sympy_integrator import unevaluated  # slow to import

        return variable(unevaluated(self.groups.term, as_kernel(self)))

    def node(self) -> Node:
        return show_integral(self.terms)


@record
class NumericalGroups(MultivariateRule):
    """∫ w(φ) Π fₖ(θₖ, φ) dθ dφ = ∫ w(φ) Π (∫ fₖ(θₖ, φ) dθₖ) dφ, with each integral numerical.

    Each fₖ is a bounded function of θₖ times a normal, log-normal, Student, gamma or inverse
    gamma density.
    """

    integral: GroupsIntegral

    @staticmethod
    def dimensions(variables: int) -> int:
        return 2

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        groups = None if keep else Groups.of(term)
        return cls(GroupsIntegral(groups)) if groups and groups.outer else None

    @staticmethod
    def needs(x: Symbol, term: Term, engine: Solver) -> bool:
        """Integrating the shared variable would tie the groups together."""
        region = term.region
        groups = Groups.of(term) if len(region.axes) > _FEWEST_GROUPS else None
        if groups is None or x != groups.shared:
            return False
        integrands = (Integrand(k, y, region.axes[y], region) for y, k in groups.kernels.items())
        unsolved = sum(not any(engine.solutions(integrand)) for integrand in integrands)
        return unsolved >= _FEWEST_GROUPS and groups.outer is not None

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        groups = self.integral.groups
        shared, axes, kernels = groups.shared, groups.axes, groups.kernels
        inner = [show_over(show(kernel), x, axes[x]) for x, kernel in kernels.items()]
        nested = show_over(product_of([show(groups.weight), *inner]), shared, axes[shared])
        how = " They and the outer integral are found numerically, to certified digits."
        yield step((*groups.separation, how), self.integral.node(), nested, decimal(self.value))


class GroupContrast(Expansion):
    """A sum of several groups' parameters is multiplied out, so that the groups separate again."""

    dimensions = staticmethod(NumericalGroups.dimensions)

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        powers = term.kernel.powers
        sums = [b for b in powers if isinstance(b, Poly) and b.slopes and len(b.slopes) > 1]
        rest = term.kernel.rewritten((base, ONE) for base in sums)
        groups = Groups.of(Term(rest, term.region)) if sums and not keep else None
        return cls.of(term, term.kernel, sums) if groups and groups.outer else None
