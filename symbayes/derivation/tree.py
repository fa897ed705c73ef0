"""The display tree: mathematics as it is written, with nothing evaluated or reordered.

The printers and the verifier read this one tree. Printers add the brackets that precedence
needs, so a `Group` is only for brackets that a lecturer would add for the eye.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeAlias, runtime_checkable

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel
from symbayes.algebra.lookups import Lookup
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Frame
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import Expr, Scalar, Symbol
from symbayes.runtime.records import compared, replaced


class Node:
    """A piece of mathematics."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, vars(self).values()))})"


@runtime_checkable
class Displayed(Protocol):
    """A factor that says how it is shown."""

    def node(self) -> Node: ...


@compared
class Number(Node):
    """A rational in lowest terms; printers abbreviate a long one, visibly."""

    value: fmpq


@compared
class Decimal(Node):
    """Certified digits. In an equation it follows ≈, unless the digits are exact.

    If it says what they are the digits `of`, that may be printed with more or fewer.
    """

    digits: Digits
    of: Kernel | None = field(default=None, compare=False)


@compared
class Leaf(Node):
    """A symbol, π, ±∞, a relation or any other short SymPy expression, as SymPy prints it."""

    expr: Expr


@compared
class Verbatim(Node):
    """A user's own LaTeX mathematics, which every printer passes on as it is."""

    source: str


@compared
class Sum(Node):
    """Terms in the order given; a `Negative` or a negative `Number` is subtracted."""

    terms: tuple[Node, ...]


@compared
class Negative(Node):
    operand: Node


@compared
class Product(Node):
    """Factors side by side, with a dot wherever that could be misread, or always if `dotted`."""

    factors: tuple[Node, ...]
    dotted: bool = False


@compared
class Fraction(Node):
    numerator: Node
    denominator: Node


@compared
class Power(Node):
    base: Node
    exponent: Node


@compared
class Group(Node):
    inner: Node


@compared
class Call(Node):
    """A function of the table in `exact.functions`, another of SymPy's, `sqrt` or `beta_cdf`.

    The arguments of I, `beta_cdf`, are (x, a, b), and those of P and Q are (a, x). With more than
    two arguments, `beta` is Π Γ(aᵢ) / Γ(Σ aᵢ).
    """

    name: str
    arguments: tuple[Node, ...]


@compared
class Integral(Node):
    body: Node
    variable: Symbol
    lower: Node
    upper: Node


@compared
class Summation(Node):
    """A sum over the whole numbers from `lower` to `upper`."""

    body: Node
    variable: Symbol
    lower: Node
    upper: Node


@compared
class Evaluated(Node):
    """[body] between two limits: its value at `upper` less its value at `lower`."""

    body: Node
    variable: Symbol
    lower: Node
    upper: Node


@compared
class Indexed(Node):
    """Σᵢ or Πᵢ of a body that holds the entries of a frame's rows."""

    reduction: Literal["sum", "product"]
    body: Node
    frame: Frame


@compared
class Matrix(Node):
    """Entries row by row, so many to a row. With a `frame`, they are one row in its entries, which
    stands for a row for each observation. `derivation.matrices` has the operations."""

    entries: tuple[Node, ...]
    width: int
    frame: Frame | None = None


Prose: TypeAlias = tuple["str | Node", ...]
"""Words with mathematics among them. A string is plain text, which every printer escapes."""


@compared
class Label(Node):
    """A name with no value of its own: m₁, B₀₁, P(θ > 1/2 | data), Beta(6, 2).

    `head` is one letter or an upright word. A string in `subscript` or `arguments` is text, and
    may be a user's. With an empty `head`, the arguments stand alone, without brackets.
    """

    head: str
    subscript: str = ""
    arguments: Prose = ()
    brackets: Literal["()", "[]"] = "()"


ELLIPSIS = Label("⋯")
"""Stands for the terms or factors that are left out."""


@compared
class Over(Node):
    """A sum or integral whose limits are not written out; it is shown for a `Quantity`, or runs
    over the levels of the `Tabulated` factors in it."""

    body: Node
    variables: tuple[Symbol, ...]
    discrete: bool = False


@compared
class Annotated(Node):
    """Printers show `shown`; a subclass tells the verifier what that must be."""

    shown: Node


@compared
class Quantity(Annotated):
    """A cell, a number in a sentence, or something too long to write out, with what it stands for.

    The verifier takes the sums and integrals in `meaning` as they were posed.
    """

    meaning: Kernel


@compared
class Abbreviation(Annotated):
    """A letter in the place of a `formula`, which the text has defined it to be."""

    formula: Node


@compared
class Tabulated(Annotated):
    """A name such as P(a | b) for the cell of a table at some `keys`, and 0 off its levels. An
    equality that holds one is verified at every level of the variables in its keys."""

    table: Lookup = field(compare=False)
    keys: tuple[Scalar, ...]


