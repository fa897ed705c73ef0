"""However a model is written, its like observations are read as one block of rows."""

import math

import pandas as pd
import pytest
import sympy
from sympy import exp

import symbayes as sb
from symbayes.distributions.rows import rows_and_rest
from symbayes.exact.scalars import to_sympy

a, b, s, t, x, y, theta, dose = sympy.symbols("a b s t x y theta dose")
FRAME = pd.DataFrame({"u": [0, 1, -2.5, 4], "z": [3, 1, 2, 2], "k": [0, 1, 3, 5]})
U, Z, K = (list(FRAME[name]) for name in "uzk")
THETAS = sympy.symbols("theta1:5")


def read(likelihood):
    """The arguments of each block, in plain symbols, and its columns."""
    blocks, rest = rows_and_rest(likelihood, likelihood.symbols)
    assert rest is None
    found = []
    for block in blocks:
        plain = {e: sympy.Symbol(e.column) for e in block.frame.columns}
        arguments = [to_sympy(v).xreplace(plain) for v in block.named.arguments.values()]
        columns = {e.column: [*map(to_sympy, c)] for e, c in block.frame.columns.items()}
        found.append((arguments, columns))
    return found


def by_hand(family, *columns):
    return math.prod(family(*row).likelihood(k) for *row, k in zip(*columns, K, strict=True))


EXACT_U = [*map(sympy.nsimplify, U)]


@pytest.mark.parametrize(
    "family",
    [lambda u: sb.Normal(a + b * u, sd=s), lambda u: sb.Binomial(5, 1 / (1 + exp(-a - b * u)))],
)
def test_numbers_that_differ_become_a_column(family):
    expected = [to_sympy(v) for v in family(x).named.arguments.values()]
    for likelihood in (by_hand(family, U), family(x).likelihood(K, given={x: U})):
        assert read(likelihood) == [(expected, {"x": EXACT_U, "y": K})]


def test_parameters_that_differ_become_a_column():
    sigma = sympy.Symbol("sigma")
    expected = [([theta, sigma], {"theta": list(THETAS), "sigma": Z, "y": K})]
    assert read(by_hand(lambda m, z: sb.Normal(m, sd=z), THETAS, Z)) == expected
    assert read(sb.Normal(THETAS, sd=Z).likelihood(K)) == expected


def test_a_group_repeats_its_parameter():
    data = sb.Poisson(THETAS[0]).likelihood([4, 2]) * sb.Poisson(THETAS[1]).likelihood([1])
    assert read(data) == [([theta], {"theta": [THETAS[0], *THETAS[:2]], "y": [4, 2, 1]})]


@pytest.mark.parametrize(
    ("likelihood", "names"),
    [
        (sb.Normal(a + b * FRAME.u, sd=1).likelihood(FRAME.k), "u k"),
        (sb.Normal(a * FRAME.u + b * FRAME.z, sd=1).likelihood(K), "x1 x2 y"),
        (sb.Normal(a * dose, sd=1).likelihood(K, given={dose: U}), "dose y"),
        (sb.Poisson([a * z for z in Z]).likelihood(K), "t y"),
        (sb.Binomial([5, 6, 7, 8], a).likelihood(K), "n y"),
        (sb.Poisson([t * z for z in Z]).likelihood(K), "x y"),
        (sb.Poisson([y * z for z in Z]).likelihood(K), "t x"),
    ],
)
def test_columns_keep_their_names_and_take_no_parameters(likelihood, names):
    ((_, columns),) = read(likelihood)
    assert list(columns) == names.split()


def test_unlike_formulas_stay_apart():
    data = sb.Binomial(10, theta).likelihood(3) * sb.Binomial(5, 1 - theta).likelihood(1)
    assert [arguments for arguments, _ in read(data)] == [[10, theta], [5, 1 - theta]]
    assert len(read(sb.Poisson(a).likelihood(3) * sb.Poisson(a * b).likelihood(1))) == 2


def test_a_bare_factor_stands_beside_the_rows():
    data = sb.Exponential(rate=theta).likelihood([1, 2]) * exp(-5 * theta)
    structure = sb.Model(data, sb.Gamma(1, rate=1)).structure
    ((rows,), (rest,)) = structure.rows, structure.rest
    assert rows.size == 2 and to_sympy(rest.kernel.exact) == exp(-5 * theta)
