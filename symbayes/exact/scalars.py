"""Scalars: FLINT rationals, and sparse polynomials for everything that is not rational.

A `Poly` has rational coefficients and integer powers, negative ones too, of *generators*.
A generator is a SymPy symbol, a SymPy expression that is not arithmetic (`pi`, `sqrt(2)`,
`log(x)`), or another `Poly` that stands in a denominator. Arithmetic returns an `fmpq` whenever
the result is rational, so `isinstance(s, fmpq)` is the test for that.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any, Protocol, TypeAlias, TypeGuard

import sympy
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx, fmpq_poly
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.functions.special.hyper import TupleArg

from symbayes import limits
from symbayes.errors import DivisionError
from symbayes.runtime.lazy import cached_property, kept_on_argument
from symbayes.runtime.progress import start_clock, tick

Symbol: TypeAlias = sympy.Symbol
Expr: TypeAlias = sympy.Expr


class Indeterminate(Protocol):
    """A generator that is a SymPy expression. SymPy has no types, so this states what we use."""

    args: tuple[Expr, ...]
    free_symbols: set[Symbol]
    func: Any
    is_Symbol: bool
    is_Atom: bool
    is_Number: bool
    is_Add: bool
    is_Pow: bool
    is_integer: bool | None
    base: Expr  # these two only of a power
    exp: Expr

    def __hash__(self) -> int: ...
    def as_base_exp(self) -> tuple[Expr, Expr]: ...
    def atoms(self, *types: type) -> set[Expr]: ...
    def diff(self, x: Symbol, /) -> Expr: ...


Generator: TypeAlias = "Indeterminate | Poly"
Monomial: TypeAlias = frozenset[tuple[Generator, int]]

UNIT: Monomial = frozenset()
NO_SYMBOLS: frozenset[Symbol] = frozenset()
HALF = fmpq(1, 2)
_0, _1 = fmpq(0), fmpq(1)
DIGITS_PER_BIT = 0.3  # near enough to log₁₀ 2 for estimates of size
_PYTHON_TERMS = 12  # up to so many, a product does not repay the conversion to FLINT
_MANY_TERMS = 32  # below so many, neither an estimate of size nor a dense form repays its cost
_ROOT_ORDER, _RADICAND_DIGITS = 100, 200  # past either, SymPy takes seconds over a root
_CANCELLING_DIGITS = 10**4  # the extra precision that SymPy may use where digits cancel
_VANISHING_LOG = 2.0**-20  # SymPy tests a sign at 24 bits, and may take a smaller logarithm for 0
# At a whole or half-whole argument, SymPy unrolls these by a recurrence with so many steps.
_RECURRING = (sympy.zeta, sympy.polygamma, sympy.loggamma, sympy.uppergamma, sympy.lowergamma)
_RECURRENCES = 1000
_KEPT_MONOMIALS = 512  # a model has few, and meets each of them many times
_SIMPLER = "Give some symbols values, or write the expression as a product of short factors."


class Poly:
    """An immutable sparse Laurent polynomial that is not a rational constant."""

    factors: tuple[fmpq, Mapping[Poly, int]] | None = None
    """Its factorisation, once `factoring.factor` has found it."""
    fraction: tuple[fmpq, Mapping[Poly, int]] | None = None
    """The same over one denominator, with no polynomial split any further."""

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms = terms

    @cached_property
    def generators(self) -> tuple[Generator, ...]:
        return tuple({g: None for monomial in self.terms for g, _ in monomial})

    @cached_property
    def free_symbols(self) -> frozenset[Symbol]:
        if len(self.terms) > _MANY_TERMS:
            return NO_SYMBOLS.union(*map(symbols_in, self.generators))
        return NO_SYMBOLS.union(*map(monomial_symbols, self.terms))

    @cached_property
    def _hash(self) -> int:
        return sum([hash((monomial, c.p, c.q)) for monomial, c in self.terms.items()])

    @cached_property
    def slopes(self) -> dict[Symbol, fmpq] | None:
        """The coefficient of each symbol, if this is a rational plus multiples of symbols."""
        found = {}
        for monomial, c in self.terms.items():
            for g, k in monomial:
                if k != 1 or len(monomial) > 1 or not isinstance(g, sympy.Symbol):
                    return None
                found[g] = c
        return found

    @cached_property
    def lone_generator(self) -> Generator | None:
        """The generator g, if this polynomial is just g."""
        if len(self.terms) == 1:
            ((monomial, coefficient),) = self.terms.items()
            if coefficient == 1 and len(monomial) == 1:
                ((g, power),) = monomial
                return g if power == 1 else None
        return None

    @cached_property
    def dense(self) -> fmpq_poly | None:
        """It in FLINT, if it is a long polynomial in one symbol with few powers missing."""
        if len(self.terms) < _MANY_TERMS or not isinstance(x := self.generators[0], sympy.Symbol):
            return None
        return univariate(self, x) if max(_powers(self, x)) < 4 * len(self.terms) else None

    def __reduce__(self) -> tuple[type[Poly], tuple[dict[Monomial, fmpq]]]:
        return Poly, (self.terms,)  # a cached hash is wrong in another process

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Poly) and self.terms == other.terms)

    def __repr__(self) -> str:
        return written(to_sympy(self))

    def __neg__(self) -> Poly:
        return self._scaled(-1)

    def _scaled(self, by: fmpq | int) -> Poly:
        """A multiple that is not zero, which has the same factors."""
        found = Poly({monomial: c * by for monomial, c in self.terms.items()})
        if self.factors is not None:
            found.factors = self.factors[0] * by, self.factors[1]
        return found

    def __add__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, Poly):
            return add((self, other))
        if not isinstance(other, (fmpq, int)):
            return NotImplemented
        if not other:
            return self
        terms = self.terms.copy()
        if constant := terms.pop(UNIT, _0) + other:
            terms[UNIT] = constant
        return Poly(terms)

    __radd__ = __add__

    def __sub__(self, other: Scalar | int) -> Scalar:
        return self + -other if other else self

    def __rsub__(self, other: Scalar | int) -> Scalar:
        return self._complement if other == 1 else -self + other

    @cached_property
    def _complement(self) -> Scalar:
        """1 − p, which nearly every model of a probability asks for several times."""
        return -self + 1

    def __mul__(self, other: Scalar | int) -> Scalar:
        if isinstance(other, (fmpq, int)):
            if other == 1:
                return self
            return self._scaled(other) if other else fmpq()
        if not isinstance(other, Poly):
            return NotImplemented
        if (count := len(self.terms) * len(other.terms)) > _MANY_TERMS:
            limits.require(count, limits.PRODUCTS, "products", _SIMPLER)
            self._require_short_product(other)
            generators = tuple(dict.fromkeys(self.generators + other.generators))
            # FLINT lists every generator in every term.
            if min(len(self.terms), len(other.terms)) > _PYTHON_TERMS > len(generators):
                (a, low), (b, lower) = (p._in_flint(generators) for p in (self, other))
                return from_flint(a * b, generators) * low * lower
        terms: dict[Monomial, fmpq] = {}
        times = monomial_product if count > _MANY_TERMS else _kept_product
        for left, c in self.terms.items():
            tick()
            for right, d in other.terms.items():
                monomial = times(left, right)
                terms[monomial] = terms[monomial] + c * d if monomial in terms else c * d
        return _reduce_radicals(from_terms(terms))

    __rmul__ = __mul__

    def __truediv__(self, other: Scalar | int) -> Scalar:
        return self * raised(fmpq(other) if isinstance(other, int) else other, -1)

    def __rtruediv__(self, other: Scalar | int) -> Scalar:
        return self**-1 * other

    def __pow__(self, n: int) -> Scalar:
        if n in (0, 1):
            return self if n else fmpq(1)
        if len(self.terms) == 1:
            ((monomial, c),) = self.terms.items()
            plain = frozenset([(g, k * n) for g, k in monomial if not isinstance(g, Poly)])
            c = raised_rational(c, n)
            result = _reduce_radicals(Poly({plain: c})) if plain else c
            for g, k in monomial:
                if isinstance(g, Poly):
                    result *= g ** (k * n)
            return result
        if n == 2:
            return self * self
        if n > 0 and self._has_short_power(n):
            shifted, lowest = self._in_flint(self.generators)
            return from_flint(shifted**n, self.generators) * lowest**n
        scale = content(self)
        base = self if scale == 1 else self._scaled(1 / scale)
        return Poly({frozenset({(base, n)}): raised_rational(scale, n)})

    def _in_flint(self, generators: Sequence[Generator]) -> tuple[fmpq_mpoly, Scalar]:
        """A FLINT polynomial, which has no negative powers, and the monomial that multiplies it."""
        lowest, rest = without_lowest_monomial(self)
        return to_flint(rest, generators), from_terms({lowest: _1})

    def _span(self, g: Generator) -> int:
        powers = _powers(self, g)
        return max(powers) - min(powers)

    def _require_short_product(self, other: Poly) -> None:
        terms = len(self.terms) * len(other.terms)
        bits = sum(max(map(fmpq.height_bits, p.terms.values())) for p in (self, other))
        height = bits * DIGITS_PER_BIT
        if terms * height > limits.POLYNOMIAL_DIGITS:
            if len({*self.generators, *other.generators}) < _PYTHON_TERMS:
                terms = most_terms({self: 2} if self == other else {self: 1, other: 1})
            limits.require(
                terms * height, limits.POLYNOMIAL_DIGITS, "digits in a product", _SIMPLER
            )

    def _has_short_power(self, n: int) -> bool:
        terms, height = most_terms({self: n}), max(map(digits_of, self.terms.values()))
        return terms <= limits.EXPANDED_TERMS and terms * n * height <= 10 * limits.EXACT_DIGITS


Scalar: TypeAlias = fmpq | Poly


def monomial_product(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    both = left | right
    if len(dict(both)) == len(left) + len(right):  # no generator is shared
        return both
    powers = dict(left)
    for g, k in right:
        powers[g] = powers.get(g, 0) + k
    return frozenset([item for item in powers.items() if item[1]])


_kept_product = lru_cache(maxsize=_KEPT_MONOMIALS)(monomial_product)


@lru_cache(maxsize=_KEPT_MONOMIALS)
def monomial_symbols(monomial: Monomial) -> frozenset[Symbol]:
    return NO_SYMBOLS.union(*[symbols_in(g) for g, _ in monomial])


def _powers(p: Poly, g: Generator) -> list[int]:
    return [dict(monomial).get(g, 0) for monomial in p.terms]


def is_radical(g: Generator | None) -> TypeGuard[Indeterminate]:
    """Whether a generator is a root, u^(1/q)."""
    return isinstance(g, sympy.Pow) and g.exp.is_Rational and g.exp.p == 1


def is_function(g: Generator) -> bool:
    """Whether a generator is anything but a symbol, a root or a sum: log(x), say, or π."""
    return not (isinstance(g, Poly) or g.is_Symbol or is_radical(g))


def is_shallow(g: Indeterminate) -> bool:
    """Whether it is an atom or a function of atoms, so that SymPy need not search it."""
    return g.is_Atom or all(a.is_Atom for a in g.args)


def _reduce_radicals(s: Scalar) -> Scalar:
    """Turn sqrt(u)^2 back into u."""
    if isinstance(s, fmpq) or sympy.Pow not in [type(g) for m in s.terms for g, _ in m]:
        return s
    reduced = [*map(_reduced_monomial, s.terms)]
    if reduced.count(None) == len(reduced):
        return s
    terms = zip(s.terms.items(), reduced, strict=True)
    return add([from_terms({m: c}) if new is None else new * c for (m, c), new in terms])


@lru_cache(maxsize=_KEPT_MONOMIALS)
def _reduced_monomial(monomial: Monomial) -> Scalar | None:
    """None if it has no root to reduce."""
    whole = {g: k // g.exp.q for g, k in monomial if is_radical(g) and abs(k) >= g.exp.q}
    taken = frozenset([(g, -k * g.exp.q) for g, k in whole.items()])
    part = from_terms({monomial_product(monomial, taken): _1})
    for g, k in whole.items():
        part = part * raised(from_sympy(g.base), k)
    found = add([_one_square_root(m, a) for m, a in terms_of(part).items()])
    return None if terms_of(found) == {monomial: _1} else found


def _one_square_root(monomial: Monomial, c: fmpq) -> Scalar:
    """A term with its square roots of whole numbers as one, above the line: √2/√6 is √3/3."""
    roots = {(g, k) for g, k in monomial if is_radical(g) and g.exp.q == 2 and g.base.is_Integer}
    if [k for _, k in roots] in ([], [1]) or any(g.base.p < 0 for g, _ in roots):
        return from_terms({monomial: c})
    radicand = 1
    for g, k in roots:
        common = math.gcd(radicand, g.base.p)
        c *= common * fmpq(g.base.p) ** (k // 2)
        radicand = radicand * g.base.p // common**2
    root = {(sympy.Pow(radicand, sympy.S.Half, evaluate=False), 1)} if radicand > 1 else set()
    return from_terms({monomial.difference(roots) | root: c})


def from_terms(terms: Mapping[Monomial, fmpq]) -> Scalar:
    """The scalar with these terms, of which some may be zero."""
    kept = dict(terms) if all(terms.values()) else {m: c for m, c in terms.items() if c}
    if len(kept) == 1 and UNIT in kept:
        return kept[UNIT]
    return Poly(kept) if kept else fmpq()


def terms_of(s: Scalar) -> Mapping[Monomial, fmpq]:
    return s.terms if isinstance(s, Poly) else {UNIT: s} if s else {}


@lru_cache(maxsize=256, typed=True)  # so that its hash and factors are found once
def variable(g: Generator) -> Poly:
    """A symbol, or any other generator, as a scalar."""
    p = Poly({frozenset({(g, 1)}): _1})
    p.generators, p.lone_generator = (g,), g
    if isinstance(g, sympy.Symbol):  # known at once, and asked of nearly every variable
        p.slopes = {g: _1}
        p.free_symbols = frozenset(p.slopes)
    return p


def unused_symbols(names: Sequence[str], taken: Container[str]) -> tuple[Symbol, ...]:
    """Symbols with these names, or with a number after each if any of the names is taken."""
    suffixes = itertools.chain([""], map(str, itertools.count(1)))
    suffix = next(s for s in suffixes if not any(name + s in taken for name in names))
    return tuple(sympy.Symbol(name + suffix) for name in names)


def add(scalars: Iterable[Scalar | int]) -> Scalar:
    """The sum of many scalars, in linear time."""
    terms: dict[Monomial, fmpq] = {}
    constant = _0
    for s in scalars:
        if not isinstance(s, Poly):
            constant += s
        elif not terms:
            terms.update(s.terms)
        else:
            for monomial, c in s.terms.items():
                terms[monomial] = terms[monomial] + c if monomial in terms else c
    if not terms:
        return constant
    terms[UNIT] = terms.get(UNIT, _0) + constant
    return from_terms(terms)


def quick_hash(s: Scalar) -> int:
    """A hash that spares FLINT's own for rationals, which builds a Fraction every time."""
    return hash(s.p) ^ s.height_bits() if isinstance(s, fmpq) else hash(s)


