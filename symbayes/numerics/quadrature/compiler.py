"""A kernel compiled to nodes, in the variables of one half range on each axis.

Every rewriting is an identity. Its aim is a form in which nothing cancels, so that balls stay
narrow and signs can be read off.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeVar

import sympy
from flint import acb, arb, fmpq, fmpq_poly

from symbayes.algebra.factors import Function, Logarithm
from symbayes.algebra.kernel import Base, Factor, GammaFunction, Kernel, Total
from symbayes.exact import balls
from symbayes.exact.balls import Ball, Point
from symbayes.exact.functions import call_of, record_of
from symbayes.exact.polynomials import has_denominator, linear, split, substitute
from symbayes.exact.scalars import (
    HALF,
    PI,
    UNIT,
    Generator,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    constant_term,
    content,
    from_sympy,
    from_terms,
    symbols_of,
    terms_of,
    univariate,
    variable,
)
from symbayes.numerics.quadrature import functions, hypergeometric, nodes
from symbayes.numerics.quadrature.forms import (
    centred,
    completed_squares,
    in_simpler_functions,
    linear_families,
    location_families,
    over_one_denominator,
    positive_quadratics,
)
from symbayes.numerics.quadrature.location_scale import LocationScale
from symbayes.numerics.quadrature.nodes import (
    EMPTY_PRODUCT,
    CallNode,
    CdfNode,
    LocationScaleNode,
    Number,
    OpaqueNode,
    ProductNode,
    SumNode,
    Terms,
    alone,
    gathered,
    scaled,
    times,
)
from symbayes.numerics.quadrature.rational import long_ratios, polynomial_node, ratio_node
from symbayes.numerics.range_map import HalfRange
from symbayes.runtime.lazy import cached_property
from symbayes.special.incomplete_beta import LowerTail

_Value = TypeVar("_Value")

_ARGUMENT, _NO_AXIS = sympy.Dummy("x"), sympy.Dummy("y")
_MOST_GROWTH = 16  # how much larger a polynomial's terms may become when it is moved
_MANY_QUADRATICS = 4  # fewer are bounded more closely one by one
_MANY_ROWS = 4  # likewise, in two variables


def _number(s: Scalar) -> Number:
    return nodes.plain(s) if isinstance(s, fmpq) else balls.ball(s)


class BoundedFunction(Factor):
    """A function of two `arguments` that is known by its balls, and by a `ceiling` on its size."""

    arguments: tuple[Scalar, Scalar]
    ceiling: Kernel

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.arguments[0]) | symbols_of(self.arguments[1])

    def at(self, *values: Ball) -> Ball:
        """NaN wherever it may not be analytic."""
        raise NotImplementedError

    def ball(self, at: Point) -> Ball:
        return self.at(*(balls.ball(s, at) for s in self.arguments))


class Compiler:
    """Polynomials are shifted exactly to the end of the range, so their zeros there factor out."""

    def __init__(
        self, halves: dict[Symbol, HalfRange], factored: Callable[[Scalar], Kernel]
    ) -> None:
        self.halves, self.factored = halves, factored
        self.variables = frozenset(halves)
        self.order = [*halves, _NO_AXIS][:2]
        self._lower_tails: dict[tuple[Scalar, Scalar], Callable[[arb, arb], arb | None]] = {}
        self._factors: dict[Factor, ProductNode] = {}
        self._monomials: dict[Monomial, list[tuple[tuple[int, int], Scalar | int]]] = {
            UNIT: [((0, 0), 1)]
        }

    @cached_property
    def images(self) -> dict[Symbol, Terms]:
        return {x: self._shifted(variable(x)) for x in self.halves}

    def integrand(self, kernel: Kernel) -> ProductNode:
        """The kernel times |dx/dt| for each variable."""
        rates = [half.rate for half in self.halves.values()] + [0]
        width = math.prod(_number(half.scale) for half in self.halves.values())
        return times((ProductNode(width, (rates[0], rates[1])), self.kernel(kernel)))

    def kernel(self, kernel: Kernel) -> ProductNode:
        varying, fixed = kernel.flat.split(self.variables)
        rational = not fixed.powers and fixed.exponent == 0
        parts = [ProductNode(nodes.plain(fixed.coefficient) if rational else fixed.ball())]
        powers = dict(varying.powers)
        many = len(powers) >= _MANY_QUADRATICS
        for (x, e), group in positive_quadratics(powers).items() if many else ():
            if len(group) >= _MANY_QUADRATICS:
                parts.append(nodes.raised(self._quadratics(x, group.values()), nodes.plain(e)))
                powers = {base: k for base, k in powers.items() if base not in group}
        for family, table in self._tables(powers) if len(self.halves) > 1 else ():
            parts.append(table)
            powers = {base: k for base, k in powers.items() if base not in family}
        parts += (self._raised(self._base(base), e) for base, e in powers.items())
        parts.append(nodes.exponential(self._exponent(varying.exponent)))
        return nodes.with_ratios(times(parts))

    def _quadratics(self, x: Symbol, polynomials: Iterable[fmpq_poly]) -> ProductNode:
        """The product of quadratics with no real root, each as a·((s − centre)² + floor)."""
        half = self.halves[x]
        start, step, rate, scale = balls.ball(half.origin), balls.ball(half.step), half.rate, arb(1)
        centres, floors = [], []
        for p in polynomials:
            c, b, a = p.coeffs()
            gap, floor = -start - b / (2 * a), arb((4 * a * c - b * b) / (4 * a * a))
            lead = step * step if rate > 0 else gap * gap + floor
            scale *= a * lead
            centres.append(gap * step / lead)
            floors.append(floor * (step / lead) ** 2)
        along = (1, 0) if x == self.order[0] else (0, 1)
        call = CallNode(functions.log_quadratics(centres, floors), (ProductNode(1, along),))
        degree = 0 if rate > 0 else -2 * len(centres)
        return ProductNode(scale, (degree * along[0], degree * along[1]), (), (alone(call),))

    def _tables(self, powers: Mapping[Base, Scalar]) -> Iterator[tuple[set[Base], ProductNode]]:
        """Bases in two variables that are one formula over many rows, and their product."""
        taken: set[Base] = set()
        for (x, v, e), rows in location_families(powers).items():
            if len(rows) >= _MANY_ROWS and taken.isdisjoint(rows):
                floor = self.kernel(self.factored(v))
                if nodes.sign(floor) == nodes.STRICT:
                    leads, data = zip(*rows.values(), strict=True)
                    scale = nodes.raised(floor, HALF)
                    node = LocationScaleNode(LocationScale(data), self.images[x], (scale,))
                    table = alone(node, math.prod(map(arb, leads)))
                    taken.update(rows)
                    yield set(rows), nodes.raised(table, nodes.plain(e))
        for (z, side), family in linear_families(powers).items():
            long = len(family) >= _MANY_ROWS and taken.isdisjoint(family)
            if long and (linears := self._linears(z, family)):
                yield set(family), nodes.raised(linears, side)

    def _linears(self, z: Scalar, family: Mapping[Poly, int]) -> ProductNode | None:
        """Π (a + bz)ᶜ for a positive z, as Π aᶜ (1 + bz/a)ᶜ; or in 1/z, if z may grow."""
        inner = self.kernel(self.factored(z))
        if nodes.sign(inner) != nodes.STRICT:
            return None
        grows, scale = min(inner.rates) < 0, arb(1)
        counts: dict[fmpq, int] = {}
        for base, c in family.items():
            a = constant_term(base)
            b = content(Poly({m: k for m, k in base.terms.items() if m}))
            lead, other = (b, a) if grows else (a, b)
            scale *= arb(lead) ** c
            counts[other / lead] = counts.get(other / lead, 0) + c
        u = scaled(nodes.logarithm(inner), -1 if grows else 1)
        table = ProductNode(scale, exponent=(alone(CallNode(functions.log_linears(counts), u)),))
        return times((table, nodes.raised(inner, sum(counts.values()) * grows)))

    def _exponent(self, s: Scalar) -> Terms:
        """Terms that mix the two variables are rewritten only to show their sign."""
        if len(self.halves) == 1 or all(len(symbols_of(Poly({m: HALF}))) < 2 for m in terms_of(s)):
            return self.scalar(s)
        if joined := over_one_denominator(s):
            return self.kernel(joined[0]), *self._exponent(joined[1])
        rest = terms_of(completed_squares(s, list(self.images))[1])
        if any(c > 0 and m and m not in terms_of(s) for m, c in rest.items()):
            return self.scalar(s)  # x/y − x² would gain a term 1/y² that outgrows all others
        return self._squares(s, lambda terms: alone(SumNode(terms)) if terms[1:] else terms[0])

    def _raised(self, base: ProductNode, e: Scalar) -> ProductNode:
        if isinstance(e, fmpq):
            return nodes.raised(base, nodes.plain(e))
        weight = gathered(self.scalar(e))
        return nodes.exponential(tuple(times((weight, p)) for p in nodes.logarithm(base)))

    def _base(self, base: Base) -> ProductNode:
        if isinstance(base, Total):
            return gathered(tuple(map(self.kernel, base.parts)))
        if isinstance(base, Factor):
            if isinstance(base, GammaFunction):
                return self._gamma(base.argument)
            if base not in self._factors:  # a node that recurs is bounded once on each box
                self._factors[base] = self._factor(base)
            return self._factors[base]
        # A sum in both variables keeps its poles, so that each term stays on one axis.
        joined = partial(gathered, poles=len(symbols_of(base)) < 2)
        if isinstance(base, fmpq) or base.slopes is not None:
            return joined(self._shifted(base))
        if len(base.free_symbols) == 1 and (long := polynomial_node(base, *self._place(base))):
            return long
        return joined(self._error_function(base) or self._squares(base, joined))

    def _squares(self, s: Scalar, joined: Callable[[Terms], ProductNode]) -> Terms:
        squares, rest = completed_squares(s, list(self.images))
        terms = (
            times((gathered(self.scalar(weight)), nodes.raised(joined(self.scalar(root)), 2)))
            for weight, root in squares
        )
        return (*terms, *self.scalar(rest))

    def _place(self, s: Scalar) -> tuple[HalfRange, tuple[int, int]]:
        """For a scalar in one variable, its half range and the rates of its s."""
        (x,) = symbols_of(s)
        return self.halves[x], (1, 0) if x == self.order[0] else (0, 1)

    def scalar(self, s: Scalar) -> Terms:
        """Each long rational function of one variable is one node."""
        ratios, rest = long_ratios(s)
        terms: list[ProductNode] = []
        for ratio, coefficient, beside in ratios:
            half, along = self._place(coefficient)
            kept, whole = ratio.apart() if half.rate < 0 else (ratio, fmpq())
            if node := ratio_node(kept, half, along):
                terms.append(times((node, gathered(self._termwise(beside)))))
                rest += whole * beside
            else:
                rest += coefficient * beside
        return (*terms, *self._termwise(rest))

    def _termwise(self, s: Scalar) -> Terms:
        polynomials: dict[Monomial, dict[Monomial, fmpq]] = {}
        for monomial, c in terms_of(s).items():
            hard = frozenset(item for item in monomial if not self._is_polynomial(*item))
            polynomials.setdefault(hard, {})[monomial - hard] = c
        terms: list[ProductNode] = []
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
        """In powers of s; or of x − c, if it has no zero at the end and those of s cancel."""
        shifted = self._shifted(polynomial)
        if len(shifted) <= 3 or min(sum(term.rates) for term in shifted) > 0:
            return shifted
        x = next(iter(symbols_of(polynomial)))
        if (p := univariate(polynomial, x)) is None:
            return shifted
        c, p = centred(p)
        image = self._shifted(variable(x) - c)
        edge, half = sum((arb(term.coefficient) for term in image), arb()), self.halves[x]
        reach = abs(edge) if half.rate > 0 else 1 + (edge * _number(half.step)).max(0)  # may pass c
        size = sum(abs(a) * reach**k for k, a in enumerate(p.coeffs()))
        if not (c or sum(abs(arb(term.coefficient)) for term in shifted) > _MOST_GROWTH * size):
            return shifted
        gap, terms = gathered(image), enumerate(p.coeffs())
        return tuple(times((ProductNode(a), nodes.raised(gap, k))) for k, a in terms if a)

    def _shifted(self, polynomial: Scalar) -> Terms:
        groups: dict[tuple[int, int], Scalar] = {}
        for monomial, c in terms_of(polynomial).items():
            for rates, a in self._monomial(monomial):
                groups[rates] = groups[rates] + a * c if rates in groups else a * c
        return tuple([ProductNode(_number(c), rates) for rates, c in groups.items() if c])

    def _monomial(self, monomial: Monomial) -> list[tuple[tuple[int, int], Scalar | int]]:
        if monomial not in self._monomials:
            powers, (first, second) = dict(monomial), self.order
            across = self._power(first, powers.pop(first, 0))
            down = self._power(second, powers.pop(second, 0))
            rest = Poly({frozenset(powers.items()): fmpq(1)}) if powers else 1
            self._monomials[monomial] = [((i, j), rest * a * b) for i, a in across for j, b in down]
        return self._monomials[monomial]

    def _power(self, x: Symbol, n: int) -> list[tuple[int, Scalar | int]]:
        """The coefficient of each power of s in xⁿ."""
        if not n:
            return [(0, 1)]
        half = self.halves[x]
        start, step, rate = half.origin, half.step, half.rate
        if n == 1 and start:
            return [(0, start), (rate, step)]
        return [
            (rate * k, start ** (n - k) * step**k * math.comb(n, k))
            for k in range(0 if start else n, n + 1)
        ]

    def _generator(self, g: Generator) -> ProductNode:
        if isinstance(g, Poly):
            return self._base(g)
        if g.is_Symbol:
            return gathered(self.images[g])
        if g.is_Pow:
            return self._raised(self._base(from_sympy(g.base)), from_sympy(g.exp))
        if (simpler := in_simpler_functions(g)) is not None:
            return self.kernel(simpler)
        name, given = call_of(g)
        arguments = [*map(from_sympy, given)]
        if name == "exp":
            return nodes.exponential(self._exponent(*arguments))
        if name == "log":
            (s,) = arguments
            is_ratio = has_denominator(s)  # as 1/p − 1
            inner = self.kernel(self.factored(s)) if is_ratio else self._base(s)
            return gathered(nodes.logarithm(inner))
        if name == "erfc":
            return _erfc(self.scalar(*arguments))
        if name in ("sin", "cos"):
            return self._sine(arguments[0], int(name == "cos"))
        if name == "loggamma":
            return _log_gamma(self.scalar(*arguments))
        *parameters, last = arguments
        orders = record_of(g).orders
        if orders and (node := self._hypergeometric(orders[0], parameters, last)) is not None:
            return node
        if not any(map(symbols_of, parameters)) and (
            function := functions.tabled(name, *(balls.ball(p) for p in parameters))
        ):
            return alone(CallNode(function, self.scalar(last)))
        return self._opaque(partial(balls.ball, variable(g)))

    def _hypergeometric(self, p: int, parameters: list[Scalar], z: Scalar) -> ProductNode | None:
        if any(map(symbols_of, parameters)):
            return None
        given = [a if isinstance(a, fmpq) else balls.ball(a) for a in parameters]
        upper, lower = sorted(given[:p], key=float), given[p:]
        # Euler's integral needs an upper parameter between 0 and the only lower one.
        shapes = [b for b in upper if len(lower) == 1 and arb(b) > 0 and arb(lower[0] - b) > 0]
        if shapes and p == 1:
            call = CallNode(hypergeometric.log_kummer(*upper, *lower), self.scalar(z))
            return nodes.exponential((alone(call),))
        if shapes and 0 not in parameters:
            a, b = upper if upper[1] is shapes[-1] else upper[::-1]
            if nodes.sign(gap := self.kernel(self.factored(1 - z))) == nodes.STRICT:
                call = CallNode(hypergeometric.log_gauss(a, b, *lower), nodes.logarithm(gap))
                return nodes.exponential((alone(call),))
        if p > len(lower) or not Function.above_zero(*parameters):
            return None
        return alone(CallNode(hypergeometric.entire(upper, lower), self.scalar(z)))

    def _sine(self, angle: Scalar, quarters: int) -> ProductNode:
        """sin(angle + quarters·π/2), turned so that a zero at the end is sin 0."""
        if all(self._is_polynomial(*item) for monomial in terms_of(angle) for item in monomial):
            moved = {x: h.origin + h.step * variable(x) ** h.rate for x, h in self.halves.items()}
            start = split(substitute(angle, moved), self.variables)[1]
            if more := as_integer(2 * start / PI):
                angle, quarters = angle - start, quarters + more
        call = CallNode(functions.COS if quarters % 2 else functions.SIN, self.scalar(angle))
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

    def _gamma(self, argument: Scalar) -> ProductNode:
        z = gathered(self.scalar(argument))
        if nodes.sign(z) != nodes.STRICT:
            return self._opaque(GammaFunction(argument).ball)
        pole = EMPTY_PRODUCT
        if max(z.rates) > 0:
            argument, pole = argument + 1, nodes.raised(z, -1)
        return times((pole, nodes.exponential((_log_gamma(self.scalar(argument)),))))

    def _factor(self, factor: Factor) -> ProductNode:
        name = factor.name if isinstance(factor, Function) else ""
        arguments = factor.arguments if isinstance(factor, Function) else ()
        if isinstance(factor, Logarithm) and factor.argument.positive:
            return gathered(nodes.logarithm(self.kernel(factor.argument)))
        if isinstance(factor, BoundedFunction):
            given, ceiling = tuple(map(self.scalar, factor.arguments)), self.kernel(factor.ceiling)
            return alone(OpaqueNode(factor.at, given, factor.positive, ceiling, is_regular=True))
        if name == "normal_cdf":
            return _erfc(scaled(self.scalar(*arguments), -arb(HALF).sqrt()), HALF)
        if name == "parabolic_cylinder" and isinstance(arguments[0], fmpq):
            return self._cylinder(arguments[0], arguments[1])
        if name == "beta_cdf" and not any(map(symbols_of, arguments[1:])):
            return alone(self._beta_cdf(type(factor), *arguments))
        if name in ("gamma_cdf", "gamma_tail") and not symbols_of(arguments[0]):
            return alone(self._gamma_cdf(type(factor), *arguments, rising=name == "gamma_cdf"))
        return self._opaque(factor.ball, is_probability=name.endswith(("_cdf", "_tail")))

    def _cylinder(self, p: fmpq, z: Scalar) -> ProductNode:
        """Where z ends up positive, e^(z²/2) is taken out, to cancel against the exponent."""
        u = self.scalar(z)
        grows = nodes.sign(min(u, key=lambda term: term.rates)) > 0
        call = alone(CallNode(functions.log_cylinder(p, grows), u))
        return nodes.exponential((call, *(self.scalar(z * z / 2) if grows else ())))

    def _beta_cdf(self, kind: Callable[..., Factor], x: Scalar, a: Scalar, b: Scalar) -> CdfNode:
        first, second = balls.ball(a), balls.ball(b)
        scale = (first + second).gamma() / first.gamma() / second.gamma()
        below = self._lower_tails.setdefault((a, b), _keeping_last(LowerTail(first, second)))
        above = self._lower_tails.setdefault((b, a), _keeping_last(LowerTail(second, first)))
        mean = first / (first + second)

        def at(p: arb, q: arb) -> arb:
            low = p.mid() < mean
            if (tail := below(p, q) if low else above(q, p)) is None:
                shapes, point = ((a, b), p) if low else ((b, a), q)
                tail = kind(variable(_ARGUMENT), *shapes).ball({_ARGUMENT: point}).real
            return tail if low else 1 - tail

        p, q = self.kernel(self.factored(x)), self.kernel(self.factored(1 - x))
        powers = ProductNode(scale), self._raised(p, a - 1), self._raised(q, b - 1)
        density = nodes.with_ratios(times(powers))
        leading = nodes.with_ratios(times((ProductNode(scale / first), self._raised(p, a))))
        return CdfNode(at, (p,), (q,), density, leading, lambda p: (1 - p) ** (second - 1))

    def _gamma_cdf(
        self, kind: Callable[..., Factor], a: Scalar, x: Scalar, *, rising: bool
    ) -> CdfNode:
        cdf, shape, p = kind(a, variable(_ARGUMENT)), balls.ball(a), self.kernel(self.factored(x))
        decay = ProductNode(shape.rgamma(), exponent=self._exponent(-x))
        density = times((decay, self._raised(p, a - 1)))

        @_keeping_last
        def at(p: arb, _: arb) -> arb:
            return cdf.ball({_ARGUMENT: p}).real

        if not rising:
            return CdfNode(
                at, (p,), (), density, density, lambda e: 1 / (1 - (shape - 1) * e), False
            )
        leading = times((ProductNode((shape + 1).rgamma()), self._raised(p, a)))
        return CdfNode(at, (p,), (), density, leading, lambda e: (-e).exp())

    def _opaque(self, ball: Callable[..., Ball], *, is_probability: bool = False) -> ProductNode:
        def at(*values: arb | acb) -> Ball:
            return ball(dict(zip(self.images, values, strict=True)))

        ceiling = EMPTY_PRODUCT if is_probability else None
        return alone(OpaqueNode(at, tuple(self.images.values()), is_probability, ceiling))


def _keeping_last(cdf: Callable[[arb, arb], _Value]) -> Callable[[arb, arb], _Value]:
    """An integrand may hold a cdf many times, and asks for all of them at each point in turn."""
    last: list[tuple[tuple[arb, arb, int], _Value]] = []  # a ball is slow to hash

    def at(p: arb, q: arb) -> _Value:
        place = p.mid(), p.rad(), balls.precision()
        if not last or (known := last[0])[0] != place:
            last[:] = [known := (place, cdf(p, q))]
        return known[1]

    return at


def _log_gamma(z: Terms) -> ProductNode:
    return alone(CallNode(functions.LOG_GAMMA, z, nodes.logarithm(gathered(z))))


def _erfc(u: Terms, coefficient: Number = 1) -> ProductNode:
    return ProductNode(coefficient, exponent=(alone(CallNode(functions.LOG_ERFC, u)),))
