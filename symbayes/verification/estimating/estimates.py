"""Ever better estimates of formulas, and what it takes for two values to agree or to differ."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from symbayes.verification.estimating.arithmetic import (
    EFFORTS,
    Attempt,
    Budget,
    EffortLevel,
    NoEstimate,
    Real,
)
from symbayes.verification.estimating.formulas import NOUGHT, Formula
from symbayes.verification.estimating.samples import Assignment

_ERRORS_APART = 8  # errors are estimates, so values differ only if they are this many errors apart
_GOALS = (5e-10, 5e-10, 1e-7, 1e-4)  # the relative error sought, by the number of dimensions
_ROUGHEST = 1e-4  # agreement with a greater relative error than this says too little
_COSTLY = 50_000  # so many nodes in floats would take seconds in mpmath
_CANCELLED = 1e-6  # a sum this far below its terms needs more bits, not another quick pass
_AGREEING_SAMPLES = 3  # above 1, below 1, and mixed
_MOST_TRIED = 16  # samples, counting those at which a side has no value
_UNSETTLED = "the estimate did not converge"
_UNCONFIRMED = "the one estimate that could be afforded differs, and may itself be at fault"


class Estimate(NamedTuple):
    """A value, a bound on its error, and the size of the terms whose sum it is."""

    value: Real
    error: Real
    size: Real


class SampledEquality(NamedTuple):
    """That two formulas are equal at a sample, or at most `allowance` apart."""

    left: Formula
    right: Formula
    sample: Assignment
    allowance: Formula = NOUGHT


class Agreement(NamedTuple):
    """Whether a claim is true; None, with the reason, if the estimates cannot tell."""

    equal: bool | None
    reason: str = ""
    claim: SampledEquality | None = None
    estimates: tuple[Estimate, Estimate] | None = None


def compare(claims: Iterable[SampledEquality], budget: Budget, *, rough: bool = False) -> Agreement:
    """Try one equality at its first few samples, passing over those where a side has no value."""
    tried = 0
    found = Agreement(None, "no values of the symbols were found that meet their conditions")
    for claim in islice(claims, _MOST_TRIED):
        latest = _compare(claim, budget, rough=rough or bool(found.equal))
        if latest.equal is False:
            return latest
        if not found.equal and (latest.estimates or not found.estimates):
            found = latest
        tried += bool(found.equal and latest.estimates)
        if tried == _AGREEING_SAMPLES or budget.work < 0:
            break
    return found


def _estimates(
    formulas: Sequence[Formula], sample: Assignment, budget: Budget
) -> Iterator[tuple[EffortLevel, list[Estimate]]]:
    """Estimates of all the formulas at each effort in turn; `NoEstimate` if none gives any."""
    found, reason, nodes, cancels = False, "", 0, False
    for effort in EFFORTS:
        m, before = Attempt(effort, budget).precise, budget.work
        if not (effort.floats or m.affords(nodes)):
            break
        if cancels and effort.bits < EFFORTS[0].bits:
            continue  # the quick pass in mpmath would gain too few digits
        at = {v: m.rational(q) for v, q in sample.items()}
        try:
            values = [f.scaled(m)(at) for f in formulas]
            row = [Estimate(*m.plain(x), m.exp(x[0])) for x in values]
        except (ArithmeticError, ValueError) as error:  # more precision may cure it
            reason = f"no real value was found ({error})"
            continue
        except NoEstimate as error:
            reason = reason or str(error)
            break
        found, nodes = True, (before - budget.work) // (1 if effort.floats else m.cost)
        cancels = any(abs(x.value) < _CANCELLED * x.size for x in row)
        yield effort, row
    if not found:
        raise NoEstimate(reason)


def _compare(claim: SampledEquality, budget: Budget, *, rough: bool) -> Agreement:
    """Work until the sides agree closely, or several efforts find them apart.

    A `rough` look, as at a claim that holds elsewhere, ends unless it finds them apart.
    """
    left, right, sample, allowance = claim
    dimensions = min(max(left.dimensions, right.dimensions), 3)
    goal, best, start = _GOALS[dimensions], Agreement(None), budget.work
    apart = 0
    accuracy: Real = float("inf")
    first_error: Real = 0
    try:
        for effort, (a, b, slack) in _estimates((left, right, allowance), sample, budget):
            if effort.floats and start - budget.work > _COSTLY:
                goal = max(goal, _GOALS[2])
            error, allowed = a.error + b.error, abs(slack.value)
            unsettled = Agreement(None, _UNSETTLED, claim, (a, b))
            agreed = Agreement(True, "", claim, (a, b))
            if a.error > 4 * a.size or b.error > 4 * b.size:
                apart, best = 0, best if best.equal else unsettled
            elif abs(a.value - b.value) > _ERRORS_APART * error + allowed:
                apart += 1
                best = Agreement(False if apart > 1 else None, _UNCONFIRMED, claim, (a, b))
                # In one dimension mpmath is cheap, and may find a range that floats take for empty.
                if apart > 1 and (dimensions != 1 or (not effort.floats and a.size and b.size)):
                    break
            else:
                # Beside an exact zero, an error is small or large by the size of what cancelled.
                scale = max(abs(a.value), abs(b.value)) if a.size and b.size else a.size + b.size
                # What a subtraction loses is not worth its integrals again in mpmath.
                lost = min((a.size + b.size) * goal / 2, _GOALS[2] * scale) if dimensions else 0
                if error <= max(goal * scale, lost) + allowed / 100:
                    return agreed
                relative = error / scale if scale else 1
                if all(abs(x.value) <= _ERRORS_APART * x.error for x in (a, b)):
                    first_error = first_error or error
                    if error < 1e-18 * first_error:  # both stay at zero as the error shrinks
                        return agreed
                if apart or relative <= accuracy:
                    apart, accuracy, best = (
                        0,
                        relative,
                        agreed if relative <= _ROUGHEST else unsettled,
                    )
                if dimensions > 1:
                    goal = _ROUGHEST  # a closer look would take seconds
            if rough and not apart:
                break
    except NoEstimate as error:
        return Agreement(None, str(error))
    return best if best.equal is None else best._replace(reason="")
