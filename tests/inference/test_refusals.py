"""A refusal names the user's own symbols, and its remedy works."""

import pytest
import sympy
from sympy import Rational

import symbayes as sb

u, w, n, p, q = sympy.symbols("u w n p q")
TWO = sb.Model(u * w, {u: sb.Beta(1, 2), w: sb.Beta(2, 2)})
FLAT, SHARES = sb.Beta(1, 1), sb.Dirichlet([1, 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.Model(1, {}).prior().mean(), "no parameter"),
        (lambda: FLAT.predictive(sb.Binomial(n, u)), r"Model\(1, \{u: distribution\}\)"),
        (lambda: SHARES.probability(p > q), r"\{\(p, q\): distribution\}"),
        (SHARES.mean, r'marginal\(Symbol\("p1"\)\)'),
        (lambda: TWO.posterior("z"), "The parameters are"),
        (lambda: TWO.posterior(u).probability(w > 0), "a distribution that includes w"),
        (lambda: FLAT.truncate(None, -1), "between -oo and -1"),
        (lambda: sb.Model(TWO, FLAT), "A model is not a likelihood"),
        (lambda: TWO.likelihood.at({"u": 1}), "which has u, w"),
        (lambda: sb.Model(u, {u: FLAT, w: FLAT}), r"Leave that prior out\.$"),
        (lambda: sb.Model(u, {w: FLAT}), "key it by u"),
        (lambda: sb.Model(u * w, FLAT), r"\{u: prior\}"),
        (lambda: sb.Model(u, sb.Beta(u, 1)), "u depends on itself"),
        (TWO.plot, "symbol=u"),
        (TWO.plot_integrand, "symbol=u"),
        (lambda: TWO.update(sympy.Symbol("u", positive=True)), "both named u"),
    ],
)
def test_the_message(call, message):
    with pytest.raises(sb.SymbayesError, match=message):
        call()


def test_the_remedies():
    assert sb.Model(1, {u: FLAT}).prior().predictive(sb.Binomial(n, u)).mean() == n / 2
    assert sb.Model(1, {(p, q): SHARES}).prior().probability(p > q) == Rational(1, 8)
    assert SHARES.marginal(sympy.Symbol("p1")).mean() == Rational(1, 4)


def test_only_independent_parameters_are_said_to_factorise():
    priors = {u: sb.Normal(0, variance=w), w: sb.InverseGamma(2, scale=1)}
    dependent = sb.Model(sb.Normal(u, variance=w).likelihood([1, 2, 4]), priors)
    assert "independently" not in str(dependent.posterior().derivation)
    assert "independently" in str(sb.Derivation(TWO.posterior().derivation.steps[-1:]))


def test_a_restricted_prior_keeps_what_its_total_assumed():
    prior = sb.Model(1, {n: sb.Poisson(1)}).restrict(n > u).prior()
    assert not all(c.subs(u, Rational(1, 2)) for c in prior.pmf(3).conditions)
