"""Beta kernels, whole or truncated, on any interval, times a polynomial."""

import math
from collections.abc import Iterator
from typing import Self

import sympy
from flint import fmpq

from symbayes.algebra.factors import BetaFunction
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power, product
from symbayes.algebra.regions import Condition, Interval
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.identities import local
from symbayes.derivation.tree import Call, Fraction, Minor, Node, Product, Step, Sum, equation, step
from symbayes.exact.factoring import cancel, real_power
from symbayes.exact.scalars import (
    HALF,
    PI,
    Poly,
    Scalar,
    apply,
    as_integer,
    from_sympy,
    is_radical,
    symbols_of,
    terms_of,
    to_sympy,
    variable,
)
from symbayes.integration.antiderivative import Antiderivative
from symbayes.integration.rule import Integrand, Linear, Named
from symbayes.integration.rules.continuous.matching import MAX_ELEMENTARY_POWER, Powers, at
from symbayes.integration.rules.continuous.pearson import (
    Continuation,
    PearsonRule,
    StandardKernel,
    StatedTail,
    incomplete,
)
from symbayes.integration.rules.continuous.power_law import power_antiderivative
from symbayes.integration.rules.truncation import Limits
from symbayes.integration.rules.wording import (
    MAX_WRITTEN_FACTORIAL,
    MOST_SHOWN,
    above_zero,
    identity,
    over,
    recognised,
    scaled,
    substitution,
    unwritten_polynomial,
)
from symbayes.runtime.records import record
from symbayes.special.incomplete_beta import BetaCdf

_0, _1 = fmpq(0), fmpq(1)
# Degrees of the polynomial beside the kernel. Integration by parts takes a step for each, whose
# cost grows with the symbols in the shapes, and FLINT is quicker to expand a whole polynomial.
_MAX_COFACTOR_DEGREE = 2000
_MAX_DEGREE_TIMES_SYMBOLS = 100
_CURVED_CROSSOVER = 12  # the degree up to which it is expanded between limits that hold a root
_EXPANSION_CROSSOVER = 150


@record
class StandardBeta(StandardKernel):
    """t^(a−1) (1 − t)^(b−1)."""

    support = (_0, _1)

    a: Scalar
    b: Scalar

    def at(self, t: Scalar) -> Kernel:
        return power(t, self.a - 1) * power(1 - t, self.b - 1)

    def sigma_and_tau(self) -> tuple[Powers, Powers]:
        return {1: _1, 2: -_1}, {0: self.a, 1: -self.a - self.b}

    def boundary(self, t: Scalar) -> Kernel:
        return power(t, self.a) * power(1 - t, self.b)

    def whole(self) -> Kernel:
        return as_kernel(BetaFunction(self.a, self.b))

    def below(self, t: Scalar) -> BetaCdf:
        return BetaCdf(t, self.a, self.b)

    def above(self, t: Scalar) -> BetaCdf:
        return BetaCdf(1 - t, self.b, self.a)

    def antiderivative(self, limits: Limits) -> Antiderivative | None:
        """That of Jeffreys' prior for a proportion, the arcsine law."""
        if self.a != HALF or self.b != HALF:
            return None
        surds = (PI / 3, PI / 4, PI / 6)  # SymPy writes other sines in nested square roots
        return limits.antiderivative(
            lambda t: apply(sympy.asin, real_power(t, HALF)),
            lambda g: from_sympy(sympy.sin(to_sympy(g), evaluate=g in surds)) ** 2,
            (_0, PI / 2),
        )


