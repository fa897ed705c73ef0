"""The derivation of a Bayes factor in an analysis of variance, from its sums of squares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import starmap

import sympy
from flint import fmpq

from symbayes.algebra.kernel import Kernel, as_kernel
from symbayes.algebra.regions import HALF_LINE, Condition
from symbayes.data.designs import Cell, Design, Names, Stratum
from symbayes.data.variables import Factor
from symbayes.derivation.claims import closing, evaluation
from symbayes.derivation.compact import in_decimals
from symbayes.derivation.display import quoted, show, show_named
from symbayes.derivation.formulas import between, clauses, less, number, product_of, raised, sum_of
from symbayes.derivation.integral_display import show_over
from symbayes.derivation.matrices import inverse, transpose
from symbayes.derivation.tree import (
    Abbreviation,
    Call,
    Equation,
    Fraction,
    Label,
    Leaf,
    Negative,
    Node,
    Power,
    Product,
    Prose,
    Quantity,
    Step,
    Table,
)
from symbayes.exact.categories import category
from symbayes.exact.scalars import HALF, Scalar, Symbol, variable
from symbayes.explanation.lessons.standard_tests.design import mixing
from symbayes.explanation.lessons.standard_tests.layout import EFFECT, VARIANCE, Layout
from symbayes.explanation.lessons.standard_tests.wording import H0, H1, Wording
from symbayes.explanation.letters.lettering import one_term

_N, _A, _E, _TAU, _SIGMA, _R, _G = sympy.symbols("N A s_0 tau sigma r g")
_V = variable(_SIGMA) ** 2
_VARIANCE = quoted(_V)
_MIXING = mixing(fmpq(1), variable(_R))
_WAYS = {1: "one-way ", 2: "two-way ", 3: "three-way "}
_MOST_WRITTEN = 3  # terms, of which each is written out in a formula
_MOST_LEVELS = 12  # that a table lists


def _in_words(terms: Sequence[Names]) -> str:
    return "".join(map(str, clauses((":".join(term),) for term in terms)))


def _effects(terms: Sequence[Names]) -> str:
    if not terms[1:] and terms[0][1:]:
        return f"an interaction of {_in_words([(name,) for name in terms[0]])}"
    return f"{'effects' if terms[1:] else 'an effect'} of {_in_words(terms)}"


def wording(effect: Layout, null: Layout, scale: Scalar) -> Wording:
    design = effect.design
    fixed = [name for name in design.factors if name not in design.random]
    random = tuple(f for f in design.random if (f,) in effect.terms or (f,) in null.terms)
    repeated = [f for f in fixed if random and not design.is_nested(f, random)]
    kind = "" if not repeated else "repeated-measures " if repeated == fixed else "mixed "
    prior: Prose = ("a prior scale of ", quoted(scale), " for fixed effects")
    prior += (" and 1 for random ones",) * bool(random)
    added = [term for term in effect.terms if term not in null.terms]
    said = [_effects([*side.terms]) if side.terms else "no effect" for side in (effect, null)]
    beside = ""
    if added and null.terms.keys() <= effect.terms.keys():
        beside = f", allowing for {_in_words([*null.terms])}" if null.terms else ""
        said = [_effects(added), "no interaction" if all(t[1:] for t in added) else "no effect"]
    return Wording(
        (f"{_WAYS.get(len(fixed), '')}{kind}ANOVA",),
        (Label("", arguments=(Leaf(_N), " = ", quoted(design.size))), *filter(None, [beside])),
        prior if fixed else ("a prior scale of 1 for random effects",),
        (said[0],),
        (said[1],),
        f"Do the data show {said[0]}{beside}?",
        columns=(("y", design.y), *starmap(_column, design.factors.items())),
    )


def _column(name: str, factor: Factor) -> tuple[str, list[Scalar]]:
    labels: list[Scalar] = [*map(category, factor.levels)]
    return name, [*map(labels.__getitem__, factor.codes)]


def factor_steps(
    effect: tuple[Layout, Kernel], null: tuple[Layout, Kernel], label: Label, value: Kernel
) -> Iterator[Step]:
    """Each model comes with its Bayes factor against the grand mean alone."""
    layouts = effect[0], null[0]
    yield data_step(effect[0].design)
    says = [
        f" has the grand mean and {_effects([*side.terms])}. "
        if side.terms
        else " has the grand mean alone. "
        for side in layouts
    ]
    yield prior_step(layouts, (H1, says[0], H0, says[1]))
    if effect[0].terms and not null[0].terms:
        yield from _against_mean(*effect, label, H1, first=True)
        return
    sides: list[Node] = []
    for (layout, factor), name in ((effect, H1), (null, H0)):
        own = Label("B", name.subscript)
        if layout.terms:
            yield from _against_mean(layout, factor, own, name, name is H1 or not effect[0].terms)
        sides.append(Quantity(own, factor) if layout.terms else number(1))
    words = "The Bayes factor between the two hypotheses is the ratio of those against the mean."
    yield closing(words, label, Fraction(*sides), value=value)


def data_step(design: Design) -> Step:
    parts = (
        (f"{name} has {len(factor.levels):,} levels" + " and is random" * (name in design.random),)
        for name, factor in design.factors.items()
    )
    words = (
        *("There are ", Label("", arguments=(Leaf(_N), " = ", quoted(design.size)))),
        *(" observations, with mean ", *in_decimals(as_kernel(design.mean)), ". The factor "),
        *(*clauses(parts, ", and "), "."),
    )
    return Step(words, detail="brief", from_decimals=True)


def prior_step(layouts: Sequence[Layout], opening: Prose) -> Step:
    random = layouts[0].design.random
    scales = {t[0] in random: r for layout in layouts for t, r in layout.scales.items()}
    values = (
        (Label("", arguments=(Leaf(_R), " = ", quoted(r))),)
        + ((" for a random factor" if kind else " for a fixed term",) if len(scales) > 1 else ())
        for kind, r in sorted(scales.items())
    )
    family = show_named(*_MIXING)
    words = (
        *(*opening, "The errors are independent and normal, with variance ", _VARIANCE, ". The "),
        *("grand mean has a flat prior, and ", _VARIANCE, " has the prior "),
        *(quoted(1 / _V), "."),
    )
    if scales:
        words += (
            " The effects of a term total zero, and their orthonormal contrasts are independent ",
            *("and normal about zero, with variance ", Product((Leaf(_G), _VARIANCE)), ". Each "),
            *("term has its own ", Leaf(_G), " ~ ", family, ", of density "),
            *(Label("p", arguments=(Leaf(_G),)), ", where ", *clauses(values), "."),
        )
    return Step(words, detail="brief")


def _density(layout: Layout, term: Names, g: Symbol) -> Node:
    kernel = one_term(layout.prior(term), g).kernel
    return Quantity(Label("p", arguments=(Leaf(g),)), kernel)


def _tag(g: Symbol) -> str:
    return str(g.name.partition("_")[2] or "1")


def _letter(stem: str, g: Symbol) -> Symbol:
    return sympy.Symbol(stem + g.name[1:])


def _cell(value: fmpq | int) -> Prose:
    return (f"{value:,}",) if isinstance(value, int) else in_decimals(as_kernel(value))


def squares_step(layout: Layout, name: Prose) -> Step:
    """The table of a model's sums of squares, or of its levels where it has no such table."""
    design, (df, squares) = layout.design, layout.residual
    if layout.strata is None:
        words: Prose = (
            *(f"{layout.obstacle}. Of a total sum of squares of ", *_cell(design.total)),
            *(", least squares under ", *name, " leaves ", *_cell(squares)),
            f", on {df:,} degree{'s' * (df > 1)} of freedom.",
        )
        rows: list[tuple[Prose, ...] | None] = []
        for term in layout.terms:
            counts = sorted(design.counts(term).items())
            for cell, n in counts[:_MOST_LEVELS]:
                labels = (
                    (text,) for text in (":".join(term), ", ".join(design.labels(term, cell)))
                )
                rows.append((*labels, _cell(n), _cell(design.cell_mean(term, cell))))
            rows += [None] * (len(counts) > _MOST_LEVELS)
        header: tuple[Prose, ...] = ("term",), ("level",), ("observations",), ("mean",)
        return Step(words, table=Table(header, tuple(rows), keys=2), detail="brief")
    c, d, s = map(Leaf, sympy.symbols("c d s"))
    several = len(layout.strata) > 1 or any(g != _G for g in layout.terms.values())
    lines = [
        (":".join(t.term), _tag(layout.terms[t.term]), _cell(t.size), t.df, t.squares)
        for t in layout.strata
    ]
    lines += [("residual", "0", (), df, squares), ("total", "", (), design.size - 1, design.total)]
    *body, footer = (
        ((source,), *[(k,)] * several, size, _cell(n), _cell(ss), _cell(ss / design.total))
        for source, k, size, n, ss in lines
    )
    header = ("source",), *[(Leaf(sympy.Symbol("k")),)] * several, (c,), (d,), ("SS",), (s,)
    words = (
        *("Divide the sum of squares (SS) among the terms of ", *name, ". A term has ", c),
        *(" observations at each level or cell, ", d, " degrees of freedom, and the share ", s),
        *(" of the total. The residual has the share ", Leaf(_E), "."),
    )
    for outer in dict.fromkeys(t for stratum in layout.strata for t in stratum.within):
        inner = _in_words([t.term for t in layout.strata if outer in t.within])
        words += (f" The levels of {outer[0]} are nested, so its row leaves out {inner}.",)
    return Step(words, table=Table(header, tuple(body), footer), detail="brief")


