"""Users' prose: text, with mathematics, numbers, data, distributions and models among it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import sympy

from symbayes.data.columns import is_collection
from symbayes.data.reading import shown
from symbayes.derivation.display import settled
from symbayes.derivation.formulas import between, clauses
from symbayes.derivation.tree import Group, Node, Prose, Table, Verbatim, is_rounded
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.mixtures import is_from_scipy
from symbayes.distributions.likelihood import Likelihood
from symbayes.documents import given_data, phrases
from symbayes.documents.blocks import Paragraph
from symbayes.documents.given_data import is_boolean
from symbayes.documents.given_data import is_number as is_number
from symbayes.errors import InputError, InputTypeError
from symbayes.inference.model import Model
from symbayes.printing import escaping
from symbayes.printing.leaves import phrase
from symbayes.results.decision import Decision
from symbayes.results.printable import Passage
from symbayes.results.result import Bounds, Result

_LOST_BACKSLASH = re.compile(r"[\a\b\f\r\t\v][a-z]|\n(?:u|eq?|ot|abla)\b")  # as in "\theta"


def tex(source: str) -> Verbatim:
    r"""Inline mathematics for the prose of a `Document`, as in tex(r"y_1, \dots, y_n").

    It is LaTeX that goes between dollar signs, and is passed on as it was typed.
    """
    body = " ".join(read_text(source, "The source of tex").split())
    body = body[1:-1].strip() if re.fullmatch(r"\$[^$]+\$", body) else body
    bare, depth = re.sub(r"\\.", "", body), 0
    for c in bare:
        depth += (c == "{") - (c == "}") if depth >= 0 else 0
    signs = r"[$%#`\\]" if r"\begin{" in body else r"[$%#`\\&]"
    if not body or depth or re.search(signs, bare) or _LOST_BACKSLASH.search(source):
        raise InputError(
            f"{shown(source)} is not one formula. Pair its braces, and write \\$, \\%, \\& and \\# "
            'for those signs. Give it as a raw string, as in tex(r"\\theta").'
        )
    return Verbatim("".join(c if c.isascii() else escaping.in_maths(c) for c in body).strip())


def read_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputTypeError(f"{what} is text, and this is a {type(value).__name__}.")
    return value


def read_prose(words: object) -> Prose:
    """One piece, or a sequence of them."""
    return tuple(word for piece in _pieces(words) for word in _words(piece))


def _is_spaced(words: Sequence[object]) -> bool:
    return any(isinstance(w, str) and w != w.strip() for w in words)


def quoted(item: object) -> list[Result | Bounds] | None:
    """The results in a list that is one sentence, such as ["It is ", mean, " kg."]; else None."""
    if not (isinstance(item, list | tuple) and _is_spaced(item)):
        return None
    inline = str | Verbatim | sympy.Basic | Result | Bounds
    if not all(isinstance(w, inline) or is_number(w) for w in item):
        return None
    return [w for w in item if isinstance(w, Result | Bounds)]


def _pieces(words: object, outermost: bool = True) -> Iterator[object]:
    """A list is a sentence, and not data, if some text in it has a space at an end."""
    if isinstance(words, list | tuple) and not isinstance(words, Bounds):
        mixed = outermost and not all(map(is_number, words))
        if _is_spaced(words) or mixed or not words:
            yield from (piece for word in words for piece in _pieces(word, outermost=False))
            return
    yield words


def _words(piece: Any) -> Prose:
    match piece:
        case str() | Verbatim():
            return (piece,)
        case Result():
            value = settled(piece.kernel)[0]
            return (*["about "] * is_rounded(value), value)
        case Bounds():
            ends = [settled(end.kernel)[-1] for end in piece]
            about = ["about "] * any(map(is_rounded, ends))
            return (*about, Group(phrase(*between(", ", ends))))
        case Decision() if piece._least:
            return clauses(((str(action),) for action in piece.optimal), " or ")
        case Distribution():
            return phrases.distribution(piece)
        case Model():
            return phrases.model(piece)
        case Likelihood():
            return phrases.likelihood(piece)
        case _ if is_from_scipy(piece):
            return phrases.frozen(piece)
        case _ if is_boolean(piece):
            return (str(piece).lower(),)
        case _ if given_data.is_table(piece):
            raise InputTypeError("A table of data cannot stand in a title. Put it in with .add().")
        case Mapping():  # an event such as {sky: "rain"}, or a count for each label
            signs = (" = " if isinstance(key, sympy.Basic) else ": " for key in piece)
            pairs = zip(piece.items(), signs, strict=True)
            said = [(*_words(key), sign, *_item(value)) for (key, value), sign in pairs]
            return clauses(said) if said else ()
        case _ if is_collection(piece) and not isinstance(piece, Passage | sympy.Basic):
            return tuple(w for item in given_data.values_of(piece) for w in (", ", *_item(item)))[
                1:
            ]
    return (given_data.datum(piece),)


def _item(item: object) -> Prose:
    """One of some data, which may be a row of them."""
    if is_boolean(item):
        return (given_data.datum(item),)
    row = is_collection(item) and not isinstance(item, Passage | Bounds | sympy.Basic)
    return ("(", *_words(item), ")") if row else _words(item)


def paragraphs(words: object) -> Iterator[Paragraph | Table]:
    """Prose, divided at its blank lines and around its tables of data."""
    blank = r"\s*"
    for tabular, pieces in groupby(_pieces(words), given_data.is_table):
        if tabular:
            yield from map(given_data.table, pieces)
            blank = r"[\s.]*"  # a table needs no full stop
            continue
        found: list[list[str | Node]] = [[]]
        for word in (word for piece in pieces for word in _words(piece)):
            first, *others = re.split(r"\n\s*\n", word) if isinstance(word, str) else [word]
            found[-1].append(first)
            found += ([other] for other in others)
        for paragraph in found:
            if any(
                not isinstance(word, str) or not re.fullmatch(blank, word) for word in paragraph
            ):
                yield Paragraph(tuple(paragraph))
