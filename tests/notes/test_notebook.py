"""The example notebook, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "worked_examples"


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
