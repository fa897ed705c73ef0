"""Users' text, made to stay text in LaTeX, inside mathematics, in Markdown and in ASCII.

A character that plain pdflatex cannot set becomes a visible placeholder, such as [U+4E2D].
"""

import re
import unicodedata
from itertools import groupby

from symbayes.printing.letters import SIGNS, SUBSCRIPTS, SUPERSCRIPTS

SUB, SUPER = "".join(SUBSCRIPTS.values()), "".join(SUPERSCRIPTS.values())
PLAIN_SCRIPT = str.maketrans(SUB + SUPER, "".join([*SUBSCRIPTS, *SUPERSCRIPTS]))
# A run of subscripts or of superscripts, or one character with its accents.
_UNIT = rf"[{SUB}]+|[{SUPER}]+|.[\u0300-\u036f]*"
_WORDS_OR_UNIT = re.compile(rf"[A-Za-z0-9 .,]+(?![\u0300-\u036f])|{_UNIT}")

# Each combining accent as a command in text, and in mathematics if there is one.
ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", ""),
    "\u030c": ("v", "check"),
    "\u0323": ("d", ""),
    "\u0326": ("c", ""),
    "\u0327": ("c", ""),
    "\u0328": ("k", ""),
    "\u0331": ("b", ""),
}
_LETTERS = "ß ss æ ae Æ AE œ oe Œ OE ø o Ø O ł l Ł L ı i"
_T1_LETTERS = "ð dh Ð DH þ th Þ TH đ dj Đ DJ ŋ ng Ŋ NG"


def _pairs(table: str) -> dict[str, str]:
    cells = table.split()
    return dict(zip(cells[::2], cells[1::2], strict=True))


def _in_t1(source: str) -> str:
    """For what the default font encoding lacks."""
    return rf"{{\fontencoding{{T1}}\selectfont {source}}}"


_IN_TEXT = {
    **{c: "\\" + c for c in "%&_$#{}"},
    **{c: rf"\{name}{{}}" for c, name in _pairs(_LETTERS).items()},
    **{c: _in_t1("\\" + name) for c, name in _pairs(_T1_LETTERS).items()},
    "«": _in_t1(r"\guillemotleft"),
    "»": _in_t1(r"\guillemotright"),
    "„": _in_t1(r"\quotedblbase"),
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "¡": r"\textexclamdown{}",
    "¿": r"\textquestiondown{}",
    "§": r"\S{}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
    "©": r"\textcopyright{}",
    "…": r"\dots{}",
}
_IN_MATHS = {
    **{c: "\\" + c for c in "%&_$#"},
    **{c: f" {c} " for c in "<>="},
    ",": ", ",
    "|": r" \mid ",
    "‖": r" \parallel ",
    "{": r"\lbrace ",
    "}": r"\rbrace ",
    "[": r"\lbrack ",
    "]": r"\rbrack ",
    "\\": r"\backslash ",
    "~": r"{\sim}",
    "^": r"\hat{\ }",
    "`": r"\grave{\ }",
    "*": r"{\ast}",
    '"': r"\texttt{" + '"}',
    "–": r"\text{-}",
    "—": r"\text{-}",
    "’": r"\text{'}",
}
_SPACED = frozenset(",|‖∣<>=≤≥≠≈∈∼")
_IN_MARKDOWN = str.maketrans(
    {c: "\\" + c for c in "`*_#|~^{}@"}
    | {c: f"&#{ord(c)};" for c in "\\[]"}  # Jupyter takes \[ for the start of mathematics
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
    | {"$": r"<span>\$</span>"}  # a backslash alone does not hide it from every renderer
)
# What would make a dash of hyphens, or on GitHub a link that shows the escapes inside it.
_JOINING = re.compile(r"(?<=-)-|(?::(?=//)|(?<=www)\.)(?=\S*[\\&<])")
# What would open a list, or for pandoc a title, a caption, a definition or a division.
_OPENING = re.compile(
    r"^ ?(?:(?:[-+]|\(?(?:\d+|[a-z]|[ivxlcdm]+)[.)])(?= |$)|%|(?:table)?:)", re.IGNORECASE
)
_ASCII = _pairs(f"{_LETTERS} {_T1_LETTERS} – - — -- ─ - ‘ ' ’ ' “ \" ” \"")


def placeholder(unit: str) -> str:
    return "".join(f"[U+{ord(c):04X}]" for c in unicodedata.normalize("NFC", unit))


def one_line(text: str) -> str:
    """Text with each run of white space as one space, and control characters made visible."""
    spaced = text if text.isprintable() and "  " not in text else re.sub(r"\s+", " ", text)
    if spaced.isprintable():
        return spaced
    return "".join(c if c.isprintable() else placeholder(c) for c in spaced)


def _decomposed(unit: str) -> tuple[str, str]:
    """A letter and its accents. A sign such as ≠ is not taken apart."""
    letters = unit if unit in SIGNS else unicodedata.normalize("NFD", unit)
    return letters[0], letters[1:]


