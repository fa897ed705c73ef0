"""Families with a smooth density."""

import operator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import Kernel, exponential, gamma, power, product
from symbayes.algebra.regions import Relation
from symbayes.algebra.rows import Reduction, powers_of
from symbayes.algebra.terms import Term
from symbayes.data.reading import place, read_scalar, shown
from symbayes.data.samples import Tally
from symbayes.derivation.display import show_named
from symbayes.derivation.tree import Prose
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.improper_limits import pointing_to_improper
from symbayes.distributions.families.summaries import KnownByTotal, read_size
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.requirements import Requirement
from symbayes.distributions.sources import Source
from symbayes.errors import InputError, InputTypeError
from symbayes.exact import balls
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import HALF, PI, Scalar, apply, symbols_of
from symbayes.integration.rule import Named
from symbayes.runtime.lazy import DeferredModule
from symbayes.runtime.records import replaced

if TYPE_CHECKING:
    from symbayes.distributions.families import elicitation
else:
    elicitation = DeferredModule("symbayes.distributions.families.elicitation")

_0, _1 = fmpq(0), fmpq(1)


def refuse_end(family: Family, data: Tally, end: Scalar, exponent: Scalar | None) -> None:
    """Refuse an observation at an end where the density, a power of the distance, has no value."""
    if data.count(end) != 0 and (
        exponent is None or symbols_of(exponent) or balls.sign(exponent) < 0
    ):
        index, _ = data.first(end.__eq__) or (0, end)
        raise InputError(
            f"Observation {place(index)} is {end}, an end of the range of {family.named.family}, "
            "where its density may be 0 or infinite. Give the value before it was rounded."
        )


class KnownByMoments(Family):
    """A family of two arguments, which its mean and its spread fix."""

    @classmethod
    def from_mean(cls, mean: Any, *unnamed: Any, sd: Any = None, variance: Any = None) -> Self:
        """The member whose own mean this is, with this standard deviation or variance."""
        return elicitation.from_moments(cls, mean, unnamed, sd, variance)


class KnownByQuantiles(Family):
    """A family of two arguments, which two of its quantiles fix."""

    @classmethod
    def from_quantiles(cls, quantiles: Any, digits: int = 4) -> Self:
        """The member with these quantiles, keyed by the probability below each. Its arguments are
        rounded to so many significant digits, so that it is exact from then on.

        >>> print(Beta.from_quantiles({0.5: 0.3, 0.9: 0.5}))
        Beta(3.264, 7.185)
        """
        return elicitation.from_quantiles(cls, quantiles, digits)


class Uniform(Family):
    """Density 1/(upper − lower) between the two ends."""

    @pointing_to_improper
    def __init__(self, lower: Any, upper: Any) -> None:
        self.lower, self.upper = (
            self.read_argument("lower", lower),
            self.read_argument("upper", upper),
        )
        self.require(self.upper - self.lower, ">", "upper", "be above its lower end")

    def support(self) -> tuple[Scalar, Scalar]:
        return self.lower, self.upper

    def kernel(self, data: Tally) -> Kernel:
        return power(self.upper - self.lower, -data.size)


