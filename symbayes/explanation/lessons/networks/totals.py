"""Sums, counts, maxima and minima of independent variables, each made a variable of its own."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import sympy
from flint import fmpq, fmpq_poly

from symbayes.algebra.kernel import ONE, as_kernel
from symbayes.algebra.regions import Points, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.claims import evaluation
from symbayes.derivation.display import quoted, quoted_expression, show
from symbayes.derivation.formulas import between, elided, in_a_row, product_of, sum_of
from symbayes.derivation.tree import (
    ELLIPSIS,
    Abbreviation,
    Equation,
    Label,
    Leaf,
    Node,
    Over,
    Product,
    Prose,
    Step,
    Tabulated,
)
from symbayes.errors import UnsolvedError
from symbayes.exact.binary_splitting import balanced
from symbayes.exact.polynomials import substitute
from symbayes.exact.scalars import Expr, Scalar, Symbol, from_sympy, symbols_of, variable
from symbayes.explanation.in_numbers.bayes_table import entries
from symbayes.explanation.lessons.networks import tabulating
from symbayes.explanation.lessons.networks.elimination import FEW_CASES
from symbayes.explanation.lessons.networks.network import Network, Part
from symbayes.explanation.lessons.networks.potentials import Potential, cases, size
from symbayes.explanation.lessons.networks.statement import MOST_WRITTEN, names
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.runtime.records import replaced

_MOST_VALUES = 10**5  # of a total
_MOST_VERIFIED = 10**5  # products in the last convolution


def with_totals(
    network: Network, asked: Sequence[Expr]
) -> tuple[list[Step], Network, Sequence[Expr]]:
    """The steps that find each total's distribution, and the network and question in the totals."""
    steps: list[Step] = []
    while True:
        held = network.observed.union(*(e.free_symbols for e in asked))
        formulas = {x: network.parts[x].formula(x) for x in network.ancestry(held)}
        defined = {x: e for x, e in formulas.items() if e is not None}
        tied = [network.parts[x] for x in formulas if x not in defined]
        loose = {x for x in formulas if not network.parts[x].parents}
        loose -= {x for part in (*tied, *network.data) for x in part.parents}
        written = [network.restriction, *asked, *defined.values()]
        if (found := next(_totals(network, loose, written), None)) is None:
            return steps, network, asked
        z, operation, terms, (restriction, *rewritten) = found
        asked, changed = rewritten[: len(asked)], rewritten[len(asked) :]
        parts = {x: part for x, part in network.parts.items() if x not in terms}
        own = [x for x, e in zip(defined, changed, strict=True) if e == z]
        if len(own) == 1 and sum(e.has(z) for e in (restriction, *rewritten)) == 1:
            z = own[0]  # the total has a name already
        else:
            for x, e in zip(defined, changed, strict=True):
                parts[x] = parts[x] if e == defined[x] else _part(network, x, from_sympy(e), z)
        tables = [_distribution(network, *term) for term in terms.items()]
        if operation is sympy.Add:
            table, working = _sum(network, z, terms, tables, again=any(s.claims for s in steps))
        else:
            table, working = _extreme(network, z, operation is sympy.Max, terms, tables)
        steps += working
        law = Term(ONE, Region({z: Points(table.levels[z], tuple(table.cells.flat))}))
        parts[z] = Part((law,), frozenset(), tuple)
        network = network.changed(parts, restriction=restriction)
        network.adopt(z, table)


def _part(network: Network, x: Symbol, value: Scalar, z: Symbol) -> Part:
    """A variable that is a formula in the total z, and perhaps in others."""
    parents = frozenset(y for y in symbols_of(value) if y == z or y in network.parts)
    return Part((Term(ONE, Region({x: Points((value,), (fmpq(1),))})),), parents, tuple)


