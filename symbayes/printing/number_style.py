"""How numbers are written: one pass over steps, chains, tables and sentences before they print.

Steps hold exact numbers, and are verified as they are. Only what is printed is rounded.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal, TypeAlias, TypeVar, cast, get_args

from flint import fmpq, fmpz
from sympy import CRootOf

from symbayes import limits
from symbayes.algebra.rows import Statistic
from symbayes.data.reading import read_count, shown
from symbayes.derivation import tree
from symbayes.derivation.arithmetic import over
from symbayes.derivation.compact import MOST_FIGURES
from symbayes.derivation.display import exact_form, is_exact_form
from symbayes.derivation.formulas import unwieldy
from symbayes.derivation.parts import Part, figures, walk
from symbayes.derivation.tree import Decimal, Equation, Label, Node, Number, Prose, Step, Table
from symbayes.errors import InputError
from symbayes.printing.constants import (
    bare,
    ends,
    fractions_in,
    has_letters,
    is_simple,
    whole,
    worth,
)
from symbayes.printing.decimals import DIGITS, Decimals
from symbayes.printing.inputs import has_decimal_input, longest_count
from symbayes.printing.local_names import named_apart
from symbayes.printing.precision import Precision, Rounded
from symbayes.runtime.records import replaced

Numbers: TypeAlias = Literal["auto", "exact", "decimal"]
P = TypeVar("P", bound=Part)

_SHORT_DENOMINATOR = 1000
_MOST_LOGARITHMS = 4
_INVERSES = frozenset(("erfinv", "erfcinv"))
_LONG_NUMBER = 10**6
_LAST_LINE_FIGURES = 32  # of an exact value that still ends a derivation


def require_digits(digits: int) -> None:
    if digits < 1:
        raise InputError(f"The number of digits is {digits}. Ask for 1 or more.")
    limits.require(digits, limits.PRECISION_DIGITS, "digits", "Ask for fewer, or for .value.")


class NumberStyle:
    """`numbers` is "exact", "decimal", or "auto": short fractions where the inputs were whole
    numbers or fractions, and decimals where they were decimals or the fraction is long.

    A decimal has `digits` significant digits, or more where so few would mislead. With None it has
    four, but the decimal of an answer such as 5/112 ≈ 0.04464286 has seven.
    """

    def __init__(self, numbers: Numbers = "auto", digits: int | None = None) -> None:
        if not isinstance(numbers, str) or numbers not in get_args(Numbers):
            raise InputError(
                f'The numbers must be "auto", "exact" or "decimal", not {shown(numbers)}.'
            )
        if isinstance(digits, bool):
            raise InputError(f"The number of digits is {digits}. Give a whole number, such as 4.")
        if digits is not None:
            require_digits(digits := read_count(digits, "the number of digits"))
        self.numbers, self.digits = numbers, digits
        self.typed = False
        """Whether the inputs are known to have been typed as decimals."""
        self.seen = False
        """Whether they seem so. A grid of 0.05, 0.15, … does, and yet has telling fractions."""

    def following(self, parts: Iterable[Part]) -> NumberStyle:
        """The same style, in decimals if some of these parts are."""
        parts = list(parts)
        typed = self.typed or any(isinstance(p, Step) and p.from_decimals for p in parts)
        stated = next((p for p in parts if not isinstance(p, Step) or p.equations), None)
        seen = self.seen or typed or any(has_decimal_input(p, statement=p is stated) for p in parts)
        return replaced(self, typed=typed, seen=seen)

    def written(self, parts: Sequence[P]) -> list[P]:
        """Parts that are read together, one for one, with numbers and local letters as printed."""
        parts = named_apart(parts)
        writer = _Writer(self.following(parts), parts)
        return self._rounded([cast(P, writer.part(part)) for part in parts])

    def answer(self, chain: Equation) -> Equation:
        """A result on its own, which keeps a readable exact value unless decimals are wanted."""
        *sides, end = chain.sides
        if self.numbers == "decimal":
            sides = [s for s in sides if not isinstance(end, Decimal) or isinstance(s, Label)]
            return self.written([replaced(chain, sides=(*sides, end))])[0]
        if self.numbers == "auto" and isinstance(end, Decimal) and any(map(_is_unreadable, sides)):
            sides = [s for s in sides if not _is_unreadable(s)]
            chain = replaced(chain, sides=(*sides, end))
        if self.digits is None or not isinstance(end, Decimal):
            return chain
        end = Decimals(self.digits, asked=True).of(end)
        return self._rounded([replaced(chain, sides=(*sides, end))])[0]

    def _rounded(self, parts: list[P]) -> list[P]:
        if not any(isinstance(node, Rounded) for node in walk(tuple(parts))):
            return parts
        precision = Precision(parts, self.digits or DIGITS)
        return [cast(P, precision.part(part)) for part in parts]


class _Writer:
    """Chooses the form of every number, and leaves the count of its digits open."""

    def __init__(self, style: NumberStyle, parts: Sequence[Part]) -> None:
        self.style, self.answers = style, _answers(parts)
        self.exact = style.numbers == "exact"
        strict = style.numbers == "decimal"
        throughout = strict or (style.seen and not self.exact)
        digits, asked = style.digits or DIGITS, bool(style.digits)
        self.decimals = Decimals(digits, throughout, strict, asked, longest_count(parts))

    def part(self, part: Part) -> Part:
        if isinstance(part, Step):
            chains = zip(map(self.chain, part.equations), part.equations, strict=True)
            return replaced(
                part,
                heading=self.prose(part.heading),
                reason=self.prose(part.reason),
                equations=tuple(
                    new for new, old in chains if len(new.sides) > (len(old.sides) > 1)
                ),
                table=part.table and self.table(part.table),
            )
        if isinstance(part, Equation):
            return self.chain(part)
        return self.table(part) if isinstance(part, Table) else self.prose(part)

    def _exactly(self, node: Node) -> Node:
        """With the exact value in place of each decimal that has a printable one."""
        if isinstance(node, Decimal) and node.of is not None:
            node = exact_form(node.of) or self.decimals.of(node)
        if isinstance(node, Number) and unwieldy(value := node.value):  # or it would be cut short
            return tree.Fraction(Number(fmpq(value.p)), Number(fmpq(value.q)))
        return node if isinstance(node, Decimal) else tree.rebuilt(node, self._exactly)

    def chain(self, chain: Equation) -> Equation:
        *before, end = chain.sides
        closes = bool(before) and isinstance(end, Decimal)
        if self.exact:
            sides = [*map(self._exactly, before), end if closes else self._exactly(end)]
            return self.style.answer(replaced(chain, sides=tuple(sides)))
        written = {i: self._side(side) for i, side in enumerate(chain.sides)}
        if closes:
            work = [side for side in written.values() if side is not None][:-2]
            written |= self._ending(chain, rounded=any(map(_is_inexact, work)))
            if _is_detour(work, before[-1]):
                written[len(before) - 1] = None
        elif (value := self._outcome(chain, written[len(before)])) is not None:
            written[len(before) + (len(before) < 2 and figures(end) <= MOST_FIGURES)] = value
        kept = {i: side for i, side in written.items() if side is not None}
        kept = self._one_way(chain, kept)
        numerals = [i for i, side in kept.items() if isinstance(bare(side), Decimal | Rounded)]
        if not chain.up_to_constant_in:  # they are one number
            kept = {i: side for i, side in kept.items() if i not in numerals[:-1]}
        equalities = max(0, sum(i <= chain.equalities for i in kept) - 1)
        return replaced(chain, sides=tuple(kept.values()), equalities=equalities)

    def _one_way(self, chain: Equation, sides: dict[int, Node]) -> dict[int, Node]:
        """No exact value comes out of rounded work: the work is exact too, or the value goes."""
        rounded = [i for i, side in sides.items() if _is_inexact(side)]
        exact = [
            i
            for i, side in sides.items()
            if rounded and i > rounded[0] and i not in rounded and worth(side) is not None
        ]
        if not exact:
            return sides
        work = {i: self._exactly(chain.sides[i]) for i in rounded if i < exact[-1]}
        short = not any(_is_inexact(w) or self.decimals.has_long(w) for w in work.values())
        if short and not self.decimals.throughout and isinstance(bare(sides[exact[-1]]), Number):
            return sides | work
        return {i: side for i, side in sides.items() if i not in exact or i == max(sides)}

    def _side(self, side: Node) -> Node | None:
        """None for a line of work with fractions, where those have become decimals."""
        written = self.decimals.of(side)
        if not isinstance(side, tree.Minor):
            return written
        unreduced = any(
            isinstance(n, tree.Fraction) and None not in map(whole, tree.subnodes(n))
            for n in walk(side)
        )
        idle = self.decimals.has_long(side) or (unreduced and self.decimals.throughout)
        return None if idle else tree.Minor(written)

    def _outcome(self, chain: Equation, end: Node | None) -> Node | None:
        """The decimal of a chain that would end in a formula, rounded or too long to take in."""
        if end is None or chain.value is None or chain.value.flat.symbols or not chain.sides[1:]:
            return None
        formula = not isinstance(bare(end), Number | Decimal | Rounded)
        idle = formula and (_is_inexact(end) or figures(end) > MOST_FIGURES)
        return self.decimals.rounded(chain.value) if idle else None

    def _ending(self, chain: Equation, rounded: bool) -> dict[int, Node | None]:
        """What becomes of an exact value and its decimal, after work that may be `rounded`."""
        *_, exact, end = chain.sides
        assert isinstance(end, Decimal)
        place = len(chain.sides) - 2
        if self._keeps(exact, last=chain is self.answers[-1] and not rounded):
            answer = any(chain is other for other in self.answers) and _is_opaque(exact)
            answer = answer and end.of is not None and is_exact_form(exact, end.of)
            unchanged = answer and not (self.style.digits or self.style.typed or rounded)
            return {place: exact, place + 1: end} if unchanged else {place: exact}
        idle = self.decimals.has_long(exact) or figures(exact) > MOST_FIGURES or _has_root(exact)
        idle |= place > 1 and _is_inexact(self.decimals.of(exact))
        idle |= place > 1 and self.decimals.throughout and not self.decimals.strict
        # Once it is rounded, a closed form is neither the value nor the way to it.
        return {place: None} if place and idle and end.of and is_exact_form(exact, end.of) else {}

    def _keeps(self, exact: Node, last: bool) -> bool:
        """Whether the exact value before a decimal is printed as it is."""
        if self.decimals.strict or isinstance(exact, Label | tree.Minor) or _has_root(exact):
            return False
        number = bare(exact)
        value = number.value if isinstance(number, Number) else None
        if value is not None and abs(value.p) < 100 and value.q < _SHORT_DENOMINATOR:
            return not (self.style.typed and ends(value))
        if value is not None and self.decimals.throughout and ends(value):
            return False
        if any(isinstance(n, Decimal) for n in walk(exact)):
            return False
        last &= figures(exact) <= _LAST_LINE_FIGURES
        if self.decimals.throughout:
            return last and value is not None and not self.style.typed
        return last or not (self.decimals.has_long(exact) or figures(exact) > MOST_FIGURES)

    def prose(self, words: Prose, decimals: Decimals | None = None) -> Prose:
        """Each = before a rounded number becomes ≈, and a value is not said twice."""
        decimals = decimals or self.decimals
        found: list[str | Node] = []
        for i, word in enumerate(words):
            if isinstance(word, str):
                found.append(word)
                continue
            twice = i > 1 and words[i - 1] in (" = ", " ≈ ") and isinstance(word, Decimal)
            new = decimals.of(word) if twice and self.exact else self._word(word, decimals)
            if i > 1 and _is_product(words[i - 2]) and not self.exact:
                new = decimals.factor(new)
            if twice and isinstance(found[-2], Decimal | Rounded):
                del found[-2:]
                if found and isinstance(said := found[-1], str) and _is_inexact(new):
                    found[-1] = _about(said)
            if found and isinstance(found[-1], str):
                found[-1] = _related(found[-1], word, new)
            found.append(new)
        return tuple(found)

    def _word(self, node: Node, decimals: Decimals) -> Node:
        if isinstance(shown := bare(node), Label) and not shown.head:
            return replaced(shown, arguments=self.prose(shown.arguments, decimals))
        return self._exactly(node) if self.exact else decimals.quantity(node)

    def table(self, table: Table) -> Table:
        rows = [row for row in (*table.rows, table.footer) if row]
        width = max(map(len, rows), default=0)
        cells = [[row[c] for row in rows if c < len(row)] for c in range(width)]
        found = [self._column(column, first=not c) for c, column in enumerate(cells)]
        decimal = [any(isinstance(n, Decimal | Rounded) for n in walk(tuple(f))) for f in found]
        if self.decimals.throughout and any(decimal[1:]):
            found[1:] = [self._column(column, among_decimals=True) for column in cells[1:]]
        columns = [*map(iter, found)]

        def written(row: tuple[Prose, ...]) -> tuple[Prose, ...]:
            return tuple(next(column) for column in columns[: len(row)])

        body = tuple(row and written(row) for row in table.rows)
        return Table(tuple(map(self.prose, table.header)), body, written(table.footer), table.keys)

    def _column(
        self, cells: Sequence[Prose], first: bool = False, among_decimals: bool = False
    ) -> list[Prose]:
        """All in fractions, over one denominator if there is a short one, or all in decimals."""
        if any(map(_is_worked, cells)):
            lasts = [cell[2:] if _is_worked(cell) else cell for cell in cells]
            styled = self._column(lasts, first, among_decimals)
            return [*map(self._with_working, cells, styled)]
        nodes = [
            w for cell in cells for w in cell[:1] if isinstance(w, Node) and not has_letters(w)
        ]
        varied = among_decimals and len(set(fractions_in(nodes))) > 1
        if not self.exact and (varied or not self._in_fractions(nodes, first)):
            return self._in_decimals(cells)
        written = [self.prose(cell, replaced(self.decimals, throughout=False)) for cell in cells]
        nodes = [w for cell in written for w in cell if isinstance(w, Node)]
        values = fractions_in(nodes)
        if first or (common := _common_denominator(nodes)) is None:
            return written
        if sum(values, fmpq()) != 1 and all(v.q != common for v in values):
            return written  # they are not shares of one whole
        return [tuple(_over(word, common) for word in cell) for cell in written]

    def _with_working(self, cell: Prose, value: Prose) -> Prose:
        """A cell such as 0.98² = 0.9604, whose value has been written in its column's style."""
        if not _is_worked(cell) or isinstance(cell[0], str):
            return value
        work = self._exactly(cell[0]) if self.exact else self.decimals.of(cell[0])
        rounded = any(_is_inexact(w) for w in (work, *value) if isinstance(w, Node))
        return (work, " ≈ " if rounded else " = ", *value)

    def _in_decimals(self, cells: Sequence[Prose]) -> list[Prose]:
        """Beside rounded numbers, a long decimal that ends is rounded too, from here on."""
        written = [self.prose(cell, self.decimals.everywhere(strict=True)) for cell in cells]
        nodes = [*walk(tuple(written))]
        cut = {
            n.digits.face_value
            for n in nodes
            if isinstance(n, Decimal) and n.digits.exact
            if len(str(abs(n.digits.mantissa)).rstrip("0")) > self.decimals.digits
        }
        if cut <= self.decimals.cut or not any(isinstance(n, Rounded) for n in nodes):
            return written
        self.decimals = replaced(self.decimals, cut=self.decimals.cut | cut)
        return self._in_decimals(cells)

    def _in_fractions(self, column: Sequence[Node], first: bool) -> bool:
        values = fractions_in(column)
        if any(isinstance(bare(n), Decimal) or self.decimals.has_long(n) for n in column):
            return False
        if self.decimals.strict or (self.decimals.throughout and all(map(ends, values))):
            return False
        if all(map(ends, values)) and any(v.q % 5 == 0 for v in values):  # tenths, as typed
            return not first and all(v.p == 1 or v.q <= 5 for v in values)
        if not self.decimals.throughout or (len(set(values)) == 1 and is_simple(values[0])):
            return True
        common = _common_denominator(column)
        return not self.style.typed and common is not None and common < _SHORT_DENOMINATOR