class Beta(KnownByQuantiles):
    """Density x^(a − 1) (1 − x)^(b − 1) / B(a, b) on (0, 1)."""

    @pointing_to_improper
    def __init__(self, a: Any, b: Any) -> None:
        self.a, self.b = self.read_positive("a", a), self.read_positive("b", b)

    @classmethod
    def from_mean(
        cls, mean: Any, concentration: Any = None, *, sd: Any = None, variance: Any = None
    ) -> "Beta":
        """Beta(mκ, (1 − m)κ), whose mean is m and whose a + b is the concentration κ. An `sd` or
        a `variance` v in its place gives κ = m(1 − m)/v − 1."""
        if sum(spread is not None for spread in (concentration, sd, variance)) != 1:
            raise InputTypeError(
                "Beta.from_mean needs exactly one of sd=, variance= or concentration=, which is "
                "a + b. Write Beta.from_mean(0.3, sd=0.1)."
            )
        if concentration is None:
            return elicitation.from_moments(cls, mean, (), sd, variance)
        m, k = read_scalar(mean, "Beta's mean"), read_scalar(concentration, "Beta's concentration")
        _require_above(m * (1 - m), 1, f"mean must lie strictly between 0 and 1, and it is {m}")
        _require_above(k, 1, f"concentration, a + b, must be above 0, and it is {k}")
        return cls(m * k, (1 - m) * k)._needing(k, ">", "concentration must be above 0")

    @classmethod
    def from_mode(cls, mode: Any, concentration: Any) -> "Beta":
        """Beta(ω(κ − 2) + 1, (1 − ω)(κ − 2) + 1), whose mode is ω and whose a + b is κ > 2."""
        w, k = read_scalar(mode, "Beta's mode"), read_scalar(concentration, "Beta's concentration")
        _require_above(w * (1 - w), 0, f"mode must lie between 0 and 1, and it is {w}")
        _require_above(k - 2, 1, f"concentration, a + b, must be above 2 for a mode, and it is {k}")
        found = cls(w * (k - 2) + 1, (1 - w) * (k - 2) + 1)
        found = found._needing(w * (1 - w), ">=", "mode must lie between 0 and 1")
        return found._needing(k - 2, ">", "concentration must be above 2 for a mode")

    def _needing(self, s: Scalar, relation: Relation, demand: str) -> "Beta":
        needs = [Requirement(s, relation, f"Beta's {demand}")] if symbols_of(s) else []
        return replaced(self, requirements=(*self.requirements, *needs))

    def support(self) -> tuple[Scalar, Scalar]:
        return _0, _1

    def kernel(self, data: Tally) -> Kernel:
        refuse_end(self, data, _0, self.a - 1)
        refuse_end(self, data, _1, self.b - 1)
        left = powers_of(data.factors, self.a - 1)
        right = powers_of(((1 - x, count) for x, count in data.items), self.b - 1)
        return product((left, right, power(BetaFunction(self.a, self.b), -data.size)))


def _require_above(s: Scalar, least_sign: int, demand: str) -> None:
    if not symbols_of(s) and balls.sign(s) < least_sign:
        raise InputError(f"Beta's {demand}.")


class _WithRate(Family):
    def _read_rate(self, unnamed: tuple[Any, ...], call: str, rate: Any, scale: Any) -> None:
        usage = f"Write {call}rate=2), or {call}scale=0.5) for the same: a scale is 1/rate."
        name, value = self._by_name(unnamed, usage, rate=rate, scale=scale)
        self._given, self._sign = self.read_positive(name, value), 1 if name == "rate" else -1
        self.rate = self._given**self._sign

    def support(self) -> tuple[Scalar, None]:
        return _0, None

    def _decay(self, shape: Scalar, data: Tally) -> Kernel:
        scale = power(self._given, shape * data.size * self._sign)
        return scale * exponential(-self.rate * data.total)


class Gamma(_WithRate, KnownByMoments, KnownByQuantiles):
    """Density b^a x^(a − 1) e^(−bx) / Γ(a) for x > 0, with shape a and rate b = 1/scale.

    >>> Gamma(3, rate=2).mean().value, Gamma(3, scale=2).mean().value
    (3/2, 6)
    """

    @pointing_to_improper
    def __init__(self, shape: Any, *unnamed: Any, rate: Any = None, scale: Any = None) -> None:
        self.shape = self.read_positive("shape", shape)
        self._read_rate(unnamed, "Gamma(shape, ", rate, scale)

    def kernel(self, data: Tally) -> Kernel:
        refuse_end(self, data, _0, self.shape - 1)
        rise = powers_of(data.factors, self.shape - 1)
        return product((self._decay(self.shape, data), gamma(self.shape, -data.size), rise))


