"""Bayes factors as a whole, and the t-test against Rouder et al. (2009), equation 1."""

import pickle

import pytest
import sympy

import symbayes as sb

lam, mu = sympy.symbols("lambda mu")
COUNTS = sb.Poisson(lam).likelihood([3, 5, 2, 4, 6])
SLEEP = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
FIRST, SECOND = [1, 2, 4, 3], [3, 5, 6, 4, 7]


def words(result):
    assert result.derivation.verify()
    return " ".join(result.derivation.to_text().split())


def hypotheses(likelihood, *priors):
    return [sb.Model(likelihood, prior, name=f"H{i}") for i, prior in enumerate(priors)]


def test_a_common_constant_is_never_worked_out():
    null, other = hypotheses(COUNTS, sb.PointMass(3), sb.Gamma(2, rate=1))
    text = words(sb.bayes_factor(other, null))
    expected = sympy.factorial(21) / 6**22 / (3**20 * sympy.exp(-15))
    assert text.count("independent observations") == 1 and "Gamma(a₁, rate b₁)" in text
    assert "Πyᵢ!" not in text.split("common factors cancel")[1]
    assert f"≈ {float(expected):.4g}" in text


def test_two_fixed_values_have_a_letter_each():
    data = sb.Normal(mu, sd=0.5).likelihood([5.1, 6.2, 5.8, 5.5, 6.0])
    text = words(sb.bayes_factor(*hypotheses(data, sb.PointMass(5), sb.PointMass(6))))
    assert "μ₀ = 5 and μ₁ = 6" in text and "≈ 0.01228" in text  # exp(5(0.28² − 0.72²)/0.5)


def test_a_comparison_states_the_likelihood_and_the_data_once():
    models = hypotheses(COUNTS, sb.PointMass(3), sb.Gamma(2, rate=1), sb.Gamma(10, rate=2))
    text = words(sb.compare(models).probability("H1"))
    assert text.count("independent observations") == text.count("3, 5, 2, 4 and 6") == 1


def test_the_t_test_depends_on_the_data_through_t():
    test = pickle.loads(pickle.dumps(sb.t_test(SLEEP)))
    text = words(test)
    assert "≈ 4.062" in text and "≈ 17.26" in text
    assert "(1 + ng)^(−1/2) (1 + t²/((1 + ng)ν))^(−(ν + 1)/2)" in text
    assert "≈ 1.084" in words(test.effect.median())
    assert "B₀₁ = 1/B₁₀ ≈ 0.05794" in words(1 / test)


@pytest.mark.parametrize(
    ("test", "phrase"),
    [
        (lambda: sb.t_test(FIRST, SECOND, mu=-1), "N = n₁n₂/(n₁ + n₂)"),
        (lambda: sb.t_test(FIRST, SECOND[:4], paired=True, alternative="less"), "within pairs"),
        (lambda: sb.t_test(SLEEP, alternative="less"), "∫[−∞ to 0] Λ(δ) p(δ) dδ"),
        (lambda: sb.t_test_from_statistic(2.3, 20, 25, alternative="greater"), "t = 2.3"),
    ],
)
def test_each_design_of_t_test_verifies(test, phrase):
    assert phrase in words(test()) and test().effect.derivation.verify()


def test_a_t_test_at_another_scale():
    again = sb.t_test(SLEEP, alternative="greater").at_scale(1)
    assert again.scale == 1
    assert again.evalf(8) == sb.t_test(SLEEP, alternative="greater", scale=1).evalf(8)


def test_both_marginal_likelihoods_are_evaluated_if_nothing_cancels():
    spins = sb.Bernoulli(mu).likelihood([1, 0], counts=[140, 110])
    text = words(sb.bayes_factor(*hypotheses(spins, sb.PointMass("1/2"), sb.Uniform(0, 1))))
    # 2⁻²⁵⁰, and 140! 110!/251!
    assert "≈ 5.527 × 10⁻⁷⁶" in text and "m₁ = B(141, 111) ≈ 2.635 × 10⁻⁷⁶" in text
    assert "priors have" not in text


def test_a_paired_test_names_its_ratio_and_its_direction():
    text = words(sb.t_test([3, 5, 6, 4], FIRST, paired=True))
    assert "(first minus second)" in text and "The Bayes factor B₁₀ is the ratio" in text
