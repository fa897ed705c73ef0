"""The steps of a worked integral: each rule's own, joined by the arithmetic between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from flint import fmpq

from symbayes.algebra.cuts import slices
from symbayes.algebra.evaluation import short_value
from symbayes.algebra.factors import SolvedIntegral
from symbayes.algebra.kernel import ONE, Kernel, as_kernel, power
from symbayes.algebra.regions import Axis, Integers, Points, Region, whole_number
from symbayes.algebra.terms import Term
from symbayes.derivation.arithmetic import add_fractions, divide_fractions, multiply_fractions
from symbayes.derivation.claims import answering, aside, citing, closing, evaluation
from symbayes.derivation.compact import compact, reduced
from symbayes.derivation.display import settled, show, show_value
from symbayes.derivation.integral_display import posed_as, show_integral, throughout
from symbayes.derivation.tree import (
    IT,
    Claimed,
    Equation,
    Fraction,
    Leaf,
    Node,
    Product,
    Quantity,
    Step,
    Sum,
    Table,
    equation,
    step,
)
from symbayes.exact.scalars import Symbol, variable
from symbayes.integration.engine import ENGINE, Move, Part, Stage, Worked
from symbayes.integration.rule import Integrand
from symbayes.integration.rules.wording import listed, scaled, table_rows

_PIECES_WORKED = 3  # of several like pieces, only so many are worked in full
_BOARD_DIGITS = 40  # of fractions whose arithmetic is shown as if done by hand


def working(worked: Worked, label: Node, constant: str = "the constant factor") -> Iterator[Step]:
    """The steps from an integral, once posed, to `label` = its value and decimal.

    `constant` says in words what stands outside the integral.
    """
    steps = list(_worked_steps(worked, constant))
    last = steps.pop() if steps and steps[-1].equations and not steps[-1].table else None
    if last is None:
        steps.append(closing("So", label, value=worked.kernel))
    else:
        if steps and last.reason[:1] == ("Here ",):  # values for the letters of the step before
            steps[-1] = replace(steps[-1], detail="brief")
        *earlier, chain = last.equations
        answer = evaluation(label, *chain.sides, value=worked.kernel)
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
    few = len(parts) <= _PIECES_WORKED
    stated: list[Step] = []
    for number, part in enumerate(parts if few else parts[:1], 1):
        if part.stages:
            yield step(
                (
                    f"Piece {number} of {len(parts)} is ",
                    _mentioned(reduced(part.term), part.value),
                    ".",
                )
            )
        for s in _part_steps(part, "the constant factor of this piece"):
            if s not in stated:  # an identity is cited once
                stated.append(s)
                yield s
    if few:
        yield _outcome("Add the pieces.", *added([part.value for part in parts]), value=value)
        return
    rows = tuple(
        row and ((str(row[0]),), (_piece(row[1]),)) for row in table_rows([*enumerate(parts, 1)])
    )
    table = Table((("piece",), ("value",)), rows)
    yield Step((f"The other {len(parts) - 1} pieces go the same way.",), table=table)
    yield _outcome("Add the pieces.", value=value)


def _piece(part: Part) -> Node:
    return Quantity(compact(part.value), as_kernel(SolvedIntegral((part.term,), part.value)))


def _mentioned(term: Term, value: Kernel) -> Node:
    """An integral in a sentence, which must be the one whose value is used."""
    return Claimed(show_integral([term]), Equation((Leaf(IT), show_value(value))))


def _part_steps(part: Part, words: str) -> Iterator[Step]:
    constant, stages = part.constant, tuple(map(ENGINE.lesson, part.stages))
    # One variable after another: the constants wait outside until the end.
    chain: list[tuple[Move, tuple[Stage, ...]]] = []
    while len(stages) == 1 and (rest := stages[0].rest) and len(rest.parts) == 1:
        move, stages = stages[0].move, tuple(map(ENGINE.lesson, rest.parts[0].stages))
        chain.append((move, stages))
        constant *= move.factor * rest.parts[0].constant
        words = "all the constants that were taken outside"
    yield from _chain_steps(chain)
    if len(stages) > 1:
        yield step("The variables separate, so the integral is a product of simpler ones.")
    stated: list[Step] = []
    for number, stage in enumerate(stages[: 4 * _PIECES_WORKED]):
        if number < _PIECES_WORKED:
            cited = {s.reason for s in stated if _in_letters(s, part)}
            steps = [s for s in _stage_steps(stage) if s not in stated and s.reason not in cited]
        else:
            posed = show_integral([stage.move.term])
            alike = step("In the same way,", posed, compact(stage.value))
            steps = answering([alike], posed, stage.value)
        stated += steps
        yield from steps
    if constant.flat != ONE or len(stages) != 1:
        values = [constant] * (constant.flat != ONE or not stages) + [s.value for s in stages]
        reason = "Multiply the factors." if len(stages) > 1 else f"Multiply by {words}."
        if stages:
            yield _outcome(reason, *multiplied(values), value=part.value)
        elif chain:  # the last move has left only a condition on the symbols
            yield _outcome(reason, value=part.value)


def _chain_steps(chain: list[tuple[Move, tuple[Stage, ...]]]) -> Iterator[Step]:
    """Moves, each with what it leaves. Of a long run by one rule, only the ends are worked."""
    for _, alike in groupby(chain, lambda link: list(map(type, link[0].solutions))):
        run = list(alike)
        skipped = run[1:-1] if len(run) > _PIECES_WORKED else []
        for i, (move, left) in enumerate(run):
            if not 0 < i <= len(skipped):
                yield from move_steps(move)
            elif i == len(skipped):
                yield step(f"The next {len(skipped)} variables go the same way.")
            if i >= len(skipped) and len(left) == 1:
                posed = _mentioned(left[0].move.term, left[0].value)
                yield step(("Apart from constant factors, what remains is ", posed, "."))


def _in_letters(s: Step, part: Part) -> bool:
    """Whether a step states an identity, which is cited once whatever it is applied to."""
    return any(c.free_symbols - part.term.symbols for c in s.assuming)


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
    for solution, region, posed in zip(
        move.solutions, _fixed_regions(move), questions, strict=False
    ):
        facts = tuple(c.expression() for c in region.facts() + solution.conditions)
        fixed = listed(show(variable(x)) for x in region.axes if x != move.variable)
        if move.variable is not None and fixed:
            x = show(variable(move.variable))
            yield step(("Take ", x, " first, with ", *fixed, " fixed."))
        steps: Iterable[Step] = solution.steps()
        steps = map(aside, steps) if posed is None else answering(steps, posed, solution.value)
        yield from (replace(s, assuming=s.assuming + facts) for s in steps)


def move_claims(move: Move, keep: Sequence[Symbol]) -> Iterator[Equation]:
    """What a move amounts to, for the verifier, where its steps are not all printed."""
    pieces = zip(move.solutions, _fixed_regions(move), _questions(move), strict=False)
    for solution, region, posed in pieces:
        known = region.facts() + solution.conditions
        if posed is None:
            tied = {x for shares in move.term.region.simplices for x in shares}
            axes = {x: a for x, a in move.term.region.axes.items() if x in keep and x not in tied}
            fixed = {x: axis for x, axis in axes.items() if not isinstance(axis, Points)}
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
    """For the verifier: each piece of a marginal is the joint distribution's integral there.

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
        for region in (term.region for term in marginal[:_PIECES_WORKED]):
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
    ranges = slices(move.term.region, move.variable) or ()
    return [Integrand(inner, move.variable, axis, rest).posed() for axis, rest in ranges]


