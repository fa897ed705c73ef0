"""The rules, in the order in which they are tried."""

from symbayes.integration.rule import MultivariateRule, UnivariateRule
from symbayes.integration.rules.continuous.beta import BetaKernel
from symbayes.integration.rules.continuous.beta_prime import BetaPrimeKernel
from symbayes.integration.rules.continuous.exponential import ExponentialKernel
from symbayes.integration.rules.continuous.gamma import GammaKernel
from symbayes.integration.rules.continuous.gaussian import GaussianKernel
from symbayes.integration.rules.continuous.hypergeometric import (
    GegenbauerKernel,
    HypergeometricKernel,
)
from symbayes.integration.rules.continuous.inverse_gamma import InverseGammaKernel
from symbayes.integration.rules.continuous.log_moments import LogMoment
from symbayes.integration.rules.continuous.polynomial import PolynomialIntegral, SparsePolynomial
from symbayes.integration.rules.continuous.power_gaussian import PowerGaussian
from symbayes.integration.rules.continuous.power_law import PowerLaw
from symbayes.integration.rules.continuous.student import StudentKernel
from symbayes.integration.rules.continuous.substitution import Substitution
from symbayes.integration.rules.crossings import Crossings
from symbayes.integration.rules.discrete.bounded_tail import BoundedTail
from symbayes.integration.rules.discrete.bounded_total import BoundedTotal
from symbayes.integration.rules.discrete.fibres import Fibres
from symbayes.integration.rules.discrete.finite import FiniteSum, PointValue, ShortSum
from symbayes.integration.rules.discrete.latent_counts import LatentChain, LatentCounts
from symbayes.integration.rules.discrete.logarithmic import LogarithmicSeries
from symbayes.integration.rules.discrete.power_sums import PowerSum
from symbayes.integration.rules.discrete.series import Series
from symbayes.integration.rules.discrete.telescoping import Telescoping
from symbayes.integration.rules.discrete.variable_elimination import VariableElimination
from symbayes.integration.rules.expansion import Expansion, Frullani, Linearity
from symbayes.integration.rules.multivariate.change_of_variables import (
    Contrast,
    Rescaling,
    Straightening,
)
from symbayes.integration.rules.multivariate.convolution import Convolution
from symbayes.integration.rules.multivariate.dirichlet import (
    Aggregation,
    DirichletKernel,
    LastShare,
    Proportions,
)
from symbayes.integration.rules.multivariate.elimination import BucketElimination
from symbayes.integration.rules.multivariate.enumeration import Enumeration
from symbayes.integration.rules.multivariate.gamma_ratios import GammaRatios
from symbayes.integration.rules.multivariate.gaussian_vector import GaussianVector
from symbayes.integration.rules.multivariate.hierarchy import Hierarchy
from symbayes.integration.rules.multivariate.long_mixtures import BinomialTerms
from symbayes.integration.rules.multivariate.nested import NestedQuadrature, VarianceComponents
from symbayes.integration.rules.multivariate.numerical_groups import GroupContrast, NumericalGroups
from symbayes.integration.rules.multivariate.orderings import BetaOrder, Ordering
from symbayes.integration.rules.multivariate.polar import Polar
from symbayes.integration.rules.multivariate.threshold import Threshold
from symbayes.integration.rules.quadrature import Quadrature
from symbayes.integration.rules.rising_factorials import RisingFactorials

MULTIVARIATE: tuple[type[MultivariateRule], ...] = (
    VarianceComponents,
    LatentChain,
    VariableElimination,
    Linearity,
    BoundedTotal,
    Enumeration,
    Threshold,
    DirichletKernel,
    Proportions,
    Aggregation,
    BinomialTerms,
    BucketElimination,
    Ordering,
    LastShare,
    BetaOrder,
    GammaRatios,
    Contrast,
    Polar,
    Rescaling,
    Hierarchy,
    GaussianVector,
)  # fmt: skip
"""For variables that do not separate; tried before any of them is integrated alone."""

UNIVARIATE: tuple[type[UnivariateRule], ...] = (
    PointValue,
    ShortSum,
    GegenbauerKernel,
    Series,
    Telescoping,
    PowerSum,
    GaussianKernel,
    SparsePolynomial,
    BetaPrimeKernel,
    PowerLaw,
    BetaKernel,
    GammaKernel,
    ExponentialKernel,
    InverseGammaKernel,
    StudentKernel,
    PolynomialIntegral,
    Substitution,
    LogMoment,
    PowerGaussian,
    HypergeometricKernel,
    FiniteSum,
    LogarithmicSeries,
    BoundedTail,
)
"""For one variable. Of several variables, the one that the earliest rule knows goes first."""

REWRITES: tuple[type[MultivariateRule], ...] = (
    RisingFactorials,
    Frullani,
    Expansion,
)  # fmt: skip
"""For what no rule above knows; accepted only if all that they leave has a closed form."""

NUMERICAL: tuple[type[MultivariateRule], ...] = (
    Crossings,
    Straightening,
    Quadrature,
    NestedQuadrature,
    Convolution,
    Fibres,
    LatentCounts,
    NumericalGroups,
    GroupContrast,
)  # fmt: skip
"""The last resort: certified digits with no closed form."""
