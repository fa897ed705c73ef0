"""Designing a single-arm trial: its size, its power, and when to stop it for futility.

The standard treatment has a response rate of 30%. The new one succeeds if, after all patients,
P(θ > 0.3) is above 0.95. Each question is solved once in letters, and then swept over the outcomes.
"""

import numpy as np
from sympy import symbols

from symbayes import Beta, Binomial, Model

theta, n, k, m, j = symbols("theta n k m j")

posterior = Model(Binomial(n, theta).likelihood(k), {theta: Beta(1, 1)}).posterior()
better = posterior.probability(theta > 0.3)
responses = Binomial(n, theta).pmf(k)
print(better)


def succeeds(patients):
    """For each number of responses, whether the trial succeeds."""
    return better.evaluate({n: patients, k: np.arange(patients + 1)}) > 0.95


def chance_of_success(patients, rates):
    outcomes = np.arange(patients + 1)[:, None]
    return succeeds(patients) @ responses.evaluate({n: patients, k: outcomes, theta: rates})


print("\npatients  responses needed  type I error  power at θ = 0.5")
for patients in range(20, 61, 10):
    error, power = chance_of_success(patients, [0.3, 0.5])
    print(f"{patients:8}  {succeeds(patients).argmax():16}  {error:12.4f}  {power:16.4f}")

# Halfway through a trial of 40, the responses still to come are beta-binomial.
seen, to_come = np.arange(21)[:, None], np.arange(21)
future = posterior.predictive(Binomial(m, theta)).pmf(j)
chances = future.evaluate({n: 20, k: seen, m: 20, j: to_come})
predictive = (chances * succeeds(40)[seen + to_come]).sum(axis=1)

print("\nresponses in the first 20  predictive probability of success")
for count in range(4, 13):
    print(f"{count:25}  {predictive[count]:33.4f}")
print(f"\nStop for futility, below 0.05, with {(predictive < 0.05).sum() - 1} responses or fewer.")
