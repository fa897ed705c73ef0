"""Mathematics in the TeX that pdflatex with amsmath, KaTeX and MathJax all accept.

Widths are estimates for Computer Modern, in digits, and err on the wide side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy

from symbayes.derivation import tree
from symbayes.derivation.formulas import is_indicator
from symbayes.derivation.tree import Node
from symbayes.exact.categories import Category
from symbayes.printing import escaping, letters, numerals
from symbayes.printing.boxes import Box, Rank, around, glued
from symbayes.printing.notation import Notation

_SCRIPT = 0.82  # the width of a script against that of ordinary type
_SHORT_WIDTH = 14  # in digits, of what reads well as a script or beside a slash
_MARKS = {
    "": ("", 0),
    "~": (" ", 0),  # a space that is only in the source
    " ": (r"\,", 0.4),
    " d": (r"\,d", 1.5),
    ", ": (", ", 0.9),
    " · ": (r" \cdot ", 1.5),
    " × 10": (r" \times 10", 4.5),
    " + ": (" + ", 2.5),
    " − ": (" - ", 2.5),
    "−": ("-", 1.6),
    " = ": (" = ", 2.7),
    " ≈ ": (r" \approx ", 2.7),
    " ∝ ": (r" \propto ", 2.7),
    "∞": (r"\infty", 2),
    "⋯": (r"\cdots", 2.7),
}
_OPERATORS = "exp log sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan min max"
_COMMANDS = {word: "\\" + word for word in _OPERATORS.split()} | {"𝟙": r"\mathbf{1}"}
_BARS = {"||": (r"\lvert ", r"\rvert ")}


def text_width(text: str) -> float:
    """About how many digits wide some words are."""
    return sum(map(_letter_width, text))


def _letter_width(c: str) -> float:
    if not c.isascii():
        return 10 if escaping.latex(c).endswith("]") else 1.6 if c.isalpha() else 2.7
    if c in "MWm<>=|~%&#@":
        return 2.7 if c in "<>=" else 2
    return 0.8 if c in " .,;:!'()fijlrst" else 1.6 if c.isupper() or c in "w+" else 1.1


class TeX(Notation):
    """Displayed mathematics, or if `flat`, mathematics with slashes for a line or a script."""

    text_width = staticmethod(text_width)

    def __init__(self, room: float, *, flat: bool = False) -> None:
        super().__init__(room)
        self.flat = flat
        # A script is measured before it is set; without this, a tower of them costs 2^height.
        self._scripts: dict[tuple[int, float], tuple[Node, Box]] = {}

    def narrowed(self, room: float) -> TeX:
        return self._variant(room, self.flat)

    def _variant(self, room: float, flat: bool) -> TeX:
        other = type(self)(room, flat=flat)
        other._scripts = self._scripts
        return other

    def small(self, node: Node) -> Box:
        """A node for a script, which cannot break, so has slashes only if they leave it narrow."""
        key = id(node), self.room
        if key not in self._scripts:
            box = self._variant(self.room, flat=True).write(node)
            box = self._variant(self.room, flat=False).write(node) if box.breaks else box
            self._scripts[key] = node, box
        return self._scripts[key][1]

    def inner(self, node: Node) -> Box:
        """A few characters read better with a slash than in large brackets."""
        box = self.write(node)
        if box.tall and box.width < _SHORT_WIDTH:
            slashed = self.small(node)
            return slashed if slashed.width < _SHORT_WIDTH and slashed.text.count("/") == 1 else box
        return box

    def operand(self, node: Node) -> Box:
        """After a word, TeX would space a leading minus sign as a subtraction."""
        box = self.inner(node)
        signed = box.text.startswith("-") and not box.breaks
        return replace(box, text=f"{{{box.text}}}") if signed else box

    def tier(self, node: Node) -> Box:
        """A fraction inside another would be set small, so it takes a slash if there is room."""
        box = self.write(node)
        if r"\frac" in box.text and (slashed := self.small(node)).width < self.room - 1:
            return slashed
        return box

    def mark(self, text: str) -> Box:
        if text in _MARKS:
            return Box(*_MARKS[text])
        return Box(text.replace("…", r"\ldots "), len(text) + 2 * ("…" in text))

    def words(self, text: str) -> Box:
        return Box(escaping.in_maths(text), self.text_width(text))

    def category(self, label: Category) -> Box:
        source = escaping.label_in_maths(label.text)
        if source == escaping.in_maths(label.text):
            return super().category(label)
        return Box(source, self.text_width(label.text))

    def symbol(self, name: str) -> Box:
        bare, primes = letters.primed(name)
        if primes:
            return _primed(self.symbol(bare), primes)
        stem, accent, subscript = letters.parts(name)
        if stem.isascii() and stem.isalpha() and len(stem) > 1:
            box = Box(rf"\mathit{{{stem}}}", 1.1 * text_width(stem)).that(worded=True)
        elif len(stem) == 1 and stem.isalpha():
            box = self._letter(stem)
        else:
            quoted = stem if stem.isidentifier() else f"'{stem}'"
            box = _group(quoted).that(worded=True)
        if accent:
            box = Box(rf"\{accent}{{{box.text}}}", box.width)
        return self._subscripted(box, subscript)

    def _letter(self, c: str) -> Box:
        if c.isascii():
            return Box(c, 2.2 if c in "MW" else 1.8 if c.isupper() or c in "mw" else 1.25)
        if c in letters.SIGNS:
            return Box(letters.SIGNS[c].tex, 1.7 if c.isupper() else 1.3)
        return _group(c)

    def _subscripted(self, box: Box, text: str) -> Box:
        if not text:
            return box
        if text.isascii() and (text.removeprefix("n").rstrip("ij") or "0").isdigit():
            below = self.mark(text)
        elif len(text) == 3 and text[0].isalpha() and text[1:] == "−1":  # a step of a recursion
            below = glued(self._letter(text[0]), Box("-1", 2.8))
        else:
            below = self._letter(text) if len(text) == 1 and text.isalpha() else self.words(text)
        width = box.width + _SCRIPT * below.width + 0.1
        return Box(f"{box.text}_{_braced(below.text)}", width).that(worded=box.worded)

    def head(self, word: str, subscript: str = "") -> Box:
        bare, primes = letters.primed(word)
        if primes:
            box = _primed(self.head(bare), primes)
        elif word in _COMMANDS:
            box = Box(_COMMANDS[word], len(word) + 0.4)
        elif len(word) == 1 and word.isalpha():
            box = self._letter(word)
        elif word.isascii() and word.isalpha():
            box = Box(rf"\operatorname{{{word}}}", text_width(word) + 0.4)
        elif subscript:
            box = _group(word)
        else:
            box = self.phrase(word)
        return self._subscripted(box, subscript)

    def upright(self, letter: str) -> Box:
        return Box(rf"\mathrm{{{letter}}}", text_width(letter))

    def bracketed(self, box: Box, pair: str = "()") -> Box:
        left, right = _BARS.get(pair, (pair[0], pair[1]))
        width = 0.8
        if box.tall:  # \left and \right cannot span two lines
            sizes = (r"\biggl", r"\biggr") if box.breaks else (r"\left", r"\right")
            left, right, width = sizes[0] + left, sizes[1] + right, 1.9
        return glued(Box(left, width), box, Box(right, width)).that(numeral=False)

    def abbreviated(self, n: numerals.Abbreviated) -> Box:
        if self.flat:
            return super().abbreviated(n)
        count = rf"\text{{{n.length:,} digits}}"
        source = rf"{{\underbrace{{{n.head}\ldots {n.tail}}}_{{{count}}}}}"
        return Box(source, len(n.head + n.tail) + 4).that(Rank.POWER)

    def fraction(self, top: Box, bottom: Box) -> Box:
        width = max(top.width, bottom.width) + 0.6
        if self.flat or width > self.room or top.breaks or bottom.breaks:
            return super().fraction(top, bottom)
        box = around(rf"\frac{{{top.text.strip()}}}{{{bottom.text.strip()}}}", width, top, bottom)
        return box.that(Rank.QUOTIENT, tall=True, numeral=True)

    def script(self, base: Box, mark: str, node: Node) -> Box:
        box = self.small(node)
        source = box.text.replace(r"{\textstyle\sum}\,", r"\sum ")  # a script's own size
        small = around(mark + _braced(source), _SCRIPT * box.width + 0.1, box)
        return glued(base, small.that(tall=False)).that(Rank.POWER, worded=base.worded)

    def power(self, base: Node, exponent: Node) -> Box:
        width = _SCRIPT * self.small(exponent).width
        too_wide = width > max(self.room - _SHORT_WIDTH, _SHORT_WIDTH)  # an exponent cannot break
        if too_wide and not isinstance(exponent, tree.Number):
            return self.call("exp", (tree.Product((exponent, tree.Call("log", (base,)))),))
        inner = self.narrowed(max(self.room - width, _SHORT_WIDTH))
        return self.script(inner.at_least(Rank.ATOM, inner.write(base)), "^", exponent)

    def _limits(self, index: Node | None, ends: tuple[Node, ...]) -> Box:
        lower, upper = map(self.small, ends)
        if index is not None:
            lower = glued(self.small(index), Box("=", 1.6), lower)
        width = _SCRIPT * max(lower.width, upper.width) + 0.5
        return around(f"_{_braced(lower.text)}^{_braced(upper.text)}", width, lower, upper)

    def over_rows(self, sign: str, index: str) -> Box:
        command = letters.SIGNS[sign].tex
        if not index:
            return Box(rf"{{\textstyle{command}}}\,", 2.6)
        return Box(f"{command}_{index} ", 3).that(tall=not self.flat)

    def sign(self, sign: str, index: Node | None, ends: tuple[Node, ...]) -> Box:
        box = Box(letters.SIGNS[sign].tex, 3)
        if ends:
            box = glued(box, self._limits(index, ends))
        elif index is not None:
            box = self.script(box, "_", index)
        return glued(box, self.mark("~")).that(tall=not self.flat)

    def evaluated(self, node: tree.Evaluated) -> Box:
        limits = self._limits(None, (node.lower, node.upper))
        body = self.narrowed(max(self.room - limits.width - 4, self.room / 2)).write(node.body)
        if body.tall:
            box = self.bracketed(body, "[]")
        else:
            box = glued(Box(r"\Bigl[", 1), body, Box(r"\Bigr]", 1))
        return glued(box, limits).that(Rank.POWER, tall=True, letters=True)

    def transposed(self, box: Box) -> Box:
        return glued(box, Box(r"^{\top}", 1.4)).that(Rank.POWER)

    def matrix(self, node: tree.Matrix) -> Box:
        cells = [self.small(cell) for cell in node.entries]
        columns = (cells[j :: node.width] for j in range(node.width))
        width = sum(max(box.width for box in column) + 2 for column in columns) + 2
        if self.flat or width > self.room or any(box.breaks for box in cells):
            return super().matrix(node)
        rows = (cells[i : i + node.width] for i in range(0, len(cells), node.width))
        body = r" \\ ".join(" & ".join(box.text for box in row) for row in rows)
        box = around(rf"\begin{{pmatrix}} {body} \end{{pmatrix}}", width, *cells)
        return box.that(tall=len(cells) > node.width, numeral=False)

    def joint(self, left: Box, right: Box) -> str:
        if left.worded or right.worded:
            return " "
        return "" if left.text.isdigit() else "~"

    def call(self, name: str, arguments: Sequence[Node]) -> Box:
        if name == "exp" and self.small(arguments[0]).width <= _SHORT_WIDTH:
            return self.script(self._letter("e"), "^", arguments[0])
        if name in ("sqrt", "binomial"):
            boxes = [(self.write if name == "sqrt" else self.inner)(a) for a in arguments]
            width = max(box.width for box in boxes) + (2.2 if name == "sqrt" else 3.2)
            if width <= self.room and not any(box.breaks for box in boxes):
                braced = "".join(f"{{{box.text.strip()}}}" for box in boxes)
                box = around(f"\\{name[:5]}{braced}", width, *boxes).that(numeral=False)
                if name == "sqrt":
                    return box.that(Rank.POWER, worded=True)
                return box.that(tall=not self.flat)
            if name == "sqrt":
                return glued(self.bracketed(boxes[0]), Box("^{1/2}", 2.6)).that(Rank.POWER)
        return super().call(name, arguments)

    def cases(self, expr: sympy.Piecewise) -> Box | None:
        if self.flat or is_indicator(expr):
            return None
        values = [self.small(tree.Leaf(case.expr)) for case in expr.args]
        whens = [
            self.words("otherwise")
            if case.cond is sympy.true
            else glued(self.words("if "), self.small(tree.Leaf(case.cond)))
            for case in expr.args
        ]
        width = max(box.width for box in values) + max(box.width for box in whens) + 5
        if width > self.room:
            return None
        rows = r" \\ ".join(f"{v.text} & {w.text}" for v, w in zip(values, whens, strict=True))
        box = around(rf"\begin{{cases}} {rows} \end{{cases}}", width, *values)
        return box.that(Rank.SUM, tall=True, letters=True)


def _group(text: str) -> Box:
    """Words in braces, so that a script belongs to all of them."""
    return Box(f"{{{escaping.in_maths(text).strip()}}}", text_width(text))


def _primed(box: Box, primes: int) -> Box:
    return Box("{" + box.text + "'" * primes + "}", box.width + 0.6 * primes)


def _braced(source: str) -> str:
    source = source.strip()
    return source if len(source) == 1 else f"{{{source}}}"
