"""Linear regression under Zellner's g prior, or the JZS prior of Liang et al. (2008).

The intercept α has a flat prior, and the variance v has Jeffreys' prior 1/v. With X the centred
predictors, the slopes are Normal(0, gv(XᵀX)⁻¹), where g is fixed or is inverse gamma.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.rows import Frame
from symbayes.algebra.terms import Term
from symbayes.data.categorical import as_label
from symbayes.data.labels import listed
from symbayes.data.reading import capital, read_scalar, shown
from symbayes.data.variables import leading, named_columns, read_measurements, read_point
from symbayes.derivation.tree import Label, Step
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.continuous import Normal
from symbayes.distributions.families.densities import Improper
from symbayes.distributions.families.multivariate_normal import MultivariateNormal
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import InputError
from symbayes.exact import balls
from symbayes.exact.columns import Column
from symbayes.exact.factoring import real_power
from symbayes.exact.scalars import HALF, Scalar, Symbol, symbols_of, to_sympy, variable
from symbayes.explanation.lessons.standard_tests.design import (
    INTERCEPT,
    Design,
    fitted_mean,
    predictor,
    slope,
)
from symbayes.explanation.lessons.standard_tests.t_summary import VARIANCE, G
from symbayes.inference.model import Model
from symbayes.inference.standard_tests import estimates
from symbayes.inference.standard_tests.g_prior import averaged, factor_given_g, jzs_prior
from symbayes.inference.standard_tests.least_squares import (
    cross_products,
    require_estimable,
    rounding,
)
from symbayes.inference.standard_tests.options import read_scale
from symbayes.inference.standard_tests.submodels import Submodels, Terms
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import DeferredModule, cached_property
from symbayes.runtime.progress import watched
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.explanation.lessons.lesson import Lesson
    from symbayes.explanation.lessons.standard_tests import fit
    from symbayes.explanation.lessons.standard_tests.wording import Wording
else:
    fit = DeferredModule("symbayes.explanation.lessons.standard_tests.fit")

_MEDIUM = real_power(HALF, HALF) / 2
_SCALES = _MEDIUM, HALF, 2 * _MEDIUM
_NUISANCE = {
    INTERCEPT: Improper(1, (INTERCEPT, None, None)),
    VARIANCE: Improper(1 / VARIANCE, (VARIANCE, 0, None)),
}


class _Linear(Model):
    """A submodel, whose lesson is in terms of least squares."""

    def __init__(
        self, likelihood: Likelihood, prior: Any, name: str, design: Design, places: tuple[int, ...]
    ) -> None:
        super().__init__(likelihood, prior, name=name)
        self._design, self._places = design, places

    @cached_property
    def lesson(self) -> Lesson:
        from symbayes.explanation.lessons.standard_tests.coefficients import CoefficientLesson

        return CoefficientLesson(self.structure, self._design, self._places)


class Regression(Submodels):
    """A linear regression, and every one that leaves some of its predictors out."""

    def __init__(self, design: Design, likelihood: Likelihood) -> None:
        super().__init__(design.names)
        self._design, self._likelihood = design, likelihood
        self.scale, self.g = design.scale, design.g

    def at_scale(self, scale: Any) -> Regression:
        """The same regression under the JZS prior of another scale."""
        design = replaced(self._design, scale=read_scale(scale, _SCALES), g=None)
        return Regression(design, self._likelihood)

    def coefficient(self, name: Any) -> Distribution:
        """The posterior of a predictor's slope under the full model, or of the "intercept": the
        mean where every predictor is 0. If a predictor has that name, use "(intercept)"."""
        if str(name) not in self._coefficients:
            raise InputError(
                f"There is no coefficient {shown(name)}. Ask for one of "
                f"{listed(self._coefficients, 20)}."
            )
        x = self._coefficients[str(name)]
        meaning = "the intercept" if x == INTERCEPT else f"the slope of {name}"
        return estimates.Coefficient(self._full.posterior(x), f"posterior of {meaning}", meaning)

    def coefficients(self, mass: Any = "0.95") -> Summary:
        """Each coefficient's posterior mean, standard deviation and equal-tailed interval."""
        rows = {name: self._full.posterior(x) for name, x in self._coefficients.items()}
        return estimates.table(rows, mass)

    def predictive(self, row: Any) -> Distribution:
        """The distribution of a new observation under the full model, given a dict from each
        predictor to its value, or one row of a data frame."""
        point = read_point(row, self.terms)
        mean = fitted_mean(dict(enumerate(point)))
        found = self._full.posterior().predictive(Normal(mean, variance=VARIANCE))
        name = self._design.response
        return estimates.Prediction(found, f"posterior predictive of {name}", name)

    def plot(self, ax: Axes | None = None) -> Axes:
        """The slopes' posterior means and 95% intervals. With one predictor, the data, the fitted
        line and the pointwise 95% interval for it."""
        if self.terms[1:]:
            slopes = {name: self._full.posterior(slope(j)) for j, name in enumerate(self.terms)}
            return estimates.plot_intervals(slopes, "slope", ax)
        x, y = self._columns

        def line(at: Scalar) -> Distribution:
            return self._full.posterior(to_sympy(fitted_mean({0: at})))

        return estimates.plot_line(x, y, line, (self.terms[0], self._design.response), ax)

    def _estimates(self) -> tuple[Summary, Sequence[Step]]:
        return self.coefficients(), self._full.posterior(slope(0)).derivation.steps

    def _plot_caption(self) -> str:
        if self.terms[1:]:
            return "The posterior means of the slopes, with their 95% intervals"
        return "The data, the posterior mean of the line, and a 95% interval for it at each point"

    @cached_property
    def _full(self) -> Model:
        return self.model()

    @cached_property
    def _coefficients(self) -> dict[str, Symbol]:
        name = "intercept"
        while name in self.terms:
            name = f"({name})"
        return {name: INTERCEPT} | {term: slope(j) for j, term in enumerate(self.terms)}

    @cached_property
    def _prior_of_g(self) -> Distribution | None:
        if self.scale is None:
            return None
        return jzs_prior(fmpq(self._design.size), self.scale)

    def _model(self, terms: Terms, name: str) -> Model:
        places = self._design.places(terms)
        left_out = [j for j in range(len(self.terms)) if j not in places]
        priors: dict[Any, Distribution] = {INTERCEPT: _NUISANCE[INTERCEPT]}
        if places:
            priors[tuple(map(slope, places))] = self._prior_of_slopes(places)
        priors[VARIANCE] = _NUISANCE[VARIANCE]
        if places and self._prior_of_g is not None:
            priors[G] = self._prior_of_g
        likelihood = _without(self._likelihood, left_out)
        if not places:
            return Model(likelihood, priors, name=name)
        return _Linear(likelihood, priors, name, self._design, places)

    def _prior_of_slopes(self, places: Sequence[int]) -> Distribution:
        unit = variable(VARIANCE) * (variable(G) if self.g is None else self.g)
        covariance = tuple(unit * c for c in self._design.block(places, places).inv().entries())
        if len(places) == 1:
            return Normal(0, variance=covariance[0])
        return MultivariateNormal([0] * len(places), covariance)

    def _factor(self, terms: Terms) -> Kernel:
        """From the model in letters, so that no submodel need be built."""
        design = self._design
        given = factor_given_g(design.size, len(terms), design.r_squared(design.places(terms)))
        if self.g is not None:
            return given.subs({G: self.g})
        assert self._prior_of_g is not None
        return averaged(given, self._prior_of_g)

    def _working(self, terms: Terms, against: Terms, label: Label, value: Kernel) -> Iterator[Step]:
        pair = dict.fromkeys(own for own in (terms, against) if own) or [()]
        stated = (self._model(own, "H1") for own in pair)
        fits = [
            fit.Fit(self._design.places(own), model.structure, self._factor(own))
            for own, model in zip(pair, stated, strict=True)
        ]
        hypotheses = self._design.places(terms), self._design.places(against)
        return fit.factor_steps(self._design, hypotheses, fits, label, value)

    def _wording(self, terms: Terms, against: Terms) -> Wording:
        *predictors, response = self._columns
        named = zip(self.terms, predictors, strict=True)
        used = ((name, column) for name, column in named if name in terms + against)
        columns = (self._design.response, response), *used
        return replaced(fit.wording(self._design, terms, against), columns=columns)

    @property
    def _columns(self) -> list[Column]:
        """The predictors, and then the response."""
        (source,) = self._likelihood.sources
        assert source.frame is not None
        return [*map(source.frame.column, source.frame.columns)]


