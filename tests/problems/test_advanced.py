"""Problems beyond conjugacy, each with its source."""

from answers import assert_closed_form, assert_digits, assert_fraction
from sympy import Symbol, binomial, oo, prod, symbols

from symbayes import (
    Binomial,
    Density,
    Dirichlet,
    Improper,
    InverseGamma,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Uniform,
    bayes_factor,
    contingency_test,
    t_test,
    t_test_from_statistic,
)

theta, mu, v, g = symbols("theta mu v g")


def test_mendel_logistic():
    """BayesFactor manual (proportionBF)."""
    data = Binomial(925, theta).likelihood(682)
    result = bayes_factor(
        Model(data, PointMass(0.75)),
        Model(
            data,
            Density(theta * (1 - theta) / (theta**2 + 9 * (1 - theta) ** 2) ** 2, (theta, 0, 1)),
        ),
    )
    assert_digits(result, "7.2722797128792786673")


def test_sleep_jzs():
    """BayesFactor's ttestBF on Student's sleep data."""
    result = t_test(
        [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4],
        [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0],
        paired=True,
    )
    assert_digits(result, "17.258880267773949192")


def test_sleep_jzs_as_models():
    """The same test, written out as two models."""
    y = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4]
    jeffreys = Improper(1 / v, (v, 0, oo))
    effect = Model(
        Normal(mu, variance=v).likelihood(y),
        {mu: Normal(0, variance=g * v), g: InverseGamma(0.5, scale=0.25), v: jeffreys},
    )
    result = bayes_factor(effect, Model(Normal(0, variance=v).likelihood(y), {v: jeffreys}))
    assert_digits(result, "17.258880267773949192")


def test_pingouin_jzs_two_sample():
    """Pingouin tests."""
    result = t_test_from_statistic(3.5, 20, 20, scale=0.707)
    assert_digits(result, "26.742659231690202338")


def test_jasp_one_sided_t():
    """JASP summary statistics tests."""
    assert (
        abs(
            float(t_test_from_statistic(2.3, 23, scale=0.707, alternative="greater").log())
            - 1.3245067064142777
        )
        < 1e-13
    )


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
