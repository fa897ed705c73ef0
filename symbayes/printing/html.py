"""HTML that is also well-formed XML, with its formulas in a `Spelling` that the caller chooses."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import partial

from symbayes.derivation.tree import Equation, Prose, Step, Table
from symbayes.printing import escaping, latex, layout, letters
from symbayes.printing.tex import TeX, text_width

FORMULA_WIDTH = 76
"""Of a line of mathematics, in digits."""

_TABLE_WIDTH, _COLUMN_GAP = 86, 2.4
_ACCENTS = {name: mark for mark, (_, name) in escaping.ACCENTS.items() if name}
_ACCENTED = re.compile(rf"((?:\\(?:{'|'.join(_ACCENTS)})\{{)+)\\mathrm\{{([A-Za-z])\}}(\}}+) ?")
_PLACEHOLDERS = re.compile(r"\\text\{((?:\[U\+[0-9A-F]{4,5}\])+)\} ?")
_TEXTS = re.compile(r"(?<![_^A-Za-z])(?:\\text\{[^{}\\$]*\}){2,}")  # of which none is an argument


def escape(text: str) -> str:
    """Text as it was typed, for an element or an attribute."""
    return html.escape(escaping.one_line(text))


def verbatim(source: str) -> str:
    """The same for source, which keeps its lines and its indents."""
    shown = (c if c.isprintable() or c in "\n\t" else escaping.one_line(c) for c in source)
    return html.escape("".join(shown), quote=False)


def in_unicode(source: str) -> str:
    """TeX whose words have back the letters that pdflatex needed to have spelt out."""
    source = _PLACEHOLDERS.sub(_characters, _ACCENTED.sub(_composed, source))
    # A browser shapes and orders the letters of a word only if they are in one element.
    return _TEXTS.sub(lambda found: found[0].replace(r"}\text{", ""), source)


def _characters(found: re.Match[str]) -> str:
    codes = re.findall(r"\+(\w+)", found[1])
    return rf"\text{{{''.join(chr(int(code, 16)) for code in codes)}}}"


def _composed(found: re.Match[str]) -> str:
    marks = [_ACCENTS[name] for name in re.findall(r"\w+", found[1])][::-1]
    letter = unicodedata.normalize("NFC", "".join([found[2], *marks]))
    return found[0] if letter[1:] else rf"\text{{{letter}}}{found[3][len(marks) :]}"


class UnicodeTeX(TeX):
    """A letter that pdflatex would spell out as its code takes only its own width."""

    @staticmethod
    def text_width(text: str) -> float:
        foreign = "".join(c for c in text if c.isalpha() and not c.isascii())
        return text_width(text) - text_width(foreign) + 1.4 * letters.columns(foreign)


class Spelling:
    r"""How text and TeX go into HTML. This one leaves TeX between \( \) and \[ \] for MathJax."""

    def text(self, words: str) -> str:
        """MathJax finds no delimiter that spans two elements."""
        return escape(words).replace("\\", "<span>\\</span>").replace("$", "<span>$</span>")

    def inline(self, source: str) -> str:
        return rf"\({verbatim(in_unicode(source))}\)"

    def display(self, source: str) -> str:
        return rf"<p>\[{verbatim(in_unicode(source))}\]</p>"

    def chain(self, chain: Equation) -> str:
        rows = latex.rows(chain, FORMULA_WIDTH)
        body = r" \\ ".join(rows)
        return self.display(rf"\begin{{aligned}} {body} \end{{aligned}}" if rows[1:] else body)

    def sentence(self, written: str) -> str:
        """Text and inline formulas, once they are joined."""
        return written


def prose(words: Prose, spelling: Spelling) -> str:
    """Words, escaped, with mathematics among them."""
    written = (
        spelling.text(w) if isinstance(w, str) else spelling.inline(latex.maths(w))
        for w in latex.formulas(words)
    )
    return spelling.sentence("".join(written))


def table(table: Table, spelling: Spelling) -> str:
    """One that is too wide for paper is in parts, and a part too wide for a screen scrolls."""
    cells = layout.table_rows(table)
    measure = partial(latex.cell_width, kind=UnicodeTeX)
    asked = layout.column_widths(cells, measure, _TABLE_WIDTH, _COLUMN_GAP)
    panels = layout.panels(asked, _TABLE_WIDTH, _COLUMN_GAP, table.keys)
    return "\n".join(_panel(table, [*columns], spelling) for columns in panels)


def _panel(table: Table, columns: Sequence[int], spelling: Spelling) -> str:
    """It needs no style sheet to be aligned."""
    header, *body, footer = ([row[c] for c in columns] for row in layout.table_rows(table))
    sides = ["left" if layout.is_words(table, c) else "right" for c in columns]

    def row(cells: Sequence[Prose], tag: str) -> str:
        written = (
            f'<{tag} style="text-align:{side}">{prose(cell, spelling)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(written)}</tr>"

    lines = ['<div class="scrolling" style="overflow-x:auto"><table class="table">']
    lines += [f"<thead>{row(header, 'th')}</thead>"] * bool(table.header)
    lines += ["<tbody>", *(row(cells, "td") for cells in body), "</tbody>"]
    lines += [f"<tfoot>{row(footer, 'td')}</tfoot>"] * bool(table.footer)
    return "\n".join([*lines, "</table></div>"])


def numbered(steps: Sequence[Step], spelling: Spelling, start: int = 1) -> str:
    """One list of steps, counted from `start`."""
    lines = [f'<ol start="{start}">' if start > 1 else "<ol>"]
    for step in steps:
        lines.append(f"<li><p>{prose(step.reason, spelling)}</p>")
        lines += map(spelling.chain, step.equations)
        lines += [] if step.table is None else [table(step.table, spelling)]
        lines.append("</li>")
    return "\n".join([*lines, "</ol>"])
