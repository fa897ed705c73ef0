import pytest
from sympy import Symbol

from symbayes import Bernoulli, Model, PointMass, Uniform


@pytest.fixture
def taste_test():
    data = Bernoulli(Symbol("theta")).likelihood([1, 1, 1, 1, 1, 0])
    return Model(data, PointMass("1/2"), name="H0"), Model(data, Uniform("1/2", 1), name="H1")
