"""Questions with parts and marks, and the versions that show or hide their answers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Literal, NamedTuple, TypeAlias, cast

from flint import fmpq

from symbayes.documents.blocks import Block, Heading, Paragraph
from symbayes.documents.citing import Citations, Place, Working
from symbayes.documents.keys import Key, Written
from symbayes.documents.wording import figure_of
from symbayes.errors import InputError
from symbayes.printing import text
from symbayes.runtime.records import record

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
MOST_PARTS = len(_LETTERS)
_RETOLD = Heading(("From an earlier question, not to be answered here",), minor=True)
_RESUMED = Heading(("This question",), minor=True)


@record
class Exercise:
    """A question, or a `part` of the one before. No format knows it: `version` opens it, and
    drops the answer unless it is `solved`."""

    prompt: tuple[Block, ...]
    answer: tuple[Block | Working, ...]
    keys: tuple[Key, ...] = (Written(()),)
    marks: fmpq | None = None
    part: bool = False
    solved: bool = False
    setting: tuple[Block, ...] = ()
    """What earlier questions have told, for a bank that sets this one on a page of its own."""


Content: TypeAlias = Block | Working | Exercise


class Part(NamedTuple):
    """A part of a question, or with no letter its stem. It has `keys` if it asks for something."""

    place: Place
    prompt: list[Block]
    solution: list[Block]
    marks: fmpq | None
    keys: tuple[Key, ...]


class Question(NamedTuple):
    """One that stands by itself: the prompt of its first part has all the text that sets its scene,
    and its solutions cite no other question."""

    number: int
    parts: list[Part]
    marks: fmpq | None


class Run(NamedTuple):
    """Neighbouring blocks of one kind. A stem sets the scene of the parts that follow it."""

    kind: Literal["notes", "stem", "prompt", "solution", "total"]
    blocks: list[Block]
    place: Place | None = None


def in_marks(marks: fmpq | None) -> str:
    return "" if marks is None else f"{text.inline(figure_of(marks))} mark{'s' * (marks != 1)}"


def grouped(content: Iterable[Content]) -> list[dict[Place, Exercise]]:
    """Each question's stem and parts."""
    found: list[dict[Place, Exercise]] = []
    for item in content:
        if isinstance(item, Exercise):
            found += [] if item.part else [{}]
            letter = _LETTERS[len(found[-1]) - 1] if item.part else ""
            found[-1][Place(len(found), letter)] = item
    return found


def asks(exercise: Exercise, question: dict[Place, Exercise]) -> bool:
    """Whether it is more than the stem of some parts."""
    return exercise.part or bool(exercise.answer) or len(question) == 1


def _sum(marks: Iterable[fmpq | None]) -> fmpq | None:
    given = [m for m in marks if m is not None]
    return sum(given, fmpq()) if given else None


def _marks(question: dict[Place, Exercise]) -> fmpq | None:
    """Marks on a stem that has no answer of its own are the total."""
    (place, stem), *parts = question.items()
    others = _sum(part.marks for _, part in parts)
    if asks(stem, question):
        return _sum((stem.marks, others))
    if None not in (stem.marks, others) and stem.marks != others:
        raise InputError(
            f"Question {place.question} has {in_marks(stem.marks)}, but its parts have "
            f"{in_marks(others)}. Give marks to the parts alone, and they are totalled."
        )
    return others if stem.marks is None else stem.marks


def total_marks(content: Iterable[Content]) -> fmpq | None:
    return _sum(map(_marks, grouped(content)))


def _opened(
    items: Iterable[Block | Working], citations: Citations, place: Place | None
) -> Iterator[Block]:
    for item in items:
        yield from citations.blocks(item, place) if isinstance(item, Working) else [item]


def labelled(prompt: Sequence[Block], place: Place, marks: fmpq | None) -> list[Block]:
    """With the part's letter before it, and its marks after it."""
    blocks = [*prompt]
    if place.part:
        first = blocks.pop(0) if blocks and isinstance(blocks[0], Paragraph) else Paragraph(())
        assert isinstance(first, Paragraph)
        blocks.insert(0, replace(first, label=f"({place.part})"))
    if marks is not None:
        last = blocks.pop() if blocks and isinstance(blocks[-1], Paragraph) else Paragraph(())
        assert isinstance(last, Paragraph)
        blocks.append(replace(last, marks=in_marks(marks)))
    return blocks


def version(content: Sequence[Content]) -> Iterator[Block]:
    """The blocks as they are printed, with the questions numbered and their marks totalled."""
    return (block for run in runs(content) for block in run.blocks)


