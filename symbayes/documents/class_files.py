"""Where a class's papers go: a paper and a key for each student, or one question bank for all."""

from collections.abc import Sequence
from pathlib import Path

from symbayes.documents import files
from symbayes.documents.formats import moodle


def is_bank(target: Path) -> bool:
    return target.suffix.lower() == ".xml"


def paper_and_key(target: Path, label: str) -> tuple[Path, Path]:
    """A bank holds the keys too."""
    if is_bank(target):
        return target, target
    name = f"{target.stem}-{label}{target.suffix}"
    return target.with_name(name), target.parent / "solutions" / name


def save_bank(target: Path, variants: Sequence[moodle.Variant]) -> None:
    if variants:
        files.save(target, lambda path: {path.name: moodle.bank(variants)})
