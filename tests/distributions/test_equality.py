"""`==` says whether two distributions are the same, however each is written, and hashes agree."""

import itertools
import pickle

import pytest
import sympy
from sympy import Rational as R
from sympy import exp, oo, sqrt

from symbayes import (
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Categorical,
    Cauchy,
    Density,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Histogram,
    Hypergeometric,
    Improper,
    InverseGamma,
    Laplace,
    Logistic,
    Mixture,
    Model,
    Multinomial,
    NegativeBinomial,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    StudentT,
    SymbayesError,
    Triangular,
    Uniform,
)
from symbayes.distributions import equality

t, u, x, a, b, n, p = sympy.symbols("t u x a b n p")
FLAT = {t: Uniform(0, 1), u: Uniform(0, 1)}


def posterior(likelihood, prior, symbol=None):
    return Model(likelihood, prior).posterior(symbol)


# Each row is one distribution, by the textbook identities, and no two rows are the same.
ROWS = {
    "uniform": lambda: [
        Uniform(0, 1),
        Beta(1, 1),
        Density(7, (x, 0, 1)),
        Histogram([0, "1/3", 1], [1, 2]),
        Mixture([Beta(2, 1), Beta(1, 2)]),
        Uniform(-1, 5).truncate(0, 1),
    ],
    "ramp": lambda: [Beta(2, 1), Triangular(0, 1, 1), posterior(t, Uniform(0, 1))],
    "arcsine": lambda: [Beta(0.5, 0.5), Mixture([Beta(1.5, 0.5), Beta(0.5, 1.5)])],
    "long beta": lambda: [Beta(10**6 + 1, 3), posterior(t ** (10**6), Beta(1, 3))],
    "next long beta": lambda: [Beta(10**6 + 2, 3)],
    "cut beta": lambda: [
        Beta(6, 2).truncate(0.5, 1),
        posterior(t**5 * (1 - t), Uniform(0.5, 1)),
        Model(t**5 * (1 - t), Beta(1, 1)).restrict(t > 0.5).posterior(),
    ],
    "exponential": lambda: [
        Exponential(rate=2),
        Gamma(1, scale=0.5),
        Laplace(0, 0.5).truncate(0),
    ],
    "base two": lambda: [Exponential(rate=sympy.log(4)), Density(2 ** (-2 * x), (x, 0, oo))],
    "normal": lambda: [
        Normal(1, sd=sqrt(5)),
        Normal(1, variance=5),
        Normal(1, sd=2).predictive(Normal(t, sd=1)),
    ],
    "cauchy": lambda: [Cauchy(1, 2), StudentT(1, 1, 2)],
    "student": lambda: [
        StudentT(6, 0, sqrt(R(2, 3))),
        InverseGamma(3, scale=2).predictive(Normal(0, variance=t)),
    ],
    "lomax": lambda: [
        Gamma(3, rate=2).predictive(Exponential(rate=t)),
        Density((x + 2) ** -4, (x, 0, oo)),
    ],
    "laplace": lambda: [Laplace(0, 1), Density(exp(-abs(x)), (x, -oo, oo))],
    "logistic": lambda: [Logistic(0, 1), Density(exp(-x) / (1 + exp(-x)) ** 2, (x, -oo, oo))],
    "pareto": lambda: [Pareto(2, minimum=3), Pareto(2, minimum=1).truncate(3)],
    "by quadrature": lambda: [
        Density(exp(-(x**3)) / (1 + x), (x, 0, 1)),
        Density(3 * exp(-(x**3)) / (1 + x), (x, 0, 1)),
        posterior(exp(-(t**3)), Density(1 / (1 + x), (x, 0, 1))),
    ],
    "coin": lambda: [
        Bernoulli("1/3"),
        Binomial(1, "1/3"),
        Discrete({1: 1, 0: 2}),
        Categorical([2, 1]),
        BetaBinomial(1, 1, 2),
        Hypergeometric(3, 1, 1),
        Beta(1, 2).predictive(Bernoulli(t)),
        Mixture([PointMass(0), PointMass(1)], [2, 1]),
        Poisson(0.5).truncate(0, 1),
    ],
    "nearly that coin": lambda: [Bernoulli(R(1, 3) + R(1, 10**60))],
    "certain": lambda: [PointMass(3), Binomial(3, 1), DiscreteUniform(3, 3), Discrete([3, 3])],
    "nothing": lambda: [PointMass(0), Poisson(0), Bernoulli(0), Geometric(1, of="failures")],
    "die": lambda: [
        DiscreteUniform(0, 20),
        Discrete(range(21)),
        BetaBinomial(20, 1, 1),
        Uniform(0, 1).predictive(Binomial(20, t)),
    ],
    "beta binomial": lambda: [
        BetaBinomial(10**5, 2.5, 3),
        Beta(2.5, 3).predictive(Binomial(10**5, t)),
    ],
    "thinned binomial": lambda: [Binomial(4, 0.25), Binomial(4, 0.5).predictive(Binomial(t, 0.5))],
    "thinned poisson": lambda: [Poisson(1), Poisson(3).predictive(Binomial(t, "1/3"))],
    "negative binomial": lambda: [
        NegativeBinomial(5, "3/4", of="failures"),
        Gamma(5, rate=3).predictive(Poisson(t)),
    ],
    "cut negative binomial": lambda: [
        NegativeBinomial(50.5, "3/5", of="failures").truncate(2),
        Gamma(50.5, rate=3).predictive(Poisson(2 * t)).truncate(1.5),
    ],
    "geometric": lambda: [
        Geometric(0.25, of="failures"),
        NegativeBinomial(1, 0.25, of="failures"),
        Exponential(scale=3).predictive(Poisson(t)),
        Mixture([PointMass(0), Geometric(0.25, of="trials")], [1, 3]),
    ],
    "geometric trials": lambda: [
        Geometric(0.25, of="trials"),
        Geometric(0.25, of="failures").truncate(1),
    ],
    "spike and slab": lambda: [
        Mixture([PointMass(0), Uniform(0, 1)]),
        Mixture([Beta(1, 2), PointMass(0), Beta(2, 1)], [1, 2, 1]),
    ],
    "two rates": lambda: [
        Discrete([1, 2]).predictive(Poisson(t)),
        Mixture([Poisson(2), Poisson(1)]),
    ],
    "larger of two": lambda: [
        Beta(3, 1),
        Model(t, FLAT | {u: Uniform(0, t)}).restrict(u < t**2).posterior(t),
    ],
    "twice a share": lambda: [Uniform(0, 2), Uniform(0, 1).predictive(PointMass(2 * t))],
    "shifted coin": lambda: [Discrete([1, 2]), Bernoulli(0.5).predictive(PointMass(t + 1))],
    "an integral": lambda: [Beta(2, 2).predictive(Cauchy(0, exp(t**2))) for _ in range(2)],
    "beta in letters": lambda: [Beta(a + 1, b), posterior(t, {t: Beta(a, b)})],
    "coin in letters": lambda: [Bernoulli(p), Binomial(1, p), Discrete([0, 1], [1 - p, p])],
    "counts in letters": lambda: [
        NegativeBinomial(a, b / (b + 1), of="failures"),
        Gamma(a, rate=b).predictive(Poisson(t)),
    ],
    "trials in letters": lambda: [
        BetaBinomial(n, a, b),
        Model(1, {t: Beta(a, b)}).prior().predictive(Binomial(n, t)),
    ],
    "range in letters": lambda: [Uniform(a, b), Density(1, (x, a, b))],
    "range turned round": lambda: [Uniform(b, a)],
    "mean named x": lambda: [Normal(x, sd=a), Normal(x, variance=a**2)],
    "improper": lambda: [Improper(1 / x, (x, 0, oo)), Improper(1 / t, (t, 0, oo))],
    "twice improper": lambda: [Improper(2 / x, (x, 0, oo))],
    "shares": lambda: [
        Dirichlet([1, 1, 1]),
        Mixture([Dirichlet([2, 1, 1]), Dirichlet([1, 2, 1]), Dirichlet([1, 1, 2])]),
    ],
    "updated shares": lambda: [
        Dirichlet([2, 1, 3]),
        posterior(Multinomial(3, [t, u, p]).likelihood([1, 0, 2]), Dirichlet([1, 1, 1])),
    ],
    "rows": lambda: [
        Multinomial(1, [1, 3]),
        Dirichlet([1, 3]).bound([t, u]).predictive(Multinomial(1, [t, u])),
    ],
    "square": lambda: [
        posterior(t * u**2, FLAT),
        Model(1, {u: Beta(3, 1), t: Beta(2, 1)}).prior(),
    ],
    "triangle": lambda: [
        Model(1, FLAT).restrict(t > u).prior(),
        Model(1, FLAT).restrict(2 * u <= 2 * t).prior(),
        Model(1, {t: Beta(2, 1), u: Uniform(0, t)}).prior(),
    ],
    "other triangle": lambda: [Model(1, FLAT).restrict(t < u).prior()],
}


