"""The marginal likelihood of normal data whose covariance is σ²(I + Σ gₖZₖ), for a few g."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, gamma, power, product
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.tree import Step, step
from symbayes.exact import balls
from symbayes.exact.scalars import HALF, Scalar, Symbol, terms_of, variable
from symbayes.integration.conditionals import StudentConditional
from symbayes.integration.engine import Move, Part, Stage, Worked
from symbayes.integration.marginals import UnevaluatedMarginal
from symbayes.integration.rule import MultivariateRule
from symbayes.integration.rules.multivariate.nested import NestedIntegral
from symbayes.integration.univariate import Univariate
from symbayes.numerics.marginals.marginal import GUARD_BITS, Hill, Marginal
from symbayes.numerics.marginals.mixture import Component
from symbayes.numerics.nested import pencils
from symbayes.numerics.nested.scales import Scales, read_scales
from symbayes.runtime.progress import spend
from symbayes.runtime.records import record, replaced

_STEP_BITS = 16  # by which a grid is made finer, so that the next request may not need another
_COMPONENT_COST = 40  # multiplications, for the probability of one


@record
class PencilIntegral(NestedIntegral):
    """Its tree is a grid."""

    form: pencils.Form

    def enclosed(self, bits: int) -> arb:
        return pencils.Grid(self.tree.root, self.form, bits).integral() * self.tree.constant.ball()


@record
class PencilQuadrature(MultivariateRule):
    """No formula shows that it comes from a covariance, so this is applied, and not matched."""

    integral: PencilIntegral
    variance: Symbol

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        words = (
            *("The integral over ", show(variable(self.variance)), " is that of an inverse gamma "),
            "kernel. What it leaves is found numerically, to certified digits.",
        )
        yield step(words, self.integral.node(), decimal(self.value))


def integrate_pencil(
    term: Term, v: Symbol, gs: Sequence[Symbol], above: Scalar, below: Scalar
) -> Worked | None:
    """∫ v^(−A − 1) below^(−1/2) exp(−above/(2v·below)) times a factor in each g alone.

    The caller vouches that above/below is yᵀV⁻¹y, and that `below` divides det V.
    """
    a = -term.kernel.powers[variable(v)] - 1
    assert isinstance(a, fmpq)
    known = Kernel(fmpq(1), {variable(v): -a - 1}, -above / below / (2 * variable(v)))
    rest, priors = term.kernel / (known * power(below, -HALF)), []
    for g in gs:
        own, rest = rest.split(frozenset({g}))
        if own.symbols != {g} or (prior := read_scales(own, [g])) is None:
            return None
        priors.append(prior)
    form = pencils.Form(_coefficients(above, gs), _coefficients(below, gs), a)
    if rest.symbols or (root := pencils.grid([prior.root for prior in priors], form)) is None:
        return None
    constant = product([rest, gamma(a), power(2, a), *(prior.constant for prior in priors)])
    found = PencilQuadrature(PencilIntegral(term, Scales(constant, root), form), v)
    stage = Stage(Move(term, (found,), found.value, None), None)
    return Worked((term,), found.value, (Part(term, ONE, (stage,)),))


def _coefficients(s: Scalar, gs: Sequence[Symbol]) -> pencils.Coefficients:
    return {tuple(dict(monomial).get(g, 0) for g in gs): c for monomial, c in terms_of(s).items()}


class StudentMixture(Marginal):
    """The posterior of one effect, which is Student's t given each g; its area is 1.

    At each real value of the effect, the joint density comes from a covariance too, and has no
    greater bound on a strip. So the grid's relative error holds for every event.
    """

    is_planar = True

    def __init__(self, integral: PencilIntegral, mean: Kernel, spread: Kernel) -> None:
        """`spread` is the square of the scale, times the degrees of freedom."""
        self.integral, self.mean, self.spread = integral, mean, spread
        self._made: dict[int, tuple[list[tuple[arb, Component]], arb, arb]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_made": {}}  # balls do not pickle

    def _at(self, bits: int) -> tuple[list[tuple[arb, Component]], arb, arb]:
        """Each component with its share, a ball around the share left out, and one around 1."""
        bits = max(1, -(-bits // _STEP_BITS)) * _STEP_BITS
        if bits not in self._made:
            with balls.working(bits + 2 * GUARD_BITS):  # a variance is a difference
                grid = pencils.Grid(self.integral.tree.root, self.integral.form, bits, whole=False)
                found, lost = grid.masses(frozenset(grid.axes))
                places, masses = zip(*found, strict=True)
                rest = arb(0).union(lost)
                whole = sum(masses, rest)
                family = StudentConditional(2 * grid.form.exponent, fmpq(), fmpq(1), Region())
                moments = (grid.values(k, places) for k in (self.mean, self.spread))
                rows = [
                    *zip((m / whole for m in masses), map(family.component, *moments), strict=True)
                ]
                self._made[bits] = rows, rest / whole, grid.error / grid.error
        spend(_COMPONENT_COST * len(self._made[bits][0]))
        return self._made[bits]

    def below(self, x: arb | None, bits: int) -> arb:
        if x is None:
            return arb(1)
        rows, rest, error = self._at(bits)
        with balls.working(bits + GUARD_BITS):
            slack = arb(2) ** -(bits + 2) / len(rows)
            return sum((m * c.cdf(x, (slack / m.upper()).upper()) for m, c in rows), rest) * error

    def density(self, x: arb | fmpq, bits: int, order: int = 0) -> list[arb]:
        """The components that are left out have no bound."""
        return [arb.nan()] * (order + 1)

    def estimate(self, x: float) -> arb:
        with balls.working(64):
            return sum((m * c.pdf(arb(x)) for m, c in self._at(0)[0]), arb()).mid()

    @property
    def hill(self) -> Hill:
        heaviest = max(self._at(0)[0], key=lambda row: row[0].mid())[1]
        with balls.working(64):
            return Hill(*map(balls.midpoint, heaviest.hill()))


@record
class _MeshedMarginal(UnevaluatedMarginal):
    mixture: StudentMixture | None = None

    @property
    def marginal(self) -> Marginal | None:
        return self.mixture


def effect_posterior(
    x: Symbol, term: Term, evidence: Worked, mean: Scalar, spread: Scalar
) -> Univariate | None:
    """The marginal of x in a joint posterior, if its `evidence` came from `integrate_pencil`."""
    integral = next((b for b in evidence.value.powers if isinstance(b, PencilIntegral)), None)
    if integral is None:
        return None
    mixture = StudentMixture(integral, as_kernel(mean), as_kernel(spread))
    part = Term(as_kernel(_MeshedMarginal(term, x, True, 0, mixture)), Region({x: Interval()}))
    return replaced(Univariate(x, (term,)), parts=(part,))
