"""Like parameters θ₁ … θ_J, each with data of its own, read as one θⱼ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.cells import cells
from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.formulas import expression
from symbayes.algebra.kernel import ONE, Kernel, power
from symbayes.algebra.regions import Condition, Interval, Points, Region
from symbayes.algebra.rows import Entry, Statistic, centred, entries_of, over_rows
from symbayes.algebra.templates import Template
from symbayes.algebra.terms import Term
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, symbols_of, to_sympy, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.lessons.groups.legend import GroupLegend, indexed_by
from symbayes.explanation.letters.lettering import (
    ENDS,
    apart,
    argument_stems,
    known_stems,
    one_term,
    statistic_value,
    subscripted,
    with_known,
    with_values,
)
from symbayes.explanation.structure import Rows, StatedPart, Structure
from symbayes.integration.rule import Named
from symbayes.runtime.records import record

_STATISTICS = {"sum": ("t", "z", "u"), "product": ("c", "h", "d")}


@record
class Summarised:
    """`size` observations of a `named` family, of which only the sum or the mean is given."""

    named: Named
    size: Scalar
    reduction: str


@record
class Sampling:
    """The data of group j: `size` observations `datum` of a `named` family.

    Their `likelihood` is in columns of the legend, of which the `statistics` sum up several
    observations. If one column, the `summary`, has a distribution of its own, `range` is its range.
    """

    named: Named
    datum: Entry
    size: Scalar
    likelihood: Term
    statistics: dict[Entry, Statistic]
    summary: Entry | None
    range: Region
    behind: Summarised | None = None

    @property
    def observed(self) -> Entry:
        """All the observations of the group."""
        return Entry(self.datum.column, self.datum.index[-1])


@record
class Groups:
    """The `parameters`, for which `own` stands, with the `prior` of that one. `idle` parameters
    have the same prior and no data. The others are `shared`."""

    parameters: tuple[Symbol, ...]
    own: Entry
    legend: GroupLegend
    sampling: Sampling
    stated: StatedPart
    named: Named | None
    prior: Term
    shared: tuple[StatedPart, ...]
    idle: tuple[StatedPart, ...]


def read_groups(structure: Structure, suffix: str = "") -> Groups:
    """Raises `UnsolvedError` unless each observation has one parameter that not all others have."""
    variables = frozenset(structure.variables)
    if any(len(part.terms) != 1 or len(part.variables) != 1 for part in structure.priors):
        raise UnsolvedError("A prior has no one formula.")
    blocks = [block for rows in structure.rows for block in _by_parameter(rows, variables)]
    held = [block.named.symbols & variables for block in blocks]
    counts = Counter(x for symbols in held for x in symbols)
    owners = [[x for x in symbols if counts[x] == 1] for symbols in held]
    above = NO_SYMBOLS.union(*(p.terms[0].symbols - set(p.variables) for p in structure.priors))
    above = above.union(*(term.symbols for term in structure.rest or ()))
    if len(blocks) < 2 or any(len(own) != 1 or own[0] in above for own in owners):
        raise UnsolvedError("The data are not in groups.")
    by_owner = {own[0]: block for own, block in zip(owners, blocks, strict=True)}
    parameters = tuple(x for x in structure.variables if x in by_owner)
    legend, own = indexed_by(parameters, structure.symbols)
    renamed = [
        replace(by_owner[x], named=with_values(by_owner[x].named, {x: variable(own)}))
        for x in parameters
    ]
    for part in structure.priors:
        axis = part.terms[0].region.axes[x := part.variables[0]]
        if isinstance(axis, Points) and len(axis.values) == 1 and x not in by_owner:
            legend.set(x, axis.values[0])  # a parameter that is fixed is a number like any other
    sampling = _sampling(renamed, own, legend)
    priors = [part for part in structure.priors if part.variables[0] in by_owner]
    named, prior = _prior(priors, own, variables, legend, suffix)
    settled = by_owner.keys() | legend.values.keys()
    others = [part for part in structure.priors if part.variables[0] not in settled]
    shared = tuple(part for part in others if part.variables[0] in above.union(counts))
    idle = tuple(part for part in others if part not in shared)
    return Groups(parameters, own, legend, sampling, priors[0], named, prior, shared, idle)


def _by_parameter(rows: Rows, variables: frozenset[Symbol]) -> list[Rows]:
    columns = rows.frame.columns.values() if rows.frame else ()
    if any(len(symbols_of(column[0]) & variables) > 1 for column in columns):
        raise UnsolvedError("A column holds formulas.")
    return apart(rows, variables)


def _common(families: Sequence[Named], legend: GroupLegend, prior_of: Entry | None) -> Named:
    """One family for all the groups, with a column for whatever differs between them."""
    first = families[0]
    if any(
        f.family != first.family or f.arguments.keys() != first.arguments.keys() for f in families
    ):
        raise UnsolvedError("The groups are not alike.")
    arguments = dict(first.arguments)
    for name, value in first.arguments.items():
        values = [family.arguments[name] for family in families]
        if all(other == value for other in values):
            continue
        template, scalars = Template(), [v for v in values if isinstance(v, fmpq | Poly)]
        formula = template.formula(scalars) if scalars and name not in ENDS else None
        if formula is None or any(column.symbols for column in template.columns.values()):
            raise UnsolvedError("The groups are not alike.")
        stems = known_stems(name) if prior_of is None else argument_stems(name, prior_of)
        stems = ("v", "u") if name == "variance" else stems
        stems = stems if len(symbols_of(formula)) == 1 else ("x", "z", "c")
        entries = {x: variable(legend.column(c, *stems)) for x, c in template.columns.items()}
        arguments[name] = with_values(Named("", {name: formula}), entries).arguments[name]
    return Named(first.family, arguments)


def _sampling(blocks: Sequence[Rows], own: Entry, legend: GroupLegend) -> Sampling:
    if any(block.frame is None and block.mean is None for block in blocks):
        raise UnsolvedError("The data are letters.")
    bare = all(block.frame is None and block.variance is None for block in blocks)
    if bare and all(Catalogued.of(block.named).summary_model(block.size) for block in blocks):
        return _of_summaries(blocks, own, legend)
    blocks = [*map(_as_one_mean, blocks)]
    several = any(block.size != 1 for block in blocks)
    stem = legend.stem(blocks[0].datum.column, "y", "x", "z")
    legend.reserve(stem)
    inner = next(i for i in "ikl" if i != legend.index) * several
    datum = Entry(stem, inner + legend.index)
    if not several:
        legend.columns[datum] = [_first(block, block.datum) for block in blocks]
    names: dict[Entry, Entry] = {}
    for x in sorted(entries_of(blocks[0].named.symbols) - {own}, key=str):
        names[x] = Entry(legend.entry(x.column, "x", "z").column, datum.index)
        if all(block.frame and len(set(block.frame.columns[x])) == 1 for block in blocks):
            names[x] = Entry(names[x].column, legend.index)
            legend.columns[names[x]] = [_first(block, x) for block in blocks]
    images = {x: variable(y) for x, y in names.items()}
    named = _common([with_values(block.named, images) for block in blocks], legend, None)
    named = with_known(named, legend, "")
    if not several:
        return _single(named, datum, own, legend)
    one = _formula(named, datum, own, legend)
    renamed = (b.frame and b.frame.renamed(names | {b.datum: datum}) for b in blocks)
    blocks = [replace(block, frame=frame) for block, frame in zip(blocks, renamed, strict=True)]
    return _summed(named, one, datum, blocks, legend)


def _formula(named: Named, datum: Entry, own: Entry, legend: GroupLegend) -> Term:
    one = one_term(named, datum)
    if any(own in c.symbols for c in one.region.conditions):
        raise UnsolvedError("The range of the data depends on the parameter.")
    _assume_signs(legend)
    legend.assume(*(c for c in one.region.given if own not in c.symbols))
    return one


def _single(named: Named, datum: Entry, own: Entry, legend: GroupLegend) -> Sampling:
    one = _formula(named, datum, own, legend)
    legend.assume(*(c for c in one.region.facts() if own not in c.symbols))
    return Sampling(
        named, datum, fmpq(1), Term(one.kernel), {}, datum, replace(one.region, given=())
    )


def _of_summaries(blocks: Sequence[Rows], own: Entry, legend: GroupLegend) -> Sampling:
    """Each group's total or mean as its one observation, which has a distribution of its own."""
    stem = legend.stem(blocks[0].datum.column, "y", "x", "z")
    legend.reserve(stem)
    size = variable(legend.column([block.size for block in blocks], "n", "N", "k"))
    each = with_known(_common([block.named for block in blocks], legend, None), legend, "")
    reduction, named = Catalogued.of(each).summary_model(size) or ("sum", each)
    datum = Entry(stem + "bar" * (reduction == "mean"), legend.index)
    legend.columns[datum] = [
        _first(block, datum) * (1 if reduction == "mean" else block.size) for block in blocks
    ]
    return replace(_single(named, datum, own, legend), behind=Summarised(each, size, reduction))


