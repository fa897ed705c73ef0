"""A short fraction is rounded with no ball, to the digits that Python's decimals give."""

from decimal import Context, Decimal, Inexact

from flint import fmpq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from symbayes.exact.rounding import rounded_fraction


@settings(derandomize=True)
@given(st.integers(-(10**9), 10**9).filter(bool), st.integers(1, 10**9), st.integers(1, 8))
@example(99996, 10**5, 4)
@example(1, 10, 3)
@example(-125, 1000, 2)
@example(135, 1000, 2)
def test_a_fraction_is_rounded_with_ties_to_even(p, q, digits):
    context = Context(prec=digits)
    found = rounded_fraction(fmpq(p, q), digits)
    assert Decimal(f"{found.mantissa}e{found.exponent}") == context.divide(p, q)
    assert len(str(abs(found.mantissa))) == digits
    assert found.exact != context.flags[Inexact]
