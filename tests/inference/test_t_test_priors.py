"""The t-test's priors and intervals, and the meta-analysis. Decimals are from mpmath, by Kummer's
form of the likelihood ratio."""

import pickle

import numpy as np
import pandas as pd
import pytest
from answers import assert_digits, assert_near
from scipy import integrate, stats
from sympy import oo, symbols

from symbayes import (
    Dirichlet,
    Discrete,
    Improper,
    Mixture,
    Normal,
    PointMass,
    StudentT,
    Uniform,
    bayes_factor,
    handout,
    meta_t_test,
    t_test,
    t_test_from_statistic,
)
from symbayes.errors import InputError

x = symbols("x")
SLEEP = [1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4]
STUDIES = [-0.15, 2.39, 2.42, 2.43], [100, 150, 97, 99]


def ratio(delta, t=2.1, n=15):
    """SciPy's noncentral t density over the central one."""
    return stats.nct.pdf(t, n - 1, delta * n**0.5) / stats.t.pdf(t, n - 1)


def mean_ratio(density, *ranges):
    mass = sum(integrate.quad(density, *ends)[0] for ends in ranges)
    clipped = (np.clip(ends, -2.5, 4) for ends in ranges)
    return sum(integrate.quad(lambda d: ratio(d) * density(d), *ends)[0] for ends in clipped) / mass


def test_an_interval():
    test = t_test(SLEEP, interval=(-0.2, 0.2))
    assert_digits(test, "1.3756306986733546139")
    assert "an effect between −0.2 and 0.2" in " ".join(str(test.sentence()).split())
    assert test.effect.cdf(0.2) == 1 == test.effect_prior.cdf(0.2)


def test_an_informed_prior():
    test = t_test(SLEEP, prior=StudentT(3, 0.35, 0.102))
    assert_digits(test, "13.182802832252659956")
    assert_near(bayes_factor(*test.models), "13.182802832252659956")
    with pytest.raises(InputError, match="no scale"):
        test.at_scale(1)


CAUCHY = stats.cauchy(0, 0.5**0.5).pdf
INF = float("inf")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            {"interval": (-0.2, 0.3), "outside": True},
            lambda: mean_ratio(CAUCHY, (-INF, -0.2), (0.3, INF)),
        ),
        (
            {"interval": (-0.2, 0.3), "outside": True, "alternative": "less"},
            lambda: mean_ratio(CAUCHY, (-INF, -0.2)),
        ),
        ({"interval": [-oo, 0.3], "alternative": "greater"}, lambda: mean_ratio(CAUCHY, (0, 0.3))),
        ({"interval": (None, INF)}, lambda: mean_ratio(CAUCHY, (-INF, INF))),
        ({"prior": Uniform(0, 1)}, lambda: mean_ratio(lambda d: 1, (0, 1))),
        (
            {"prior": Normal(0.3, sd=0.5).truncate(0)},
            lambda: mean_ratio(stats.norm(0.3, 0.5).pdf, (0, INF)),
        ),
        (
            {"prior": stats.gamma(2, scale=0.3)},
            lambda: mean_ratio(stats.gamma(2, scale=0.3).pdf, (0, INF)),
        ),
        ({"prior": PointMass(-0.5)}, lambda: ratio(-0.5)),
        (
            {"prior": Discrete([0, 0.5, 1]), "interval": (0.5, 2)},
            lambda: (ratio(0.5) + ratio(1)) / 2,
        ),
        (
            {"prior": Mixture([Uniform(0, 1), PointMass(0)], [0.75, 0.25])},
            lambda: 0.75 * mean_ratio(lambda d: 1, (0, 1)) + 0.25,
        ),
    ],
)
def test_against_scipy(options, expected):
    test = t_test_from_statistic(2.1, 15, **options)
    assert float(test) == pytest.approx(expected(), rel=1e-7)
    assert test.effect_prior.cdf(0.4) <= 1


def test_the_wrong_side():
    test = t_test_from_statistic(-8, 200, 200, interval=(0, None), prior=stats.cauchy(0, 2**-0.5))
    assert_near(test, "0.0119147317", 8)


def test_a_posterior_serves_as_a_prior():
    """By Bayes' theorem, the factors of two studies in turn multiply to that of both."""
    first = t_test_from_statistic(2.16, 12)
    second = t_test_from_statistic(1.5, 30, 20, prior=first.effect)
    assert_near(first * second, str(meta_t_test([2.16, 1.5], [12, 30], [None, 20]).evalf(20)))


def test_a_meta_analysis():
    test = meta_t_test(*STUDIES)
    assert_digits(test, "26.580582737086341202")
    assert test.effect.median().derivation.verify()
    assert_near(pickle.loads(pickle.dumps(test)), "26.580582737086341202")
    assert "4 studies" in str(handout(test))


def test_a_meta_analysis_of_two_samples():
    frame = pd.DataFrame({"t": [2.36, 1.4, 3.08], "a": [700, 12, 700], "b": [62.0, 66.0, 44.0]})
    test = meta_t_test(frame.t, frame.a, frame.b, scale=0.5, interval=(0.125, 0.75))
    assert_near(test.at_scale("wide"), "1351.01914834486", 13)


