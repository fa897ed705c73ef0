"""`exercise_sheet`, and `exercise_sheets` for each student of a class."""

import numbers
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import sympy
from flint import fmpq

from symbayes.data.columns import is_collection, is_frame, read_column
from symbayes.data.events import in_words, read_any_event
from symbayes.data.labels import require_observations
from symbayes.data.reading import read_event, require_distinct_names, shown
from symbayes.derivation.tree import Detail, Leaf, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.counts import Bernoulli
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.families.mixtures import read_distribution
from symbayes.documents import files
from symbayes.documents.class_files import is_bank, paper_and_key, save_bank
from symbayes.documents.coin import HiddenCoin, read_seed
from symbayes.documents.coin_questions import CoinQuestions, fair
from symbayes.documents.document import Document, read_path
from symbayes.documents.formats import moodle
from symbayes.documents.manuscript import Layout
from symbayes.documents.sheet_questions import Batch, SheetQuestions, rows_in
from symbayes.documents.simulation import Simulation
from symbayes.documents.wording import figure_of
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Symbol
from symbayes.inference.model import Model
from symbayes.inference.priors import is_by_symbol
from symbayes.integration.engine import listing
from symbayes.printing import layout as detail_levels
from symbayes.runtime.progress import progress, watched


@watched
def exercise_sheet(
    prior: Any,
    batches: Sequence[Any],
    *,
    sampling: Any = None,
    event: Any = None,
    seed: int | str | None = None,
    title: str | None = None,
    detail: Detail = "normal",
) -> Document:
    """Questions on updating a prior for one parameter, with their solutions.

    `sampling` is the distribution of one observation, such as Poisson(lam), or None for a coin.
    `prior` is a distribution, or a grid of values to weight equally. Each batch is a list of
    observations, or how many to simulate from the `seed`: the student flips `HiddenCoin(seed)`,
    and other data are printed. `event` is what the last question asks about: by default that the
    coin is fair, 0.45 ≤ θ ≤ 0.55, or that the parameter is above a round value.
    """
    detail_levels.parts((), detail)  # refuses an unknown one
    if sampling is None:
        sheet: SheetQuestions = _on_a_coin(prior, batches, event, seed, detail)
    else:
        sheet = _on_a_model(prior, sampling, batches, event, seed, detail)
    return Document(sheet.title if title is None else title, tuple(sheet.content()))


def _on_a_coin(prior: Any, batches: Any, event: Any, seed: Any, detail: Detail) -> CoinQuestions:
    belief, (x, claim), coin = _read_prior(prior), _read_question(event), HiddenCoin(seed)
    if not belief.proper:
        raise InputError("The sheet on a coin needs a proper prior, such as Beta(1, 1).")
    law, demand = Bernoulli(x), "Each batch needs at least one flip, and every flip is 0 or 1."
    flips = [_batch(b, law, coin.flip, demand) for b in _read_batches(batches, "flips")]
    return CoinQuestions(belief, law, flips, claim, coin, detail)


def _on_a_model(
    prior: Any, sampling: Any, batches: Any, event: Any, seed: Any, detail: Detail
) -> SheetQuestions:
    x, given, number = _read_sampling(sampling), _read_batches(batches), read_seed(seed)
    if is_by_symbol(prior) and [*prior] == [x]:
        prior = prior[x]
    belief = _read_prior(prior)
    # With no data yet, so that a prior out of range is refused before anything is drawn from it.
    bound = Model(sampling.likelihood([]), {x: belief}).prior()
    claim = None if event is None else _read_event(event, x, bound)
    simulation = cache(partial(Simulation, bound, sampling, x, number))
    demand = "Each batch needs at least one observation, and no symbols."
    data = [_batch(b, sampling, lambda n: simulation().observe(n), demand) for b in given]
    truth: Prose = ()
    if count := sum(batch.simulated for batch in data):
        what = "The data" if count == len(data) else "The simulated batches"
        truth = (
            *(f"{what} were drawn with the true value ", Leaf(x), " = "),
            *(
                figure_of(simulation().truth),
                f", itself drawn from the prior by the seed {number}.",
            ),
        )
    return SheetQuestions(belief, sampling, data, claim, truth, detail)


def _batch(batch: Any, law: Distribution, draw: Callable[[int], Any], demand: str) -> Batch:
    simulated = not is_collection(batch)
    likelihood = law.likelihood(draw(int(batch)) if simulated else batch)
    size = likelihood.sample.size if likelihood.sample else fmpq(len(rows_in(likelihood)))
    if not isinstance(size, fmpq) or not size or likelihood.symbols != law.parameters:
        raise InputError(demand)
    return Batch(likelihood, size, simulated)


