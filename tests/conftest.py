import importlib
import os
import pkgutil
import re
import shutil
import subprocess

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
