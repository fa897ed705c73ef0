"""A model's likelihood and priors in letters, with a legend of their numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.kernel import (
    ONE,
    Kernel,
    base_symbols,
    exponential,
    power,
    product,
)
from symbayes.algebra.regions import Axis, Condition, Points, Region, bounds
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
from symbayes.algebra.terms import Term
from symbayes.derivation.arranging import arranged, length
from symbayes.derivation.indexed import row_product
from symbayes.errors import UnsolvedError
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.polynomials import split, substitute
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    apply,
    content,
    from_terms,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.legend import Legend
from symbayes.explanation.structure import Rows, StatedPart
from symbayes.integration.rule import Named
from symbayes.integration.rules.wording import MOST_ROWS
from symbayes.integration.univariate import Univariate
from symbayes.printing.letters import GREEK, parts
from symbayes.runtime.records import record

# The field's letters for a sampling model's known arguments, and for a prior's.
_KNOWN = {
    "n": ("n", "N", "M"),
    "mean": ("mu", "xi"),
    "location": ("mu", "xi"),
    "sd": ("sigma", "omega"),
    "variance": ("sigma", "omega"),
    "scale": ("sigma", "gamma", "omega"),
    "shape": ("alpha", "k"),
    "rate": ("beta", "r"),
    "df": ("nu", "d"),
    "successes": ("r", "K"),
    "minimum": ("c", "d"),
    "population": ("N", "M"),
    "draws": ("d", "k"),
}
_PRIOR = {
    "a": ("a", "alpha", "r"),
    "b": ("b", "beta", "t"),
    "shape": ("a", "alpha", "r"),
    "rate": ("b", "beta", "t"),
    "scale": ("b", "beta", "t"),
    "minimum": ("c", "d"),
    "sd": ("tau", "sigma", "omega"),
    "variance": ("tau", "sigma", "omega"),
    "df": ("nu", "d"),
    "successes": ("r", "k"),
    "n": ("N", "M"),
    "p": ("pi", "rho"),
}
_CENTRES = ("mean", "location")
ENDS = ("lower", "upper")
"""Arguments that stay as numbers, since they are where the integrals run."""


@record
class LetteredRows:
    """Like observations: `one` is the formula for a row, and `kernel` its product over the rows.

    The kernel is 0 unless the conditions of `support` hold. Without `several`, the datum is a
    plain letter. `rest` is the part of one row's formula that no statistic sums up.
    """

    named: Named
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
    each: Named | None = None
    """The distribution of each observation, where the datum is only their total or mean."""

    @property
    def variance(self) -> Symbol | None:
        return next((x for x, _ in self.summaries if isinstance(x, Squared)), None)

    @property
    def several(self) -> bool:
        return isinstance(self.datum, Entry)

    @property
    def kernel(self) -> Kernel:
        return self.whole * (row_product(self.rest, self.frame) if self.frame else ONE)

    def shape(self, variables: frozenset[Symbol], frame: Frame | None = None) -> Kernel:
        """The kernel without its constants, over its own rows or others."""
        whole, rows = shape(self.whole, variables), self.frame if frame is None else frame
        return whole if rows is None else whole * row_product(shape(self.rest, variables), rows)

    @property
    def term(self) -> Term:
        return Term(self.kernel, Region(conditions=self.support))


@record
class LetteredPrior:
    """A prior as `stated`, and with `letters` for its numbers. `term` totals 1 unless it is cut."""

    stated: StatedPart
    named: Named | None
    term: Term
    letters: tuple[Symbol, ...]
    tag: str

    @property
    def x(self) -> Symbol:
        return self.stated.variables[0]


def shape(kernel: Kernel, variables: frozenset[Symbol]) -> Kernel:
    """The factors that hold the variables, with whatever constant makes the exponent shortest."""
    varying = kernel.split(variables)[0]
    exponents = [varying.exponent, kernel.exponent]
    for x in sorted(variables & symbols_of(varying.exponent), key=str):
        if square := completed_square(varying.exponent, x):
            exponents.append(varying.exponent - split(square[2], variables)[1])
    best = min(reversed(exponents), key=lambda s: length(arranged(s)))
    return Kernel(fmpq(1), varying.powers, best)


def subscripted(stem: str, *below: str) -> str:
    joined = "".join(below)
    return f"{stem}_{joined}" if joined else stem


def tags(owners: Sequence[frozenset[Symbol]]) -> list[str]:
    """What tells like things apart: the subscripts of their parameters, or else their numbers."""
    own = [{parts(x.name).subscript for x in symbols} - {""} for symbols in owners]
    if len(owners) < 2:
        return [""] * len(owners)
    if all(len(found) == 1 for found in own) and len(set().union(*own)) == len(own):
        return [min(found) for found in own]
    return [str(number) for number in range(1, len(owners) + 1)]


def apart(rows: Rows, variables: frozenset[Symbol]) -> list[Rows]:
    """Rows with a column of parameters, as one block for each of its entries."""
    columns = rows.frame.columns if rows.frame else {}
    held = [x for x, column in columns.items() if any(symbols_of(v) & variables for v in column)]
    if not held or rows.frame is None:
        return [rows]
    groups: dict[tuple[Scalar, ...], list[int]] = {}
    for i in range(len(rows.frame)):
        groups.setdefault(tuple(columns[x][i] for x in held), []).append(i)
    found = []
    for values, kept in groups.items():
        counts = rows.frame.counts and [rows.frame.counts[i] for i in kept]
        own = {x: [column[i] for i in kept] for x, column in columns.items() if x not in held}
        frame = Frame(own, counts)
        named = with_values(rows.named, dict(zip(held, values, strict=True)))
        found.append(Rows(named, rows.datum, frame.size, frame))
    return found


def with_values(named: Named, values: Mapping[Symbol, Scalar]) -> Named:
    arguments = {
        name: value if isinstance(value, str | tuple) else cancel(substitute(value, values))
        for name, value in named.arguments.items()
    }
    return Named(named.family, arguments)


def parameters_of(named: Named) -> frozenset[Symbol]:
    values = (v if isinstance(v, tuple) else (v,) for v in named.arguments.values())
    return NO_SYMBOLS.union(
        *(symbols_of(s) for row in values for s in row if not isinstance(s, str))
    )


def one_term(named: Named, x: Symbol) -> Term:
    """A family's formula, which a lesson in letters needs in one piece."""
    term, *others = Catalogued.of(named).terms_for((x,))
    if len(others) == 1 and (whole := _with_absolute_value(term, others[0])):
        return whole
    if others or isinstance(term.region.axes[x], Points):
        raise UnsolvedError(f"{named.family} has no one formula.")
    return term


