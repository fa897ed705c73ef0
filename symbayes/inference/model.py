"""`Model`: a likelihood and a prior."""

from __future__ import annotations

from collections.abc import Iterator, Set
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import sympy
from flint import fmpq

from symbayes.algebra.evaluation import sign
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Region
from symbayes.algebra.statistics import statistics_of, with_extreme_bounds
from symbayes.algebra.terms import Term, possible, times
from symbayes.data.events import in_words, read_any_event
from symbayes.data.reading import require_distinct_names, shown
from symbayes.derivation.tree import Label, Prose, Step, Table
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.families.mixtures import read_distribution
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import (
    Requirement,
    premises,
    require_assumptions,
    require_discrete_keys,
)
from symbayes.distributions.row_blocks import counts_of
from symbayes.distributions.rows import observed, raised, rows_and_rest, sampled
from symbayes.errors import DivergenceError, InputError, InputTypeError, UnsolvedError
from symbayes.exact.scalars import Expr, Poly, Scalar, Symbol, add, variable
from symbayes.explanation.in_numbers import model_steps
from symbayes.explanation.structure import Structure
from symbayes.inference.joint import Joint, distribution_of
from symbayes.inference.latent import marked_joint
from symbayes.inference.networks import network_lesson
from symbayes.inference.pending import PendingPosterior
from symbayes.inference.priors import Prior, is_by_symbol
from symbayes.inference.tables import HYPOTHESIS, is_table, likelihood_of_table
from symbayes.integration.engine import Worked, integrate, listing
from symbayes.results.printable import Passage
from symbayes.results.provisos import Premise
from symbayes.results.result import Result
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.lesson import Lesson
    from symbayes.inference.laplace import LaplaceApproximation


