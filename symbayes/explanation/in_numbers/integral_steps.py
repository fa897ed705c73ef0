"""The steps of a worked integral: each rule's own, joined by the arithmetic between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, takewhile

from flint import fmpq

from symbayes.algebra.curved_cuts import curved_slices
from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power
from symbayes.algebra.regions import Axis, Integers, Points, Region, whole_number
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import add_fractions, divide_fractions, multiply_fractions
from symbayes.derivation.claims import answering, aside, citing, closing, evaluation
from symbayes.derivation.compact import compact, in_fractions, reduced
from symbayes.derivation.display import quoted, quoted_end, settled, show, show_value
from symbayes.derivation.formulas import between, elided, joined, listed
from symbayes.derivation.identities import stated_once
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.parts import walk
from symbayes.derivation.shortest_forms import length
from symbayes.derivation.tree import (
    IT,
    Claimed,
    Equation,
    Fraction,
    Integral,
    Leaf,
    Minor,
    Node,
    Number,
    Product,
    Prose,
    Quantity,
    Step,
    Sum,
    Summation,
    Table,
    equation,
    step,
)
from symbayes.exact.scalars import Symbol, variable
from symbayes.integration.engine import ENGINE, Move, Part, Stage, Worked
from symbayes.integration.rule import ChangeOfVariables, Factored, Integrand
from symbayes.integration.rules.wording import introduced, scaled, table_rows

_PARTS_WORKED = 3  # of several like integrals, only so many are worked in full
_CANCELLING_DIGITS = 2000  # of constants whose product may be 1
_REMAINING = ("Apart from constant factors, what remains is ",)
_LONGEST_LEFT = 40  # symbols in an integrand that is only handed to quadrature
_HEAP = (
    "One of the two integrals has a formula, which is too long to be worth writing out. The other "
    "is found numerically, to certified digits."
)
_BOARD_DIGITS = 40  # of fractions whose arithmetic is shown as if done by hand


def show_cells(worked: Worked) -> Node:
    """An integral as the sum of its cells, each with its constant gathered."""
    return show_integral([reduced(part.term) for part in worked.parts], worked.value)


def working(worked: Worked, label: Node, constant: str = "the constant factor") -> Iterator[Step]:
    """The steps from an integral, once posed, to `label` = its value and decimal.

    `constant` says in words what stands outside the integral.
    """
    steps = list(_worked_steps(worked, constant))
    last = steps.pop() if steps and steps[-1].equations and not steps[-1].table else None
    if last is None:
        steps.append(closing("So", label, value=worked.kernel))
    else:
        for i in takewhile(lambda i: steps[i].identity, reversed(range(len(steps)))):
            steps[i] = replace(steps[i], detail="brief")  # the last step applies them
        *earlier, chain = last.equations
        posed = list(map(_whole, worked.parts[:1]))
        sides = [side for side in chain.sides if side not in posed]
        if sides[-1:] == [compact(worked.value)]:
            del sides[-1]  # the same value follows, in full
        answer = evaluation(label, *sides, value=worked.kernel)
        claims = (*last.claims, chain)  # which keeps the question that the chain itself answers
        steps.append(replace(last, equations=(*earlier, answer), detail="brief", claims=claims))
    return assuming([*steps[:-1], citing(steps[-1], steps)], worked)


def assuming(steps: Iterable[Step], worked: Worked) -> Iterator[Step]:
    """The steps, each told what the integral assumes of its symbols."""
    known = tuple(c.expression() for c in worked.conditions)
    return (replace(s, assuming=s.assuming + known) for s in steps)


def _worked_steps(worked: Worked, constant: str) -> Iterator[Step]:
    parts = worked.parts
    if not parts:
        yield step("No value that the parameters can take contributes anything.", show(0))
    elif len(parts) == 1:
        yield from _part_steps(parts[0], constant)
    else:
        yield from _sum_steps(parts, worked.value)


def _sum_steps(parts: tuple[Part, ...], value: Kernel) -> Iterator[Step]:
    few = len(parts) <= _PARTS_WORKED
    places = _places(parts)
    seen: list[Step] = []
    stated: list[Step] = []
    for i, part in enumerate(parts if few else parts[:1]):
        steps = [s for s in _part_steps(part, "the constant in front") if s not in seen]
        seen += steps
        first = next((k for k, s in enumerate(steps) if not s.identity), None)
        if first is not None and _whole(part) not in walk(steps[first].equations):
            about = places[i] if places else (_mentioned(reduced(part.term), part.value),)
            points = [axis for axis in part.term.region.axes.values() if isinstance(axis, Points)]
            about = (
                ("the point mass alone",)
                if places and points and not points[0].values[1:]
                else about
            )
            steps[first : first + 1] = introduced(("Take ", *about, "."), [steps[first]])
        stated += steps
    yield from _gathered(stated_once(stated))
    if few:
        yield _outcome("Add the results.", *added([part.value for part in parts]), value=value)
        return
    if places:
        rows = table_rows([*zip(places, parts, strict=True)])
        cells = tuple(row and (row[0], (_value_cell(row[1]),)) for row in rows)
        table = Table((("where",), ("contribution",)), cells)
        yield Step((f"The other {len(parts) - 1} go the same way.",), table=table)
        yield _outcome("Add the last column.", value=value)
    else:
        yield _outcome(
            f"The other {len(parts) - 1} terms go the same way. Add them all.", value=value
        )


def _places(parts: Sequence[Part]) -> list[Prose] | None:
    """What tells each part from the others: the range of its one variable, or else its kernel."""
    found: list[Prose] = []
    for part in parts:
        if len(axes := part.term.region.axes) != 1 or part.term.region.conditions:
            return None
        ((x, axis),) = axes.items()
        if isinstance(axis, Points):
            values = between(", ", elided(axis.values, quoted, _PARTS_WORKED))
            found.append((Leaf(x), " = ", *values))
        else:
            ends = quoted_end(axis.lower, -1), " to ", quoted_end(axis.upper, 1)
            found.append((Leaf(x), " from ", *ends))
    if len(set(found)) == len(found):
        return found
    for i, part in enumerate(parts):
        if len(found[i]) > 3:
            kernel = reduced(part.term).kernel
            varying = kernel.split(part.term.region.variables)[0].powers
            found[i] = ("the term in ", quoted(Kernel(fmpq(1), varying, kernel.exponent)))
    return found if len(set(found)) == len(found) else None


def _gathered(steps: Iterable[Step]) -> Iterator[Step]:
    """Neighbouring steps that give the same reason, as one."""
    for _, alike in groupby(steps, lambda s: (s.reason, s.assuming) if s.equations else s):
        first, *others = run = list(alike)
        equations = tuple(chain for s in run for chain in s.equations)
        claims = tuple(claim for s in run for claim in s.claims)
        yield replace(first, equations=equations, claims=claims) if others else first


def _value_cell(part: Part) -> Node:
    return Quantity(compact(part.value), as_kernel(SolvedIntegral((part.term,), part.value)))


def _mentioned(term: Term, value: Kernel) -> Node:
    """An integral in a sentence, which must be the one whose value is used."""
    return Claimed(show_integral([term]), Equation((Leaf(IT), show_value(value))))


def _part_steps(part: Part, words: str) -> Iterator[Step]:
    constant, stages = part.constant, tuple(map(ENGINE.lesson, part.stages))
    # One variable after another: the constants wait outside until the end.
    chain: list[tuple[Move, tuple[Stage, ...]]] = []
    while len(stages) == 1 and (rest := stages[0].rest) and len(rest.parts) == 1:
        if _factored(stages[0]) or _leaves_a_heap(stages[0]):
            break
        move, stages = stages[0].move, tuple(map(ENGINE.lesson, rest.parts[0].stages))
        chain.append((move, stages))
        constant *= move.factor * rest.parts[0].constant
        words = "all the constants that were taken outside"
    steps = list(_gathered(_chain_steps(chain)))
    own: list[Step] = []
    values = []
    for number, stage in enumerate(stages):
        move = stage.move
        if number >= _PARTS_WORKED or (factored := _factored(stage)) is None:
            values.append(stage.value)
        else:
            constant *= factored.outside
            values.append(factored.value)
            own += answering(factored.steps, factored.posed, factored.value)
            continue
        if _leaves_a_heap(stage):
            own.append(_outcome(_HEAP, show_integral([move.term]), value=stage.value))
        elif number < _PARTS_WORKED:
            own += _stage_steps(stage)
        elif number < 4 * _PARTS_WORKED:
            posed = show_integral([move.term])
            own += answering(
                [step("In the same way,", posed, compact(stage.value))], posed, stage.value
            )
    own = list(_gathered(stated_once(own)))
    if len(stages) > 1:
        own = introduced(("The variables separate: take each alone, and then multiply.",), own)
    elif chain and stages and not _shows_what_remains(chain[-1][0]):
        posed = _mentioned(stages[0].move.term, stages[0].value)
        own = introduced((*_REMAINING, posed, "."), own)
    steps += own
    constant = ONE if board_fractions([constant], _CANCELLING_DIGITS) == [fmpq(1)] else constant
    if constant.flat == ONE and len(stages) == 1:
        return iter(steps)
    if len(stages) == 1 and (last := _with_constant(steps[-1], constant, part)):
        last = replace(
            last, reason=("Put the constants back in front. ",) * bool(chain) + last.reason
        )
        return iter([*steps[:-1], last])
    values[:0] = [constant] * (constant.flat != ONE or not stages)
    reason = "Multiply the factors." if len(stages) > 1 else f"Multiply by {words}."
    if stages:
        steps.append(_outcome(reason, *multiplied(values) or [_whole(part)], value=part.value))
    elif chain:  # the last move has left only a condition on the symbols
        steps.append(_outcome(reason, value=part.value))
    return iter(steps)


def _leaves_a_heap(stage: Stage) -> bool:
    """Whether the first of two integrals gives a long formula, and the second has none."""
    if stage.rest is None or stage.value.closed or len(stage.move.term.region.axes) != 2:
        return False
    left = [part.term for part in stage.rest.parts]
    if len(left) != 1 or len(left[0].region.axes) != 1 or stage.value.flat.symbols:
        return False
    return length(show(left[0].kernel)) > _LONGEST_LEFT


def _factored(stage: Stage) -> Factored | None:
    """Working for a stage as a whole, if its one rule has such."""
    (first, *others), whole = stage.move.solutions or (None,), stage.move.variable is None
    return first.factored() if first and not others and (whole or stage.rest is None) else None


def _with_constant(last: Step, constant: Kernel, part: Part) -> Step | None:
    """A step that gives an integral in one chain, with the constant in front of each side. The
    integral's own value, which may be huge or tiny, is then not worth writing."""
    if not last.equations or last.table or constant.symbols:
        return None
    *earlier, chain = last.equations
    first, *others = (side for side in chain.sides if not isinstance(side, Minor))
    if not others or not any(isinstance(n, Integral | Summation) for n in walk(first)):
        return None
    front = compact(constant)
    middle = others[:-1] if isinstance(front, Number) else others[:-1][:1]
    sides: list[Node] = [Product((front, side), dotted=True) for side in (first, *middle)]
    if [first] == _questions(part.stages[0].move):
        sides[0] = _whole(part)
    (whole,) = _outcome("", *sides, value=part.value).equations
    return replace(last, equations=(*earlier, whole), claims=(*last.claims, chain))


