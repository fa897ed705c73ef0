"""The kinds of lesson, in the order in which they are tried."""

from symbayes.explanation.lesson import Lesson
from symbayes.explanation.structure import Structure
from symbayes.explanation.update_lesson import UpdateLesson

LESSONS: tuple[type[Lesson], ...] = (UpdateLesson,)


def plan(structure: Structure, suffix: str = "") -> Lesson | None:
    """The first lesson that suits a model; None where the numbers themselves are the lesson."""
    return next(filter(None, (kind.plan(structure, suffix) for kind in LESSONS)), None)
