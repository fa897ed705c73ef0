"""The steps of an entropy and of a divergence: the logarithm term by term, and then its average."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from flint import fmpq

from symbayes.algebra.factors import Function
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, total
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, show, show_value
from symbayes.derivation.formulas import product_of, scaled, sum_of
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Call,
    Equation,
    Label,
    Leaf,
    Negative,
    Node,
    Prose,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    rebuilt,
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.formulas import ending, figure, how_integrated, is_opaque
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.families import wishes
from symbayes.integration.log_densities import LogAverage, Piece, log_average
from symbayes.integration.rule import Named
from symbayes.integration.rules.wording import not_shown, table_rows

_MOST_PIECES = 4  # that are each worked out
_LONGEST_FORMULA = 70


def _heads(variables: Sequence[Symbol]) -> tuple[str, str]:
    names = {x.name for x in variables}
    return naming.density_head(variables), "g" if names & {"p", "q"} else "q"


def divergence_label(variables: Sequence[Symbol]) -> Label:
    p, q = _heads(variables)
    return Label("KL", arguments=(Label(p), " ‖ ", Label(q)))


def _logarithm(variables: Sequence[Symbol], ratio: bool) -> Label:
    """log p(x), or log(p(x)/q(x))."""
    p, q = (Label(head, arguments=naming.names(variables)) for head in _heads(variables))
    return Label("log", arguments=(p, "/", q) if ratio else (p,))


def _mean(subject: Node) -> Label:
    return Label("E", arguments=(subject,), brackets="[]")


def entropy(
    found: LogAverage, variables: Sequence[Symbol], label: Label, value: Kernel
) -> list[Step]:
    return [_definition(variables, False), *_in_numbers(found, variables, label, value, -1)]


def entropy_in_letters(d: LetteredDensity, answer: Answer) -> list[Step] | None:
    if not d.is_family or not answer.kernel.closed:
        return None
    steps = _in_letters(d, None, d.legend, answer)
    return steps and [_definition(d.variables, False), *steps]


def divergence(
    found: LogAverage, variables: Sequence[Symbol], other: Callable[[], Prose], label: Label
) -> list[Step]:
    return [
        _second(variables, other()),
        _definition(variables, True),
        *_in_numbers(found, variables, label, found.value, 1),
    ]


def divergence_in_letters(
    d: LetteredDensity, answer: Answer, form: naming.Form | None
) -> list[Step] | None:
    if not d.is_family or not answer.kernel.closed or form is None or form.cut:
        return None
    legend, arguments = d.legend.copy(), dict(form.named.arguments)
    for x in form.named.symbols:
        legend.reserve(x.name)
    before = len(legend.values)
    for name, value in form.named.arguments.items():
        if not isinstance(value, str | tuple):
            stems = wishes(name, form.named)
            primed = (stem + "'" for stem in stems[:1] if not legend.is_free(stem))
            arguments[name] = legend.given(value, *primed, *stems, squared=name == "variance")
    named, letters = Named(form.named.family, arguments), list(legend.values)[before:]
    if (steps := _in_letters(d, named, legend, answer)) is None:
        return None
    values = (", with ", *legend.listing(letters)) if letters else ()
    second = _second(d.variables, (*naming.Form(named).description(), *values))
    return [second, _definition(d.variables, True), *steps]


def _second(variables: Sequence[Symbol], description: Prose) -> Step:
    p, q = map(Label, _heads(variables))
    verb = " has " if str(description[0]).startswith("the ") else " is "
    words = ("Call that distribution ", p, ". The other, ", q, ",", verb, *description, ".")
    return step(words, detail="brief")


def _definition(variables: Sequence[Symbol], ratio: bool) -> Step:
    subject = "The divergence is " if ratio else "The entropy is minus "
    p = Label(_heads(variables)[0])
    words = (subject, "the average of ", _logarithm(variables, ratio), " under ", p, ", in nats.")
    return step(words, detail="brief")


def _times(c: Scalar, node: Node) -> Node:
    if isinstance(c, fmpq):
        return scaled(c, [node])
    if length(arranged(-c)) < length(arranged(c)):
        return Negative(product_of([arranged(-c), node]))
    return product_of([arranged(c), node])


def _combined(piece: Piece, constant: Node, quantities: Sequence[Node], side: int = 1) -> Node:
    pairs = zip(piece.statistics, quantities, strict=True)
    terms = [_times(s.coefficient * side, node) for s, node in pairs]
    if terms and not piece.constant.coefficient:
        return sum_of(terms)
    parts = constant.terms if isinstance(constant, Sum) else [constant]
    return sum_of([*(part if side > 0 else _opposite(part) for part in parts), *terms])


def _opposite(node: Node) -> Node:
    return node.operand if isinstance(node, Negative) else Negative(node)


def _expansion(piece: Piece, name: Label, constant: Node) -> Equation:
    formula = _combined(piece, constant, [show(s.quantity) for s in piece.statistics])
    posed = Call("log", (Quantity(name, piece.p.kernel / piece.q),))
    return Equation((name, formula), posed=posed, assuming=throughout(piece.p.region))


def _with_log_gamma(node: Node) -> Node:
    if isinstance(node, Call) and node.name == "loggamma":
        return Call("log", (Call("gamma", node.arguments),))
    return rebuilt(node, _with_log_gamma)


def _log_of_constant(piece: Piece) -> Node:
    """Taken apart, or as −log B(a, b) where that is shorter."""
    scale = (piece.p.kernel / piece.q).split(piece.p.region.variables)[1]
    forms = [_with_log_gamma(arranged(piece.constant.exact))]
    if scale.exponent == 0 and all(isinstance(base, Function) for base in scale.powers):
        logs = [_times(e, Call("log", (show(as_kernel(b)),))) for b, e in scale.powers.items()]
        forms += [sum_of(logs)] if logs and scale.coefficient == 1 else []
    return min(forms, key=length)


def _in_letters(
    d: LetteredDensity, other: Named | None, legend: Legend, answer: Answer
) -> list[Step] | None:
    try:
        q = other and [*map(legend.informed, Catalogued.of(other).terms_for(d.variables))]
        found = log_average(d.variables, [*map(legend.informed, d.terms)], q)
        piece, *more = found.pieces
        needs = (c.subs(legend.values) for c in found.conditions)
        if (
            more
            or piece.point
            or not found.value.closed
            or not all(c.symbols or c.holds() for c in needs)
        ):
            return None
        means = [cancel(s.mean.kernel.exact) for s in piece.statistics]
        whole = cancel(found.value.exact) * (1 if other else -1)
    except SymbayesError:
        return None
    constant, formula = _log_of_constant(piece), _with_log_gamma(arranged(whole))
    summed = _combined(piece, constant, [*map(arranged, means)], 1 if other else -1)
    formula = min(formula, summed, key=length)
    if length(formula) > _LONGEST_FORMULA or is_opaque(formula):
        return None
    known = tuple(dict.fromkeys((*d.known, *legend.facts, *found.conditions)))
    chain = _expansion(piece, _logarithm(d.variables, other is not None), constant)
    steps = [Step(("Take the logarithm, factor by factor.",), (chain,), detail="brief")]
    chains = tuple(
        Equation(
            (_mean(quoted(s.quantity)), arranged(mean)),
            posed=posed_as([piece.p * s.quantity]),
            assuming=known,
        )
        for s, mean in zip(piece.statistics, means, strict=True)
    )
    if chains:
        words = (
            "Under ",
            *d.name,
            f", {'each term has' if chains[1:] else 'that has'} a known mean.",
        )
        digamma = " Here ψ is the digamma function." * ("gamma" in repr([*map(arranged, means)]))
        steps.append(Step((*words, *filter(None, [digamma])), chains, detail="brief"))
    scope = LetteredDensity(replace(d.lettered, legend=legend))
    last = "Put those in." if chains else "It is a constant, and so its own average."
    return [*steps, scope.by_formula((last,), answer, formula)]


def _in_numbers(
    found: LogAverage, variables: Sequence[Symbol], label: Label, value: Kernel, side: int
) -> Iterator[Step]:
    pieces, name = found.pieces, _logarithm(variables, side > 0)
    known = tuple(c.expression() for c in found.conditions)
    if not any(piece.p.region.axes for piece in pieces):
        yield from _by_table(pieces, variables, label, value, side)
        return
    if len(pieces) > _MOST_PIECES:
        words = f"Add up its integrals on the {len(pieces)} parts, found {how_integrated(value)}."
        yield closing(words, label, value=value)
        return
    parts = []
    for piece in pieces:
        steps, part = _of_piece(piece, name, len(pieces) > 1, side)
        yield from (replace(s, assuming=known) for s in steps)
        parts.append(part)
    summed = sum_of(parts)
    last = ending(value) if not value.flat.symbols else (show_value(value),)
    chain = replace(equation(label, summed, *last), value=value)
    yield Step(("Put those in.",), (chain,), detail="brief", assuming=known)


def _of_piece(piece: Piece, name: Label, several: bool, side: int) -> tuple[list[Step], Node]:
    """The steps on one piece, and its share of the average."""
    at = [w for x, v in piece.point for w in (" at ", Leaf(x), " = ", quoted(v))]
    place = (*at, *naming.where(piece.p))
    constant = figure(piece.constant)
    words = ("Take the logarithm, factor by factor", *[","] * bool(place), *place, ".")
    steps = [Step(words, (_expansion(piece, name, constant),), detail="brief", particular=several)]
    chains = []
    for s in piece.statistics:
        own = s.mean.kernel
        first = show_integral([piece.p * s.quantity]) if several else _mean(quoted(s.quantity))
        last = ending(own) or (show_value(own),)
        chains.append(Equation((first, *last), value=own))
    if chains:
        how = how_integrated(total(s.mean.kernel for s in piece.statistics))
        subject = "The share of each term in the average" if several else "The mean of each term"
        steps.append(Step((f"{subject} is found {how}.",), tuple(chains), detail="brief"))
    weighed = constant if piece.mass == ONE else product_of([figure(piece.mass), constant])
    return steps, _combined(piece, weighed, [figure(s.mean.kernel) for s in piece.statistics], side)


def _by_table(
    pieces: Sequence[Piece], variables: Sequence[Symbol], label: Label, value: Kernel, side: int
) -> Iterator[Step]:
    p, q = (Label(head, arguments=naming.names(variables)) for head in _heads(variables))
    name, shown = _logarithm(variables, side > 0), table_rows(range(len(pieces)))
    term = Label("", arguments=(*["−"] * (side < 0), p, " ", name))
    header = (*((Leaf(x),) for x in variables), (p,), *[(q,)] * (side > 0), (term,))

    def row(piece: Piece) -> tuple[Prose, ...]:
        cells = (piece.p.kernel, *[piece.q] * (side > 0), piece.value * side)
        return (*((quoted(v),) for _, v in piece.point), *((figure(cell),) for cell in cells))

    rows = tuple(None if i is None else row(pieces[i]) for i in shown)
    words = "Each value that has probability gives one term." + not_shown(shown, len(pieces))
    yield Step((words,), table=Table(header, rows, keys=len(variables)), detail="brief")
    yield closing("Add up the last column.", label, value=value)