def digits_of(s: Scalar) -> float:
    """About how many digits it takes to write a scalar down."""
    if isinstance(s, fmpq):
        return math.log10(abs(int(s.p)) or 1) + math.log10(int(s.q))
    return sum(1 + digits_of(c) for c in s.terms.values())


def most_terms(powers: Mapping[Poly, int]) -> int:
    """A bound on the terms of a product of powers: by its degrees, or by its choices of terms."""
    generators = {g for p in powers for g in p.generators}
    dense = math.prod(sum(n * p._span(g) for p, n in powers.items()) + 1 for g in generators)
    return min(dense, math.prod(math.comb(n + len(p.terms) - 1, n) for p, n in powers.items()))


def raised_rational(base: fmpq, n: int) -> fmpq:
    if n < 0 and not base:
        raise DivisionError("Division by zero.")
    if abs(n) * base.height_bits() < limits.EXACT_DIGITS:
        return base**n
    if base.q == 1 and abs(base.p) <= 1:  # FLINT refuses a huge exponent, even on 1
        return base ** (2 - n % 2)
    limits.require(
        min(abs(n), 10**18) * digits_of(base),
        limits.EXACT_DIGITS,
        "digits",
        "Ask for .evalf() or .log(), which need no exact value.",
    )
    return base**n


