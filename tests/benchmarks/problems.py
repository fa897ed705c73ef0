"""What features.py times: each public feature as a function of a size, with a textbook's size."""

import math
import runpy
from pathlib import Path

import networks
import numpy as np
from matplotlib.figure import Figure
from standard_tests import anova_data, regression_data
from sympy import Abs, Max, Piecewise, exp, log, oo, symbols

import symbayes as sb

theta, phi, a, b, d, v, x = symbols("theta phi a b d v x")
FLAT, VAGUE, RATE = sb.Beta(1, 1), sb.Normal(0, sd=5), sb.Gamma(2, rate=1)
SPREAD = sb.InverseGamma(2, scale=3)
draws = np.random.default_rng


def flips(n, x=theta, share=0.57):
    return sb.Binomial(n, x).likelihood(round(share * n))


def measured(n):
    return draws(n).normal(3, 2, n).round(2)


def waits(n):
    return (draws(n).exponential(2, n) + 0.01).round(2)


def counts(n):
    return draws(n).binomial(20, 0.2, n)


def several(n):
    return (theta, *symbols(f"theta2:{n + 1}"))


def coin(prior):
    return lambda n: sb.Model(flips(n), prior)


def model(family, data, prior):
    return lambda n: sb.Model(family.likelihood(data(n)), prior)


def shares(n):
    p = several(n)
    return sb.Model(sb.Multinomial(sum(counts(n)), p).likelihood(counts(n)), sb.Dirichlet([1] * n))


def arms(count, n):
    rates = (theta, phi, *symbols(f"r:{count - 2}"))
    data = math.prod(flips(n, rate, 0.3 - i / (10 * count)) for i, rate in enumerate(rates))
    return sb.Model(data, dict.fromkeys(rates, FLAT)), rates


def pair(n):
    return arms(2, n)[0]


def best(count, ask):
    joint, rates = arms(count, 200)
    return ask(joint.posterior(), rates)


def line(n, family, outcomes, prior):
    z = draws(1).normal(size=n).round(1)
    return sb.Model(family.likelihood(outcomes(z), given={x: z}), {a: VAGUE, theta: VAGUE} | prior)


def linear(n):
    family = sb.Normal(a + theta * x, variance=v)
    prior = dict.fromkeys((a, theta), sb.Normal(0, variance=9 * v)) | {v: SPREAD}
    return line(n, family, lambda z: (z + measured(n)).round(2), prior)


def logistic(n):
    family = sb.Bernoulli(1 / (1 + exp(-a - theta * x)))
    return line(n, family, lambda z: draws(n).logistic(size=n) < z, {})


def schools(n):
    data = sb.Normal(several(n), sd=counts(n) + 8).likelihood((6 * measured(n)).round())
    shared = {a: sb.Improper(1, (a, -oo, oo)), b: sb.Cauchy(0, 25).truncate(0)}
    return sb.Model(data, shared | dict.fromkeys(several(n), sb.Normal(a, sd=b)))


def pumps(n):
    data = sb.Poisson(several(n)).likelihood(counts(n))
    return sb.Model(data, {b: RATE} | dict.fromkeys(several(n), sb.Gamma(2, rate=b)))


def chain(n):
    days = (*symbols(f"day:{n}"), theta)
    prior = {days[0]: sb.Discrete(["rain", "dry"])}
    prior |= {days[i + 1]: sb.Conditional(days[i], networks.WEATHER) for i in range(n)}
    seen = zip(days[1:], draws(n).choice(["seen", "unseen"], n), strict=True)
    data = math.prod(sb.Conditional(day, networks.UMBRELLA).likelihood([y]) for day, y in seen)
    return (filtered := sb.Model(data, prior)), filtered.posterior(theta).pmf("rain")


def network(n):
    """Each variable depends on the two before it, and the last is seen."""
    nodes, rng = several(n), draws(n)
    joint = {node: {"yes": 1, "no": 3} for node in nodes[:2]}
    cases = [(p, q) for p in ("yes", "no") for q in ("yes", "no")]
    for i in range(2, n):
        table = {case: {"yes": (k := rng.integers(1, 10)), "no": 10 - k} for case in cases}
        joint[nodes[i]] = sb.Conditional(nodes[i - 2 : i], table)
    joint = sb.Joint(joint)
    return joint, joint.probability({theta: "yes"}, given={nodes[-1]: "yes"})


def dice(n):
    rolls = sb.Joint(dict.fromkeys(several(n), sb.DiscreteUniform(1, 6)))
    return rolls.probability(sum(several(n)) >= 4 * n)


def lettered(n):
    y = sb.Sample("y", symbols("n"))
    belief = sb.Model(sb.Poisson(theta).likelihood(y), {theta: sb.Gamma(a, rate=b)}).posterior()
    return belief.mean().subs({y: counts(n), a: 2, b: 1})


def unbalanced(n):
    y, factors = anova_data(1, 3, n)
    return sb.anova(y[2:], {name: column[2:] for name, column in factors.items()}, random=["b"])


