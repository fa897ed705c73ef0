"""The 100 Swiss francs integral: a mixture of two independence models for a 4 × 4 table.

From Lin, Sturmfels and Xu (2009), Marginal likelihood integrals for mixtures of independence
models.
"""

from sympy import Symbol, prod, symbols

from symbayes import Dirichlet, Model, Uniform

table = [[4, 2, 2, 2], [2, 4, 2, 2], [2, 2, 4, 2], [2, 2, 2, 4]]
s = Symbol("s")
a, b, c, d = (symbols(f"{name}:4") for name in "abcd")

likelihood = prod(
    (s * a[i] * b[j] + (1 - s) * c[i] * d[j]) ** table[i][j] for i in range(4) for j in range(4)
)
prior = {s: Uniform(0, 1)} | {shares: Dirichlet([1] * 4) for shares in (a, b, c, d)}

integral = Model(likelihood, prior).marginal_likelihood()
print(integral.derivation)
print(integral.value)
