"""Normal linear models, derived in matrices. Expected values come from NumPy and SciPy."""

import math
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats
from sympy import oo

import symbayes as sb
from symbayes.derivation.formulas import number
from symbayes.derivation.tree import Matrix
from symbayes.errors import VerificationError
from symbayes.results.derivation import Derivation

a, b, c, s, tau, v, x = sympy.symbols("a b c s tau v x")
X, Y = np.arange(1, 6), np.array([1.2, 1.9, 3.2, 3.8, 5.1])
ERRORS = np.array([0.1, 0.2, 0.1, 0.3, 0.2])
DESIGN = np.column_stack([X**0, X])


def flat(*symbols):
    return {z: sb.Improper(1, (z, -oo, oo)) for z in symbols}


def reference(z):
    return {z: sb.Improper(1 / z, (z, 0, oo))}


def line(**spread):
    return sb.Normal(a + b * x, **spread).likelihood(Y, given={x: X})


def words(thing):
    return " ".join(str(thing.derivation).split())


NORMALS = {a: sb.Normal(0, sd=10), b: sb.Normal(1, sd=2)}
CONJUGATE = {z: sb.Normal(0, variance=100 * v) for z in (a, b)} | {v: sb.InverseGamma(1, scale=1)}
MODELS = {
    "conjugate": lambda: sb.Model(line(variance=v), CONJUGATE),
    "precision": lambda: sb.Model(
        line(variance=1 / tau),
        {z: sb.Normal(1, variance=10 / tau) for z in (a, b)} | {tau: sb.Gamma(2, rate=1)},
    ),
    "reference on the sd": lambda: sb.Model(line(sd=s), flat(a, b) | reference(s)),
    "flat intercept": lambda: sb.Model(
        line(variance=v), flat(a) | {b: sb.Normal(0, variance=4 * v)} | reference(v)
    ),
    "weights": lambda: sb.Model(line(variance=v * x), flat(a, b) | reference(v)),
    "known": lambda: sb.Model(line(sd=0.5), NORMALS),
    "known as a letter": lambda: sb.Model(line(sd=s), NORMALS),
    "errors": lambda: sb.Model(line(sd=ERRORS), flat(a) | {b: NORMALS[b]}),
    "independent": lambda: sb.Model(line(variance=v), NORMALS | {v: sb.InverseGamma(2, scale=1)}),
    "half-Cauchy": lambda: sb.Model(line(sd=s), flat(a, b) | {s: sb.Cauchy(0, 1).truncate(0)}),
    "offset and counts": lambda: sb.Model(
        sb.Normal(a + b * x + x**2, sd=1).likelihood(Y, [1, 2, 1, 3, 1], given={x: X}), NORMALS
    ),
    "two intercepts": lambda: sb.Model(
        sb.Normal(np.array([a, a, a, c, c]) + b * X, sd=1).likelihood(Y), flat(a, b, c)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_every_step_verifies(name):
    model = MODELS[name]()
    for thing in (model.posterior(b), model.marginal_likelihood()):
        assert re.search("XᵀW?X", words(thing)) and thing.derivation.verify()


def test_the_conjugate_line_however_it_is_written():
    frame = pd.DataFrame({"x": X, "y": Y})
    rows = (sb.Normal(a + b * t, variance=v).likelihood(y) for t, y in zip(X, Y, strict=True))
    ways = sb.Normal(a + b * frame.x, variance=v).likelihood(frame.y), math.prod(rows)
    mean = sb.Model(line(variance=v), CONJUGATE).posterior(b).mean()
    expected = np.linalg.solve(DESIGN.T @ DESIGN + np.eye(2) / 100, DESIGN.T @ Y)
    assert float(mean) == pytest.approx(expected[1], rel=1e-13)
    assert all(words(sb.Model(w, CONJUGATE).posterior(b).mean()) == words(mean) for w in ways)
    for printed in (
        "Cₙ = (C₀⁻¹ + XᵀX)⁻¹",
        "μₙ = Cₙ(C₀⁻¹μ₀ + Xᵀy)",
        "XᵀX = (5, 15; 15, 55)",
        "Xᵀy = (15.2, 55.3)ᵀ",
        "yᵀy = 55.74",
        "μₙ ≈ (0.1315, 0.9694)ᵀ",
        "StudentT(df 7, location 0.9694, scale 0.1737)",
    ):
        assert printed in words(mean)
    assert r"\begin{pmatrix} 5 & 15 \\ 15 & 55 \end{pmatrix}" in mean.derivation.to_latex()
    assert words(pickle.loads(pickle.dumps(mean))) == words(mean)


def test_the_evidence_is_a_multivariate_t():
    evidence = MODELS["conjugate"]().marginal_likelihood()
    expected = stats.multivariate_t(shape=np.eye(5) + 100 * DESIGN @ DESIGN.T, df=2).pdf(Y)
    assert float(evidence) == pytest.approx(expected, rel=1e-10) and "|Cₙ|/|C₀|" in words(evidence)


def test_a_hypothesis_marks_each_letter_once():
    prior = dict.fromkeys((a, b), sb.Normal(0, sd=1))
    sloping = sb.Model(line(sd=1), prior, name="H2")
    level = sb.Model(sb.Normal(a, sd=1).likelihood(Y), sb.Normal(0, sd=1), name="H1")
    text = words(sb.bayes_factor(level, sloping))
    assert "Normal(μ₂, V₂)" in text and "μ₂' = V₂'(" in text
    assert not re.search("[₀ₙ]₂", text)


def test_flat_priors_give_least_squares():
    fit, model = stats.linregress(X, Y), MODELS["reference on the sd"]()
    assert f"df 3, location 0.97, scale {fit.stderr:.4g}" in words(model.posterior(b))


def test_a_wrong_entry_of_a_matrix_is_refuted():
    steps = list(MODELS["known"]().posterior().derivation.steps)
    gram, *others = steps[-1].equations
    wrong = Matrix(tuple(map(number, (5, 15, 15, 56))), 2)
    steps[-1] = replace(steps[-1], equations=(replace(gram, sides=(gram.sides[0], wrong)), *others))
    with pytest.raises(VerificationError, match="55 is not equal to 56"):
        Derivation(steps).verify()


def test_questions_to_the_joint_posterior_go_by_one_number():
    joint = sb.Model(line(variance=v), flat(a, b) | reference(v)).posterior()
    fit = stats.linregress(X, Y)
    at = fit.intercept + 6 * fit.slope
    residual = fit.stderr * math.sqrt(10)
    mean, new = (stats.t(3, at, residual * math.sqrt(own + 1 / 5 + 9 / 10)) for own in (0, 1))
    answers = {
        "The slope b is the second entry": (
            joint.probability(b > 1),
            stats.t(3, 0.97, fit.stderr).sf(1),
        ),
        "c = (1, 6)ᵀ": (joint.probability(a + 6 * b > 6), mean.sf(6)),
        "E[a + 6b | data] = E[η | data]": (joint.expectation(a + 6 * b), at),
        "(1 + x̃ᵀCx̃)": (joint.predictive(sb.Normal(a + 6 * b, variance=v)).cdf(6), new.cdf(6)),
    }
    for printed, (result, expected) in answers.items():
        assert float(result) == pytest.approx(expected, rel=1e-10)
        assert printed in words(pickle.loads(pickle.dumps(result)))


def test_those_steps_verify():
    joint = MODELS["known"]().posterior()
    assert joint.probability(b > 1).derivation.verify()
    assert joint.probability((2 * a - b > -1) & (2 * a - b < 0)).derivation.verify()
    assert joint.expectation((a + b) ** 2).derivation.verify()
    new = sb.Normal(a + 6 * b + 1, variance=2 * v)
    assert MODELS["conjugate"]().posterior().predictive(new).derivation.verify()


def test_without_conjugacy_a_mean_is_an_average_over_the_variance():
    spread = MODELS["independent"]().posterior(b).variance()
    assert "Given v and the data, the mean of b is μ_b" in words(spread)
    assert "μ_b q(v) dv" in words(spread) and spread.derivation.verify()


def test_a_logarithm_of_a_column_is_printed_in_decimals():
    t = np.arange(2, 14)
    y = (np.sqrt(t) + t % 2 / 10).round(1)
    data = sb.Normal(a + b * sympy.log(x), sd=1).likelihood(y, given={x: t})
    mean, slope = sb.Model(data, flat(a, b)).posterior(b).mean(), np.polyfit(np.log(t), y, 1)[0]
    assert float(mean) == pytest.approx(slope, rel=1e-12) and mean.derivation.verify()
    assert "log(2)" not in words(mean) and f"{slope:.4g}" in words(mean)


def test_no_letter_is_the_users():
    own = sympy.symbols("beta m n y S")
    mean = own[0] + own[1] * x + own[2] * x**2 + own[3] / x
    data = sb.Normal(mean, variance=own[4]).likelihood(Y, given={x: X})
    prior = {z: sb.Normal(0, variance=own[4]) for z in own[:4]} | reference(own[4])
    model = sb.Model(data, prior)
    ours = {*model.lesson.letters.values, *model.lesson.legend.values}
    assert {z.name for z in ours}.isdisjoint(z.name for z in own)
    assert model.posterior(own[1]).derivation.verify()