def _inflation(gs: Sequence[Symbol]) -> Node:
    return sum_of([number(1), *(Product((Leaf(_letter("c", g)), Leaf(g))) for g in gs)])


def _shrunk(gs: Sequence[Symbol]) -> Node:
    return Power(_inflation(gs), Negative(Fraction(Leaf(_letter("d", gs[0])), number(2))))


def _share(gs: Sequence[Symbol], *front: Node) -> Node:
    return Fraction(product_of([*front, Leaf(_letter("s", gs[0]))]), _inflation(gs))


def _against_mean(
    layout: Layout, factor: Kernel, label: Label, name: Label, first: bool
) -> Iterator[Step]:
    design, gs = layout.design, [*layout.terms.values()]
    yield replace(squares_step(layout, (name,)), particular=not first)
    numbers = {_A: fmpq(design.size - 1, 2), _E: layout.residual[1] / design.total}
    for t in layout.strata or ():
        values = fmpq(t.size), fmpq(t.df), t.squares / design.total
        numbers |= {_letter(x, layout.terms[t.term]): v for x, v in zip("cds", values, strict=True)}
    where = tuple((x, show(v)) for x, v in numbers.items())
    words, given = _given_g(layout)
    own = Label("B", arguments=between(", ", map(Leaf, gs)) if len(gs) < 4 else (Leaf(_G),))
    plain = Layout(design, {}, {}).likelihood()
    posed = Fraction(
        *(
            show_over(Quantity(Label("L"), kernel / variable(VARIANCE)), VARIANCE, HALF_LINE)
            for kernel in (layout.likelihood(), plain)
        )
    )
    positive = tuple(Condition(variable(g), ">") for g in gs)
    chain = Equation((own, given), posed=posed, assuming=positive, where=where)
    count = variable(_N) - 1
    half = Label(
        "", arguments=(Leaf(_A), " = ", quoted(count / 2, Fraction(show(count), number(2))))
    )
    opening: Prose = (
        *("Given ", "each " * (len(gs) > 1), Leaf(_G if gs[1:] else gs[0]), ", the effects, the "),
        *("grand mean and ", _VARIANCE, " integrate out exactly. With ", half, " = "),
        *(quoted(numbers[_A]), ", the Bayes factor of ", name, " against the mean alone is then "),
        "as follows.",
    )
    again = ("The Bayes factor of ", name, " at fixed ", Leaf(_G), " is found in the same way.")
    yield Step((*(opening if first else again), *words), (chain,), detail="brief")
    definitions: list[Equation] = []
    if layout.strata is None or len(gs) == 1:
        densities = (_density(layout, term, g) for term, g in layout.terms.items())
        whole: Node = Product((Abbreviation(own, given), *densities))
        for g in gs:
            whole = show_over(whole, g, HALF_LINE)
        words = ("Average that over the prior" + "s" * (len(gs) > 1) + ". The integral is ",)
    else:
        definitions, whole = _separated(layout, layout.strata)
        words = (
            *(
                "Average that over the priors. If ",
                _VARIANCE,
                " is integrated last, as ",
                Leaf(_TAU),
            ),
            *(" = ", Fraction(Label("SS", "total"), quoted(2 * _V))),
            ", then each term has an integral of its own inside that one. They are ",
        )
    last = replace(evaluation(label, whole, value=factor), posed=whole, where=where)
    words += ("found numerically, to certified digits.",)
    yield Step(words, (*definitions, last), detail="brief")


