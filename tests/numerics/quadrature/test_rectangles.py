"""The bounds that only double integrals use, each held against values of the integrand."""

import math
from itertools import product

import mpmath
import pytest
import sympy
from flint import acb, arb, fmpq
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational as R
from sympy import exp

from symbayes.algebra.expressions import terms_of_expression
from symbayes.algebra.regions import Interval
from symbayes.exact import balls
from symbayes.numerics.quadrature import functions, gauss_legendre, nodes
from symbayes.numerics.quadrature.boxes import ComplexBox
from symbayes.numerics.quadrature.half_ranges import half_range_integrands
from symbayes.numerics.quadrature.interpolants import LogInterpolant
from symbayes.numerics.quadrature.location_scale import LocationScale
from symbayes.numerics.quadrature.points import GridEvaluator
from symbayes.numerics.quadrature.posynomials import log_sum
from symbayes.numerics.quadrature.tail_bounds import tail_bound

x, y = sympy.symbols("x y")
mp = mpmath.mp.clone()
mp.dps = 30
UNIT = st.floats(-1, 1)
SPREADS = [1 / (x**2 + n * y**2) for n in (1, 2, 5, 9)]
WEIGHTS, MEANS = sum(SPREADS), sum(m * w for m, w in zip((7, 9, 8, 12), SPREADS, strict=True))
SQUARES = sum(m * m * w for m, w in zip((7, 9, 8, 12), SPREADS, strict=True))
INTEGRANDS = {
    "rising factorials": math.prod(
        (x * y + i) ** (9 - i) / (y + i) ** (11 - i) for i in range(1, 7)
    )
    * x ** R(1, 3)
    / (1 + x) ** 40,
    "location and scale": math.prod(
        y / (2 * y**2 + (x - R(d, 2)) ** 2) for d in (-9, 1, 2, 3, 7, 30)
    ),
    "variance components": exp(
        sympy.expand(MEANS**2) / sympy.factor(WEIGHTS + 1) - SQUARES - 3 / x**2
    )
    / x**5
    * sympy.sqrt(SPREADS[1])
    / (1 + y**2),
    "log link": (x - 2)
    * exp(5 * x - 2 * y - exp(x - y) - exp(x - 3 * y) / 2 - x**2 / 50)
    / y ** R(1, 5),
}


def on_halves(f):
    """Each quarter of the positive quadrant, beside log |f| in its coordinates by mpmath."""
    function = sympy.lambdify((x, y), f * x * y, [{"exp": mp.exp, "sqrt": mp.sqrt}, "mpmath"])
    kernel = terms_of_expression(f)[0].kernel.flat
    halves = half_range_integrands(kernel, dict.fromkeys((x, y), Interval(fmpq(0))))
    for half, (i, j) in zip(halves, product((-1, 1), repeat=2), strict=True):
        assert not half.root

        def log(s, t, i=i, j=j):
            return float(mp.log(abs(function(mp.exp(i * s), mp.exp(j * t)))))

        yield half, log


def around(centre, halves, axis, rho):
    """Points on the ellipse around one span, with the other variable along its own."""
    for k, side in product(range(7), (-1, -0.4, 0.3, 1)):
        z = rho * mp.expjpi(mp.mpf(k) / 6)
        steps = [(z + 1 / z) / 2, side][:: -1 if axis else 1]
        yield [float(c) + float(h) * d for c, h, d in zip(centre, halves, steps, strict=True)]


