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
def pdftotext():
    return _program("pdftotext")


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
