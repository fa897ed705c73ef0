"""The kernel: coefficient × Π base^exponent × exp(scalar).

It is the one lazy expression of the package. With symbols it is an integrand; without, it is an
exact number that has not been multiplied out, so its digits cost little however long it is.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias, overload

import sympy
from flint import arb, fmpq

from symbayes import limits
from symbayes.errors import DivisionError, InputError
from symbayes.exact import balls, polynomials, scalars
from symbayes.exact.balls import NOWHERE, Ball, Point, RealPoint
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.factoring import cancel, collected, real_power
from symbayes.exact.fold import ScalarFold, T
from symbayes.exact.gammas import LazyPower, gamma_product, known_power
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, as_integer, symbols_of
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import announce, gathered, progress, tick
from symbayes.runtime.records import record

Values: TypeAlias = Mapping[Symbol, Scalar]

_0, _1 = fmpq(0), fmpq(1)
_FREE_DIGITS = 1000  # an exact value this short costs next to nothing
_MANY_PARTS = 20  # of a sum, which then repay taking out even short factors
_SLOW_DIGITS = 10**6  # and one this long may take seconds


class Factor:
    """A base that is not a polynomial: a special function, a sum, an integral, a root.

    A subclass either defines `unfold`, or else `ball`, `exact` and `digits`.
    """

    _ball = 0, arb("nan")  # the last precision that was asked for, and the ball at it

    @property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS

    @property
    def closed(self) -> bool:
        """Whether `exact` is a closed form that the package finds by itself."""
        return True

    @property
    def positive(self) -> bool:
        """Whether it is known to be above zero without computing anything."""
        return False

    @property
    def costly(self) -> bool:
        """Whether its value at each point takes an integral of its own."""
        return False

    @property
    def remark(self) -> str:
        """For a factor that is not `closed`: a sentence on why `exact` is no closed form, if so."""
        return ""

    def give_up(self) -> None:
        """For a factor that is not `closed`: spend no more time on seeking a closed form."""

    def subs(self, values: Values) -> Kernel:
        """The factor with values put in; called only if it holds one of their symbols."""
        raise NotImplementedError

    def unfold(self) -> Kernel | None:
        """The same value in more basic factors, which may cancel against others."""
        return None

    def complement(self) -> Factor | None:
        """For a probability, 1 less its value, which keeps its digits however small it is."""
        return None

    def derivative(self, x: Symbol) -> Kernel | None:
        """Its derivative in one of its symbols, if a formula for that is known."""
        return None

    def ball(self, at: Point) -> Ball:
        """An enclosure at the working precision; wide or NaN if that precision is too low."""
        raise NotImplementedError

    def exact(self) -> Scalar:
        raise NotImplementedError

    def digits(self) -> float:
        """About how many digits `exact` has, found without computing it."""
        return 1

    @cached_property
    def unfolded(self) -> Kernel | None:
        return self.unfold()

    @cached_property
    def exact_once(self) -> Scalar:
        return self.exact()

    def ball_once(self) -> arb:
        """`ball` of a factor with no symbols, kept for as long as its precision is enough."""
        if not self.has_ball():
            self.__dict__["_ball"] = balls.precision(), self.ball(NOWHERE)
        return self._ball[1]

    def has_ball(self) -> bool:
        """Whether `ball_once` is known at the working precision."""
        return self._ball[0] >= balls.precision()

    def __getstate__(self) -> dict[str, Any]:
        """A ball does not pickle, a hash is wrong in another process, and on loading SymPy would
        expand a function such as Γ(10⁶, x) that was left unevaluated."""
        dropped = ("_ball", "_hash", "exact_once")
        return {name: x for name, x in self.__dict__.items() if name not in dropped}


Base: TypeAlias = fmpq | Poly | Factor
_NO_BASES: frozenset[Base] = frozenset()


class Kernel:
    """An immutable product. Build one with `power`, `exponential`, `total` and arithmetic.

    A base under an exponent that is not a whole number is never negative.
    """

    def __init__(
        self, coefficient: fmpq, powers: Mapping[Base, Scalar], exponent: Scalar = _0
    ) -> None:
        self.coefficient = coefficient
        self.powers = powers
        self.exponent = exponent

    def __repr__(self) -> str:
        return f"Kernel({self.coefficient}, {self.powers}, {self.exponent})"

    def __eq__(self, other: object) -> bool:
        """Whether two kernels are written alike; `evaluation.compare` compares their values."""
        return isinstance(other, Kernel) and (self.coefficient, self.powers, self.exponent) == (
            other.coefficient,
            other.powers,
            other.exponent,
        )

    def __hash__(self) -> int:
        return hash((frozenset(self.powers), sum(map(scalars.quick_hash, self.powers.values()))))

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.coefficient, self.powers, self.exponent)

    def __mul__(self, other: Operand) -> Kernel:
        if other is ONE or (self is ONE and isinstance(other, Kernel)):
            return self if other is ONE else as_kernel(other)
        first, second = self, other if isinstance(other, Kernel) else power(other, _1)
        if first.powers and second.powers:
            return product((first, second))
        coefficient = first.coefficient * second.coefficient
        exponent = first.exponent + second.exponent
        return Kernel(coefficient, first.powers or second.powers, exponent) if coefficient else ZERO

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> Kernel:
        return self * as_kernel(other) ** -1

    def __rtruediv__(self, other: Operand) -> Kernel:
        return self**-1 * other

    def __neg__(self) -> Kernel:
        return Kernel(-self.coefficient, self.powers, self.exponent)

    def __add__(self, other: Operand) -> Kernel:
        return total((self, as_kernel(other)))

    def __radd__(self, other: Operand) -> Kernel:
        return total((as_kernel(other), self))

    def __sub__(self, other: Operand) -> Kernel:
        return self + -as_kernel(other)

    def __rsub__(self, other: Operand) -> Kernel:
        return as_kernel(other) + -self

    def __pow__(self, e: Scalar | int) -> Kernel:
        """Each factor raised; unless `e` is whole, every factor must be non-negative."""
        if e == 1 or e == 0:
            return self if e == 1 else ONE
        raised = Kernel(_1, {base: k * e for base, k in self.powers.items()}, self.exponent * e)
        return raised if self.coefficient == 1 else power(self.coefficient, e) * raised

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        exponents = [e.free_symbols for e in self.powers.values() if isinstance(e, Poly)]
        return symbols_of(self.exponent).union(*map(base_symbols, self.powers), *exponents)

    def split(self, symbols: frozenset[Symbol]) -> tuple[Kernel, Kernel]:
        """The factors that hold any of `symbols`, and the rest with the coefficient."""
        inside, outside = polynomials.split(self.exponent, symbols)
        free = [*map(symbols.isdisjoint, map(base_symbols, self.powers))]
        if not any(free):  # itself, if it can be, with all that it has cached
            whole = not outside and self.coefficient == 1
            held = self if whole else Kernel(_1, self.powers, inside)
            return held, ONE if whole else Kernel(self.coefficient, {}, outside)
        holding: dict[Base, Scalar] = {}
        rest = dict(self.powers)
        for (base, e), is_free in zip(self.powers.items(), free, strict=True):
            if not is_free:
                holding[base] = rest.pop(base)
            elif isinstance(e, Poly) and not symbols.isdisjoint(e.free_symbols):
                holding[base], rest[base] = (e, _0) if base == 0 else polynomials.split(e, symbols)
                if not rest[base]:
                    del rest[base]
        return Kernel(_1, holding, inside), Kernel(self.coefficient, rest, outside)

    def subs(self, values: Values) -> Kernel:
        """The kernel with values put in for symbols. At a pole it raises `DivisionError`."""
        if values.keys().isdisjoint(self.symbols):
            return self
        parts = [Kernel(self.coefficient, {}, substitute(self.exponent, values))]
        for base, old in self.powers.items():
            e = substitute(old, values)
            if not isinstance(base, Factor):
                parts.append(power(substitute(base, values), e))
            elif values.keys().isdisjoint(base.symbols):
                parts.append(power(base, e))
            elif isinstance(base, GammaFunction):
                parts.append(gamma(substitute(base.argument, values), e))
            else:
                parts.append(base.subs(values) ** e)
        return product(parts)

    @cached_property
    def flat(self) -> Kernel:
        """The kernel with every factor unfolded, and whatever then cancels gone."""
        inners = [
            (base, e, inner)
            for base, e in self.powers.items()
            if isinstance(base, Factor) and (inner := base.unfolded) is not None
        ]
        if not inners:
            return self
        # The outermost first, so that what cancels early is never unfolded. In a chain of updates
        # each normaliser holds all the earlier ones, whose exponents would otherwise double.
        held = _NO_BASES.union(*[inner.powers for *_, inner in inners]) if inners[1:] else ()
        opened = [
            (base, value_power(inner.flat, e) if as_integer(e) is None else inner**e)
            for base, e, inner in inners
            if base not in held
        ]
        return self.rewritten(opened).flat

    @cached_property
    def positive(self) -> bool:
        """Whether it is known to be above zero without computing anything."""
        return self.coefficient.p > 0 and all(map(surely_positive, self.powers))

    def rewritten(self, changes: Iterable[tuple[Base, Kernel]]) -> Kernel:
        """The kernel with the powers of some bases replaced by other kernels."""
        pairs = list(changes)
        if not pairs:
            return self
        if len(self.powers) == 1 and self.coefficient == 1 and not self.exponent:
            return pairs[0][1]
        kept = dict(self.powers)
        for base, _ in pairs:
            del kept[base]
        return product([Kernel(self.coefficient, kept, self.exponent), *[new for _, new in pairs]])

    @cached_property
    def closed(self) -> bool:
        """Whether the exact value is a closed form that needs no outside integrator."""
        return all(base.closed for base in self.flat.powers if isinstance(base, Factor))

    @property
    def costly(self) -> bool:
        """Whether its value at each point takes an integral of its own."""
        return any(isinstance(base, Factor) and base.costly for base in self.powers)

    @overload
    def ball(self, at: RealPoint = NOWHERE) -> arb: ...
    @overload
    def ball(self, at: Point) -> Ball: ...
    def ball(self, at: Point = NOWHERE) -> Ball:
        """An enclosure at the working precision, with balls put in for the symbols."""
        tick()
        return _KernelBalls(at).kernel(self.flat)

    @cached_property
    def pieces(self) -> tuple[LazyPower, ...]:
        """The factors of the exact value, each with its size, not yet computed."""
        flat = self.flat
        pieces = [known_power(flat.coefficient, _1)]
        gammas = []
        for base, e in flat.powers.items():
            if not isinstance(base, Factor):
                pieces.append(known_power(base, e))
            elif isinstance(base, GammaFunction) and (n := as_integer(e)) is not None:
                gammas.append((base.argument, n))
            else:
                pieces.append(LazyPower(partial(getattr, base, "exact_once"), base.digits(), e))
        return (*pieces, *gamma_product(gammas)) if gammas else tuple(pieces)

    @cached_property
    def digits(self) -> float:
        """About how many digits the exact value has, found without computing it."""
        return math.fsum(piece.digits * _times_over(piece.exponent) for piece in self.pieces)

    def exact_powers(self) -> list[tuple[Scalar, Scalar]]:
        """The exact value as bases and exponents, apart from its factor exp(`flat.exponent`)."""
        formulas: dict[Base, Scalar] = {
            b: e for b, e in self.flat.powers.items() if isinstance(b, Poly) and b.free_symbols
        }
        numbers = self.flat / Kernel(_1, formulas) if formulas else self  # θⁿ is short for any n
        limits.require(
            numbers.digits,
            limits.EXACT_DIGITS,
            "digits to write down exactly",
            "Ask for .evalf(), .log() or the derivation, which work at any size.",
        )
        if numbers.digits > _SLOW_DIGITS:
            announce()
        return [(piece.compute(), piece.exponent) for piece in progress(self.pieces, "factors")]

    @cached_property
    def exact(self) -> Scalar:
        """The exact value, multiplied out; refused at once if it is too long."""
        if not self.flat.powers and not self.flat.exponent:
            return self.flat.coefficient
        factors: list[Scalar] = []
        merged: dict[Scalar, Scalar] = {}
        for base, e in self.exact_powers():
            if isinstance(base, fmpq) and as_integer(e) is not None:
                factors.append(real_power(base, e))
            else:
                merged[base] = merged.get(base, _0) + e
        factors += (real_power(base, e) for base, e in merged.items())
        if self.flat.exponent != 0:
            factors.append(scalars.apply(sympy.exp, cancel(self.flat.exponent)))
        return collected(balanced(operator.mul, factors, _1))


Operand: TypeAlias = Kernel | Base | int

ONE = Kernel(_1, {})
ZERO = Kernel(_0, {})


class KernelFold(ScalarFold[T]):
    """The walk over a kernel as it is written. Nothing is unfolded, so no rule's value is read."""

    def exp(self, exponent: Scalar) -> T:
        raise NotImplementedError

    def factor(self, factor: Factor) -> T:
        raise NotImplementedError

    def base(self, base: Base) -> T:
        return self.factor(base) if isinstance(base, Factor) else self.scalar(base)

    def raised(self, base: T, e: Scalar) -> T:
        if isinstance(e, fmpq) and e.q == 1:
            return base if e == 1 else self.whole_power(base, int(e.p))
        return self.power(base, self.scalar(e))

    def kernel(self, kernel: Kernel) -> T:
        factors = [self.exp(kernel.exponent)] if kernel.exponent else []
        for base, e in kernel.powers.items():
            factors.append(self.raised(self.base(base), e))
        return self.multiply(kernel.coefficient, factors)


