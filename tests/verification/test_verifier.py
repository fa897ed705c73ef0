"""The verifier, on steps written by hand."""

import pickle
from dataclasses import fields, replace

import pytest
import sympy
from flint import fmpq, fmpz

from symbayes.algebra import factors
from symbayes.algebra.kernel import ONE, as_kernel, power
from symbayes.algebra.regions import Interval, Region
from symbayes.algebra.terms import Term
from symbayes.derivation.tree import (
    Call,
    Claimed,
    Decimal,
    Equation,
    Evaluated,
    Fraction,
    Integral,
    Label,
    Leaf,
    Minor,
    Negative,
    Node,
    Number,
    Power,
    Product,
    Quantity,
    Step,
    Sum,
    Summation,
    Table,
)
from symbayes.errors import VerificationError
from symbayes.exact.rounding import Digits
from symbayes.exact.scalars import add, variable
from symbayes.verification.assertions import assertions
from symbayes.verification.estimating.arithmetic import Budget
from symbayes.verification.verifier import _Judge, verify

t, a, b, n, k = sympy.symbols("theta a b n k")
oo, R = sympy.oo, sympy.Rational
BIG = 10**8


def node(x):
    if isinstance(x, Node):
        return x
    x = sympy.S(x)
    return Number(fmpq(x.p, x.q)) if x.is_Rational else Leaf(x)


def builder(kind):
    return lambda *parts: kind(*map(node, parts))


def bounded(kind):
    return lambda body, x, lower, upper: kind(node(body), x, node(lower), node(upper))


over, raised = builder(Fraction), builder(Power)
integral, summed, between = map(bounded, (Integral, Summation, Evaluated))


def times(*parts):
    return Product(tuple(map(node, parts)))


def less(x, y):
    return Sum((node(x), Negative(node(y))))


def call(name, *arguments):
    return Call(name, tuple(map(node, arguments)))


def decimal(mantissa, exponent, exact=False):
    return Decimal(Digits(fmpz(mantissa), exponent, exact))


def chain(*sides, up_to=(), assuming=()):
    """A step that is its own question."""
    nodes = (Label("I"), *map(node, sides))
    return Step(("A reason.",), (Equation(nodes, up_to, posed=nodes[1]),), assuming=assuming)


def bare(*sides, **hidden):
    return Step(("A reason.",), (Equation(tuple(map(node, sides)), **hidden),))


def area(exponent, value=ONE):
    """The integral of a power of θ from 0 to 1, beside the value that is claimed for it."""
    term = Term(power(variable(t), exponent), Region({t: Interval(fmpq(0), fmpq(1))}))
    return as_kernel(factors.SolvedIntegral((term,), as_kernel(value)))


def beta_kernel(p, q):
    return times(raised(t, p), raised(less(1, t), q))