class Model(Passage):
    """A likelihood and a prior. The likelihood may be a SymPy expression, or a mapping from each
    hypothesis to the probability of the data under it.

    `prior` is one distribution, or a dict from each parameter (a tuple of them for a Dirichlet)
    to its distribution, whose arguments may hold other parameters. Symbols with no prior stay
    symbolic.

    >>> from sympy import Symbol
    >>> from symbayes import Uniform
    >>> theta = Symbol("theta")
    >>> Model(theta**5 * (1 - theta), Uniform("1/2", 1)).marginal_likelihood().value
    5/112
    """

    def __init__(self, likelihood: Any, prior: Any, *, name: str | None = None) -> None:
        if name is not None and not isinstance(name, str):
            raise InputTypeError(f"A model's name is text, and this one is {shown(name)}.")
        self.name = name
        prior = prior.stated or prior if isinstance(prior, Joint) else prior
        if is_table(likelihood):
            prior = _with_variables(prior)
            likelihood = likelihood_of_table(likelihood, prior.variables, prior.labelled)
        self.likelihood = Likelihood.read(likelihood)
        self.joint_prior = prior if isinstance(prior, Prior) else Prior.read(prior, self.likelihood)
        for factor in self.likelihood.factors or (self.likelihood,):
            support = (Term(ONE, Region(conditions=factor.support)),) if factor.support else ()
            self.joint_prior.require_fit((*factor.terms, *support), "the likelihood")
        self.likelihood.require_valid_on(self.joint_prior.terms)
        require_assumptions(self.parameters, self.joint_prior.terms)

    @property
    def parameters(self) -> tuple[Symbol, ...]:
        """The symbols that have a prior."""
        return self.joint_prior.variables

    @cached_property
    def likelihood_terms(self) -> tuple[Term, ...]:
        """The likelihood, cut to the values of the parameters that make the data possible."""
        terms = self.likelihood.terms_given(frozenset(self.parameters))
        first, *others = (set(term.region.simplices) for term in self.joint_prior.terms)
        totals = {add(map(variable, shares)) for shares in first.intersection(*others)}
        return tuple(Term(_without(t.kernel, totals), t.region) for t in terms) if totals else terms

    @cached_property
    def evidence(self) -> Worked:
        """The integral of likelihood × prior."""
        exponents = (e for term in self.likelihood_terms for e in term.kernel.powers.values())
        poles = self.likelihood.bare and any(not isinstance(e, fmpq) or e < 0 for e in exponents)
        prior = possible(self.joint_prior.terms) if poles else self.joint_prior.terms
        joint = times(self.likelihood_terms, prior)
        if any(
            statistics_of(c.symbols) for t in self.likelihood_terms for c in t.region.conditions
        ):
            joint = tuple(map(with_extreme_bounds, joint))
        try:
            return integrate(joint)
        except UnsolvedError:
            if marked := marked_joint(self.likelihood, self.likelihood_terms, self.joint_prior):
                with suppress(UnsolvedError):
                    return integrate(marked)
            raise
        except DivergenceError as error:
            raise DivergenceError(
                f"Likelihood × prior cannot be normalised: {error}. Use a proper prior that keeps "
                "away from there, or more data."
            ) from None

    def marginal_likelihood(self) -> Result:
        """m = ∫ likelihood × prior: the probability, or density, of the data under the model."""
        label = Label("m", model_steps.subscript(self.name))
        steps = partial(self.evidence_steps, label)
        return Result(self.evidence.kernel, label, steps, self.assumed)

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """What the symbols with no prior must satisfy."""
        prior = self.joint_prior
        return self.likelihood.requirements_on(prior.terms) + prior.requirements

    @property
    def assumed(self) -> tuple[Premise, ...]:
        """The premises of a result that holds the marginal likelihood."""
        return self.evidence.conditions + premises(self.requirements)

    def evidence_steps(self, label: Label, mark: str | None = None) -> Iterator[Step]:
        """The derivation of the marginal likelihood, which goes by this label. The prior's letters
        have the `mark`, or else the label's subscript if that is no word."""
        own = label.subscript * (len(label.subscript) == 1)
        lesson = self.lesson_marked(own if mark is None else mark)
        return (lesson and lesson.evidence_steps(label)) or model_steps.evidence_steps(
            self.likelihood_terms, self.joint_prior, self.evidence, label
        )

    @cached_property
    def structure(self) -> Structure:
        """The model as it was stated."""
        return self._structure(self.evidence)

    def _structure(self, evidence: Worked) -> Structure:
        prior = self.joint_prior
        own = self.likelihood.symbols.union(self.parameters, *(p.parameters for p in prior.parts))
        rows, rest = rows_and_rest(self.likelihood, own)
        return Structure(
            rows,
            None if rest is None else rest.terms_given(frozenset(self.parameters)),
            self.likelihood_terms,
            prior.stated(),
            prior.description(),
            prior.terms,
            prior.event,
            evidence,
            own,
            None if rest is None else sampled(rest),
            () if rest is None else tuple(observed(rest)),
            tuple(raised(self.likelihood)),
            None if rows else counts_of(self.likelihood.sources),
        )

    @cached_property
    def lesson(self) -> Lesson | None:
        """The model worked in letters, unless its numbers are the lesson."""
        return self._plan("")

    def lesson_marked(self, suffix: str) -> Lesson | None:
        """The lesson of one hypothesis among several, whose prior's letters have this suffix."""
        return self._plan(suffix) if suffix else self.lesson

    def _plan(self, suffix: str) -> Lesson | None:
        from symbayes.explanation.lessons.order import plan

        network = network_lesson(self.joint_prior, self.likelihood, self.evidence.kernel)
        return network or plan(self.structure, suffix)

    def prior(self, symbol: Any = None, given: Any = None) -> Distribution:
        """The joint prior, or that of one parameter or function of them; see `posterior`."""
        whole = distribution_of(self.joint_prior)
        if given is not None:
            return whole._conditional(given) if symbol is None else whole.marginal(symbol, given)
        return whole if symbol is None else whole.marginal(symbol)

    def posterior(self, symbol: Any = None, given: Any = None) -> Distribution:
        """Likelihood × prior / m: the joint posterior, or that of one parameter or function of
        them. `given` is an event; the values of some keys, as in {x: 4}; parameters that stay as
        letters, for a full conditional; or a list of those."""
        if given is not None:
            return self._conditional(symbol, given)
        if symbol is None:
            return self._posterior
        if not isinstance(symbol, sympy.Expr | str):
            return self._posterior.marginal(symbol)
        if symbol not in self._marginals:
            self._marginals[symbol] = self._posterior.marginal(symbol)
        return self._marginals[symbol]

    def _conditional(self, symbol: Any, given: Any) -> Distribution:
        """Given values or letters, it needs no marginal likelihood, which may be out of reach."""
        stated = self._unnormalised()
        asked = [] if symbol is None else [stated._quantity(symbol)[1]]
        stated, known = stated._given_as(given, *asked)
        found = (stated if known.singular else self._posterior)._given_that(known, *asked)
        return found._of_given(*asked) if asked else found

    def _unnormalised(self) -> Distribution:
        from symbayes.inference.unnormalised import Unnormalised

        prior, terms = self.joint_prior, self.likelihood_terms
        return Unnormalised(prior, "posterior", self.requirements, terms, self._structure)

    @cached_property
    def _marginals(self) -> dict[Expr | str, Distribution]:
        """Kept, so that every question about a parameter shares one mesh."""
        return {}

    @cached_property
    def _posterior(self) -> Distribution:
        if not self.parameters:
            raise InputError("This model has no parameter, so it has no posterior.")
        try:
            evidence = self.evidence
        except UnsolvedError as error:
            if not PendingPosterior.suits(self.likelihood, self.joint_prior):
                raise
            refusal = f"{error} Or put them into the posterior, with .subs."
            pending = PendingPosterior(self.likelihood, self.joint_prior, _posterior_of, refusal)
            return replaced(pending, conditional=self._conditional)
        if _is_zero(evidence):
            raise InputError(
                "The data are impossible under this model: the likelihood is zero wherever the "
                "prior has weight, so there is no posterior. Check the data, or widen the prior."
            )
        terms, prior = model_steps.posterior_terms(evidence), self.joint_prior
        steps = partial(model_steps.posterior_steps, self.likelihood_terms, prior, evidence)
        posterior = Derived(self.parameters, terms, steps, "posterior", self.requirements)
        generation = 1 + max(part.generation for part in prior.parts)
        return replaced(
            posterior,
            grids=prior.grids,
            labels=prior.labels,
            averaged=prior.averaged,
            generation=generation,
            _prior_terms=None if prior.improper else prior.terms,
            lesson=partial(getattr, self, "lesson"),
            _stated=self._unnormalised,
        )

    def laplace(self) -> LaplaceApproximation:
        """The normal approximation at the mode, with its `.posterior`, `.marginal_likelihood` and
        `.occam_factor`. The mode must be one smooth peak inside the parameters' range."""
        from symbayes.inference.laplace import LaplaceApproximation

        return LaplaceApproximation(self)

    def update(self, likelihood: Any) -> Model:
        """The model of the old data and these new data together."""
        if is_table(likelihood):
            likelihood = likelihood_of_table(likelihood, self.parameters, self.joint_prior.labelled)
        both = self.likelihood * likelihood
        require_distinct_names(both.parameters.union(self.parameters))
        return Model(both, self.joint_prior, name=self.name)

    def restrict(self, event: Any, *, name: str | None = None) -> Model:
        """The model whose prior is cut to an event, such as theta > 0.5, and rescaled."""
        prior = self.joint_prior
        said = in_words(event, self.parameters, prior.grids)
        require_discrete_keys(said, prior.terms)
        exact = read_any_event(event, said, prior.grids)
        return Model(self.likelihood, prior.restricted(exact), name=name)

    def plot(self, ax: Axes | None = None, *, symbol: Symbol | None = None) -> Axes:
        """The prior, the likelihood and the posterior together; of one `symbol` among several,
        the marginal prior and posterior."""
        from symbayes.plotting import model_plots

        if symbol is None:
            self._require_one_parameter("Choose one, as in .plot(symbol={}).")
        posterior = self.posterior(symbol).univariate
        x = posterior.x
        prior = self.prior(x) if self.joint_prior.has_marginal(x) else None
        curve = self._likelihood_curve if len(self.parameters) == 1 else None
        return model_plots.updating(prior, curve, posterior, ax)

    def plot_integrand(self, ax: Axes | None = None, *, likelihood: bool = False) -> Axes:
        """Likelihood × prior, shaded: its area is the marginal likelihood. `likelihood` adds the
        likelihood itself."""
        from symbayes.plotting import model_plots

        self._require_one_parameter("Draw one marginal, with .plot(symbol={}).")
        curve = self._likelihood_curve if likelihood else None
        return model_plots.integrand(
            self.prior(), curve, self.posterior().univariate, self.evidence, ax
        )

    def _require_one_parameter(self, remedy: str) -> None:
        if len(self.parameters) > 1:
            raise InputError(
                f"This plots one parameter, and the model has {listing(set(self.parameters))}. "
                + remedy.format(self.parameters[0])
            )

    @property
    def _likelihood_curve(self) -> tuple[Term, ...]:
        ranged = self.likelihood.with_domain(self.joint_prior.terms)
        in_range = tuple(r.condition for r in ranged.requirements)
        return times(self.likelihood_terms, [Term(ONE, Region(conditions=in_range))])

    def description(self) -> Prose:
        """The likelihood and the prior, in words and formulas."""
        statement = self.likelihood.statement()
        return (
            f"{self.name}: likelihood " if self.name else "likelihood ",
            statement.sides[-1],
            "; prior " if self.parameters else "; ",
            *self.joint_prior.description(),
        )

    def _blocks(self) -> tuple[Prose, Table | None]:
        words, table = self.description(), self.likelihood.table()
        return ((words[0], "in the table", *words[2:]) if table else words), table


