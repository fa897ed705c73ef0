"""The standard tests against mpmath and published values, and the forms that their data take."""

import mpmath
import pandas as pd
import pytest
import sympy

from symbayes import SymbayesError, contingency_test, t_test, t_test_from_statistic


@pytest.mark.parametrize(("t", "n"), [(-3, 12), (-12, 40)])
def test_one_sided_against_the_data(t, n):
    """δ is Cauchy on δ > 0, and t given δ is noncentral, by the parabolic cylinder function."""
    mp = mpmath.mp.clone()
    mp.dps = 15
    nu, scale = n - 1, mp.sqrt(2) / 2
    a = t / mp.sqrt(nu + t * t)

    def ratio(delta):
        shift = delta * mp.sqrt(n)  # the density of t over its value at δ = 0
        height = mp.pcfd(-nu - 1, -a * shift) / mp.pcfd(-nu - 1, 0)
        return height * mp.exp(-(shift**2) / 2 + (a * shift) ** 2 / 4)

    prior = lambda delta: 2 / (mp.pi * scale * (1 + (delta / scale) ** 2))  # noqa: E731
    expected = mp.quad(lambda d: ratio(d) * prior(d), [0, 0.02, 0.1, 0.5, 2, 6])
    found = t_test_from_statistic(t, n, alternative="greater")
    assert float(found) == pytest.approx(float(expected), rel=1e-11)


def test_the_statistic_gives_what_the_data_give():
    # Means 2 and 5, each with variance 1 and n = 3, so t = −3/√(2/3).
    from_data = t_test([1, 2, 3], [4, 5, 6], alternative="less")
    from_t = t_test_from_statistic(-3 / sympy.sqrt(sympy.Rational(2, 3)), 3, 3, alternative="less")
    assert from_data.evalf(15) == from_t.evalf(15)


def test_a_cross_tabulation_is_read_by_rows():
    rows = [[13, 30, 44], [15, 13, 65]]
    assert contingency_test(pd.DataFrame(rows), fixed="rows") == contingency_test(
        rows, fixed="rows"
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: t_test([2, 2, 2]), "variance"),
        (lambda: t_test([1, 2], [1], paired=True), "not pairs"),
        (lambda: t_test([1, 2], alternative="bigger"), "greater"),
        (lambda: t_test([1, 2], scale=0), "above 0"),
        (lambda: t_test_from_statistic(2, 1), "degree of freedom"),
        (lambda: contingency_test([[1, 2], [3]], fixed="rows"), "same number"),
        (lambda: contingency_test([[1, 2], [3, -1]], fixed="rows"), "row 2, column 2"),
        (lambda: contingency_test([[1, 2], [3, 4]], fixed="cols"), "columns"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(SymbayesError, match=words):
        call()


def test_a_table_is_worked_through_one_mean_for_each_set_of_shares():
    derivation = contingency_test([[13, 30], [15, 13]], fixed="total").derivation
    text = " ".join(str(derivation).split())
    assert "D = Γ(Kα)/Γ(n + Kα) · Πⱼ Γ(α + yⱼ)/Γ(α)" in text and "total 28 43 71" in text
    assert "B₁₀ = D(cells)/(D(row totals) D(column totals))" in text
    assert "71!" not in text and derivation.verify()


@pytest.mark.parametrize("fixed", ["total", "rows", "columns"])
def test_the_working_of_a_table_verifies_either_way_round(fixed):
    test = contingency_test([[9, 3, 4], [2, 7, 0]], fixed=fixed, concentration=2)
    assert test.derivation.verify() and (1 / test).derivation.verify()
    assert "B₀₁ = 1/B₁₀" in str((1 / test).derivation)
