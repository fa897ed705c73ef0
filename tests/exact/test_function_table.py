"""Every record of the table agrees with mpmath, and a model can hold a hypergeometric function."""

import itertools

import mpmath
import numpy as np
import pytest
import sympy
from flint import acb, arb, fmpq
from matplotlib.figure import Figure
from sympy import Rational, hyper

from symbayes import Beta, Model
from symbayes.errors import UnsolvedError
from symbayes.exact import balls
from symbayes.exact.functions import FUNCTIONS, call_of, sympy_function
from symbayes.exact.scalars import from_sympy
from symbayes.printing.text import PlainText

x = sympy.Symbol("x")
THIRD = Rational(1, 3)
PARAMETERS = {
    **dict.fromkeys(("binomial", "beta", "besseli", "besselj", "besselk", "zeta"), (2.5,)),
    "polygamma": (2,),
    "hyp1f1": (1.5, 2.25),
    "hyp2f1": (0.5, 1.25, 3),
    "hyp0f1": (1.5,),
    "hyp2f2": (0.5, 1.25, 3, 0.75),
    "hyp3f2": (0.5, 1.25, 2, 3, 0.75),
}
CONSTANTS = ("Pi", "Exp1", "EulerGamma", "Catalan")
ENCLOSED = [
    name
    for name, f in FUNCTIONS.items()
    if f.real and f.mpmath and name not in CONSTANTS and (not f.orders or name in PARAMETERS)
]


@pytest.fixture(autouse=True)
def _precision():
    with balls.working(64), mpmath.workdps(40):
        yield


def as_ball(value):
    value = mpmath.mpc(value)
    with balls.working(200):
        return acb(arb(value.real), arb(value.imag))


@pytest.mark.parametrize("name", ENCLOSED)
def test_a_record_agrees_with_mpmath(name):
    f, parameters = FUNCTIONS[name], PARAMETERS.get(name, ())
    z = 1.375 if name == "acosh" else 0.375

    def oracle(t):
        if f.orders:
            return mpmath.hyper(parameters[: f.orders[0]], parameters[f.orders[0] :], t)
        return getattr(mpmath, f.mpmath)(*parameters, t)

    value = f.ball(*map(arb, parameters), arb(z))
    assert value.rel_accuracy_bits() > 40
    assert value.overlaps(as_ball(oracle(z)).real)
    if f.complex:
        assert f.ball(*map(arb, parameters), acb(z, 0.125)).overlaps(as_ball(oracle(z + 0.125j)))
    if f.slope:
        slope = f.slope(acb(arb(z, 1 / 16), arb(0, 1 / 16)))
        assert slope.rad() < 3
        assert slope.contains(as_ball(mpmath.diff(oracle, z + 0.0625 + 0.0625j)))
    if f.numpy:
        assert getattr(np, f.numpy)(z) == pytest.approx(float(oracle(z)), rel=1e-14)
    given = [Rational(p) for p in (*parameters, z)]
    forms = [f.identity(*given)] if f.identity else []
    forms += [1 - f.complement(*given)] if f.complement else []
    forms += [f.ratio(*given)[0] / f.ratio(*given)[1]] if f.ratio else []
    assert all(abs(mpmath.mpf(form.evalf(30)) - oracle(z)) < 1e-25 for form in forms)


@pytest.mark.parametrize("name", [name for name in ENCLOSED if name not in PARAMETERS])
def test_the_shape_that_a_record_states(name):
    f = FUNCTIONS[name]
    points = [mpmath.mpf(k) / 8 for k in range(-41, 42, 2)]
    values = {t: getattr(mpmath, f.mpmath)(t) for t in points if name != "erfinv" or abs(t) < 1}
    real = {t: y for t, y in values.items() if not mpmath.im(y)}
    lower, upper = (None if end is None else float(balls.ball(end)) for end in f.bounds)
    assert real
    assert lower is None or all(y >= lower for y in values.values())
    assert upper is None or all(y <= upper for y in values.values())
    assert not f.keeps_sign or all(t * y > 0 for t, y in real.items())
    assert not f.monotone or all(
        (b - a) * f.monotone > 0 for a, b in itertools.pairwise(real.values())
    )