def runs(content: Sequence[Content]) -> Iterator[Run]:
    """The same, by what they are to the questions."""
    groups, citations, depth = grouped(content), Citations(), 0
    waiting = [(place, group) for group in groups for place in group][::-1]
    for asked, items in groupby(content, lambda item: isinstance(item, Exercise)):
        notes: list[Block] = []
        for item in items:
            if not isinstance(item, Exercise):
                depth = item.depth if isinstance(item, Heading) and not item.minor else depth
                lower = depth if isinstance(item, Working) else 0
                notes += _deepened(_opened([item], citations, None), lower)
                continue
            place, group = waiting.pop()
            words, marks = (f"Question {place.question}",), in_marks(_marks(group))
            heading = [Heading(words, minor=True, depth=depth, marks=marks)] * (not item.part)
            own = item.marks if len(group) > 1 and asks(item, group) else None
            prompt = [*heading, *labelled(item.prompt, place, own)]
            yield Run("prompt" if asks(item, group) else "stem", prompt, place)
            if item.solved and item.answer:
                title = Heading((f"Solution {place}",), minor=True, depth=depth + item.part)
                working = _deepened(_opened(item.answer, citations, place), depth + 1 + item.part)
                yield Run("solution", [title, *working], place)
        yield from [Run("notes", notes)] * (not asked)
    if groups[1:] and (total := total_marks(content)) is not None:
        yield Run("total", [Paragraph((), marks=f"Total: {in_marks(total)}")])


def _deepened(blocks: Iterable[Block], depth: int) -> Iterator[Block]:
    return (replace(b, depth=b.depth + depth) if isinstance(b, Heading) else b for b in blocks)


def separate(content: Sequence[Content]) -> list[Question]:
    """The questions, for a bank that sets each on a page of its own.

    The scene of one is the text before the first section, that before it in its own section, and
    the questions that its solutions go on from.
    """
    items = _with_whole_prompts(content)
    groups, citations = grouped(items), Citations()
    found = []
    for number, (group, scene) in enumerate(zip(groups, _scenes(items), strict=True), 1):
        cited = {k for place, own in group.items() for k in citations.sources(own.answer, place)}
        scene += group[Place(number)].setting or _retold(groups, cited)
        alone, parts = Citations(), []
        for place, own in group.items():
            prompt = [*scene * (not own.part), *own.prompt]
            whole = (item.in_full() if isinstance(item, Working) else item for item in own.answer)
            solution, asked = [*_opened(whole, alone, place)], asks(own, group)
            marks = own.marks if asked else None
            parts.append(Part(place, prompt, solution, marks, own.keys * asked))
        found.append(Question(number, parts, _marks(group)))
    return found


def _retold(groups: Sequence[dict[Place, Exercise]], cited: Iterable[Place]) -> list[Block]:
    """Earlier questions as far as their last cited parts, since any part may bring in data."""
    ends = {place.question: place for place in sorted(cited)}
    prompts = (
        exercise.prompt
        for number, end in ends.items()
        for place, exercise in groups[number - 1].items()
        if place <= end
    )
    told = [block for prompt in prompts for block in prompt]
    return [_RETOLD, *told, _RESUMED] * bool(told)


def _with_whole_prompts(content: Sequence[Content]) -> list[Block | Exercise]:
    """What follows a prompt belongs to it, up to a heading or to words that lead to a question."""
    citations = Citations()
    left: list[Block | Exercise] = []
    for item in content:
        left += citations.blocks(item, None) if isinstance(item, Working) else [item]
    found: list[Block | Exercise] = []
    for item in reversed(left):
        if isinstance(item, Exercise):
            run = [*takewhile(lambda b: not isinstance(b, Exercise), reversed(found))]
            following = found[-len(run) - 1] if len(run) < len(found) else None
            if not (isinstance(following, Exercise) and following.part):
                section = [*takewhile(lambda b: not isinstance(b, Heading), run)]
                leads = following is not None and len(section) == len(run)
                run = (
                    [*takewhile(lambda b: not isinstance(b, Paragraph), run)] if leads else section
                )
            del found[len(found) - len(run) :]
            item = replace(item, prompt=(*item.prompt, *cast(list[Block], run)))
        found.append(item)
    return found[::-1]


def _scenes(items: Iterable[Block | Exercise]) -> Iterator[list[Block]]:
    opening: list[Block] = []
    section = opening
    for item in items:
        if isinstance(item, Heading) and not item.level:
            section = [*opening]
        elif not isinstance(item, Exercise):
            section.append(item)
        elif not item.part:
            yield [*section]
