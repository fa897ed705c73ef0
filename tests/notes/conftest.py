"""Compiling and reading whole documents."""

import re
import subprocess

import pytest
from sympy import Symbol

from symbayes import Bernoulli, Model, PointMass, Uniform


@pytest.fixture
def read_pdf(pdftotext):
    """The text of a PDF, with a form feed after each page."""
    return lambda path: subprocess.check_output([pdftotext, path, "-"], timeout=60).decode()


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
def taste_test():
    data = Bernoulli(Symbol("theta")).likelihood([1, 1, 1, 1, 1, 0])
    return Model(data, PointMass("1/2"), name="H0"), Model(data, Uniform("1/2", 1), name="H1")
