"""What the constants in a display tree are worth, and which of them a person would write."""

from collections.abc import Iterable

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel, exponential, product, total, value_power
from symbayes.derivation import tree
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import Node, subnodes
from symbayes.exact.categories import Category
from symbayes.exact.functions import sympy_function
from symbayes.exact.scalars import HALF, apply, from_sympy, to_sympy

_GLANCE = 10**5  # a fraction with a longer part is not read, only skipped
_TYPED_FIGURES, _TYPED_PLACES, _TYPED_LENGTH = 6, 4, 12
_ELEMENTARY = ("log", "erf", "erfc", "atan")  # which SymPy leaves as they are, at any size
_ARITHMETIC = (
    *(tree.Sum, tree.Product, tree.Fraction, tree.Power, tree.Call),
    *(tree.Negative, tree.Group, tree.Minor, tree.Claimed),
)


def is_long(value: fmpq) -> bool:
    """Whether a fraction says less than its decimal."""
    low, high = sorted((abs(value.p), value.q))
    return bool(value.q != 1 and (high >= _GLANCE or (low >= 1000 and high >= 10_000)))


def is_simple(value: fmpq) -> bool:
    """Whether a fraction is known at sight, as 1/3 and 5/6 are."""
    return bool(value.q <= 12 and abs(value.p) <= 24)


def ends(value: fmpq) -> bool:
    """Whether its decimal ends so soon that it is written in full: 26.25, 0.0049, 10000.31."""
    if value.height_bits() > 64 or 10**12 % value.q:
        return False
    length = len(str(abs(value.p) * 10**12 // value.q).rstrip("0"))
    if value.q == 1:
        return length <= _TYPED_PLACES
    return length <= (_TYPED_FIGURES if 10**_TYPED_PLACES % value.q else _TYPED_LENGTH)


def bare(node: Node) -> Node:
    """What is printed of a node that only wraps another."""
    while isinstance(node, tree.Annotated | tree.Minor):
        node = node.shown if isinstance(node, tree.Annotated) else node.inner
    return node


def whole(node: Node) -> fmpq | None:
    return node.value if isinstance(node, tree.Number) and node.value.q == 1 else None


def has_letters(node: Node) -> bool:
    """Whether it holds a symbol or a label, and so has no decimal."""
    leaves = (n.expr for n in walk(node) if isinstance(n, tree.Leaf))
    return any(expr.free_symbols or isinstance(expr, Category) for expr in leaves)


def spelt(word: str | Node) -> str | Node:
    """A label that stands alone, as the text that it is; anything else as it was."""
    shown = word if isinstance(word, str) else bare(word)
    expr = shown.expr if isinstance(shown, tree.Leaf) else None
    return expr.text if isinstance(expr, Category) else word


def worth(node: Node) -> Kernel | None:
    """The value of plain arithmetic on numbers; None for letters, integrals and the like."""
    match node:
        case tree.Number(value):
            return as_kernel(value)
        case tree.Decimal(digits, of):
            return as_kernel(digits.face_value) if digits.exact else of
        case tree.Quantity(_, meaning):
            return None if meaning.flat.symbols or spelt(node) is not node else meaning
        case tree.Leaf(expr) if expr in (sympy.pi, sympy.E) or isinstance(expr, sympy.CRootOf):
            return as_kernel(from_sympy(expr))
    if not isinstance(node, _ARITHMETIC):
        return None
    parts = []
    for inner in subnodes(node):
        if (part := worth(inner)) is None:
            return None
        parts.append(part)
    return _combined(node, parts)


def _combined(node: Node, parts: list[Kernel]) -> Kernel | None:
    last = parts[-1].exact if parts[-1].closed and parts[-1].digits < 100 else None
    match node:
        case tree.Negative():
            return -parts[0]
        case tree.Sum():
            return total(parts)
        case tree.Product():
            return product(parts)
        case tree.Fraction():
            return parts[0] / parts[1] if parts[1].flat.coefficient else None
        case tree.Call("sqrt"):
            return value_power(parts[0], HALF)
        case tree.Power() if last is not None and parts[0].flat.coefficient:
            return value_power(parts[0], last)
        case tree.Call("exp") if last is not None:
            return exponential(last)
        case tree.Call(name) if last is not None and last != 0 and name in _ELEMENTARY:
            return as_kernel(apply(sympy_function(name), last))
        case tree.Call("normal_cdf") if last is not None:
            return as_kernel(from_sympy(sympy.erfc(-to_sympy(last) / sympy.sqrt(2)) / 2))
        case tree.Power() | tree.Call():
            return None
    return parts[0]


def fractions_in(nodes: Iterable[Node]) -> list[fmpq]:
    return [n.value for n in map(bare, nodes) if isinstance(n, tree.Number) and n.value.q != 1]
