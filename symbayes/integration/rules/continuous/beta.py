"""Beta kernels, whole or truncated, on any interval, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.tree import Call, Fraction, Minor, Node, Product, Step, Sum, equation, step
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Poly, Scalar, as_integer, symbols_of, variable
from symbayes.integration.rule import Integrand, Linear, LineRule, Named, letters
from symbayes.integration.rules.continuous.pearson import at, by_parts
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MOST_SHOWN,
    above_zero,
    fit,
    here,
    over,
    recognised,
    scaled,
    substitution,
    with_tail,
)
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf

_0, _1 = fmpq(0), fmpq(1)
_MOST_SYMBOLIC_DEGREE = 100  # divided by the number of symbols that the shapes hold
_MOST_DEGREE = 2000  # of the polynomial beside the kernel
_MOST_DEGREE_OF_A_POLYNOMIAL = 150  # past this, multiplying out the whole integrand is quicker


@record
class BetaKernel(LineRule):
    """∫ t^(a−1) (1 − t)^(b−1) dt = B(a, b) I_t(a, b), where x = origin + width·t.

    The integrand is scale · t^(a−1) (1 − t)^(b−1) · polynomial, from t = start to t = stop.
    """

    integrand: Integrand
    origin: Scalar
    width: Scalar
    scale: Kernel
    a: Scalar
    b: Scalar
    polynomial: Kernel
    start: Scalar
    stop: Scalar
    conditions: tuple[Condition, ...]

    @classmethod
    def match(cls, integrand: Integrand) -> Self | None:
        axis = integrand.axis
        if not isinstance(axis, Interval) or integrand.kernel.exponent != 0:
            return None
        if axis.lower is None or axis.upper is None:
            return None
        left, right = _strongest(integrand, axis.lower, 1), _strongest(integrand, axis.upper, -1)
        taken = [f for f in (left, right) if f is not None]
        polynomial = integrand.polynomial(*(f.base for f in taken))
        if not taken or polynomial is None:
            return None
        origin = left.root if left else _default_end(integrand, axis.lower, _0)
        end = right.root if right else _default_end(integrand, axis.upper, _1)
        width = end - origin
        start, stop = (cancel((limit - origin) / width) for limit in (axis.lower, axis.upper))
        a, b = (f.exponent + 1 if f else _1 for f in (left, right))
        if _better_expanded(integrand, polynomial, start, stop):
            return None
        held = len(symbols_of(a) | symbols_of(b))
        if held and held * integrand.degree(polynomial) > _MOST_SYMBOLIC_DEGREE:
            return None
        assumed: tuple[Condition, ...] = ()
        for shape, reached, limit in ((a, start == 0, axis.lower), (b, stop == 1, axis.upper)):
            if not reached and integrand.sign(shape) in (0, -1):
                return None
            assumed += integrand.require_positive(shape, f"at {limit}")
        slopes = (
            power(cancel(f.slope * width * (1 if f is left else -1)), f.exponent) for f in taken
        )
        scale = product((as_kernel(width), *slopes))
        return cls(integrand, origin, width, scale, a, b, polynomial, start, stop, assumed)

    @property
    def standard(self) -> bool:
        """Whether t is x itself."""
        return self.origin == 0 and self.width == 1

    @property
    def named(self) -> Named | None:
        plain = self.standard and self.polynomial == ONE
        return Named("Beta", {"a": self.a, "b": self.b}) if plain else None

    @cached_property
    def coefficients(self) -> dict[int, Scalar]:
        """Those of the polynomial, in powers of t."""
        x, p = self.integrand.x, self.polynomial
        if not self.standard:
            p = p.subs({x: self.origin + self.width * variable(x)})
        return self.integrand.expanded(p)

    @cached_property
    def stretch(self) -> Limits:
        start, stop = self.start, self.stop
        late = (
            start != 0
            and stop != 1
            and self.integrand.sign(start * (self.a + self.b) - self.a) == 1
        )
        return Limits(None if start == 0 else start, None if stop == 1 else stop, late)

    def share(self, a: Scalar) -> Kernel:
        """The probability of the range under Beta(a, b)."""
        b = self.b
        return self.stretch.share(lambda t: BetaCdf(t, a, b), lambda t: BetaCdf(1 - t, b, a))

    @cached_property
    def value(self) -> Kernel:
        a, b = self.a, self.b
        left, ends = by_parts(self.coefficients, {1: _1, 2: -_1}, {0: a, 1: -a - b})
        parts = [self.share(a) * BetaFunction(a, b) * left.get(0, _0)]
        if ends:
            parts += self.stretch.rise(lambda t: _kernel(t, a + 1, b + 1) * cancel(at(ends, t)))
        return self.scale * total(parts)

    def recognition(self) -> Iterator[Step]:
        a, b = letters(self.integrand, "a", "b")
        kernel = show(_kernel(variable(self.integrand.x), a, b))
        yield recognised("Beta", kernel, self.integrand, ("", a, self.a), ("", b, self.b))

    def steps(self) -> Iterator[Step]:
        integrand, posed = self.integrand, self.integrand.posed()
        t = variable(integrand.x) if self.standard else letters(integrand, "t")[0]
        powers, axis = sorted(self.coefficients.items()), Interval(self.start, self.stop)
        if not self.standard:
            x = self.origin + self.width * t
            short = len(powers) <= MOST_SHOWN
            beside = at(self.coefficients, t) if short else self.polynomial.subs({integrand.x: x})
            body = _kernel(t, self.a, self.b) * beside
            changed = scaled(self.scale, over(body, t, self.start, self.stop))
            new = Integrand(
                self.scale * body / self.width, t.lone_generator, axis, integrand.region
            )
            change = substitution(new, variable(integrand.x), quoted(x), show(integrand.kernel))
            yield step(("Substitute ", *change, "."), posed, changed)
            posed = changed
        yield self._identity(t)
        if self.polynomial != ONE:
            yield self._term_by_term(posed, powers)
            return
        a, b = letters(integrand, "a", "b")
        share = (variable(integrand.x) - self.origin) / self.width
        general = put_in(show(_kernel(t, a, b)), {t.lone_generator: show(share)})
        reason = here((a, b), (self.a, self.b), fit(general, integrand))
        area = scaled(self.scale, self._written_area(self.a))
        yield step(reason, posed, area, *self._arithmetic(), show_value(self.value))

    def _identity(self, t: Poly) -> Step:
        a, b, c = letters(self.integrand, "a", "b", "c")
        whole = show(as_kernel(BetaFunction(a, b)))
        *above, below = (Call("gamma", (show(s),)) for s in (a, b, a + b))
        area = equation(
            over(_kernel(t, a, b), t, _0, _1), whole, Fraction(Product(tuple(above)), below)
        )
        reason = f"The {'' if self.stretch.whole else 'whole '}integral of a beta kernel"
        identity = Step(
            (reason + " is the beta function.",), (area,), assuming=above_zero(a, b, 1 - c)
        )
        if self.stretch.whole:
            return identity
        upper = self.stretch.upper
        tail = BetaCdf(1 - c, b, a) if upper else BetaCdf(c, a, b)
        return with_tail(identity, whole, c, upper, as_kernel(tail), "beta")

    def _written_area(self, a: Scalar) -> Node:
        whole, share = show(as_kernel(BetaFunction(a, self.b))), self.share(a)
        return whole if share == ONE else Product((whole, show(share)))

    def _arithmetic(self) -> Iterator[Node]:
        m, n, share = as_integer(self.a), as_integer(self.b), self.share(self.a)
        if share != ONE:
            factors = (as_kernel(BetaFunction(self.a, self.b)), share)
            yield scaled(self.scale, Product(tuple(map(show_value, factors)), dotted=True))
            return
        name, shift = ("gamma", 0) if m is None or n is None else ("factorial", 1)
        top, other, under = (
            Call(name, (show(s - shift),)) for s in (self.a, self.b, self.a + self.b)
        )
        yield scaled(self.scale, Fraction(Product((top, other), dotted=True), under))
        if m is not None and n is not None and m + n <= 13:
            *above, below = (show(math.factorial(k - 1)) for k in (m, n, m + n))
            yield Minor(scaled(self.scale, Fraction(Product(tuple(above), dotted=True), below)))

    def _term_by_term(self, posed: Node, powers: list[tuple[int, Scalar]]) -> Step:
        if len(powers) > MOST_SHOWN:
            reason = (
                f"Multiply out the remaining polynomial, of degree {powers[-1][0]}. Each of its "
                "terms gives an integral of this kind; add them."
            )
            return step(reason, posed, show_value(self.value))
        areas = tuple(scaled(as_kernel(c), self._written_area(self.a + j)) for j, c in powers)
        reason = "Each term of the remaining polynomial gives an integral of this kind."
        return step(reason, posed, scaled(self.scale, Sum(areas)), show_value(self.value))


def _kernel(t: Scalar, a: Scalar, b: Scalar) -> Kernel:
    return power(t, a - 1) * power(1 - t, b - 1)


def _strongest(integrand: Integrand, end: Scalar, side: int) -> Linear | None:
    """Of the factors that vanish at or beyond one end, the one least like a short polynomial."""
    beyond = [
        f
        for f in integrand.linears
        if len(integrand.kernel.powers) <= 2 or not _is_awkward(f)
        if integrand.sign(f.slope) == side and integrand.sign(f.intercept + f.slope * end) in (0, 1)
    ]

    def strength(f: Linear) -> tuple[bool, bool, int]:
        n = as_integer(f.exponent)
        return n is None or n < 0, (n or 0) > 10, (n or 0) if (n or 0) > 10 else f.root == end

    return max(beyond, key=strength, default=None)


def _is_awkward(f: Linear) -> bool:
    """Whether it is a polynomial whose root would put long fractions into the other factors."""
    irrational = isinstance(f.slope, Poly) and len(f.slope.terms) > 1 and not f.slope.free_symbols
    return irrational and (as_integer(f.exponent) or 0) > 0


def _default_end(integrand: Integrand, limit: Scalar, usual: fmpq) -> Scalar:
    """Where no factor marks an end, that of (0, 1) if the range lies inside it."""
    x = variable(integrand.x)
    marked = integrand.kernel.powers.keys() & {x, 1 - x}
    return usual if marked and integrand.sign(x) == integrand.sign(1 - x) == 1 else limit


def _better_expanded(integrand: Integrand, polynomial: Kernel, start: Scalar, stop: Scalar) -> bool:
    degree = integrand.degree(polynomial)
    if integrand.polynomial() is None:
        return degree > _MOST_DEGREE
    whole = integrand.degree(integrand.kernel)
    # Limits that hold another parameter should leave a polynomial for the next rule.
    dependent = (symbols_of(start) | symbols_of(stop)) & integrand.region.variables
    if dependent and whole <= _MOST_DEGREE_OF_A_POLYNOMIAL:
        return True
    return degree > (_MOST_DEGREE_OF_A_POLYNOMIAL if whole < 10 * _MOST_DEGREE else _MOST_DEGREE)
