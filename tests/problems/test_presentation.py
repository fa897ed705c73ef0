"""How the answers to course problems are printed, labelled and qualified."""

from answers import assert_digits, assert_fraction
from sympy import Rational, symbols

from symbayes import (
    Beta,
    Binomial,
    Discrete,
    Hypergeometric,
    Improper,
    Mixture,
    Model,
    Normal,
    PointMass,
    Uniform,
    compare,
)

theta, mu, M, x, a, b, k, n = symbols("theta mu M x a b k n")


def _words(printable):
    return " ".join(str(printable).replace("−", "-").split())


def test_arithmetic_on_results_with_one_label():
    assert_digits(Beta(2, 3).quantile(0.3) - Beta(2, 4).quantile(0.3), "0.05435702631188066191327")
    data = theta**5 * (1 - theta)
    m0, m1 = (Model(data, p).marginal_likelihood() for p in (PointMass(0.5), Uniform(0.5, 1)))
    assert_fraction(m0 / m1, "7/20")
    cut = Model(data, Beta(2, 2)).restrict(theta > 0.5)
    assert_fraction(cut.prior().probability(theta > 0.5), "1")


def test_weights_of_a_spike_and_slab():
    """The components' marginal likelihoods are C(10, 7)/2¹⁰ and 1/11."""
    model = Model(Binomial(10, theta).likelihood(7), Mixture([PointMass(0.5), Beta(1, 1)]))
    printed = _words(model.posterior().derivation)
    assert "= 15/128" in printed and "= 1/11" in printed
    assert "a point mass at 1/2 with weight 165/293" in printed


def test_tables_are_readable():
    """Johnson, Ott and Dogucu, Bayes Rules!, ch. 2: Kasparov wins one game of six."""
    data = Binomial(6, theta).likelihood(1)
    model = Model(data, Discrete({0.2: 0.1, 0.5: 0.25, 0.8: 0.65}))
    assert "0.2 0.1 0.393216 0.0393216 0.6167" in _words(model.posterior().derivation)
    assert "1/2 0.1429 2.241 0.6914" in _words(compare([model, Model(data, Beta(1, 1))]))
    assert "mean 0.2105 standard deviation 0.09116" in _words(Beta(4, 15).summary())


def test_floats_do_not_fill_a_derivation():
    data = Normal(mu, sd=1).likelihood([0.345584192064786, 0.8216181435011584, -1.303157231604361])
    result = Model(data, Normal(0, sd=2)).marginal_likelihood()
    assert result.derivation.verify()
    # Their mean is −0.04531829867…
    assert "−0.04532" in result.derivation.to_text()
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