def raised(base: Scalar, n: int) -> Scalar:
    """base^n, refused if it is too large to hold."""
    return raised_rational(base, n) if isinstance(base, fmpq) else base**n


def as_integer(s: Scalar | None) -> int | None:
    """The scalar as an int, if it is a whole number."""
    return int(s.p) if isinstance(s, fmpq) and s.q == 1 else None


def symbols_of(s: Scalar | None) -> frozenset[Symbol]:
    return s.free_symbols if isinstance(s, Poly) else NO_SYMBOLS


def symbols_in(g: Generator) -> frozenset[Symbol]:
    if type(g) is sympy.Symbol:
        return variable(g).free_symbols
    return g.free_symbols if isinstance(g, Poly) else _free_symbols(g)


@kept_on_argument  # SymPy walks the whole expression each time
def _free_symbols(g: Indeterminate) -> frozenset[Symbol]:
    return frozenset(g.free_symbols)


def constant_term(s: Scalar) -> fmpq:
    return s.terms.get(UNIT, _0) if isinstance(s, Poly) else s


def content(p: Poly) -> fmpq:
    """The positive rational that leaves coprime integer coefficients when divided out."""
    return reduce(fmpq.gcd, p.terms.values(), _0)


def lowest_monomial(p: Poly) -> Monomial:
    """The greatest monomial that divides every term."""
    if len(p.terms) == 1:
        return next(iter(p.terms))
    powers: dict[Generator, list[int]] = {}
    for monomial in p.terms:
        for g, k in monomial:
            powers.setdefault(g, []).append(k)
    lowest = ((g, min(ks if len(ks) == len(p.terms) else [0, *ks])) for g, ks in powers.items())
    return frozenset([item for item in lowest if item[1]])


