"""The marginal likelihood in letters: constants, times the integral of the posterior kernel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import mul

from flint import fmpq

from symbayes.algebra.kernel import ONE, Base, Kernel, product
from symbayes.algebra.regions import Region
from symbayes.algebra.rows import Squared
from symbayes.algebra.signs import sign_on
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import without_ones
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import show_arranged
from symbayes.derivation.formulas import clauses
from symbayes.derivation.parts import functions_in
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import (
    Equation,
    Label,
    Minor,
    Node,
    Product,
    Step,
    equation,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, Poly, Scalar, Symbol, symbols_of
from symbayes.explanation.lessons.general.update import Update
from symbayes.explanation.lessons.general.update_steps import integral_over, substitution_steps
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.recognition import constant_between
from symbayes.integration.engine import integrate
from symbayes.integration.events import within
from symbayes.integration.rules.multivariate.numerical_groups import GroupsIntegral
from symbayes.runtime.records import record

SUBSTITUTED_LENGTH = 48  # of a formula that is still worth printing with its numbers put in
_PLAIN_LENGTH = 16  # of one in which even a factor of 1 keeps its place
_FUNCTIONS = {
    "beta": "the beta function B",
    "gamma": "the gamma function Γ",
    "beta_cdf": "the regularised incomplete beta function I",
    "gamma_cdf": "the regularised incomplete gamma function P",
    "gamma_tail": "the regularised upper incomplete gamma function Q",
    "normal_cdf": "the standard normal distribution function Φ",
}


@record
class LetteredEvidence:
    """The integral of likelihood × `prior`. In closed form it is `constant` × `area`, where the
    area is that of the posterior's kernel."""

    update: Update
    prior: Kernel
    constant: Kernel | None
    area: Kernel

    @classmethod
    def of(cls, update: Update) -> LetteredEvidence | None:
        """None if the prior's own constant has no formula."""
        terms = [prior.term for prior in update.priors]
        prior = reduce(mul, terms, Term(ONE, Region(given=update.posterior.region.given)))
        try:
            kernel = prior.kernel
            if update.event is not None:
                kernel /= integrate(within([prior], update.event)).value
            for own in (p.term for p in update.priors if p.stated.cut and update.event is None):
                kernel /= integrate([own * Term(ONE, Region(given=prior.region.given))]).value
        except SymbayesError:
            return None
        if not update.priors:
            return cls(update, ONE, update.likelihood, ONE)
        if update.factors:
            whole = Term(update.likelihood * kernel, update.joint.region)
            constant = constant_between(whole, update.posterior.kernel, update.legend)
            if constant is not None and (area := integrate([update.posterior]).value).closed:
                return cls(update, kernel, constant, area)
        return cls(update, kernel, None, ONE)

    @property
    def formula(self) -> Kernel | None:
        """The closed form in letters, if there is one."""
        return (
            None
            if self.constant is None
            else _under_one_root(self.constant * self.area, self.update.legend)
        )

    @property
    def symbols(self) -> frozenset[Symbol]:
        """The letters that its value depends on."""
        update = self.update
        whole = update.likelihood * self.prior if self.formula is None else self.formula
        return whole.symbols.union(update.bounds) - update.free

    def _shown(self, kernel: Kernel) -> Node:
        return self.update.legend.shortened(show_arranged(kernel))

    def steps_in_letters(self, label: Label) -> Iterator[Step]:
        update, legend = self.update, self.update.legend
        if not update.priors:
            words = "With no free parameter, the marginal likelihood is the whole likelihood."
            chain = equation(label, show_arranged(update.likelihood))
            yield Step((words,), (legend.in_numbers(chain),), detail="brief")
            return
        whole = Term(update.likelihood * self.prior, update.joint.region)
        parts = [show_arranged(k) for k in (update.likelihood, self.prior) if k != ONE]
        posed = integral_over(Product(tuple(parts), dotted=True), whole, update.variables)
        words = "The marginal likelihood averages the likelihood over the prior."
        words += " Here every constant counts." * (whole.kernel != product(update.shapes))
        chains = (*map(legend.definition, update.bounds), legend.in_numbers(equation(label, posed)))
        yield Step((words,), chains, detail="brief")
        if self.constant is not None:
            yield from self._solved(label, whole, self.constant)

    def _solved(self, label: Label, whole: Term, constant: Kernel) -> Iterator[Step]:
        update, legend, kernel = self.update, self.update.legend, self.update.posterior
        factors, outside = update.factors or (), self._shown(constant)
        letters = [x for f in factors for x in f.letters]
        posed = integral_over(show_arranged(kernel.kernel), kernel, update.variables)
        names = clauses([replace(f, cut=None).form().description() for f in factors])
        times = "a constant times " * (constant != ONE)
        words = (f"The integrand is {times}the kernel of ", *names, ", where" if letters else ".")
        yield Step(words, tuple(map(legend.definition, letters)), detail="brief")
        apart = posed if constant == ONE else Product((outside, posed))
        chain = legend.in_numbers(equation(label, apart, self._shown(self.formula or ONE)))
        sides = show_arranged(whole.kernel), Product((outside, show_arranged(kernel.kernel)))
        claim = legend.in_letters(Equation(sides, assuming=update.known))
        used = functions_in(chain.sides[-1])
        meanings = [(meaning,) for name, meaning in _FUNCTIONS.items() if name in used]
        words = (
            "The integral of that kernel is known",
            *((", in terms of ", *clauses(meanings)) if meanings else ()),
            ".",
        )
        yield Step(words, (chain,), detail="brief", claims=(claim,))

    def last_chain(self, label: Label, value: Kernel) -> Equation:
        """label = the formula in numbers = its value."""
        legend, sides = self.update.legend, []
        if self.formula is not None and legend.has_numbers(self.formula):
            written = legend.with_numbers(shown := self._shown(self.formula))
            written = without_ones(written) if length(shown) > _PLAIN_LENGTH else written
            sides.append(written if length(shown) <= SUBSTITUTED_LENGTH else Minor(written))
        return legend.in_numbers(evaluation(label, *sides, value=value))

    def steps(self, label: Label, value: Kernel) -> Iterator[Step]:
        """From the integral to the model's own `value`."""
        yield from self.steps_in_letters(label)
        last, solved = self.last_chain(label, value), self.formula is not None
        steps = list(
            substitution_steps(self.update, self.update.legend, self.symbols, *[last] * solved)
        )
        yield from steps
        if solved and not steps:
            yield Step(("So",), (last,), detail="brief")
        elif not solved:
            for base in value.flat.powers:
                if isinstance(base, GroupsIntegral):
                    yield Step(base.groups.separation)
            how = "" if value.closed else ", found numerically to certified digits,"
            yield Step((f"With these numbers the integral{how} is",), (last,), detail="brief")


def _under_one_root(kernel: Kernel, legend: Legend) -> Kernel:
    """With a posterior's standard deviation opened, τₙ/(σ τ₀) is 1/√(σ² + τ₀²)."""
    spreads: dict[Base, Scalar] = {}
    variance: Scalar = fmpq(1)
    for base, e in kernel.powers.items():
        if not isinstance(base, Poly) or not isinstance(e, fmpq) or abs(e) not in (HALF, 1):
            continue
        if base.free_symbols and sign_on(base, Region(given=legend.facts)) == 1:
            spreads[base] = e
            variance *= base ** int(-2 * e)
    if not any(isinstance(x, Squared) and x in legend.formulas for x in symbols_of(variance)):
        return kernel
    opened = cancel(legend.written_out(variance))
    return kernel / Kernel(fmpq(1), spreads) * Kernel(fmpq(1), {opened: -HALF})
