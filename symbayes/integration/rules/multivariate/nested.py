"""Groups that are independent given a shared scale, and whose integrals have no closed form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Self, cast

from flint import arb

from symbayes.algebra.cells import as_product
from symbayes.algebra.kernel import ONE, Factor, Kernel, as_kernel
from symbayes.algebra.regions import HALF_LINE, Interval
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.formulas import elided, listed
from symbayes.derivation.integral_display import show_integral
from symbayes.derivation.tree import Node, Step, step
from symbayes.exact import balls
from symbayes.exact.balls import Point
from symbayes.exact.scalars import HALF, NO_SYMBOLS, PI, Poly, Scalar, Symbol, variable
from symbayes.integration.rule import Integrand, JointProblem, MultivariateRule, Named, Solver
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import record

if TYPE_CHECKING:
    from symbayes.numerics.marginals.marginal import Marginal
    from symbayes.numerics.nested import lattice, scales
else:
    lattice = DeferredModule("symbayes.numerics.nested.lattice")
    scales = DeferredModule("symbayes.numerics.nested.scales")

_FORGONE_BITS = 19  # of the working precision, that the result need not have
_LOG_GUARD_BITS = 40  # for a logarithm of the order of 10^12


@record
class NestedIntegral(Factor):
    """A term's integral, to certified digits."""

    term: Term
    tree: scales.Scales

    @classmethod
    def of(cls, term: Term) -> Self | None:
        region = term.region
        plain = not (region.conditions or region.simplices) and term.symbols == region.variables
        if not plain or any(axis != HALF_LINE for axis in region.axes.values()):
            return None
        tree = scales.read_scales(term.kernel, [*region.axes])
        return tree and cls(term, tree)

    @property
    def terms(self) -> tuple[Term, ...]:
        return (self.term,)

    @property
    def closed(self) -> bool:
        return False

    @property
    def positive(self) -> bool:
        return self.tree.constant.positive

    @property
    def remark(self) -> str:
        return "No closed form is known for this integral."

    def ball(self, at: Point) -> arb:
        bits = max(balls.precision() - _FORGONE_BITS, 8)
        with balls.working(bits + _FORGONE_BITS + _LOG_GUARD_BITS):
            return self.enclosed(bits)

    def enclosed(self, bits: int) -> arb:
        return lattice.integral(self.tree, bits)

    def exact(self) -> Scalar:
        from symbayes.integration.sympy_integrator import unevaluated  # slow to import

        return variable(unevaluated(self.term, as_kernel(self)))

    def node(self) -> Node:
        return show_integral(self.terms)


@record
class NestedQuadrature(MultivariateRule):
    """∫ w(τ) Π fₖ(gₖ, τ) dg dτ = ∫ w(τ) Π (∫ fₖ(gₖ, τ) dgₖ) dτ, with each integral numerical."""

    integral: NestedIntegral

    @staticmethod
    def dimensions(variables: int) -> int:
        return 2

    @classmethod
    def match(cls, term: Term, keep: frozenset[Symbol]) -> Self | None:
        found = None if keep or len(term.region.axes) < 3 else NestedIntegral.of(term)
        return cls(found) if found else None

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        root = self.integral.tree.root
        inner = [level.x for level in root.walk()][1:]
        own = listed(elided(inner, lambda x: show(variable(x)), 6))
        parted = " separate" if root.children[1:] else " go inside"
        words = (
            *("With ", show(variable(root.x)), " fixed, the integrals over ", *own, parted),
            ". They and the outer integral are found numerically, to certified digits.",
        )
        yield step(words, self.integral.node(), decimal(self.value))


@record
class VarianceComponents(NestedQuadrature):
    """The same, where the exponent divides by sums such as 1 + cg in two variables or more.

    No rule knows those, and integrating the shared scale first would tie them all together. So a
    term is left `whole` for the marginal of one variable.
    """

    whole: Term | None = None

    def steps(self) -> Iterator[Step]:
        shared = show(variable(self.integral.tree.root.x))
        yield step(("Integrating ", shared, " first would tie the others together."), detail="full")
        yield from super().steps()

    @classmethod
    def match_using(cls, problem: JointProblem) -> Self | None:
        term, keep = problem.term, problem.keep
        if len(term.region.axes) < 3 or not _sums_below(term):
            return None
        if not keep:
            return cls.match(term, keep) if _has_components(term) else None
        x, *others = keep & term.region.variables or (None, None)
        found = None if others else _weight(term, x, problem.engine)
        if found and _has_components(found[0].term) and lattice_marginal(term, x, problem.engine):
            return cls(found[0], term)
        return None

    @property
    def value(self) -> Kernel:
        return ONE if self.whole else super().value

    @property
    def remainder(self) -> tuple[Term, ...] | None:
        return (self.whole,) if self.whole else None


def _sums_below(term: Term) -> list[frozenset[Symbol]]:
    exponent = term.kernel.exponent
    generators = exponent.generators if isinstance(exponent, Poly) else ()
    return [g.free_symbols & term.region.variables for g in generators if isinstance(g, Poly)]


def _has_components(term: Term) -> bool:
    sums = _sums_below(term)
    return len(term.region.axes) > 2 and len(sums) > 1 and len(NO_SYMBOLS.union(*sums)) > 1


def _weight(term: Term, x: Symbol, engine: Solver) -> tuple[NestedIntegral, Named | None] | None:
    """The integral over the scales, after that over x if x is normal given them."""
    region = term.region
    if any(axis != HALF_LINE for y, axis in region.axes.items() if y != x) or region.conditions:
        return None
    named = None
    if region.axes[x] == Interval():
        inner, outer = term.kernel.split(frozenset({x}))
        found = next(engine.solutions(Integrand(inner, x, region.axes[x], region)), None)
        if found is None or (named := found.named) is None or named.family != "Normal":
            return None
        term = Term(outer * found.value, region.without(frozenset({x})))
    integral = NestedIntegral.of(term)
    return (integral, named) if integral and not integral.tree.strips else None


def lattice_marginal(term: Term, x: Symbol, engine: Solver) -> Marginal | None:
    """The marginal of a scale, or of a variable that is normal given the scales."""
    from symbayes.numerics.marginals.lattices import NormalMixture, ScaleMarginal  # slow to import

    if (found := _weight(term, x, engine)) is None:
        return None
    weight, named = found
    if named is None:
        return ScaleMarginal(weight.tree, x)
    mean, variance = (as_product(cast(Scalar, named.arguments[k])) for k in ("mean", "variance"))
    others, held = [*weight.term.region.axes], mean.symbols | variance.symbols
    peaks = scales.read_scales(weight.term.kernel * (variance * PI * 2) ** -HALF, others)
    steering = scales.read_strips(term.kernel, others, x)
    if (
        peaks
        and steering
        and all(not t.strips and t.root.is_chain(held) for t in (peaks, weight.tree))
    ):
        return NormalMixture(weight.tree, peaks, steering, mean, variance)
    return None
