"""Groups by an index, against the formulas of Gelman et al., chapter 5."""

import pickle
from dataclasses import replace
from math import prod

import pytest
import sympy
from flint import fmpq
from sympy import oo

import symbayes as sb
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.tree import Leaf, Number, Product
from symbayes.errors import VerificationError
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.results.derivation import Derivation

mu, tau, sigma, beta, s, n, a, b = sympy.symbols("mu tau sigma beta s n a b")
THREE, EIGHT = sympy.symbols("theta1:4"), sympy.symbols("theta1:9")
SAMPLES = [[1, 2, 4], [3, 5, 6, 4], [2]]
HALF_CAUCHY = sb.Cauchy(0, 2).truncate(0, None)


def flat(x):
    return sb.Improper(1, (x, -oo, oo))


def each(prior, thetas=THREE):
    return dict.fromkeys(thetas, prior)


def by_group(family):
    return prod(family(theta).likelihood(y) for theta, y in zip(THREE, SAMPLES, strict=True))


def words(result):
    return " ".join(result.derivation.to_text().split())


def schools(spread=tau):
    errors, effects = [15, 10, 16, 11, 9, 11, 10, 18], [28, 8, -3, 7, -1, 1, 18, 12]
    shared = {mu: flat(mu)} | ({tau: sb.Improper(1, (tau, 0, oo))} if spread == tau else {})
    prior = each(sb.Normal(mu, sd=spread), EIGHT) | shared
    return sb.Model(sb.Normal(EIGHT, sd=errors).likelihood(effects), prior)


def pumps(rate=beta):
    data = sb.Poisson([94 * THREE[0], 16 * THREE[1], 5 * THREE[2]]).likelihood([5, 1, 3])
    shared = {beta: sb.Gamma(1, rate=1)} if rate == beta else {}
    return sb.Model(data, each(sb.Gamma(2, rate=rate)) | shared)


def test_eight_schools_is_integrated_once_for_one_school():
    posterior = schools().posterior(EIGHT[0])
    text = words(posterior)
    for formula in (
        "yⱼ | μ, τ ~ Normal(μ, variance σⱼ² + τ²)",
        "wⱼ = 1/(σⱼ² + τ²)",
        "μ | τ, data ~ Normal(μ̂, variance V)",
        "Πⱼ √wⱼ · exp(−wⱼ(yⱼ − μ̂)²/2)",
        "(1 − Bⱼ)yⱼ + Bⱼμ",
        "Bⱼ = σⱼ²/(σⱼ² + τ²)",
        "found numerically",
    ):
        assert formula in text
    assert "left out" not in text and posterior.derivation.verify()


def test_a_known_spread_leaves_each_school_normal():
    variances = [sympy.Integer(e * e) for e in (15, 10, 16, 11, 9, 11, 10, 18)]
    weights = [1 / (v + 25) for v in variances]
    centre = sum(w * y for w, y in zip(weights, [28, 8, -3, 7, -1, 1, 18, 12], strict=True))
    share = variances[0] * weights[0]
    mean = (1 - share) * 28 + share * centre / sum(weights)
    variance = share * 25 + share**2 / sum(weights)
    posterior = schools(5).posterior(EIGHT[0])
    assert f"Normal({float(mean):.4g}, variance {float(variance):.4g})" in words(posterior)
    assert posterior.mean().derivation.verify()


def test_rates_of_tumours_are_beta_binomial():
    prior = each(sb.Beta(mu * s, (1 - mu) * s)) | {mu: sb.Uniform(0, 1), s: sb.Exponential(rate=1)}
    model = sb.Model(sb.Binomial([20, 19, 14], THREE).likelihood([0, 4, 4]), prior)
    text = words(model.posterior())
    assert "BetaBinomial(nⱼ, α, β)" in text and "Beta(α + yⱼ, β + nⱼ − yⱼ)" in text
    assert model.lesson.estimates() == [0, fmpq(4, 19), fmpq(2, 7)]
    assert model.posterior().derivation.verify()


def test_a_query_goes_on_from_the_mixture():
    mean = pickle.loads(pickle.dumps(pumps().posterior(THREE[0]).mean()))
    text = words(mean)
    assert "Gamma(a + yⱼ, rate β + tⱼ)" in text and "θ₁ p(θ₁ | β, data) p(β | data)" in text
    assert mean.derivation.verify()


def test_groups_that_share_nothing_have_one_update_and_a_table():
    text = words(pumps(2).posterior())
    assert text.count("Gamma(a + yⱼ, rate b + tⱼ)") == 1
    assert " 1 7 96 " in text and " 2 3 18 " in text and " 3 5 7 " in text


def test_a_long_table_says_how_many_rows_it_leaves_out():
    thetas = sympy.symbols("theta1:31")
    model = sb.Model(sb.Poisson(thetas).likelihood(range(30)), each(sb.Gamma(1, rate=1), thetas))
    assert "Of its 30 rows, 21 are not shown" in words(model.posterior())


