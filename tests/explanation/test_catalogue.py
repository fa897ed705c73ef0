"""A user's family is found by its class, whatever else has the same name."""

import pickle

import pytest
import sympy
from flint import fmpq
from sympy import Rational

import symbayes as sb
from symbayes.algebra.kernel import power, product
from symbayes.distributions.families.family import Family

s = sympy.Symbol("s")


def ramp(degree, name="Ramp"):
    """What a notebook cell defines: the density (degree + 1) x^degree / top^(degree + 1)."""

    class Ramp(Family):
        def __init__(self, top):
            self.top = self.read_positive("top", top)

        def support(self):
            return fmpq(0), self.top

        def kernel(self, data):
            rise = product(power(x, degree * count) for x, count in data.items)
            return rise * power(degree + 1, data.size) * power(self.top, -(degree + 1) * data.size)

    Ramp.__name__ = name
    return Ramp


class Jeffreys(sb.Beta):
    def __init__(self):
        super().__init__("1/2", "1/2")


@pytest.mark.parametrize("name", ["Ramp", "Beta", "Normal", "PointMass"])
def test_each_class_of_one_name_keeps_its_own_formula(name):
    for degree, family in [(k, ramp(k, name)) for k in (1, 2)]:
        mean = family(2).mean()
        assert mean == Rational(2 * (degree + 1), degree + 2)
        assert "formula for the mean" in str(mean.derivation) and mean.derivation.verify()
        assert family(1).quantile(Rational(1, 2) ** (degree + 1)) == Rational(1, 2)
    posterior = sb.Model(s * (1 - s), sb.Uniform(0, 1)).posterior()
    assert "Beta(2, 2)" in str(posterior) and posterior.mean().derivation.verify()


def test_a_handout_renames_a_class_that_has_been_replaced():
    old, _ = ramp(1), ramp(2)
    model = sb.Model(old(s).likelihood([1]), sb.Discrete([1, 2]))
    assert "5/4" in str(sb.handout(model, symbols={s: "t"}))


def test_a_family_whose_total_is_not_1_is_refused():
    class Unscaled(ramp(1)):
        def kernel(self, data):
            return super().kernel(data) * power(self.top, data.size)

    assert Unscaled(1).mean() == Rational(2, 3)
    with pytest.raises(ValueError, match="Unscaled totals 3 over its support"):
        Unscaled(3)
    with pytest.raises(ValueError, match="at s = "):
        Unscaled(s)


def test_a_family_must_read_its_arguments_by_their_keywords():
    class Misnamed(ramp(1)):
        def __init__(self, height):
            self.top = self.read_positive("top", height)

        def support(self):
            return fmpq(0), self.top

    with pytest.raises(TypeError, match="reads top, but its constructor takes height"):
        Misnamed(2)


def test_a_finished_family_reads_nothing_more():
    prior = sb.Beta(2, 3)
    with pytest.raises(AttributeError, match="immutable"):
        prior.read_positive("a", 50)
    assert str(prior) == "Beta(2, 3)"


def test_a_constructor_may_take_other_arguments():
    assert Jeffreys().mean().derivation.verify()
    model = sb.Model(sb.Bernoulli(s).likelihood([1]), Jeffreys())
    assert pickle.loads(pickle.dumps(model)).posterior().mean().derivation.verify()
