"""`exam`: a paper and a key for each student, or a question bank; and a table of all answers."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from symbayes.data.reading import shown
from symbayes.documents import answer_table, files
from symbayes.documents.citing import Working
from symbayes.documents.class_files import is_bank, paper_and_key, save_bank
from symbayes.documents.document import Document, read_path
from symbayes.documents.formats import moodle
from symbayes.documents.questions import Exercise
from symbayes.documents.roster import Student, read_name, read_students
from symbayes.errors import DocumentError, InputError, InputTypeError
from symbayes.runtime.progress import apart, progress, watched
from symbayes.verification.verifier import Verdicts, verify

if TYPE_CHECKING:
    from numpy.random import Generator

Build: TypeAlias = Callable[["Generator"], Document]
Failures: TypeAlias = dict[Student, BaseException]

_NAMED_FAILURES = 10
_MOST_VERDICTS = 10**4  # that are kept; most are on one student's own numbers
_MOST_WAITING = 8  # students whose files are still to be written


@watched
def exam(
    build: Build,
    students: Iterable[str | int],
    path: str | os.PathLike[str],
    *,
    seed: int | str = 0,
) -> dict[Any, tuple[Path, Path]]:
    """Save a paper and a key for each student. `build` makes a variant from a NumPy generator,
    which depends only on the seed and the student's name. All the working is verified.

    The path "exam/test.pdf" gives exam/test-Ada.pdf, its key in exam/solutions/, and everyone's
    answers in exam/solutions/test-answers.csv. A path in .xml gives a Moodle bank and that table.
    Gives the paths of the paper and the key, by student.
    """
    if not callable(build):
        raise InputTypeError(
            f"An exam needs a function that makes a Document from a generator, not {shown(build)}."
        )
    target, stream = read_path(path, "article"), read_name(seed, "The seed")
    banked = is_bank(target)
    roster = read_students(students, in_files=not banked)
    verdicts: Verdicts = {}
    rows: dict[Student, answer_table.Row] = {}
    failures: Failures = {}
    output = _Bank(target) if banked else _Papers(target, failures)
    for student in progress(roster, "students"):
        try:
            with apart(), _closing_figures():
                paper = _variant(build, student.generator(stream), student, verdicts)
                rows[student] = _answers(paper)
                output.add(student, paper)
        except Exception as error:
            failures[student] = error
    output.finish()
    done = {student: rows[student] for student in roster if student not in failures}
    if done:
        table = answer_table.table({s.name: done.get(s) for s in roster})
        name = f"{target.stem}-answers.csv"
        files.save(target.parent / "solutions" / name, lambda _: {name: table})
    paths = {student: paper_and_key(target, student.label) for student in roster}
    if failures:
        stale = [s.name for s in failures if not banked and any(map(Path.exists, paths[s]))]
        raise _failure(failures, stale, len(done)) from next(iter(failures.values()))
    return {student.given: paths[student] for student in roster}


@contextmanager
def _closing_figures() -> Iterator[None]:
    """pyplot would keep every student's figures, and a notebook would show them all."""

    def opened() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return {*pyplot.get_fignums()} if pyplot else set()

    before = opened()
    try:
        yield
    finally:
        for number in opened() - before:
            sys.modules["matplotlib.pyplot"].close(number)


@watched
def _verify(workings: Iterable[Working], verdicts: Verdicts) -> None:
    if len(verdicts) > _MOST_VERDICTS:
        verdicts.clear()
    done: set[int] = set()  # the queries of one posterior share the very steps that derive it
    for derivation in progress([d for w in workings for d in w.derivations], "derivations"):
        verify((step for step in derivation.steps if id(step) not in done), verdicts)
        done.update(map(id, derivation.steps))


def _variant(build: Build, rng: "Generator", student: Student, verdicts: Verdicts) -> Document:
    paper = build(rng)
    if not isinstance(paper, Document):
        raise InputTypeError(f"The function gave {shown(paper)}. Make it return the Document.")
    exercises = [item for item in paper.content if isinstance(item, Exercise)]
    if not exercises:
        raise InputError("The document has no question. Add some with .question(...).")
    if any(exercise.solved for exercise in exercises):
        raise InputError("The paper would show its solutions. Leave out .with_solutions().")
    _verify((item for e in exercises for item in e.answer if isinstance(item, Working)), verdicts)
    return replace(paper, student=student.name)


@watched
def _answers(paper: Document) -> answer_table.Row:
    return dict(answer_table.answers(paper.content))


class _Papers:
    """Two files for each student. Other threads write them, so that pdflatex runs meanwhile."""

    def __init__(self, target: Path, failures: Failures) -> None:
        self._target, self._failures = target, failures
        self._pool = ThreadPoolExecutor(os.cpu_count())
        self._waiting: deque[tuple[Student, Future[None]]] = deque()

    def add(self, student: Student, paper: Document) -> None:
        # The key goes first, so that no paper is without one.
        own, key = paper_and_key(self._target, student.label)
        versions = (paper.with_solutions(), key), (paper, own)
        drafts = [(path, _drafted(version, path)) for version, path in versions]
        self._waiting.append((student, self._pool.submit(_save, drafts)))
        self._wait(_MOST_WAITING)

    def _wait(self, left: int) -> None:
        while len(self._waiting) > left:
            student, future = self._waiting.popleft()
            if error := future.exception():
                self._failures[student] = error

    def finish(self) -> None:
        self._wait(0)
        self._pool.shutdown()


class _Bank:
    """One file for all, which holds the keys too."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._variants: list[moodle.Variant] = []

    @watched
    def add(self, student: Student, paper: Document) -> None:
        self._variants.append(moodle.variant(paper._manuscript))

    def finish(self) -> None:
        save_bank(self._target, self._variants)


@watched
def _drafted(document: Document, path: Path) -> files.Sources:
    """With all its work done here, in the caller's thread."""
    sources = cache(document._sources(path, "article"))
    sources(files.source_path(path))
    return sources


def _save(drafts: Sequence[tuple[Path, files.Sources]]) -> None:
    for path, sources in drafts:
        files.save(path, sources)


def _failure(
    failures: Mapping[Student, BaseException], stale: Sequence[str], done: int
) -> DocumentError:
    causes: dict[str, list[str]] = {}
    for student, error in failures.items():
        causes.setdefault(f"{type(error).__name__}: {error}", []).append(student.name)
    lines = [f"{_some(names)}: {cause}" for cause, names in causes.items()]
    if lines[_NAMED_FAILURES:]:
        rest = [name for names in [*causes.values()][_NAMED_FAILURES:] for name in names]
        lines[_NAMED_FAILURES:] = [f"{_some(rest)}: other errors."]
    if stale:
        lines.append(f"Do not hand out the files of {_some(stale)}, which are old or incomplete.")
    kept = f" The other {done:,} {'is' if done == 1 else 'are'} saved." * bool(done)
    opening = f"The exam failed for {len(failures):,} student{'s' * (len(failures) > 1)}.{kept}"
    return DocumentError("\n".join([opening, *lines]))


def _some(names: Sequence[str]) -> str:
    others = len(names) - _NAMED_FAILURES
    return ", ".join(map(shown, names[:_NAMED_FAILURES])) + f" and {others:,} more" * (others > 0)
