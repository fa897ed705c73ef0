import math
import pickle

import pytest
from sympy import Eq, Piecewise, Rational, Symbol, exp, oo, sin, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Discrete,
    Gamma,
    Histogram,
    Improper,
    Mixture,
    Model,
    Normal,
    PointMass,
    Poisson,
    SymbayesError,
    Uniform,
    bayes_factor,
    compare,
)

theta, mu, v, a, b, n, k = symbols("theta mu v a b n k")
FLIPS = Bernoulli(theta).likelihood([1, 1, 0])


def test_a_posterior_shows_as_its_family():
    assert Model(FLIPS, Beta(2, 3)).posterior() == Beta(4, 4)
    assert Model(FLIPS, Beta(2, 3)).posterior() != Beta(4, 5)
    assert "Beta(3, 2) truncated to (1/2, 1)" in str(Model(FLIPS, Uniform(0.5, 1)).posterior())


def test_no_data_gives_the_prior_back():
    model = Model(Bernoulli(theta).likelihood([]), Beta(2, 3))
    assert model.posterior() == Beta(2, 3)
    assert model.marginal_likelihood() == 1


def test_symbolic_data_and_hyperparameters():
    posterior = Model(Binomial(n, theta).likelihood(k), {theta: Beta(a, b)}).posterior()
    assert "Beta(a + k, b + n − k)" in str(posterior)
    mean = posterior.mean()
    assert mean.value == (a + k) / (a + b + n)
    assert (a > 0) in mean.conditions
    assert mean.derivation.verify()


def test_a_prior_may_depend_on_another_parameter():
    # E[θ] = E[a]/2 under θ ~ U(0, a) and a ~ U(0, 1).
    model = Model(Bernoulli(theta).likelihood([1]), {theta: Uniform(0, a), a: Uniform(0, 1)})
    assert model.marginal_likelihood() == Rational(1, 4)
    assert model.posterior(a) == Beta(2, 1)


def test_restricting_twice_keeps_both_events():
    model = Model(FLIPS, Uniform(0, 1)).restrict(theta > 0.25).restrict(theta < 0.5)
    assert model.marginal_likelihood() == Model(FLIPS, Uniform(0.25, 0.5)).marginal_likelihood()


def test_a_restricted_flat_prior_is_proper_only_on_a_bounded_event():
    data = Normal(mu, sd=1).likelihood([1, 2])
    flat, null = Model(data, Improper(1, (mu, -oo, oo))), Model(data, PointMass(0))
    bounded = flat.restrict((mu > 0) & (mu < 2))
    assert bayes_factor(bounded, null) == bayes_factor(Model(data, Uniform(0, 2)), null)
    with pytest.raises(SymbayesError, match="improper"):
        bayes_factor(flat.restrict(mu > 0), null)


def test_an_improper_prior_must_have_the_same_role_in_both_models():
    jeffreys = Improper(1 / v, (v, 0, oo))
    by_variance = Model(Normal(0, variance=v).likelihood([1, 2]), jeffreys)
    shifted = Model(Normal(1, variance=v).likelihood([1, 2]), jeffreys)
    # The marginal likelihood is proportional to 1/Σ(x − mean)².
    assert bayes_factor(by_variance, shifted) == Rational(1, 5)
    with pytest.raises(SymbayesError, match="same role"):
        bayes_factor(by_variance, Model(Normal(0, sd=v).likelihood([1, 2]), jeffreys))


def test_a_likelihood_keeps_its_data_through_products():
    parts = Bernoulli(theta).likelihood([1, 0]) * Bernoulli(theta).likelihood([1])
    assert bayes_factor(Model(parts, Beta(1, 1)), Model(FLIPS, Beta(1, 1))) == 1
    with pytest.raises(SymbayesError, match="bare expression"):
        bayes_factor(Model(theta * FLIPS, Beta(1, 1)), Model(FLIPS, Beta(1, 1)))


def test_compare_weighs_by_prior_odds():
    fair, free = Model(FLIPS, PointMass(0.5), name="fair"), Model(FLIPS, Beta(1, 1), name="free")
    # The marginal likelihoods are 1/8 and 1/12.
    assert compare([fair, free]).probability(fair) == Rational(3, 5)
    assert compare([fair, free], {"fair": 1, free: 3}).probability("free") == Rational(2, 3)
    assert compare([fair, free], [1, 3]).probability(free).derivation.verify()


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        (PointMass(0.5), Beta(1, 1), "1.5 times as probable under a as under b: anecdotal"),
        (PointMass(0.01), Beta(1, 1), "about 842 times as probable under b as under a: extreme"),
        (Beta(1, 1), Uniform(0, 1), "exactly as probable"),
        (PointMass(1), Beta(1, 1), "impossible under a"),
    ],
)
def test_a_bayes_factor_reads_itself(first, second, words):
    factor = bayes_factor(Model(FLIPS, first, name="a"), Model(FLIPS, second, name="b"))
    assert words in " ".join(str(factor).split())


