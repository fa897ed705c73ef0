"""What every standard test has: its models, a sentence, two plots and a handout."""

import math
import pickle

import pandas as pd
import pytest
from matplotlib.figure import Figure

import symbayes as sb
from symbayes.errors import InputError

SLEEP = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
OTHER = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0, 2]
TESTS = {
    "one sample": lambda: sb.t_test(SLEEP, mu=0.5),
    "two samples": lambda: sb.t_test(SLEEP, OTHER[:7], scale="wide"),
    "statistic": lambda: sb.t_test_from_statistic(0, 12, 15),
    "one side": lambda: sb.t_test(SLEEP, OTHER, paired=True, alternative="less"),
    "studies": lambda: sb.meta_t_test([1.2, 2.1], [12, 20]),
    "proportion": lambda: sb.proportion_test(15, 25),
    "correlation": lambda: sb.correlation_test(SLEEP, OTHER),
    "table": lambda: sb.contingency_test([[8, 3], [2, 7]], fixed="rows"),
    "regression": lambda: sb.regression(SLEEP, {"x": OTHER}).bayes_factor(),
    "anova": lambda: sb.anova(SLEEP, {"group": list("aabbbccccc")}).bayes_factor(),
}
each_test = pytest.mark.parametrize("name", TESTS)


def words(item):
    return " ".join(str(item).split())


@each_test
def test_its_value_is_that_of_its_models(name):
    test = pickle.loads(pickle.dumps(TESTS[name]()))
    assert float(test) == pytest.approx(float(sb.bayes_factor(*test.models)), rel=1e-13)
    assert float(1 / test) == pytest.approx(1 / float(test), rel=1e-13)


@each_test
def test_the_curve_of_sensitivity_is_marked_at_the_test(name):
    test = TESTS[name]()
    dot = test.plot_sensitivity(Figure().subplots()).lines[-1]
    assert dot.get_ydata()[0] == pytest.approx(math.log10(float(test)), abs=1e-3)


def test_a_sentence_has_the_published_figures():
    """Those of R for Student's sleep data."""
    assert words(sb.t_test(SLEEP).sentence()).endswith(
        "gave strong evidence for an effect rather than no effect, B₁₀ ≈ 17.3; under H₁, the "
        "effect size δ has the posterior median 1.08 and the 95% credible interval [0.283, 1.98]."
    )


def test_a_sentence_turns_a_factor_below_one_round():
    said = words(sb.proportion_test(15, 25).sentence())
    assert "anecdotal evidence for a proportion of 0.5 rather" in said and "B₀₁ ≈ 1.52" in said


def test_a_sentence_tells_the_ends_of_a_narrow_interval_apart():
    assert "[0.69991, 0.70009]" in words(sb.proportion_test(7 * 10**7, 10**8).sentence())


def test_a_prior_of_ones_own_has_no_scale_to_vary():
    test = sb.t_test(SLEEP, prior=sb.Normal(0.5, sd=0.2))
    with pytest.raises(InputError, match="no scale to vary"):
        test.plot_sensitivity()
    assert "against the scale" not in words(sb.handout(test))


def test_heights_are_said_to_be_in_the_ratio_of_the_factor_only_where_they_are():
    assert "in the ratio B₁₀" in words(sb.handout(sb.t_test(SLEEP)))
    assert "in the ratio" not in words(sb.handout(sb.t_test(SLEEP, interval=(0.5, 2))))
    table = sb.contingency_test([[8, 3], [2, 7]], fixed="none")
    assert "in the ratio" not in words(sb.handout(table))


def test_the_handout_of_a_regression_has_its_data_and_its_tables(tmp_path):
    frame = pd.DataFrame({"dose_$": OTHER, "age": [31, 45, 28, 52, 39, 41, 36, 47, 33, 50]})
    notes = sb.handout(sb.regression(SLEEP, frame))
    said = words(notes)
    assert said.startswith("A Bayesian linear regression") and "−1.6" in said
    assert "dose_$ + age" in said and "inclusion Bayes factor" in said and "For a paper" in said
    notes.save(tmp_path / "notes.tex")
    assert r"dose\_\$" in (tmp_path / "notes.tex").read_text()


def test_a_regression_keeps_its_handout_when_its_hypotheses_are_named():
    fit = sb.regression(SLEEP, {"dose": OTHER}, g=10)
    said = words(sb.handout(fit, names=["drug", "chance"], sections=["bayes_factor"]))
    assert "H₁ drug H₀ chance" in said and "x₁ for “dose”" in said


def test_an_analysis_and_a_sentence_go_into_a_document():
    fit = sb.regression(SLEEP, {"dose": OTHER})
    for item in (fit, fit.sentence()):
        assert words(item) in words(sb.Document("Notes").add(item))
