"""Written mathematics, with what its neighbours need to know and the places where it may break."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Rank(IntEnum):
    """How tightly the outermost operation binds."""

    RELATION = 0
    SUM = 1
    NEGATIVE = 2
    QUOTIENT = 3  # with a slash, or anything else that may not stand beside one
    PRODUCT = 4
    POWER = 5
    ATOM = 6


class Run(NamedTuple):
    """Source that stays on one line, and its printed width in digits."""

    text: str
    width: float


@dataclass(slots=True)
class Box:
    """Runs in a row. A line may break between two of them."""

    runs: tuple[Run, ...]
    rank: Rank = Rank.ATOM
    letters: bool = False  # holds a symbol or a function, so is not plain arithmetic
    tall: bool = False
    rounded: bool = False  # holds an inexact decimal
    numeral: bool = False  # begins with a digit or a fraction, so needs a dot before it
    closed: bool = True  # a factor that follows needs no dot
    worded: bool = False  # needs a space between itself and another factor
    greedy: bool = False  # would seem to take in whatever follows, as Σ does

    @property
    def text(self) -> str:
        return "".join([run.text for run in self.runs])

    @property
    def width(self) -> float:
        return sum([run.width for run in self.runs])

    def that(self, rank: Rank | None = None, **traits: bool) -> "Box":
        """Set traits of a box that has just been made."""
        if rank is not None:
            self.rank = rank
        for name, value in traits.items():
            setattr(self, name, value)
        return self


def token(text: str, width: float) -> Box:
    return Box((Run(text, width),))


def _holding(runs: Iterable[Run], parts: Sequence[Box]) -> Box:
    box = Box(tuple(runs), numeral=parts[0].numeral, greedy=parts[-1].greedy)
    for part in parts:
        box.letters |= part.letters
        box.tall |= part.tall
        box.rounded |= part.rounded
    return box


def around(text: str, width: float, *parts: Box) -> Box:
    """One unbreakable run that was built from some boxes."""
    return _holding((Run(text, width),), parts).that(greedy=False)


def glued(*parts: Box) -> Box:
    """Boxes in a row, with no break between one and the next."""
    runs = list(parts[0].runs)
    for part in parts[1:]:
        last, first = runs[-1], part.runs[0]
        runs[-1:] = Run(last.text + first.text, last.width + first.width), *part.runs[1:]
    return _holding(runs, parts)


def spread(parts: Sequence[Box], room: float) -> Box:
    """Boxes in a row, with a break allowed before each if together they are wider than `room`."""
    runs = [run for part in parts for run in part.runs]
    return _holding(runs, parts) if sum([run.width for run in runs]) > room else glued(*parts)


def filled(runs: Sequence[Run], first: float, rest: float) -> list[Run]:
    """Runs gathered into lines, given the room on the first line and on the others."""
    lines = [runs[0]]
    for run in runs[1:]:
        width = lines[-1].width + run.width
        if width <= (first if len(lines) == 1 else rest):
            lines[-1] = Run(lines[-1].text + run.text, width)
        else:
            lines.append(run)
    return lines
