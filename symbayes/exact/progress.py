"""A progress bar for long work."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_DELAY = 1.0  # seconds before the bar appears


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """The items, with a bar on a terminal or in a notebook once they have taken a second.

    Nothing is written to a file or a pipe. The bar is cleared at the end, or on an interrupt.
    """
    stream = sys.stderr
    if not (stream and (stream.isatty() or type(stream).__module__.startswith("ipykernel"))):
        yield from items
        return
    from tqdm import tqdm

    with tqdm(items, description, total, leave=False, file=stream, delay=_DELAY, miniters=1) as bar:
        yield from bar
