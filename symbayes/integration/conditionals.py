"""The distribution of one variable given the others, as the components of a mixture.

Each family bounds itself at complex parameters, where |p| is K times the density at other, real
parameters. `numerics/marginals/mixture.py` says what the bounds must satisfy.
"""

import math
from collections.abc import Callable
from typing import ClassVar

from flint import acb, arb, fmpq

from symbayes.algebra.cuts import point_between
from symbayes.algebra.kernel import Kernel, Values, as_kernel, power
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.signs import sign_on
from symbayes.exact import balls
from symbayes.exact.complex_boxes import PLUS_MINUS_ONE
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import coefficients, substitute
from symbayes.exact.scalars import HALF, Scalar, symbols_of
from symbayes.integration.rule import Named
from symbayes.numerics.marginals.mixture import Component
from symbayes.numerics.range_map import RangeMap
from symbayes.special import incomplete_beta, incomplete_gamma

_NO_BOUND = arb.nan(), arb.nan()
_FAR = 4  # standard deviations
_QUICK_SHAPE = 300  # past which Arb's series for an incomplete Γ is slow, or loses its digits
_MOST_TERMS, _STRIDE = (
    4000,
    8,
)  # of the series for an incomplete B, and the step in which they are counted


class Conditional:
    """A family whose two parameters are functions on a region of other variables."""

    support: ClassVar[Interval]

    def __init__(self, first: Scalar, second: Scalar, region: Region) -> None:
        self.parameters: tuple[Scalar, ...] = first, second
        self.region = region

    @property
    def steepness(self) -> Kernel:
        raise NotImplementedError

    @property
    def peak(self) -> Kernel | None:
        raise NotImplementedError

    def component(self, *parameters: arb) -> Component:
        raise NotImplementedError

    def room(self, x: arb) -> arb:
        return x

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        raise NotImplementedError

    @property
    def centre(self) -> Scalar | None:
        """The point about which every component is symmetric, if there is one."""
        return None

    @property
    def course(self) -> tuple[int, bool]:
        """The way that every component goes, or 0; and whether they then grow without bound."""
        return 0, False

    def _against_one(self, shape: Scalar) -> int | None:
        return sign_on(shape - 1, self.region)


class _Normal:
    def __init__(self, mean: arb, variance: arb) -> None:
        self.mean, self.variance, self.rate = mean, variance, (2 * variance).rsqrt()
        self.top = self.rate / arb.const_sqrt_pi()

    def cdf(self, x: arb, slack: arb) -> arb:
        return ((self.mean - x) * self.rate).erfc() / 2

    def pdf(self, x: arb) -> arb:
        z = (x - self.mean) * self.rate
        return (-z * z).exp() * self.top

    def dlog(self, x: arb) -> arb:
        return (self.mean - x) / self.variance

    def d2log(self, x: arb) -> arb:
        return -1 / self.variance

    def hill(self) -> tuple[arb, arb]:
        return self.mean, self.variance.sqrt()


class NormalConditional(Conditional):
    """By mean m and variance v. With s² = 1/(2 Re v), K₀ = √(|v|/Re v)·exp((s Im m)²).

    A step of 1/s off the real line in x is one in m, so Cauchy's estimate bounds the derivatives
    with s·|Im m| + 1 in place of s·|Im m|.
    """

    support = Interval()

    def __init__(self, first: Scalar, second: Scalar, region: Region) -> None:
        """The mean is measured from one of its values, as its own size would widen its balls."""
        self.origin = _typical(first, second, region) if symbols_of(first) else first
        super().__init__(cancel(first - self.origin), second, region)

    @property
    def steepness(self) -> Kernel:
        return power(self.parameters[1], -HALF)

    @property
    def peak(self) -> Kernel:
        return self.steepness

    @property
    def centre(self) -> Scalar | None:
        return None if symbols_of(self.parameters[0]) else self.origin + self.parameters[0]

    def component(self, *parameters: arb) -> Component:
        return _Normal(parameters[0] + balls.ball(self.origin), parameters[1])

    def room(self, x: arb) -> arb:
        return arb(1)

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        mean, variance = parameters
        if not (least := variance.real.lower()) > 0:
            return _NO_BOUND
        s = (2 * least).rsqrt()
        reach = s * mean.imag.abs_upper() + 1
        return (variance.abs_upper() / least).log() / 2 + reach * reach, 2 * s


