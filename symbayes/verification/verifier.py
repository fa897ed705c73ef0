"""Checks all that a derivation asserts. It reads the tree that the printers read, and no rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import sympy

from symbayes.algebra.regions import whole_number
from symbayes.derivation import tree
from symbayes.derivation.tree import is_rounded
from symbayes.errors import VerificationError
from symbayes.exact.scalars import HALF, Expr, variable
from symbayes.printing import text
from symbayes.runtime.progress import bounded
from symbayes.verification.assertions import Equality, Gap, assertions, needs_estimate
from symbayes.verification.estimating.arithmetic import Budget, NoEstimate
from symbayes.verification.estimating.estimates import SampledEquality, compare
from symbayes.verification.estimating.formulas import NOUGHT, Formula, Variable, times
from symbayes.verification.estimating.samples import samples
from symbayes.verification.estimating.translation import Translator, describe, in_last_place
from symbayes.verification.proofs import Known, prove
from symbayes.verification.report import residuals

Status: TypeAlias = Literal["proved", "numerically consistent", "not checked"]
Verdict: TypeAlias = tuple[bool | None, Status, str]
"""Whether a claim holds, or None; how that is known; and where it fails, or why it is not known."""

Verdicts: TypeAlias = dict[Hashable, Verdict]


class Entry(NamedTuple):
    """One claim: the number of its step, counted from 1, its sides, and what became of it."""

    step: int
    left: tree.Node
    right: tree.Node
    status: Status
    reason: str = ""


@dataclass(frozen=True, repr=False)
class Verification:
    """The claims of a derivation, none of which was found false.

    One is *proved* by exact arithmetic, or *numerically consistent* in floating point at several
    values of its symbols, or else *not checked*, for the reason in its entry. A verification is
    true only if there was something to check, and all of it was checked.
    """

    entries: tuple[Entry, ...]

    @property
    def counts(self) -> Counter[Status]:
        """The number of claims of each status."""
        return Counter(entry.status for entry in self.entries)

    @property
    def proved(self) -> int:
        """The number of claims that exact arithmetic proved."""
        return self.counts["proved"]

    @property
    def consistent(self) -> int:
        """The number that hold in floating point."""
        return self.counts["numerically consistent"]

    @property
    def unchecked(self) -> int:
        """The number for which no estimate was possible, or that nothing links to the question."""
        return self.counts["not checked"]

    def __bool__(self) -> bool:
        return bool(self.entries) and not self.unchecked

    def __repr__(self) -> str:
        total = len(self.entries)
        counts = ", ".join(f"{n} {status}" for status, n in sorted(self.counts.items())[::-1])
        skipped = {f"\n  step {e.step}: {e.reason}": None for e in self.entries if e.reason}
        summary = f"{total} {'claim' if total == 1 else 'claims'}"
        return f"{summary}: {counts}{''.join(skipped)}" if total else "Nothing to check"


def verify(steps: Iterable[tree.Step], verdicts: Verdicts | None = None) -> Verification:
    """Check every chain, sentence and cell; a false one raises `VerificationError`.

    Derivations that have claims in common, as an exam's variants do, may share their `verdicts`.
    """
    given = tuple(steps)
    judge, entries = _Judge({} if verdicts is None else verdicts), []
    for found in assertions(given):
        if isinstance(found, Gap):
            entries.append(Entry(found.step, found.node, found.node, "not checked", found.reason))
        elif judge.is_new(found):
            equal, status, remark = judge.decide(found)
            if equal is False:
                raise VerificationError(f"{_refutation(found, given[found.step - 1])}{remark}.")
            entries.append(Entry(found.step, found.left, found.right, status, remark))
    return Verification(tuple(sorted(entries, key=lambda entry: entry.step)))


class _Judge:
    """Decides equalities, and keeps what it has worked out from one to the next."""

    def __init__(self, verdicts: Verdicts) -> None:
        self.verdicts = verdicts
        self.constants: dict[Hashable, Formula] = {}
        self.known: Known = {}
        self.work = Budget.work
        self.seen: set[Hashable] = set()
        self.parents: dict[Hashable, Hashable] = {}  # a union-find forest of equal sides

    def _roots(self, claim: Equality) -> list[Hashable]:
        roots: list[Hashable] = [(side, claim.assuming) for side in (claim.left, claim.right)]
        for i in range(2):
            while roots[i] in self.parents:
                roots[i] = self.parents[roots[i]]
        return roots

    def is_new(self, claim: Equality) -> bool:
        """Whether it is neither a repetition, nor a second estimate of what is already known."""
        if claim.left == claim.right or claim[1:] in self.seen:
            return False
        self.seen.add(claim[1:])
        first, second = self._roots(claim)
        return first != second or not needs_estimate((claim.left, claim.right))

    def decide(self, claim: Equality) -> Verdict:
        if (verdict := self.verdicts.get(claim[1:])) is None:
            verdict = self.verdicts[claim[1:]] = self._verdict(claim)
        if verdict[0] and not claim.varying and not is_rounded(claim.right):
            first, second = self._roots(claim)
            if first != second:
                self.parents[second] = first
        return verdict

    def _verdict(self, claim: Equality) -> Verdict:
        if is_rounded(claim.left):  # then both are, and they differ
            return False, "proved", ""
        if (equal := prove(claim.left, claim.right, claim.varying, self.known)) is not None:
            return equal, "proved", ""
        with bounded("verification"):
            equal, remark = self._estimate(claim)
        return equal, "numerically consistent" if equal else "not checked", remark

    def _estimate(self, equality: Equality) -> tuple[bool | None, str]:
        """Whether the sides agree in floating point, or None; and where not, or why not known.

        They are compared at the first few values of their symbols at which both are defined.
        """
        _, left, right, assuming, varying = equality
        reader = Translator(constants=self.constants)
        try:
            a, b = reader.node(left), reader.node(right)
            allowance: Formula = NOUGHT
            if isinstance(right, tree.Decimal) and is_rounded(right):
                b, allowance = (
                    in_last_place(q, right.digits) for q in (right.digits.mantissa, HALF)
                )
            given = [reader.generator(r) for r in assuming if not _says_whole(r)]
            floors = (f for relation in assuming for f in relation.atoms(sympy.floor))
            reader.counted.update(*(f.free_symbols for f in floors))  # as in a = ⌊a⌋
            others = {x: Variable() for x in varying}
            if others:
                elsewhere = reader.within(others)
                a, b = times(a, elsewhere.node(right)), times(b, elsewhere.node(left))
                given += (elsewhere.generator(r) for r in assuming if not _says_whole(r))
        except NoEstimate as error:
            return None, str(error)
        symbols = {v: x for x, v in (*reader.free.items(), *others.items())}
        used = a.variables | b.variables
        moved = [(x, v) for x, v in others.items() if v in used]
        points = samples(symbols if used else {}, given + reader.given, reader.counted)
        claims = (
            SampledEquality(a, b, sample, allowance)
            for sample in points
            if not moved
            or any(sample.get(v) != sample.get(reader.free.get(x, v)) for x, v in moved)
        )
        budget = Budget(self.work)
        equal, reason, claim, estimates = compare(claims, budget)
        if budget.work < 0 and equal is None:  # its parts follow, and may be as hopeless
            self.work = max(self.work // 4, Budget.work // 16)
        if equal is False and claim and estimates:
            at = "".join(f"{symbols[v]} = {q}, " for v, q in claim.sample.items() if v in used)
            values = " against ".join(str(sympy.Float(x.value, 15)) for x in estimates)
            return False, f" ({at and 'at '}{at}{values})"
        if equal and (failed := next((c for c in residuals(reader) if not c.equal), None)):
            unsolved = " (the root does not solve its equation)"
            return failed.equal, failed.reason if failed.equal is None else unsolved
        return equal, reason


def _says_whole(relation: Expr) -> bool:
    """Whether it is a = ⌊a⌋, which the samples meet without a search for its steps."""
    symbols = relation.free_symbols if relation.has(sympy.floor) else ()
    return any(relation == whole_number(variable(x)).expression() for x in symbols)


def _refutation(claim: Equality, step: tree.Step) -> str:
    relation = "proportional to" if claim.varying else "equal to"
    sides = describe(claim.left), describe(claim.right)
    reason = text.prose(step.reason)[:100]
    return f"Step {claim.step} is false ({reason}): {sides[0]} is not {relation} {sides[1]}"
