"""An exact symbolic Bayesian engine."""

from symbayes.distributions.built import Density, Improper, Mixture
from symbayes.distributions.continuous import Beta, Uniform
from symbayes.distributions.counts import Bernoulli, Binomial
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.finite import Discrete, PointMass, grid
from symbayes.distributions.likelihood import Likelihood
from symbayes.errors import SymbayesError
from symbayes.inference.comparison import bayes_factor, compare
from symbayes.inference.model import Model
from symbayes.notes.coin import HiddenCoin
from symbayes.notes.document import Document
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result

__all__ = [
    "Bernoulli",
    "Beta",
    "Binomial",
    "Density",
    "Derivation",
    "Discrete",
    "Distribution",
    "Document",
    "HiddenCoin",
    "Improper",
    "Likelihood",
    "Mixture",
    "Model",
    "PointMass",
    "Result",
    "SymbayesError",
    "Uniform",
    "bayes_factor",
    "compare",
    "grid",
]
