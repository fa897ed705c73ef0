"""Bayes factors and posterior model probabilities."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from symbayes.algebra.evaluation import compare as compare_values
from symbayes.algebra.evaluation import enclosure, sign
from symbayes.algebra.kernel import Kernel, as_kernel, total
from symbayes.data.labels import is_series
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import column, compact, in_decimals, in_fractions
from symbayes.derivation.display import decimal, quoted, show
from symbayes.derivation.formulas import sum_of
from symbayes.derivation.tree import (
    Decimal,
    Fraction,
    Label,
    Node,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
    step,
)
from symbayes.distributions.families.finite import read_weights
from symbayes.distributions.requirements import Requirement, premises
from symbayes.errors import DivisionError, InputError, InputTypeError, UnsolvedError
from symbayes.exact.balls import midpoint
from symbayes.exact.scalars import Scalar
from symbayes.explanation.in_numbers import odds_form
from symbayes.explanation.in_numbers.bayes_table import BayesTable, Row
from symbayes.explanation.in_numbers.integral_steps import board_fractions, divided
from symbayes.explanation.in_numbers.model_steps import marks, subscript
from symbayes.inference.comparability import require_comparable
from symbayes.inference.model import Model
from symbayes.results.derivation import Derivation
from symbayes.results.result import Result
from symbayes.results.tables import Summary
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.progress import watched

if TYPE_CHECKING:
    from symbayes.explanation.lessons.comparison_steps import Hypothesis

_SCALE = ((100, "extreme"), (30, "very strong"), (10, "strong"), (3, "moderate"), (1, "anecdotal"))
_SCALE_NAME = "on Jeffreys' scale, in the words of Lee and Wagenmakers"
_MOST_DERIVED_MODELS = 4  # of more, only the one that was asked about is worked


def names_of(models: Sequence[Model]) -> list[str]:
    """The models' names; those without one, or with the same one, are numbered."""
    times = Counter(model.name for model in models)
    names = [m.name if m.name and times[m.name] == 1 else None for m in models]
    taken = {subscript(name) for name in names}
    numbers = (n for n in range(1, 2 * len(models) + 1) if str(n) not in taken)
    return [name or f"M{next(numbers)}" for name in names]


def show_name(name: str) -> Prose:
    """H₀ for the name H0; any other name as it was typed."""
    return (name,) if subscript(name) == name else (Label(name[0], subscript(name)),)


def _evidence_label(name: str) -> Label:
    return Label("m", subscript(name))


def _hypothesis(model: Model, name: str, mark: str) -> Hypothesis:
    from symbayes.explanation.lessons.comparison_steps import Hypothesis

    label = _evidence_label(name)
    lesson, steps = model.lesson_marked(mark), partial(model.evidence_steps, label, mark)
    return Hypothesis(show_name(name), label, model.evidence.kernel, lesson, steps)


class BayesFactor(Result):
    """m_a / m_b: how many times as probable the data are under the first model as under the second.

    `1 / factor` is the Bayes factor the other way round.
    """

    def __init__(self, models: tuple[Model, Model], names: Sequence[str]) -> None:
        self.models, self.names = models, tuple(names)
        a, b = (model.evidence for model in models)
        if not b.symbols and sign(b.kernel) == 0:
            raise DivisionError(
                f"The data are impossible under {names[1]}, so the Bayes factor against it has no "
                "finite value. Check the data, or put that model first to get 0."
            )
        steps = partial(_factor_steps, models, self.names)
        super().__init__(
            a.kernel / b.kernel, factor_label(names), steps, models[0].assumed + models[1].assumed
        )

    def __rtruediv__(self, other: Any) -> Result:
        if isinstance(other, int) and other == 1:
            return BayesFactor(self.models[::-1], self.names[::-1])
        return super().__rtruediv__(other)

    def reading(self) -> Prose:
        """The conclusion in words."""
        return reading(self.kernel, self.names)

    def _key(self) -> Prose:
        """What the names stand for, where they do not say."""
        unnamed = [(m, n) for m, n in zip(self.models, self.names, strict=True) if m.name != n]
        return tuple(
            word
            for m, n in unnamed
            for word in (" Under ", *show_name(n), ": ", *m.joint_prior.description(), ".")
        )

    def note(self) -> Prose:
        first, second = map(show_name, self.names)
        remark = super().note()
        return (
            "This is ",
            *first,
            " against ",
            *second,
            ".",
            *self._key(),
            " ",
            *self.reading(),
            *[" "] * bool(remark),
            *remark,
        )


