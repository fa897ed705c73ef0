"""`handout`: notes that work through a comparison of models, or an estimate under one."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

from symbayes.algebra.kernel import ONE
from symbayes.data.reading import shown
from symbayes.derivation.tree import Detail
from symbayes.documents import (
    networks,
    renaming,
    standard_tests,
)
from symbayes.documents.blocks import (
    CONCLUSION,
    Block,
    Drawing,
    Heading,
    styled,
)
from symbayes.documents.document import Closing, Document
from symbayes.documents.handout_writers import (
    COMPARING,
    ESTIMATING,
    SECTIONS,
    Handout,
    JointHandout,
    StandardTestHandout,
    is_same,
)
from symbayes.errors import InputError, InputTypeError
from symbayes.exact.scalars import Scalar
from symbayes.inference.comparability import require_comparable
from symbayes.inference.comparison import (
    BayesFactor,
    compare,
    names_of,
)
from symbayes.inference.joint import Joint
from symbayes.inference.model import Model
from symbayes.inference.standard_tests.reports import StandardTest
from symbayes.inference.standard_tests.submodels import Submodels, SubmodelTest
from symbayes.printing import layout
from symbayes.printing.number_style import Numbers, NumberStyle
from symbayes.runtime.progress import watched


@watched
def handout(
    *models: Model | BayesFactor | Joint | Submodels,
    prior: Any = None,
    title: str | None = None,
    author: str = "",
    date: str | datetime.date = "",
    problem: object = None,
    names: Sequence[str] | Mapping[str, str] | None = None,
    symbols: Mapping[Any, Any] | None = None,
    sections: Sequence[str] | None = None,
    detail: Detail | None = None,
    numbers: Numbers = "auto",
    digits: int | None = None,
) -> Document:
    """Notes that compare two or more models of the same data, or estimate under one.

    A Bayes factor, such as that of `t_test`, stands for its two models. `prior` gives the
    models' prior probabilities, as `compare` takes them, and the notes then end on posterior odds.
    A `Joint` is stated by its graph, its tables and its marginals.
    `problem` is prose that sets the scene. `names` renames the hypotheses, in order, and `symbols`
    the letters, as in {theta: "p"}. `sections` chooses among "problem", "model", "hypotheses",
    "likelihood", "marginal_likelihood", "bayes_factor" and "posterior"; by default a comparison
    has all but the last, and an estimate the first three and the last. `detail` is by default the
    fullest that keeps the notes short. A result that is added to the notes builds on their steps.
    """
    analysis = models[0] if len(models) == 1 and isinstance(models[0], Submodels) else None
    models = models if analysis is None else (analysis._overall,)
    found = _read_models(models)
    weighed = None if prior is None else _read_prior(found, prior, names)
    found = found if names is None else renaming.with_names(found, names)
    found = found if symbols is None else renaming.with_symbols(found, symbols)
    require_comparable(found)
    found = [_with_domain(model, found) for model in found]
    if detail is not None:
        layout.parts((), detail)
    style = NumberStyle(numbers, digits)
    chosen = _read_sections(sections, found)
    writer = Handout(found, chosen, problem, detail, style, weighed)
    keyed = names is None or isinstance(models[0], SubmodelTest)  # whose terms only it can name
    if isinstance(test := models[0], StandardTest) and keyed and symbols is None:
        own = standard_tests.sections(test if analysis is None else analysis)
        chosen = own if sections is None else chosen
        if set(chosen) <= set(own):
            writer = StandardTestHandout(test, analysis, chosen, problem, detail, style, weighed)
            writer.full_names = names_of(found)
            title = standard_tests.title(test._wording()) if title is None else title
    if isinstance(models[0], Joint) and not set(chosen) <= set(ESTIMATING):
        raise InputError("A Joint has no data. Choose among problem, model and posterior.")
    if isinstance(models[0], Joint) or (set(chosen) <= set(ESTIMATING) and _is_joint(found)):
        writer = JointHandout(found, chosen, problem, detail, style)
        title = "A joint distribution" if title is None else title
    if title is None:
        title = "Comparing hypotheses" if len(found) > 1 else "Bayesian estimation"
    given, working = [*writer.opening()], [*writer.working()]
    style = style.following(writer.ledger.steps)
    # Where the numbers are the lesson, each part keeps the exact value that it ends on.
    starts = [i for i, b in enumerate(working) if isinstance(b, Heading) and writer.elementary]
    parts = (styled(working[i:j], style) for i, j in pairwise([0, *starts, len(working)]))
    blocks = tuple(map(_flowing, chain(given, *parts)))
    end = blocks.index(CONCLUSION) if CONCLUSION in blocks else len(blocks)
    derived = frozenset(writer.ledger.printed)
    closing = Closing(len(blocks) - end, end)
    return Document(title, blocks, numbers, digits, derived, closing, author=author, date=date)


def _flowing(block: Block) -> Block:
    """Figures are numbered, and no section needs a slide to itself."""
    if isinstance(block, Heading):
        return block if block is CONCLUSION else replace(block, run_in=True)
    return replace(block, numbered=True) if isinstance(block, Drawing) else block


def _read_models(models: Sequence[Any]) -> list[Model]:
    listed = len(models) == 1 and isinstance(models[0], list | tuple)
    found = list(models[0] if listed else models)
    if len(found) == 1 and isinstance(found[0], BayesFactor):
        return list(found[0].models)
    if len(models) == 1 and isinstance(models[0], Joint):
        return [Model(1, models[0])]
    if not found:
        raise InputError("A handout needs a model. Give one to estimate, or several to compare.")
    for model in found:
        if not isinstance(model, Model):
            raise InputTypeError(
                f"{type(model).__name__} is not a Model. Give Model(likelihood, prior) objects, "
                "and the title as title=."
            )
    return found


def _read_prior(models: list[Model], prior: Any, names: Any) -> Sequence[Scalar]:
    """The models' probabilities. A dict may go by their own names, or by the new ones."""
    if len(models) == 1:
        raise InputError(
            "prior= gives the probabilities of two or more models. One model holds its own prior."
        )
    keys = list(prior.keys()) if hasattr(prior, "keys") else []
    if names is not None and keys and all(isinstance(key, str) for key in keys):
        renamed = renaming.with_names(models, names)
        models = renamed if set(names_of(renamed)) <= set(keys) else models
    return compare(models, prior).prior


