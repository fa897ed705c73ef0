"""Compiling a fragment."""

import re
import subprocess

import pytest


@pytest.fixture
def typeset(tmp_path, pdflatex, pdftotext):
    """Compile a fragment, allow no error and nothing past the margin, and give the PDF's text."""

    def run(fragment, documentclass="{article}"):
        (tmp_path / "page.tex").write_text(
            f"\\documentclass{documentclass}\n\\usepackage{{amsmath,booktabs}}\n"
            f"\\begin{{document}}\n{fragment}\n\\end{{document}}\n",
            encoding="ascii",
        )
        command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
        log = (tmp_path / "page.log").read_text(encoding="latin-1")
        assert done.returncode == 0, log[-1500:]
        assert not re.findall(r"Overfull \\hbox.*\n.*|Missing character.*", log)
        command = [pdftotext, "-enc", "UTF-8", "page.pdf", "-"]
        return subprocess.check_output(command, cwd=tmp_path, timeout=60).decode()

    return run
