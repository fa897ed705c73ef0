"""The steps of an entropy and of a divergence: the logarithm term by term, and then its average."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import sympy
from flint import fmpq

from symbayes.algebra.kernel import ONE, Kernel, exponential, total
from symbayes.derivation.claims import closing
from symbayes.derivation.display import quoted, short_formula, show, show_value
from symbayes.derivation.formulas import between, number, product_of, scaled, sum_of
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.parts import walk
from symbayes.derivation.shortest_forms import arranged, length
from symbayes.derivation.tree import (
    Call,
    Equation,
    Fraction,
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
    step,
)
from symbayes.errors import SymbayesError
from symbayes.exact.factoring import cancel
from symbayes.exact.scalars import Scalar, Symbol, from_sympy, to_sympy
from symbayes.explanation import naming
from symbayes.explanation.catalogue import Catalogued
from symbayes.explanation.letters.formulas import ending, figure, how_integrated, is_opaque
from symbayes.explanation.letters.legend import Legend
from symbayes.explanation.queries.density import Answer, LetteredDensity
from symbayes.explanation.queries.families import wishes
from symbayes.integration.log_densities import LogAverage, Piece, log_average
from symbayes.integration.rule import Named
from symbayes.integration.rules.wording import not_shown, table_rows
from symbayes.runtime.records import record

_PAIRS = (("p", "q"), ("f", "g"), ("u", "w"))
_MOST_PIECES = 4  # that are each worked out
_LOG_LENGTH = 3  # in letters' worth
_LONGEST_FORMULA = 70


@record
class Names:
    """Of the variables, and of one density or two."""

    variables: tuple[Symbol, ...]
    heads: tuple[str, ...]

    @classmethod
    def of_one(cls, variables: tuple[Symbol, ...]) -> Names:
        return cls(variables, ("p",))

    @classmethod
    def of_two(cls, variables: tuple[Symbol, ...], letters: Iterable[Symbol]) -> Names:
        taken = {x.name for x in (*variables, *letters)}
        return cls(variables, next((pair for pair in _PAIRS if taken.isdisjoint(pair)), _PAIRS[0]))

    @property
    def side(self) -> int:
        """The sign of the average."""
        return 1 if self.heads[1:] else -1

    @property
    def divergence(self) -> Label:
        return Label("KL", arguments=between(" ‖ ", map(Label, self.heads)))

    @property
    def densities(self) -> list[Label]:
        return [Label(head, arguments=naming.names(self.variables)) for head in self.heads]

    @property
    def logarithm(self) -> Label:
        """log p(x), or log(p(x)/q(x))."""
        return Label("log", arguments=between("/", self.densities))


def _mean(subject: Node) -> Label:
    return Label("E", arguments=(subject,), brackets="[]")


def entropy(found: LogAverage, names: Names, label: Label, value: Kernel) -> list[Step]:
    return [_definition(names), *_in_numbers(found, names, label, value)]


def entropy_in_letters(d: LetteredDensity, answer: Answer, names: Names) -> list[Step] | None:
    if not d.is_family or not answer.kernel.closed:
        return None
    steps = _in_letters(d, None, d.legend, names, answer)
    return steps and [_definition(names), *steps]


def divergence(found: LogAverage, names: Names, other: Callable[[], Prose]) -> list[Step]:
    working = _in_numbers(found, names, names.divergence, found.value)
    return [_second(names, other()), _definition(names), *working]


def divergence_in_letters(
    d: LetteredDensity, answer: Answer, form: naming.Form | None, names: Names
) -> list[Step] | None:
    if not d.is_family or not answer.kernel.closed or form is None or form.cut:
        return None
    legend, arguments = d.legend.copy(), dict(form.named.arguments)
    if (prior := _as_prior(d, form)) and (steps := _in_letters(d, prior, legend, names, answer)):
        second = _second(names, ("its prior, ", *naming.Form(prior).description()))
        return [second, _definition(names), *steps]
    for x in form.named.symbols:
        legend.reserve(x.name)
    before = len(legend.values)
    for name, value in form.named.arguments.items():
        if not isinstance(value, str | tuple):
            stems = wishes(name, form.named)
            primed = (stem + "'" for stem in stems[:1] if not legend.is_free(stem))
            arguments[name] = legend.given(value, *primed, *stems, squared=name == "variance")
    named, letters = Named(form.named.family, arguments), list(legend.values)[before:]
    if (steps := _in_letters(d, named, legend, names, answer)) is None:
        return None
    values = (", with ", *legend.listing(letters)) if letters else ()
    second = _second(names, (*naming.Form(named).description(), *values))
    return [second, _definition(names), *steps]


def _as_prior(d: LetteredDensity, form: naming.Form) -> Named | None:
    """A posterior's prior, which has its letters already, if that is the other distribution."""
    prior = d.lettered.prior
    if prior is None or prior.family != form.named.family or len(d.variables) != 1:
        return None
    terms = (term.subs(d.legend.values) for term in Catalogued.of(prior).terms_for(d.variables))
    own = naming.recognise(d.variables, [*filter(None, terms)])
    other = naming.recognise(d.variables, form.usual(d.variables) or ())
    return prior if own and other and not own.cut and own.named == other.named else None


