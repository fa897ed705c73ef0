"""Named functions as formulas. An incomplete beta or gamma function is its defining integral or a
continued fraction, as mpmath's own series may fail silently at large shapes and in far tails."""

from collections.abc import Callable

from symbayes.exact.functions import FUNCTIONS
from symbayes.verification.estimating.arithmetic import NoEstimate
from symbayes.verification.estimating.beta_fraction import BetaShare
from symbayes.verification.estimating.formulas import (
    MINUS_ONE,
    NOUGHT,
    ONE_HALF,
    UNIT,
    Cases,
    Formula,
    Maximum,
    Variable,
    minus,
    plus,
    power,
    times,
)
from symbayes.verification.estimating.gaussian_moments import GaussianMoment
from symbayes.verification.estimating.integrals import RangeAxis
from symbayes.verification.estimating.separation import integral
from symbayes.verification.estimating.transcendental import (
    Exp,
    Floor,
    InverseErfc,
    Log,
    MpmathCall,
    ReciprocalGamma,
)


def _gamma(a: Formula) -> Formula:
    return power(ReciprocalGamma(a), MINUS_ONE)


def _beta(*shapes: Formula) -> Formula:
    return times(ReciprocalGamma(plus(*shapes)), *map(_gamma, shapes))


def _binomial(n: Formula, k: Formula) -> Formula:
    below = (ReciprocalGamma(plus(j, UNIT)) for j in (k, minus(n, k)))
    return times(_gamma(plus(n, UNIT)), *below)


def _beta_part(a: Formula, b: Formula, lower: Formula, upper: Formula) -> Formula:
    t = Variable()
    body = times(power(t, minus(a, UNIT)), power(minus(UNIT, t), minus(b, UNIT)))
    return integral(body, {t: RangeAxis(lower, upper)})


def _beta_mass(a: Formula, b: Formula, lower: Formula, upper: Formula) -> Formula:
    return times(_beta_part(a, b, lower, upper), power(_beta(a, b), MINUS_ONE))


def _beta_cdf(x: Formula, a: Formula, b: Formula) -> Formula:
    """A count's tail reaches a shape of 0, where all the mass is at one end."""
    return Cases(a, UNIT, UNIT, Cases(b, NOUGHT, NOUGHT, BetaShare(x, a, b)))


def _gamma_part(a: Formula, lower: Formula, upper: Formula | None) -> Formula:
    t = Variable()
    body = times(power(t, minus(a, UNIT)), Exp(times(MINUS_ONE, t)))
    return integral(body, {t: RangeAxis(lower, upper)})


def _gamma_cdf(a: Formula, x: Formula) -> Formula:
    return Cases(a, UNIT, UNIT, times(_gamma_part(a, NOUGHT, x), ReciprocalGamma(a)))


def _normal_cdf(z: Formula) -> Formula:
    return times(
        ONE_HALF, MpmathCall(FUNCTIONS["erfc"], times(MINUS_ONE, z, power(ONE_HALF, ONE_HALF)))
    )


def _student_cdf(z: Formula, df: Formula) -> Formula:
    t, half = Variable(), times(ONE_HALF, df)
    bell = plus(UNIT, times(t, t, power(df, MINUS_ONE)))
    body = power(bell, times(MINUS_ONE, plus(half, ONE_HALF)))
    whole = times(power(df, ONE_HALF), _beta(half, ONE_HALF))
    return times(integral(body, {t: RangeAxis(None, z)}), power(whole, MINUS_ONE))


def _tilted_mean(p: Formula, z: Formula) -> Formula:
    return times(GaussianMoment(plus(p, UNIT), z), power(GaussianMoment(p, z), MINUS_ONE))


def _tilted_variance(p: Formula, z: Formula) -> Formula:
    mean = _tilted_mean(p, z)
    return times(mean, minus(_tilted_mean(plus(p, UNIT), z), mean))


_DEFINITIONS: dict[str, Callable[..., Formula]] = {
    "exp": Exp,
    "log": Log,
    "sqrt": lambda x: power(x, ONE_HALF),
    "gamma": _gamma,
    "loggamma": lambda a: Log(_gamma(a)),
    "factorial": lambda n: _gamma(plus(n, UNIT)),
    "binomial": _binomial,
    "beta": _beta,
    "beta_cdf": _beta_cdf,
    "betainc": _beta_part,
    "betainc_regularized": _beta_mass,
    "lowergamma": lambda a, x: _gamma_part(a, NOUGHT, x),
    "uppergamma": lambda a, x: _gamma_part(a, x, None),
    "gamma_cdf": _gamma_cdf,
    "gamma_tail": lambda a, x: times(_gamma_part(a, x, None), ReciprocalGamma(a)),
    "normal_cdf": _normal_cdf,
    "student_cdf": _student_cdf,
    "parabolic_cylinder": GaussianMoment,
    "tilted_mean": _tilted_mean,
    "tilted_variance": _tilted_variance,
    "erfcinv": lambda y: InverseErfc(Log(y)),
    "RisingFactorial": lambda a, n: times(ReciprocalGamma(a), _gamma(plus(a, n))),
    "Abs": lambda x: Cases(x, times(MINUS_ONE, x), x, x),
    "sign": lambda x: Cases(x, MINUS_ONE, NOUGHT, UNIT),
    "Heaviside": lambda x, at_zero=ONE_HALF: Cases(x, NOUGHT, at_zero, UNIT),
    "Max": Maximum,
    "Min": lambda *xs: times(MINUS_ONE, Maximum(*(times(MINUS_ONE, x) for x in xs))),
    "Mod": lambda x, n: minus(x, times(n, Floor(times(x, power(n, MINUS_ONE))))),
    "floor": Floor,
    "ceiling": lambda x: times(MINUS_ONE, Floor(times(MINUS_ONE, x))),
    "UnevaluatedExpr": lambda x: x,
    "Exp1": lambda: Exp(UNIT),
}


def is_known(name: str) -> bool:
    return name in _DEFINITIONS or (name in FUNCTIONS and bool(FUNCTIONS[name].mpmath))


def call(name: str, *arguments: Formula) -> Formula:
    """A function by its name in the display tree or in SymPy."""
    if not is_known(name):
        raise NoEstimate(f"no floating-point form of the function {name} is known")
    if name in _DEFINITIONS:
        return _DEFINITIONS[name](*arguments)
    return MpmathCall(FUNCTIONS[name], *arguments)