def reciprocal_step(factor: Kernel, names: Sequence[str]) -> Step:
    first, second = map(show_name, names)
    reason = ("Its reciprocal is the Bayes factor of ", *second, " against ", *first, ".")
    turned = Fraction(show(1), factor_label(names))
    return closing(reason, factor_label(names[::-1]), turned, value=factor**-1, detail="normal")


def factor_label(names: Sequence[str]) -> Label:
    first, second = map(subscript, names)
    return Label("B", first + second if len(first + second) == 2 else f"{first},{second}")


def side_of(factor: Kernel) -> tuple[int, bool]:
    """Whether a factor is above 1, and whether that is proved: digits cannot show a tie."""
    try:
        return compare_values(factor, 1), True
    except UnsolvedError:
        return 0, False


def strength(factor: Kernel) -> str:
    """The word for a factor above 1."""
    return _SCALE[bisect(_SCALE, False, key=lambda row: compare_values(factor, row[0]) > 0)][1]


def reading(factor: Kernel, names: Sequence[str]) -> Prose:
    first, second = map(show_name, names)
    if factor.flat.symbols:
        return ("A value above 1 favours ", *first, ", and one below 1 favours ", *second, ".")
    if sign(factor) == 0:
        return ("The data are impossible under ", *first, ", so they rule it out.")
    side, proved = side_of(factor)
    if side == 0:
        how = " exactly" if proved else ", to all the digits that were certified,"
        return (
            f"The data are{how} as probable under ",
            *first,
            " as under ",
            *second,
            ", so they favour neither.",
        )
    ratio, winner, loser = (factor, first, second) if side > 0 else (factor**-1, second, first)
    times = decimal(ratio, 3)
    return (
        *(
            "The data are " + ("" if times.digits.exact else "about "),
            quoted(ratio, times),
            " times as probable under ",
        ),
        *(
            *winner,
            " as under ",
            *loser,
            f": {strength(ratio)} evidence for ",
            *winner,
            f" {_SCALE_NAME}.",
        ),
    )


def _factor_steps(models: tuple[Model, Model], names: Sequence[str]) -> Iterator[Step]:
    yield from _to_factor(models, names)
    yield from _conclusion(models, names)


def _to_factor(models: tuple[Model, Model], names: Sequence[str]) -> Iterator[Step]:
    from symbayes.explanation.lessons import comparison_steps

    first, second = map(_hypothesis, models, names, marks(names))
    if steps := comparison_steps.ratio_in_letters(first, second, factor_label(names)):
        yield from steps
    else:
        yield from comparison_steps.evidence_steps([first, second])
        yield _ratio_step(models, names)


def ratio_steps(models: tuple[Model, Model], names: Sequence[str]) -> Iterator[Step]:
    """From the two marginal likelihoods to the conclusion."""
    yield _ratio_step(models, names)
    yield from _conclusion(models, names)


def _ratio_step(models: tuple[Model, Model], names: Sequence[str]) -> Step:
    a, b = (model.evidence.kernel for model in models)
    first, second = map(show_name, names)
    ratio = Fraction(*map(Quantity, map(_evidence_label, names), (a, b)))
    reason = (
        "The Bayes factor of ",
        *first,
        " against ",
        *second,
        " is the ratio of their marginal likelihoods.",
    )
    known = tuple(c.expression() for model in models for c in model.evidence.conditions)
    by_hand = board_fractions([a, b]) or a.flat.symbols or b.flat.symbols
    sides = divided(a, b) if by_hand else (Fraction(_figure(a), _figure(b)),)
    main = closing(reason, factor_label(names), ratio, *sides, value=a / b)
    return replace(main, heading=("Bayes factor",), assuming=known)


def _figure(value: Kernel) -> Node:
    """A marginal likelihood that has been worked out: its fraction, or else its digits."""
    plain = value.flat.symbols or in_fractions([value])
    return compact(value) if plain else quoted(value, decimal(value))


def _conclusion(models: tuple[Model, Model], names: Sequence[str]) -> Iterator[Step]:
    a, b = (model.evidence.kernel for model in models)
    if not (a / b).flat.symbols and sign(a) != 0:
        yield reciprocal_step(a / b, names)
    yield step(reading(a / b, names), detail="brief")