def _with_absolute_value(term: Term, other: Term) -> Term | None:
    """exp(k·u) where u ≥ 0 and exp(−k·u) elsewhere, as exp(k·|u|)."""
    first, second = term.kernel, other.kernel
    if len(term.region.conditions) != 1 or first / exponential(
        first.exponent
    ) != second / exponential(second.exponent):
        return None
    (side,) = term.region.conditions
    k = cancel((first.exponent - second.exponent) / (2 * side.scalar))
    if other.region.conditions != side.complement() or symbols_of(k) & side.symbols:
        return None
    exponent = (first.exponent + second.exponent) / 2 + k * apply(sympy.Abs, side.scalar)
    return Term(
        Kernel(first.coefficient, first.powers, exponent), replace(term.region, conditions=())
    )


def lettered_rows(rows: Rows, legend: Legend, tag: str = "") -> LetteredRows:
    """Give letters to the size, the statistics and the known arguments of some observations."""
    before = len(legend.values)
    in_letters = rows.frame is None and rows.mean is None
    stem = (
        rows.datum.column
        if in_letters
        else legend.stem(rows.datum.column, "y", "x", "z", "u", own=not tag)
    )
    name = stem if in_letters else subscripted(stem, tag)
    if rows.size == 1 and not in_letters:
        return _lettered_row(rows, legend, name, tag)
    datum = Entry(name, rows.datum.index)
    for entry in (datum, *(rows.frame.columns if rows.frame else ())):
        legend.reserve(entry.name)
    size = legend.given(rows.size, *(subscripted(n, tag) for n in ("n", "N", "k")))
    legend.assume(Condition(size - int(isinstance(rows.size, fmpq)), ">"))
    if (
        rows.mean is not None
        and rows.variance is None
        and Catalogued.of(rows.named).summary_model(size)
    ):
        return _lettered_summary(rows, legend, datum, size, tag)
    frame = rows.frame and rows.frame.renamed({rows.datum: datum})
    signed = frame.signed if frame else ()
    named = with_known(rows.named, legend.copy(), tag)
    if (
        over_rows(one_term(named, datum).kernel, size, signed)[1] != ONE
        and over_rows(one_term(rows.named, datum).kernel, size, signed)[1] == ONE
    ):
        named = rows.named  # Σ|yᵢ − 2| is a statistic, and Σ|yᵢ − μ| would be none
    else:
        named = with_known(rows.named, legend, tag)
    one = one_term(named, datum)
    legend.assume(*(c for c in one.region.given if not entries_of(c.symbols)))
    whole, rest = over_rows(one.kernel, size, signed)
    support = [in_every_row(c, size) for c in one.region.conditions]
    if None in support or (rest != ONE and frame is None):
        raise UnsolvedError("These data have no sufficient statistic.")
    if entries_of(one.kernel.symbols) == {datum}:
        square = completed_square(one.kernel.exponent, datum)
        known = square and frame and not symbols_of(legend.value(square[1]))
        whole = centred(whole, datum, size, square[1] if square and known else None)
    kept, summaries = tuple(filter(None, support)), ()
    if not in_letters:
        used = whole.symbols.union(*(c.symbols for c in kept))
        values = _statistic_values(used, replace(rows, frame=frame), legend)
        whole, summaries = _summarised(whole, datum, size, values, legend, tag)
        for of, value in values.items():
            if frame is None and symbols_of(value):  # a summary in the user's own letters
                whole = whole.subs({of: value})
            elif of in whole.symbols or any(of in c.symbols for c in kept):
                legend.set(of, value)
    new = list(legend.values)[before:]
    letters = tuple(sorted(new, key=lambda x: (x in parameters_of(named), x in dict(summaries))))
    return LetteredRows(named, datum, size, one, whole, rest, kept, frame, tag, letters, summaries)