def test_a_normal_prior_on_several_studies_is_checked():
    assert meta_t_test(*STUDIES, 20, prior=Normal(0.2, sd=1)).check().agrees


def test_one_study_is_a_t_test():
    assert_near(meta_t_test([2.16], 12, scale=1.25, interval=(0.125, 0.75)), "5.51912646989256", 13)


def test_the_effect_answers_every_query():
    effect = t_test_from_statistic(2.1, 15).effect
    whole = integrate.quad(lambda d: ratio(d) * CAUCHY(d), -2.5, 4)[0]

    def density(d):
        return ratio(d) * CAUCHY(d) / whole

    lower, upper = map(float, effect.interval())
    assert integrate.quad(density, lower, upper)[0] == pytest.approx(0.95, abs=1e-8)
    ((lower, upper),) = effect.hdi()
    assert density(float(lower)) == pytest.approx(density(float(upper)), rel=1e-7)
    mode = float(effect.mode())
    assert density(mode - 1e-4) == pytest.approx(density(mode + 1e-4), rel=1e-9)
    entropy = -integrate.quad(lambda d: density(d) * np.log(density(d)), -1.3, 2.6)[0]
    assert float(effect.entropy()) == pytest.approx(entropy, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"prior": Uniform(0, 1), "scale": 1}, "either scale or prior"),
        ({"prior": Improper(1, (x, None, None))}, "improper"),
        ({"prior": Normal(x, sd=1)}, "holds x"),
        ({"prior": Dirichlet([1, 1, 1])}, "one number"),
        ({"prior": Uniform(0, 1), "alternative": "less"}, "probability zero"),
        ({"interval": 0.2}, "two ends"),
        ({"interval": (0.2, -0.2)}, "lower first"),
        ({"outside": True}, "interval="),
        ({"interval": (None, None), "outside": True}, "No effect lies outside"),
        ({"interval": (-1, 0), "alternative": "greater"}, "No effect above 0"),
    ],
)
def test_options_that_have_no_meaning(options, words):
    with pytest.raises(InputError, match=words):
        t_test(SLEEP, **options)


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (([], []), "empty"),
        (([1, 2], [10, 20, 30]), "t has 2 values and n1 has 3"),
        (([1, float("nan")], [10, 20]), "of study 2"),
        (([1, 2], [10, 1]), "in study 2"),
        (([1, 2], [10, 20], [5, float("nan")]), "n2 of study 2"),
    ],
)
def test_bad_studies(columns, words):
    with pytest.raises(InputError, match=words):
        meta_t_test(*columns)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"interval": (0, None)}, "an effect at or above 0 "),
        ({"alternative": "greater"}, "a positive effect"),
        ({"interval": (-1, 1), "alternative": "greater"}, "above 0 and at or below 1 "),
    ],
)
def test_the_words_say_whether_an_atom_at_an_end_is_kept(options, words):
    spike = Mixture([PointMass(0), Normal(0, sd=1)], [0.5, 0.5])
    found = t_test_from_statistic(2, 30, prior=spike, **options)
    assert words in " ".join(str(found.sentence()).split())


def test_a_symmetric_posterior_has_its_median_where_its_gap_begins():
    found = t_test_from_statistic(0, 20, interval=(-0.1, 0.1), outside=True)
    median = found.effect.median()
    assert median.value * 10 == -1 and median.derivation.verify()
    assert "median −0.1 " in " ".join(str(found.sentence()).split())


def test_more_studies_than_are_read_together():
    t, n = np.linspace(-1, 3, 20).round(1), np.arange(10, 30)
    grid = np.linspace(-0.5, 1, 151)
    ratios = stats.nct.pdf(t, n - 1, grid[:, None] * np.sqrt(n)) / stats.t.pdf(t, n - 1)
    expected = integrate.trapezoid(ratios.prod(axis=1) * stats.cauchy.pdf(grid), grid)
    assert float(meta_t_test(t, n, scale=1)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: t_test([1, 2, 3], [1, None, 4]), "In y: Observation 2"),
        (lambda: t_test(pd.Series([1, None, 4], name="rt")), "column 'rt'.*missing"),
        (lambda: t_test([1, 2], pd.Series([1, None], name="rt"), paired=True), "column 'rt'"),
        (lambda: t_test([1, 2, 4], [2, 5, 4], paired="no"), "True or False"),
        (lambda: meta_t_test([1, 2], [9, 9], pd.Series([None, 9])), "study 1.*list with None"),
    ],
)
def test_an_error_names_the_column_or_the_option(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_the_value_of_a_large_study_can_be_printed_and_read_back():
    found = t_test_from_statistic(2, 5000)
    written = str(found.value)
    assert len(written) < 300

    def given(g):
        spread = np.sqrt(1 + 5000 * g)
        return stats.t.pdf(2, 4999, scale=spread) * stats.invgamma.pdf(g, 0.5, scale=0.25)

    expected = integrate.quad(given, 0, np.inf, epsabs=0)[0] / stats.t.pdf(2, 4999)
    assert float(found.value.evalf(12)) == pytest.approx(expected)
    copy = pickle.loads(pickle.dumps(found.value))  # which reads its digits from its formula
    assert float(copy.evalf(12)) == pytest.approx(float(found))
