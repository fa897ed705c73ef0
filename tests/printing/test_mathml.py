"""Formulas as MathML: that they keep what their TeX says, and where they may break."""

import re
import unicodedata
from collections import Counter
from xml.etree import ElementTree

import pytest
import rule_problems
import sympy
import textbook

from symbayes.derivation import tree
from symbayes.derivation.tree import Equation, Label, Leaf
from symbayes.printing import escaping, html, latex, layout, letters
from symbayes.printing.mathml import MathML

_WORDS = r"\\(exp|log|min|max|(?:arc)?(?:sin|cos|tan)h?)(?![a-z])"


def read(written):
    return ElementTree.fromstring(f"<div>{written}</div>")


def shown(element):
    return "".join(element.itertext()).replace("\xa0", " ").replace("\u2061", "")


def pieces(written):
    return [shown(piece) for piece in read(written).iter("math")]


def assert_kept(source, written):
    """Its numerals in their order, and its Latin letters and minus signs."""
    page = read(written)
    assert page.find(".//math") is not None, source
    assert page.find(".//code") is None and page.find(".//pre") is None, source
    found = unicodedata.normalize("NFKC", shown(page)).replace("−", "-")
    typed = re.sub(r"\\(?:begin|end)\{\w+\}|\\[A-Za-z]+", " ", re.sub(_WORDS, r" \1 ", source))
    assert re.findall(r"\d", found) == re.findall(r"\d", typed), source
    assert Counter(re.findall("[-+=A-Za-z]", found)) == Counter(re.findall("[-+=A-Za-z]", typed))


class Checked(MathML):
    count = 0

    def inline(self, source):
        self.count += 1
        assert_kept(source, written := super().inline(source))
        return written

    def chain(self, chain):
        self.count += 1
        source = " ".join(latex.rows(chain, html.FORMULA_WIDTH))
        assert_kept(source, written := super().chain(chain))
        return written


@pytest.mark.parametrize("name", [*textbook.PROBLEMS][::2] + [*rule_problems.PROBLEMS][::3])
def test_every_formula_of_a_derivation_keeps_its_digits_and_letters(name):
    build = textbook.PROBLEMS.get(name) or rule_problems.PROBLEMS[name].build
    spelling = Checked()
    for _, steps in layout.parts(build().derivation.steps, "full"):
        read(html.numbered(steps, spelling))
    assert spelling.count


def test_every_sign_that_tex_spells_out_is_converted():
    spelling = MathML()
    for sign, glyph in letters.SIGNS.items():
        assert "".join(pieces(spelling.inline(glyph.tex))) or sign == "√", sign
    assert pieces(spelling.inline(r"\theta \le \Gamma \mid \infty")) == ["θ≤Γ∣∞"]


@pytest.mark.parametrize(
    "source",
    [
        r"\operatorname{Beta}(2, 3)\,\mathit{rate}_{\text{a b}} \mathrm{B} \mathbf{1}",
        r"\lvert x\rvert + \left\lvert \frac{1}{2}\right\rvert - \binom{3}{2}\sqrt{x}",
        r"\biggl(a + {x'}^2 + \bar{x}^{\top}",
        r"{\underbrace{12\ldots 34}_{\text{1,000 digits}}} + {\textstyle\sum}\,y_i",
        r"\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix} \Bigl[x\Bigr]_0^1",
        r"\begin{cases} 1 & \text{if }x \\ 3 & \text{otherwise} \end{cases}",
        r"\begin{aligned} a &= 1 \\ &\quad + 2 \end{aligned}",
    ],
)
def test_each_construct_is_in_the_mathml_that_chromium_has(source):
    assert_kept(source, written := MathML().display(source))
    assert set(re.findall(r'mathvariant="(\w+)', written)) <= {"normal"}
    assert not re.search("<mfenced|columnalign", written)


@pytest.mark.parametrize(
    "label",
    ['<b>&"x', "</math><i>", "&amp;", "a^b`c", "50%#$_{}[]\\", "Zoë Việt", "Привет мир", "中文"],
)
def test_a_label_stays_text_inside_a_formula(label):
    written = MathML().inline(escaping.label_in_maths(label))
    assert "".join(pieces(written)) == label
    assert all(element.tag.startswith("m") for element in read(written).findall(".//*"))


def test_a_word_in_another_script_is_one_element_and_takes_its_own_width():
    chain = Equation((Label("P", arguments=("Привет большой мир",)), Leaf(sympy.Symbol("p"))))
    page = read(MathML().chain(chain))
    assert [shown(words) for words in page.iter("mtext")] == ["Привет большой мир"]


@pytest.mark.parametrize(
    "source",
    [
        r"\href{https://example.org}{x}",
        r"\eqref{a}",
        r"\unknown{<b>}",
        r"\text{<b>&</b>}",
        r"\newcommand{\a}{\a\a}\a",
        "x_a_b",
        "{" * 100_000 + "x" + "}" * 100_000,
        r"\sqrt " * 100_000 + "x",
    ],
    ids=lambda source: source[:12],
)
def test_what_cannot_be_converted_shows_as_its_source(source):
    for written in (MathML().inline(source), MathML().display(source)):
        (element,) = read(written)
        assert element.tag in ("code", "pre") and element.text == source


@pytest.mark.parametrize("character", ["\x00", "\x07", "\ud800", "\uffff"])
def test_a_character_that_xml_forbids_is_made_visible(character):
    for spelling in (MathML(), html.Spelling()):
        assert f"[U+{ord(character):04X}]" in shown(read(spelling.inline(f"x{character}")))


def test_a_display_may_break_before_its_relations_and_then_before_its_terms():
    page = read(MathML().display(r"f(a + b) = -1 + \frac{2 + 3}{4} \approx (5 - 6) \cdot 7"))
    sides = [[shown(term) for term in side] for side in page.iter("span")]
    assert sides == [["f(a+b)"], ["=−1", "+2+34"], ["≈(5−6)", "⋅7"]]


def test_a_line_of_text_may_break_after_a_sign_but_not_before_punctuation():
    spelling = MathML()
    source = r"\theta \sim \operatorname{Normal}(a + b, \text{variance } 2)"
    assert pieces(spelling.inline(source)) == ["θ∼", "Normal(a+b,", "variance 2)"]
    assert pieces(spelling.inline("n = 6")) == ["n=6"]
    page = read(html.prose(("So ", tree.Verbatim(source), ", and"), spelling))
    assert shown(page.find("span[@class='whole']")) == "variance 2),"


def test_a_line_that_carries_on_a_sum_opens_with_a_binary_sign():
    terms = tuple(Leaf(x) for x in sympy.symbols("alpha100:140"))
    page = read(MathML().chain(Equation((Leaf(sympy.Symbol("s")), tree.Sum(terms)))))
    assert page.findall(".//div[@class='indent-1']")
    signs = [sign for sign in page.iter("mo") if sign.text == "+"]
    assert len(signs) == 39 and all(sign.attrib == {"form": "infix"} for sign in signs)


def test_words_after_a_subscript_stay_out_of_it():
    page = read(MathML().inline(r"x_\text{a}\text{b}"))
    assert shown(page.find(".//msub")) == "xa"
