"""Textbook problems are derived as a lecturer would: short numbers, and one meaning to a letter."""

import re
from collections import defaultdict
from functools import cache

import pytest
import sympy
from scipy import stats
from sympy import Symbol
from textbook import PROBLEMS

from symbayes.derivation.display import quoted, show
from symbayes.derivation.identities import Local
from symbayes.derivation.parts import walk
from symbayes.derivation.tree import (
    Decimal,
    Integral,
    Label,
    Leaf,
    Number,
    Step,
    Summation,
    equation,
    step,
)
from symbayes.printing import text
from symbayes.printing.number_style import NumberStyle
from symbayes.results.derivation import Derivation

LONG = re.compile(r"(?<![\d.])\d{7,}")
SOFTWARE = re.compile(r"SymPy|[Pp]iece \d|Gauss–Legendre|interval arithmetic|Piecewise|\*\*|_\d\w")


@cache
def derivation(name):
    return PROBLEMS[name]().derivation


def printed(steps):
    return NumberStyle().written(steps)


def long_numbers(steps):
    """The whole numbers of seven digits or more in printed steps, before their last chain."""
    *earlier, last = steps
    kept = Step(last.reason, last.equations[:-1], last.table)
    return LONG.findall(text.steps([*earlier, kept], "full"))


def _letters(part):
    return {x for n in walk(part) if isinstance(n, Leaf) for x in n.expr.atoms(Symbol)}


def _statements(steps):
    """Each letter = something, in a sentence or as a chain."""
    for s in steps:
        phrases = (n.arguments for n in walk(s.reason) if isinstance(n, Label) and not n.head)
        for words in (s.reason, *phrases):
            for letter, sign, value in zip(words, words[1:], words[2:], strict=False):
                if sign in (" = ", " ≈ "):
                    yield letter, value, True
        yield from ((c.sides[0], c.sides[-1], False) for c in s.equations if c.sides[1:])


def two_meanings(steps):
    """The letters of printed steps that have two values, two substitutions or two roles."""
    ranging = {n.variable for n in walk(tuple(steps)) if isinstance(n, Integral | Summation)}
    arguments = (n for n in walk(tuple(steps)) if isinstance(n, Label) and n.head in tuple("pPL"))
    parameters = _letters(tuple(arguments)) - _letters(tuple(s for s in steps if s.identity))
    meanings = defaultdict(lambda: defaultdict(set))
    for letter, value, in_words in _statements(steps):
        if not isinstance(letter, Leaf) or not letter.expr.is_Symbol or isinstance(value, str):
            continue
        found = meanings[text.inline(letter)]
        if _letters(value):
            found["formula"].update([text.inline(value)] * in_words)
        elif letter.expr not in ranging | parameters:
            numbers = [n for n in walk(value) if isinstance(n, Number | Decimal)]
            found["value"].update([text.inline(value)] * (len(numbers) == 1))
    for s in (s for s in steps if s.identity):
        for x in _letters(s) - ranging:
            meanings[text.inline(Leaf(x))]["any number"].add("")
    symbols = {text.inline(Leaf(x)) for x in _letters(tuple(steps))}
    for node in walk(tuple(steps)):
        if isinstance(node, Label) and len(node.head) == 1:
            name = text.inline(Label(node.head, node.subscript))
            meanings[name]["role"].update(["a name"] + ["a symbol"] * (name in symbols))
    return sorted(
        name
        for name, kinds in meanings.items()
        if any(len(found) > 1 for found in kinds.values())
        or (kinds["any number"] and kinds["value"])
    )


@pytest.mark.parametrize("name", PROBLEMS)
def test_no_long_whole_number_comes_before_the_last_line(name):
    assert long_numbers(printed(derivation(name).steps)) == []


@pytest.mark.parametrize("name", PROBLEMS)
def test_no_letter_stands_for_two_things(name):
    assert two_meanings(printed(derivation(name).steps)) == []


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_words_are_mathematics_and_no_identity_is_repeated(name):
    assert not SOFTWARE.findall(derivation(name).to_text("full").replace("I_", "I"))
    stated = [text.prose(s.reason) for s in printed(derivation(name).steps) if s.identity]
    assert len(set(stated)) == len(stated)


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_step_verifies(name):
    assert derivation(name).verify()


def test_a_long_number_is_found():
    steps = derivation("Poisson evidence").steps
    assert "24883200" in long_numbers(NumberStyle("exact").written(steps))  # 3! 5! 2! 4! 6!
    early, late = step("So", Label("m"), show(6402373705728000)), step("Then", Label("m"), show(1))
    assert long_numbers([early, late]) == ["6402373705728000"]
    assert long_numbers([late, early]) == []


def test_a_second_meaning_is_found():
    a, t, x = (Leaf(Symbol(name)) for name in "atx")
    five, six = (step(("Here ", a, " = ", quoted(k), ".")) for k in (5, 6))
    general = Step(("Always,",), (equation(a, Leaf(sympy.Abs(a.expr))),), identity=True)
    square, cube = (step(("Put ", t, " = ", Leaf(x.expr**k), ".")) for k in (2, 3))
    assert two_meanings([five, five, square, square]) == []
    assert two_meanings([five, six]) == ["a"]
    assert two_meanings([five, step("So", a, show(7))]) == ["a"]
    assert two_meanings([five, general]) == ["a"]
    assert two_meanings([square, cube]) == ["t"]
    assert two_meanings([five, step("So", Label("a"), x)]) == ["a"]


def test_an_identity_takes_other_letters_than_the_prior():
    """Without the pass that names them apart, the check finds the collision."""
    steps = derivation("sum of two").steps
    assert {"a", "b"} <= set(two_meanings(steps))
    assert "Γ(α) Γ(β)/Γ(α + β)" in Derivation(steps).to_text()


def test_local_letters_keep_their_names_where_those_are_free():
    a, other = Leaf(Local("a", "first")), Leaf(Local("a", "second"))
    assert Derivation([step((a, " and ", a))]).to_text() == "1. a and a"
    assert Derivation([step((a, " and ", other))]).to_text() == "1. a and α"
    alpha = Leaf(Symbol("alpha"))
    assert Derivation([step((a, ", ", Leaf(Symbol("a")), ", ", alpha))]).to_text() == "1. r, a, α"


def test_a_histogram_prior_has_a_bayes_table():
    """3θ²(1 − θ) averages 5/32 below 1/2 and 11/32 above it."""
    printed = " ".join(derivation("two steps").to_text().split())
    assert "0 1/2 1/4 5/32 5/128 5/38 1/2 1 3/4 11/32 33/128 33/38" in printed


def test_normal_means_are_compared_by_their_difference():
    """The variances are 1/(1/25 + 3/4) and 1/(1/25 + 2/4), and the means are 10.2215 and 8.75."""
    printed = " ".join(derivation("two means").to_text().split())
    assert "Var(δ) ≈ 1.266 + 1.852 ≈ 3.118" in printed
    assert printed.endswith(f"≈ {stats.norm.cdf(1.471519 / 3.117675**0.5):.4f}")
