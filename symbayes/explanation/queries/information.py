"""The working of a Fisher information: log-likelihood, second derivatives and expectations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import sympy

from symbayes.algebra.kernel import Kernel, power
from symbayes.algebra.regions import Condition, Region
from symbayes.algebra.signs import sign_on
from symbayes.derivation.arithmetic import put_in
from symbayes.derivation.claims import as_derivative, closing
from symbayes.derivation.display import quoted, settled, show_arranged
from symbayes.derivation.formulas import listed, number, product_of, show_expression, sum_of
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.shortest_forms import abbreviated, arranged, length, minus_signs
from symbayes.derivation.tree import (
    IT,
    Call,
    Claimed,
    Equation,
    Label,
    Leaf,
    Matrix,
    Negative,
    Node,
    Power,
    Prose,
    Step,
    Table,
    equation,
)
from symbayes.exact.factoring import cancel
from symbayes.exact.polynomials import derivative, linear
from symbayes.exact.scalars import (
    NO_SYMBOLS,
    Poly,
    Scalar,
    Symbol,
    add,
    from_sympy,
    symbols_of,
    to_sympy,
    variable,
)
from symbayes.explanation import naming
from symbayes.integration.engine import Worked
from symbayes.integration.information import (
    Branch,
    Information,
    Pair,
    differentiated,
    oriented,
    pairs_of,
)
from symbayes.integration.rules.wording import MOST_ROWS, not_shown, table_rows
from symbayes.runtime.records import record


@record
class Observation:
    """One observation's information in the `letters` of its family, which stand for numbers or
    for formulas in the `parameters`. It is the sum of that of so many `draws`."""

    description: Prose
    information: Information
    parameters: tuple[Symbol, ...]
    letters: Mapping[Symbol, Scalar]
    draws: Scalar

    @property
    def links(self) -> dict[Symbol, Scalar]:
        return {x: s for x, s in self.letters.items() if x in self.information.parameters}

    def slopes(self, x: Symbol) -> dict[Symbol, Scalar]:
        """The derivative in a parameter of each argument that holds it."""
        formulas = {a: self.links.get(a, variable(a)) for a in self.information.parameters}
        return {a: cancel(derivative(s, x)) for a, s in formulas.items() if x in symbols_of(s)}

    def in_argument(self, a: Symbol, slope: Scalar) -> Scalar:
        """A slope in terms of the argument, where that is shorter: p(1 − p) for a logit."""
        link = to_sympy(self.links.get(a, variable(a)))
        if len(growth := link.atoms(sympy.exp)) != 1:
            return slope
        (g,), u = growth, sympy.Dummy()
        top, bottom = link.xreplace({g: u}).as_numer_denom()
        if not (line := linear(from_sympy(top - a * bottom), u)):
            return slope
        inverse = to_sympy(-line[0] / line[1])
        found = cancel(from_sympy(to_sympy(slope).subs(g, u).xreplace({u: inverse})))
        return min(slope, found, key=lambda s: length(arranged(s)))


def derivative_label(head: str, by: Sequence[Symbol], among: Sequence[Symbol]) -> Label:
    """ℓ″(θ) in one parameter, and ∂²ℓ/∂μ∂σ in several."""
    if not among[1:]:
        return Label(head + "'" * len(by), arguments=naming.names(among))
    return _partial(Label(head), by)


def _partial(of: Node, by: Sequence[Symbol]) -> Label:
    sign, two = Label("∂"), quoted(2)
    below: list[Node] = [part for x in by for part in (sign, Leaf(x))]
    if by[1:] and by[0] == by[1]:
        below = [sign, Power(Leaf(by[0]), two)]
    return Label("", arguments=(Power(sign, two) if by[1:] else sign, of, "/", *below))


def label(pair: Pair, parameters: Sequence[Symbol]) -> Label:
    """I(θ), or for an entry of a matrix I₁₂(μ, σ)."""
    places = [str(parameters.index(x) + 1) for x in pair] if parameters[1:] else []
    return Label("I", ("," * (len(parameters) > 9)).join(places), naming.names(parameters))


def signed(s: Scalar, region: Region) -> Node:
    """At its shortest, unless that hides the sign of a factor."""
    plain, kernel = arranged(s), oriented(s, region)
    sums = [b for b in kernel.powers if isinstance(b, Poly) and len(b.terms) > 1]
    if not any(minus_signs(arranged(b)) and sign_on(b, region) for b in sums):
        return plain
    free = [b for b in sums if kernel.powers[b] == 1 and sign_on(b, region) is None]
    if kernel.coefficient < 0 and free:  # a factor that changes sign takes the minus
        kernel = -kernel / power(free[0], 1) * power(-free[0], 1)
    size = show_arranged(kernel if kernel.coefficient > 0 else -kernel)
    found = size if kernel.coefficient > 0 else Negative(size)
    return found if length(found) <= length(plain) + 2 else plain


def added(terms: Sequence[Scalar], region: Region) -> Node:
    """Term by term, with those subtracted last; or as one formula if that is far shorter."""
    apart = sum_of(
        sorted((signed(s, region) for s in terms), key=lambda t: isinstance(t, Negative))
    )
    whole = signed(cancel(add(terms)), region)
    return whole if not terms or 3 * length(whole) < 2 * length(apart) else apart


def unprinted(claimed: Claimed) -> Equation:
    """What a formula claims, for a step that does not print it."""
    sides = tuple(put_in(side, {IT: claimed.shown}) for side in claimed.claim.sides)
    return replace(claimed.claim, sides=sides)


def matrix(entries: Mapping[Pair, Node], symbols: Sequence[Symbol]) -> Matrix:
    """A symmetric matrix, from the entries on and above its diagonal."""
    cells = (entries[(x, y) if (x, y) in entries else (y, x)] for x in symbols for y in symbols)
    return Matrix(tuple(cells), len(symbols))


def steps(
    seen: Observation, values: Mapping[Pair, Kernel], known: tuple[Condition, ...]
) -> Iterator[Step]:
    """From the density to each of some `values`, which hold where the conditions `known` do."""
    own = seen.information
    yield from derivatives(seen)
    head = "I" if seen.draws == 1 else "J"
    *first, last = _over_table(own, head) if own.tabulated else _expectations(own)
    yield from first
    held = NO_SYMBOLS.union(*(symbols_of(own.at(*pair)) for pair in own.summands))
    if not seen.links and held.isdisjoint(seen.letters) and seen.draws == 1:
        asked = zip(own.summands, last.equations, strict=True)
        yield replace(last, equations=tuple(e for pair, e in asked if pair in values))
        return
    yield last
    chains = []
    for pair, value in values.items():
        ending = [arranged(cancel(value.exact))] if value.flat.symbols else settled(value)
        chain = equation(label(pair, seen.parameters), _carried(seen, pair), *ending)
        chains.append(replace(chain, value=value, assuming=known, where=_definitions(seen)))
    yield _last(seen, tuple(chains), known)


def derivatives(seen: Observation) -> Iterator[Step]:
    """The log-likelihood of one observation, and its derivatives."""
    own = seen.information
    names = naming.names(own.parameters)
    opening = ("Take one observation ", *naming.names(own.data), *seen.description)
    if own.tabulated:
        yield from _table(own, opening, categories=seen.draws != 1)
        return
    for i, branch in enumerate(own.branches):
        known = (*own.given, *throughout(branch.term.region))
        logarithm, mark = (
            sum_of([*map(_with_plain_logarithms, branch.logarithm)]),
            "" if own.smooth else str(i + 1),
        )
        varying = branch.term.kernel.flat.split(frozenset(own.parameters))[0]
        posed = Call("log", (show_arranged(varying),))
        chain = Equation((Label("ℓ", mark, names), logarithm), posed=posed, assuming=known)
        words: Prose = (*opening, ". Its" if own.smooth else ". Its distribution is in parts.")
        if not own.smooth:
            words = (
                *words * (i == 0),
                " " * (i == 0) + "On the part",
                *_place(own, branch),
                ", the",
            )
        words += (" log-likelihood, less the terms that are free of ", *names, ", is")
        slopes = {
            x: added(differentiated(branch.logarithm, x), branch.term.region)
            for x in own.parameters
        }
        found = [_derived([x], own, slope, logarithm, known, mark) for x, slope in slopes.items()]
        if not own.smooth:
            yield Step(words, (chain, *found), detail="brief")
            continue
        yield Step(words, (chain,), detail="brief")
        for x, y in pairs_of(own.parameters):
            second = added(differentiated(branch.logarithm, x, y), branch.term.region)
            found.append(_derived([x, y], own, second, slopes[x], known))
        yield Step(("Differentiate twice.", *_polygammas(own)), tuple(found), detail="brief")


def _with_plain_logarithms(s: Scalar) -> Node:
    """log(1 + (y − θ)²), and not its expansion."""
    sums = (log.args[0] for log in to_sympy(s).atoms(sympy.log) if log.args[0].is_Add)
    return abbreviated(arranged(s), {show_expression(u): arranged(from_sympy(u)) for u in sums})


def _place(own: Information, branch: Branch) -> Prose:
    if branch.value is None:
        return naming.where(branch.term) or (" that is left",)
    return (" at ", Label("", arguments=(Leaf(own.data[0]), " = ", quoted(branch.value))))


def _polygammas(own: Information) -> Prose:
    slopes = (to_sympy(b.score(x)) for b in own.branches for x in own.parameters)
    if not any(slope.has(sympy.polygamma) for slope in slopes):
        return ()
    return (
        *(" The digamma function ", Label("ψ"), " is the derivative of log ", Label("Γ")),
        *(", and the trigamma function ", Label("ψ'"), " is that of ", Label("ψ"), "."),
    )


def _derived(
    by: Sequence[Symbol],
    own: Information,
    slope: Node,
    of: Node,
    known: Sequence[Condition],
    mark: str = "",
) -> Equation:
    name = derivative_label("ℓ", by, own.parameters)
    if mark:
        name = Label("S", mark, (Leaf(by[0]),))
    return Equation((name, as_derivative(slope, of, by[-1], known)))


def _table(own: Information, opening: Prose, categories: bool) -> Iterator[Step]:
    pairs, claims = pairs_of(own.parameters), []
    rows: list[tuple[Prose, ...] | None] = []
    shown = table_rows(own.branches)
    for branch in shown:
        if branch is None:
            rows.append(None)
            continue
        assert branch.value is not None
        chance, cells = arranged(cancel(branch.term.kernel.exact)), []
        for x, y in pairs:
            slope = arranged(branch.score(x))
            second = arranged(cancel(derivative(branch.score(x), y)))
            claims.append(unprinted(as_derivative(slope, Call("log", (chance,)), x, own.given)))
            cells.append((as_derivative(second, slope, y, own.given),))
        value = branch.value + int(categories)  # a reader numbers them from 1
        rows.append(((quoted(value),), (quoted(branch.term.kernel, chance),), *cells))
    header = (derivative_label("ℓ", pair, own.parameters) for pair in pairs)
    words = (
        *(*opening, ". Its log-likelihood ", Label("ℓ"), " is the logarithm of the probability "),
        "of its value. Differentiate that twice." + not_shown(shown, len(own.branches)),
    )
    first = ("category" if categories else "value",)
    table = Table((first, ("probability",), *((h,) for h in header)), tuple(rows))
    assuming = tuple(c.expression() for c in own.given)
    yield Step(words, table=table, detail="brief", claims=tuple(claims), assuming=assuming)


def _over_table(own: Information, head: str) -> Iterator[Step]:
    chains = []
    for pair, summands in own.summands.items():
        terms = [arranged(s.coefficient) for s in summands if s.coefficient != 0]
        sides = [sum_of(terms)] * (len(terms) <= MOST_ROWS)
        chains.append(_entry(own, pair, *sides, head=head))
    words = (
        "The information is minus the expected second derivative. Weight each row by its ",
        "probability, add, and change the sign.",
    )
    yield Step(words, tuple(chains), detail="brief")


def _entry(own: Information, pair: Pair, *sides: Node, head: str = "I") -> Equation:
    name = replace(label(pair, own.parameters), head=head)
    chain = equation(name, *sides, arranged(own.at(*pair)))
    known = (*own.given, *own.conditions)
    posed = sides[0] if own.data[1:] else posed_as(own.definition(pair))  # too costly a check
    return replace(chain, posed=posed, assuming=known)


def _expectations(own: Information) -> Iterator[Step]:
    if not own.smooth:
        words: Prose = (
            *("The score ", Label("S"), " is the slope of the log-likelihood. The information is "),
            "its expected square"
            if not own.parameters[1:]
            else "the expected product of two scores",
            ", which needs no second derivative where the parts meet.",
        )
        chains = (_entry(own, pair, show_integral(own.definition(pair))) for pair in own.summands)
        yield Step(words, tuple(chains), detail="brief")
        return
    known, means = (*own.given, *own.conditions), {}
    for s in (s for row in own.summands.values() for s in row if s.worked):
        name = Label("E", arguments=(quoted(s.quantity, arranged(s.quantity)),), brackets="[]")
        posed = posed_as(own.branches[0].weighted(s.quantity))
        means[s.quantity] = Equation((name, arranged(s.mean)), posed=posed, assuming=known)
    data = naming.names(own.data)
    if means:
        yield Step(("Average over ", *data, "."), tuple(means.values()), assuming=_relations(known))
    entries = []
    for pair, summands in own.summands.items():
        terms = [_times(s.coefficient, s.mean) for s in summands if s.mean != 0]
        terms.sort(key=lambda term: isinstance(term, Negative))
        entries.append(_entry(own, pair, sum_of(terms)))
    words = (
        "The information is minus the expected second derivative",
        *(() if means else (", which here does not depend on ", *data)),
        ".",
    )
    yield Step(words, tuple(entries), detail="brief")


def _relations(known: Sequence[Condition]) -> tuple[sympy.Expr, ...]:
    return tuple(c.expression() for c in known)


def _times(coefficient: Scalar, mean: Scalar) -> Node:
    """A product with nothing cancelled, and its sign in front."""
    nodes = [Negative(number(1)) if s == -1 else arranged(s) for s in (coefficient, mean)]
    sizes = [node.operand if isinstance(node, Negative) else node for node in nodes]
    sizes = [node for node in sizes if node != number(1)]
    found = product_of(sizes, dotted=True)
    return Negative(found) if sum(isinstance(n, Negative) for n in nodes) % 2 else found


def _definitions(seen: Observation) -> tuple[tuple[Symbol, Node], ...]:
    """The arguments that keep their letters: each whose formula would make a tower of fractions."""
    formulas = ((a, arranged(s)) for a, s in seen.links.items())
    return tuple((a, node) for a, node in formulas if not isinstance(node, Leaf))


def _carried(seen: Observation, pair: Pair) -> Node:
    """An entry as a sum over the family's arguments, not yet simplified."""
    own, terms, kept = seen.information, [], dict(_definitions(seen))
    values = {x: arranged(s) for x, s in seen.letters.items() if x not in kept}
    for a, first in seen.slopes(pair[0]).items():
        for b, second in seen.slopes(pair[1]).items():
            both = seen.in_argument(a, first), seen.in_argument(b, second)
            slopes = [arranged(s) for s in both if s != 1]
            if slopes[1:] and both[0] == both[1]:
                slopes = [Power(slopes[0], number(2))]
            draws = [arranged(seen.draws)] * (seen.draws != 1)
            factors = (*draws, put_in(arranged(own.at(a, b)), values), *slopes)
            if own.at(a, b) != 0:
                terms.append(product_of(factors, dotted=True))
    return sum_of(terms)