@watched
def bayes_factor(a: Model, b: Model) -> BayesFactor:
    """m_a / m_b, the ratio of marginal likelihoods. A value above 1 favours the first model.

    Models of different data are refused, and so is an improper prior that only one of them has.
    """
    require_comparable(_models([a, b]))
    return BayesFactor((a, b), names_of([a, b]))


def _models(models: Any) -> list[Model]:
    found = list(models) if isinstance(models, Iterable) else [models]
    for model in found:
        if not isinstance(model, Model):
            raise InputTypeError(
                f"{type(model).__name__} is not a Model. Compare Model(likelihood, prior) objects."
            )
    if len(found) < 2:
        raise InputError("A comparison needs a list of two or more models.")
    return found


class Comparison(Summary):
    """Marginal likelihoods, Bayes factors against the first model, and model probabilities."""

    def __init__(
        self,
        models: Sequence[Model],
        names: Sequence[str],
        prior: Sequence[Scalar],
        needs: Sequence[Requirement] = (),
    ) -> None:
        self._needs = tuple(needs)
        self.models, self.names, self.prior = tuple(models), tuple(names), tuple(prior)
        self._weights = [m.evidence.kernel * p for m, p in zip(models, prior, strict=True)]
        self._total = total(self._weights)
        if not self._total.symbols and sign(self._total) == 0:
            raise InputError("The data are impossible under every model. Check the data.")

    @property
    def table(self) -> Table:
        evidence = [model.evidence.kernel for model in self.models]
        base = next(i for i, m in enumerate(evidence) if m.symbols or sign(m) != 0)
        against = ("Bayes factor vs ", *show_name(self.names[base]))
        header = (("model",), ("prior",), ("marginal likelihood",), against, ("posterior",))
        priors = column([as_kernel(prior) for prior in self.prior])
        rows = (
            (show_name(name), prior, *map(in_decimals, (m, m / evidence[base], w / self._total)))
            for name, prior, m, w in zip(self.names, priors, evidence, self._weights, strict=True)
        )
        return Table(header, tuple(rows))

    def probability(self, model: Model | str) -> Result:
        """P(model | data), for one of the models or its name."""
        name = model if isinstance(model, str) else None
        matches = (i for i, m in enumerate(self.models) if m is model or self.names[i] == name)
        if (i := next(matches, None)) is None:
            raise InputError(f"That model is not among those compared: {', '.join(self.names)}.")
        assumed = tuple(c for m in self.models for c in m.assumed) + premises(self._needs)
        return Result(self._share(i), self._label(i), partial(self._steps, i), assumed)

    def _share(self, i: int) -> Kernel:
        return self._weights[i] / self._total

    def _label(self, i: int) -> Label:
        return Label("P", arguments=(*show_name(self.names[i]), " | data"))

    @cached_property
    def derivation(self) -> Derivation:
        """The marginal likelihoods, and from them the odds and the probabilities of the models."""
        if self._in_odds:
            factor = _to_factor((self.models[0], self.models[1]), self.names)
            return Derivation([*factor, *self.odds_steps(with_factor=False)])
        return Derivation([*self._evidence_steps(self._ranked[0]), *self.odds_steps()])

    @property
    def _in_odds(self) -> bool:
        """Whether there are two models, neither of which the prior rules out, with finite odds."""
        rival = self._weights[-1]
        return len(self.models) == 2 and self.prior[0] != 0 and bool(rival.symbols or sign(rival))

    @cached_property
    def _ranked(self) -> list[int]:
        """The models from the most probable down, or as they were given if that needs numbers."""
        places = [*range(len(self.models))]
        if self._total.symbols:
            return places
        return sorted(places, key=lambda i: -midpoint(enclosure(self._share(i), 32)))

    def odds_steps(self, with_factor: bool = True) -> Iterator[Step]:
        """What follows the marginal likelihoods: the odds form for two models, and a Bayes table
        for more. The Bayes factor of two is derived only `with_factor`."""
        if not self._in_odds:
            yield self._table_step()
            i, j, *_ = self._ranked
            if not self._total.symbols and sign(self._weights[j]):
                yield replace(self._factor_step(i, j), heading=("The two most probable models",))
                yield from self._odds(i, j)
            return
        if with_factor:
            yield self._factor_step(0, 1)
        opening, *rest = self._odds(0, 1)
        yield replace(opening, heading=("Posterior odds",))
        yield from rest
        chains = []
        for i, share in enumerate(odds_form.shares(self._weights[0] / self._weights[1])):
            chain = evaluation(self._label(i), share, value=self._share(i))
            if isinstance(chain.sides[-1], Decimal):  # or the last of the two would get more digits
                chain = replace(chain, sides=(*chain.sides[:-1], decimal(self._share(i), 4)))
            chains.append(chain)
        words = "If there is no third model, the probabilities are in that ratio and total 1."
        yield Step((words,), tuple(chains), detail="brief")

    def _factor_step(self, i: int, j: int) -> Step:
        return _ratio_step((self.models[i], self.models[j]), (self.names[i], self.names[j]))

    def _odds(self, i: int, j: int) -> Iterator[Step]:
        """Of one model against another, whose Bayes factor has been found."""
        first, second = show_name(self.names[i]), show_name(self.names[j])
        own, other = as_kernel(self.prior[i]), as_kernel(self.prior[j])
        prior, factor = own / other, self.models[i].evidence.kernel / self.models[j].evidence.kernel
        words = ("The prior odds on ", *first, " against ", *second)
        words += (" are the ratio of their prior probabilities.",)
        yield odds_form.prior_step(words, odds_form.ratio(own, other), prior)
        posterior = self._weights[i] / self._weights[j]
        yield odds_form.product_step(
            prior, factor, "Bayes factor", odds_form.POSTERIOR_ODDS, posterior
        )
        if meaning := odds_form.meaning(first, second, prior, factor):
            yield step(meaning, detail="brief")

    def _table_step(self) -> Step:
        rows = [
            Row(show_name(name), as_kernel(prior), model.evidence.kernel)
            for name, prior, model in zip(self.names, self.prior, self.models, strict=True)
        ]
        reason = (
            "Multiply each model's prior probability by its marginal likelihood, and divide each "
            "product by their total."
        )
        table = BayesTable(None, rows, self._total, ("marginal likelihood",))
        return replace(table.step((reason,)), heading=("Posterior probabilities",))

    def _evidence_steps(self, i: int) -> Iterator[Step]:
        """Every marginal likelihood, or among many only the i-th."""
        from symbayes.explanation.lessons import comparison_steps

        few = len(self.models) <= _MOST_DERIVED_MODELS
        worked = range(len(self.models)) if few else [i]
        yield from comparison_steps.evidence_steps(
            [_hypothesis(self.models[j], self.names[j], marks(self.names)[j]) for j in worked]
        )
        if not few:
            yield step("The other marginal likelihoods are found in the same way.")

    def _steps(self, i: int) -> Iterator[Step]:
        yield from self._evidence_steps(i)
        few = len(self.models) <= _MOST_DERIVED_MODELS
        products = [
            Product((show(prior), _figure(model.evidence.kernel)), dotted=True)
            for model, prior in zip(self.models, self.prior, strict=True)
        ]
        whole = sum_of(products) if few else _figure(self._total)
        reason = (
            "Weight each marginal likelihood by its model's prior probability, and take this "
            "model's share of the total."
        )
        share = closing(reason, self._label(i), Fraction(products[i], whole), value=self._share(i))
        yield replace(share, heading=("Posterior probability of ", *show_name(self.names[i])))


@watched
def compare(models: Sequence[Model], prior: Any = None) -> Comparison:
    """Compare models of the same data, by P(model i | data) = wᵢ mᵢ / Σ wⱼ mⱼ.

    `prior` gives the weights w, equal by default, as a list or as a dict by model or by name.
    """
    found = _models(models)
    require_comparable(found)
    if is_series(prior) and not {*found, *names_of(found)}.isdisjoint(prior.index):
        prior = prior.to_dict()
    if isinstance(prior, Mapping):
        if missing := [
            n
            for m, n in zip(found, names_of(found), strict=True)
            if m not in prior and n not in prior
        ]:
            raise InputError(
                f"The prior odds leave out {', '.join(missing)}. Give every model a weight."
            )
        prior = [
            prior[m] if m in prior else prior[n]
            for m, n in zip(found, names_of(found), strict=True)
        ]
    return Comparison(found, names_of(found), *read_weights(prior, len(found), "models"))
