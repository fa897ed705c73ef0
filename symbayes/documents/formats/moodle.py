"""Questions as a bank in Moodle's XML, with a category for each and a variant for each student.

What is said of Moodle is what its importer and its question types do in version 5.
"""

import base64
import re
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from flint import fmpq

from symbayes.derivation.tree import Prose
from symbayes.documents.blocks import Block, Heading, Paragraph
from symbayes.documents.files import Files
from symbayes.documents.formats.html import passage
from symbayes.documents.manuscript import Layout, Manuscript, drawn
from symbayes.documents.questions import Part, Question, in_marks, labelled, separate
from symbayes.documents.responses import MARKED_DIGITS, TOLERANCE, Response, Tolerated, responses
from symbayes.errors import DocumentError
from symbayes.exact.rounding import Digits
from symbayes.printing import escaping, html

_LONGEST_NAME = 255
_TOP_HEADING = 4  # under those of Moodle's own page
_COMPARED = range(-22, 300)  # magnitudes: Moodle compares doubles, and allows 1e-28 to any
_PADDING = "-9.87654321e+99"  # a wrong answer, since a box is as wide as its longest answer

_MARKUP = re.compile(
    r"\{(?=#|\d*:)"  # an embedded answer, or the place of one
    r"|\{(?=[^}]*(?:[<>]|$))"  # the MathJax filter escapes any tag before the closing brace
    r'|(?<!src=")@(?=@PLUGINFILE)'  # the address of a file
    r"|(?<!\\)\((?=[hny]\))"  # emoticons, which p(y) and the label of part (h) are
)
_IN_ANSWER = re.compile(r"[&<>{}~#=%\\]")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Variant(NamedTuple):
    """One student's questions, each with its marks in words."""

    title: str
    questions: list[tuple[ET.Element, str]]


class _Field(NamedTuple):
    """Each of its `answers` is right or wrong. Those of a multichoice are HTML."""

    name: Prose
    kind: Literal["numerical", "shortanswer", "multichoice"]
    answers: dict[str, bool]
    tolerance: str = ""
    cased: bool = False


class _Spelling(html.Spelling):
    def display(self, source: str) -> str:
        """A wide formula scrolls, since a bank has no style sheet."""
        return f'<div style="overflow-x:auto">{super().display(source)}</div>'


_SPELLING = _Spelling()


