"""HTML that is also well-formed XML, with its formulas in a `Spelling` that the caller chooses."""

import html
from collections.abc import Sequence

from symbayes.derivation.tree import Equation, Prose, Step, Table
from symbayes.printing import escaping, latex, layout

_FORMULA_WIDTH = 76  # of a line of mathematics, in digits


def escape(text: str) -> str:
    """Text as it was typed, for an element or an attribute."""
    return html.escape(escaping.one_line(text))


class Spelling:
    r"""How text and TeX go into HTML. This one leaves TeX between \( \) and \[ \] for MathJax."""

    def text(self, words: str) -> str:
        """MathJax finds no delimiter that spans two elements."""
        return escape(words).replace("\\", "<span>\\</span>").replace("$", "<span>$</span>")

    def inline(self, source: str) -> str:
        return rf"\({html.escape(source, quote=False)}\)"

    def display(self, source: str) -> str:
        return rf"<p>\[{html.escape(source, quote=False)}\]</p>"

    def chain(self, chain: Equation) -> str:
        rows = latex.rows(chain, _FORMULA_WIDTH)
        body = r" \\ ".join(rows)
        return self.display(rf"\begin{{aligned}} {body} \end{{aligned}}" if rows[1:] else body)


def prose(words: Prose, spelling: Spelling) -> str:
    """Words, escaped, with mathematics among them."""
    return "".join(
        spelling.text(w) if isinstance(w, str) else spelling.inline(latex.maths(w))
        for w in latex.formulas(words)
    )


def table(table: Table, spelling: Spelling) -> str:
    """A table that scrolls if it is too wide. It needs no style sheet to be aligned."""
    header, *body, footer = layout.table_rows(table)
    sides = ["left" if layout.is_words(table, c) else "right" for c in range(len(header))]

    def row(cells: Sequence[Prose], tag: str) -> str:
        written = (
            f'<{tag} style="text-align:{side}">{prose(cell, spelling)}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(written)}</tr>"

    lines = ['<div style="overflow-x:auto"><table class="table">']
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