def two_means(n):
    """The Behrens–Fisher problem."""
    groups = (theta, v, measured(n)), (phi, b, waits(n))
    data = math.prod(sb.Normal(mean, variance=w).likelihood(y) for mean, w, y in groups)
    prior = {(m, w): sb.Improper(1 / w, (m, -oo, oo), (w, 0, oo)) for m, w, _ in groups}
    return sb.Model(data, prior).posterior(theta - phi)


def drawn(plot):
    return lambda n: plot(n, Figure().subplots()).figure


def sequential(n, ax):
    data = sb.Bernoulli(theta).likelihood(counts(n) % 2)
    return sb.plot_sequential(sb.Model(data, FLAT), sb.Model(data, sb.PointMass(0.5)), ax)


def sheet(n):
    return sb.exercise_sheet(RATE, [n, n], sampling=sb.Poisson(theta), seed=1)


def paper(n):
    build = runpy.run_path(Path(__file__).parents[2] / "worked_examples" / "exam.py")["build"]
    return sb.Document("Tests").add([build(draws(seed)) for seed in range(n)])


normal = model(
    sb.Normal(theta, variance=v), measured, {theta: sb.Normal(0, variance=9 * v), v: SPREAD}
)
beta, poisson = coin(sb.Beta(2, 3)), model(sb.Poisson(theta), counts, RATE)
located = {
    "normal mean": (sb.Normal(theta, sd=2), VAGUE),
    "Cauchy prior": (sb.Normal(theta, sd=2), sb.Cauchy(0, 1)),
    "Laplace data": (sb.Laplace(theta, 2), VAGUE),
    "Student data": (sb.StudentT(4, theta, 2), sb.Logistic(0, 3)),
    "Cauchy data": (sb.Cauchy(theta, 1), sb.Uniform(-10, 10)),
    "logistic data": (sb.Logistic(theta, 1), VAGUE),
    "Jeffreys": (sb.Normal(theta, sd=b), sb.Jeffreys(sb.Normal(theta, sd=b))),
}
timed = {
    "exponential": (sb.Exponential(scale=theta), SPREAD),
    "gamma shape": (sb.Gamma(theta, rate=1), sb.Exponential(rate=1)),
    "uniform": (sb.Uniform(0, theta), sb.Pareto(2, minimum=1)),
    "Pareto": (sb.Pareto(theta, minimum=0.01), RATE),
    "log-normal": (sb.LogNormal(theta, sd=1), VAGUE),
    "Weibull": (sb.Weibull(2, scale=theta**-0.5), RATE),
    "Lomax": (sb.Lomax(theta, scale=2), RATE),
}
counted = {
    "geometric": (sb.Geometric(theta, of="failures"), FLAT),
    "negative binomial": (sb.NegativeBinomial(3, theta, of="failures"), FLAT),
    "beta-binomial": (sb.BetaBinomial(20, theta, 8), RATE),
    "mixture weight": (sb.Mixture([sb.Poisson(2), sb.Poisson(7)], [theta, 1 - theta]), FLAT),
    "tanks": (sb.DiscreteUniform(0, theta), sb.DiscreteUniform(1, 1000)),
    "thinning": (sb.Binomial(theta, 0.3), sb.Poisson(40)),
}
priors = {
    "truncated": sb.Beta(0.5, 0.5).truncate(0.5, 1),
    "grid": sb.Discrete(sb.grid(0, 1, 0.01)),
    "spike and slab": sb.Mixture([sb.PointMass(0.57), sb.Beta(2, 2)]),
    "beta mixture": sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 2)]),
    "triangular": sb.Triangular(0, 0.4, 1),
    "histogram": sb.Histogram(sb.grid(0, 1, 0.25), [1, 3, 4, 1]),
    "density": sb.Density(Piecewise((1, theta < 0.5), (exp(-theta), True)), (theta, 0, 1)),
}
GENES = sb.Categorical([theta**2, 2 * theta * (1 - theta), (1 - theta) ** 2])
VECTOR = sb.MultivariateNormal([theta, phi], [[2, 1], [1, 2]])
ODDS = log(theta / (1 - theta)) - log(phi / (1 - phi))

