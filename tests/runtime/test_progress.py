"""Jobs, on clocks that the tests move by hand."""

import io
import math
import os
import signal
import sys
import threading
from itertools import count
from types import SimpleNamespace

import pytest
import sympy

from symbayes import Normal, SymbayesError, limits, time_limit
from symbayes.runtime import progress as module
from symbayes.runtime.progress import Spent, as_extra, bounded, progress, spend, tick, watched
from symbayes.runtime.status import LINE


class Terminal(io.StringIO):
    encoding = "utf-8"

    def isatty(self):
        return True


@pytest.fixture
def work(monkeypatch):
    """Takes so many seconds, in no time."""
    now = threading.local()

    def clock():
        return getattr(now, "seconds", 1.0)

    def work(seconds):
        for _ in range(round(seconds * 8)):
            now.seconds = clock() + 1 / 8
            tick()

    monkeypatch.setattr(module, "monotonic", clock)
    monkeypatch.setattr(module, "_processor_time", clock)
    work.clock = clock
    return work


def counting(work, seconds, steps=4):
    return [work(seconds) for _ in progress(range(steps), "sheep")]


def screen(written):
    line = ""
    for part in written.split("\r"):
        line = part + line[len(part) :]
    return line.strip()


@pytest.mark.parametrize("threads", [True, False])
@pytest.mark.parametrize(
    ("stream", "seconds", "shown"),
    [(Terminal, 1, True), (Terminal, 1 / 8, False), (io.StringIO, 1, False)],
)
def test_a_bar_shows_on_a_terminal_and_is_cleared(
    monkeypatch, work, stream, seconds, shown, threads
):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    if not threads:
        monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr("sys.stderr", written := stream())
    watched(counting)(work, seconds)
    text = written.getvalue()
    assert ("counting: sheep" in text and "3/4" in text) if shown else not text
    assert not screen(text)


def test_a_notebook_gets_one_output_that_ends_empty(monkeypatch, work):
    bundles = []
    handle = SimpleNamespace(update=lambda bundle, raw: bundles.append(bundle))
    display = SimpleNamespace(display=lambda bundle, **_: bundles.append("new") or handle)
    shell = SimpleNamespace(kernel=object())
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=display)
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    watched(counting)(work, 1)
    assert bundles.count("new") == 1 and "3/4" in bundles[-2]["text/plain"] and bundles[-1] == {}


def endless_search(work):
    for _ in count():
        try:
            counting(work, 1 / 8, 2)
        except Exception:
            continue


def recursion(work, depth=40):
    return [recursion(work, depth - 1) for _ in progress("ab", "cases")] if depth else work(1 / 8)


def hopeless(work):
    counting(work, 1, 10**6)


def undercounted(work):
    with bounded("quadrature"):
        for _ in count():
            spend(limits.QUADRATURE_OPERATIONS / 60)
            work(1)


@pytest.mark.parametrize("job", [endless_search, recursion, hopeless, undercounted])
def test_work_that_cannot_finish_is_refused_in_ten_seconds(monkeypatch, work, job):
    monkeypatch.setattr("sys.stderr", written := Terminal())
    with pytest.raises(SymbayesError, match=r"limit.*time_limit"):
        watched(job)(work)
    assert 5 < work.clock() < 12
    assert written.getvalue() and not screen(written.getvalue())


def test_work_of_known_length_goes_on(work):
    @watched
    def job():
        for _ in range(3):
            with bounded("quadrature"):
                spend(limits.QUADRATURE_OPERATIONS * 0.6)
                work(15)
        return len(counting(work, 8, 20))

    assert job() == 20


def test_the_time_limit_is_raised_for_one_block_of_one_thread(work):
    refusals = []

    def elsewhere():
        with pytest.raises(OverflowError) as refusal:
            watched(work)(15)
        refusals.append(refusal)

    with time_limit(math.inf):
        watched(work)(15)
        (thread := threading.Thread(target=elsewhere)).start()
        thread.join()
    elsewhere()
    assert len(refusals) == 2
    with pytest.raises(ValueError, match="above 0"), time_limit(0):
        pass


@pytest.mark.parametrize("exhaust", [lambda work: work(11), lambda work: spend(101)])
def test_an_extra_runs_out_and_the_job_goes_on(work, exhaust):
    @watched
    def job():
        with as_extra(100):
            spend(50)
            with pytest.raises(Spent):
                exhaust(work)
            with pytest.raises(Spent):
                spend(0)
        work(5)
        spend(10**9)
        return True

    assert job()


def test_running_out_of_stack_is_a_refusal():
    @watched
    def job():
        return job()

    with pytest.raises(SymbayesError, match="nested more deeply"):
        job()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the timer needs Unix")
def test_sympy_is_stopped_and_the_timer_is_given_back(monkeypatch):
    monkeypatch.setattr(module, "_ALARM_PERIOD", 0.01)
    monkeypatch.setattr(module, "_FIRST_LOOK", -1)

    @watched
    def job():
        tick()
        for k in count():
            sympy.expand((sympy.Symbol("x") + k) ** 20)

    with time_limit(0.05), pytest.raises(SymbayesError, match="no headway"):
        job()
    assert signal.getsignal(signal.SIGVTALRM) == signal.SIG_DFL
    assert signal.getitimer(signal.ITIMER_VIRTUAL) == (0, 0)


def test_the_timer_is_set_before_sympy_is_handed_nested_functions(monkeypatch):
    requests = []
    monkeypatch.setattr(module, "_FIRST_LOOK", math.inf)
    monkeypatch.setattr(module, "_set_alarm", lambda: requests.append("alarm"))
    assert Normal(0, sd=1).cdf(0).value == sympy.S.Half and not requests
    assert Normal(0, sd=1).cdf(sympy.erf(sympy.sqrt(2))).value.has(sympy.erf) and requests


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="the timer needs Unix")
def test_a_timer_of_the_user_is_left_running(work):
    signal.setitimer(signal.ITIMER_VIRTUAL, 3600)
    try:
        watched(work)(1)
    finally:
        left, _ = signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    assert left > 3000


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_has_none_of_the_calls_of_its_parent(monkeypatch, work):
    monkeypatch.setattr("sys.stderr", Terminal())

    @watched
    def job():
        if child := os.fork():
            return os.waitpid(child, 0)[1]
        status = 1
        try:
            for _ in range(3):
                watched(work)(6)
            status = len(LINE.running)
        finally:
            os._exit(status)

    assert job() == 0
