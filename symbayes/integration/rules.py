"""The rules, in the order in which they are tried."""

from symbayes.integration.continuous.beta import BetaKernel
from symbayes.integration.continuous.beta_prime import BetaPrimeKernel
from symbayes.integration.continuous.exponential import ExponentialKernel
from symbayes.integration.continuous.gamma import GammaKernel
from symbayes.integration.continuous.gaussian import GaussianKernel
from symbayes.integration.continuous.inverse_gamma import InverseGammaKernel
from symbayes.integration.continuous.log_moments import LogMoment
from symbayes.integration.continuous.polynomial import LongPolynomial, ShortPolynomial
from symbayes.integration.continuous.power_law import PowerLaw
from symbayes.integration.continuous.student import StudentKernel
from symbayes.integration.continuous.substitution import Substitution
from symbayes.integration.expansion import Expansion, Frullani, Linearity
from symbayes.integration.joint.aggregation import Aggregation, LastShare, Proportions
from symbayes.integration.joint.beta_order import BetaOrder
from symbayes.integration.joint.contrast import Contrast
from symbayes.integration.joint.dirichlet import DirichletKernel
from symbayes.integration.joint.elimination import Elimination
from symbayes.integration.joint.enumeration import Enumeration
from symbayes.integration.joint.gamma_order import GammaRatios
from symbayes.integration.joint.hierarchy import Hierarchy
from symbayes.integration.joint.ordering import Ordering
from symbayes.integration.joint.rescaling import Rescaling
from symbayes.integration.joint.threshold import Threshold
from symbayes.integration.quadrature.rule import Quadrature
from symbayes.integration.quadrature.straightening import Straightening
from symbayes.integration.rising_factorials import RisingFactorials
from symbayes.integration.rule import JointRule, LineRule
from symbayes.integration.sums.bounded_tail import BoundedTail
from symbayes.integration.sums.fibres import Fibres
from symbayes.integration.sums.finite import FiniteSum, PointValue, ShortSum
from symbayes.integration.sums.logarithmic import LogarithmicSeries
from symbayes.integration.sums.power_sums import PowerSum
from symbayes.integration.sums.series import Series
from symbayes.integration.sums.telescoping import Telescoping

JOINT: tuple[type[JointRule], ...] = (
    Linearity,
    Enumeration,
    Threshold,
    DirichletKernel,
    Proportions,
    Aggregation,
    Elimination,
    Ordering,
    LastShare,
    BetaOrder,
    GammaRatios,
    Contrast,
    Rescaling,
    Hierarchy,
)  # fmt: skip
"""For variables that do not separate; tried before any of them is integrated alone."""

LINE: tuple[type[LineRule], ...] = (
    PointValue,
    ShortSum,
    Series,
    Telescoping,
    PowerSum,
    GaussianKernel,
    ShortPolynomial,
    BetaPrimeKernel,
    PowerLaw,
    BetaKernel,
    GammaKernel,
    ExponentialKernel,
    InverseGammaKernel,
    StudentKernel,
    LongPolynomial,
    Substitution,
    LogMoment,
    FiniteSum,
    LogarithmicSeries,
    BoundedTail,
)
"""For one variable. Of several variables, the one that the earliest rule knows goes first."""

REWRITES: tuple[type[JointRule], ...] = (
    RisingFactorials,
    Frullani,
    Expansion,
)  # fmt: skip
"""For what no rule above knows; accepted only if all that they leave has a closed form."""

NUMERICAL: tuple[type[JointRule], ...] = (
    Straightening,
    Quadrature,
    Fibres,
)  # fmt: skip
"""The last resort: certified digits with no closed form."""
