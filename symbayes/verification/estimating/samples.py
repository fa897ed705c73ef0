"""Values at which to try a formula that holds free symbols. They are the same on every run."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise

from flint import fmpq

from symbayes.exact.scalars import Symbol
from symbayes.verification.estimating.arithmetic import (
    EFFORTS,
    Arithmetic,
    Attempt,
    Budget,
    NoEstimate,
    Real,
)
from symbayes.verification.estimating.formulas import At, Formula, Variable
from symbayes.verification.estimating.roots import root_finder

Assignment = dict[Variable, fmpq]

_ATTEMPTS = 60  # at a sample, each with the symbols in another order
_COUNTS = [fmpq(k) for k in range(2, 10)]
_LOW_COUNTS = [fmpq(k) for k in range(3)]  # for counts that must share a small total
# These are exact as floats, and none is a whole number or a half.
_BELOW_ONE = [fmpq(k, 64) for k in range(21, 58, 2)]
_ABOVE_ONE = [fmpq(k, 16) for k in range(19, 120, 2)]


def samples(
    symbols: Mapping[Variable, Symbol],
    conditions: Sequence[Formula],
    whole: Collection[Symbol] = (),
) -> Iterator[Assignment]:
    """Distinct values that meet the symbols' own assumptions, and make no condition zero.

    They are positive where they can be: by turns above 1, below 1, and mixed.
    """
    m = Arithmetic(Attempt(EFFORTS[0], Budget()), floats=True, tolerance=EFFORTS[0].tolerances[0])
    generator = random.Random(0)
    order = sorted(symbols, key=lambda v: symbols[v].name)
    seen: list[Assignment] = []
    for attempt in range(_ATTEMPTS if order else 1):
        sample: Assignment = {}
        for v in order:
            x = symbols[v]
            counted = bool(x.is_integer or x in whole)
            tests = [c for c in conditions if v in c.variables and c.variables <= {v, *sample}]
            kind = attempt if attempt < 2 else generator.randrange(2)
            counts = _COUNTS if seen or attempt < _ATTEMPTS // 2 else _LOW_COUNTS
            usual = counts if counted else (_ABOVE_ONE, _BELOW_ONE)[kind]
            at = {u: m.rational(q) for u, q in sample.items()}
            candidates = _candidates(v, generator.sample(usual, 3), tests, at, m, counted)
            value = next(
                (q for q in candidates if _fits(x, q) and _holds(tests, at, v, q, m)), None
            )
            if value is None:
                break
            sample[v] = value
        else:
            if sample not in seen:
                seen.append(sample)
                yield sample
        generator.shuffle(order)


def _candidates(
    v: Variable, usual: list[fmpq], tests: Sequence[Formula], at: At, m: Arithmetic, counted: bool
) -> Iterator[fmpq]:
    """The usual values, then values between and at the places where the conditions change."""
    yield from usual
    kinks = (kink for test in tests for kink in test.kinks() if v in kink.variables)
    roots: list[Real] = []
    for kink in kinks:
        with suppress(ArithmeticError, ValueError, NoEstimate):
            roots += (root for root, _ in root_finder(kink, v, m)(at, None, None))
    cuts = sorted({fmpq(0), *map(_rational, roots)})
    share = usual[0] / (1 + usual[0])
    found = [cuts[-1] + usual[0], *(p + (q - p) * share for p, q in pairwise(cuts))]
    found += cuts[0] - usual[0], *cuts
    way = 1 if usual[0].p % 2 else -1  # so that both values of a Bernoulli variable are tried
    yield from (fmpq(k) for q in found for k in (q.floor(), q.ceil())[::way]) if counted else found
    yield from (usual[0] + 1, -usual[0] - 1)  # the other parity


def _rational(x: Real) -> fmpq:
    exact = Fraction(x)
    short = exact.limit_denominator(10**6)
    return fmpq(*(short if abs(short - exact) <= 1e-15 * abs(x) else exact).as_integer_ratio())


def _fits(x: Symbol, q: fmpq) -> bool:
    facts = {"positive": q > 0, "negative": q < 0, "zero": q == 0, "integer": q.q == 1}
    facts["even"] = q.q == 1 and q.p % 2 == 0
    return all(x.assumptions0.get(name, fact) == fact for name, fact in facts.items())


def _holds(tests: Sequence[Formula], at: At, v: Variable, q: fmpq, m: Arithmetic) -> bool:
    try:
        return all(test.scaled(m)({**at, v: m.rational(q)})[1] for test in tests)
    except (ArithmeticError, ValueError, NoEstimate):
        return False
