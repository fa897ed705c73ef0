"""Problems from first courses in Bayesian statistics, each with its source."""

import sympy
from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import Eq, Piecewise, Rational, exp, pi, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Histogram,
    Hypergeometric,
    InverseGamma,
    Mixture,
    Model,
    Multinomial,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Triangular,
    Uniform,
    bayes_factor,
    compare,
    grid,
)

theta, theta1, theta2, lam, lam1, lam2, mu, v, M, x = symbols(
    "theta theta1 theta2 lambda lambda1 lambda2 mu v M x"
)


def test_cookie_bowls():
    """Downey, Think Bayes 2, ch. 3."""
    result = Model(theta**2 * (1 - theta), Discrete(["3/4", "1/2"])).posterior().pmf("3/4")
    assert_fraction(result, "9/17")


def test_euro_grid_bf():
    """Downey, Think Bayes 2, ch. 10."""
    data = Binomial(250, theta).likelihood(140)
    result = bayes_factor(
        Model(data, PointMass(0.5)), Model(data, Discrete([i / 100 for i in range(101) if i != 50]))
    )
    assert_closed_form(result, "2.1425968518013593255")


def test_accidents_discrete_poisson():
    """LearnBayes, vignette on discrete priors."""
    result = (
        Model(
            Poisson(lam).likelihood([24, 25, 31, 31, 22, 21, 26, 20, 16, 22]),
            Discrete(range(20, 31)),
        )
        .posterior()
        .pmf(24)
    )
    assert_closed_form(result, "0.25661963288858267428")


def test_grizzly_recapture():
    """Downey, Think Bayes 2, ch. 15."""
    result = (
        Model(Hypergeometric(M, 23, 19).likelihood(4), DiscreteUniform(50, 500)).posterior().mean()
    )
    assert_closed_form(result, "173.79880627085806348")


def test_wikipedia_bf_115_200():
    """Wikipedia, Bayes factor."""
    data = Binomial(200, theta).likelihood(115)
    result = bayes_factor(Model(data, PointMass(0.5)), Model(data, Uniform(0, 1)))
    assert_closed_form(result, "1.1971343302375441900")


def test_jasp_summary_beta_4_2():
    """JASP summary statistics tests."""
    data = Binomial(100, theta).likelihood(58)
    result = bayes_factor(Model(data, PointMass(0.2)), Model(data, Beta(4, 2)))
    assert_closed_form(result, "4.3233750764242510155e-15")


def test_moma_quantile():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 8."""
    result = Model(Binomial(100, theta).likelihood(14), Beta(4, 6)).posterior().interval(0.95).upper
    assert_digits(result, "0.23792856204222325189")


def test_moma_interval_bf():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 8."""
    model = Model(Binomial(100, theta).likelihood(14), Beta(4, 6))
    result = bayes_factor(model.restrict(theta < 0.2), model.restrict(theta >= 0.2))
    assert_closed_form(result, "60.022321684677904419")


def test_hoff_3_4_mixture_mode():
    """Hoff, A First Course in Bayesian Statistical Methods, ex. 3.4."""
    result = (
        Model(Binomial(43, theta).likelihood(15), Mixture([Beta(2, 8), Beta(8, 2)], [0.75, 0.25]))
        .posterior()
        .mode()
    )
    assert_digits(result, "0.31408590249594137300")


def test_euro_triangle_evidence():
    """Downey, Think Bayes 2, ch. 18."""
    result = Model(
        Binomial(250, theta).likelihood(140), Triangular(0, 0.5, 1)
    ).marginal_likelihood()
    assert_closed_form(result, "0.0070082927487668148185")


def test_germany_exponential():
    """Downey, Think Bayes 2, ch. 18."""
    result = (
        Model(Exponential(rate=lam).likelihood(["11/90", "12/90"]), Gamma(1.4, rate=1))
        .posterior()
        .mean()
    )
    assert_fraction(result, "306/113")


