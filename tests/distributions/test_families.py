"""One battery for every family of one variable, with SciPy as the oracle."""

import math
import pickle
from typing import NamedTuple

import numpy as np
import pytest
import sympy
from scipy import integrate, special, stats

import symbayes as sb
from symbayes.distributions.families.log_odds import LogitLogistic
from symbayes.errors import DivergenceError, LimitError

t = sympy.Symbol("t")
x = sympy.Symbol("x")


class Case(NamedTuple):
    """A family as a function of one of its arguments, and SciPy's member at `value`."""

    build: object
    value: float
    oracle: object


class LogitLogisticOracle(stats.rv_continuous):
    """SciPy's logistic distribution, carried over from the log odds."""

    def _pdf(self, x, median, width):
        return stats.logistic.pdf(special.logit(x), special.logit(median), width) / (x * (1 - x))

    def _cdf(self, x, median, width):
        return stats.logistic.cdf(special.logit(x), special.logit(median), width)

    def _ppf(self, q, median, width):
        return special.expit(stats.logistic.ppf(q, special.logit(median), width))


logit_logistic = LogitLogisticOracle(a=0, b=1)

CASES = {
    "Bernoulli": Case(sb.Bernoulli, 0.3, stats.bernoulli(0.3)),
    "Binomial p": Case(lambda t: sb.Binomial(9, t), 0.3, stats.binom(9, 0.3)),
    "Binomial n": Case(lambda t: sb.Binomial(t, 0.3), 9, stats.binom(9, 0.3)),
    "Poisson": Case(lambda t: sb.Poisson(2 * t), 1.75, stats.poisson(3.5)),
    "Geometric trials": Case(lambda t: sb.Geometric(t, of="trials"), 0.3, stats.geom(0.3)),
    "Geometric failures": Case(lambda t: sb.Geometric(t, of="failures"), 0.3, stats.geom(0.3, -1)),
    "NegativeBinomial trials": Case(
        lambda t: sb.NegativeBinomial(3, t, of="trials"), 0.4, stats.nbinom(3, 0.4, 3)
    ),
    "NegativeBinomial failures": Case(
        lambda t: sb.NegativeBinomial(t, 0.2, of="failures"), 0.5, stats.nbinom(0.5, 0.2)
    ),
    "Hypergeometric population": Case(
        lambda t: sb.Hypergeometric(t, 12, 11), 20, stats.hypergeom(20, 12, 11)
    ),
    "Hypergeometric successes": Case(
        lambda t: sb.Hypergeometric(30, t, 11), 7, stats.hypergeom(30, 7, 11)
    ),
    "DiscreteUniform": Case(lambda t: sb.DiscreteUniform(-2, t), 6, stats.randint(-2, 7)),
    "BetaBinomial": Case(lambda t: sb.BetaBinomial(8, t, 3), 1.5, stats.betabinom(8, 1.5, 3)),
    "Categorical": Case(
        lambda t: sb.Categorical([1, t, 0, 5]),
        2,
        stats.rv_discrete(values=(range(4), [1 / 8, 2 / 8, 0, 5 / 8])),
    ),
    "Uniform": Case(lambda t: sb.Uniform(-1, t), 2.5, stats.uniform(-1, 3.5)),
    "Beta": Case(lambda t: sb.Beta(t, 0.7), 2.5, stats.beta(2.5, 0.7)),
    "Beta mean": Case(lambda t: sb.Beta.from_mean(t, 10), 0.3, stats.beta(3, 7)),
    "Beta mode": Case(lambda t: sb.Beta.from_mode(t, 12), 0.75, stats.beta(8.5, 3.5)),
    "Triangular mode": Case(lambda t: sb.Triangular(1, t, 5), 2, stats.triang(0.25, 1, 4)),
    "Triangular falling": Case(lambda t: sb.Triangular(0, 0, t), 2, stats.triang(0, 0, 2)),
    "Triangular rising": Case(lambda t: sb.Triangular(t, 3, 3), 1, stats.triang(1, 1, 2)),
    "Histogram": Case(
        lambda t: sb.Histogram([0, 1, 3, 4, 8], [1, t, 0, 4]),
        2,
        stats.rv_histogram(([1, 2, 0, 4], [0, 1, 3, 4, 8]), density=False),
    ),
    "Gamma rate": Case(lambda t: sb.Gamma(2.5, rate=t), 4, stats.gamma(2.5, scale=0.25)),
    "Gamma scale": Case(lambda t: sb.Gamma(3, scale=t), 4, stats.gamma(3, scale=4)),
    "Gamma shape": Case(lambda t: sb.Gamma(t, rate=2), 0.5, stats.gamma(0.5, scale=0.5)),
    "Exponential rate": Case(lambda t: sb.Exponential(rate=t), 4, stats.expon(scale=0.25)),
    "Exponential scale": Case(lambda t: sb.Exponential(scale=t), 4, stats.expon(scale=4)),
    "InverseGamma": Case(lambda t: sb.InverseGamma(3.5, scale=t), 2, stats.invgamma(3.5, scale=2)),
    "Pareto minimum": Case(lambda t: sb.Pareto(3, minimum=t), 2, stats.pareto(3, scale=2)),
    "Pareto shape": Case(lambda t: sb.Pareto(t, minimum=2), 1.5, stats.pareto(1.5, scale=2)),
    "Normal mean": Case(lambda t: sb.Normal(t, sd=3), -1.5, stats.norm(-1.5, 3)),
    "Normal sd": Case(lambda t: sb.Normal(1, sd=t), 3, stats.norm(1, 3)),
    "Normal variance": Case(lambda t: sb.Normal(1, variance=t), 3, stats.norm(1, 3**0.5)),
    "Normal precision": Case(lambda t: sb.Normal(1, precision=t), 4, stats.norm(1, 0.5)),
    "LogNormal mean": Case(lambda t: sb.LogNormal(t, sd=0.5), 1, stats.lognorm(0.5, 0, math.e)),
    "LogNormal variance": Case(lambda t: sb.LogNormal(0, variance=t), 0.25, stats.lognorm(0.5)),
    "Weibull shape": Case(lambda t: sb.Weibull(t, scale=2), 1.5, stats.weibull_min(1.5, 0, 2)),
    "Weibull scale": Case(lambda t: sb.Weibull(2, scale=t), 3, stats.weibull_min(2, 0, 3)),
    "Weibull falling": Case(lambda t: sb.Weibull(0.7, scale=t), 3, stats.weibull_min(0.7, 0, 3)),
    "BetaPrime": Case(lambda t: sb.BetaPrime(t, 4.5), 3, stats.betaprime(3, 4.5)),
    "BetaPrime scale": Case(lambda t: sb.BetaPrime(2, 5, scale=t), 3, stats.betaprime(2, 5, 0, 3)),
    "Lomax shape": Case(lambda t: sb.Lomax(t, scale=2), 3.5, stats.lomax(3.5, 0, 2)),
    "Lomax scale": Case(lambda t: sb.Lomax(3, scale=t), 2, stats.lomax(3, 0, 2)),
    "StudentT location": Case(lambda t: sb.StudentT(5, t, 2), 1, stats.t(5, 1, 2)),
    "StudentT df": Case(lambda t: sb.StudentT(t, -1, 0.5), 2.5, stats.t(2.5, -1, 0.5)),
    "Cauchy": Case(lambda t: sb.Cauchy(1, t), 2, stats.cauchy(1, 2)),
    "Laplace location": Case(lambda t: sb.Laplace(t, 2), 1, stats.laplace(1, 2)),
    "Laplace scale": Case(lambda t: sb.Laplace(1, t), 2, stats.laplace(1, 2)),
    "Logistic": Case(lambda t: sb.Logistic(t, 2), 1, stats.logistic(1, 2)),
    "LogitLogistic median": Case(lambda t: LogitLogistic(t, 0.5), 0.3, logit_logistic(0.3, 0.5)),
    "LogitLogistic scale": Case(lambda t: LogitLogistic(0.6, t), 0.4, logit_logistic(0.6, 0.4)),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def close(result, expected):
    return float(result) == pytest.approx(expected, rel=1e-9, abs=1e-14)


def points(case):
    return [round(float(v), 3) for v in case.oracle.ppf([0.11, 0.47, 0.11, 0.93])]


def height(case):
    return getattr(case.oracle, "pmf", None) or case.oracle.pdf


def our_height(family):
    return family.pmf if family.discrete else family.pdf


def test_the_battery_holds_every_family():
    families = {c for c in vars(sb).values() if hasattr(c, "margins")}
    covered = {type(case.build(case.value)) for case in CASES.values()}
    assert families - covered == {sb.Dirichlet, sb.Multinomial, sb.MultivariateNormal}


def test_density(case):
    family = case.build(case.value)
    formula = our_height(family)(x).value
    for point in (*points(case), -3):
        assert close(our_height(family)(point), height(case)(point))
        assert close(formula.subs(x, sympy.Rational(str(point))), height(case)(point))


def test_cdf(case):
    family = case.build(case.value)
    for point in (*points(case)[1:], -3):
        assert close(family.cdf(point), case.oracle.cdf(point))


@pytest.mark.parametrize(("ours", "theirs"), [("mean", "mean"), ("variance", "var")])
def test_moments(case, ours, theirs):
    query, expected = getattr(case.build(case.value), ours), getattr(case.oracle, theirs)()
    if math.isfinite(expected):
        assert close(query(), expected)
    else:
        with pytest.raises(DivergenceError):
            query()


def test_quantile(case):
    for q in (0.03, 0.8):
        assert close(case.build(case.value).quantile(q), case.oracle.ppf(q))


def test_likelihood(case):
    data = points(case)
    expected = np.prod(height(case)(data))
    likelihood = case.build(t).likelihood(data)
    assert close(likelihood.at(case.value), expected)
    assert close(likelihood.expr.subs(t, sympy.Rational(str(case.value))), expected)
    assert close(sb.Model(likelihood, sb.PointMass(case.value)).marginal_likelihood(), expected)
    fixed = case.build(case.value).likelihood(data[1:], counts=[1, 2, 1])
    assert close(sb.Model(fixed, {}).marginal_likelihood(), expected)


def test_symbolic_data(case):
    y = sympy.Symbol("y")
    first, second, _, third = points(case)
    likelihood = case.build(t).likelihood([x, second, y])
    expected = np.prod(height(case)([first, second, third]))
    assert close(likelihood.at({t: case.value, x: first, y: third}), expected)


def test_a_symbolic_argument_in_a_prior(case):
    point = points(case)[1]
    formula = our_height(case.build(t))(point).value
    assert close(formula.subs(t, sympy.Rational(str(case.value))), height(case)(point))


def test_no_data_give_the_prior_back(case):
    model = sb.Model(case.build(t).likelihood([]), sb.PointMass(case.value))
    assert model.marginal_likelihood().value == 1


def test_pickle_and_print(case):
    family = pickle.loads(pickle.dumps(case.build(t)))
    assert str(family).startswith(type(family).__name__ + "(")
    assert type(family).of(family.named).named == family.named


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.Gamma(2, 3), "exactly one of rate= or scale="),
        (lambda: sb.Gamma(2), "exactly one of rate= or scale="),
        (lambda: sb.Gamma(2, rate=1, scale=1), "exactly one of rate= or scale="),
        (lambda: sb.Exponential(2), "a scale is 1/rate"),
        (lambda: sb.Normal(0, 1), "exactly one of sd= or variance="),
        (lambda: sb.InverseGamma(1, 2), "scale="),
        (lambda: sb.Pareto(1, 2), "minimum="),
        (lambda: sb.Geometric(0.5), 'of="trials"'),
        (lambda: sb.NegativeBinomial(2, 0.5, "trials"), "by name"),
        (lambda: sb.Geometric(0.5, of="heads"), "cannot count 'heads'"),
        (lambda: sb.Geometric(0, of="trials"), "p must be above 0"),
        (lambda: sb.NegativeBinomial(1.5, 0.5, of="trials"), "whole number"),
        (lambda: sb.Normal(0, sd=0), "sd must be above 0"),
        (lambda: sb.Poisson(-1), "rate must be 0 or more"),
        (lambda: sb.Hypergeometric(10, 11, 3), "not exceed its population"),
        (lambda: sb.DiscreteUniform(0.5, 2.5), "whole number"),
        (lambda: sb.DiscreteUniform(3, 2), "not below"),
        (lambda: sb.Triangular(0, 1, 0.5), r"\(lower, mode, upper\)"),
        (lambda: sb.Beta.from_mean(1, 5), "strictly between"),
        (lambda: sb.Beta.from_mode(0.5, 2), "above 2"),
        (lambda: sb.Histogram([0, 2, 1], [1, 1]), "increasing"),
        (lambda: sb.Histogram([0, 1, 2], [1, 1, 1]), "2 bins"),
        (lambda: sb.Categorical([1, -1, 1]), "Probability 2"),
        (lambda: sb.Categorical([t, 1 - t]).likelihood([1, 2]), "Observation 2.*from 0"),
        (lambda: sb.Bernoulli(t).likelihood([1, 2]), "Observation 2.*Code a success"),
        (lambda: sb.Poisson(t).likelihood([1, 3, 2.5]), "Observation 3 .* is 5/2"),
        (lambda: sb.Geometric(t, of="trials").likelihood([1, 0]), 'of="failures"'),
        (lambda: sb.Hypergeometric(t, 3, 5).likelihood(4), "from 0 to 3"),
        (lambda: sb.Gamma(t, rate=1).likelihood([1, 0]), "Observation 2.*infinite"),
        (lambda: sb.Beta(2, 0.5).likelihood([1]), "Observation 1.*infinite"),
        (lambda: sb.InverseGamma(1, scale=t).likelihood(0), "Observation 1"),
        (lambda: sb.Pareto(1.5, minimum=t).likelihood([3, -1]), "Observation 2"),
        (lambda: sb.Model(sb.Normal(0, sd=t).likelihood(1), sb.Normal(0, sd=1)), "sd must be"),
        (
            lambda: sb.Model(
                sb.Normal(0, sd=t).likelihood_from_summary(n=5, mean=1), sb.Gamma(2, rate=1)
            ),
            "sample_sd",
        ),
        (lambda: sb.Normal(t, sd=1).likelihood_from_summary(n=0, mean=1), "1 or more"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(sb.SymbayesError, match=message):
        call()


def test_a_summary_has_the_likelihood_of_its_data():
    data, v = [1, 4, 7], sympy.Symbol("v")
    summary = sb.Normal(t, variance=v).likelihood_from_summary(n=3, mean=4, sample_sd=3)
    assert close(summary.at({t: 2, v: 5}), np.prod(stats.norm(2, 5**0.5).pdf(data)))
    alone = sb.Normal(t, sd=2).likelihood_from_summary(n=3, mean=4)
    assert close(alone.at(1), stats.norm(1, 2 / 3**0.5).pdf(4))


def test_a_population_too_small_for_the_data_is_ruled_out():
    model = sb.Model(sb.Hypergeometric(t, 5, 4).likelihood(2), sb.DiscreteUniform(1, 12))
    expected = sum(stats.hypergeom(n, 5, 4).pmf(2) for n in range(7, 13)) / 12
    assert close(model.marginal_likelihood(), expected)


def test_laplace_has_a_piece_for_each_gap_in_the_data():
    data = np.random.default_rng(1).laplace(size=300).round(6)
    likelihood = sb.Laplace(t, 1).likelihood(data)
    assert len(likelihood.terms) == 301
    for location in (data[7], 0.1, 50):
        expected = stats.laplace(location).logpdf(data).sum()
        assert close(likelihood.at(location).log(), expected)
    with pytest.raises(LimitError, match="Round the data"):
        sb.Laplace(t, 1).likelihood(range(20_000))


def test_a_long_product_of_data_is_right():
    data = np.random.default_rng(2).gamma(2, size=4000)
    likelihood = sb.Gamma(t, rate=1).likelihood(data)
    assert close(likelihood.at(2.5).log(), stats.gamma(2.5).logpdf(data).sum())


def test_a_density_takes_its_limit_where_the_formula_has_no_value():
    assert sb.InverseGamma(2, scale=1).pdf(0) == 0
    ripple = sb.Density(sympy.sin(t) / t, (t, 0, 1)).pdf(0)
    assert float(ripple) == pytest.approx(1 / float(sympy.Si(1))) and ripple.derivation.verify()
    with pytest.raises(sb.SymbayesError, match="infinite at 1"):
        sb.Beta(0.5, 0.5).pdf(1)


def test_a_marginal_density_at_a_removable_pole():
    xs = sympy.symbols("x:3")
    data = math.prod(sb.Poisson(t * x).likelihood(0) for x in xs)
    model = sb.Model(data, dict.fromkeys(xs, sb.Uniform(0, 1)) | {t: sb.Uniform(0, 2)})
    total = integrate.quad(lambda u: (-math.expm1(-u) / u) ** 3, 0, 2)[0]
    assert float(model.posterior(t).pdf(0)) == pytest.approx(1 / total)
