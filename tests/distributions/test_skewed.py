"""The log-normal, Weibull, beta prime and Lomax, where they arise and as sampling models."""

import math

import numpy as np
import pytest
from scipy import integrate, stats
from sympy import Rational, exp, log, symbols

import symbayes as sb

a, b, k, lam, mu, n, s, tau, theta, v, x = symbols("a b k lambda mu n s tau theta v x")


def sound(answer):
    report = answer.derivation.verify()
    return report and not report.unchecked


def waiting():
    return sb.Model(sb.Exponential(rate=lam).likelihood([1, 2, 4]), sb.Gamma(2, rate=1)).posterior()


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: waiting().predictive(sb.Exponential(rate=lam)), "Lomax(5, scale 8)"),
        (lambda: waiting().predictive(sb.Gamma(3, rate=lam)), "BetaPrime(3, 5, scale 8)"),
        (lambda: sb.Beta(3, 4).marginal(x / (1 - x)), "BetaPrime(3, 4)"),
        (
            lambda: sb.Joint({a: sb.Gamma(3, rate=2), b: sb.Gamma(5, rate=7)}).marginal(a / b),
            "BetaPrime(3, 5, scale 7/2)",
        ),
        (lambda: sb.Normal(1, sd=2).marginal(exp(x)), "LogNormal(1, variance 4)"),
        (lambda: sb.LogNormal(1, sd=2).marginal(1 / x), "LogNormal(−1, variance 4)"),
        (
            lambda: sb.Joint({a: sb.LogNormal(1, sd=2), b: sb.LogNormal(2, sd=1)}).marginal(a * b),
            "LogNormal(3, variance 5)",
        ),
        (lambda: sb.Exponential(rate=2).marginal(x**2), "Weibull(1/2, scale 1/4)"),
        (lambda: sb.Density(exp(-(log(x) ** 2)), (x, 0, None)), "LogNormal(1/2, variance 1/2)"),
        (lambda: sb.Density(x**2 * exp(-(x**3) / 8), (x, 0, None)), "Weibull(3, scale 2)"),
        (lambda: sb.Density((x + 2) ** -4, (x, 0, None)), "Lomax(3, scale 2)"),
        (lambda: sb.Density(x / (x + 2) ** 5, (x, 0, None)), "BetaPrime(2, 3, scale 2)"),
    ],
)
def test_they_are_named_where_they_arise(build, name):
    found = build()
    assert name in str(found) and sound(found)


def test_textbook_formulas():
    assert sb.LogNormal(mu, variance=v).mode().value == exp(mu - v)
    assert sb.LogNormal(mu, variance=v).median().value == exp(mu)
    assert sb.Weibull(k, scale=s).median().value == s * log(2) ** (1 / k)
    assert "Γ" in str(sb.Weibull(k, scale=s).mean())
    mode = sb.Weibull(k, scale=s).mode()
    assert float(mode.subs({k: 2.5, s: 2})) == pytest.approx(2 * 0.6**0.4)
    with pytest.raises(sb.SymbayesError):
        mode.subs({k: 0.5, s: 2})
    for answer in (sb.LogNormal(1, sd=2).quantile(0.1), sb.Weibull(2.5, scale=2).mode(), mode):
        assert sound(answer) and "numerically" not in str(answer.derivation)


def test_many_log_normal_data_are_normal_in_their_logarithms():
    data = np.random.default_rng(0).lognormal(1, 0.5, 200).round(2)
    prior = {(mu, v): sb.Improper(1 / v, (mu, None, None), (v, 0, None))}
    found = sb.Model(sb.LogNormal(mu, variance=v).likelihood(data), prior).posterior(mu)
    oracle = stats.t(199, np.log(data).mean(), stats.sem(np.log(data)))
    assert float(found.quantile(0.025)) == pytest.approx(oracle.ppf(0.025), rel=1e-10)


def test_a_weibull_with_a_gamma_prior_on_its_rate():
    sampling = sb.Weibull(2, scale=theta ** Rational(-1, 2))
    found = sb.Model(sampling.likelihood([1, 2, 3]), sb.Gamma(2, rate=1)).posterior()
    assert found == sb.Gamma(5, rate=15) and sound(found)
    lettered = sb.Model(sampling.likelihood(sb.Sample("y", n)), sb.Gamma(a, rate=b)).posterior()
    assert "Gamma(a + n, rate b + Σyᵢ²)" in str(lettered)


def test_a_weibull_of_unknown_shape():
    data = np.array([1, 2, 3, 2.5])
    likelihood = sb.Weibull(k, scale=theta ** (-1 / k)).likelihood(data)
    model = sb.Model(likelihood, {k: sb.Gamma(2, rate=1), theta: sb.Gamma(2, rate=1)})

    def moment(j):
        def density(c):
            return c ** (5 + j) * math.exp(-c) * data.prod() ** c / (1 + (data**c).sum()) ** 6

        return integrate.quad(density, 0, 40)[0]

    assert float(model.posterior(k).mean()) == pytest.approx(moment(1) / moment(0), rel=1e-7)


def test_a_gamma_prior_on_a_precision():
    likelihood = sb.Normal(3, precision=tau).likelihood([1, 4, 5])
    found = sb.Model(likelihood, sb.Gamma(2, rate=1)).posterior()
    assert found == sb.Gamma(3.5, rate=5.5) and sound(found)
    assert str(sb.Normal(0, precision=4)) == "Normal(0, precision 4)"
    weighted = sb.Normal(mu, precision=[1, 2, 4]).likelihood([1, 2, 3])
    assert sb.Model(weighted, sb.Normal(0, precision=1)).posterior().mean() == Rational(17, 8)
    with pytest.raises(sb.SymbayesError, match="precision must be above 0"):
        sb.Normal(0, precision=-1)