@pytest.mark.parametrize("name", INTEGRANDS)
def test_every_bound_of_a_mesh_exceeds_the_function(name):
    with balls.working(100):
        logs = {id(half): (half, log) for half, log in on_halves(INTEGRANDS[name])}
        mesh = gauss_legendre.CellTree([half for half, _ in logs.values()], 2).mesh(12, 1e7)
    for (cell, ellipses), _ in mesh.rules[:: 1 + len(mesh.rules) // 12]:
        log = logs[id(cell.integrand)][1]
        for axis, (rho, bound) in enumerate(ellipses):
            assert max(log(*t) for t in around(cell.centre, cell.halves, axis, rho)) <= float(bound)
    for cell, bound in mesh.neglected[:: 1 + len(mesh.neglected) // 25]:
        log = logs[id(cell.integrand)][1]
        spans = [(float(a), 1 if b is None else float(b - a)) for a, b in cell.spans]
        if name == "log link" and max(a for a, _ in spans) > 9:
            continue  # too far out for mpmath's exp of an exp
        grid = product(*([a + w * (k + 0.5) / 4 for k in range(4)] for a, w in spans))
        part = mp.fsum(mp.exp(log(*t)) for t in grid) * math.prod(w for _, w in spans) / 16
        assert float(mp.log(part)) <= float(bound.log()) + 0.1


@pytest.mark.parametrize("name", ["rising factorials", "location and scale", "variance components"])
def test_a_tail_bound_exceeds_the_tail(name):
    tails = [(2, None), (6, None)]
    finite = 0
    with balls.working(100):
        for half, log in on_halves(INTEGRANDS[name]):
            for spans in product([*tails, (0, 0.25), (1, 3)], repeat=2):
                if any(span in tails for span in spans):
                    bound = tail_bound(half.f, [(arb(a), b and arb(b)) for a, b in spans])
                    grid = product(*([a + (k + 0.5) / 16 for k in range(4)] for a, _ in spans))
                    part = mp.fsum(mp.exp(log(*t)) for t in grid) / 256
                    finite += bound.is_finite()
                    assert not bound.log() < float(mp.log(part))
    assert finite >= 30


@pytest.mark.parametrize(("size", "slack"), [(4, math.inf), (6, math.inf), (12, 1.5)])
def test_an_interpolant_is_above_the_function_and_close_to_it(size, slack):
    with balls.working(100):
        half, log = list(on_halves(INTEGRANDS["rising factorials"]))[1]
        centre, halves = [arb(1), arb(1.5)], [arb(0.125), arb(0.25)]
        spreads = []
        for axis in (0, 1):
            offsets = [acb(arb(0, h)) for h in halves]
            offsets[axis] = acb(arb(0, 3.09), arb(0, 2.92)) * halves[axis]
            spreads.append(ComplexBox(centre, offsets).slope_spread(half.f, axis) * halves[axis])
        spans = [*zip(centre, halves, strict=True)]
        found = LogInterpolant(GridEvaluator(half, 2), spans, spreads, 6, size)
        for axis, rho in product((0, 1), (1, 2, 3)):
            top = max(log(*t) for t in around(centre, halves, axis, rho))
            assert top <= float(found.bound(axis, rho)) < top + slack


@given(st.floats(-9, 9), st.floats(0, 3), st.floats(0, 3.5), UNIT, UNIT)
def test_the_slope_of_a_table_of_linear_factors(centre, width, height, across, up):
    counts = {fmpq(1, 3): 5, fmpq(2): 1, fmpq(40): 12}
    with balls.working(128):
        table = functions.log_linears(counts)
        u = acb(centre + arb(width) * across, arb(height) * up)
        slope = table.slope(acb(arb(centre, width), arb(0, height)))
        truth = sum(c / (1 + (-u).exp() / a) for a, c in counts.items())
        assert slope.overlaps(truth) or (height >= 2.49 and not slope.is_finite())
        value = sum((u.real.exp() * a).log1p() * c for a, c in counts.items())
        size, shift = table.softplus
        assert table.at(u.real).overlaps(value)
        assert value.overlaps((u.real + shift).exp().log1p() * size)


@given(st.floats(-6, 6), st.floats(0.01, 4), *[st.floats(0, 0.9)] * 4, *[UNIT] * 4)
def test_a_table_of_locations_on_a_box(centre, scale, a, b, c, d, p, q, r, s):
    data = [fmpq(-4), fmpq(0), fmpq(1, 10), fmpq(1, 2), fmpq(3)]
    with balls.working(128):
        table = LocationScale(data)
        for tall in (0, 1):
            xs = acb(arb(centre, a), arb(0, b * tall))
            ws = acb(arb(1, c), arb(0, d * tall)) * scale
            at = acb(centre + arb(a) * p, arb(b) * q * tall)
            w = acb(1 + arb(c) * r, arb(d) * s * tall) * scale
            rows = [(at - m, (at - m) ** 2 + w * w) for m in data]
            value, along, across = table.logarithm(xs, ws)
            if tall and not value.is_finite():
                continue  # a pole may lie in the box
            assert value.is_finite()
            assert value.real.overlaps(sum(abs(square).log() for _, square in rows))
            assert along.overlaps(sum(2 * gap / square for gap, square in rows))
            assert across.overlaps(sum(2 * w / square for _, square in rows))


@pytest.mark.parametrize(
    "rows",
    [
        [(3, (0, 0)), (50, (2, 0)), (1, (0, -2)), (900, (4, -2))],
        [(10, (0, 0)), (-5, (1, 0)), (1, (0, -1))],
    ],
)
@given(st.floats(0, 4), st.floats(0, 4), *[st.floats(0, 0.6)] * 4, *[UNIT] * 4)
def test_a_sum_of_monomials_on_a_box(rows, t1, t2, a, b, c, d, p, q, r, s):
    with balls.working(128):
        terms = tuple(nodes.ProductNode(*row) for row in rows)
        offsets = acb(arb(0, a), arb(0, b)), acb(arb(0, c), arb(0, d))
        found = log_sum(terms, [arb(t1), arb(t2)], offsets)
        assert found or max(b, d) > 0.001 or (rows[1][0] < 0 and max(a, c) > 0.1)
        if found:
            steps = acb(arb(a) * p, arb(b) * q), acb(arb(c) * r, arb(d) * s)
            parts = [k * (-(t1 + steps[0]) * i - (t2 + steps[1]) * j).exp() for k, (i, j) in rows]
            linear = found.rates[0] * steps[0] + found.rates[1] * steps[1]
            assert found.value.overlaps((sum(parts) * linear.exp()).log())
            for axis in (0, 1):
                slope = -sum(part * row[1][axis] for part, row in zip(parts, rows, strict=True))
                assert (found.slopes[axis] - found.rates[axis]).overlaps(slope / sum(parts))
