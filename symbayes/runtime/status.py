"""The one line of status that a terminal or a notebook shows while calls run. No file or pipe does.

Running calls repaint it themselves. Where there are threads, one also does so for a call that is
waiting, or is inside another library; that thread ends as soon as no call is running.
"""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias

Status: TypeAlias = Callable[[], tuple[str, int, int | None, float] | None]
"""Gives a call's title, its steps done, their total if known and its seconds; None if too soon."""

_PAINT_PERIOD = 0.2  # seconds; often enough for a count of seconds to look steady


@lru_cache(maxsize=1)
def _is_terminal(stream: Any) -> bool:
    return bool(stream.isatty())


def _notebook() -> Any:
    """IPython, if it runs a kernel."""
    ipython = sys.modules.get("IPython")
    return ipython if ipython and hasattr(ipython.get_ipython(), "kernel") else None


class _StatusLine:
    def __init__(self) -> None:
        self.running: list[Status] = []
        self._lock = threading.RLock()  # a signal handler may make a call of its own
        self._painter: threading.Thread | None = None
        self._output: Any = None  # a notebook's handle on the line
        self._showing = ""

    def add(self, status: Status) -> None:
        """Follow a call, if anyone is there to see it."""
        try:
            if not (_is_terminal(sys.stderr) or _notebook()):
                return
        except (TypeError, ValueError, AttributeError):  # no stream, or a closed or odd one
            return
        self.running.append(status)
        if not (self._painter and self._painter.is_alive()):
            self._painter = threading.Thread(target=self._keep_painting, daemon=True)
            with suppress(RuntimeError):
                self._painter.start()

    def remove(self, status: Status) -> None:
        with self._lock:
            if status not in self.running:
                return
            self.running.remove(status)
            if self._showing:
                self._write("")

    def paint(self) -> None:
        """Show the call that began first."""
        with self._lock:
            found = self.running[0]() if self.running else None
            if found and (line := _meter(*found)) != self._showing:
                self._write(line)

    def _keep_painting(self) -> None:
        while self.running:
            time.sleep(_PAINT_PERIOD)
            self.paint()

    def _write(self, line: str) -> None:
        if ipython := _notebook():
            bundle = {"text/plain": line} if line else {}
            if self._output is None:
                self._output = ipython.display.display(bundle, raw=True, display_id=True)
            else:
                self._output.update(bundle, raw=True)
            self._output = self._output if line else None
        else:
            with suppress(OSError, ValueError):  # the terminal has gone
                sys.stderr.write(f"\r{line:{len(self._showing)}}\r")
                sys.stderr.flush()
        self._showing = line


def _meter(title: str, done: int, total: int | None, seconds: float) -> str:
    from tqdm import tqdm

    counts = " {bar} {n:,}/{total:,}" if total else " {n:,}" * bool(done)
    width = min(shutil.get_terminal_size().columns - 1, 79)
    layout = "{desc}" + counts + " [{elapsed}]"
    plain = not str(getattr(sys.stderr, "encoding", "")).lower().startswith("utf")
    return str(tqdm.format_meter(done, total, seconds, width, title, plain, bar_format=layout))


LINE = _StatusLine()
if hasattr(os, "register_at_fork"):  # a child has none of its parent's calls, and no painter
    os.register_at_fork(after_in_child=lambda: _StatusLine.__init__(LINE))
