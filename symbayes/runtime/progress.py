"""Every public call is a job: it shows progress after a second, and is refused once it stalls.

Work of known length goes on: the steps of a `progress` loop, and a `bounded` block, which counts
its own operations against a limit. Any other work has `limits.STALLED_SECONDS` of processor time.
The clock is read by `tick`, which the innermost algebra calls, so that needs no thread or signal.
"""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from functools import partialmethod, wraps
from itertools import islice
from numbers import Real
from time import monotonic
from types import FrameType, FunctionType
from typing import ParamSpec, TypeVar

from symbayes import limits
from symbayes.errors import InputError, LimitError
from symbayes.runtime.lazy import cached_property
from symbayes.runtime.status import LINE

T = TypeVar("T")
P = ParamSpec("P")

_DELAY = 1.0  # seconds before anything shows
_CLOCK_PERIOD = 0.1  # seconds between looks at the processor's clock, which is slow to read
_FIRST_LOOK = 0.002  # early, as it sets the alarm
_LONG_LOOP = 0.5  # seconds; an endless search may be made of loops shorter than this
_LONGEST_CALL = 3.0  # the most that one call of FLINT counts for, as its size was estimated
_UNFOLLOWED = 32  # items, which are not worth following
_LENIENCE = 2  # times the limit, for work whose count of operations is on pace to stop it by then
_ALARM_PERIOD = 0.5  # seconds between ticks inside SymPy
_SIZED = (list, tuple, Sized)  # the first two spare the slow test of an abstract class
_HOOKS = ("__getattr__", "__setattr__", "__annotate_func__")
_processor_time = getattr(time, "thread_time", time.process_time)  # WebAssembly has only the second


class Spent(BaseException):
    """A job exceeded its time limit, or an optional summary its operation budget. Like an
    interrupt, it passes the handlers that try another method; the job makes it a `LimitError`."""


class _Loop:
    def __init__(self, unit: str, total: int | None, job: "_Job") -> None:
        self.unit, self.total, self.done = unit, total, 0
        self.used, self.stalled = job.used, job.stalled


class _Job:
    used = stalled = 0.0
    """Seconds of processor time: in all, and outside work of known length."""
    operations = math.inf
    """What is left of the operation budget of an `as_extra` block."""
    bounded = ""
    counted = 0.0
    """The name of the `bounded` work under way, and the operations that it has counted."""
    announced = alarmed = False
    clock: float | None = None

    def __init__(self, name: str) -> None:
        self.name, self.started = name, monotonic()
        self.due = self.started + _FIRST_LOOK
        self.loops: dict[str, _Loop] = {}

    def status(self) -> tuple[str, int, int | None, float] | None:
        seconds = monotonic() - self.started
        if seconds < _DELAY and not self.announced:
            return None
        loop = next((x for x in [*self.loops.values()] if self.used - x.used >= _LONG_LOOP), None)
        doing = loop.unit if loop else self.bounded
        title = ": ".join(filter(None, ("symbayes", self.name, doing)))
        return (title, loop.done, loop.total, seconds) if loop else (title, 0, None, seconds)

    def read_clock(self) -> None:
        self.due, now = monotonic() + _CLOCK_PERIOD, _processor_time()
        if self.clock is None:
            self.alarmed = _set_alarm()
        passed, self.clock = now - (self.clock or now), now
        self.used += passed
        self.stalled += min(passed, _LONGEST_CALL)
        LINE.paint()

    def check(self) -> None:
        """Raise if the job has stalled, or if a loop is too slow ever to end."""
        limit = _THREAD.seconds or limits.STALLED_SECONDS
        on_pace = self.bounded and self.counted * _LENIENCE > limits.QUADRATURE_OPERATIONS
        if self.stalled > (allowed := limit * (_LENIENCE if on_pace else 1)):
            self._stop(f"made no headway in {allowed:g} s of processor time, the limit", limit)
        horizon = limit * limits.KNOWN_WORK_FACTOR
        for loop in [*self.loops.values()]:
            used = self.used - loop.used
            needed = used * (loop.total or 0) / (loop.done + 10)  # the first may be the slowest
            if used > limit / 2 and needed > horizon:
                steps = f"about {needed / 60:,.0f} minutes for its {loop.total:,} {loop.unit}"
                self._stop(f"needs {steps}, and the limit is {horizon / 60:g}", limit)

    def _stop(self, cause: str, limit: float) -> None:
        self.operations = -1
        raise Spent(
            f"This {cause}. Use fewer parameters, pieces or distinct observations, or allow more "
            f"time: with symbayes.time_limit({limit * 30:g}): ..."
        )


class _Thread(threading.local):
    job: _Job | None = None
    seconds: float | None = None


_THREAD = _Thread()
if hasattr(os, "register_at_fork"):  # or all the calls of a worker would share one time limit
    os.register_at_fork(after_in_child=lambda: setattr(_THREAD, "job", None))


def watched(function: Callable[P, T], name: str = "") -> Callable[P, T]:
    """Make a public function a job, unless it is called inside one."""
    title = name or function.__name__

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        if _THREAD.job is not None:
            return function(*arguments, **keywords)
        job = _Job(title)
        try:
            _THREAD.job = job
            LINE.add(job.status)
            return function(*arguments, **keywords)
        except Spent as spent:
            raise LimitError(*spent.args) from None
        except RecursionError:
            raise LimitError(
                f"This is nested more deeply than Python's limit of {sys.getrecursionlimit():,} "
                "calls allows. Build it in fewer steps, each from the original parts."
            ) from None
        finally:
            _THREAD.job = None
            if job.alarmed:
                _clear_alarm()
            if LINE.running:
                LINE.remove(job.status)

    return call