def _whole(part: Part) -> Node:
    return show_integral([reduced(part.term)])


def _chain_steps(chain: list[tuple[Move, tuple[Stage, ...]]]) -> Iterator[Step]:
    """Moves, each with what it leaves. Of a long run by one rule, only the ends are worked."""
    for _, alike in groupby(chain, lambda link: list(map(type, link[0].solutions))):
        run = list(alike)
        skipped = run[1:-1] if len(run) > _PARTS_WORKED else []
        for i, link in enumerate(run):
            move, left = link
            if not 0 < i <= len(skipped):
                yield from move_steps(move)
            elif i == len(skipped):
                yield step(f"The next {len(skipped)} variables go the same way.")
            if (
                i >= len(skipped)
                and len(left) == 1
                and link is not chain[-1]
                and not _shows_what_remains(move)
            ):
                yield step((*_REMAINING, _mentioned(left[0].move.term, left[0].value), "."))


def _shows_what_remains(move: Move) -> bool:
    return all(isinstance(solution, ChangeOfVariables) for solution in move.solutions)


def _stage_steps(stage: Stage) -> Iterator[Step]:
    move = stage.move
    yield from move_steps(move)
    if stage.rest is not None:
        yield from _worked_steps(stage.rest, "the constant factor that this left")
        if move.factor.flat != ONE:
            sides = multiplied([move.factor, stage.rest.value])
            yield _outcome("Multiply by the factor found before.", *sides, value=stage.value)


