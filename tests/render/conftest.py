"""The real typesetters. A test that needs a missing one is skipped, except in CI."""

import os
import re
import shutil
import subprocess

import pytest


def _do_without(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def _program(name):
    if shutil.which(name) is None:
        _do_without(f"{name} is not installed")
    return name


@pytest.fixture
def typeset(tmp_path):
    """Compile a fragment, allow no error and nothing past the margin, and give the PDF's text."""
    pdflatex, pdftotext = _program("pdflatex"), _program("pdftotext")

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


@pytest.fixture
def katex():
    """Render all the mathematics in some Markdown, in one call."""
    program = _program("katex")
    if subprocess.run([program, "--version"], capture_output=True, timeout=60).returncode:
        _do_without("katex is installed, but `katex --version` fails")

    def run(markdown):
        found = re.findall(r"\$\$\n(.*?)\n\$\$|(?<!\\)\$((?:\\.|[^$\\])+)\$", markdown, re.DOTALL)
        assert found
        source = "\n".join(f"{{{display or inline}}}" for display, inline in found)
        done = subprocess.run(
            [program, "--display-mode"], input=source.encode(), capture_output=True, timeout=120
        )
        assert done.returncode == 0, done.stderr.decode()[:1500]
        assert not done.stderr

    return run