def _is_worked(cell: Prose) -> bool:
    """Whether it is some arithmetic, and then its value."""
    work = cell[0] if cell[1:2] == (" = ",) else None
    shown = work.shown if isinstance(work, tree.Quantity | tree.Claimed) else None
    return isinstance(shown, tree.Power | tree.Product | tree.Sum)


def _is_detour(work: Sequence[Node], exact: Node) -> bool:
    """Whether hundredths stand as a fraction between decimals: 0.7 · 15 = 21/2 = 10.5."""
    fraction = isinstance(number := bare(exact), Number) and (100 * number.value).q == 1
    return fraction and any(isinstance(node, Decimal) for node in walk(tuple(work[-1:])))


def _answers(parts: Sequence[Part]) -> list[Equation | None]:
    """The chain that ends each headed part. The last is None if more mathematics follows it."""
    found: list[Equation | None] = [None]
    for part in parts:
        if isinstance(part, Step) and part.heading:
            found.append(None)
        chains = part.equations if isinstance(part, Step) else (part,)
        if chains and isinstance(chains[-1], Equation):
            found[-1] = chains[-1]
        elif any(isinstance(n, Number | Decimal) for n in walk(part)):
            found[-1] = None
    return found


def _common_denominator(nodes: Sequence[Node]) -> fmpz | None:
    """Of a column of fractions, if it is short and they are not all like 1/6, 1/8 and 1/12."""
    values = fractions_in(nodes)
    if not all(isinstance(bare(n), Number) for n in nodes) or all(v.p == 1 for v in values):
        return None
    common = reduce(fmpz.lcm, (v.q for v in values))
    return common if common < _SHORT_DENOMINATOR or all(v.q == common for v in values) else None


