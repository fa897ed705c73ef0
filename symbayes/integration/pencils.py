"""The marginal likelihood of normal data whose covariance is σ²(I + Σ gₖZₖ), for a few g."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import arb, fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, gamma, power, product
from symbayes.algebra.terms import Term
from symbayes.derivation.display import decimal, show
from symbayes.derivation.tree import Step, step
from symbayes.exact.scalars import HALF, Scalar, Symbol, terms_of, variable
from symbayes.integration.engine import Move, Part, Stage, Worked
from symbayes.integration.rule import MultivariateRule
from symbayes.integration.rules.multivariate.nested import NestedIntegral
from symbayes.numerics.nested import pencils
from symbayes.numerics.nested.scales import Scales, read_scales
from symbayes.runtime.records import record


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
