"""Problems of the size that a textbook sets, whose derivations are read as a lecturer would."""

from sympy import Rational, exp, log, oo, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Density,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Histogram,
    Improper,
    InverseGamma,
    Mixture,
    Model,
    Multinomial,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    StudentT,
    Uniform,
    bayes_factor,
)

theta, b0, b1, lam, mu, v, x, k, N = symbols("theta beta0 beta1 lambda mu v x k N")
t1, t2, t3, l1, l2, m1, m2 = symbols("theta1 theta2 theta3 lambda1 lambda2 mu1 mu2")
HALF, THIRD = Rational(1, 2), Rational(1, 3)
COUNTS, HEIGHTS = [3, 5, 2, 4, 6], [5.1, 6.2, 5.8, 5.5, 6.0]


def coin(n, heads, prior):
    return Model(Binomial(n, theta).likelihood(heads), prior)


def counts(prior):
    return Model(Poisson(lam).likelihood(COUNTS), prior)


def heights(prior):
    return Model(Normal(mu, sd=0.5).likelihood(HEIGHTS), prior)


def two_coins(*trials):
    (n1, y1), (n2, y2) = trials
    data = Binomial(n1, t1).likelihood(y1) * Binomial(n2, t2).likelihood(y2)
    return Model(data, {t1: Beta(1, 1), t2: Beta(1, 1)})


def two_rates():
    data = Poisson(l1).likelihood([2, 3, 1]) * Poisson(l2).likelihood([4, 6])
    return Model(data, {l1: Gamma(2, rate=1), l2: Gamma(2, rate=1)})


def two_means():
    data = Normal(m1, sd=2).likelihood([10.2, 9.1, 11.4]) * Normal(m2, sd=2).likelihood([8.3, 9.0])
    return Model(data, {m1: Normal(10, sd=5), m2: Normal(10, sd=5)})


def poll():
    return Model(
        Multinomial(20, (t1, t2, t3)).likelihood([9, 7, 4]), {(t1, t2, t3): Dirichlet([1] * 3)}
    )


def both_unknown():
    prior = {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)}
    return Model(Normal(mu, variance=v).likelihood([1.64, 1.70, 1.72, 1.74, 1.82, 1.90]), prior)


def line():
    data = Normal(b0 + b1 * x, sd=1).likelihood([1.2, 1.9, 3.2, 3.8], given={x: [1, 2, 3, 4]})
    return Model(data, {b0: Normal(0, sd=10), b1: Normal(0, sd=10)})


def linkage():
    cells = (2 + theta) ** 14 * (1 - theta) * theta**5
    return Model(cells, Uniform(0, 1))


def spun():
    return Mixture([Beta(10, 20), Beta(15, 15), Beta(20, 10)], [0.5, 0.2, 0.3])


def steps_prior():
    return Histogram([0, 0.1, 0.2, 0.3, 0.4, 0.5, 1], [1, 5, 8, 7, 4, 2])