def _maths(unit: str) -> str | None:
    """TeX mathematics for a sign, a Greek letter, an accented letter or some scripts."""
    if unit[0] in SUB + SUPER:
        return f"{{}}{'_' if unit[0] in SUB else '^'}{{{unit.translate(PLAIN_SCRIPT)}}}"
    letter, marks = _decomposed(unit)
    accents = [ACCENTS.get(mark, ("", ""))[1] for mark in marks]
    if not all(accents) or not (letter in SIGNS or (letter.isascii() and letter.isalpha())):
        return None
    source = SIGNS[letter].tex if letter in SIGNS else rf"\mathrm{{{letter}}}"
    for accent in accents:
        source = rf"\{accent}{{{source}}}"
    return source


def _latex_unit(unit: str) -> str:
    if unit in _IN_TEXT or unit.isascii():
        return _IN_TEXT.get(unit, unit)
    letter, marks = _decomposed(unit)
    if letter.isascii() and letter.isalpha() and all(mark in ACCENTS for mark in marks):
        source = r"\i" if letter == "i" and marks[0] < "\u0320" else letter
        for mark in marks:
            source = rf"\{ACCENTS[mark][0]}{{{source}}}"
        return _in_t1(source) if "\u0328" in marks else source
    maths = _maths(unit)
    return placeholder(unit) if maths is None else f"${maths}$"


def latex(text: str) -> str:
    """LaTeX that prints the text as typed, with no package."""
    # A tilde between spaces is the sign of "is distributed as", and not an accent.
    units = _WORDS_OR_UNIT.findall(one_line(text).replace(" ~ ", " ∼ "))
    source = "".join(map(_latex_unit, units))
    source = re.sub(r"(?<!\\)\$\$(?:\{\}(?=[_^]))?", _joint, source)
    source = source.replace("][U+", r"]\allowbreak{}[U+")
    # Keep ligatures apart, and a first [ or * from the command before it.
    return re.sub(r"(?<=-)(?=-)|(?<=')(?=')|^(?=[\[*])", "{}", source)


def _joint(found: re.Match[str]) -> str:
    """Neighbouring signs share one pair of dollars, and a script sits on the letter before it."""
    return found[0][2:] if found.string[found.start() - 1] == "}" and found[0][2:] else " "


def in_maths(text: str) -> str:
    """Words inside mathematics, in a form that pdflatex, KaTeX and MathJax all accept.

    They disagree on the escapes inside \\text, so every special character stands outside it.
    """
    pieces = []
    plain = r"(?:[A-Za-z0-9 .;:!?()'/+@](?![\u0300-\u036f])|-(?!-))+|-"
    units = re.findall(rf"({plain})|({_UNIT})", one_line(text))
    for i, (words, unit) in enumerate(units):
        if unit:
            source = _IN_MATHS.get(unit) or _maths(unit)
            pieces.append(" " * (unit in _SPACED and unit != ","))
            pieces.append(rf"\text{{{placeholder(unit)}}}" if source is None else source + " ")
            continue
        # TeX spaces these signs by itself.
        if i > 0 and units[i - 1][1] in _SPACED:
            words = words.lstrip()
        if i + 1 < len(units) and units[i + 1][1] in _SPACED:
            words = words.rstrip()
        pieces.append(rf"\text{{{words}}}" if words else "")
    return re.sub(r"\\text\{.*?\}| +", lambda m: m[0] if m[0][0] != " " else " ", "".join(pieces))


def label_in_maths(text: str) -> str:
    """The same for a label such as <18, whose signs are letters: braces take away their spacing."""
    runs = groupby(re.findall(_UNIT, one_line(text)), _SPACED.__contains__)
    return "".join(
        "".join(f"{{{in_maths(sign).strip()}}}" for sign in run)
        if spaced
        else in_maths("".join(run))
        for spaced, run in runs
    )


def markdown(text: str, opening: bool = True) -> str:
    """Markdown that shows the text as typed on GitHub, in Quarto and in Jupyter. Text that
    is `opening` may stand at the start of a line."""
    source = _JOINING.sub(r"\\\g<0>", one_line(text).translate(_IN_MARKDOWN))
    return _OPENING.sub(lambda m: f"{m[0][:-1]}\\{m[0][-1]}", source) if opening else source


def _ascii_unit(unit: str) -> str:
    if unit.isascii() or unit in _ASCII:
        return _ASCII.get(unit, unit)
    if unit[0] in SUB + SUPER:
        return ("_" if unit[0] in SUB else "^") + unit.translate(PLAIN_SCRIPT)
    letter, _ = _decomposed(unit)
    if letter in SIGNS:
        return SIGNS[letter].ascii
    return letter if letter.isascii() else placeholder(unit)


def to_ascii(text: str) -> str:
    """Text for a terminal that has no Unicode: θ is spelt out and accents are dropped."""
    return text if text.isascii() else "".join(map(_ascii_unit, re.findall(_UNIT, text)))