def _outcome(reason: str, *sides: Node, value: Kernel) -> Step:
    """Arithmetic on the way, which ends in the value that is handed on."""
    chain = equation(*sides, settled(value)[0])
    return Step((reason,), (replace(chain, value=value, posed=chain.sides[0]),))


def move_steps(move: Move) -> Iterator[Step]:
    """The rules' own steps, each told the ranges of the variables that it holds fixed."""
    questions = _questions(move)
    yield from _edge_steps(move)
    for solution, region, posed in zip(
        move.solutions, _fixed_regions(move), questions, strict=False
    ):
        facts = tuple(c.expression() for c in region.facts() + solution.conditions)
        fixed = listed(show(variable(x)) for x in region.axes if x != move.variable)
        steps: Iterable[Step] = solution.steps()
        steps = map(aside, steps) if posed is None else answering(steps, posed, solution.value)
        if move.variable is not None and fixed:
            words = ("Take ", show(variable(move.variable)), " first, with ", *fixed, " fixed.")
            steps = introduced(words, steps)
        yield from (replace(s, assuming=s.assuming + facts) for s in steps)


def move_claims(move: Move, keep: Sequence[Symbol]) -> Iterator[Equation]:
    """What a move amounts to, for the verifier, where its steps are not all printed."""
    pieces = zip(move.solutions, _fixed_regions(move), _questions(move), strict=False)
    for solution, region, posed in pieces:
        known = region.facts() + solution.conditions
        if posed is None:
            tied = {x for shares in move.term.region.simplices for x in shares}
            axes = {x: a for x, a in move.term.region.axes.items() if x in keep and x not in tied}
            left = [term.region.axes for term in (move.term, *(move.remainder or ()))]
            listed_ = {x for own in left for x in axes if isinstance(own.get(x), Points)}
            fixed = {x: axis for x, axis in axes.items() if x not in listed_}
            known += tuple(whole_number(variable(x)) for x in fixed if fixed[x].discrete)
            before, after = (
                show_integral([_given(term, fixed) for term in terms])
                for terms in ([move.term], move.remainder or ())
            )
            yield Equation((before, scaled(move.factor, after)), assuming=known)
        else:
            yield Equation((posed, show_value(solution.value)), assuming=known)