class _KernelBalls(balls.ScalarBalls, KernelFold[Ball]):
    def exp(self, exponent: Scalar) -> Ball:
        return self.scalar(exponent).exp()

    def factor(self, factor: Factor) -> Ball:
        return factor.ball(self.at) if factor.symbols else factor.ball_once()


def _times_over(exponent: Scalar) -> int:
    """How many copies of a base its power takes to write down."""
    return min(int(abs(exponent).ceil()), 10**18) if isinstance(exponent, fmpq) else 1


def base_symbols(base: Base) -> frozenset[Symbol]:
    if isinstance(base, Poly):
        return base.free_symbols
    return base.symbols if isinstance(base, Factor) else NO_SYMBOLS


def as_kernel(x: Operand) -> Kernel:
    return x if isinstance(x, Kernel) else power(x, _1)


def exponential(exponent: Scalar) -> Kernel:
    """exp(exponent)."""
    return Kernel(_1, {}, exponent)


def power(base: Base | int, exponent: Scalar | int) -> Kernel:
    """base^exponent, with 0^0 = 1."""
    e = fmpq(exponent) if isinstance(exponent, int) else exponent
    if not e:
        return ONE
    if isinstance(base, Poly):
        return _polynomial_power(base, e)
    if isinstance(base, Factor):
        return Kernel(_1, {base: e})
    base = fmpq(base) if isinstance(base, int) else base
    if base == 1:
        return ONE
    if e == 1:
        return Kernel(base, {})
    n = as_integer(e)
    if base == 0 and not symbols_of(e):
        if balls.sign(e) < 0:
            raise DivisionError("Division by zero.")
        return ZERO
    if base < 0 and n is None and not symbols_of(e):
        raise InputError(f"The power ({base})^({e}) is not a real number.")
    if n == -1:
        return Kernel(1 / base, {})
    if base < 0 and n is not None:
        return -power(-base, e) if n % 2 else power(-base, e)
    return Kernel(_1, {base: e})


