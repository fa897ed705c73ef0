"""Every standard test against R's BayesFactor, over seeded random inputs.

Where R misses by more than the error that it states, mpmath settles it from the definition.
"""

import itertools
import math
import os
import random
import statistics
import subprocess
from collections import namedtuple
from functools import partial

import mpmath as mp
import pytest
from answers import needs
from linear_models import Definition

import symbayes as sb

pytestmark = needs("Rscript")

Case = namedtuple("Case", "ours call definition", defaults=[None])
RANGES = {"two-sided": (-1, 1), "greater": (0, 1), "less": (-1, 0)}
ROUNDING = 1e-9
STANDARD_ERRORS = 4  # of a Monte Carlo estimate


def in_r(calls):
    """The logarithm of the first Bayes factor of each call, and the error that R states."""
    show = 'show <- function(b) cat(sprintf("%.14f", unlist(b@bayesFactor[1, 1:2])), "\\n")'
    opening = ["suppressMessages(library(BayesFactor))", "options(BFprogress = FALSE)", show]
    script = "\n".join([*opening, "set.seed(1)", *(f"show({call})" for call in calls)])
    done = subprocess.run(
        ["Rscript", "-"], input=script, capture_output=True, text=True, check=False
    )
    if "no package called" in done.stderr and not os.environ.get("CI"):
        pytest.skip("R's BayesFactor is not installed")
    assert not done.returncode, done.stderr
    lines = done.stdout.replace("NA", "nan").splitlines()
    return [[*map(float, line.split())] for line in lines]


def settled(cases, spread=1, close=1e-7):
    """How many cases R missed, in each of which the definition has borne us out."""
    missed = 0
    for case, (log, error) in zip(cases, in_r([case.call for case in cases]), strict=True):
        ours = float(case.ours.log().evalf(12))
        if not abs(ours - log) <= spread * (0 if math.isnan(error) else error) + ROUNDING:
            assert case.definition, f"{case.call} is {log} ± {error}, and ours {ours}"
            assert ours == pytest.approx(float(mp.log(case.definition())), abs=close), case.call
            missed += 1
    return missed


def vector(values):
    return f"c({', '.join(map(repr, values))})".replace("inf", "Inf")


def normal(choose, n, mean=0.0):
    return [round(choose.gauss(mean, 1), 2) for _ in range(n)]


def mean_over(likelihood, prior, lower, upper):
    """The prior mean of a likelihood ratio, with the prior cut to a range."""
    inside = [x / 4 for x in range(-8, 9) if lower < x / 4 < upper]
    places = [lower, *inside, upper]
    integral = partial(mp.quad, method="gauss-legendre" if upper - lower < 3 else "tanh-sinh")
    return integral(lambda x: likelihood(x) * prior(x), places) / mp.quad(prior, places)


def t_factor(studies, scale, lower, upper):
    """Each study is its t, its degrees of freedom and its effective size."""

    def ratio(delta, t, df, n):
        if abs(delta) * mp.sqrt(n) > abs(t) + 12 * mp.sqrt(1 + t * t / df):
            return 0  # twelve standard deviations out, where mpmath's series would not end
        z = delta * t * mp.sqrt(n / (df + t * t))
        height = mp.pcfd(-df - 1, -z) / mp.pcfd(-df - 1, 0)
        return mp.exp(z * z / 4 - n * delta**2 / 2) * height

    def likelihood(delta):
        return mp.fprod(ratio(delta, *study) for study in studies)

    return mean_over(likelihood, lambda delta: 1 / (scale**2 + delta**2), lower, upper)


def study(t, first, second=None):
    if second is None:
        return t, first - 1, first
    return t, first + second - 2, mp.mpf(first * second) / (first + second)


