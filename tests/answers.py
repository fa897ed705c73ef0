"""Assertions on a result: its value, its digits, its derivation and its numerical check."""

import os
import shutil

import mpmath
import pytest
import sympy


def needs(program):
    """Skip where a program is missing, except in CI, which installs them all."""
    missing = shutil.which(program) is None and not os.environ.get("CI")
    return pytest.mark.skipif(missing, reason=f"{program} is not installed")


def assert_close(found, expected, digits):
    expected = sympy.Float(mpmath.mpf(str(expected), dps=40), 40)
    assert abs(found - expected) <= abs(expected) * sympy.Rational(1, 10 ** (digits - 1))


def assert_near(result, expected, digits=14):
    assert_close(result.evalf(digits + 1), expected, digits)


def assert_explained(result, checkable=True):
    derivation = result.derivation
    assert derivation.steps
    assert derivation.verify() or not checkable  # which still raises at a false step
    for printout in (derivation.to_text(), derivation.to_markdown(), derivation.to_latex()):
        assert 0 < len(printout) < 30_000
    assert result.check().agrees in ((True,) if checkable else (True, None))


def assert_fraction(result, fraction, checkable=True):
    assert result.value == sympy.Rational(fraction)
    assert_explained(result, checkable)


def assert_digits(result, decimal, digits=18, checkable=True):
    assert_close(result.evalf(digits + 4), decimal, digits)
    assert_explained(result, checkable)


def assert_closed_form(result, decimal, digits=18, checkable=True):
    assert not result.value.has(sympy.Integral, sympy.Sum, sympy.Product, sympy.Float)
    assert_close(result.value.evalf(digits + 4, maxn=2000), decimal, digits)
    assert_digits(result, decimal, digits, checkable)
