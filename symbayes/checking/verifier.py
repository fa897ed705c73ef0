"""Checks every equality of a derivation. It reads the tree that the printers read, and no rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from symbayes.checking.estimating.formulas import Formula
from symbayes.checking.proofs import Sums, prove
from symbayes.checking.sides import compare_sides, describe
from symbayes.errors import VerificationError
from symbayes.render import text
from symbayes.steps import tree

Status: TypeAlias = Literal["proved", "numerically consistent", "not checked"]


class Entry(NamedTuple):
    """One equality: the number of its step, counted from 1, its sides, and what became of it."""

    step: int
    left: tree.Node
    right: tree.Node
    status: Status
    reason: str = ""


@dataclass(frozen=True, repr=False)
class Verification:
    """The equalities of a derivation, none of which was found false.

    One is *proved* by exact arithmetic, or *numerically consistent* in floating point at several
    values of its symbols, or else *not checked*, for the reason in its entry.
    """

    entries: tuple[Entry, ...]

    @property
    def counts(self) -> Counter[Status]:
        """The number of equalities of each status."""
        return Counter(entry.status for entry in self.entries)

    @property
    def proved(self) -> int:
        """The number of equalities that exact arithmetic proved."""
        return self.counts["proved"]

    @property
    def consistent(self) -> int:
        """The number that hold in floating point."""
        return self.counts["numerically consistent"]

    @property
    def unchecked(self) -> int:
        """The number for which no estimate was possible."""
        return self.counts["not checked"]

    def __repr__(self) -> str:
        total = len(self.entries)
        counts = ", ".join(f"{n} {status}" for status, n in sorted(self.counts.items())[::-1])
        skipped = {f"\n  step {e.step}: {e.reason}": None for e in self.entries if e.reason}
        summary = f"{total} {'equality' if total == 1 else 'equalities'}"
        return f"{summary}: {counts}{''.join(skipped)}" if total else "No equalities to check"


def verify(steps: Iterable[tree.Step]) -> Verification:
    """Check every equation and every claim of a table; a false one raises `VerificationError`."""
    entries = []
    constants: dict[Hashable, Formula] = {}
    sums: Sums = {}
    bound: dict[tree.Label, tree.Node] = {}
    for number, step in enumerate(steps, 1):
        if step.heading:  # a new part may use the same letters for something else
            bound.clear()
        for equation in (*step.equations, *(step.table.claims if step.table else ())):
            for pair in _pairs(equation, bound):
                left, right = sorted(pair, key=_is_rounded)
                varying = equation.up_to_constant_in
                equal, remark = prove(left, right, varying, sums), ""
                status: Status = "proved"
                if equal is None:
                    equal, remark = compare_sides(left, right, varying, step.assuming, constants)
                    status = "numerically consistent" if equal else "not checked"
                if equal is False:
                    refutation = _refutation(number, step, equation, left, right)
                    raise VerificationError(f"{refutation}{remark}.")
                entries.append(Entry(number, left, right, status, remark))
    return Verification(tuple(entries))


def _pairs(
    equation: tree.Equation, bound: dict[tree.Label, tree.Node]
) -> Iterator[tuple[tree.Node, tree.Node]]:
    """The sides that must be equal, with a label's earlier value where it is given another."""
    sides = [side.inner if isinstance(side, tree.Minor) else side for side in equation.sides]
    valued = [side for side in sides if not _holds_label(side)]
    if not valued:
        return
    last = valued[0]
    for side in valued[1:]:
        yield last, side
        if not _is_rounded(side):
            last = side
    for side in () if equation.up_to_constant_in else sides:
        if isinstance(side, tree.Label) and (side.subscript or side.arguments):
            if side in bound and bound[side] != last:
                yield bound[side], last
            if side not in bound or not _is_rounded(last):
                bound[side] = last


def _is_rounded(node: tree.Node) -> bool:
    return isinstance(node, tree.Decimal) and not node.digits.exact


def _holds_label(part: object) -> bool:
    if isinstance(part, tuple):
        return any(map(_holds_label, part))
    if not isinstance(part, tree.Node) or isinstance(part, tree.Quantity):
        return False
    return isinstance(part, tree.Label) or any(map(_holds_label, vars(part).values()))


def _refutation(
    number: int, step: tree.Step, claim: tree.Equation, left: tree.Node, right: tree.Node
) -> str:
    relation = "proportional to" if claim.up_to_constant_in else "equal to"
    reason = text.prose(step.reason)[:100]
    return (
        f"Step {number} is false ({reason}): {describe(left)} is not {relation} {describe(right)}"
    )
