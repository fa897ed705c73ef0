import html
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import zipfile

import cmarkgfm
import matplotlib
import pytest
from hypothesis import HealthCheck, settings

import symbayes

matplotlib.use("Agg")

# Hypothesis draws on the constants of whatever is imported, so all is imported before any test.
for module in pkgutil.walk_packages(symbayes.__path__, "symbayes."):
    importlib.import_module(module.name)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# A test that needs a missing typesetter is skipped, except in CI.
def _do_without(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _program(name):
    if shutil.which(name) is None:
        _do_without(f"{name} is not installed")
    return name


@pytest.fixture
def pdflatex():
    return _program("pdflatex")


@pytest.fixture
def read_pdf():
    """The text of a PDF, with a form feed after each page."""
    program = _program("pdftotext")
    return lambda path: subprocess.check_output(
        [program, "-enc", "UTF-8", path, "-"], timeout=60
    ).decode()


@pytest.fixture
def compiled(pdflatex, read_pdf):
    """Compile a .tex file, allow no error and nothing past a margin, and give its pages' text."""

    def run(path, boxes="hv"):
        source = path.read_text(encoding="ascii")
        if needs := re.match(r"% Needs (\S+)", source):  # a fragment
            preamble = rf"\documentclass{{article}}{needs[1]}\begin{{document}}"
            source = f"{preamble}\n{source}\\end{{document}}"
        path.with_name("job.tex").write_text(source)
        command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "job.tex"]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, timeout=120)
        log = path.with_name("job.log").read_text(encoding="latin-1")
        assert done.returncode == 0, log[-1500:]
        assert not re.findall(rf"Overfull \\[{boxes}]box.*\n.*|Missing character.*", log)
        return read_pdf(path.with_name("job.pdf")).split("\f")[:-1]

    return run


_FORMULA = re.compile(
    r"```math\n(.*?)\n```|\$`(.*?)`\$|\$\$\n(.*?)\n\$\$|(?<!\\)\$((?:\\.|[^$\\])+)\$", re.DOTALL
)
_ON_GITHUB = re.compile(
    r'<pre lang="math"><code>(.*?)\n</code>|(?<![^\W_])\$<code>(.*?)</code>\$(?![^\W_])', re.DOTALL
)
_BANNED = r"\\(operatorname|[hv]?phantom|mathchoice|unicode|f?colorbox|Declare|newcommand|def\b)"


def _formulas(markdown, pattern=_FORMULA):
    found = ["".join(groups) for groups in pattern.findall(markdown)]
    assert found
    return found


@pytest.fixture
def github():
    """GitHub's Markdown pass, which comes before its search for mathematics."""
    raw_html = cmarkgfm.Options.CMARK_OPT_UNSAFE
    return lambda markdown: cmarkgfm.github_flavored_markdown_to_html(markdown, raw_html)


@pytest.fixture
def pandoc():
    """Convert Markdown as Quarto does, and allow no warning, as of a formula left as source."""
    program = _program("pandoc")

    def run(markdown, *options):
        command = [program, "--from=markdown", "--fail-if-warnings", *map(str, options)]
        done = subprocess.run(command, input=markdown.encode(), capture_output=True, timeout=120)
        assert (done.returncode, done.stderr.decode()[:1500]) == (0, "")
        return done.stdout.decode()

    return run


@pytest.fixture
def read_everywhere(github, pandoc, katex, tmp_path):
    """Every formula of some Markdown, in its two forms, must reach each reader as a formula."""

    def run(dollars, fenced):
        katex(f"{dollars}\n\n{fenced}")
        assert not re.findall(_BANNED, dollars + fenced)
        written = _formulas(fenced)
        assert list(map(html.unescape, _formulas(github(fenced), _ON_GITHUB))) == written

        page = html.unescape(github(dollars))
        for formula in _formulas(dollars):
            if not re.search(r"\\[%&#_$]", formula):  # these need the fences
                assert formula.replace("\\\\\\ \n", "\\\\\n").replace("\\\\\\ ", "\\\\ ") in page

        pandoc(dollars, "--resource-path", tmp_path, "--output", tmp_path / "word.docx")
        word = zipfile.ZipFile(tmp_path / "word.docx").read("word/document.xml").decode()
        assert word.count("<m:oMath>") == len(written)
        if "typst" in pandoc("", "--list-output-formats").split():
            pandoc(dollars, "--to=typst")

    return run


@pytest.fixture
def katex():
    """Render all the mathematics in some Markdown, in one call."""
    program = _program("katex")
    if subprocess.run([program, "--version"], capture_output=True, timeout=60).returncode:
        _do_without("katex is installed, but `katex --version` fails")

    def run(markdown):
        source = "\n".join(f"{{{formula}}}" for formula in _formulas(markdown))
        command = [program, "--display-mode", "--max-expand", "Infinity"]
        done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=120)
        assert (done.returncode, done.stderr.decode()[:1500]) == (0, "")

    return run