def test_bda_asthma_tail():
    """Gelman et al., Bayesian Data Analysis, sec. 2.6."""
    result = (
        Model(Poisson(20 * theta).likelihood(30), Gamma(3, rate=5))
        .posterior()
        .probability(theta > 1)
    )
    assert_closed_form(result, "0.92854396875994140773")


def test_locomotive_uniform():
    """Downey, Think Bayes 2, ch. 5."""
    result = (
        Model(DiscreteUniform(1, M).likelihood(60), DiscreteUniform(1, 1000)).posterior().mean()
    )
    assert_closed_form(result, "333.41989326370772804")


def test_sunny_days_prior_predictive():
    """LearnBayes, vignette on binomial inference."""
    result = Beta(2.95, 10.82).predictive(Binomial(20, theta)).cdf(8)
    assert_closed_form(result, "0.91819622554350609516")


def test_lions_tigers_bears():
    """Downey, Think Bayes 2, ch. 18."""
    p = symbols("p1:4")
    result = (
        Model(Multinomial(6, p).likelihood([3, 2, 1]), {p: Dirichlet([1, 1, 1])})
        .posterior(p[2])
        .mean()
    )
    assert_fraction(result, "2/9")


def test_pledgers_equality():
    """Lee and Wagenmakers, Bayesian Cognitive Modeling, sec. 9.1."""
    two = Binomial(777, theta1).likelihood(424) * Binomial(9072, theta2).likelihood(5416)
    one = Binomial(777, theta).likelihood(424) * Binomial(9072, theta).likelihood(5416)
    free = Model(two, {theta1: Uniform(0, 1), theta2: Uniform(0, 1)})
    result = bayes_factor(Model(one, Uniform(0, 1)), free)
    assert_closed_form(result, "0.44974455631705470136")


def test_pledgers_order_restricted():
    """Lee and Wagenmakers, Bayesian Cognitive Modeling, sec. 9.2."""
    two = Binomial(777, theta1).likelihood(424) * Binomial(9072, theta2).likelihood(5416)
    one = Binomial(777, theta).likelihood(424) * Binomial(9072, theta).likelihood(5416)
    free = Model(two, {theta1: Uniform(0, 1), theta2: Uniform(0, 1)})
    result = bayes_factor(Model(one, Uniform(0, 1)), free.restrict(theta1 < theta2))
    assert_closed_form(result, "0.22547229765926405980")


def test_hoff_birth_rates():
    """Hoff, A First Course in Bayesian Statistical Methods, sec. 4.2."""
    likelihood = lam1**217 * exp(-111 * lam1) * lam2**66 * exp(-44 * lam2)
    result = (
        Model(likelihood, {lam1: Gamma(2, rate=1), lam2: Gamma(2, rate=1)})
        .posterior()
        .probability(lam1 > lam2)
    )
    assert_closed_form(result, "0.97256005540037521076")


def test_jasp_spike_slab():
    """JASP Learn Bayes tests."""
    result = (
        Model(Binomial(60, theta).likelihood(20), Mixture([PointMass(0.5), Beta(1, 1)], [1, 1]))
        .posterior()
        .probability(Eq(theta, 0.5))
    )
    assert_fraction(result, "255702514854135195/1408624019460982171")


def test_rare_condition_test():
    """McElreath, Statistical Rethinking, ch. 3."""
    result = Model(Piecewise((0.95, Eq(x, 1)), (0.01, True)), Bernoulli(0.001)).posterior().pmf(1)
    assert_fraction(result, "95/1094")


def test_esp_104_million():
    """Jahn, Dunne and Nelson data, in Clyde et al., An Introduction to Bayesian Thinking, ch.
    5."""
    data = Binomial(104490000, theta).likelihood(52263471)
    result = bayes_factor(Model(data, PointMass(0.5)), Model(data, Uniform(0, 1)))
    assert_digits(result, "11.895559606607200941")


