"""Changes of variable that turn a kernel into one that another rule knows: log-normal into normal,
logistic into beta prime, x^p (−log x)^k into gamma."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from typing import ClassVar, NamedTuple, Self

import sympy
from flint import fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.kernel import ONE, Base, Kernel, exponential, power, product
from symbayes.algebra.regions import Axis, Condition, Interval
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Call, Negative, Node, Product, Prose, Step, step
from symbayes.errors import DivergenceError
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.polynomials import coefficients, collect, linear
from symbayes.exact.scalars import (
    Indeterminate,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    from_sympy,
    symbols_of,
    variable,
)
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import (
    ChangeOfVariables,
    Integrand,
    Named,
    Solver,
    UnivariateRule,
    letters,
)
from symbayes.integration.rules.continuous.logarithms import held, logarithm, logarithm_of, replaced
from symbayes.integration.rules.continuous.matching import HalfLine, bounded, linear_factors, ray
from symbayes.integration.rules.wording import recognised, scaled, substitution
from symbayes.runtime.records import record

_0, _1 = fmpq(0), fmpq(1)
_MOST_LOGARITHMS = 2000  # in a rate, where each is a generator of the polynomial
_GATHERED_DIGITS = 40  # of a product under one logarithm
_MOST_POWER_OF_EXP = 100  # a higher one, as in a regression, is slow to factorise and of no use


@record
class _MonotoneMap:
    """u = forward(x) and x = back(u), where u rises with x (side 1) or falls (side −1).

    u runs from `least` to ∞, and reaches those ends where x is infinite or at the `origin`.
    """

    side: int
    origin: Scalar | None
    least: ClassVar[Scalar | None] = _0

    def forward(self, x: Scalar) -> Scalar:
        raise NotImplementedError

    def back(self, u: Scalar) -> Scalar:
        raise NotImplementedError

    def written(self, x: Poly) -> tuple[Node, Kernel]:
        """u as it is shown, and |du/dx|."""
        raise NotImplementedError

    def is_origin(self, x: Scalar) -> bool:
        return self.origin is not None and cancel(x - self.origin) == 0

    def limits(self, axis: Axis) -> Interval:
        ends = (axis.lower, axis.upper)[:: self.side]
        lower, upper = (None if x is None or self.is_origin(x) else self.forward(x) for x in ends)
        return Interval(self.least if lower is None else lower, upper)


@record
class _LogMap(_MonotoneMap):
    """u = sign · log(the distance along a ray)."""

    along: HalfLine
    sign: int
    least = None

    def forward(self, x: Scalar) -> Scalar:
        return logarithm(cancel((x - self.along.root) * self.along.side)) * self.sign

    def back(self, u: Scalar) -> Scalar:
        return self.along.root + self.along.side * apply(sympy.exp, cancel(u * self.sign))

    def written(self, x: Poly) -> tuple[Node, Kernel]:
        log = Call("log", (show(self.along.distance),))
        return log if self.sign > 0 else Negative(log), power(self.along.distance, -1)


@record
class _ExpMap(_MonotoneMap):
    """u = exp(intercept + slope·x)."""

    intercept: Scalar
    slope: Scalar

    def forward(self, x: Scalar) -> Scalar:
        return apply(sympy.exp, cancel(self.intercept + self.slope * x))

    def back(self, u: Scalar) -> Scalar:
        return (logarithm(u) - self.intercept) / self.slope

    def written(self, x: Poly) -> tuple[Node, Kernel]:
        image = exponential(self.intercept + self.slope * x)
        return quoted(image), image * (self.slope * self.side)


@record
class _PowerMap(_MonotoneMap):
    """u = |x|^q, where x has this sign."""

    sign: int
    q: int

    def forward(self, x: Scalar) -> Scalar:
        return real_power(cancel(x * self.sign), fmpq(self.q))

    def back(self, u: Scalar) -> Scalar:
        return self.sign * real_power(u, fmpq(1, self.q))

    def written(self, x: Poly) -> tuple[Node, Kernel]:
        image = power(x * self.sign, self.q)
        return quoted(image), image * abs(self.q) / (x * self.sign)


class _EqualIntegral(NamedTuple):
    """The integral of `kernel` over `u`, by a map or else for a reason given in words."""

    kernel: Kernel
    u: Symbol
    axis: Axis
    how: _MonotoneMap | Prose


@record
class Substitution(ChangeOfVariables, UnivariateRule):
    """∫ f(x) dx = ∫ f(x(u)) |x′(u)| du, which is `scale` times the integral that `inner` solves."""

    integrand: Integrand
    change: _EqualIntegral
    scale: Kernel
    changed: Integrand
    inner: UnivariateRule
    conditions: tuple[Condition, ...]

    @classmethod
    def match_using(cls, integrand: Integrand, engine: Solver) -> Self | None:
        if not isinstance(integrand.axis, Interval):
            return None
        for attempt in (_as_exponentials, _by_logarithm, _by_exponential, _by_power, _by_symmetry):
            if (change := attempt(integrand)) is None:
                continue
            kernel, u, axis, _ = change
            region = integrand.region.without(frozenset({integrand.x})).along(u, axis)
            whole = Integrand(kernel, u, axis, region, integrand.marginal)
            kernel, scale = factorised(kernel, bounded(whole).region).split(frozenset({u}))
            changed = replace(whole, kernel=kernel)
            without = None if attempt is _by_symmetry else cls  # or it could be undone again
            try:
                inner = next(engine.solutions(changed, without), None)
            except DivergenceError:
                if change.u == integrand.x:
                    raise
                raise DivergenceError(f"the integral over {integrand.x} diverges") from None
            if inner:
                return cls(integrand, change, scale, changed, inner, inner.conditions)
        return None

    @property
    def value(self) -> Kernel:
        return self.scale * self.inner.value

    @property
    def _is_rewriting(self) -> bool:
        """Whether the variable and its range are as they were."""
        return (self.changed.x, self.changed.axis) == (self.integrand.x, self.integrand.axis)

    @property
    def named(self) -> Named | None:
        if self._is_rewriting:
            return self.inner.named
        how = self.change.how
        normal = self.inner.named if isinstance(how, _LogMap) and how.along.plain else None
        if normal is None or normal.family != "Normal":
            return None
        mean = normal.arguments["mean"]
        assert isinstance(mean, fmpq | Poly) and isinstance(how, _MonotoneMap)
        return Named("LogNormal", normal.arguments | {"mean": mean * how.side})

    @property
    def antiderivative(self) -> Antiderivative | None:
        found, how = self.inner.antiderivative, self.change.how
        if found and isinstance(how, _MonotoneMap):
            return found.through(how.forward, how.back, how.side)
        return found if self._is_rewriting else None

    @property
    def reason(self) -> Prose:
        kernel, u, _, how = self.change
        if not isinstance(how, _MonotoneMap):
            return how
        image, jacobian = how.written(variable(self.integrand.x))
        changed = Product((show(kernel), show(jacobian)))
        words = substitution(self.integrand, variable(u), image, changed)
        return ("Substitute ", *words, ", and change the limits to match.")

    def recognition(self) -> Iterator[Step]:
        if not self._is_rewriting and (named := self.named):
            yield _log_normal(self.integrand, named)
            return
        kernel = self.scale * self.changed.kernel
        yield step(self.reason, show(self.integrand.kernel), show(kernel))
        yield from self.inner.recognition()

    def sides(self) -> tuple[Node, Node]:
        return self.integrand.posed(), scaled(self.scale, self.changed.posed())

    def steps(self) -> Iterator[Step]:
        yield from super().steps()
        yield from self.inner.steps()
        if self.scale != ONE:
            found = scaled(self.scale, show_value(self.inner.value))
            yield step("Put back the constant that came outside.", found, show_value(self.value))


def _log_normal(integrand: Integrand, named: Named) -> Step:
    (m, sd), x = local("normal", "mu", "sigma"), variable(integrand.x)
    v, (mean, variance) = sd * sd, named.arguments.values()
    assert isinstance(v, Poly) and isinstance(mean, fmpq | Poly)
    assert isinstance(variance, fmpq | Poly)
    kernel = show(exponential(-((logarithm(x) - m) ** 2) / (2 * v)) / x)
    return recognised("a log-normal", kernel, integrand, ("", m, mean), ("", v, variance))


def _as_exponentials(integrand: Integrand) -> _EqualIntegral | None:
    """c^x = exp(x log c): the likelihood of a Pareto shape is a gamma kernel."""
    x, kernel = integrand.x, integrand.kernel
    rising = {base: e for base, e in kernel.powers.items() if x in symbols_of(e)}
    if not rising or len(rising) > _MOST_LOGARITHMS:
        return None
    exponents = [kernel.exponent]
    for base, e in _gathered(rising, x):
        if not isinstance(base, fmpq | Poly) or x in symbols_of(base) or integrand.sign(base) != 1:
            return None
        exponents.append(e * logarithm(base))
    changed = Kernel(_1, integrand.others(*rising), add(exponents))
    reason = ("Write each power that has ", show(variable(x)), " in its exponent with exp.")
    return _EqualIntegral(changed, x, integrand.axis, reason)


def _gathered(powers: dict[Base, Scalar], x: Symbol) -> Iterable[tuple[Base, Scalar]]:
    """The powers, with 8^(2x) 5^(2x) as 40^(2x) if that is short: one logarithm for many."""
    slopes = {
        base: slope
        for base, e in powers.items()
        if isinstance(base, fmpq) and base > 0 and isinstance(slope := e / variable(x), fmpq)
    }
    common = reduce(fmpq.gcd, slopes.values(), _0)
    whole = product(power(base, slope / common) for base, slope in slopes.items())
    if len(slopes) < 2 or whole.digits > _GATHERED_DIGITS:
        return powers.items()
    others = ((base, e) for base, e in powers.items() if base not in slopes)
    return (whole.exact, variable(x) * common), *others


def _by_symmetry(integrand: Integrand) -> _EqualIntegral | None:
    """An even function on a range that is symmetric about 0."""
    x, kernel, axis = integrand.x, integrand.kernel, integrand.axis
    if axis.lower == 0 or axis.lower != (axis.upper and -axis.upper):
        return None
    if not all(isinstance(base, Poly) for base in kernel.powers):
        return None
    if kernel.subs({x: -variable(x)}) != kernel:
        return None
    reason = ("The integrand is symmetric about 0, so take twice the right-hand half.",)
    return _EqualIntegral(kernel * 2, x, Interval(_0, axis.upper), reason)


def _generators(integrand: Integrand, function: type) -> list[Indeterminate]:
    kernel, x = integrand.kernel, integrand.x
    if any(x in symbols_of(e) for e in kernel.powers.values()):
        return []
    return [g for base in (*kernel.powers, kernel.exponent) for g in held(base, x, function)]


def _rewritten(
    kernel: Kernel, images: dict[Indeterminate, Scalar | None], x: Symbol
) -> Kernel | None:
    parts = []
    for base, e in kernel.powers.items():
        if (image := replaced(base, images, x)) is None:
            return None
        parts.append(power(image, e))
    exponent = replaced(kernel.exponent, images, x)
    return None if exponent is None else product((*parts, exponential(exponent)))


def _by_logarithm(integrand: Integrand) -> _EqualIntegral | None:
    """u = ± log(the distance from a root)."""
    logs = _generators(integrand, sympy.log)
    found = linear_factors(integrand, from_sympy(logs[0].args[0])) if logs else None
    along = ray(integrand, found[1][0].root) if found and found[1] else None
    if along is None:
        return None
    (u,) = letters(integrand, "u")
    side = -1 if along.stop is not None and integrand.sign(1 - along.stop) in (0, 1) else 1
    distances = {along.root: (along.side, u * side)}
    images = {g: logarithm_of(integrand, g, distances) for g in logs}
    powers = [f for f in integrand.linears if f.root == along.root]
    rest = Kernel(_1, integrand.others(*(f.base for f in powers)), integrand.kernel.exponent)
    kernel = _rewritten(rest, images, integrand.x)
    if kernel is None or any(along.slope_conditions(f) is None for f in powers):
        return None
    growth = exponential(add((1, *(f.exponent for f in powers))) * u * side)
    kernel = product((kernel, growth, *map(along.scale, powers)))
    how = _LogMap(side * along.side, along.root, along, side)
    return _EqualIntegral(kernel, u.lone_generator, how.limits(integrand.axis), how)


def _by_exponential(integrand: Integrand) -> _EqualIntegral | None:
    """u = exp(intercept + slope·x), of which every exponential present is a whole power."""
    x = integrand.x
    lines = {}
    for g in _generators(integrand, sympy.exp):
        if (line := linear(from_sympy(g.args[0]), x)) is None:
            return None
        lines[g] = line
    if not lines:
        return None
    intercept, slope = next(iter(lines.values()))
    ratios = [r for line in lines.values() if isinstance(r := cancel(line[1] / slope), fmpq)]
    if len(ratios) < len(lines) or not (side := integrand.sign(slope)):
        return None
    parts = math.lcm(*(int(r.q) for r in ratios))
    if max(map(abs, ratios)) * parts > _MOST_POWER_OF_EXP:
        return None
    intercept, slope = intercept / parts, slope / parts
    (u,) = letters(integrand, "u")
    how = _ExpMap(side, None, intercept, slope)
    images: dict[Indeterminate, Scalar | None] = {x: how.back(u)}
    for (g, line), ratio in zip(lines.items(), ratios, strict=True):
        n = int(ratio * parts)
        images[g] = u**n * apply(sympy.exp, cancel(line[0] - intercept * n))
    k = collect(integrand.kernel.exponent, x).get(1, _0)
    if x in symbols_of(k):
        return None
    rest = _rewritten(integrand.kernel * exponential(-k * variable(x)), images, x)
    if rest is None:
        return None
    p = cancel(k / slope)
    kernel = rest * power(u, p - 1) * exponential(cancel(-p * intercept)) / (slope * side)
    return _EqualIntegral(kernel, u.lone_generator, how.limits(integrand.axis), how)


def _by_power(integrand: Integrand) -> _EqualIntegral | None:
    """u = |x|^q, where all but a power of x is a function of x^q."""
    x, kernel = integrand.x, integrand.kernel
    lone = [f for f in integrand.linears if f.intercept == 0]
    rest = integrand.others(*(f.base for f in lone))
    if any(x in symbols_of(e) for e in kernel.powers.values()):
        return None
    rows = [isinstance(base, Poly) and coefficients(base, x) for base in rest]
    q, rate = math.gcd(*(j for row in rows for j in row or (1,))), kernel.exponent
    if rate != 0:  # exp(k x^q), which is no gamma kernel where k > 0
        if rest or len(exponent := coefficients(rate, x) or {}) != 1:
            return None
        ((q, rate),) = exponent.items()
    along = ray(integrand, _0) if q not in (0, 1) else None
    if along is None or any(along.slope_conditions(f) is None for f in lone):
        return None
    (u,) = letters(integrand, "u")
    bases = (add(c * along.side**j * u ** (j // q) for j, c in (row or {}).items()) for row in rows)
    own = power(u, add((1, *(f.exponent for f in lone))) / q - 1) / abs(q)
    changed = product((own, *map(along.scale, lone), *map(power, bases, rest.values())))
    changed *= exponential(rate * along.side ** abs(q) * u)
    how = _PowerMap(along.side if q > 0 else -along.side, _0, along.side, q)
    return _EqualIntegral(changed, u.lone_generator, how.limits(integrand.axis), how)