def _chain(layout: Layout, stratum: Stratum) -> list[Symbol]:
    return [layout.terms[term] for term in (stratum.term, *stratum.within)]


def _given_g(layout: Layout) -> tuple[Prose, Node]:
    """The Bayes factor at fixed g, after any words that its letters need."""
    exponent = Negative(Leaf(_A))
    if layout.strata is None:
        determinant, squares = layout.covariance
        x, y, v = (Leaf(sympy.Symbol(name)) for name in "XyV")
        share = as_kernel(squares / layout.design.total)
        size, rest = (
            Quantity(Label("det", arguments=(v,)), determinant),
            Quantity(Label("Q"), share),
        )
        form = Fraction(Product((transpose(y), inverse(v), y)), Product((transpose(y), y)))
        words = (
            *(" Here ", y, " is centred, and ", v, " is the identity plus "),
            *(Product((Leaf(_G), x, transpose(x))), " for each term, where ", x),
            *(
                " holds its contrasts for each row, centred. Write ",
                Label("Q"),
                " for ",
                form,
                ".",
            ),
        )
        return words, Product((Power(size, number(-HALF)), Power(rest, exponent)))
    chains = [_chain(layout, stratum) for stratum in layout.strata]
    front, shares = product_of([*map(_shrunk, chains)]), [*map(_share, chains)]
    if len(chains) > _MOST_WRITTEN and not any(gs[1:] for gs in chains):
        any_term = [sympy.Symbol("g_k")]
        front = Abbreviation(Product((Label("Π", "k"), _shrunk(any_term))), front)
        shares = [Abbreviation(Product((Label("Σ", "k"), _share(any_term))), sum_of(shares))]
    return (), Product((front, Power(sum_of([Leaf(_E), *shares]), exponent)))


