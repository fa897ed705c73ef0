"""Plain text for a terminal, in Unicode or ASCII as SymPy's pretty-printing setting says."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from sympy.printing.pretty.pretty_symbology import pretty_use_unicode

from symbayes.render import layout
from symbayes.render.letters import columns
from symbayes.render.linear import Linear
from symbayes.steps.tree import Detail, Equation, Node, Prose, Step, Table

WIDTH = 80
_TIE = "\0"  # stands for a space inside mathematics while words are wrapped


def _notation(width: float) -> Linear:
    return Linear(width - layout.SLACK, unicode=bool(pretty_use_unicode()))


def escape(words: str) -> str:
    """Users' text on one line."""
    return _notation(WIDTH).words(words).text


def inline(node: Node | Equation) -> str:
    """A node or a chain on one line, however long."""
    chain = node if isinstance(node, Equation) else Equation((node,))
    return "".join(box.text for box in layout.sides(chain, _notation(float("inf"))))


def prose(words: Prose) -> str:
    """Words and mathematics on one line."""
    return "".join(escape(w) if isinstance(w, str) else inline(w) for w in words)


def wrapped(words: Prose, width: int = WIDTH) -> list[str]:
    """Words and mathematics in lines, which break inside mathematics only where they must."""
    notation, tied = _notation(width), ""
    for w in words:
        if isinstance(w, str):
            tied += escape(w)
        else:
            for run in notation.write(w).runs:
                core = run.text.strip()
                tied += run.text.replace(core, core.replace(" ", _TIE))
    return [line.replace(_TIE, " ") for line in textwrap.wrap(tied, width, break_on_hyphens=False)]


def display(chain: Equation, width: int = WIDTH) -> str:
    """A chain in lines, aligned at its relations."""
    lines = layout.lines(chain, _notation(width))
    hang = " " * columns(lines[0].left)
    return "\n".join(((left or hang) + "  " * n + right).rstrip() for left, right, n in lines)


def table(table: Table, width: int = WIDTH) -> str:
    """Aligned columns. A table that is too wide is set in parts."""
    rows = layout.table_rows(table)
    widths = [max(columns(prose(cell)) for cell in column) for column in zip(*rows, strict=True)]
    panels = layout.panels([max(w, 3) for w in widths], width, gap=2)
    return "\n\n".join(_panel(table, {c: int(w) for c, w in p.items()}) for p in panels)


def _panel(table: Table, widths: dict[int, int]) -> str:
    left = {c: layout.is_words(table, c) for c in widths}

    def padded(text: str, column: int) -> str:
        space = " " * (widths[column] - columns(text))
        return text + space if left[column] else space + text

    def row(cells: Sequence[Prose]) -> list[str]:
        texts = {c: prose(cells[c]) for c in widths}
        stacks = [
            [text] if columns(text) <= widths[c] else wrapped(cells[c], widths[c])
            for c, text in texts.items()
        ]
        lines = zip_longest(*stacks, fillvalue="")
        return ["  ".join(map(padded, line, widths)).rstrip() for line in lines]

    header, *body, footer = layout.table_rows(table)
    rule = ["  ".join(escape("─") * w for w in widths.values())]
    lines, remaining = (row(header) + rule if table.header else []), iter(body)
    for cells in table.rows:
        lines += row([("⋮",)] * len(header) if cells is None else next(remaining))
    return "\n".join(lines + (rule + row(footer) if table.footer else []))


def steps(steps: Sequence[Step], detail: Detail = "normal", width: int = WIDTH) -> str:
    """Numbered steps, each a reason above its equations."""
    blocks = []
    for heading, part in layout.parts(steps, detail):
        if heading:
            title = wrapped(heading, width)
            blocks.append("\n".join([*title, escape("─") * max(map(columns, title), default=0)]))
        margin = len(f"{len(part)}. ")
        for number, step in enumerate(part, 1):
            body = wrapped(step.reason, width - margin)
            room = width - margin - 2
            shown = [display(chain, room) for chain in step.equations]
            shown += [] if step.table is None else [table(step.table, room)]
            body += [textwrap.indent(block, "  ") for block in shown]
            text = textwrap.indent("\n".join(body), " " * margin)
            blocks.append(f"{number}.".ljust(margin) + text[margin:])
    return "\n\n".join(blocks)
