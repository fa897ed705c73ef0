import pickle
import re
import unicodedata

import matplotlib
import pytest
from matplotlib.figure import Figure
from sympy import Symbol

from symbayes import Beta, Discrete, Document, SymbayesError, bayes_factor, compare
from symbayes.documents import files
from symbayes.documents.blocks import Snapshot

AWKWARD = "5% & $6 #7 {x} \\input Gödel"


def line(*heights):
    ax = Figure(figsize=(3, 2)).add_subplot()
    ax.plot(heights)
    return ax


def figures_of(path):
    return re.findall(r"[\w-]+-\d+\.(?:pdf|png)", path.read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def everything(taste_test):
    return (
        Document(AWKWARD + " θ_1 ~^")
        .section(AWKWARD)
        .text(AWKWARD, " and ", Symbol("theta") > 0.5, "\n\nα_β is ", Beta(2, 3).mean())
        .text("See https://example.org/", "a_rather_long/path.of-words/" * 6)
        .add(bayes_factor(*taste_test), detail="full")
        .add([compare(taste_test), Discrete(range(24)), taste_test[1], taste_test[1].likelihood])
        .add(line(1, 2), caption=AWKWARD)
        .latex(r"\begin{align*} a &= b \\ &= c \end{align*}")
        .question(AWKWARD, answer=["Because.", Beta(2, 3).variance()])
    )


@pytest.mark.parametrize("layout", ["article", "slides", "fragment"])
def test_every_layout_compiles_and_prints_text_as_typed(everything, layout, compiled, tmp_path):
    path = everything.save(tmp_path / "50% of {my} notés #1.v2.tex", layout=layout, solutions=True)
    printed = unicodedata.normalize("NFC", " ".join(compiled(path)))
    assert printed.count("5% & $6 #7 {x} \\input G") >= 5
    assert "Because." in printed


def test_markdown_renders_and_finds_its_figures(everything, katex, tmp_path):
    path = everything.save(tmp_path / "my notes.md", solutions=True)
    katex(path.read_text())
    assert "```math\n\\begin{aligned}\na &= b" in path.read_text()
    images = [(tmp_path / name).read_bytes()[:4] for name in figures_of(path)]
    assert images == [b"\x89PNG"] * 2


def test_raw_latex_that_is_no_formula_shows_as_source_in_markdown():
    assert "```latex\n\\emph{a}\n```" in Document().latex(r"\emph{a}").to_markdown()
    assert "```latex" in Document().latex(r"\[a\] and \[b\]").to_markdown()


def test_jupyter_gets_embedded_figures_and_no_answers(everything):
    shown = everything._repr_markdown_()
    assert shown.count("data:image/png;base64,iVBOR") == 2
    assert "Because" not in shown + repr(everything)
    assert "Because" in everything.with_solutions()._repr_markdown_()


def test_a_document_never_changes(everything):
    before = str(everything)
    everything.text("More.").section("Again")
    assert str(everything) == before == str(pickle.loads(pickle.dumps(everything)))
    ax = line(1, 2)
    document = Document().add(ax)
    shown = document.to_markdown()
    ax.plot([5, 0])
    assert document.to_markdown() == shown != Document().add(ax.figure).to_markdown()


def test_a_result_is_stated_or_derived(taste_test):
    m1 = taste_test[1].marginal_likelihood()
    stated, normal, full = (str(Document().add(m1, detail=d)) for d in (None, "normal", "full"))
    assert "5/112" in stated and "1/42" not in stated
    assert "1/42" in normal and "16/672" not in normal
    assert "16/672" in full


def test_saving_leaves_matplotlib_alone(tmp_path):
    before = dict(matplotlib.rcParams)
    Document().add(Beta(2, 3)).save(tmp_path / "a.tex")
    assert dict(matplotlib.rcParams) == before


def test_documents_in_one_folder_keep_their_own_figures(tmp_path):
    names = ["a.tex", "a.md", "a.qmd", "a b.tex", "a-b.tex", "a_b.tex", "中.tex", "文.tex"]
    document = Document().add(line(1, 2))
    used = [name for file in names for name in figures_of(document.save(tmp_path / file))]
    assert len(set(used)) == len(names)
    assert contents(tmp_path).keys() == {*names, *used}


def test_the_students_version_replaces_the_solutions_figures_and_all(tmp_path):
    document = Document("Quiz").question("Draw it.", answer=line(3, 1))
    document.save(tmp_path / "a.tex", solutions=True)
    assert len(contents(tmp_path)) == 2
    document.save(tmp_path / "a.tex")
    assert list(contents(tmp_path)) == ["a.tex"]


def test_a_failed_save_leaves_the_old_files_whole(tmp_path, monkeypatch):
    Document("Old").add(line(1, 2)).save(tmp_path / "a.tex")
    before, write = contents(tmp_path), files.Path.write_bytes

    def full_disk(path, data):
        write(path, data[:10])
        if path.suffix == ".tex":
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(files.Path, "write_bytes", full_disk)
    with pytest.raises(SymbayesError, match="No space left"):
        Document("New").add(line(2, 1)).save(tmp_path / "a.tex")
    assert contents(tmp_path) == before


def test_a_figure_that_cannot_be_drawn_is_left_out_with_a_warning(tmp_path, monkeypatch):
    def refuse(self, kind):
        raise SymbayesError("No digits.")

    monkeypatch.setattr(Snapshot, "image", refuse)
    with pytest.warns(UserWarning, match="left out. No digits"):
        path = Document().add(line(1, 2)).text("After.").save(tmp_path / "a.tex")
    assert "After." in path.read_text() and not figures_of(path)


def test_a_pdf_is_one_file(pdflatex, read_pdf, tmp_path):
    (tmp_path / "mine.tex").write_text("From beside.")
    document = Document("Notes").add(line(1, 2)).latex(r"\input{mine}")
    assert "From beside." in read_pdf(document.save(tmp_path / "100% a.pdf"))
    assert contents(tmp_path).keys() == {"100% a.pdf", "mine.tex"}


def test_a_failed_compile_keeps_the_source_and_every_old_file(pdflatex, tmp_path):
    for name in ("a.pdf", "a.tex"):
        (tmp_path / name).write_text("old")
    with pytest.raises(SymbayesError, match=r"Undefined control sequence.*nonsense.*a-1\.tex"):
        Document("Notes").latex(r"\nonsense").save(tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_text() == (tmp_path / "a.tex").read_text() == "old"
    assert r"\nonsense" in (tmp_path / "a-1.tex").read_text()


def test_pdflatex_has_no_shell_escape(pdflatex, read_pdf, tmp_path):
    path = Document().latex(r"escape \the\pdfshellescape").save(tmp_path / "a.pdf")
    assert "escape 0" in read_pdf(path)


def test_an_endless_compile_is_stopped(pdflatex, tmp_path, monkeypatch):
    monkeypatch.setattr("symbayes.limits.COMPILE_SECONDS", 0.5)
    with pytest.raises(SymbayesError, match="was stopped"):
        Document().latex(r"\def\again{\again}\again").save(tmp_path / "a.pdf")


def test_a_missing_pdflatex_is_named_and_the_source_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(OSError, match=r"needs pdflatex.*kept as .*a\.tex"):
        Document("Notes").add(line(1, 2)).save(tmp_path / "a.pdf")
    assert contents(tmp_path).keys() == {"a.tex", *figures_of(tmp_path / "a.tex")}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda folder: Document(3), "title is text"),
        (lambda folder: Document().add({}), "dict cannot go"),
        (lambda folder: Document().text(Beta(1, 1).summary()), r"with \.add"),
        (lambda folder: Document().add(Beta(1, 2).mean(), detail="all"), "brief"),
        (lambda folder: Document().save(folder / "a.docx"), r"\.tex, \.md, .* or \.pdf"),
        (lambda folder: Document().save(None), "path"),
        (lambda folder: Document().save(folder / "a.tex", layout="poster"), "slides"),
        (lambda folder: Document().save(folder / "a.pdf", layout="fragment"), r"as \.tex"),
    ],
)
def test_mistakes_are_named(mistake, message, tmp_path):
    with pytest.raises(SymbayesError, match=message):
        mistake(tmp_path)
    assert not contents(tmp_path)
