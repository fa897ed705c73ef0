"""A derivation: the steps that lead to a result, ready to print or to verify."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from symbayes.derivation.glossary import glossed
from symbayes.derivation.identities import stated_once
from symbayes.derivation.tree import Detail, Step
from symbayes.printing import latex, markdown, text
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.results.printable import Printable

if TYPE_CHECKING:
    from symbayes.verification.verifier import Verification


class Derivation(Printable):
    """Numbered steps, each a reason in words and the equations or the table that it explains.

    `detail` is "brief" (the main line), "normal" (every step, without the smallest arithmetic)
    or "full" (every intermediate fraction). `numbers` is "auto" (as a person would write them),
    "exact" or "decimal". A decimal has four significant `digits`, unless you ask for others.
    """

    def __init__(self, steps: Iterable[Step]) -> None:
        self._steps = tuple(glossed(stated_once(steps)))

    @property
    def steps(self) -> tuple[Step, ...]:
        """Every step, at all levels of detail."""
        return self._steps

    def to_text(
        self, detail: Detail = "normal", *, numbers: Numbers = "auto", digits: int | None = None
    ) -> str:
        """Text in 80 columns: Unicode, or ASCII if SymPy's pretty printing is set to that."""
        return text.steps(NumberStyle(numbers, digits).written(self.steps), detail)

    def to_markdown(
        self,
        detail: Detail = "normal",
        *,
        github: bool = False,
        numbers: Numbers = "auto",
        digits: int | None = None,
    ) -> str:
        """Markdown with mathematics between dollar signs, or with `github` in GitHub's fences."""
        return markdown.steps(NumberStyle(numbers, digits).written(self.steps), detail, github)

    def to_latex(
        self, detail: Detail = "normal", *, numbers: Numbers = "auto", digits: int | None = None
    ) -> str:
        """A LaTeX fragment for a document that loads amsmath and booktabs."""
        return latex.steps(NumberStyle(numbers, digits).written(self.steps), detail)

    def verify(self) -> "Verification":
        """Check every printed equality without the rules that made it.

        Each is reported as proved or as numerically consistent; a false one raises
        `VerificationError`.
        """
        from symbayes.verification.verifier import verify

        return verify(self.steps)