def without_lowest_monomial(p: Poly) -> tuple[Monomial, Scalar]:
    monomial = lowest_monomial(p)
    if not monomial:
        return monomial, p
    inverse = frozenset((g, -k) for g, k in monomial)
    return monomial, from_terms({monomial_product(m, inverse): c for m, c in p.terms.items()})


def univariate(s: Scalar, x: Symbol) -> fmpq_poly | None:
    """The scalar as a FLINT polynomial in x alone, if it is one of moderate degree."""
    if isinstance(s, fmpq):
        return fmpq_poly([s])
    if s.generators != (x,):
        return None
    if s.slopes is not None:
        return fmpq_poly([constant_term(s), s.slopes[x]])
    powers = dict(zip(_powers(s, x), s.terms.values(), strict=True))
    if min(powers) < 0 or max(powers) > limits.POINTS:
        return None
    return fmpq_poly([powers.get(k, fmpq()) for k in range(max(powers) + 1)])


def to_flint(s: Scalar, generators: Sequence[Generator]) -> fmpq_mpoly:
    """A polynomial with no negative powers as an `fmpq_mpoly` in the given generators."""
    context = fmpq_mpoly_ctx.get(("x", len(generators)), "lex")
    rows = ((dict(monomial), c) for monomial, c in terms_of(s).items())
    return context.from_dict({tuple(row.get(g, 0) for g in generators): c for row, c in rows})


