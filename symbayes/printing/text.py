"""Plain text for a terminal, in Unicode or ASCII as SymPy's pretty-printing setting says."""

import re
import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from sympy.printing.pretty.pretty_symbology import pretty_use_unicode

from symbayes.derivation import tree
from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table
from symbayes.printing import escaping, layout, letters
from symbayes.printing.boxes import Box, Rank, glued, spread
from symbayes.printing.constants import spelt
from symbayes.printing.letters import columns
from symbayes.printing.notation import Notation

_RAISED = str.maketrans(letters.SUPERSCRIPTS | {"−": "⁻"})
_LOWERED = str.maketrans(letters.SUBSCRIPTS)
_WHOLE, _TWO_RAISED = re.compile("−?[0-9]+"), re.compile("[⁰¹²³⁴-⁹]{2}")
_INDEX = re.compile("[0-9]*[ijkn]|ij|n[0-9]+")  # subscripts that are set low, as digits are
_IN_ASCII = {" · ": "*", " × 10": "*10", "𝟙": "1", " ∝ ": " propto "}


class PlainText(Notation):
    def __init__(self, room: float, *, unicode: bool) -> None:
        super().__init__(room)
        self.unicode = unicode

    def narrowed(self, room: float) -> "PlainText":
        return PlainText(room, unicode=self.unicode)

    def mark(self, text: str) -> Box:
        if not self.unicode:
            text = _IN_ASCII.get(text) or escaping.to_ascii(text)
        return Box(text, len(text))

    def words(self, text: str) -> Box:
        text = escaping.one_line(text)
        text = text if self.unicode else _IN_ASCII.get(text) or escaping.to_ascii(text)
        return Box(text, letters.columns(text))

    def symbol(self, name: str) -> Box:
        bare, primes = letters.primed(name)
        if primes:
            return glued(self.symbol(bare), self.mark("'" * primes))
        stem, accent, subscript = letters.parts(name)
        if not stem.isalpha():  # a name such as 2 or a+b is not to be read as arithmetic
            return self.words(name if name.isidentifier() else f"'{name}'").that(worded=True)
        if not self.unicode:
            return self.words(name)
        marked = stem + letters.ACCENTS.get(accent, "")
        if _INDEX.fullmatch(subscript):
            return self.words(marked + subscript.translate(_LOWERED)).that(worded=len(stem) > 1)
        box = self.head(marked, subscript)
        return box.that(worded=len(stem) > 1 or "_" in box.text)

    def head(self, word: str, subscript: str = "") -> Box:
        if subscript.isascii() and subscript.isdigit() and self.unicode:
            return self.words(word + subscript.translate(_LOWERED)).that(worded=len(word) > 1)
        if subscript:
            word += f"_{subscript}" if re.fullmatch(r"\w+", subscript) else f"_{{{subscript}}}"
        return self.phrase(word).that(worded=len(word) > 1)

    def script(self, base: Box, mark: str, node: Node) -> Box:
        box = self.write(node)
        if mark == "^" and self.unicode and _WHOLE.fullmatch(box.text):
            small = self.mark(box.text.translate(_RAISED))
            return glued(base, small).that(Rank.POWER, worded=base.worded)
        box = self.bracketed(box) if box.worded else self.at_least(Rank.ATOM, box)
        return self.attached(base, glued(self.mark(mark), box)).that(Rank.POWER, worded=True)

    def sign(self, sign: str, index: Node | None, ends: tuple[Node, ...]) -> Box:
        head = self.mark(sign.replace("∑", "Σ") if self.unicode else sign)
        where = self._range(index, *ends) if ends else None if index is None else self.write(index)
        head = head if where is None else glued(head, self.bracketed(where, "[]"))
        return glued(head, self.mark(" "))

    def over_rows(self, sign: str, index: str) -> Box:
        if not self.unicode:
            return self.mark(sign + f"_{index}" * bool(index) + " ")
        below = f"{index.translate(_LOWERED)} " * bool(index)
        return self.mark({"∑": "Σ", "∏": "Π"}[sign] + below)

    def _range(self, index: Node | None, lower: Node, upper: Node) -> Box:
        start = self.write(lower)
        if index is not None:
            start = glued(self.write(index), self.mark(" = "), start)
        return spread([start, glued(self.mark(" to "), self.write(upper))], self.room)

    def evaluated(self, node: tree.Evaluated) -> Box:
        body = self.bracketed(self.write(node.body), "[]")
        ends = self._range(None, node.lower, node.upper)
        ends = self.bracketed(glued(self.leaf(node.variable), self.mark(" from "), ends))
        box = spread([body, glued(self.mark(" "), ends)], self.room)
        return box.that(Rank.QUOTIENT, closed=False, worded=True)

    def transposed(self, box: Box) -> Box:
        return glued(box, self.mark("ᵀ" if self.unicode else "^T")).that(Rank.POWER)

    def joint(self, left: Box, right: Box) -> str:
        if not self.unicode:
            return " · "
        crowded = _TWO_RAISED.fullmatch(left.text[-2:]) and right.text[0] != "("
        return " " if left.worded or right.worded or crowded else ""

    def call(self, name: str, arguments: Sequence[Node]) -> Box:
        if name != "sqrt" or not self.unicode:
            return super().call(name, arguments)
        box = self.write(arguments[0])
        box = self.bracketed(box) if box.worded else self.at_least(Rank.ATOM, box)
        return glued(self.mark("√"), box).that(Rank.POWER, closed=False)


