"""Normal vectors, as priors and as data, against NumPy's linear algebra and SciPy's density."""

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats

import symbayes as sb

a, b, c, v = sympy.symbols("a b c v")
MEAN, COVARIANCE = np.array([1.0, -2.0]), np.array([[2, 0.6], [0.6, 1]])
NOISE, ROWS = np.array([[2, 1], [1, 3]]), np.array([[1, 2], [3, 1], [2, 2.5], [3, 1]])
PRIOR = sb.MultivariateNormal(MEAN, COVARIANCE)


def sound(answer):
    report = answer.derivation.verify()
    return report and not report.unchecked


def test_density_marginals_and_draws():
    oracle = stats.multivariate_normal(MEAN, COVARIANCE)
    assert float(PRIOR.pdf([0.5, -1])) == pytest.approx(oracle.pdf([0.5, -1]))
    joint = sb.Joint({(a, b): PRIOR})
    assert joint.marginal(b) == sb.Normal(-2, variance=1)
    assert "Normal(5, variance 3.6)" in str(joint.marginal(a - 2 * b))
    assert np.allclose(np.cov(PRIOR.sample(20000, seed=0).T), COVARIANCE, atol=0.06)


@pytest.mark.parametrize(
    ("mean", "covariance"),
    [
        ([1, -2], [[2, "0.6"], [0.6, 1]]),
        (sympy.Matrix([1, -2]), sympy.Matrix([[2, sympy.Rational(3, 5)], [0.6, 1]])),
        (pd.Series(MEAN), pd.DataFrame(COVARIANCE)),
        (MEAN[:, None], COVARIANCE),
        (
            pd.Series({"u": 1, "w": -2}),
            pd.DataFrame([[1, 0.6], [0.6, 2]], index=["w", "u"], columns=["w", "u"]),
        ),
        (MEAN, [[2, 0.6], [0.6 + 1e-13, 1]]),
    ],
)
def test_arguments_as_people_hold_them(mean, covariance):
    assert sb.MultivariateNormal(mean, covariance).named == PRIOR.named


@pytest.mark.parametrize(
    ("mean", "covariance", "words"),
    [
        ([0, 0], [[1, 0.5], [0.4, 1]], "symmetric"),
        ([0, 0], [[1, 2], [2, 1]], "positive definite.*product of their standard deviations"),
        ([0, 0], [[1, 1], [1, 1]], "positive definite"),
        ([0, 0], [[1, 0], [0, -1]], "variance in row 2"),
        ([0] * 3, [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "first 3 entries"),
        ([0, 0], [1, 2], "2 rows and 2 columns"),
        ([0, 0], 1, "2 rows and 2 columns"),
        ([0], [[1]], "use Normal"),
    ],
)
def test_bad_covariances(mean, covariance, words):
    with pytest.raises(sb.SymbayesError, match=words):
        sb.MultivariateNormal(mean, covariance)


def test_a_long_name_breaks_between_numbers():
    long = sb.MultivariateNormal([4.216, 1.625], [[0.6514, -0.008543], [-0.008543, 0.2042]])
    assert " ".join(str(long).split()).endswith("(0.6514, −0.008543; −0.008543, 0.2042))")


def test_a_prior_may_not_reach_a_correlation_above_one():
    likelihood = sb.MultivariateNormal([0, 0], [[1, c], [c, 1]]).likelihood(ROWS)
    with pytest.raises(sb.SymbayesError, match="positive definite"):
        sb.Model(likelihood, sb.Uniform(0, 2))


def test_the_mean_of_vectors():
    likelihood = sb.MultivariateNormal([a, b], NOISE).likelihood(pd.DataFrame(ROWS))
    expected = stats.multivariate_normal([1, 2], NOISE).pdf(ROWS).prod()
    assert float(likelihood.at({a: 1, b: 2})) == pytest.approx(expected)
    model, inverse = sb.Model(likelihood, PRIOR), np.linalg.inv
    spread = inverse(inverse(COVARIANCE) + 4 * inverse(NOISE))
    centre = spread @ (inverse(COVARIANCE) @ MEAN + inverse(NOISE) @ ROWS.sum(axis=0))
    assert float(model.posterior(b).mean()) == pytest.approx(centre[1])
    assert float(model.posterior(a).variance()) == pytest.approx(spread[0, 0])
    assert "MultivariateNormal" in str(model.posterior())
    assert "Vₙ = (V₀⁻¹ + nC⁻¹)⁻¹" in str(model.posterior(b).derivation)
    assert sound(model.posterior(b)) and sound(model.marginal_likelihood())
    assert "vectors" in sb.handout(model).to_markdown()


def test_a_correlated_prior_for_a_regression():
    x, y = np.array([1, 2, 3, 4]), np.array([1.2, 1.9, 3.2, 3.8])
    prior = sb.MultivariateNormal(MEAN, v * sympy.Matrix(COVARIANCE))
    likelihood = sb.Normal(a + b * x, variance=v).likelihood(y)
    model = sb.Model(likelihood, {(b, a): prior, v: sb.InverseGamma(2, scale=1)})
    design, precision = np.column_stack([x, x**0]), np.linalg.inv(COVARIANCE)
    centre = np.linalg.solve(precision + design.T @ design, precision @ MEAN + design.T @ y)
    slope = model.posterior(b).mean()
    assert float(slope) == pytest.approx(centre[0])
    assert "design matrix" in str(slope.derivation) and sound(slope)


def test_data_on_one_entry_move_the_other():
    model = sb.Model(sb.Normal(a, sd=1).likelihood(4), {(a, b): PRIOR})
    assert model.posterior(b).mean() == sympy.Rational(-7, 5) and sound(model.posterior(b))