def _read_sampling(sampling: Any) -> Symbol:
    """Its one parameter."""
    if not isinstance(sampling, Distribution):
        raise InputTypeError(
            f"The sampling model is a {type(sampling).__name__}. Give the distribution of one "
            'observation, with a symbol for its parameter, as in Poisson(Symbol("lambda")).'
        )
    sampling.require_proper()
    if len(sampling.parameters) == 1:
        return min(sampling.parameters)
    if not sampling.parameters:
        raise InputError(
            "The sampling model has no unknown parameter. Put a symbol in it, as in "
            'Poisson(Symbol("lambda")).'
        )
    raise InputError(
        f"The sampling model has the parameters {listing(sampling.parameters)}, and a sheet is on "
        "one. Give numbers for the others, or write the questions with Document."
    )


def _read_event(event: Any, x: Symbol, prior: Distribution) -> Any:
    found = read_any_event(event, in_words(event, [x], prior.grids), prior.grids)
    require_distinct_names(found.free_symbols | {x})
    if found.free_symbols != {x}:
        raise InputError(
            f"The event is {shown(found)}. Give one about the sampling model's parameter {x} "
            f"alone, as in {x} > 1."
        )
    return found


def _read_prior(prior: Any) -> Distribution:
    if isinstance(prior, numbers.Number | str) or is_by_symbol(prior):
        raise InputTypeError(
            f"The prior is a {type(prior).__name__}. Give a distribution, such as "
            "Discrete(grid(0.05, 0.95, 0.1))."
        )
    if not isinstance(prior, Distribution):
        prior = Discrete(prior) if is_collection(prior) else read_distribution(prior)
    if prior.parameters or len(prior.variables) != 1:
        raise InputError("An exercise sheet needs a prior of one variable, with no symbols.")
    return prior  # type: ignore[no-any-return]


def _read_batches(batches: Any, noun: str = "observations") -> list[Any]:
    require_observations(batches)
    rows = list(batches) if getattr(batches, "ndim", 1) > 1 and not is_frame(batches) else batches
    if is_frame(batches):
        raise InputTypeError(
            "The batches came as a whole data frame. Give a list with a column, or a slice of one, "
            'for each batch, as in [frame["y"][:5], frame["y"][5:]].'
        )
    found = list(read_column(rows, "the batches")) if is_collection(batches) else []
    counts = [batch for batch in found if not is_collection(batch)]
    if not found or not all(isinstance(n, numbers.Integral) and int(n) > 0 for n in counts):
        raise InputError(
            f"Give the batches as a list, each a list of {noun} or a number of {noun} to "
            "simulate, above zero: [[0, 1], [1, 1, 0]] or [2, 8]."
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
    title: str | None = None,
    **options: Any,
) -> dict[int | str, tuple[Path, Path]]:
    """Save an `exercise_sheet` for each seed, such as a student's name, with a progress bar.

    The path "week3/coin.pdf" gives week3/coin-Ada.pdf, and its key in week3/solutions/. Gives
    those two paths by seed. A path in .xml gives one Moodle bank, with a variant for each seed.
    """
    if isinstance(seeds, str) or is_frame(seeds) or not isinstance(seeds, Iterable):
        raise InputTypeError(f"The seeds are {shown(seeds)}. Give a list of names, or range(30).")
    students, target = list(seeds), read_path(path, layout)
    coins = [*map(read_seed, students)]
    labels = [files.slug(str(seed)) for seed in students]
    times = Counter(label.lower() for label in labels)
    if len(set(coins)) < len(coins):
        twice = next(s for s, coin in zip(students, coins, strict=True) if coins.count(coin) > 1)
        raise InputError(
            f"The seed {shown(twice)} is given twice. Give each student one of their own."
        )
    noun = "flips" if options.get("sampling") is None else "observations"
    batches, saved = _read_batches(batches, noun), {}
    variants = []
    for i in progress(range(len(students)), "exercise sheets", len(students)):
        seed, label = students[i], labels[i]
        label = label if label and times[label.lower()] == 1 else f"{label}_{coins[i]}"
        paper, key = saved[seed] = paper_and_key(target, label)
        sheet = exercise_sheet(prior, batches, seed=seed, title=title, **options)
        if is_bank(target):
            variants.append(moodle.variant(replace(sheet, student=str(seed))._manuscript))
        else:
            sheet = replace(sheet, title=f"{sheet.title} ({seed})")
            sheet.save(paper, layout=layout)
            sheet.save(key, layout=layout, solutions=True)
    save_bank(target, variants)
    return saved