def _lettered_summary(
    rows: Rows, legend: Legend, datum: Entry, size: Scalar, tag: str
) -> LetteredRows:
    """A total or a mean as the one observation, which has a distribution of its own."""
    before = len(legend.values)
    each = with_known(rows.named, legend, tag)
    reduction, named = Catalogued.of(each).summary_model(size) or ("sum", each)
    seen = Statistic(reduction, datum, to_sympy(size))
    legend.set(seen, statistic_value(seen, rows, None) or fmpq())
    one = one_term(named, seen)
    legend.assume(*one.region.given)
    letters = (
        *symbols_of(size).intersection(legend.values),
        *reversed(tuple(legend.values)[before:]),
    )
    return LetteredRows(named, seen, size, one, one.kernel, ONE, (), None, tag, letters, each=each)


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
    """The kernel with letters for the sample variance or a weighted mean, and their formulas."""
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
    for letter, formula in found:
        if symbols_of(formula) - symbols_of(size) <= values.keys():
            legend.set(letter, legend.value(substitute(formula, values)))
    return whole, tuple(found)


def statistic_value(of: Statistic, rows: Rows, frame: Frame | None) -> Scalar | None:
    """Its value; None where a summary does not give it."""
    if frame is not None:
        return frame.value(of).exact
    if rows.mean is not None and isinstance(of.body, Entry) and of.reduction in ("mean", "sum"):
        return rows.mean * (rows.size if of.reduction == "sum" else 1)
    if rows.variance is not None and of.reduction == "sum" and of.body.has(Statistic):
        return (rows.size - 1) * rows.variance
    return None


def _lettered_row(rows: Rows, legend: Legend, name: str, tag: str) -> LetteredRows:
    before = len(legend.values)
    values = next(rows.frame.rows())[0] if rows.frame else {rows.datum: rows.mean or fmpq()}
    seen = legend.given(values.pop(rows.datum), name)
    named = with_known(with_values(rows.named, values), legend, tag)
    datum = seen.lone_generator if isinstance(seen, Poly) else None
    if not isinstance(datum, sympy.Symbol):
        raise UnsolvedError("The observation is a formula.")
    one = one_term(named, datum)
    legend.assume(*one.region.given)
    letters = tuple(legend.values)[before:]
    support = one.region.conditions
    return LetteredRows(named, datum, fmpq(1), one, one.kernel, ONE, support, None, tag, letters)


def known_stems(name: str) -> tuple[str, ...]:
    """The letters that the field gives to a known argument of a sampling model."""
    return _KNOWN.get(name, (name[0], "c"))


def with_known(named: Named, legend: Legend, tag: str) -> Named:
    """A letter for each number that is an argument, or that multiplies a parameter in one."""
    arguments = dict(named.arguments)
    for name, value in named.arguments.items():
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        if not symbols_of(value):
            wishes = (subscripted(w, tag) for w in known_stems(name))
            arguments[name] = legend.given(value, *wishes, squared=name == "variance")
        elif isinstance(value, Poly) and len(value.terms) == 1 and (c := content(value)) != 1:
            wishes = (subscripted(w, tag) for w in (("t", "c") if name == "rate" else ("c", "k")))
            arguments[name] = value / c * legend.given(c, *wishes)
    return Named(named.family, arguments)


