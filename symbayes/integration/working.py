"""The steps of a worked integral: each rule's own, joined by the arithmetic between them."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from flint import fmpq

from symbayes.algebra.evaluation import short_value
from symbayes.algebra.kernel import ONE, Kernel
from symbayes.algebra.regions import Region
from symbayes.exact.scalars import variable
from symbayes.integration.engine import Move, Part, Stage, Worked
from symbayes.integration.wording import listed, table_rows
from symbayes.steps.arithmetic import add_fractions, divide_fractions, multiply_fractions
from symbayes.steps.compact import compact, reduced
from symbayes.steps.display import settled, show
from symbayes.steps.posing import show_integral
from symbayes.steps.tree import Fraction, Node, Product, Step, Sum, Table, equation, step

_MOST_WORKED = 3  # of several like pieces, only so many are worked in full
_BOARD_DIGITS = 40


def working(worked: Worked, label: Node, constant: str = "the constant factor") -> Iterator[Step]:
    """The steps from an integral, once posed, to `label` = its value and decimal.

    `constant` says in words what stands outside the integral.
    """
    steps = list(_worked_steps(worked, constant))
    ending = settled(worked.kernel)
    last = steps.pop() if steps and steps[-1].equations and not steps[-1].table else None
    if last is None:
        steps.append(step("So", label, *ending, detail="brief"))
    else:
        if steps and last.reason[:1] == ("Here ",):  # values for the letters of the step before
            steps[-1] = replace(steps[-1], detail="brief")
        *earlier, chain = last.equations
        closing = equation(label, *chain.sides, *ending)
        steps.append(replace(last, equations=(*earlier, closing), detail="brief"))
    return assuming(steps, worked)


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
    few = len(parts) <= _MOST_WORKED
    stated: list[Step] = []
    for number, part in enumerate(parts if few else parts[:1], 1):
        if part.stages:
            yield step(
                (f"Piece {number} of {len(parts)} is ", show_integral([reduced(part.term)]), ".")
            )
        for s in _part_steps(part, "the constant factor of this piece"):
            if s not in stated:  # an identity is cited once
                stated.append(s)
                yield s
    if few:
        yield step("Add the pieces.", *added([part.value for part in parts]), *_outcome(value))
        return
    shown = [p and (p[0], compact(p[1].value), p[1]) for p in table_rows(list(enumerate(parts, 1)))]
    rows = tuple(row and ((str(row[0]),), (row[1],)) for row in shown)
    claims = tuple(equation(show_integral([row[2].term]), row[1]) for row in shown if row)
    table = Table((("piece",), ("value",)), rows, claims=claims)
    yield Step((f"The other {len(parts) - 1} pieces go the same way.",), table=table)
    yield step("Add the pieces.", *_outcome(value))


def _part_steps(part: Part, words: str) -> Iterator[Step]:
    constant, stages = part.constant, part.stages
    # One variable after another: the constants wait outside until the end.
    chain: list[tuple[Move, tuple[Stage, ...]]] = []
    while len(stages) == 1 and (rest := stages[0].rest) and len(rest.parts) == 1:
        chain.append((stages[0].move, rest.parts[0].stages))
        constant *= stages[0].move.factor * rest.parts[0].constant
        stages, words = rest.parts[0].stages, "all the constants that were taken outside"
    yield from _chain_steps(chain)
    if len(stages) > 1:
        yield step("The variables separate, so the integral is a product of simpler ones.")
    stated: list[Step] = []
    for number, stage in enumerate(stages[: 4 * _MOST_WORKED]):
        if number < _MOST_WORKED:
            cited = {s.reason for s in stated if _in_letters(s, part)}
            steps = [s for s in _stage_steps(stage) if s not in stated and s.reason not in cited]
        else:
            steps = [
                step("In the same way,", show_integral([stage.move.term]), compact(stage.value))
            ]
        stated += steps
        yield from steps
    if constant.flat != ONE or len(stages) != 1:
        values = [constant] * (constant.flat != ONE or not stages) + [s.value for s in stages]
        reason = "Multiply the factors." if len(stages) > 1 else f"Multiply by {words}."
        if stages:
            yield step(reason, *multiplied(values), *_outcome(part.value))


def _chain_steps(chain: list[tuple[Move, tuple[Stage, ...]]]) -> Iterator[Step]:
    """Moves, each with what it leaves. Of a long run by one rule, only the ends are worked."""
    for _, alike in groupby(chain, lambda link: list(map(type, link[0].solutions))):
        run = list(alike)
        skipped = run[1:-1] if len(run) > _MOST_WORKED else []
        for i, (move, left) in enumerate(run):
            if not 0 < i <= len(skipped):
                yield from move_steps(move)
            elif i == len(skipped):
                yield step(f"The next {len(skipped)} variables go the same way.")
            if i >= len(skipped) and len(left) == 1:
                posed = show_integral([left[0].move.term])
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
            yield step("Multiply by the factor found before.", *sides, *_outcome(stage.value))


def _outcome(value: Kernel) -> tuple[Node, ...]:
    return settled(value)[:1]


def move_steps(move: Move) -> Iterator[Step]:
    """The rules' own steps, each told the ranges of the variables that it holds fixed."""
    for solution, region in zip(move.solutions, _fixed_regions(move), strict=False):
        facts = tuple(c.expression() for c in region.facts() + solution.conditions)
        fixed = listed(show(variable(x)) for x in region.axes if x != move.variable)
        if move.variable is not None and fixed:
            x = show(variable(move.variable))
            yield step(("Take ", x, " first, with ", *fixed, " fixed."))
        yield from (replace(s, assuming=s.assuming + facts) for s in solution.steps())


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
    few = 1 < len(kernels) <= 2 * _MOST_WORKED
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
