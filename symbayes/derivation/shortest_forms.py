"""A formula in letters as a book prints it: b + S/2 + κn(ȳ − m)²/(2(κ + n)).

Of its factored form, and of the sums that one letter splits it into, the shortest is taken.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import combinations

import sympy
from flint import fmpq

from symbayes.algebra.rows import Entry, Statistic
from symbayes.derivation.formulas import (
    less,
    place_in_product,
    quotient,
    raised,
    scaled,
    show_scalar,
    sum_of,
    symbol_order,
)
from symbayes.derivation.tree import Call, Leaf, Negative, Node, Number, Sum, rebuilt, subnodes
from symbayes.exact.factoring import cancel, completed_square, degree, factor
from symbayes.exact.polynomials import coefficients, has_denominator
from symbayes.exact.scalars import (
    Poly,
    Scalar,
    constant_term,
    content,
    from_sympy,
    is_radical,
    symbols_of,
    terms_of,
    variable,
)

_MOST_SEARCHED_TERMS, _MOST_SEARCHED_DEGREE = 60, 4  # past these no arrangement is readable
_OBSERVATION = re.compile("[xy]_?(bar|hat|tilde)?")


def length(node: Node) -> float:
    """How long a formula is to read: a letter counts for 1, and a number or a sign for less."""
    parts = list(subnodes(node))
    if isinstance(node, Number):
        return 0.4 if node.value.q == 1 else 0.9
    own = 0.1 if parts else 1
    return own + sum(map(length, parts))


@lru_cache(maxsize=512)
def arranged(s: Scalar) -> Node:
    """A scalar in its shortest form."""
    if isinstance(s, fmpq) or not s.free_symbols or (s.slopes is not None and content(s) == 1):
        return show_scalar(s)
    if len(s.terms) > _MOST_SEARCHED_TERMS or degree(s) > _MOST_SEARCHED_DEGREE:
        return show_scalar(s)
    if any(map(is_radical, s.generators)):
        return _under_one_root(s)
    scale, powers = _about_a_decimal(*factor(s))
    irreducible = list(powers.values()) == [1] and abs(scale) == 1 and len(s.terms) > 1
    whole = show_scalar(s) if irreducible else _factored(scale, powers)
    if s.slopes is not None:
        return min(show_scalar(s), whole, key=length)
    best = min(_splittings(s), key=lambda parts: sum(map(_rough_length, parts)), default=None)
    if best is None:
        return _added([whole]) if irreducible and len(s.terms) == 2 else whole
    apart = _added([arranged(part) for part in best])
    if len(s.generators) == 1 and len(s.terms) == 3 and [*powers.values()] == [1]:
        return min(show_scalar(s), apart, key=length)  # 2(μ − 2.4)² + 2.27 needs no denominator
    return min(whole, apart, *_gathered(s, powers), key=length)


def _about_a_decimal(scale: fmpq, powers: Mapping[Poly, int]) -> tuple[fmpq, Mapping[Poly, int]]:
    """A square such as (20μ − 49)²/200 as 2(μ − 2.45)², which shows its centre."""
    if [*powers.values()] == [2] and (f := next(iter(powers))).slopes and constant_term(f):
        slope, *others = f.slopes.values()
        if not others and slope.p % 5 == 0 and isinstance(monic := f / slope, Poly):
            return scale * slope**2, {monic: 2}
    return scale, powers


def _gathered(s: Poly, powers: Mapping[Poly, int]) -> Iterator[Node]:
    """nλ + λ/b as (n + 1/b)λ, where fractions would not go over one line."""
    common = [f for f, k in powers.items() if k == 1 and f.lone_generator is not None]
    below = has_denominator(s)
    if below and len(common) == 1 and len(s.terms) == 2:
        sign = fmpq(-1 if max(s.terms.values()) < 0 else 1)
        yield scaled(sign, [arranged(cancel(sign * s / common[0])), show_scalar(common[0])])


def _under_one_root(s: Poly) -> Node:
    """c√u as √(c²u), where all of it is positive factors under square roots or beside them."""
    roots = [g for g in s.generators if is_radical(g)]
    if len(s.terms) > 1 or any(g.exp.q != 2 for g in roots):
        return show_scalar(s)
    ((monomial, c),) = s.terms.items()
    inside = math.prod((from_sympy(g.base) ** dict(monomial)[g] for g in roots), start=fmpq(1))
    outside = math.prod((variable(g) ** k for g, k in monomial if g not in roots), start=c)
    root = Call("sqrt", (arranged(inside),))
    return scaled(fmpq(-1), [root]) if outside == -1 else scaled(fmpq(1), [arranged(outside), root])


def _factored(scale: fmpq, powers: Mapping[Poly, int]) -> Node:
    above: list[Node] = []
    below: list[Node] = []
    if pair := next(filter(_are_conjugate, combinations(powers.items(), 2)), None):
        (f, _), (g, _) = pair
        squares = [arranged(((f + side * g) / 2) ** 2) for side in (1, -1)]
        above.append(less(*squares if scale > 0 else squares[::-1]))
        scale = abs(scale)
        powers = {h: k for h, k in powers.items() if h not in (f, g)}
    for f, k in sorted(powers.items(), key=lambda item: _place(item[0], item[1], powers)):
        own, turned = _factor(f), _factor(-f) if len(f.terms) > 1 else None
        # Of f and −f, take the one with fewer minus signs, the whole formula's among them.
        gain = (1 if scale < 0 else -1) * (k % 2) / 2
        if not gain and turned and _lead(turned) > _lead(own):
            gain = 0.5
        if any(x.name[0] == "n" for x in f.free_symbols) and len(f.free_symbols) == 1:
            gain = (
                0.5 if isinstance(turned, Sum) and isinstance(turned.terms[0], Leaf) else -0.5
            )  # n − 1
        if turned and minus_signs(turned) < minus_signs(own) + gain:
            own, scale = turned, scale * (-1) ** abs(k)
        (above if k > 0 else below).append(raised(own, abs(k)))
    return quotient(scale, above, below)


def _are_conjugate(pair: tuple[tuple[Poly, int], ...]) -> bool:
    """Whether two factors are y − θ + c and y − θ − c, which are better left as (y − θ)² − c²."""
    (f, j), (g, k) = pair
    if not (j == k == 1 and len(f.terms) == len(g.terms) == 3):
        return False
    return {len(terms_of(f + g)), len(terms_of(f - g))} == {1, 2}


def _lead(node: Node) -> int:
    """How well a difference begins: y − μ with the data, μ − m and μ − μ₀ with the parameter."""
    first = node.terms[0] if isinstance(node, Sum) else None
    if not isinstance(first, Leaf) or not first.expr.is_Symbol:
        return 2
    name = first.expr.name
    if isinstance(first.expr, Entry | Statistic) or _OBSERVATION.fullmatch(name):
        return 3
    return 0 if not name.isalpha() else 1 if len(name) == 1 else 2


def minus_signs(node: Node) -> int:
    return sum(map(_is_negative, node.terms)) if isinstance(node, Sum) else 0


def _place(f: Poly, k: int, others: Mapping[Poly, int]) -> tuple[int, str]:
    """Counts and constants come first, as in nλ, (b + n)λ and (n − 1)s², then squares, and last a
    sum over the data."""
    x = f.lone_generator
    if not isinstance(x, sympy.Symbol):
        return 4 if abs(k) > 1 or x is not None else 2, str(f)
    if own := place_in_product(x):
        return 0 if own < 0 else 5, x.name
    inside = any(x in g.free_symbols for g in others if g != f)  # as in θ(1 − θ)
    late = type(x) is not sympy.Symbol or (x.name.isalpha() and len(x.name) > 1)
    return 3 if late and not inside else 1, x.name


def _factor(f: Poly) -> Node:
    return show_scalar(f) if len(f.terms) == 1 else arranged(f)


def _rough_length(s: Scalar) -> int:
    return sum(len(monomial) for f in factor(s)[1] for monomial in f.terms)


def _splittings(s: Poly) -> Iterator[tuple[Scalar, Scalar]]:
    """For each letter, the part that holds it and the rest; or its completed square."""
    s_ = cancel(s)
    for x in sorted(s.free_symbols, key=symbol_order):
        powers = coefficients(s_, x)
        if powers is None or len(powers) < 2:
            continue
        if len(powers) == 2 and 0 in powers:
            yield cancel(powers[0]), cancel(s_ - powers[0])
        elif (square := completed_square(s_, x)) and square[2] and square[1]:
            rest = square[2]
            if x not in symbols_of(rest) and _rough_length(rest) < _rough_length(s):
                yield rest, cancel(s_ - rest)


def _added(parts: list[Node]) -> Node:
    terms = [t for part in parts for t in (part.terms if isinstance(part, Sum) else (part,))]
    last = not any(isinstance(t, Call) for t in terms)  # n + 1, but 1 + exp(x)
    terms.sort(
        key=lambda t: (_is_negative(t), last and isinstance(t, Number), _holds_data(t), length(t))
    )
    return sum_of(terms)


def _holds_data(node: Node) -> bool:
    """The prior's terms come before the data's, as in 2b + Σ(yᵢ − ȳ)²."""
    if isinstance(node, Leaf):
        return isinstance(node.expr, Statistic)
    return any(map(_holds_data, subnodes(node)))


def _is_negative(node: Node) -> bool:
    return isinstance(node, Negative) or (isinstance(node, Number) and node.value < 0)


def abbreviated(node: Node, shorter: Mapping[Node, Node]) -> Node:
    """The node with some of its parts written otherwise."""
    return shorter.get(node) or rebuilt(node, lambda part: abbreviated(part, shorter))
