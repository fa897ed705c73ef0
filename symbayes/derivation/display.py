"""Kernels, values and integrals as display nodes, written as a lecturer would write them."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from symbayes.algebra import factors
from symbayes.algebra.evaluation import AccuracyError, short_fraction, short_value, significant
from symbayes.algebra.formulas import expression
from symbayes.algebra.inequalities import Facts
from symbayes.algebra.kernel import (
    Base,
    Factor,
    GammaFunction,
    Kernel,
    Total,
    as_kernel,
    base_symbols,
    exponential,
    power,
)
from symbayes.algebra.lookups import Lookup
from symbayes.derivation.answer_forms import show_answer
from symbayes.derivation.formulas import (
    LONGEST,
    MOST_TERMS,
    between,
    elided,
    is_certified_root,
    product_of,
    quotient,
    raised,
    scaled,
    show_call,
    show_expression,
    show_scalar,
    sum_of,
    symbol_order,
)
from symbayes.derivation.shortest_forms import abbreviated, arranged, length
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Decimal,
    Displayed,
    Equation,
    Fraction,
    Label,
    Leaf,
    Matrix,
    Node,
    Number,
    Power,
    Prose,
    Quantity,
)
from symbayes.exact import polynomials, scalars
from symbayes.exact.categories import label_of
from symbayes.exact.factoring import cancel, factor, tidy
from symbayes.exact.polynomials import has_sum_below
from symbayes.exact.scalars import (
    HALF,
    PI,
    UNIT,
    Expr,
    Monomial,
    Poly,
    Scalar,
    Symbol,
    digits_of,
    symbols_of,
    terms_of,
)
from symbayes.special.beta_inequality import BetaBelow

_WORTH_COMPUTING = 2000  # estimated digits; cancellation often leaves far fewer
_PLAIN_DIGITS = 8  # of a fraction that says more than the factors that give it
_ONE_LINE_DIGITS = 72  # an exact value is shown if it fits on a line
_HEAP_NODES = 80  # of a SymPy expression inside one root or function
MOST_PARTS = 10  # kernels in a sum that is written out

# Arguments that every book writes in the same place, so that they need no name.
_MOST_MATRIX_ROWS = 8
_POSITIONAL = (
    "a b n p successes population draws alphas probabilities lower upper value values mean shape"
)


def show(x: Kernel | Scalar | int) -> Node:
    """As written: named functions and lazy powers kept, constants first, negative powers below."""
    if not isinstance(x, Kernel):
        return show_scalar(fmpq(x) if isinstance(x, int) else x)
    x = _with_monic_denominators(x)
    powers = sorted(x.powers.items(), key=_factor_order)
    tail = [] if x.exponent == 0 else [Call("exp", (_exponent(x.exponent),))]
    if len(powers) > MOST_TERMS:
        ends = elided(powers, lambda item: quoted(Kernel(fmpq(1), dict([item])), _power(*item)))
        ends[:0] = [quoted(abs(x.coefficient))] * (abs(x.coefficient) != 1)
        ends += (quoted(exponential(x.exponent), node) for node in tail)
        return Quantity(scaled(fmpq(-1 if x.coefficient < 0 else 1), ends), x)
    constant = [item for item in powers if not _varies(*item)]
    above, below = _lines(constant)
    varying, under = _lines(powers[len(constant) :])
    if under and any(_holds_exponential(base) for base in x.powers):
        varying, tail = varying + tail, []  # exp(t)/(1 + exp(t)) is read as one quotient
    if under and above and isinstance(first := above[0], Fraction):
        above[:1] = [first.numerator] * (first.numerator != Number(fmpq(1)))
        below.insert(0, first.denominator)
    if under or not (varying or tail):
        above, below, varying = above + varying, below + under, []
    if below or (above and all(base == PI or e == HALF for base, e in constant)):
        front = quotient(abs(x.coefficient), above, below)
        return scaled(fmpq(-1 if x.coefficient < 0 else 1), [front, *varying, *tail])
    return scaled(x.coefficient, above + varying + tail)


def quoted(x: Kernel | Scalar | int, shown: Node | None = None) -> Node:
    """A value for a sentence, a cell or a label, with what the verifier holds it to."""
    shown = shown or show(x)
    return shown if isinstance(shown, Leaf | Quantity) else Quantity(shown, as_kernel(x))


def quoted_expression(expr: Expr) -> Node:
    """The same for a SymPy expression, which is what it must equal."""
    shown = Leaf(expr) if len(expr.args) > MOST_TERMS else show_expression(expr)
    return shown if isinstance(shown, Leaf) else Claimed(shown, Equation((Leaf(IT), Leaf(expr))))


def _with_monic_denominators(x: Kernel) -> Kernel:
    """Cauchy factors over (μ − m)² + s², and not over its multiple with whole coefficients."""
    for base, e in x.powers.items():
        if not isinstance(base, Poly) or not isinstance(e, fmpq) or e > 0:
            continue
        if (square := _sum_of_squares(base)) and square[0] > 1:
            lazy = (r for r, k in x.powers.items() if isinstance(r, fmpq) and k == e)
            r = next((r for r in lazy if r.q % square[0].p == 0), fmpq(1))
            if r != 1 or e == -1:
                x /= Kernel(fmpq(1), {base: e}) * power(r, e)
                x *= Kernel(fmpq(1), {base / square[0]: e}) * power(r * square[0], e)
    return x


def _holds_exponential(base: Base) -> bool:
    generators = base.generators if isinstance(base, Poly) else ()
    return any(isinstance(g, sympy.exp) and g.free_symbols for g in generators)


def _varies(base: Base, e: Scalar) -> bool:
    return bool(base_symbols(base) or symbols_of(e))


def _factor_order(item: tuple[Base, Scalar]) -> tuple[Any, ...]:
    """Binomials and the like, numbers, then θ before 1 − θ for each symbol, then the rest."""
    base, e = item
    if isinstance(base, Poly):
        names = sorted(map(symbol_order, base.free_symbols), reverse=True)
        return _varies(base, e), 2, names, len(base.terms)
    leading = GammaFunction | factors.Choose | factors.BetaFunction | factors.Factorial
    return _varies(base, e), 1 if isinstance(base, fmpq) else 0 if isinstance(base, leading) else 3


def _lines(powers: Sequence[tuple[Base, Scalar]]) -> tuple[list[Node], list[Node]]:
    """The factors above the line and those below it."""
    above: list[tuple[Base, Scalar]] = []
    below: list[tuple[Base, Scalar]] = []
    for base, e in powers:
        if len(terms := terms_of(e)) == 1 and min(terms.values()) < 0:
            if isinstance(base, fmpq) and base.p == 1:
                above.append((1 / base, -e))
            else:
                below.append((base, -e))
        else:
            above.append((base, e))
    return _line(above, _base), _line(below, _denominator)


def _denominator(base: Base) -> Node:
    square = _sum_of_squares(base) if isinstance(base, Poly) else None
    return _base(base) if square is None else scaled(square[0], [square[1]])


def _line(powers: Sequence[tuple[Base, Scalar]], shown: Callable[[Base], Node]) -> list[Node]:
    """Square roots share one sign, √2 √17 is √34, and 2ⁿπⁿ is (2π)ⁿ."""
    of_pi = next((e for base, e in powers if base == PI and e != 1), None)
    groups: list[tuple[list[Node], Scalar]] = []
    for base, e in powers:
        shares = e == HALF or (e == of_pi and not base_symbols(base))
        group = next((nodes for nodes, k in groups if k == e), None) if shares else None
        if group is None:
            groups.append(([shown(base)], e))
        elif isinstance(base, fmpq) and isinstance(group[-1], Number):
            group[-1] = Number(group[-1].value * base)
        else:
            group.append(shown(base))
    return [_raised(product_of(nodes), e) for nodes, e in groups]


def _raised(base: Node, e: Scalar) -> Node:
    return raised(base, e) if isinstance(e, fmpq) else Power(base, show_scalar(e))


def _power(base: Base, e: Scalar) -> Node:
    return _raised(_base(base), e)


def _base(base: Base) -> Node:
    match base:
        case fmpq() | Poly():
            return show_scalar(base)
        case GammaFunction(argument):
            return Call("gamma", (show_scalar(argument),))
        case factors.Function():
            return show_call(base.name, tuple(map(show_scalar, base.arguments)))
        case BetaBelow(x, y, shapes):
            event = Leaf(x), " < ", Leaf(y), "; ", *between(", ", map(quoted, shapes))
            return Quantity(Label("P", arguments=event), as_kernel(base))
        case Total(parts):
            if len(parts) <= MOST_PARTS:
                return sum_of([show(part) for part in parts])
            return Quantity(sum_of(elided(parts, quoted, MOST_PARTS)), as_kernel(base))
        case Lookup(variables, _, _, child):
            given = between(", ", (Leaf(x) for x in variables if x != child))
            if child is None:
                return Quantity(Label("g", arguments=given), as_kernel(base))
            words = (Leaf(child), " | ", *given) if given else (Leaf(child),)
            return Quantity(
                Label("P" if child in variables else "p", arguments=words), as_kernel(base)
            )
        case factors.SolvedIntegral(_, value):
            return show_value(value)
        case factors.Logarithm(argument):
            return Call("log", (show(argument),))
        case factors.Indicator():
            return show_scalar(base.exact())
    return base.node() if isinstance(base, Displayed) else _unknown(base)


def _unknown(base: Factor) -> Node:
    kernel = as_kernel(base)
    if (short := _short(kernel)) is not None:
        return short
    if not base.symbols:
        return Quantity(decimal(kernel), kernel)
    if (unfolded := base.unfold()) is not None:
        return show(unfolded)
    letters = elided(sorted(base.symbols, key=symbol_order), Leaf)
    return Quantity(Label("g", arguments=between(", ", letters)), kernel)


def _exponent(s: Scalar) -> Node:
    """What stands in exp(·): factored where that shows a square or a common denominator."""
    if isinstance(s, fmpq) or not s.free_symbols or not 1 < len(s.terms) <= MOST_TERMS:
        return show_scalar(s)
    if max(abs(k) for monomial in s.terms for _, k in monomial) > 4:
        return show_scalar(s)
    squares, peak = completed_squares(s)
    if len(squares) > 1 and peak == 0:
        return sum_of([_exponent(square) for square in squares])
    scale, unordered = factor(s)
    found = dict(sorted(unordered.items(), key=lambda item: sorted(item[0].terms.values())))
    square_above = any(k > 1 and len(f.terms) > 1 for f, k in found.items())
    fractions = _by_denominator(s)
    if not square_above and len(fractions.keys() - {UNIT}) > 1:
        return sum_of([_exponent(part) for part in fractions.values()])
    for f, k in found.items():
        if k == 1 and (square := _sum_of_squares(f)) is not None:
            rest = sorted(((g, fmpq(j)) for g, j in found.items() if g != f), key=_factor_order)
            above, below = _lines(rest)
            return quotient(scale * square[0], [*above, square[1]], below)
    telling = square_above or any(k < 0 for k in found.values())
    apart = sum(len(f.free_symbols) for f in found) == len(s.free_symbols)
    if not telling and not (apart and len(found) > 1):
        return show_scalar(s)
    powers: list[tuple[Base, Scalar]] = []
    for f, k in found.items():
        line = polynomials.linear(f, *f.free_symbols) if len(f.free_symbols) == 1 else None
        slope = line[1] if k == 2 and line and isinstance(line[1], fmpq) else fmpq(1)
        scale *= slope**k
        powers.append((f / slope, fmpq(k)))  # (μ − 3/2)², not (3 − 2μ)²/4
    return quotient(scale, *_lines(sorted(powers, key=_factor_order)))


def completed_squares(s: Scalar) -> tuple[list[Scalar], fmpq]:
    """A sum of quadratics in one symbol each, as a square for each symbol and the number left."""
    terms = terms_of(s)
    if isinstance(s, fmpq) or any(len(m) > 1 or k not in (1, 2) for m in terms for _, k in m):
        return [], fmpq(0)
    squares: list[Scalar] = []
    left = terms.get(UNIT, fmpq(0))
    for x in sorted(s.free_symbols, key=symbol_order):
        slope, lead = (terms.get(frozenset({(x, k)}), fmpq(0)) for k in (1, 2))
        if lead == 0 or len(s.generators) != len(s.free_symbols):
            return [], fmpq(0)
        squares.append((scalars.variable(x) + slope / (2 * lead)) ** 2 * lead)
        left -= slope**2 / (4 * lead)
    return (squares, left) if squares else ([], fmpq(0))


def _by_denominator(s: Poly) -> dict[Monomial, Scalar]:
    """The terms over each denominator, as for groups that have variances of their own."""
    groups: dict[Monomial, dict[Monomial, fmpq]] = {}
    for monomial, c in s.terms.items():
        groups.setdefault(frozenset(p for p in monomial if p[1] < 0), {})[monomial] = c
    return {below: scalars.from_terms(terms) for below, terms in groups.items()}


def _sum_of_squares(f: Poly) -> tuple[fmpq, Node] | None:
    """A quadratic with no real root as a × ((x − m)² + r), which shows where it is least."""
    p = scalars.univariate(f, *f.generators) if len(f.generators) == 1 else None
    if p is None or p.degree() != 2 or not p[1] or p[1] ** 2 >= 4 * p[0] * p[2]:
        return None
    centre = -p[1] / (2 * p[2])
    shifted = sum_of([Leaf(*f.generators), Number(-centre)])
    return p[2], sum_of([raised(shifted, 2), Number(p[0] / p[2] - centre**2)])


def is_heap(value: Scalar) -> bool:
    """Whether a root or a function in a value holds a long formula, however few its digits; or
    the value rests on a root that has no formula at all."""
    if not isinstance(value, Poly):
        return False
    sums = (s for s in (value, *value.generators) if isinstance(s, Poly) and len(s.terms) > 1)
    if any(
        isinstance(g, Poly) and abs(k) > MOST_PARTS for s in sums for m in s.terms for g, k in m
    ):
        return True  # over one denominator, such a power would be multiplied out
    inner = (scalars.to_sympy(g) if isinstance(g, Poly) else g for g in value.generators)
    walks = (list(islice(sympy.preorder_traversal(g), _HEAP_NODES + 1)) for g in inner)
    return any(len(nodes) > _HEAP_NODES or any(map(is_certified_root, nodes)) for nodes in walks)


def short_formula(kernel: Kernel, known: Facts | None = None) -> Node | None:
    """A symbolic value, reduced by what is `known`, if it is closed and short."""
    if not kernel.closed or kernel.digits > _ONE_LINE_DIGITS * 2:
        return None
    expr = expression(kernel, known)
    long = any(len(part.args) > MOST_TERMS for part in sympy.preorder_traversal(expr))
    return None if long else show_answer(expr)


def _short(kernel: Kernel) -> Node | None:
    """The reduced exact value, if it is closed and short."""
    if kernel.flat.symbols:
        return short_formula(kernel)
    value = short_value(kernel, _WORTH_COMPUTING)
    if value is None or digits_of(value) > _ONE_LINE_DIGITS or len(terms_of(value)) > MOST_PARTS:
        return None
    if any(c.height_bits() > LONGEST * math.log2(10) for c in terms_of(value).values()):
        return None  # it would be printed abbreviated
    if is_heap(value):
        return None
    if isinstance(value, Poly) and any(isinstance(g, sympy.erfc) for g in value.generators):
        return _with_normal_cdf(tidy(value))
    if has_sum_below(value):
        return show_expression(tidy(value))
    if isinstance(value, Poly) and (logs := _without_powers(value)):
        return show_expression(scalars.to_sympy(value).xreplace(logs))
    merging = (
        [(g, k) for g, k in m if isinstance(g, sympy.exp | sympy.Pow)] for m in terms_of(value)
    )
    if any(m[1:] or any(k > 1 and isinstance(g, sympy.exp) for g, k in m) for m in merging):
        return show_expression(tidy(value))  # SymPy merges exp(a) exp(b), and √2 √10
    return show_scalar(value)


def _without_powers(value: Poly) -> dict[Expr, Expr]:
    """log(7776/16807) as −5 log(7/6), for each logarithm of a long power of a fraction."""
    found = {}
    for g in value.generators:
        if not isinstance(g, sympy.log) or not (q := g.args[0]).is_Rational or min(q.p, q.q) < 2:
            continue
        if max(q.p, q.q) >= 100 and (split := sympy.perfect_power(max(q, 1 / q))):
            found[g] = (split[1] if q > 1 else -split[1]) * sympy.log(split[0], evaluate=False)
    return found


def _with_normal_cdf(value: Expr) -> Node:
    """With erfc z as 2Φ(−z√2) or 2 − 2Φ(z√2), whichever is shorter: statisticians read Φ."""
    forms: list[Node] = []
    for side in (1, -1):
        letters = {f: sympy.Dummy() for f in sorted(value.atoms(sympy.erfc), key=str)}
        tails = {f: 2 - 2 * x if side > 0 else 2 * x for f, x in letters.items()}
        calls: dict[Node, Node] = {
            Leaf(x): Call("normal_cdf", (show_expression(side * sympy.sqrt(2) * f.args[0]),))
            for f, x in letters.items()
        }
        whole = value.xreplace(tails)
        opened = sympy.expand_mul(whole) if len(letters) == 1 else whole
        forms += (abbreviated(show_expression(form), calls) for form in (whole, opened))
    return min(forms, key=length)


def show_value(kernel: Kernel) -> Node:
    """The reduced exact value if it is short, else the kernel as written."""
    return _short(kernel) or show(with_plain_constant(kernel))


def with_plain_constant(kernel: Kernel) -> Kernel:
    """A closed formula in letters, with a factor such as Γ(6)/Γ(7) as its fraction."""
    if not (kernel.closed and (letters := kernel.flat.symbols)):
        return kernel
    varying, constant = kernel.flat.split(letters)
    value = short_fraction(constant) if constant.powers else None
    return varying * value if value is not None and digits_of(value) < _PLAIN_DIGITS else kernel


def exact_form(kernel: Kernel) -> Node | None:
    """A constant's exact value, if it is short or is a fraction, which printers can abbreviate."""
    value = short_fraction(kernel)
    return _short(kernel) if value is None else Number(value)