HALF = R(1, 2)
PROVED = {
    "taste test": chain(
        integral(times(2, beta_kernel(5, 1)), t, HALF, 1),
        times(2, between(less(over(raised(t, 6), 6), over(raised(t, 7), 7)), t, HALF, 1)),
        Minor(times(2, less(R(1, 42), R(1, 672)))),
        R(5, 112),
        decimal(4464286, -8),
    ),
    "rational function": chain(less(1, over(a, a + b)), over(times(2, b), 2 * a + 2 * b)),
    "binomial sum": chain(summed(call("binomial", 6, k), k, 0, 5), 63, decimal(63, 0, True)),
    "small beta": chain(call("beta", 6, 2), over(call("factorial", 5), call("gamma", 8))),
    "triangle": chain(
        integral(integral(times(raised(a, 32), raised(less(1, a + t), 53)), a, 0, 1 - t), t, 0, 1),
        call("beta", 33, 1, 54),
    ),
    "huge powers": chain(times(raised(HALF, BIG), 3), over(times(6, raised(HALF, BIG)), 2)),
    "letters in powers": chain(times(raised(t, k), raised(t, less(a, 1))), raised(t, a + k - 1)),
}
CONSISTENT = {
    "beta identity": chain(integral(beta_kernel(a - 1, less(b, 1)), t, 0, 1), call("beta", a, b)),
    "huge beta": chain(integral(beta_kernel(BIG, BIG), t, 0, 1), call("beta", BIG + 1, BIG + 1)),
    "far tail": chain(
        call("beta_cdf", HALF, 1048704, 128), decimal(3597556, -315185)
    ),  # from an exact binomial tail
    "gamma tail": chain(call("gamma_tail", 2, BIG), times(call("exp", -BIG), BIG + 1)),
    "huge gamma": chain(call("gamma_cdf", BIG, BIG), less(1, call("gamma_tail", BIG, BIG))),
    "normal": chain(
        integral(call("exp", over(-(t**2), 2)), t, -oo, -40),
        times(call("sqrt", 2 * sympy.pi), call("normal_cdf", -40)),
    ),
    "limit": chain(between(times(-1, t + 1, call("exp", -t)), t, 0, oo), 1),
    "slow limit": chain(between(raised(t, R(-1, 100)), t, sympy.E**100, oo), -1 / sympy.E),
    "level limits": chain(
        between(times(call("atan", t), call("normal_cdf", t)), t, -oo, oo), sympy.pi / 2
    ),
    "limit at zero": chain(between(less(times(t, call("log", t)), t), t, 0, 1), -1),
    "assumed": chain(
        integral(raised(t, less(30, a)), t, 1, oo), over(1, a - 31), assuming=(a > 31,)
    ),
    "binomial theorem": chain(summed(times(call("binomial", n, k), t**k), k, 0, n), (1 + t) ** n),
    "series": chain(summed(over(t**k, call("factorial", k)), k, 0, oo), call("exp", t)),
    "roots": chain(call("gamma", R(5, 2)), times(R(3, 4), call("sqrt", sympy.pi))),
    "nested": chain(integral(integral(call("exp", -a - t), a, 0, t), t, 0, oo), HALF),
    "simplex": chain(
        integral(integral(times(raised(t, k), raised(1 - a - t, n)), t, 0, 1 - a), a, 0, 1),
        call("beta", k + 1, n + 1, 1),
    ),
    "best of three": chain(
        integral(
            integral(
                integral(
                    times(call("exp", -a - b - t), Leaf(sympy.Piecewise((1, b < t), (0, True)))),
                    t,
                    a,
                    oo,
                ),
                b,
                0,
                oo,
            ),
            a,
            0,
            oo,
        ),
        R(1, 3),
    ),
    "proportional": chain(
        call("exp", times(-1, raised(t - a, 2))), raised(call("exp", t), 2 * a - t), up_to=(t,)
    ),
}


def corruptions(x):
    """Copies of a tree, each with one number changed a little or one minus sign lost."""
    if isinstance(x, Number):
        yield Number(x.value + 1 if x.value.q == 1 else x.value * fmpq(1001, 1000))
    elif isinstance(x, Decimal):
        yield Decimal(replace(x.digits, mantissa=x.digits.mantissa + 1))
    elif isinstance(x, tuple):
        for i, part in enumerate(x):
            yield from ((*x[:i], new, *x[i + 1 :]) for new in corruptions(part))
    elif isinstance(x, Node | Equation | Step):
        if isinstance(x, Negative):
            yield x.operand
        for field in (field for field in fields(x) if field.compare):
            yield from (replace(x, **{field.name: c}) for c in corruptions(getattr(x, field.name)))


@pytest.mark.parametrize("name", [*PROVED, *CONSISTENT])
def test_true_steps_pass_and_corrupted_ones_fail(name):
    step = (PROVED | CONSISTENT)[name]
    status = "proved" if name in PROVED else "numerically consistent"
    assert set(verify([step]).counts) == {status}
    for corrupted in corruptions(step):
        try:
            found = verify([corrupted])
        except VerificationError:
            continue
        assert found.unchecked, corrupted  # the corruption left a side with no value


def test_the_error_names_the_step_and_the_sides():
    with pytest.raises(VerificationError, match=r"Step 2 .*1/6 . 1/7 is not equal to 1/41"):
        verify([chain(1, 1), chain(less(R(1, 6), R(1, 7)), R(1, 41))])


@pytest.mark.parametrize("value", [R(2, 3), times(R(2, 3), call("exp", 0))])
def test_decimals_are_correctly_rounded(value):
    assert verify([chain(value, decimal(667, -3), R(2, 3))])
    for wrong in (decimal(666, -3), decimal(667, -3, exact=True)):
        with pytest.raises(VerificationError):
            verify([chain(value, wrong)])


def test_an_answer_is_held_to_its_question_and_to_the_value_handed_on():
    m, third, quarter = Label("m"), fmpq(1, 3), fmpq(1, 4)
    assert verify([bare(m, R(1, 3), value=area(2, third))])
    for printed, claimed in [(R(1, 4), third), (R(1, 4), quarter), (R(1, 3), quarter)]:
        with pytest.raises(VerificationError):
            verify([bare(m, printed, value=area(2, claimed))])


