"""`numbers=` and `digits=`. Expected digits come from Python's decimals and from mpmath."""

import decimal
import math
import pickle
import re

import mpmath
import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, Symbol, sqrt, symbols
from textbook import PROBLEMS

from symbayes import (
    Bernoulli,
    Beta,
    Binomial,
    Cauchy,
    Dirichlet,
    Discrete,
    DiscreteUniform,
    Gamma,
    Model,
    Multinomial,
    Normal,
    PointMass,
    Poisson,
    SymbayesError,
    Uniform,
    bayes_factor,
)
from symbayes.derivation import tree
from symbayes.derivation.display import quoted, show
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import Label, Leaf, Negative, Step, Sum, Table, equation, step
from symbayes.printing.number_style import NumberStyle
from symbayes.results.derivation import Derivation
from symbayes.results.tables import Summary

theta, mu, n, x = map(Symbol, ("theta", "mu", "n", "x"))
HEIGHTS = Model(Normal(mu, sd=0.5).likelihood([5.1, 6.2, 5.8, 5.5, 6.0]), Normal(6.5, sd=0.4))
TASTE = Model(Bernoulli(theta).likelihood([1, 1, 1, 1, 1, 0]), Uniform("1/2", 1))


def words(printable, **options):
    return " ".join(printable.to_text(**options).split())


def said(*values, typed=True, **options):
    """A sentence x = value for each value, in one derivation."""
    sentences = ((Leaf(x), " = ", quoted(fmpq(*v))) for v in values)
    found = Derivation(Step(s, from_decimals=typed) for s in sentences).to_text(**options)
    return [line.split(". ", 1)[1] for line in found.split("\n\n")]


def formula(expr, typed=True):
    chain = equation(Label("f"), show_expression(expr))
    return words(Derivation([Step(("So",), (chain,), from_decimals=typed)])).removeprefix("1. So ")


def column(*values, **options):
    rows = tuple(((show(i),), (quoted(fmpq(*v)),)) for i, v in enumerate(values))
    return [
        line.split(None, 1)[1] for line in Summary(Table((), rows)).to_text(**options).split("\n")
    ]


def test_decimal_inputs_give_four_digits():
    """The precision is 6.25 + 20, and the mean is 155.025/26.25 = 5.905714…"""
    printed = words(HEIGHTS.posterior().mean().derivation)
    assert " = 5.72" in printed
    assert "= 26.25" in printed
    assert printed.endswith("≈ 5.906")
    assert not re.search(r"\d{3}/\d", printed.replace("0.", ""))
    assert "Normal(5.906, variance 0.03810)" in str(HEIGHTS.posterior())


def test_the_options_reach_every_format_and_leave_the_value_exact():
    mean = HEIGHTS.posterior().mean()
    for item in (mean, mean.derivation, HEIGHTS.posterior(), HEIGHTS.posterior().summary()):
        for write in (item.to_text, item.to_markdown, item.to_latex):
            assert "5.90571" in write(numbers="decimal", digits=6)
            assert "5.905714" not in write(numbers="decimal", digits=6)
            assert "2067" not in write(numbers="decimal")
            assert "2067" in write(numbers="exact")
    assert mean.value == Rational(2067, 350)
    assert mean.derivation.verify()


def test_a_result_keeps_its_exact_value_and_seven_digits():
    m = TASTE.marginal_likelihood()
    assert m.to_text() == "m = 5/112 ≈ 0.04464286"
    assert m.to_text(digits=3) == "m = 5/112 ≈ 0.0446"
    assert m.to_text(digits=12) == "m = 5/112 ≈ 0.0446428571429"
    assert m.to_text(numbers="decimal") == "m ≈ 0.04464"


def test_whole_inputs_keep_their_fractions():
    assert words(TASTE.marginal_likelihood().derivation).endswith("= 5/112 ≈ 0.04464286")
    counts = Model(Poisson(theta).likelihood([3, 5, 2, 4, 6]), Gamma(2, rate=1))
    assert words(counts.posterior().mean().derivation).endswith("= 11/3 ≈ 3.667")
    tenths = Model(theta**4, Uniform(0, 1)).marginal_likelihood()
    assert "1/5" in words(tenths.derivation)