def _is_joint(models: Sequence[Model]) -> bool:
    """Whether it is one network with no data, so that any restriction is evidence."""
    likelihood, prior = models[0].likelihood, models[0].joint_prior
    empty = not (models[1:] or likelihood.parameters or likelihood.sample)
    return empty and likelihood.kernel == ONE and networks.has_tables(prior) and not prior.improper


def _with_domain(model: Model, models: Sequence[Model]) -> Model:
    """The model, with one range for a bare expression under all the priors that it is given."""
    own = model.likelihood
    if not own.bare or own.symbols != set(model.parameters):
        return model
    sharing = (m for m in models if m.likelihood.kernel == own.kernel)
    priors = [t for m in sharing if m.parameters == model.parameters for t in m.joint_prior.terms]
    return Model(own.with_domain(priors), model.joint_prior, name=model.name)


def _read_sections(sections: object, models: Sequence[Model]) -> Sequence[str]:
    count = len(models)
    if sections is None and count == 1:
        return ESTIMATING
    if sections is None:  # the curve of the likelihood compares only hypotheses that share it
        shared = all(is_same(m.likelihood, models[0].likelihood) for m in models)
        return [key for key in COMPARING if shared or key != "likelihood"]
    chosen = list(sections) if isinstance(sections, list | tuple | set) else [sections]
    keys = [name.lower().replace(" ", "_") if isinstance(name, str) else "" for name in chosen]
    if not keys or not set(keys) <= set(SECTIONS):
        raise InputError(f"The sections are {shown(sections)}. Choose among {', '.join(SECTIONS)}.")
    if count == 1 and "bayes_factor" in keys:
        raise InputError(
            "A Bayes factor needs two models. Give another, or leave that section out."
        )
    return [key for key in SECTIONS if key in keys]
