"""An exercise sheet and its key for each student of a class."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from symbayes.data.columns import is_frame
from symbayes.data.reading import shown
from symbayes.documents import files
from symbayes.documents.coin import HiddenCoin
from symbayes.documents.contents import read_text
from symbayes.documents.document import read_path
from symbayes.documents.sheet import TITLE, exercise_sheet, read_batches
from symbayes.documents.typeset import Layout
from symbayes.errors import InputError, InputTypeError
from symbayes.runtime.progress import progress, watched


@watched
def exercise_sheets(
    prior: Any,
    batches: Sequence[Any],
    seeds: Iterable[int | str],
    path: str | os.PathLike[str],
    *,
    layout: Layout = "article",
    title: str = TITLE,
    **options: Any,
) -> dict[int | str, tuple[Path, Path]]:
    """Save an `exercise_sheet` for each seed, such as a student's name, with a progress bar.

    The path "week3/coin.pdf" gives week3/coin-Ada.pdf, and its key in week3/solutions/. Gives
    those two paths by seed.
    """
    if isinstance(seeds, str) or is_frame(seeds) or not isinstance(seeds, Iterable):
        raise InputTypeError(f"The seeds are {shown(seeds)}. Give a list of names, or range(30).")
    students, target = list(seeds), read_path(path, layout)
    coins = [HiddenCoin(seed).seed for seed in students]
    labels = [files.slug(str(seed)) for seed in students]
    times = Counter(label.lower() for label in labels)
    if len(set(coins)) < len(coins):
        twice = next(s for s, coin in zip(students, coins, strict=True) if coins.count(coin) > 1)
        raise InputError(
            f"The seed {shown(twice)} is given twice. Give each student one of their own."
        )
    batches, title, saved = read_batches(batches), read_text(title, "A title"), {}
    for i in progress(range(len(students)), "exercise sheets", len(students)):
        seed, label = students[i], labels[i]
        label = label if label and times[label.lower()] == 1 else f"{label}_{coins[i]}"
        name = f"{target.stem}-{label}{target.suffix}"
        sheet = exercise_sheet(prior, batches, seed=seed, title=f"{title} ({seed})", **options)
        saved[seed] = (
            sheet.save(target.with_name(name), layout=layout),
            sheet.save(target.parent / "solutions" / name, layout=layout, solutions=True),
        )
    return saved
