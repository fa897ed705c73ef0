"""Observations in letters: the formula for one, and its product in sufficient statistics."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import permutations

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.rows import (
    Entry,
    Frame,
    Squared,
    Statistic,
    centred,
    deviations,
    entries_of,
    in_every_row,
    over_rows,
)
from symbayes.algebra.statistics import inseparable_product
from symbayes.algebra.terms import Term
from symbayes.derivation.display import show_named
from symbayes.derivation.indexed import abbreviating, row_product
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import Prose
from symbayes.errors import UnsolvedError
from symbayes.exact.factoring import cancel, completed_square, real_power
from symbayes.exact.polynomials import coefficients, substitute
from symbayes.exact.scalars import NO_SYMBOLS, Poly, Scalar, Symbol, symbols_of, to_sympy, variable
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.letters.lettering import (
    one_term,
    shape,
    statistic_value,
    subscripted,
    unmixed,
    with_known,
    with_values,
)
from symbayes.explanation.structure import Rows, Sampled
from symbayes.integration.rule import Named
from symbayes.printing.letters import parts
from symbayes.runtime.records import record

_LINKS = {"p": ("pi", "phi", "rho"), "rate": ("mu", "rho", "phi")}
_MULTIPLIED_ROWS = 2000  # of more, a product that is only a constant factor is not worked out
_PLAIN_LENGTH = 2  # of an argument, such as λ + 2, that is no longer than a letter for it


@record
class LetteredRows:
    """Like observations: `one` is the formula for a row, and `kernel` its product over the rows.

    The kernel is 0 unless the conditions of `support` hold. Without `several`, the datum is a
    plain letter. `rest` is the part of one row's formula that no statistic sums up.
    """

    model: Prose
    """The distribution of the datum."""
    datum: Symbol
    size: Scalar
    one: Term
    whole: Kernel
    rest: Kernel
    support: tuple[Condition, ...]
    frame: Frame | None
    tag: str
    letters: tuple[Symbol, ...]
    """Those of the data, and then of the known arguments."""
    summaries: tuple[tuple[Symbol, Scalar], ...] = ()
    """Letters for formulas in the statistics: the sample variance, or a weighted mean."""
    each: Prose = ()
    """The distribution of each observation, where the datum is only their total or mean."""
    links: tuple[tuple[Symbol, Scalar], ...] = ()
    """Letters for arguments that are formulas in the parameters, as πᵢ for a logistic curve."""
    stated: tuple[tuple[Symbol, Scalar], ...] = ()
    """The user's own letters for a summary, each with what it is in the statistics."""
    weighting: tuple[LetteredRows, Scalar] | None = None
    """If their likelihood is raised to a power: the same rows without it, and that power."""

    @property
    def variance(self) -> Symbol | None:
        return next((x for x, _ in self.summaries if isinstance(x, Squared)), None)

    @property
    def several(self) -> bool:
        return isinstance(self.datum, Entry)

    def written(self, kernel: Kernel) -> Kernel:
        """A kernel in the parameters, which is printed in the letters of the `links`."""
        return abbreviating(kernel, self.links)

    def kernel(self, frame: Frame | None = None) -> Kernel:
        """The likelihood, of its own rows or of others."""
        return self._over(self.whole, self.rest, frame)

    def shape(self, variables: frozenset[Symbol], frame: Frame | None = None) -> Kernel:
        """The same without its constants."""
        varying = variables.union(x for x, _ in self.links)
        return self._over(shape(self.whole, varying), shape(self.rest, varying), frame)

    def _over(self, whole: Kernel, rest: Kernel, frame: Frame | None) -> Kernel:
        rows = self.frame if frame is None else frame
        return self.written(whole) * (
            inseparable_product(rest, self.size)
            if rows is None
            else row_product(self.written(rest), rows)
        )

    @property
    def term(self) -> Term:
        return Term(self.kernel(), Region(conditions=self.support))