def from_flint(p: fmpq_mpoly, generators: Sequence[Generator]) -> Scalar:
    tick()
    terms = {
        frozenset((g, int(k)) for g, k in zip(generators, powers, strict=True) if k): c
        for powers, c in p.terms()
    }
    return _reduce_radicals(from_terms(terms))


def from_sympy(expr: Expr) -> Scalar:
    """An exact, finite SymPy expression as a scalar."""
    if expr.is_Rational:
        return fmpq(expr.p, expr.q)
    if expr.is_Symbol:
        return variable(expr)
    tick()
    if expr.is_Add:
        return add(map(from_sympy, expr.args))
    if expr.is_Mul:
        return math.prod(map(from_sympy, expr.args), start=fmpq(1))
    if expr.is_Pow and expr.exp.is_Rational:
        if expr.exp.q == 1:
            return raised(from_sympy(expr.base), expr.exp.p)
        root = sympy.Pow(expr.base, sympy.Rational(1, expr.exp.q), evaluate=False)
        return variable(root) ** int(expr.exp.p)
    if expr in (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
        raise DivisionError("The expression has no finite value here.")
    return variable(expr)


def to_sympy(s: Scalar) -> Expr:
    """A scalar as a SymPy expression, term by term."""
    tick()
    if isinstance(s, fmpq):
        return sympy.Rational.from_coprime_ints(int(s.p), int(s.q))
    images: dict[Generator, Expr] = {
        g: to_sympy(g) if isinstance(g, Poly) else g for g in s.generators
    }
    if any(a.args for image in images.values() for a in image.args):
        start_clock()
    return sympy.Add(
        *(
            sympy.Mul(to_sympy(c), *(images[g] ** k for g, k in monomial))
            for monomial, c in s.terms.items()
        )
    )


class _Printer(sympy.StrPrinter):  # type: ignore[misc]
    def _print_Rational(self, number: Expr) -> str:
        return str(fmpq(number.p, number.q))

    _print_Integer = _print_Rational


def written(expr: Expr) -> str:
    """An expression as plain text, even past the 4,300 digits at which Python's `str` stops."""
    try:
        return str(expr)
    except ValueError:
        return str(_Printer({"order": "none"}).doprint(expr))


class UnevaluatedExpr(sympy.UnevaluatedExpr):  # type: ignore[misc]
    """A number that SymPy is not to simplify. Unlike SymPy's own wrapper, it has digits."""

    is_commutative = True  # else each power of it evaluates it, to deduce this from its sign

    def _eval_evalf(self, prec: int) -> Expr:
        return self.args[0].evalf(prec // 3 + 3, maxn=_CANCELLING_DIGITS + prec)


class LongConstant(UnevaluatedExpr):
    """An irrational number whose formula would be too long to multiply out, or to read."""


def as_constant(s: Scalar) -> Scalar:
    """An irrational number as one generator; anything else as it is."""
    if isinstance(s, fmpq) or s.free_symbols or isinstance(s.lone_generator, LongConstant):
        return s
    return variable(LongConstant(to_sympy(s)))


def is_hard_root(base: Scalar, exponent: fmpq) -> bool:
    """Whether SymPy, which factorises what stands under a root, would take seconds or more, or
    might mistake the sign of a factor."""
    if exponent.q > _ROOT_ORDER or (exponent.q > 1 and digits_of(base) > _RADICAND_DIGITS):
        return True
    held = base.generators if isinstance(base, Poly) else ()
    logs: list[Expr] = [g for g in held if isinstance(g, sympy.log)]
    sums = (g.args[0] for g in logs if g.is_number and g.args[0].is_Add)
    return exponent.q > 1 and any(abs((s - 1).evalf(2)) < _VANISHING_LOG for s in sums)


def _require_short_power(base: Expr, k: Expr) -> None:
    """SymPy multiplies out the power of each rational factor, or root of one, however long."""
    if k.is_Rational and abs(k.p) > k.q:
        numbers = (f.as_base_exp()[0] for f in sympy.Mul.make_args(base))
        digits = sum(digits_of(fmpq(c.p, c.q)) for c in numbers if c.is_Rational)
        remedy = "Write powers and factorials as factors of their own, outside sums and functions."
        limits.require(min(abs(k.p) // k.q, 10**18) * digits, limits.EXACT_DIGITS, "digits", remedy)


def evaluated(function: Any, *arguments: Expr) -> Expr:
    """A SymPy function of expressions. What SymPy would take minutes over, such as a hard root
    cᵏ or exp(k log c), stays as it is; a number that is too long to hold is refused."""

    def hard(base: Expr, k: Expr) -> bool:
        numbers = k.is_Rational and base.is_number
        return bool(numbers) and is_hard_root(from_sympy(base), fmpq(k.p, k.q))

    if function is sympy.Piecewise:
        return _piecewise(arguments)
    if function is ExprCondPair and arguments[1].has(sympy.Piecewise):
        return sympy.Tuple.__new__(ExprCondPair, *arguments)
    if function is sympy.hyper and {*arguments[0]}.isdisjoint(arguments[1]):
        # SymPy's own constructor spends milliseconds on the modulus of the argument.
        rows = (TupleArg(*sympy.ordered(row)) for row in arguments[:2])
        return sympy.Function.__new__(function, *rows, arguments[2], evaluate=False)
    counting = function is sympy.gamma or ".combinatorial." in str(function.__module__)
    if function is sympy.Pow:
        _require_short_power(*arguments)
    elif counting and all(a.is_Rational for a in arguments):
        _require_short_power(arguments[0], arguments[-1])
    elif function in _RECURRING and any(a.is_Rational and abs(a) > _RECURRENCES for a in arguments):
        return function(*arguments, evaluate=False)
    if function is sympy.Pow and hard(*arguments):
        return sympy.Pow(UnevaluatedExpr(arguments[0]), arguments[1])
    if function is sympy.exp and arguments[0].has(sympy.log):
        terms = [term.as_coeff_Mul() for term in sympy.Add.make_args(arguments[0])]
        for k, u in terms:
            if type(u) is sympy.log:
                _require_short_power(u.args[0], k)
        kept = (
            k * (UnevaluatedExpr(u) if type(u) is sympy.log and hard(u.args[0], k) else u)
            for k, u in terms
        )
        # SymPy would evaluate every factor of a constant, in search of a logarithm to undo.
        logs = any(type(f) is sympy.log for _, u in terms for f in sympy.Mul.make_args(u))
        return sympy.exp(sympy.Add(*kept), evaluate=logs or not arguments[0].is_number)
    return function(*arguments)


def piecewise_as_written(pairs: Sequence[Any]) -> Expr:
    """SymPy would open each Piecewise inside a condition, which doubles it for every one."""
    rows: list[Expr] = []
    for value, where in pairs:
        if where is sympy.true and not rows:
            return value
        if where is not sympy.false:
            rows.append(sympy.Tuple.__new__(ExprCondPair, value, where))
        if where is sympy.true:
            break
    return sympy.Basic.__new__(sympy.Piecewise, *rows)


def _piecewise(pairs: Sequence[Expr]) -> Expr:
    """Spared SymPy's slow search for branches to drop or merge, where there are plainly none."""
    if any(where.has(sympy.Piecewise) for _, where in pairs):
        return piecewise_as_written(pairs)
    *tested, (last, otherwise) = pairs
    values = {last, *(value for value, _ in tested)}
    if tested and otherwise is sympy.true and all(where.is_Relational for _, where in tested):
        tests = [where.canonical for _, where in tested]
        distinct = len(values) == len(pairs) and len(set(tests)) == len(tests)
        if distinct and not any(value.is_Piecewise for value in values):
            rows = ((value, where) for (value, _), where in zip(tested, tests, strict=True))
            return sympy.Piecewise(*rows, pairs[-1], evaluate=False)
    return sympy.Piecewise(*pairs)


def apply(function: Any, *arguments: Scalar) -> Scalar:
    """A SymPy function of scalars, such as `apply(sympy.log, s)`."""
    return from_sympy(evaluated(function, *map(to_sympy, arguments)))


PI = variable(sympy.pi)
