"""Markdown with TeX mathematics, which renders on GitHub, in Quarto and in Jupyter."""

import re
from collections.abc import Sequence

from symbayes.render import escaping, latex, layout
from symbayes.steps.tree import Detail, Equation, Node, Prose, Step, Table

_WIDTH = 80  # of a line of mathematics, in digits

escape = escaping.markdown


def _safe(maths: str) -> str:
    r"""GitHub reads Markdown's escapes inside mathematics too, which would turn \, into a comma."""
    return maths.replace(r"\,", r"\thinspace ")


def _inline(node: Node | Equation) -> str:
    """A node or a chain within a line of text."""
    # An underscore after a bracket could open emphasis, unless a space follows it.
    return "$" + re.sub(r"(?<=[}\])])_", " _ ", _safe(latex.maths(node))) + "$"


def prose(words: Prose) -> str:
    """Words, escaped, with mathematics among them."""
    source = ""
    for w in latex.formulas(words):
        piece = escape(w) if isinstance(w, str) else _inline(w)
        # A dollar sign that touches a letter, a digit or another dollar is not a delimiter.
        touching = source[-1:] + piece[:1]
        source += " " + piece if re.fullmatch(r"\$[\w$]|\w\$", touching) else piece
    return source


def display(chain: Equation) -> str:
    """A displayed chain, aligned at its relations if it takes more than one line."""
    rows = latex.rows(chain, _WIDTH)
    body = " \\\\\n".join(rows)
    if len(rows) > 1:
        body = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return f"$$\n{_safe(body)}\n$$"


def table(table: Table) -> str:
    """A pipe table."""
    header, *body, footer = ([prose(c) for c in row] for row in layout.table_rows(table))
    rule = [":--" if layout.is_words(table, c) else "--:" for c in range(len(header))]
    rows = [header, rule, *body, *([footer] if table.footer else [])]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def steps(steps: Sequence[Step], detail: Detail = "normal") -> str:
    """Numbered steps. They are paragraphs, since GitHub drops displayed mathematics in a list."""
    blocks = []
    for heading, part in layout.parts(steps, detail):
        blocks += [f"#### {prose(heading)}"] if heading else []
        for number, step in enumerate(part, 1):
            blocks.append(f"**{number}.** {prose(step.reason)}".rstrip())
            blocks += [display(chain) for chain in step.equations]
            blocks += [] if step.table is None else [table(step.table)]
    return "\n\n".join(blocks)
