import re

import numpy
import pytest
from sympy import Symbol

from symbayes import (
    Beta,
    Discrete,
    HiddenCoin,
    SymbayesError,
    Uniform,
    exercise_sheet,
    exercise_sheets,
    grid,
)

PRIOR = Discrete(grid(0.05, 0.95, 0.1))
FLIPS = [[0, 1], [0, 0, 1, 1, 1, 1, 1, 1]]
ANSWERS = ["1/10", "99/670", "67/400", "1550184119/343040000000", "2066129315/3100368238"]
ANSWERS += ["13/20", "0.130536", "85009419/320285975"]


def words(document):
    return " ".join(str(document).split())


@pytest.mark.parametrize(
    "prior", [PRIOR, numpy.arange(0.05, 1, 0.1), numpy.linspace(0.05, 0.95, 10)]
)
def test_the_solutions_hold_the_seven_answers(prior):
    key = words(exercise_sheet(prior, FLIPS, seed=1).with_solutions())
    assert re.findall(r"Question (\d+)", key) == re.findall(r"Solution (\d+)", key) == [*"1234567"]
    assert [answer for answer in ANSWERS if answer not in key] == []
    estimate = float(re.search(r"mean (\S+) 0.666414", key)[1])
    assert abs(estimate - 0.666414) < 0.006  # over four standard errors


@pytest.mark.parametrize("name", ["a.tex", "a.md"])
def test_the_students_files_do_not_depend_on_the_answers(name, tmp_path):
    """Two coins differ in every answer, so sheets that differ only in the seed hold none."""
    sheets = [
        exercise_sheet(PRIOR, [2, 8], seed=seed).save(tmp_path / str(seed) / name)
        for seed in (1234, 5678)
    ]
    assert HiddenCoin(1234).flip(10) != HiddenCoin(5678).flip(10)
    assert sheets[0].read_text().replace("1234", "5678") == sheets[1].read_text()
    assert list(sheets[0].parent.iterdir()) == [sheets[0]]
    assert not re.search("%|Solution|1/10|frac", sheets[0].read_text())


def test_the_key_matches_what_the_student_flips():
    sheet = exercise_sheet(PRIOR, [3, 9], seed="Ada")
    coin = HiddenCoin(int(re.search(r"HiddenCoin\((\d+)\)", str(sheet))[1]))
    key = words(sheet.with_solutions())
    for times in (3, 9):
        assert f"coin.flip({times})" in str(sheet)
        assert f"The coin gives {', '.join(map(str, coin.flip(times)))}. That" in key
    assert f"bias of this coin is {float(coin.reveal())}." in key
    assert key == words(exercise_sheet(PRIOR, [3, 9], seed="Ada").with_solutions())


@pytest.mark.parametrize(
    ("seed", "number", "flips", "bias"),
    [
        (1, 1, "00110101100000000110", "0.34"),
        ("Ada", 290942651, "00000001101000000100", "0.12"),
        (-7, -7, "00010000000000000100", "0.12"),
    ],
)
def test_a_seed_gives_the_flips_that_it_gave_in_version_0_2(seed, number, flips, bias):
    key = words(exercise_sheet(PRIOR, [5, 15], seed=seed).with_solutions())
    assert f"HiddenCoin({number})" in key and f"bias of this coin is {bias}." in key
    assert "".join(re.findall(r"coin gives ([01, ]+)\.", key)).replace(", ", "") == flips


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("prior", "batches", "layout"),
    [
        (PRIOR, FLIPS, "article"),
        (PRIOR, [2, 8], "slides"),
        (Discrete(grid(0, 1, 0.02), range(1, 52)), [20, 80, 10**5], "article"),
        (Beta(2, 2), [[1], 800], "article"),
    ],
)
def test_the_solutions_compile(prior, batches, layout, compiled, tmp_path):
    sheet = exercise_sheet(prior, batches, event=Symbol("p") > 0.5, seed=3)
    pages = compiled(sheet.save(tmp_path / "key.tex", layout=layout, solutions=True))
    assert f"Solution {5 + len(batches)}" in " ".join(pages)


def test_the_solutions_render_as_markdown(katex):
    katex(exercise_sheet(PRIOR, FLIPS, seed=1).with_solutions().to_markdown())


def test_a_class_gets_a_sheet_and_a_key_each(tmp_path):
    saved = exercise_sheets(PRIOR, [4], ["Zoë", "zoe"], tmp_path / "coin.tex")
    assert len({path.name.lower() for path, _ in saved.values()}) == 2
    for student, (sheet, key) in saved.items():
        assert (sheet.parent, key.parent) == (tmp_path, tmp_path / "solutions")
        assert repr(HiddenCoin(student)) in sheet.read_text()
        assert "Solution 1" in key.read_text() and "Solution" not in sheet.read_text()
    with pytest.raises(SymbayesError, match="given twice"):
        exercise_sheets(PRIOR, [4], ["Al", "Al"], tmp_path / "coin.tex")


@pytest.mark.parametrize(
    ("prior", "batches", "event", "message"),
    [
        (PRIOR, [0, 1], None, "list of flips"),
        (PRIOR, 10, None, "list of flips"),
        (PRIOR, [[]], None, "at least one flip"),
        (PRIOR, [[1, 2]], None, "Observation"),
        (Uniform(0, 2), [2], None, "between 0 and 1"),
        (Beta(Symbol("a"), 1), [2], None, "no symbols"),
        (0.5, [2], None, "Give a distribution"),
        (PRIOR, [2], Symbol("a") > Symbol("b"), "bias alone"),
    ],
)
def test_mistakes_are_named(prior, batches, event, message):
    with pytest.raises(SymbayesError, match=message):
        exercise_sheet(prior, batches, event=event)
