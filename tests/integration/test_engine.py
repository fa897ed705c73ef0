"""An engine tries the rules that it is given, and so do the rules that rely on others."""

import math
import pickle
from dataclasses import replace

import pytest
import sympy
from flint import fmpq

from symbayes import Density
from symbayes.algebra.kernel import as_kernel, exponential, power, product
from symbayes.algebra.regions import HALF_LINE, UNIT_INTERVAL, Points, Region
from symbayes.algebra.terms import Term
from symbayes.errors import UnsolvedError
from symbayes.exact.scalars import from_sympy, variable
from symbayes.integration.engine import ENGINE
from symbayes.integration.rules import order

x = sympy.Symbol("x")


def test_a_substitution_uses_the_rules_of_its_own_engine():
    t = variable(x)
    term = Term(as_kernel(t) * power(1 + t**4, fmpq(-3, 2)), Region({x: HALF_LINE}))
    closed = replace(ENGINE, rewrites=(), numerical=())
    assert closed.value(term).exact == fmpq(1, 2)  # x² / (2√(1 + x⁴)) is an antiderivative
    with pytest.raises(UnsolvedError):
        replace(closed, univariate=(order.Substitution,)).value(term)


def test_a_hierarchy_is_matched_once(monkeypatch):
    coins, p = sympy.symbols("z:6"), variable(x)
    either = Points((fmpq(0), fmpq(1)), (fmpq(1), fmpq(1)))
    kernel = product(as_kernel(1 + p * from_sympy(z)) for z in coins)
    term = Term(kernel * exponential(-p), Region({x: HALF_LINE, **dict.fromkeys(coins, either)}))
    match, offered = order.Hierarchy.match_using, []
    monkeypatch.setattr(
        order.Hierarchy, "match_using", lambda problem: offered.append(problem) or match(problem)
    )
    worked = ENGINE.integrate([term])
    # ∫ (2 + x)⁶ exp(−x) dx, term by term
    assert worked.kernel.exact == sum(math.perm(6, k) * 2 ** (6 - k) for k in range(7))
    assert isinstance(worked.parts[0].stages[0].move.solutions[0], order.Hierarchy)
    assert len(offered) == 1


def test_a_small_integral_is_computed_by_the_quick_rule_and_taught_without_it():
    y = sympy.Symbol("y")
    term = Term(as_kernel(from_sympy(x + y)), Region(dict.fromkeys((x, y), UNIT_INTERVAL)))
    (stage,) = ENGINE.integrate([term]).parts[0].stages
    assert isinstance(stage.move.solutions[0], order.BucketElimination)
    assert ENGINE.lesson(stage).move.variable in (x, y)
    assert stage.value.exact == ENGINE.lesson(stage).value.exact == 1


def test_a_result_by_substitution_can_be_pickled():
    mean = Density(sympy.exp(-(sympy.log(x) ** 2) / 2) / x, (x, 0, sympy.oo)).mean()
    assert pickle.loads(pickle.dumps(mean)).value == sympy.exp(sympy.S.Half)
