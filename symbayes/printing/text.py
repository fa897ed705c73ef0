"""Plain text for a terminal, in Unicode or ASCII as SymPy's pretty-printing setting says."""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest

from sympy.printing.pretty.pretty_symbology import pretty_use_unicode

from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table
from symbayes.printing import layout
from symbayes.printing.letters import columns
from symbayes.printing.linear import Linear

WIDTH = 80
_TIE = "\0"  # stands for a space inside mathematics while words are wrapped


def _notation(width: float) -> Linear:
    return Linear(width - layout.SLACK, unicode=bool(pretty_use_unicode()))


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
    for w in words:
        if isinstance(w, str):
            tied += escape(w)
        else:
            for run in notation.write(w).runs:
                core = run.text.strip()
                tied += run.text.replace(core, core.replace(" ", _TIE))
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
    asked = [max(3, *(columns(text) for _, text in column)) for column in zip(*rows, strict=True)]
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

    panels = layout.panels(asked, width, gap=2)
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
