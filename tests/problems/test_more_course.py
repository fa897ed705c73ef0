"""More problems of a first course. Decimals are from mpmath sums and quadrature at 30 digits."""

import pytest
from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import Piecewise, Rational, oo, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Hypergeometric,
    Improper,
    InverseGamma,
    Mixture,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Poisson,
    SymbayesError,
    Uniform,
    bayes_factor,
    compare,
    grid,
)

theta, lam, lam1, lam2, mu, v, omega, M, x, y = symbols(
    "theta lambda lambda1 lambda2 mu v omega M x y"
)
a, b, k, n = symbols("a b k n")
shares = symbols("p1:4")


def test_cable_cars():
    """Gelman et al., Bayesian Data Analysis, ex. 2.10."""
    model = Model(DiscreteUniform(1, M).likelihood(203), Geometric(0.01, of="trials"))
    assert_closed_form(model.posterior().mean(), "279.0885111183259023324")
    assert_closed_form(model.posterior().std(), "79.96457540367798201939")


def test_two_cable_cars():
    model = Model(DiscreteUniform(1, M).likelihood([20, 13]), Geometric(0.05, of="trials"))
    assert_closed_form(model.posterior().mean(), "28.82046631894780531923")


def test_carrier_of_haemophilia():
    """Gelman et al., Bayesian Data Analysis, sec. 1.4."""
    after_two = Model(Bernoulli(theta / 2).likelihood([0, 0]), Bernoulli(0.5)).posterior()
    assert_fraction(after_two.pmf(1), "1/5")
    assert_fraction(Model(Bernoulli(theta / 2).likelihood(0), after_two).posterior().pmf(1), "1/9")


def test_fewer_than_three_heads():
    """Gelman et al., Bayesian Data Analysis, ex. 2.1."""
    model = Model(Binomial(10, theta).cdf(2), Beta(4, 4))
    assert_closed_form(model.posterior().mean(), "0.3046875000000000000000")


def test_one_woman_has_more_children_than_another():
    """Hoff, A First Course in Bayesian Statistical Methods, ch. 4."""
    counts = {
        x: Gamma(219, rate=112).predictive(Poisson(lam)),
        y: Gamma(68, rate=45).predictive(Poisson(lam)),
    }
    assert_digits(Model(1, counts).prior().probability(x > y), "0.4820894684841174027165")


def test_joint_posterior_as_prior():
    """The midges of Hoff, sec. 5.3, and two more: (10 · 1.814 + 3.75)/12."""
    wing = Normal(mu, variance=v)
    data = wing.likelihood([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08])
    first = Model(data, {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)})
    second = Model(wing.likelihood([1.8, 1.95]), first.posterior())
    assert second.posterior(mu).mean() == Rational(2189, 1200)


def test_eight_schools_with_a_known_spread():
    """The data of Gelman et al., sec. 5.5. The first effect shrinks to the weighted mean."""
    effects, seen = symbols("t1:9"), [28, 8, -3, 7, -1, 1, 18, 12]
    schools = list(zip(effects, seen, [15, 10, 16, 11, 9, 11, 10, 18], strict=True))
    data = prod(Normal(t, sd=sd).likelihood(score) for t, score, sd in schools)
    prior = {mu: Improper(1, (mu, -oo, oo)), **dict.fromkeys(effects, Normal(mu, sd=5))}
    weights = {score: Rational(1, sd**2 + 25) for _, score, sd in schools}
    centre = sum(score * w for score, w in weights.items()) / sum(weights.values())
    assert_fraction(Model(data, prior).posterior(effects[0]).mean(), (28 + 9 * centre) / 10)


def test_coin_from_a_mint():
    """Kruschke, Doing Bayesian Data Analysis, ch. 9."""
    prior = {omega: Beta(2, 2), theta: Beta(3 * omega + 1, 3 * (1 - omega) + 1)}
    model = Model(theta**9 * (1 - theta) ** 3, prior)
    assert_closed_form(model.posterior(theta).mean(), "0.6933891002597557289596")


def test_spread_of_the_locomotives():
    """Downey, Think Bayes 2, ch. 5."""
    model = Model(DiscreteUniform(1, M).likelihood(60), DiscreteUniform(1, 1000))
    assert_closed_form(model.posterior().std(), "256.0150741768594411519")


def test_spread_of_the_euro():
    """Downey, Think Bayes 2, ch. 4."""
    model = Model(Binomial(250, theta).likelihood(140), Discrete(grid(0, 1, 0.01)))
    assert_closed_form(model.posterior().std(), "0.03121118402591447639502")


def test_vague_gamma_prior():
    model = Model(Poisson(lam).likelihood([3, 4]), Gamma(0.001, rate=0.001))
    assert_closed_form(model.marginal_likelihood(), "0.00003872601725210078189958")


def test_predictive_tail_under_a_bounded_rate():
    posterior = Model(Poisson(lam).likelihood(2), Uniform(0, 4)).posterior()
    tail = posterior.predictive(Poisson(lam)).probability(x > 3)
    assert_closed_form(tail, "0.2150867990354249177331")