def _typical(mean: Scalar, variance: Scalar, region: Region) -> Scalar:
    """A rational near the mean at some point. A function of one variable is bounded closely as it
    stands, so it gets 0 unless it is many standard deviations from there."""
    ends = {y: RangeMap(axis.lower, axis.upper).inner_ends() for y, axis in region.axes.items()}
    with balls.working(24):
        at = {y: balls.ball(point_between(*pair)) for y, pair in ends.items()}
        score = abs(balls.ball(mean, at)) * balls.ball(variance, at).rsqrt()
        bits = int(float(score.log()) / math.log(2)) if score.is_finite() and score > _FAR else 0
    with balls.working(24 + bits):
        value = balls.ball(mean, at)
        return balls.midpoint(value) if value.is_finite() and (bits or len(at) > 1) else fmpq()


class _Student:
    def __init__(self, df: arb, log_top: arb, centre: arb, w: arb) -> None:
        self.df, self.centre, self.w, self.power = df, centre, w, df + 1
        self.top = log_top.exp() * w.rsqrt()

    def cdf(self, x: arb, slack: arb) -> arb:
        """With z = x − m, the area from m to x is z·p(x)·F((ν + 1)/2, 1; 3/2; z²/(w + z²)), and
        that beyond x is z·p(x)·F((ν + 1)/2, 1; ν/2 + 1; w/(w + z²))/ν."""
        z = x - self.centre
        far, strip = self.w / (self.w + z * z), z * self.pdf(x)
        tail, wanted = abs(strip) / self.df, slack / 8
        area = tail.union(tail / (1 - far))  # the tail's series has ratios below `far`
        if not area.rad() < slack and far > 0.5:
            series = _beta_series(self.power / 2, arb(1.5), 1 - far, wanted / abs(strip).max(slack))
            if series.is_finite():
                return 0.5 + strip * series
        if z.contains(0):
            return 0.5 + z * self.top.union(0)
        if not area.rad() < slack:
            area = tail * _beta_series(self.power / 2, self.df / 2 + 1, far, wanted / tail)
        if not area.is_finite():
            area = incomplete_beta.share(False, self.df / 2, arb(0.5), far) / 2
        return 1 - area if z > 0 else area

    def pdf(self, x: arb) -> arb:
        z = x - self.centre
        return self.top * ((z * z / self.w).log1p() * self.power / -2).exp()

    def dlog(self, x: arb) -> arb:
        z = x - self.centre
        return -self.power * z / (self.w + z * z)

    def d2log(self, x: arb) -> arb:
        z = x - self.centre
        return self.power * (z * z - self.w) / (self.w + z * z) ** 2

    def hill(self) -> tuple[arb, arb]:
        return self.centre, (self.w / self.df).sqrt()


class StudentConditional(NormalConditional):
    """By location m and w = ν·scale², for fixed degrees of freedom ν.

    It is normal with variance w/λ, where λ is χ² on ν. The normal's bounds are averaged over λ,
    with (s·|Im m| + 1)² ≤ λu + 2 for u = (Im m)²/Re w. Then E[exp(λu)] = (1 − 2u)^(−ν/2), and under
    that weight the first three moments of √λ are below those of √((ν + 2)/(1 − 2u)).
    """

    def __init__(self, df: Scalar, location: Scalar, scale: Scalar, region: Region) -> None:
        super().__init__(location, cancel(df * scale * scale), region)
        self.df = df
        self._constants: dict[int, tuple[arb, arb]] = {}

    @property
    def steepness(self) -> Kernel:
        return power(self.df + 2, HALF) * super().steepness

    def component(self, *parameters: arb) -> Component:
        if (bits := balls.precision()) not in self._constants:
            df = balls.ball(self.df)
            log_top = ((df + 1) / 2).lgamma() - (df / 2).lgamma() - arb.const_sqrt_pi().log()
            self._constants[bits] = df, log_top
        centre = parameters[0] + balls.ball(self.origin)
        return _Student(*self._constants[bits], centre, parameters[1])

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        (mean, w), df = parameters, balls.ball(self.df)
        least, height = w.real.lower(), mean.imag.abs_upper()
        if not (least > 0 and (gap := 1 - 2 * height * height / least) > 0):
            return _NO_BOUND
        loss = (w.abs_upper() / least).log() / 2 + 2 - df * gap.log() / 2
        return loss, (2 * (df + 2) / (least * gap)).sqrt()


