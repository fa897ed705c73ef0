"""The data of a model whose likelihood has too many formulas to be stated in letters."""

from collections.abc import Iterator, Sequence

from symbayes.derivation.display import quoted, show_named
from symbayes.derivation.tree import Leaf, Step, Table, step
from symbayes.explanation.lessons.statement_steps import data_table, listed_data
from symbayes.explanation.structure import Rows
from symbayes.integration.rules.wording import table_rows


def rows_steps(blocks: Sequence[Rows]) -> Iterator[Step]:
    """One table if each observation has a distribution of its own, and else block by block."""
    frames = [(rows, rows.frame) for rows in blocks if rows.frame is not None]
    single = [(r, f.columns[r.datum][0]) for r, f in frames if r.size == 1 == len(f.columns)]
    if single and len(single) == len(blocks):
        shown = table_rows(single)
        cells = tuple(r and ((quoted(r[1]),), (show_named(*r[0].named),)) for r in shown)
        left = len(single) - sum(map(bool, shown))
        words = "The observations are independent, each with its own distribution."
        words += f" The table leaves out {left} of them." * bool(left)
        yield Step((words,), table=Table((("observed",), ("from",)), cells), detail="brief")
        return
    for rows, frame in frames:
        law = (Leaf(rows.datum), " ~ ", show_named(*rows.named))
        values = listed_data(frame)
        seen = (": ", *values) if values else ()
        yield step(("There are independent observations ", *law, *seen, "."), detail="brief")
        yield from data_table(frame)
