"""What a user is handed refuses assignment and deletion, and still copies and pickles."""

import copy
import inspect
import pickle

import pytest
import sympy

import symbayes as sb

theta = sympy.Symbol("theta")


def coin(prior):
    return sb.Model(sb.Bernoulli(theta).likelihood([1, 1, 0]), prior)


OBJECTS = {
    "family": (lambda: sb.Beta(2, 3), "a"),
    "finite": (lambda: sb.Discrete([1, 2]), "points"),
    "mixture": (lambda: sb.Mixture([sb.PointMass(0), sb.Beta(1, 2)]), "weights"),
    "density": (lambda: sb.Density(theta, (theta, 0, 1)), "parameters"),
    "truncated": (lambda: sb.Beta(2, 3).truncate(0, 0.5), "upper"),
    "prior": (lambda: coin(sb.Beta(1, 1)).prior(), "role"),
    "posterior": (lambda: coin(sb.Beta(1, 1)).posterior(), "variables"),
    "predictive": (lambda: sb.Beta(1, 2).predictive(sb.Bernoulli(theta)), "terms"),
    "likelihood": (lambda: sb.Bernoulli(theta).likelihood([1]), "terms"),
    "model": (lambda: coin(sb.Beta(1, 1)), "likelihood"),
    "result": (lambda: sb.Beta(2, 3).mean(), "value"),
    "factor": (lambda: sb.bayes_factor(coin(sb.Beta(1, 1)), coin(sb.Beta(2, 2))), "models"),
    "comparison": (lambda: sb.compare([coin(sb.Beta(1, 1)), coin(sb.Beta(2, 2))]), "prior"),
    "derivation": (lambda: sb.Beta(2, 3).mean().derivation, "steps"),
    "summary": (lambda: sb.Beta(2, 2).summary(), "table"),
    "interval": (lambda: sb.Uniform(0, 1).interval(), "lower"),
    "check": (lambda: sb.Beta(2, 3).mean().check(), "agrees"),
    "document": (lambda: sb.Document("Notes"), "title"),
    "coin": (lambda: sb.HiddenCoin(1), "seed"),
}


@pytest.mark.parametrize("kind", OBJECTS)
def test_no_attribute_changes(kind):
    make, attribute = OBJECTS[kind]
    original = make()
    printed = str(original)
    copies = copy.copy(original), copy.deepcopy(original), pickle.loads(pickle.dumps(original))
    for each in (original, *copies):
        for name in (attribute, "unheard_of"):
            with pytest.raises(AttributeError):
                setattr(each, name, 50)
            with pytest.raises(AttributeError):
                delattr(each, name)
        assert str(each) == printed


def test_a_subclass_assigns_until_its_own_constructor_ends():
    class Symmetric(sb.Beta):
        def __init__(self, shape):
            super().__init__(shape, shape)
            self.shape = shape

    prior = Symmetric(3)
    with pytest.raises(AttributeError, match="Symmetric is immutable, so its shape cannot be"):
        prior.shape = 4
    assert prior.shape == 3 and prior.variance() == sympy.Rational(1, 28)
    assert list(inspect.signature(Symmetric).parameters) == ["shape"]
