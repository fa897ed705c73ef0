"""The kinds of lesson, in the order in which they are tried."""

from symbayes.explanation.lessons.general.histogram_lesson import HistogramLesson
from symbayes.explanation.lessons.general.mixture_lesson import MixtureLesson
from symbayes.explanation.lessons.general.stated_lesson import StatedLesson
from symbayes.explanation.lessons.general.table_lesson import TableLesson
from symbayes.explanation.lessons.general.update_lesson import UpdateLesson
from symbayes.explanation.lessons.groups.lesson import GroupLesson
from symbayes.explanation.lessons.groups.separate_mixtures import SeparateMixturesLesson
from symbayes.explanation.lessons.groups.shares_lesson import SharesLesson
from symbayes.explanation.lessons.lesson import Lesson
from symbayes.explanation.lessons.linear.lesson import LinearLesson
from symbayes.explanation.lessons.linear.vector_lesson import VectorLesson
from symbayes.explanation.structure import Structure

LESSONS: tuple[type[Lesson], ...] = (
    LinearLesson,
    VectorLesson,
    SharesLesson,
    GroupLesson,
    SeparateMixturesLesson,
    MixtureLesson,
    HistogramLesson,
    UpdateLesson,
    TableLesson,
    StatedLesson,
)


def plan(structure: Structure, suffix: str = "") -> Lesson | None:
    """The first lesson that suits a model; None where the numbers themselves are the lesson."""
    return next(filter(None, (kind.plan(structure, suffix) for kind in LESSONS)), None)