def _totals(
    network: Network, loose: set[Symbol], asked: Sequence[Expr]
) -> Iterator[tuple[Symbol, type, dict[Symbol, Expr], list[Expr]]]:
    """A letter, its operation, its term in each of some `loose` variables, and the expressions
    with the letter put in."""
    loose = loose & {x for e in asked for x in e.free_symbols}
    if len(loose) < 2 or size(network.levels_of(loose)) <= FEW_CASES:
        return
    wholes = (w for e in asked for w in e.atoms(sympy.Add, sympy.Max, sympy.Min))
    for whole in sorted(set(wholes), key=lambda w: (-len(w.free_symbols), str(w.args[:2]))):
        groups: dict[Symbol, list[Expr]] = {}
        for term in whole.args:
            if len(own := term.free_symbols) == 1 and own <= loose:
                groups.setdefault(min(own), []).append(term)
        z = sympy.Symbol(network.letter("STUV" if whole.is_Add else "MNW"))
        for _ in range(2):  # the second time without the variables that stand elsewhere too
            taken = {term for some in groups.values() for term in some}
            rest = whole.func(z, *(term for term in whole.args if term not in taken))
            rewritten = [e.xreplace({whole: rest}) for e in asked]
            left = {x for e in rewritten for x in e.free_symbols}
            if len(groups) > 1 and left.isdisjoint(groups):
                terms = {x: whole.func(*groups[x]) for x in network.ordered(groups)}
                yield z, whole.func, terms, rewritten
            groups = {x: some for x, some in groups.items() if x not in left}


def _distribution(network: Network, x: Symbol, term: Expr) -> dict[fmpq, fmpq]:
    """Of one term."""
    table, found = network.tables([x])[x], dict[fmpq, fmpq]()
    formula = from_sympy(term)
    for case in cases(table.levels):
        value, chance = substitute(formula, case), table.at(case)
        if not isinstance(value, fmpq) or not isinstance(chance, fmpq):
            raise UnsolvedError("Only fractions are convolved.")
        found[value] = found.get(value, 0) + chance
    return found


def _table(z: Symbol, chances: dict[fmpq, fmpq]) -> Potential:
    values = sorted(v for v, p in chances.items() if p)
    label = Label("P", arguments=(Leaf(z),))
    return Potential(label, {z: tuple(values)}, [chances[v] for v in values], z)


def _convolved(tables: Sequence[dict[fmpq, fmpq]]) -> dict[fmpq, fmpq]:
    """By multiplying their generating functions."""
    least = [*map(min, tables)]
    gaps = [[v - low for v in table] for table, low in zip(tables, least, strict=True)]
    unit = balanced(fmpq.gcd, [*itertools.chain(*gaps)], fmpq()) or fmpq(1)
    if sum(map(max, gaps)) / unit > _MOST_VALUES:
        raise UnsolvedError("The total has too many values.")
    polynomials = (
        fmpq_poly([table.get(low + k * unit, 0) for k in range(int(max(own) / unit) + 1)])
        for table, low, own in zip(tables, least, gaps, strict=True)
    )
    whole = balanced(fmpq_poly.__mul__, [*polynomials], fmpq_poly([1]))
    start = sum(least, fmpq())
    return {start + k * unit: p for k, p in enumerate(whole.coeffs()) if p}


def _chance(subject: Node, relation: str, at: Scalar, table: Potential) -> Tabulated:
    shown = quoted(at) if isinstance(at, fmpq) else show(at)
    return Tabulated(Label("P", arguments=(subject, f" {relation} ", shown)), table.lookup, (at,))


def _naming(network: Network, z: Symbol, meaning: Prose) -> Prose:
    if z in network.parts:
        return ("The variable ", Leaf(z), " is ", *meaning, ".")
    return ("Write ", Leaf(z), " for ", *meaning, ".")


def _written(terms: dict[Symbol, Expr]) -> list[Node]:
    return elided([*terms.values()], quoted_expression, 4 if in_a_row([*terms]) else MOST_WRITTEN)


