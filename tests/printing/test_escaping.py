"""Users' text stays text."""

import string
import unicodedata

import pytest
import sympy

from symbayes.derivation.tree import Label, Leaf, Power, Step, Table, step
from symbayes.printing import escaping, latex, markdown
from symbayes.printing.letters import SIGNS, SUBSCRIPTS, SUPERSCRIPTS

EVERYTHING = [
    *string.punctuation,
    *SIGNS,
    *SUBSCRIPTS.values(),
    *SUPERSCRIPTS.values(),
    *map(chr, range(0xA0, 0x180)),
    *("a_b%", "a^b", "x''", "--", "θ₁²", "é₁", "a b_c", "中文", "🙂", "\0", "a\n\nb", "\u0301"),
    *("$θ$", "θ$", r"\input{x}", "x_{1}", "a_θ_1", "ά", "ế", " ", "x_ ", "x_中", "≠₁", "€"),
]


def steps_with(words):
    node = Power(Leaf(sympy.Symbol(words)), Leaf(sympy.Symbol("x_" + words)))
    label = Power(Label(words, words, (words,)), Label("m", words))
    return step((words, node, " ", node, words), label, node)


def test_any_text_compiles_everywhere_that_it_can_stand(typeset):
    table = Table((("name",),), tuple(((words,),) for words in string.punctuation))
    source = latex.steps([steps_with(words) for words in EVERYTHING]) + latex.table(table)
    assert "[U+4E2D]" in typeset(source)


def test_any_name_is_read_everywhere(read_everywhere):
    steps = [steps_with(words) for words in EVERYTHING]
    steps += [Step((), table=Table((s.reason,), ((s.reason,),))) for s in steps[:40]]
    read_everywhere(markdown.steps(steps), markdown.steps(steps, github=True))


def test_special_characters_print_as_typed(typeset):
    typed = r"""50% & #1 {x} a--b <c> | "d" \input Erdős café Straße θ ≤ π ?' [e]"""
    printed = unicodedata.normalize("NFC", typeset(escaping.latex(typed))).replace("’", "'")
    assert typed.replace(" ", "") in "".join(printed.split())


@pytest.mark.parametrize(
    ("typed", "source"),
    [
        ("*a* _b_ `c`", r"\*a\* \_b\_ \`c\`"),
        ("<b>&amp;", "&lt;b&gt;&amp;amp;"),
        ("[a](b)", "&#91;a&#93;(b)"),
        ("# a\n\n- b", r"\# a - b"),
        ("- a", r"\- a"),
        ("1. a", r"1\. a"),
        ("$5", r"<span>\$</span>5"),
        ("θ₁ is 0.5.", "θ₁ is 0.5."),
    ],
)
def test_markdown(typed, source):
    assert escaping.markdown(typed) == source


def test_ascii():
    assert escaping.to_ascii("θ₁ ≤ π − café 中") == "theta_1 <= pi - cafe [U+4E2D]"