def test_t_tests():
    choose, cases = random.Random(5), []
    ranges = [(-math.inf, math.inf), (0, math.inf), (-math.inf, 0), (-0.2, 0.2), (0.1, 0.9)]
    for lower, upper in ranges * 3:
        shift, scale = choose.uniform(-0.7, 0.7), choose.choice([0.5, 0.707, 1])
        x, y = (normal(choose, choose.randint(4, 30), mean) for mean in (shift, 0))
        options = {"scale": scale, "interval": (lower, upper)}
        cut = "NULL" if lower == -upper == -math.inf else vector([lower, upper])
        settings = f"rscale = {scale}, nullInterval = {cut}"
        t = (statistics.mean(x) - 0.1) / statistics.stdev(x) * math.sqrt(len(x))
        definition = partial(t_factor, [study(t, len(x))], scale, lower, upper)
        call = f"ttestBF({vector(x)}, mu = 0.1, {settings})"
        cases.append(Case(sb.t_test(x, mu=0.1, **options), call, definition))
        _, df, n = study(0, len(x), len(y))
        pooled = sum(statistics.pvariance(s) * len(s) for s in (x, y)) / df
        t = (statistics.mean(x) - statistics.mean(y)) * mp.sqrt(n / pooled)
        definition = partial(t_factor, [(t, df, n)], scale, lower, upper)
        call = f"ttestBF({vector(x)}, {vector(y)}, {settings})"
        cases.append(Case(sb.t_test(x, y, **options), call, definition))
    assert settled(cases) < len(cases) / 2


def test_r_is_out_far_on_the_wrong_side():
    ours = sb.t_test_from_statistic(-8, 200, 200, alternative="greater")
    definition = partial(t_factor, [study(-8, 200, 200)], mp.sqrt(0.5), 0, math.inf)
    call = "meta.ttestBF(-8, 200, 200, nullInterval = c(0, Inf))"
    assert settled([Case(ours, call, definition)]) == 1


def test_meta_analyses():
    choose, cases = random.Random(7), []
    for alternative, ends in [*RANGES.items()] * 2:
        count, (lower, upper) = choose.randint(2, 5), (end and end * math.inf for end in ends)
        t = normal(choose, count, choose.uniform(-1.5, 1.5))
        sizes = [[choose.randint(8, 40) for _ in t] for _ in range(choose.randint(1, 2))]
        cut = "NULL" if alternative == "two-sided" else vector([lower, upper])
        call = f"meta.ttestBF({', '.join(map(vector, [t, *sizes]))}, nullInterval = {cut})"
        definition = partial(t_factor, [*map(study, t, *sizes)], mp.sqrt(0.5), lower, upper)
        cases.append(Case(sb.meta_t_test(t, *sizes, alternative=alternative), call, definition))
    settled(cases)


def proportion_factor(k, n, p, scale, lower, upper):
    def likelihood(shift):
        theta = 1 / (1 + (1 - p) / p * mp.exp(-shift))
        return (theta / p) ** k * ((1 - theta) / (1 - p)) ** (n - k)

    return mean_over(likelihood, lambda x: mp.sech(x / scale / 2) ** 2, lower, upper)


def test_proportions():
    choose, cases = random.Random(8), []
    for alternative, ends in [*RANGES.items()] * 6:
        n, p, scale = (
            choose.randint(3, 80),
            choose.choice([0.5, 0.2, 0.75]),
            choose.choice([0.5, 1]),
        )
        k = sum(choose.random() < p for _ in range(n))
        cut = {"two-sided": "NULL", "greater": f"c({p}, 1)", "less": f"c(0, {p})"}[alternative]
        cases.append(
            Case(
                sb.proportion_test(k, n, p=p, scale=scale, alternative=alternative),
                f"proportionBF({k}, {n}, {p}, rscale = {scale}, nullInterval = {cut})",
                partial(proportion_factor, k, n, p, scale, *(e and e * math.inf for e in ends)),
            )
        )
    settled(cases)


def correlation_factor(r, n, scale, lower, upper):
    def likelihood(rho):
        series = mp.hyp2f1(0.5, 0.5, n - 0.5, (1 + rho * r) / 2)
        return (1 - rho**2) ** ((n - 1) / 2) * (1 - rho * r) ** (1.5 - n) * series

    mean = mean_over(likelihood, lambda rho: (1 - rho**2) ** (1 / scale - 1), lower, upper)
    return mean / likelihood(0)


def test_correlations():
    choose, cases = random.Random(9), {}
    for alternative, ends in [*RANGES.items()] * 4:
        n, scale = choose.randint(9, 40), choose.choice([0.25, 0.5, 1])
        x = normal(choose, n)
        y = [round(0.3 * a + b, 2) for a, b in zip(x, normal(choose, n), strict=True)]
        cut = "NULL" if alternative == "two-sided" else vector(ends)
        cases.setdefault(alternative, []).append(
            Case(
                sb.correlation_test(x, y, scale=scale, alternative=alternative),
                f"correlationBF({vector(x)}, {vector(y)}, rscale = {scale}, nullInterval = {cut})",
                partial(correlation_factor, statistics.correlation(x, y), n, scale, *ends),
            )
        )
    assert settled(cases["two-sided"]) == 0
    assert settled(cases["greater"] + cases["less"]) > 0  # R's likelihood there is approximate


