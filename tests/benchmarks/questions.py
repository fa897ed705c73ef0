"""Times the interval of an A/B test's uplift, from the data to six digits, beside SciPy's floating
point: python tests/benchmarks/questions.py [part of a row's name]
"""

import sys
from functools import partial

import peers
import programs
from scipy import integrate, optimize, stats
from sympy import symbols

import symbayes as sb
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


def rows():
    yield from uplift_rows()


if __name__ == "__main__":
    sys.exit(peers.compared(rows(), *sys.argv[1:]))
