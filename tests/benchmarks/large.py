"""Times the largest jobs once each, and the import: python tests/benchmarks/large.py"""

import math
import subprocess
import sys
import time

import numpy as np
from sympy import binomial, prod, symbols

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


def exactly(model):
    return model.marginal_likelihood().value


rng = np.random.default_rng(1)
FLIPS, MEASUREMENTS = rng.integers(0, 2, 10**6), rng.normal(size=10**6)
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
    "reading 10⁶ flips": lambda: sb.Bernoulli(a).likelihood(FLIPS),
    "reading 10⁶ distinct measurements": lambda: sb.Normal(a, sd=1).likelihood(MEASUREMENTS),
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