IT = sympy.Dummy("it", dummy_index=0)  # the same in every process, so that steps can be pickled


@compared
class Claimed(Annotated):
    """Mathematics in a sentence that makes `claim` true, where `letter` stands for it.

    Any letter but `IT` has that meaning in all the claims of its step. It may be a square, as σ².
    """

    claim: Equation = field(compare=False)
    letter: Expr = IT


@compared
class Minor(Node):
    """A side of an equation that is small arithmetic, printed only in full detail."""

    inner: Node


@dataclass(frozen=True)
class Equation:
    """A chain of equal sides, or of sides proportional in the symbols `up_to_constant_in`.

    A chain that answers a question has the `value` that is handed on from it. It must end in that
    value, and equal what was `posed`, which by default is the value's own definition.
    It need hold only where its symbols meet `assuming`, and with each letter of `where`, in that
    order, replaced by what it stands for. Its first `equalities` relations are never ∝.
    """

    sides: tuple[Node, ...]
    up_to_constant_in: tuple[Symbol, ...] = ()
    value: Kernel | None = field(default=None, compare=False)
    posed: Node | None = field(default=None, compare=False)
    assuming: tuple[Condition, ...] = field(default=(), compare=False)
    where: tuple[tuple[Symbol, Node], ...] = field(default=(), compare=False)
    equalities: int = 0


@dataclass(frozen=True)
class Table:
    """Rows of cells. A row that is None stands for rows left out; `footer` holds totals.
    The first `keys` columns say which row it is, so each part of a wide table repeats them."""

    header: tuple[Prose, ...]
    rows: tuple[tuple[Prose, ...] | None, ...]
    footer: tuple[Prose, ...] = ()
    keys: int = 1


Detail: TypeAlias = Literal["brief", "normal", "full"]


@dataclass(frozen=True)
class Step:
    """A reason in plain words, then the equations or the table that it explains.

    A step is printed at its `detail` and above. `assuming` holds SymPy relations that the free
    symbols satisfy, so that the verifier tries only such values. A `heading` opens a new part.
    `claims` are equalities that the words or cells imply: they are verified, and not printed.
    `cites` are the results of earlier steps on which it rests. A step is `from_decimals` if it
    brings in numbers that were typed as decimals, which sets the style of all that follows.
    A `particular` step gives values to letters, and so new values to what was named in them.
    An `identity` is a general statement, which a derivation makes only once.
    """

    reason: Prose
    equations: tuple[Equation, ...] = ()
    table: Table | None = None
    detail: Detail = "normal"
    assuming: tuple[Expr, ...] = ()
    heading: Prose = ()
    claims: tuple[Equation, ...] = field(default=(), compare=False)
    cites: tuple[Node, ...] = field(default=(), compare=False)
    from_decimals: bool = False
    particular: bool = False
    abridged: Prose | None = field(default=None, compare=False)
    """Its reason in a handout, which has shown the data: there it has no table, and is left out if
    these words are empty."""
    identity: bool = False


Explanation: TypeAlias = Callable[[], Iterable[Step]]
"""What makes a derivation's steps. It must pickle: a method, or a `partial` of a function."""


def subnodes(node: Node) -> list[Node]:
    """The printed nodes directly below a node."""
    found = []
    for part in vars(node).values():
        if isinstance(part, Node):
            found.append(part)
        elif isinstance(part, tuple):
            found += [inner for inner in part if isinstance(inner, Node)]
    return found


def rebuilt(node: Node, change: Callable[[Node], Node]) -> Node:
    """The node with a change made to each of its `subnodes`."""
    changed: dict[str, object] = {}
    for name, part in vars(node).items():
        if isinstance(part, Node):
            changed[name] = change(part)
        elif isinstance(part, tuple):
            changed[name] = tuple([change(x) if isinstance(x, Node) else x for x in part])
    return replaced(node, **changed) if changed else node


def equation(*sides: Node) -> Equation:
    """A chain of equal sides, without those that only repeat the side before."""
    kept: list[Node] = []
    for side in sides:
        if not kept or _plain(side) != _plain(kept[-1]):
            kept.append(side)
        elif not isinstance(side, Minor):
            kept[-1] = side
    return Equation(tuple(kept))


def is_rounded(node: Node) -> bool:
    return isinstance(node, Decimal) and not node.digits.exact


def _plain(node: Node) -> Node:
    return node.inner if isinstance(node, Minor) else node


def step(reason: str | Prose, *sides: Node, detail: Detail = "normal") -> Step:
    """A step with one chain of equal sides, or with words alone."""
    words = (reason,) if isinstance(reason, str) else reason
    return Step(words, (equation(*sides),) if sides else (), detail=detail)