def test_kruschke_two_factories():
    """Kruschke, Doing Bayesian Data Analysis, sec. 10.2.1."""
    data = Bernoulli(theta).likelihood([1, 0], counts=[6, 3])
    tails = Model(data, Beta(3.5, 8.5))
    result = compare([tails, Model(data, Beta(8.5, 3.5))]).probability(tails)
    assert_fraction(result, "221/1256")


def test_kruschke_free_throw_hdi():
    """Kruschke, Doing Bayesian Data Analysis, fig. 6.4."""
    result = Model(theta**17 * (1 - theta) ** 3, Beta(18.25, 6.75)).posterior().hdi(0.95)[0].lower
    assert_digits(result, "0.66290778686420969448")


def test_rao_linkage():
    """Rao's genetic linkage data."""
    result = (
        Model((2 + theta) ** 125 * (1 - theta) ** 38 * theta**34, Uniform(0, 1)).posterior().mean()
    )
    assert_closed_form(result, "0.62280613191073059666")


def test_sleep_histogram_prior():
    """Albert, Bayesian Computation with R, ch. 2."""
    result = (
        Model(
            theta**11 * (1 - theta) ** 16,
            Histogram(grid(0, 1, 0.1), [1, 5.2, 8, 7.2, 4.6, 2.1, 0.7, 0.1, 0, 0]),
        )
        .posterior()
        .mean()
    )
    assert_closed_form(result, "0.38262784992818490951")


def test_hippocampus_variance():
    """Johnson, Ott and Dogucu, Bayes Rules!, sec. 5.3."""
    result = Model(Normal(mu, sd=0.1).likelihood(5.735), Normal(6.5, sd=0.4)).posterior().variance()
    assert_fraction(result, "4/425")


def test_midge_nig_quantile():
    """Hoff, A First Course in Bayesian Statistical Methods, sec. 5.3."""
    data = Normal(mu, variance=v).likelihood([1.64, 1.7, 1.72, 1.74, 1.82, 1.82, 1.82, 1.9, 2.08])
    model = Model(data, {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)})
    result = model.posterior(mu).quantile(0.975)
    assert_digits(result, "1.9012224583722159639")


def test_pareto_prior_predictive():
    """Cprior tests."""
    result = Model(Uniform(0, theta).likelihood(10), Pareto(3, minimum=5)).marginal_likelihood()
    assert_fraction(result, "3/320")


def test_bush_dukakis_lead():
    """Gelman et al., Bayesian Data Analysis, sec. 3.4."""
    p = symbols("p1:4")
    result = (
        Model(Multinomial(1447, p).likelihood([727, 583, 137]), {p: Dirichlet([1, 1, 1])})
        .posterior()
        .probability(p[0] > p[1])
    )
    assert_closed_form(result, "0.99996566001699361864")


def test_clinical_trial():
    """Genfer benchmarks."""
    one = Model(Binomial(5, theta).likelihood(1) * Binomial(5, theta).likelihood(4), Uniform(0, 1))
    two = Model(
        Binomial(5, theta1).likelihood(1) * Binomial(5, theta2).likelihood(4),
        {theta1: Uniform(0, 1), theta2: Uniform(0, 1)},
    )
    result = compare([one, two]).probability(two)
    assert_fraction(result, "77/102")


def test_jeffreys_taste_test():
    """Closed form, checked by quadrature."""
    value = (
        Model(theta**5 * (1 - theta), Beta(0.5, 0.5).truncate(0.5, 1)).marginal_likelihood().value
    )
    assert sympy.expand(value) == Rational(21, 1024) + 7 / (120 * pi)


def test_symbolic_beta_binomial():
    """Rising factorials."""
    a, b, n, k = symbols("a b n k", positive=True)
    value = (
        Model(theta**k * (1 - theta) ** (n - k), {theta: Beta(a, b)}).marginal_likelihood().value
    )
    assert not value.has(sympy.Integral) and sympy.simplify(
        value.subs({a: 3, b: 2, n: 6, k: 5})
    ) == Rational(1, 30)
