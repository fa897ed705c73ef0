from itertools import product

import pytest
import sympy
from flint import fmpq

from symbayes.algebra.evaluation import enclosure, sign
from symbayes.algebra.factors import BetaFunction, Choose, Factorial
from symbayes.algebra.kernel import as_kernel
from symbayes.exact.scalars import HALF, from_sympy, variable
from symbayes.special.incomplete_beta import BetaCdf
from symbayes.special.incomplete_gamma import GammaCdf, GammaTail, NormalCdf
from symbayes.special.zeta import Zeta

s = sympy.Symbol("s")
VALUES = (fmpq(0), HALF, fmpq(1), fmpq(3))


@pytest.mark.parametrize(
    "kind", [BetaCdf, GammaCdf, GammaTail, NormalCdf, Zeta, BetaFunction, Choose, Factorial]
)
def test_a_claim_of_positivity_holds_at_every_value_that_a_symbol_may_get(kind):
    positive = 0
    for arguments in product((*VALUES, variable(s)), repeat=len(kind.__match_args__)):
        if kind is BetaCdf and arguments[0] == 3:
            continue
        factor = as_kernel(kind(*arguments))
        for value in VALUES if factor.positive else ():
            assert enclosure(factor.subs({s: value}), 10) > 0
            positive += 1
    assert positive or kind is Choose


def test_tails_that_are_exactly_zero():
    hidden_zero = from_sympy(sympy.log(4) - 2 * sympy.log(2))
    tails = GammaTail(fmpq(0), fmpq(3)), BetaCdf(HALF, fmpq(3), fmpq(0))
    assert [sign(as_kernel(tail)) for tail in tails] == [0, 0]
    assert not GammaCdf(fmpq(3), hidden_zero).positive
