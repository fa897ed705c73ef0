"""The rules, in the order in which they are tried."""

from symbayes.integration.aggregation import Aggregation, LastShare, Proportions
from symbayes.integration.beta import BetaKernel
from symbayes.integration.beta_order import BetaOrder
from symbayes.integration.beta_prime import BetaPrimeKernel
from symbayes.integration.bounded_tail import BoundedTail
from symbayes.integration.contrast import Contrast
from symbayes.integration.dirichlet import DirichletKernel
from symbayes.integration.elimination import Elimination
from symbayes.integration.enumeration import Enumeration
from symbayes.integration.expansion import Expansion
from symbayes.integration.exponential import ExponentialKernel
from symbayes.integration.finite import FiniteSum, PointValue
from symbayes.integration.gamma import GammaKernel
from symbayes.integration.gamma_order import GammaRatios
from symbayes.integration.gaussian import GaussianKernel
from symbayes.integration.inverse_gamma import InverseGammaKernel
from symbayes.integration.log_moments import LogMoment
from symbayes.integration.polynomial import LongPolynomial, ShortPolynomial
from symbayes.integration.power_law import PowerLaw
from symbayes.integration.quadrature.rule import Quadrature
from symbayes.integration.quadrature.straightening import Straightening
from symbayes.integration.rule import JointRule, LineRule
from symbayes.integration.series import LongSeries, ShortSeries
from symbayes.integration.student import StudentKernel
from symbayes.integration.substitution import Substitution
from symbayes.integration.telescoping import LongTelescoping, ShortTelescoping
from symbayes.integration.zeta import PowerSum

JOINT: tuple[type[JointRule], ...] = (
    Enumeration,
    DirichletKernel,
    Proportions,
    Aggregation,
    Elimination,
    LastShare,
    BetaOrder,
    GammaRatios,
    Contrast,
)  # fmt: skip
"""For variables that do not separate; tried before any of them is integrated alone."""

LINE: tuple[type[LineRule], ...] = (
    PointValue,
    LongSeries,
    LongTelescoping,
    PowerSum,
    FiniteSum,
    ShortSeries,
    ShortTelescoping,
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
    BoundedTail,
)
"""For one variable. Of several variables, the one that the earliest rule knows goes first."""

REWRITES: tuple[type[JointRule], ...] = (
    Expansion,
)  # fmt: skip
"""For what no rule above knows; accepted only if all that they leave has a closed form."""

NUMERICAL: tuple[type[JointRule], ...] = (
    Straightening,
    Quadrature,
)  # fmt: skip
"""The last resort: certified digits with no closed form."""
