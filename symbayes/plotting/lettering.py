"""A figure's words, set in the type of the page that it goes on."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import Formatter

from symbayes.plotting.style import LITERAL, TYPED
from symbayes.printing.escaping import PLAIN_SCRIPT, SUB, SUPER, placeholder
from symbayes.printing.letters import SIGNS


class Typeface(NamedTuple):
    """One of TeX's fonts, those for words that it cannot set, and two sizes in points."""

    family: str
    fallback: tuple[str, ...]
    size: float
    small: float


ROMAN = Typeface("cmr10", ("STIXGeneral", "DejaVu Serif"), 10, 9)
SANS = Typeface("cmss10", ("DejaVu Sans",), 9, 8.5)

_ACCENTS = {"\u0302": r"\hat", "\u0303": r"\tilde", "\u0304": r"\bar"}
_SIGNS = {c: SIGNS[c].tex for c in SIGNS if c.isalpha() or c in "×÷≈±∞·"}
_SIGNS |= {"≤": r"\leq", "≥": r"\geq", "−": "{-}", "<": "<", ">": ">", "|": "|"}
_SCRIPTS = rf"[{SUB}{SUPER}\u0302-\u0304]"
# A Latin letter is mathematics if it stands alone, has a script, or is next to a relation.
_LATIN = (
    rf"^[A-Za-z]$|(?<![A-Za-z'])[A-Za-z](?={_SCRIPTS}|_\w| [=|<>≈≤≥]|\()|(?<=[ (])[b-z](?![\w'-])"
)
_TOKEN = re.compile(
    rf"(?P<letter>{_LATIN}|[{re.escape(''.join(_SIGNS))}])(?P<accent>[\u0302-\u0304])?"
    rf"(?:_(?P<below>[A-Za-z0-9]+))?|(?P<sub>[{SUB}]+)|(?P<super>[{SUPER}]+)"
)
_IN_FONT = re.compile(r"[A-Za-z0-9\n !#%&'()*+,./:;=?@\[\]-]*")  # the rest of ASCII is misplaced


def as_typed(label: Text) -> str:
    """Keep a user's words as text, in fonts that have their characters. One that no font has is
    written as its code point. Gives the words as they then stand."""
    words, families = label.get_text(), list(label.get_fontfamily())
    first = font_manager.findfont(label.get_fontproperties())
    lacking = _lacking(first, set(words) - {"\n"})
    for font in font_manager.fontManager.ttflist if lacking else ():
        regular = (font.style, font.weight) == ("normal", 400) and "Resort" not in font.name
        if lacking and regular and (left := _lacking(font.fname, lacking)) != lacking:
            families, lacking = [*families, font.name], left
    words = "".join(placeholder(c) if c in lacking else c for c in words)
    label.set(text=words, fontfamily=families, gid=TYPED, **LITERAL)
    return words


def ticks_as_typed(axis: Axis) -> None:
    axis.set_gid(TYPED)
    axis.set_ticklabels([as_typed(label) for label in axis.get_ticklabels()])


def _lacking(font: str, characters: set[str]) -> set[str]:
    try:
        glyph = font_manager.get_font(font).get_char_index
    except (OSError, RuntimeError):  # matplotlib's list may hold a font that has been removed
        return characters
    return {c for c in characters if not glyph(ord(c))}


def marked_up(words: str) -> str | None:
    """The words with their letters and signs as matplotlib's mathematics; None if they hold a
    character that TeX's fonts lack."""
    words = unicodedata.normalize("NFD", words)
    if not _IN_FONT.fullmatch(_TOKEN.sub("", words)):
        return None
    return _TOKEN.sub(_maths, words).replace("$$", " ")


def _maths(token: re.Match[str]) -> str:
    if token["letter"] is None:
        return f"${'_' if token['sub'] else '^'}{{{token[0].translate(PLAIN_SCRIPT)}}}$"
    source = _SIGNS.get(token["letter"], token["letter"])
    if token["accent"]:
        source = f"{_ACCENTS[token['accent']]}{{{source}}}"
    if below := token["below"]:
        source += rf"_{{\mathrm{{{below}}}}}" if len(below) > 1 else f"_{below}"
    return f"${source}$"


class _MarkedUp(Formatter):
    """Ticks are labelled only when they are drawn."""

    def __init__(self, plain: Formatter) -> None:
        self.plain = plain

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return [marked_up(label) or label for label in self.plain.format_ticks(list(values))]

    def get_offset(self) -> str:
        return marked_up(offset := self.plain.get_offset()) or offset


def letter(ax: Axes, face: Typeface) -> None:
    """Set all the words of some finished axes in a typeface."""
    legend = ax.get_legend()
    for label in (ax.title, ax.xaxis.label, ax.yaxis.label):
        _set(label, face, face.size)
    for note in (*ax.texts, *(legend.get_texts() if legend else ())):
        _set(note, face, face.small if ax.axison else float(note.get_fontsize()))
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_gid() == TYPED:
            for label in axis.get_ticklabels():
                _set(label, face, face.small)
            continue
        axis.set_major_formatter(_MarkedUp(axis.get_major_formatter()))
        axis.set_tick_params(which="both", labelfontfamily=face.family, labelsize=face.small)
        for label in (axis.offsetText, *(tick.label1 for tick in axis.get_major_ticks())):
            label.set(fontfamily=face.family, fontsize=face.small, math_fontfamily="cm")


def _set(label: Text, face: Typeface, size: float) -> None:
    if label.get_gid() == TYPED:  # its own fonts come last, as they have every character
        in_font = _IN_FONT.fullmatch(label.get_text())
        families = [face.family] if in_font else [*face.fallback, *label.get_fontfamily()]
        label.set(fontfamily=families, fontsize=size)
        return
    source = marked_up(label.get_text())
    if source is None:
        label.set(fontfamily=face.fallback, fontsize=size)
        return
    label.set(text=source, parse_math=True, fontsize=size)
    label.set(fontfamily=face.family, math_fontfamily="cm")
