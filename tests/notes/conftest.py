"""The real typesetters. A test that needs a missing one is skipped, except in CI."""

import os
import re
import shutil
import subprocess

import pytest
from sympy import Symbol

from symbayes import Bernoulli, Model, PointMass, Uniform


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
    return lambda path: subprocess.check_output([program, path, "-"], timeout=60).decode()


@pytest.fixture
def compiled(pdflatex, read_pdf):
    """Compile a .tex file, allow no error and nothing past a margin, and give its pages' text."""

    def run(path):
        source = path.read_text(encoding="ascii")
        if needs := re.match(r"% Needs (\S+)", source):  # a fragment
            preamble = rf"\documentclass{{article}}{needs[1]}\begin{{document}}"
            source = f"{preamble}\n{source}\\end{{document}}"
        path.with_name("job.tex").write_text(source)
        command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "job.tex"]
        done = subprocess.run(command, cwd=path.parent, capture_output=True, timeout=120)
        log = path.with_name("job.log").read_text(encoding="latin-1")
        assert done.returncode == 0, log[-1500:]
        assert not re.findall(r"Overfull \\[hv]box.*\n.*|Missing character.*", log)
        return read_pdf(path.with_name("job.pdf")).split("\f")[:-1]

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
        assert (done.returncode, done.stderr.decode()[:1500]) == (0, "")

    return run


@pytest.fixture
def taste_test():
    data = Bernoulli(Symbol("theta")).likelihood([1, 1, 1, 1, 1, 0])
    return Model(data, PointMass("1/2"), name="H0"), Model(data, Uniform("1/2", 1), name="H1")
