"""The two examples that write documents, and the notebook."""

import runpy
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "worked_examples"


@pytest.mark.parametrize(
    ("name", "printed", "written"),
    [
        ("taste_test", ["16/672", "7/20"], ["taste_test.tex"]),
        (
            "coin_grid",
            ["67/400", "1550184119/343040000000", "85009419/320285975"],
            ["coin_grid.tex", "coin_grid_solutions.tex"],
        ),
    ],
)
def test_an_example_prints_and_writes(name, printed, written, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    output = capsys.readouterr().out
    assert [value for value in printed if value not in output] == []
    assert sorted(path.name for path in tmp_path.glob("*.tex")) == written
    assert list(tmp_path.glob("*.pdf"))


def test_the_notebook_runs_in_a_kernel(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "taste_test.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    factor, steps, posterior, summary, plot, notes = (cell.outputs[-1].data for cell in cells)
    assert r"\frac{7}{20}" in factor["text/markdown"]
    assert r"\frac{5}{112}" in steps["text/markdown"]
    assert r"\operatorname{Beta}(6, 2)" in posterior["text/markdown"]
    assert "| median |" in summary["text/markdown"]
    assert "image/png" in plot
    assert notes["text/markdown"].count("data:image/png") == 3