class _Passage:
    """HTML with its images. Moodle serves an image only to those who may see its passage."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.images: dict[str, bytes] = {}

    def add(self, blocks: Iterable[Block]) -> None:
        kept, images = drawn(blocks, "screen")
        names = {key: f"figure{n}.png" for n, key in enumerate(images, len(self.images) + 1)}
        self.images |= {names[key]: image for key, image in images.items()}
        addresses = {key: f"@@PLUGINFILE@@/{name}" for key, name in names.items()}
        self.lines.append(_inert(passage(kept, _SPELLING, addresses, _TOP_HEADING)))

    def write(self, parent: ET.Element, tag: str) -> None:
        element = _text(parent, tag, "\n".join(filter(None, self.lines)), format="html")
        for name, image in self.images.items():
            file = ET.SubElement(element, "file", name=name, path="/", encoding="base64")
            file.text = base64.b64encode(image).decode()


def files(manuscript: Manuscript, path: Path, layout: Layout) -> Files:
    """A bank of one variant."""
    return {path.name: bank([variant(manuscript)])}


def variant(manuscript: Manuscript) -> Variant:
    """All that is slow, or can fail, for one student."""
    if not (questions := separate(manuscript.content)):
        raise DocumentError(
            "A Moodle bank holds questions, and this document has none. Add one with "
            ".question(...), or save the document as .html."
        )
    whose = f": {manuscript.student}" * bool(manuscript.student)
    written = [(_question(q, f"Question {q.number}{whose}"), in_marks(q.marks)) for q in questions]
    return Variant(manuscript.title, written)


def bank(variants: Sequence[Variant]) -> bytes:
    """The file. Its category has the title of the first variant."""
    quiz = ET.Element("quiz")
    title = _name(variants[0].title if variants else "") or "Questions"
    # The importer skips a category that is called top, and reads // as a slash in a name.
    title = "top." if title == "top" else re.sub("^(?=/)|(?<=/)$", " ", title.replace("/", "//"))
    groups = [[*filter(None, row)] for row in zip_longest(*(v.questions for v in variants))]
    for number, group in enumerate(groups, 1):
        marks, *others = {marks for _, marks in group}
        name = f"Question {number:0{len(str(len(groups)))}}"
        name += f" ({marks})" * bool(marks and not others)
        _text(ET.SubElement(quiz, "question", type="category"), "category", f"top/{title}/{name}")
        quiz.extend(question for question, _ in group)
    ET.indent(quiz)
    return bytes(ET.tostring(quiz, encoding="UTF-8", xml_declaration=True)) + b"\n"


def _question(question: Question, name: str) -> ET.Element:
    fields = _fields(question)
    every = [field for own in fields or () for field in own]
    # One with a name is embedded, so that its line says which number is wanted.
    lone = every[0] if len(every) == len(question.parts) == 1 and not every[0].name else None
    kind = "essay" if fields is None else lone.kind if lone else "cloze"
    element = ET.Element("question", type=kind)
    _text(element, "name", _name(name))

    asked, feedback = _Passage(), _Passage()
    weights = iter(_weights(question, [*map(len, fields)]) if fields else ())
    for part, own in zip_longest(question.parts, fields or (), fillvalue=()):
        assert isinstance(part, Part)
        asked.add(labelled(part.prompt, part.place, part.marks if question.parts[1:] else None))
        asked.lines += [_line(field, next(weights)) for field in own if not lone]
        heading = [Heading((f"Part ({part.place.part})",))] * bool(part.place.part)
        feedback.add([*heading, *part.solution] if part.solution else [])
    if any(field.tolerance for field in every):
        asked.lines.append(f"<p><em>{TOLERANCE}</em></p>")
    asked.write(element, "questiontext")
    feedback.write(element, "generalfeedback")

    if kind != "cloze":  # whose mark is the sum of its weights, whatever is written here
        _set(element, defaultgrade=_grade(question.marks))
    if lone:
        _add_answers(element, lone)
    elif fields is None:
        _set(element, responseformat="editor", responserequired="0", attachments="1")
        feedback.write(element, "graderinfo")
    return element


def _fields(question: Question) -> list[list[_Field]] | None:
    """Those of each part, or None if any needs a person to mark it: as it does if its labels
    are blank, look alike or cannot be typed."""
    prompt = " ".join(_words(block for part in question.parts for block in part.prompt))
    found: list[list[_Field]] = []
    for part in question.parts:
        found.append([])
        for key in part.keys:
            if (own := responses(key)) is None:
                return None
            found[-1] += (_field(response, prompt) for response in own)
    answers = [answer for own in found for field in own for answer in field.answers or [""]]
    return found if answers and all(a.strip() and a.isprintable() for a in answers) else None


def _words(blocks: Iterable[Block]) -> Iterator[str]:
    return (w for b in blocks if isinstance(b, Paragraph) for w in b.words if isinstance(w, str))


def _field(response: Response, prompt: str) -> _Field:
    if isinstance(response, Tolerated):
        name, value, place = response
        tolerance = "0" if place is None else _numeral(1, place)
        if not value.mantissa or value.magnitude in _COMPARED:
            answers = {_numeral(int(value.mantissa), value.exponent): True}
            return _Field(name, "numerical", answers, tolerance)
        return _Field(name, "shortanswer", dict.fromkeys(_patterns(value), True), tolerance)
    name, correct, options = response
    if options[1:]:
        shown = {_inert(_SPELLING.text(label)).strip(): label in correct for label in options}
        return _Field(name, "multichoice", shown if len(shown) == len(options) else {})
    # Capitals count only where they may tell names apart, as they do the genotypes Aa and aa.
    spellings = (re.findall(rf"(?i)(?<!\w){re.escape(label)}(?!\w)", prompt) for label in correct)
    cased = any(len({*found}) > 1 for found in spellings)
    answers = {label.replace("*", r"\*"): True for label in correct}  # a bare * is a wildcard
    return _Field(name, "shortanswer", answers, cased=cased)


def _numeral(mantissa: int, exponent: int) -> str:
    """mantissa × 10^exponent, with no trailing zeros."""
    digits, sign = str(abs(mantissa)), "-" * (mantissa < 0)
    magnitude = exponent + len(digits) - 1
    if not -5 < magnitude < 10:
        return f"{sign}{f'{digits[0]}.{digits[1:]}'.rstrip('0').rstrip('.')}e{magnitude}"
    padded = "0" * -min(magnitude, 0) + digits + "0" * exponent
    point = max(magnitude, 0) + 1
    return sign + f"{padded[:point]}.{padded[point:]}".rstrip("0").rstrip(".")


def _patterns(value: Digits) -> Iterator[str]:
    """The ways to write what is near a number that Moodle can only match as text."""
    side, place = -1 if value.mantissa < 0 else 1, value.magnitude - MARKED_DIGITS + 1
    yield _numeral(int(value.mantissa), value.exponent)
    leading = int(str(abs(value.mantissa)).ljust(MARKED_DIGITS, "0")[:MARKED_DIGITS])
    for near in (leading - 1, leading, leading + 1):
        digits = str(near)
        magnitude = place + len(digits) - 1
        start = f"{'-' * (side < 0)}{digits[0]}.{digits[1:MARKED_DIGITS]}"
        short = _numeral(side * near, place)
        yield from (short, re.sub(r"e(?=\d)", "e+", short))
        yield from (
            f"{start}*{end}" for end in (f"e{magnitude}", f"e{magnitude:+}", f"^{magnitude}")
        )


def _weights(question: Question, sizes: Sequence[int]) -> list[int]:
    """Whole numbers for the fields, so many to a part. They share its marks, with any left over to
    the first, if all parts allow that. Otherwise they are the least in the same proportions."""
    parts = [(p.marks or fmpq(), n) for p, n in zip(question.parts, sizes, strict=True) if n]
    if not any(marks for marks, _ in parts):
        parts = [(question.marks or fmpq(sum(sizes)), sum(sizes))]
    if all(marks.q == 1 and not 0 < marks < n for marks, n in parts):
        return [(int(marks) + n - 1 - i) // n for marks, n in parts for i in range(n)]
    shares = [marks / n for marks, n in parts for _ in range(n)]
    unit = reduce(fmpq.gcd, shares)
    return [int(share / unit) for share in shares]


def _grade(marks: fmpq | None) -> str:
    return "1" if marks is None else _numeral(int(100 * marks), -2) if marks else "0"


def _line(field: _Field, weight: int) -> str:
    """An embedded answer, after its name."""
    first, *rest = field.name or ("answer",)
    name = (first[:1].upper() + first[1:] if isinstance(first, str) else first, *rest, ": ")
    kind = field.kind.upper() + "_C" * field.cased
    answers = {
        f"{answer}:{field.tolerance}" if field.kind == "numerical" else _embedded(answer): right
        for answer, right in field.answers.items()
    }
    if field.kind != "multichoice":
        answers.setdefault(_PADDING, False)
    elif any("<" in answer for answer in field.answers):
        kind += "_V"  # buttons, since a drop-down holds no markup
    body = "~".join("=" * right + answer for answer, right in answers.items())
    label = _inert(html.prose(name, _SPELLING))
    return f'<div style="margin:0 0 0.75em 1.5em">{label}{{{weight}:{kind}:{body}}}</div>'


def _embedded(answer: str) -> str:
    r"""The parser splits answers, then decodes entities, and then reads \} and \# as escapes."""
    return _IN_ANSWER.sub(_entity, re.sub(r"\\(?=[}#])", r"\\\\", answer))