@pytest.mark.parametrize("name", ROWS)
def test_the_forms_of_one_distribution_are_equal_and_hash_alike(name):
    for first, second in itertools.permutations(ROWS[name](), 2):
        assert first == second and hash(first) == hash(second)


def test_different_distributions_are_not_equal():
    leaders = {name: row()[-1] for name, row in ROWS.items()}
    for (name, first), (other, second) in itertools.combinations(leaders.items(), 2):
        assert first != second, (name, other)


@pytest.mark.parametrize(
    "family",
    [
        lambda i: Beta(i, 3),
        lambda i: Beta(a, i),
        lambda i: Normal(0, sd=i),
        lambda i: Uniform(-i, i),
        lambda i: Cauchy(i, 1),
        lambda i: Binomial(10**6, R(1, i + 1)),
        lambda i: Discrete([0, i]),
        lambda i: Dirichlet([i, 1, 1]),
        lambda i: posterior(t**i, Uniform(0.5, 1)),
    ],
)
def test_hashes_tell_the_members_of_a_family_apart(family):
    members = [family(i) for i in range(1, 21)]
    assert len(set(map(hash, members))) == 20
    assert pickle.loads(pickle.dumps(set(members))) == set(members)


def test_agreement_at_some_points_is_no_proof():
    hidden = sympy.sin(x) ** 2 + sympy.cos(x) ** 2
    with pytest.raises(SymbayesError, match="could not be proved equal"):
        assert Improper(hidden, (x, 0, oo)) == Improper(1, (x, 0, oo))


def test_long_grids_are_told_apart_by_their_first_cell(monkeypatch):
    built, on_box = [], equality._on_box
    monkeypatch.setattr(equality, "_on_box", lambda *part: built.append(part) or on_box(*part))
    assert Discrete(range(500)) != Discrete(range(500), [1] * 499 + [2])
    assert len(built) == 2