def _fixed_regions(move: Move) -> list[Region]:
    if move.variable is not None and move.remainder is not None:
        return [term.region for term in move.remainder]
    return [move.term.region if move.variable is None else Region(given=move.term.region.given)]


def board_fractions(kernels: Iterable[Kernel]) -> list[fmpq] | None:
    """The values, if all are fractions short enough for arithmetic by hand."""
    values = [None if k.symbols else short_value(k, _BOARD_DIGITS) for k in kernels]
    fractions = [v for v in values if isinstance(v, fmpq)]
    return fractions if len(fractions) == len(values) else None


def multiplied(kernels: list[Kernel]) -> tuple[Node, ...]:
    """The sides that lead to a product."""
    fractions = board_fractions(kernels)
    if fractions is not None and len(fractions) == 2:
        return multiply_fractions(*fractions)
    few = 1 < len(kernels) <= 2 * _PIECES_WORKED
    return (Product(tuple(map(compact, kernels)), dotted=True),) if few else ()


def added(kernels: list[Kernel]) -> tuple[Node, ...]:
    """The sides that lead to a sum."""
    fractions = board_fractions(kernels)
    return (Sum(tuple(map(compact, kernels))),) if fractions is None else add_fractions(fractions)


def divided(top: Kernel, bottom: Kernel) -> tuple[Node, ...]:
    """The sides that lead to a quotient."""
    fractions = board_fractions([top, bottom])
    if fractions is None:
        return (Fraction(compact(top), compact(bottom)),)
    return divide_fractions(*fractions)