def _as_one_mean(block: Rows) -> Rows:
    """A mean that comes with no spread is one observation, of a smaller variance."""
    arguments = dict(block.named.arguments)
    if block.frame or block.variance is not None or block.named.family != "Normal":
        return block
    sd = arguments.pop("sd", None)
    variance = sd * sd if isinstance(sd, fmpq | Poly) else arguments["variance"]
    assert isinstance(variance, fmpq | Poly)
    named = Named("Normal", arguments | {"variance": variance / block.size})
    return replace(block, named=named, size=fmpq(1))


def _first(block: Rows, x: Entry) -> Scalar:
    return block.frame.columns[x][0] if block.frame else block.mean or fmpq()


def _assume_signs(legend: GroupLegend) -> None:
    """That a column is positive, or not negative, wherever all its values are."""
    for x, column in legend.columns.items():
        least = min(-1 if symbols_of(value) else balls.sign(value) for value in column)
        legend.assume(*[Condition(variable(x), ">" if least else ">=")] * (least >= 0))


def _summed(
    named: Named, one: Term, datum: Entry, blocks: Sequence[Rows], legend: GroupLegend
) -> Sampling:
    """Several observations in a group, through a column for each of their statistics."""
    size = variable(legend.column([block.size for block in blocks], "n", "N", "k"))
    # To the product over a group, what is the same throughout that group is an ordinary letter.
    fixed = {x: Symbol(x.name) for x in entries_of(one.symbols) if x.index != datum.index}
    signed = {x for block in blocks if block.frame for x in block.frame.signed}
    whole, rest = over_rows(one.renamed(fixed).kernel, size, signed)
    entries = {plain: variable(x) for x, plain in fixed.items()}
    whole, rest = _without_constants(whole, rest.subs(entries))
    observed = {x for x in entries_of(rest.symbols) if x.index == datum.index}
    if rest.symbols.difference(observed, legend.values, legend.columns):
        raise UnsolvedError("The groups have no sufficient statistics.")
    if entries_of(one.symbols) - fixed.keys() == {datum}:
        whole = centred(whole, datum, size)
    statistics: dict[Entry, Statistic] = {}
    summary = None
    for of in sorted((x for x in whole.symbols if isinstance(x, Statistic)), key=_by_kind):
        values = [statistic_value(of, block, block.frame) for block in blocks]
        if any(value is None for value in values):
            raise UnsolvedError("A summary leaves out a statistic.")
        if of.reduction == "mean":
            summary = entry = Entry(f"{datum.column}bar", legend.index)
        else:
            entry = legend.entry(
                *(("S", "D") if of.body.has(Statistic) else _STATISTICS[of.reduction])
            )
        legend.columns[entry], statistics[entry] = [v or fmpq() for v in values], of
    if rest != ONE:
        products = (b.frame.product(legend.kernel_value(rest)).exact for b in blocks if b.frame)
        if len(column := list(products)) < len(blocks):
            raise UnsolvedError("A summary leaves out a constant.")
        constant = legend.column(column, "c", "h")
        statistics[constant] = Statistic("product", expression(rest), to_sympy(size))
        legend.unlisted.add(constant)
        whole *= variable(constant)
    _assume_signs(legend)
    images = {of: variable(x) for x, of in statistics.items()}
    kernel = whole.subs(images | entries)
    region = Region({summary: Interval()} if summary else {})
    return Sampling(named, datum, size, Term(kernel), statistics, summary, region)


