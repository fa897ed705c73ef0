"""NumPy's own generators, for the families that the rules name. Arguments may be arrays."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from symbayes.integration.rule import Named
from symbayes.numerics.floating.logarithms import Array, Columns, formula

_GENERATORS: dict[str, Callable[..., Array]] = {
    "Uniform": lambda rng, n, lower, upper: rng.uniform(lower, upper, n),
    "Beta": lambda rng, n, a, b: rng.beta(a, b, n),
    "Gamma": lambda rng, n, shape, rate: rng.standard_gamma(shape, n) / rate,
    "Exponential": lambda rng, n, rate: rng.standard_exponential(n) / rate,
    "InverseGamma": lambda rng, n, shape, scale: scale / rng.standard_gamma(shape, n),
    "Normal": lambda rng, n, mean, variance: rng.normal(mean, np.sqrt(variance), n),
    "StudentT": lambda rng, n, df, location, scale: location + scale * rng.standard_t(df, n),
    "Cauchy": lambda rng, n, location, scale: location + scale * rng.standard_cauchy(n),
    "Pareto": lambda rng, n, shape, minimum: minimum * (1 + rng.pareto(shape, n)),
    "Poisson": lambda rng, count, rate: rng.poisson(rate, count),
    "Binomial": lambda rng, count, n, p: rng.binomial(np.rint(n).astype(int), p, count),
    "BetaBinomial": lambda rng, count, n, a, b: rng.binomial(
        np.rint(n).astype(int), rng.beta(a, b, count)
    ),
    "Geometric": lambda rng, n, p, of: rng.geometric(p, n) - (of == "failures"),
    "NegativeBinomial": lambda rng, n, successes, p, of: (
        rng.negative_binomial(successes, p, n)
        + int(of == "trials") * np.floor(successes).astype(int)
    ),
    "DiscreteUniform": lambda rng, n, lower, upper: rng.integers(lower, upper + 1, n),
}


def has_generator(named: Named) -> bool:
    return named.family in _GENERATORS


def generate(named: Named, given: Columns, size: int, rng: Generator) -> Array:
    """Draws from a family, whose arguments may depend on draws of other variables."""
    arguments = {
        name: value if isinstance(value, str | tuple) else formula(value)(given)
        for name, value in named.arguments.items()
    }
    with np.errstate(divide="ignore", over="ignore"):
        return _GENERATORS[named.family](rng, size, **arguments)
