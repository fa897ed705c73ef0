"""Formulas as MathML Core, converted from their TeX by math-core.

Browsers do not break a formula across lines, so a long one is written as several that may wrap.
"""

import re
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from symbayes.derivation.tree import Equation
from symbayes.printing import html, layout
from symbayes.printing.tex import TeX

_RELATIONS, _OPERATIONS = frozenset("=≈∝∼<>≤≥≠"), frozenset("+−⋅×")
_SHORT = 14  # characters of a formula that is kept whole
_MOST_NESTING = 1000  # math-core recurses with no limit, and would overflow the stack
_MAY_NEST = re.compile(r"[\\{^_(\[]")
_NUMBERING = re.compile(r"\\label\{[^{}]*\}|\\(?:nonumber|notag)\b")
_MACRO = re.compile(r"\\(?:[gex]?def|let|(?:re)?newcommand|providecommand)(?![A-Za-z])")
# TeX has no plain form of these signs of a label. They go through math-core as private characters.
_SIGNS = {r'\texttt{"}': '"', r"\hat{\ }": "^", r"\grave{\ }": "`"}
_PRIVATE = {chr(0xE000 + i): sign for i, sign in enumerate(_SIGNS.values())}
_FROM_LIBRARY = str.maketrans(_PRIVATE)
_PUNCTUATED = re.compile(r"([(\[“]*)(<math(?:(?!</math>).)*</math>)([,.;:!?)\]”%]*)")


class MathML(html.Spelling):
    """For a page whose style sheet knows its classes. TeX that cannot be read shows as source."""

    def __init__(self) -> None:
        import math_core

        self._converter = math_core.LatexToMathML(fancy_error=False)
        self._unreadable = (math_core.LatexError, ElementTree.ParseError, UnicodeError)
        self._written: dict[tuple[str, bool], str | None] = {}

    def text(self, words: str) -> str:
        return html.escape(words)

    def inline(self, source: str) -> str:
        return self._formula(source, False) or f"<code>{html.verbatim(source)}</code>"

    def display(self, source: str) -> str:
        written = self._formula(_NUMBERING.sub("", source), True)
        if written is None:
            return f"<pre>{html.verbatim(source)}</pre>"
        return f'<div class="chain"><div>{written}</div></div>'

    def chain(self, chain: Equation) -> str:
        """Its lines stand beside the first side where there is room, and otherwise under it."""
        lines = layout.lines(chain, TeX(html.FORMULA_WIDTH - layout.SLACK))
        written = [f"<div>{self._line(lines[0].left)}</div>"] * bool(lines[0].left)
        rest = "".join(
            f'<div class="indent-{line.indent}">{self._line(line.right)}</div>'
            for line in lines
            if line.right
        )
        written += [f"<div>{rest}</div>"] * bool(rest)
        return f'<div class="chain">{"".join(written)}</div>'

    def sentence(self, written: str) -> str:
        """A browser would break a line between a formula and its comma."""
        return _PUNCTUATED.sub(
            lambda m: f'<span class="whole">{m[0]}</span>' if m[1] or m[3] else m[0], written
        )

    def _line(self, source: str) -> str:
        # A line that carries on a formula starts with a space, and its first sign is not unary.
        carried = "{}" * source.startswith(" ") + source
        return self._formula(carried, True) or f"<code>{html.verbatim(source)}</code>"

    def _formula(self, source: str, displayed: bool) -> str | None:
        if (source, displayed) not in self._written:
            row = self._converted(source, displayed)
            self._written[source, displayed] = None if row is None else _wrapping(row, displayed)
        return self._written[source, displayed]

    def _converted(self, source: str, displayed: bool) -> Element | None:
        if len(_MAY_NEST.findall(source)) > _MOST_NESTING or _MACRO.search(source):
            return None
        for spelt, private in zip(_SIGNS, _PRIVATE, strict=True):
            source = source.replace(spelt, rf"\text{{{private}}}")
        try:
            written = self._converter.convert_with_local_state(
                html.in_unicode(source), displaystyle=displayed
            )
            written = written.replace("&ApplyFunction;", "\u2061").translate(_FROM_LIBRARY)
            row = ElementTree.fromstring(written)
        except self._unreadable:
            return None
        return None if any("href" in element.attrib for element in row.iter()) else row


def _wrapping(row: Element, displayed: bool) -> str | None:
    """A display breaks at its relations before it breaks within a side."""
    try:
        if not displayed:
            short = len("".join(row.itertext())) <= _SHORT
            pieces = [[*row]] if short else _split([*row], _RELATIONS | _OPERATIONS)
            return "".join(_math(piece, "<math>") for piece in pieces)
        sides = (
            "".join(_math(term, '<math displaystyle="true">') for term in _split(side, _OPERATIONS))
            for side in _split([*row], _RELATIONS)
        )
        return "".join(f"<span>{side}</span>" for side in sides)
    except RecursionError:
        return None


def _split(row: Sequence[Element], signs: frozenset[str]) -> Iterator[list[Element]]:
    """Before each of the signs that is binary, and in no brackets that open in this row."""
    piece: list[Element] = []
    depth = 0
    for element in row:
        base = element[0] if element.tag in ("msub", "msup", "msubsup") else element
        sign = base.text or "" if base.tag == "mo" else ""
        depth = max(0, depth + (sign in ("(", "[", "{")) - (sign in (")", "]", "}")))
        if sign in signs and not depth and base.get("rspace") != "0":
            base.set("form", "infix")  # which a browser would not infer of a first sign
            if any(len(e) or e.text for e in piece):
                yield piece
                piece = []
        piece.append(element)
    yield piece


def _math(row: Sequence[Element], opening: str) -> str:
    # HTML would take <code/>, which text may hold, for an opening tag.
    written = (ElementTree.tostring(e, "unicode", short_empty_elements=False) for e in row)
    return f"{opening}{''.join(written)}</math>"
