"""The analysis of variance, against published values and its definition in dense matrices."""

import itertools
import pickle

import numpy as np
import pytest
import sympy
from linear_models import Definition

import symbayes as sb
from symbayes.errors import InputError, UnsolvedError
from symbayes.exact import balls
from symbayes.integration.rules.multivariate.nested import NestedIntegral
from symbayes.numerics.nested.pencils import Grid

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


def derived(levels, times, **rules):
    """Each factor is a function of the cell's coordinates."""
    y, columns = study(levels, times)
    return y, {name: rule(*columns.values()) for name, rule in rules.items()}


LATIN = derived([4, 4], 1, a=lambda i, j: (i + j) % 4, b=lambda i, _: i, c=lambda _, j: j)
PUPILS = derived([8], 2, a=lambda i: i // 4, b=lambda i: i // 2, c=lambda i: i)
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
    "Latin square": (LATIN, ["a", "b", "c"], ["b", "c"]),
    "proportional cells": (
        derived([3, 3], 2, a=lambda i, _: i > 0, b=lambda _, j: j),
        ["a", "b"],
        (),
    ),
    "pupils in classes": (PUPILS, ["a", "b", "c"], ["b", "c"]),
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


def test_the_moments_of_an_effect_beside_another_unbalanced_term():
    (y, columns), terms, random = DESIGNS["repeated measures with gaps"]
    effect = sb.anova(y, columns, random=random).effect("a", columns["a"][0])
    mean, variance = Definition(y, columns, terms, random).effect_moments("a", 0)
    assert float(effect.mean().evalf(6)) == pytest.approx(mean, 1e-5)
    assert float(effect.variance().evalf(6)) == pytest.approx(variance, 1e-5)


def test_moments_with_no_bound_are_refused():
    y, columns = study([2, 6], 1, 1)
    effect = sb.anova(y, {**columns, "a": columns["b"] % 2}, random="b").effect("a", 0)
    with pytest.raises(UnsolvedError, match=r"do not separate this effect.*median"):
        effect.mean()


@pytest.mark.parametrize(
    ("y", "factors"),
    [
        ([1, 5, 2, 9, 8, 1, 4, 4], {"a": list("xxxxyyyy"), "b": list("ppqqppqq")}),
        ([1, 2, 3, 0, 4, 2, 1, 3], {"a": list("xxxyyzzz")}),
        ([1, 3, 2, 0, 4, 2, 2, 1, 3], {"a": list("xxxyyxyzz"), "s": list("ppqqqrrpp")}),
    ],
)
def test_an_effect_that_is_estimated_at_zero_is_centred_there(y, factors):
    effect = sb.anova(y, factors, random={"s"} & {*factors}).effect("a", "x")
    assert effect.median().value == 0
    assert float(effect.mean()) == 0


def test_an_effect_survives_pickling_after_use():
    effect = sb.anova(LENGTH, TEETH).effect("a", "j")
    median = effect.median().evalf(4)
    assert pickle.loads(pickle.dumps(effect)).median().evalf(4) == median


def test_a_design_nested_three_deep_says_what_it_cannot_do():
    (y, columns), _, random = DESIGNS["pupils in classes"]
    analysis = sb.anova(y, {**columns, "time": np.arange(len(y)) // 8}, random=random)
    with pytest.raises(UnsolvedError, match=r"nested three deep.* 3 terms at most"):
        analysis.bayes_factor()
    assert "unbalanced" not in str(analysis.bayes_factor(["a", "b", "c"]).derivation)
    alone = sb.anova(y, {name: columns[name] for name in random}, random=random)
    with pytest.raises(UnsolvedError, match="'c' are nested in those of 'b'"):
        alone.effect("c", 0)


def test_one_factor_is_never_a_mixed_design():
    y, columns = study([2, 4, 4], 1)
    analysis = sb.anova(y, {**columns, "a": columns["b"] % 2}, random=["b", "c"])
    assert "one-way ANOVA" in str(analysis.sentence())


@pytest.mark.parametrize("dropped", [0, 2])
@pytest.mark.parametrize("scale", [0.05, 2])
def test_a_rough_enclosure_holds_the_definition(dropped, scale):
    y, columns = study([2, 3], 3, dropped)
    factor = sb.anova(y, columns, scale=scale)._factor(("a", "b")).flat
    (integral,) = (base for base in factor.powers if isinstance(base, NestedIntegral))
    expected = Definition(y, columns, "ab", scale=scale, nodes=100).factor
    for bits in (1, 6, 16):
        with balls.working(80):
            found = integral.enclosed(bits) * (factor / integral).ball()
        assert found.contains(expected) and found.rel_accuracy_bits() >= bits - 1


def test_levels_come_in_the_order_of_their_categories_or_numbers():
    pd, pl = pytest.importorskip("pandas"), pytest.importorskip("polars")
    labels, stated = list("hlmhlm"), list("lxmh")
    for column, expected in [
        (pd.Series(pd.Categorical(labels, stated)), "lmh"),
        (pl.Series(labels, dtype=pl.Enum(stated)), "lmh"),
        ([10, 2, "1", 10.0, 2, True], ["1", "2", "10"]),
        (labels, "hlm"),
    ]:
        table = sb.anova([5, 1, 3, 6, 2, 2], {"a": column}).effects()
        assert [*pd.DataFrame(table)["level"]] == [*expected]


def test_factors_in_different_orders_are_refused_beside_a_plain_response():
    pd = pytest.importorskip("pandas")
    columns = {"a": pd.Series(TEETH["a"]), "b": pd.Series(TEETH["b"])[::-1]}
    with pytest.raises(InputError, match="labels of the factor 'b' differ"):
        sb.anova(LENGTH, columns)


@pytest.mark.parametrize(("times", "push", "scale"), [(2, 0, 100), (3, 10**4, 0.01), (500, 1, 0.5)])
def test_an_extrapolated_tail_holds_the_summed_one(times, push, scale):
    y, columns = study([2, 3], times, 2)
    factor = sb.anova(y + push * columns["a"], columns, scale=scale)._factor(("a", "b")).flat
    (integral,) = (base for base in factor.powers if isinstance(base, NestedIntegral))
    with balls.working(160):
        summed = Grid(integral.tree.root, integral.form, 50, whole=False).integral()
        for bits in (3, 12, 40):
            found = Grid(integral.tree.root, integral.form, bits).integral()
            assert found.contains(summed) and found.rel_accuracy_bits() >= bits


def test_a_level_that_only_resembles_a_missing_value_is_a_level():
    salts = [{"j": "Na", "v": "K"}[level] for level in TEETH["a"]]
    expected = float(sb.anova(LENGTH, {"a": TEETH["a"]}).bayes_factor())
    assert float(sb.anova(LENGTH, {"salt": salts}).bayes_factor()) == expected
    with pytest.raises(InputError, match="missing"):
        sb.anova(LENGTH, {"salt": ["NA", *salts[1:]]})


def test_a_sentence_speaks_of_repeated_measures_only_if_a_model_has_the_subjects():
    (y, columns), _, random = DESIGNS["repeated measures"]
    analysis = sb.anova(y, columns, random=random)
    without, beside = (
        " ".join(str(test.sentence()).split())
        for test in (analysis.bayes_factor(["a"]), analysis.bayes_factor(against=random))
    )
    assert "one-way ANOVA" in without and "random" not in without
    assert "one-way repeated-measures ANOVA" in beside and "1 for random ones" in beside