def is_exact_form(node: Node, kernel: Kernel) -> bool:
    """Only a fraction may be long, so no long value is multiplied out to compare with a formula."""
    return node == (exact_form if isinstance(node, Number) else _short)(kernel)


def decimal(kernel: Kernel, digits: int = 7) -> Decimal:
    """A constant kernel to so many significant digits, all certified; or to four, if it has no
    more that can be."""
    try:
        return Decimal(significant(kernel, digits), kernel)
    except AccuracyError:
        return Decimal(significant(kernel, min(digits, 4)), kernel)


def settled(kernel: Kernel) -> tuple[Node, ...]:
    """The last sides of a chain: the exact value if it is short, then the decimal if it helps."""
    if kernel.flat.symbols or any(isinstance(b, Poly) and label_of(b) for b in kernel.powers):
        return (show_value(kernel),)
    short = _short(kernel)
    if isinstance(short, Number) and short.value.q == 1 and digits_of(short.value) < 15:
        return (short,)
    return (decimal(kernel),) if short is None else (short, decimal(kernel))


def show_named(family: str, arguments: Mapping[str, Any]) -> Node:
    """A distribution by name: Beta(6, 2), Gamma(3, rate 2)."""
    if family == "MultivariateNormal":
        mean, covariance = arguments["mean"], arguments["covariance"]
        parts = _matrix(mean, 1), ", covariance ", _matrix(covariance, len(mean))
        return Label(family, arguments=parts)
    words: list[str | Node] = []
    # Beta(2.95, 10.82) and Normal(6.5, sd 0.4), as they were typed.
    ending = [s for s in arguments.values() if isinstance(s, fmpq) and 10**6 % s.q == 0]
    typed = ending if any(s.q % 5 == 0 for s in ending) else []
    for name, value in map(_as_stated, arguments.items()):
        words.append(", ")
        if name == "of":  # Geometric(θ, counting failures)
            words.append("counting ")
        elif name not in _POSITIONAL.split() and family != "Poisson":
            words.append(f"{name} ")
        if isinstance(value, tuple):
            words += between(", ", elided(value, quoted, MOST_PARTS))
        elif isinstance(value, fmpq) and value in typed and abs(value) < 10**9:
            words.append(quoted(value, decimal(as_kernel(value), 15)))
        else:
            words.append(value if isinstance(value, str) else quoted(value, _over_one_line(value)))
    return Label(family, arguments=tuple(words[1:]))


