"""Lindley's paradox: 49,581 boys in 98,451 births reject θ = 1/2 at p = 0.024, yet favour it."""

from sympy import Abs, Rational, Symbol

from symbayes import Binomial, Model, PointMass, Uniform, bayes_factor

theta, boys = Symbol("theta"), Symbol("boys")
births, seen = 98_451, 49_581

expected = Rational(births, 2)
p_value = Binomial(births, "1/2").probability(Abs(boys - expected) >= seen - expected)
print(f"two-sided p-value: {p_value:.4f}")

data = Binomial(births, theta).likelihood(seen)
factor = bayes_factor(
    Model(data, PointMass("1/2"), name="H0"), Model(data, Uniform(0, 1), name="H1")
)
print(factor.derivation)