def _without(likelihood: Likelihood, places: Sequence[int]) -> Likelihood:
    """With some slopes at 0, which spares a second pass over the rows."""
    zeros = {slope(j): fmpq() for j in places}
    ((term,), (source,)) = likelihood.terms, likelihood.sources
    assert source.named and source.frame
    named = source.named.subs(zeros)
    used = named.symbols | {source.datum}
    frame = Frame({x: column for x, column in source.frame.columns.items() if x in used})
    own = replace(source, parameters=source.parameters.difference(zeros), named=named, frame=frame)
    return replace(likelihood, terms=(Term(term.kernel.subs(zeros)),), sources=(own,))


@watched
def regression(y: Any, predictors: Any, *, scale: Any = _MEDIUM, g: Any = None) -> Regression:
    """The linear regression of y on the columns of a data frame or a mapping, and its submodels.

    The slopes have the JZS prior of this `scale`, or Zellner's prior if `g` is given. For n rows
    and p predictors, the Bayes factor against the intercept alone is

        B₁₀ = (1 + g)^((n − 1 − p)/2) (1 + g(1 − R²))^(−(n − 1)/2),

    which the JZS prior averages over g ~ InverseGamma(1/2, n·scale²/2).
    """
    width, fixed = _read_prior(scale, g)
    named = named_columns(predictors, "the predictors")
    own = getattr(y, "name", None)
    response = own if isinstance(own, str) and own else "y"
    whats = [*(f"the predictor {name!r}" for name in named), "the response"]
    whats[-1] += f" {response!r}" * (response == own)
    observed, first = _read_rational(y, whats[-1]), leading(y, *named.values())
    columns = [
        _read_rational(values, what, first, len(observed))
        for values, what in zip(named.values(), whats, strict=False)
    ]
    if len(observed) < len(named) + 2:
        raise InputError(
            f"There are {len(observed):,} rows, and a regression on {listed(named)} needs at "
            f"least {len(named) + 2}, to leave an estimate of the variance. Give more rows, or "
            "fewer predictors."
        )
    places = range(len(named))
    sampling = Normal(fitted_mean({j: variable(predictor(j)) for j in places}), variance=VARIANCE)
    likelihood = sampling.likelihood(observed, given={predictor(j): columns[j] for j in places})
    means, products = cross_products(likelihood, len(named), len(observed))
    design = Design(tuple(named), response, len(observed), means, products, width, fixed)
    require_estimable(design, whats, [*map(rounding, (*named.values(), y), (*columns, observed))])
    return Regression(design, likelihood)


def _read_prior(scale: Any, g: Any) -> tuple[Scalar | None, Scalar | None]:
    if g is None:
        return read_scale(scale, _SCALES), None
    if scale is not _MEDIUM:
        raise InputError("Give scale for the JZS prior, or g for Zellner's prior, but not both.")
    fixed = None if as_label(g) else read_scalar(g, "g")
    if fixed is None or symbols_of(fixed) or balls.sign(fixed) <= 0:
        raise InputError(f"g is {shown(g)}. Give a number above 0, such as the number of rows.")
    return None, fixed


def _read_rational(values: Any, what: str, first: Any = None, rows: int | None = None) -> Column:
    column = read_measurements(values, what, first, rows)
    odd = (x for x in (() if column.denominator else column) if not isinstance(x, fmpq))
    if (found := next(odd, None)) is not None:
        raise InputError(f"{capital(what)} holds {shown(found)}. Give it as a decimal.")
    return column
