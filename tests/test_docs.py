"""Every Python example in the manual runs, and prints what the page says that it prints."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import symbayes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
BREAK = "~ next example ~"
# A process that is not forked runs the whole page again.
QUIET_WORKERS = 'if __name__ != "__main__":\n    print = lambda *words: None\n'


def run(script, folder):
    command = [sys.executable, "-X", "utf8", str(script)]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    examples = EXAMPLE.findall(page.read_text("utf-8"))
    script = tmp_path / "page.py"
    source = f"\nprint({BREAK!r})\n".join(code for code, _ in examples)
    script.write_text(QUIET_WORKERS + source, "utf-8")
    outputs = run(script, tmp_path).split(BREAK)
    for (_, shown), printed in zip(examples, outputs, strict=True):
        assert shown.strip() in printed


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("taste_test", "7/20"),
        ("coin_grid", "85009419/320285975"),
        ("ab_test", "Beta(55, 1165)"),
        ("lindleys_paradox", "≈ 19.21"),
        ("normal_model", "StudentT(df 10, location 1.814"),
        ("swiss_francs", "4880658573650780124291781908964283370794987/"),
        ("exam", "Chloé: exam/test-Chloé.tex"),
        ("sleep_t_test", "17.258880267773949192"),
        ("trial_design", "40                17        0.0633            0.8659"),
    ],
)
def test_worked_example(name, answer, tmp_path):
    assert answer in run(ROOT / "worked_examples" / f"{name}.py", tmp_path)
    documents = {"taste_test": {"taste_test"}, "coin_grid": {"coin_grid", "coin_grid_solutions"}}
    assert {path.stem for path in tmp_path.glob("*.tex")} >= documents.get(name, set())


@pytest.mark.parametrize("name", symbayes.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(symbayes, name).__doc__
    assert f"`{name}" in (ROOT / "docs" / "api.md").read_text("utf-8")


def prose(page):
    """Without its blocks of code, in which a # is no heading."""
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def links(page):
    """Each relative link, as the file and the anchor that it names."""
    words = re.sub(r"`[^`]*`", "", prose(page))
    for target in re.findall(r'(?:\]\(|src=")(?!\w+:)([^)"]+)', words):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.name)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_readme_lists_every_page():
    assert {path for path, _ in links(PAGES[0])} >= {page.resolve() for page in PAGES[1:]}
