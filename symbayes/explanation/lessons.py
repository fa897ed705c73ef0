"""The kinds of lesson, in the order in which they are tried."""

from symbayes.explanation.group_lesson import GroupLesson
from symbayes.explanation.histogram_lesson import HistogramLesson
from symbayes.explanation.lesson import Lesson
from symbayes.explanation.linear_lesson import LinearLesson
from symbayes.explanation.mixture_lesson import MixtureLesson
from symbayes.explanation.shares_lesson import SharesLesson
from symbayes.explanation.stated_lesson import StatedLesson
from symbayes.explanation.structure import Structure
from symbayes.explanation.update_lesson import UpdateLesson

LESSONS: tuple[type[Lesson], ...] = (
    LinearLesson,
    SharesLesson,
    GroupLesson,
    MixtureLesson,
    HistogramLesson,
    UpdateLesson,
    StatedLesson,
)


def plan(structure: Structure, suffix: str = "") -> Lesson | None:
    """The first lesson that suits a model; None where the numbers themselves are the lesson."""
    return next(filter(None, (kind.plan(structure, suffix) for kind in LESSONS)), None)