@record
class BetaKernel(PearsonRule[StandardBeta]):
    """∫ t^(a−1) (1 − t)^(b−1) dt = B(a, b) I_t(a, b), where x = origin + width·t.

    `polynomial` is the one beside the kernel, in x and not multiplied out.
    """

    kind = "a beta integral"
    gives_way = True
    """To the rules for polynomials, where their closed form is the better."""

    origin: Scalar
    width: Scalar
    polynomial: Kernel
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
        if cls.gives_way and _is_cheaper_expanded(integrand, polynomial, start, stop):
            return None
        held = len(symbols_of(a) | symbols_of(b))
        if held and held * integrand.degree(polynomial) > _MAX_DEGREE_TIMES_SYMBOLS:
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
        plain, x = origin == 0 and width == 1, integrand.x
        shifted = polynomial if plain else polynomial.subs({x: origin + width * variable(x)})
        if not integrand.affords(shifted):
            return None
        standard, powers = StandardBeta(a, b), integrand.expanded(shifted)
        return cls(
            integrand, standard, scale, powers, start, stop, origin, width, polynomial, assumed
        )

    @property
    def frame(self) -> tuple[Scalar, Scalar]:
        return self.origin, self.width

    @property
    def named(self) -> Named | None:
        plain = self.direct and self.polynomial == ONE
        return Named("Beta", {"a": self.standard.a, "b": self.standard.b}) if plain else None

    @property
    def antiderivative(self) -> Antiderivative | None:
        return power_antiderivative(self.integrand) or super().antiderivative

    def recognition(self) -> Iterator[Step]:
        (a, b), own = local("beta", "a", "b"), self.standard
        kernel = show(StandardBeta(a, b).at(variable(self.integrand.x)))
        yield recognised("a beta", kernel, self.integrand, ("shapes", a, own.a), ("", b, own.b))

    def steps(self) -> Iterator[Step]:
        degrees = [as_integer(shape - 1) for shape in (self.standard.a, self.standard.b)]
        whole = [k for k in degrees if k is not None and k >= 0]
        if self.direct or len(self.powers) <= MOST_SHOWN or len(whole) < 2:
            return super().steps()
        # A substitution would leave a polynomial that is no easier.
        reason = unwritten_polynomial(self.integrand.x, sum(whole) + max(self.powers))
        return iter([step(reason, self.integrand.posed(), show_value(self.value))])

    def change(self, t: Poly) -> Continuation | None:
        if self.direct:
            return None
        integrand, x = self.integrand, self.preimage(t)
        short = len(self.powers) <= MOST_SHOWN
        beside = at(self.powers, t) if short else self.polynomial.subs({integrand.x: x})
        body, axis = self.standard.at(t) * beside, Interval(self.start, self.stop)
        new = Integrand(self.scale * body / self.width, t.lone_generator, axis, integrand.region)
        change = substitution(new, variable(integrand.x), quoted(x), show(integrand.kernel))
        changed = scaled(self.scale, over(body, t, self.start, self.stop))
        return Continuation(("Substitute ", *change, "."), (changed,))

    def identity(self, t: Poly) -> Step:
        a, b = local("beta", "a", "b")
        general = StandardBeta(a, b)
        *above, below = (Call("gamma", (show(s),)) for s in (a, b, a + b))
        gammas = Fraction(Product(tuple(above)), below)
        area = equation(over(general.at(t), t, _0, _1), show(general.whole()), gammas)
        reason = "The whole integral of a beta kernel is the beta function."
        return identity(reason, area, assuming=above_zero(a, b))

    def tail(self, c: Poly) -> StatedTail:
        general, upper = StandardBeta(*local("beta", "a", "b")), self.limits.upper
        share = general.above(c) if upper else general.below(c)
        tail = incomplete("beta", c, upper, general.whole(), share)
        return tail._replace(assuming=above_zero(1 - c, c))

    def application(self, t: Poly) -> Continuation:
        if self.polynomial != ONE:
            return self._term_by_term()
        area = scaled(self.scale, self._written_area(0))
        return Continuation(self.recognising, (area, *self._arithmetic()))

    def _written_area(self, j: int) -> Node:
        """The integral of t^j times the kernel."""
        kernel = StandardBeta(self.standard.a + j, self.standard.b)
        whole, share = show(kernel.whole()), kernel.share(self.limits)
        return whole if share == ONE else Product((whole, show(share)))

    def _arithmetic(self) -> Iterator[Node]:
        a, b, share = self.standard.a, self.standard.b, self.standard.share(self.limits)
        if share != ONE:
            factors = (show_value(self.standard.whole()), show_value(share))
            yield scaled(self.scale, Product(factors, dotted=True))
            return
        m, n = as_integer(a), as_integer(b)
        name, shift = ("gamma", 0) if m is None or n is None else ("factorial", 1)
        top, other, under = (Call(name, (show(s - shift),)) for s in (a, b, a + b))
        yield scaled(self.scale, Fraction(Product((top, other), dotted=True), under))
        if m is not None and n is not None and m + n - 1 <= MAX_WRITTEN_FACTORIAL:
            *above, below = (show(math.factorial(k - 1)) for k in (m, n, m + n))
            yield Minor(scaled(self.scale, Fraction(Product(tuple(above), dotted=True), below)))

    def _term_by_term(self) -> Continuation:
        if len(self.powers) > MOST_SHOWN:
            reason = (
                f"Multiply out the remaining polynomial, of degree {max(self.powers)}. Each of its "
                "terms gives a beta integral; add them."
            )
            return Continuation(reason, ())
        powers = sorted(self.powers.items())
        areas = tuple(scaled(as_kernel(c), self._written_area(j)) for j, c in powers)
        reason = "Each term of the remaining polynomial gives a beta integral."
        return Continuation(reason, (scaled(self.scale, Sum(areas)),))


def _strongest(integrand: Integrand, end: Scalar, side: int) -> Linear | None:
    """Of the factors that vanish at or beyond one end, the one least like a short polynomial."""
    beyond = [
        f
        for f in integrand.linears
        if len(integrand.kernel.powers) <= 2 or not _is_awkward(f)
        if integrand.sign(f.slope) == side and integrand.sign(f.intercept + f.slope * end) in (0, 1)
    ]

    def strength(f: Linear) -> tuple[bool, int, bool]:
        n = as_integer(f.exponent)
        high = n if n is not None and n > MAX_ELEMENTARY_POWER else 0
        return n is None or n < 0, high, not high and f.root == end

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


def _is_cheaper_expanded(
    integrand: Integrand, polynomial: Kernel, start: Scalar, stop: Scalar
) -> bool:
    degree = integrand.degree(polynomial)
    if integrand.polynomial() is None:
        return degree > _MAX_COFACTOR_DEGREE
    whole = integrand.degree(integrand.kernel)
    # Limits that hold another parameter should leave a polynomial for the next rule.
    dependent = (symbols_of(start) | symbols_of(stop)) & integrand.region.variables
    held = (item for s in (start, stop) for monomial in terms_of(s) for item in monomial)
    # The powers of a root, or of a ratio in several variables, are long sums.
    several = len(dependent) > 1
    curved = any(
        g.free_symbols and (is_radical(g) or (several and (k < 0 or isinstance(g, Poly))))
        for g, k in held
    )
    if dependent and whole <= (_CURVED_CROSSOVER if curved else _EXPANSION_CROSSOVER):
        return True
    expandable = whole < 10 * _MAX_COFACTOR_DEGREE
    return degree > (_EXPANSION_CROSSOVER if expandable else _MAX_COFACTOR_DEGREE)
