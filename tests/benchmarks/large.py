"""Times the largest jobs once each, and the import: python tests/benchmarks/large.py"""

import math
import subprocess
import sys
import time

import numpy as np
from sympy import Rational, binomial, exp, oo, prod, symbols

import symbayes as sb

s, a, b = symbols("s a b")
FLAT = dict.fromkeys((s, a, b), sb.Uniform(0, 1))


def two_coins():
    def tails(x, i):
        return binomial(4, i) * x ** (4 - i) * (1 - x) ** i

    cells = [s * tails(a, i) + (1 - s) * tails(b, i) for i in range(5)]
    return sb.Model(sb.Multinomial(242, cells).likelihood([51, 18, 73, 25, 75]), FLAT)


def latent_classes(table):
    size = len(table)
    p, q, u, v = (symbols(f"{name}:{size}") for name in "pquv")
    cells = ((i, j) for i in range(size) for j in range(size))
    likelihood = prod((s * p[i] * q[j] + (1 - s) * u[i] * v[j]) ** table[i][j] for i, j in cells)
    return sb.Model(
        likelihood, {s: FLAT[s]} | dict.fromkeys((p, q, u, v), sb.Dirichlet([1] * size))
    )


def two_arms():
    data = sb.Binomial(10**5, a).likelihood(30_000) * sb.Binomial(10**5, b).likelihood(30_400)
    return sb.Model(data, {a: FLAT[a], b: FLAT[b]}).posterior().probability(a < b).value


def many_groups():
    rates = symbols("p:1000")
    data = math.prod(sb.Binomial(20, p).likelihood(i % 20) for i, p in enumerate(rates))
    return sb.Model(data, dict.fromkeys(rates, sb.Beta(2, 2))).posterior(rates[3]).mean().value


def one_by_one():
    belief = sb.Beta(1, 1)
    for flip in FLIPS[:1000]:
        belief = sb.Model(sb.Bernoulli(a).likelihood(flip), belief).posterior()
    return belief.mean().value


def kalman_filter(steps):
    belief = sb.Normal(0, sd=10)
    for z in MEASUREMENTS[:steps].cumsum().round(2):
        predicted = belief.predictive(sb.Normal(a, sd=0.5))
        belief = sb.Model(sb.Normal(a, sd=1).likelihood(z), predicted).posterior()
    return float(belief.mean())


def zero_inflated():
    counts = rng.poisson(2.5, 500) * (rng.random(500) > 0.3)
    data = sb.Mixture([sb.PointMass(0), sb.Poisson(b)], [a, 1 - a]).likelihood(counts)
    return sb.Model(data, {a: FLAT[a], b: sb.Gamma(2, rate=1)}).posterior(a)


def unknown_trials():
    data = sb.Binomial(b, a).likelihood([16, 18, 22, 25, 27])
    return sb.Model(data, {b: sb.DiscreteUniform(1, 5000), a: FLAT[a]}).posterior()


def signal(background):
    prior = {s: sb.Improper(1, (s, 0, oo)), b: background}
    return sb.Model(sb.Poisson(s + b).likelihood(41_000), prior).posterior(s)


def mean_of(measurements):
    data = sb.Normal(a, sd=1).likelihood(measurements)
    return float(sb.Model(data, sb.Normal(0, sd=10)).posterior().mean())


def rat_tumours():
    chances = symbols("theta:71")
    prior = {a: FLAT[a], s: sb.Improper(s ** Rational(-3, 2), (s, 0, oo))}
    prior |= dict.fromkeys(chances, sb.Beta(a * s, (1 - a) * s))
    return sb.Model(sb.Binomial(RATS, chances).likelihood(TUMOURS), prior).posterior(a)


def variance_components(sizes):
    means, spread = symbols(f"m:{len(sizes)}"), sb.Cauchy(0, 25).truncate(0, None)
    draws = np.random.default_rng(2)
    groups = (draws.normal(draws.normal(100, 8), 5, size).round() for size in sizes)
    data = math.prod(sb.Normal(m, sd=a).likelihood(y) for m, y in zip(means, groups, strict=True))
    prior = {s: sb.Normal(100, sd=50), a: spread, b: spread}
    return sb.Model(data, prior | dict.fromkeys(means, sb.Normal(s, sd=b))).posterior(b)


def prevalence():
    survey = sb.Binomial(3330, s * a + (1 - s) * (1 - b)).likelihood(50)
    controls = sb.Binomial(122, a).likelihood(103) * sb.Binomial(401, b).likelihood(399)
    return sb.Model(survey * controls, FLAT).posterior(s)


def lighthouse(size):
    flashes = (1 + 1.5 * np.random.default_rng(3).standard_cauchy(size)).round(2)
    prior = {a: sb.Uniform(-10, 10), b: sb.Uniform(0, 10)}
    return sb.Model(sb.Cauchy(a, b).likelihood(flashes), prior).posterior(b)


def six_digits(posterior):
    return posterior.mean().evalf(6)


def schools(y=(28, 8, -3, 7, -1, 1, 18, 12), sd=(15, 10, 16, 11, 9, 11, 10, 18), spread=None):
    effects = symbols(f"theta1:{len(y) + 1}")
    priors = {a: sb.Improper(1, (a, -oo, oo)), s: spread or sb.Improper(1, (s, 0, oo))}
    groups = dict.fromkeys(effects, sb.Normal(a, sd=s))
    return sb.Model(sb.Normal(effects, sd=sd).likelihood(y), priors | groups)