def _as_stated(argument: tuple[str, Any]) -> tuple[str, Any]:
    """A variance 1/τ is the precision τ."""
    name, value = argument
    if name == "variance" and isinstance(value, Poly) and sympy.numer(tidy(value)) == 1:
        return "precision", cancel(1 / value)
    return argument


def _matrix(entries: Sequence[Scalar], width: int) -> str | Node:
    if len(entries) > _MOST_MATRIX_ROWS * width:
        return f"a {len(entries) // width} × {width} matrix" if width > 1 else "a vector"
    return Matrix(tuple(quoted(s, _over_one_line(s)) for s in entries), width)


def _over_one_line(s: Scalar) -> Node:
    fractions = has_sum_below(s)
    plain = show_expression(tidy(s)) if fractions else show_scalar(s)
    return min(plain, arranged(s), key=length) if symbols_of(s) else plain


def show_end(end: Scalar | None, side: int) -> Node:
    """The lower (−1) or upper (1) end of an axis, where None is infinite."""
    if end is None:
        return Leaf(sympy.oo if side > 0 else sympy.S.NegativeInfinity)
    return show_scalar(end)


def quoted_end(end: Scalar | None, side: int) -> Node:
    return show_end(end, side) if end is None else quoted(end)


def show_arranged(kernel: Kernel) -> Node:
    """A kernel with its exponential and its polynomial bases arranged."""
    bases = (b for b in kernel.powers if isinstance(b, Poly) and b.slopes is None)
    shorter = {show_scalar(b): arranged(b) for b in bases}
    plain = abbreviated(show(kernel / exponential(kernel.exponent)), shorter)
    if kernel.exponent == 0:
        return plain
    return scaled(fmpq(1), [plain, Call("exp", (arranged(kernel.exponent),))])


def definition(x: Symbol, expr: Expr) -> Prose:
    """The words x = expr."""
    return (Label("", arguments=(Leaf(x), " = ", quoted_expression(expr))),)
