"""A table of results that prints itself."""

from symbayes.derivation.tree import Table
from symbayes.results.printable import Passage


class Summary(Passage):
    """A table that shows in a terminal and in Jupyter, and goes into a document."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def table(self) -> Table:
        """The cells, as words and nodes of the display tree."""
        return self._table

    def _blocks(self) -> tuple[Table]:
        return (self.table,)