def _polynomial_power(base: Poly, e: Scalar) -> Kernel:
    if isinstance(base.lone_generator, sympy.Symbol):
        return Kernel(_1, {base: e})
    if len(base.terms) == 1:
        ((monomial, c),) = base.terms.items()
        # (uv)^e is u^e v^e only for a whole e, or for u and v that cannot be negative.
        if as_integer(e) is not None or (c > 0 and all(_unsigned(g) for g, _ in monomial)):
            if c == 1 and all(type(g) is sympy.Symbol for g, _ in monomial):
                return Kernel(_1, {scalars.variable(g): k * e for g, k in monomial})
            return product((power(c, e), *[_generator_power(g, k * e) for g, k in monomial]))
    scale = scalars.content(base)
    if scale == 1:
        return Kernel(_1, {base: e})
    return power(scale, e) * Kernel(_1, {base / scale: e})


def _unsigned(g: scalars.Generator) -> bool:
    return g is sympy.pi or isinstance(g, sympy.exp) or scalars.is_radical(g)


def _generator_power(g: scalars.Generator, e: Scalar) -> Kernel:
    if isinstance(g, sympy.Symbol):
        return Kernel(_1, {scalars.variable(g): e})
    if isinstance(g, Poly):
        return power(g, e)
    if isinstance(g, sympy.exp) or g is sympy.E:
        return exponential(scalars.from_sympy(g.as_base_exp()[1]) * e)
    if g.is_Pow:
        return power(scalars.from_sympy(g.base), scalars.from_sympy(g.exp) * e)
    return Kernel(_1, {scalars.variable(g): e})


