"""A table of results that prints itself."""

from symbayes.render import latex, markdown, text
from symbayes.results.printable import Printable
from symbayes.steps.tree import Table


class Summary(Printable):
    """A table that shows in a terminal and in Jupyter, and goes into a document."""

    def __init__(self, table: Table) -> None:
        self._table = table

    @property
    def table(self) -> Table:
        """The cells, as words and nodes of the display tree."""
        return self._table

    def to_text(self) -> str:
        """Aligned columns, within a width of 80."""
        return text.table(self.table)

    def to_markdown(self) -> str:
        """A pipe table."""
        return markdown.table(self.table)

    def to_latex(self) -> str:
        """A LaTeX fragment for a document that loads amsmath and booktabs."""
        return latex.table(self.table)
