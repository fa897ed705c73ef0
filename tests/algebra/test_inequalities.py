"""Simplifying a statement, or eliminating a variable from it, keeps its truth at every point."""

from itertools import product

import pytest
import sympy
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import atan, erf, erfc, tanh

from symbayes.algebra.inequalities import POSITIVE, TRUE, Facts, Sign, every, some, whole
from symbayes.algebra.projection import somewhere
from symbayes.algebra.regions import Integers, Region
from symbayes.exact.scalars import from_sympy, variable

a, b, x = sympy.symbols("a b x")
FORMULAS = [
    *(a, b, a - 1, b - 2, a - b, a + b, 2 * a - 1, a + 2 * b - 1, a * b, a * (1 - a), a * b - 1),
    *(a**2 - 2, a**2 + b**2, a**2 * (b - 1), (a - b) ** 2 + 1, a * b + 1 - a, a**2 - a * b + b),
    *(2**a - 2, sympy.exp(a) - sympy.exp(b), sympy.Abs(a) - b, whole(variable(a)).scalar),
]
VALUES = [fmpq(v, 2) for v in (-4, -2, -1, 0, 1, 2, 3, 4, 6)]
POINTS = [{a: u, b: v} for u, v in product(VALUES, repeat=2)]


def signs_of(formulas):
    scalars = [from_sympy(f) if isinstance(f, sympy.Basic) else f for f in formulas]
    return st.builds(Sign, st.sampled_from(scalars), st.integers(1, 6))


def joined(parts):
    several = st.lists(parts, min_size=2, max_size=3)
    return several.map(every) | several.map(some)


def true_at(statement, point):
    return every([statement.subs(point)]) == TRUE


@settings(max_examples=60)
@given(
    st.lists(signs_of(FORMULAS), max_size=3), st.recursive(signs_of(FORMULAS), joined, max_leaves=6)
)
def test_a_simplified_statement_is_equivalent_wherever_the_facts_hold(known, statement):
    simple, refuted = Facts(known).simplified(statement), Facts(known).refutes(statement)
    for point in (point for point in POINTS if true_at(every(known), point)):
        assert true_at(simple, point) == true_at(statement, point)
        assert not (refuted and true_at(statement, point))


@settings(max_examples=60)
@given(joined(signs_of([x - a, x + b, x - 1, x - a - b, a, x])))
def test_eliminating_a_count_agrees_with_trying_each_value(statement):
    facts = Facts([whole(variable(a)), whole(variable(b))])
    found = somewhere(statement, Region({x: Integers(fmpq(0), fmpq(3))}), facts, weighted=False)
    for point in (p for p in POINTS if p[a].q == p[b].q == 1):
        tried = (true_at(statement, point | {x: fmpq(k)}) for k in range(4))
        assert true_at(found, point) == any(tried)


@pytest.mark.parametrize(
    "formula",
    [
        *(3 - erfc(a) * erfc(b), erfc(a) * erfc(b) - erfc(a + b + 1), erfc(a) - erfc(b)),
        *(2 - erfc(a), 1 - erfc(a), erf(a) - 1, erf(a) - 2 * erf(b), tanh(a) - erf(b)),
        *(atan(a) - 1, atan(a) - 2, tanh(b) - tanh(a)),
    ],
)
def test_a_comparison_of_bounded_monotone_functions_keeps_its_truth(formula):
    simple = Facts().simplified(Sign(from_sympy(formula), POSITIVE))
    for u, v in product((-3, -1, 2, 4), repeat=2):
        expected = bool(formula.subs({a: u, b: v}).evalf(30) > 0)
        assert true_at(simple, {a: fmpq(u), b: fmpq(v)}) == expected
