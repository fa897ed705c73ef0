"""Times an A/B test's uplift, and the best of many arms, from the data on, beside SciPy's floating
point: python tests/benchmarks/questions.py [part of a row's name]
"""

import sys
from functools import partial
from math import prod

import peers
import programs
from scipy import integrate, optimize, stats
from sympy import Max, symbols

import symbayes as sb
from symbayes.integration.arms import CdfProduct
from symbayes.numerics.convolution import series

a, b = symbols("a b")
peers.TOLERANCES["SciPy"] = 1e-5

# Each is an expression, the b at which it equals t, and a range that holds its interval.
UPLIFTS = {
    "b − a": (b - a, lambda x, t: x + t, (-1, 1)),
    "b/a": (b / a, lambda x, t: x * t, (0, 50)),
    "(b − a)/a": ((b - a) / a, lambda x, t: x * (1 + t), (-1, 50)),
    "odds ratio": (b * (1 - a) / (a * (1 - b)), lambda x, t: t * x / (1 - x + t * x), (0, 50)),
}
TRIALS = [(100, 12, 20), (1200, 54, 78), (10**5, 5000, 5200), (10**5, 30, 55)]


def uplift(name, n, first, second):
    """Both ends are found, and the upper one is compared."""
    series._series.cache_clear()
    data = sb.Binomial(n, a).likelihood(first) * sb.Binomial(n, b).likelihood(second)
    model = sb.Model(data, {a: sb.Beta(1, 1), b: sb.Beta(1, 1)})
    lower, upper = model.posterior(UPLIFTS[name][0]).interval()
    return [float(end.evalf(6)) for end in (lower, upper)][1]


def uplift_scipy(name, n, first, second):
    _, edge, bracket = UPLIFTS[name]
    control, treated = (stats.beta(k + 1, n - k + 1) for k in (first, second))
    span = control.ppf([1e-12, 1 - 1e-12])

    def excess(t, q):
        return integrate.quad(lambda x: control.pdf(x) * treated.cdf(edge(x, t)), *span)[0] - q

    return [optimize.brentq(excess, *bracket, args=(q,)) for q in (0.025, 0.975)][1]


def uplift_rows():
    for n, first, second in TRIALS:
        for name in UPLIFTS:
            inputs = [(name, n, first, second)]
            run = partial(programs.python, uplift_scipy, inputs)
            yield f"{name}, {first:,} and {second:,} of {n:,}", uplift, inputs, {"SciPy": run}


def best_arm(question, count, n):
    """The chance that the last arm is best, or its expected loss."""
    CdfProduct.integral.cache_clear()
    rates = symbols(f"r:{count}")
    data = prod(
        sb.Binomial(n, r).likelihood(k) for r, k in zip(rates, _wins(count, n), strict=True)
    )
    arms = sb.Model(data, dict.fromkeys(rates, sb.Beta(1, 1))).posterior()
    if question == "best":
        return float(arms.probability(rates[-1] > Max(*rates[:-1])))
    return float(arms.expectation(Max(*rates) - rates[-1]))


def _wins(count, n):
    return [n // 10 + i * (1 + n // 5000) for i in range(count)]


def best_arm_scipy(question, count, n):
    *others, last = (stats.beta(k + 1, n - k + 1) for k in _wins(count, n))

    def integrand(t):
        below = prod(arm.cdf(t) for arm in others)
        return last.pdf(t) * below if question == "best" else last.cdf(t) * (1 - below)

    return integrate.quad(integrand, *last.ppf([1e-12, 1 - 1e-12]))[0]


def arm_rows():
    for count, n in (5, 100), (4, 5000), (10, 10**5):
        for question in "best", "loss":
            inputs = [(question, count, n)]
            run = partial(programs.python, best_arm_scipy, inputs)
            yield f"{question}, {count} arms of {n:,}", best_arm, inputs, {"SciPy": run}


def rows():
    yield from uplift_rows()
    yield from arm_rows()


if __name__ == "__main__":
    sys.exit(peers.compared(rows(), *sys.argv[1:]))