def _over(word: str | Node, denominator: fmpz) -> str | Node:
    values = fractions_in([word]) if isinstance(word, Node) else ()
    return over((values[0] * denominator).p, denominator) if values else word


def _is_product(word: str | Node) -> bool:
    """Whether it is the like of Πyᵢ!, whose value may be a long whole number but is no datum."""
    letter = word.expr if isinstance(word, tree.Leaf) else None
    return isinstance(letter, Statistic) and letter.reduction == "product"


def _is_opaque(exact: Node) -> bool:
    """Whether an exact value tells so little of its size that its decimal is the answer."""
    return any(isinstance(n, Number) and max(abs(n.value.p), n.value.q) >= 100 for n in walk(exact))


def _has_root(exact: Node) -> bool:
    """Whether it holds a root of a polynomial that has no formula, and so only restates it."""
    return any(isinstance(n, tree.Leaf) and isinstance(n.expr, CRootOf) for n in walk(exact))


def _is_unreadable(exact: Node) -> bool:
    """Whether a closed form says less than its decimal: it holds long numbers, a logarithm for
    each datum, or an inverse that only a table or a program can work out."""
    if isinstance(exact, Label | Number):
        return False
    parts = list(walk(exact))
    calls = [n.name for n in parts if isinstance(n, tree.Call)]
    if calls.count("log") > _MOST_LOGARITHMS or not _INVERSES.isdisjoint(calls) or _has_root(exact):
        return True
    values = [n.value for n in parts if isinstance(n, Number)]
    long = "normal_cdf" in calls or any(max(abs(v.p), v.q) >= _LONG_NUMBER for v in values)
    return any(map(unwieldy, values)) or (long and figures(exact) > MOST_FIGURES)


def _is_inexact(node: Node) -> bool:
    if isinstance(node, Label):
        return False
    if isinstance(node, Decimal):
        return not node.digits.exact
    return isinstance(node, Rounded) or any(map(_is_inexact, tree.subnodes(node)))


def _about(words: str) -> str:
    """The words of a sentence before a rounded number, whose exact value has been left out."""
    spoken = words.endswith(" ") and words[-2:-1].isalpha() and not words.endswith("about ")
    return words + "about " * spoken


def _related(words: str, old: Node, new: Node) -> str:
    """The words before a number, with the relation that is true of how it is written."""
    if _is_inexact(new) and words.endswith("= "):
        return words[:-2] + "≈ "
    if _is_inexact(old) and not _is_inexact(new):
        return words[:-2] + "= " * (words != "≈ ") if words.endswith("≈ ") else words
    return words
