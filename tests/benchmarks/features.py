"""Times every feature through every interface, on small and large inputs, in milliseconds:
python tests/benchmarks/features.py [names of problems]

Each time runs from building the model to the answer, in a fresh process for each problem.
"""

import io
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sympy import Piecewise, exp, symbols
from sympy.core.cache import clear_cache

import symbayes as sb

PATIENCE = 30

theta, phi = symbols("theta phi")


def draws(n):
    return np.random.default_rng(n)


def flips(n, x=theta, share=0.57):
    return sb.Binomial(n, x).likelihood(round(share * n))


def measured(n):
    return draws(n).normal(3, 2, n).round(2)


def waits(n):
    return draws(n).exponential(2, n).round(3) + 0.001


def shares(n):
    p = (theta, phi, symbols("psi"))
    counts = [n // 2, n // 3, n - n // 2 - n // 3]
    return sb.Model(sb.Multinomial(n, p).likelihood(counts), {p: sb.Dirichlet([1, 2, 3])})


def normal(n):
    priors = {theta: sb.Normal(0, variance=9 * phi), phi: sb.InverseGamma(2, scale=3)}
    return sb.Model(sb.Normal(theta, variance=phi).likelihood(measured(n)), priors)


def ordered(n):
    flat = {theta: sb.Beta(1, 1), phi: sb.Beta(1, 1)}
    return sb.Model(flips(n) * flips(n, phi, 0.571), flat).restrict(theta < phi)


def model(likelihood, prior):
    return lambda n: sb.Model(likelihood(n), prior())


def counted(family):
    return lambda n: family.likelihood(draws(n).binomial(20, 0.2, n))


def located(family):
    return lambda n: family.likelihood(measured(n))


PROBLEMS = {  # each with its large n
    "beta": (model(flips, lambda: sb.Beta(2, 3)), 10**6),
    "truncated Jeffreys": (model(flips, lambda: sb.Beta(0.5, 0.5).truncate(0.5, 1)), 10**5),
    "grid": (model(flips, lambda: sb.Discrete(sb.grid(0, 1, 0.01))), 10**4),
    "spike and slab": (
        model(flips, lambda: sb.Mixture([sb.PointMass(0.57), sb.Beta(2, 2)])),
        10**5,
    ),
    "beta mixture": (model(flips, lambda: sb.Mixture([sb.Beta(2, 8), sb.Beta(8, 2)])), 10**5),
    "triangular": (model(flips, lambda: sb.Triangular(0, 0.4, 1)), 10**5),
    "histogram": (model(flips, lambda: sb.Histogram(sb.grid(0, 1, 0.25), [1, 3, 4, 1])), 10**5),
    "density": (
        model(
            flips,
            lambda: sb.Density(Piecewise((1, theta < 0.5), (exp(-theta), True)), (theta, 0, 1)),
        ),
        10**5,
    ),
    "geometric": (
        model(
            lambda n: sb.Geometric(theta, of="trials").likelihood(draws(n).geometric(0.3, n)),
            lambda: sb.Beta(1, 1),
        ),
        10**5,
    ),
    "negative binomial": (
        model(counted(sb.NegativeBinomial(3, theta, of="failures")), lambda: sb.Beta(2, 2)),
        10**5,
    ),
    "beta-binomial": (
        model(counted(sb.BetaBinomial(20, theta, 8)), lambda: sb.Gamma(2, rate=1)),
        10**4,
    ),
    "categorical": (
        model(
            lambda n: sb.Categorical(
                [theta**2, 2 * theta * (1 - theta), (1 - theta) ** 2]
            ).likelihood(draws(n).binomial(2, 0.4, n)),
            lambda: sb.Uniform(0, 1),
        ),
        10**5,
    ),
    "mixture weight": (
        model(
            counted(sb.Mixture([sb.Poisson(2), sb.Poisson(7)], [theta, 1 - theta])),
            lambda: sb.Uniform(0, 1),
        ),
        10**4,
    ),
    "Poisson": (
        model(counted(sb.Poisson(theta)), lambda: sb.Gamma(2, rate=1)),
        10**5,
    ),
    "exponential": (
        model(
            lambda n: sb.Exponential(scale=theta).likelihood(waits(n)),
            lambda: sb.InverseGamma(2, scale=1),
        ),
        10**5,
    ),
    "gamma": (
        model(
            lambda n: sb.Gamma(2, rate=theta).likelihood(waits(n)), lambda: sb.Exponential(rate=1)
        ),
        10**4,
    ),
    "uniform": (
        model(lambda n: sb.Uniform(0, theta).likelihood(waits(n)), lambda: sb.Pareto(2, minimum=1)),
        10**5,
    ),
    "Pareto": (
        model(
            lambda n: sb.Pareto(theta, minimum=1).likelihood(1 + waits(n)),
            lambda: sb.Gamma(2, rate=1),
        ),
        10**4,
    ),
    "tanks": (
        model(
            lambda n: sb.DiscreteUniform(1, theta).likelihood(draws(n).integers(1, 300, n)),
            lambda: sb.DiscreteUniform(1, 1000),
        ),
        10**3,
    ),
    "recapture": (
        model(
            lambda n: sb.Hypergeometric(theta, 2 * n, n).likelihood(n // 4),
            lambda: sb.DiscreteUniform(20, 2000),
        ),
        200,
    ),
    "thinning": (
        model(lambda n: sb.Binomial(theta, 0.3).likelihood(n), lambda: sb.Poisson(40)),
        10**4,
    ),
    "normal mean": (model(located(sb.Normal(theta, sd=2)), lambda: sb.Normal(0, sd=5)), 10**5),
    "Cauchy prior": (model(located(sb.Normal(theta, sd=2)), lambda: sb.Cauchy(0, 1)), 10**5),
    "Laplace data": (model(located(sb.Laplace(theta, 2)), lambda: sb.Normal(0, sd=5)), 100),
    "Student data": (model(located(sb.StudentT(4, theta, 2)), lambda: sb.Logistic(0, 3)), 100),
    "Cauchy data": (model(located(sb.Cauchy(theta, 1)), lambda: sb.Uniform(-10, 10)), 100),
    "logistic data": (model(located(sb.Logistic(theta, 1)), lambda: sb.Normal(0, sd=5)), 100),
    "normal-inverse-gamma": (normal, 10**5),
    "Dirichlet": (shares, 10**6),
    "ordered betas": (ordered, 10**4),
}


def plot(m):
    figure = Figure()
    m.plot(figure.subplots(), symbol=theta)
    figure.savefig(io.BytesIO(), format="pdf")


def handout(m):
    with tempfile.TemporaryDirectory() as folder:
        sb.handout(m).save(Path(folder, "notes.tex"))


FEATURES = {
    "value": lambda m: m.marginal_likelihood().value,
    "digits": lambda m: m.marginal_likelihood().evalf(15),
    "str": lambda m: str(m.posterior(theta).mean()),
    "check": lambda m: m.marginal_likelihood().check(),
    "verify": lambda m: m.marginal_likelihood().derivation.verify(),
    "text": lambda m: m.marginal_likelihood().derivation.to_text(),
    "Markdown": lambda m: m.marginal_likelihood().derivation.to_markdown(),
    "LaTeX": lambda m: m.marginal_likelihood().derivation.to_latex(),
    "std": lambda m: float(m.posterior(theta).std()),
    "given": lambda m: float(m.posterior(theta, given=theta > 0.3).mean()),
    "entropy": lambda m: float(m.posterior(theta).entropy()),
    "quantile": lambda m: float(m.posterior(theta).quantile(0.9)),
    "hdi": lambda m: float(m.posterior(theta).hdi(0.9)[0].lower),
    "sample": lambda m: m.posterior(theta).sample(10_000, seed=1),
    "plot": plot,
    "handout": handout,
}


def measure(name, n, feature):
    """The CPU seconds, or "refused"; and the peak memory in MB."""
    clear_cache()
    start = time.thread_time()  # Linux reads the whole process's in ticks while a timer is set
    try:
        FEATURES[feature](PROBLEMS[name][0](n))
        seconds = time.thread_time() - start
    except sb.SymbayesError:
        seconds = "refused"
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


def row(name, n):
    waiting = list(FEATURES)
    while waiting:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            while waiting:
                try:
                    yield pool.apply_async(measure, (name, n, waiting.pop(0))).get(PATIENCE)
                except multiprocessing.TimeoutError:
                    yield f"over {PATIENCE} s", 0
                    break


def main(*wanted):
    for feature in FEATURES:  # first-use imports are not what is timed
        measure("beta", 3, feature)
    print("| problem | n |", " | ".join(FEATURES), "| MB |\n|---|" + "--:|" * (len(FEATURES) + 2))
    for name, (_, large) in PROBLEMS.items():
        for n in (12, large) if name in (wanted or PROBLEMS) else ():
            times, memory = zip(*row(name, n), strict=True)
            cells = (s if isinstance(s, str) else f"{s * 1000:.0f}" for s in times)
            print(f"| {name} | {n:,} |", " | ".join(cells), f"| {max(memory)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
