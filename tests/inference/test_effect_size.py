"""δ of a t-test is the standardised effect, held against SciPy's noncentral t."""

import numpy as np
import pytest
from scipy import integrate, stats
from sympy import Rational, Symbol

from symbayes import Cauchy, bayes_factor, t_test, t_test_from_statistic

delta = Symbol("delta")
X, Y = [12, 24, 13, 13, 0, 10, 18, 8, 46, 14], [5, 20, -3, 15, 1, 2, 9, 9, 30, -4]
CASES = [
    # the test; its statistic, degrees of freedom and effective size; the range of δ
    (lambda: t_test(X, mu=4, scale=1), stats.ttest_1samp(X, 4)[0], 9, 10, -4, 5),
    (
        lambda: t_test(X, Y, paired=True, scale=1, alternative="less"),
        *(stats.ttest_rel(X, Y)[0], 9, 10, -3, 0),
    ),
    (
        lambda: t_test(X, Y[:6], mu=-2, scale=1, alternative="greater"),
        *(stats.ttest_ind(np.add(X, 2), Y[:6])[0], 14, 60 / 16, 0, 6),
    ),
    (lambda: t_test_from_statistic(-2.5, 30, 20, scale=1), -2.5, 48, 12, -3, 2),
]


@pytest.mark.parametrize(("test", "t", "df", "n", "lower", "upper"), CASES)
def test_the_posterior(test, t, df, n, lower, upper):
    def area(end, power=0):
        d = np.linspace(lower, end, 801)
        return integrate.simpson(d**power * stats.nct.pdf(t, df, d * n**0.5) / (1 + d * d), x=d)

    posterior = test().models[0].posterior(delta)
    assert float(posterior.mean()) == pytest.approx(area(upper, 1) / area(upper), rel=1e-6)
    quantile = float(posterior.quantile(0.975).evalf(6))
    assert area(quantile) / area(upper) == pytest.approx(0.975, abs=1e-5)


def test_the_sleep_data():
    sleep = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
    mean = t_test(sleep).models[0].posterior(delta).mean()
    assert float(mean) == pytest.approx(1.09524172616873633, rel=1e-14)


def test_the_units_of_the_data_do_not_matter():
    tests = (t_test([x * unit for x in X]) for unit in (1, Rational(1, 10**12)))
    first, second = (test.models[0].posterior(delta).mean().evalf(10) for test in tests)
    assert first == second


def test_the_prior_is_the_cauchy():
    assert t_test(X, Y, scale=2).models[0].prior(delta) == Cauchy(0, 2)
    half = t_test(X, scale=2, alternative="greater").models[0].prior(delta)
    assert half.median().value == 2


def test_the_models_can_be_compared_again():
    factor = t_test(X, Y)
    assert bayes_factor(*factor.models).evalf() == factor.evalf()


def test_one_side_takes_a_single_quadrature():
    working = str(t_test(X, alternative="greater").models[0].marginal_likelihood().derivation)
    assert "Put u/√v for δ" in working
