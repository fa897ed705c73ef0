"""A count tied to one other variable, against the sum of its terms in mpmath."""

import mpmath
import pytest
from sympy import Piecewise, symbols

from symbayes import Exponential, Geometric, Model, Normal, Poisson, Uniform

k, t = symbols("k t")


def poisson(rate, j):
    return mpmath.exp(-rate) * mpmath.mpf(rate) ** j / mpmath.factorial(j)


@pytest.mark.parametrize(
    ("count", "other", "event", "term"),
    [
        (
            Poisson(1),
            Normal(0, sd=1),
            k * t <= 1,
            lambda j: poisson(1, j) * (mpmath.ncdf(mpmath.mpf(1) / j) if j else 1),
        ),
        (
            Poisson(1),
            Poisson(2),
            2 * k > 3 * t,
            lambda j: poisson(1, j) * sum(poisson(2, i) for i in range(j) if 2 * j > 3 * i),
        ),
        (
            Poisson(1),
            Normal(0, sd=1),
            (t > 0) | ((k * t * (k + t) >= 1) & (k + t > 0)),  # the second part adds nothing
            lambda j: poisson(1, j) / 2,
        ),
        (
            Geometric("1/2", of="trials"),
            Exponential(rate=1),
            k * t**2 > 1,
            lambda j: j and mpmath.exp(-1 / mpmath.sqrt(j)) / 2**j,
        ),
    ],
)
def test_the_digits(count, other, event, term):
    result = Model(1, {k: count, t: other}).prior().probability(event)
    with mpmath.workdps(40):
        assert abs(mpmath.mpf(result.evalf(25)) / mpmath.fsum(map(term, range(100))) - 1) < 1e-24
    assert not result.value.has(Piecewise) and not result.value.free_symbols


def test_a_tail_that_falls_too_slowly_is_refused():
    heavy = Uniform(0, 1).predictive(Geometric(symbols("p"), of="failures"))
    with pytest.raises(NotImplementedError, match="No closed form"):
        Model(1, {k: heavy, t: Normal(0, sd=1)}).prior().probability(k * t > 1)


def test_a_region_that_is_empty_has_exactly_no_probability():
    m, n = symbols("m n")
    counts = dict.fromkeys((m, n), Geometric("3/4", of="trials"))
    found = Model(1, counts).prior().probability((n > m) & (m * n > m + n**2))
    assert found.value == 0
    assert found.derivation.verify()


def test_a_condition_that_touches_zero_at_one_pair_of_counts():
    """It holds for n = 1 and for m = n + 1, and fails only just at (4, 2)."""
    m, n = symbols("m n")
    counts = dict.fromkeys((m, n), Geometric("3/4", of="trials"))
    found = Model(1, counts).prior().probability((m > n) & (m * n < m + n**2))
    assert float(found) == pytest.approx(9 / 48 + 9 / 960)
    assert found.check().agrees
