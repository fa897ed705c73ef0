"""`scipy.stats` distributions as ours, with SciPy's conventions translated. SciPy is not imported:
the object that a user hands over says what it is."""

import math
from collections.abc import Callable
from typing import Any

from flint import fmpq

from symbayes.data.reading import read_end, read_scalar, shown
from symbayes.distributions.distribution import Derived, Distribution
from symbayes.distributions.families import continuous, counts, piecewise, skewed
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.multivariate import Dirichlet
from symbayes.distributions.families.multivariate_normal import MultivariateNormal
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.scalars import Scalar, to_sympy, variable
from symbayes.integration.rules.continuous.logarithms import logarithm
from symbayes.numerics.roots import nearby
from symbayes.runtime.records import replaced


def _log_of_scale(scale: Scalar) -> Scalar:
    """SciPy takes a log-normal's μ as scale=exp(μ), so the float of exp(1.5) means that μ."""
    size = float(nearby(scale))
    mean = round(math.log(size), 8)
    meant = abs(math.exp(mean) - size) <= math.ulp(size) and len(repr(size)) > 15
    return read_scalar(mean, "the mean") if meant else logarithm(scale)


def _truncated_normal(loc: Any, scale: Any, a: Any, b: Any) -> Distribution:
    ends = (None if z is None else loc + z * scale for z in (a, b))
    return continuous.Normal(loc, sd=scale).truncate(*ends)


# Keyed by SciPy's name. Each takes loc and scale, and then SciPy's shapes in order.
_LOCATED: dict[str, Callable[..., Distribution]] = {
    "norm": lambda loc, scale: continuous.Normal(loc, sd=scale),
    "t": lambda loc, scale, df: continuous.StudentT(df, loc, scale),
    "cauchy": continuous.Cauchy,
    "logistic": continuous.Logistic,
    "laplace": piecewise.Laplace,
    "uniform": lambda loc, scale: continuous.Uniform(loc, loc + scale),
    "triang": lambda loc, scale, c: piecewise.Triangular(loc, loc + c * scale, loc + scale),
    "truncnorm": _truncated_normal,
    "halfnorm": lambda loc, scale: continuous.Normal(loc, sd=scale).truncate(loc),
    "halfcauchy": lambda loc, scale: continuous.Cauchy(loc, scale).truncate(loc),
}
# Each takes the scale, and then the shapes.
_SCALED: dict[str, Callable[..., Distribution]] = {
    "gamma": lambda scale, a: continuous.Gamma(a, scale=scale),
    "erlang": lambda scale, a: continuous.Gamma(a, scale=scale),
    "chi2": lambda scale, df: continuous.Gamma(df / 2, scale=2 * scale),
    "expon": lambda scale: continuous.Exponential(scale=scale),
    "invgamma": lambda scale, a: continuous.InverseGamma(a, scale=scale),
    "pareto": lambda scale, b: continuous.Pareto(b, minimum=scale),
    "lomax": lambda scale, c: skewed.Lomax(c, scale=scale),
    "lognorm": lambda scale, s: skewed.LogNormal(_log_of_scale(scale), sd=s),
    "weibull_min": lambda scale, c: skewed.Weibull(c, scale=scale),
    "betaprime": lambda scale, a, b: skewed.BetaPrime(a, b, scale=None if scale == 1 else scale),
    "f": lambda scale, m, n: skewed.BetaPrime(m / 2, n / 2, scale=scale * n / m),
}
# Each takes the shapes alone.
_STANDARD: dict[str, Callable[..., Distribution]] = {
    "beta": continuous.Beta,
    "bernoulli": counts.Bernoulli,
    "binom": counts.Binomial,
    "betabinom": counts.BetaBinomial,
    "poisson": counts.Poisson,
    "geom": lambda p: counts.Geometric(p, of="trials"),
    "nbinom": lambda n, p: counts.NegativeBinomial(n, p, of="failures"),
    "hypergeom": counts.Hypergeometric,
    "randint": lambda low, high: counts.DiscreteUniform(low, high - 1),
}
# SciPy's newer classes, and its frozen distributions of vectors.
_CLASSES: dict[str, Callable[[Any], Distribution]] = {
    "Normal": lambda d: continuous.Normal(d.mu, sd=d.sigma),
    "StandardNormal": lambda d: continuous.Normal(0, sd=1),
    "Uniform": lambda d: continuous.Uniform(d.a, d.b),
    "Binomial": lambda d: counts.Binomial(d.n, d.p),
    "Logistic": lambda d: continuous.Logistic(0, 1),
    "multivariate_normal_frozen": lambda d: MultivariateNormal(d.mean, d.cov),
    "dirichlet_frozen": lambda d: Dirichlet(d.alpha),
}


def from_scipy(law: Any) -> Distribution:
    """The same distribution. One that is shifted or stretched is a function of one of ours."""
    if (kind := type(law).__name__) in _CLASSES:
        return _CLASSES[kind](law)
    generator = getattr(law, "dist", law)
    name = getattr(generator, "name", kind.removesuffix("_frozen"))
    if hasattr(generator, "xk"):
        shift = 0 if generator is law else law.kwds.get("loc", sum(law.args))
        return Discrete(generator.xk + shift, generator.pk)
    own = type(generator).__name__ == f"{name}_gen"  # a user's subclass may take any name
    if not own or name not in _LOCATED | _SCALED | _STANDARD:
        raise InputTypeError(
            f"SciPy's {name} is not one of the families here. Write its density as a formula, "
            "with Density(expression, (x, lower, upper)), or use Discrete for finitely many values."
        )
    if generator is law:
        raise InputTypeError(
            f"scipy.stats.{name} is a whole family. Call it with its arguments, as in "
            f"scipy.stats.{name}({generator.shapes or 'loc, scale'})."
        )
    shapes = generator.shapes.replace(",", " ").split() if generator.shapes else []
    given = dict(zip((*shapes, "loc", "scale"), law.args, strict=False)) | law.kwds
    loc = read_scalar(given.get("loc", 0), f"the loc of SciPy's {name}")
    scale = read_scalar(given.get("scale", 1), f"the scale of SciPy's {name}")
    if balls.sign(scale) <= 0:
        raise InputError(f"The scale of SciPy's {name} must be above 0, and it is {shown(scale)}.")
    numbers = [
        read_end(given[key], what, side) if name == "truncnorm" else read_scalar(given[key], what)
        for key, side in zip(shapes, (-1, 1, 1), strict=False)
        for what in [f"the {key} of SciPy's {name}"]
    ]
    if name in _LOCATED:
        return _LOCATED[name](loc, scale, *numbers)
    if name in _SCALED:
        found, scale = _SCALED[name](scale, *numbers), fmpq(1)
    else:
        found = _STANDARD[name](*numbers)
    if loc == 0 and scale == 1:
        return found
    moved = found.marginal(to_sympy(loc + scale * variable(x := found.variables[0])))
    return replaced(Derived((x,), moved.terms_for((x,)), None, ""), anonymous=True)