def _gamma_loss(a: acb) -> arb:
    """A bound for log(Γ(Re a)/|Γ(a)|) = ½ Σ log(1 + (Im a)²/(Re a + n)²), or NaN."""
    least, height = a.real.lower(), a.imag.abs_upper()
    return height * height * (least + 1) / (2 * least * least) if least > 0 else arb.nan()


def _gamma_share(upper: bool, shape: arb, z: arb, slack: arb) -> arb:
    """A plain series is quicker, and a component needs only absolute accuracy."""
    if max(shape.mid(), z.mid()) < _QUICK_SHAPE:
        p = z.gamma_lower(shape, regularized=1)
        if p.rad() < slack:
            return 1 - p if upper else p
    return incomplete_gamma.share(upper, shape, z)


class _Gamma:
    def __init__(self, shape: arb, rate: arb) -> None:
        self.shape, self.rate, self.power = shape, rate, shape - 1
        self.log_scale = shape * rate.log() - shape.lgamma()

    def cdf(self, x: arb, slack: arb) -> arb:
        return _gamma_share(False, self.shape, self.rate * x, slack)

    def pdf(self, x: arb) -> arb:
        return (self.log_scale + self.power * x.log() - self.rate * x).exp()

    def dlog(self, x: arb) -> arb:
        return self.power / x - self.rate

    def d2log(self, x: arb) -> arb:
        return -self.power / x / x

    def hill(self) -> tuple[arb, arb]:
        return self.shape / self.rate, self.shape.sqrt() / self.rate


class GammaConditional(Conditional):
    """By shape a and rate b. With t = |Im b|/Re b, |bᵃ| ≤ (Re b)^(Re a)·exp(t² Re a/2 + t |Im a|).

    In z = bx, xᵏ⁺¹p⁽ᵏ⁾ is a sum of multiples of zᶜe⁻ᶻ/Γ(a), and zᶜe⁻ᶻ ≤ Γ(c + 1).
    """

    support = Interval(fmpq())

    @property
    def steepness(self) -> Kernel:
        return as_kernel(self.parameters[0] + 3) * 4

    @property
    def peak(self) -> Kernel | None:
        shape, rate = self.parameters
        return as_kernel(rate) if self._against_one(shape) in (0, 1) else None

    @property
    def course(self) -> tuple[int, bool]:
        side = self._against_one(self.parameters[0])
        return -(side in (0, -1)), side == -1

    def component(self, *parameters: arb) -> Component:
        return _Gamma(*parameters)

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        shape, rate = parameters
        if not (least := rate.real.lower()) > 0:
            return _NO_BOUND
        t = rate.imag.abs_upper() / least
        turned = t * (t * shape.real.upper() / 2 + shape.imag.abs_upper())
        return turned + _gamma_loss(shape), 4 * (shape.abs_upper() + 3) * (1 + t)


class _InverseGamma(_Gamma):
    def cdf(self, x: arb, slack: arb) -> arb:
        return arb() if x.is_zero() else _gamma_share(True, self.shape, self.rate / x, slack)

    def pdf(self, x: arb) -> arb:
        return (self.log_scale - (self.shape + 1) * x.log() - self.rate / x).exp()

    def dlog(self, x: arb) -> arb:
        return (self.rate / x - self.shape - 1) / x

    def d2log(self, x: arb) -> arb:
        return (self.shape + 1 - 2 * self.rate / x) / x / x

    def hill(self) -> tuple[arb, arb]:
        mode = self.rate / (self.shape + 1)
        return mode, mode / self.shape.sqrt()