def _second(names: Names, description: Prose) -> Step:
    p, q = map(Label, names.heads)
    verb = " has " if str(next(filter(None, description))).startswith("the ") else " is "
    words = ("Call that distribution ", p, ". The other, ", q, ",", verb, *description, ".")
    return step(words, detail="brief")


def _definition(names: Names) -> Step:
    subject = "The divergence is " if names.side > 0 else "The entropy is minus "
    under = (" under ", Label(names.heads[0])) if names.side > 0 else ()
    return step((subject, "the average of ", names.logarithm, *under, ", in nats."), detail="brief")


def _times(c: Scalar, node: Node) -> Node:
    if isinstance(c, fmpq):
        return scaled(c, [node])
    if length(arranged(-c)) < length(arranged(c)):
        return Negative(_times(-c, node))
    if isinstance(shown := arranged(c), Fraction) and shown.numerator == number(1):
        return Fraction(node, shown.denominator)
    return product_of([shown, node])


def _combined(piece: Piece, constant: Node, quantities: Sequence[Node], side: int = 1) -> Node:
    pairs = zip(piece.statistics, quantities, strict=True)
    terms = [_times(s.coefficient * side, node) for s, node in pairs]
    return _with_constant(piece, constant, terms, side)


def _with_constant(piece: Piece, constant: Node, terms: Sequence[Node], side: int) -> Node:
    if terms and not piece.constant.coefficient:
        return sum_of(terms)
    parts = constant.terms if isinstance(constant, Sum) else [constant]
    found = [*(part if side > 0 else _opposite(part) for part in parts), *terms]
    first = next((i for i, term in enumerate(found) if not isinstance(term, Negative)), 0)
    return sum_of([found.pop(first), *found])


def _opposite(node: Node) -> Node:
    if isinstance(node, Quantity):
        return figure(-node.meaning)
    return node.operand if isinstance(node, Negative) else Negative(node)


def _shown(quantity: Kernel) -> Node:
    expr = to_sympy(quantity.exact)
    if isinstance(expr, sympy.log):
        return Call("log", (arranged(from_sympy(expr.args[0])),))
    return show(quantity)


def _expansion(piece: Piece, name: Label, constant: Node) -> Equation:
    formula = _combined(piece, constant, [_shown(s.quantity) for s in piece.statistics])
    posed = Call("log", (Quantity(name, piece.p.kernel / piece.q),))
    return Equation((name, formula), posed=posed, assuming=throughout(piece.p.region))


def _log_of_constant(piece: Piece) -> Node:
    """Taken apart, or as −log B(a, b) where that is shorter."""
    scale, forms = piece.scale, [arranged(piece.constant.exact)]
    if (plain := scale / exponential(scale.exponent)) != ONE:
        logs = Call("log", (show(plain),)), Negative(Call("log", (show(plain**-1),)))
        rest = [arranged(scale.exponent)] * (scale.exponent != 0)
        forms += (sum_of([log, *rest]) for log in logs)
    return min(forms, key=length)


def _summed(piece: Piece, constant: Node, means: Sequence[Scalar], side: int) -> Node:
    """With the means put in, and each product cancelled if that shortens it."""
    pairs = ((s.coefficient * side, mean) for s, mean in zip(piece.statistics, means, strict=True))
    terms = [min(_times(c, arranged(m)), arranged(cancel(c * m)), key=length) for c, m in pairs]
    return _with_constant(piece, constant, terms, side)


def _effort(formula: Node) -> float:
    """Its length, in which a logarithm counts for more: log(2πσ²) is better left whole."""
    logs = sum(isinstance(part, Call) and part.name == "log" for part in walk(formula))
    return length(formula) + _LOG_LENGTH * logs


def _term_at(kernels: Sequence[Kernel], x: Symbol, value: Scalar, side: int) -> Node:
    """p log(p/q), or −p log p."""
    p, *q = (arranged(cancel(kernel.subs({x: value}).exact)) for kernel in kernels)
    term = product_of([p, Call("log", (Fraction(p, *q) if q else p,))])
    return term if side > 0 else Negative(term)