def _without_constants(whole: Kernel, rest: Kernel) -> tuple[Kernel, Kernel]:
    """The two parts of `over_rows`, with products of data alone put back into the second."""
    for of in [x for x in whole.symbols if isinstance(x, Statistic) and x.reduction == "product"]:
        if isinstance(e := whole.powers.get(variable(of)), fmpq):
            (term,) = terms_of_expression(of.body)
            whole, rest = whole / power(variable(of), e), rest * term.kernel**e
    return whole, rest


def is_letter(s: Scalar) -> bool:
    return isinstance(s, Poly) and isinstance(s.lone_generator, sympy.Symbol)


def _by_kind(of: Statistic) -> tuple[int, str]:
    return ("mean", "sum", "product").index(of.reduction), of.name


def _prior(
    priors: Sequence[StatedPart],
    own: Entry,
    variables: frozenset[Symbol],
    legend: GroupLegend,
    suffix: str,
) -> tuple[Named | None, Term]:
    """The prior of θⱼ, with letters for its numbers and for formulas that share a parameter."""
    families = [part.named for part in priors if part.named and not part.cut]
    if len(families) < len(priors) or not families[0].arguments.keys().isdisjoint(ENDS):
        terms = (part.terms[0].renamed({part.variables[0]: own}) for part in priors)
        first, *others = (c for t in terms for c in cells(Term(t.kernel.flat, t.region)))
        if any(other != first for other in others):
            raise UnsolvedError("The priors are not alike.")
        return None, first
    named = _common(families, legend, own)
    _assume_signs(legend)
    arguments = dict(named.arguments)
    scalars = {k: v for k, v in arguments.items() if isinstance(v, fmpq | Poly)}
    uses = Counter(x for value in scalars.values() for x in symbols_of(value) & variables)
    located = "0" * any(not symbols_of(scalars[k]) for k in ("mean", "location") if k in scalars)
    for name, value in scalars.items():
        stems = argument_stems(name, own)
        if not symbols_of(value):
            wishes = (subscripted(stem, located, suffix) for stem in stems)
            arguments[name] = legend.given(value, *wishes, squared=name == "variance")
        elif any(uses[x] > 1 for x in symbols_of(value)) and not is_letter(value):
            define = legend.define_each if entries_of(symbols_of(value)) else legend.define
            arguments[name] = define(value, *stems[1:], *stems)
    named = Named(named.family, arguments)
    term = one_term(named, own)
    legend.assume(*term.region.given)
    return named, term