def marginal_claims(
    joint: Sequence[Term], marginal: Sequence[Term], keep: Sequence[Symbol]
) -> Iterator[Equation]:
    """For the verifier: each term of a marginal is the joint distribution's integral there.

    The moves claim their own integrals, but not that they were put together rightly.
    """
    regions = [term.region for term in (*joint, *marginal)]
    if len(keep) > 1 or any(len(r.axes) > 3 or r.simplices for r in regions):
        return  # the estimate would have too many dimensions
    (x,) = keep
    kinds = {type(region.axes[x]) for region in regions}
    if Points in kinds:  # a symbol cannot stand for a listed value, so weigh the values unequally
        weight = power((variable(x) + fmpq(1, 7)) ** 2 + 1, -1)
        yield Equation(tuple(posed_as([t * weight for t in ts]) for ts in (joint, marginal)))
    elif kinds == {Integers} or (len(kinds) == 1 and not any(_bounds_count(x, r) for r in regions)):
        sides = tuple(
            posed_as([_given(t, {x: t.region.axes[x]}) for t in ts]) for ts in (joint, marginal)
        )
        for region in (term.region for term in marginal[:_PARTS_WORKED]):
            latent = region.variables - {x}
            known = (c for c in throughout(region) if c.symbols.isdisjoint(latent))
            yield Equation(sides, assuming=tuple(known))


