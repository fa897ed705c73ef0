import pytest
import sympy
from scipy import stats
from sympy import stats as ss

from symbayes import Mixture, Model, SymbayesError
from symbayes.distributions.families.mixtures import read_distribution

theta = sympy.Symbol("theta")


@pytest.mark.parametrize(
    ("name", "arguments", "oracle"),
    [
        ("Beta", (2, 0.5), stats.beta(2, 0.5)),
        ("Cauchy", (1, 2), stats.cauchy(1, 2)),
        ("ChiSquared", (3,), stats.chi2(3)),
        ("Erlang", (3, 2), stats.erlang(3, scale=0.5)),
        ("Exponential", (4,), stats.expon(scale=0.25)),
        ("Gamma", (2, 3), stats.gamma(2, scale=3)),
        ("GammaInverse", (2, 3), stats.invgamma(2, scale=3)),
        ("Laplace", (1, 2), stats.laplace(1, 2)),
        ("Logistic", (1, 2), stats.logistic(1, 2)),
        ("Normal", (1, 0.3), stats.norm(1, 0.3)),
        ("Pareto", (2, 3), stats.pareto(3, scale=2)),
        ("StudentT", (3,), stats.t(3)),
        ("Triangular", (1, 5, 2), stats.triang(0.25, 1, 4)),
        ("Uniform", (1, 3), stats.uniform(1, 2)),
        ("Bernoulli", (0.3,), stats.bernoulli(0.3)),
        ("BetaBinomial", (6, 2, 3), stats.betabinom(6, 2, 3)),
        ("Binomial", (6, 0.3), stats.binom(6, 0.3)),
        ("Die", (8,), stats.randint(1, 9)),
        ("Geometric", (0.3,), stats.geom(0.3)),
        ("Hypergeometric", (20, 7, 5), stats.hypergeom(20, 7, 5)),
        ("NegativeBinomial", (3, 0.3), stats.nbinom(3, 0.3)),
        ("Poisson", (2.5,), stats.poisson(2.5)),
        # These have no family of ours.
        ("Rademacher", (), stats.rv_discrete(values=([-1, 1], [0.5, 0.5]))),
        ("Binomial", (3, 0.3, 2, 1), stats.binom(3, 0.3, loc=3)),
        ("DiscreteUniform", ([1, 2, 3],), stats.randint(1, 4)),
        ("FiniteRV", ({1: 0.25, 4: 0.75},), stats.rv_discrete(values=([1, 4], [0.25, 0.75]))),
        ("Arcsin", (1, 3), stats.arcsine(1, 2)),
        ("BetaPrime", (2, 3), stats.betaprime(2, 3)),
        ("Kumaraswamy", (2, 1), stats.beta(2, 1)),
        ("LogNormal", (0, 0.3), stats.lognorm(0.3)),
        ("Rayleigh", (0.7,), stats.rayleigh(scale=0.7)),
        ("Trapezoidal", (0, 1, 3, 4), stats.trapezoid(0.25, 0.75, 0, 4)),
        ("Weibull", (2, 3), stats.weibull_min(3, scale=2)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_conventions_are_translated(name, arguments, oracle):
    variable = getattr(ss, name)("X", *arguments)
    ours, point = read_distribution(variable), round(float(oracle.ppf(0.6)), 2)
    query = "pmf" if hasattr(oracle, "pmf") else "pdf"
    assert float(getattr(ours, query)(point)) == pytest.approx(getattr(oracle, query)(point))


def test_sympy_counts_failures_in_its_negative_binomial():
    variable = ss.NegativeBinomial("X", 3, sympy.Rational(1, 4))
    assert read_distribution(variable).pmf(2).value == ss.density(variable)(2)


def test_a_random_variable_is_a_prior():
    likelihood = theta**5 * (1 - theta)
    for prior in (ss.Uniform("U", 0.5, 1), Mixture([ss.Uniform("U", 0.5, 1)])):
        assert Model(likelihood, prior).marginal_likelihood().value == sympy.Rational(5, 112)
    own = ss.ContinuousRV(theta, 2 * theta, sympy.Interval(0, 1))
    assert Model(likelihood, own).marginal_likelihood().value == sympy.Rational(1, 28)
    p = sympy.symbols("p1:4")
    shares = Model(p[0], {p: ss.MultivariateBeta("D", [1, 2, 3])})
    assert shares.marginal_likelihood().value == sympy.Rational(1, 6)


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        (2 * ss.Normal("X", 0, 1), "built from other random variables"),
        (ss.Normal("X", ss.Normal("Y", 0, 1), 1), "built from other random variables"),
        (ss.YuleSimon("X", 2), "YuleSimon is not supported"),
        (ss.ContinuousRV(theta, theta, sympy.Interval(0, 1)), "does not total 1"),
    ],
    ids=str,
)
def test_refusals_name_the_cause(variable, message):
    with pytest.raises(SymbayesError, match=message):
        read_distribution(variable)