def _add_answers(question: ET.Element, field: _Field) -> None:
    if field.kind == "multichoice":
        _set(question, single="true", shuffleanswers="false", answernumbering="none")
    elif field.kind == "shortanswer":
        _set(question, usecase=str(int(field.cased)))
    for words, right in field.answers.items():
        answer = _text(question, "answer", words, fraction=str(100 * right))
        if field.kind == "numerical":
            _set(answer, tolerance=field.tolerance)


def _entity(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _inert(source: str) -> str:
    return _MARKUP.sub(_entity, source)


def _name(words: str) -> str:
    """Moodle strips tags from a name, shows its entities decoded, and has room for so much."""
    line = escaping.one_line(words).strip()
    pieces = [re.sub(r"^<|^&(?=.)", _entity, p) for p in re.findall(r"(?s)&#?\w+;|.", line)]
    ends = accumulate(map(len, pieces))
    return "".join(p for p, end in zip(pieces, ends, strict=True) if end <= _LONGEST_NAME).strip()


def _text(parent: ET.Element, tag: str, words: str, **attributes: str) -> ET.Element:
    element = ET.SubElement(parent, tag, attributes)
    _set(element, text=_NOT_XML.sub(lambda found: escaping.placeholder(found[0]), words))
    return element


def _set(parent: ET.Element, **values: str) -> None:
    for tag, value in values.items():
        ET.SubElement(parent, tag).text = value
