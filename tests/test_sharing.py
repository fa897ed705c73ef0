"""Threads, other processes, and settings that belong to the user."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import flint
import matplotlib
import mpmath
import pytest
import sympy
from matplotlib.figure import Figure

import symbayes as sb

theta, phi, mu, n = sympy.symbols("theta phi mu n")


def models():
    flips = sb.Bernoulli(theta).likelihood([1, 1, 1, 0, 1])
    heights = sb.Normal(mu, sd=1).likelihood([0.3, 1.2])
    arms = flips * sb.Binomial(9, phi).likelihood(2)
    return [
        sb.Model(flips, sb.Uniform(0.5, 1)),
        sb.Model(flips, sb.Beta(0.5, 0.5).truncate(0.25, 1)),
        sb.Model(flips, sb.Discrete(sb.grid(0.1, 0.9, 0.2))),
        sb.Model(flips, sb.Mixture([sb.PointMass(0.5), sb.Beta(2, 3)])),
        sb.Model(sb.Poisson(theta).likelihood([3, 5]), sb.Gamma(2.5, rate=1)),
        sb.Model(sb.Binomial(n, 0.3).likelihood(4), sb.Poisson(9)),
        sb.Model(heights, sb.Normal(0, sd=2)),
        sb.Model(heights, sb.Cauchy(0, 1)),
        sb.Model(arms, {theta: sb.Beta(1, 1), phi: sb.Beta(2, 2)}).restrict(theta > phi),
    ]


def results(model):
    posterior = model.posterior(model.parameters[0])
    return [model.marginal_likelihood(), posterior.std(), posterior.quantile(0.3)]


def digits(result, count=20):
    return f"{result:.{count}e}"


@pytest.fixture(scope="module")
def alone():
    """The digits that one thread finds, under the default settings."""
    return [digits(result) for model in models() for result in results(model)]


def test_threads_that_share_models_and_mix_precisions(alone):
    def work(job):
        model, count = job
        return [(digits(r, count), digits(r))[1] for r in results(model)]

    jobs = [(model, count) for model in models() for count in (3, 25)]
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(8) as pool:
            found = list(pool.map(work, jobs))
    finally:
        sys.setswitchinterval(before)
    for share in (found[0::2], found[1::2]):
        assert [text for row in share for text in row] == alone


def test_the_users_settings_neither_change_nor_matter(alone, monkeypatch):
    def settings():
        return mpmath.mp.prec, flint.ctx.prec, flint.ctx.cap, sys.get_int_max_str_digits()

    monkeypatch.setattr(mpmath.mp, "dps", 5)
    monkeypatch.setattr(flint.ctx, "prec", 10)
    monkeypatch.setattr(flint.ctx, "cap", 2)
    before, style = settings(), matplotlib.rcParams.copy()
    assert [digits(result) for model in models() for result in results(model)] == alone
    model = models()[1]
    assert model.marginal_likelihood().check().agrees
    assert model.posterior().mean().derivation.verify()
    model.plot(Figure().subplots())
    assert settings() == before
    assert dict.items(matplotlib.rcParams) == dict.items(style)


CHILD = """
import pickle, sys
objects = pickle.load(sys.stdin.buffer)
for result in objects:
    print(f"{result:.20e}")
assert objects[0].derivation.verify()
"""


@pytest.mark.parametrize("used", [False, True])
def test_results_pickle_into_a_process_with_other_hashes(alone, used):
    found = [result for model in models() for result in results(model)]
    for result in found if used else ():
        digits(result)
    child = subprocess.run(
        [sys.executable, "-c", CHILD],
        input=pickle.dumps(found),
        env={**os.environ, "PYTHONHASHSEED": "12345"},
        capture_output=True,
        timeout=120,
    )
    assert child.stdout.decode().split() == alone, child.stderr.decode()


PRINTOUTS = """
import symbayes as sb, sympy
s, (p, q, u, v) = sympy.Symbol("s"), (sympy.symbols(f"{name}:2") for name in "pquv")
cells = (s * p[i] * q[j] + (1 - s) * u[i] * v[j] for i in range(2) for j in range(2))
priors = {s: sb.Uniform(0, 1)} | dict.fromkeys((p, q, u, v), sb.Dirichlet([1, 1]))
data = sympy.prod(cell**n for cell, n in zip(cells, (2, 1, 1, 2)))
print(sb.Model(data, priors).marginal_likelihood().derivation)
counts = sb.Mixture([sb.Poisson(2), sb.Poisson(9)], [s, 1 - s]).likelihood([1, 3, 4])
print(sb.Model(counts, sb.Uniform(0, 1)).marginal_likelihood().derivation)
x, a, b = sympy.symbols("x a b")
print(sb.Beta(2, 3).expectation(sympy.log(x / (1 - x))).derivation)
print(sb.Beta(a, b).expectation(sympy.log(x) * sympy.log(1 - x)).derivation)
print(sb.Logistic(0, 1).truncate(1, 3).quantile("1e-12"))
print(sb.Density((x + a) * (x + b) * (x + s) * sympy.exp(-x), (x, 0, sympy.oo)).mean())
"""


def test_derivations_do_not_depend_on_hashes():
    command = [sys.executable, "-X", "utf8", "-c", PRINTOUTS]
    first, *others = (
        subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed}, timeout=120)
        for seed in "1234"
    )
    assert set(others) == {first} and b"integrated out" in first


def test_changing_a_list_afterwards_changes_nothing():
    data, values, weights = [1, 1, 0], [0.25, 0.5], [1, 3]
    model = sb.Model(sb.Bernoulli(theta).likelihood(data), sb.Discrete(values, weights))
    data[0], values[0], weights[0] = 0, 0.75, 9
    assert model.marginal_likelihood().value == sympy.Rational(3 + 3 * 8, 4 * 64)