def value_power(kernel: Kernel, e: Scalar) -> Kernel:
    """A power of a non-negative kernel whose separate factors may be negative."""
    if as_integer(e) is not None or all(map(surely_positive, kernel.powers)):
        return kernel**e
    factors = len(kernel.powers) + (kernel.coefficient < 0)
    if factors == 1 and all(k == 1 for k in kernel.powers.values()):
        return kernel**e
    return power(Total((kernel,)), e)


def surely_positive(base: Base) -> bool:
    """Whether a base is known to be above zero without computing anything."""
    if isinstance(base, Factor):
        return base.positive
    return base.p > 0 if isinstance(base, fmpq) else base == scalars.PI


def product(kernels: Iterable[Kernel]) -> Kernel:
    tick()
    coefficient: fmpq = _1
    exponent: Scalar = _0
    powers: dict[Base, Scalar] = {}
    parts, count = kernels if isinstance(kernels, tuple) else gathered(kernels, "factors"), 0
    for kernel in parts:
        if kernel.coefficient is not _1:
            coefficient *= kernel.coefficient
        if kernel.exponent:
            exponent += kernel.exponent
        powers.update(kernel.powers)  # whole dicts and sets bring their slow hashes along
        count += len(kernel.powers)
    if len(powers) < count:
        _add_shared(powers, parts)
    return Kernel(coefficient, powers, exponent) if coefficient else ZERO