def test_a_label_keeps_its_value():
    m0, m1 = Label("m", "0"), Label("m", "1")
    posed = bare(m1, integral(t**2, t, 0, 1))
    steps = [
        bare(m0, HALF, value=area(1, fmpq(1, 2))),
        posed,
        bare(m1, R(1, 3), value=area(2, fmpq(1, 3))),
    ]
    ratio = area(1, fmpq(1, 2)) / area(2, fmpq(1, 3))
    assert verify([*steps, bare(Label("B"), over(m0, m1), R(3, 2), value=ratio)])
    for false in (bare(Label("B"), over(m1, m0), R(3, 2), value=ratio), bare(R(1, 4), m1)):
        with pytest.raises(VerificationError, match="Step 4"):
            verify([*steps, false])
    assert "no step works out m₁" in str(verify([posed]))


def test_arithmetic_must_lead_to_an_answer():
    answer = bare(Label("m"), times(2, R(1, 6)), R(1, 3), value=area(2, fmpq(1, 3)))
    assert verify([bare(less(HALF, R(1, 3)), R(1, 6)), answer])
    found = verify([bare(less(HALF, R(1, 7)), R(5, 14)), answer])
    assert not found
    assert "not linked" in str(found)


def test_cells_are_checked():
    def table(cell):
        return [Step(("A table.",), table=Table((("p",),), (((cell,),),)))]

    third = area(2, fmpq(1, 3))
    assert verify(table(Quantity(decimal(333, -3), third)))
    assert not verify(table(node(R(1, 3))))
    with pytest.raises(VerificationError):
        verify(table(Quantity(decimal(334, -3), third)))
    with pytest.raises(VerificationError):
        verify(table(Quantity(node(R(1, 4)), area(2, fmpq(1, 4)))))


def test_the_numbers_of_a_sentence_are_checked():
    fits = Equation((beta_kernel(a - 1, b - 1), beta_kernel(5, 1)), (t,))

    def sentence(*values):
        given = (Claimed(node(v), fits, letter) for v, letter in zip(values, (a, b), strict=True))
        return [Step(("Here a and b are ", *given))]

    assert verify(sentence(6, 2))
    with pytest.raises(VerificationError, match="proportional"):
        verify(sentence(2, 6))
    assert "the number 6" in str(verify([Step(("Here a is ", node(6)))]))


def test_a_ratio_that_varies_is_not_a_constant():
    assert verify([chain(times(a, t), times(3, t), up_to=(t,))]).proved == 1
    with pytest.raises(VerificationError, match="proportional"):
        verify([chain(times(a, t), times(3, t), up_to=(t, a))])


def test_a_quantity_means_its_integral_and_not_its_claimed_value():
    def cube(exponent, *symbols):
        region = Region(dict.fromkeys(symbols, Interval(fmpq(0), fmpq(1))))
        term = Term(power(add(map(variable, symbols)), exponent), region)
        return Quantity(Label("I"), as_kernel(factors.SolvedIntegral((term,), ONE)))

    assert verify([chain(cube(7, a), R(1, 8))]).proved == 1
    with pytest.raises(VerificationError):
        verify([chain(cube(7, a), 1)])
    found = verify([chain(cube(fmpq(1, 2), a, b, n, k), 2)])
    assert found.unchecked == 1
    assert not found
    assert "4 dimensions" in str(found)


def test_the_report():
    found = verify([PROVED["taste test"], CONSISTENT["roots"]])
    assert str(found) == "5 claims: 4 proved, 1 numerically consistent"
    assert pickle.loads(pickle.dumps(found)) == found
    assert found
    assert not verify([])
    assert not verify([Step(("Words alone.",))])


@pytest.mark.parametrize(("shapes", "value"), [((0, R(7, 2)), 1), ((R(7, 2), 0), 0)])
def test_a_beta_cdf_with_a_shape_of_0_has_all_its_mass_at_one_end(shapes, value):
    cdf = call("beta_cdf", 1 / sympy.pi, *shapes)
    assert verify([chain(cdf, value)]).consistent == 1
    with pytest.raises(VerificationError):
        verify([chain(cdf, 1 - value)])


def test_the_budget_shrinks_to_a_floor_after_claims_that_exhaust_it(monkeypatch):
    monkeypatch.setattr(Budget, "work", 160_000)
    hopeless = [integral(call("sin", 10**j * t**2), t, 0, 1) for j in (9, 10, 11)]
    judge = _Judge({})

    def verdict(*sides):
        *_, claim = assertions((chain(*sides),))
        return judge.decide(claim)[0], judge.work

    assert verdict(call("atan", 1), sympy.pi / 4) == (True, 160_000)
    assert [verdict(f, 0) for f in hopeless] == [(None, w) for w in (40_000, 10_000, 10_000)]
    assert verdict(call("atan", 1), sympy.pi / 4) == (True, 10_000)
