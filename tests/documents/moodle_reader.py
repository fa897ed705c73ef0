"""A bank as Moodle 5 imports, shows and marks it. It uses nothing of symbayes.

The rules are those of these files of Moodle's, under question/: format.php (categories and names),
format/xml/format.php (fields and files), type/multianswer/questiontype.php and renderer.php
(embedded answers), type/numerical and type/shortanswer (marking); and of filter/mathjaxloader.
What Moodle would refuse, or take in damaged, fails an assertion here.
"""

import base64
import html
import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from html.parser import HTMLParser

KINDS = {
    "numerical": "NUMERICAL NM",
    "shortanswer": "SHORTANSWER SA MW SHORTANSWER_C SAC MWC",
    "multichoice": "MULTICHOICE MC MULTICHOICE_V MCV MULTICHOICE_H MCH MULTICHOICE_S MCS "
    "MULTICHOICE_VS MCVS MULTICHOICE_HS MCHS MULTIRESPONSE MR MULTIRESPONSE_H MRH "
    "MULTIRESPONSE_S MRS MULTIRESPONSE_HS MRHS",
}
KIND_OF = {word: kind for kind, words in KINDS.items() for word in words.split()}
NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
EPSILON = 1e-14  # from PHP's default precision


class _Strings(HTMLParser):
    """The runs of text between tags. MathJax looks for formulas in each by itself."""

    def __init__(self, source):
        super().__init__()
        self.runs = []
        self.feed(source)
        self.close()

    def handle_data(self, data):
        self.runs.append(data)


def shown(source):
    """The text on the screen, before mathematics is set."""
    return "".join(_Strings(source).runs)


def formulas(source):
    found = r"(?s)\\\((.*?)\\\)|\\\[(.*?)\\\]|\$\$(.*?)\$\$|(\\begin\{.*\\end\{.*?\})"
    return ["".join(m) for run in _Strings(source).runs for m in re.findall(found, run)]


@dataclass
class Box:
    """A place for a response. Each answer is its text, its share of the mark and its tolerance."""

    kind: str
    weight: float
    answers: list
    cased: bool = False
    drop_down: bool = False

    def __post_init__(self):
        assert any(share == 1 for text, share, _ in self.answers if text.strip())
        assert self.kind != "multichoice" or sum(bool(a[0].strip()) for a in self.answers) > 1
        assert self.kind != "numerical" or all(re.fullmatch(NUMBER, a[0]) for a in self.answers)
        assert not self.drop_down or not any("<" in a[0] for a in self.answers)

    @property
    def options(self):
        return [shown(text) for text, _, _ in self.answers]

    @property
    def width(self):
        """A text box is as wide as its longest answer, right or wrong."""
        return max(len(text) for text, _, _ in self.answers)

    def mark(self, response):
        """The share of the first answer that matches."""
        return next((a[1] for a in self.answers if self._matches(str(response), a[0], a[2])), 0)

    def _matches(self, response, text, tolerance):
        if self.kind == "multichoice":
            assert response in self.options
            return response == shown(text)
        if self.kind == "numerical":
            reach = tolerance + EPSILON * max(tolerance, abs(float(text)), EPSILON)
            return float(text) - reach <= float(response) <= float(text) + reach
        literals = (re.escape(s.replace("\\*", "*")) for s in re.split(r"(?<!\\)\*", text))
        return bool(re.fullmatch(".*".join(literals), response.strip(), 0 if self.cased else re.I))


@dataclass
class Passage:
    source: str
    files: dict

    def __post_init__(self):
        assert set(re.findall(r"@@PLUGINFILE@@/?([\w.]*)", self.source)) == set(self.files)
        # The MathJax filter turns any tag between braces into text.
        outside = re.sub(r"\{#\d+\}", "<input>", self.source)
        assert not [s for s in re.findall(r"\{[^}]+\}", outside) if "<" in s or ">" in s]

    @property
    def text(self):
        return shown(self.source)


@dataclass
class Question:
    kind: str
    category: tuple
    name: str
    marks: float
    asked: Passage
    feedback: Passage
    for_grader: Passage
    boxes: list = field(default_factory=list)

    def mark(self, *responses):
        pairs = zip(self.boxes, responses, strict=True)
        return sum(box.weight * box.mark(response) for box, response in pairs)