def test_work_with_fractions_goes_when_they_do():
    printed = words(TASTE.marginal_likelihood().derivation, detail="full", numbers="decimal")
    assert "0.16667 − 0.14286 ≈ 0.02381 " in printed
    assert not re.search(r"/(42|672|224)", printed)


@given(st.integers(-(10**15), 10**15), st.integers(2, 10**15), st.integers(1, 12))
def test_every_digit_is_correctly_rounded(p, q, digits):
    (line,) = said((p, q), numbers="decimal", digits=digits)
    relation, written = line[2], line[4:].replace("−", "-").replace(" × 10", "e")
    written = written.translate(str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-"))
    if written.startswith(("1 -", "1 +")):
        p, written = p - q, written[2:].replace(" ", "")
    found = decimal.Decimal(written)
    with decimal.localcontext(prec=80):
        true = decimal.Decimal(p) / q
        assert found == true.quantize(found)
        assert found == true or (relation == "≈" and len(found.as_tuple().digits) >= digits)


def test_digits_of_an_integral_with_no_closed_form():
    mean = Model(Normal(mu, sd=1).likelihood(2), Cauchy(0, 1)).posterior().mean()
    with mpmath.workdps(25):
        top, bottom = (
            mpmath.quad(lambda t, k=k: t**k * mpmath.npdf(t, 2, 1) / (1 + t * t), [-40, 0, 2, 40])
            for k in (1, 0)
        )
        for digits in (3, 11):
            expected = mpmath.nstr(top / bottom, digits, strip_zeros=False)
            assert words(mean.derivation, digits=digits).endswith(f"≈ {expected}")


def test_a_short_decimal_stays_exact():
    values = (105, 4), (49, 10000), (1000031, 100), (1, 64)
    assert said(*values) == ["x = 26.25", "x = 0.0049", "x = 10000.31", "x = 0.015625"]


def test_only_long_fractions_become_decimals_among_whole_inputs():
    assert said((247, 14336), (1234567, 7654321), typed=False) == ["x = 247/14336", "x ≈ 0.1613"]


def test_rounding_does_not_mislead():
    assert said((7 * 99996 + 1, 700_000)) == ["x ≈ 0.99996"]  # and not 1.000
    assert said((3 * 10**12 - 1, 3 * 10**12)) == ["x ≈ 1 − 3.333 × 10⁻¹³"]
    assert said((5963, 3)) == ["x ≈ 1987.7"]
    assert said((370_370, 3)) == ["x ≈ 123457"]
    assert said((3_000_091, 300), (3_000_097, 300)) == ["x ≈ 10000.303", "x ≈ 10000.323"]


def test_a_negligible_term_costs_no_digits():
    large, small = fmpq(1234567, 7654321), fmpq(1, 3 * 10**12)
    total = step("So", Sum((show(small), show(large))), show(small + large))
    assert words(Derivation([total])).endswith("3.333 × 10⁻¹³ + 0.1613 ≈ 0.1613")


def test_a_mean_keeps_the_digits_that_its_spread_needs():
    """The precision is 3/0.023² + 1, so the mean is 10000.30994… and the sd 0.013278…"""
    data = Normal(mu, sd=0.023).likelihood([10000.31, 10000.29, 10000.33])
    assert "Normal(10000.310," in str(Model(data, Normal(10000, sd=1)).posterior())


def test_a_difference_keeps_the_digits_that_it_loses():
    a, b = fmpq(1234567, 2345678), fmpq(1234567, 2355678)
    difference = step("So", Sum((show(a), Negative(show(b)))), show(a - b))
    assert words(Derivation([difference])).endswith("0.5263156 − 0.5240814 ≈ 0.002234")


def test_constants_of_a_formula():
    assert formula(33 * sqrt(105) / 700) == "f ≈ 0.4831"
    assert formula(33 * sqrt(105) / 700, typed=False) == "f = 33√105/700"
    assert formula(907 * mu / 50) == "f = 18.14μ"
    assert formula(x ** (n / 2) / (2 * mu)) == "f = x^(n/2)/(2μ)"
    assert formula(x ** (n - Rational(3, 2))) == "f = x^(n − 3/2)"
    assert formula(x ** Rational(39, 20)) == "f = x^1.95"
    assert formula(x**12345678) == "f = x¹²³⁴⁵⁶⁷⁸"
    assert formula(6402373705728000 * x, typed=False) == "f ≈ 6.402 × 10¹⁵ · x"


def test_exact_numbers_are_not_cut_short():
    long = (10**14 + 1, 3 * 10**13 + 1)
    assert said(long, numbers="exact") == ["x = 100000000000001/30000000000001"]


def test_large_counts_stay_whole():
    data = Binomial(251_527_000, theta).likelihood(123_456_789)
    printed = words(Model(data, Beta(1, 1)).posterior().derivation)
    assert "= 123456790" in printed
    assert "Beta(123456790, 128070212)" in printed


def test_a_column_has_one_style():
    assert column((19, 670), (15, 134), (288, 335)) == ["19/670", "75/670", "576/670"]
    assert column((1, 64), (1, 144), (0, 1)) == ["1/64", "1/144", "0"]
    assert column((2, 3), (5, 14)) == ["2/3", "5/14"]
    assert column((1, 3), (1234567, 7654321)) == ["0.3333", "0.1613"]
    assert column((1, 3), (1, 4), numbers="decimal", digits=2) == ["0.33", "0.25"]


def test_a_table_in_decimals_has_its_exact_values_too():
    prior = Discrete({0.2: 0.1, 0.5: 0.25, 0.8: 0.65})
    posterior = Model(Binomial(6, theta).likelihood(1), prior).posterior()
    products = [
        Rational(w, 100) * Rational(t, 10) * (1 - Rational(t, 10)) ** 5
        for t, w in ((2, 10), (5, 25), (8, 65))
    ]
    assert f"1/5 {products[0] / sum(products)}" in words(posterior, numbers="exact")
    assert "0.2 0.6167" in words(posterior)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"numbers": "float"}, '"auto", "exact" or "decimal"'),
        ({"numbers": None}, '"auto", "exact" or "decimal"'),
        ({"digits": 0}, "1 or more"),
        ({"digits": -2}, "whole number"),
        ({"digits": 2.5}, "whole number"),
        ({"digits": True}, "whole number"),
        ({"digits": "many"}, "number of digits"),
        ({"digits": 10**6}, "Ask for fewer"),
    ],
)
def test_bad_options_are_refused(options, message):
    mean = Beta(2, 3).mean()
    for item in (mean, mean.derivation, Beta(2, 3), Beta(2, 3).summary()):
        with pytest.raises(SymbayesError, match=message):
            item.to_latex(**options)