def _separated(layout: Layout, strata: Sequence[Stratum]) -> tuple[list[Equation], Node]:
    """The definition of each term's integral, and the whole integral in terms of those."""
    tau, definitions = Leaf(_TAU), []

    def defined(gs: Sequence[Symbol], *factors: Node) -> Equation:
        name = Label("h", _tag(gs[0]), between(", ", [tau, *map(Leaf, gs[1:])]))
        body = Product((_shrunk(gs), Call("exp", (Negative(_share(gs, tau)),)), *factors))
        integral = show_over(body, gs[0], HALF_LINE)
        return Equation((name, integral), posed=integral)

    def inside(outer: set[Names]) -> Iterator[Node]:
        for t in (t for t in strata if {*t.within} == outer):
            gs = _chain(layout, t)
            chain = defined(gs, *inside(outer | {t.term}), _density(layout, t.term, gs[0]))
            definitions.append(chain)
            yield Abbreviation(*chain.sides)

    front = Product(
        (Power(tau, show(variable(_A) - 1)), Call("exp", (Negative(Product((Leaf(_E), tau))),)))
    )
    body = Product((Fraction(front, Call("gamma", (Leaf(_A),))), *inside(set())))
    if not any(t.within for t in strata):
        g = sympy.Symbol("g_k")
        density = one_term(_MIXING, g).kernel
        definitions = [defined([g], Quantity(Label("p", arguments=(Leaf(g),)), density))]
    return definitions, show_over(body, _TAU, HALF_LINE)