def lettered_rows(rows: Rows, legend: Legend, tag: str = "") -> LetteredRows:
    """Give letters to the size, the statistics and the known arguments of some observations."""
    before = len(legend.values)
    if rows.size == 1 and (rows.frame or rows.mean is not None):
        found = _single(rows, legend, tag)
    else:
        datum, size = _counted(rows, legend, tag)
        summary = rows.mean is not None and rows.variance is None
        if summary and Catalogued.of(rows.named).summary_model(size):
            found = _of_summary(rows, legend, datum, size, tag)
        else:
            found = _several(rows, legend, datum, size, tag)
    return _with_letters(found, legend, before)


def weighted_rows(rows: LetteredRows, weight: Scalar) -> LetteredRows:
    """The rows with their likelihood raised to a power."""
    return replace(rows, whole=rows.whole**weight, rest=rows.rest**weight, weighting=(rows, weight))


def lettered_sample(sampled: Sampled, legend: Legend) -> LetteredRows:
    """The same for a distribution that is no family, whose formula keeps its numbers."""
    before, (own,) = len(legend.values), sampled.frame.columns
    rows = Rows(Named("", {}), own, sampled.frame.size, sampled.frame)
    datum, size = _counted(rows, legend, "")
    one = sampled.term.renamed({own: datum})
    found = _multiplied(sampled.description, one, rows, datum, size, legend, "")
    return _with_letters(found, legend, before)


def _with_letters(rows: LetteredRows, legend: Legend, before: int) -> LetteredRows:
    known = rows.one.symbols - {rows.datum} - symbols_of(rows.size)
    new = sorted(
        list(legend.values)[before:], key=lambda x: (x in known, x in dict(rows.summaries))
    )
    return replace(rows, letters=tuple(new))


def _datum_name(rows: Rows, legend: Legend, tag: str) -> str:
    return subscripted(legend.stem(rows.datum.column, "y", "x", "z", "u", own=not tag), tag)


def _counted(rows: Rows, legend: Legend, tag: str) -> tuple[Entry, Scalar]:
    """The letters of an observation and of their number. Data in letters have the user's own."""
    own = rows.frame is None and rows.mean is None
    datum = rows.datum if own else Entry(_datum_name(rows, legend, tag), rows.datum.index)
    for entry in (datum, *(rows.frame.columns if rows.frame else ())):
        legend.reserve(entry.name)
    columns = {x.column for x in rows.frame.columns} if rows.frame else ()
    stems = ("k", "N") if "n" in columns else ("n", "N", "k")
    size = rows.size if own else legend.given(rows.size, *(subscripted(n, tag) for n in stems))
    legend.assume(Condition(size - int(isinstance(rows.size, fmpq) and rows.size > 1), ">"))
    return datum, size


def _single(rows: Rows, legend: Legend, tag: str) -> LetteredRows:
    values = next(rows.frame.rows())[0] if rows.frame else {rows.datum: rows.mean or fmpq()}
    seen = legend.given(values.pop(rows.datum), _datum_name(rows, legend, tag))
    datum = seen.lone_generator if isinstance(seen, Poly) else None
    if not isinstance(datum, sympy.Symbol):
        raise UnsolvedError("The observation is a formula.")
    named, links = _linked(with_known(with_values(rows.named, values), legend, tag), legend, tag)
    one = _formula(named, datum, legend, links)
    model, support = (show_named(*named),), one.region.conditions
    return LetteredRows(
        model, datum, fmpq(1), one, one.kernel, ONE, support, None, tag, (), links=links
    )


def _of_summary(rows: Rows, legend: Legend, datum: Entry, size: Scalar, tag: str) -> LetteredRows:
    """A total or a mean as the one observation, which has a distribution of its own."""
    each = with_known(rows.named, legend, tag)
    reduction, named = Catalogued.of(each).summary_model(size) or ("sum", each)
    seen = Statistic(reduction, datum, to_sympy(size))
    legend.set(seen, statistic_value(seen, rows, None) or fmpq())
    one = _formula(named, seen, legend, ())
    found = LetteredRows((show_named(*named),), seen, size, one, one.kernel, ONE, (), None, tag, ())
    return replace(found, each=(show_named(*each),))


