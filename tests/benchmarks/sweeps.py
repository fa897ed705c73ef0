"""Times `evaluate`, with the solving in letters, beside SciPy in a loop and SciPy on whole arrays,
and checks that they agree: python tests/benchmarks/sweeps.py [part of a row's name]
"""

import sys
import time
from functools import partial

import numpy
import sympy
from peers import milliseconds
from scipy import stats
from sympy.core.cache import clear_cache

import symbayes as sb

theta, n, k, m, j, t, x = sympy.symbols("theta n k m j t x")
LOOPED = 5000  # points; a longer loop is timed on a sample of them


def outcomes(most):
    sizes, counts = numpy.tril_indices(most + 1)
    return {n: sizes[1:], k: counts[1:]}


def coin(prior):
    return sb.Model(sb.Binomial(n, theta).likelihood(k), {theta: prior})


def beta_rows(name, shape, values):
    return (
        name,
        lambda: coin(sb.Beta(shape, shape)).posterior().probability(theta > 0.3),
        values,
        lambda n, k: stats.beta.sf(0.3, k + shape, n - k + shape),
    )


def tail(likelihood, prior, threshold):
    return sb.Model(likelihood, {theta: prior}).posterior().probability(theta > threshold)


def rows():
    """Each row is a name, what solves it in letters, the arrays, and SciPy's function of them."""
    yield beta_rows("P(θ > 0.3), every outcome to n = 60", 1, outcomes(60))
    yield beta_rows("the same under Jeffreys's prior", 0.5, outcomes(60))
    yield beta_rows("every outcome to n = 446", 1, outcomes(446))
    yield beta_rows("every outcome at n = 1,000", 1, {n: 1000, k: numpy.arange(1001)})
    yield (
        "a Poisson rate's tail, by count and exposure",
        lambda: tail(sb.Poisson(theta * t).likelihood(k), sb.Gamma(0.5, rate=1), 2),
        {k: numpy.arange(200)[:, None], t: numpy.arange(10, 101, 10)},
        lambda k, t: stats.gamma.sf(2, k + 0.5, scale=1 / (t + 1)),
    )
    yield (
        "a normal mean's tail, by estimate and n",
        lambda: tail(sb.Normal(theta, variance=4 / n).likelihood(x), sb.Normal(0, sd=1), 0),
        {x: numpy.linspace(-2, 2, 101)[:, None], n: numpy.arange(10, 201, 10)},
        lambda x, n: stats.norm.sf(0, x * n / (n + 4), 2 / (n + 4) ** 0.5),
    )
    yield (
        "beta-binomial predictive probabilities",
        lambda: coin(sb.Beta(1, 1)).posterior().predictive(sb.Binomial(m, theta)).pmf(j),
        {n: 50, k: numpy.arange(51)[:, None], m: 50, j: numpy.arange(51)},
        lambda n, k, m, j: stats.betabinom.pmf(j, m, k + 1, n - k + 1),
    )
    yield (
        "a Bayes factor, every outcome to n = 60",
        lambda: sb.bayes_factor(coin(sb.Beta(1, 1)), coin(sb.PointMass(0.3))),
        outcomes(60),
        lambda n, k: 1 / (n + 1) / stats.binom.pmf(k, n, 0.3),
    )
    yield (
        "Student's cdf, by point and degrees of freedom",
        lambda: sb.StudentT(n, 0, 1).cdf(x),
        {x: numpy.linspace(-4, 4, 41), n: numpy.arange(1, 31)[:, None]},
        stats.t.cdf,
    )


def timed(work):
    """The mean processor time of enough runs for a coarse clock, and the answer."""
    answer, runs, start = work(), 0, time.process_time()
    while (seconds := time.process_time() - start) < 0.3:
        clear_cache()
        work()
        runs += 1
    return seconds / runs, answer


def swept(solve, values):
    return solve().evaluate(values)


def looped(peer, points):
    return [peer(*point) for point in points]


def main(wanted=""):
    print("| work | points | symbayes, ms | SciPy's loop, ms | loop ÷ symbayes | vectorised, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    disagreements = 0
    for name, solve, values, peer in (row for row in rows() if wanted in row[0]):
        ours, found = timed(partial(swept, solve, values))
        whole, expected = timed(partial(peer, *values.values()))
        columns = (a.ravel().tolist() for a in numpy.broadcast_arrays(*values.values()))
        points = [*zip(*columns, strict=True)][:: 1 + found.size // LOOPED]
        loop = timed(partial(looped, peer, points))[0] * found.size / len(points)
        agree = numpy.allclose(found, expected, rtol=1e-10, atol=1e-250)
        disagreements += not agree
        ratio = f"{loop / ours:.3g}" if agree else "ANSWERS DIFFER"
        cells = name, f"{found.size:,}", *map(milliseconds, (ours, loop)), ratio
        print("|", " | ".join((*cells, milliseconds(whole))), "|", flush=True)
    return disagreements


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