class InverseGammaConditional(GammaConditional):
    """By shape a and scale b. The bounds are the gamma's, in z = b/x."""

    @property
    def peak(self) -> Kernel:
        shape, scale = self.parameters
        return power(shape + 1, 2) / scale

    @property
    def course(self) -> tuple[int, bool]:
        return 0, False

    def component(self, *parameters: arb) -> Component:
        return _InverseGamma(*parameters)


def _beta_series(n: arb, c: arb, z: arb, slack: arb) -> arb:
    """F(n, 1; c; z) for nz < c, to about this error, or NaN. Arb bounds the terms that are left
    out; floats only choose how many to take, which spares its slow transformations."""
    above, below, x, size = float(n), float(c), float(z), float(-slack.log())
    for count in range(0, _MOST_TERMS, _STRIDE):
        ratio = max(x * (above + count) / (below + count), 2.0**-64)
        if ratio < 1 and size < math.log((1 - max(ratio, x)) / 4):
            return acb(z).hypgeom([n, 1], [c], n=count).real
        size += _STRIDE * math.log(ratio)
    return arb.nan()


class _Beta:
    _logs = arb(), arb.nan(), arb.nan()
    """The last x, with log x and log(1 − x): a mixture asks all its components about one point."""

    def __init__(self, a: arb, b: arb) -> None:
        self.a, self.b, self.left, self.right = a, b, a - 1, b - 1
        self.log_scale = (a + b).lgamma() - a.lgamma() - b.lgamma()

    def cdf(self, x: arb, slack: arb) -> arb:
        """By the first of four ways that is close enough."""
        size = self.a + self.b
        upper = bool((x * size - self.a).mid() > 0)
        z, shape = (1 - x, self.b) if upper else (x, self.a)
        if 0 < z < 1:
            # In the log odds the density is log-concave, so its tail lies under its tangent.
            height, slope = self.pdf(x) * x * (1 - x), shape - z * size
            tail = (height / slope).union(0)
            if not tail.rad() < slack and (near := self._normal(x, slack)) is not None:
                return near
            if not tail.rad() < slack:
                # The tail is F(a + b, 1; a + 1; x) times the height, over a.
                tail = _beta_series(size, shape + 1, z, slack * shape / height) * height / shape
            if tail.rad() < slack:
                return 1 - tail if upper else tail
        return incomplete_beta.share(False, self.a, self.b, x)

    def _normal(self, x: arb, slack: arb) -> arb | None:
        """Stein's method. With n = a + b, E (X − m) g(X) = E τ g′(X) for τ = X (1 − X)/n. So the
        normal cdf is out by at most E |τ − σ²|/σ², which is at most 1/(nσ) as |τ′| ≤ 1/n."""
        mean, sd = self.hill()
        if not (error := 1 / ((self.a + self.b) * sd)) < slack:
            return None
        return _Normal(mean, sd * sd).cdf(x, slack) + PLUS_MINUS_ONE * error

    def pdf(self, x: arb) -> arb:
        last, log, other = _Beta._logs
        if last is not x:
            _, log, other = _Beta._logs = x, x.log(), (-x).log1p()
        return (self.log_scale + self.left * log + self.right * other).exp()

    def dlog(self, x: arb) -> arb:
        return self.left / x - self.right / (1 - x)

    def d2log(self, x: arb) -> arb:
        return -self.left / x / x - self.right / (1 - x) / (1 - x)

    def hill(self) -> tuple[arb, arb]:
        n = self.a + self.b
        return self.a / n, (self.a * self.b / (n + 1)).sqrt() / n