def _is_zero(evidence: Worked) -> bool:
    if evidence.symbols or not evidence.value.coefficient:
        return not evidence.value.coefficient
    quick = evidence.positive or evidence.kernel.closed
    return (quick or not any(_has_mass(p.term) for p in evidence.parts)) and not sign(
        evidence.kernel
    )


def _has_mass(cell: Term) -> bool:
    """Whether it is powers of polynomials on a box, and so is zero almost nowhere."""
    region = cell.region
    varying, constant = cell.kernel.split(region.variables)
    box = not region.conditions and not any(axis.discrete for axis in region.axes.values())
    bases = (isinstance(b, Poly) and set(b.generators) <= region.variables for b in varying.powers)
    return box and all(bases) and constant.flat.positive


def _without(kernel: Kernel, totals: Set[Scalar]) -> Kernel:
    """The kernel without sums of shares, which are 1, and by which a `Discrete` has divided."""
    return kernel.rewritten((base, ONE) for base in kernel.powers if base in totals)


def _with_variables(prior: Any) -> Prior:
    """The prior of a likelihood that names no symbol."""
    if isinstance(prior, Prior):
        return prior
    if not is_by_symbol(prior):
        lone = read_distribution(prior)
        named = (HYPOTHESIS,) if lone.anonymous and lone.dimension == 1 else lone.variables
        prior = {named: lone}
    return Prior.read(prior, Likelihood.read(1))


def _posterior_of(likelihood: Likelihood, prior: Prior) -> Distribution:
    return Model(likelihood, prior).posterior()
