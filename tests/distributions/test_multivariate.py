import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sympy import Eq, Rational, Symbol, symbols

from symbayes import (
    Categorical,
    Dirichlet,
    Gamma,
    Model,
    Multinomial,
    SymbayesError,
    Uniform,
    bayes_factor,
)

p, q, t = symbols("p1:4"), symbols("q1:4"), Symbol("t")
ROWS = [[3, 2, 1], [0, 6, 0], [3, 2, 1]]


def close(result, expected):
    return float(result) == pytest.approx(expected, rel=1e-12)


def test_multinomial_against_scipy():
    ours, oracle = Multinomial(6, [5, 3, 2]), stats.multinomial(6, [0.5, 0.3, 0.2])
    assert close(ours.pmf([3, 2, 1]), oracle.pmf([3, 2, 1]))
    assert ours.pmf([3, 2, 2]).value == 0
    first, second, _ = ours.variables
    assert close(ours.probability(Eq(first, 3) & Eq(second, 2)), oracle.pmf([3, 2, 1]))
    assert close(ours.marginal(second).variance(), oracle.cov()[1, 1])


def test_dirichlet_against_scipy():
    ours, oracle = Dirichlet([0.5, 2, 3]), stats.dirichlet([0.5, 2, 3])
    assert close(ours.pdf([0.2, 0.3, 0.5]), oracle.pdf([0.2, 0.3, 0.5]))
    assert close(ours.marginal(ours.variables[0]).variance(), oracle.var()[0])
    likelihood = Dirichlet([t, 2, 3]).likelihood([0.2, 0.3, 0.5])
    assert close(likelihood.at(0.5), oracle.pdf([0.2, 0.3, 0.5]))


@pytest.mark.parametrize(
    "arguments",
    [(ROWS,), (np.array(ROWS),), (map(pd.Series, ROWS),), (ROWS[:2], [2, 1])],
    ids=["lists", "array", "series", "counts"],
)
def test_rows_multiply(arguments):
    likelihood = Multinomial(6, p).likelihood(*arguments)
    value = likelihood.at(dict(zip(p, [0.5, 0.3, 0.2], strict=True)))
    assert close(value, stats.multinomial(6, [0.5, 0.3, 0.2]).pmf(ROWS).prod())


def test_the_evidence_is_dirichlet_multinomial():
    model = Model(Multinomial(6, p).likelihood([3, 2, 1]), {p: Dirichlet([0.5, 2, 3])})
    assert close(
        model.marginal_likelihood(), stats.dirichlet_multinomial([0.5, 2, 3], 6).pmf([3, 2, 1])
    )


def test_draws_update_like_counts():
    model = Model(Categorical(p).likelihood([0, 0, 0, 1, 1, 2]), {p: Dirichlet([1, 1, 1])})
    assert model.posterior() == Dirichlet([4, 3, 2])
    assert model.posterior().predictive(Categorical(p)).pmf(0).value == Rational(4, 9)


def test_symbolic_weights_are_rescaled():
    # ∫ 2t/(1 + t)² dt over (0, 1) is 2 log 2 − 1.
    model = Model(Multinomial(2, [1, t]).likelihood([1, 1]), Uniform(0, 1))
    assert close(model.marginal_likelihood(), 2 * np.log(2) - 1)


def test_a_mixture_of_shares_totals_one_on_its_simplices():
    cells = [t * a + (1 - t) * b for a, b in zip(p, q, strict=True)]
    prior = {t: Uniform(0, 1), p: Dirichlet([1, 1, 1]), q: Dirichlet([1, 1, 1])}
    # 2 E[c₁c₂] = 2 (E[t²] + E[(1 − t)²]) E[p₁p₂] + 4 E[t(1 − t)] E[p₁]² = 1/9 + 2/27.
    evidence = Model(Multinomial(2, cells).likelihood([1, 1, 0]), prior).marginal_likelihood()
    assert evidence.value == Rational(5, 27)


def test_different_rows_are_different_data():
    first, second = (
        Model(Multinomial(6, p).likelihood(row), {p: Dirichlet([1, 1, 1])})
        for row in ([3, 2, 1], [1, 2, 3])
    )
    with pytest.raises(SymbayesError, match="different data"):
        bayes_factor(first, second)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Multinomial(6, p).likelihood([3, 2, 2]), "totals 7, and must total 6"),
        (lambda: Multinomial(6, p).likelihood([0, 1, 1, 2]), "Categorical"),
        (lambda: Multinomial(6, p).likelihood([[6, 0, 0], [7, -1, 0]]), "Observation 2.*-1"),
        (lambda: Multinomial(6, p).likelihood([3, None, 3]), "missing"),
        (lambda: Multinomial(6, p).likelihood(pd.DataFrame({"y": [1, 2, 3]})), "3 categories"),
        (lambda: Dirichlet([1, 0]), "above 0"),
        (lambda: Dirichlet([1]), "2 or more"),
        (lambda: Dirichlet([t, 1]).likelihood([0, 1]), "infinite"),
        (
            lambda: Model(Categorical(p).likelihood(0), dict.fromkeys(p, Gamma(1, rate=1))),
            "must total 1",
        ),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(SymbayesError, match=message):
        call()


def test_repeated_rows_count_once_each():
    rows = [[1, 2, 0], (1.0, 2.0, 0), [0, 0, 3], ["1", 2, 0]]
    shares = [0.5, 0.25, 0.25]
    expected = (3 * Rational(1, 32)) ** 3 * Rational(1, 64)
    assert Multinomial(3, shares).likelihood(rows).expr == expected
    with pytest.raises(SymbayesError, match=r"Observation 3 "):
        Multinomial(3, shares).likelihood([[1, 2, 0], [1, 2, 0], [1, 1, 0]])
