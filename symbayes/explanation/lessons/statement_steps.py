"""The steps that state a model in letters, and that give those letters their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, as_kernel, exponential, power
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame, Statistic, deviations, entries_of, statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted, show, show_arranged
from symbayes.derivation.formulas import clauses, listed, number, symbol_order
from symbayes.derivation.indexed import spelt_out
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.shortest_forms import arranged
from symbayes.derivation.tree import (
    Equation,
    Indexed,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Step,
    Sum,
    Table,
    equation,
)
from symbayes.exact.factoring import cancel, completed_square
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    as_integer,
    symbols_of,
    terms_of,
    variable,
)
from symbayes.explanation import naming
from symbayes.explanation.letters.legend import Legend, is_decimal
from symbayes.explanation.letters.lettering import ENDS, LetteredPrior, shape
from symbayes.explanation.letters.rows import LetteredRows
from symbayes.explanation.structure import Observed, Raised, Vectors
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.printing.letters import parts as name_parts

FORMULA = "The likelihood is given as a formula."
FURTHER = "A further factor of the likelihood is given as a formula."
COUNTED = "The observations are independent, so raise each probability to its count, and multiply."

_LISTED_VALUES = 40  # that a sentence holds in three lines
_PLAIN_DENOMINATOR = 4
_TRIAL_ROWS = 3  # of letters, in which a step that holds for any data is verified
RECOUNTED_ROWS = 200  # the verifier adds up so many again; the posterior's own claim covers more


def proportional(
    label: Label,
    sides: Sequence[Node],
    variables: Sequence[Symbol],
    known: Sequence[Condition] = (),
    equalities: int = 0,
) -> Equation:
    """label ∝ side ∝ side, where the first relations may be equalities."""
    chain = equation(label, *sides)
    return Equation(
        chain.sides, tuple(variables), posed=sides[0], assuming=tuple(known), equalities=equalities
    )


def ordered(symbols: frozenset[Symbol]) -> list[Symbol]:
    return sorted(symbols, key=symbol_order)


def likelihood_step(rows: LetteredRows, variables: Sequence[Symbol], legend: Legend) -> Step:
    """What is assumed of some observations, and their likelihood in statistics."""
    if rows.weighting:
        return _raised_step(rows, variables, legend)
    own = [x for x in variables if x in rows.term.symbols]
    label = Label("L", rows.tag, naming.names(own))
    discrete = rows.one.region.axes[rows.datum].discrete
    fixed = [Leaf(x) for x in rows.letters if x in rows.one.symbols - {rows.datum}]
    given = (", where ", *listed(fixed), " is known" if len(fixed) == 1 else " are known")
    links = [(" with ", Leaf(x), " = ", quoted(f, _as_typed(f))) for x, f in rows.links]
    model: Prose = (
        *rows.model,
        *(w for link in links for w in link),
        *(given if fixed else ()),
        ".",
    )
    trial = _trial_frame(rows)
    whole = rows.kernel(trial)
    last = rows.shape(frozenset(own), trial) if own else whole
    # The constants are not said to be idle, since a marginal likelihood needs them.
    less = (" As a function of ", *listed(map(Leaf, own))) * (last != whole)
    first, known = show_arranged(whole), throughout(rows.one.region)
    known = tuple(c.subs(dict(rows.links)) for c in known)
    if not rows.several:
        chain = proportional(label, [first, show_arranged(last)], own, (*known, *legend.facts), 1)
        opening: Prose = ("The value ", Leaf(rows.datum), " is observed from ", *model)
        if rows.each and isinstance(rows.datum, Statistic):
            opening = (
                *("Of ", quoted(rows.size), " independent observations from "),
                *(*rows.each, " only the "),
                *("mean " if rows.datum.reduction == "mean" else "total ", Leaf(rows.datum)),
                *(" is given. It follows ", *rows.model, "."),
            )
        words = (
            *opening,
            f" The likelihood is its {'probability' if discrete else 'density'}.",
        )
        return Step((*words, *_support(rows, own)), (chain,), detail="brief")
    first = Indexed("product", show_arranged(rows.written(rows.one.kernel)), trial)
    meanings = _meanings(rows, whole.symbols, trial)
    known = tuple(c.subs(row) for row, _ in trial.rows() for c in known)
    known += tuple(c for c in legend.facts if c.symbols.isdisjoint(dict(meanings)))
    chain = proportional(label, [first, show_arranged(last)], own, known, 1 + (last == whole))
    exact = Equation((first, show_arranged(whole)), assuming=known, where=meanings)
    identity = list(_about_the_mean(rows, trial))
    words = (
        *("There are ", quoted(rows.size), " independent observations ", Leaf(rows.datum), " ~ "),
        *(*model, *_summaries(rows, bool(identity))),
        f" The likelihood is the product of their {'probabilities' if discrete else 'densities'}",
        *(".", *_sufficiency(rows, last, less), *_support(rows, own)),
    )
    chains = tuple(replace(e, where=meanings) for e in (*identity, chain))
    return Step(words, chains, detail="brief", claims=(exact,))


def _raised_step(rows: LetteredRows, variables: Sequence[Symbol], legend: Legend) -> Step:
    """The likelihood of some observations, and then its power."""
    assert rows.weighting is not None
    plain, weight = rows.weighting
    first = likelihood_step(plain, variables, legend)
    own = [x for x in variables if x in plain.term.symbols]
    trial = _trial_frame(plain) if plain.several else None
    before, after = (show_arranged(r.shape(frozenset(own), trial)) for r in (plain, rows))
    stated, index = first.equations[-1], quoted(weight)
    label = Label("", arguments=(Power(Label("L", rows.tag, naming.names(own)), index),))
    sides = (label, after)
    chain = replace(stated, sides=sides, posed=Power(before, show(weight)), equalities=0)
    words: Prose = (" Raise it to the power ", index, ", so that these data count for ", index)
    words += (" times as much as they would.",)
    return replace(first, reason=(*first.reason, *words), equations=(*first.equations, chain))


def power_steps(raised: Sequence[Raised], variables: Sequence[Symbol]) -> Iterator[Step]:
    """Each power of a likelihood, in numbers, for a lesson that has no letters for its data."""
    for part in raised:
        base, weight = shape(part.base, frozenset(variables)), quoted(part.weight)
        words = (
            *("Some of the data have a likelihood proportional to ", quoted(base, show(base))),
            *(". It is raised to the power ", weight, ", so that they count for ", weight),
            " times as much as they would.",
        )
        yield Step(words, detail="brief")


def vectors_step(data: Vectors, words: Prose) -> Step:
    """A table of observations that are vectors."""
    counted = any(n != 1 for n in data.counts)
    width = len(data.rows[0])
    header = (*((f"entry {j + 1}",) for j in range(width)), *[("count",)] * counted)
    rows = tuple(
        pair and tuple((quoted(s),) for s in (*pair[0], *[pair[1]] * counted))
        for pair in table_rows(list(zip(data.rows, data.counts, strict=True)))
    )
    typed = any(is_decimal(s) for row in data.rows for s in row)
    words = (*words, not_shown(rows, len(data.rows)))
    return Step(words, table=Table(header, rows), detail="brief", from_decimals=typed)


def _as_typed(formula: Scalar) -> Node:
    """A polynomial keeps its coefficients, which the user will recognise."""
    plain = isinstance(formula, Poly) and all(
        isinstance(g, sympy.Symbol) for g in formula.generators
    )
    return show(formula) if plain else arranged(formula)


def _summaries(rows: LetteredRows, centred: bool) -> Prose:
    """What the letters for the mean and the spread of the data stand for."""
    parts: list[Prose] = [
        (Leaf(x), " for their sample variance")
        if x == rows.variance
        else (Leaf(x), f" for the {_estimate(x, rows)} ", quoted(formula, arranged(formula)))
        for x, formula in rows.summaries
    ]
    mean = show(statistic("mean", variable(rows.datum), rows.size))
    parts[:0] = [(mean, " for their mean")] * centred
    return (" Write ", *clauses(parts), ".") if parts else ()


def _estimate(x: Symbol, rows: LetteredRows) -> str:
    """ŷ is a mean of the data, and β̂ an estimate of β."""
    of_data = name_parts(x.name).stem == name_parts(rows.datum.name).stem
    return "weighted mean" if of_data else "least-squares estimate"


def _trial_frame(rows: LetteredRows) -> Frame:
    entries = entries_of(rows.written(rows.one.kernel).symbols | rows.one.region.variables)
    return _rows_of_letters(tuple(sorted(entries, key=str)), rows.size)


@lru_cache(maxsize=64)  # frames compare by identity, and so a claim on one is judged only once
def _rows_of_letters(entries: tuple[Entry, ...], size: Scalar) -> Frame:
    """A few rows. Unless the size is a free letter, the last makes up that size."""
    length = min(as_integer(size) or _TRIAL_ROWS, _TRIAL_ROWS)
    counts = (*[fmpq(1)] * (length - 1), size - (length - 1))
    rows = range(1, length + 1)
    columns = {x: [variable(sympy.Dummy(f"{x.column}{i}")) for i in rows] for x in entries}
    return Frame(columns, None if _letter_of(size) else counts)


def _meanings(
    rows: LetteredRows, symbols: frozenset[Symbol], frame: Frame
) -> tuple[tuple[Symbol, Node], ...]:
    """What the size and each statistic are, in the rows of a frame."""
    found: list[tuple[Symbol, Node]] = []
    if isinstance(rows.datum, Entry):
        about = (
            statistic("mean", variable(rows.datum), rows.size),
            deviations(rows.datum, rows.size),
        )
        symbols = symbols.union(*(s.free_symbols for s in about))
    letters = (*rows.stated, *rows.summaries)
    found += ((x, show(formula)) for x, formula in letters)
    symbols = symbols.union(*(symbols_of(formula) for _, formula in letters))
    statistics = sorted((x for x in symbols if isinstance(x, Statistic)), key=str)
    found += ((x, spelt_out(x, frame)) for x in statistics)
    return (*found, *((x, show(frame.size)) for x in _letter_of(rows.size)))


def _letter_of(size: Scalar) -> list[Symbol]:
    return [x for x in symbols_of(size) if variable(x) == size]


def _sufficiency(rows: LetteredRows, kernel: Kernel, proviso: Prose) -> Prose:
    """That nothing about the data matters but a few statistics."""
    names = [Leaf(x) for x in ordered(kernel.symbols) if isinstance(x, Statistic)]
    names += (Leaf(x) for x, _ in rows.summaries if x in kernel.symbols)
    if not names or rows.rest != ONE:
        return ()
    size = [quoted(rows.size)] * bool(symbols_of(rows.size) & kernel.symbols)
    shaped = (*proviso, ", its shape depends on the data only through ")
    return (
        *(shaped if proviso else [" The data enter only through "]),
        *listed([*size, *names]),
        ".",
    )


def _support(rows: LetteredRows, own: Sequence[Symbol]) -> Prose:
    limits = [Leaf(c.expression()) for c in rows.support if not c.symbols.isdisjoint(own)]
    return (" The likelihood is 0 unless ", *listed(limits), ".") if limits else ()


def _about_the_mean(rows: LetteredRows, frame: Frame) -> Iterator[Equation]:
    """Σ(yᵢ − c)² in terms of the mean, where the likelihood has been written so."""
    square = completed_square(rows.one.kernel.exponent, rows.datum)
    mean = statistic("mean", variable(rows.datum), rows.size)
    if square and isinstance(rows.datum, Entry) and mean.free_symbols <= rows.whole.symbols:
        centre = Negative(arranged(square[1]))
        gaps = (Power(Sum((x, centre)), number(2)) for x in (Leaf(rows.datum), show(mean)))
        squares = show(deviations(rows.datum, rows.size))
        if rows.variance is not None:
            squares = Product((show(rows.size - 1), Leaf(rows.variance)))
        left = Indexed("sum", next(gaps), frame)
        yield equation(left, Sum((squares, Product((show(rows.size), next(gaps))))))


def counts_step(seen: Observed) -> Step | None:
    """The probability and the count of each value, for a sample of a few values."""
    points = seen.law.points()
    if points is None or len(points.values) > MOST_ROWS or seen.cases:
        return None
    counts: dict[Scalar, Scalar] = dict.fromkeys(points.values, fmpq())
    (column,) = seen.frame.columns.values()
    for value, count in zip(column, seen.frame.counts or [fmpq(1)] * len(column), strict=True):
        if value not in counts:
            return None
        counts[value] += count
    chances = filled([[seen.law.probability_of(points, i)] for i in range(len(counts))])
    rows = tuple(
        ((quoted(value),), *(chance or ()), (quoted(count),))
        for (value, count), chance in zip(counts.items(), chances, strict=True)
    )
    words = "These are the values that an observation can take, and how often each was seen."
    table = Table((("value",), ("probability",), ("count",)), rows)
    return Step((words,), table=table, detail="brief")


def _as_survival(term: Term, blocks: Sequence[LetteredRows], own: frozenset[Symbol]) -> Prose:
    """What exp(−λt) means beside exponential observations of rate λ."""
    kernel = term.kernel.split(own)[0]
    if len(blocks) != 1 or kernel.powers or not kernel.exponent or term.region.conditions:
        return ()
    (rows,) = blocks
    one, y = rows.one.kernel, variable(rows.datum)
    rate = cancel(-one.exponent / y)
    if (
        not rate
        or rows.datum in symbols_of(rate)
        or one != power(rate, fmpq(1)) * exponential(-rate * y)
    ):
        return ()
    time = cancel(-kernel.exponent / rate)
    if symbols_of(time) & own or any(c < 0 for c in terms_of(time).values()):
        return ()
    return (
        *(" It is the probability of no event in a further time ", quoted(time), ", which is "),
        "what censored observations contribute if their times have that total.",
    )


def expression_step(
    term: Term,
    variables: Sequence[Symbol],
    legend: Legend,
    opening: str,
    blocks: Sequence[LetteredRows] = (),
) -> Step:
    """A likelihood that is one formula, or a `FURTHER` factor of it that is."""
    further = opening == FURTHER
    own = [x for x in variables if x in term.symbols]
    kernel = shape(term.kernel, frozenset(own)) if own else term.kernel
    label = Label("L", "0" * further, naming.names(own))
    known = (*legend.facts, *term.region.conditions)
    chain = proportional(label, [show_arranged(kernel)], own, known, int(kernel == term.kernel))
    letters = [Leaf(x) for x in legend.values if x in kernel.symbols and x not in variables]
    limits = [Leaf(c.expression()) for c in term.region.conditions]
    words = (
        opening,
        *(
            (" Write ", *listed(letters), f" for the number{'s' * (len(letters) > 1)} in it.")
            if letters
            else ()
        ),
        *((" It is 0 unless ", *listed(limits), ".") if limits else ()),
        *_as_survival(term, blocks, frozenset(own)),
    )
    return Step(words, (chain,), detail="brief")


def prior_step(
    priors: Sequence[LetteredPrior], variables: Sequence[Symbol], known: Sequence[Condition]
) -> Step:
    """Every prior, by name and by formula."""
    parts, chains, tied = [], [], False
    for prior in priors:
        own = prior.stated.variables
        above = naming.names([y for y in variables if y not in own and y in prior.term.symbols])
        subject, place = naming.conditional(prior.x, above), naming.where(prior.term)
        held = frozenset(prior.term.symbols).intersection(variables)
        kernel = shape(prior.term.kernel, held)
        if own[1:]:
            parts.append(_jointly(prior, above))
        elif prior.named is None and (prior.stated.named or prior.stated.components):
            parts.append((subject, *naming.distributed(prior.stated.description)))
        elif prior.named is None:
            kind = "a flat" if kernel == ONE else "the following"
            kind = kind if prior.stated.proper else "the improper"
            if not prior.stated.proper and kernel == ONE:
                kind = "an improper flat"
            axis = prior.term.region.axes[prior.x]
            if place and not axis.discrete and not prior.term.region.conditions:
                place = (" on ", naming.show_range(axis.lower, axis.upper))
            parts.append(
                (subject, f" has {kind} prior{' below' * (kind == 'the improper')}", *place)
            )
        else:
            plain = (
                prior.stated.cut or priors[1:] or not prior.named.arguments.keys().isdisjoint(ENDS)
            )
            name = naming.Form(prior.named, prior.stated.cut).description()
            parts.append((subject, " ~ ", *name, *(() if plain or not place else (",", *place))))
        where = (*known, *throughout(prior.term.region))
        label = Label(
            "p",
            arguments=(*naming.names(own), *((" | ", *above) if above else ())),
        )
        chain = proportional(label, [show_arranged(kernel)], ordered(held), where)
        chains.append(replace(chain, posed=show_arranged(prior.term.kernel)))
        tied |= bool(above)
    if len(parts) > 1 and all(part[1:] == (" has an improper flat prior",) for part in parts):
        parts = [(*listed(Leaf(prior.x) for prior in priors), " have improper flat priors")]
    words = (*clauses(parts), *[", independently"] * (len(priors) > 1 and not tied))
    return Step(("Before the data, ", *words, "."), tuple(chains), detail="brief")


def _jointly(prior: LetteredPrior, above: Prose) -> Prose:
    """What is said of a prior of several parameters."""
    subject = (*listed(map(Leaf, prior.stated.variables)), *((" given ", *above) if above else ()))
    if prior.stated.named:
        return (*subject, " are jointly ", *prior.stated.description)
    kind, place = "" if prior.stated.proper else "improper ", naming.where(prior.term)
    return (*subject, f" have the {kind}joint prior below", *((",", *place) if place else ()))


def data_table(frame: Frame | None) -> Iterator[Step]:
    """The data, unless a sentence can hold them."""
    if frame is None or listed_data(frame):
        return
    columns = [*frame.columns.values(), *filter(None, [frame.counts])]
    shown = table_rows(range(len(frame)))
    cells = filled([None if i is None else [as_kernel(c[i]) for c in columns] for i in shown])
    header: tuple[Prose, ...] = tuple((Leaf(x),) for x in frame.columns)
    header += (("frequency",),) * bool(frame.counts)
    words = "These are the data." + not_shown(shown, len(frame))
    yield Step((words,), table=Table(header, cells), abridged=())


def listed_data(frame: Frame | None) -> Prose:
    if frame is None or frame.counts or len(frame.columns) > 1 or len(frame) > _LISTED_VALUES:
        return ()
    (values,) = frame.columns.values()
    (cells,) = zip(*filter(None, filled([[as_kernel(v)] for v in values])), strict=True)
    return listed(cell[0] for cell in cells if isinstance(cell[0], Node))


def values_step(
    blocks: Sequence[LetteredRows],
    needed: frozenset[Symbol],
    legend: Legend,
    *chains: Equation,
    priors: frozenset[Symbol] = NO_SYMBOLS,
    several: bool = False,
) -> Iterator[Step]:
    """The data, the numbers of the letters that are `needed`, and what those then give."""
    waiting = [x for x in legend.values if x in needed and x not in legend.formulas]
    sentences: list[Prose] = []
    recounted: list[Symbol] = []
    claims: list[Equation] = []
    for rows in blocks:
        yield from data_table(rows.frame)
        own = [x for x in rows.letters if x in waiting and x not in rows.one.symbols]
        if rows.frame and len(rows.frame) <= RECOUNTED_ROWS:
            meanings = _meanings(rows, needed, rows.frame)
            recounts = (Equation((Leaf(x), show(legend.values[x])), where=meanings) for x in own)
            numbers = legend.in_numbers(Equation(())).where
            claims += (replace(e, where=e.where + numbers) for e in recounts)
        if seen := listed_data(rows.frame):
            subject = (
                ("The values of ", Leaf(rows.datum), " are ") if rows.tag else ("The data are ",)
            )
            sentences.append((*subject, *seen, *((", so ", *legend.listing(own)) if own else ())))
            recounted += own
    known = [x for x in waiting if x not in priors]
    short = [("Here ", *legend.listing(known))] if known else []
    if own := [x for x in known if x not in recounted]:
        sentences.append(("Also " if sentences else "Here ", *legend.listing(own)))
    if own := [x for x in waiting if x in priors]:
        sentences.append(
            (f"The {'priors have' if several else 'prior has'} ", *legend.listing(own))
        )
        short.append(sentences[-1])
    if sentences:
        words, abridged = (
            tuple(word for sentence in said for word in (" ", *sentence, "."))[1:]
            for said in (sentences, short)
        )
        typed = _typed(blocks, legend)
        yield Step(
            words,
            chains,
            detail="brief",
            claims=tuple(claims),
            from_decimals=typed,
            abridged=abridged or (None if chains else ()),
        )


def _typed(blocks: Sequence[LetteredRows], legend: Legend) -> bool:
    """Whether the model is best worked in decimals: it was given in them, or it has a mean or a
    variance such as 865/33, which says less than its decimal."""
    derived = {
        x for rows in blocks if rows.frame for x in rows.letters if x not in rows.one.symbols
    }
    given = (v for x, v in legend.values.items() if x not in legend.formulas and x not in derived)
    frames = (rows.frame for rows in blocks if rows.frame)
    found = (legend.values[x] for x in (*derived, *legend.formulas))
    measured = (
        legend.values.get(rows.datum)
        for rows in blocks
        if not rows.one.region.axes[rows.datum].discrete
    )
    return (
        any(map(is_decimal, given))
        or any(map(in_decimals, frames))
        or any(isinstance(v, fmpq) and is_decimal(v / 5) and v.q > 1 for v in measured)
        or any(isinstance(v, fmpq) and v.q > _PLAIN_DENOMINATOR and abs(v) > 1 for v in found)
    )


def in_decimals(frame: Frame) -> bool:
    """Whether data seem to have been typed with a decimal point."""
    data = (v for column in frame.columns.values() for v in column[:MOST_ROWS])
    return any(as_integer(v) is None and is_decimal(v / 5) for v in data)