def test_shape_of_a_beta():
    model = Model(Beta(theta, 1).likelihood([0.5, 0.25]), Exponential(rate=1))
    assert_closed_form(model.posterior().probability(theta > 1), "0.4056294657180576236698")


def test_change_point():
    rates = (Piecewise((lam1, k >= i), (lam2, True)) for i in range(1, 7))
    data = prod(Poisson(r).likelihood(c) for r, c in zip(rates, [4, 5, 4, 1, 0, 1], strict=True))
    prior = {k: DiscreteUniform(1, 5), lam1: Exponential(rate=1), lam2: Exponential(rate=1)}
    assert_closed_form(Model(data, prior).posterior(k).pmf(3), "0.6254332817926573098412")


def test_next_three_animals():
    """3! · 4 · 3 · 2/(9 · 10 · 11), and the density 3360 p₁p₂²p₃³."""
    posterior = Model(Multinomial(6, shares).likelihood([1, 2, 3]), Dirichlet([1] * 3)).posterior()
    assert_fraction(posterior.predictive(Multinomial(3, shares)).pmf([1, 1, 1]), "8/55")
    assert_fraction(posterior.pdf([0.2, 0.3, 0.5]), "189/25")
    assert posterior.pdf([0.2, 0.3, 0.6]) == 0


def test_rows_are_their_counts():
    pair = Multinomial(10, [theta, 1 - theta])
    once = Model(pair.likelihood([3, 7]), Uniform(0, 1))
    assert bayes_factor(once, Model(Binomial(10, 0.5).likelihood(3), {})) == Rational(128, 165)
    listed = Model(pair.likelihood([[3, 7], [3, 7]]), Uniform(0, 1))
    assert bayes_factor(listed, Model(pair.likelihood([[3, 7]], counts=[2]), Uniform(0, 1))) == 1
    split = Multinomial(10, [1, 1]).likelihood([3, 7]) * Poisson(4).likelihood(10)
    assert bayes_factor(Model(split, {}), Model(Poisson(2).likelihood([3, 7]), {})) == 1
    with pytest.raises(SymbayesError, match="the row 3, 7 against 1 observation"):
        bayes_factor(once, Model(Binomial(10, 0.5).likelihood(4), {}))


def test_arithmetic_on_results_with_one_label():
    assert_digits(Beta(2, 3).quantile(0.3) - Beta(2, 4).quantile(0.3), "0.05435702631188066191327")
    data = theta**5 * (1 - theta)
    m0, m1 = (Model(data, p).marginal_likelihood() for p in (PointMass(0.5), Uniform(0.5, 1)))
    assert_fraction(m0 / m1, "7/20")
    cut = Model(data, Beta(2, 2)).restrict(theta > 0.5)
    assert_fraction(cut.prior().probability(theta > 0.5), "1")


def test_weights_of_a_spike_and_slab():
    """The pieces of the marginal likelihood are 15/256 and 1/22."""
    model = Model(Binomial(10, theta).likelihood(7), Mixture([PointMass(0.5), Beta(1, 1)]))
    assert "(15/256)/(293/2816) = 165/293" in model.posterior().derivation.to_text()


def test_tables_are_readable():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 2: Kasparov wins one game of six."""
    data = Binomial(6, theta).likelihood(1)
    model = Model(data, Discrete({0.2: 0.1, 0.5: 0.25, 0.8: 0.65}))
    assert "0.2 0.1 0.393216 0.0393216 0.616737" in _words(model.posterior().derivation)
    assert "1/2 0.142857 2.24063 0.691418" in _words(compare([model, Model(data, Beta(1, 1))]))
    assert "19 0.0911606" in _words(Beta(4, 15).summary()).replace("≈ ", "")


def test_floats_do_not_fill_a_derivation():
    data = Normal(mu, sd=1).likelihood([0.345584192064786, 0.8216181435011584, -1.303157231604361])
    result = Model(data, Normal(0, sd=2)).marginal_likelihood()
    assert result.derivation.verify()
    # Their mean is −0.04531829867…
    assert "0.04531829" in result.derivation.to_text()
    assert "0000000000" not in result.derivation.to_text()


def test_formulas_as_books_print_them():
    assert "(a - 1)/(a + b - 2)" in _words(Beta(a, b).mode())
    assert "(x - a)/(b - a)" in _words(Uniform(a, b).cdf(x))
    mean = Hypergeometric(M, k, n).mean()
    assert mean.value == k * n / M
    assert all(condition.subs({M: 20, k: 3, n: 5}) for condition in mean.conditions)


def test_a_posterior_keeps_its_conditions():
    mean = Model(theta**k, {theta: Improper(1, (theta, 0, 1))}).posterior().mean()
    assert not all(condition.subs(k, Rational(-3, 2)) for condition in mean.conditions)


def _words(printable):
    return " ".join(str(printable).replace("−", "-").split())
