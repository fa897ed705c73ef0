"""What a format is given to write: a document's front matter, its blocks and their images."""

import base64
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from symbayes.documents import files
from symbayes.documents.blocks import Block, Picture
from symbayes.documents.questions import Content, version
from symbayes.errors import SymbayesError

if TYPE_CHECKING:
    from symbayes.plotting.figures import Medium

Layout: TypeAlias = Literal["article", "fragment", "slides"]


class Manuscript(NamedTuple):
    """All its strings are users' text. Only a paper or a key of an exam has a `student`."""

    title: str
    author: str
    date: str
    student: str
    content: Sequence[Content]

    @property
    def byline(self) -> list[str]:
        """The lines under the title."""
        return [*filter(None, (self.author, self.date, self.student))]

    def blocks(self) -> list[Block]:
        return [*version(self.content)]


def drawn(blocks: Iterable[Block], medium: "Medium") -> tuple[list[Block], dict[int, bytes]]:
    """The blocks, less any picture that cannot be drawn, and each picture's image by its id."""
    kept, images = [], {}
    for block in blocks:
        try:
            if isinstance(block, Picture):
                images[id(block)] = block.image(medium)
        except SymbayesError as error:
            warnings.warn(f"A figure is left out. {error}", stacklevel=4)
        else:
            kept.append(block)
    return kept, images


def data_addresses(images: Mapping[int, bytes]) -> dict[int, str]:
    """For PNG images that stand inside the document itself."""
    encoded = ((key, base64.b64encode(image).decode()) for key, image in images.items())
    return {key: f"data:image/png;base64,{data}" for key, data in encoded}


def figure_names(images: Mapping[int, bytes], path: Path, suffix: str) -> dict[int, str]:
    """The files beside a document in which its images go."""
    prefix = files.figure_prefix(path)
    return {key: f"{prefix}{number}{suffix}" for number, key in enumerate(images, 1)}