def effect_steps(layout: Layout, term: Names, cell: Cell) -> Iterator[Step]:
    """The posterior of one effect: a normal given each g and σ², averaged over those."""
    yield data_step(layout.design)
    yield prior_step([layout], (f"The model has the grand mean and {_effects([*layout.terms])}. ",))
    yield squares_step(layout, ("the model",))
    yield from shrinkage_steps(layout, term, cell)


def shrinkage_steps(layout: Layout, term: Names, cell: Cell) -> Iterator[Step]:
    design, alpha, v = layout.design, Leaf(EFFECT), variable(VARIANCE)
    gs = [*layout.terms.values()]
    place = " and ".join(map(" = ".join, zip(term, design.labels(term, cell), strict=True)))
    words: Prose = ("Write ", alpha, f" for the effect at {place}, and ", Leaf(VARIANCE), " for ")
    words += (_VARIANCE, ". ")
    where: tuple[tuple[Symbol, Node], ...] = ()
    if layout.strata is None:
        mean, variance = layout.unbalanced_effect(term, cell)
        moments: list[Node] = [
            Quantity(Label(name, arguments=between(", ", map(Leaf, gs))), as_kernel(s))
            for name, s in (("m", mean), ("w", variance))
        ]
        moments[1] = Product((moments[1], Leaf(VARIANCE)))
        words += (
            "Given ",
            "each " * bool(gs[1:]),
            Leaf(_G),
            " and ",
            Leaf(VARIANCE),
            ", it is normal. Its mean ",
        )
        words += (moments[0], " and its variance ", moments[1], " are those of ridge regression.")
    else:
        stratum = next(s for s in layout.strata if s.term == term)
        own, (a, w) = _chain(layout, stratum), sympy.symbols("a w")
        estimate, spread = design.contrast(term, cell), layout.spread(term)
        kept = Fraction(Product((Leaf(_letter("c", own[0])), Leaf(own[0]))), _inflation(own))
        error = [Leaf(w), Leaf(own[0]), Leaf(VARIANCE), *[_inflation(own[1:])] * bool(own[1:])]
        moments = [Product((kept, Leaf(a))), Fraction(Product(tuple(error)), _inflation(own))]
        sizes = {_letter("c", layout.terms[s.term]): fmpq(s.size) for s in layout.strata}
        where = tuple((x, show(n)) for x, n in {a: estimate, w: spread, **sizes}.items())
        words += (
            *("Its least-squares estimate is ", Leaf(a), " = ", *_cell(estimate), ". As the "),
            *("effects total zero, its prior variance is the share ", Leaf(w), " = "),
            *(
                quoted(spread),
                " of a contrast's. Given ",
                "each " * bool(gs[1:]),
                Leaf(_G),
                " and ",
            ),
            *(Leaf(VARIANCE), ", it is normal, and is shrunk towards zero. Its mean is "),
            *(Abbreviation(moments[0], moments[0]), ", and its variance is "),
            *(Abbreviation(moments[1], moments[1]), "."),
        )
    twice = Product((number(2), moments[1]))
    bell = Call("exp", (Negative(Fraction(raised(less(alpha, moments[0]), 2), twice)),))
    density = Fraction(bell, Call("sqrt", (Product((Leaf(sympy.pi), twice)),)))
    ratio = Quantity(Label("p"), layout.with_effect(term, cell) / layout.likelihood())
    positive = tuple(Condition(s, ">") for s in (v, *map(variable, gs)))
    claim = Equation((ratio, density), assuming=positive, where=where)
    yield Step(words, detail="brief", claims=(claim,))
    words = (
        *("The posterior of ", alpha, " is the average of that normal over the posterior of "),
        *(Leaf(VARIANCE), " and ", "each " * bool(gs[1:]), Leaf(_G), ", which is found "),
        "numerically, to certified digits.",
    )
    yield Step(words, detail="brief")
