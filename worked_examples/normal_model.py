"""The normal model with unknown mean and variance: midge wing lengths, in millimetres.

The data and the prior are those of Hoff, A First Course in Bayesian Statistical Methods, sec. 5.3.
"""

from sympy import symbols

from symbayes import InverseGamma, Model, Normal

mu, v = symbols("mu v")
wings = Normal(mu, variance=v).likelihood([1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08])
model = Model(wings, {mu: Normal(1.9, variance=v), v: InverseGamma(0.5, scale=0.005)})

print(model.posterior(mu).derivation)
print(model.posterior().summary())
print(model.posterior().predictive(Normal(mu, variance=v)))