def normal_means(sd, prior, shared):
    return sb.Model(by_group(lambda theta: sb.Normal(theta, sd=sd)), prior | shared)


MODELS = {
    "one spread": lambda: normal_means(
        1.5, each(sb.Normal(mu, sd=tau)), {mu: sb.Normal(0, sd=10), tau: HALF_CAUCHY}
    ),
    "no pooling": lambda: normal_means(
        sigma, {x: flat(x) for x in THREE}, {sigma: sb.Improper(1 / sigma, (sigma, 0, oo))}
    ),
    "a fixed spread": lambda: normal_means(
        1, each(sb.Normal(mu, sd=tau)), {mu: flat(mu), tau: sb.PointMass(2)}
    ),
    "a listed spread": lambda: normal_means(
        1, each(sb.Normal(mu, sd=tau)), {mu: flat(mu), tau: sb.Discrete([1, 3])}
    ),
    "several counts": lambda: sb.Model(
        by_group(lambda theta: sb.Binomial(8, theta)), each(sb.Beta(2, 3))
    ),
    "waiting times": lambda: sb.Model(
        by_group(lambda theta: sb.Exponential(rate=theta)),
        each(sb.Gamma(2, rate=beta)) | {beta: sb.Gamma(1, rate=1)},
    ),
    "no trials": lambda: sb.Model(
        sb.Binomial([0, 5, 8], THREE).likelihood([0, 5, 1]), each(sb.Beta(1, 2))
    ),
    "letters": lambda: sb.Model(
        sb.Binomial([n, n + 1, 5], THREE).likelihood([1, 0, 2]), each(sb.Beta(a, b))
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_step_verifies(name):
    model = MODELS[name]()
    assert isinstance(model.lesson, GroupLesson)
    for result in (model.posterior(), model.posterior(THREE[0]), model.marginal_likelihood()):
        assert result.derivation.verify()
    assert "Binomial(θⱼ" not in words(model.posterior())


def test_a_mean_over_listed_spreads_verifies():
    assert MODELS["a listed spread"]().posterior(THREE[0]).mean().derivation.verify()


def test_the_index_and_the_weights_avoid_the_users_letters():
    j, w = sympy.symbols("j w")
    prior = each(sb.Normal(j, sd=w)) | {j: flat(j), w: HALF_CAUCHY}
    model = sb.Model(sb.Normal(THREE, sd=[1, 2, 3]).likelihood([1, 4, 2]), prior)
    assert "hₖ = 1/(σₖ² + w²)" in words(model.posterior())


def test_a_wrong_factor_for_a_group_is_caught():
    steps = list(pumps().posterior().derivation.steps)
    i = next(i for i, step in enumerate(steps) if "Integrate " in step.reason)
    (chain,) = steps[i].equations
    wrong = put_in(chain.sides[-1], {beta: Product((Number(fmpq(2)), Leaf(beta)))})
    steps[i] = replace(steps[i], equations=(replace(chain, sides=(*chain.sides[:-1], wrong)),))
    with pytest.raises(VerificationError):
        Derivation(steps).verify()


def test_a_step_names_its_own_group_and_defines_a_letter_first():
    text = words(schools().posterior(EIGHT[1]))
    assert "For θ₂, put y₂ = 8 and σ₂ = 10, and average p(θ₂ | τ, data)" in text
    assert "the posterior of μ and τ is" in text and "Average the distribution of θⱼ" in text
    assert text.index("Bⱼ = σⱼ²/(σⱼ² + τ²)") < text.index("(1 − Bⱼ)")


def test_totals_of_counts_are_derived_once():
    sizes, totals = (111, 44), (217, 66)
    data = prod(
        sb.Poisson(theta).likelihood_from_summary(n=size, total=total)
        for theta, size, total in zip(THREE, sizes, totals, strict=False)
    )
    model = sb.Model(data, each(sb.Gamma(2, rate=1), THREE[:2]))
    text = words(model.posterior())
    assert text.count("only the total is given") == 1 and "yⱼ ~ Poisson(nⱼθⱼ)" in text
    assert "1 219 112" in text and "2 68 45" in text  # Hoff, section 3.2
    assert "The prior counts as b earlier observations" in text
    assert model.posterior().derivation.verify() and model.marginal_likelihood().derivation.verify()


def test_means_of_groups_keep_their_sizes():
    data = prod(
        sb.Normal(theta, sd=2).likelihood_from_summary(n=size, mean=size + 1)
        for size, theta in enumerate(THREE, 4)
    )
    posterior = sb.Model(data, each(sb.Normal(0, sd=5))).posterior()
    assert "Normal(θⱼ, variance σ²/nⱼ)" in words(posterior) and posterior.derivation.verify()


def test_the_beta_function_is_named_once():
    data = sb.Binomial([20, 19, 14], THREE).likelihood([0, 2, 4])
    text = words(sb.Model(data, each(sb.Beta(2, 9))).marginal_likelihood())
    assert text.count("B is the beta function") == 1
