"""Mathematics on one line of plain text, in Unicode or in ASCII."""

import re
from collections.abc import Sequence

from symbayes.derivation import tree
from symbayes.derivation.tree import Node
from symbayes.printing import escaping, letters
from symbayes.printing.boxes import Box, Rank, glued, spread
from symbayes.printing.notation import Notation

_RAISED = str.maketrans(letters.SUPERSCRIPTS | {"−": "⁻"})
_LOWERED = str.maketrans(letters.SUBSCRIPTS)
_WHOLE, _TWO_RAISED = re.compile("−?[0-9]+"), re.compile("[⁰¹²³⁴-⁹]{2}")
_IN_ASCII = {" · ": "*", " × 10": "*10", "𝟙": "1", " ∝ ": " propto "}


class Linear(Notation):
    def __init__(self, room: float, *, unicode: bool) -> None:
        super().__init__(room)
        self.unicode = unicode

    def narrowed(self, room: float) -> "Linear":
        return Linear(room, unicode=self.unicode)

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
        box = self.head(stem + letters.ACCENTS.get(accent, ""), subscript)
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