def watch_methods(cls: type) -> None:
    """Make a job of each public method and cached property that a class defines, apart from its
    `_inner_methods`, which only other methods call."""
    inner = getattr(cls, "_inner_methods", ())
    for name, member in list(vars(cls).items()):
        title = cls.__name__ if name == "__init__" else name.strip("_")
        if name in inner or (name.startswith("_") and (not name.endswith("__") or name in _HOOKS)):
            continue
        if isinstance(member, FunctionType):
            setattr(cls, name, watched(member, title))
        elif isinstance(member, partialmethod | cached_property):
            member.func = watched(member.func, title)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """In a `with` block, let each call of this thread go so long without headway, and not 10 s.

    It is processor time, and may be `math.inf`. Work of known length may take 360 times as long.
    """
    if not (isinstance(seconds, Real) and seconds > 0):
        raise InputError("A time limit is a number of seconds above 0, or math.inf.")
    before, _THREAD.seconds = _THREAD.seconds, float(seconds)
    try:
        yield
    finally:
        _THREAD.seconds = before


@contextmanager
def apart() -> Iterator[None]:
    """A block of a user's own code, in which each public call is a job again."""
    job, _THREAD.job = _THREAD.job, None
    try:
        yield
    finally:
        _THREAD.job = job


def tick() -> None:
    """Show progress if it is time to, and raise if the job has stalled."""
    job = _THREAD.job
    if job is not None and monotonic() > job.due:
        job.read_clock()
        job.check()


def start_clock() -> None:
    """Take the first look now, which sets the alarm, before SymPy is handed nested functions."""
    if (job := _THREAD.job) and job.clock is None:
        job.read_clock()


def announce() -> None:
    """Show the job at once, before a long call of FLINT, during which no thread can run."""
    if job := _THREAD.job:
        job.announced = True
        LINE.paint()


def progress(items: Iterable[T], unit: str, total: int | None = None) -> Iterable[T]:
    """The items of a loop that is sure to end. `unit` says what they are, in the plural.

    Each step that it finishes is headway, except where it runs inside another loop of its kind:
    a recursion may have more steps than could ever be taken.
    """
    job = _THREAD.job
    if isinstance(items, _SIZED):
        total = len(items)
    if job is None or total in (0, 1) or unit in job.loops:
        return items
    return _followed(items, _Loop(unit, total, job), job)


def gathered(items: Iterable[T], unit: str) -> list[T]:
    """The items as a list, with `progress` only if they are many, as few are the usual case."""
    rest = iter(items)
    first = list(islice(rest, _UNFOLLOWED))
    return first if len(first) < _UNFOLLOWED else [*first, *progress(rest, unit)]


def _followed(items: Iterable[T], loop: _Loop, job: _Job) -> Iterator[T]:
    job.loops[loop.unit] = loop
    try:
        for item in items:
            yield item
            loop.done += 1
            if job.used - loop.used > _LONG_LOOP:
                job.stalled = loop.stalled
            if monotonic() > job.due:  # spares a call for each of many cheap steps
                tick()
    finally:
        job.loops.pop(loop.unit, None)


@contextmanager
def bounded(activity: str) -> Iterator[None]:
    """Work that has its own limit in operations, on which all machines agree. It starts with a
    fresh time limit, in case that count is far out, and its time is forgiven if it succeeds."""
    job = _THREAD.job or _Job("")
    before, stalled = job.bounded, job.stalled
    job.bounded, job.stalled, job.counted = activity, 0, 0
    try:
        yield
        job.stalled = 0
    finally:
        job.bounded, job.stalled = before, stalled + job.stalled / _LENIENCE


@contextmanager
def as_extra(operations: float = limits.EXTRA_OPERATIONS) -> Iterator[None]:
    """A block that the job can do without. Once it is out of operations or of time, each `spend`
    in it raises `Spent`, which the block must catch; the job then goes on."""
    job = _THREAD.job or _Job("")
    before = job.operations, job.stalled
    job.operations = min(job.operations, operations)
    try:
        yield
    finally:
        job.operations, job.stalled = before


def spend(operations: float) -> None:
    """Count work on balls, and raise if that exceeds the budget of an `as_extra` block."""
    tick()
    if job := _THREAD.job:
        job.operations -= operations
        job.counted += operations
        if job.operations < 0:
            raise Spent("This takes too long for an extra. Ask for it by itself.")


def _set_alarm() -> bool:
    """Call `tick` now and then while SymPy, which reads no clock, is running.

    It takes a timer of processor time, which only the main thread of a Unix process can have;
    False if there is none to be had.
    """

    def handle(_: int, frame: FrameType | None) -> None:
        while frame and (package := str(frame.f_globals.get("__name__")).split(".")[0]) != "sympy":
            frame = None if package == "symbayes" else frame.f_back
        if frame:
            tick()

    try:
        timer, number = signal.ITIMER_VIRTUAL, signal.SIGVTALRM
        if signal.getsignal(number) != signal.SIG_DFL or any(signal.getitimer(timer)):
            return False
        signal.signal(number, handle)
        signal.setitimer(timer, _ALARM_PERIOD, _ALARM_PERIOD)
    except (AttributeError, ValueError, OSError):
        return False
    return True


def _clear_alarm() -> None:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    # By default the signal ends the process, so one that is on its way is discarded first.
    for action in (signal.SIG_IGN, signal.SIG_DFL):
        signal.signal(signal.SIGVTALRM, action)
