"""`exercise_sheet`, and `exercise_sheets` for each student of a class."""

import numbers
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import sympy

from symbayes.data.columns import is_collection, is_frame, read_column
from symbayes.data.labels import require_observations
from symbayes.data.reading import read_event, shown
from symbayes.derivation.tree import Detail
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.mixtures import is_from_scipy, read_distribution
from symbayes.documents import files
from symbayes.documents.coin import HiddenCoin
from symbayes.documents.coin_questions import Batch, CoinQuestions, fair
from symbayes.documents.document import Document, read_path
from symbayes.documents.manuscript import Layout
from symbayes.documents.prose import read_text
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Symbol
from symbayes.runtime.progress import progress, watched

_TITLE = "The bias of a coin"


@watched
def exercise_sheet(
    prior: Any,
    batches: Sequence[Any],
    *,
    event: Any = None,
    seed: int | str | None = None,
    title: str = _TITLE,
    detail: Detail = "normal",
) -> Document:
    """Questions on updating a prior for a coin's probability of heads, with their solutions.

    `prior` is a distribution on [0, 1], or a grid of values to weight equally. Each batch is a
    list of observed flips, or how many flips of `HiddenCoin(seed)` the student is to make.
    `event` is what the last question asks about: by default 0.45 ≤ θ ≤ 0.55, a fair coin.
    """
    belief, (x, claim), coin = _read_prior(prior), _read_question(event), HiddenCoin(seed)
    flips = [Batch.read(batch, x, coin) for batch in _read_batches(batches)]
    sheet = CoinQuestions(belief, flips, claim, coin, detail)
    return Document(title, tuple(sheet.content()))


def _read_prior(prior: Any) -> Distribution:
    prior = read_distribution(prior) if is_from_scipy(prior) else prior
    found = (
        prior if isinstance(prior, Distribution) or not is_collection(prior) else Discrete(prior)
    )
    if not isinstance(found, Distribution):
        raise InputTypeError(
            f"The prior is a {type(prior).__name__}. Give a distribution, such as "
            "Discrete(grid(0.05, 0.95, 0.1))."
        )
    if found.parameters or not found.proper or len(found.variables) != 1:
        raise InputError("An exercise sheet needs a proper prior of one variable, with no symbols.")
    return found


def _read_batches(batches: Any) -> list[Any]:
    require_observations(batches)
    rows = list(batches) if getattr(batches, "ndim", 1) == 2 and not is_frame(batches) else batches
    found = list(read_column(rows, "the batches")) if is_collection(batches) else []
    counts = [batch for batch in found if not is_collection(batch)]
    if not found or not all(isinstance(n, numbers.Integral) and int(n) > 0 for n in counts):
        raise InputError(
            "Give the batches as a list, each a list of flips or a number of flips to simulate, "
            "above zero: [[0, 1], [1, 1, 0]] or [2, 8]."
        )
    return [list(batch) if isinstance(batch, Iterator) else batch for batch in found]


def _read_question(event: Any) -> tuple[Symbol, Any]:
    found = fair(sympy.Symbol("theta")) if event is None else read_event(event)
    if len(found.free_symbols) != 1:
        raise InputError(
            f"The event is {shown(found)}. Give one about the bias alone, as in theta > 0.5."
        )
    return min(found.free_symbols), found


@watched
def exercise_sheets(
    prior: Any,
    batches: Sequence[Any],
    seeds: Iterable[int | str],
    path: str | os.PathLike[str],
    *,
    layout: Layout = "article",
    title: str = _TITLE,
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
    batches, title, saved = _read_batches(batches), read_text(title, "A title"), {}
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