def _in_letters(
    d: LetteredDensity, other: Named | None, legend: Legend, names: Names, answer: Answer
) -> list[Step] | None:
    try:
        second = Catalogued.of(other).terms_for(d.variables) if other else ()
        legend.assume(*(c for term in second for c in term.region.given))
        q = other and [*map(legend.informed, second)]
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
        means = [cancel(s.mean.exact) for s in piece.statistics]
        whole = cancel(found.value.exact) * names.side
    except SymbayesError:
        return None
    scope = LetteredDensity(replace(d.lettered, legend=legend))
    if (
        (axis := d.support)
        and axis.discrete
        and (axis.lower, axis.upper) == (fmpq(0), fmpq(1))
        and not second[1:]
    ):
        kernels = [piece.p.kernel, *[piece.q] * bool(other)]
        if any(legend.value(k.subs({d.x: fmpq(v)}).exact) == 0 for k in kernels for v in (0, 1)):
            return None  # 0 log 0 is no formula to put numbers into
        terms = [_term_at(kernels, d.x, fmpq(v), names.side) for v in (1, 0)]
        return [
            scope.by_formula(("Each of the two values gives one term.",), answer, sum_of(terms))
        ]
    constant, formula = _log_of_constant(piece), arranged(whole)
    summed = _summed(piece, constant, means, names.side)
    formula = min(summed, formula, key=_effort)
    if not legend.values:  # in the user's own letters, it ends as the answer prints
        formula = short_formula(answer.kernel) or formula
    if length(formula) > _LONGEST_FORMULA or is_opaque(formula):
        return None
    known = tuple(dict.fromkeys((*d.known, *legend.facts, *found.conditions)))
    chain = _expansion(piece, names.logarithm, constant)
    steps = [Step(("Take the logarithm, factor by factor.",), (chain,), detail="brief")]
    chains = tuple(
        Equation(
            (_mean(quoted(s.quantity, _shown(s.quantity))), arranged(mean)),
            posed=posed_as([piece.p * s.quantity]),
            assuming=known,
        )
        for s, mean in zip(piece.statistics, means, strict=True)
    )
    if chains:
        words = ("Under ", *d.name, ", each term has a known mean.")
        steps.append(Step(words, chains, detail="brief"))
    last = "Put those in." if chains else "It is a constant, and so its own average."
    return [*steps, scope.by_formula((last,), answer, formula)]


def _in_numbers(found: LogAverage, names: Names, label: Label, value: Kernel) -> Iterator[Step]:
    pieces, name, side = found.pieces, names.logarithm, names.side
    known = tuple(c.expression() for c in found.conditions)
    if not any(piece.p.region.axes for piece in pieces):
        yield from _by_table(pieces, names, label, value)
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
        own = s.mean
        first = (
            show_integral([piece.p * s.quantity])
            if several
            else _mean(quoted(s.quantity, _shown(s.quantity)))
        )
        last = ending(own) or (show_value(own),)
        chains.append(Equation((first, *last), value=own))
    if chains:
        closed = {s.mean.closed for s in piece.statistics}
        how = how_integrated(total(s.mean for s in piece.statistics))
        how = f"exactly, or else {how}" if len(closed) > 1 else how
        subject = "The share of each term in the average" if several else "The mean of each term"
        steps.append(Step((f"{subject} is found {how}.",), tuple(chains), detail="brief"))
    weighed = constant if piece.mass == ONE else product_of([figure(piece.mass), constant])
    return steps, _combined(piece, weighed, [figure(s.mean) for s in piece.statistics], side)


def _by_table(pieces: Sequence[Piece], names: Names, label: Label, value: Kernel) -> Iterator[Step]:
    variables, side, shown = names.variables, names.side, table_rows(range(len(pieces)))
    term = Label("", arguments=(*["−"] * (side < 0), names.densities[0], " ", names.logarithm))
    header = tuple((node,) for node in (*map(Leaf, variables), *names.densities, term))

    def row(piece: Piece) -> tuple[Prose, ...]:
        cells = (piece.p.kernel, *[piece.q] * (side > 0), piece.value * side)
        return (*((quoted(v),) for _, v in piece.point), *((figure(cell),) for cell in cells))

    rows = tuple(None if i is None else row(pieces[i]) for i in shown)
    words = "Each value that has probability gives one term." + not_shown(shown, len(pieces))
    yield Step((words,), table=Table(header, rows, keys=len(variables)), detail="brief")
    yield closing("Add up the last column.", label, value=value)
