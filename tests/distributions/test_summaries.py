"""Data that are known by their number and their total or mean."""

import pytest
import sympy
from scipy import stats
from sympy import Rational

import symbayes as sb
from symbayes.errors import InputError, InputTypeError

a, b, k, n, mu, s, theta = sympy.symbols("a b k n mu s theta")
WHOLE = {
    "bernoulli": (sb.Bernoulli(theta), stats.bernoulli(0.3).pmf, [1, 0, 1, 1]),
    "trials": (sb.Geometric(theta, of="trials"), stats.geom(0.3).pmf, [1, 4, 2, 2]),
    "failures": (sb.Geometric(theta, of="failures"), stats.nbinom(1, 0.3).pmf, [0, 4, 2, 1]),
    "rate": (sb.Exponential(rate=theta), stats.expon(scale=1 / 0.3).pdf, [0.5, 4, 2, 1.25]),
    "scale": (sb.Exponential(scale=theta), stats.expon(scale=0.3).pdf, [0.5, 4, 2, 1.25]),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_summary_gives_the_likelihood_of_the_observations(name):
    family, height, data = WHOLE[name]
    for summary in ({"total": sum(data)}, {"mean": sum(data) / 4}):
        found = family.likelihood_from_summary(n=4, **summary).at(0.3)
        assert float(found) == pytest.approx(height(data).prod(), rel=1e-12, abs=0)


def test_a_poisson_summary_gives_the_probability_of_the_total():
    model = sb.Model(sb.Poisson(theta).likelihood_from_summary(n=5, total=20), sb.Gamma(2, rate=1))
    evidence = model.marginal_likelihood()
    assert float(evidence) == pytest.approx(stats.nbinom(2, 1 / 6).pmf(20), rel=1e-12)
    assert model.posterior() == sb.Gamma(22, rate=6)
    assert evidence.derivation.verify() and model.posterior().mean().derivation.verify()


def test_a_summary_in_letters():
    data = sb.Bernoulli(theta).likelihood_from_summary(n=n, total=k)
    posterior = sb.Model(data, {theta: sb.Beta(a, b)}).posterior()
    assert posterior == sb.Beta(a + k, b + n - k) and posterior.derivation.verify()


@pytest.mark.parametrize(
    ("data", "prior"),
    [
        (sb.Exponential(rate=theta).likelihood_from_summary(n=n, mean=k), sb.Gamma(a, rate=b)),
        (sb.Poisson(theta).likelihood_from_summary(n=n, total=k), sb.Gamma(a, rate=b)),
        (sb.Bernoulli(theta).likelihood_from_summary(n=10, total=k), sb.Beta(2, 2)),
        (
            sb.Normal(0, variance=theta).likelihood_from_summary(n=n, mean=k, sample_sd=s),
            sb.InverseGamma(a, scale=b),
        ),
    ],
)
def test_the_steps_for_a_summary_in_letters_verify(data, prior):
    assert sb.Model(data, {theta: prior}).posterior().derivation.verify()


def test_a_letter_with_no_prior_is_a_known_sd():
    data = sb.Normal(mu, sd=s).likelihood_from_summary(n=4, mean=11)
    mean = sb.Model(data, {mu: sb.Normal(10, sd=1)}).posterior().mean()
    assert mean.subs({s: 2}).value == Rational(21, 2) and mean.derivation.verify()
    with pytest.raises(InputTypeError, match="loses what the data say of s"):
        sb.Model(data, {mu: sb.Normal(10, sd=1), s: sb.Uniform(1, 2)})
    with pytest.raises(InputTypeError, match="loses what the data say of s"):
        sb.Normal(0, sd=s).likelihood_from_summary(n=4, mean=11).mle()


def test_the_probability_of_a_total_is_not_compared_with_that_of_the_observations():
    def model(family):
        return sb.Model(family.likelihood_from_summary(n=3, total=2), sb.Uniform(0, 1))

    waits = model(sb.Geometric(theta, of="failures"))
    assert sb.bayes_factor(model(sb.Bernoulli(theta)), waits).value == 5  # B(3, 2)/B(4, 3)
    with pytest.raises(InputError, match="only that of their total"):
        sb.bayes_factor(model(sb.Poisson(theta)), waits)


@pytest.mark.parametrize(
    ("family", "summary", "message"),
    [
        (sb.Bernoulli(theta), {"n": 30, "mean": 0.433}, "exact total"),
        (sb.Bernoulli(theta), {"n": 3, "total": 4}, "total at most 3"),
        (sb.Geometric(theta, of="trials"), {"n": 5, "total": 4}, "total at least 5"),
        (sb.Exponential(rate=theta), {"n": 5, "mean": -1}, "total at least 0"),
        (sb.Poisson(theta), {"n": 0, "total": 0}, "1 or more"),
        (sb.Poisson(theta), {"n": 2, "total": 4, "mean": 2}, "exactly one of"),
    ],
)
def test_an_impossible_summary_is_refused(family, summary, message):
    with pytest.raises((InputError, InputTypeError), match=message):
        family.likelihood_from_summary(**summary)
