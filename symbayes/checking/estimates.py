"""Ever better estimates of formulas, and what it takes for two values to agree or to differ."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from symbayes.checking.arithmetic import EFFORTS, NoEstimate, Real, Run
from symbayes.checking.formulas import NOUGHT, Formula
from symbayes.checking.samples import Sample

MARGIN = 8
"""Errors are estimates, so values differ only if they are this many errors apart."""

_GOALS = (1e-10, 1e-10, 1e-7, 1e-4)  # the relative error sought, by the number of dimensions
_UNSETTLED = "the estimate did not converge"
_LEAST = 1e-4  # agreement with a greater relative error than this says too little


class Estimate(NamedTuple):
    """A value, a bound on its error, and the size of the terms whose sum it is."""

    value: Real
    error: Real
    size: Real


class Comparison(NamedTuple):
    """Whether two formulas are equal; None, with the reason, if the estimates cannot tell."""

    equal: bool | None
    left: Estimate | None = None
    right: Estimate | None = None
    reason: str = ""


def estimates(formulas: Sequence[Formula], sample: Sample) -> Iterator[list[Estimate]]:
    """Estimates of all the formulas at each effort in turn; `NoEstimate` if none gives any."""
    found, reason = False, ""
    for effort in EFFORTS:
        m = Run(effort).precise
        at = {v: m.rational(q) for v, q in sample.items()}
        try:
            values = [f.scaled(m)(at) for f in formulas]
            row = [Estimate(*m.plain(x), m.exp(x[0])) for x in values]
        except (ArithmeticError, ValueError) as error:  # more precision may cure it
            reason = f"it has no real value ({error})"
            continue
        except NoEstimate as error:
            reason = str(error)
            break
        found = True
        yield row
    if not found:
        raise NoEstimate(reason)


def compare(
    left: Formula, right: Formula, sample: Sample, allowance: Formula = NOUGHT
) -> Comparison:
    """Work until the two agree closely, or several efforts find them apart.

    `allowance` is a difference that does not count.
    """
    dimensions = min(max(left.dimensions, right.dimensions), 3)
    goal = _GOALS[dimensions]
    best = Comparison(None)
    apart, accuracy = 0, float("inf")
    try:
        for a, b, slack in estimates((left, right, allowance), sample):
            error, larger = a.error + b.error, max(abs(a.value), abs(b.value))
            if a.error > a.size or b.error > b.size:
                best = best if best.left else Comparison(None, a, b, _UNSETTLED)
                continue
            if abs(a.value - b.value) > MARGIN * error + abs(slack.value):
                apart += 1
                best = Comparison(False if apart > 1 else None, a, b, "the estimate is unconfirmed")
                # Where it is cheap, one of the witnesses is in mpmath.
                if apart == 3 or (apart == 2 and (dimensions != 1 or error < 1e-15 * a.size)):
                    break
                continue
            # Beside an exact zero, an error is small or large by the size of what cancelled.
            scale = larger if a.size and b.size else a.size + b.size
            if error <= goal * scale + abs(slack.value) / 1000:
                return Comparison(True, a, b)
            if dimensions > 1:
                goal = _LEAST  # a closer look would take seconds
            relative = error / scale if scale else 1
            if larger <= MARGIN * error and error <= 1e-18 * min(a.size, b.size):
                relative = _LEAST  # zero on both sides, to many digits
            if apart or relative <= accuracy:
                apart, accuracy = 0, relative
                best = Comparison(relative <= _LEAST or None, a, b, _UNSETTLED)
    except NoEstimate as error:
        return Comparison(None, reason=str(error))
    return best if best.equal is None else best._replace(reason="")
