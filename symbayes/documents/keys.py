"""What a student's answer is marked against, without its working."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ZERO, Kernel, as_kernel
from symbayes.algebra.regions import Points
from symbayes.data.reading import read_scalar
from symbayes.derivation.tree import Label, Leaf, Prose
from symbayes.distributions.distribution import Distribution
from symbayes.documents.given_data import is_boolean, values_of
from symbayes.documents.prose import is_number, quoted, read_prose
from symbayes.documents.wording import figure_of
from symbayes.exact.categories import category, label_of
from symbayes.exact.scalars import Poly, Scalar, symbols_of
from symbayes.integration.univariate import Univariate
from symbayes.printing import text
from symbayes.results.decision import Decision
from symbayes.results.estimates import Estimates
from symbayes.results.named_answer import NamedAnswer
from symbayes.results.result import Bounds, Result

_MOST_VALUES = 8  # of a finite distribution whose probabilities are each asked for


class Numerical(NamedTuple):
    """A number. A key's `name` tells it from the others of its answer, and gives nothing away."""

    name: Prose
    value: Kernel


class Choice(NamedTuple):
    """Any one of the `correct` labels, which are among the `options` if those are known."""

    name: Prose
    correct: tuple[str, ...]
    options: tuple[str, ...] = ()


class OfFamily(NamedTuple):
    """A distribution that is a named family, with its arguments by their keywords."""

    name: Prose
    family: str
    arguments: Mapping[str, Kernel]
    words: Prose
    counting: str = ""
    """What a waiting time counts: trials or failures."""


class Written(NamedTuple):
    """What only a person can mark. It has no `words` if it is too long for a table's cell."""

    name: Prose
    words: Prose = ()


Key: TypeAlias = Numerical | Choice | OfFamily | Written


def keys(answer: object) -> tuple[Key, ...]:
    """Text beside other answers comments on them, and a figure illustrates them."""
    items = [*_flattened(answer)]
    groups = [(item, found) for item in items if (found := [*_keys(item)])]
    if not groups:
        words = [item for item in items if isinstance(item, str)]
        return (Written((), (" ".join(words),) * bool(words)),)
    if not groups[1:]:
        return tuple(groups[0][1])
    names = [_name(item, number) for number, (item, _) in enumerate(groups, 1)]
    if len({*map(text.prose, names)}) < len(names):  # as of the means of two posteriors
        names = [_name(None, number) for number in range(1, len(names) + 1)]
    return tuple(
        key._replace(name=(*name, *[", "] * bool(key.name), *key.name))
        for name, (_, found) in zip(names, groups, strict=True)
        for key in found
    )


def _flattened(answer: object) -> Iterator[object]:
    if results := quoted(answer):
        yield from results
    elif isinstance(answer, list | tuple) and not isinstance(answer, Bounds):
        yield from (item for part in answer for item in _flattened(part))
    elif hasattr(answer, "to_list") or getattr(answer, "ndim", 0) == 1:  # an array or a series
        yield from _flattened([*values_of(answer)])
    else:
        yield answer


def _name(item: object, number: int) -> Prose:
    """A Bayes factor's label, or a mean's, says what is asked. A probability's may hold a limit
    that an earlier part was to find."""
    label = item.label if isinstance(item, Result) else None
    plain = isinstance(label, Label) and label.head not in ("", "P", "p")
    return (label,) if label and plain else (f"answer {number}",)


def _keys(item: object) -> Iterator[Key]:
    match item:
        case NamedAnswer():
            yield Choice((), (item.value,))
        case _ if is_boolean(item):
            yield Choice((), (str(item).lower(),), ("true", "false"))
        case Result() if item.symbolic:
            yield Written((), (item.statement().sides[-1],))
        case Result():
            yield Numerical((), item.kernel)
        case Bounds():
            for name, end in zip(("lower end", "upper end"), item, strict=True):
                yield from (key._replace(name=(name,)) for key in _keys(end))
        case Estimates():
            for x, value in item.items():
                yield from (key._replace(name=(Leaf(x),)) for key in _keys(value))
        case Decision() if item._least:
            yield Choice((), tuple(map(str, item.optimal)), tuple(map(str, item._losses)))
        case Distribution():
            yield from _of_distribution(item)
        case sympy.Basic() if item.free_symbols or not (item.is_real and item.is_finite):
            yield Written((), read_prose(item))
        case _ if isinstance(item, sympy.Basic) or is_number(item):
            yield Numerical((), as_kernel(read_scalar(item, "the answer")))
        case _ if not isinstance(item, str) and not hasattr(item, "figure"):
            yield Written(())


def _of_distribution(distribution: Distribution) -> Iterator[Key]:
    form, alone = distribution.form, len(distribution.variables) == 1
    points = distribution.univariate.points() if alone and not distribution.parameters else None
    values = _candidates(distribution, points) if points else ()
    listed = distribution.role == "posterior" and 1 < len(values) <= _MOST_VALUES
    if form and not form.cut and alone and not listed:
        given = form.named.arguments
        if isinstance(point := given.get("value"), Poly) and (label := label_of(point)):
            yield Choice((), (label,))
            return
        numbers = {k: v for k, v in given.items() if isinstance(v, fmpq | Poly)}
        if len(numbers) == sum(not isinstance(v, str) for v in given.values()) and not any(
            map(symbols_of, numbers.values())
        ):
            arguments = {k: as_kernel(v) for k, v in numbers.items()}
            words, counting = read_prose(distribution), str(given.get("of", ""))
            yield OfFamily((), form.named.family, arguments, words, counting)
            return
    if points is None or len(values) > _MOST_VALUES:
        yield Written((), read_prose(distribution))
        return
    chances = {
        value: distribution.univariate.probability_of(points, i)
        for i, value in enumerate(points.values)
    }
    for value in values:
        yield Numerical((Label("P", arguments=(figure_of(value),)),), chances.get(value, ZERO))


def _candidates(distribution: Distribution, points: Points) -> Sequence[Scalar]:
    """Its values before any data: which of them the data rule out is part of the answer."""
    if points.labelled and distribution.labels:
        return [*map(category, distribution.labels[0])]
    if distribution.role != "posterior":
        return points.values
    stated = [grid.values for grid in distribution.grids]
    if not stated and (terms := distribution._before):
        before = Univariate(distribution.variables[0], terms).points()
        stated += [before.values] if before else []
    holding = (values for values in stated if {*values}.issuperset(points.values))
    fewest = min(holding, key=len, default=points.values)
    return [*dict.fromkeys(fewest)]
