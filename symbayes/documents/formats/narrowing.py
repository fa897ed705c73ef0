"""Tables and figures rearranged for a line that is narrower than they were made for."""

import re
from collections.abc import Iterator
from dataclasses import replace

from symbayes.derivation.tree import Prose, Table
from symbayes.documents.blocks import side_by_side
from symbayes.printing import latex

_STACKED = {"On the left": "At the top", "On the right": "At the bottom"}


def stacked(caption: Prose) -> Prose:
    """Of panels that stand one above another."""
    places = re.compile("|".join(_STACKED))
    return tuple(
        places.sub(lambda m: _STACKED[m[0]], w) if isinstance(w, str) else w for w in caption
    )


def refolded(table: Table, width: float) -> Table:
    """Data in a grid, or in blocks side by side, in as many columns as fit. Cut into parts as other
    tables are, it would repeat its first column."""
    if latex.fits(table, width) or None in table.rows or table.footer:
        return table
    for folded in _foldings(table):
        if latex.fits(table := folded, width):
            break
    return table


def _foldings(table: Table) -> Iterator[Table]:
    """Ever narrower."""
    rows, header = [row for row in table.rows if row], table.header
    if not header:
        cells = [cell for row in rows for cell in row]
        for across in reversed(range(1, max(map(len, rows), default=0))):
            lines = (tuple(cells[i : i + across]) for i in range(0, len(cells), across))
            yield replace(table, rows=tuple(lines))
        return
    own = header.index(()) if () in header else len(header)  # an empty column parts two blocks
    starts = range(0, len(header), own + 1)
    if any(header[i : i + own] != header[:own] for i in starts) or not own:
        return
    records = [row[i : i + own] for i in starts for row in rows if row[i : i + own]]
    for blocks in reversed(range(1, len(starts))):
        yield side_by_side(header[:own], records, blocks)