def test_a_style_and_local_letters_pickle():
    assert pickle.loads(pickle.dumps(NumberStyle("decimal", 3))).digits == 3
    original = Model(x**3 * (1 - x) ** 9, Uniform(0, 1)).marginal_likelihood().derivation
    assert pickle.loads(pickle.dumps(original)).to_text() == original.to_text()


def as_printed(node):
    """Plain arithmetic on the printed digits, in mpmath. Anything else raises LookupError."""
    if isinstance(node, tree.Decimal):
        return int(node.digits.mantissa) * mpmath.mpf(10) ** node.digits.exponent
    if isinstance(node, tree.Number):
        return mpmath.mpf(int(node.value.p)) / int(node.value.q)
    work = {
        Sum: lambda *terms: sum(terms),
        tree.Product: lambda *factors: math.prod(factors),
        tree.Fraction: lambda a, b: a / b,
        tree.Power: pow,
        Negative: lambda a: -a,
        tree.Group: lambda a: a,
        tree.Minor: lambda a: a,
        "sqrt": mpmath.sqrt,
        "exp": mpmath.exp,
        "log": mpmath.log,
        "normal_cdf": mpmath.ncdf,
    }[node.name if isinstance(node, tree.Call) else type(node)]
    return work(*map(as_printed, tree.subnodes(node)))