def test_models_and_results_pickle():
    factor = bayes_factor(Model(FLIPS, PointMass(0.5)), Model(FLIPS, Beta(0.5, 0.5).truncate(0.5)))
    printed = str(factor.derivation)
    again = pickle.loads(pickle.dumps(factor))
    assert again.value == factor.value
    assert str(pickle.loads(pickle.dumps(again.models[1])).posterior().mean().derivation)
    assert str(again.derivation) == printed


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Model(FLIPS, Uniform(0, 2)), "between 0 and 1.*theta = 3/2"),
        (lambda: Model(FLIPS, Discrete([0.5, 1.5])), "theta = 3/2"),
        (lambda: Model(Poisson(theta).likelihood(2), Normal(5, sd=1)), "rate"),
        (lambda: Model(Binomial(n, 0.5).likelihood(2), Gamma(2, rate=1)), "whole number"),
        (lambda: Model(theta - Rational(1, 1000), Uniform(0, 1)), "negative"),
        (lambda: Model(sin(theta), Uniform(0, 4)), "negative"),
        (lambda: Model(theta - mu, {theta: Uniform(0, 1), mu: Uniform(0, 1)}), "negative"),
        (lambda: Model(sqrt(theta), Uniform(-1, 1)), "not a real number"),
        (lambda: Model(-exp(theta), Uniform(0, 1)), "negative"),
        (lambda: Model(Piecewise((1, theta < 1), (-1, True)), Uniform(0, 2)), "negative"),
        (lambda: Model(FLIPS, {mu: Uniform(0, 1)}), "mu, which is not in the model"),
        (lambda: Model(FLIPS, {Symbol("theta", positive=True): Beta(1, 1)}), "theta"),
        (lambda: Model(FLIPS, {theta: Uniform(0, a), a: Uniform(0, theta)}), "depends on itself"),
        (lambda: Model(theta * mu, Uniform(0, 1)), "Give a dict"),
        (lambda: Model(FLIPS, 0.5), "PointMass"),
        (lambda: Model(Bernoulli(theta), Beta(1, 1)), "likelihood"),
        (lambda: Model("theta**2", Beta(1, 1)), "theta"),
        (lambda: Model(FLIPS, Beta(1, 1)).restrict(Eq(theta, 0.5)), "PointMass"),
        (lambda: Model(FLIPS, Beta(1, 1)).restrict(mu > 0), "not about"),
        (lambda: Model(FLIPS, Beta(1, 1)).posterior().probability(mu > 0), "distribution of theta"),
        (lambda: Model(FLIPS, PointMass(0)).posterior(), "impossible"),
        (lambda: Model(1 / theta, Uniform(0, 1)).marginal_likelihood(), "cannot be normalised"),
        (lambda: Model(1 / theta, Discrete([0, 1])).marginal_likelihood(), "infinite"),
        (lambda: bayes_factor(Model(FLIPS, Beta(1, 1)), Model(FLIPS, PointMass(0))), "impossible"),
    ],
)
def test_refusals_name_the_cause(build, words):
    with pytest.raises(SymbayesError, match=words):
        build()


def test_a_factor_that_quadrature_cannot_tell_from_one_says_so():
    def model(observation):
        return Model(exp(-((mu - observation) ** 2)), Cauchy(0, 1))

    # The two integrals are mirror images of one another.
    assert "they favour neither" in " ".join(str(bayes_factor(model(1), model(-1))).split())


def test_a_posterior_serves_as_prior_hundreds_of_times_over():
    belief = Beta(1, 1)
    for i in range(300):
        belief = Model(Bernoulli(theta).likelihood([i % 3 == 0]), belief).posterior()
    assert pickle.loads(pickle.dumps(belief)) == Beta(101, 201)
    assert belief.mean().derivation.verify()


def test_one_of_many_independent_parameters_has_its_own_posterior():
    rates = symbols("p0:60")
    data = math.prod(Binomial(20, p).likelihood(i % 21) for i, p in enumerate(rates))
    assert Model(data, dict.fromkeys(rates, Beta(2, 2))).posterior(rates[7]) == Beta(9, 15)


def test_a_density_equals_itself_in_other_pieces():
    assert Histogram([0, 1, 3], [1, 2]) == Uniform(0, 3)
    assert Histogram([0, 1, 3], [1, 1]) != Uniform(0, 3)
    assert Mixture([Normal(0, sd=1).truncate(0), Normal(0, sd=1).truncate(None, 0)]) == Normal(
        0, sd=1
    )
