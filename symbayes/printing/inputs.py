"""What printed steps show of a problem's inputs: whether they were decimals, and how large."""

from __future__ import annotations

from collections.abc import Sequence

from flint import fmpq

from symbayes.derivation import tree
from symbayes.derivation.parts import Part, nodes_of, walk
from symbayes.derivation.tree import Decimal, Equation, Label, Node, Number, Step, Table
from symbayes.printing.constants import bare, ends, fractions_in, whole
from symbayes.printing.decimals import LONG_WHOLE
from symbayes.printing.leaves import opened
from symbayes.runtime.records import replaced

_MOST_COUNTED = 10**12
_TOP_HEAVY = 100  # a numerator from which a fraction above 1 hides its size
_SURELY_TYPED = 1000  # a denominator that whole inputs seldom lead to


def longest_count(parts: Sequence[Part]) -> int:
    """Whole numbers below this may be sums of counts, such as are stated or stand in exponents."""
    stated = tuple(
        (p.reason, p.table) if isinstance(p, Step) else p
        for p in parts
        if not isinstance(p, Equation)
    )
    inside = (
        n.exponent if isinstance(n, tree.Power) else n
        for n in walk(tuple(parts))
        if isinstance(n, tree.Power | tree.Call | Label)
    )
    counts = (abs(k) for n in walk((stated, *inside)) if (k := whole(n)) is not None)
    return max(LONG_WHOLE, 100 * int(max((k for k in counts if k < _MOST_COUNTED), default=0)))


def has_decimal_input(part: Part, statement: bool) -> bool:
    """Whether a part holds a number that was typed as a decimal. Whole numbers too lead to 1/5 and
    3/10, so a short fraction counts only where inputs stand: in events and names, and in the
    formulas of the `statement` of a problem."""
    table = part.table if isinstance(part, Step) else part
    if isinstance(table, Table):
        values = fractions_in(node for row in table.rows if row for node in nodes_of(row[0]))
        if all(map(ends, values)) and any(v.q % 5 == 0 for v in values):
            return True
    if isinstance(part, Step) and any(map(_is_top_heavy, fractions_in(walk(_values(part))))):
        return True
    outside = replaced(part, table=None) if isinstance(part, Step) else part
    return not isinstance(part, Table) and any(
        _shows_input(n, statement) for n in nodes_of(outside)
    )


def _values(step: Step) -> tuple[Part, ...]:
    """Where a step gives letters their values, as numbers or as matrices."""
    given = tuple(chain for chain in step.equations if len(chain.sides) == 2)
    if step.particular or any(isinstance(bare(c.sides[1]), tree.Matrix) for c in given):
        return (step.reason, *given)
    names = (word for word in step.reason if isinstance(word, Label) and not word.head)
    return tuple(name.arguments for name in names if name.arguments[1:2] == (" = ",))


def _is_top_heavy(value: fmpq) -> bool:
    """Whether it is the like of 865/33, which a person would have typed as a decimal."""
    return bool(value.q > 2 and abs(value) > 1 and abs(value.p) > _TOP_HEAVY)


def _is_typed(word: str | Node) -> bool:
    """Whether it is written as a decimal already, as in Beta(2.95, 10.82)."""
    shown = bare(word) if isinstance(word, Node) else None
    digits = shown.digits if isinstance(shown, Decimal) else None
    return bool(digits and digits.exact and digits.mantissa % 10 ** max(0, -digits.exponent))


def _shows_input(node: Node, given: bool = False, event: bool = False) -> bool:
    match node:
        case Number(value) if value.q % 5 == 0 and value.q > 1 and ends(value):
            telling = abs(value.p) > 1 and value.q >= (10 if given else _SURELY_TYPED)
            return bool(event or telling)
        case Label(head, _, arguments) if len(head) > 1 and any(map(_is_typed, arguments)):
            return True
        case tree.Leaf(expr):
            return bool(expr.is_Relational) and _shows_input(opened(expr), event=True)
    given |= isinstance(node, Label) and len(node.head) > 1
    event |= isinstance(node, Label) and node.head == "P"
    return any(_shows_input(inner, given, event) for inner in tree.subnodes(node))
