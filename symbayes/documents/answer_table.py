"""The answers of all the students of an exam, as one table for a spreadsheet."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence

from symbayes.algebra.evaluation import short_fraction
from symbayes.derivation.display import decimal
from symbayes.documents.keys import Choice, Key, Numerical
from symbayes.documents.questions import Content, asks, grouped
from symbayes.printing import escaping, text
from symbayes.results.formatting import formatted

Row = Mapping[str, str]

_DIGITS = 6
_MOST_WHOLE = 15  # digits of a whole number that a spreadsheet keeps


def as_text(words: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    words = escaping.one_line(words).strip()
    return "'" * words.startswith((*"=+-@", *"＝＋－＠")) + words


def answers(content: Sequence[Content]) -> Iterator[tuple[str, str]]:
    """Each column's heading, such as "2(c) lower end", and its cell."""
    for question in grouped(content):
        for place, exercise in question.items():
            for key in exercise.keys * asks(exercise, question):
                yield f"{place} {text.prose(key.name)}".strip(), _cell(key)


def _cell(key: Key) -> str:
    match key:
        case Numerical(_, value):
            digits = decimal(value, _DIGITS).digits
            whole = short_fraction(value) if _DIGITS <= digits.magnitude < _MOST_WHOLE else None
            count = len(str(abs(digits.mantissa)))  # fewer, if no more can be certified
            return str(whole) if whole and whole.q == 1 else formatted(value, f".{count}g")
        case Choice():
            return as_text(" or ".join(key.correct))
    return as_text(text.prose(key.words)) or "see the key"


def table(rows: Mapping[str, Row | None]) -> bytes:
    """CSV with a row for each student, which is None if their variant failed. It is UTF-8, with
    the mark by which Excel knows that. Variants may differ in their columns."""
    names = sorted({name: None for row in rows.values() for name in row or ()}, key=_place)
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(["student", *names])
    for student, row in rows.items():
        cells = ("failed" if row is None else row.get(name, "") for name in names)
        writer.writerow([as_text(student), *cells])
    return out.getvalue().encode("utf-8-sig")


def _place(heading: str) -> tuple[int, str]:
    number, _, part = heading.split()[0].partition("(")
    return int(number), part
