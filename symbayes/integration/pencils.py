"""The marginal likelihood of normal data whose covariance is σ²(I + Σ gₖZₖ), for a few g."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, gamma, power, product
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.tree import Step, step
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.factoring import cancel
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
_MOMENT_BITS = 6  # by which a moment is usually below its ceiling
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
    return _applied(term, found)


def _applied(term: Term, rule: MultivariateRule) -> Worked:
    stage = Stage(Move(term, (rule,), rule.value, None), None)
    return Worked((term,), rule.value, (Part(term, ONE, (stage,)),))


def _coefficients(s: Scalar, gs: Sequence[Symbol]) -> pencils.Coefficients:
    return {tuple(dict(monomial).get(g, 0) for g in gs): c for monomial, c in terms_of(s).items()}


class _Mixed(NamedTuple):
    rows: list[tuple[arb, Component]]
    """Each component with its share."""
    rest: arb
    """A ball around the share left out."""
    error: arb
    """A ball around 1."""
    means: list[arb]
    spreads: list[arb]


class StudentMixture(Marginal):
    """The posterior of one effect, which is Student's t given each g; its area is 1.

    At each real value of the effect, the joint density comes from a covariance too, and has no
    greater bound on a strip. So the grid's relative error holds for every event.
    """

    is_planar = True

    def __init__(
        self, integral: PencilIntegral, mean: Kernel, spread: Kernel, ceiling: fmpq | None
    ) -> None:
        """`spread` is the square of the scale, times the degrees of freedom. No component's second
        moment is above the `ceiling`."""
        self.integral, self.mean, self.spread, self.highest = integral, mean, spread, ceiling
        self.centre = None if mean.symbols else mean.exact
        self._made: dict[int, _Mixed] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_made": {}}  # balls do not pickle

    def _at(self, bits: int) -> _Mixed:
        bits = max(1, -(-bits // _STEP_BITS)) * _STEP_BITS
        if bits not in self._made:
            with balls.working(bits + 2 * GUARD_BITS):  # a variance is a difference
                grid = pencils.Grid(self.integral.tree.root, self.integral.form, bits, whole=False)
                found, lost = grid.masses(frozenset(grid.axes))
                places, masses = zip(*found, strict=True)
                rest = arb(0).union(lost)
                whole = sum(masses, rest)
                family = StudentConditional(2 * grid.form.exponent, fmpq(), fmpq(1), Region())
                means, spreads = (grid.values(k, places) for k in (self.mean, self.spread))
                shares = [m / whole for m in masses]
                rows = [*zip(shares, map(family.component, means, spreads), strict=True)]
                error = grid.error / grid.error
                self._made[bits] = _Mixed(rows, rest / whole, error, means, spreads)
        spend(_COMPONENT_COST * len(self._made[bits][0]))
        return self._made[bits]

    def below(self, x: arb | None, bits: int) -> arb:
        if x is None:
            return arb(1)
        rows, rest, error, _, _ = self._at(bits)
        with balls.working(bits + GUARD_BITS):
            slack = arb(2) ** -(bits + 2) / len(rows)
            return sum((m * c.cdf(x, (slack / m.upper()).upper()) for m, c in rows), rest) * error

    def moment(self, k: int, bits: int) -> arb:
        """The first or the second. The errors are shares of E|x|ᵏ, which the ceiling bounds."""
        assert self.highest is not None
        if k == 1 and self.centre == 0:
            return arb()
        rows, rest, error, means, spreads = self._at(bits)
        with balls.working(bits + GUARD_BITS):
            df = 2 * self.integral.form.exponent
            own = (
                m * m + s / (df - 2) if k > 1 else m for m, s in zip(means, spreads, strict=True)
            )
            found = sum((share * x for (share, _), x in zip(rows, own, strict=True)), arb())
            missed = rest + abs(error - 1)
            return found + PLUS_MINUS_ONE * missed.upper() * arb(self.highest).sqrt() ** k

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


@record
class _Moment(NestedIntegral):
    """Its term is xᵏ times the joint posterior."""

    mixture: StudentMixture
    k: int

    @property
    def positive(self) -> bool:
        return self.k == 2

    def enclosed(self, bits: int) -> arb:
        return self.mixture.moment(self.k, bits + _MOMENT_BITS)


@record
class _MixtureMoment(MultivariateRule):
    integral: _Moment

    @property
    def value(self) -> Kernel:
        return as_kernel(self.integral)

    def steps(self) -> Iterator[Step]:
        words = "Given the scales, this is a moment of Student's t distribution. Its average over "
        words += "them is found numerically, to certified digits."
        yield step(words, self.integral.node(), decimal(self.value))


@record
class _MeshedUnivariate(Univariate):
    mixture: StudentMixture | None = None

    def density(self, value: Scalar) -> Worked:
        if self.mixture and self.mixture.integral.tree.root.children:
            raise UnsolvedError(
                "With two terms that do not separate, an effect's density cannot be certified. Ask "
                "for the probability of a short interval, or use .plot()."
            )
        return super().density(value)

    def moment(self, k: int) -> Worked:
        mixture = self.mixture
        if mixture is None or k not in (1, 2) or not mixture.integral.tree.root.children:
            return super().moment(k)
        if mixture.highest is None:
            raise UnsolvedError(
                "The data alone do not separate this effect from those of the other factor, so its "
                "moments cannot be certified. Use .median() and .interval()."
            )
        if k not in self._moments:
            term = self.posed[0] * power(variable(self.x), k)
            rule = _MixtureMoment(_Moment(term, mixture.integral.tree, mixture, k))
            self._moments[k] = _applied(term, rule)
        return self._moments[k]


def effect_posterior(
    x: Symbol,
    term: Term,
    evidence: Worked,
    moments: tuple[Scalar, Scalar],
    sides: tuple[Scalar, Scalar],
) -> Univariate | None:
    """The marginal of x in a joint posterior, if `integrate_pencil` found its `evidence` from these
    `sides`. Given each g, the `moments` are its mean m, and its variance w over σ².

    By Cauchy–Schwarz m² ≤ w(yᵀy − yᵀV⁻¹y), so its second moment given each g is at most w·yᵀy.
    """
    integral = next((b for b in evidence.value.powers if isinstance(b, PencilIntegral)), None)
    if integral is None:
        return None
    (mean, variance), (above, below), form = moments, sides, integral.form
    gs = [level.x for level in integral.tree.root.walk()]
    widest = pencils.greatest_ratio(_coefficients(cancel(variance * below), gs), form.below)
    origin = (0,) * len(gs)
    ceiling = None if widest is None else widest * form.above[origin] / form.below[origin]
    spread = as_kernel(variance * (above / below))
    mixture = StudentMixture(integral, as_kernel(mean), spread, ceiling)
    part = Term(as_kernel(_MeshedMarginal(term, x, True, 0, mixture)), Region({x: Interval()}))
    return replaced(_MeshedUnivariate(x, (term,), None, mixture), parts=(part,))
