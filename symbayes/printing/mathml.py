"""Formulas as MathML Core, converted from their TeX by math-core.

Browsers do not break a formula across lines, so a long one is written as several that may wrap.
"""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from symbayes.derivation.tree import Equation
from symbayes.printing import html, layout

_RELATIONS, _OPERATIONS = frozenset("=≈∝∼<>≤≥≠"), frozenset("+−⋅×")
_SCRIPTED = ("msub", "msup", "msubsup")
_APPLIED = "\u2061"  # the invisible sign between a function and its arguments
_SHORT = 14  # characters of a formula that is kept whole
_MOST_NESTING = 400  # math-core recurses with no limit, and would overflow the stack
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
        self._unreadable = math_core.LatexError
        self._written: dict[tuple[str, bool], str | None] = {}

    def text(self, words: str) -> str:
        """A tilde that leads to a formula is the sign of "is distributed as"."""
        return html.escape(re.sub(" ~ $", " ∼ ", words))

    def inline(self, source: str) -> str:
        return self._formula(source, False) or f"<code>{html.verbatim(source)}</code>"

    def display(self, source: str) -> str:
        written = self._formula(_NUMBERING.sub("", source), True)
        if written is None:
            return f"<pre>{html.verbatim(source)}</pre>"
        return f'<div class="chain"><div>{written}</div></div>'

    def chain(self, chain: Equation) -> str:
        """Its lines stand beside the first side where there is room, and otherwise under it."""
        lines = layout.lines(chain, html.UnicodeTeX(html.FORMULA_WIDTH - layout.SLACK))
        if not lines[1:] and not lines[0].indent:
            return self.display(lines[0].left + lines[0].right)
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
            self._written[source, displayed] = self._converted(source, displayed)
        return self._written[source, displayed]

    def _converted(self, source: str, displayed: bool) -> str | None:
        if len(_MAY_NEST.findall(source)) > _MOST_NESTING or _MACRO.search(source):
            return None
        for spelt, private in zip(_SIGNS, _PRIVATE, strict=True):
            source = source.replace(spelt, rf"\text{{{private}}}")
        try:
            written = self._converter.convert_with_local_state(
                html.in_unicode(source), displaystyle=displayed
            )
            written = written.replace("&ApplyFunction;", _APPLIED).translate(_FROM_LIBRARY)
            formula = ElementTree.fromstring(written)
            if formula.find(".//*[@href]") is not None:
                return None
            _mend(formula)
            return _wrapping(formula, displayed)
        except (self._unreadable, ElementTree.ParseError, UnicodeError, RecursionError):
            return None


def _mend(formula: Element) -> None:
    """What Chromium would set wrongly."""
    for scripted in [e for e in formula.iter() if e.tag in _SCRIPTED]:
        base, script = scripted[:2]
        if scripted.tag == "msup" and script.text in ("′", "″", "‴"):  # its glyph is raised already
            scripted.tag = "mrow"
            script.attrib |= {"lspace": "0", "rspace": "0"}
        elif base.get("minsize"):  # a bracket under scripts grows only in a row of its own
            scripted[0] = Element("mrow")
            scripted[0].extend([base, Element("mi")])


def _wrapping(formula: Element, displayed: bool) -> str:
    """As in TeX, a display breaks before a sign and a line of text after one. A display breaks
    at its relations before it breaks within a side."""
    row = [*formula]
    if not displayed:
        short = len("".join(formula.itertext())) <= _SHORT
        pieces = [row] if short else _split([*_opened(row)], after=_RELATIONS | _OPERATIONS | {","})
        return "".join(_math(piece, "<math>") for piece in pieces)
    sides = (_split([*_opened(side)], _OPERATIONS, {","}) for side in _split(row, _RELATIONS))
    written = ("".join(_math(t, '<math displaystyle="true">') for t in terms) for terms in sides)
    return "".join(f"<span>{side}</span>" for side in written)


def _opened(row: Iterable[Element]) -> Iterator[Element]:
    """With the arguments of a function in the row itself, unless its brackets stretch to them."""
    for element in row:
        applied = element.tag == "mrow" and len(element) == 3 and element[1].text == _APPLIED
        if applied and not element.attrib and _in_plain_brackets(element[2]):
            yield from (*element[:2], *_opened(element[2]))
        else:
            yield element


def _in_plain_brackets(row: Element) -> bool:
    return row.tag == "mrow" and any(e.get("stretchy") == "false" for e in row[:1])


def _split(
    row: Sequence[Element], before: Set[str] = frozenset(), after: Set[str] = frozenset()
) -> Iterator[list[Element]]:
    """At the signs that are binary. Only a comma counts inside brackets that open in this row."""
    piece: list[Element] = []
    depth = 0
    for element in row:
        base = element[0] if element.tag in _SCRIPTED else element
        base = base[0] if len(base) == 2 and base[0].get("minsize") else base
        sign = (base.text or "") if base.tag == "mo" else ""
        depth = max(0, depth + (sign in ("(", "[", "{")) - (sign in (")", "]", "}")))
        breaks = (not depth or sign == ",") and base.get("rspace") != "0"
        if breaks and (sign in before or sign in after):
            base.set("form", "infix")  # which a browser would not infer at the end of a row
        if breaks and sign in before and any(len(e) or e.text for e in piece):
            yield piece
            piece = []
        piece.append(element)
        if breaks and sign in after and element is not row[-1]:
            yield piece
            piece = []
    yield piece


def _math(row: Sequence[Element], opening: str) -> str:
    # HTML would take <code/>, which text may hold, for an opening tag.
    written = (ElementTree.tostring(e, "unicode", short_empty_elements=False) for e in row)
    return f"{opening}{''.join(written)}</math>"
