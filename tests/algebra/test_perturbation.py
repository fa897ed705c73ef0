import random
from contextlib import suppress
from functools import partial

import sympy
from flint import arb
from sympy import Rational, atan, cos, erf, exp, log, sin, sqrt

from symbayes.algebra.evaluation import enclosure
from symbayes.algebra.kernel import as_kernel
from symbayes.algebra.perturbation import Perturbation
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.scalars import from_sympy

t = sympy.Symbol("t")
UNARY = (exp, sin, cos, atan, erf, lambda u: log(1 + u * u), lambda u: sqrt(2 + u * u))


def formula(draw, depth):
    if not depth:
        return draw.choice((t, t, -3 * t, t + 1, t * t, Rational(1, 3) - t))
    a, b = formula(draw, depth - 1), formula(draw, draw.randrange(depth))
    return draw.choice((a + b, a * b, a / (2 + b * b), *(f(a) for f in draw.sample(UNARY, 3))))


def test_the_rest_holds_what_brute_precision_finds():
    draw, sharp = random.Random(1), 0
    for _ in range(60):
        f = formula(draw, 3)
        change = as_kernel(from_sympy(f.subs(t, exp(-400)))) - from_sympy(f.subs(t, 0))
        found = arb("nan")
        with balls.working(200), suppress(UnsolvedError):
            found = Perturbation(partial(enclosure, bits=30, perturb=False)).kernel(change).ball
        with balls.working(8000):
            assert found.overlaps(change.ball())
        sharp += found.rel_accuracy_bits() > 30
    assert sharp > 40
