"""The example notebook, in a real kernel."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import LatexExporter

EXAMPLES = Path(__file__).parents[2] / "worked_examples"


def test_the_notebook_runs_in_a_kernel_and_exports(pandoc, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(EXAMPLES / "taste_test.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    factor, steps, posterior, summary, plot, _ = (cell.outputs[-1].data for cell in cells)
    assert r"\frac{7}{20}" in factor["text/markdown"]
    assert r"\frac{5}{112}" in steps["text/markdown"]
    assert r"\mathrm{Beta}(6, 2)" in posterior["text/markdown"]
    assert "| median |" in summary["text/markdown"]
    assert "image/png" in plot
    kinds = [min(output.data.keys() - {"text/plain"}) for output in cells[-1].outputs]
    assert kinds == ["text/markdown", "image/png"] * 3 + ["text/markdown"]
    source, resources = LatexExporter().from_notebook_node(notebook)
    assert source.count(r"\adjustimage{") == len(resources["outputs"]) == 4
    assert "data:image" not in source and r"\frac{5}{112}" in source
