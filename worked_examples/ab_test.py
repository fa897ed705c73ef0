"""An A/B test: which of two pages converts better, and by how much? The counts are invented."""

from sympy import Max, symbols

from symbayes import Beta, Binomial, Model, bayes_factor

theta, theta_a, theta_b = symbols("theta theta_A theta_B")


def visits(rate_a, rate_b):
    return Binomial(1200, rate_a).likelihood(54) * Binomial(1180, rate_b).likelihood(78)


same = Model(visits(theta, theta), Beta(1, 19), name="same")
different = Model(
    visits(theta_a, theta_b), {theta_a: Beta(1, 19), theta_b: Beta(1, 19)}, name="different"
)

posterior = different.posterior()
print(posterior)
print(posterior.summary())
print(posterior.probability(theta_b > theta_a))
print(posterior.expectation(theta_b - theta_a))
print(bayes_factor(different, same))

uplift = posterior.marginal(theta_b / theta_a - 1)
lower, upper = uplift.interval()
print(f"Uplift of B over A: {uplift.median():.1%}, with 95% interval {lower:.1%} to {upper:.1%}")

# The loss is the sales that are forgone in the next 10,000 visits, if the other page is better.
forgone = {
    "keep A": 10_000 * Max(theta_b - theta_a, 0),
    "switch to B": 10_000 * Max(theta_a - theta_b, 0),
}
print(posterior.decide(forgone))
