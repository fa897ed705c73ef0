"""The steps that state a model in letters, and that give those letters their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy

from symbayes.algebra.kernel import ONE, Kernel, as_kernel
from symbayes.algebra.regions import Condition
from symbayes.algebra.rows import Entry, Frame, Statistic, deviations, statistic
from symbayes.algebra.terms import Term
from symbayes.derivation.arranging import arranged, show_arranged
from symbayes.derivation.compact import filled
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import number, symbol_order
from symbayes.derivation.indexed import row_product, spelt_out
from symbayes.derivation.integral_display import throughout
from symbayes.derivation.tree import (
    Equation,
    Fraction,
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
from symbayes.exact.factoring import completed_square
from symbayes.exact.scalars import Symbol, symbols_of, variable
from symbayes.explanation import naming
from symbayes.explanation.legend import Legend, is_decimal
from symbayes.explanation.lettering import LetteredPrior, LetteredRows, shape
from symbayes.integration.rules.wording import MOST_ROWS, listed, table_rows

_TRIAL_ROWS = 3  # of letters, in which a step that holds for any data is verified
_RECOUNTED_ROWS = 200  # the verifier adds up so many again; the posterior's own claim covers more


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


def likelihood_step(
    rows: LetteredRows, variables: Sequence[Symbol], legend: Legend, known: Sequence[Condition]
) -> Step:
    """What is assumed of some observations, and their likelihood in statistics."""
    own = [x for x in variables if x in rows.term.symbols]
    label = Label("L", rows.tag, naming.names(own))
    kind = "probabilities" if rows.one.region.axes[rows.datum].discrete else "densities"
    follows = (Leaf(rows.datum), " ~ ", show_named(*rows.named))
    fixed = [Leaf(x) for x in rows.letters if x in rows.one.symbols - {rows.datum}]
    given = (", where ", *listed(fixed), " is known" if len(fixed) == 1 else " are known")
    words: Prose = (*follows, *(given if fixed else ()), ".")
    known = (*known, *legend.facts)
    if not rows.several:
        full, least = (show_arranged(k) for k in (rows.whole, shape(rows.whole, frozenset(own))))
        known += throughout(rows.one.region)
        chain = proportional(label, [full, *[least] * bool(own)], own, known, 1)
        return Step(("The observation is ", *words, *_support(rows, own)), (chain,), detail="brief")
    trial = _trial_frame(rows)
    whole = rows.whole * row_product(rows.rest, trial)
    first = Indexed("product", show_arranged(rows.one.kernel), trial)
    last = rows.shape(frozenset(own), trial) if own else whole
    in_rows = [c.subs(row) for row, _ in trial.rows() for c in throughout(rows.one.region)]
    meanings = _meanings(rows, whole.symbols, trial)
    known = (*(c for c in known if c.symbols.isdisjoint(dict(meanings))), *in_rows)
    chain = proportional(label, [first, show_arranged(last)], own, known, 1)
    exact = Equation((first, show_arranged(whole)), assuming=known, where=meanings)
    words = (
        *("There are ", quoted(rows.size), " independent observations ", *words),
        f" The likelihood is the product of their {kind}",
        *((", less the factors that are free of ", *listed(map(Leaf, own))) * (last != whole)),
        ".",
        *_statistics(rows, last),
        *_support(rows, own),
    )
    identity = [replace(e, where=meanings) for e in _about_the_mean(rows, trial)]
    chains = (*identity, replace(chain, where=meanings))
    return Step(words, chains, detail="brief", claims=(exact,))


def _trial_frame(rows: LetteredRows) -> Frame:
    entries = sorted((x for x in rows.one.symbols if isinstance(x, Entry)), key=str)
    return Frame(
        {
            x: [variable(sympy.Dummy(f"{x.column}{i}")) for i in range(1, _TRIAL_ROWS + 1)]
            for x in entries
        }
    )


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
    if rows.sample_variance:
        letter, squares = rows.sample_variance
        found.append((letter, Fraction(Leaf(squares), show(frame.size - 1))))
    statistics = sorted((x for x in symbols if isinstance(x, Statistic)), key=str)
    found += ((x, spelt_out(x, frame)) for x in statistics)
    return (*found, *((x, show(frame.size)) for x in symbols_of(rows.size)))


def _statistics(rows: LetteredRows, kernel: Kernel) -> Prose:
    """What the letters of the data mean, and that nothing else about the data matters."""
    names: list[Prose] = []
    for x in ordered(kernel.symbols):
        if isinstance(x, Statistic):
            names.append((*(("their mean ",) * (x.reduction == "mean")), Leaf(x)))
    if rows.sample_variance and rows.sample_variance[0] in kernel.symbols:
        names.append(("their sample variance ", Leaf(rows.sample_variance[0])))
    if not names or rows.rest != ONE:
        return ()
    names[:0] = [(quoted(rows.size),)] * bool(symbols_of(rows.size) & kernel.symbols)
    *most, last = names
    joined = (*(w for name in most for w in (*name, ", ")),)[:-1]
    return (" The data enter only through ", *joined, *[" and "] * bool(most), *last, ".")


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
        if rows.sample_variance:
            squares = Product((show(rows.size - 1), Leaf(rows.sample_variance[0])))
        left = Indexed("sum", next(gaps), frame)
        yield equation(left, Sum((squares, Product((show(rows.size), next(gaps))))))


def expression_step(term: Term, variables: Sequence[Symbol], known: Sequence[Condition]) -> Step:
    """A likelihood that came as a formula."""
    own = [x for x in variables if x in term.symbols]
    least = show_arranged(shape(term.kernel, frozenset(own)))
    chain = proportional(Label("L", arguments=naming.names(own)), [least], own, known)
    limits = [Leaf(c.expression()) for c in term.region.conditions]
    place = (" where ", *listed(limits), ", and is 0 elsewhere") if limits else ()
    return Step(("The likelihood has this form", *place, "."), (chain,), detail="brief")


def prior_step(
    priors: Sequence[LetteredPrior], variables: Sequence[Symbol], known: Sequence[Condition]
) -> Step:
    """Every prior, by name and by formula."""
    clauses, chains = [], []
    for prior in priors:
        (x,), cut = prior.stated.variables, prior.stated.cut
        above = naming.names([y for y in variables if y != x and y in prior.term.symbols])
        subject = (Leaf(x), *((" | ", *above) if above else ()))
        if prior.named is None:
            kind = "the density below" if prior.stated.proper else "the improper density below"
            clauses.append((*subject, f" has {kind}", *naming.where(prior.term)))
        else:
            clauses.append((*subject, " ~ ", *naming.Form(prior.named, cut).description()))
        held = frozenset(prior.term.symbols).intersection(variables)
        least = show_arranged(shape(prior.term.kernel, held))
        label = Label("p", arguments=subject)
        full = show_arranged(prior.term.kernel)
        chain = proportional(
            label, [least], ordered(held), (*known, *throughout(prior.term.region))
        )
        chains.append(replace(chain, posed=full))
    independent = len(priors) > 1 and not any(" | " in clause for clause in clauses)
    *most, last = clauses
    joined = (*(w for clause in most for w in (*clause, ", ")),)[:-1]
    words = (*joined, *[" and "] * bool(most), *last, *[", independently"] * independent)
    if len(priors) == 1 and priors[0].named and not priors[0].stated.cut:
        words += tuple(w.replace(" for", ", for") if w == " for " else w for w in _range(priors[0]))
    return Step(("Before the data, ", *words, "."), tuple(chains), detail="brief")


def _range(prior: LetteredPrior) -> Prose:
    return () if prior.named and prior.named.family == "Uniform" else naming.where(prior.term)


def data_table(rows: LetteredRows) -> Iterator[Step]:
    """The data, unless a sentence can hold them."""
    if rows.frame is None or _listed_data(rows):
        return
    frame = rows.frame
    columns = [*frame.columns.values(), *filter(None, [frame.counts])]
    shown = table_rows(range(len(frame)))
    cells = filled([None if i is None else [as_kernel(c[i]) for c in columns] for i in shown])
    header = (*((Leaf(x),) for x in frame.columns), *[("frequency",)] * bool(frame.counts))
    hidden = len(frame) - len(shown) + 1
    words = "These are the data" + f", of which {hidden:,} rows are not shown" * (None in shown)
    yield Step((words + ".",), table=Table(header, cells))


def _listed_data(rows: LetteredRows) -> Prose:
    frame = rows.frame
    if frame is None or frame.counts or len(frame.columns) > 1 or len(frame) > 2 * MOST_ROWS:
        return ()
    (values,) = frame.columns.values()
    (cells,) = zip(*filter(None, filled([[as_kernel(v)] for v in values])), strict=True)
    return listed(cell[0] for cell in cells if isinstance(cell[0], Node))


def values_step(
    blocks: Sequence[LetteredRows], needed: frozenset[Symbol], legend: Legend, *chains: Equation
) -> Iterator[Step]:
    """The numbers of the letters that are `needed`, and what they then give."""
    waiting = [x for x in legend.values if x in needed and x not in legend.formulas]
    words: list[str | Node] = []
    claims: list[Equation] = []
    for rows in blocks:
        yield from data_table(rows)
        own = [x for x in rows.letters if x in waiting and x not in rows.one.symbols]
        if rows.frame and len(rows.frame) <= _RECOUNTED_ROWS:
            meanings = _meanings(rows, needed, rows.frame)
            claims += (Equation((Leaf(x), show(legend.values[x])), where=meanings) for x in own)
        if own and (seen := _listed_data(rows)):
            subject = (" The values of ", Leaf(rows.datum), " are ")
            words += (*(subject if rows.tag else [" The data are "]), *seen)
            words += (", so ", *legend.listing(own), ".")
            waiting = [x for x in waiting if x not in own]
    if waiting:
        words += (" Also " if words else " Here ", *legend.listing(waiting), ".")
    if words:
        reason = (str(words[0]).lstrip(), *words[1:])
        yield Step(
            reason,
            chains,
            detail="brief",
            claims=tuple(claims),
            from_decimals=_typed(blocks, legend),
        )


def _typed(blocks: Sequence[LetteredRows], legend: Legend) -> bool:
    """Whether the model was given in decimals. A mean of whole numbers does not say so."""
    derived = {
        x for rows in blocks if rows.frame for x in rows.letters if x not in rows.one.symbols
    }
    given = (v for x, v in legend.values.items() if x not in legend.formulas and x not in derived)
    columns = (c for rows in blocks if rows.frame for c in rows.frame.columns.values())
    return any(map(is_decimal, (*given, *(v for column in columns for v in column[:MOST_ROWS]))))