WIDTH = 80
_TIE = "\0"  # stands for a space inside mathematics while words are wrapped


def _notation(width: float) -> PlainText:
    return PlainText(width - layout.SLACK, unicode=bool(pretty_use_unicode()))


def escape(words: str) -> str:
    """Users' text on one line."""
    return _notation(WIDTH).words(words).text


def inline(node: Node | Equation) -> str:
    """A node or a chain on one line, however long."""
    return "".join(box.text for box in layout.sides(node, _notation(float("inf"))))


def prose(words: Prose) -> str:
    """Words and mathematics on one line."""
    return "".join(escape(w) if isinstance(w, str) else inline(w) for w in words)


def wrapped(words: Prose, width: int = WIDTH) -> list[str]:
    """Words and mathematics in lines, which break inside mathematics only where they must."""
    notation, tied = _notation(width), ""
    for w in map(spelt, words):
        if isinstance(w, str):
            tied += escape(w)
        else:
            for run in notation.write(w).runs:
                core = run.text.strip()
                tied += run.text.replace(
                    core, core.replace(" ", _TIE) if len(core) < width else core
                )
    return [line.replace(_TIE, " ") for line in textwrap.wrap(tied, width, break_on_hyphens=False)]


def paragraph(words: Prose) -> str:
    return "\n".join(wrapped(words))


def display(chain: Equation, width: int = WIDTH) -> str:
    """A chain in lines, aligned at its relations."""
    lines = layout.lines(chain, _notation(width))
    hang = " " * columns(lines[0].left)
    return "\n".join(((left or hang) + "  " * n + right).rstrip() for left, right, n in lines)


def table(table: Table, width: int = WIDTH) -> str:
    """Aligned columns. A table that is too wide is set in parts."""
    rows = [[(cell, prose(cell)) for cell in row] for row in layout.table_rows(table)]
    texts = {id(cell): text for row in rows for cell, text in row}

    def measure(cell: Prose) -> int:
        return max(3, columns(texts.get(id(cell)) or prose(cell)))

    asked = layout.column_widths([[cell for cell, _ in row] for row in rows], measure, width, 2)
    left = [layout.is_words(table, c) for c in range(len(asked))]

    def panel(widths: dict[int, int]) -> str:
        def padded(text: str, c: int) -> str:
            space = " " * (widths[c] - columns(text))
            return text + space if left[c] else space + text

        def lines(row: Sequence[tuple[Prose, str]]) -> list[str]:
            stacks = (
                [row[c][1]] if columns(row[c][1]) <= w else wrapped(row[c][0], w)
                for c, w in widths.items()
            )
            found = zip_longest(*stacks, fillvalue="")
            return ["  ".join(map(padded, line, widths)).rstrip() for line in found]

        header, *body, footer = map(lines, rows)
        rule = "  ".join(escape("─") * w for w in widths.values())
        above, below = [*header, rule] * bool(table.header), [rule, *footer] * bool(table.footer)
        return "\n".join([*above, *(line for row in body for line in row), *below])

    panels = layout.panels(asked, width, 2, table.keys)
    return "\n\n".join(panel({c: int(w) for c, w in widths.items()}) for widths in panels)


def steps(steps: Sequence[Step], detail: Detail = "normal") -> str:
    """Numbered steps, each a reason above its equations."""
    blocks = []
    for heading, part in layout.parts(steps, detail):
        if heading:
            title = wrapped(heading)
            blocks.append("\n".join([*title, escape("─") * max(map(columns, title), default=0)]))
        margin = len(f"{len(part)}. ")
        for number, step in enumerate(part, 1):
            body = wrapped(step.reason, WIDTH - margin)
            room = WIDTH - margin - 2
            shown = [display(chain, room) for chain in step.equations]
            shown += [] if step.table is None else [table(step.table, room)]
            body += [textwrap.indent(block, "  ") for block in shown]
            text = textwrap.indent("\n".join(body), " " * margin)
            blocks.append(f"{number}.".ljust(margin) + text[margin:])
    return "\n\n".join(blocks)
