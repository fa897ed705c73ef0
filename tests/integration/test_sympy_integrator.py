"""SymPy's general integrator: its answers are checked, and its process is never left behind."""

import errno
import math
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sympy
from sympy import Rational, cos, erf, exp, pi, sin

from symbayes import (
    Cauchy,
    Density,
    Gamma,
    Histogram,
    InverseGamma,
    Logistic,
    Model,
    Normal,
    StudentT,
    Uniform,
    limits,
    t_test_from_statistic,
)
from symbayes.integration import sympy_integrator, sympy_process

theta = sympy.Symbol("theta")
SCRIPT = """
from sympy import Symbol, cos, exp, pi, sin
from symbayes import Model, Uniform
theta = Symbol("theta")
print(Model({}, Uniform(0, 1)).marginal_likelihood().value)
"""


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A busy machine must not turn a closed form into a time-out."""
    monkeypatch.setattr(limits, "INTEGRATOR_SECONDS", 30)


def area(f):
    return Model(f, Uniform(0, 1)).marginal_likelihood()


def children(pid):
    listed = Path(f"/proc/{pid}/task").glob("*/children")
    return {int(child) for path in listed for child in path.read_text().split()}


needs_proc = pytest.mark.skipif(
    not Path(f"/proc/self/task/{os.getpid()}/children").exists(),
    reason="processes are listed through Linux's /proc",
)


def test_a_trigonometric_prior_has_a_closed_form_with_working():
    result = Model(theta**2, Density(sin(pi * theta) ** 2, (theta, 0, 1))).marginal_likelihood()
    assert sympy.expand(result.value) == Rational(1, 3) - 1 / (2 * pi**2)
    assert "integration by parts" in " ".join(result.derivation.to_text(detail="full").split())
    result.derivation.verify()


def test_a_rational_integrand_from_a_thread():
    with ThreadPoolExecutor(1) as pool:
        value = pool.submit(lambda: area(1 / (1 + theta**3)).value).result()
    assert sympy.expand(value - sympy.log(2) / 3 - pi / sympy.sqrt(27)) == 0


@pytest.mark.parametrize(
    "wrong", [1 / pi + Rational(1, 10**25), (1 / pi).evalf(50), sympy.nan, sympy.I, theta]
)
def test_a_wrong_answer_is_rejected(monkeypatch, wrong):
    monkeypatch.setattr(sympy_integrator, "_run", lambda *_: ([(wrong, None, (), ())], None))
    result = area(theta * sin(pi * theta))
    assert result.value.has(sympy.Integral)
    assert "digits could confirm" in " ".join(str(result).split())


def test_the_right_answer_is_accepted_in_the_same_way(monkeypatch):
    monkeypatch.setattr(sympy_integrator, "_run", lambda *_: ([(1 / pi, None, (), ())], None))
    assert area(theta * sin(pi * theta)).value == 1 / pi


def test_digits_and_hopeless_models_do_not_ask(monkeypatch):
    monkeypatch.setattr(sympy_integrator, "_run", lambda *_: pytest.fail("SymPy was asked"))
    assert float(area(theta * sin(pi * theta))) == pytest.approx(float(1 / pi), rel=1e-15)
    data = Normal(theta, sd=1).likelihood([1, 2])
    for result in (
        Model(data, Cauchy(0, 1)).marginal_likelihood(),
        Model(data, Logistic(0, 1)).marginal_likelihood(),
        Model((1 + erf(theta)) ** 3, Cauchy(0, 1)).marginal_likelihood(),
        Model(data, InverseGamma(2.5, scale=1)).marginal_likelihood(),
        Model(StudentT(4, theta, 1).likelihood([1, 2]), Uniform(0, 5)).marginal_likelihood(),
        area(exp(cos(theta))),
        t_test_from_statistic(2, 10),
    ):
        assert result.value.has(sympy.Integral)
        assert "No closed form is known" in str(result)


@needs_proc
def test_running_out_of_time_leaves_no_process(monkeypatch):
    monkeypatch.setattr(limits, "INTEGRATOR_SECONDS", 0.01)
    before = children(os.getpid())
    result = area(exp(cos(theta)) * sin(theta**2))
    assert result.value.has(sympy.Integral)
    assert "in the time allowed" in str(result)
    assert children(os.getpid()) == before


def test_a_script_with_no_main_guard(tmp_path):
    script = tmp_path / "lecture.py"
    script.write_text(SCRIPT.format("theta * sin(pi * theta)"))
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout == "1/pi\n"


@needs_proc
def test_the_child_dies_with_its_parent():
    patience = "from symbayes import limits; limits.INTEGRATOR_SECONDS = 60"
    code = patience + SCRIPT.format("exp(cos(theta)) * sin(theta**3) ** 4")
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        while parent.poll() is None and not (found := children(parent.pid)):
            time.sleep(0.02)
        time.sleep(0.2)  # for the question to be sent
        parent.kill()
    (child,) = found

    def running():
        try:
            return Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 20
    while running() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not running()


def test_the_integrals_of_one_result_share_one_time_limit(monkeypatch):
    monkeypatch.setattr(limits, "SEEKING_SECONDS", -1)
    result = Model(sin(theta), Histogram([0, 1, 2], [1, 3])).marginal_likelihood()
    assert result.value.has(sympy.Integral) and "in the time allowed" in str(result)
    assert float(result) == pytest.approx((1 + 2 * math.cos(1) - 3 * math.cos(2)) / 4)


def test_a_normal_mean_under_a_gamma_prior_of_shape_one_half_is_a_bessel_function():
    model = Model(Normal(theta, sd=1).likelihood(2), Gamma(Rational(1, 2), rate=1))
    value, quarter = model.marginal_likelihood().value, Rational(1, 4)
    bessel = sympy.besseli(quarter, quarter) + sympy.besseli(-quarter, quarter)
    expected = exp(-Rational(7, 4)) * bessel / (2 * sympy.sqrt(2))
    assert not value.has(sympy.Integral) and abs((value - expected).evalf(30)) < 1e-25


def at_start_up(code, folder, monkeypatch):
    (folder / "sitecustomize.py").write_text(code)
    monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize(
    "banner",
    [
        "print('Welcome <<80>> to the lab', flush=True)",
        "print('no end of line', end='')",
        "import os; os.write(1, bytes(range(256)))",
        "import sys; sys.stdout = sys.stderr",
    ],
)
def test_start_up_may_print(banner, tmp_path, monkeypatch):
    at_start_up(banner, tmp_path, monkeypatch)
    assert area(theta * sin(pi * theta)).value == 1 / pi


@pytest.mark.skipif(os.name != "posix", reason="the launcher is a shell script")
def test_python_may_be_started_by_a_launcher(tmp_path, monkeypatch):
    launcher = tmp_path / "python"
    launcher.write_text(f'#!/bin/sh\necho Hello\n"{sys.executable}" "$@"\necho Goodbye\n')
    launcher.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(launcher))
    assert area(theta * sin(pi * theta)).value == 1 / pi


def no_processes(*_, **__):
    raise OSError(errno.ENOTSUP, "emscripten does not support processes.")


@pytest.mark.parametrize(
    "lack",
    [(subprocess, "Popen", no_processes), (sys, "executable", ""), (sys, "executable", None)],
)
def test_without_processes_the_value_is_an_integral_with_digits(lack, monkeypatch):
    monkeypatch.setattr(*lack)
    result = area(theta * sin(pi * theta))
    assert result.value.has(sympy.Integral) and "needs a second process" in str(result)
    assert float(result) == pytest.approx(1 / math.pi, rel=1e-15)


def test_a_change_in_sympys_interface_is_reported(tmp_path, monkeypatch):
    change = "import sympy.integrals.manualintegrate as m; m.integral_steps = lambda *_: None"
    at_start_up(change, tmp_path, monkeypatch)
    with pytest.warns(RuntimeWarning, match="AttributeError.*contains_dont_know"):
        assert sympy.expand(area(sin(theta) * exp(cos(theta))).value - sympy.E + exp(cos(1))) == 0


def test_a_child_that_cannot_start_did_not_run_out_of_time(tmp_path, monkeypatch):
    at_start_up("import sys; sys.modules['sympy'] = None", tmp_path, monkeypatch)
    with pytest.warns(RuntimeWarning, match="ModuleNotFoundError"):
        assert "the search for one failed" in " ".join(str(area(theta * sin(theta))).split())


def test_techniques_are_read_from_rules_with_slots():
    class URule:
        __slots__ = ("substep",)

    sympy_process.Rule.register(URule)
    rule = URule()
    rule.substep = sympy_process.integral_steps(theta * exp(theta), theta)
    assert list(sympy_process._methods(rule)) == ["substitution", "integration by parts"]
