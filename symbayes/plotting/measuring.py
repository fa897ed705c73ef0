"""The room that a user's words take in a figure, before any font is loaded."""

import textwrap

from symbayes.printing.escaping import one_line
from symbayes.printing.letters import columns

_EMS = dict.fromkeys(" .,:;!'|fijlrt", 0.36) | dict.fromkeys("mwMW+%&#<>=…", 0.9)


def folded(words: str, letters: int, lines: int) -> list[str]:
    """A user's words in a few short lines, with dots for any that are left over. The end is
    kept, since that is often where two labels differ."""
    found = textwrap.wrap(one_line(words), letters, break_on_hyphens=False) or [""]
    if len(found) > lines:
        rest, end = " ".join(found[lines - 1 :]), letters // 3
        found[lines - 1 :] = [f"{rest[: letters - end - 1].rstrip()}…{rest[-end:].lstrip()}"]
    return found


def width_of(words: str) -> float:
    """About how wide some words are, in ems."""
    return sum(_EMS.get(c, 0.75 if c.isupper() else 0.62 * columns(c)) for c in words)
