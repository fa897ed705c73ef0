"""Other settings of FLINT, and mpmath's other integers. A crash must not end the test run."""

import os
import subprocess
import sys

import pytest
from scipy import special, stats


def printed(code, **environment):
    command = [sys.executable, "-c", f"from symbayes import *\n{code}"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_flints_settings_change_nothing_and_are_left_alone():
    tail, low, high, *settings = printed(
        """
from flint import ctx
from sympy import Symbol, exp
ctx.threads, ctx.prec, ctx.cap, ctx.pretty = 2, 5, 1, False
x = Symbol("x")
print(float(Gamma("100000.5", rate=1).cdf(99900)))
print(*map(float, Density(exp(-x**2 / 2) / (1 + x**2), (x, -9, 9)).interval(0.5)))
print(ctx.threads, ctx.prec, ctx.cap, ctx.pretty)
"""
    )
    assert settings == ["2", "5", "1", "False"]
    assert float(tail) == pytest.approx(special.gammainc(100000.5, 99900), rel=1e-10)
    inside, whole = (
        stats.norm.expect(lambda x: 1 / (1 + x * x), lb=a, ub=b)
        for a, b in ((float(low), float(high)), (-9, 9))
    )
    assert inside / whole == pytest.approx(0.5)


def test_checks_work_with_gmpy2():
    pytest.importorskip("gmpy2")
    assert printed(
        """
import mpmath, sympy
x = sympy.Symbol("x")
print(mpmath.libmp.BACKEND)
for f in sympy.expand((1 - x) ** 14), sympy.Float("0.95", 40) * sympy.exp(-x**3):
    result = Model(f, Uniform(0, 1)).marginal_likelihood()
    print(result.check().agrees, result.evalf(30) > 0)
"""
    ) == ["gmpy", *["True"] * 4]
