"""Derivations as a class would read them: the order of formulas, letters, numbers and tables."""

import unicodedata

import pytest
from sympy import IndexedBase, Piecewise, Product, beta, exp, gamma, oo, prod, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Discrete,
    DiscreteUniform,
    Gamma,
    Hypergeometric,
    Improper,
    InverseGamma,
    Model,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Sample,
    Uniform,
    bayes_factor,
    grid,
    handout,
)

a, b, k, m, n, v, x, N = symbols("a b k m n v x N")
theta, lam, mu, kappa, sigma, tau, slope = symbols("theta lambda mu kappa sigma tau beta")
first, second = symbols("lambda1 lambda2")
y = Sample("y", n)
INVERSE = {s: Improper(1 / s, (s, 0, oo)) for s in (theta, sigma)}
COUNTS = [4, 5, 4, 1, 0, 1]


def both_unknown():
    prior = {mu: Normal(m, variance=v / kappa), v: InverseGamma(a, scale=b)}
    return Model(Normal(mu, variance=v).likelihood(y), prior).posterior(mu)


def two_mints():
    data = Bernoulli(theta).likelihood([1] * 6 + [0] * 3)
    return bayes_factor(
        Model(data, Beta(3.5, 8.5), name="tails"), Model(data, Beta(8.5, 3.5), name="heads")
    )


def two_strengths():
    prior = {k: Discrete({1: 0.3, 5: 0.7}), theta: Beta(k, k)}
    return Model(Binomial(10, theta).likelihood(7), prior)


def change_point():
    rates = (Piecewise((first, k >= i), (second, True)) for i in range(1, 7))
    data = prod(Poisson(rate).likelihood(count) for rate, count in zip(rates, COUNTS, strict=True))
    one = Gamma(1, rate=1)
    return Model(data, {k: DiscreteUniform(1, 5), first: one, second: one})


def normal_mean(data):
    return Model(Normal(mu, sd=2).likelihood(data), Normal(30, sd=4)).posterior()


