"""The students of an exam: their names, the names of their files, and their random numbers."""

import hashlib
import numbers
import unicodedata
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from symbayes import limits
from symbayes.data.columns import is_collection, is_frame
from symbayes.data.reading import shown
from symbayes.errors import InputError, InputTypeError

if TYPE_CHECKING:
    from numpy.random import Generator

_LARGEST_NUMBER, _LARGEST_FLOAT = 10**100, 2**53  # a larger float has lost digits
_LONGEST_LABEL = 120  # bytes; most file systems allow 255 for a whole name


class Student(NamedTuple):
    given: Any
    name: str

    @property
    def label(self) -> str:
        """The letters and digits of the name, in any script, for a file's name."""
        runs = groupby(self.name, lambda c: unicodedata.category(c)[0] in "LMN")
        words = "-".join("".join(run) for kept, run in runs if kept)
        short = words.encode()[:_LONGEST_LABEL].decode(errors="ignore")
        return short or _digest(self.name).hex()[:8]

    def generator(self, seed: str) -> "Generator":
        from numpy.random import PCG64, Generator

        return Generator(PCG64(int.from_bytes(_digest(f"{seed}\0{self.name}"))))


def _digest(words: str) -> bytes:
    return hashlib.sha256(words.encode(errors="replace")).digest()


def read_name(value: object, what: str) -> str:
    """One spelling for one name: 1001, 1001.0 and " 1001", or é as one character or two."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        most = _LARGEST_NUMBER if isinstance(value, numbers.Integral) else _LARGEST_FLOAT
        value = str(int(number)) if abs(number) < most and number % 1 == 0 else value
    if not isinstance(value, str) or not value.strip():
        raise InputTypeError(f"{what} is {shown(value)}. Give text or a whole number.")
    words = " ".join(value.replace("\ufeff", "").split())
    return unicodedata.normalize("NFC", words.encode(errors="replace").decode())


def read_students(students: Any, *, in_files: bool) -> list[Student]:
    """If each has files of their own, no two may have the same, on any file system."""
    if not is_collection(students) or is_frame(students) or getattr(students, "ndim", 1) > 1:
        raise InputTypeError(
            f"The students are {shown(students)}. Give a list of names, or one column of a table."
        )
    found: dict[str, Student] = {}
    for number, given in enumerate(students, 1):
        limits.require(number, limits.STUDENTS, "students", "Divide them among several calls.")
        student = Student(given, read_name(given, f"The name of student {number}"))
        key = unicodedata.normalize("NFKC", student.label).casefold() if in_files else student.name
        if (other := found.setdefault(key, student)) is not student:
            clash = (
                f"The name {shown(other.name)} is given twice"
                if other.name == student.name
                else f"{shown(other.name)} and {shown(student.name)} would share one file's name"
            )
            raise InputError(f"{clash}. Tell them apart, as by a student number.")
    if not found:
        raise InputError("There are no students. Give a list of names.")
    return [*found.values()]
