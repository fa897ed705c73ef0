"""How an object that can write itself shows in a terminal and in Jupyter."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from symbayes.derivation.tree import Equation, Prose, Table
from symbayes.printing import latex, markdown, text
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.runtime.records import Immutable

Block: TypeAlias = Prose | Equation | Table


class Printable(Immutable):
    """Prints as its `to_text()`, and shows in a notebook as its `to_markdown()`."""

    def to_text(self) -> str:
        raise NotImplementedError

    def to_markdown(self) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_markdown_(self) -> str:
        return self.to_markdown()


class Passage(Printable):
    """Something that is written as a few blocks of words, mathematics or cells, in any format."""

    def _blocks(self) -> Iterable[Block | None]:
        """What is written. A block that is None or empty is left out."""
        raise NotImplementedError

    def _styled(self, style: NumberStyle) -> Sequence[Block]:
        return style.written([block for block in self._blocks() if block])

    def to_text(self, *, numbers: Numbers = "auto", digits: int | None = None) -> str:
        """Text in 80 columns. `numbers` is "auto", "exact" or "decimal"; decimals have `digits`."""
        style = NumberStyle(numbers, digits)
        return "\n".join(self._written(style, text.paragraph, text.display, text.table))

    def to_markdown(
        self, *, github: bool = False, numbers: Numbers = "auto", digits: int | None = None
    ) -> str:
        """Markdown with mathematics between dollar signs, or with `github` in GitHub's fences."""
        writers = markdown.prose, markdown.display, markdown.table
        spelt = (partial(write, github=github) for write in writers)
        return "\n\n".join(self._written(NumberStyle(numbers, digits), *spelt))

    def to_latex(self, *, numbers: Numbers = "auto", digits: int | None = None) -> str:
        """A LaTeX fragment for a document that loads amsmath and booktabs."""
        style = NumberStyle(numbers, digits)
        return "\n".join(self._written(style, latex.prose, latex.display, latex.table))

    def _written(
        self,
        style: NumberStyle,
        prose: Callable[[Prose], str],
        chain: Callable[[Equation], str],
        table: Callable[[Table], str],
    ) -> list[str]:
        return [
            chain(b) if isinstance(b, Equation) else table(b) if isinstance(b, Table) else prose(b)
            for b in self._styled(style)
            if b
        ]
