"""The steps that state a network: its data, its product of tables, and the tables themselves."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.kernel import as_kernel
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted
from symbayes.derivation.formulas import clauses, in_a_row, listed, product_of
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import Detail, Equation, Label, Leaf, Prose, Step, Table
from symbayes.errors import SymbayesError
from symbayes.exact.scalars import Symbol
from symbayes.explanation.lessons.networks.network import Network, Part
from symbayes.explanation.lessons.networks.potentials import Potential, cases, named, size
from symbayes.explanation.naming import few_values
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.integration.univariate import Univariate

MOST_WRITTEN = 8
"""Factors of a product, or variables of a list, that are all written."""

_MOST_SAID = 4  # distributions in one sentence
_MOST_COLUMNS = 6


def names(variables: Sequence[Symbol], last_by: str = " and ") -> Prose:
    """a, b and c; or of many, the first few and how many more."""
    whole = listed(map(Leaf, variables[:MOST_WRITTEN]), last_by)
    if len(variables) <= _MOST_SAID:
        return whole
    first, second, last = map(Leaf, (*variables[:2], variables[-1]))
    if in_a_row(variables):
        return (first, ", ", second, ", …, ", last)
    if len(variables) <= MOST_WRITTEN:
        return whole
    return (first, ", ", second, ", ", Leaf(variables[2]), f"{last_by}{len(variables) - 3:,} more")


def from_decimals(network: Network, priors: Mapping[Symbol, Potential]) -> bool:
    """Whether the entries seem to have been typed as decimals."""
    tables = [*priors.values()]
    with suppress(SymbayesError):
        tables += (table for table in network.likelihoods if size(table.levels) <= _MOST_COLUMNS)
    below = {c.q for table in tables for c in table.cells.flat if isinstance(c, fmpq)}
    return all(10**12 % q == 0 for q in below) and any(q % 10 == 0 for q in below)


def data_steps(network: Network) -> Iterator[Step]:
    """One step, which names the factors of the likelihood and says what each has observed."""
    data, shown = network.data, table_rows(range(len(network.data)))
    laws = {i: _law(data[i]) for i in shown if i is not None}
    labels = {i: network.likelihood_label(i) for i in laws}
    words: Prose = ()
    alike = (
        len(data) > 2
        and len(set(laws.values())) == 1
        and all(len(part.observed) == 1 for part in data)
    )
    alike = alike and all(_law(part) == laws[0] for part in data)
    if len(data) > 2 and not alike:
        columns: dict[str, dict[int, Prose]] = {
            "factor": {i: (label,) for i, label in labels.items()}
        }
        columns |= {"observed": {i: data[i].observed for i in laws}, "from": laws}
        columns = {name: cells for name, cells in columns.items() if any(cells.values())}
        rows = tuple(None if i is None else tuple(c[i] for c in columns.values()) for i in shown)
        words = (f"The likelihood has {len(data):,} factors." + not_shown(rows, len(data)),)
        yield Step(words, table=Table(tuple((name,) for name in columns), rows), detail="brief")
        return
    if alike:
        ends = (0, 1, 2, None, len(data) - 1) if len(data) > MOST_WRITTEN else range(len(data))
        seen = clauses((("…",) if i is None else data[i].observed for i in ends), ", ")
        factors = clauses((("…",) if i is None else (labels[i],) for i in ends), ", ")
        words = (f" The {len(data):,} observations are ", *seen, ".")
        words += (" Each is from ", *laws[0], ".") if laws[0] else ()
        words += (" Their likelihoods are ", *factors, ".")
    for i in laws if not words else ():
        if data[i].observed:
            words += (" The likelihood of observing ", *data[i].observed)
            words += (*(" from ", *laws[i]) * bool(laws[i]), " is ", labels[i], ".")
        else:
            verb = " The likelihood has the factor " if data[1:] else " The likelihood is "
            words += (verb, labels[i], *(" = ", *laws[i]) * bool(laws[i]), ".")
    if words:
        yield Step((str(words[0]).lstrip(), *words[1:]), detail="brief")


def _by_cases(words: Prose) -> bool:
    return any(isinstance(n, Leaf) and n.expr.has(sympy.Piecewise) for n in walk(words))


def _law(part: Part) -> Prose:
    """What an observation follows, unless only its table says that."""
    words = part.description()
    return () if part.observed and _by_cases(words) else words


def _family(network: Network, x: Symbol) -> Prose:
    """Its distribution by name, unless a table says it better."""
    words = network.parts[x].description()
    return words if isinstance(words[0], Label) and not _by_cases(words) else ()


def joint_step(network: Network) -> Step:
    """The product of the tables, and which of them are named families."""
    variables, groups = [*network.parts], dict[Prose, list[Symbol]]()
    for x in variables:
        groups.setdefault(_family(network, x), []).append(x)
    groups.pop((), None)
    subject = "The joint prior" if network.data else "The joint distribution"
    chains: tuple[Equation, ...] = ()
    if not any(part.parents for part in network.parts.values()):
        lead = "Before the data, the" if network.data else "The"
        words: Prose = (f"{lead} variables ", *names(variables), " are independent.")
        listing = [x for x in variables if not _family(network, x)]
        for x in listing if len(listing) <= _MOST_SAID else ():
            values = few_values(Univariate(x, network.parts[x].terms))
            words += (" The variable ", Leaf(x), *values, ".") if values else ()
    elif len(variables) > MOST_WRITTEN:
        words = (
            f"{subject} is a product with a factor for each of the {len(variables):,} variables: "
            "its distribution given its parents.",
        )
    elif len(network.readable(variables)) < len(variables):
        words = (f"{subject} is the product of that of each variable, given its parents.",)
    else:
        words = (f"{subject} is the product of a table for each variable, given its parents.",)
        factors = [table.node for table in network.tables(variables).values()]
        chains = (Equation((named("P", "", variables), product_of(factors))),)
    event = network.restriction
    cut: Prose = (" The prior is then restricted to ", Leaf(event), ", which counts as given.")
    cut = () if event is sympy.true else cut
    if len(groups) > _MOST_SAID:
        rows = tuple(table_rows([(names(some), family) for family, some in groups.items()]))
        table = Table((("variable",), ("distribution",)), rows)
        return Step((*words, *cut, not_shown(rows, len(groups))), chains, table, "brief")
    if [*groups.values()] == [variables]:
        words += (" Each is ", *next(iter(groups)), ".")
    elif groups:
        said = [
            (*names(some), " are each " if some[1:] else " ~ ", *family)
            for family, some in groups.items()
        ]
        words += (
            " Here ",
            *clauses(said, ", and " if any(some[1:] for some in groups.values()) else " and "),
            ".",
        )
    return Step((*words, *cut), chains, detail="brief")


def table_steps(
    network: Network, tables: Mapping[Symbol, Potential], detail: Detail
) -> Iterator[Step]:
    """The tables that no family names. Variables with equal tables share a step."""
    groups: dict[Hashable, list[Symbol]] = {}
    for x in tables:
        key = tuple(tables[x].levels.values()), tuple(tables[x].cells.flat)
        groups.setdefault(key, []).append(x)
    unnamed = [some for some in groups.values() if not _family(network, some[0])]
    for first, *others in unnamed[:MOST_ROWS]:
        words: Prose = ("This is the table of ", tables[first].label, ".")
        if others:
            words += (" It serves for ", *names(others), " too.")
        cites = tuple(tables[x].node for x in (first, *others))
        yield replace(conditional_step(words, tables[first], detail), cites=cites)
    if hidden := unnamed[MOST_ROWS:]:
        words = (f"The tables of {sum(map(len, hidden)):,} more variables are not shown.",)
        yield Step(words, detail=detail)


def law_steps(network: Network, variables: Sequence[Symbol]) -> Iterator[Step]:
    """For variables that are not finite, the distribution at each value of their parents."""
    for x in variables[:MOST_ROWS]:
        if (table := network.parts[x].cases) is not None:
            parents = names(network.ordered(network.parts[x].parents))
            words = ("This is the distribution of ", Leaf(x), ", given ", *parents, ".")
            yield Step(words, table=table(), detail="brief")


def conditional_step(words: Prose, table: Potential, detail: Detail) -> Step:
    """A row for each value of the parents, with the child's values across if they are few."""
    x = table.child
    across = x is not None and len(table.levels) > 1 and len(table.levels[x]) <= _MOST_COLUMNS
    down = {y: own for y, own in table.levels.items() if not across or y != x}
    columns = [{x: v} for v in table.levels[x]] if across and x is not None else [{}]
    shown = table_rows([*cases(down)])
    cells = filled(
        [None if row is None else [as_kernel(table.at(row | c)) for c in columns] for row in shown]
    )
    header = (
        *((Leaf(y),) for y in down),
        *((Leaf(x), " = ", quoted(c[x])) if c else ("probability",) for c in columns),
    )
    rows = tuple(
        (*((quoted(v),) for v in row.values()), *own) if row is not None and own else None
        for row, own in zip(shown, cells, strict=True)
    )
    return Step(
        (*words, not_shown(rows, size(down))),
        table=Table(header, rows, keys=len(down) or 1),
        detail=detail,
    )
