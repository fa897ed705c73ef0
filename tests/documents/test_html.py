"""A document as one HTML page, and as a passage of another."""

import base64
from xml.etree import ElementTree

import pytest
from sympy import Symbol

from symbayes import Discrete, Document, Model, handout, tex
from symbayes.derivation.tree import Table
from symbayes.documents.blocks import Paragraph
from symbayes.documents.formats.html import passage
from symbayes.errors import InputError
from symbayes.printing.html import Spelling

MARKUP = "</title><b x='1'>&amp;\"é\\(a\\) $5"


@pytest.fixture
def page(tmp_path):
    """The saved page, which must be well-formed and the only file."""

    def read(document, **options):
        path = document.save(tmp_path / "notes.html", **options)
        assert [*tmp_path.iterdir()] == [path]
        return ElementTree.fromstring(path.read_bytes())

    return read


def texts(page, path):
    return ["".join(element.itertext()) for element in page.iterfind(f".//{path}")]


def test_a_handout_needs_no_other_file_and_no_script(page, taste_test):
    found = page(handout(*taste_test, title="A taste test"))
    assert found.get("lang") == "en" and texts(found, "title") == ["A taste test"]
    assert "device-width" in found.find("head/meta[@name='viewport']").get("content")
    assert not {"script", "link", "a", "code"} & {element.tag for element in found.iter()}
    assert "url(" not in found.find("head/style").text
    assert ["5", "112"] in [[part.text for part in f] for f in found.iter("mfrac")]
    images = found.findall(".//img")
    assert images[0].get("alt") == "The prior under each hypothesis."
    for image in images:
        data = image.get("src").removeprefix("data:image/png;base64,")
        assert base64.b64decode(data).startswith(b"\x89PNG")


def test_nested_handouts_share_one_numbering(page, taste_test):
    inner = handout(taste_test[1], title="Skill", sections=["problem", "likelihood"])
    found = page(Document("Week 3").add(inner).section("Again").add(inner))
    assert texts(found, "h2") == ["1 Skill", "2 Again"]
    assert texts(found, "h3") == ["1.1 Problem", "1.2 Likelihood", "2.1 Skill"]
    assert texts(found, "h4") == ["2.1.1 Problem", "2.1.2 Likelihood"]
    assert [words[:9] for words in texts(found, "figcaption")] == ["Figure 1.", "Figure 2."]


def test_parts_have_labels_and_marks_and_only_the_key_has_answers(page):
    quiz = Document().question("Count.").part("Up.", "Seven.", marks=1).part("Down.", marks=2)
    paper = page(quiz)
    assert texts(paper, "title") == ["notes"]
    assert texts(paper, "span[@class='part-label']") == ["(a)", "(b)"]
    assert texts(paper, "span[@class='marks']") == ["[3 marks]", "[1 mark]", "[2 marks]"]
    assert b"Seven" not in ElementTree.tostring(paper)
    assert "Seven." in texts(page(quiz, solutions=True), "div[@class='solution']/p")


def test_users_text_stays_text(page, taste_test):
    model = Model({MARKUP: 0.9, "well": 0.1}, Discrete({MARKUP: 0.5, "well": 0.5}))
    found = page(
        Document(MARKUP, author=MARKUP, date=MARKUP)
        .section(MARKUP)
        .text(MARKUP)
        .text(Symbol('<b>&"x') ** 2, tex(r"\text{<b>a</b>}"), tex(r"\href{b}{<b>}"), "\x00")
        .latex("<b>\n  &")
        .latex(r"\[ <b>\unknown \]")
        .add(model.posterior().probability(MARKUP))
        .add(taste_test[1].plot(), caption=MARKUP)
    )
    assert found.find(".//b") is None
    for path in ("title", "h1", "header/p", "main/p", "td", "figcaption"):
        assert texts(found, path)[0] == MARKUP, path
    assert found.find(".//img").get("alt") == MARKUP
    assert texts(found, "code") == [r"\href{b}{<b>}"]
    assert texts(found, "pre") == ["<b>\n  &", r"<b>\unknown"]


def test_a_raw_display_is_set_without_its_label(page):
    found = page(Document().latex(r"\begin{align} a &= 1 \label{a} \\ &= b \nonumber \end{align}"))
    assert texts(found, "mtr") == ["a=1", "=b"]


def test_a_page_has_no_other_layout(tmp_path):
    with pytest.raises(InputError, match="cannot be saved as"):
        Document().save(tmp_path / "a.html", layout="slides")


def test_a_passage_for_mathjax_has_delimiters_only_around_its_formulas():
    written = passage([Paragraph((r"Not \(a\) or $$b$$ but ", tex("x < 1")))], Spelling(), {})
    assert written.count(r"\(") == 1 and "$$" not in written
    assert r"\(x &lt; 1\)" in written


def test_a_table_too_wide_to_print_is_in_parts_that_repeat_its_first_column():
    cells = [str(10**6 + i) for i in range(30)]
    table = Table((("key",), *((f"c{i}",) for i in range(30))), ((("row",), *zip(cells)),))
    found = ElementTree.fromstring(f"<div>{passage([table], Spelling(), {})}</div>")
    rows = [texts(part, "td") for part in found.iter("table")]
    assert len(rows) > 1 and {row[0] for row in rows} == {"row"}
    assert [cell for row in rows for cell in row[1:]] == cells


def test_labels_in_another_script_take_only_their_own_width(page):
    labels = {"совершенно здоров": 0.5, "болен": 0.5}
    found = page(Document().add(Model(labels, Discrete(labels)).posterior()))
    assert len(found.findall(".//table")) == 1
    assert texts(found, "td")[0] == "совершенно здоров"
