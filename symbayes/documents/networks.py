"""A model in words, as a handout states it: its graph and the table of each variable."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

from symbayes.algebra.lookups import Lookup
from symbayes.derivation.compact import column, filled
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import between, elided, listed
from symbayes.derivation.tree import Label, Leaf, Node, Product, Prose, Table, equation
from symbayes.distributions.distribution import Distribution
from symbayes.distributions.families.conditional import Conditional
from symbayes.distributions.families.family import Family
from symbayes.distributions.families.finite import Discrete
from symbayes.distributions.likelihood import Likelihood
from symbayes.distributions.sources import Source
from symbayes.documents.blocks import PAGE_SCALE, Block, Drawing, say, shortened
from symbayes.documents.wording import figure_of
from symbayes.errors import SymbayesError
from symbayes.exact.categories import label_of
from symbayes.exact.scalars import Poly, Symbol, to_sympy
from symbayes.explanation import naming
from symbayes.explanation.tabulating import piecewise_in
from symbayes.inference.joint import graph_of
from symbayes.inference.model import Model
from symbayes.inference.priors import Prior
from symbayes.integration.rules.discrete.finite import finite_points
from symbayes.printing import text
from symbayes.printing.constants import ends, fractions_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from symbayes.plotting.diagrams import Diagram

_MOST_TABLES, _MOST_FACTORS, _MOST_VALUES, _MOST_ROWS = 12, 8, 12, 16
_FEWEST_DRAWN = 3  # vertices; a sentence says as much as a graph of two
_NAMED = 3  # variables that share a table, or observations in a box


def drawing(diagram: Diagram, caption: Prose) -> Drawing:
    width, height = (side * diagram.scale() / 72 / PAGE_SCALE for side in diagram.size)
    return Drawing(caption, (partial(_draw, diagram),), inches=(width, height))


def _draw(diagram: Diagram, ax: Axes) -> None:
    from symbayes.plotting.diagram_plots import draw

    draw(diagram, ax)


def has_tables(prior: Prior) -> bool:
    return any(isinstance(as_table(part, prior), Conditional) for part in prior.parts)


def as_table(dist: Distribution, prior: Prior) -> Distribution:
    """A family that has a `Piecewise` on finite parents as a `Conditional`; else the same."""
    arguments = dist.form.named.arguments.values() if isinstance(dist, Family) and dist.form else ()
    choices = [c for s in arguments if isinstance(s, Poly) for c in piecewise_in(s)]
    held = {x for choice in choices for case in choice.args for x in case.cond.free_symbols}
    parts = [part for part in prior.parts if not held.isdisjoint(part.variables)] if held else []
    axes = {
        x: a for part in parts if not part.terms[1:] for x, a in part.terms[0].region.axes.items()
    }
    points = {x: own for x, a in axes.items() if x in held and (own := finite_points(a))}
    if not held or len(points) < len(held):
        return dist
    if math.prod(len(own.values) for own in points.values()) > _MOST_ROWS:
        return dist
    keys = product(*([label_of(v) or to_sympy(v) for v in own.values] for own in points.values()))
    try:
        table = Conditional(tuple(points), dict.fromkeys(keys, dist))
    except SymbayesError:  # a row that the prior never reaches need not be valid
        return dist
    return table if dist.anonymous else table.bound(dist.variables, dist.role)


def law_of(source: Source, prior: Prior) -> Conditional | None:
    """The sampling model, if it is a table."""
    plain = source.named and source.sample and not source.frame
    law = as_table(Family.of(source.named), prior) if plain and source.named else source.law
    return law if isinstance(law, Conditional) else None


def cells(likelihood: Likelihood) -> object:
    """What a likelihood is in every case, if it has only a few; else None."""
    levels = likelihood.levels
    if not levels or math.prod(map(len, levels.values())) > _MOST_ROWS:
        return None
    cases = (dict(zip(levels, key, strict=True)) for key in product(*levels.values()))
    return dict(levels), [likelihood.kernel.subs(case).flat for case in cases]


def graph(
    prior: Prior, sources: Sequence[Source] = (), seen: Collection[Symbol] = ()
) -> Iterator[Drawing]:
    """The variables and the data, with an arrow from each parent."""
    from symbayes.plotting.diagrams import network

    vertices = graph_of(prior, seen, [(_seen(s), s.parameters) for s in sources if s.parameters])
    if len(vertices) >= _FEWEST_DRAWN and any(vertex.parents for vertex in vertices.values()):
        diagram = network(vertices)
        caption = "An arrow runs from each variable to those that depend on it directly."
        caption += " What is observed is shaded." * any(v.shaded for v, _ in diagram.boxes)
        caption += " Dots stand for the rest." * (len(diagram.boxes) < len(vertices))
        yield drawing(diagram, (caption,))


def _seen(source: Source) -> str:
    seen = source.sample.observations if source.sample else None
    few = seen and len(seen) <= _NAMED
    return text.prose(between(", ", map(figure_of, seen))) if seen and few else "data"


def _parents(part: Distribution) -> Sequence[Symbol]:
    first = part.parents if isinstance(part, Conditional) else ()
    return [*first, *sorted(part.parameters.difference(first), key=str)]


def _given(part: Distribution) -> Prose:
    parents = _parents(part)
    return (*naming.names(part.variables), *((" | ", *naming.names(parents)) if parents else ()))


def stated(prior: Prior, seen: Collection[Symbol] = ()) -> Iterator[Block]:
    """A joint distribution: its factors, its graph and its tables."""
    if prior.parts[1:] and prior.event is None:
        yield from _factorisation(prior)
    yield from graph(prior, seen=seen)
    yield from tables(prior)


def _factorisation(prior: Prior) -> Iterator[Block]:
    discrete = all(a.discrete for p in prior.parts for t in p.terms for a in t.region.axes.values())
    head = "P" if discrete else "p"

    def factor(part: Distribution) -> Node:
        return Label(head, arguments=_given(part))

    whole = Label(head, arguments=between(", ", elided(prior.variables, Leaf, _MOST_FACTORS)))
    yield say("The joint distribution is the product of that of each variable, given its parents.")
    yield equation(whole, Product(tuple(elided(prior.parts, factor, _MOST_FACTORS))))


def tables(prior: Prior) -> Iterator[Block]:
    """The distribution of each part, once for parts that have the same."""
    alike: dict[object, list[Distribution]] = {}
    for part in (as_table(part, prior) for part in prior.parts):
        alike.setdefault(_content(part), []).append(part)
    for first, *others in [*alike.values()][:_MOST_TABLES]:
        table, parents = _table(first), _parents(first)
        subject = (Label("", arguments=_given(first)),)
        like = elided(others, lambda part: Label("", arguments=_given(part)), _NAMED)
        also = (" The same holds for ", *between("; ", like), ".") if others else ()
        if table is None:
            yield say("We have ", *subject, *naming.distributed(first.description()), ".", *also)
            continue
        given = (", given ", *listed(map(Leaf, parents))) if parents else ()
        yield say(
            "This is the distribution of ", *naming.names(first.variables), *given, ".", *also
        )
        yield _as_typed(table)
    if hidden := sum(map(len, [*alike.values()][_MOST_TABLES:])):
        yield say(f"The distributions of {hidden:,} more are not shown.")
    if prior.event is not None:
        yield say("The whole is restricted to ", Leaf(prior.event), ".")


def _as_typed(table: Table) -> Table:
    """In decimals throughout, if it seems to have been typed in them."""
    nodes = [w for row in table.rows for cell in row or () for w in cell if isinstance(w, Node)]
    values = fractions_in(nodes)
    if not all(map(ends, values)) or all(value.q % 5 for value in values):
        return table

    def typed(word: str | Node) -> str | Node:
        own = fractions_in([word]) if isinstance(word, Node) else ()
        return figure_of(own[0]) if own else word

    rows = (row and tuple(tuple(map(typed, cell)) for cell in row) for row in table.rows)
    return replace(table, rows=tuple(rows))


def _content(part: Distribution) -> object:
    if isinstance(part, Conditional):
        tabled = part.masses and all(isinstance(row, Discrete) for row in part.rows.values())
        return part.levels, part.masses if tabled else (*map(_content, part.rows.values()),)
    return (
        (part.points.values, part.points.weights)
        if isinstance(part, Discrete)
        else (part.description() if part.form else id(part))
    )


def _table(part: Distribution) -> Table | None:
    if isinstance(part, Conditional):
        return _with_child(part)
    points = part.univariate.points() if isinstance(part, Discrete) else None
    if points is None or len(points.values) > _MOST_VALUES:
        return part.table()
    shares = [*part.univariate.probabilities(points)]
    header = (naming.names(part.variables), *((figure_of(v),) for v in points.values))
    return Table(header, ((("probability",), *column(shares)),))


def _with_child(part: Conditional) -> Table:
    """Where there is room, a heading says whose value it is: the parents may have the same."""
    table, keys = part.table(), len(part.parents)
    values = table.header[keys:]
    if len(values) <= _NAMED and all(isinstance(cell[0], Node) for cell in values):
        values = tuple((*naming.names(part.variables), " = ", *cell) for cell in values)
    return replace(table, header=(*table.header[:keys], *values), keys=keys)


def sampling_tables(model: Model) -> list[Block]:
    """The tables that give the whole likelihood; none unless every factor is one."""
    likelihood = model.likelihood
    laws: dict[object, list[Conditional]] = {}
    found: list[Block] = []
    for factor in likelihood.factors or (likelihood,):
        own = [law for s in factor.sources if (law := law_of(s, model.joint_prior))]
        if own and len(own) == len(factor.sources):
            for law in own:
                laws.setdefault(_content(law), []).append(law)
        elif factor.bare and (table := _likelihood_table(factor)):
            found += [
                say("This is the likelihood: how probable the data are in each case."),
                _as_typed(table),
            ]
        else:
            return []
    observed = [s.law for s in likelihood.sources if s.sample and not s.named]
    for law, *others in [*laws.values()][:_MOST_TABLES]:
        given = listed(map(Leaf, law.parents))
        also = " The same table serves for the other parents."
        also *= any(other.parents != law.parents for other in others)
        subject = "an observation" + _parts([law, *others], observed) * (len(laws) > 1)
        found += [say(f"This is the distribution of {subject}, given ", *given, ".", also)]
        found += [_as_typed(law.table())]
    if len(laws) > _MOST_TABLES:
        found.append(say(f"Another {len(laws) - _MOST_TABLES:,} tables are not shown."))
    sizes = (sum(n for _, n in s.sample.items) if s.sample else 1 for s in likelihood.sources)
    if found and sum(sizes) != 1:
        independent = "Given the parameters, the observations are independent, so their "
        found.append(say(independent + "likelihoods multiply."))
    return found


def _parts(laws: Sequence[Conditional], observed: Sequence[object]) -> str:
    """Which parts of the data follow a table, as the statement of the problem numbers them."""
    places = [str(i) for i, own in enumerate(observed, 1) if any(own is law for law in laws)]
    if not 0 < len(places) <= _NAMED or not observed[1:]:
        return ""
    return " in part " + text.prose(listed(places, " or "))


def _likelihood_table(likelihood: Likelihood) -> Table | None:
    table = next(iter(likelihood.kernel.powers), None)
    if not isinstance(table, Lookup) or len(likelihood.kernel.powers) > 1:
        return None
    keys = shortened([*product(*table.levels)])
    cases = (None if key is None else dict(zip(table.variables, key, strict=True)) for key in keys)
    heights = filled([None if case is None else [likelihood.kernel.subs(case)] for case in cases])
    rows = (
        (*((quoted(value),) for value in key), *height) if key and height else None
        for key, height in zip(keys, heights, strict=True)
    )
    return Table((*((Leaf(x),) for x in table.variables), ("likelihood",)), tuple(rows))


def probabilities(columns: Mapping[str, Iterable[Distribution]]) -> Table:
    """A row for each value of some finite variables, and a column for each list of marginals."""
    names: list[tuple[Prose, Prose]] = []
    chances = []
    for marginals in zip(*columns.values(), strict=True):
        dists = [marginal.univariate for marginal in marginals]
        points = dists[0].points()
        assert points is not None
        for i, value in enumerate(points.values):
            names.append(((Leaf(dists[0].x),) * (i == 0), (figure_of(value),)))
            chances.append([dist.at(value).kernel for dist in dists])
    rows = ((*name, *(cells or ())) for name, cells in zip(names, filled(chances), strict=True))
    return Table((("variable",), ("value",), *((name,) for name in columns)), tuple(rows))


def marginals(model: Model) -> Iterator[Block]:
    """Before any data, the probabilities of the first few variables that have parents."""
    children = [x for part in model.joint_prior.parts if part.parameters for x in part.variables]
    found: list[Distribution] = []
    for x in children[:_MOST_TABLES]:
        with suppress(SymbayesError):  # the model is stated all the same
            found += filter(has_few_values, [model.prior(x)])
    if found:
        some = f" Of the {len(children):,} that have parents, the table gives {len(found)}."
        yield say(
            "The marginal distribution of a variable is its average over the values of its parents."
            + some * (len(found) < len(children))
        )
        yield probabilities({"probability": found})


def has_few_values(marginal: Distribution) -> bool:
    points = marginal.univariate.points()
    return points is not None and len(points.values) <= _MOST_VALUES