def _bounds_count(x: Symbol, region: Region) -> bool:
    """Whether a condition ties x to a count, so that the verifier would try only whole values."""
    tied = (y for c in region.conditions if x in c.symbols for y in c.symbols)
    return any(isinstance(region.axes.get(y), Integers) for y in tied)


def _given(term: Term, fixed: Mapping[Symbol, Axis]) -> Term:
    """A term as a function of some of its variables, which is zero off their axes."""
    axes = term.region.axes
    inside = Region({x: axes[x] for x in fixed if x in axes}).facts()
    others = {x: axis for x, axis in axes.items() if x not in fixed}
    return Term(term.kernel, replace(term.region.where(inside), axes=others))


def _questions(move: Move) -> list[Node | None]:
    """The sum or integral that each solution is the value of; None if it leaves others to do."""
    if move.variable is None:
        return [show_integral([move.term]) if move.remainder is None else None]
    inner = move.term.kernel.split(frozenset({move.variable}))[0]
    ranges = slices(move.term.region, move.variable) or _curved_ranges(move)
    return [Integrand(inner, move.variable, axis, rest).posed() for axis, rest in ranges]


def _curved_ranges(move: Move) -> list[tuple[Axis, Region]]:
    """The limits of its one variable, if they come from a curved edge."""
    x, region = move.variable, move.term.region
    return [] if x is None or slices(region, x) is not None else curved_slices(region, x) or []


def _edge_steps(move: Move) -> Iterator[Step]:
    if ranges := _curved_ranges(move):
        assert move.variable is not None
        spans = dict.fromkeys((a.lower, a.upper) for a, _ in ranges)
        words = [("from ", quoted_end(a, -1), " to ", quoted_end(b, 1)) for a, b in spans]
        limits = joined(words, ", or ")
        x = show(variable(move.variable))
        yield step(("Solve the condition for ", x, ", which then runs ", *limits, "."))


def _fixed_regions(move: Move) -> list[Region]:
    if move.variable is not None and move.remainder is not None:
        return [term.region for term in move.remainder]
    return [move.term.region if move.variable is None else Region(given=move.term.region.given)]


def board_fractions(kernels: Iterable[Kernel], digits: int = _BOARD_DIGITS) -> list[fmpq] | None:
    """The values, if all are fractions short enough for arithmetic by hand."""
    values = [None if k.symbols else short_value(k, digits) for k in kernels]
    fractions = [v for v in values if isinstance(v, fmpq)]
    return fractions if len(fractions) == len(values) else None


def multiplied(kernels: list[Kernel]) -> tuple[Node, ...]:
    """The sides that lead to a product."""
    fractions = board_fractions(kernels)
    if fractions is not None and len(fractions) == 2:
        return multiply_fractions(*fractions)
    few = 1 < len(kernels) <= 2 * _PARTS_WORKED
    return (Product(tuple(map(compact, kernels)), dotted=True),) if few else ()


def added(kernels: list[Kernel]) -> tuple[Node, ...]:
    """The sides that lead to a sum."""
    fractions = board_fractions(kernels)
    return (Sum(tuple(map(compact, kernels))),) if fractions is None else add_fractions(fractions)


def divided(top: Kernel, bottom: Kernel) -> tuple[Node, ...]:
    """The sides that lead to a quotient."""
    fractions = board_fractions([top, bottom])
    if fractions is None or not in_fractions([top, bottom]):
        return (Fraction(compact(top), compact(bottom)),)
    if all(100 % f.q == 0 for f in fractions) and any(f.q % 25 == 0 for f in fractions):
        return (Fraction(*map(show, fractions)),)  # nobody divides by 0.02 by turning it over
    return divide_fractions(*fractions)