def _last(seen: Observation, chains: tuple[Equation, ...], known: Sequence[Condition]) -> Step:
    if seen.draws != 1:
        words: Prose = ("The information of ", quoted(seen.draws), " independent draws adds up.")
        return Step(words, chains, detail="brief")
    named = (
        Label("", arguments=(Leaf(x), " = ", quoted(s, arranged(s))))
        for x, s in seen.letters.items()
    )
    words = ("Here ", *listed(named), ".")
    slopes = [
        Equation(
            (
                _partial(Leaf(a), [x]),
                as_derivative(arranged(slope), arranged(seen.links[a]), x, known),
                *(arranged(s) for s in [seen.in_argument(a, slope)] if s != slope),
            ),
            assuming=tuple(known),
            where=_definitions(seen),
        )
        for x in seen.parameters
        for a, slope in seen.slopes(x).items()
        if a in seen.links
    ]
    if slopes and len(seen.parameters) == len(seen.information.parameters) == 1:
        words += (" By the chain rule, the information is multiplied by the square of the slope.",)
    elif slopes:
        words += (
            " By the chain rule, multiply each entry by the slopes of its two arguments, ",
            "and add.",
        )
    return Step(words, (*slopes, *chains), detail="brief", particular=True)


def by_integration(
    seen: Observation, pair: Pair, name: Node, point: Prose, worked: Worked
) -> Iterator[Step]:
    """An entry at one point, where it has no formula."""
    yield from derivatives(seen)
    words = (
        "The information is also the expected product of two first derivatives. It has no ",
        *("formula here, so put in ", *point, " first."),
    )
    yield closing(words, name, show_integral(worked.terms, worked.value), value=worked.kernel)
