"""An upper limit for a signal over a large background, against SciPy's quadrature."""

import pytest
from scipy import integrate, special, stats
from sympy import oo, symbols

import symbayes as sb

s, b = symbols("s b")


@pytest.mark.parametrize(
    ("signal", "most", "background", "law"),
    [
        (sb.Improper(1, (s, 0, oo)), 1e9, sb.Gamma(1600, scale=25), stats.gamma(1600, scale=25)),
        (sb.Uniform(0, 3000), 3000, sb.Normal(40000, sd=1000).truncate(0), stats.norm(40000, 1000)),
        (sb.Improper(1, (s, 0, oo)), 1e9, sb.Uniform(39000, 41000), stats.uniform(39000, 2000)),
    ],
)
def test_the_limit_holds_its_probability(signal, most, background, law):
    model = sb.Model(sb.Poisson(s + b).likelihood(41000), {s: signal, b: background})
    limit = float(model.posterior(s).quantile("0.95").evalf(7))

    def below(t):
        def height(u):
            return law.pdf(u) * (special.gammaincc(41001, u) - special.gammaincc(41001, u + t))

        return integrate.quad(height, *law.interval(1 - 1e-13), epsrel=1e-10)[0]

    assert below(limit) / below(most) == pytest.approx(0.95, abs=1e-6)


def test_the_mean_of_the_signal():
    prior = {s: sb.Improper(1, (s, 0, oo)), b: sb.Gamma(1600, scale=25)}
    law, tail = stats.gamma(1600, scale=25), special.gammaincc

    def average(f):
        return integrate.quad(lambda u: law.pdf(u) * f(u), 33000, 47000, epsrel=1e-11)[0]

    top = average(lambda u: 41001 * tail(41002, u) - u * tail(41001, u))
    found = sb.Model(sb.Poisson(s + b).likelihood(41000), prior).posterior(s).mean()
    assert float(found) == pytest.approx(top / average(lambda u: tail(41001, u)), rel=1e-8)
