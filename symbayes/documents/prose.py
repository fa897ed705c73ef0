"""Users' prose: text, with mathematics, numbers, data, distributions and models among it."""

import numbers
import re
from collections.abc import Iterator
from decimal import Decimal as PythonDecimal

import sympy
from flint import fmpq

from symbayes.data.columns import is_collection, is_frame
from symbayes.data.reading import read_expression, shown
from symbayes.derivation.display import settled, show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Decimal, Node, Prose, Verbatim
from symbayes.distributions.distribution import Distribution
from symbayes.documents.blocks import Paragraph
from symbayes.errors import InputError, InputTypeError
from symbayes.inference.model import Model
from symbayes.printing.number_style import NumberStyle
from symbayes.results.printable import Passage
from symbayes.results.result import Result

_LONGEST_TYPED = 10**60  # a longer whole number is abbreviated


def tex(source: str) -> Verbatim:
    r"""Inline mathematics for the prose of a `Document`, as in tex(r"y_1, \dots, y_n").

    It is LaTeX that goes between dollar signs, and is passed on as it was typed.
    """
    body = " ".join(read_text(source, "The source of tex").split())
    body = body[1:-1].strip() if re.fullmatch(r"\$[^$]+\$", body) else body
    bare, depth = re.sub(r"\\.", "", body), 0
    for c in bare:
        depth += (c == "{") - (c == "}") if depth >= 0 else 0
    if not body or depth or re.search(r"[$%#\\]", bare):
        raise InputError(
            f"{shown(source)} is not one formula. Pair its braces, and write \\$, \\% and \\# for "
            'those signs. Give it as a raw string, as in tex(r"\\theta").'
        )
    return Verbatim(body)


def read_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"{what} is text, and this is a {type(value).__name__}.")
    return value


def is_number(value: object) -> bool:
    """Of Python or of NumPy."""
    return isinstance(value, numbers.Real | PythonDecimal) and not isinstance(value, sympy.Basic)


def read_prose(words: object) -> Prose:
    """One piece, or a sequence of them."""
    pieces = words if isinstance(words, list | tuple) else [words]
    return tuple(word for piece in pieces for word in _words(piece))


def _words(piece: object) -> Prose:
    match piece:
        case str() | Verbatim():
            return (piece,)
        case Result():
            value = settled(piece.kernel)[0]
            return ("about ", value) if isinstance(value, Decimal) else (value,)
        case Distribution() | Model():
            return NumberStyle().written([piece.description()])[0]
        case numbers.Integral() if abs(int(piece)) > _LONGEST_TYPED:
            return (show(fmpq(int(piece))),)
        case sympy.Basic():
            return (show_expression(read_expression(piece, strict=False)),)
        case _ if is_number(piece):
            return (str(piece),)
        case _ if is_collection(piece) and not (is_frame(piece) or isinstance(piece, Passage)):
            return tuple(w for item in piece for w in (", ", *_words(item)))[1:]  # type: ignore[attr-defined]
    raise InputTypeError(
        "Prose is made of text, numbers, data, SymPy expressions, results, distributions and "
        f"models, and this is a {type(piece).__name__}. Put a table or a figure in with .add()."
    )


def paragraphs(words: object) -> Iterator[Paragraph]:
    """Prose, divided at its blank lines."""
    found: list[list[str | Node]] = [[]]
    for word in read_prose(words):
        first, *others = re.split(r"\n\s*\n", word) if isinstance(word, str) else [word]
        found[-1].append(first)
        found += ([other] for other in others)
    for paragraph in found:
        if any(not isinstance(word, str) or word.strip() for word in paragraph):
            yield Paragraph(tuple(paragraph))
