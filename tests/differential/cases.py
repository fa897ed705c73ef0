"""A case is a question as Python source, with the oracle's way of judging its answer."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction as F
from functools import reduce

import numpy as np
import sympy
from differential.oracle import INF, TOLERANCE

from symbayes.errors import DivergenceError, DivisionError, InputError, UnsolvedError


def r(q):
    """A rational as source."""
    return str(q) if F(q).denominator == 1 else f"R({F(q).numerator}, {F(q).denominator})"


@dataclass(frozen=True)
class Case:
    """`judge` takes the results and says whether they are right, or None if it cannot tell.
    `excuse` takes a refusal and says whether it is rightful."""

    source: str
    judge: Callable
    excuse: Callable = lambda error: False


def refusal(source, kind):
    return Case(source, lambda _: False, lambda error: isinstance(error, kind))


def logarithm(source, expected):
    if expected == INF:
        return refusal(source, (DivergenceError, DivisionError))

    def judge(result):
        if math.isnan(expected):
            return None
        found = float(sympy.log(result.evalf(20))) if result else -INF
        return found == expected or abs(found - expected) < TOLERANCE + 1e-11 * abs(expected)

    return Case(source, judge)


def number(source, expected, size):
    if size == INF:
        return refusal(source, DivergenceError)

    def judge(result):
        close = abs(float(result.evalf()) - expected) <= 2 * TOLERANCE * size + 1e-20
        return None if math.isnan(size) else close

    return Case(source, judge, lambda e: math.isnan(size) and isinstance(e, DivergenceError))


def quantile(source, q, cdf):
    def judge(result):
        x = float(result.evalf(17))
        below, above = (cdf(x + side * (1e-11 * abs(x) + 1e-50)) for side in (-1, 1))
        return None if math.isnan(below + above) else below - TOLERANCE <= q <= above + TOLERANCE

    return Case(f"{source}.quantile({r(q)})", judge)


def mode(law):
    if len(law.kinds) > 1:  # a spike outranks any density
        law = replace(law, pieces=tuple(p for p in law.pieces if p.points is not None))
    x, h = law.profile()

    def judge(result):
        at = float(result.evalf(17))
        near = at + np.array([0, 1, -1]) * (1e-15 * abs(at) + 1e-70)
        return None if np.isnan(h).any() else np.nanmax(law.height(near)) >= h.max() - 1 + slack(at)

    def slack(at):  # beside a pole, floats cannot tell which of two points is higher
        return 1 - 1e-5 if abs(x[h.argmax()] - at) > 1e-13 else -INF

    def tied(error):
        ends = [e for p in law.pieces for e in (p.lower, p.upper) if abs(e) < INF]
        poles = {e for e in ends if law.height(np.array([e]))[0] == INF}
        best = x[h > h.max() - (1e-9 if law.kinds == {"atoms"} else 1e-3)]
        apart = len(best) and np.ptp(best) > 0.02
        return isinstance(error, InputError) and (len(poles) > 1 or apart)

    return Case(f"{law.source}.mode()", judge, tied)


def region(law, mass):
    x, h = law.profile()

    def judge(*ends):
        ends = [float(end.evalf(17)) for end in ends]

        def inside(z):
            pairs = zip(ends[::2], ends[1::2], strict=True)
            return reduce(operator.or_, ((a <= z) & (z <= b) for a, b in pairs))

        held = law.chance(inside, ends)
        if math.isnan(held):
            return None
        if len(law.kinds) > 1:
            return held >= mass - 1e-5
        clear = reduce(operator.and_, (abs(x - end) > 1e-9 * (1 + abs(end)) for end in ends))
        if law.kinds == {"atoms"}:
            clear, spare = (
                True,
                np.exp(h[abs(h - h[inside(x)].min()) < 1e-9]).sum(),
            )  # ties are kept
        else:
            spare = 0
        least, most = h[inside(x) & clear].min(initial=INF), h[~inside(x) & clear].max(initial=-INF)
        return -1e-5 <= held - mass <= spare + 1e-5 and least >= most - 1e-5

    def level(error):
        apart = np.diff(x) > 1e-4
        flat = (abs(np.diff(h)) < 1e-12)[apart].any()
        ties = law.kinds == {"atoms"} and (np.diff(np.sort(h)) < 1e-9).any()
        return isinstance(error, InputError) and (len(law.kinds) > 1 or flat or ties)

    return Case(f"sum({law.source}.hdi({r(mass)}), ())", judge, level)


def too_hard(error):
    """Two dimensions with no closed form may be refused, as the manual says."""
    return isinstance(error, UnsolvedError) and "No closed form" in str(error)
