"""LaTeX fragments, which need only amsmath and booktabs.

A `width` is the length of a line, measured in digits.
"""

import re
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table
from symbayes.printing import escaping, layout
from symbayes.printing.constants import spelt
from symbayes.printing.leaves import phrase
from symbayes.printing.tex import TeX

ARTICLE = 65
"""The line of LaTeX's article class, at 10, 11 or 12 points."""

SLIDE = 56
"""The line of a Beamer slide."""

COLUMN = 37
"""The line of that class in two columns, at 12 points on A4."""

IF_NARROW = r"\ifdim\columnwidth<32em"
"""A test for a line that is shorter than an `ARTICLE`'s."""

_RELATIONS = frozenset("=<>≤≥≠≈∼~")
_LIST_INDENT = 5  # widths are in digits
_COLUMN_GAP, _CHAIN_GAP = 2.4, 5
_SMALL = 0.85  # the width of footnote type, as a share of the text's
_ROWS_A_PAGE = 36  # a longer table is split, as it could not break
_LINES_A_PAGE = 10  # a longer chain may break across pages
_SOURCE_LINE = 92  # columns of the source, for those who edit it
_WORD = re.compile(r"(?:\\.|\$(?:\\.|[^$\\])*\$|\S)+")  # with any mathematics in it kept whole
_BEFORE_RELATION = re.compile(r" (?=(?:=|\\approx|\\propto) )")

escape = escaping.latex


def _runs(node: Node | Equation, width: float) -> list[str]:
    boxes = layout.sides(node, TeX(width - layout.SLACK, flat=True))
    return [run.text for box in boxes for run in box.runs]


def maths(node: Node | Equation) -> str:
    """The source of a node or a chain for a line of text, with no dollar signs."""
    return "".join(_runs(node, SLIDE)).strip()


def _inline(node: Node, width: float) -> str:
    first, *others = _runs(node, width)
    # TeX breaks a line at an operator by itself. MathJax lacks \allowbreak, so it stays outside.
    rest = (run if run[:1] == " " else rf"$\allowbreak${run}" for run in others)
    # A relation that ends a formula would lose the space after it.
    source = (first + "".join(rest)).strip().replace(r" $\allowbreak$", r" {}$\allowbreak$")
    return f"${source}$"


def formulas(words: Prose) -> Prose:
    """The words, with each bare relation taken into the mathematics around it: x, " = ", 1.
    A label that is then in no formula is text, which may break across lines."""
    found: list[str | Node] = []
    for w in words:
        sign = found[-1] if found else None
        if isinstance(w, Node) and isinstance(sign, str) and sign.strip() in _RELATIONS:
            start = -2 if len(found) > 1 and isinstance(found[-2], Node) else -1
            if start == -2 or len(found) == 1:
                found[start:] = [phrase(*found[start:-1], sign.replace("~", "∼"), w)]
                continue
        found.append(w)
    return tuple(map(spelt, found))


def prose(words: Prose, width: float = SLIDE) -> str:
    """Words, escaped, with mathematics among them."""
    source = ""
    for w in formulas(words):
        piece = escape(w) if isinstance(w, str) else _inline(w, width)
        source += "{}" + piece if source.endswith("$") and piece.startswith("$") else piece
    return source


def wrapped(source: str, indent: str = "") -> str:
    """Prose as lines of source, of which all but the first are indented."""
    return _filled(_WORD.findall(source), indent)


def _filled(pieces: Sequence[str], indent: str) -> str:
    lines = list(pieces[:1])
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece) < _SOURCE_LINE:
            lines[-1] += " " + piece
        else:
            lines.append(indent + piece)
    return "\n".join(lines)


def _environment(name: str, found: Sequence[str]) -> str:
    """Rows of mathematics. The source of a long one carries on at a relation."""
    body = " \\\\\n".join(_filled(_BEFORE_RELATION.split(f"  {row}"), "    ") for row in found)
    return f"\\begin{{{name}}}\n{body}\n\\end{{{name}}}" if name else f"\\[\n{body}\n\\]"


def rows(chain: Equation, width: float) -> list[str]:
    """A chain as the rows of an alignment, or as one row with no alignment mark."""
    lines = layout.lines(chain, TeX(width - layout.SLACK))
    if len(lines) == 1:
        return [(lines[0].left + lines[0].right).strip()]
    indents = ("", r"\quad ", r"\qquad ")
    return [f"{left.strip()} &{indents[n]}{right.strip()}".strip() for left, right, n in lines]


def display(chain: Equation, width: float = ARTICLE) -> str:
    """A displayed chain, aligned at its relations if it takes more than one line."""
    return displays([chain], width)


def _side_by_side(chains: Sequence[tuple[Equation, list[str]]], width: float) -> list[str]:
    """Chains of one line each, with short neighbours sharing a line."""
    if len(chains) == 1:
        return chains[0][1]
    lines: list[str] = []
    free = 0.0
    for chain, (source,) in chains:
        own = sum(box.width for box in layout.sides(chain, TeX(width - layout.SLACK)))
        if own + _CHAIN_GAP <= free:
            lines[-1] += rf", \qquad {source}"
            free -= own + _CHAIN_GAP
        else:
            lines.append(source)
            free = width - _CHAIN_GAP - own
    return lines