def _sum(
    network: Network,
    z: Symbol,
    terms: dict[Symbol, Expr],
    tables: Sequence[dict[fmpq, fmpq]],
    again: bool,
) -> tuple[Potential, list[Step]]:
    n, (s, v) = len(terms), (variable(sympy.Symbol(network.letter(c))) for c in ("smr", "vuw"))
    k, x = network.letter("kji"), network.letter("XYZ")
    head = network.letter("STUV") if z in network.parts else z.name
    first, second = _table(z, tables[0]), _table(z, tables[1])
    pair, whole = _table(z, _convolved(tables[:2])), _table(z, _convolved(tables))

    def convolution(names: Sequence[Node], *parts: Potential) -> Equation:
        after, before, term = map(_chance, names, "===", (s, s - v, v), parts)
        return Equation((after, Over(Product((before, term)), (v.lone_generator,), discrete=True)))

    words = _naming(network, z, (sum_of(_written(terms)),))
    if n == 2:
        words += (" Its terms are independent, so its distribution is their convolution.",)
        labels: Sequence[Node] = Leaf(z), *_written(terms)
    else:
        labels = Label(head, k), Label(head, k + "−1"), Label(x, k)
        words += (
            *(" Let ", labels[2], " be term ", Leaf(sympy.Symbol(k)), ", and ", labels[0]),
            " the total up to it. The terms are independent, so each total's distribution is the "
            "convolution of the one before with that of the next term.",
        )
    steps = [Step(words, (convolution(labels, pair, first, second),), detail="brief")]
    value = sorted(_convolved(tables[:2]))[:2][-1]
    ways = [
        (tables[0][value - u], p) for u, p in sorted(tables[1].items()) if value - u in tables[0]
    ]
    products = [Product(tuple(entries([*map(as_kernel, way)])), dotted=True) for way in ways]
    subject = Leaf(z) if n == 2 else Label(head, "2")
    example = evaluation(
        _chance(subject, "=", value, pair), sum_of(products), value=as_kernel(pair.at({z: value}))
    )
    claims: tuple[Equation, ...] = ()
    if n > 2 and len(tables[-1]) * size(whole.levels) <= _MOST_VERIFIED:
        last = whole, _table(z, _convolved(tables[:-1])), _table(z, tables[-1])
        claims = (convolution(labels, *last),)
    if again and claims:
        words = (*_naming(network, z, (sum_of(_written(terms)),)), " Convolve its terms likewise.")
        return whole, [Step(words, detail="brief", claims=claims)]
    steps.append(Step(("For example,",), (example,), claims=claims))
    return whole, steps


def _extreme(
    network: Network,
    z: Symbol,
    greatest: bool,
    terms: dict[Symbol, Expr],
    tables: Sequence[dict[fmpq, fmpq]],
) -> tuple[Potential, list[Step]]:
    values = sorted({v for table in tables for v in table}, reverse=not greatest)
    tails = [[*itertools.accumulate(t.get(v, fmpq()) for v in values)] for t in tables]
    products = [math.prod(column, start=fmpq(1)) for column in zip(*tails, strict=True)]
    rises = (b - a for a, b in itertools.pairwise([fmpq(), *products]))
    whole = _table(z, dict(zip(values, rises, strict=True)))
    relation, m = "≤" if greatest else "≥", variable(sympy.Symbol(network.letter("mvu")))

    def tail(subject: Node, column: Sequence[fmpq]) -> Tabulated:
        return _chance(subject, relation, m, Potential(Label(""), {z: tuple(values)}, column))

    both = tail(Leaf(z), products)
    factors = [*map(tail, map(quoted_expression, terms.values()), tails)]
    formula: Node = product_of(factors)
    if len(factors) > 4:
        formula = Abbreviation(
            product_of([f.shown for f in factors[:2]] + [ELLIPSIS, factors[-1].shown]), formula
        )
    kind, bound = ("greatest", "at most") if greatest else ("least", "at least")
    subject = (
        names([*terms])
        if all(t.is_Symbol for t in terms.values())
        else between(", ", _written(terms))
    )
    rows = table_rows([*cases(whole.levels)][:: 1 if greatest else -1])
    shown = [*filter(None, rows)]
    cumulative = Potential(Label(""), {z: tuple(values)}, products)
    columns = [
        ((both.shown,), tabulating.values(cumulative, shown)),
        ((_chance(Leaf(z), "=", m, whole).shown,), tabulating.values(whole, shown)),
    ]
    table = tabulating.table_of(rows, columns)
    words = (
        *_naming(network, z, (f"the {kind} of ", *subject)),
        *(
            f" It is {bound} ",
            Leaf(m.lone_generator),
            " just when they all are, and they are independent. The ",
        ),
        "probability of each value is the rise from the row before."
        + not_shown(rows, size(whole.levels)),
    )
    table = replaced(table, header=((Leaf(m.lone_generator),), *table.header[1:]))
    return whole, [Step(words, (Equation((both, formula)),), table, "brief")]