class Exponential(_WithRate, KnownByTotal):
    """Density b e^(−bx) for x ≥ 0, with rate b = 1/scale; the scale is the mean."""

    @pointing_to_improper
    def __init__(self, *unnamed: Any, rate: Any = None, scale: Any = None) -> None:
        self._read_rate(unnamed, "Exponential(", rate, scale)

    def kernel(self, data: Tally) -> Kernel:
        return self._decay(_1, data)


class InverseGamma(Family):
    """Density s^a x^(−a − 1) e^(−s/x) / Γ(a) for x > 0: 1/x is Gamma(a, rate=s)."""

    @pointing_to_improper
    def __init__(self, shape: Any, *unnamed: Any, scale: Any = None) -> None:
        self.shape = self.read_positive("shape", shape)
        usage = "Write InverseGamma(shape, scale=s), whose density has the factor exp(−s/x)."
        self.scale = self.read_positive(*self._by_name(unnamed, usage, scale=scale))

    def support(self) -> tuple[Scalar, None]:
        return _0, None

    def kernel(self, data: Tally) -> Kernel:
        refuse_end(self, data, _0, None)
        reciprocals: Scalar = balanced(operator.add, (count / x for x, count in data.items), _0)
        return product(
            (
                power(self.scale, self.shape * data.size),
                gamma(self.shape, -data.size),
                powers_of(data.factors, -self.shape - 1),
                exponential(-self.scale * reciprocals),
            )
        )


class Pareto(Family):
    """Density a m^a / x^(a + 1) for x ≥ m, with shape a and minimum m."""

    @pointing_to_improper
    def __init__(self, shape: Any, *unnamed: Any, minimum: Any = None) -> None:
        self.shape = self.read_positive("shape", shape)
        usage = "Write Pareto(shape, minimum=m), for values from m up."
        self.minimum = self.read_positive(*self._by_name(unnamed, usage, minimum=minimum))

    def support(self) -> tuple[Scalar, None]:
        return self.minimum, None

    def kernel(self, data: Tally) -> Kernel:
        if any(not symbols_of(x) and balls.sign(x) <= 0 for x in data.extremes):
            self._refuse(data, lambda x: not symbols_of(x) and balls.sign(x) <= 0)
        scale = power(self.shape, data.size) * power(self.minimum, self.shape * data.size)
        return scale * powers_of(data.factors, -self.shape - 1)


class Gaussian(KnownByQuantiles):
    """A family in which the variable, or a function of it, is normal. A precision is recorded as
    the variance that it gives, so no rule or lesson knows of it."""

    _precision: Scalar | None = None

    @pointing_to_improper
    def __init__(
        self, mean: Any, *unnamed: Any, sd: Any = None, variance: Any = None, precision: Any = None
    ) -> None:
        self.location = self.read_argument("mean", mean)
        call = f"{type(self).__name__}(mean, "
        usage = f"Write {call}sd=2), or for the same {call}variance=4) or {call}precision=0.25)."
        name, value = self._by_name(unnamed, usage, sd=sd, variance=variance, precision=precision)
        self._spread, self._degree = self.read_positive(name, value), 2 if name == "sd" else 1
        if name == "precision":
            self._precision, self._spread = self._spread, cancel(1 / self._spread)
            self.named = Named(self.named.family, {"mean": self.location, "variance": self._spread})

    def description(self) -> Prose:
        if self._precision is None or self.columns is not None:
            return super().description()
        stated = {"mean": self.location, "precision": self._precision}
        return (show_named(self.named.family, stated),)

    def _bell(self, n: Scalar, total: Scalar, squares: Scalar) -> Kernel:
        m = self.location
        return self._height(n, squares - 2 * m * total + n * m * m)

    def _height(self, n: Scalar, squared_distances: Scalar) -> Kernel:
        return product(
            (
                power(2 * PI, -n / 2),
                power(self._spread, -n * self._degree / 2),
                exponential(-squared_distances * self._spread**-self._degree / 2),
            )
        )


