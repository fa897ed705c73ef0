import fractions
from itertools import pairwise

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from symbayes.algebra.kernel import as_kernel
from symbayes.derivation.arithmetic import (
    add_fractions,
    divide_fractions,
    multiply_fractions,
    put_in,
)
from symbayes.derivation.display import show
from symbayes.derivation.tree import Integral, Leaf, Minor, Quantity
from symbayes.errors import DivisionError
from symbayes.exact.scalars import variable
from symbayes.printing.text import PlainText

x, y = sympy.symbols("x y")
rationals = st.builds(fmpq, st.integers(-6, 6), st.integers(1, 6))


def written(*sides, unicode=True):
    return [PlainText(200, unicode=unicode).write(side).text for side in sides]


def test_the_fractions_of_the_taste_test():
    first = add_fractions([fmpq(1, 6), fmpq(-1, 7)])
    assert written(*first) == ["1/6 − 1/7", "7/42 − 6/42", "1/42"]
    assert [isinstance(side, Minor) for side in first] == [False, True, False]
    second = add_fractions([fmpq(1, 42), fmpq(-1, 672)])
    assert written(*second) == ["1/42 − 1/672", "16/672 − 1/672", "15/672", "5/224"]
    assert written(*multiply_fractions(fmpq(2), fmpq(5, 224))) == ["2 · 5/224", "10/224", "5/112"]
    ratio = divide_fractions(fmpq(1, 64), fmpq(5, 112))
    assert written(*ratio) == ["(1/64)/(5/112)", "1/64 · 112/5", "112/320", "7/20"]


@settings(max_examples=200)
@given(rationals, rationals, rationals)
def test_every_side_is_true_and_none_is_idle(a, b, c):
    chains = [(add_fractions([a, b, c]), a + b + c), (multiply_fractions(a, b), a * b)]
    for sides, value in [*chains, *([(divide_fractions(a, b), a / b)] if b else [])]:
        texts = written(*sides, unicode=False)
        assert all(sympy.S(t) == fractions.Fraction(str(value)) for t in texts)
        assert all(first != second for first, second in pairwise(texts))
        assert not any(t.endswith(("/1", "*1", "+ 0")) or t.startswith("1*") for t in texts)
        assert texts[-1] == str(value)
        assert not isinstance(sides[-1], Minor)


def test_division_by_zero_is_refused():
    with pytest.raises(DivisionError):
        divide_fractions(fmpq(1), fmpq(0))


def test_numbers_go_in_and_nothing_is_evaluated():
    t, half = variable(x), {x: show(fmpq(1, 2))}
    assert written(put_in(show(t**6 / 6 - t**7 / 7), half)) == ["(1/2)⁶/6 − (1/2)⁷/7"]
    assert written(put_in(show(2 * t), {x: show(-3)})) == ["2 · (−3)"]
    assert written(put_in(Leaf(sympy.log(x)), {x: show(1)})) == ["log(1)"]
    assert written(put_in(Integral(Leaf(x), x, show(0), Leaf(x)), half)) == ["∫[0 to 1/2] x dx"]


def test_a_quantity_keeps_its_meaning():
    hidden = Quantity(Leaf(x), as_kernel(variable(x) ** 2))
    filled = put_in(hidden, {x: show(1 - variable(y) / 2)})
    assert filled.meaning.subs({y: fmpq(6)}).exact == 4
