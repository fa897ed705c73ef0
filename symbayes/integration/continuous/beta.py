"""Beta kernels, whole or truncated, on any interval, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self

from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product, total
from symbayes.algebra.regions import Condition, Interval
from symbayes.exact.factoring import cancel
from symbayes.exact.lazy import cached_property
from symbayes.exact.records import record
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    add,
    as_integer,
    raised,
    symbols_of,
    variable,
)
from symbayes.integration.continuous.standard import scaled
from symbayes.integration.rule import Integrand, Linear, LineRule, Named, letters
from symbayes.integration.special.incomplete_beta import BetaCdf
from symbayes.steps.display import show, show_value
from symbayes.steps.posing import show_over
from symbayes.steps.tree import (
    Call,
    Fraction,
    Label,
    Minor,
    Node,
    Product,
    Step,
    Sum,
    equation,
    step,
)

_0, _1 = fmpq(0), fmpq(1)
_MOST_SHOWN = 4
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
    assumed: tuple[Condition, ...]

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
    def conditions(self) -> tuple[Condition, ...]:
        return self.assumed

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

    def share(self, a: Scalar) -> Kernel:
        """The probability of (start, stop) under Beta(a, b), from tails that do not cancel."""
        b, start, stop = self.b, self.start, self.stop
        if start == 0:
            return ONE if stop == 1 else as_kernel(BetaCdf(stop, a, b))
        if not self._upper_tails:
            return as_kernel(BetaCdf(stop, a, b)) - BetaCdf(start, a, b)
        above = as_kernel(BetaCdf(1 - start, b, a))
        return above if stop == 1 else above - BetaCdf(1 - stop, b, a)

    @property
    def _upper_tails(self) -> bool:
        past_the_mean = self.integrand.sign(self.start * (self.a + self.b) - self.a) == 1
        return self.start != 0 and (self.stop == 1 or past_the_mean)

    def area(self, a: Scalar) -> Kernel:
        """∫ t^(a−1) (1 − t)^(b−1) dt from start to stop."""
        return self.share(a) * BetaFunction(a, self.b)

    @cached_property
    def value(self) -> Kernel:
        # Integration by parts lowers each power of t in turn, and leaves terms at the ends.
        a, b = self.a, self.b
        degree = max(self.coefficients)
        weight = self.coefficients[degree]
        at_ends: dict[int, Scalar] = {}
        for j in reversed(range(degree)):
            at_ends[j] = -weight / (a + b + j)
            weight = self.coefficients.get(j, _0) - at_ends[j] * (a + j)
        parts = [self.area(a) * cancel(weight)]
        for t, side in ((self.stop, 1), (self.start, -1)):
            if at_ends and t != 0 and t != 1:
                height = add(c * raised(t, j) for j, c in at_ends.items())
                parts.append(power(t, a) * power(1 - t, b) * cancel(height * side))
        return self.scale * total(parts)

    def recognition(self) -> Iterator[Step]:
        a, b = letters(self.integrand, "a", "b")
        yield step(
            (
                *("This is the kernel ", show(_kernel(variable(self.integrand.x), a, b)), " of a "),
                *(Label("Beta", arguments=(show(a), ", ", show(b))), " density, with "),
                *(show(a), " = ", show(self.a), " and ", show(b), " = ", show(self.b), "."),
            )
        )

    def steps(self) -> Iterator[Step]:
        x, axis = self.integrand.x, Interval(self.start, self.stop)
        t = variable(x) if self.standard else letters(self.integrand, "t")[0]
        powers = sorted(self.coefficients.items())
        body = _kernel(t, self.a, self.b)
        if len(powers) <= _MOST_SHOWN:
            body *= add(c * t**j for j, c in powers)
        else:
            body *= self.polynomial.subs({x: self.origin + self.width * t})
        posed = scaled(self.scale, show_over(show(body), t.lone_generator, axis))
        if not self.standard:
            change = show(self.origin + self.width * t)
            yield step(
                ("Substitute ", show(variable(x)), " = ", change, "."),
                self.integrand.posed(),
                posed,
            )
        else:
            posed = self.integrand.posed()
        yield self._identity(t)
        if self.polynomial != ONE:
            yield self._term_by_term(posed, powers)
            return
        a, b = letters(self.integrand, "a", "b")
        reason = ("Here ", show(a), " = ", show(self.a), " and ", show(b), " = ", show(self.b), ".")
        area = scaled(self.scale, self._written_area(self.a))
        yield step(reason, posed, area, *self._arithmetic(), show_value(self.value))

    def _identity(self, t: Poly) -> Step:
        a, b, c = letters(self.integrand, "a", "b", "c")
        kernel, whole = show(_kernel(t, a, b)), show(as_kernel(BetaFunction(a, b)))
        gammas = [Call("gamma", (show(s),)) for s in (a, b, a + b)]
        total_area = equation(
            show_over(kernel, t.lone_generator, Interval(_0, _1)),
            whole,
            Fraction(Product((gammas[0], gammas[1])), gammas[2]),
        )
        positive = tuple(Condition(s, ">").expression() for s in (a, b, c, 1 - c))
        if self.start == 0 and self.stop == 1:
            reason = "The integral of a beta kernel is the beta function."
            return Step((reason,), (total_area,), assuming=positive[:2])
        below, above = (show(as_kernel(f)) for f in (BetaCdf(c, a, b), BetaCdf(1 - c, b, a)))
        ends, tail = (Interval(c, _1), above) if self._upper_tails else (Interval(_0, c), below)
        part = equation(show_over(kernel, t.lone_generator, ends), Product((whole, tail)))
        words = (
            "The whole integral of a beta kernel is the beta function. The share of it that lies ",
            "above " if self._upper_tails else "below ",
            *(show(c), " is the regularised incomplete beta function ", tail, "."),
        )
        return Step(words, (total_area, part), assuming=positive)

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
        if len(powers) > _MOST_SHOWN:
            reason = (
                f"Multiply out the remaining polynomial, of degree {powers[-1][0]}. Each of its "
                "terms gives an integral of this kind; add them."
            )
            return step(reason, posed, show_value(self.value))
        areas = tuple(scaled(as_kernel(c), self._written_area(self.a + j)) for j, c in powers)
        reason = "Each term of the remaining polynomial gives an integral of this kind."
        return step(reason, posed, scaled(self.scale, Sum(areas)), show_value(self.value))


def _kernel(t: Poly, a: Scalar, b: Scalar) -> Kernel:
    return power(t, a - 1) * power(1 - t, b - 1)


def _strongest(integrand: Integrand, end: Scalar, side: int) -> Linear | None:
    """Of the factors that vanish at or beyond one end, the one least like a short polynomial."""
    beyond = [
        f
        for f in integrand.linears
        if integrand.sign(f.slope) == side and integrand.sign(f.intercept + f.slope * end) in (0, 1)
    ]

    def strength(f: Linear) -> tuple[bool, bool, int]:
        n = as_integer(f.exponent)
        return n is None or n < 0, (n or 0) > 10, (n or 0) if (n or 0) > 10 else f.root == end

    return max(beyond, key=strength, default=None)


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
