"""An exact symbolic Bayesian engine."""

import importlib
from typing import TYPE_CHECKING, Any

from symbayes.data.events import event
from symbayes.data.symbolic_samples import Sample
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.continuous import (
    Beta,
    Cauchy,
    Exponential,
    Gamma,
    InverseGamma,
    Logistic,
    Normal,
    Pareto,
    StudentT,
    Uniform,
)
from symbayes.distributions.families.counts import (
    Bernoulli,
    BetaBinomial,
    Binomial,
    DiscreteUniform,
    Geometric,
    Hypergeometric,
    NegativeBinomial,
    Poisson,
)
from symbayes.distributions.families.densities import Density, Improper
from symbayes.distributions.families.finite import Discrete, PointMass, grid
from symbayes.distributions.families.jeffreys import Jeffreys
from symbayes.distributions.families.mixtures import Mixture
from symbayes.distributions.families.multivariate import Categorical, Dirichlet, Multinomial
from symbayes.distributions.families.multivariate_normal import MultivariateNormal
from symbayes.distributions.families.piecewise import Histogram, Laplace, Triangular
from symbayes.distributions.families.skewed import BetaPrime, LogNormal, Lomax, Weibull
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import SymbayesError
from symbayes.inference.bayes_factor_plots import plot_sensitivity, plot_sequential
from symbayes.inference.comparison import bayes_factor, compare
from symbayes.inference.joint import Joint
from symbayes.inference.model import Model
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result
from symbayes.runtime.progress import time_limit

if TYPE_CHECKING:
    from symbayes.documents.coin import HiddenCoin
    from symbayes.documents.document import Document
    from symbayes.documents.exams import exam
    from symbayes.documents.handout import handout
    from symbayes.documents.prose import tex
    from symbayes.documents.sheet import exercise_sheet, exercise_sheets
    from symbayes.inference.standard_tests.anova import anova
    from symbayes.inference.standard_tests.contingency import contingency_test
    from symbayes.inference.standard_tests.correlations import (
        correlation_test,
        correlation_test_from_statistic,
    )
    from symbayes.inference.standard_tests.proportions import proportion_test
    from symbayes.inference.standard_tests.regression import regression
    from symbayes.inference.standard_tests.t_tests import meta_t_test, t_test, t_test_from_statistic

__all__ = [
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "BetaPrime",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Conditional",
    "Density",
    "Derivation",
    "Dirichlet",
    "Discrete",
    "DiscreteUniform",
    "Distribution",
    "Document",
    "Exponential",
    "Gamma",
    "Geometric",
    "HiddenCoin",
    "Histogram",
    "Hypergeometric",
    "Improper",
    "InverseGamma",
    "Jeffreys",
    "Joint",
    "Laplace",
    "Likelihood",
    "LogNormal",
    "Logistic",
    "Lomax",
    "Mixture",
    "Model",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "PointMass",
    "Poisson",
    "Result",
    "Sample",
    "StudentT",
    "SymbayesError",
    "Triangular",
    "Uniform",
    "Weibull",
    "anova",
    "bayes_factor",
    "compare",
    "contingency_test",
    "correlation_test",
    "correlation_test_from_statistic",
    "event",
    "exam",
    "exercise_sheet",
    "exercise_sheets",
    "grid",
    "handout",
    "meta_t_test",
    "plot_sensitivity",
    "plot_sequential",
    "proportion_test",
    "regression",
    "t_test",
    "t_test_from_statistic",
    "tex",
    "time_limit",
]

_DEFERRED = {
    "Document": "documents.document",
    "HiddenCoin": "documents.coin",
    "anova": "inference.standard_tests.anova",
    "contingency_test": "inference.standard_tests.contingency",
    "correlation_test": "inference.standard_tests.correlations",
    "correlation_test_from_statistic": "inference.standard_tests.correlations",
    "exam": "documents.exams",
    "exercise_sheet": "documents.sheet",
    "exercise_sheets": "documents.sheet",
    "handout": "documents.handout",
    "tex": "documents.prose",
    "regression": "inference.standard_tests.regression",
    "proportion_test": "inference.standard_tests.proportions",
    "meta_t_test": "inference.standard_tests.t_tests",
    "t_test": "inference.standard_tests.t_tests",
    "t_test_from_statistic": "inference.standard_tests.t_tests",
}


def __getattr__(name: str) -> Any:
    """The lecture notes and the standard tests are imported on first use."""
    if name not in _DEFERRED:
        raise AttributeError(f"module 'symbayes' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"symbayes.{_DEFERRED[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
