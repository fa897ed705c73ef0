"""Chains of arithmetic on results that are far deeper than Python's stack."""

import pickle
from fractions import Fraction

import mpmath
import pytest
from sympy import Rational, Symbol, cancel

import symbayes as sb

MEAN, HEIGHT = sb.Beta(2, 3).mean(), sb.Normal(0, sd=1).pdf(1)


def iterated(rule, start, steps):
    for _ in range(steps):
        start = rule(start)
    return start


def test_a_moving_average_is_exact():
    r = iterated(lambda r: r * "9/10" + MEAN - "1/7", MEAN, 1000)
    fixed = (Fraction(2, 5) - Fraction(1, 7)) * 10
    assert r.value == Rational(fixed + (Fraction(2, 5) - fixed) * Fraction(9, 10) ** 1000)
    assert r.check().agrees
    assert pickle.loads(pickle.dumps(r)).value == r.value
    assert r != r + "1e-2000"


def test_every_step_of_a_chain_is_printed_and_checked():
    r = iterated(lambda r: HEIGHT - r / 2, MEAN, 200)
    assert float(r) == pytest.approx(float(mpmath.npdf(1) * 2 / 3), rel=1e-14)
    assert str(r.derivation).count("Subtract.") == 200
    assert r.derivation.verify()


@pytest.mark.parametrize(
    ("rule", "limit"),
    [
        (lambda r: 1 / (1 + r), mpmath.phi - 1),
        (lambda r: (r + 2).log(), -2 - mpmath.lambertw(-mpmath.exp(-2), -1).real),
    ],
)
def test_a_value_too_deep_to_write_has_digits(rule, limit):
    r = iterated(rule, HEIGHT, 1000)
    assert float(r) == pytest.approx(float(limit), rel=1e-14)
    assert f"{float(limit):.6f}" in str(r)
    assert pickle.loads(pickle.dumps(r)) == r
    assert r != rule(r) + 1
    with pytest.raises(OverflowError, match="levels of nesting"):
        _ = r.value


def test_a_result_that_is_used_twice_at_every_step():
    a, b = MEAN, MEAN
    for _ in range(998):
        a, b = b, a - -b
    with mpmath.workdps(300):
        assert b.value == Rational(2, 5) * int(mpmath.fib(1000))


def test_a_chain_with_a_symbol():
    a = Symbol("a", positive=True)
    mean = sb.Beta(a, 3).mean()
    r = iterated(lambda r: r / 2 + mean, mean, 300)
    assert cancel(r.value - a / (a + 3) * (2 - Rational(1, 2**300))) == 0
