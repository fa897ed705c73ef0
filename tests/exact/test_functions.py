"""A user's function is never taken for SymPy's of the same name."""

import pytest
import sympy
from sympy import Function, Rational

from symbayes import Density, Discrete, Model, SymbayesError, Uniform
from symbayes.derivation.formulas import show_expression
from symbayes.derivation.tree import step
from symbayes.verification.verifier import verify

x, a = sympy.symbols("x a")
NAMES = "beta gamma exp log erf erfc sin tan tanh atan factorial binomial Abs zeta sqrt digamma"


def undefined(name):
    return Function(name)


def subclass(name):
    return type(name, (Function,), {"__module__": __name__})


@pytest.fixture(params=[(make, name) for make in (undefined, subclass) for name in NAMES.split()])
def own(request):
    make, name = request.param
    f = make(name)
    return lambda u: f(u + 2, 2) if name in ("beta", "binomial") else f(u + 2)


def test_it_has_no_digits(own):
    for question in (
        lambda: Model(own(x), Uniform(0, 1)).marginal_likelihood(),
        lambda: Uniform(0, 1).expectation(own(x)),
        lambda: Uniform(0, 1).expectation(x * own(1)),
        lambda: Discrete([1, 2]).expectation(own(x)),
        lambda: Uniform(0, 1).probability(own(x) > 1),
        lambda: Density(own(x), (x, 0, 1)).median(),
    ):
        with pytest.raises(SymbayesError):
            float(question())


@pytest.mark.parametrize("name", ["gamma", "factorial", "exp", "sqrt"])
def test_it_prints_by_its_name_and_is_not_checked_as_sympys(name):
    result = Uniform(0, 1).expectation(x * Function(name)(a))
    assert f"{name}(a)/2" in str(result)
    assert result.check().agrees is None


@pytest.mark.parametrize(("name", "value"), [("gamma", 6), ("factorial", 24), ("sqrt", 2)])
def test_the_verifier_does_not_know_its_values(name, value):
    claim = step("", show_expression(Function(name)(4)), show_expression(Rational(value)))
    assert f"no floating-point form of the function {name}" in str(verify([claim]))


def test_the_refusal_names_sympys_function():
    with pytest.raises(SymbayesError, match=r"beta is a function of your own.*sympy\.beta"):
        float(Discrete([1, 2]).expectation(Function("beta")(x, 2)))
    assert Discrete([1, 2]).expectation(sympy.beta(x, 2)).value == Rational(1, 3)


def test_a_plain_subclass_is_its_parent_whatever_its_name():
    class sin(sympy.cos):
        pass

    assert float(Uniform(0, 1).expectation(sin(x))) == pytest.approx(0.8414709848078965)


def test_a_subclass_with_values_of_its_own_is_refused():
    class gamma(sympy.gamma):
        def _eval_evalf(self, prec):
            return sympy.gamma(self.args[0] + 1).evalf()

    with pytest.raises(SymbayesError, match="subclass of SymPy's gamma"):
        Uniform(1, 2).expectation(gamma(x))