PROBLEMS = {
    "minus signs last": (
        lambda: Model(Binomial(m, theta).likelihood(y), {theta: Beta(a, b)}).posterior(),
        ["bₙ = b + mn − Σyᵢ", "(1 − θ)^(b + mn − Σyᵢ − 1)"],
    ),
    "the prior first": (
        both_unknown,
        ["2b + κ(μ − m)² + Σ(yᵢ − ȳ)² + n(ȳ − μ)²", "κn(ȳ − m)²", "mₙ = (κm + nȳ)/(κ + n)"],
    ),
    "the observation first": (lambda: normal_mean([31]), ["(y − μ)²"]),
    "a sum over the data last": (
        lambda: Model(Uniform(0, theta).likelihood(y), {theta: INVERSE[theta]}).posterior().mean(),
        ["n max yᵢ/(n − 1)"],
    ),
    "a scale is no rate": (
        lambda: Model(Poisson(lam).likelihood(COUNTS), Gamma(1.5, scale=2)).posterior(),
        ["exp(−(n + 1/c)λ)", "bₙ = n + 1/c", "aₙ = 1.5 + 15 = 16.5"],
    ),
    "the user's letter goes on": (
        lambda: Model(Normal(mu, sd=sigma).likelihood(y), {mu: Normal(m, sd=tau)}).posterior(),
        ["1/τₙ² = 1/τ² + n/σ²"],
    ),
    "one alphabet": (
        lambda: Model(Binomial(12, a).likelihood(5), Beta(2, 3)).posterior(),
        ["Beta(α, β)", "α' = α + y"],
    ),
    "rows of trials": (
        lambda: Model(Binomial([10, 20], theta).likelihood([7, 11]), Beta(2, 2)).posterior(),
        ["There are k independent observations"],
    ),
    "names are no subscripts": (two_mints, ["The priors have a₁ = 3.5, b₁ = 8.5, a₂ = 8.5"]),
    "a mean of whole numbers": (
        lambda: normal_mean([31, 33, 29, 35, 32, 30, 34, 31, 33, 32, 28, 36, 33]),
        ["ȳ ≈ 32.08", "standard deviation is 0.5494"],
    ),
    "a sum of logarithms": (
        lambda: Model(
            Pareto(theta, minimum=1).likelihood([1.2, 3.5, 1.8, 2.2]), Gamma(2, rate=1)
        ).posterior(),
        ["bₙ ≈ 1 + 2.811"],
    ),
    "a line through the origin": (
        lambda: Model(
            Normal(slope * x, sd=1).likelihood([2.1, 3.9, 6.2, 7.8], given={x: [1, 2, 3, 4]}),
            Normal(0, sd=5),
        ).posterior(),
        ["β̂ for the least-squares estimate", "exp(−(β − β̂)²Σxᵢ²/(2σ²))", "β̂ = 1.99"],
    ),
    "a range and a condition": (
        lambda: Model(Hypergeometric(N, 10, 8).likelihood(3), DiscreteUniform(15, 80)).posterior(),
        ["for whole N from 15 to 80 with N + y ≥ d + r"],
    ),
    "a long table": (
        lambda: Model(theta * (1 - theta), Discrete(grid(0, 1, 0.01))).posterior().mean(),
        ["θ(1 − θ). Of the 101 rows, 94 are not shown.", "probability. Of the"],
    ),
    "one more trial": (
        lambda: (
            Model(Binomial(12, theta).likelihood(5), Beta(2, 3))
            .posterior()
            .predictive(Bernoulli(theta))
        ),
        ["P(ỹ = 1 | data) = ∫[0 to 1] θ p(θ | data) dθ = a'/(a' + b')", "Bernoulli(7/17)"],
    ),
    "a formula in the user's letters": (
        lambda: (
            Model(
                Product(lam * exp(-lam * IndexedBase("w")[k]), (k, 1, n)), {lam: Gamma(a, rate=b)}
            )
            .posterior()
            .mean()
        ),
        ["formula. L(λ) = λ^n exp(−λΣwᵢ)", "The data have the weight v."],
    ),
    "a known rate": (
        lambda: Model(Poisson(3).likelihood([2, 4]), {}).marginal_likelihood(),
        ["Poisson(λ), where λ is known"],
    ),
    "a finite part": (
        lambda: two_strengths().posterior(),
        ["k takes the values 1 and 5 with the probabilities 0.3 and 0.7;", "θ ~ Beta(12, 8)"],
    ),
    "its marginal likelihood": (
        lambda: two_strengths().marginal_likelihood(),
        ["C(10, 7) θ⁷(1 − θ)³ · ", "multiply the prior by the average likelihood"],
    ),
    "a finite part and a fixed one": (
        lambda: Model(
            Poisson(lam * k).likelihood([3, 1]), {k: Discrete([1, 2]), lam: PointMass(2)}
        ).posterior(),
        ["k prior likelihood product posterior"],
    ),
    "two finite parts": (
        lambda: Model(
            Poisson(lam * k).likelihood([3, 1]), {k: Discrete([1, 2]), lam: Discrete([1, 2, 3])}
        ).posterior(lam),
        ["with equal probabilities", "Add the rows for each value of λ, and divide by the total."],
    ),
}


def printed(result):
    return unicodedata.normalize("NFC", " ".join(result.derivation.to_text().split()))


@pytest.mark.parametrize("name", PROBLEMS)
def test_it_reads_as_a_book_does_and_verifies(name):
    make, phrases = PROBLEMS[name]
    found = make()
    assert [phrase for phrase in phrases if phrase not in printed(found)] == []
    assert found.derivation.verify()


def test_a_marginal_in_letters_is_named_once():
    assert printed(both_unknown()).count("StudentT") == 1


def test_the_table_of_a_finite_part_holds_its_averages():
    average = 120 * beta(12, 8).rewrite(gamma) / beta(5, 5).rewrite(gamma)
    assert f"5 0.7 {average} " in printed(two_strengths().posterior(k))


def test_a_change_point_gets_a_table():
    def average(counts):
        return gamma(sum(counts) + 1) / (len(counts) + 1) ** (sum(counts) + 1)

    weights = [average(COUNTS[:i]) * average(COUNTS[i:]) for i in range(1, 6)]
    found = change_point().posterior(k)
    assert printed(found).count(f" {float(weights[2] / sum(weights)):.4f} 4 ") == 1
    assert found.derivation.verify()


def test_a_handout_gives_a_letter_its_number_once():
    data = Normal(mu, sd=sigma).likelihood_from_summary(n=32, mean=1.013, sample_sd=0.24)
    prior = {mu: Improper(1, (mu, -oo, oo)), sigma: INVERSE[sigma]}
    assert str(handout(Model(data, prior))).count("(32 − 1)/2") == 1