def _name(source):
    """Tags are stripped on the way in, and entities are decoded on the way to the screen."""
    kept = re.sub(r"<(?!\s)[^>]*>?", "", source).strip()
    assert 0 < len(kept) <= 255
    return re.sub(r"&#?\w{1,8};", lambda entity: html.unescape(entity[0]), kept)


def _category(path):
    """A lone slash parts two names, and a double one is a slash in a name."""
    names = [""]
    for piece in re.findall(r"/+|[^/]+", path):
        if piece == "/":
            names.append("")
        else:
            names[-1] += piece.replace("//", "/")
    names = names[1:] if re.fullmatch(r"\$[a-z]+\$", names[0]) else names
    return tuple(name for name in map(_name, names) if name != "top")


def _passage(question, tag):
    element = question.find(tag)
    if element is None:
        return Passage("", {})
    assert element.get("format") == "html"
    files = {file.get("name"): base64.b64decode(file.text) for file in element.findall("file")}
    return Passage(element.findtext("text").strip(), files)


def _alternatives(source, start):
    """Those of an embedded answer, and its end. A ~ or } is a mark unless it follows \\ or &."""
    found, current = [], ""
    for at in range(start, len(source)):
        c, guarded = source[at], current.endswith(("\\", "&", "&amp;"))
        if c not in "~#}" or guarded or current in ("", "="):
            current += c
            continue
        assert c != "#", "the rest of the answer would be taken for its feedback"
        found, current = [*found, current], ""
        if c == "}":
            return found, at + 1
    raise AssertionError("an embedded answer is not closed")


def _alternative(source, kind):
    credit = re.match(r"=|%(-?\d+(?:\.\d*)?)%|", source)
    share, text = (1 if credit[0] == "=" else float(credit[1] or 0) / 100), source[credit.end() :]
    if kind == "numerical":
        number, _, tolerance = text.partition(":")
        assert re.fullmatch(NUMBER, tolerance or "0")
        return number, share, float(tolerance or 0)
    return html.unescape(text).replace("\\}", "}").replace("\\#", "#"), share, 0


def embedded(source):
    """The text with {#1}, {#2}, … in the place of its embedded answers, and those."""
    boxes = []
    while opening := re.search(rf"\{{(\d*):({'|'.join(KIND_OF)}):", source):
        weight, word = opening.groups()
        found, end = _alternatives(source, opening.end())
        answers = [_alternative(each, KIND_OF[word]) for each in found]
        cased, drop_down = word in ("SHORTANSWER_C", "SAC", "MWC"), word in ("MULTICHOICE", "MC")
        boxes.append(Box(KIND_OF[word], int(weight or 1), answers, cased, drop_down))
        source = f"{source[: opening.start()]}{{#{len(boxes)}}}{source[end:]}"
    assert [*map(int, re.findall(r"\{#(\d+)\}", source))] == [*range(1, len(boxes) + 1)]
    assert sum(box.weight for box in boxes) > 0
    return source, boxes


def _question(element, category):
    kind, boxes = element.get("type"), []
    marks = float(element.findtext("defaultgrade", "1"))
    if kind == "cloze":
        text = element.find("questiontext/text")
        text.text, boxes = embedded(text.text)
        marks = sum(box.weight for box in boxes)
    elif kind != "essay":
        assert kind in KINDS and element.findtext("single", "true") == "true"
        answers = [
            (
                answer.findtext("text").strip(),
                float(answer.get("fraction")) / 100,
                float(answer.findtext("tolerance", "0")),
            )
            for answer in element.findall("answer")
        ]
        boxes = [Box(kind, marks, answers, element.findtext("usecase") == "1")]
    passages = (_passage(element, tag) for tag in ("questiontext", "generalfeedback", "graderinfo"))
    return Question(kind, category, _name(element.findtext("name/text")), marks, *passages, boxes)


def read(data):
    """The questions of a file, in its order."""
    quiz, category, found = ET.fromstring(data.decode("utf-8")), (), []
    assert quiz.tag == "quiz"
    for element in quiz.findall("question"):
        if element.get("type") == "category":
            category = _category(element.findtext("category/text").strip())
        else:
            found.append(_question(element, category))
    return found