def test_contingency_tables():
    choose, cases = random.Random(6), []
    plans = {
        "total": '"jointMulti"',
        "rows": '"indepMulti", "rows"',
        "columns": '"indepMulti", "cols"',
        "none": '"poisson"',
        "both": '"hypergeom"',
    }
    for fixed, plan in [*plans.items()] * 6:
        height, width = (2, 2) if fixed == "both" else choose.choices([2, 3, 4], k=2)
        rows = [[choose.randint(1, 25) for _ in range(width)] for _ in range(height)]
        a = choose.choice([1, 2, 1.5])
        table = f"matrix({vector(itertools.chain(*rows))}, {height}, byrow = TRUE)"
        call = f"contingencyTableBF({table}, {plan}, priorConcentration = {a})"
        cases.append(Case(sb.contingency_test(rows, fixed=fixed, concentration=a), call))
    settled(cases)


def frame(columns, factors=()):
    parts = (f"{k} = {'factor' * (k in factors)}({vector(v)})" for k, v in columns.items())
    return f"data.frame({', '.join(parts)})"


def regression_factor(y, predictors, scale):
    n, p = len(y), len(predictors)
    design = mp.matrix([[1, *row] for row in zip(*predictors, strict=True)])
    unexplained = mp.qr_solve(design, mp.matrix(y))[1] ** 2 / (n * statistics.pvariance(y))
    b = n * scale**2 / 2

    def integrand(g):
        prior = mp.sqrt(b / mp.pi) * g**-1.5 * mp.exp(-b / g)
        return (1 + g) ** ((n - 1 - p) / 2) * (1 + g * unexplained) ** (-(n - 1) / 2) * prior

    return mp.quad(integrand, [0, 1, 10, 100, 1000, mp.inf])


def test_regressions():
    choose, cases = random.Random(10), []
    for _ in range(8):
        n, scale = choose.randint(10, 60), choose.choice([0.35, 0.5, 1])
        columns = {f"x{j}": normal(choose, n) for j in range(choose.randint(1, 5))}
        y = [round(a / 2 + b, 2) for a, b in zip(columns["x0"], normal(choose, n), strict=True)]
        fit = sb.regression(y, columns, scale=scale)
        for terms in [*columns], choose.sample([*columns], choose.randint(1, len(columns))):
            data = frame({"y": y, **columns})
            call = f"lmBF(y ~ {' + '.join(terms)}, {data}, rscaleCont = {scale})"
            definition = partial(regression_factor, y, [columns[t] for t in terms], scale)
            cases.append(Case(fit.bayes_factor(terms), call, definition))
    settled(cases)


@pytest.mark.parametrize(
    "levels, repeats, terms, dropped",
    [
        ({"a": 4}, 5, ["a"], 0),
        ({"a": 3}, 6, ["a"], 4),
        ({"a": 2, "b": 3}, 4, ["a", "b", "a:b"], 0),
        ({"a": 3, "b": 3}, 3, ["a", "b"], 3),
        ({"a": 2, "b": 2, "c": 3}, 2, ["a", "b", "c", "a:b"], 0),
        ({"a": 3, "person": 8}, 1, ["a", "person"], 0),
        ({"a": 2, "b": 2, "person": 6}, 1, ["a", "b", "a:b", "person"], 0),
    ],
)
def test_analyses_of_variance(levels, repeats, terms, dropped):
    choose = random.Random(11)
    cells = [*itertools.product(*map(range, levels.values()))] * repeats
    cells = cells[dropped:]
    columns = dict(zip(levels, map(list, zip(*cells, strict=True)), strict=True))
    y = [round(choose.gauss(0.5 * cell[0] + 0.2 * cell[-1], 1), 2) for cell in cells]
    people = ["person"] * ("person" in levels)
    data = frame({"y": y, **columns}, factors=columns)
    call = (
        f"lmBF(y ~ {' + '.join(terms)}, {data}, whichRandom = {vector(people)}, iterations = 2e4)"
    )
    ours = sb.anova(y, columns, random=people).bayes_factor(terms)
    nodes = 20 if terms[3:] else 40
    case = Case(ours, call, lambda: Definition(y, columns, terms, people, nodes=nodes).factor)
    settled([case], spread=STANDARD_ERRORS, close=1e-3)
