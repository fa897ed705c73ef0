"""A small problem for each rule of integration, with a value that is known independently."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import sympy
from sympy import EulerGamma, Rational, erfc, exp, log, oo, pi, sqrt, symbols

from symbayes import (
    Bernoulli,
    Beta,
    BetaBinomial,
    Binomial,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Exponential,
    Gamma,
    Geometric,
    Improper,
    InverseGamma,
    Model,
    MultivariateNormal,
    Normal,
    Pareto,
    PointMass,
    Poisson,
    Result,
    StudentT,
    Uniform,
)
from symbayes.integration.rules import order

x, y, z, k = symbols("x y z k")
xs = symbols("x:8")
HALF = Rational(1, 2)
TAIL = Rational(1, 10**7) - Rational(1, 2 * 10**14)  # of Σ 1/k² past 10⁷, to 21 places


class Problem(NamedTuple):
    build: Callable[[], Result]
    """Builds everything afresh, so that a change to a rule shows."""
    expected: sympy.Expr
    lesson: str | None = None
    """Words of the derivation, for a rule whose value another would find by a worse route."""


def joint(priors):
    return Model(1, priors).prior()


def shares(*alphas):
    return joint({xs[: len(alphas)]: Dirichlet(alphas)})


def evidence(likelihood, prior):
    return Model(likelihood, prior).marginal_likelihood()


def area(integrand, lower, upper):
    return evidence(integrand, Improper(1, (x, lower, upper)))


def two_coins():
    """The first integral of Lin, Sturmfels and Xu (2009)."""
    cells = (x * y**i * (1 - y) ** (4 - i) + (1 - x) * z**i * (1 - z) ** (4 - i) for i in range(5))
    return evidence(sympy.prod(cells) ** 2, dict.fromkeys((x, y, z), Uniform(0, 1)))


def two_counts():
    """E 1/(1 + xy) for Poisson(1) counts. Those past 30 add under 10⁻²⁵ of the sum."""
    return exp(-2) * sum(
        Rational(1, 1 + r * s) / (math.factorial(r) * math.factorial(s))
        for r, s in itertools.product(range(31), repeat=2)
    )


PROBLEMS = {
    order.LatentChain: Problem(
        lambda: evidence(
            Binomial(x + y, HALF).likelihood(1),
            {k: Poisson(2), x: Binomial(k, HALF), y: Poisson(x)},
        ),
        3 * exp(exp(-HALF) / 2 - 3 * HALF) / 4,  # G′(1/2)/2, for G(t) = exp(t exp(t − 1) − 1)
    ),
    order.VariableElimination: Problem(
        lambda: joint(dict.fromkeys(xs, DiscreteUniform(1, 20))).probability(sum(xs) <= 11),
        Rational(math.comb(11, 8), 20**8),
    ),
    order.LatentCounts: Problem(
        lambda: evidence(1 / (1 + x * y), dict.fromkeys((x, y), Poisson(1))),
        two_counts(),
    ),
    order.BoundedTotal: Problem(
        lambda: joint({x: Poisson(1), y: Poisson(2), z: Poisson(3)}).probability(x + y + z > 2),
        1 - 25 * exp(-6),
        "finitely many",
    ),
    order.Linearity: Problem(
        lambda: joint(dict.fromkeys(xs, DiscreteUniform(1, 6))).expectation(
            sum(10**i * x for i, x in enumerate(xs))
        ),
        11111111 * Rational(7, 2),
    ),
    order.Enumeration: Problem(
        lambda: joint({k: Discrete([1, 2]), x: Uniform(0, 1)}).probability(x**k < Rational(1, 4)),
        (Rational(1, 4) + HALF) / 2,
    ),
    order.Threshold: Problem(
        lambda: joint({x: Poisson(1), y: Poisson(2)}).probability(x * y > 1),
        (1 - exp(-1)) * (1 - exp(-2)) - 2 * exp(-3),
    ),
    order.DirichletKernel: Problem(
        lambda: shares(2, 3, 4).expectation(xs[0] * xs[1]),
        Rational(2 * 3, 9 * 10),
        "multivariate beta function",
    ),
    order.Proportions: Problem(
        lambda: shares(HALF, HALF, HALF).probability(xs[0] < 3 * xs[1]), Rational(2, 3)
    ),
    order.Aggregation: Problem(
        lambda: shares(HALF, HALF, 2).probability(xs[0] + xs[1] < HALF), Rational(3, 4)
    ),
    order.BucketElimination: Problem(
        two_coins, Rational(66364720654753, 59057383987217015339940000), "multiplies out into terms"
    ),
    order.BinomialTerms: Problem(  # with u = (1 − x)(1 − y), this is Σ 1/(41j) for j ≤ 41
        lambda: evidence((x + (1 - x) * y) ** 40, dict.fromkeys((x, y), Uniform(0, 1))),
        sympy.harmonic(41) / 41,
        "binomial theorem",
    ),
    order.Ordering: Problem(
        lambda: joint(dict.fromkeys((x, y, z, k), Beta(40, 70))).probability(
            (x < y) & (y < z) & (z < k)
        ),
        Rational(1, 24),
        "compared with only one other",
    ),
    order.LastShare: Problem(
        lambda: shares(1, 1, 1).probability(xs[0] - xs[1] > Rational(1, 10)), Rational(81, 200)
    ),
    order.BetaOrder: Problem(
        lambda: joint({x: Beta(HALF, HALF), y: Beta(3 * HALF, HALF)}).probability(x < y),
        HALF + 2 / pi**2,
    ),
    order.GammaRatios: Problem(
        lambda: joint({x: Gamma(HALF, rate=1), y: Gamma(HALF, rate=3)}).probability(x < y),
        Rational(1, 3),
    ),
    order.Contrast: Problem(
        lambda: joint({x: Normal(1, sd=1), y: Normal(0, sd=1)}).probability(x < y), erfc(HALF) / 2
    ),
    order.Rescaling: Problem(
        lambda: evidence(
            exp(-((1 - x * sqrt(y)) ** 2) / y - 1 / y) / y**2,
            {v: Improper(1, (v, 0, oo)) for v in (x, y)},
        ),
        sqrt(pi) * (2 + sqrt(2)) / 4,
    ),
    order.Hierarchy: Problem(
        lambda: Model(
            y**2, {y: Normal(0, sd=1)} | dict.fromkeys(xs[:3], Normal(y, sd=1))
        ).marginal_likelihood(),
        sympy.Integer(1),
        "With y fixed",
    ),
    order.GaussianVector: Problem(
        lambda: joint(
            {(z, *xs): MultivariateNormal([1] * 9, sympy.eye(9) + sympy.ones(9))}
        ).expectation(exp(z + xs[0])),
        exp(5),  # the sum is normal, with mean 2 and variance 6
        "normal kernel in the vector",
    ),
    order.PointValue: Problem(
        lambda: evidence(Binomial(6, x).likelihood(5), PointMass(HALF)),
        Rational(6, 64),
        "nothing to integrate",
    ),
    order.ShortSum: Problem(
        lambda: Model(sympy.Piecewise((1, k <= 2), (0, True)), Poisson(3)).marginal_likelihood(),
        (1 + 3 + Rational(9, 2)) * exp(-3),
        "the term for each value",
    ),
    order.Series: Problem(lambda: Poisson(3).expectation(k**2), sympy.Integer(3 + 3**2)),
    order.Telescoping: Problem(
        lambda: DiscreteUniform(1, 10**7).expectation(1 / (k * (k + 1))), Rational(1, 10**7 + 1)
    ),
    order.PowerSum: Problem(
        lambda: DiscreteUniform(1, 10**7).expectation(k**-2), (pi**2 / 6 - TAIL) / 10**7
    ),
    order.GaussianKernel: Problem(
        lambda: evidence(Normal(x, sd=1).likelihood(1), Normal(0, sd=1)),
        exp(-HALF / 2) / sqrt(4 * pi),
    ),
    order.SparsePolynomial: Problem(
        lambda: evidence(x**5 * (1 - x), Uniform(HALF, 1)),
        Rational(5, 112),
        "raise the power by one",
    ),
    order.BetaPrimeKernel: Problem(lambda: area(sqrt(x) / (1 + x) ** 2, 0, oo), pi / 2),
    order.PowerLaw: Problem(lambda: Pareto(3, minimum=2).mean(), sympy.Integer(3)),
    order.BetaKernel: Problem(lambda: area(sqrt(x * (1 - x)), 0, 1), pi / 8),
    order.GammaKernel: Problem(lambda: area(sqrt(x) * exp(-x), 0, oo), sqrt(pi) / 2),
    order.ExponentialKernel: Problem(lambda: area(x * exp(x), 0, 2), exp(2) + 1),
    order.InverseGammaKernel: Problem(
        lambda: area(exp(-2 / x) / x**5, 0, oo), Rational(3, 8), "An inverse gamma kernel"
    ),
    order.StudentKernel: Problem(lambda: StudentT(5, 1, 1).mean(), sympy.Integer(1)),
    order.PolynomialIntegral: Problem(
        lambda: area((1 + 2 * x) * (1 + x + x**2) ** 600, 0, 1), Rational(3**601 - 1, 601)
    ),
    order.Substitution: Problem(lambda: area(exp(x - exp(x)), 0, oo), exp(-1)),
    order.LogMoment: Problem(lambda: Exponential(rate=1).expectation(log(x)), -EulerGamma),
    order.HypergeometricKernel: Problem(  # the integrand is −log(1 − x/2)
        lambda: area(x / 2 * sympy.hyper([1, 1], [2], x / 2), 0, 1), 1 - log(2)
    ),
    order.GegenbauerKernel: Problem(  # the integrand is arcsin(√z)/√(z(1 − z)), for z = (2 + x)/4
        lambda: area(sympy.hyper([1, 1], [3 * HALF], (2 + x) / 4), -1, 1), pi**2 / 3
    ),
    order.FiniteSum: Problem(
        lambda: evidence(
            Bernoulli(x).likelihood([1, 1]), Discrete(["1/4", "1/2", "3/4"], [1, 2, 1])
        ),
        Rational(1 + 2 * 4 + 9, 64),
    ),
    order.LogarithmicSeries: Problem(
        lambda: Geometric(HALF, of="trials").expectation(1 / k), log(2)
    ),
    order.BoundedTail: Problem(
        lambda: Poisson(1).expectation(1 / sympy.factorial(k)), sympy.besseli(0, 2) / sympy.E
    ),
    order.RisingFactorials: Problem(
        lambda: evidence(BetaBinomial(2, x, 1).likelihood(2), Uniform(0, 1)),
        1 - 2 * log(Rational(3, 2)),
    ),
    order.Frullani: Problem(lambda: area((exp(-x) - exp(-3 * x)) / x, 0, oo), log(3)),
    order.Expansion: Problem(
        lambda: Normal(0, sd=1).expectation((1 + exp(x)) ** 2), 1 + 2 * exp(HALF) + exp(2)
    ),
    order.Polar: Problem(
        lambda: joint(dict.fromkeys((x, y), Normal(0, sd=1))).probability(x**2 + y**2 < 2),
        1 - exp(-1),
        "polar coordinates",
    ),
    order.Crossings: Problem(
        lambda: joint({x: Uniform(0, 1)}).probability(x * exp(x) < 1), sympy.LambertW(1)
    ),
    order.Convolution: Problem(
        lambda: joint(
            {u: Gamma(n + HALF, rate=1) for u, n in {x: 9, y: 10, z: 11}.items()}
        ).probability(x + y + z < 30),
        1 - sympy.uppergamma(31 + HALF, 30) / sympy.gamma(31 + HALF),
        "characteristic function",
    ),
    order.Straightening: Problem(
        lambda: joint(dict.fromkeys((x, y), Uniform(0, 1))).expectation(
            sympy.Piecewise((sympy.sin(x * y), x < y), (0, True))
        ),
        (EulerGamma - sympy.Ci(1)) / 2,
    ),
    order.Fibres: Problem(
        lambda: joint({k: Poisson(1), x: Uniform(0, 1)}).probability(x**k > HALF),
        (1 + sum((1 - HALF ** Rational(1, j)) / sympy.factorial(j) for j in range(1, 30)))
        / sympy.E,
    ),
    order.PowerGaussian: Problem(  # with s = 1/x, this is 1 + ∫ exp(s − s²/2) ds, by parts
        lambda: area(x**-3 * exp(1 / x - 1 / (2 * x**2)), 0, sympy.oo),
        1 + sympy.sqrt(pi * sympy.E / 2) * sympy.erfc(-sympy.sqrt(HALF)),
    ),
    order.VarianceComponents: Problem(
        lambda: evidence(
            Normal(0, variance=k * (1 + x)).likelihood([1])
            * Normal(0, variance=k * (1 + y)).likelihood([2]),
            dict.fromkeys((k, x, y), InverseGamma(1, scale=1)),
        ),
        sympy.Float("0.0137417551384012842702772", 25),  # mpmath, with k integrated out by hand
        "would tie the others together",
    ),
    order.NestedQuadrature: Problem(
        lambda: evidence(
            1 / ((1 + k + x) * (2 + k + y) * (3 + k + z)),
            dict.fromkeys((k, x, y, z), Exponential(rate=1)),
        ),
        sympy.Float("0.0271828924739051735683261438", 25),  # mpmath, over exponential integrals
    ),
    order.NumericalGroups: Problem(
        lambda: evidence(
            Poisson([x, y, z]).likelihood([1, 1, 1]),
            {k: Gamma(2, rate=1), **dict.fromkeys((x, y, z), InverseGamma(2, scale=k))},
        ),
        sympy.Float("0.0166670252649123434080546", 25),  # mpmath, over Bessel functions
    ),
    order.GroupContrast: Problem(
        lambda: evidence(
            Poisson([x, y, z]).likelihood([1, 1, 1]) * (x + z),
            {k: Gamma(2, rate=1), **dict.fromkeys((x, y, z), InverseGamma(2, scale=k))},
        ),
        sympy.Float("0.036137713591701319810926", 25),  # likewise
    ),
    order.Quadrature: Problem(lambda: area(exp(sympy.cos(x)), 0, pi), pi * sympy.besseli(0, 1)),
}
