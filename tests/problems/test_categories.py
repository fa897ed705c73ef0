"""Several proportions, multinomial counts and contingency tables.

A problem from the literature names its source. Other decimals are from mpmath.
"""

import pytest
from answers import assert_closed_form, assert_fraction
from sympy import Rational, Symbol, binomial, prod, symbols

from symbayes import (
    Binomial,
    Dirichlet,
    Model,
    Multinomial,
    Poisson,
    SymbayesError,
    Uniform,
    bayes_factor,
    compare,
    contingency_test,
)

theta, theta1, theta2 = symbols("theta theta1 theta2")
shares = symbols("p1:4")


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


def test_chapek9_independence():
    """Navarro, Learning Statistics with R, sec. 17.6."""
    result = contingency_test([[13, 30, 44], [15, 13, 65]], fixed="total")
    assert_closed_form(result, "15.926836295382854363")


def test_race_dolls():
    """BayesFactor's contingencyTableBF on Hraba and Grant's data."""
    result = contingency_test([[50, 48], [21, 41]], fixed="columns")
    assert_closed_form(result, "1.81485573815013", digits=11)


def test_two_coins_small():
    """Lin, Sturmfels and Xu, Marginal likelihood integrals for mixtures of independence models
    (2009)."""
    s, a, b = symbols("s a b")
    cells = [
        s * a ** (4 - i) * (1 - a) ** i + (1 - s) * b ** (4 - i) * (1 - b) ** i for i in range(5)
    ]
    flat = {s: Uniform(0, 1), a: Uniform(0, 1), b: Uniform(0, 1)}
    result = Model(prod(cell**2 for cell in cells), flat).marginal_likelihood()
    assert_fraction(result, "66364720654753/59057383987217015339940000")


def test_two_coins():
    """Lin, Sturmfels and Xu, Marginal likelihood integrals for mixtures of independence models
    (2009); 45 s in Maple."""
    s, a, b = symbols("s a b")
    cells = [
        s * a ** (4 - i) * (1 - a) ** i + (1 - s) * b ** (4 - i) * (1 - b) ** i for i in range(5)
    ]
    flat = {s: Uniform(0, 1), a: Uniform(0, 1), b: Uniform(0, 1)}
    data = Multinomial(242, [binomial(4, i) * cell for i, cell in enumerate(cells)]).likelihood(
        [51, 18, 73, 25, 75]
    )
    result = Model(data, flat).marginal_likelihood()
    assert_closed_form(result, "7.788716338838678611335742e-23")


def test_swiss_francs():
    """Lin, Sturmfels and Xu, Marginal likelihood integrals for mixtures of independence models
    (2009); 15 hours in Maple."""
    table = [[4, 2, 2, 2], [2, 4, 2, 2], [2, 2, 4, 2], [2, 2, 2, 4]]
    s = Symbol("s")
    a, b, c, d = (symbols(f"{name}:4") for name in "abcd")
    likelihood = prod(
        (s * a[i] * b[j] + (1 - s) * c[i] * d[j]) ** table[i][j] for i in range(4) for j in range(4)
    )
    prior = {s: Uniform(0, 1)} | {simplex: Dirichlet([1] * 4) for simplex in (a, b, c, d)}
    result = Model(likelihood, prior).marginal_likelihood()
    assert_fraction(
        result,
        (
            "4880658573650780124291781908964283370794987/51599194263145519399607015"
            "13382760451097199471668997374337821842478382045282697216000000000000"
        ),
        checkable=False,
    )


def test_hospital_visits():
    """Lin, Sturmfels and Xu, Marginal likelihood integrals for mixtures of independence models
    (2009); 16 days in Maple."""
    table = [[43, 16, 3], [6, 11, 10], [9, 18, 16]]
    s = Symbol("s")
    a, b, c, d = (symbols(f"{name}:3") for name in "abcd")
    likelihood = prod(
        (s * a[i] * b[j] + (1 - s) * c[i] * d[j]) ** table[i][j] for i in range(3) for j in range(3)
    )
    prior = {s: Uniform(0, 1)} | {simplex: Dirichlet([1] * 3) for simplex in (a, b, c, d)}
    result = Model(likelihood, prior).marginal_likelihood()
    assert_closed_form(result, "2.26245421306e-119", digits=11, checkable=False)