def _several(rows: Rows, legend: Legend, datum: Entry, size: Scalar, tag: str) -> LetteredRows:
    signed = rows.frame.renamed({rows.datum: datum}).signed if rows.frame else ()
    lettered, plain = (
        over_rows(one_term(named, datum).kernel, size, signed)[1] == ONE
        for named in (with_known(rows.named, legend.copy(), tag), rows.named)
    )
    # Σ|yᵢ − 2| is a statistic, and Σ|yᵢ − μ| would be none.
    named = rows.named if plain and not lettered else with_known(rows.named, legend, tag)
    named, links = _linked(named, legend, tag)
    one = _formula(named, datum, legend, links)
    if any(isinstance(x, Entry) for x, _ in links):
        if rows.frame is None:
            raise UnsolvedError("These data have no sufficient statistic.")
        frame = rows.frame.renamed({rows.datum: datum})
        linked, others = one.kernel.split(frozenset(x for x, _ in links))
        whole, rest = over_rows(others, size)
        rest *= linked
        model = (show_named(*named),)
        return LetteredRows(model, datum, size, one, whole, rest, (), frame, tag, (), links=links)
    found = _multiplied((show_named(*named),), one, rows, datum, size, legend, tag)
    return replace(found, links=links)


def _linked(
    named: Named, legend: Legend, tag: str
) -> tuple[Named, tuple[tuple[Symbol, Scalar], ...]]:
    """A letter for a probability or a rate that is a long formula, which the likelihood repeats."""
    for name, stems in _LINKS.items():
        value = named.arguments.get(name)
        if isinstance(value, Poly) and length(arranged(value)) > _PLAIN_LENGTH:
            if isinstance(value.lone_generator, sympy.exp) or (
                len(value.terms) == 1 and all(isinstance(g, sympy.Symbol) for g in value.generators)
            ):
                continue  # its powers come apart
            indices = [x.index for x in entries_of(value.free_symbols)]
            stem = legend.stem(*stems[not indices :], own=False)  # π alone would be read as 3.14
            letter = (
                Entry(stem, indices[0])
                if indices
                else legend.letter(subscripted(stem, tag), subscripted(stems[2], tag))
            )
            legend.reserve(letter.name)
            return Named(named.family, named.arguments | {name: variable(letter)}), (
                (letter, value),
            )
    return named, ()


def _formula(
    named: Named, datum: Symbol, legend: Legend, links: Sequence[tuple[Symbol, Scalar]]
) -> Term:
    one = one_term(named, datum)
    given = (c for c in one.region.given if not entries_of(c.symbols))
    legend.assume(*(c.subs(dict(links)) for c in given))
    return unmixed(one, legend)


def _multiplied(
    model: Prose, one: Term, rows: Rows, datum: Entry, size: Scalar, legend: Legend, tag: str
) -> LetteredRows:
    frame = rows.frame and rows.frame.renamed({rows.datum: datum})
    whole, rest = over_rows(one.kernel, size, frame.signed if frame else ())
    support = [in_every_row(c, size) for c in one.region.conditions]
    if None in support:
        raise UnsolvedError("These data have no sufficient statistic.")
    if entries_of(one.kernel.symbols) == {datum}:
        square = completed_square(one.kernel.exponent, datum)
        known = square and frame and not symbols_of(legend.value(square[1]))
        whole = centred(whole, datum, size, square[1] if square and known else None)
    kept = tuple(filter(None, support))
    found = LetteredRows(model, datum, size, one, whole, rest, kept, frame, tag, ())
    if frame is None and rows.mean is None:
        return found
    bounding = NO_SYMBOLS.union(*(c.symbols for c in kept))
    needed = whole.symbols | bounding
    if frame is not None and len(frame) > _MULTIPLIED_ROWS:
        varying = whole.split(one.symbols - legend.values.keys())[0].symbols
        products = (x for x in needed if isinstance(x, Statistic) and x.reduction == "product")
        needed -= set(products) - varying
    values = _statistic_values(needed, replace(rows, frame=frame), legend)
    whole, summaries = _summarised(whole, datum, size, values, legend, tag)
    for of, value in values.items():
        if frame is None and symbols_of(value):  # a summary in the user's own letters
            whole = whole.subs({of: value})
        elif of in whole.symbols | bounding:
            legend.set(of, value)
    stated = () if frame else tuple(_solved_for_letters(values, symbols_of(size)))
    return replace(found, whole=whole, summaries=summaries, stated=stated)


