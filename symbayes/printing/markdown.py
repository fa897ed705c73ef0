"""Markdown with TeX mathematics, between dollar signs or in GitHub's own form.

Jupyter and Quarto need the dollar signs. GitHub reads them too, but only after its Markdown pass
has been over the formula, which no spelling of % & # $ survives. With `github`, formulas stand
in code spans and fences, which that pass leaves alone.
"""

import re
from collections.abc import Sequence

from symbayes.derivation.tree import Detail, Equation, Node, Prose, Step, Table, Verbatim
from symbayes.printing import escaping, latex, layout
from symbayes.printing.leaves import phrase

_FORMULA_WIDTH = 80  # of a line of mathematics, in digits
_IN_GITHUBS_FORM = {r"\operatorname*": r"\mathrm", r"\operatorname": r"\mathrm"}  # GitHub bans it
_BETWEEN_DOLLARS = _IN_GITHUBS_FORM | {
    r"\,": r"\hspace{2pt}",  # Markdown would leave a comma, and pandoc knows no \thinspace
    r"\\": "\\\\\\ ",  # a new row and a space, of which Markdown leaves the new row
    r"\_": r"\underline{\hspace{5pt}}",  # Markdown would leave a subscript
    r"\Bigl": r"\bigl",  # pandoc 2 lacks it
    r"\Bigr": r"\bigr",
    "](": "] (",  # not a link
}

escape = escaping.markdown


def _spelt(maths: str, github: bool) -> str:
    for old, new in (_IN_GITHUBS_FORM if github else _BETWEEN_DOLLARS).items():
        maths = maths.replace(old, new)
    # An underscore after a bracket could open emphasis, unless a space follows it.
    return maths if github else re.sub(r"(?<=[}\])])_", " _ ", maths)


def _inline(node: Node, github: bool) -> str:
    typed = isinstance(node, Verbatim) and not github
    maths = latex.maths(node) if typed else _spelt(latex.maths(node), github)
    return f"$`{maths}`$" if github else f"${maths}$"


def _joined(words: Prose) -> list[str | Node]:
    """With neighbouring texts as one, since markup could span them."""
    found: list[str | Node] = []
    for w in words:
        if isinstance(w, str) and found and isinstance(found[-1], str):
            found[-1] += w
        else:
            found.append(w)
    return found


def prose(words: Prose, github: bool = False) -> str:
    """Words, escaped, with mathematics among them."""
    source = ""
    for w in _joined(latex.formulas(words)):
        piece = escape(w, opening=not source) if isinstance(w, str) else _inline(w, github)
        # A dollar sign that touches a letter, a digit or another dollar is not a delimiter.
        touching = source[-1:] + piece[:1]
        source += " " + piece if re.fullmatch(r"\$[\w$]|\w\$", touching) else piece
    return source


def formula(maths: str, github: bool = False) -> str:
    """TeX as a display. Between dollar signs, it stays as it is."""
    return f"```math\n{_spelt(maths, github)}\n```" if github else f"$$\n{maths}\n$$"


def display(chain: Equation, github: bool = False) -> str:
    """A displayed chain, aligned at its relations if it takes more than one line."""
    rows = latex.rows(chain, _FORMULA_WIDTH)
    body = " \\\\\n".join(rows)
    if len(rows) > 1:
        body = f"\\begin{{aligned}}\n{body}\n\\end{{aligned}}"
    return formula(_spelt(body, github), github)


def table(table: Table, github: bool = False) -> str:
    """A pipe table."""
    header, *body, footer = ([prose(c, github) for c in row] for row in layout.table_rows(table))
    rule = [":--" if layout.is_words(table, c) else "--:" for c in range(len(header))]
    rows = [header, rule, *body, *([footer] if table.footer else [])]
    dots = _inline(phrase("⋮"), github)  # the text fonts of a PDF lack it
    return "\n".join(f"| {' | '.join(row)} |".replace("| ⋮", f"| {dots}") for row in rows)


def steps(steps: Sequence[Step], detail: Detail = "normal", github: bool = False) -> str:
    """Numbered steps. They are paragraphs, since GitHub drops displayed mathematics in a list."""
    blocks = []
    for heading, part in layout.parts(steps, detail):
        blocks += [f"#### {prose(heading, github)}"] if heading else []
        for number, step in enumerate(part, 1):
            blocks.append(f"**{number}.** {prose(step.reason, github)}".rstrip())
            blocks += [display(chain, github) for chain in step.equations]
            blocks += [] if step.table is None else [table(step.table, github)]
    return "\n\n".join(blocks)
