"""Written mathematics, with what its neighbours need to know and the places where it may break."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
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


class Unbroken(NamedTuple):
    """Source that stays on one line, and its printed width in digits."""

    text: str
    width: float


@dataclass(slots=True)
class Box:
    """Source and its printed width. A line may break at each of the places in `breaks`."""

    text: str
    width: float
    breaks: tuple[tuple[int, float], ...] = ()  # the length and the width of what comes before
    rank: Rank = Rank.ATOM
    letters: bool = False  # holds a symbol or a function, so is not plain arithmetic
    tall: bool = False
    rounded: bool = False  # holds an inexact decimal
    numeral: bool = False  # begins with a digit or a fraction, so needs a dot before it
    closed: bool = True  # a factor that follows needs no dot
    worded: bool = False  # needs a space between itself and another factor
    greedy: bool = False  # would seem to take in whatever follows, as Σ does

    @property
    def runs(self) -> list[Unbroken]:
        """The pieces between the breaks."""
        if not self.breaks:
            return [Unbroken(self.text, self.width)]
        places = pairwise(((0, 0.0), *self.breaks, (len(self.text), self.width)))
        return [Unbroken(self.text[i:j], after - before) for (i, before), (j, after) in places]

    def that(self, rank: Rank | None = None, **traits: bool) -> "Box":
        """Set traits of a box that has just been made."""
        if rank is not None:
            self.rank = rank
        for name in traits:
            setattr(self, name, traits[name])
        return self


def glued(*parts: Box, apart: bool = False) -> Box:
    """Boxes in a row, with no break between one and the next unless they are `apart`."""
    box = Box("", 0)
    box.numeral, box.greedy = parts[0].numeral, parts[-1].greedy
    for part in parts:
        if apart and part is not parts[0]:
            box.breaks += ((len(box.text), box.width),)
        if part.breaks:
            box.breaks += tuple([(len(box.text) + i, box.width + w) for i, w in part.breaks])
        box.text += part.text
        box.width += part.width
        box.letters |= part.letters
        box.tall |= part.tall
        box.rounded |= part.rounded
    return box


def spread(parts: Sequence[Box], room: float) -> Box:
    """Boxes in a row, with a break allowed before each if together they are wider than `room`."""
    box = glued(*parts)
    return glued(*parts, apart=True) if box.width > room else box


def around(text: str, width: float, *parts: Box) -> Box:
    """One unbreakable run that was built from some boxes."""
    box = glued(*parts)
    box.text, box.width, box.breaks, box.greedy = text, width, (), False
    return box


def filled(runs: Sequence[Unbroken], first: float, rest: float) -> list[Unbroken]:
    """Runs gathered into lines, given the room on the first line and on the others."""
    lines = [runs[0]]
    for run in runs[1:]:
        width = lines[-1].width + run.width
        if width <= (first if len(lines) == 1 else rest):
            lines[-1] = Unbroken(lines[-1].text + run.text, width)
        else:
            lines.append(run)
    return lines
