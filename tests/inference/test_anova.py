"""The analysis of variance, against published values and its definition in dense matrices."""

import itertools
import pickle

import numpy as np
import pytest
import sympy
from linear_models import Definition

import symbayes as sb
from symbayes.errors import InputError, UnsolvedError

LENGTH = [15.2, 21.5, 17.6, 19.7, 23.3, 23.6, 25.5, 26.4, 22.4]
LENGTH += [4.2, 11.5, 7.3, 16.5, 16.5, 15.2, 23.6, 18.5, 33.9]
TEETH = {"a": list("j" * 9 + "v" * 9), "b": list("lllmmmhhh" * 2)}


def study(levels, times, dropped=0, seed=0):
    rng = np.random.default_rng(seed)
    cells = np.array(list(itertools.product(*map(range, levels))) * times)
    y = rng.normal(size=len(cells)) + sum(rng.normal(size=9)[column] for column in cells.T) / 2
    kept = np.sort(rng.permutation(len(y))[dropped:])
    return y[kept].round(2), dict(zip("abc", cells[kept].T, strict=False))


def mixed(group):
    """The subjects c are nested in the groups a."""
    y, columns = study([2, 2, 6], 1)
    return y, {**columns, "a": group(columns["c"])}


DESIGNS = {
    "one-way": (study([4], 3), ["a"], ()),
    "one-way, unbalanced": (study([5], 4, 6), ["a"], ()),
    "two-way": (study([2, 3], 3), ["a", "b", "a:b"], ()),
    "two terms, unbalanced": (study([3, 4], 3, 9), ["a", "b"], ()),
    "three terms, unbalanced": (study([2, 3], 5, 4), ["a", "b", "a:b"], ()),
    "repeated measures": (study([3, 6], 1), ["a", "b"], ["b"]),
    "repeated measures with gaps": (study([3, 6], 1, 2), ["a", "b"], ["b"]),
    "crossed random factors": (study([2, 3, 4], 1), ["a", "b", "c"], ["b", "c"]),
    "mixed": (mixed(lambda c: c % 2), ["a", "b", "c"], ["c"]),
    "mixed, with unequal groups": (mixed(lambda c: c > 1), ["a", "c"], ["c"]),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_the_factor_is_that_of_the_definition(name):
    (y, columns), terms, random = DESIGNS[name]
    found = sb.anova(y, columns, random=random).bayes_factor(terms)
    assert float(found.evalf(6)) == pytest.approx(
        Definition(y, columns, terms, random).factor, 1e-5
    )


def test_twenty_digits_agree_with_mpmath():
    analysis = sb.anova(LENGTH, TEETH)
    assert str(analysis.bayes_factor().evalf(20)) == "31.474700781785698688"
    assert str(analysis.bayes_factor(["b", "a"]).evalf(20)) == "27.500484561573175666"


def test_two_groups_are_a_t_test_at_any_size():
    y, columns = study([2], 20_000, 7)
    test = sb.t_test(y[columns["a"] == 0], y[columns["a"] == 1])
    assert sb.anova(y, columns).bayes_factor().evalf(12) == test.evalf(12)


def test_a_large_design_with_a_strong_effect_has_no_unit():
    y, columns = study([2, 3], 500)
    y = (100 * (y + 40 * columns["a"])).round().astype(int).tolist()
    tiny = [sympy.Rational(x, 10**60) for x in y]
    assert len({sb.anova(x, columns).bayes_factor().evalf(12) for x in (y, tiny)}) == 1


def test_another_scale():
    found = sb.anova(LENGTH, TEETH).at_scale("ultrawide").bayes_factor(["a", "b"])
    assert float(found) == pytest.approx(Definition(LENGTH, TEETH, "ab", scale=1).factor, 1e-6)


@pytest.mark.parametrize(
    "name",
    ["one-way", "one-way, unbalanced", "two-way", "three terms, unbalanced", "repeated measures"],
)
def test_the_derivation_verifies(name):
    (y, columns), _, random = DESIGNS[name]
    found = sb.anova(y, columns, random=random).bayes_factor(None, against=random)
    report = found.derivation.verify()
    assert report and "not checked" not in str(report)
    assert found.check()
    assert pickle.loads(pickle.dumps(found)).evalf(6) == found.evalf(6)


@pytest.mark.parametrize(
    ("name", "term"),
    [("one-way", "a"), ("one-way, unbalanced", "a"), ("two-way", "b"), ("two-way", "a:b")],
)
def test_an_effect_is_that_of_the_definition(name, term):
    (y, columns), terms, _ = DESIGNS[name]
    level = [columns[factor][2] for factor in term.split(":")]
    effect, definition = sb.anova(y, columns).effect(term, level), Definition(y, columns, terms)
    lower = float(effect.interval().lower.evalf(5))
    assert definition.effect_cdf(term, 2, lower) == pytest.approx(0.025, 1e-3)
    rise = definition.effect_cdf(term, 2, 1e-4) - definition.effect_cdf(term, 2, -1e-4)
    assert float(effect.pdf(0).evalf(5)) == pytest.approx(rise / 2e-4, 1e-3)


def test_an_effect_between_subjects():
    y, columns = study([2, 6], 1)
    columns["a"] = columns["b"] % 2
    effect = sb.anova(y, columns, random="b").effect("a", 0)
    expected = Definition(y, columns, "ab", ["b"]).effect_cdf("a", 0, 0.25)
    assert float(effect.cdf(0.25).evalf(5)) == pytest.approx(expected, 1e-4)


def test_an_effect_in_repeated_measures_with_gaps():
    (y, columns), terms, random = DESIGNS["repeated measures with gaps"]
    effect = sb.anova(y, columns, random=random).effect("a", columns["a"][0])
    expected = Definition(y, columns, terms, random).effect_cdf("a", 0, 0.25)
    assert float(effect.cdf(0.25).evalf(5)) == pytest.approx(expected, 1e-4)


def test_an_effect_among_large_groups_of_many_sizes():
    y, columns = study([8], 600, 900)
    median = float(sb.anova(y, columns).effect("a", columns["a"][0]).median())
    assert Definition(y, columns, "a").effect_cdf("a", 0, median) == pytest.approx(0.5, 1e-5)


def test_names_stay_text():
    analysis = sb.anova(LENGTH, {"cost in $": TEETH["a"], "dose: $x$": TEETH["b"]})
    assert analysis.terms[-1] == "cost in $:dose: $x$"
    assert r"cost in \$" in analysis.bayes_factor().derivation.to_latex()
    effect = analysis.effect(analysis.terms[-1], ("j", "l"))
    assert effect.mean().evalf(6) == sb.anova(LENGTH, TEETH).effect("b:a", ("l", "j")).mean().evalf(
        6
    )


def test_the_second_of_two_levels_mirrors_the_first():
    analysis = sb.anova(LENGTH, {"a": TEETH["a"]})
    lower, upper = (abs(float(end)) for end in analysis.effect("a", "v").interval())
    row = str(analysis.effects()).splitlines()[-1].replace("−", "").split()
    assert [*map(float, row[-2:])] == pytest.approx([lower, upper], 1e-3)
    assert [text.get_text() for text in analysis.plot().get_yticklabels()] == ["a = j", "a = v"]


def test_four_unbalanced_terms_are_refused_and_fewer_are_not():
    analysis = sb.anova(*study([2, 2, 2], 3, 1))
    for question in (analysis.bayes_factor, analysis.table):
        with pytest.raises(UnsolvedError, match=r"unbalanced.* 3 terms at most"):
            question()
    assert "unbalanced" in str(analysis)
    assert analysis.bayes_factor(["a", "c"]).evalf(4) > 0


@pytest.mark.parametrize(
    ("y", "factors", "random", "words"),
    [
        ([1, None, 3, 4], {"a": list("xxyy")}, (), "of y is missing"),
        ([1, 2, 3, 5], {"a": ["x", None, "y", "y"]}, (), "factor 'a' is missing"),
        ([1, 2, 3, 5], {"a": list("xxy")}, (), "'a' has 3 entries"),
        ([1, 2, 3, 5], {"a": list("xxxx")}, (), "'a' has only the level"),
        (LENGTH, {**TEETH, "b": list("l" * 9 + "lllmmmhhh")}, (), "a = 'j' and b = 'm'"),
        ([1, 2, 3, 5], {"a": list("xxyy"), "b": [1, 1, 2, 2]}, (), "'a' and 'b' divide"),
        ([2, 2, 2, 2], {"a": list("xxyy")}, (), "2 in every row"),
        ([1, 1, 3, 3], {"a": list("xxyy")}, (), "fit y perfectly"),
        ([1, 2, 4], {"a": list("xyz")}, (), "too few rows"),
        ([1, 2, 3, 5], {"a": list("xxyy"), "b": list("pqpq")}, (), "too few rows"),
        ([1, 2, 3, 5], {"a": list("xxyy")}, "who", "random= names"),
        (LENGTH, {**TEETH, "a:b": [0, 1] * 9}, (), "two terms"),
    ],
)
def test_bad_input_is_named(y, factors, random, words):
    with pytest.raises(InputError, match=words):
        sb.anova(y, factors, random=random).bayes_factor()


def test_an_unbalanced_interaction_to_ten_digits():
    columns = {name: column[1:] for name, column in TEETH.items()}
    found = float(sb.anova(LENGTH[1:], columns).bayes_factor().evalf(10))
    expected = Definition(LENGTH[1:], columns, ["a", "b", "a:b"], nodes=64).factor
    assert found == pytest.approx(expected, 1e-9)