def displays(chains: Sequence[Equation], width: float) -> str:
    """Chains in order, with neighbours of one line each gathered in one display."""
    blocks = []
    laid_out = ((chain, rows(chain, width)) for chain in chains)
    for short, group in groupby(laid_out, lambda pair: len(pair[1]) == 1):
        if short:
            lines = _side_by_side(list(group), width)
            sets = [("gather*" if len(lines) > 1 else "", lines)]
        else:
            sets = [("align*", found) for _, found in group]
        for name, found in sets:
            source = _environment(name, found)
            long = len(found) > _LINES_A_PAGE
            blocks.append(f"{{\\allowdisplaybreaks\n{source}}}" if long else source)
    return "\n".join(blocks)


def cell_width(cell: Prose, kind: type[TeX] = TeX) -> float:
    notation = kind(SLIDE - layout.SLACK, flat=True)
    return sum(kind.text_width(w) if isinstance(w, str) else notation.write(w).width for w in cell)


def fits(table: Table, width: float) -> bool:
    """Whether it can be set in one piece with no cell wrapped, if need be in smaller type."""
    columns = zip(*layout.table_rows(table), strict=True)
    return sum(max(map(cell_width, c)) * _SMALL + _COLUMN_GAP for c in columns) <= width


def either(write: Callable[[float], str], width: float, narrow: float | None) -> str:
    """What is written for a width; or if a `narrow` one differs, both, for TeX to choose from."""
    source = write(width)
    if narrow is None or (other := write(narrow)) == source:
        return source
    return "\n".join([IF_NARROW, other, r"\else", source, r"\fi"])


def table(table: Table, width: float = ARTICLE) -> str:
    """A centred booktabs table. One that is a little too wide is set in smaller type, and one
    that is far too wide or too long for a page in parts."""
    header, *body, footer = cells = layout.table_rows(table)
    widths = [max(map(cell_width, column)) for column in zip(*cells, strict=True)]
    room = width - _COLUMN_GAP
    asked = layout.column_widths(cells, cell_width, room, _COLUMN_GAP)
    gaps, size = _COLUMN_GAP * (len(widths) - 1), ""
    if sum(asked) + gaps > room >= sum(widths) * _SMALL + gaps:
        asked, room, size = widths, sum(widths) + gaps, r"\footnotesize"
    elif sum(asked) + gaps > room >= sum(widths) * _SMALL + gaps / 2 and width <= COLUMN:
        asked, room, size = widths, sum(widths) + gaps, r"\footnotesize\tabcolsep=2.5pt"
    starts = range(0, max(len(body), 1), _ROWS_A_PAGE)
    blocks = []
    for panel in layout.panels(asked, room, _COLUMN_GAP, table.keys):
        spec = "".join(
            f"p{{{w / 2:.1f}em}}" if w < widths[c] else "l" if layout.is_words(table, c) else "r"
            for c, w in panel.items()
        )

        def row(cells: Sequence[Prose], panel: dict[int, float] = panel) -> str:
            texts = (
                rf"\parbox[t]{{\linewidth}}{{\raggedright {prose(cells[c], w)}\strut}}"
                if w < widths[c]
                else prose(cells[c])
                for c, w in panel.items()
            )
            return "  " + " & ".join(texts) + r" \\"

        for start in starts:
            lines = [r"\begin{center}" + size, rf"\begin{{tabular}}{{{spec}}}", r"  \toprule"]
            lines += [row(header), r"  \midrule"] if table.header else []
            lines += map(row, body[start : start + _ROWS_A_PAGE])
            lines += [r"  \midrule", row(footer)] if table.footer and start == starts[-1] else []
            blocks.append("\n".join([*lines, r"  \bottomrule", r"\end{tabular}", r"\end{center}"]))
    return "\n\\pagebreak[0]\n".join(blocks)  # an article forbids a break before each part


def numbered(
    steps: Sequence[Step], width: float = ARTICLE, start: int = 1, narrow: float | None = None
) -> str:
    """One list of steps, such as some of a `layout.HeadedSteps`, counted from `start`."""
    lines = [r"\begin{enumerate}", r"  \raggedright"]
    if start > 1:
        lines.append(rf"  \setcounter{{enumi}}{{{start - 1}}}")
    rooms = width - _LIST_INDENT, narrow and narrow - _LIST_INDENT
    for step in steps:
        lines.append(textwrap.indent(either(partial(_item, step.reason), SLIDE, rooms[1]), "  "))
        shown = [partial(displays, step.equations)] if step.equations else []
        shown += [] if step.table is None else [partial(table, step.table)]
        lines += [textwrap.indent(either(write, *rooms), "    ") for write in shown]
    return "\n".join([*lines, r"\end{enumerate}"])


def _item(reason: Prose, width: float) -> str:
    return wrapped(rf"\item {prose(reason, width)}", "  ")


def steps(steps: Sequence[Step], detail: Detail = "normal", width: float = ARTICLE) -> str:
    """Numbered steps, with a bold heading above each part that has one."""
    blocks = []
    for heading, part in layout.parts(steps, detail):
        title = f"\\noindent\\textbf{{\\boldmath {prose(heading)}}}\\nopagebreak\n"
        blocks.append((title if heading else "") + numbered(part, width))
    return "\n\n".join(blocks)