class Normal(Gaussian):
    """Density exp(−(x − mean)²/(2v)) / √(2πv), with variance v = sd² = 1/precision."""

    def support(self) -> tuple[None, None]:
        return None, None

    def kernel(self, data: Tally) -> Kernel:
        return self._bell(data.size, data.total, data.squares)

    def summary_model(self, size: Scalar) -> tuple[Reduction, Named]:
        variance = self._spread**self._degree / size
        return "mean", Named("Normal", {"mean": self.location, "variance": variance})

    def likelihood_from_summary(self, *, n: Any, mean: Any, sample_sd: Any = None) -> Likelihood:
        """The likelihood of n observations with this mean and standard deviation.

        `sample_sd` divides by n − 1, as R's sd does. With a known variance, which may be a
        letter with no prior, it may be left out: the likelihood is then that of the mean alone.
        """
        self._require_one_row()
        (size, needs), centre = read_size(n), read_scalar(mean, "the summary's mean")
        distances = size * (centre - self.location) ** 2
        spread = None if sample_sd is None else read_scalar(sample_sd, "the summary's sample_sd")
        if spread is not None:
            if not symbols_of(spread) and balls.sign(spread) < 0:
                raise InputError(f"The summary's sample_sd is {shown(spread)}. Give 0 or more.")
            kernel = self._height(size, distances + (size - 1) * spread**2)
        else:
            kernel = power(size, HALF) * self._height(_1, distances)
        source = Source(self.parameters, self.named, summary=(size, centre, spread))
        if spread is None and size != 1:
            source = replace(source, reduced=True, known=symbols_of(self._spread))
        needs = self.requirements + needs
        if spread is not None and symbols_of(spread):
            needs += (Requirement(spread, ">=", "The summary's sample_sd must be 0 or more"),)
        return Likelihood((Term(kernel),), (source,), requirements=needs)


class LocationScale(Family):
    """A family on the whole line, in z = (x − location)/scale."""

    def __init__(self, location: Any, scale: Any) -> None:
        self.location = self.read_argument("location", location)
        self.scale = self.read_positive("scale", scale)

    def support(self) -> tuple[None, None]:
        return None, None

    def _standardised(self, data: Tally) -> list[tuple[Scalar, Scalar]]:
        unit = 1 / self.scale
        return [((x - self.location) * unit, count) for x, count in data.items]


class StudentT(LocationScale):
    """Density (1 + z²/ν)^(−(ν + 1)/2) / (s √ν B(ν/2, 1/2)), for z = (x − location)/s.

    The scale s is not the standard deviation, which is s √(ν/(ν − 2)).
    """

    def __init__(self, df: Any, location: Any, scale: Any) -> None:
        self.df = self.read_positive("df", df)
        super().__init__(location, scale)

    def kernel(self, data: Tally) -> Kernel:
        n, df = data.size, self.df
        bells = ((1 + z * z / df, count) for z, count in self._standardised(data))
        constant = power(df, -n / 2) * power(BetaFunction(df / 2, HALF), -n)
        return product((constant, power(self.scale, -n), powers_of(bells, -(df + 1) / 2)))


class Cauchy(LocationScale):
    """Density 1 / (π s (1 + z²)), for z = (x − location)/s."""

    def kernel(self, data: Tally) -> Kernel:
        bells = ((1 + z * z, count) for z, count in self._standardised(data))
        return product(
            (power(PI, -data.size), power(self.scale, -data.size), powers_of(bells, -_1))
        )


class Logistic(LocationScale):
    """Density e^(−z) / (s (1 + e^(−z))²), for z = (x − location)/s."""

    def kernel(self, data: Tally) -> Kernel:
        odds = ((1 + apply(sympy.exp, -z), count) for z, count in self._standardised(data))
        decay = exponential((self.location * data.size - data.total) / self.scale)
        return product((power(self.scale, -data.size), decay, powers_of(odds, fmpq(-2))))
