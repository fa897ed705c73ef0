"""What the families say of themselves is true, and the remedies that they name work."""

import pytest
from sympy import symbols

from symbayes import (
    Bernoulli,
    Binomial,
    Categorical,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Model,
    Multinomial,
    Normal,
    Pareto,
    Poisson,
    SymbayesError,
    Uniform,
)

a, b, c, n = symbols("a b c n")
COUNTS = Model(Multinomial(3, [a, b, c]).likelihood([1, 1, 1]), Dirichlet([1, 2, 3]))


@pytest.mark.parametrize(
    "shown",
    [
        lambda: COUNTS.prior().derivation,
        lambda: COUNTS.posterior().derivation,
        lambda: COUNTS.posterior(a).derivation,
        lambda: COUNTS.posterior().pdf([0.2, 0.3, 0.5]).derivation,
        lambda: COUNTS.restrict(a > b).posterior(),
        lambda: Model((a + b * c) ** 2, {(a, b, c): Dirichlet([1, 2, 3])}).posterior(),
    ],
)
def test_shares_are_said_to_total_one(shown):
    said = " ".join(str(shown()).split())
    assert "a + b + c = 1" in said or "shares a, b, c total 1" in said


def test_a_truncated_count_keeps_its_ends():
    assert "values from 1 to 3" in str(Poisson(2).truncate(1, 3))
    assert "values from 1 up" in str(Poisson(2).truncate(1, None))


UNIT = Uniform(0, 1)


@pytest.mark.parametrize(
    ("sampling", "prior", "remedy", "remedied"),
    [
        (Binomial(n, 0.5), Uniform(0, 9), "for n that makes it whole", DiscreteUniform(0, 9)),
        (Normal(0, sd=a), Discrete([0, 1, 2]), "for a without that value", Discrete([1, 2])),
        (Poisson(a), Uniform(-1, 1), "keeps a in range", Uniform(-1, 1).truncate(0, None)),
        (Bernoulli(a + b), {a: UNIT, b: UNIT}, "in terms of", {a: UNIT, b: Uniform(0, 1 - a)}),
        (Categorical([a, b]), {a: UNIT, b: UNIT}, r"\(a, b\): Dir", {(a, b): Dirichlet([1, 1])}),
    ],
)
def test_a_prior_out_of_range_gets_a_remedy_that_works(sampling, prior, remedy, remedied):
    with pytest.raises(SymbayesError, match=remedy):
        Model(sampling.likelihood(1), prior)
    assert Model(sampling.likelihood(1), remedied).marginal_likelihood() > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Pareto(2, minimum=a).likelihood([0]), "only values from a up"),
        (lambda: DiscreteUniform(a, 2.5), "upper must be a whole number"),
        (lambda: Dirichlet([1, 2]).likelihood([0.2, 0.3, 0.5]), r"each category\.$"),
        (lambda: Binomial(n, 0.5).likelihood(1).at(2.5), "at n = 5/2 it does not"),
        (lambda: Normal(0, sd=1).predictive(Poisson(a)), "but the distribution allows"),
    ],
)
def test_a_refusal_names_its_true_cause(call, message):
    with pytest.raises(SymbayesError, match=message):
        call()