def _add_shared(powers: dict[Base, Scalar], parts: Sequence[Kernel]) -> None:
    """Give each base that several parts hold, not its last exponent, but the sum of them all."""
    later: set[Base] = set()
    zeros = []
    for kernel in reversed(parts):
        bases = set(kernel.powers)
        for base in bases & later:
            e = powers[base] = powers[base] + kernel.powers[base]
            if not e:
                zeros.append(base)
        later |= bases
    for base in zeros:
        if not powers.get(base, _1):
            del powers[base]


def total(kernels: Iterable[Kernel]) -> Kernel:
    """The sum of kernels, as a kernel."""
    parts = tuple([kernel for kernel in gathered(kernels, "terms") if kernel.coefficient])
    if len(parts) == 1:
        return parts[0]
    if all(not part.powers and part.exponent == 0 for part in parts):
        return as_kernel(balanced(operator.add, (part.coefficient for part in parts), _0))
    return Kernel(_1, {Total(parts): _1})


@record
class Total(Factor):
    """A sum of kernels."""

    parts: tuple[Kernel, ...]
    reduced: bool = False

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        return NO_SYMBOLS.union(*(part.symbols for part in self.parts))

    @cached_property
    def closed(self) -> bool:
        return all(part.closed for part in self.parts)

    @cached_property
    def positive(self) -> bool:
        return all(part.positive or part.flat.positive for part in self.parts)

    def subs(self, values: Values) -> Kernel:
        return total(part.subs(values) for part in self.parts)

    def unfold(self) -> Kernel | None:
        """Take out long factors that the parts share, so that they cancel in a ratio."""
        if self.reduced or len(self.parts) == 1 or self.symbols:
            return None
        first, many = self.parts[0].flat, len(self.parts) > _MANY_PARTS
        shared: dict[Base, Scalar] = {
            base: e
            for base, e in first.powers.items()
            if isinstance(base, Factor) and (many or not isinstance(base, GammaFunction))
            if all(part.flat.powers.get(base) == e for part in self.parts)
        }
        if shared:  # such as the marginal likelihood, under every piece of a posterior mean
            outside = Kernel(_1, shared)
            return outside * total(part.flat / outside for part in self.parts)
        common = Kernel(
            _1, {b: e for b, e in first.powers.items() if isinstance(b, fmpq | GammaFunction)}
        )
        if common.digits < _FREE_DIGITS:
            return None
        rest = Total(tuple(part / common for part in self.parts), reduced=True)
        return common * rest if rest.digits() < self.digits() / 10 else None

    def ball(self, at: Point) -> Ball:
        return sum((part.ball(at) for part in progress(self.parts, "terms")), arb())

    def exact(self) -> Scalar:
        return balanced(operator.add, (part.exact for part in progress(self.parts, "terms")), _0)

    def digits(self) -> float:
        return self._digits

    @cached_property
    def _digits(self) -> float:
        sizes = [part.digits for part in self.parts]
        # Parts share much of their denominators.
        return min(sum(sizes), max(sizes) * math.sqrt(len(sizes)))


@record
class GammaFunction(Factor):
    """Γ(argument). Build it with `gamma`, which knows the poles."""

    argument: Scalar

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GammaFunction) and self.argument == other.argument

    def __hash__(self) -> int:
        return scalars.quick_hash(self.argument)

    @property
    def symbols(self) -> frozenset[Symbol]:
        return symbols_of(self.argument)

    @property
    def positive(self) -> bool:
        return surely_positive(self.argument)

    def derivative(self, x: Symbol) -> Kernel:
        z = self.argument
        return gamma(z) * scalars.apply(sympy.digamma, z) * polynomials.derivative(z, x)

    def ball(self, at: Point) -> Ball:
        return balls.ball(self.argument, at).gamma()

    def exact(self) -> Scalar:
        return gamma(self.argument).exact

    def digits(self) -> float:
        return gamma(self.argument).digits


def gamma(argument: Scalar, exponent: Scalar | int = _1) -> Kernel:
    """Γ(argument)^exponent. At a pole the reciprocal is zero."""
    n = as_integer(argument)
    if n is not None and n <= 2:
        return ONE if n > 0 else power(0, -exponent)
    return power(GammaFunction(argument), exponent)