PROBLEMS = {
    "taste test": lambda: bayes_factor(coin(6, 5, PointMass(HALF)), coin(6, 5, Uniform(HALF, 1))),
    "truncated mean": lambda: coin(6, 5, Uniform(HALF, 1)).posterior().mean(),
    "truncated evidence": lambda: coin(30, 21, Uniform(HALF, 1)).marginal_likelihood(),
    "triangular prior": lambda: (
        coin(3, 2, Density(2 * theta, (theta, 0, 1))).posterior().variance()
    ),
    "coin tail": lambda: coin(20, 14, Beta(1, 1)).posterior().probability(theta > HALF),
    "short coin tail": lambda: coin(10, 8, Beta(1, 1)).posterior().probability(theta > 0.6),
    "Jeffreys tail": lambda: coin(12, 3, Beta(HALF, HALF)).posterior().probability(theta < HALF),
    "mixture evidence": lambda: coin(10, 3, spun()).marginal_likelihood(),
    "mixture posterior": lambda: coin(10, 3, spun()).posterior(),
    "mixture mean": lambda: coin(10, 3, spun()).posterior().mean(),
    "mixture tail": lambda: coin(10, 3, spun()).posterior().probability(theta > HALF),
    "spike and slab": lambda: (
        coin(10, 9, Mixture([PointMass(HALF), Uniform(0, 1)], [1, 1])).posterior().mean()
    ),
    "gamma mixture": lambda: (
        counts(Mixture([Gamma(2, rate=1), Gamma(9, rate=2)], [1, 2])).posterior().mean()
    ),
    "normal mixture": lambda: (
        heights(Mixture([Normal(5, sd=1), Normal(7, sd=0.5)], [0.8, 0.2])).posterior().mean()
    ),
    "histogram evidence": lambda: coin(27, 11, steps_prior()).marginal_likelihood(),
    "histogram mean": lambda: coin(27, 11, steps_prior()).posterior().mean(),
    "two steps": lambda: coin(3, 2, Histogram([0, HALF, 1], [1, 3])).posterior().mean(),
    "two coins": lambda: two_coins((10, 7), (10, 4)).posterior().probability(t1 > t2),
    "two short coins": lambda: two_coins((2, 2), (2, 1)).posterior().probability(t1 > t2),
    "difference of coins": lambda: two_coins((10, 7), (12, 4)).posterior().expectation(t1 - t2),
    "odds ratio": lambda: (
        two_coins((10, 7), (12, 4)).posterior().expectation(t1 * (1 - t2) / (t2 * (1 - t1)))
    ),
    "two rates": lambda: two_rates().posterior().probability(l1 < l2),
    "ratio of rates": lambda: two_rates().posterior().expectation(l1 / l2),
    "two means": lambda: two_means().posterior().probability(m1 > m2),
    "poll lead": lambda: poll().posterior().probability(t1 > t2),
    "poll margin": lambda: poll().posterior().expectation(t1 - t2),
    "Poisson evidence": lambda: counts(Gamma(2, rate=1)).marginal_likelihood(),
    "Poisson tail": lambda: counts(Gamma(2, rate=1)).posterior().probability(lam > 4),
    "Poisson, bounded rate": lambda: counts(Uniform(0, 10)).posterior().mean(),
    "chance of no event": lambda: counts(Gamma(2, rate=1)).posterior().expectation(exp(-lam)),
    "log rate": lambda: counts(Gamma(2, rate=1)).posterior().expectation(log(lam)),
    "lifetimes": lambda: (
        Model(Exponential(rate=lam).likelihood([1.2, 0.7, 3.1]), Gamma(2, rate=1.5))
        .posterior()
        .expectation(1 / lam)
    ),
    "normal tail": lambda: heights(Normal(6.5, sd=0.4)).posterior().probability(mu > 6),
    "normal evidence": lambda: heights(Normal(6.5, sd=0.4)).marginal_likelihood(),
    "bounded mean": lambda: heights(Uniform(5.5, 7)).posterior().mean(),
    "Cauchy prior": lambda: heights(Cauchy(5, 1)).posterior().mean(),
    "both unknown": lambda: both_unknown().posterior(mu),
    "both unknown, tail": lambda: both_unknown().posterior(mu).probability(mu > 1.8),
    "both unknown, spread": lambda: both_unknown().posterior().expectation(sqrt(v)),
    "linkage": lambda: linkage().posterior().mean(),
    "taxis": lambda: (
        Model(Uniform(0, theta).likelihood([3, 7, 5]), Pareto(2, minimum=4))
        .posterior()
        .probability(theta > 10)
    ),
    "tramcars": lambda: (
        Model(DiscreteUniform(1, N).likelihood(203), Geometric(0.01, of="trials"))
        .posterior()
        .mean()
    ),
    "tanks": lambda: (
        Model(DiscreteUniform(1, N).likelihood([3, 7, 5]), DiscreteUniform(1, 100))
        .posterior()
        .mean()
    ),
    "unseen count": lambda: Model(Binomial(N, THIRD).likelihood(4), Poisson(10)).posterior().mean(),
    "dice": lambda: (
        Model(DiscreteUniform(1, N).likelihood([5, 7]), Discrete([4, 6, 8, 12, 20]))
        .posterior()
        .mean()
    ),
    "grid": lambda: (
        Model(Bernoulli(theta).likelihood([1, 0, 0, 0]), Discrete([0.2, 0.5, 0.8]))
        .posterior()
        .variance()
    ),
    "series": lambda: Poisson(3).expectation(k**2),
    "geometric tail": lambda: Geometric(THIRD, of="trials").probability(k > 4),
    "substitution": lambda: Model(x**3 * exp(-(x**2)), Improper(1, (x, 0, oo))).posterior().mean(),
    "Student": lambda: StudentT(5, 1, 2).expectation(x**2),
    "log odds": lambda: coin(10, 7, Beta(1, 1)).posterior().expectation(log(theta / (1 - theta))),
    "two priors": lambda: bayes_factor(coin(10, 7, Beta(2, 2)), coin(10, 7, Beta(5, 1))),
    "two count priors": lambda: bayes_factor(counts(Gamma(2, rate=1)), counts(Exponential(rate=3))),
    "interval": lambda: heights(Normal(6.5, sd=0.4)).posterior().interval().upper,
    "densest interval": lambda: counts(Gamma(2, rate=1)).posterior().hdi()[0].lower,
    "sum of two": lambda: two_coins((3, 1), (4, 2)).posterior().probability(t1 + t2 < 1),
    "contrast": lambda: two_means().posterior().probability(m1 - 2 * m2 < -5),
    "regression slope": lambda: line().posterior(b1).mean(),
    "rising line": lambda: line().posterior().probability(b0 + b1 > 1),
    "median": lambda: coin(10, 7, Beta(2, 2)).posterior().median(),
    "mode": lambda: linkage().posterior().mode(),
    "next flips": lambda: coin(10, 7, Beta(2, 2)).posterior().predictive(Binomial(5, theta)).cdf(3),
}
