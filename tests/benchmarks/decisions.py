"""Times decisions, Bayes estimates, joint modes and joint plots, in milliseconds of CPU:
python tests/benchmarks/decisions.py
"""

import time

import numpy as np
from matplotlib.figure import Figure
from sympy import Abs, Max, exp, symbols

import symbayes as sb

a, b, d, x = symbols("a b d x")


def arms(n):
    data = sb.Binomial(n, a).likelihood(n // 20) * sb.Binomial(n, b).likelihood(n // 19)
    return sb.Model(data, {a: sb.Beta(1, 1), b: sb.Beta(1, 1)}).posterior()


def logistic(n):
    rng = np.random.default_rng(n)
    doses = rng.normal(size=n).round(2)
    outcomes = rng.random(n) < 1 / (1 + np.exp(-doses))
    return sb.Bernoulli(1 / (1 + exp(-a - b * x))).likelihood(outcomes, given={x: doses})


def fit(family):
    return lambda n: family.likelihood(np.random.default_rng(n).gamma(3, size=n).round(3)).mle()


PROBLEMS = {  # each with its large n
    "decide": (lambda n: arms(n).decide({"A": Max(b - a, 0), "B": Max(a - b, 0)}), 10**5),
    "squared loss": (lambda n: arms(n).bayes_estimate((d - a) ** 2, d), 10**6),
    "relative loss": (lambda n: arms(n).marginal(a).bayes_estimate(Abs(d / a - 1), d), 10**6),
    "normal MLE": (fit(sb.Normal(a, sd=b)), 10**5),
    "gamma MLE": (fit(sb.Gamma(a, rate=b)), 10**4),
    "logistic MLE": (lambda n: logistic(n).mle(), 1000),
    "contours": (lambda n: arms(n).plot(Figure().subplots()), 10**6),
}

if __name__ == "__main__":
    print(f"{'':15}{'n':>9}{'printed':>9}{'LaTeX':>9}")
    for name, (ask, large) in PROBLEMS.items():
        for n in (20, large):
            start = time.process_time()
            str(answer := ask(n))
            middle = time.process_time()
            if hasattr(answer, "derivation"):
                answer.derivation.to_latex()
            times = middle - start, time.process_time() - middle
            print(f"{name:15}{n:9}", *(f"{1000 * t:8.0f}" for t in times))
