"""Arms whose priors are mixtures, against SciPy's quadrature."""

import pytest
from scipy import integrate, special, stats
from sympy import Max, symbols

import symbayes as sb
from symbayes.integration.independence import independent_parts

a, b, c = symbols("a b c")
PRIOR = sb.Mixture([sb.Beta(10, 90), sb.Beta(1, 1)], [0.8, 0.2])
DATA = {a: (100, 12), b: (110, 18), c: (90, 15)}


def model():
    first, second, third = (sb.Binomial(n, x).likelihood(y) for x, (n, y) in DATA.items())
    return sb.Model(first * second * third, {a: PRIOR, b: PRIOR, c: sb.Beta(1, 1)})


def mixed(x, function, t):
    n, y = DATA[x]
    parts = [(0.8, 10, 90), (0.2, 1, 1)]
    weights = [w * special.beta(p + y, q + n - y) / special.beta(p, q) for w, p, q in parts]
    heights = (function(t, p + y, q + n - y) for _, p, q in parts)
    return sum(w * h for w, h in zip(weights, heights, strict=True)) / sum(weights)


def test_the_best_of_mixtures_is_one_integral():
    def curve(t):
        return mixed(b, stats.beta.pdf, t) * mixed(a, stats.beta.cdf, t) * stats.beta.cdf(t, 16, 76)

    found = model().posterior().probability(b > Max(a, c))
    assert float(found) == pytest.approx(integrate.quad(curve, 0, 1, points=[0.15])[0], rel=1e-8)
    assert found.value.is_Rational
    steps = " ".join(str(found.derivation).split())
    assert "∫[0 to 1] f_b(t) F_a(t) F_c(t) dt" in steps and steps.count("∫") == 1
    assert "I_t(22, 178) + " in steps and found.derivation.verify()


def test_each_mixture_is_named():
    for working in (model().posterior(), model().posterior(a).derivation):
        assert "a follows a mixture of Beta(22, 178)" in " ".join(str(working).split())
    ratio = special.beta(13, 89) * special.beta(10, 90) / special.beta(22, 178)
    working = model().posterior().derivation
    row = f"Beta(1, 1) 1/5 Beta(13, 89) {ratio:.4f} {ratio / (4 + ratio):.5f}"
    assert row in " ".join(str(working).split()) and working.verify()


def test_a_marginal_has_each_of_its_components_once():
    mean = model().posterior(a).mean()
    assert float(mean) == pytest.approx(mixed(a, lambda _, p, q: p / (p + q), None))
    assert str(mean.derivation).partition("total expectation")[2].count("Beta(22, 178)") == 1
    assert mean.derivation.verify()
    assert "mixture" not in str(model().posterior(c).mean().derivation)


def test_mixtures_that_share_their_choice_of_component_are_not_independent():
    terms = sb.Joint({a: PRIOR, b: PRIOR}).terms
    assert [len(part) for part in independent_parts(terms)] == [2, 2]
    assert independent_parts([terms[0], terms[3]]) is None
    assert independent_parts([terms[0] * terms[0].kernel.coefficient, *terms[1:]]) is None
