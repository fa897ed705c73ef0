"""Brackets around roots that algebra knows."""

import pytest
import sympy
from flint import arb, fmpq

import symbayes as sb
from symbayes.numerics.range_map import RangeMap
from symbayes.numerics.roots import algebraic_guess, least_integer, solve

RANGES = [RangeMap(), RangeMap(fmpq(1)), RangeMap(None, fmpq(9)), RangeMap(fmpq(), fmpq(2))]


@pytest.mark.parametrize("domain", RANGES)
@pytest.mark.parametrize("start", [None, arb(-30, 0.01), arb(8, 1), arb("nan")])
def test_a_bracket_holds_the_root_whatever_the_start(domain, start):
    low, high = solve(lambda t: arb(t**3 - 2), domain, 60, start)
    assert low**3 < 2 < high**3
    assert high - low < fmpq(1, 2**50)


def test_a_root_beside_an_end_is_narrowed_relative_to_that_end():
    domain, gap = RangeMap(fmpq(), fmpq(1)), fmpq(1, 10**200)

    def f(t):
        return arb(gap / (1 - t)).log()

    rough = solve(f, domain, 30)
    low, high = solve(f, domain, 120, rough.coordinates(domain))
    assert low < 1 - gap < high
    assert high - low < gap / 2**100


def test_a_rational_root_is_guessed_from_its_bracket():
    assert algebraic_guess(solve(lambda t: arb(7 * t - 22), RangeMap(), 88)) == fmpq(22, 7)


@pytest.mark.parametrize("start", [-40, 0, 6, 7, 90])
def test_the_search_for_a_first_count_does_not_depend_on_its_guess(start):
    for answer in range(20):
        assert least_integer(answer.__le__, start, None, None) == answer


def test_sympy_prints_the_name_of_a_root_as_text():
    written = sympy.latex(sb.Beta(18, 92).quantile(0.975).value)
    assert written == r"\operatorname{Root}\left(\text{97.5\% quantile of x}\right)"