def _solved_for_letters(
    values: Mapping[Symbol, Scalar], known: frozenset[Symbol]
) -> Iterator[tuple[Symbol, Scalar]]:
    """From Σyᵢ = nx or Σ(yᵢ − ȳ)² = (n − 1)s², the x or the s."""
    for of, value in values.items():
        for x in sorted(symbols_of(value) - known, key=str)[:1]:
            powers = coefficients(value, x) or {}
            constant = powers.pop(0, fmpq())
            for k, c in powers.items() if len(powers) == 1 else ():
                yield x, real_power(cancel((variable(of) - constant) / c), fmpq(1, k))


def _statistic_values(
    symbols: frozenset[Symbol], rows: Rows, legend: Legend
) -> dict[Symbol, Scalar]:
    """Those statistics among some symbols whose values the data give."""
    found: dict[Symbol, Scalar] = {}
    for of in sorted((x for x in symbols if isinstance(x, Statistic)), key=str):
        known = {x: to_sympy(legend.values[x]) for x in of.body.free_symbols & legend.values.keys()}
        plain = Statistic(of.reduction, of.body.xreplace(known), of.size)
        if (value := statistic_value(plain, rows, rows.frame)) is not None:
            found[of] = value
    return found


def _summarised(
    whole: Kernel,
    datum: Entry,
    size: Scalar,
    values: Mapping[Symbol, Scalar],
    legend: Legend,
    tag: str,
) -> tuple[Kernel, tuple[tuple[Symbol, Scalar], ...]]:
    """The kernel with letters for the sample variance or an estimate, and their formulas."""
    found: list[tuple[Symbol, Scalar]] = []
    squares, n = min(deviations(datum, size).free_symbols), to_sympy(size)
    if squares in whole.symbols and not symbols_of(values.get(squares)):
        letter = legend.letter(*(subscripted(s, tag) for s in ("s", "S", "d")), squared=True)
        found.append((letter, variable(squares) / (size - 1)))
        whole = whole.subs({squares: (size - 1) * variable(letter)})
    for weights in (
        x for x in values if isinstance(x, Statistic) and datum not in x.body.free_symbols
    ):
        first, second = (Statistic("sum", weights.body * datum**k, n) for k in (1, 2))
        if first in values and second in values and values[weights] != 0:
            letter = legend.letter(subscripted(datum.column.partition("_")[0] + "hat", tag))
            found.append((letter, variable(first) / variable(weights)))
            whole = whole.subs({first: variable(letter) * variable(weights)})
    for x in sorted(symbols_of(whole.exponent) - values.keys() - legend.values.keys(), key=str):
        square = not found and completed_square(whole.exponent, x)
        held = sorted(symbols_of(square[1]) & values.keys(), key=str) if square else []
        for above, below in permutations(held, 2):
            if square and square[1] == variable(above) / variable(below) and values[below] != 0:
                stem, _, own = parts(x.name)
                letter = legend.letter(subscripted(stem + "hat", own))
                found.append((letter, square[1]))
                whole = whole.subs({above: variable(letter) * variable(below)})
    for letter, formula in found:
        if symbols_of(formula) - symbols_of(size) <= values.keys():
            legend.set(letter, legend.value(substitute(formula, values)))
    return whole, tuple(found)