@pytest.mark.parametrize(
    ("upper", "lower"),
    [((3, 2), (7,)), ((9, 8), (2,)), ((1, 4), (7,)), ((-1, 5), (4,)), ((2,), (7,)), ((90,), (1,))],
)
@pytest.mark.parametrize(("centre", "radius"), [(-6, 2), (-0.25, 0.5), (0.5, 0.25), (0.25, 2**-8)])
def test_a_wide_ball_encloses_a_hypergeometric_function(upper, lower, centre, radius):
    s = from_sympy(hyper([a * THIRD for a in upper], [c * THIRD for c in lower], x))
    line = balls.ball(s, {x: arb(centre, radius)})
    box = balls.ball(s, {x: acb(arb(centre, radius), arb(0, radius))})
    assert box.is_finite() or centre < 0
    rows = [[mpmath.mpf(p) / 3 for p in row] for row in (upper, lower)]
    for step in (-radius, 0, radius):
        assert line.overlaps(as_ball(mpmath.hyper(*rows, centre + step)).real)
        assert box.overlaps(as_ball(mpmath.hyper(*rows, mpmath.mpc(centre + step, radius))))


def test_the_cut_of_the_gauss_function_has_no_value():
    f, parameters = FUNCTIONS["hyp2f1"], (fmpq(1, 2), fmpq(1, 2), fmpq(3))
    assert not f.ball(*parameters, arb(2)).is_finite()
    assert not f.ball(*parameters, acb(arb(1, 0.1), arb(0, 0.1))).is_finite()
    assert f.ball(fmpq(-1), fmpq(1), fmpq(4), arb(2)).contains(0.5)  # 1 − z/4


def test_parameters_that_sympy_cancels_are_put_back():
    assert call_of(hyper((3, 2), (2,), x)) == ("hyp2f1", (3, 1, 1, x))
    assert balls.ball(from_sympy(hyper((3, 2), (2,), x)), {x: arb(0.5)}).contains(8)
    assert balls.ball(from_sympy(hyper((2,), (2,), x)), {x: arb(1)}).overlaps(arb.const_e())
    assert sympy_function("hyp2f1")(1, 2, 3, x) == hyper((1, 2), (3,), x)


LIKELIHOODS = [
    (hyper((THIRD, 4 * THIRD), (Rational(5, 2),), -9 * x), "₂F₁(1/3, 4/3; 5/2; −9x)"),
    (hyper((30,), (Rational(1, 2),), 20 * x), "₁F₁(30; 1/2; 20x)"),
]


@pytest.mark.parametrize(("likelihood", "printed"), LIKELIHOODS)
def test_a_hypergeometric_likelihood(likelihood, printed):
    likelihood *= (1 - x) ** 50 / sympy.cbrt(2 - x)
    model = Model(likelihood, {x: Beta(Rational(3, 2), Rational(5, 2))})
    prior = 16 / sympy.pi * sympy.sqrt(x) * sympy.sqrt(1 - x) ** 3
    height = sympy.lambdify(x, likelihood * prior, "mpmath")
    with mpmath.workdps(22):
        total = mpmath.quad(height, [0, 0.1, 1])
    m = model.marginal_likelihood()
    assert abs(mpmath.mpf(str(m.evalf(20))) / total - 1) < 1e-19
    assert m.check()
    assert m.derivation.verify()
    assert printed in m.derivation.to_text()
    head = "{}_2F_1" if printed.startswith("₂") else "{}_1F_1"
    steps = m.derivation
    assert head in steps.to_latex()
    assert head in steps.to_markdown(github=True)
    assert head in steps.to_markdown().replace(" _ ", "_")
    assert head[2:] in PlainText(80, unicode=False).leaf(likelihood).text
    ax = model.posterior().plot(ax=Figure().subplots())
    points = max((line.get_xydata() for line in ax.lines), key=len)
    t, y = points[len(points) // 2]
    assert y == pytest.approx(float(height(t) / total), rel=1e-6)


def test_a_divergent_order_is_refused_by_name():
    with pytest.raises(UnsolvedError, match="hyp3f1"):
        balls.ball(from_sympy(hyper((1, 2, 3), (4,), THIRD)))


def test_the_modified_bessel_function_is_bounded_on_a_wide_ball():
    wide = FUNCTIONS["besseli"].ball(arb(0), arb(50, 10))
    assert wide.is_finite()
    assert all(wide.contains(as_ball(mpmath.besseli(0, t)).real) for t in (40, 60))