def is_rounded(node):
    if isinstance(node, tree.Decimal):
        return not node.digits.exact
    return any(map(is_rounded, tree.subnodes(node)))


def test_every_line_can_be_worked_as_it_is_printed():
    worked = 0
    for name, problem in PROBLEMS.items():
        steps = NumberStyle().written(problem().derivation.steps)
        for *sides, end in (chain.sides for s in steps for chain in s.equations):
            if not (isinstance(end, tree.Decimal) and is_rounded(end)):
                continue
            rounded = False
            for side in sides:
                try:
                    with mpmath.workdps(40):
                        miss = abs(as_printed(side) - as_printed(end))
                except LookupError:
                    continue
                assert miss <= 0.500001 * 10.0**end.digits.exponent, name
                assert is_rounded(side) or not rounded, f"{name}: exact after rounded"
                rounded = is_rounded(side)
                worked += rounded
    assert worked >= 20  # or the check is empty


def test_a_quantity_has_one_form_and_a_result_does_not_swell():
    """The mean is 16.24/9 = 1.80444…, and the posterior mean is 1.80464…"""
    wings = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]
    mean = Model(Normal(mu, sd=0.13).likelihood(wings), Normal(1.9, sd=0.95)).posterior().mean()
    assert set(re.findall(r"1\.80\d+", words(mean.derivation))) == {"1.8044", "1.805"}


def test_a_short_fraction_comes_from_exact_operands():
    dice = Model(DiscreteUniform(1, n).likelihood([5, 7]), Discrete([4, 6, 8, 12, 20]))
    assert "/(361/72000) = 225/361 ≈ 0.623" in words(dice.posterior().pmf(8).derivation)


def test_top_heavy_fractions_turn_a_derivation_to_decimals():
    data = Normal(mu, sd=15).likelihood([110, 125, 118])
    printed = words(Model(data, Normal(100, variance=225)).posterior().derivation)
    assert "(3 · 117.67)/15²) ≈ 113.25" in printed  # 117.7 would give 113.275
    assert not re.search(r"353/3|453/4|225/4", printed)
    a, b = symbols("a b")
    rows = Normal(a + b * x, sd=1).likelihood([8, 10, 11], given={x: [-8, -2, 6]})
    line = Model(rows, {a: Normal(0, sd=1), b: Normal(0, sd=1)})
    level = Model(Normal(a, sd=1).likelihood([8, 10, 11]), Normal(0, sd=1))
    printed = words(bayes_factor(level, line).derivation)
    assert not re.search(r"/404|/808|√101", printed)
    assert "≈ 5.521" in printed


def test_a_table_in_decimals_is_so_throughout():
    coins = Model(Bernoulli(theta).likelihood([1, 1, 0]), Discrete({0.5: 2, 0.6: 2, 0.9: 1}))
    assert "0.6 0.4 0.144 0.0576 0.4653" in words(coins.posterior().derivation)
    urns = Model(Binomial(10, n / 10).likelihood(3), Discrete(range(11)))
    assert "8 1/11 0.0007864 " in words(urns.posterior().derivation)  # of 0.000786432


def test_shares_stay_over_their_total():
    shares = symbols("p1:4")
    poll = Model(Multinomial(1447, shares).likelihood([727, 583, 137]), Dirichlet([1, 1, 1]))
    assert re.findall(r"(\d+)/1450", words(poll.posterior().derivation)) == ["728", "584", "138"]


def test_a_power_of_ten_too_large_to_write_out_is_printed():
    n = 10**12  # m₀/m₁ = (n + 1) C(n, n/2)/2ⁿ ≈ √(2n/π), by Stirling's formula
    data = Bernoulli(theta).likelihood_from_summary(n=n, total=n // 2)
    factor = bayes_factor(Model(data, PointMass("1/2")), Model(data, Beta(1, 1)))
    assert "7.98 × 10⁵ times" in words(factor.derivation)