def _beta_loss(a: acb, b: acb, mean: acb) -> arb:
    """A bound for log K that is small for a nearly real mean m = a/n, however large n = a + b is.

    By Binet's formula log Γ(z) is Stirling's plus J(z), with |J(z)| ≤ J(Re z) ≤ 1/(12 Re z). Let
    m′ = Re a/Re n. The leading terms of log K come to −Re(n φ(m)), where φ(m) = m log(m/m′) +
    (1 − m) log((1 − m)/(1 − m′)). Both φ and φ′ vanish at m′, φ″ is 1/m + 1/(1 − m), and m − m′ is
    Im m·(i + tan arg n). The square roots add at most ½ log(|a||b|/(Re a Re b)).
    """
    secants = [(z.imag.abs_upper() / z.real.lower()) ** 2 + 1 for z in (a, b, a + b)]  # squared
    height = mean.imag.abs_upper()
    drift = height * (secants[2] - 1).sqrt()
    left, right = (mean.real - drift).lower(), (1 - mean.real - drift).lower()
    if not (left > 0 and right > 0):
        return arb.nan()
    leading = (a + b).abs_upper() * height * height * secants[2] * (1 / left + 1 / right) / 2
    return (
        leading
        + (secants[0] * secants[1]).log() / 4
        + (1 / a.real.lower() + 1 / b.real.lower()) / 6
    )


class BetaConditional(Conditional):
    """By shapes a and b, for which |Γ(a + b)| ≤ Γ(Re a + Re b), and xᵃ(1 − x)ᵇ ≤ a·B(a, b).

    K is B(Re a, Re b)/|B(a, b)|. The mean is kept as its limit for a large a + b and
    a rest, so that its balls stay narrow there.
    """

    support = Interval(fmpq(), fmpq(1))

    def __init__(self, first: Scalar, second: Scalar, region: Region) -> None:
        super().__init__(first, second, region)
        size = first + second
        for y in (y for y, axis in region.axes.items() if axis.upper is None or axis.discrete):
            above, below = coefficients(first, y), coefficients(size, y)
            if above and below and max(above) <= (top := max(below)) > 0:
                limit = cancel(above.get(top, fmpq()) / below[top])
                self.parameters += limit, (first - limit * size) / size
                break

    @property
    def steepness(self) -> Kernel:
        return as_kernel(sum(self.parameters[:2], fmpq(2))) * 2

    @property
    def peak(self) -> Kernel | None:
        bounded = all(self._against_one(shape) in (0, 1) for shape in self.parameters[:2])
        return self.steepness if bounded else None

    @property
    def course(self) -> tuple[int, bool]:
        left, right = map(self._against_one, self.parameters[:2])
        if left is None or right is None or left == right:
            return 0, False
        return (1 if left > right else -1), -1 in (left, right)

    def component(self, *parameters: arb) -> Component:
        return _Beta(*parameters)

    def room(self, x: arb) -> arb:
        return x.lower() * (1 - x.upper()) if x > 0 else arb()

    def growth(self, *parameters: acb) -> tuple[arb, arb]:
        a, b, *split = parameters
        loss = _gamma_loss(a) + _gamma_loss(b)
        if split and loss > 1:
            mean = split[0] + split[1]
            loss = closer if (closer := _beta_loss(a, b, mean)) < loss else loss
        return loss, 2 * (a.abs_upper() + b.abs_upper() + 2)


_STUDENTS = "StudentT", "Cauchy"
_FAMILIES: dict[str, type[Conditional]] = {
    **dict.fromkeys(_STUDENTS, StudentConditional),
    "Normal": NormalConditional,
    "Gamma": GammaConditional,
    "Exponential": GammaConditional,
    "InverseGamma": InverseGammaConditional,
    "Beta": BetaConditional,
}


def conditional_of(named: Named, axis: Interval) -> Callable[[Values, Region], Conditional] | None:
    """What makes the family that a rule has recognised on an axis, from the images of the other
    variables and their region; None if the axis truncates it."""
    arguments = [s for s in named.arguments.values() if not isinstance(s, str | tuple)]
    kind, size = _FAMILIES.get(named.family), 2 + (named.family in _STUDENTS)
    arguments = [fmpq(1)] * (size - len(arguments)) + arguments  # an exponential's shape, say
    if not kind or axis != kind.support or (size > 2 and symbols_of(arguments[0])):
        return None
    make: Callable[..., Conditional] = kind
    return lambda images, region: make(*(substitute(s, images) for s in arguments), region)