PROBLEMS = {
    "beta": (30, beta),
    "Poisson": (10, poisson),
    **{name: (30, coin(prior)) for name, prior in priors.items()},
    **{name: (10, model(f, counts, prior)) for name, (f, prior) in counted.items()},
    **{name: (10, model(f, waits, prior)) for name, (f, prior) in timed.items()},
    **{name: (10, model(f, measured, prior)) for name, (f, prior) in located.items()},
    "categorical": (30, model(GENES, lambda n: counts(n) % 3, FLAT)),
    "recapture": (
        20,
        model(sb.Hypergeometric(theta, 40, 20), lambda n: counts(n // 20), sb.Poisson(200)),
    ),
    "normal-inverse-gamma": (10, normal),
    "mean vector": (
        10,
        model(VECTOR, lambda n: measured(2 * n).reshape(n, 2), {theta: VAGUE, phi: VAGUE}),
    ),
    "Dirichlet": (3, shares),
    "ordered betas": (30, lambda n: pair(n).restrict(theta < phi)),
    "power prior": (30, lambda n: sb.Model(flips(3 * n) ** 0.5 * flips(n), FLAT)),
    "linear rows": (10, linear),
    "logistic rows": (10, logistic),
    "normal groups": (8, schools),
    "Poisson groups": (10, pumps),
    "chain": (10, chain),
    "network": (6, network),
    "dice": (5, dice),
    "letters": (10, lettered),
    "predictive": (10, lambda n: poisson(n).posterior().predictive(sb.Poisson(theta))),
    "Student predictive": (
        10,
        lambda n: normal(n).posterior().predictive(sb.Normal(theta, variance=v)),
    ),
    "difference": (100, lambda n: pair(n).posterior(theta - phi)),
    "difference of means": (8, two_means),
    "ratio": (100, lambda n: pair(n).posterior(theta / phi)),
    "log odds ratio": (100, lambda n: pair(n).posterior(ODDS)),
    "given an event": (30, lambda n: beta(n).posterior(theta, given=theta > 0.5)),
    "given a value": (10, lambda n: normal(n).posterior(theta, given={v: 4})),
    "full conditional": (10, lambda n: normal(n).posterior(v, given=theta).mean()),
    "Student tail": (10, lambda n: normal(n).posterior(theta).probability(theta > 3)),
    "correlation of shares": (3, lambda n: shares(n).posterior().correlation(*several(2))),
    "entropy": (10, lambda n: poisson(n).posterior().entropy()),
    "divergence": (30, lambda n: beta(n).posterior().kl_divergence(sb.Beta(2, 3))),
    "best arm": (3, lambda n: best(n, lambda p, r: p.probability(r[0] > Max(*r[1:])))),
    "arm's loss": (3, lambda n: best(n, lambda p, r: p.expectation(Max(*r) - r[0]))),
    "decision": (100, lambda n: pair(n).posterior().decide({"A": Max(phi - theta, 0), "B": 0.01})),
    "Bayes estimate": (30, lambda n: beta(n).posterior().bayes_estimate(Abs(d / theta - 1), d)),
    "gamma MLE": (10, lambda n: sb.Gamma(a, rate=b).likelihood(waits(n)).mle()),
    "logistic mode": (10, lambda n: logistic(n).posterior().mode()),
    "Fisher information": (3, lambda n: sb.Binomial(n, 1 / (1 + exp(-a))).fisher_information(a)),
    "Laplace's method": (10, lambda n: logistic(n).laplace().marginal_likelihood),
    "elicited": (10, lambda n: sb.Beta.from_quantiles({0.5: 0.3, 0.9: 0.3 + 2 / n})),
    "Bayes factor": (30, lambda n: sb.bayes_factor(beta(n), coin(sb.PointMass(0.5))(n))),
    "comparison": (3, lambda n: sb.compare([coin(sb.Beta(k + 1, 2))(30) for k in range(n)])),
    "t-test": (20, lambda n: sb.t_test(measured(n), mu=2.7)),
    "informed t-test": (
        20,
        lambda n: sb.t_test(measured(n), mu=2.7, prior=sb.StudentT(3, 0.35, 0.1)),
    ),
    "meta-analysis": (3, lambda n: sb.meta_t_test(measured(n) / 2, counts(n) + 20)),
    "proportion test": (30, lambda n: sb.proportion_test(2 * n // 3, n)),
    "correlation test": (20, lambda n: sb.correlation_test(measured(n), waits(n))),
    "contingency test": (
        10,
        lambda n: sb.contingency_test([[n, 2 * n], [n + 5, n]], fixed="rows"),
    ),
    "regression": (30, lambda n: sb.regression(*regression_data(n, 4))),
    "ANOVA": (5, lambda n: sb.anova(*anova_data(n, 2, 3))),
    "mixed ANOVA": (8, lambda n: sb.anova(*anova_data(1, 2, 3, n), random=["c"])),
    "unbalanced ANOVA": (8, unbalanced),
    "contours": (10, drawn(lambda n, ax: normal(n).posterior().plot(ax))),
    "likelihood plot": (10, drawn(lambda n, ax: sb.Poisson(theta).likelihood(counts(n)).plot(ax))),
    "integrand plot": (30, drawn(lambda n, ax: beta(n).plot_integrand(ax))),
    "sequential plot": (30, drawn(sequential)),
    "sensitivity plot": (20, drawn(lambda n, ax: sb.t_test(measured(n)).plot_sensitivity(ax))),
    "coin sheet": (4, lambda n: sb.exercise_sheet(FLAT, [2, n], seed=1)),
    "sheet": (4, sheet),
    "exam paper": (1, paper),
}
