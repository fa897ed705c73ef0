"""A kernel as nodes on the arms of its ranges. Each arm runs from a middle point to one end."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import sympy
from flint import acb, arb, fmpq

from symbayes.algebra.cells import factorised
from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import (
    Base,
    Factor,
    Gamma,
    Kernel,
    Total,
    exponential,
    gamma,
    power,
    product,
)
from symbayes.algebra.regions import Interval, Region
from symbayes.exact import balls
from symbayes.exact.balls import Ball
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import (
    HALF,
    PI,
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    from_sympy,
    from_terms,
    linear,
    split,
    substitute,
    symbols_of,
    terms_of,
    univariate,
    variable,
)
from symbayes.integration.quadrature import nodes
from symbayes.integration.quadrature.forms import (
    completed_squares,
    in_simpler_functions,
    without_cancellation,
)
from symbayes.integration.quadrature.functions import FUNCTIONS
from symbayes.integration.quadrature.nodes import (
    UNIT,
    Call,
    Cdf,
    Number,
    Opaque,
    Product,
    Sum,
    Terms,
    alone,
    gathered,
    scaled,
    times,
)
from symbayes.integration.special.beta_series import LowerTail

_ARGUMENT = sympy.Dummy("x")
_MOST_CANCELLED = 16  # how much larger a polynomial's terms may become when it is moved


class _Arm(NamedTuple):
    """x = image, in which the symbol x stands for s; and |dx/dt| = width · s^rate."""

    image: Scalar
    width: Scalar
    rate: int


def arms(kernel: Kernel, axes: Mapping[Symbol, Interval]) -> list[Product]:
    """Integrands over t ≥ 0, whose integrals add up to that of the kernel."""
    found = []
    for chosen in itertools.product(*itertools.starmap(_arms_of, axes.items())):
        rates = [arm.rate for arm in chosen] + [0]
        width = math.prod(_number(arm.width) for arm in chosen)
        writer = _Writer({x: arm.image for x, arm in zip(axes, chosen, strict=True)}, Region(axes))
        found.append(times((Product(width, (rates[0], rates[1])), writer.kernel(kernel))))
    return found


def _arms_of(x: Symbol, axis: Interval) -> Iterator[_Arm]:
    s, one = variable(x), fmpq(1)
    for end, other, side in ((axis.lower, axis.upper, -1), (axis.upper, axis.lower, 1)):
        if end is None:
            yield _Arm(side * s**-1 + (-side if other is None else other), one, -1)
        else:
            width = one if other is None else (end - other) * side / 2
            yield _Arm(end - side * width * s, width, 1)


def _number(s: Scalar) -> Number:
    return nodes.plain(s) if isinstance(s, fmpq) else balls.ball(s)


class _Writer:
    """Polynomials are moved to the end of the arm exactly, so their zeros there come out."""

    def __init__(self, images: Mapping[Symbol, Scalar], region: Region) -> None:
        self.images, self.region = images, region
        self.variables = frozenset(images)
        self.order = [*images, None][:2]

    def kernel(self, kernel: Kernel) -> Product:
        varying, fixed = kernel.flat.split(self.variables)
        rational = not fixed.powers and fixed.exponent == 0
        parts = [Product(nodes.plain(fixed.coefficient) if rational else fixed.ball())]
        parts += (self._raised(self._base(base), e) for base, e in varying.powers.items())
        return times((*parts, nodes.exponential(self._exponent(varying.exponent))))

    def _exponent(self, s: Scalar) -> Terms:
        """Squares are completed only to show the sign of terms that mix the two variables."""
        if all(len(symbols_of(Poly({m: c}))) < 2 for m, c in terms_of(s).items()):
            return self.scalar(s)
        return self._squares(s, lambda terms: alone(Sum(terms)) if terms[1:] else terms[0])

    def _raised(self, base: Product, e: Scalar) -> Product:
        if isinstance(e, fmpq):
            return nodes.raised(base, nodes.plain(e))
        weight = gathered(self.scalar(e))
        return nodes.exponential(tuple(times((weight, p)) for p in nodes.logarithm(base)))

    def _base(self, base: Base) -> Product:
        match base:
            case Total(parts):
                return gathered(tuple(map(self.kernel, parts)))
            case Gamma(argument):
                return self._gamma(argument)
            case Factor():
                return self._factor(base)
        return gathered(self._error_function(base) or self._squares(base, gathered))

    def _squares(self, s: Scalar, joined: Callable[[Terms], Product]) -> Terms:
        squares, rest = completed_squares(s, list(self.images))
        terms = (
            times((gathered(self.scalar(weight)), nodes.raised(joined(self.scalar(root)), 2)))
            for weight, root in squares
        )
        return (*terms, *self.scalar(rest))

    def scalar(self, s: Scalar) -> Terms:
        polynomials: dict[Monomial, dict[Monomial, fmpq]] = {}
        for monomial, c in terms_of(s).items():
            hard = frozenset(item for item in monomial if not self._is_polynomial(*item))
            polynomials.setdefault(hard, {})[monomial - hard] = c
        terms: list[Product] = []
        for hard, polynomial in polynomials.items():
            shifted = self._polynomial(from_terms(polynomial))
            if hard:
                powers = (nodes.raised(self._generator(g), k) for g, k in hard)
                shifted = (times((gathered(shifted), *powers)),)
            terms += shifted
        return tuple(terms)

    def _is_polynomial(self, g: Generator, k: int) -> bool:
        return k > 0 if g in self.variables else not g.free_symbols

    def _polynomial(self, polynomial: Scalar) -> Terms:
        """In powers of s; or of x, if it has no zero at the end and powers of s would cancel."""
        shifted = self._shifted(polynomial)
        x = next(iter(symbols_of(polynomial)), None)
        p = univariate(polynomial, x) if x is not None and len(shifted) > 3 else None
        if p is None or min(sum(term.rates) for term in shifted) > 0:
            return shifted
        image = self._shifted(variable(x))
        reach = abs(sum((term.coefficient for term in image), arb()))
        if min(sum(term.rates) for term in image) < 0:
            reach += 1
        before = sum(abs(c) * reach**k for k, c in enumerate(p.coeffs()))
        if not sum(abs(term.coefficient) for term in shifted) > _MOST_CANCELLED * before:
            return shifted
        powers = (nodes.raised(gathered(image), k) if k else UNIT for k in range(p.length()))
        return tuple(times((Product(c), q)) for c, q in zip(p.coeffs(), powers, strict=True) if c)

    def _shifted(self, polynomial: Scalar) -> Terms:
        groups: dict[tuple[int, int], dict[Monomial, fmpq]] = {}
        for monomial, c in terms_of(substitute(polynomial, self.images)).items():
            powers = dict(monomial)
            rates = powers.pop(self.order[0], 0), powers.pop(self.order[1], 0)
            groups.setdefault(rates, {})[frozenset(powers.items())] = c
        return tuple(Product(_number(from_terms(c)), rates) for rates, c in groups.items())

    def _generator(self, g: Generator) -> Product:
        if isinstance(g, Poly):
            return self._base(g)
        if g.is_Symbol:
            return gathered(self._shifted(variable(g)))
        if g.is_Pow:
            return self._raised(self._base(from_sympy(g.base)), from_sympy(g.exp))
        if (simpler := in_simpler_functions(g)) is not None:
            return self.kernel(simpler)
        name, arguments = type(g).__name__, [from_sympy(argument) for argument in g.args]
        if name == "exp":
            return nodes.exponential(self._exponent(*arguments))
        if name == "log":
            return gathered(nodes.logarithm(self._base(*arguments)))
        if name == "erfc":
            return _erfc(self.scalar(*arguments))
        if name in ("sin", "cos"):
            return self._sine(arguments[0], int(name == "cos"))
        if name in FUNCTIONS:
            return alone(Call(name, self.scalar(*arguments)))
        return self._opaque(partial(balls.ball, variable(g)))

    def _sine(self, angle: Scalar, quarters: int) -> Product:
        """sin(angle + quarters·π/2), turned so that a zero at the end of the arm is sin 0."""
        if all(self._is_polynomial(*item) for monomial in terms_of(angle) for item in monomial):
            start = split(substitute(angle, self.images), self.variables)[1]
            if more := as_integer(2 * start / PI):
                angle, quarters = angle - start, quarters + more
        call = Call("cos" if quarters % 2 else "sin", self.scalar(angle))
        return alone(call, -1 if quarters % 4 > 1 else 1)

    def _error_function(self, s: Scalar) -> Terms:
        """a + b·erf(u) as multiples of erfc(u) and erfc(−u), if they do not cancel."""
        varying = [g for g in s.generators if g.free_symbols] if isinstance(s, Poly) else []
        if len(varying) != 1 or not isinstance(g := varying[0], sympy.erf | sympy.erfc):
            return ()
        if (line := linear(s, g)) is None:
            return ()
        a, b = line if isinstance(g, sympy.erf) else (line[0] + line[1], -line[1])
        if balls.sign(a * a - b * b) < 0:
            return ()
        u = self.scalar(from_sympy(g.args[0]))
        weights = {side: (a - side * b) / 2 for side in (1, -1)}
        return tuple(_erfc(scaled(u, side), _number(w)) for side, w in weights.items() if w != 0)

    def _gamma(self, argument: Scalar) -> Product:
        z = gathered(self.scalar(argument))
        if nodes.sign(z) != nodes.POSITIVE:
            return self._opaque(Gamma(argument).ball)
        pole = UNIT
        if max(z.rates) > 0:
            argument, pole = argument + 1, nodes.raised(z, -1)
        terms = self.scalar(argument)
        call = Call("log_gamma", terms, nodes.logarithm(gathered(terms)))
        return times((pole, nodes.exponential((alone(call),))))

    def _factor(self, factor: Factor) -> Product:
        name = factor.name if isinstance(factor, Function) else ""
        arguments = factor.arguments if isinstance(factor, Function) else ()
        if name == "normal_cdf":
            return _erfc(scaled(self.scalar(*arguments), -arb(HALF).sqrt()), HALF)
        if name == "beta_cdf" and not any(map(symbols_of, arguments[1:])):
            return alone(self._beta_cdf(type(factor), *arguments))
        if name in ("gamma_cdf", "gamma_tail") and not symbols_of(arguments[0]):
            return alone(self._gamma_cdf(type(factor), *arguments, rising=name == "gamma_cdf"))
        return self._opaque(factor.ball, is_probability=name.endswith(("_cdf", "_tail")))

    def _beta_cdf(self, kind: Callable[..., Factor], x: Scalar, a: Scalar, b: Scalar) -> Cdf:
        inverse_beta = product((gamma(a + b), gamma(a, -1), gamma(b, -1)))
        first, second = balls.ball(a), balls.ball(b)
        below, above = LowerTail(first, second), LowerTail(second, first)
        mean = first / (first + second)

        def at(p: arb, q: arb) -> Ball:
            if p.mid() < mean:
                tail = below(p, q)
                return (
                    kind(variable(_ARGUMENT), a, b).ball({_ARGUMENT: p}) if tail is None else tail
                )
            tail = above(q, p)
            return 1 - (
                kind(variable(_ARGUMENT), b, a).ball({_ARGUMENT: q}) if tail is None else tail
            )

        y = cancel(1 - x)
        p, q = self._factored(power(x, 1)), self._factored(power(y, 1))
        density = self._factored(product((inverse_beta, power(x, a - 1), power(y, b - 1))))
        leading = self._factored(inverse_beta * power(x, a) / a)
        return Cdf(at, (p,), (q,), density, leading, lambda p: (1 - p) ** (second - 1))

    def _factored(self, kernel: Kernel) -> Product:
        return self.kernel(without_cancellation(factorised(kernel, self.region)))

    def _gamma_cdf(self, kind: Callable[..., Factor], a: Scalar, x: Scalar, *, rising: bool) -> Cdf:
        cdf = kind(a, variable(_ARGUMENT))
        density = self._factored(product((power(x, a - 1), exponential(-x), gamma(a, -1))))
        argument, excess = (self._base(x),), balls.ball(a - 1)

        def at(p: arb, _: arb) -> Ball:
            return cdf.ball({_ARGUMENT: p})

        if not rising:
            return Cdf(at, argument, (), density, density, lambda e: 1 / (1 - excess * e), False)
        leading = self._factored(power(x, a) * gamma(a + 1, -1))
        return Cdf(at, argument, (), density, leading, lambda e: (-e).exp())

    def _opaque(self, ball: Callable[..., Ball], *, is_probability: bool = False) -> Product:
        def at(*values: arb | acb) -> Ball:
            return ball(dict(zip(self.images, values, strict=True)))

        arguments = tuple(self._shifted(variable(x)) for x in self.images)
        return alone(Opaque(at, arguments, is_probability))


def _erfc(u: Terms, coefficient: Number = 1) -> Product:
    return Product(coefficient, exponent=(alone(Call("log_erfc", u)),))