def dose_response():
    x = symbols("x")
    deaths = sb.Binomial(5, 1 / (1 + exp(-a - b * x)))
    data = deaths.likelihood([0, 1, 3, 5], given={x: [-0.86, -0.30, -0.05, 0.73]})
    return sb.Model(data, {p: sb.Improper(1, (p, -oo, oo)) for p in (a, b)})


def exactly(model):
    return model.marginal_likelihood().value


rng = np.random.default_rng(1)
FLIPS, MEASUREMENTS = rng.integers(0, 2, 10**6), rng.normal(size=10**6)
DECIMALS = np.random.default_rng(2).permutation(10**6) / 1000
TUMOURS = [0] * 14 + [1] * 8 + [2] * 9 + [1, 5, 2, 5, 3, 2, 7, 7, 3, 3, 2, 9, 10] + [4] * 7
TUMOURS += [10, 4, 4, 4, 5, 11, 12, 5, 5, 6, 5, 6, 6, 6, 6, 16, 15, 15, 9, 4]
RATS = [20] * 7 + [19] * 4 + [18, 18, 17] + [20] * 4 + [19, 19, 18, 18, 25, 24, 23] + [20] * 6
RATS += [10, 49, 19, 46, 27, 17, 49, 47, 20, 20, 13, 48, 50] + [20] * 7
RATS += [48, 19, 19, 19, 22, 46, 49, 20, 20, 23, 19, 22, 20, 20, 20, 52, 46, 47, 24, 14]
JOBS = {
    "two coins, exact": lambda: exactly(two_coins()),
    "100 Swiss francs, exact": lambda: exactly(
        latent_classes((2 + 2 * np.eye(4, dtype=int)).tolist())
    ),
    "hospital visits, exact": lambda: exactly(
        latent_classes([[43, 16, 3], [6, 11, 10], [9, 18, 16]])
    ),
    "P(θ₁ < θ₂) at 10⁵ trials an arm, exact": two_arms,
    "one of 1,000 independent parameters, exact": many_groups,
    "a posterior as the next prior, 1,000 times": one_by_one,
    "50×50 contingency table, digits": lambda: sb.contingency_test(
        rng.integers(0, 30, (50, 50)), fixed="total"
    ).evalf(),
    "one-sided t-test, digits": lambda: sb.t_test(MEASUREMENTS[:30], alternative="less").evalf(),
    "71 rat tumour groups, a mean to six digits": lambda: six_digits(rat_tumours()),
    "6 normal groups of 5, both spreads unknown, likewise": lambda: six_digits(
        variance_components([5] * 6)
    ),
    "20 such groups of 10 sizes, likewise": lambda: six_digits(
        variance_components([*range(1, 11)] * 2)
    ),
    "the lighthouse with 20 flashes, likewise": lambda: six_digits(lighthouse(20)),
    "the lighthouse with 200 flashes, likewise": lambda: six_digits(lighthouse(200)),
    "prevalence among 3,330 by an imperfect test, likewise": lambda: six_digits(prevalence()),
    "its 95% interval, to six digits": lambda: [
        end.evalf(6) for end in prevalence().interval(0.95)
    ],
    "eight schools: one interval, to 12 digits": lambda: [
        end.evalf(12) for end in schools().posterior(symbols("theta1")).interval()
    ],
    "eight schools: the summary of all ten parameters": lambda: schools().posterior().summary(),
    "the same under a half-Cauchy prior": lambda: (
        schools(spread=sb.Cauchy(0, 25).truncate(0)).posterior().summary()
    ),
    "the summary of one of 100 schools": lambda: (
        schools(rng.normal(8, 15, 100).round(), rng.integers(8, 20, 100))
        .posterior(symbols("theta1"))
        .summary()
    ),
    "bioassay: the summary of the slope": lambda: dose_response().posterior(b).summary(),
    "reading 10⁶ flips": lambda: sb.Bernoulli(a).likelihood(FLIPS),
    "a normal mean from 10⁶ distinct measurements": lambda: mean_of(MEASUREMENTS),
    "the same with three decimals": lambda: mean_of(DECIMALS),
    "150 steps of a Kalman filter": lambda: kalman_filter(150),
    "1,500 steps": lambda: kalman_filter(1500),
    "the summary of a zero-inflated Poisson's weight, 500 counts": lambda: str(
        zero_inflated().summary()
    ),
    "the summary for a binomial with an unknown n up to 5,000": lambda: str(
        unknown_trials().summary()
    ),
    "the median of a Poisson count under a truncated beta": lambda: str(
        sb.Beta(3, 2).truncate(0.25, 0.75).predictive(sb.Poisson(a)).median()
    ),
    "an upper limit for a signal over a gamma background of 40,000 ± 1,000": lambda: str(
        signal(sb.Gamma.from_mean(40_000, sd=1000)).quantile(0.95)
    ),
    "the same over a normal background": lambda: str(
        signal(sb.Normal(40_000, sd=1000).truncate(0)).quantile(0.95)
    ),
}
IMPORTS = """
from time import perf_counter as now
start = now()
import sympy
middle = now()
import symbayes
print(middle - start, now() - middle)
"""

if __name__ == "__main__":
    for name, job in JOBS.items():
        start = time.perf_counter()
        job()
        print(f"| {name} | {time.perf_counter() - start:.2f} s |", flush=True)
    runs = [subprocess.check_output([sys.executable, "-c", IMPORTS]).split() for _ in range(4)]
    own, added = (min(map(float, column)) for column in zip(*runs, strict=True))
    print(f"| `import symbayes`, on top of SymPy's {own:.2f} s | {added:.2f} s |")
