"""`sympy.stats` random variables as distributions, with SymPy's conventions translated."""

from collections.abc import Callable
from typing import Any

import sympy

from symbayes.algebra.evaluation import enclosure
from symbayes.data.reading import read_expression
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families import continuous, counts, multivariate, piecewise, skewed
from symbayes.distributions.families.densities import Density
from symbayes.distributions.families.finite import Discrete
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.functions import sympy_name
from symbayes.exact.scalars import unused_symbols

# Keyed by SymPy's class name without "Distribution"; each takes that class's arguments in order.
_FAMILIES: dict[str, Callable[..., Distribution]] = {
    "Beta": continuous.Beta,
    "Cauchy": continuous.Cauchy,
    "ChiSquared": lambda k: continuous.Gamma(k / 2, scale=2),
    "Exponential": lambda rate: continuous.Exponential(rate=rate),
    "Gamma": lambda shape, scale: continuous.Gamma(shape, scale=scale),
    "GammaInverse": lambda shape, scale: continuous.InverseGamma(shape, scale=scale),
    "Laplace": piecewise.Laplace,
    "Logistic": continuous.Logistic,
    "LogNormal": lambda mean, sd: skewed.LogNormal(mean, sd=sd),
    "Lomax": lambda shape, scale: skewed.Lomax(shape, scale=scale),
    "BetaPrime": skewed.BetaPrime,
    "Weibull": lambda scale, shape: skewed.Weibull(shape, scale=scale),
    "Normal": lambda mean, sd: continuous.Normal(mean, sd=sd),
    "Pareto": lambda minimum, shape: continuous.Pareto(shape, minimum=minimum),
    "StudentT": lambda df: continuous.StudentT(df, 0, 1),
    "Triangular": lambda lower, upper, mode: piecewise.Triangular(lower, mode, upper),
    "Uniform": continuous.Uniform,
    "BetaBinomial": counts.BetaBinomial,
    "Die": lambda sides: counts.DiscreteUniform(1, sides),
    "Geometric": lambda p: counts.Geometric(p, of="trials"),
    "Hypergeometric": counts.Hypergeometric,
    "NegativeBinomial": lambda r, p: counts.NegativeBinomial(r, p, of="failures"),
    "Poisson": counts.Poisson,
    "MultivariateBeta": lambda alphas: multivariate.Dirichlet(list(alphas)),
}
_TRIALS: dict[str, Callable[..., Distribution]] = {
    "Bernoulli": counts.Bernoulli,
    "Binomial": counts.Binomial,
}

# Where the set that SymPy states is wider than the range in which its density formula holds.
_RANGES: dict[str, Callable[..., tuple[Any, Any]]] = {
    "Kumaraswamy": lambda a, b: (0, 1),
    "Davis": lambda b, n, mu: (mu, sympy.oo),
}


def from_sympy_stats(variable: Any) -> Distribution:
    """The distribution of one random variable."""
    from sympy.stats.rv import RandomSymbol

    law = getattr(variable.pspace, "distribution", None) if variable.is_symbol else None
    if not isinstance(law, sympy.Basic) or law.has(RandomSymbol) or variable.is_Indexed:
        raise InputTypeError(
            f"{variable} is built from other random variables. Give one sympy.stats variable with "
            "plain symbols in its arguments, and a prior for each of those symbols."
        )
    law = read_expression(law, strict=False)  # before SymPy's formula can round its floats
    name = (sympy_name(law) or f"your {type(law).__name__}").removesuffix("Distribution")
    if name in _FAMILIES:
        return _FAMILIES[name](*law.args)
    if name in _TRIALS and law.args[-2:] == (1, 0):  # the values of a success and a failure
        return _TRIALS[name](*law.args[:-2])
    if variable.pspace.is_Finite and isinstance(law.dict, dict | sympy.Dict):
        return Discrete(dict(law.dict))
    if variable.pspace.is_Continuous and isinstance(law.set, sympy.Interval):
        return _Stated(law, name)
    raise InputTypeError(
        f"The sympy.stats distribution {name} is not supported here. Use one of the families, "
        "Discrete for finitely many values, or Density for a formula."
    )


class _Stated(Density):
    """A density as SymPy states it, which must total 1 on the range that SymPy states."""

    def __init__(self, law: Any, name: str) -> None:
        (x,) = unused_symbols(["x"], {symbol.name for symbol in law.free_symbols})
        ends = _RANGES[name](*law.args) if name in _RANGES else (law.set.start, law.set.end)
        super().__init__(law.pdf(x), (x, *ends))
        if not self._total.symbols and not enclosure(self._total.kernel, 30).contains(1):
            raise InputError(
                f"The density that sympy.stats gives for {name} does not total 1 on its range. "
                "Write the density and its range yourself, with Density."
            )