def lettered_expression(term: Term, variables: frozenset[Symbol], legend: Legend) -> Term:
    """A bare likelihood, with a letter for each power of a parameter and each rate."""
    varying, constant = term.kernel.split(variables)
    powers = [
        power(base, legend.given(abs(e), "k", "l", "r", "s") * (1 if e > 0 else -1))
        if isinstance(e, fmpq) and isinstance(base, Poly) and base_symbols(base)
        else power(base, e)
        for base, e in varying.powers.items()
    ]
    exponent = varying.exponent
    square = completed_square(exponent, min(variables)) if len(variables) == 1 else None
    if square and isinstance(square[0], fmpq) and isinstance(square[1], fmpq):
        centre = legend.given(square[1], "y", "x", "z")
        spread = legend.given(-1 / (2 * square[0]), "sigma", "omega", squared=True)
        exponent = -((variable(min(variables)) - centre) ** 2) / (2 * spread)
        constant *= exponential(square[2])
    elif isinstance(exponent, Poly):
        exponent = add(
            from_terms({m: c / abs(c)}) * legend.given(abs(c), "t", "c", "d")
            for m, c in exponent.terms.items()
        )
    return Term(product((constant, *powers, exponential(exponent))), term.region)


def argument_stems(name: str, x: Symbol) -> tuple[str, ...]:
    """The letters that the field gives to an argument of the distribution of x."""
    if name in _CENTRES:
        stem = parts(x.name).stem
        return (stem, "m") if stem in GREEK.values() else ("m", "mu")
    return _PRIOR.get(name, (name[0], "c"))


def lettered_prior(
    part: StatedPart, variables: frozenset[Symbol], legend: Legend, tag: str = ""
) -> LetteredPrior:
    """Give letters to the numbers in a prior that is a family."""
    if (len(part.terms) != 1 and part.named is None) or len(part.variables) != 1:
        raise UnsolvedError("The prior has no one formula.")
    if isinstance(part.terms[0].region.axes[part.variables[0]], Points) or _is_short(part):
        raise UnsolvedError("The prior is a table.")
    if part.named is None:
        return LetteredPrior(part, None, part.terms[0], (), tag)
    (x,), before, arguments = part.variables, len(legend.values), dict(part.named.arguments)
    centred_ = not arguments.keys().isdisjoint(_CENTRES)
    for name, value in part.named.arguments.items():
        if isinstance(value, str | tuple) or name in ENDS:
            continue
        if name in _CENTRES and part.cut and value in (part.cut.lower, part.cut.upper):
            continue  # half of a symmetric distribution
        stems = argument_stems("sd" if centred_ and name == "scale" else name, x)
        below = "0" * centred_ + tag
        if not symbols_of(value):
            stem = stems[0] if name in _CENTRES else legend.stem(*stems, own=False)
            wishes = (subscripted(s, below) for s in (stem, *stems))
            arguments[name] = legend.given(value, *wishes, squared=name == "variance")
        elif (scale := _multiple(value, variables)) and name in ("sd", "variance") and scale != 1:
            del arguments[name]
            k = 2 if name == "sd" else 1
            kappa = legend.given(scale**-k, *(subscripted(s, below) for s in ("kappa", "k")))
            arguments["variance"] = (value / scale) ** k / kappa
        elif name == "variance" and _multiple(value, variables):
            kappa = legend.given(fmpq(1), *(subscripted(s, below) for s in ("kappa", "k")))
            arguments[name] = value / kappa
    named = Named(part.named.family, arguments)
    term = one_term(named, x)
    legend.assume(*(c for c in term.region.given if c.symbols.isdisjoint(variables)))
    if part.cut is not None:
        term = cut_to(term, x, part.cut)
    return LetteredPrior(part, named, term, tuple(legend.values)[before:], tag)


def cut_to(term: Term, x: Symbol, cut: Axis) -> Term:
    """A family's term on a part of its range."""
    if symbols_of(cut.lower) or symbols_of(cut.upper):
        return Term(term.kernel, term.region.where(bounds(x, cut.lower, cut.upper)))
    return Term(term.kernel, term.region.along(x, cut))


def _is_short(part: StatedPart) -> bool:
    """Whether it has so few values that a table shows them all."""
    points = Univariate(part.variables[0], part.terms).points()
    return points is not None and len(points.values) <= MOST_ROWS


def _multiple(value: Scalar, variables: frozenset[Symbol]) -> fmpq | None:
    """The number that multiplies a product of parameters, if the value is no more than that."""
    if isinstance(value, Poly) and len(value.terms) == 1 and value.free_symbols <= variables:
        return min(value.terms.values())
    return None
